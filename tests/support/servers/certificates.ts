import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runChecked, getToolPath } from "../processes.ts";

export type TlsIdentity = { certificate: string; key: string };
export type Certificates = Awaited<ReturnType<typeof makeCertificates>>;

/** Creates two certificate authorities and the test certificates, as PEM files in `directory`. */
export async function makeCertificates(directory: string) {
  const config = join(directory, "openssl.cnf");
  writeFileSync(config, "[req]\ndistinguished_name=name\n[name]\n");

  async function issueCertificate(
    name: string,
    extension: string,
    signer?: TlsIdentity,
  ): Promise<TlsIdentity> {
    const [certificate, key] = [join(directory, `${name}.crt`), join(directory, `${name}.key`)];
    await runChecked([
      getToolPath("build", "bin/openssl"),
      ..."req -x509 -noenc -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256".split(" "),
      ...["-config", config, "-subj", `/CN=${name}`, "-addext", extension],
      ...["-out", certificate, "-keyout", key],
      ...(signer ? ["-CA", signer.certificate, "-CAkey", signer.key] : []),
    ]);
    chmodSync(key, 0o600);
    return { certificate, key };
  }

  const authority = await issueCertificate("authority", "basicConstraints=critical,CA:TRUE");
  const otherAuthority = await issueCertificate("rival", "basicConstraints=critical,CA:TRUE");
  const loopbackNames = "subjectAltName=DNS:localhost,IP:127.0.0.1";
  return {
    /** The CA that signed `valid`, `wrongName` and `client`. */
    ca: authority.certificate,
    /** A CA that signed none of the other certificates. */
    otherCa: otherAuthority.certificate,
    valid: await issueCertificate("good", loopbackNames, authority),
    wrongName: await issueCertificate("wrong-name", "subjectAltName=DNS:elsewhere.test", authority),
    client: await issueCertificate("client", "extendedKeyUsage=clientAuth", authority),
  };
}

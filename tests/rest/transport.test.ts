import { once } from "node:events";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { ThirdPartyServer, type FakeHttpServer } from "../support/fakes/http-server.ts";
import { FakeSnowflake } from "../support/fakes/snowflake.ts";
import { FakeTrino } from "../support/fakes/trino.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { findFreePort, createTempDirectory, waitUntil } from "../support/processes.ts";
import {
  type Certificates,
  type TlsIdentity,
  makeCertificates,
} from "../support/servers/certificates.ts";
import { SshServer } from "../support/servers/ssh.ts";

const directory = createTempDirectory("rest");
const snowflake = new FakeSnowflake();
const trino = new FakeTrino();
const proxy = new ThirdPartyServer();
let certificates: Certificates;
let penstock: Penstock;

/** Starts a TLS proxy in front of `fake`, which runs until the test ends. */
async function startTlsProxy(
  fake: FakeHttpServer,
  { certificate, key }: TlsIdentity,
  tlsOptions = {},
) {
  const tlsProxy = { port: 0, connections: 0 };
  const server = createServer(
    { cert: readFileSync(certificate), key: readFileSync(key), ...tlsOptions },
    (client) => {
      tlsProxy.connections++;
      pipeline(client, connect(Number(new URL(fake.url).port), "127.0.0.1"), client, () => {});
    },
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  tlsProxy.port = (server.address() as AddressInfo).port;
  return tlsProxy;
}

async function testEndpoint(name: string, api_url: string) {
  await penstock.addConnection(
    name,
    "snowflake",
    { ...snowflake.settings, api_url },
    snowflake.accessToken,
  );
  return penstock.runConnectionCli(["test", name]);
}

beforeAll(async () => {
  await Promise.all([snowflake.start(), trino.start(), proxy.start()]);
  certificates = await makeCertificates(directory);
  penstock = await Penstock.create({
    SSL_CERT_FILE: certificates.ca,
    http_proxy: proxy.url,
    https_proxy: proxy.url,
  });
  writeFileSync(
    join(penstock.env.HOME, ".netrc"),
    `default login reader password ${trino.password}\n`,
  );
});
afterEach(() => {
  snowflake.reset();
  trino.reset();
  trino.scheme = "http";
});
afterAll(async () => {
  await penstock?.dispose();
  await Promise.all([snowflake.stop(), trino.stop(), proxy.stop()]);
  rmSync(directory, { recursive: true });
});

test("trusts the system CAs, and reuses a connection for many requests", async () => {
  const tlsProxy = await startTlsProxy(snowflake, certificates.valid);
  await penstock.addConnection(
    "good",
    "snowflake",
    { ...snowflake.settings, api_url: `https://127.0.0.1:${tlsProxy.port}` },
    snowflake.accessToken,
  );
  for (let attempt = 0; attempt < 3; attempt++)
    expectSuccess(await penstock.runQuery("good", "SHOW TERSE DATABASES"));
  await waitUntil("the last logout", () => snowflake.openSessionCount === 0);
  expect(snowflake.requests).toHaveLength(9);
  // A call's logout may overlap the next call.
  expect(tlsProxy.connections).toBeLessThanOrEqual(2);
});

test("sends no token if the certificate has a wrong name or an untrusted CA", async () => {
  const untrusted = {
    certificate: certificates.otherCa,
    key: certificates.otherCa.replace(/crt$/, "key"),
  };
  for (const [name, identity] of Object.entries({
    misnamed: certificates.wrongName,
    unsigned: untrusted,
  })) {
    const { port } = await startTlsProxy(snowflake, identity);
    expect((await testEndpoint(name, `https://127.0.0.1:${port}`)).error).toBe("tls_failed");
  }
  expect(snowflake.requests).toEqual([]);
});

test("the error for a closed port has the host but not the URL path", async () => {
  const failure = await testEndpoint("closed", `http://127.0.0.1:${await findFreePort()}/private`);
  expect(failure).toMatchObject({
    error: "unreachable",
    message: expect.stringContaining("127.0.0.1"),
  });
  expect(failure.message).not.toContain("private");
});

test("ignores .netrc, and bypasses the proxy for loopback", async () => {
  await penstock.addConnection("anonymous", "trino", trino.settings);
  expect((await penstock.runQuery("anonymous", "SELECT n")).error).toBe("auth_failed");
  expect(trino.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
  expect(proxy.requests).toEqual([]);
});

test("a setting cannot inject a header", async () => {
  const addPromise = penstock.addConnection("forged", "trino", {
    ...trino.settings,
    user: "a\r\nX-Trino-Role: admin",
  });
  const result = await addPromise.then(
    () => penstock.runQuery("forged", "SELECT n"),
    (error) => JSON.parse(error.message),
  );
  expect(result.error).toBe("invalid_settings");
  expect(trino.requests).toEqual([]);
});

test("the response size limit applies to the decompressed body", async () => {
  await penstock.addConnection("flooded", "trino", trino.settings, trino.password);
  trino.injectFault(/^POST/, { body: Buffer.alloc(65 << 20, " "), gzip: true });
  expect((await penstock.runQuery("flooded", "SELECT n")).error).toBe("limit_exceeded");
});

test("connects to Trino with a client certificate through an SSH tunnel", async () => {
  const ssh = await SshServer.start();
  onTestFinished(() => ssh.stop());
  trino.scheme = "https";
  const { port } = await startTlsProxy(trino, certificates.valid, {
    requestCert: true,
    ca: readFileSync(certificates.ca),
  });
  const settings = {
    ...trino.settings,
    ...ssh.tunnelSettings,
    port,
    tls: "verify-full",
    tls_cert_file: certificates.client.certificate,
    tls_key_file: certificates.client.key,
  };
  await penstock.addConnection("far", "trino", settings, {
    password: trino.password,
    ssh_private_key: ssh.privateKey,
  });
  expect(expectSuccess(await penstock.runQuery("far", "SELECT n")).row_count).toBe(2500);
  await ssh.stopDaemon();
  expect((await penstock.runQuery("far", "SELECT n")).error).toBe("unreachable");
});

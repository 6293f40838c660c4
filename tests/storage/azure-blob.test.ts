import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { type AddressInfo, connect } from "node:net";
import { pipeline } from "node:stream";
import { createServer } from "node:tls";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { ThirdPartyServer } from "../support/fakes/http-server.ts";
import { MicrosoftOAuthServer } from "../support/fakes/oauth-server.ts";
import { expectSuccess } from "../support/penstock.ts";
import { createTempDirectory } from "../support/processes.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import { Azurite } from "../support/servers/azurite.ts";
import { makeCertificates } from "../support/servers/certificates.ts";
import {
  defineStorageTests,
  createStorageClient,
  writeGrantFlags,
} from "../support/storage-suite.ts";

async function startStore() {
  const azurite = await Azurite.start();
  const proxy = await FaultProxy.start(azurite.port);
  const unscoped = { endpoint: `${proxy.url}/${azurite.account}`, account_name: azurite.account };
  return {
    azurite,
    proxy,
    settings: { ...unscoped, container: azurite.container, prefix: "team" },
    unscoped: { settings: unscoped, bucket: azurite.container, prefix: "team" },
    secret: azurite.key,
    wrongSecret: randomBytes(64).toString("base64"),
    put: (path, content, headers = {}) => azurite.put(`team/${path}`, content, headers),
    get: (path) => azurite.get(`team/${path}`),
    stop: () => Promise.all([proxy.stop(), azurite.stop()]),
  };
}

/** Issues tokens with the claims that Azurite validates. Azurite does not verify the signature. */
class StorageOAuthServer extends MicrosoftOAuthServer {
  override issueAccessToken(scope: string) {
    const now = Math.floor(Date.now() / 1000);
    const [aud, iss] = [scope.replace("/.default", ""), `https://sts.windows.net/${this.tenant}/`];
    const parts = [
      { alg: "RS256", typ: "JWT" },
      { aud, iss, iat: now - 9, nbf: now - 9, exp: now + 3600 },
      {},
    ];
    return parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  }
}

// Azure encodes names with control characters in a listing. Azurite does not, and returns invalid
// XML.
const traits = { isRemote: true, hasBuckets: true, forbiddenNames: /\p{Cc}/u };

defineStorageTests("azure_blob", startStore, traits, (context) => {
  const files = createStorageClient(() => context.penstock, "files");

  test("lists both kinds of directory marker as directories, and an empty blob as a file", async () => {
    const { put } = context.store;
    await put("marked/d/", "");
    await put("marked/e", "", { "x-ms-meta-hdi_isfolder": "true" });
    await put("marked/f", "", { "x-ms-meta-hdi_isfolder": "true" });
    await put("marked/f/inner", "");
    await put("marked/z.txt", "");
    const { data } = expectSuccess(await files.browsePath("marked"));
    expect(data.map(({ name, type }) => `${type} ${name}`)).toEqual([
      "folder d",
      "folder e",
      "folder f",
      "file z.txt",
    ]);
    expect(await files.listNames("marked/e")).toEqual([]);
  });

  test("downloads a gzip-encoded blob without decoding it", async () => {
    const compressed = gzipSync("text ".repeat(100));
    await context.store.put("log.txt", compressed, { "x-ms-blob-content-encoding": "gzip" });
    expect(await files.downloadContent("log.txt")).toEqual(compressed);
  });

  test("authenticates with a SAS token, limited to its permissions", async () => {
    const { store, penstock } = context;
    await penstock.addConnection(
      "sas",
      "azure_blob",
      store.settings,
      `?${store.azurite.createSasToken("rl")}`,
      writeGrantFlags,
    );
    const sas = createStorageClient(() => penstock, "sas");
    expect(String(await sas.downloadContent("docs/hello.txt"))).toBe("hello");
    expect((await sas.uploadContent("x", "sas.txt")).error).toBe("forbidden");
  });

  test("errors contain no SAS token, and a listing continues after an empty page", async () => {
    const server = await new ThirdPartyServer().start();
    onTestFinished(() => server.stop());
    const settings = { endpoint: server.url, account_name: "any", container: "c" };
    await context.penstock.addConnection(
      "mock",
      "azure_blob",
      settings,
      "sv=2022-11-02&sig=MARKER%2Bsig",
    );
    const mock = createStorageClient(() => context.penstock, "mock");
    const headers = { "content-type": "application/xml" };
    for (const status of [404, 503]) {
      server.reset();
      const echoRequestUrl = ({ path, query }) => {
        const message = `No ${path}?${query}`.replaceAll("&", "&amp;");
        return {
          status,
          headers,
          body: `<Error><Code>X</Code><Message>${message}</Message></Error>`,
        };
      };
      server.injectFault(/./, echoRequestUrl, { times: Infinity });
      const failure = await mock.browsePath("a");
      expect(failure.message).toContain(String(status));
      expect(JSON.stringify(failure)).not.toMatch(/MARKER|sig=/);
    }
    expect(server.requests[0].query.get("sig")).toBe("MARKER+sig");

    server.reset();
    const createListPage = (innerXml) => ({
      headers,
      body: `<EnumerationResults>${innerXml}</EnumerationResults>`,
    });
    server.injectFault(/./, createListPage("<Blobs/><NextMarker>more</NextMarker>"));
    server.injectFault(
      /marker=more/,
      createListPage('<Blobs><BlobPrefix><Name Encoded="true">a%02b/</Name></BlobPrefix></Blobs>'),
    );
    expect(await mock.listNames("")).toEqual(["a\x02b"]);
  });

  test("authenticates a service principal over verified TLS", async () => {
    const directory = createTempDirectory("certificates");
    const { ca, otherCa, valid } = await makeCertificates(directory);
    const [azurite, oauthServer] = await Promise.all([
      Azurite.start(valid),
      new StorageOAuthServer().start(),
    ]);
    // The SDK requests tokens only over TLS.
    const pem = { cert: readFileSync(valid.certificate), key: readFileSync(valid.key) };
    const tlsProxy = createServer(pem, (client) =>
      pipeline(
        client,
        connect(Number(new URL(oauthServer.url).port), "127.0.0.1"),
        client,
        () => {},
      ),
    );
    await once(tlsProxy.listen(0, "127.0.0.1"), "listening");
    onTestFinished(async () => {
      tlsProxy.close();
      await Promise.all([azurite.stop(), oauthServer.stop()]);
      rmSync(directory, { recursive: true });
    });
    const testServicePrincipal = async (name: string, secret: string, ca_file: string) => {
      const settings = {
        endpoint: `https://127.0.0.1:${azurite.port}/${azurite.account}`,
        account_name: azurite.account,
        tenant_id: oauthServer.tenant,
        client_id: oauthServer.clientId,
        login_url: `https://127.0.0.1:${(tlsProxy.address() as AddressInfo).port}`,
        ca_file,
      };
      await context.penstock.addConnection(name, "azure_blob", settings, secret);
      return context.penstock.runConnectionCli(["test", name]);
    };
    const plaintextSettings = { account_name: "a", login_url: "http://login.invalid" };
    await expect(
      context.penstock.addConnection("plain", "azure_blob", plaintextSettings, "c2VjcmV0"),
    ).rejects.toThrow(/login_url is not a valid endpoint URL/);
    expectSuccess(await testServicePrincipal("principal", oauthServer.clientSecret, ca));
    expect((await testServicePrincipal("wrong_secret", "marker-wrong", ca)).error).toBe(
      "auth_failed",
    );
    expect(
      (await testServicePrincipal("wrong_ca", oauthServer.clientSecret, otherCa)).message,
    ).toMatch(/SSL|certificate/);
  });
});

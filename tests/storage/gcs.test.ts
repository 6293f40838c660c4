import { randomBytes, sign } from "node:crypto";
import { createRequire } from "node:module";
import { gzipSync } from "node:zlib";
import { Storage } from "@google-cloud/storage";
import { expect, onTestFinished, test, vi } from "vitest";
import { FakeGcs } from "../support/fakes/gcs.ts";
import { GoogleOAuthServer, generateRsaKeyPair } from "../support/fakes/oauth-server.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import {
  disableCloudMetadataEnv,
  defineStorageTests,
  createStorageClient,
} from "../support/storage-suite.ts";

async function startStore() {
  const gcs = await new FakeGcs().start();
  const proxy = await FaultProxy.start(Number(new URL(gcs.url).port));
  const oauthServer = await new GoogleOAuthServer().start();
  return {
    gcs,
    proxy,
    settings: { endpoint: proxy.url, bucket: gcs.bucket, prefix: "team" },
    unscoped: { settings: { endpoint: proxy.url }, bucket: gcs.bucket, prefix: "team" },
    secret: oauthServer.formatKeyFile(gcs.keys.privateKey),
    wrongSecret: oauthServer.formatKeyFile(generateRsaKeyPair().privateKey),
    put: (path, content) => gcs.put(`team/${path}`, content),
    get: (path) => gcs.objects.get(`team/${path}`)?.body,
    stop: () => Promise.all([proxy.stop(), gcs.stop(), oauthServer.stop()]),
  };
}

/** Returns Google's Node client with a preset token, so that it does not search for credentials. */
function createGoogleClient(gcs: FakeGcs) {
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
  const require = createRequire(import.meta.resolve("@google-cloud/storage"));
  const authClient = new (require("google-auth-library").OAuth2Client)();
  const iat = Math.floor(Date.now() / 1000);
  const signingInput = [{ alg: "RS256" }, { iat, exp: iat + 3600 }]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = sign("sha256", Buffer.from(signingInput), gcs.keys.privateKey).toString(
    "base64url",
  );
  authClient.setCredentials({ access_token: `${signingInput}.${signature}` });
  const storage = new Storage({
    apiEndpoint: gcs.url,
    projectId: gcs.project,
    authClient,
    useAuthWithCustomEndpoint: true,
  });
  // The client omits its token from a resumable upload to a custom endpoint.
  const authorization = `Bearer ${signingInput}.${signature}`;
  storage.interceptors.push({
    request: (options: any) => ({
      ...options,
      headers: { Authorization: authorization, ...options.headers },
    }),
  });
  return storage;
}

defineStorageTests("gcs", startStore, { isRemote: true, hasBuckets: true }, (context) => {
  const files = createStorageClient(() => context.penstock, "files");

  test("the official Google client accepts the fake's responses", async () => {
    const storage = createGoogleClient(context.store.gcs);
    const [[bucket]] = await storage.getBuckets();
    const content = randomBytes(600_000);
    await bucket.file("team/node/a b+c").save("small", { resumable: false });
    await bucket.file("team/node/large").save(content, { chunkSize: 256 << 10 });
    await bucket.file("team/node/sub/inner").save("inner", { resumable: false });
    const [listedFiles] = await bucket.getFiles({ prefix: "team/node/", delimiter: "/" });
    expect(listedFiles.map((file) => file.name)).toEqual(["team/node/a b+c", "team/node/large"]);
    expect((await listedFiles[1].download())[0].equals(content)).toBe(true);
    expect(String((await listedFiles[0].download({ start: 1, end: 3 }))[0])).toBe("mal");
    expect((await files.downloadContent("node/large")).equals(content)).toBe(true);
  });

  test("downloads a gzip-encoded object without decoding it", async () => {
    const compressed = gzipSync("text ".repeat(100));
    context.store.gcs.put("team/log.txt", compressed, { contentEncoding: "gzip" });
    expect(await files.downloadContent("log.txt")).toEqual(compressed);
  });

  test("CLOUD_STORAGE_EMULATOR_ENDPOINT cannot redirect the token", async () => {
    const otherServer = await new FakeGcs().start();
    const env = { ...disableCloudMetadataEnv, CLOUD_STORAGE_EMULATOR_ENDPOINT: otherServer.url };
    const penstock = await Penstock.create(env);
    onTestFinished(async () => void (await Promise.all([penstock.dispose(), otherServer.stop()])));
    await penstock.addConnection("lake", "gcs", context.store.settings, context.store.secret);
    expectSuccess(await penstock.runConnectionCli(["test", "lake"]));
    expect(otherServer.requests).toEqual([]);
  });

  test("detects corrupted bytes by checksum", async () => {
    context.store.put("damaged.txt", "text");
    context.store.get("damaged.txt")![0] ^= 1;
    expect((await files.downloadFile("damaged.txt")).message).toContain("checksum");
  });

  test("a listing continues after an empty page, and fails on a repeated token", async () => {
    const { gcs } = context.store;
    gcs.injectFault(/\/o\?/, { json: { nextPageToken: "AA==" } });
    expect(await files.listNames("docs")).toEqual(["deep", "hello.txt"]);
    gcs.injectFault(/\/o\?/, { json: { nextPageToken: "same" } }, { times: 2 });
    expect((await files.browsePath("docs")).message).toContain("repeated");
  });
});

// Tests responses that S3 and S3-compatible stores may send, but MinIO does not.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { ThirdPartyServer, createTruncationFault } from "../support/fakes/http-server.ts";
import {
  FakeS3,
  createS3Error,
  createS3ListPage,
  formatS3ContinuationToken,
} from "../support/fakes/s3.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import {
  disableCloudMetadataEnv,
  createStorageClient,
  writeGrantFlags,
} from "../support/storage-suite.ts";

const s3 = new FakeS3();
const thirdPartyServer = new ThirdPartyServer();
let penstock: Penstock;
const { browsePath, downloadFile, downloadContent, listNames, uploadContent } = createStorageClient(
  () => penstock,
  "lake",
);
const addConnection = (name: string, extraSettings = {}) => {
  const settings = { endpoint: s3.url, bucket: "bkt", access_key_id: "OWNKEY", ...extraSettings };
  return penstock.addConnection(name, "s3", settings, "marker-secret", writeGrantFlags);
};

beforeAll(async () => {
  await Promise.all([s3.start(), thirdPartyServer.start()]);
  penstock = await Penstock.create({
    ...disableCloudMetadataEnv,
    AWS_ACCESS_KEY_ID: "AMBIENTKEY",
    AWS_SECRET_ACCESS_KEY: "ambient",
    AWS_SESSION_TOKEN: "ambient",
    AWS_ENDPOINT_URL: thirdPartyServer.url,
    AWS_CONTAINER_CREDENTIALS_FULL_URI: thirdPartyServer.url,
  });
  await addConnection("lake");
});
beforeEach(() => {
  s3.reset();
  s3.objects.clear();
  s3.allowedPrefix = "";
});
afterAll(async () => {
  await penstock.dispose();
  await Promise.all([s3.stop(), thirdPartyServer.stop()]);
});

test("ignores the broker's AWS environment variables", async () => {
  expectSuccess(await browsePath(""));
  expect(s3.requests[0].headers.authorization).toContain("Credential=OWNKEY/");
  expect(s3.requests[0].headers["x-amz-security-token"]).toBeUndefined();
  expect(thirdPartyServer.requests).toEqual([]);
});

test("lists each of 2,501 keys with spaces and plus signs once", async () => {
  const keys = Array.from({ length: 2501 }, (_, n) => `r ${String(n).padStart(4, "0")}+x>`);
  for (const key of keys) s3.put(key, "");
  expect(await listNames("")).toEqual(keys);
});

test("a listing continues after an empty page, and fails on a missing or repeated token", async () => {
  s3.injectFault(/list-type/, createS3ListPage([], formatS3ContinuationToken("first")));
  s3.injectFault(/continuation-token=first/, createS3ListPage(["late"]));
  expect(await listNames("")).toEqual(["late"]);

  s3.injectFault(/list-type/, createS3ListPage(["a"], formatS3ContinuationToken()));
  expect((await browsePath("")).message).toContain("no continuation token");

  s3.injectFault(/list-type/, createS3ListPage([], formatS3ContinuationToken("same")), {
    times: Infinity,
  });
  expect((await browsePath("")).message).toContain("repeated");
});

test("keys are URL-decoded only if the response has EncodingType=url", async () => {
  s3.injectFault(/list-type/, createS3ListPage(["a%20b", "a&amp;b", "a+b"]));
  expect(await listNames("")).toEqual(["a%20b", "a&b", "a+b"]);
});

test("a key that is not UTF-8 is listed as a path that can be downloaded and queried", async () => {
  const listing = createS3ListPage(["caf%E9.csv"], "<EncodingType>url</EncodingType>");
  s3.injectFault(/list-type/, listing, { times: Infinity });
  const object = { body: "id\n1\n", headers: { etag: '"1-1"', "content-length": "5" } };
  s3.injectFault(/caf%E9\.csv/, object, { times: Infinity });
  const [{ path }] = expectSuccess(await browsePath("")).data;
  expect(path).toBe("caf\\xe9.csv");
  expect(String(await downloadContent(path))).toBe(object.body);
  expect(await penstock.queryRows("lake", { path })).toEqual([{ id: 1 }]);
});

test("keys with doubled slashes and dot segments are listed and downloaded verbatim", async () => {
  const keys = ["/f", "f", "p/./f", "p//f", "p/f", "p/q/../f"];
  for (const key of keys) s3.put(key, `body of ${key}`);
  const listRecursively = async (directory: string) => {
    const paths: string[] = [];
    for (const { type, path } of expectSuccess(await browsePath(directory)).data) {
      paths.push(...(type === "folder" ? await listRecursively(path) : [path]));
    }
    return paths;
  };
  expect(await listRecursively("")).toEqual(keys);
  for (const key of keys) expect(String(await downloadContent(key))).toBe(`body of ${key}`);
});

test("a key with path traversal is never written to disk", async () => {
  s3.put("in/../../up.txt", "x");
  s3.put("in/..", "x");
  expect((await downloadFile("in/../../up.txt")).error).toBe("path_outside_connection");
  expect((await downloadFile("in/..")).next_actions.join()).toContain("--local-path");
  expect(readdirSync(penstock.root, { recursive: true }).join()).not.toContain("up.txt");
});

test("downloads a gzip-encoded object without decoding it", async () => {
  const compressed = gzipSync("text ".repeat(100));
  s3.put("log.txt", compressed, { "content-encoding": "gzip" });
  expect(await downloadContent("log.txt")).toEqual(compressed);
});

test.each([
  ["an ETag", {}],
  ["a CRC-64", { etag: '"a-2"', "x-amz-checksum-crc64nvme": "rosUhgp5mIg=" }],
  [
    "a CRC-32",
    { etag: '"a-2"', "x-amz-checksum-crc32": "y/Q5Jg==", "x-amz-checksum-type": "FULL_OBJECT" },
  ],
  ["Penstock's checksum metadata", { etag: '"a-2"', "x-amz-meta-penstockcrc32c": "9:e3069283" }],
])("detects corrupted bytes with %s", async (_name, headers) => {
  s3.put("checked.txt", "123456789", headers);
  expect(String(await downloadContent("checked.txt"))).toBe("123456789");
  s3.objects.get("checked.txt")!.body[4] ^= 1;
  expect((await downloadFile("checked.txt", "--local-path", "bad.txt")).message).toContain(
    "checksum",
  );
  expect(existsSync(join(penstock.workspace, "bad.txt"))).toBe(false);
});

test("the ETag of a KMS-encrypted object is not treated as an MD5", async () => {
  s3.put("kms.txt", "text", {
    etag: `"${"0".repeat(32)}"`,
    "x-amz-server-side-encryption": "aws:kms",
  });
  expect(String(await downloadContent("kms.txt"))).toBe("text");
});

test("an interrupted download resumes at its offset, and never mixes two versions", async () => {
  s3.put("f.txt", "0123456789");
  s3.injectFault(/^GET \/bkt\/f/, createS3Error(503, "SlowDown"));
  s3.injectFault(/^GET \/bkt\/f/, createTruncationFault(4));
  expect(String(await downloadContent("f.txt"))).toBe("0123456789");
  expect(s3.requests.at(-1)!.headers.range).toBe("bytes=4-9");

  s3.injectFault(/^GET \/bkt\/f/, async (_call, proceed) => {
    const response = await proceed();
    s3.put("f.txt", "abcdefghij");
    return { ...response, truncateAfterBytes: 4 };
  });
  expect((await downloadFile("f.txt")).message).toContain("changed");
});

test("an upload does not overwrite a concurrently created file", async () => {
  s3.injectFault(/^PUT/, (_call, proceed) => (s3.put("race.txt", "theirs"), proceed()));
  expect((await uploadContent("mine", "race.txt")).error).toBe("already_exists");
  expect(String(s3.objects.get("race.txt")!.body)).toBe("theirs");
});

test("an upload succeeds after a lost response, and on a store without conditional writes", async () => {
  s3.injectFault(
    /^PUT/,
    async (_call, proceed) => (await proceed(), createS3Error(500, "InternalError")),
  );
  expectSuccess(await uploadContent("one", "lost.txt"));
  s3.injectFault(/^PUT/, createS3Error(501, "NotImplemented"));
  expectSuccess(await uploadContent("two", "lost.txt"));
  expect(String(s3.objects.get("lost.txt")!.body)).toBe("two");
});

test("a credential restricted to one prefix supports every operation in it", async () => {
  s3.allowedPrefix = "team/";
  await addConnection("narrow", { prefix: "team" });
  const prefixClient = createStorageClient(() => penstock, "narrow");
  expectSuccess(await prefixClient.runOperation("test"));
  expectSuccess(await prefixClient.uploadContent("id\n1\n", "in/new.csv"));
  expect(await prefixClient.listNames("in")).toEqual(["new.csv"]);
  expect(String(await prefixClient.downloadContent("in/new.csv"))).toBe("id\n1\n");
  expect((await prefixClient.downloadFile("in/none.csv")).error).toBe("file_not_found");
  expect(s3.requests.filter((call) => !/team/.test(call.path + call.query))).toEqual([]);
  expect((await browsePath("")).error).toBe("forbidden");
});

test("follows a redirect to the bucket's region", async () => {
  await addConnection("moved");
  s3.injectFault(
    /list-type/,
    createS3Error(301, "PermanentRedirect", { "x-amz-bucket-region": "eu-west-1" }),
  );
  expectSuccess(await penstock.runConnectionCli(["browse", "moved"]));
  expect(s3.requests.at(-1)!.headers.authorization).toContain("/eu-west-1/s3/");
});

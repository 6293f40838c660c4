import { createHash, randomBytes } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock, type Settings } from "./penstock.ts";
import { waitUntil } from "./processes.ts";
import type { FaultProxy } from "./fault-proxy.ts";

/** An empty storage location, with direct access that bypasses Penstock. */
export type StorageFixture = {
  settings: Settings;
  secret?: string | Record<string, string>;
  wrongSecret?: string | Record<string, string>;
  /** Paths are relative to the connection's root. `put` creates missing parent directories. */
  put(path: string, content: string | Buffer): unknown;
  get(path: string): Promise<Buffer | undefined> | Buffer | undefined;
  /** The proxy through which `settings` connect. */
  proxy?: FaultProxy;
  /**
   * Settings without a bucket, and the bucket and prefix to which the main `settings` are scoped.
   */
  unscoped?: { settings: Settings; bucket: string; prefix: string };
  stop(): unknown;
};

export type StorageTraits = {
  /** Whether the fixture has `proxy` and `wrongSecret`. */
  isRemote?: boolean;
  /** Whether the fixture has `unscoped`. */
  hasBuckets?: boolean;
  /** Matches the entries of `specialNames` that this storage type cannot store. */
  forbiddenNames?: RegExp;
  /** A file count that exceeds one page of the service's listing. */
  largeListingSize?: number;
};

/** Prevents every SDK from querying a metadata server for the machine's cloud identity. */
export const disableCloudMetadataEnv = {
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
};

export const writeGrantFlags = ["--grant", "list,metadata,read,write"];

const specialNames = [
  "a+b",
  "a b",
  "a%20b",
  "a&b",
  "é 日本.txt",
  "q[1].csv",
  "it's #1?.txt",
  "a\x02b",
  "-rf",
];
// This size is uploaded to the object stores in two parts.
const largeContent = randomBytes(17 << 20);
const computeDigest = (bytes?: Buffer) => bytes && createHash("sha1").update(bytes).digest("hex");

/** Creates wrappers for the storage operations of `connection` on the connection `name`. */
export function createStorageClient(getPenstock: () => Penstock, name: string) {
  const runOperation = (operation: string, ...flags: string[]) =>
    getPenstock().runConnectionCli([operation, name, ...flags]);
  const browsePath = (path: string, ...flags: string[]) =>
    runOperation("browse", ...(path ? ["--remote-path", path] : []), ...flags);
  const downloadFile = (path: string, ...flags: string[]) =>
    runOperation("download", "--remote-path", path, ...flags);
  return {
    runOperation,
    browsePath,
    downloadFile,
    listNames: async (path: string) =>
      expectSuccess(await browsePath(path, "--limit", "10000")).data.map((entry) => entry.name),
    downloadContent: async (path: string) =>
      readFileSync(
        join(getPenstock().workspace, expectSuccess(await downloadFile(path)).destination),
      ),
    uploadContent: (content: string | Buffer, path: string, ...flags: string[]) => {
      const localPath = getPenstock().writeFile("artifacts/outgoing", content);
      return runOperation("upload", "--local-path", localPath, "--remote-path", path, ...flags);
    },
  };
}

/** Defines every storage connector's contract tests. `defineExtraTests` shares their fixture. */
export function defineStorageTests<Fixture extends StorageFixture>(
  type: string,
  startFixture: () => Promise<Fixture> | Fixture,
  traits: StorageTraits = {},
  defineExtraTests?: (context: { store: Fixture; penstock: Penstock }) => void,
) {
  const context = {} as { store: Fixture; penstock: Penstock };
  let store: Fixture;
  let penstock: Penstock;
  const { runOperation, browsePath, downloadFile, listNames, downloadContent, uploadContent } =
    createStorageClient(() => penstock, "files");
  const readStoredText = async (path: string) => (await store.get(path))?.toString();
  const getLocalPath = (path: string) => join(penstock.workspace, path);
  const listingNames = Array.from(
    { length: traits.largeListingSize ?? 1010 },
    (_, n) => `r ${String(n).padStart(4, "0")}+x`,
  );

  describe(type, () => {
    beforeAll(async () => {
      context.store = store = await startFixture();
      context.penstock = penstock = await Penstock.create(disableCloudMetadataEnv);
      await penstock.addConnection("files", type, store.settings, store.secret, writeGrantFlags);
      await store.put("docs/hello.txt", "hello");
      await store.put("docs/deep/inner.csv", "id\n1\n");
      await store.put(`many/${listingNames[0]}`, "");
      for (let index = 1; index < listingNames.length; index += 20) {
        await Promise.all(
          listingNames.slice(index, index + 20).map((name) => store.put(`many/${name}`, "")),
        );
      }
    });
    afterEach(() => store.proxy?.clearFault());
    afterAll(async () => {
      await penstock?.dispose();
      await store?.stop();
    });

    test("`test` connects to the storage", async () => {
      expect(expectSuccess(await runOperation("test")).message).toMatch(/\w/);
    });

    test("browse lists a directory, with or without leading and trailing slashes", async () => {
      for (const path of ["docs", "docs/", "/docs"]) {
        expect(expectSuccess(await browsePath(path)).data).toEqual([
          { name: "deep", type: "folder", path: "docs/deep" },
          { name: "hello.txt", type: "file", path: "docs/hello.txt" },
        ]);
      }
      expect(await listNames("")).toContain("docs");
      expect(await listNames("docs/hello.txt")).toEqual(["hello.txt"]);
      const [, file] = expectSuccess(await browsePath("docs", "--detailed")).data;
      expect(file).toMatchObject({ size: 5, content_type: expect.stringContaining("/") });
      expect(Date.parse(file.modified)).toBeGreaterThan(0);
    });

    test("reports a missing path, and a directory where a file is expected", async () => {
      expect((await browsePath("nowhere")).error).toBe("file_not_found");
      expect((await downloadFile("docs/none.txt")).error).toBe("file_not_found");
      expect((await downloadFile("docs")).message).toContain("is a directory");
      expect((await uploadContent("x", "docs", "--overwrite")).message).toContain("is a directory");
    });

    test("paginates a large directory and lists each file once", async () => {
      expect(await listNames("many")).toEqual(listingNames);
      const firstPage = expectSuccess(await browsePath("many"));
      expect(firstPage).toMatchObject({ truncated: true, count: 200, next_offset: 200 });
      const secondPage = expectSuccess(
        await browsePath("many", "--offset", "200", "--limit", "10000"),
      );
      expect(secondPage).toMatchObject({ truncated: false, total: listingNames.length });
      expect([...firstPage.data, ...secondPage.data].map((entry) => entry.name)).toEqual(
        listingNames,
      );
    });

    test("names with special characters round-trip through browse, download and upload", async () => {
      const supportedNames = specialNames.filter((name) => !traits.forbiddenNames?.test(name));
      for (const name of supportedNames) await store.put(`odd/${name}`, `body of ${name}`);
      expect((await listNames("odd")).sort()).toEqual([...supportedNames].sort());
      for (const name of supportedNames) {
        expect(String(await downloadContent(`odd/${name}`))).toBe(`body of ${name}`);
        expectSuccess(await uploadContent(name, `odd copy/${name}`));
        expect(await readStoredText(`odd copy/${name}`)).toBe(name);
      }
    });

    test("download picks a default destination and rejects one outside the workspace", async () => {
      expect(expectSuccess(await downloadFile("docs/hello.txt"))).toMatchObject({
        source_file: "docs/hello.txt",
        destination: "data/downloads/files/hello.txt",
        bytes: 5,
      });
      const downloadTo = (path: string) => downloadFile("docs/hello.txt", "--local-path", path);
      expect(expectSuccess(await downloadTo("/workspace/a/b.txt")).destination).toBe("a/b.txt");
      expect(expectSuccess(await downloadTo("a")).destination).toBe("a/hello.txt");
      expect(penstock.readFile("a/hello.txt")).toBe("hello");
      for (const path of ["../out.txt", ".penstock/x", ".git/hooks/pre-commit"]) {
        expect((await downloadTo(path)).error).toBe("path_outside_workspace");
      }
    });

    test("rejects paths above the connection's root", async () => {
      for (const path of ["../outside.txt", "docs/../../outside.txt"]) {
        for (const failure of [
          await downloadFile(path),
          await browsePath(path),
          await uploadContent("x", path),
        ]) {
          expect(failure.success).toBe(false);
          expect(failure.error).not.toBe("internal");
        }
      }
      expect(existsSync(getLocalPath("data/downloads/files/outside.txt"))).toBe(false);
    });

    test("empty and large files round-trip", async () => {
      for (const content of [Buffer.alloc(0), largeContent]) {
        const path = `trip/${content.length}.bin`;
        expect(expectSuccess(await uploadContent(content, path))).toMatchObject({
          path,
          bytes: content.length,
        });
        expect(computeDigest(await store.get(path))).toBe(computeDigest(content));
        expect(computeDigest(await downloadContent(path))).toBe(computeDigest(content));
      }
      expect(await listNames("trip")).toEqual(["0.bin", `${largeContent.length}.bin`]);
      expectSuccess(
        await uploadContent(largeContent.subarray(1), `trip/${largeContent.length}.bin`),
      );
    });

    test("upload overwrites only an unchanged file that this workspace uploaded or downloaded", async () => {
      expectSuccess(await uploadContent("one", "out/report.csv"));
      expectSuccess(await uploadContent("two", "/out/report.csv"));
      expect(await readStoredText("out/report.csv")).toBe("two");

      await store.put("out/report.csv", "own");
      const conflict = await uploadContent("new", "out/report.csv");
      expect(conflict).toMatchObject({
        error: "already_exists",
        message: expect.stringContaining("changed"),
      });
      expect(conflict.next_actions.join()).toContain("--overwrite");
      expect(await readStoredText("out/report.csv")).toBe("own");

      expectSuccess(await downloadFile("out/report.csv"));
      expectSuccess(await uploadContent("new", "out/report.csv"));
      expect(await readStoredText("out/report.csv")).toBe("new");

      await store.put("out/theirs.csv", "theirs");
      expect((await uploadContent("mine", "out/theirs.csv")).error).toBe("already_exists");
      expectSuccess(await uploadContent("mine", "out/theirs.csv", "--overwrite"));
      expect(await readStoredText("out/theirs.csv")).toBe("mine");
      expect(expectSuccess(await uploadContent("kept", "out/")).path).toBe("out/outgoing");
    });

    test("denies an operation without its capability before sending any request", async () => {
      await penstock.addConnection("reader", type, store.settings, store.secret);
      await penstock.addConnection("lister", type, store.settings, store.secret, [
        "--grant",
        "list",
      ]);
      const { connections } = expectSuccess(await penstock.runConnectionCli(["list"]));
      const getCapabilities = (name: string) =>
        connections.find((connection) => connection.name === name).capabilities.sort();
      expect(getCapabilities("files")).toContain("upload");
      expect(getCapabilities("reader")).toEqual([
        "browse",
        "describe",
        "download",
        "query",
        "test",
      ]);
      expect(getCapabilities("lister")).toEqual(["browse", "test"]);

      const initialByteCount = store.proxy?.byteCount;
      const lister = createStorageClient(() => penstock, "lister");
      for (const failure of [
        await createStorageClient(() => penstock, "reader").uploadContent("x", "denied.txt"),
        await lister.browsePath("docs", "--detailed"),
        await lister.downloadFile("docs/hello.txt"),
        await lister.runOperation("describe"),
      ]) {
        expect(failure.error).toBe("capability_denied");
      }
      expect(store.proxy?.byteCount).toBe(initialByteCount);
      expect(await store.get("denied.txt")).toBeUndefined();
    });

    test("query reads a file or a glob and deletes its temporary copy", async () => {
      await store.put("sales/q1.csv", "id,zip\n1,007\n");
      await store.put("sales/q2.csv", "zip,id,note\n042,2,late\n");
      await store.put("sales/year=2031/q3.csv", "id,zip\n3,099\n");
      await store.put("sales/notes.json", '[{"id": 9}]');
      const queryRows = (query: object) => penstock.queryRows("files", query);
      expect(await queryRows({ path: "sales/q1.csv" })).toEqual([{ id: 1, zip: "007" }]);
      expect(await queryRows({ path: "sales/notes.json" })).toEqual([{ id: 9 }]);
      expect(await queryRows({ path: "sales/q?.csv" })).toEqual([
        { id: 1, zip: "007", note: null },
        { id: 2, zip: "042", note: "late" },
      ]);
      expect(await queryRows({ path: "sales/*/*.csv" })).toEqual([
        { id: 3, zip: "099", year: 2031 },
      ]);
      expect((await queryRows({ path: "sales/**/q*.csv" })).map((row) => row.id)).toEqual([
        1, 2, 3,
      ]);
      expect((await penstock.runQuery("files", { path: "sales/x*" })).error).toBe("file_not_found");
      expect(readdirSync(getLocalPath(".penstock/fetched"))).toEqual([]);
    });

    test("describe saves directories, files and a file's columns", async () => {
      expect(expectSuccess(await runOperation("describe")).databases).toContain("docs");
      const listing = expectSuccess(await runOperation("describe", "--database", "docs"));
      expect(listing.tables).toMatchObject([
        { name: "deep", kind: "folder" },
        { name: "hello.txt", kind: "file", comment: expect.stringContaining("5 bytes") },
      ]);
      expect(readFileSync(listing.artifact_path, "utf8")).toContain("hello.txt");
      const file = expectSuccess(
        await runOperation("describe", "--database", "docs/deep", "--table", "inner.csv"),
      );
      expect(file.columns).toMatchObject([{ name: "id", type: "BIGINT" }]);
    });

    if (traits.isRemote) {
      test("a wrong secret fails authentication and is not echoed", async () => {
        await penstock.addConnection("wrong", type, store.settings, store.wrongSecret);
        const wrongSecretClient = createStorageClient(() => penstock, "wrong");
        for (const failure of [
          await wrongSecretClient.runOperation("test"),
          await wrongSecretClient.downloadFile("docs/hello.txt"),
        ]) {
          expect(failure.error).toBe("auth_failed");
          expect(JSON.stringify(failure)).not.toContain(
            JSON.stringify(store.wrongSecret).slice(1, -1),
          );
        }
      });

      test("a transfer resumes after one disconnect", async () => {
        store.proxy!.injectFaultAfter(largeContent.length / 2, "once");
        expectSuccess(await uploadContent(largeContent, "cut/once.bin"));
        expect(computeDigest(await store.get("cut/once.bin"))).toBe(computeDigest(largeContent));
        store.proxy!.injectFaultAfter(largeContent.length / 2, "once");
        expect(computeDigest(await downloadContent("cut/once.bin"))).toBe(
          computeDigest(largeContent),
        );
      });

      test("a transfer that fails permanently leaves the existing file intact", async () => {
        await store.put("cut/old.bin", "old");
        await store.put("cut/large.bin", largeContent);
        store.proxy!.injectFaultAfter(largeContent.length / 2, "always");
        expect((await uploadContent(largeContent, "cut/old.bin", "--overwrite")).error).toBe(
          "unreachable",
        );
        store.proxy!.clearFault();
        expect(await readStoredText("cut/old.bin")).toBe("old");

        penstock.writeFile("kept/large.bin", "old");
        store.proxy!.injectFaultAfter(largeContent.length / 2, "always");
        expect((await downloadFile("cut/large.bin", "--local-path", "kept")).error).toBe(
          "unreachable",
        );
        expect(readdirSync(getLocalPath("kept"))).toEqual(["large.bin"]);
        expect(penstock.readFile("kept/large.bin")).toBe("old");
      });

      test("killing the client cancels a stalled transfer and releases its session", async () => {
        await store.put("cut/stalled.bin", largeContent);
        const singleSessionSettings = { ...store.settings, max_concurrency: 1 };
        await penstock.addConnection("single", type, singleSessionSettings, store.secret);
        const stallThreshold = store.proxy!.injectFaultAfter(largeContent.length / 2, "stall");
        const args = ["download", "single", "--remote-path", "cut/stalled.bin"];
        const clientProcess = penstock.startProgram("connection", args);
        await waitUntil("the transfer to stall", () => store.proxy!.byteCount >= stallThreshold);
        clientProcess.kill();
        // Stalled sockets stay paused. If the call were still running, a retry would now complete
        // the file.
        store.proxy!.injectFaultAfter(Infinity, "stall");
        expectSuccess(await penstock.runConnectionCli(["browse", "single"]));
        expect(existsSync(getLocalPath("data/downloads/single/stalled.bin"))).toBe(false);
      });
    }

    if (traits.hasBuckets) {
      test("without a configured bucket, the first path segment is the bucket", async () => {
        const { settings, bucket, prefix } = store.unscoped!;
        await penstock.addConnection("all", type, settings, store.secret, writeGrantFlags);
        const unscopedClient = createStorageClient(() => penstock, "all");
        expectSuccess(await unscopedClient.runOperation("test"));
        expect(expectSuccess(await unscopedClient.browsePath(""))).toMatchObject({
          execution_mode: "bucket_selection_required",
          available_buckets: expect.arrayContaining([bucket]),
        });
        expect(expectSuccess(await unscopedClient.browsePath(bucket)).data).toContainEqual({
          name: prefix,
          type: "folder",
          path: `${bucket}/${prefix}`,
        });
        expect(
          String(await unscopedClient.downloadContent(`${bucket}/${prefix}/docs/hello.txt`)),
        ).toBe("hello");
        expect((await unscopedClient.browsePath("no-such-bucket")).error).toBe("file_not_found");
        expect((await unscopedClient.uploadContent("x", bucket)).error).toBe("invalid_input");

        expectSuccess(await unscopedClient.uploadContent("private", `${bucket}/outside.txt`));
        expectSuccess(
          await unscopedClient.uploadContent("private", `${bucket}/${prefix}-other/outside.txt`),
        );
        for (const path of ["../outside.txt", "..\\outside.txt", "docs/../../outside.txt"]) {
          expect((await downloadFile(path)).error).toBe("path_outside_connection");
        }
        expect((await listNames("")).join()).not.toMatch(/outside|other/);
      });
    }

    defineExtraTests?.(context);
  });
}

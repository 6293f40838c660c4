import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { buildDirectory, expectSuccess } from "../support/penstock.ts";
import { startProcess as spawn, waitUntil } from "../support/processes.ts";
import { FaultProxy } from "../support/fault-proxy.ts";
import { Minio } from "../support/servers/minio.ts";
import { defineStorageTests, createStorageClient } from "../support/storage-suite.ts";

async function startStore() {
  const minio = await Minio.start();
  const proxy = await FaultProxy.start(minio.port);
  const unscoped = { endpoint: proxy.url, access_key_id: minio.accessKey };
  return {
    minio,
    proxy,
    settings: { ...unscoped, bucket: minio.bucket, prefix: "team" },
    unscoped: { settings: unscoped, bucket: minio.bucket, prefix: "team" },
    secret: minio.secret,
    wrongSecret: "marker-wrong-secret",
    put: (path, content) => minio.put(`team/${path}`, content),
    get: (path) => minio.get(`team/${path}`),
    stop: () => Promise.all([proxy.stop(), minio.stop()]),
  };
}

defineStorageTests("s3", startStore, { isRemote: true, hasBuckets: true }, (context) => {
  const files = createStorageClient(() => context.penstock, "files");

  test("lists a directory marker as a directory, and an empty object as a file", async () => {
    await context.store.put("marked/d/", "");
    await context.store.put("marked/z.txt", "");
    expect(expectSuccess(await files.browsePath("marked")).data).toMatchObject([
      { name: "d", type: "folder" },
      { name: "z.txt", type: "file" },
    ]);
    expect(await files.listNames("marked/d")).toEqual([]);
  });

  test("shows progress on a terminal", async () => {
    const { store, penstock } = context;
    await store.put("watched.bin", Buffer.alloc(8 << 20));
    const stallOffset = store.proxy.injectFaultAfter(4 << 20, "stall");
    const command = `${join(buildDirectory, "bin/connection")} download files --remote-path watched.bin`;
    // `script` runs the command in a pseudo-terminal.
    const terminal = spawn(["script", "-qfec", command, "/dev/null"], {
      cwd: penstock.workspace,
      env: penstock.env,
    });
    await waitUntil("the transfer to stall", () => store.proxy.byteCount >= stallOffset);
    await sleep(1000); // Progress appears only after a delay.
    store.proxy.clearFault();
    const { stdout } = await terminal.result;
    expect(stdout).toMatch(/iB \(\d+%\)/);
    expect(stdout).toContain("Downloaded 8");
  });

  test("aborts the multipart upload after a cancellation", async () => {
    const { minio, proxy } = context.store;
    const stallOffset = proxy.injectFaultAfter(1 << 20, "stall");
    const localPath = context.penstock.writeFile("big.bin", Buffer.alloc(17 << 20));
    const clientProcess = context.penstock.startProgram("connection", [
      "upload",
      "files",
      "--local-path",
      localPath,
    ]);
    const listPendingUploads = async () =>
      (await minio.sendRequest("GET", "", undefined, "prefix=team%2Fbig.bin&uploads=")).text();
    await waitUntil("the upload to stall", () => proxy.byteCount >= stallOffset);
    expect(await listPendingUploads()).toContain("<UploadId>");
    proxy.injectFaultAfter(Infinity, "stall");
    clientProcess.kill();
    await waitUntil(
      "the upload to be aborted",
      async () => !(await listPendingUploads()).includes("<UploadId>"),
    );
    expect(await context.store.get("big.bin")).toBeUndefined();
  });
});

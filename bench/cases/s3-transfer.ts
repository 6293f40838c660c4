import assert from "node:assert/strict";
import { join } from "node:path";
import { expectSuccess } from "../../tests/support/penstock.ts";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import { Minio } from "../../tests/support/servers/minio.ts";
import type { Bench } from "../support/bench.ts";

export default async function (bench: Bench) {
  const minio = await Minio.start();
  bench.deferCleanup(() => minio.stop());
  const penstock = await bench.createPenstock();
  await penstock.addConnection("lake", "s3", minio.settings, minio.secret, [
    "--grant",
    "list,read,write",
  ]);

  const mebibytes = bench.scaleCount(2048);
  const getLocalPath = (name: string) => join(penstock.workspace, name);
  const source = getLocalPath("source.bin");
  await runChecked([
    "dd",
    "if=/dev/urandom",
    `of=${source}`,
    "bs=1M",
    `count=${mebibytes}`,
    "iflag=fullblock",
  ]);

  // rclone runs with its defaults, except that it does not skip an existing file.
  const env = {
    HOME: penstock.root,
    AWS_EC2_METADATA_DISABLED: "true",
    RCLONE_CONFIG: "/dev/null",
    RCLONE_S3_PROVIDER: "Minio",
    RCLONE_S3_ENDPOINT: minio.url,
    RCLONE_S3_ACCESS_KEY_ID: minio.accessKey,
    RCLONE_S3_SECRET_ACCESS_KEY: minio.secret,
  };
  const runRclone = (sourcePath: string, destinationPath: string) =>
    runChecked(
      [
        getToolPath("servers", "bin/rclone"),
        "copyto",
        "--ignore-times",
        sourcePath,
        destinationPath,
      ],
      { env },
    );
  const getRemotePath = (name: string) => `:s3:${minio.bucket}/${name}`;
  const runTransfer = (operation: string, file: string, ...flags: string[]) =>
    penstock.runConnectionCli([
      operation,
      "lake",
      "--local-path",
      file,
      "--remote-path",
      "ours.bin",
      ...flags,
    ]);
  const commonOptions = { penstock, target: { ratio: 1, mebibytes: 256 }, rounds: 3 };

  await bench.compareWithPeers({
    ...commonOptions,
    label: `S3 upload, ${mebibytes.toLocaleString("en")} MiB`,
    // rclone evicts what it reads from the page cache, so the file is cached again before each run.
    beforeEach: () => runChecked(["dd", `if=${source}`, "of=/dev/null", "bs=1M"]),
    run: () => runTransfer("upload", source),
    verify: (envelope) => assert.equal(expectSuccess(envelope).bytes, mebibytes * 2 ** 20),
    peers: { rclone: () => runRclone(source, getRemotePath("theirs.bin")) },
  });
  // Both download Penstock's object, which has no MD5 for rclone to verify. Penstock verifies its
  // CRC.
  const downloadPath = getLocalPath("fetched.bin");
  const downloadWithRclone = () => runRclone(getRemotePath("ours.bin"), downloadPath);
  await bench.compareWithPeers({
    ...commonOptions,
    label: `S3 download, ${mebibytes.toLocaleString("en")} MiB`,
    // The cost of allocating page cache varies widely in a virtual machine.
    rounds: 9,
    beforeEach: () => runChecked(["sh", "-c", 'rm -f "$0" && sync', downloadPath]),
    run: () => runTransfer("download", downloadPath),
    verify: (envelope) =>
      runChecked(["cmp", source, getLocalPath(expectSuccess(envelope).destination)]),
    // Penstock syncs what it downloads, and rclone does not.
    peers: {
      rclone: downloadWithRclone,
      "rclone and sync": () => downloadWithRclone().then(() => runChecked(["sync", downloadPath])),
    },
  });
  await runChecked(["cmp", source, downloadPath]);
}

// A prefix with many objects on an S3 server.

import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Minio } from "../../tests/support/servers/minio.ts";
import type { Bench } from "../support/bench.ts";
import { openClients } from "../support/timers.ts";
import { generateFile, timeStorageOperations } from "../support/storage.ts";

export default async function (bench: Bench) {
  // The data is on tmpfs, because a disk may take minutes to delete this many files and
  // directories.
  const minio = await Minio.start(mkdtempSync("/dev/shm/penstock-minio-"));
  bench.deferCleanup(() => minio.stop());
  const penstock = await bench.createPenstock();
  const grants = ["--grant", "list,metadata,read,write"];
  await penstock.addConnection("lake", "s3", minio.settings, minio.secret, grants);
  const createTimers = await openClients(bench, penstock);

  // MinIO stores a small object in one xl.meta file that does not contain its key. Copying an empty
  // object's file creates the others in seconds, whereas one request per object would take minutes.
  const getObjectDirectory = (key: string) => join(minio.directory, "data", minio.bucket, key);
  await minio.put("empty", "");
  const emptyMetadata = readFileSync(join(getObjectDirectory("empty"), "xl.meta"));

  let createdCount = 0;
  await bench.measureGrowth(100_000, "objects on S3", async (count, measure) => {
    for (; createdCount < count; createdCount++) {
      const { name, content } = generateFile(createdCount);
      if (content) {
        await minio.put(`all/${name}`, content);
      } else {
        mkdirSync(getObjectDirectory(`all/${name}`));
        writeFileSync(join(getObjectDirectory(`all/${name}`), "xl.meta"), emptyMetadata);
      }
    }
    await timeStorageOperations(penstock, createTimers(measure), "all", count);
  });
}

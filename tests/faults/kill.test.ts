import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { listProcessTree } from "../support/leaks.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { type RunningProcess, waitUntil } from "../support/processes.ts";
import { createRandom } from "../support/random.ts";
import { Postgres } from "../support/servers/postgres.ts";

const roundCount = Number(process.env.FAULT_ROUNDS ?? 24);
const random = createRandom(Number(process.env.FAULT_SEED ?? 20270102));
const rowCount = 150_000;
const payload = randomBytes(24 << 20);

let postgres: Postgres;
let penstock: Penstock;
let storageDirectory: string;
beforeAll(async () => {
  [postgres, penstock] = await Promise.all([Postgres.create(), Penstock.create()]);
  await penstock.addConnection("db", "pg", postgres.getSettings(), postgres.password);
  await penstock.addConnection("edited", "pg", postgres.getSettings(), postgres.password);
  storageDirectory = join(penstock.root, "shared");
  mkdirSync(storageDirectory);
  await penstock.addConnection("files", "local_file", { path: storageDirectory }, undefined, [
    "--grant",
    "list,metadata,read,write",
  ]);
});
afterAll(() => Promise.all([penstock.dispose(), postgres.dispose()]));

/** A workload that stores a version number. `readVersion` returns it and fails on partial data. */
type Workload = {
  start: (version: number) => RunningProcess;
  readVersion: () => Promise<number>;
  killTargets: string[];
};

const startQuery = (name: string, relation: string, sql: string) =>
  penstock.startProgram("connection", [
    "query",
    name,
    "--file",
    penstock.writeFile(`scripts/${relation}.sql`, sql),
    "--as",
    relation,
  ]);

async function readRelationVersion(relation: string) {
  const groups = await penstock.queryRows(
    "DUCKDB",
    `SELECT version, count(DISTINCT n) AS rows FROM ${relation} GROUP BY ALL`,
    ["--as", "checked"],
  );
  expect(groups).toEqual([{ version: expect.any(Number), rows: rowCount }]);
  return groups[0].version;
}

const buildVersionedContent = (version: number) =>
  Buffer.concat([Buffer.from(`${version}`.padEnd(8)), payload]);

async function readFileVersion(path: string) {
  const content = readFileSync(path);
  expect(content.subarray(8).equals(payload)).toBe(true);
  return Number(content.subarray(0, 8).toString());
}

const workloads: Record<string, Workload> = {
  import: {
    killTargets: ["broker", "client"],
    start: (version) =>
      startQuery(
        "db",
        "imported",
        `SELECT ${version} AS version, n, md5(n::text) FROM generate_series(1, ${rowCount}) n`,
      ),
    readVersion: () => readRelationVersion("imported"),
  },
  derive: {
    killTargets: ["broker", "engine", "engine", "client"],
    start: (version) =>
      startQuery("DUCKDB", "derived", `SELECT ${version} AS version, n, md5 FROM imported`),
    readVersion: () => readRelationVersion("derived"),
  },
  table: {
    killTargets: ["broker", "engine"],
    start: (version) =>
      startQuery(
        "DUCKDB",
        "made",
        `CREATE OR REPLACE TABLE own AS SELECT ${version} AS version, n, md5 FROM imported`,
      ),
    readVersion: () => readRelationVersion("own"),
  },
  edit: {
    killTargets: ["broker", "client"],
    start: (version) =>
      penstock.startProgram(
        "penstock",
        [
          "connections",
          "edit",
          "edited",
          "--display-name",
          `${version}`,
          "--set",
          `max_concurrency=${version}`,
          "--secret-stdin",
        ],
        { input: postgres.password },
      ),
    async readVersion() {
      const { connection } = expectSuccess(
        await penstock.runPenstockCli(["connections", "show", "edited"]),
      );
      expect(connection.settings.max_concurrency).toBe(connection.display_name);
      expectSuccess(await penstock.runConnectionCli(["test", "edited"]));
      return Number(connection.display_name);
    },
  },
  download: {
    killTargets: ["broker", "client"],
    start(version) {
      writeFileSync(join(storageDirectory, "source.bin"), buildVersionedContent(version));
      return penstock.startProgram("connection", [
        "download",
        "files",
        "--remote-path",
        "source.bin",
      ]);
    },
    readVersion: () => readFileVersion(join(penstock.workspace, "data/downloads/files/source.bin")),
  },
  upload: {
    killTargets: ["broker", "client"],
    start(version) {
      const file = penstock.writeFile("artifacts/sent.bin", buildVersionedContent(version));
      return penstock.startProgram("connection", [
        "upload",
        "files",
        "--local-path",
        file,
        "--remote-path",
        "sent.bin",
        "--overwrite",
      ]);
    },
    readVersion: () => readFileVersion(join(storageDirectory, "sent.bin")),
  },
};

const getBrokerPid = async () => expectSuccess(await penstock.runPenstockCli(["status"])).pid;
const hasExited = (pid: number) =>
  !existsSync(`/proc/${pid}`) || / Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
const listDirectory = (directory: string) =>
  existsSync(directory) ? readdirSync(directory).sort() : [];

test(
  `${roundCount} kills lose no acknowledged write and expose no partial write`,
  { timeout: 180_000 + roundCount * 20_000 },
  async () => {
    // One uninterrupted run of each workload measures its duration, so that kills occur within it.
    const state: Record<string, { version: number; durationMs: number }> = {};
    for (const [name, workload] of Object.entries(workloads)) {
      const child = workload.start(1);
      const startTime = Date.now();
      expect(await child.result).toMatchObject({ code: 0 });
      state[name] = { version: 1, durationMs: Date.now() - startTime };
    }

    let interruptedCount = 0;
    for (let version = 2; version < roundCount + 2; version++) {
      const name = Object.keys(workloads)[version % Object.keys(workloads).length];
      const workload = workloads[name];
      const killTarget = random.pickItem(workload.killTargets);
      if (killTarget === "engine")
        expectSuccess(await penstock.runQuery("DUCKDB", "SELECT 1", ["--as", "checked"]));
      const processTree = listProcessTree(await getBrokerPid());
      const client = workload.start(version);
      await sleep((random.nextInt(110) * state[name].durationMs) / 100);
      const pid = killTarget === "broker" ? processTree[0] : processTree.at(-1)!;
      if (killTarget === "client") client.kill("SIGKILL");
      else process.kill(pid, "SIGKILL");

      const isAcknowledged = (await client.result).code === 0;
      if (!isAcknowledged) interruptedCount++;
      if (killTarget !== "client")
        await waitUntil("the killed process to exit", () => hasExited(pid));
      await waitUntil(
        "the sessions to become idle",
        async () => expectSuccess(await penstock.runPenstockCli(["status"])).busy_sessions === 0,
      );
      const storedVersion = await workload.readVersion();
      const allowedVersions = isAcknowledged ? [version] : [state[name].version, version];
      expect(allowedVersions, `${name} ${version}, with the ${killTarget} killed`).toContain(
        storedVersion,
      );
      // A workload may finish after its client is killed, so it is rerun to reach a known version.
      if (!isAcknowledged) expect(await workload.start(version).result).toMatchObject({ code: 0 });
      state[name].version = version;
    }
    expect(interruptedCount).toBeGreaterThan(0);

    const { relations } = expectSuccess(await penstock.runConnectionCli(["relations"]));
    const runIds = relations
      .filter((relation: any) => relation.run_id)
      .map((relation: any) => relation.run_id);
    await waitUntil(
      "orphaned results to be deleted",
      () => listDirectory(join(penstock.workspace, ".penstock/results")).length === runIds.length,
    );
    expect(listDirectory(join(penstock.workspace, ".penstock/results"))).toEqual(runIds.sort());
    expect(listDirectory(join(penstock.workspace, ".penstock/staging"))).toEqual([]);
    expect(listDirectory(join(penstock.workspace, "data/downloads/files"))).toEqual(["source.bin"]);
    expect(listDirectory(storageDirectory)).toEqual(["sent.bin", "source.bin"]);
    expect(listDirectory(join(penstock.home, "secrets"))).toHaveLength(2);

    expectSuccess(await penstock.runPenstockCli(["stop"]));
    const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"), { readOnly: true });
    expect(catalog.prepare("PRAGMA integrity_check").get()).toEqual({ integrity_check: "ok" });
    catalog.close();
  },
);

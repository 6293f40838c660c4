import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { listProcessTree } from "../support/leaks.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { createRandom } from "../support/random.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { executeSqlite } from "../support/sqlite.ts";

const durationSeconds = Number(process.env.LOAD_SECONDS ?? 9);
const clientCount = 32;
const intervalCount = 3;

let postgres: Postgres;
let penstock: Penstock;
beforeAll(async () => {
  [postgres, penstock] = await Promise.all([Postgres.create(), Penstock.create()]);
  await penstock.addConnection("db", "pg", postgres.getSettings(), postgres.password);
  const path = executeSqlite(
    join(penstock.root, "lite.db"),
    "CREATE TABLE t(n); INSERT INTO t VALUES (1), (2)",
  );
  await penstock.addConnection("lite", "sqlite", { path });
  const storageDirectory = join(penstock.root, "shared");
  mkdirSync(storageDirectory);
  writeFileSync(join(storageDirectory, "a.csv"), "n\n1\n2\n3\n");
  await penstock.addConnection("files", "local_file", { path: storageDirectory });
  penstock.writeFile("small.sql", "SELECT n FROM generate_series(1, 10) n");
  penstock.writeFile("large.sql", "SELECT n, md5(n::text) FROM generate_series(1, 40000) n");
  penstock.writeFile("lite.sql", "SELECT n FROM t");
  penstock.writeFile(
    "join.sql",
    "SELECT n FROM db_small JOIN db_large USING (n) JOIN lite_lite USING (n)",
  );
  penstock.writeFile("typo.sql", "SELECT nope");
});
afterAll(() => Promise.all([penstock.dispose(), postgres.dispose()]));

const createQueryWorkload = (name: string, file: string, expectedRowCount: number) => async () =>
  expect(
    expectSuccess(await penstock.runConnectionCli(["query", name, "--file", file])).row_count,
  ).toBe(expectedRowCount);

async function runMcpQuery() {
  const call = {
    name: "db",
    arguments: { operation: "query", connection_id: "db", sql: "SELECT 41 + 1 AS n" },
  };
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...call, _meta } })}\n`;
  const { stdout } = await penstock.startProgram("penstock", ["mcp"], { input }).result;
  expect(JSON.stringify(expectSuccess(JSON.parse(stdout).result.structuredContent).rows)).toContain(
    "42",
  );
}

const workloads = [
  createQueryWorkload("db", "small.sql", 10),
  createQueryWorkload("db", "large.sql", 40_000),
  createQueryWorkload("lite", "lite.sql", 2),
  createQueryWorkload("DUCKDB", "join.sql", 2),
  runMcpQuery,
  async () =>
    expect((await penstock.runConnectionCli(["query", "db", "--file", "typo.sql"])).error).toBe(
      "query_failed",
    ),
  async () =>
    expect(
      expectSuccess(
        await penstock.runConnectionCli(["query", "files", "--op-json", '{"path":"a.csv"}']),
      ).row_count,
    ).toBe(3),
  async () => expect(expectSuccess(await penstock.runConnectionCli(["list"])).count).toBe(4),
  async () =>
    expectSuccess(await penstock.runConnectionCli(["describe", "db", "--database", "postgres"])),
  async () =>
    expectSuccess(await penstock.runConnectionCli(["download", "files", "--remote-path", "a.csv"])),
  async () =>
    expect(
      await penstock.startProgram("penstock", ["shell", "-c", "connection test lite"]).result,
    ).toMatchObject({ code: 0 }),
];

/** Returns the total memory, threads and descriptors of the broker and its descendants. */
function measureResourceUsage(brokerPid: number) {
  const total = { mebibytes: 0, threads: 0, descriptors: 0 };
  for (const pid of listProcessTree(brokerPid)) {
    total.mebibytes +=
      Number(/RssAnon:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) >> 10;
    total.threads += readdirSync(`/proc/${pid}/task`).length;
    total.descriptors += readdirSync(`/proc/${pid}/fd`).length;
  }
  return total;
}

test(
  `${clientCount} clients run mixed workloads for ${durationSeconds} s with no failure or resource leak`,
  { timeout: (durationSeconds + 300) * 1000 },
  async () => {
    for (const runWorkload of workloads) await runWorkload();
    const brokerPid = expectSuccess(await penstock.runPenstockCli(["status"])).pid;
    let callCount = 0;
    const samples = [];
    for (let interval = 0; interval < intervalCount; interval++) {
      const deadline = Date.now() + (durationSeconds * 1000) / intervalCount;
      await Promise.all(
        Array.from({ length: clientCount }, async (_, clientIndex) => {
          const random = createRandom(1 + interval * clientCount + clientIndex);
          for (; Date.now() < deadline; callCount++) await random.pickItem(workloads)();
        }),
      );
      // The broker returns freed memory to the OS two seconds after a call.
      await sleep(2500);
      samples.push(await waitUntil("the calls to end", () => measureResourceUsage(brokerPid)));
    }
    console.log(`${callCount} calls; after each third:`, samples);

    expect(expectSuccess(await penstock.runPenstockCli(["status"])).pid).toBe(brokerPid);
    const [firstSample, lastSample] = [samples[0], samples[intervalCount - 1]];
    // The margins allow for pools and caches to fill, and are far below one per call.
    expect(lastSample.threads).toBeLessThanOrEqual(firstSample.threads + 16);
    expect(lastSample.descriptors).toBeLessThanOrEqual(firstSample.descriptors + 32);
    if (!isSanitizedBuild)
      expect(lastSample.mebibytes).toBeLessThanOrEqual(firstSample.mebibytes + 32);
  },
);

import { mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { stopProcess, waitUntil } from "../support/processes.ts";
import {
  getBrokerPid,
  createQueryBarrier,
  runQueryFile,
  getStateByteSize,
  listStateEntries,
  getColumnTypes,
} from "../support/results.ts";
import { Postgres } from "../support/servers/postgres.ts";

let postgres: Postgres;
let penstock: Penstock;
const runPostgresQuery = (file: string, text?: string, flags: string[] = []) =>
  runQueryFile(penstock, "pg", file, text, flags);
const queryDuckdbRows = (sql: string) => penstock.queryRows("DUCKDB", sql);

beforeAll(async () => {
  postgres = await Postgres.create();
});
afterAll(() => postgres.dispose());
beforeEach(async () => {
  penstock = await Penstock.create();
  await penstock.addConnection("pg", "pg", postgres.getSettings(), postgres.password);
});
afterEach(() => penstock.dispose());

/** Starts an import that stores many rows and then waits on the server. */
async function startSlowImport(file: string) {
  penstock.writeFile(
    file,
    `SELECT g, md5(g::text) FROM generate_series(1, 100001) g
     WHERE g <= 100000 OR pg_sleep(120) IS NULL`,
  );
  const client = penstock.startProgram("connection", ["query", "pg", "--file", file]);
  const staging = join(penstock.workspace, ".penstock/staging");
  await waitUntil("the first part", () => readdirSync(staging, { recursive: true }).length > 1);
  return client;
}

const listResults = () => listStateEntries(penstock, "results");

test("the last row determines a column's type, in the preview and in the relation", async () => {
  const result = expectSuccess(
    await runPostgresQuery(
      "late.sql",
      `SELECT CASE WHEN g <= 200000 THEN 7 ELSE 0.0625 END::numeric AS n,
              CASE WHEN g <= 200000 THEN 7 ELSE 1e60 END::numeric AS wide,
              CASE WHEN g <= 200000 THEN 1.5 ELSE 'NaN' END::numeric(5,2) AS bounded,
              interval '-1 mon 2 days -0.000003 seconds' AS span
       FROM generate_series(1, 200001) g`,
    ),
  );
  const types = ["DECIMAL(5,4)", "VARCHAR", "VARCHAR", "INTERVAL"];
  expect(getColumnTypes(result)).toEqual(types);
  expect(JSON.parse(result.preview)[0]).toMatchObject({ n: 7, wide: "7", bounded: "1.50" });
  expect(result.warnings).toHaveLength(2);

  const lastRowsResult = expectSuccess(
    await penstock.runQuery("DUCKDB", "FROM pg_late OFFSET 199999"),
  );
  expect(getColumnTypes(lastRowsResult)).toEqual(types);
  const span = JSON.parse(result.preview)[0].span;
  expect(JSON.parse(lastRowsResult.preview)).toEqual([
    { n: 7, wide: "7", bounded: "1.50", span },
    { n: 0.0625, wide: `1${"0".repeat(60)}`, bounded: "NaN", span },
  ]);
});

test("a failure before or during streaming preserves the previous relation", async () => {
  expectSuccess(await runPostgresQuery("r.sql", "SELECT 1 AS n"));
  for (const [sql, message] of [
    ["SELECT nope", "nope"],
    ["SELECT 1 / (190000 - g), md5(g::text) FROM generate_series(1, 200000) g", "division by zero"],
  ]) {
    expect(await runPostgresQuery("r.sql", sql)).toMatchObject({
      error: "query_failed",
      message: expect.stringContaining(message),
    });
    expect(listStateEntries(penstock, "staging")).toEqual([]);
    expect(await queryDuckdbRows("FROM pg_r")).toEqual([{ n: 1 }]);
  }
});

test("a long import blocks no query, and its staging files are deleted if the client disconnects", async () => {
  expectSuccess(await runPostgresQuery("shared.sql", "SELECT g FROM generate_series(1, 1000) g"));
  const slowImport = await startSlowImport("slow.sql");
  const readers = Array.from({ length: 6 }, () =>
    queryDuckdbRows("SELECT sum(g) AS s FROM pg_shared"),
  );
  const writers = Array.from({ length: 16 }, (_, i) =>
    i % 2 === 0 ? runPostgresQuery("shared.sql") : runPostgresQuery(`own${i}.sql`, `SELECT ${i}`),
  );
  (await Promise.all(writers)).forEach(expectSuccess);
  for (const rows of await Promise.all(readers)) expect(rows).toEqual([{ s: 500500 }]);
  expect(slowImport.exitCode).toBeNull();

  await stopProcess(slowImport, "SIGKILL");
  await waitUntil(
    "the import to be discarded",
    () => listStateEntries(penstock, "staging").length === 0,
  );
  const { total } = expectSuccess(await penstock.runConnectionCli(["relations"]));
  expect(total).toBe(1 + 6 + 8);
  await expect.poll(listResults).toHaveLength(total);
});

test("killing the broker during an import preserves relations, and the next broker cleans up", async () => {
  const { run_id } = expectSuccess(await runPostgresQuery("r.sql", "SELECT 1 AS n"));
  expectSuccess(
    await penstock.runQuery("DUCKDB", "CREATE TABLE mine AS SELECT 2 AS m", ["--as", "made"]),
  );
  expectSuccess(await penstock.runConnectionCli(["drop", "made"]));
  const slowImport = await startSlowImport("r.sql");
  mkdirSync(join(penstock.workspace, ".penstock/results/never-recorded"));
  process.kill(await getBrokerPid(penstock), "SIGKILL");
  expect((await slowImport.result).code).toBe(1);

  const joinResult = expectSuccess(await penstock.runQuery("DUCKDB", "FROM pg_r, mine"));
  expect(joinResult.preview).toBe('[{"n":1,"m":2}]');
  expect(listStateEntries(penstock, "staging")).toEqual([]);
  expect(listResults().sort()).toEqual([run_id, joinResult.run_id]);
});

test("a replaced result is retained until the queries that started before the replacement end", async () => {
  const oldResult = expectSuccess(await runPostgresQuery("r.sql", "SELECT 1 AS n"));
  const barrier = await createQueryBarrier(penstock, "held");
  const pendingQuery = penstock.runQuery("DUCKDB", `BEGIN; FROM pg_r; ${barrier.sql} FROM pg_r`);
  await barrier.waitUntilReached();

  expectSuccess(await runPostgresQuery("r.sql", "SELECT 2 AS n"));
  expect(await queryDuckdbRows("FROM pg_r")).toEqual([{ n: 2 }]);
  expect(listResults()).toContain(oldResult.run_id);
  await barrier.release();
  expect(expectSuccess(await pendingQuery).preview).toBe('[{"n":1}]');
  await expect.poll(listResults).not.toContain(oldResult.run_id);
});

test.each(["0.5", "50", "lots", "5 parsecs"])("a quota of %s is rejected", async (size) => {
  expect(
    await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", size]),
  ).toMatchObject({
    error: "usage",
    message: expect.stringContaining("such as 500MiB"),
  });
});

test("a query that exceeds the quota fails and names the largest relations", async () => {
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "3MiB"]));
  const buildHashQuery = (rowCount: number) =>
    `SELECT md5(g::text) FROM generate_series(1, ${rowCount}) g`;
  expectSuccess(await runPostgresQuery("big.sql", buildHashQuery(60_000)));
  expectSuccess(await runPostgresQuery("big.sql")); // The result being replaced does not count toward the quota.
  for (const rowCount of [60_000, 3_000_000]) {
    const envelope = await runPostgresQuery("more.sql", buildHashQuery(rowCount));
    expect(envelope.error).toBe("quota_exceeded");
    expect(envelope.message).toMatch(/quota of 3 MiB.*Largest relations: pg_big \(/);
  }
  await expect.poll(listResults).toHaveLength(1);

  expect(
    expectSuccess(await penstock.runConnectionCli(["drop", "pg_big"])).freed_bytes,
  ).toBeGreaterThan(1 << 20);
  expect(getStateByteSize(penstock)).toBeLessThan(4096);
  expectSuccess(await runPostgresQuery("more.sql", buildHashQuery(60_000)));
  expect((await penstock.runQuery("DUCKDB", "FROM pg_big")).message).toContain("does not exist");
});

test("deleted workspace state marks relations stale, and the next run restores them", async () => {
  expectSuccess(await runPostgresQuery("r.sql", "SELECT 1 AS n"));
  await queryDuckdbRows("FROM pg_r");
  const { workspace } = expectSuccess(
    await penstock.runPenstockCli(["workspaces", "show", "main"]),
  );
  rmSync(workspace.state_directory, { recursive: true });
  const { tree } = expectSuccess(await penstock.runConnectionCli(["lineage", "pg_r"]));
  expect(tree.stale_reasons).toEqual(["Its stored files are missing."]);
  expect(await queryDuckdbRows("SELECT 2 AS n")).toEqual([{ n: 2 }]);
  expect(
    expectSuccess(await runPostgresQuery("r.sql", undefined, ["--max-age", "1h"])),
  ).not.toHaveProperty("reused");
  expect(await queryDuckdbRows("FROM pg_r")).toEqual([{ n: 1 }]);
});

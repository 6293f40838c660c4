import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { listProcessTree } from "../support/leaks.ts";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { getBrokerPid, findEnginePid, createQueryBarrier } from "../support/results.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
const runQuery = (sql: string, flags: string[] = []) => penstock.runQuery("DUCKDB", sql, flags);
const selectRows = (sql: string) => penstock.queryRows("DUCKDB", sql);
afterEach(() => penstock.dispose());

test("the engine starts only for DUCKDB queries, checkpoints and exits when idle, and restarts", async () => {
  penstock = await Penstock.create({ PENSTOCK_ENGINE_IDLE_SECONDS: "1" });
  const path = executeSqlite(join(penstock.root, "a.sqlite"), "CREATE TABLE t AS SELECT 1 AS n");
  await penstock.addConnection("a", "sqlite", { path });
  expectSuccess(await penstock.runQuery("a", "SELECT n FROM t", ["--as", "imported"]));
  const engineDirectory = join(penstock.workspace, ".penstock/engine");
  expect(existsSync(engineDirectory)).toBe(false);

  expectSuccess(await runQuery("CREATE TABLE mine AS FROM imported"));
  await waitUntil("the engine to exit", () => findEnginePid(penstock) === undefined);
  expect(existsSync(join(engineDirectory, "workspace.duckdb.wal"))).toBe(false);
  expect(await selectRows("FROM mine JOIN imported USING (n)")).toEqual([{ n: 1 }]);
});

test("the engine is recycled between queries after 1,000 requests", async () => {
  penstock = await Penstock.create();
  expectSuccess(await runQuery("CREATE TABLE mine AS SELECT 1 AS n"));
  const initialPid = findEnginePid(penstock);
  const mcp = await connectMcp(penstock);
  const request = { operation: "query", connection_id: "DUCKDB", sql: "SELECT n FROM mine" };
  for (let callIndex = 0; callIndex < 1000; callIndex++)
    expect(expectSuccess(await mcp.callTool("db", request)).row_count).toBe(1);
  await mcp.close();
  expect(findEnginePid(penstock)).not.toBe(initialPid);
  expect(await selectRows("FROM mine")).toEqual([{ n: 1 }]);
});

test("an engine crash fails only the running query", async () => {
  penstock = await Penstock.create({ SOME_SECRET: "marker" });
  expectSuccess(await runQuery("CREATE TABLE mine AS SELECT 1 AS n; FROM mine", ["--as", "kept"]));
  const barrier = await createQueryBarrier(penstock, "held");
  const pendingQuery = runQuery(`${barrier.sql} SELECT 1`);
  await barrier.waitUntilReached();
  const pid = findEnginePid(penstock)!;
  expect(readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("marker");

  process.kill(pid, "SIGKILL");
  expect((await pendingQuery).error).toBe("engine_failed");
  expect(await selectRows("FROM mine JOIN kept USING (n)")).toEqual([{ n: 1 }]);
});

test("a timeout cancels one query without affecting the engine or concurrent queries", async () => {
  penstock = await Penstock.create();
  const barrier = await createQueryBarrier(penstock, "held");
  const concurrentQuery = runQuery(`${barrier.sql} SELECT 1`);
  await barrier.waitUntilReached();

  const longRunningSql =
    "CREATE TABLE t AS SELECT max(i * j) FROM range(1e9::INT) a(i), range(1e9::INT) b(j)";
  expect((await runQuery(longRunningSql, ["--timeout", "0.5"])).error).toBe("timeout");
  // This blocks on the write lock of `t`, so it completes only if the timed-out query has ended.
  expectSuccess(await runQuery("CREATE TABLE t (n INT)"));
  await barrier.release();
  expectSuccess(await concurrentQuery);
});

test("the engine exits if a cancelled query ignores the interrupt", async () => {
  penstock = await Penstock.create();
  const barrier = await createQueryBarrier(penstock, "held");
  const file = penstock.writeFile("stuck.sql", barrier.sql);
  const client = penstock.startProgram("connection", ["query", "DUCKDB", "--file", file]);
  await barrier.waitUntilReached();
  client.kill();
  await waitUntil("the engine to exit", () => findEnginePid(penstock) === undefined);
  expect(await selectRows("SELECT 1 AS n")).toEqual([{ n: 1 }]);
});

test("a query that exceeds the memory limit spills to disk, or fails without restarting the engine", async () => {
  penstock = await Penstock.create({ PENSTOCK_ENGINE_MEMORY_MB: "100" });
  const paddedRowsSql = "SELECT i, repeat('x', 100) || i AS pad FROM range(1500000) t(i)";
  const sortSql = `SELECT count(*) AS n, max(pad) AS pad FROM (${paddedRowsSql} ORDER BY hash(i) OFFSET 1)`;
  expect((await selectRows(sortSql))[0].n).toBe(1499999);

  const pid = findEnginePid(penstock);
  expect((await runQuery(`SELECT len(list(pad)) FROM (${paddedRowsSql})`)).error).toBe(
    "limit_exceeded",
  );
  expect(await selectRows("SELECT 1 AS n")).toEqual([{ n: 1 }]);
  expect(findEnginePid(penstock)).toBe(pid);
});

describe("the memory budget", () => {
  const mebibyte = 1 << 20;
  const limitQuery = "SELECT current_setting('memory_limit') AS memory_limit";

  /** Runs `sql` in the workspace `name`, creating the workspace if it does not exist. */
  async function runQueryInWorkspace(name: string, sql: string) {
    const path = join(penstock.root, name);
    if (!existsSync(path)) expectSuccess(await penstock.runPenstockCli(["init", path]));
    writeFileSync(join(path, "q.sql"), sql);
    return penstock.runConnectionCli(["query", "DUCKDB", "--file", "q.sql"], { cwd: path });
  }

  function getResidentBytes(pid: number) {
    try {
      const status = readFileSync(`/proc/${pid}/status`, "utf8");
      return Number(/RssAnon:\s*(\d+)/.exec(status)?.[1] ?? 0) * 1024;
    } catch {
      return 0; // The process has ended.
    }
  }

  test("is shared by concurrent sorts in four engines, which all succeed", async () => {
    penstock = await Penstock.create({ PENSTOCK_ENGINE_MEMORY_MB: "400" });
    const names = ["a", "b", "c", "d"];
    for (const name of names) expectSuccess(await runQueryInWorkspace(name, "SELECT 1"));
    const pids = listProcessTree(await getBrokerPid(penstock)).slice(1);
    let peakBytes = 0;
    const sampler = setInterval(() => {
      const totalBytes = pids.reduce((sum, pid) => sum + getResidentBytes(pid), 0);
      peakBytes = Math.max(peakBytes, totalBytes);
    }, 20);
    // This query uses the entire 400 MiB budget if it runs alone.
    const sql = `SELECT count(*) AS n, len(max(pad)) AS size FROM (
      SELECT repeat('x', 200) || i AS pad FROM range(2000000) t(i) ORDER BY hash(i) OFFSET 1)`;
    const envelopes = await Promise.all(names.map((name) => runQueryInWorkspace(name, sql)));
    clearInterval(sampler);
    for (const envelope of envelopes)
      expect(expectSuccess(envelope).preview).toContain('"n":1999999');
    if (!isSanitizedBuild) expect(peakBytes).toBeLessThan(900 * mebibyte);
  });

  test("is fully available to the only busy engine, and SQL cannot raise the limit", async () => {
    penstock = await Penstock.create({ PENSTOCK_ENGINE_MEMORY_MB: "400" });
    expectSuccess(await runQueryInWorkspace("other", "SELECT 1"));
    const statements = [
      `SET "Memory_Limit" = '9GB'`,
      "SET SESSION max_memory TO '9GB'",
      "EXPLAIN ANALYZE SET memory_limit = '9GB'",
      "EXPLAIN (ANALYZE) PRAGMA memory_limit = '9GB'",
      "EXPLAIN (costs, ANALYZE) SET memory_limit = '9GB'",
      `EXPLAIN ("analyze") SET memory_limit = '9GB'`,
      "SET GLOBAL memory_limit = '9GB'",
      "RESET memory_limit",
    ];
    for (const statement of statements) {
      await runQuery(statement);
      expect(await selectRows(limitQuery), statement).toEqual([{ memory_limit: "400.0 MiB" }]);
    }
  });

  test.skipIf(isSanitizedBuild)("stops an idle engine when another needs its memory", async () => {
    penstock = await Penstock.create({ PENSTOCK_ENGINE_MEMORY_MB: "100" });
    expectSuccess(await runQueryInWorkspace("other", "CREATE TABLE t AS SELECT 1 AS n"));
    const idlePid = listProcessTree(await getBrokerPid(penstock)).at(-1);
    const barrier = await createQueryBarrier(penstock, "held");
    const pendingQuery = runQuery(
      `SET VARIABLE large = repeat('x', 120000000); ${barrier.sql} SELECT 1`,
    );
    await barrier.waitUntilReached();
    await waitUntil("the idle engine to exit", () => !existsSync(`/proc/${idlePid}`));
    await barrier.release();
    expectSuccess(await pendingQuery);
    expect(expectSuccess(await runQueryInWorkspace("other", "FROM t")).preview).toBe('[{"n":1}]');
  });

  test.skipIf(isSanitizedBuild)("kills an engine whose untracked memory exceeds it", async () => {
    penstock = await Penstock.create({ PENSTOCK_ENGINE_MEMORY_MB: "100" });
    expectSuccess(await runQuery("CREATE TABLE mine AS SELECT 1 AS n"));
    const barrier = await createQueryBarrier(penstock, "held");
    const sql = `SET VARIABLE large = repeat('x', 600000000); ${barrier.sql}`;
    expect(await runQuery(sql)).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringContaining("memory budget of 100 MiB"),
    });
    expect(await selectRows("FROM mine")).toEqual([{ n: 1 }]);
  });

  test("engines and shells have a higher OOM score than the broker", async () => {
    penstock = await Penstock.create();
    expectSuccess(await runQuery("SELECT 1"));
    const readOomScore = (pid: number | string) =>
      readFileSync(`/proc/${pid}/oom_score_adj`, "utf8");
    expect(readOomScore(findEnginePid(penstock)!)).toBe("1000\n");
    const shell = await penstock.runPenstockCli(["shell", "-c", "cat /proc/self/oom_score_adj"], {
      cwd: penstock.workspace,
    });
    expect(expectSuccess(shell).stdout).toBe("1000\n");
    expect(readOomScore(await getBrokerPid(penstock))).toBe(readOomScore("self"));
  });
});

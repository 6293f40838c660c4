import * as fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test } from "vitest";
import { listProcessTree } from "../support/leaks.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { runChecked, waitUntil } from "../support/processes.ts";
import { getBrokerPid, runQueryFile } from "../support/results.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";

const MiB = 1 << 20;
const infiniteCte = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
const infiniteCountSql = `${infiniteCte} SELECT count(*) FROM n`;

let penstock: Penstock;
let brokerPid: number;
afterEach(() => penstock.dispose());

async function startBroker(env: Record<string, string> = {}, setup = "") {
  penstock = await Penstock.create(env);
  const path = executeSqlite(
    join(penstock.root, "source.db"),
    `${setup}; CREATE TABLE t(v); INSERT INTO t VALUES (7)`,
  );
  await penstock.addConnection("db", "sqlite", { path });
  brokerPid = await getBrokerPid(penstock);
  return path;
}

const readProc = (pid: number, name: string) => fs.readFileSync(`/proc/${pid}/${name}`, "utf8");
const getPeakBytes = (pid: number) =>
  Number(/VmHWM:\s+(\d+)/.exec(readProc(pid, "status"))![1]) * 1024;
const getState = (pid: number) =>
  fs.existsSync(`/proc/${pid}`) ? /State:\s+(\w)/.exec(readProc(pid, "status"))![1] : "Z";
const listWorkers = () =>
  listProcessTree(brokerPid).filter((pid) => readProc(pid, "cmdline").includes("/sqlite_worker"));
const expectHealthy = async () => {
  expect(await penstock.queryRows("db", "SELECT v FROM t")).toEqual([{ v: 7 }]);
  expect(await getBrokerPid(penstock)).toBe(brokerPid);
};

/** Waits until a worker has used 100 ms of CPU time, which implies that it is running a query. */
const waitForBusyWorker = () =>
  waitUntil("a busy worker", () =>
    listWorkers().find((pid) => Number(readProc(pid, "stat").split(" ")[13]) > 10),
  ) as Promise<number>;

describe("limits", () => {
  test.each([
    ["columns", `SELECT ${Array.from({ length: 16 }, (_, i) => `zeroblob(${250_000_000 + i})`)}`],
    ["rows", `${buildSequenceCte(16)} SELECT zeroblob(250000000) FROM n`],
  ])("16 %s of 250 MB fail only that call, and are not buffered in the broker", async (_, sql) => {
    await startBroker();
    expect(await penstock.runQuery("db", sql)).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringMatching(/256 MiB|1 GiB of memory/),
    });
    if (!isSanitizedBuild) expect(getPeakBytes(brokerPid)).toBeLessThan(200 * MiB);
    await expectHealthy();
  });

  test("large rows within the limits are stored, and previewed one at a time", async () => {
    await startBroker();
    const sql = `${buildSequenceCte(17)} SELECT zeroblob(iif(i = 17, 80e6, 30e6)) FROM n`;
    expect(expectSuccess(await penstock.runQuery("db", sql)).row_count).toBe(17);
    if (!isSanitizedBuild) expect(getPeakBytes(brokerPid)).toBeLessThan(550 * MiB);
  });

  test.skipIf(isSanitizedBuild).each([
    ["values", `SELECT length(max(${[1, 2, 3, 4].map((i) => `randomblob(${60 * MiB + i})`)}))`],
    [
      "an aggregate",
      `${buildSequenceCte(250_000)} SELECT length(group_concat(printf('%1000d', i))) FROM n`,
    ],
    ["a row that SQLite expands late", `SELECT zeroblob(${250 * MiB})`],
  ])("enforces the memory limit for %s", async (_, sql) => {
    await startBroker({ PENSTOCK_DRIVER_MEMORY_MB: "200" });
    expect(await penstock.runQuery("db", sql)).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringContaining("200 MiB of memory"),
    });
    await expectHealthy();
  });

  test("the temporary file limit applies to the total size of open files", async () => {
    await startBroker({ PENSTOCK_DRIVER_TEMP_MB: "64" });
    const buildSortSubquery = (rowCount: number) =>
      `(${buildSequenceCte(rowCount)} SELECT printf('%1000d', i) AS v FROM n GROUP BY 1)`;
    for (const sql of [
      `${infiniteCte} SELECT i, printf('%1000d', i) FROM n ORDER BY -i`,
      `${infiniteCte} SELECT count(DISTINCT printf('%1000d', i)) FROM n`,
      `SELECT count(*) FROM ${[1, 2, 3, 4, 5].map((i) => buildSortSubquery(14_000 + i))}`,
    ]) {
      expect(await penstock.runQuery("db", sql), sql).toMatchObject({
        error: "limit_exceeded",
        message: expect.stringContaining("64 MiB of temporary files"),
      });
    }
    for (let round = 0; round < 4; ++round) {
      const sql = `SELECT count(*) AS n FROM ${buildSortSubquery(14_000)}`;
      expect(await penstock.queryRows("db", sql)).toEqual([{ n: 14_000 }]);
    }
    await expectHealthy();
  });

  test.skipIf(isSanitizedBuild)("YAML is parsed in a worker, under the same limit", async () => {
    await startBroker({ PENSTOCK_DRIVER_MEMORY_MB: "100" });
    const runYaml = (text: string) => runQueryFile(penstock, "DUCKDB", "q.yaml", text);
    expect(await runYaml(`[${"[a,".repeat(240_000)}`)).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringContaining("The YAML parser exceeded its limit of 100 MiB of memory"),
    });
    expect(readProc(brokerPid, "maps")).not.toContain("yaml-cpp");
    const result = expectSuccess(await runYaml('sql: SELECT {{ v }} AS v\nparams: {v: "é\\_\\N"}'));
    expect(JSON.parse(result.preview)).toEqual([{ v: "é\u00a0\u0085" }]);
  });
});

describe("a worker", () => {
  test("is reused across calls, errors and writes to its file", async () => {
    const path = await startBroker();
    await expectHealthy();
    const workers = listWorkers();
    expect(workers).toHaveLength(1);
    expect((await penstock.runQuery("db", "SELECT nope")).error).toBe("query_failed");
    executeSqlite(path, "CREATE TABLE added(v)");
    expect(await penstock.queryRows("db", "SELECT * FROM added")).toEqual([]);
    expect(listWorkers()).toEqual(workers);
  });

  test("that crashes fails only its own call", async () => {
    await startBroker();
    const firstQuery = penstock.runQuery("db", infiniteCountSql);
    const firstWorker = await waitForBusyWorker();
    await expectHealthy();
    const [idleWorker] = listWorkers().filter((pid) => pid !== firstWorker);
    process.kill(firstWorker, "SIGABRT");
    expect(await firstQuery).toMatchObject({
      error: "driver_failed",
      message: expect.stringContaining("signal 6"),
    });
    await expectHealthy();
    expect(listWorkers()).toEqual([idleWorker]);

    process.kill(idleWorker, "SIGKILL");
    await waitUntil("the idle worker to exit", () => getState(idleWorker) === "Z");
    await expectHealthy();
  });

  test("exits on a timeout, and when its client disconnects", async () => {
    await startBroker();
    expect((await penstock.runQuery("db", infiniteCountSql, ["--timeout", "0.3"])).error).toBe(
      "timeout",
    );
    expect(listWorkers()).toEqual([]);

    const file = penstock.writeFile("endless.sql", infiniteCountSql);
    const client = penstock.startProgram("connection", ["query", "db", "--file", file]);
    const worker = await waitForBusyWorker();
    client.kill("SIGKILL");
    await waitUntil("the worker to exit", () => getState(worker) === "Z", 20_000);
    await expectHealthy();
  });

  test("exits with the broker, whether busy or idle", async () => {
    await startBroker();
    const pendingQuery = penstock.runQuery("db", infiniteCountSql);
    await waitForBusyWorker();
    await expectHealthy();
    const workers = listWorkers();
    expect(workers).toHaveLength(2);
    process.kill(brokerPid, "SIGKILL");
    await pendingQuery;
    await waitUntil(
      "the workers to exit",
      () => workers.every((pid) => getState(pid) === "Z"),
      20_000,
    );
  });

  test("is sandboxed, and has only its database's files open", async () => {
    const path = await startBroker({ SOME_SECRET: "kept" }, "PRAGMA journal_mode = wal");
    fs.chmodSync(path, 0o664);
    await expectHealthy();
    const [worker] = listWorkers();
    expect(readProc(worker, "environ")).toBe("");
    expect(readProc(worker, "status")).toMatch(/NoNewPrivs:\s+1\nSeccomp:\s+2/);
    expect(readProc(worker, "maps")).not.toContain("duckdb");
    expect(Number(readProc(worker, "oom_score_adj"))).toBeGreaterThan(
      Number(readProc(brokerPid, "oom_score_adj")),
    );
    const isWritable = (fd: string) =>
      (parseInt(/flags:\s+(\d+)/.exec(readProc(worker, `fdinfo/${fd}`))![1], 8) & 3) !== 0;
    const descriptors = fs
      .readdirSync(`/proc/${worker}/fd`)
      .filter((fd) => !(isSanitizedBuild && fd === "2"))
      .map((fd) => [
        fs.readlinkSync(`/proc/${worker}/fd/${fd}`).replace(/:.*/, ""),
        isWritable(fd),
      ]);
    expect(Object.fromEntries(descriptors)).toEqual({
      "/dev/null": true,
      socket: true,
      pipe: false,
      [penstock.root]: false,
      [path]: false,
      [`${path}-wal`]: false,
      [`${path}-shm`]: true,
    });
    for (const suffix of ["-wal", "-shm"]) {
      expect(fs.statSync(path + suffix).mode & 0o777, "a writer can use it").toBe(0o664);
    }
  });

  test.skipIf(isSanitizedBuild)("whose -shm file is truncated fails one call", async () => {
    const path = await startBroker({}, "PRAGMA journal_mode = wal");
    await expectHealthy();
    fs.truncateSync(`${path}-shm`);
    expect((await penstock.runQuery("db", "SELECT v FROM t")).error).toBe("io_failed");
    await expectHealthy();
  });

  test("works when RLIMIT_FSIZE prevents shared memory", async () => {
    await startBroker();
    await runChecked(["prlimit", "--pid", String(brokerPid), `--fsize=${10 * MiB}`]);
    const sql = `${buildSequenceCte(20_000)} SELECT printf('%100d', 1) AS v FROM n`;
    expect(expectSuccess(await penstock.runQuery("db", sql)).row_count).toBe(20_000);
  });

  test("sends large batches, oversized ones and any column name unchanged", async () => {
    const path = await startBroker();
    const sql = `${buildSequenceCte(60_000)}
      SELECT i, iif(i % 7, printf('%100d', i), NULL) AS v, zeroblob(iif(i = 30000, 12e6, 1)) AS b FROM n`;
    const { relation_name } = expectSuccess(await penstock.runQuery("db", sql));
    expect(
      await penstock.queryRows(
        "DUCKDB",
        `SELECT count(*) AS n, count(*) FILTER (v::INT = i) AS equal, max(octet_length(b)) AS most
         FROM ${relation_name}`,
      ),
    ).toEqual([{ n: 60_000, equal: 60_000 - Math.floor(60_000 / 7), most: 12e6 }]);

    executeSqlite(path, "CREATE TABLE latin(caf_)");
    const bytes = fs.readFileSync(path);
    bytes[bytes.indexOf("caf_") + 3] = 0xe9;
    fs.writeFileSync(path, bytes);
    expect(
      expectSuccess(await penstock.runQuery("db", "SELECT * FROM latin")).columns[0].name,
    ).toBe("caf%E9");
  });
});

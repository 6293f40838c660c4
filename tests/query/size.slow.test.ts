import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "vitest";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import {
  getBrokerPid,
  runQueryFile,
  getStateByteSize,
  listStateEntries,
} from "../support/results.ts";
import { Postgres } from "../support/servers/postgres.ts";

let postgres: Postgres;
let penstock: Penstock;
const timeoutMilliseconds = 1_800_000;

beforeAll(async () => {
  postgres = await Postgres.create();
});
afterAll(() => postgres.dispose());
beforeEach(async () => {
  penstock = await Penstock.create();
  await penstock.addConnection("pg", "pg", postgres.getSettings(), postgres.password);
});
afterEach(() => penstock.dispose());

async function getPeakMebibytes() {
  const status = readFileSync(`/proc/${await getBrokerPid(penstock)}/status`, "utf8");
  return Number(/VmHWM:\s*(\d+)/.exec(status)![1]) / 1024;
}

test(
  "30 million rows are stored in order within 256 MiB",
  { timeout: timeoutMilliseconds },
  async () => {
    const sql =
      "SELECT generate_series(1, 30000000)::int8 AS g, 'thirty bytes of text, each row' AS t";
    expect(expectSuccess(await runQueryFile(penstock, "pg", "narrow.sql", sql)).row_count).toBe(
      30_000_000,
    );
    if (!isSanitizedBuild) expect(await getPeakMebibytes()).toBeLessThan(256);
    const outOfOrderSql = `SELECT count(*) AS n FROM (SELECT g, row_number() OVER () AS r FROM pg_narrow)
                     WHERE g <> r`;
    expect(await penstock.queryRows("DUCKDB", outOfOrderSql)).toEqual([{ n: 0 }]);
  },
);

test("1 MB cells are stored within 256 MiB", { timeout: timeoutMilliseconds }, async () => {
  const sql = "SELECT repeat(md5(g::text), 31250) AS cell FROM generate_series(1, 1200) g";
  const result = expectSuccess(await runQueryFile(penstock, "pg", "wide.sql", sql));
  expect(result.preview_truncated).toEqual({ returned_rows: 0, row_count: 1200 });
  expect(expectSuccess(await penstock.runQuery("DUCKDB", "FROM pg_wide")).row_count).toBe(1200);
  if (!isSanitizedBuild) expect(await getPeakMebibytes()).toBeLessThan(256);
});

test(
  "100 re-runs of 50 MB leave one result on disk",
  { timeout: timeoutMilliseconds },
  async () => {
    await postgres.runSql(`CREATE TABLE noise (v bytea);
    ALTER TABLE noise ALTER v SET STORAGE EXTERNAL;
    INSERT INTO noise SELECT string_agg(sha512(int4send(g)), '')
    FROM generate_series(0, 799999) g GROUP BY g / 200`);
    expectSuccess(await runQueryFile(penstock, "pg", "noise.sql", "SELECT v FROM noise"));
    const resultBytes = getStateByteSize(penstock);
    expect(resultBytes).toBeGreaterThan(50e6);

    const followUpSql = "SELECT sum(octet_length(v)) AS bytes FROM pg_noise";
    for (let iteration = 1; iteration <= 100; ++iteration) {
      const [rerun, rows] = await Promise.all([
        runQueryFile(penstock, "pg", "noise.sql", undefined, ["--sample-rows", "0"]),
        iteration % 10 === 0 && penstock.queryRows("DUCKDB", followUpSql, ["--as", "total"]),
      ]);
      expectSuccess(rerun);
      if (rows) expect(rows).toEqual([{ bytes: 51_200_000 }]);
    }
    await expect.poll(() => listStateEntries(penstock, "results")).toHaveLength(2);
    expect(getStateByteSize(penstock)).toBeLessThan(resultBytes * 1.05);
    expectSuccess(await penstock.runConnectionCli(["drop", "pg_noise"]));
    expect(getStateByteSize(penstock)).toBeLessThan(resultBytes * 0.05);
  },
);

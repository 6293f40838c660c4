import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath } from "../support/processes.ts";

const seedCount = Number(process.env.PARQUET_SEEDS ?? 40);
const seeds = Array.from({ length: seedCount }, (_, index) => index + 1);

let penstock: Penstock;
const runGenerator = (args: string[], input = "") =>
  runChecked(
    [getToolPath("servers", "bin/python"), join(import.meta.dirname, "random_files.py"), ...args],
    {
      input,
    },
  );

beforeAll(async () => {
  penstock = await Penstock.create();
  await runGenerator(["write", join(penstock.workspace, "random"), ...seeds.map(String)]);
});
afterAll(() => penstock.dispose());

test("every value of random files is equal in JSON and in the relation", async () => {
  const results: { seed: number; data: string }[] = [];
  const failures: string[] = [];
  for (const seed of seeds) {
    const flags = ["--include-results", "--as", "scanned"];
    const scanResult = await penstock.runQuery("DUCKDB", `FROM 'random/${seed}/*.parquet'`, flags);
    if (!scanResult.success) {
      failures.push(`seed ${seed}: ${scanResult.message}`);
      continue;
    }
    const storedResult = expectSuccess(
      await penstock.runQuery("DUCKDB", "FROM scanned", ["--include-results"]),
    );
    results.push({ seed, data: scanResult.data }, { seed, data: storedResult.data });
  }
  const differences = await runGenerator(["compare"], JSON.stringify(results));
  expect({ failures, differences }).toEqual({ failures: [], differences: "" });
}, 600_000);

test("statistics and filter pushdown do not change query results", async () => {
  for (const seed of seeds.filter((seed) => seed % 4 === 0)) {
    const files = `'random/${seed}/*.parquet'`;
    const { columns } = expectSuccess(
      await penstock.runQuery("DUCKDB", `FROM ${files}`, ["--as", "scanned"]),
    );
    const selectExtremes = (source: string) => {
      const items = columns
        .filter(({ type }) => !/STRUCT|MAP|\[|VARCHAR|JSON/.test(type))
        .flatMap(({ name }) => [
          `(SELECT max(${name}) IS NOT DISTINCT FROM (SELECT max(${name}) FROM scanned) FROM ${source})`,
          `(SELECT count(*) FROM ${source} JOIN (SELECT min(${name}) AS m FROM scanned) ON ${name} = m)`,
        ]);
      return penstock.queryRows("DUCKDB", `SELECT ${seed} AS seed, [${items}] AS answers`);
    };
    expect(await selectExtremes(files)).toEqual(await selectExtremes("scanned"));
  }
}, 600_000);

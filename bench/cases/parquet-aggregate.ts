import assert from "node:assert/strict";
import { expectSuccess } from "../../tests/support/penstock.ts";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import { runPyarrow } from "../../tests/support/pyarrow.ts";
import { runQueryFile } from "../../tests/support/results.ts";
import type { Bench } from "../support/bench.ts";

export default async function (bench: Bench) {
  const penstock = await bench.createPenstock();
  const runDuckdb = (sql: string) =>
    runChecked([getToolPath("servers", "bin/duckdb"), "-json", "-c", sql], {
      cwd: penstock.workspace,
    });

  for (const fileCount of [1, 1000]) {
    const rowsPerFile = bench.scaleCount(10_000_000 / fileCount);
    const directory = `data/orders_${fileCount}`;
    // DuckDB's reader would misread `created`, which the query does not use.
    await runPyarrow(
      penstock.workspace,
      `
import pyarrow.compute as pc
first_ids = pa.array(range(${rowsPerFile}))
for index in range(${fileCount}):
    ids = pc.add(first_ids, index * ${rowsPerFile})
    write_file(f"${directory}/{index:04}.parquet", {
        "id": ids,
        "region": pc.bit_wise_and(ids, 31).cast(pa.string()),
        "quantity": pc.bit_wise_and(pc.multiply(ids, 7919), 63),
        "price": pc.divide(pc.bit_wise_and(pc.multiply(ids, 104729), 65535), 4.0),
        "created": ids.cast(pa.timestamp("ns", "UTC")),
    })
`,
    );
    const sql = `SELECT region, count(*) AS order_count, sum(price * quantity) AS revenue
      FROM '${directory}/*.parquet' WHERE quantity > 5 GROUP BY region ORDER BY region`;
    const file = penstock.writeFile(`aggregate_${fileCount}.sql`, sql);
    const expected = JSON.parse(await runDuckdb(sql));
    const rowCount = (rowsPerFile * fileCount).toLocaleString("en");
    await bench.compareWithPeers({
      label: `Aggregate Parquet, ${rowCount} rows in ${fileCount === 1 ? "one file" : "1,000 files"}`,
      penstock,
      run: async () =>
        expectSuccess(
          await runQueryFile(penstock, "DUCKDB", file, undefined, ["--include-results"]),
        ),
      verify: ({ data }) => assert.deepEqual(JSON.parse(data), expected),
      peers: { "duckdb -c": () => runDuckdb(sql) },
      target: { ratio: 1.1 },
      rounds: 11,
    });
  }
}

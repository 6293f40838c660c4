import assert from "node:assert/strict";
import { expectSuccess } from "../../tests/support/penstock.ts";
import type { Bench } from "../support/bench.ts";
import { createImporter } from "../support/lineitem.ts";
import { createCopyBaseline, loadLineitem, setUpPostgres } from "../support/postgres.ts";

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  const createVerifier = (aggregates: string, expected: number[]) => async (envelope) => {
    const sql = `SELECT ${aggregates} FROM ${expectSuccess(envelope).relation_name}`;
    assert.deepEqual(Object.values((await penstock.queryRows("DUCKDB", sql))[0]), expected);
  };

  const rowCount = bench.scaleCount(300_000);
  await loadLineitem(server, rowCount);
  const keySum = Number(await server.runSql("SELECT sum(l_orderkey) FROM lineitem"));
  const createUnionImporter = (count: number) =>
    createImporter(
      penstock,
      "pg",
      `times_${count}`,
      Array(count).fill("TABLE lineitem").join(" UNION ALL "),
    );
  const importTenth = createUnionImporter(10);
  await bench.compareWithPeers({
    label: `PostgreSQL, ${(100 * rowCount).toLocaleString("en")} x 16`,
    penstock,
    run: createUnionImporter(100),
    verify: createVerifier("count(*), sum(l_orderkey)", [100 * rowCount, 100 * keySum]),
    // A ratio of 1 means that time is linear in the row count.
    peers: {
      "ten imports of a tenth": async () => {
        for (let runIndex = 0; runIndex < 10; runIndex++) expectSuccess(await importTenth());
      },
    },
    target: { ratio: 1.1, mebibytes: 256 },
    rounds: 1,
  });

  const cellCount = bench.scaleCount(2000);
  const largeCellSql = `SELECT g, repeat(md5(g::text), 31250) AS cell FROM generate_series(1, ${cellCount}) g`;
  await bench.compareWithPeers({
    label: `PostgreSQL, ${cellCount.toLocaleString("en")} cells of 1 MB`,
    penstock,
    run: createImporter(penstock, "pg", "wide", largeCellSql),
    verify: createVerifier("count(*) FILTER (length(cell) = 1e6 AND cell[-32:] = md5(g::text))", [
      cellCount,
    ]),
    peers: createCopyBaseline(server, largeCellSql),
    target: { mebibytes: 256 },
    rounds: 1,
  });
}

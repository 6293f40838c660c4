import type { Bench } from "../support/bench.ts";
import { createImporter, buildTotalsSql, createTotalsVerifier } from "../support/lineitem.ts";
import { createCopyBaseline, loadLineitem, setUpPostgres } from "../support/postgres.ts";

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  const rowCount = bench.scaleCount(3_000_000);
  await loadLineitem(server, rowCount);
  const verify = createTotalsVerifier(penstock, await server.runSql(buildTotalsSql("lineitem")));

  // Every row passes the filter, which prevents a parallel scan.
  for (const [kind, sql, ratio] of [
    ["any SQL", "SELECT * FROM lineitem WHERE l_linenumber > 0", 1],
    ["a plain scan", "SELECT * FROM lineitem", 0.75],
  ] as const) {
    await bench.compareWithPeers({
      label: `PostgreSQL, ${kind}, ${rowCount.toLocaleString("en")} x 16`,
      penstock,
      run: createImporter(penstock, "pg", "lineitem", sql),
      verify,
      peers: createCopyBaseline(server, sql),
      target: { ratio, mebibytes: 256 },
      rounds: 3,
    });
  }
}

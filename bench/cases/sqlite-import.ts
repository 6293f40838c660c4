import { join } from "node:path";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import type { Bench } from "../support/bench.ts";
import {
  createImporter,
  lineitemTable,
  buildTotalsSql,
  buildLineitemValues,
  createTotalsVerifier,
} from "../support/lineitem.ts";

export default async function (bench: Bench) {
  const penstock = await bench.createPenstock();
  const path = join(penstock.root, "lineitem.sqlite");
  const runSqlite = (...args: string[]) =>
    runChecked([getToolPath("servers", "bin/sqlite3"), path, ...args]);
  const rowCount = bench.scaleCount(3_000_000);
  await runSqlite(`PRAGMA journal_mode = off; ${lineitemTable};
    INSERT INTO lineitem SELECT ${buildLineitemValues((days) => `date(2448622.5 + ${days})`)}
    FROM (SELECT value AS g FROM generate_series(1, ${rowCount}))`);
  await penstock.addConnection("lite", "sqlite", { path });

  const sql = "SELECT * FROM lineitem";
  await bench.compareWithPeers({
    label: `SQLite, ${rowCount.toLocaleString("en")} x 16`,
    penstock,
    run: createImporter(penstock, "lite", "lineitem", sql),
    verify: createTotalsVerifier(penstock, await runSqlite(buildTotalsSql("lineitem"))),
    peers: { "sqlite3 -csv": () => runSqlite("-csv", ".output /dev/null", sql) },
    target: { ratio: 0.5, mebibytes: 256 },
    rounds: 3,
  });
}

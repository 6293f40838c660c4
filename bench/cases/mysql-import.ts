import assert from "node:assert/strict";
import { expectSuccess } from "../../tests/support/penstock.ts";
import { getDebianEnvironment, runChecked, getToolPath } from "../../tests/support/processes.ts";
import { MysqlServer } from "../../tests/support/servers/mysql.ts";
import type { Bench } from "../support/bench.ts";
import {
  createImporter,
  lineitemTable,
  buildTotalsSql,
  buildLineitemValues,
  createTotalsVerifier,
} from "../support/lineitem.ts";

export default async function (bench: Bench) {
  const flags = ["--innodb-buffer-pool-size=1G", "--innodb-log-file-size=512M"];
  const server = await MysqlServer.start("mariadb", { flags });
  bench.deferCleanup(() => server.stop());
  const penstock = await bench.createPenstock();
  await penstock.addConnection("mysql", "mysql", server.settings, server.password);

  // The client connects over TCP, like Penstock.
  const client = [
    ...[
      getToolPath("debian", "usr/bin/mariadb"),
      "--no-defaults",
      "--quick",
      "-B",
      "--host=127.0.0.1",
    ],
    ...[`--port=${server.port}`, "--user=admin", "--default-character-set=utf8mb4", "shop"],
  ];
  const env = { ...getDebianEnvironment(), MYSQL_PWD: server.password };
  const createBaseline = (sql: string) => ({
    "mariadb --quick -B": () => runChecked([...client, "-e", sql], { env, stdio: "ignore" }),
  });

  const rowCount = bench.scaleCount(3_000_000);
  const values = buildLineitemValues((days) => `DATE '1992-01-01' + INTERVAL (${days}) DAY`);
  await server.runSql(`${lineitemTable};
    INSERT INTO lineitem SELECT ${values} FROM (SELECT seq AS g FROM seq_1_to_${rowCount}) counter`);
  const totals = (await server.runSql(buildTotalsSql("lineitem"))).replaceAll("\t", "|");
  await bench.compareWithPeers({
    label: `MariaDB, ${rowCount.toLocaleString("en")} x 16`,
    penstock,
    run: createImporter(penstock, "mysql", "lineitem", "SELECT * FROM lineitem"),
    verify: createTotalsVerifier(penstock, totals),
    peers: createBaseline("SELECT * FROM lineitem"),
    target: { ratio: 1, mebibytes: 256 },
    rounds: 3,
  });

  const cellCount = bench.scaleCount(2000);
  const largeCellSql = `SELECT seq, REPEAT(MD5(seq), 31250) AS cell FROM seq_1_to_${cellCount}`;
  await bench.compareWithPeers({
    label: `MariaDB, ${cellCount.toLocaleString("en")} cells of 1 MB`,
    penstock,
    run: createImporter(penstock, "mysql", "wide", largeCellSql),
    verify: async (envelope) => {
      const countSql = `SELECT count(*) AS n FROM ${expectSuccess(envelope).relation_name}
        WHERE length(cell) = 1e6 AND cell[-32:] = md5(seq::text)`;
      assert.deepEqual(await penstock.queryRows("DUCKDB", countSql), [{ n: cellCount }]);
    },
    peers: createBaseline(largeCellSql),
    target: { mebibytes: 256 },
    rounds: 1,
  });
}

import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import { Postgres } from "../../tests/support/servers/postgres.ts";
import type { Bench } from "./bench.ts";
import { lineitemTable, buildLineitemValues } from "./lineitem.ts";

/** Starts a PostgreSQL server and a Penstock instance with a connection "pg" to it. */
export async function setUpPostgres(bench: Bench) {
  const settings = { shared_buffers: "128MB", max_wal_size: "1GB", autovacuum: "off" };
  const server = bench.registerDisposable(await Postgres.create({ settings }));
  const penstock = await bench.createPenstock();
  await penstock.addConnection("pg", "pg", server.getSettings(), server.password);
  return { server, penstock };
}

export const loadLineitem = (server: Postgres, rowCount: number) =>
  server.runSql(`${lineitemTable.replace("TABLE", "UNLOGGED TABLE")};
    INSERT INTO lineitem SELECT ${buildLineitemValues((days) => `DATE '1992-01-01' + (${days})::int`)}
    FROM (SELECT generate_series(1, ${rowCount}::bigint) g) counter;
    VACUUM (FREEZE, ANALYZE) lineitem; CHECKPOINT`);

/** Creates the baseline for an import: the same rows, sent by binary COPY and discarded. */
export function createCopyBaseline(server: Postgres, sql: string) {
  const copySql = `COPY (${sql}) TO STDOUT (FORMAT binary)`;
  const command = [getToolPath("servers", "bin/psql"), "-X", "-o", "/dev/null", "-c", copySql];
  return { "psql binary COPY": () => runChecked(command, { env: server.getClientEnvironment() }) };
}

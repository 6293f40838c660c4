import { afterAll, beforeAll } from "vitest";
import { Penstock } from "../support/penstock.ts";
import { Postgres, type PostgresOptions } from "../support/servers/postgres.ts";

/** Starts a server for the test file, and a Penstock whose connection "db" uses the superuser. */
export function usePostgres(setupSql: string, options: PostgresOptions = {}) {
  const fixture = {} as { server: Postgres; penstock: Penstock };
  beforeAll(async () => {
    fixture.server = await Postgres.create(options);
    await fixture.server.runSql(setupSql);
    fixture.penstock = await Penstock.create({ TZ: "Asia/Kathmandu" });
    await fixture.penstock.addConnection(
      "db",
      "pg",
      fixture.server.getSettings(),
      fixture.server.password,
    );
  });
  afterAll(async () => {
    await fixture.penstock?.dispose();
    await fixture.server?.dispose();
  });
  return fixture;
}

export const itemTableSql = `CREATE TABLE item (id int PRIMARY KEY, label text, qty int);
  INSERT INTO item SELECT g, 'item ' || g, g % 7 FROM generate_series(1, 100) g;`;

export const slowQuery =
  "SELECT count(*) AS slow FROM generate_series(1, 9) a, LATERAL pg_sleep(100 + a)";

export const countSlowQueries = async (server: Postgres) =>
  Number(
    await server.runSql(`SELECT count(*) FROM pg_stat_activity
      WHERE wait_event = 'PgSleep' AND query LIKE '%AS slow%'`),
  );

import { afterAll, beforeAll, describe } from "vitest";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { countSlowQueries, slowQuery } from "./fixture.ts";

let server: Postgres;
beforeAll(async () => void (server = await Postgres.create()));
afterAll(() => server?.dispose());

const dialect = {
  firstPlaceholder: "$1" as const,
  midstreamErrorSql: "SELECT 1 / (90000 - g) FROM generate_series(1, 100000) g",
  slowSql: slowQuery,
};

describe.each(["direct", "pooled"])("%s", (database) => {
  defineDatabaseTests("pg", dialect, async () => {
    await server.runSql(`CREATE DATABASE ${database}`);
    const port = database === "pooled" ? await server.startPgBouncer(2) : server.port;
    return {
      settings: { ...server.getSettings(database), port },
      secrets: server.password,
      database,
      executeSql: (sql) => server.runSql(sql, database),
      countRunningQueries: () => countSlowQueries(server),
    };
  });
});

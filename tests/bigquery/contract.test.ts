import { afterAll } from "vitest";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { FakeBigQuery } from "../support/fakes/bigquery.ts";

const bigquery = new FakeBigQuery();
const slowSql = "SELECT forever";
afterAll(() => bigquery.stop());

function executeSql(sql: string) {
  bigquery.engine.exec(sql);
  const columns = bigquery.engine.listTableColumns();
  const fields = columns.map(({ name, type, notnull }) => ({
    name,
    type: type === "INTEGER" ? type : "STRING",
    mode: notnull ? "REQUIRED" : "NULLABLE",
  }));
  const primaryKey = { columns: columns.filter(({ pk }) => pk).map(({ name }) => name) };
  bigquery.datasets.shop = {
    suite_item: { type: "TABLE", schema: { fields }, tableConstraints: { primaryKey } },
  };
}

defineDatabaseTests(
  "bigquery",
  { firstPlaceholder: "?", identifierQuote: "`", slowSql },
  async () => {
    await bigquery.start();
    bigquery.stubbedResults.set(slowSql, { neverCompletes: true });
    const settings = { ...bigquery.settings, dataset: "shop" };
    return {
      settings,
      secrets: bigquery.oauthServer.formatKeyFile(),
      database: "shop",
      executeSql,
      countRunningQueries: () => bigquery.runningQueryCount,
    };
  },
);

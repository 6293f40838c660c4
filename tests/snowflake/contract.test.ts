import { afterAll } from "vitest";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { FakeSnowflake } from "../support/fakes/snowflake.ts";

const snowflake = new FakeSnowflake();
const slowSql = "SELECT forever";
afterAll(() => snowflake.stop());

function executeSql(sql: string) {
  const { engine } = snowflake;
  engine.exec(sql);
  if (!sql.startsWith("CREATE")) return;
  engine.exec("INSERT INTO TABLES VALUES ('PUBLIC', 'suite_item', 'BASE TABLE', NULL, NULL)");
  for (const [index, { table, name, type, notnull, pk }] of engine.listTableColumns().entries()) {
    engine.exec(`INSERT INTO COLUMNS (TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE, DATA_TYPE)
      VALUES ('PUBLIC', '${table}', '${name}', ${index}, '${notnull ? "NO" : "YES"}', '${type}')`);
    if (pk) engine.exec(`INSERT INTO PRIMARY_KEYS VALUES ('PUBLIC', '${table}', '${name}')`);
  }
}

defineDatabaseTests("snowflake", { firstPlaceholder: "?", slowSql }, async () => {
  await snowflake.start();
  snowflake.stubbedResults.set(slowSql, "forever");
  const { settings, privateKey } = snowflake;
  return {
    settings,
    secrets: privateKey,
    database: "SHOP",
    executeSql,
    countRunningQueries: () => snowflake.runningQueryCount,
  };
});

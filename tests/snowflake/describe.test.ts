import { expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess } from "../support/penstock.ts";
import { setUpSnowflake } from "./setup.ts";

const { snowflake, penstock } = setUpSnowflake();

test("describe returns databases, tables, columns and keys", async () => {
  snowflake.engine.exec(`
    INSERT INTO INFORMATION_SCHEMA.TABLES VALUES ('PUBLIC', 'ORDERS', 'BASE TABLE', 12, 'One a sale'),
      ('PUBLIC', 'Daily.Totals', 'MATERIALIZED VIEW', NULL, NULL), ('INFORMATION_SCHEMA', 'TABLES', 'VIEW', NULL, NULL);
    INSERT INTO INFORMATION_SCHEMA.COLUMNS VALUES
      ('PUBLIC', 'ORDERS', 'BUYER', 2, 'YES', 'TEXT', 40, NULL, NULL, NULL, 'Who paid'),
      ('PUBLIC', 'ORDERS', 'ID', 1, 'NO', 'NUMBER', NULL, 38, 0, NULL, NULL),
      ('PUBLIC', 'Daily.Totals', 'AT', 1, 'YES', 'TIMESTAMP_NTZ', NULL, NULL, NULL, 9, NULL);
    INSERT INTO PRIMARY_KEYS VALUES ('PUBLIC', 'ORDERS', 'ID');
    INSERT INTO IMPORTED_KEYS VALUES ('CRM', 'PEOPLE', 'NAME', 'PUBLIC', 'ORDERS', 'BUYER')`);
  const runDescribe = (...flags: string[]) =>
    penstock.runConnectionCli(["describe", "dw", ...flags]);
  expect(expectSuccess(await runDescribe()).databases).toEqual(["SHOP"]);
  expect(expectSuccess(await runDescribe("--database", "SHOP")).tables).toEqual([
    { name: "PUBLIC.Daily.Totals", kind: "materialized view" },
    { name: "PUBLIC.ORDERS", kind: "table", row_estimate: 12, comment: "One a sale" },
  ]);
  expect(expectSuccess(await runDescribe("--table", "ORDERS")).columns).toEqual([
    { name: "ID", type: "NUMBER(38,0)", nullable: false, primary_key: true },
    {
      name: "BUYER",
      type: "TEXT(40)",
      nullable: true,
      references: "CRM.PEOPLE.NAME",
      comment: "Who paid",
    },
  ]);
  expect(expectSuccess(await runDescribe("--table", "PUBLIC.Daily.Totals")).columns[0].type).toBe(
    "TIMESTAMP_NTZ(9)",
  );
  expect((await runDescribe("--database", "SHOPS")).error).toBe("not_found");
});

test("describes every table of a database too large for one INFORMATION_SCHEMA query", async () => {
  const expected: unknown[][] = [];
  for (const schema of ["EAST", "WEST"]) {
    for (let index = 0; index < 6; index++) {
      const table = `'${schema}', 'T${index}'`;
      expected.push([schema, `T${index}`, "CODE", "primary"], [schema, `T${index}`, "LABEL", null]);
      snowflake.engine.exec(`
        INSERT INTO TABLES VALUES (${table}, 'BASE TABLE', 1, NULL);
        INSERT INTO COLUMNS (TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME, ORDINAL_POSITION, DATA_TYPE)
          VALUES (${table}, 'LABEL', 2, 'TEXT'), (${table}, 'CODE', 1, 'TEXT');
        INSERT INTO PRIMARY_KEYS VALUES (${table}, 'CODE')`);
    }
  }
  snowflake.options.catalogRowLimit = 7;
  const mcp = await connectMcp(penstock);
  onTestFinished(() => mcp.close());
  const { rows } = expectSuccess(
    await mcp.callTool("db", { operation: "inspect", connection_id: "dw" }),
  );
  const columns = rows.map(({ schema, table, column, key }) => [schema, table, column, key]);
  expect(columns.filter(([schema]) => schema !== "PUBLIC")).toEqual(expected);
});

test("describing one table reads the keys of its schema only", async () => {
  snowflake.engine.exec("INSERT INTO TABLES VALUES ('OTHER', 'SINGLE', 'BASE TABLE', 1, NULL)");
  expectSuccess(await penstock.runConnectionCli(["describe", "dw", "--table", "SINGLE"]));
  const statements = [...snowflake.statements.values()].map(({ body }) => body.sqlText);
  expect(statements.filter((text) => text.includes(" KEYS "))).toEqual([
    'SHOW PRIMARY KEYS IN SCHEMA "SHOP"."OTHER"',
    'SHOW IMPORTED KEYS IN SCHEMA "SHOP"."OTHER"',
  ]);
});

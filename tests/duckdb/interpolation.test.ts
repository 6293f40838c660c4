import { afterAll, beforeAll, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";

let penstock: Penstock;
beforeAll(async () => {
  penstock = await Penstock.create();
  penstock.writeFile("ratings.csv", "rating,day,label\n4.5,2030-01-01,a\n4.0,2030-01-03,b\n");
});
afterAll(() => penstock.dispose());

test.each([
  ["median(rating)", 4.25],
  ["median(DISTINCT rating) FILTER (rating > 0)", 4.25],
  ["median(coalesce(rating, 0)) OVER ()", 4.25],
  ["quantile_cont(rating, [0.25, 0.75])", [4.125, 4.375]],
  ["percentile_cont(0.25) WITHIN GROUP (ORDER BY rating DESC)", 4.375],
  ["mad(rating)", 0.25],
  ["approx_quantile(rating, 0.5)", 4.25],
  ["reservoir_quantile(rating, 1)", 4.5],
  ["reservoir_quantile(9007199254740993, 0.5)", "9007199254740993"],
  ["median(day)", "2030-01-02T00:00:00"],
  ["median(label)", "a"],
])("%s is not truncated to the decimal's scale", async (expression, expected) => {
  const [{ value }] = await penstock.queryRows(
    "DUCKDB",
    `SELECT ${expression} AS value FROM 'ratings.csv'`,
  );
  expect(value).toEqual(expected);
});

test.each([
  "SUMMARIZE 'ratings.csv'",
  "SUMMARIZE SELECT * FROM 'ratings.csv' -- comment",
  "SUMMARIZE (FROM 'ratings.csv');",
  "FROM (SUMMARIZE FROM read_csv('ratings.csv'))",
])("%s does not round a decimal's quartiles", async (sql) => {
  const rows = await penstock.queryRows("DUCKDB", sql);
  expect(rows).toMatchObject([
    { column_name: "rating", column_type: "DECIMAL(19,1)", min: "4.0", q50: "4.25", q75: "4.5" },
    { column_name: "day", column_type: "DATE", q50: "2030-01-02" },
    { column_name: "label", max: "b", q50: null },
  ]);
  expect(rows[0]).not.toHaveProperty("column_index");
});

test("an unnamed median keeps DuckDB's column name, also in the `db` tool", async () => {
  const mcp = await connectMcp(penstock);
  const sql = "SELECT median(abs(rating)) FROM 'ratings.csv'";
  const { rows } = expectSuccess(
    await mcp.callTool("db", { operation: "query", connection_id: "DUCKDB", sql }),
  );
  await mcp.close();
  expect(rows).toEqual([{ "median(abs(rating))": 4.25 }]);
});

test("median works in tables and views, and as a table name or alias", async () => {
  expectSuccess(
    await penstock.runQuery(
      "DUCKDB",
      `CREATE TABLE median(n) AS SELECT median(rating) FROM 'ratings.csv';
    CREATE VIEW stored AS SELECT median(rating::DOUBLE) AS n FROM 'ratings.csv'`,
    ),
  );
  const sql = `WITH mad(n) AS (FROM stored) FROM mad UNION ALL FROM median
    UNION ALL FROM (VALUES (4.25)) median(n) UNION ALL FROM stored mad(n)`;
  expect(await penstock.queryRows("DUCKDB", sql)).toEqual(Array(4).fill({ n: 4.25 }));
});

import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { createRandom } from "../support/random.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
let path: string;

beforeAll(async () => {
  penstock = await Penstock.create({ TZ: "America/Denver" });
  path = executeSqlite(join(penstock.root, "values.db"), "CREATE TABLE t(v)");
  await penstock.addConnection("db", "sqlite", { path });
});
afterAll(() => penstock.dispose());

async function populateAndQuery(definition: string, insertSql: string, query = "SELECT * FROM t") {
  executeSqlite(path, `DROP TABLE t; CREATE TABLE t(${definition}); ${insertSql}`);
  const result = expectSuccess(await penstock.runQuery("db", query, ["--include-results"]));
  const types = result.columns.map(({ type }) => type);
  return { ...result, types, values: JSON.parse(result.data).map(Object.values) };
}

// prettier-ignore
test.each([
  ["NUMERIC", "NULL; 4; 4.5", "DOUBLE", [null, 4, 4.5], false],
  ["NUMERIC", "4; 5", "BIGINT", [4, 5], false],
  ["", "NULL", "VARCHAR", [null], false],
  ["", "9007199254740993; 0.5", "DECIMAL(17,1)", ["9007199254740993.0", 0.5], false],
  ["", "1e300; 9007199254740993", "VARCHAR", ["1e+300", "9007199254740993"], true],
  ["REAL", "0.1 + 0.2; 9e999", "DOUBLE", [0.30000000000000004, "Infinity"], false],
  ["INTEGER", "4; 4.5; 'n/a'", "VARCHAR", ["4", "4.5", "n/a"], true],
  ["DECIMAL(10,2)", "0.99; 12; -3.5", "DECIMAL(10,2)", [0.99, 12, -3.5], false],
  ["DECIMAL(10,2)", "0.99; 0.125", "DOUBLE", [0.99, 0.125], false],
  ["DECIMAL(4,2)", "1.5; 'free'", "VARCHAR", ["1.5", "free"], true],
  ["DECIMAL(30,2)", "9007199254740993; 0.25", "DECIMAL(30,2)", ["9007199254740993.00", 0.25], false],
  ["BOOLEAN", "1; 0", "BOOLEAN", [true, false], false],
  ["BOOLEAN", "1; 5", "BIGINT", [1, 5], false],
  ["BOOLEAN", "1; 'maybe'", "VARCHAR", ["1", "maybe"], true],
  ["DATE", "'2031-05-06'; NULL", "DATE", ["2031-05-06", null], false],
  ["DATE", "'2031-05-06'; '2031-02-30'", "VARCHAR", ["2031-05-06", "2031-02-30"], true],
  ["DATE", "'2031-05-06'; '2031-05-06 07:08'", "TIMESTAMP", ["2031-05-06T00:00:00", "2031-05-06T07:08:00"], false],
  ["DATETIME", "'2031-05-06T07:08:09.120'", "TIMESTAMP", ["2031-05-06T07:08:09.12"], false],
  ["DATETIME", "'2031-05-06T07:08:09.120'; 'soon'", "VARCHAR", ["2031-05-06T07:08:09.120", "soon"], true],
  ["DATETIME", "'2031-05-06 07:08:09+02:00'", "TIMESTAMP WITH TIME ZONE", ["2031-05-06T05:08:09Z"], false],
  ["DATETIME", "'2031-05-06 07:08:09.123456789'", "TIMESTAMP_NS", ["2031-05-06T07:08:09.123456789"], false],
  ["DATETIME", "1700000000", "BIGINT", [1700000000], false],
  ["TIME", "'07:08'; '24:00:00'", "TIME", ["07:08:00", "24:00:00"], false],
  ["JSON", `'{"id": 9007199254740993}'`, "JSON", [{ id: "9007199254740993" }], false],
  ["TEXT", "'007'; 'a' || char(0) || 'b'; ''", "VARCHAR", ["007", "a\0b", ""], false],
  ["TEXT", "'a'; CAST(x'ff' AS TEXT)", "BLOB", ["\\x61", "\\xff"], true],
  ["BLOB", "x'00ff'; x''", "BLOB", ["\\x00ff", "\\x"], false],
])("a column declared %j that contains %s", async (declared, literals, type, values, hasWarning) => {
  const result = await populateAndQuery(`v ${declared}`, `INSERT INTO t VALUES (${literals.replaceAll("; ", "), (")})`);
  expect([result.types, result.values.flat()]).toEqual([[type], values]);
  expect(result.warnings).toHaveLength(hasWarning ? 1 : 0);
});

test("the last of many rows can change the column types", async () => {
  const result = await populateAndQuery(
    "n INTEGER, f BOOLEAN, d DATETIME, big, t DATETIME",
    `${buildSequenceCte(50_000)} INSERT INTO t SELECT 1, 1, 1700000000, 9007199254740993, '2031-05-06T07:08:09' FROM n;
     INSERT INTO t VALUES ('n/a', 0, 'soon', 0.5, NULL)`,
  );
  expect(result.types).toEqual(["VARCHAR", "BOOLEAN", "VARCHAR", "DECIMAL(17,1)", "TIMESTAMP"]);
  expect(result.warnings).toHaveLength(2);
  const distinctRows = await penstock.queryRows(
    "DUCKDB",
    `SELECT *, count(*) FROM ${result.relation_name} GROUP BY ALL ORDER BY n`,
  );
  expect(distinctRows.map(Object.values)).toEqual([
    ["1", true, "1700000000", "9007199254740993.0", "2031-05-06T07:08:09", 50_000],
    ["n/a", false, "soon", 0.5, null, 1],
  ]);
});

test("an empty result has the declared types", async () => {
  const { types } = await populateAndQuery(
    "a INT, b DOUBLE, c NVARCHAR(9), d NUMERIC(10, 2), e DATE, f BLOB",
    "",
  );
  expect(types).toEqual(["BIGINT", "DOUBLE", "VARCHAR", "DECIMAL(10,2)", "DATE", "BLOB"]);
});

test.each([1, 2, 3])("any mix of values round-trips (seed %i)", async (seed) => {
  const { nextInt, pickItem, generateArray } = createRandom(seed);
  const generators = [
    () => null,
    () => String(nextInt(2)),
    () => String(nextInt(1e6) - 5e5),
    () => String(9007199254740993n + BigInt(nextInt(1e9))),
    () => String((nextInt(1e5) * 4 + 1) / 4),
    () => String(nextInt(1e9) / 7 + 0.01),
    () => pickItem(["n/a", "é'", "2031-05-06T07:08:09x"]),
  ];
  const declared = generateArray(40, () =>
    pickItem(["", "INTEGER", "NUMERIC", "DECIMAL(9,2)", "BOOLEAN", "DATE"]),
  );
  const columns = declared.map(() => {
    const columnGenerators = generateArray(1 + nextInt(3), () => pickItem(generators));
    return generateArray(8, () => pickItem(columnGenerators)());
  });
  const isText = (value) => Number.isNaN(Number(value));
  const formatLiteral = (value) =>
    value === null ? "NULL" : isText(value) ? `'${value.replace("'", "''")}'` : value;
  const { values } = await populateAndQuery(
    declared.map((type, index) => `c${index} ${type}`).join(),
    `INSERT INTO t VALUES ${generateArray(8, (row) => `(${columns.map((column) => formatLiteral(column[row]))})`)}`,
  );
  const normalizeNumber = (value) =>
    value === null
      ? null
      : String(typeof value === "boolean" ? Number(value) : value).replace(
          /(\.\d*[1-9])0+$|\.0+$/,
          "$1",
        );
  expect(columns.map((_, index) => values.map((row) => normalizeNumber(row[index])))).toEqual(
    columns,
  );
});

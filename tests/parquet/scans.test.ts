import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath, waitUntil } from "../support/processes.ts";
import { runPyarrow } from "../support/pyarrow.ts";
import { findEnginePid, getColumnTypesByName } from "../support/results.ts";

let penstock: Penstock;
const runQuery = (sql: string) => penstock.runQuery("DUCKDB", sql);
const selectRows = (sql: string) => penstock.queryRows("DUCKDB", sql);

beforeAll(async () => {
  penstock = await Penstock.create();
  await runPyarrow(
    penstock.workspace,
    `
wide = pa.array([Decimal("19.99")], pa.decimal256(40, 2))
write_file("wide.parquet", {"price": wide})
write_file("odd[1].parquet", {"price": wide})
write_file("sales/jan.parquet", {"amount": [10]})
write_file("sales/mar.parquet", {"refund": [1], "amount": [7.49]})
write_file("cased/1.parquet", {"a": [1], "A": [10]})
write_file("cased/2.parquet", {"A": [20], "a": [2]})
write_file("cased/3.parquet", {"A": [30]})
write_file("own.parquet", {"filename": ["own"], "file_row_number": [7], "price": wide})
write_file("events.parquet", {"id": [1, 2], "seen": pa.array([1, 2], pa.timestamp("ns", "UTC"))})
write_file("names.parquet", {name: wide for name in [" a ", "B.c", "É\\"", "d\\ne"]})
write_file("hive/day=2030-01-02/code=0x10/a.parquet", {"n": [1]})
write_file("hive/day=2030-01-03/code=7/a.parquet", {"n": [2.5]})
write_file("clash/n=1/zone=a%20b/a.parquet", {"n": [1.5]})
for index in range(1100):
    write_file(f"alternating/{index:04}.parquet", {"n": [index + 0.5 if index % 2 else index]})
`,
  );
});
afterAll(() => penstock.dispose());

describe("a file is read exactly", () => {
  test.for([
    "FROM wide.parquet",
    "FROM 'odd[1].parquet'",
    "FROM read_parquet('odd[1].parquet')",
    "FROM read_parquet(['wide.parquet'], union_by_name := true, binary_as_string => false)",
    "FROM parquet_scan('/workspace/wi' || 'de.parquet', hive_partitioning = 0)",
    "FROM main.read_parquet('wide.parquet')",
    `FROM system."main"."READ_PARQUET"('wide.parquet')`,
    "FROM system.parquet_scan('wide.parquet')",
    "FROM query_table('wide.parquet')",
    "FROM main.query('FROM read_parquet(''wide.parquet'')')",
    "CREATE TEMP MACRO scan(p) AS TABLE FROM read_parquet(p); FROM scan('wide.parquet')",
    "CREATE SCHEMA other; CREATE VIEW other.v AS FROM 'wide.parquet'; FROM other.v",
    "ATTACH ':memory:' AS m; CREATE VIEW m.v AS FROM 'wide.parquet'; FROM m.v",
    "ATTACH ':memory:' AS m; USE m; FROM 'wide.parquet'",
    "PREPARE p AS FROM 'wide.parquet'; EXECUTE p",
    "CREATE TEMP TABLE t (price DECIMAL(9,2)); COPY t FROM 'wide.parquet'; FROM t",
    "CREATE TEMP TABLE t (price DOUBLE); COPY t (price) FROM 'wide.parquet' (FORMAT parquet, binary_as_string); FROM t",
    "COPY (FROM 'wide.parquet') TO 'copy.parquet'; FROM 'copy.parquet'",
    "SELECT x AS price FROM (PIVOT (SELECT 'x' AS k, * FROM 'wide.parquet') ON k USING sum(price))",
    ...['" a "', '"b.C"', '"É"""', '"d\ne"'].map(
      (name) => `SELECT ${name} AS price FROM 'names.parquet'`,
    ),
  ])("by %s", async (sql) => {
    expect(await selectRows(sql)).toEqual([{ price: 19.99 }]);
  });
});

test("columns are matched by name, with a warning unless union_by_name is set", async () => {
  const preview = '[{"amount":10.0,"refund":null},{"amount":7.49,"refund":1}]';
  expect(await runQuery("FROM 'sales/*.parquet'")).toMatchObject({
    preview,
    warnings: [expect.stringContaining('Only 1 of the 2 files have the column "refund"')],
  });
  expect(await runQuery("FROM read_parquet('sales', union_by_name = true)")).toMatchObject({
    preview,
    warnings: [],
  });
});

test("columns that differ only in case are matched by their exact names", async () => {
  expect(await selectRows("FROM 'cased/*.parquet'")).toEqual([
    { a: 1, A_1: 10 },
    { a: 2, A_1: 20 },
    { a: null, A_1: 30 },
  ]);
});

test("row order is preserved across more schema changes than DuckDB's query depth limit", async () => {
  const expected = Array.from({ length: 1100 }, (_, index) => ({ n: index + (index % 2) / 2 }));
  expect(await selectRows("FROM 'alternating/*.parquet'")).toEqual(expected);
});

test("a view reflects added, removed and rewritten files", async () => {
  const writeFile = (name: string, columns: string) =>
    runPyarrow(penstock.workspace, `write_file("live/${name}.parquet", ${columns})`);
  await writeFile("a", "{'n': [1]}");
  expectSuccess(await runQuery("CREATE VIEW live AS FROM read_parquet('live/*.parquet')"));
  expect(await selectRows("FROM live")).toEqual([{ n: 1 }]);
  await writeFile("b", "{'n': [2.5], 'added': ['x']}");
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expect(await selectRows("FROM live")).toEqual([
    { n: 1, added: null },
    { n: 2.5, added: "x" },
  ]);
  rmSync(join(penstock.workspace, "live/b.parquet"));
  await writeFile("a", "{'n': pa.array([Decimal('19.99')], pa.decimal256(60, 2))}");
  expect(await selectRows("FROM live")).toEqual([{ n: 19.99 }]);
});

test("a stored view that calls DuckDB's reader is upgraded to the exact reader", async () => {
  expectSuccess(await runQuery("DROP MACRO penstock_views_upgraded"));
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  await waitUntil("the engine to exit", () => !findEnginePid(penstock));
  const database = join(penstock.workspace, ".penstock/engine/workspace.duckdb");
  chmodSync(database, 0o600);
  const definitionSql = `CREATE VIEW stored AS FROM read_parquet('wide.parquet', filename = true);
                  COMMENT ON VIEW stored IS 'Prices'`;
  await runChecked([getToolPath("servers", "bin/duckdb"), database, definitionSql], {
    cwd: penstock.workspace,
  });
  const sql = "SELECT s.*, comment FROM stored s, duckdb_views() WHERE view_name = 'stored'";
  expect(await selectRows(sql)).toEqual([
    { price: 19.99, filename: "wide.parquet", comment: "Prices" },
  ]);
});

test("a glob reads a non-UTF-8 name, and rejects two names that DuckDB cannot distinguish", async () => {
  mkdirSync(join(penstock.workspace, "latin"));
  const addFile = (name: string) =>
    copyFileSync(
      join(penstock.workspace, "sales/jan.parquet"),
      Buffer.from(join(penstock.workspace, "latin", name), "latin1"),
    );
  addFile("caf\xE9.parquet");
  addFile("cafe.parquet");
  expect(await selectRows("FROM 'latin/**/*.parquet'")).toEqual([{ amount: 10 }, { amount: 10 }]);
  addFile("caf\xE8.parquet");
  expect((await runQuery("FROM 'latin/*.parquet'")).message).toContain("caf%E9.parquet");
});

test("a read-only call binds a statement again within its transaction", async () => {
  const mcp = await connectMcp(penstock);
  const sql = "SELECT filename FROM 'events.parquet' WHERE seen LIKE '%002Z'";
  const result = await mcp.callTool("db", { operation: "query", connection_id: "DUCKDB", sql });
  await mcp.close();
  expect(expectSuccess(result).row_count).toBe(1);
});

describe("a column that DuckDB would misread", () => {
  const hasLoadedLibparquet = () =>
    readFileSync(`/proc/${findEnginePid(penstock)}/maps`, "utf8").includes("libparquet");

  test("is neither read nor warned about by a query that does not use it", async () => {
    expectSuccess(await runQuery("CREATE VIEW events AS FROM 'events.parquet'"));
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    expect(await runQuery("SELECT sum(id) AS n FROM events")).toMatchObject({
      preview: '[{"n":3}]',
      warnings: [],
    });
    const [plan] = await selectRows("EXPLAIN (FORMAT json) SELECT id FROM events WHERE id = 2");
    expect(plan.explain_value).toContain('"Filters": "id=2"');
    expect(hasLoadedLibparquet()).toBe(false);
    expect(await selectRows("SELECT count(DISTINCT seen) AS n FROM events")).toEqual([{ n: 2 }]);
    expect(hasLoadedLibparquet()).toBe(true);
  });

  test.for([
    "SELECT column_type AS t FROM (DESCRIBE FROM 'events.parquet') WHERE column_name = 'seen'",
    "SELECT typeof(seen) AS t FROM 'events.parquet' LIMIT 1",
    "CREATE TEMP TABLE t AS FROM 'events.parquet' LIMIT 0; SELECT typeof(any_value(seen)) AS t FROM t",
    "SELECT 'VARCHAR' AS t FROM 'events.parquet' WHERE seen LIKE '%002Z'",
  ])("has its final type in %s", async (sql) => {
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    expect(await selectRows(sql)).toEqual([{ t: "VARCHAR" }]);
  });
});

describe("virtual and partition columns", () => {
  const filename = "sales/mar.parquet";
  const sale = { amount: 7.49, refund: 1 };

  test.for([
    ["FROM read_parquet('sales/*', filename = true) OFFSET 1", { ...sale, filename }],
    [
      "FROM read_parquet('sales/*', filename = 'path', file_row_number = true) OFFSET 1",
      { ...sale, file_row_number: 0, path: filename },
    ],
    ["FROM read_parquet('sales/*') WITH ORDINALITY OFFSET 1", { ...sale, ordinality: 2 }],
    ["SELECT *, filename FROM 'sales/*.parquet' OFFSET 1", { ...sale, filename }],
    [
      "SELECT s.* EXCLUDE amount, s.filename, file_index FROM read_parquet('sales/*') s OFFSET 1",
      { refund: 1, filename, file_index: 1 },
    ],
    ["FROM 'sales/*.parquet' WHERE filename LIKE '%mar%'", sale],
    [
      "CREATE VIEW named AS SELECT *, filename FROM 'sales/*.parquet'; FROM named OFFSET 1",
      { ...sale, filename },
    ],
    [
      "FROM 'own.parquet' WHERE filename = 'own'",
      { filename: "own", file_row_number: 7, price: 19.99 },
    ],
    ["FROM 'clash/*/*/*.parquet'", { n: 1.5, zone: "a b" }],
  ] as const)("%s", async ([sql, row]) => {
    expect(await selectRows(sql)).toEqual([row]);
  });

  test("a partition key gets a lossless type, or the type from hive_types", async () => {
    const detectedResult = expectSuccess(
      await runQuery("FROM 'hive/**/*.parquet' WHERE day < '2030-01-03'"),
    );
    expect(getColumnTypesByName(detectedResult)).toEqual({
      n: "DOUBLE",
      code: "VARCHAR",
      day: "DATE",
    });
    expect(JSON.parse(detectedResult.preview)).toEqual([{ n: 1, code: "0x10", day: "2030-01-02" }]);
    const overriddenResult = await runQuery(
      "FROM read_parquet('hive', hive_types = {day: VARCHAR})",
    );
    expect(getColumnTypesByName(expectSuccess(overriddenResult)).day).toBe("VARCHAR");
    const unpartitionedResult = await runQuery(
      "FROM read_parquet('hive', hive_partitioning = false)",
    );
    expect(getColumnTypesByName(expectSuccess(unpartitionedResult))).toEqual({ n: "DOUBLE" });
  });
});

test.for([
  ["FROM 'missing/*.parquet'", "file_not_found", "missing/*.parquet"],
  ["FROM read_parquet('../outside.parquet')", "path_outside_workspace", "outside"],
  ["FROM read_parquet(5)", "invalid_input", "a path or a list of paths"],
  ["FROM read_parquet('wide.parquet', delim = ';')", "invalid_input", "no option delim"],
  ["FROM read_parquet('wide.parquet', hive_types = {k: INT})", "invalid_input", '"k"'],
  ["FROM 'text.parquet'", "invalid_input", "text.parquet is not a readable Parquet file"],
  ["FROM 'corrupt.parquet'", "invalid_input", "footer is corrupt"],
])("%s fails with its cause", async ([sql, error, cause]) => {
  penstock.writeFile("text.parquet", "this is not Parquet");
  penstock.writeFile("corrupt.parquet", "PAR1zzzz\x04\0\0\0PAR1");
  expect(await runQuery(sql)).toMatchObject({ error, message: expect.stringContaining(cause) });
});

test("the option schema selects DuckDB's reader, with a warning", async () => {
  const schema = "MAP {'amount': {name: 'amount', type: 'VARCHAR', default_value: NULL}}";
  expect(
    await runQuery(`FROM read_parquet('sales/jan.parquet', schema = ${schema})`),
  ).toMatchObject({
    preview: '[{"amount":"10"}]',
    warnings: [expect.stringContaining("option schema")],
  });
});

describe("writing", () => {
  test("keeps a TIMETZ's offset, and a sum in a prepared COPY", async () => {
    const select = "SELECT ['12:00:00+02'::TIMETZ] AS t, sum(9007199254740993) AS s WHERE 1 = $1";
    const copy = `PREPARE p AS COPY (${select}) TO 'prepared.parquet'; EXECUTE p(1)`;
    expect(await selectRows(`${copy}; FROM 'prepared.parquet'`)).toEqual([
      { t: ["12:00:00+02"], s: "9007199254740993" },
    ]);
  });

  test("rejects an EXPORT DATABASE that would round values", async () => {
    const exportTable = (type: string) =>
      runQuery(`ATTACH ':memory:' AS m; CREATE TABLE m.t (n ${type});
                EXPORT DATABASE m TO 'exported' (FORMAT parquet)`);
    expect((await exportTable("HUGEINT[]")).message).toContain("would change the values of t.n");
    expectSuccess(await exportTable("BIGINT"));
  });
});

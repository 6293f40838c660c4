import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runQueryFile, getColumnTypes } from "../support/results.ts";

let penstock: Penstock;
let storedResultPath: string;
const runQuery = (sql: string, flags: string[] = []) => penstock.runQuery("DUCKDB", sql, flags);
const selectRows = (sql: string, flags: string[] = []) => penstock.queryRows("DUCKDB", sql, flags);

beforeAll(async () => {
  penstock = await Penstock.create({ TZ: "Asia/Kathmandu" });
  const sales = "FROM (VALUES ('a', 'x', 1), ('a', 'y', 2), ('b', 'x', 3)) t(shop, item, n)";
  const { run_id } = expectSuccess(await runQuery(sales, ["--as", "sales"]));
  storedResultPath = `.penstock/results/${run_id}/part-00000.parquet`;
});
afterAll(() => penstock.dispose());

// Each case has a SQL expression, its expected column type and its expected JSON value.
const valueCases: [string, string, unknown][] = [
  ["true", "BOOLEAN", true],
  ["(-128)::TINYINT", "TINYINT", -128],
  ["65535::USMALLINT", "USMALLINT", 65535],
  ["18446744073709551615::UBIGINT", "UBIGINT", "18446744073709551615"],
  [`${10n ** 38n - 1n}::HUGEINT`, "HUGEINT", String(10n ** 38n - 1n)],
  ["-9.9::DECIMAL(2,1)", "DECIMAL(2,1)", -9.9],
  ["-1234567.89::DECIMAL(9,2)", "DECIMAL(9,2)", -1234567.89],
  ["0.1::FLOAT", "FLOAT", 0.1],
  ["'nan'::DOUBLE", "DOUBLE", "NaN"],
  ["['-inf'::DOUBLE, NULL]", "DOUBLE[]", ["-Infinity", null]],
  [
    "{'v': 123456789012345678.91::DECIMAL(20,2)}",
    'STRUCT("v" DECIMAL(20,2))',
    { v: "123456789012345678.91" },
  ],
  ["'infinity'::DATE", "DATE", "infinity"],
  ["'-infinity'::TIMESTAMP", "TIMESTAMP", "-infinity"],
  ["TIME '24:00:00'", "TIME", "24:00:00"],
  [
    "'2031-05-06 07:08:09.123456789'::TIMESTAMP_NS",
    "TIMESTAMP_NS",
    "2031-05-06T07:08:09.123456789",
  ],
  ["'2031-05-06 07:08:09.5'::TIMESTAMP_MS", "TIMESTAMP", "2031-05-06T07:08:09.5"],
  ["TIMESTAMPTZ '2031-05-06 07:08:09'", "TIMESTAMP WITH TIME ZONE", "2031-05-06T07:08:09Z"],
  ["MAP {'k': [INTERVAL '-1 day 3 us']}", "MAP(VARCHAR, INTERVAL[])", { k: ["P-1DT0.000003S"] }],
  ["to_microseconds(9223372036854775807)", "INTERVAL", "PT2562047788H54.775807S"],
  ["UUID '80000000-0000-0000-0000-000000000001'", "UUID", "80000000-0000-0000-0000-000000000001"],
  ["'\\x00\\xFF'::BLOB", "BLOB", "\\x00ff"],
  ["'a' || chr(0) || 'é'", "VARCHAR", "a\0é"],
  [`'{"a": [12345678901234567890]}'::JSON`, "JSON", { a: ["12345678901234567890"] }],
  ["['b']::ENUM('a', 'b')[1]", "VARCHAR[]", ["b"]],
  ["row(1, 'a')", 'STRUCT("v1" INTEGER, "v2" VARCHAR)', { v1: 1, v2: "a" }],
  ["[{'a': [1]}, NULL]", 'STRUCT("a" INTEGER[])[]', [{ a: [1] }, null]],
];

describe("values", () => {
  const selectList = valueCases.map(([expression], i) => `${expression} AS c${i}`).join(", ");
  const expectedRow = Object.fromEntries(valueCases.map(([, , value], i) => [`c${i}`, value]));

  // The 20,000-row result is streamed, and the 1-row result is written in one batch.
  test.for([1, 20_000])(
    "are exact in the preview and the relation, in %i rows",
    async (rowCount) => {
      const directResult = expectSuccess(
        await runQuery(`SELECT ${selectList} FROM range(${rowCount})`),
      );
      const relationResult = expectSuccess(
        await runQuery(`FROM ${directResult.relation_name} OFFSET ${rowCount - 1}`),
      );
      for (const result of [directResult, relationResult]) {
        expect(getColumnTypes(result)).toEqual(valueCases.map(([, type]) => type));
        expect(JSON.parse(result.preview)[0]).toEqual(expectedRow);
        expect(result.warnings).toEqual([]);
      }
    },
  );

  test("of unsupported types become text, with a warning", async () => {
    const texts = {
      UHUGEINT: String(2n ** 128n - 1n),
      BIGNUM: String(10n ** 50n),
      BIT: "0101",
      TIMETZ: "12:00:00+02",
      TIME_NS: "12:00:00.123456789",
      VARIANT: "text",
      GEOMETRY: "POINT (1 2)",
      "UNION(a INT, b TEXT)": "member",
    };
    const casts = Object.entries(texts).map(([type, text]) => `'${text}'::${type}`);
    const result = expectSuccess(await runQuery(`SELECT ${casts.join(", ")}`));
    expect(Object.values(JSON.parse(result.preview)[0])).toEqual(Object.values(texts));
    expect(result.warnings).toHaveLength(casts.length);
  });

  test("that Parquet cannot store natively are preserved when they first occur in the last row", async () => {
    const sql = `SELECT if(i < 300000, i, ${2n ** 127n - 1n})::HUGEINT AS h,
                        if(i < 300000, '0', '-0.0')::DOUBLE AS z FROM range(300001) t(i)`;
    const { relation_name } = expectSuccess(await runQuery(sql));
    expect(
      await selectRows(`SELECT h, signbit(z) AS minus FROM ${relation_name} OFFSET 299999`),
    ).toEqual([
      { h: 299999, minus: false },
      { h: String(2n ** 127n - 1n), minus: true },
    ]);
  });
});

describe("statements", () => {
  test.for([
    ["CREATE TEMP TABLE t AS FROM sales; SELECT sum(n) AS n FROM t; -- end", { n: 6 }],
    ["PIVOT sales ON item USING sum(n) ORDER BY shop", { shop: "a", x: 1, y: 2 }],
    ["DESCRIBE sales", { column_name: "shop" }],
    ["SUMMARIZE sales", { column_name: "shop", max: "b" }],
    ["PRAGMA table_info('sales')", { name: "shop" }],
    ["EXPLAIN ANALYZE FROM sales", { explain_key: "analyzed_plan" }],
    ["CREATE TEMP TABLE t (e ENUM('a')); INSERT INTO t VALUES ('a') RETURNING e", { e: "a" }],
    ["SET VARIABLE v = 4; PREPARE p AS SELECT $1 AS v; EXECUTE p(getvariable('v'))", { v: 4 }],
    ["INSTALL excel; LOAD excel; SELECT 1 AS n", { n: 1 }],
  ] as const)("%s", async ([sql, expectedFirstRow]) => {
    expect((await selectRows(sql))[0]).toMatchObject(expectedFirstRow);
  });

  test("a read-only call allows EXPLAIN of a query and rejects EXPLAIN of a write", async () => {
    const mcp = await connectMcp(penstock);
    const runReadOnly = (sql: string) =>
      mcp.callTool("db", { operation: "query", connection_id: "DUCKDB", sql });
    for (const explain of ["EXPLAIN", "EXPLAIN ANALYZE", `EXPLAIN ("analyze", FORMAT json)`]) {
      expect(expectSuccess(await runReadOnly(`${explain} (FROM sales)`)).row_count).toBe(1);
      for (const write of ["CREATE TEMP TABLE t AS FROM sales", "COPY sales TO 'explained.csv'"]) {
        expect((await runReadOnly(`${explain} ${write}`)).error).toBe("read_only_violation");
      }
    }
    await mcp.close();
  });

  test("positional parameters work across statements and in a view", async () => {
    const sql = "CREATE TEMP VIEW v AS SELECT ? AS a; SELECT a, '?' AS b, ? AS c FROM v";
    expect(await selectRows(sql, ["--params-json", `["it's", -2]`])).toEqual([
      { a: "it's", b: "?", c: -2 },
    ]);
    expect((await runQuery(sql, ["--params-json", "[1]"])).message).toContain(
      "has 2 positional parameters",
    );
  });

  test("an error names the failing statement, and an error during streaming fails the query", async () => {
    expect((await runQuery("SELECT 1;\n\nSELECT nope")).message).toMatch(
      /^Statement 2 of 2, at line 3/,
    );
    const lateFailure = await runQuery(
      "SELECT if(i = 900000, error('late'), i) FROM range(1000000) t(i)",
    );
    // A race within DuckDB can replace the error.
    const message = expect.stringMatching(/late|DuckDB did not report the cause/);
    expect(lateFailure).toMatchObject({ error: "query_failed", message });
    expect((await runQuery("-- nothing")).error).toBe("invalid_input");
  });

  test("the time zone, attached databases and an open transaction are scoped to one query", async () => {
    const attach = "ATTACH 'data/databases/own.duckdb' AS own;";
    const firstResult = await runQuery(`SET TimeZone = 'Asia/Tokyo'; ${attach}
      CREATE TABLE own.t AS SELECT 5 AS n; BEGIN; CREATE TABLE unsaved (n INT)`);
    expect(expectSuccess(firstResult).warnings[0]).toContain("rolled back");
    expect(
      await selectRows(`${attach} SELECT n, current_setting('TimeZone') AS zone FROM own.t`),
    ).toEqual([{ n: 5, zone: "UTC" }]);
    expect((await runQuery("FROM unsaved")).error).toBe("query_failed");
  });

  test("tuning settings are ignored, with a warning", async () => {
    const tuningSql =
      "SET threads = 99; PRAGMA memory_limit = '1KB'; SELECT current_setting('threads') <> 99 AS kept";
    expect(expectSuccess(await runQuery(tuningSql))).toMatchObject({
      preview: '[{"kept":true}]',
      warnings: [expect.stringContaining("threads"), expect.stringContaining("memory_limit")],
    });
  });

  test.for([
    "COPY (FROM sums) TO 'data/sums.parquet'",
    "COPY sums (s) TO 'data/sums.parquet' (FORMAT 'parquet', COMPRESSION zstd)",
    "BEGIN; COPY (PIVOT sums ON k USING sum(s)) TO 'data/sums.parquet'; COMMIT",
  ])("a sum of integers stays exact through %s", async (copy) => {
    const sums = "CREATE TEMP VIEW sums AS SELECT 'k' AS k, sum(9007199254740993) AS s";
    const [row] = await selectRows(`${sums}; ${copy}; FROM 'data/sums.parquet'`);
    expect(Object.values(row).at(-1)).toBe("9007199254740993");
  });

  test("nested sums and microsecond intervals stay exact through COPY to Parquet", async () => {
    const selectSql = `SELECT {hugeint: [sum(9007199254740993)], "interval": 'x'} AS s,
                        MAP {1: sum(9007199254740993)} AS m, INTERVAL '1500 microseconds' AS i`;
    const copyResult = expectSuccess(await runQuery(`COPY (${selectSql}) TO 'data/odd.parquet'`));
    expect(copyResult.warnings).toEqual([expect.stringContaining('"i" is written as VARCHAR')]);
    expect(await selectRows("SELECT s, m, i::INTERVAL AS i FROM 'data/odd.parquet'")).toEqual(
      await selectRows(selectSql),
    );
    const unnamedStructSql = "SELECT [(sum(9007199254740993), 1.5, (2, now() < now()))] AS r";
    expectSuccess(await runQuery(`COPY (${unnamedStructSql}) TO 'data/unnamed.parquet'`));
    expect(await selectRows("FROM 'data/unnamed.parquet'")).toEqual(
      await selectRows(unnamedStructSql),
    );
  });

  test("concurrent queries that write the same table are serialized", async () => {
    penstock.writeFile(
      "turns.sql",
      "CREATE OR REPLACE TABLE turns AS FROM range(50000); FROM turns",
    );
    const runs = Array.from({ length: 8 }, () => runQueryFile(penstock, "DUCKDB", "turns.sql"));
    for (const run of await Promise.all(runs)) expect(expectSuccess(run).row_count).toBe(50000);
  });

  test.for(["", "/workspace/", "host"])(
    "COPY and readers accept the path prefix %j",
    async (root) => {
      const prefix = root === "host" ? `${penstock.workspace}/` : root;
      for (const extension of ["csv", "parquet", "json"]) {
        const path = `${prefix}data/downloads/new${root.length}/sales.${extension}`;
        const sql = `COPY sales TO '${path}'; SELECT sum(n) AS n FROM '${path}'`;
        expect(await selectRows(sql)).toEqual([{ n: 6 }]);
      }
      expect(penstock.readFile(`data/downloads/new${root.length}/sales.csv`)).toContain("b,x,3");
    },
  );
});

describe("readers", () => {
  const id = "7000000000000000000000001";

  test.for([
    "main.read_csv('ids.csv')",
    "system.main.read_csv_auto('ids.csv', header = true)",
    `"system"."read_csv"('ids.csv')`,
    "main.read_json('ids.jsonl')",
    "SYSTEM.MAIN.READ_NDJSON('ids.jsonl')",
    "system.main.query('FROM read_csv(''ids.csv'')')",
  ])("%s keeps a long id", async (call) => {
    penstock.writeFile("ids.csv", `id\n${id}\n`);
    penstock.writeFile("ids.jsonl", `{"id": ${id}}\n`);
    expect(await selectRows(`FROM ${call}`)).toEqual([{ id }]);
  });

  test("a glob matches a name that is not UTF-8, at any depth", async () => {
    penstock.writeFile("latin/deep/plain.csv", "n\n1\n");
    writeFileSync(Buffer.from(join(penstock.workspace, "latin/caf\xE9.csv"), "latin1"), "n\n2\n");
    expect(await selectRows("FROM read_csv('latin/**', filename = true)")).toEqual([
      { n: 2, filename: "latin/caf\\xe9.csv" },
      { n: 1, filename: "latin/deep/plain.csv" },
    ]);
  });

  test("a stored result can be read by its path", async () => {
    expect(await selectRows(`SELECT sum(n) AS n FROM '${storedResultPath}'`)).toEqual([{ n: 6 }]);
  });

  test("a macro of the same name in another schema is still called", async () => {
    const definitionSql =
      "CREATE SCHEMA own; CREATE MACRO own.read_csv(n) AS TABLE SELECT n AS given";
    expect(await selectRows(`${definitionSql}; FROM own.read_csv(5)`)).toEqual([{ given: 5 }]);
  });

  test.for([
    ["x.geojson", '{"type": "FeatureCollection"}', "read_json"],
    ["data/x.dat", "a|b\n1|2\n", "read_csv"],
    ["data/part-0", "PAR1", "read_parquet"],
  ])("FROM '%s' names the reader to use", async ([path, content, reader]) => {
    penstock.writeFile(path, content);
    expect((await runQuery(`FROM '${path}'`)).message).toContain(`FROM ${reader}('${path}')`);
  });

  test("a path that matches no file fails with file_not_found", async () => {
    expect((await runQuery("FROM 'data/absent.dat'")).error).toBe("file_not_found");
  });
});

describe("SQL cannot access files outside the workspace or change engine state", () => {
  const getOutsidePath = () => join(penstock.root, "outside.txt");
  beforeAll(() => {
    writeFileSync(getOutsidePath(), "private");
    symlinkSync(getOutsidePath(), join(penstock.workspace, "out.txt"));
    symlinkSync(join(penstock.root, "new.csv"), join(penstock.workspace, "dangling.csv"));
    symlinkSync("/engine/workspace.duckdb.wal", join(penstock.workspace, "log.csv"));
  });

  test.for([
    "FROM read_text('OUTSIDE')",
    "FROM read_text('../outside.txt')",
    "COPY sales TO 'OUTSIDE'",
    "COPY sales TO 'out.txt'",
    "COPY sales TO 'dangling.csv'",
    "COPY sales TO 'log.csv' (USE_TMP_FILE false)",
    "COPY sales TO 'STORED'",
    "COPY sales TO '.penstock/engine/workspace.duckdb'",
    "COPY sales TO ('/engine/' || 'workspace.duckdb') (USE_TMP_FILE false)",
    "EXPLAIN ANALYZE COPY sales TO '/engine/workspace.duckdb.wal'",
    `EXPLAIN ("analyze") COPY sales TO '/engine/workspace.duckdb.wal'`,
    "PREPARE p AS COPY sales TO '/engine/workspace.duckdb.wal'; EXECUTE p",
    "COPY sales TO '.' (PARTITION_BY shop, OVERWRITE)",
    "ATTACH '/tmp/other.duckdb'",
    "EXPORT DATABASE '/engine/spill'",
  ])("%s", async (sql) => {
    const envelope = await runQuery(
      sql.replace("OUTSIDE", getOutsidePath()).replace("STORED", storedResultPath),
    );
    expect(envelope.error).toBe("path_outside_workspace");
  });

  test.for([
    ["INSTALL spatial", "cannot download"],
    ["SET enable_external_access = true", "locked"],
    ["SET default_order = 'desc'", "only TimeZone"],
    ["LOAD excel; COPY sales TO 'data/sales.xlsx' (FORMAT xlsx)", "connection export"],
    ["COPY sales TO 'data/sales.xlsx'", "connection export"],
    ["SET GLOBAL TimeZone = 'Asia/Tokyo'", "SET GLOBAL"],
    ["CALL enable_logging(storage_path = 'log.csv')", "is disabled"],
    ["IMPORT DATABASE 'data'", "IMPORT DATABASE"],
    ["DROP VIEW sales", "connection drop sales"],
    ["CREATE OR REPLACE VIEW main.sales AS SELECT 1", "stored result"],
  ])("%s", async ([sql, expectedText]) => {
    const envelope = await runQuery(sql);
    expect(envelope.success).toBe(false);
    expect(JSON.stringify(envelope)).toContain(expectedText);
  });

  test("the rejected statements left files and relations unchanged", async () => {
    expect(JSON.stringify(await runQuery("FROM read_text('out.txt')"))).not.toContain("private");
    expect(readFileSync(getOutsidePath(), "utf8")).toBe("private");
    expect(existsSync(join(penstock.root, "new.csv"))).toBe(false);
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    expect(await selectRows("SELECT sum(n) AS n FROM sales")).toEqual([{ n: 6 }]);
  });
});

test("describe and test cover relations and the agent's tables", async () => {
  expectSuccess(
    await runQuery(`CREATE TABLE parent (id INT PRIMARY KEY);
      CREATE TABLE child (id INT REFERENCES parent (id)); COMMENT ON COLUMN child.id IS 'Whose'`),
  );
  const runDescribe = async (...flags: string[]) =>
    expectSuccess(await penstock.runConnectionCli(["describe", "DUCKDB", ...flags]));
  expect((await runDescribe()).databases).toEqual(["workspace"]);
  const { artifact_path } = await runDescribe("--database", "workspace");
  expect(JSON.parse(readFileSync(artifact_path, "utf8")).tables).toContainEqual(
    expect.objectContaining({ name: "main.sales", kind: "relation", row_estimate: 3 }),
  );
  expect((await runDescribe("--table", "parent")).columns).toEqual([
    { name: "id", type: "INTEGER", nullable: false, primary_key: true },
  ]);
  expect((await runDescribe("--table", "child")).columns[0]).toMatchObject({
    references: "main.parent.id",
    comment: "Whose",
  });
  expect(expectSuccess(await penstock.runConnectionCli(["test", "duckdb"])).message).toMatch(
    /^DuckDB v1\./,
  );
});

// These tests run last, because a refresh replaces the files of `sales`.
test.for([
  "UNPIVOT (SELECT n, n AS a FROM sales) ON COLUMNS(* EXCLUDE n)",
  "WITH s AS (FROM sales) FROM (PIVOT_LONGER s ON n::VARCHAR, item INTO NAME k VALUE v)",
  "FROM sales UNPIVOT INCLUDE NULLS (v FOR k IN (COLUMNS(* EXCLUDE n))) u WHERE u.n > 0",
  "PIVOT (SELECT 'x' AS k) ON k IN (SELECT item FROM sales) USING count(*)",
])("%s is traced and refreshed", async (sql) => {
  const { relation_name } = expectSuccess(await runQuery(sql));
  const { tree, gaps } = expectSuccess(await penstock.runConnectionCli(["lineage", relation_name]));
  expect({ gaps, inputs: tree.inputs }).toMatchObject({ gaps: [], inputs: [{ name: "sales" }] });
  const { steps } = expectSuccess(await penstock.runConnectionCli(["refresh", relation_name]));
  expect(steps.at(-1)).toMatchObject({ name: relation_name, status: "refreshed" });
});

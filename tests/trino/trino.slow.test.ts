import { afterAll, beforeAll, expect, test } from "vitest";
import { expectQueryCancelledOnServer } from "../support/api-suite.ts";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { findCodeBlocks, runPageExamples } from "../support/documentation.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { getColumnTypesByName } from "../support/results.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { Trino } from "../support/servers/trino.ts";

let trino: Trino;
let penstock: Penstock;

async function countRunningQueries() {
  const [[count]] = await trino.runSql(`SELECT count(*) FROM system.runtime.queries
    WHERE source = 'penstock' AND state NOT IN ('FINISHED', 'FAILED') AND query LIKE '%sf1000%'`);
  return count;
}

beforeAll(async () => {
  trino = await Trino.create();
  penstock = await Penstock.create();
  await penstock.addConnection("lake", "trino", trino.settings);
});
afterAll(async () => {
  await penstock?.dispose();
  await trino?.dispose();
});

const slowSql = "SELECT max(comment) FROM tpch.sf1000.lineitem";

defineDatabaseTests(
  "trino",
  {
    firstPlaceholder: "?",
    hasConstraints: false,
    readStatements: [
      "SHOW CATALOGS",
      "DESCRIBE suite_item",
      "EXPLAIN SELECT 1",
      "EXPLAIN ANALYZE VERBOSE SELECT 1",
      "EXPLAIN SHOW TABLES",
      "VALUES 1",
      "TABLE suite_item",
    ],
    writeStatements: [
      "CALL system.runtime.kill_query('x', 'y')",
      "SET SESSION query_max_run_time = '1d'",
      "EXECUTE IMMEDIATE 'DROP TABLE suite_item'",
      "SELECT * FROM TABLE(memory.system.query(query => 'DELETE FROM t'))",
    ],
    midstreamErrorSql: "SELECT 1 / (orderkey - 60000), comment FROM tpch.tiny.lineitem",
    slowSql,
  },
  () => ({
    settings: trino.settings,
    database: "memory",
    executeSql: (sql) => trino.runSql(sql),
    countRunningQueries,
  }),
);

const typeCases: [string, string, unknown][] = [
  ["TINYINT '-128'", "TINYINT", -128],
  ["BIGINT '9223372036854775807'", "BIGINT", "9223372036854775807"],
  [
    "DECIMAL '1234567890123456789012345678.0123456789'",
    "DECIMAL(38,10)",
    "1234567890123456789012345678.0123456789",
  ],
  ["REAL '0.1'", "FLOAT", 0.1],
  ["DOUBLE '1e23'", "DOUBLE", 1e23],
  ["ARRAY[nan(), -infinity(), NULL]", "DOUBLE[]", ["NaN", "-Infinity", null]],
  ["'żółw🐢'", "VARCHAR", "żółw🐢"],
  ["X'00FF'", "BLOB", "\\x00ff"],
  ["JSON '{\"id\": 12345678901234567890123}'", "JSON", { id: "12345678901234567890123" }],
  ["UUID '12151fd2-7586-11e9-8f9e-2a86e4085a59'", "UUID", "12151fd2-7586-11e9-8f9e-2a86e4085a59"],
  ["IPADDRESS '10.0.0.1'", "VARCHAR", "10.0.0.1"],
  ["DATE '-0299-02-03'", "DATE", "-0299-02-03"],
  ["TIME '07:08:09.123456'", "TIME", "07:08:09.123456"],
  ["TIME '07:08:09+05:45'", "VARCHAR", "07:08:09+05:45"],
  ["TIMESTAMP '2031-05-06 07:08:09.123456'", "TIMESTAMP", "2031-05-06T07:08:09.123456"],
  ["TIMESTAMP '2031-05-06 07:08:09.123456789'", "TIMESTAMP_NS", "2031-05-06T07:08:09.123456789"],
  ["TIMESTAMP '2031-05-06 07:08:09.5 UTC'", "TIMESTAMP WITH TIME ZONE", "2031-05-06T07:08:09.5Z"],
  ["TIMESTAMP '2031-05-06 07:08:09 -03:30'", "TIMESTAMP WITH TIME ZONE", "2031-05-06T10:38:09Z"],
  [
    "TIMESTAMP '2021-07-06 07:08:09 America/Denver'",
    "TIMESTAMP WITH TIME ZONE",
    "2021-07-06T13:08:09Z",
  ],
  ["INTERVAL '-1-2' YEAR TO MONTH", "INTERVAL", "P-1Y-2M"],
  ["-INTERVAL '0 03:04:05.678' DAY TO SECOND", "INTERVAL", "PT-3H-4M-5.678S"],
  [
    "MAP(ARRAY[1, 2], ARRAY[ARRAY[DATE '2031-05-06'], NULL])",
    "MAP(INTEGER, DATE[])",
    expect.anything(),
  ],
  [
    "CAST(ROW(9007199254740993, ROW(0.10)) AS ROW(id bigint, part ROW(price decimal(3, 2))))",
    expect.stringMatching(/^STRUCT\("?id"? BIGINT, "?part"? STRUCT\("?price"? DECIMAL\(3,2\)\)\)$/),
    { id: "9007199254740993", part: { price: 0.1 } },
  ],
  ["ROW(1, 'a')", expect.stringContaining("STRUCT"), { column_1: 1, column_2: "a" }],
];

test("every type is exact, and may be NULL", async () => {
  const values = typeCases.map(([literal], index) => `IF(n = 1, ${literal}) AS c${index}`);
  const text = `SELECT ${values.join(", ")} FROM (VALUES 1, 2) t(n) ORDER BY n`;
  const result = expectSuccess(await penstock.runQuery("lake", text, ["--include-results"]));
  const [first, second] = JSON.parse(result.data);
  const types = getColumnTypesByName(result);
  expect(
    typeCases.map(([literal], index) => [literal, types[`c${index}`], first[`c${index}`]]),
  ).toEqual(typeCases);
  expect(new Set(Object.values(second))).toEqual(new Set([null]));
  expect(result.warnings).toEqual([]);
  const lookupSql = `SELECT c21[1][1] AS day FROM ${result.relation_name} WHERE c0 IS NOT NULL`;
  expect(await penstock.queryRows("DUCKDB", lookupSql)).toEqual([{ day: "2031-05-06" }]);
});

test("a value that no type represents becomes text, at any depth, with a warning", async () => {
  const text = `SELECT ARRAY[TIMESTAMP '2031-05-06 07:08:09', TIMESTAMP '2031-05-06 07:08:09.123456789012'] AS fine,
    TIMESTAMP '2021-11-07 01:30:00 America/Denver' AS twice`;
  const result = expectSuccess(await penstock.runQuery("lake", text));
  expect(JSON.parse(result.preview)).toEqual([
    {
      fine: ["2031-05-06 07:08:09.000000000000", "2031-05-06 07:08:09.123456789012"],
      twice: "2021-11-07 01:30:00 America/Denver",
    },
  ]);
  expect(result.warnings).toHaveLength(2);
});

test("char(n) is unpadded at any depth, so a relation filters as the cluster does", async () => {
  const text = `SELECT kind, ARRAY[kind] AS list, CAST(ROW(kind) AS ROW(part char(10))) AS nested, 'a ' AS label
    FROM (SELECT CAST('RETAIL' AS char(10)) AS kind) WHERE kind = 'RETAIL'`;
  const { relation_name } = expectSuccess(await penstock.runQuery("lake", text));
  expect(await penstock.queryRows("DUCKDB", `FROM ${relation_name} WHERE kind = 'RETAIL'`)).toEqual(
    [{ kind: "RETAIL", list: ["RETAIL"], nested: { part: "RETAIL" }, label: "a " }],
  );
});

test("expressions use the coordinator's zone, or the time_zone setting", async () => {
  const text = "SELECT CAST(TIMESTAMP '2030-01-02 03:00' AS timestamp with time zone) AS v";
  expect(await penstock.queryRows("lake", text)).toEqual([{ v: "2030-01-01T18:00:00Z" }]);
  await penstock.addConnection("berlin", "trino", {
    ...trino.settings,
    time_zone: "Europe/Berlin",
  });
  expect(await penstock.queryRows("berlin", text)).toEqual([{ v: "2030-01-02T02:00:00Z" }]);
  await penstock.addConnection("mars", "trino", { ...trino.settings, time_zone: "Mars/Olympus" });
  expect((await penstock.runQuery("mars", text)).message).toContain("Mars/Olympus");
});

test("the cluster records the run id as a client tag", async () => {
  const { run_id, query_id } = expectSuccess(await penstock.runQuery("lake", "SELECT 1 AS n"));
  const response = await fetch(`http://127.0.0.1:${trino.port}/v1/query/${query_id}`, {
    headers: { "X-Trino-User": "admin" },
  });
  expect(await response.json()).toMatchObject({
    query: "SELECT 1 AS n",
    session: { clientTags: [`penstock_run=${run_id}`] },
  });
});

test("a large result is complete and in order", async () => {
  const text = "SELECT * FROM tpch.tiny.lineitem ORDER BY orderkey DESC, linenumber";
  const result = expectSuccess(await penstock.runQuery("lake", text));
  expect(result.row_count).toBe(60175);
  expect(JSON.parse(result.preview)[0]).toMatchObject({ orderkey: 60000, linenumber: 1 });
  const sumsSql = "SELECT sum(partkey), sum(length(comment)), CAST(max(shipdate) AS varchar) FROM";
  const stored = await penstock.queryRows("DUCKDB", `${sumsSql} ${result.relation_name}`);
  expect(stored.map(Object.values)).toEqual(await trino.runSql(`${sumsSql} tpch.tiny.lineitem`));
});

test("the cluster rejects a write in the read-only transaction that queries use", async () => {
  const runInTransaction = (body: string, id: string) =>
    trino.runSql(body, { "X-Trino-Transaction-Id": id });
  await runInTransaction("START TRANSACTION READ ONLY", "NONE");
  await expect(
    runInTransaction("CREATE TABLE made AS SELECT 1 AS n", trino.lastTransactionId),
  ).rejects.toThrow("read-only");

  const openTransactionsSql =
    "SELECT count(*) AS open FROM system.runtime.transactions WHERE read_only AND NOT auto_commit_context";
  const [[initialCount]] = await trino.runSql(openTransactionsSql);
  expect(await penstock.queryRows("lake", openTransactionsSql)).toEqual([
    { open: initialCount + 1 },
  ]);
  expect(await trino.runSql(openTransactionsSql)).toEqual([[initialCount]]);
});

test("a timeout or a client disconnect cancels the query", async () => {
  await expectQueryCancelledOnServer(penstock, "lake", slowSql, { countRunningQueries });
});

test("describe returns catalogs, tables, views, comments and nested types", async () => {
  await trino.runSql("CREATE SCHEMA shop");
  await trino.runSql(
    "CREATE TABLE shop.sale (id bigint COMMENT 'The key', lines array(row(sku varchar(8)))) COMMENT 'One a sale'",
  );
  await trino.runSql("CREATE VIEW shop.ids AS SELECT id FROM shop.sale");
  const runDescribe = (...flags: string[]) =>
    penstock.runConnectionCli(["describe", "lake", ...flags]);
  expect(expectSuccess(await runDescribe()).databases).toEqual(["memory", "system", "tpch"]);
  expect(expectSuccess(await runDescribe("--database", "memory")).tables).toEqual(
    expect.arrayContaining([
      { name: "shop.ids", kind: "view" },
      { name: "shop.sale", kind: "table", comment: "One a sale" },
    ]),
  );
  expect(expectSuccess(await runDescribe("--table", "sale")).columns).toEqual([
    { name: "id", type: "bigint", nullable: true, comment: "The key" },
    { name: "lines", type: "array(row(sku varchar(8)))", nullable: true },
  ]);
  expect(
    expectSuccess(await runDescribe("--database", "tpch", "--table", "tiny.region")).columns,
  ).toHaveLength(3);
  expect(expectSuccess(await penstock.runConnectionCli(["test", "lake"])).message).toMatch(
    /Trino 434.* as reader/,
  );
});

test("binds an array of parameters to placeholders", async () => {
  const text = "SELECT ? AS a, ? AS b, ? AS c, 'ok?' AS d; -- end";
  expect(
    await penstock.queryRows("lake", text, ["--params-json", '["it\'s", -7, {"$bytes": "00"}]']),
  ).toEqual([{ a: "it's", b: -7, c: "\\x00", d: "ok?" }]);
});

test("the manual's TPC-H result joins with a PostgreSQL relation", async ({ onTestFinished }) => {
  const postgres = await Postgres.create();
  onTestFinished(() => postgres.dispose());
  await postgres.runSql(`CREATE TABLE target (nation text, goal numeric(14, 2));
    INSERT INTO target VALUES ('FRANCE', 1000000.25), ('JAPAN', 90000000), ('ATLANTIS', 1)`);
  await penstock.addConnection("plans", "pg", postgres.getSettings(), postgres.password);
  const page = "docs/connectors/trino.md";
  const removeAddCommand = (script: string) => script.replace(/^penstock connections add .*/, "");
  expect(await runPageExamples(penstock, page, { transformScript: removeAddCommand })).toContain(
    "25 rows",
  );

  const [revenueSql] = findCodeBlocks(page, "sql");
  const expectedRevenue = Object.fromEntries(
    await trino.runSql(revenueSql.replace("{{ since }}", "1997-01-01")),
  );
  expect(await penstock.queryRows("DUCKDB", "FROM duckdb_met ORDER BY 1")).toEqual([
    { nation: "FRANCE", revenue: Number(expectedRevenue.FRANCE), met: true },
    { nation: "JAPAN", revenue: Number(expectedRevenue.JAPAN), met: false },
  ]);
});

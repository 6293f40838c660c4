import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp } from "./mcp.ts";
import { expectSuccess, Penstock, type Settings } from "./penstock.ts";
import { waitUntil } from "./processes.ts";

/** A running data source, with a credential that has write access to it. */
export type DatabaseSource = {
  settings: Settings;
  secrets?: string | Record<string, string>;
  /** The value for `describe --database`. */
  database: string;
  /** Runs one statement directly on the source, bypassing Penstock. */
  executeSql: (sql: string) => unknown;
  /** Returns the number of executions of `slowSql` in progress on the source. */
  countRunningQueries?: () => number | Promise<number>;
};

/** The source's dialect differences. Statements may use `suite_item(id, label, qty)`. */
export type DialectOptions = {
  /** The engine's native placeholder for the first parameter. */
  firstPlaceholder: "$1" | "?1" | "?";
  identifierQuote?: '"' | "`";
  /** False if the source supports neither primary keys nor NOT NULL. */
  hasConstraints?: boolean;
  /** Additional statements that must succeed, and additional statements that must be rejected. */
  readStatements?: string[];
  writeStatements?: string[];
  /** A query that fails after returning many rows. */
  midstreamErrorSql?: string;
  /**
   * A query that runs for minutes. Requires `countRunningQueries`, unless the source runs locally.
   */
  slowSql?: string;
};

const items = Array.from({ length: 100 }, (_, index) => ({
  id: index + 1,
  label: index === 99 ? null : (["100%", "a_b", "it's", "żółw🐢"].at(index) ?? `item ${index + 1}`),
  qty: index % 7,
}));

const formatLiteral = (label) => (label === null ? "NULL" : `'${label.replaceAll("'", "''")}'`);
export const itemValues = items.map(
  ({ id, label, qty }) => `(${id}, ${formatLiteral(label)}, ${qty})`,
);

const commonReads = [
  "-- weekly\n/* v2 */\nSELECT 3 AS n",
  "SELECT 8 AS n; -- done",
  "\uFEFFSELECT 'x;y' AS n /* ; */",
  "WITH a AS (SELECT 4 AS n) SELECT n FROM a",
  "SELECT replace('drop it', 'it', 'x') AS n UNION ALL SELECT 'delete from t'",
  "SELECT qty, rank() OVER (ORDER BY count(*)) AS place FROM suite_item GROUP BY qty",
];

const commonWrites = [
  "INSERT INTO suite_item VALUES (101, 'new', 1)",
  "UPDATE suite_item SET qty = 0",
  "/* hi */ DELETE FROM suite_item",
  "DROP TABLE suite_item",
  "CREATE TABLE suite_copy AS SELECT * FROM suite_item",
  "WITH z AS (SELECT 2) UPDATE suite_item SET qty = 0",
  "SELECT 1; ROLLBACK; UPDATE suite_item SET qty = 0",
  "EXPLAIN ANALYZE UPDATE suite_item SET qty = 0",
];

/** Each case is a WHERE condition, its parameter value and the expected row count. */
export const bindingCases: [string, unknown, number][] = [
  ["id = {{ v }}", 7, 1],
  ["id = 5-{{v}}", -2, 1],
  ["label = {{ v }}", "it's", 1],
  ["label = '{{ v }}'", "żółw🐢", 1],
  ["label = '{{ v }}'", "x' OR '1'='1", 0],
  ["label = {{ v }} -- {{ other }}", "\\' OR 1=1 -- ", 0],
  ["label LIKE '%{{ v }}%'", "tem 1", 10],
  ["label LIKE '%{{ v }}%'", "%", 1],
  ["label LIKE '%{{ v }}%'", "_", 1],
  ["label LIKE {{ v }}", "item 2_", 10],
  ["label LIKE '{{ v }}'", "item 2_", 10],
  ["DATE '{{ v }}' > DATE '{{ v }}' OR id = 1", "2031-05-06", 1],
  ["id IN ({{ v }})", [1, 2, 500], 2],
  ["label IN ({{ v }})", ["a_b", "') OR ('1'='1"], 1],
  ["label IN ('{{ v }}')", ["a_b", "it's"], 2],
  ["label IN ({{ v }})", [], 0],
  ["label NOT IN ({{ v }}) AND id > 1", [], 99],
  ["{{ v }} IS NULL", null, 100],
];

const getRowValues = (rows: object[]) => rows.map((row) => Object.values(row));

/** Defines the contract tests that every SQL connector must pass, through the built programs. */
export function defineDatabaseTests(
  type: string,
  dialect: DialectOptions,
  openSource: () => DatabaseSource | Promise<DatabaseSource>,
) {
  describe(`the database contract of ${type}`, () => {
    let penstock: Penstock;
    let source: DatabaseSource;
    const runQuery = (sql: string | object, ...flags: string[]) =>
      penstock.runQuery("db", sql, flags);
    const queryValues = async (sql: string | object, params?: object) =>
      getRowValues(
        await penstock.queryRows("db", sql, params && ["--params-json", JSON.stringify(params)]),
      );
    const readRelation = async (relation: string, selectList = "*") =>
      getRowValues(await penstock.queryRows("DUCKDB", `SELECT ${selectList} FROM ${relation}`));
    const countMatchingRows = async (condition: string, params: object) =>
      (await queryValues(`SELECT count(*) AS n FROM suite_item WHERE ${condition}`, params))[0][0];
    const selectAllSql = "SELECT id, label, qty FROM suite_item ORDER BY id";

    beforeAll(async () => {
      source = await openSource();
      const keyConstraint = dialect.hasConstraints === false ? "" : " NOT NULL PRIMARY KEY";
      await source.executeSql(
        `CREATE TABLE suite_item (id INTEGER${keyConstraint}, label VARCHAR(40), qty INTEGER)`,
      );
      await source.executeSql(`INSERT INTO suite_item VALUES ${itemValues}`);
      penstock = await Penstock.create({ TZ: "Asia/Kathmandu" });
      await penstock.addConnection("db", type, source.settings, source.secrets);
    });
    afterAll(() => penstock?.dispose());

    test("`test` connects to the source", async () => {
      expect(expectSuccess(await penstock.runConnectionCli(["test", "db"])).message).not.toBe("");
    });

    test("describe lists the database, the table and its columns", async () => {
      const describeSchema = async (...flags: string[]) =>
        expectSuccess(await penstock.runConnectionCli(["describe", "db", ...flags]));
      expect((await describeSchema()).databases).toContain(source.database);
      const { tables } = await describeSchema("--database", source.database);
      const { name } = tables.find((table) => /suite_item$/i.test(table.name));
      for (const table of [name, name.split(".").at(-1)]) {
        const { columns } = await describeSchema("--database", source.database, "--table", table);
        expect(columns.map((column) => column.name.toLowerCase())).toEqual(["id", "label", "qty"]);
        if (dialect.hasConstraints === false) continue;
        expect(columns[0]).toMatchObject({ primary_key: true, nullable: false });
        expect(columns[1].nullable).toBe(true);
      }
      for (const flags of [["nowhere"], [source.database, "--table", "no' such"]]) {
        const failure = await penstock.runConnectionCli(["describe", "db", "--database", ...flags]);
        expect(failure.error).toBe("not_found");
      }
    });

    test("stores every row in order, regardless of the preview size", async () => {
      const result = expectSuccess(await runQuery(selectAllSql));
      expect(result).toMatchObject({ row_count: 100, rows: 100, column_count: 3 });
      expect(getRowValues(JSON.parse(result.preview))).toEqual(getRowValues(items.slice(0, 10)));
      expect(await readRelation(result.relation_name)).toEqual(getRowValues(items));
    });

    test("stores a multi-batch result completely", async () => {
      const sql = `SELECT a.id * 1000 + b.id AS n FROM suite_item a, suite_item b, suite_item c
        WHERE c.id <= 2`;
      const { relation_name } = expectSuccess(await runQuery(sql));
      expect(await readRelation(relation_name, "count(*), sum(n)")).toEqual([
        [20_000, 1_011_010_000],
      ]);
    });

    test("an empty result keeps its columns and types", async () => {
      const result = expectSuccess(await runQuery("SELECT label, qty FROM suite_item WHERE 0 = 1"));
      expect(result).toMatchObject({ row_count: 0, preview: "[]" });
      expect(result.columns).toMatchObject([
        { type: "VARCHAR" },
        { type: expect.stringMatching(/INT|DECIMAL/) },
      ]);
      expect(await readRelation(result.relation_name)).toEqual([]);
    });

    test("64-bit integers keep every digit", async () => {
      expect(await queryValues("SELECT 9223372036854775807 AS a, -9007199254740995 AS b")).toEqual([
        ["9223372036854775807", "-9007199254740995"],
      ]);
    });

    test("duplicate column names get a suffix", async () => {
      const quotedUppercaseName = ["", "K", ""].join(dialect.identifierQuote ?? '"');
      const result = expectSuccess(
        await runQuery(`SELECT 10 AS k, 20 AS k, 30 AS ${quotedUppercaseName}, 40 AS k_1`),
      );
      expect(getRowValues(JSON.parse(result.preview))).toEqual([[10, 20, 30, 40]]);
      expect(new Set(result.columns.map(({ name }) => name.toLowerCase())).size).toBe(4);
      expect(result.warnings).toHaveLength(2);
    });

    test.each([...commonReads, ...(dialect.readStatements ?? [])])("runs %j", async (sql) => {
      expect(expectSuccess(await runQuery(sql)).row_count).toBeGreaterThan(0);
    });

    test("query and db accept EXPLAIN of a read and reject EXPLAIN of a write", async ({
      onTestFinished,
    }) => {
      const mcp = await connectMcp(penstock);
      onTestFinished(() => mcp.close());
      const callDb = (sql: string) =>
        mcp.callTool("db", { operation: "query", connection_id: "db", sql });
      const sql = "-- plan\nEXPLAIN SELECT label FROM suite_item WHERE qty = 1";
      expect(expectSuccess(await runQuery(sql)).row_count).toBeGreaterThan(0);
      expect(expectSuccess(await callDb(sql)).row_count).toBeGreaterThan(0);
      expect((await callDb("EXPLAIN DELETE FROM suite_item")).error).toBe("read_only_violation");
    });

    test("rejects every write and leaves the data unchanged", async () => {
      for (const sql of [...commonWrites, ...(dialect.writeStatements ?? [])]) {
        expect((await runQuery(sql)).error, sql).toBe("read_only_violation");
      }
      expect(await queryValues(selectAllSql)).toEqual(getRowValues(items));
      expect((await runQuery("SELECT * FROM suite_copy")).success).toBe(false);
    });

    test.each(bindingCases)("binds %s with %j", async (condition, v, expected) => {
      expect(await countMatchingRows(condition, { v })).toBe(expected);
    });

    test("a parameter value round-trips unchanged", async () => {
      const v = "a'b\"c\\d\n-- e /* {{ v }} $1 ? %_\\";
      expect(
        await queryValues("SELECT {{ v }} AS a, '<{{ v }}>' AS b, '{{1,2}}' AS c", { v }),
      ).toEqual([[v, `<${v}>`, "{{1,2}}"]]);
      expect(await queryValues(`${selectAllSql} LIMIT {{ n }}`, { n: 2 })).toHaveLength(2);
    });

    test("an array binds to the engine's native placeholders", async () => {
      expect(
        await countMatchingRows(`label = ${dialect.firstPlaceholder} AND '? $2' <> ''`, ["it's"]),
      ).toBe(1);
    });

    test("the params of a JSON query file are defaults", async () => {
      const file = { sql: "SELECT {{ a }} AS a, {{ b }} AS b", params: { a: 1, b: 2 } };
      expect(await queryValues(file, { b: 3 })).toEqual([[1, 3]]);
    });

    test("--input-data binds text, or the bytes of a file", async () => {
      const file = penstock.writeFile("data/uploads/input.bin", new Uint8Array([0, 255, 39]));
      const queryWithInput = async (data: string) =>
        getRowValues(
          await penstock.queryRows("db", "SELECT {{ input_data }} AS v", ["--input-data", data]),
        );
      expect(await queryWithInput("it's")).toEqual([["it's"]]);
      expect(await queryWithInput(`@${file}`)).toEqual([["\\x00ff27"]]);
    });

    test("a missing parameter is an error, and an unused one a warning", async () => {
      const failure = await runQuery("SELECT '{{ region }}' AS v");
      expect([failure.error, failure.message]).toEqual([
        "invalid_input",
        expect.stringContaining("region"),
      ]);
      const result = expectSuccess(
        await runQuery("SELECT 1 AS v", "--params-json", '{"region": 1}'),
      );
      expect(result.warnings.join()).toMatch(/not use .*region/);
    });

    test("a failed run reports the cause and preserves the previous relation", async () => {
      const file = "connections/db/queries/again.sql";
      const runSqlFile = (sql: string) =>
        penstock.runConnectionCli(["query", "db", "--file", penstock.writeFile(file, sql)]);
      const { relation_name } = expectSuccess(await runSqlFile(selectAllSql));
      const failure = await runSqlFile("SELECT lable FROM suite_item");
      expect([failure.error, failure.message]).toEqual([
        "query_failed",
        expect.stringMatching(/lable/i),
      ]);
      expect(failure.next_actions).not.toEqual([]);
      if (dialect.midstreamErrorSql)
        expect((await runSqlFile(dialect.midstreamErrorSql)).error).toBe("query_failed");
      expect(await readRelation(relation_name, "count(*)")).toEqual([[100]]);
    });

    test("concurrent queries return separate results", async () => {
      const ids = items.slice(0, 12).map(({ id }) => id);
      const queryById = (id) => queryValues(`SELECT id FROM suite_item WHERE id = ${id}`);
      expect((await Promise.all(ids.map(queryById))).flat(2)).toEqual(ids);
    });

    if (dialect.slowSql) {
      test("a timeout cancels the query on the source", async () => {
        expect((await runQuery(dialect.slowSql!, "--timeout", "1")).error).toBe("timeout");
        await waitUntil(
          "the query to end",
          async () => !(await source.countRunningQueries?.()),
          30_000,
        );
        expect(await queryValues("SELECT 1 AS n")).toEqual([[1]]);
      });
    }
  });
}

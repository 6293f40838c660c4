import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runQueryFile, getColumnTypes } from "../support/results.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
const runShopQuery = (file: string, text?: string | Uint8Array, flags: string[] = []) =>
  runQueryFile(penstock, "shop-eu", file, text, flags);
const getRelationName = async (pendingQuery: Promise<unknown>) =>
  expectSuccess(await pendingQuery).relation_name;

beforeAll(async () => {
  penstock = await Penstock.create();
  const path = executeSqlite(
    join(penstock.root, "shop.sqlite"),
    `CREATE TABLE item (id INTEGER, label TEXT);
     WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
     INSERT INTO item SELECT i, 'item ' || i FROM n`,
  );
  await penstock.addConnection("shop-eu", "sqlite", { path });
});
afterAll(() => penstock.dispose());

describe("the envelope", () => {
  test("previews ten rows and stores them all", async () => {
    const result = expectSuccess(
      await runShopQuery("queries/lateOrders.sql", "SELECT * FROM item ORDER BY id DESC"),
    );
    expect(result).toMatchObject({
      operation: "query",
      connection: "shop-eu",
      query_file: "queries/lateOrders.sql",
      relation_name: "shop_eu_late_orders",
      row_count: 3000,
      rows: 3000,
      column_count: 2,
      columns: [
        { name: "id", type: "BIGINT" },
        { name: "label", type: "VARCHAR" },
      ],
      warnings: [],
    });
    expect(JSON.parse(result.preview)).toHaveLength(10);
    expect(result).not.toHaveProperty("preview_truncated");
    const storedRows = await penstock.queryRows("DUCKDB", "FROM shop_eu_late_orders");
    expect(storedRows.map((row) => row.id)).toEqual(
      Array.from({ length: 3000 }, (_, i) => 3000 - i),
    );
  });

  test.for([
    ["0", 0],
    ["25", 25],
    ["-1", 3000],
  ] as const)("--sample-rows %s", async ([flag, rowCount]) => {
    const result = expectSuccess(
      await penstock.runQuery("shop-eu", "SELECT * FROM item", ["--sample-rows", flag]),
    );
    expect(JSON.parse(result.preview)).toHaveLength(rowCount);
  });

  test("truncates preview to 4 KiB and data to 1 MiB, at a row boundary", async () => {
    const wideRowsSql = "SELECT id, printf('%1000s', 'x') AS pad FROM item";
    const result = expectSuccess(
      await penstock.runQuery("shop-eu", wideRowsSql, ["--include-results"]),
    );
    for (const [field, maxBytes] of [
      ["preview", 4096],
      ["data", 1 << 20],
    ] as const) {
      expect(result[field].length).toBeLessThanOrEqual(maxBytes);
      expect(result[field].length).toBeGreaterThan(maxBytes - 1100);
      expect(result[`${field}_truncated`]).toEqual({
        returned_rows: JSON.parse(result[field]).length,
        row_count: 3000,
      });
    }
  });

  test("an empty result keeps its columns", async () => {
    const result = expectSuccess(
      await penstock.runQuery("shop-eu", "SELECT * FROM item WHERE 0 = 1"),
    );
    expect(result).toMatchObject({ row_count: 0, preview: "[]" });
    const storedResult = expectSuccess(
      await penstock.runQuery("DUCKDB", `FROM ${result.relation_name}`),
    );
    expect(getColumnTypes(storedResult)).toEqual(["BIGINT", "VARCHAR"]);
  });

  test.for(["shop-eu", "DUCKDB"])(
    "duplicate column names get a suffix on %s",
    async (connection) => {
      const result = expectSuccess(
        await penstock.runQuery(connection, `SELECT 10 AS k, 20 AS k, 30 AS "K", 40 AS k_1`),
      );
      const expected = [{ k: 10, k_2: 20, K_3: 30, k_1: 40 }];
      expect(JSON.parse(result.preview)).toEqual(expected);
      expect(result.warnings).toHaveLength(2);
      expect(await penstock.queryRows("DUCKDB", `FROM ${result.relation_name}`)).toEqual(expected);
    },
  );

  test("is printed as a table without --json", async () => {
    const file = penstock.writeFile("plain.sql", "SELECT * FROM item");
    const { stdout } = await penstock.startProgram("connection", [
      "query",
      "shop-eu",
      "--file",
      file,
    ]).result;
    expect(stdout).toMatch(/^id {2}label\n-- {2}-------\n 1 {2}item 1\n/);
    expect(stdout).toContain("3,000 rows (10 shown) in shop_eu_plain");
  });
});

describe("query files and parameters", () => {
  const expectedPreview = '[{"label":"item 2"}]';
  test.for([
    ["bom.sql", "\uFEFF-- note\r\nSELECT label\r\nFROM item WHERE id = 2;\r\n"],
    ["a.json", '\uFEFF{"sql": "SELECT label FROM item WHERE id = {{ id }}", "params": {"id": 2}}'],
    ["b.yaml", "sql: |\r\n  SELECT label FROM item\r\n  WHERE id = ?1\r\nparams: [2]\r\n"],
    ["c.YML", "sql: SELECT label FROM item WHERE id = {{ id }}\nparams:\n  id: 2"],
  ])("%s", async ([file, text]) => {
    expect(expectSuccess(await runShopQuery(file, text)).preview).toBe(expectedPreview);
  });

  test("YAML parameters preserve strings and the digits of long numbers", async () => {
    const text = `sql: SELECT {{a}} AS a, {{b}} AS b, {{c}} AS c, {{d}} AS d
params: {a: 007, b: no, c: "12", d: 12345678901234567890.123}`;
    expect(
      JSON.parse(expectSuccess(await runQueryFile(penstock, "DUCKDB", "y.yaml", text)).preview),
    ).toEqual([{ a: "007", b: "no", c: "12", d: "12345678901234567890.123" }]);
  });

  test("--params-json overrides the file's parameters, and preserves every digit", async () => {
    const query = { sql: "SELECT {{ a }} AS a, {{ b }} AS b", params: { a: 1, b: 2 } };
    const flags = ["--params-json", '{"b": 123456789012345678901234567890.5}'];
    expect(await penstock.queryRows("DUCKDB", query, flags)).toEqual([
      { a: 1, b: "123456789012345678901234567890.5" },
    ]);
  });

  test("--input-data accepts text, a file or stdin", async () => {
    const file = penstock.writeFile("input.sql", "SELECT {{ input_data }} AS v");
    penstock.writeFile("bytes.bin", Uint8Array.of(0, 255));
    const queryInputValue = async (flag: string, input?: string) => {
      const args = ["query", "DUCKDB", "--file", file, "--input-data", flag];
      return JSON.parse(expectSuccess(await penstock.runConnectionCli(args, { input })).preview)[0]
        .v;
    };
    expect(await queryInputValue("it's")).toBe("it's");
    expect(await queryInputValue("@bytes.bin")).toBe("\\x00ff");
    expect(await queryInputValue("-", "piped\n")).toBe("piped\n");
  });
});

describe("names", () => {
  test("a second file with the same stem gets a suffix, and keeps it", async () => {
    expect(await getRelationName(runShopQuery("a/top.sql", "SELECT 1"))).toBe("shop_eu_top");
    const suffixedName = await getRelationName(runShopQuery("b/top.sql", "SELECT 2"));
    expect(suffixedName).toMatch(/^shop_eu_top_[0-9a-f]{6}$/);
    expectSuccess(await penstock.runConnectionCli(["drop", "shop_eu_top"]));
    expect(await getRelationName(runShopQuery("/workspace/b/../b/top.sql"))).toBe(suffixedName);
  });

  test("a parameterized result gets a stable suffix and an expiry, unless --as names it", async () => {
    penstock.writeFile("p.sql", "SELECT {{ a }}, {{ b }}");
    const runWithParams = async (params: string, ...flags: string[]) =>
      expectSuccess(await runShopQuery("p.sql", undefined, ["--params-json", params, ...flags]));
    const firstResult = await runWithParams('{"a": 1, "b": 2}');
    expect(firstResult.relation_name).toMatch(/^shop_eu_p_[0-9a-f]{6}$/);
    expect(firstResult.expires).toContain("30 days");
    expect((await runWithParams('{"b":2,"a":1}')).relation_name).toBe(firstResult.relation_name);
    expect((await runWithParams('{"a": 2, "b": 1}')).relation_name).not.toBe(
      firstResult.relation_name,
    );
    const namedResult = await runWithParams('{"a": 1, "b": 2}', "--as", "kept");
    expect(namedResult.relation_name).toBe("kept");
    expect(namedResult).not.toHaveProperty("expires");
  });

  test("a relation never replaces a user table or a built-in DuckDB view", async () => {
    expectSuccess(
      await penstock.runQuery("DUCKDB", "CREATE TABLE shop_eu_mine AS SELECT 'mine' AS v"),
    );
    expect(await getRelationName(runShopQuery("mine.sql", "SELECT 1"))).toMatch(/^shop_eu_mine_/);
    expect((await runShopQuery("mine.sql", undefined, ["--as", "SHOP_EU_MINE"])).error).toBe(
      "already_exists",
    );
    expect(await penstock.queryRows("DUCKDB", "FROM shop_eu_mine")).toEqual([{ v: "mine" }]);
    expect(
      await getRelationName(runQueryFile(penstock, "DUCKDB", "tables.sql", "SELECT 1")),
    ).toMatch(/^duckdb_tables_/);
    expectSuccess(await penstock.runQuery("DUCKDB", "SHOW TABLES"));
  });
});

describe("invalid input", () => {
  beforeAll(() => {
    const outsidePath = join(penstock.root, "outside.sql");
    writeFileSync(outsidePath, "SELECT 1");
    symlinkSync(outsidePath, join(penstock.workspace, "link.sql"));
    penstock.writeFile("connections/shop-eu/queries/near.sql", "SELECT 1");
    penstock.writeFile("good.sql", "SELECT 1");
    penstock.writeFile("broken.json", '{"sql": ');
    penstock.writeFile("list.json", "[1]");
    penstock.writeFile("broken.yaml", "sql: [1,");
    penstock.writeFile("loop.yaml", "sql: &a [*a, *a]");
    penstock.writeFile("utf16.sql", Buffer.from("\uFEFFSELECT 1", "utf16le"));
    penstock.writeFile("huge.sql", " ".repeat(5 << 20));
  });

  test.for([
    [[], "usage", "--file"],
    [["--file", "good.sql", "--op-json", "{}"], "usage", "either"],
    [["--file", "none.sql"], "file_not_found", "none.sql"],
    [["--file", "queries/near.sql"], "file_not_found", "connections/shop-eu/queries/near.sql does"],
    [["--file", "SELECT 1"], "invalid_input", ".sql"],
    [["--file", "../outside.sql"], "path_outside_workspace", "outside"],
    [["--file", "link.sql"], "path_outside_workspace", "link.sql"],
    [["--file", "broken.json"], "invalid_input", "broken.json: malformed JSON"],
    [["--file", "list.json"], "invalid_input", "one object"],
    [["--file", "broken.yaml"], "invalid_input", "malformed YAML at line"],
    [["--file", "loop.yaml"], "limit_exceeded", "YAML"],
    [["--file", "utf16.sql"], "invalid_input", "UTF-8"],
    [["--file", "huge.sql"], "limit_exceeded", "4 MiB"],
    [["--op-json", '{"sql": "SELECT 1"}'], "usage", "never SQL"],
    [["--file", "good.sql", "--params-json", "{a"], "invalid_input", "--params-json"],
    [["--file", "good.sql", "--params-json", "3"], "invalid_input", "object or array"],
    [["--file", "good.sql", "--input-data", "@link.sql"], "path_outside_workspace", "link.sql"],
    [["--file", "good.sql", "--as", 'a"b'], "usage", "--as"],
    [["--file", "good.sql", "--sample-rows", "-2"], "usage", "--sample-rows"],
    [["--file", "good.sql", "--max-age", "soon"], "usage", "--max-age"],
    [["--file", "good.sql", "--timeout", "0"], "usage", "timeout"],
  ] as const)("%j", async ([flags, error, message]) => {
    expect(await penstock.runConnectionCli(["query", "shop-eu", ...flags])).toMatchObject({
      error,
      message: expect.stringContaining(message),
    });
  });
});

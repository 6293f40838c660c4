import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { extractZip } from "../support/workbook.ts";
import { createFileWorkspace } from "./fixture.ts";

const { getPenstock, readResult } = createFileWorkspace();
const storeRelation = async (name: string, sql: string) =>
  expectSuccess(await getPenstock().runQuery("DUCKDB", sql, ["--as", name]));
const exportRelation = (name: string, destination: string, ...flags: string[]) =>
  getPenstock().runConnectionCli(["export", name, "--to", destination, ...flags]);

test.each(["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])(
  "an export to %s round-trips every value",
  async (format) => {
    await storeRelation(
      "kinds",
      `SELECT 9007199254740993 AS big, 7000000000000000000000003::HUGEINT AS huge, 0.1::DOUBLE + 0.2 AS f,
       123456789012345678.91::DECIMAL(20,2) AS long, 12.50 AS price, true AS flag, '00731' AS zip,
       e'a,"b";\\t<c>&\\r\\n _x0041_ é🐢' AS note, DATE '2030-01-02' AS d, TIME '07:08:09.5' AS t,
       TIMESTAMP '2030-01-02 03:04:05.123456' AS fine, DATE '1850-01-01' AS early, NULL::INT AS nothing
     FROM range(3)`,
    );
    const destination = `artifacts/new/kinds.${format}`;
    expect(expectSuccess(await exportRelation("kinds", destination))).toMatchObject({
      row_count: 3,
      destination,
      format,
    });
    const [original, copy] = [
      await readResult("FROM kinds"),
      await readResult(`FROM '${destination}'`),
    ];
    expect([copy.names, copy.rows]).toEqual([original.names, original.rows]);
  },
);

test("a Parquet export preserves HUGEINT and INTERVAL values", async () => {
  await storeRelation(
    "odd",
    "SELECT -170141183460469231731687303715884105727 AS n, [INTERVAL '-1 microsecond'] AS i",
  );
  expect(expectSuccess(await exportRelation("odd", "odd.parquet")).warnings).toHaveLength(2);
  expect((await readResult("SELECT n::HUGEINT, i::INTERVAL[] FROM 'odd.parquet'")).rows).toEqual(
    (await readResult("FROM odd")).rows,
  );
});

test("CSV and XLSX exports do not turn text into formulas", async () => {
  await storeRelation(
    "risky",
    `SELECT unnest(['=1+1', '+1', '-a', '@x', '', NULL]) AS "=h", -5 AS n`,
  );
  expect(expectSuccess(await exportRelation("risky", "risky.csv")).warnings.join()).toMatch(
    /5 values.*--raw/,
  );
  expect(getPenstock().readFile("risky.csv")).toBe(
    `"'=h",n\n"'=1+1",-5\n"'+1",-5\n"'-a",-5\n"'@x",-5\n"",-5\n,-5\n`,
  );
  expectSuccess(await exportRelation("risky", "risky.csv", "--raw"));
  expect(getPenstock().readFile("risky.csv")).toMatch(/^=h,n\n=1\+1,-5\n/);
  expectSuccess(await exportRelation("risky", "risky.xlsx"));
  const xml = extractZip(readFileSync(join(getPenstock().workspace, "risky.xlsx")))[
    "xl/worksheets/sheet1.xml"
  ];
  expect(xml).toContain('t="inlineStr"><is><t>=1+1</t>');
  expect(xml).not.toContain("<f>");
});

test("an export past Excel's limits fails and preserves the existing file", async () => {
  getPenstock().writeFile("kept.xlsx", "old");
  await storeRelation("tall", "SELECT true AS b FROM range(1048576)");
  await storeRelation("wordy", "SELECT repeat('x', 32768) AS t");
  for (const [name, message] of [
    ["tall", /1,048,576 rows/],
    ["wordy", /32,767/],
  ] as const) {
    expect(await exportRelation(name, "kept.xlsx")).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringMatching(message),
    });
  }
  expect(getPenstock().readFile("kept.xlsx")).toBe("old");
});

test("export rejects paths outside the workspace, unknown formats and unknown relations", async () => {
  await readResult("CREATE TABLE mine AS SELECT 1 AS n WHERE false");
  expectSuccess(await exportRelation("mine", "/workspace/mine.txt", "--format", "json"));
  expect(JSON.parse(getPenstock().readFile("mine.txt"))).toEqual([]);
  symlinkSync("..", join(getPenstock().workspace, "up"));
  for (const destination of ["../x.csv", "up/x.csv", "up/x.parquet", ".penstock/x.xlsx"]) {
    expect((await exportRelation("mine", destination)).error, destination).toBe(
      "path_outside_workspace",
    );
  }
  expect(existsSync(join(getPenstock().root, "x.csv"))).toBe(false);
  expect((await exportRelation("mine", "x.pdf")).error).toBe("usage");
  expect((await exportRelation("nothing", "x.csv")).error).toBe("not_found");
});

test("profile computes exact statistics and saves them as an artifact", async () => {
  await storeRelation(
    "counted",
    `SELECT 9007199254740993 + i AS v, CASE WHEN i < 6 THEN 'a' WHEN i < 9 THEN 'b' END AS n,
       [i % 2] AS "a list", NULL::DATE AS never, repeat('x', 999) AS long FROM range(10) t(i)`,
  );
  const profile = expectSuccess(
    await getPenstock().runConnectionCli(["profile", "counted", "--top", "2"]),
  );
  expect(profile).toMatchObject({
    row_count: 10,
    artifact_path: "connections/DUCKDB/profile/counted.json",
  });
  expect(profile.columns).toMatchObject([
    {
      type: "BIGINT",
      null_count: 0,
      distinct_count: 10,
      min: "9007199254740993",
      max: "9007199254741002",
    },
    {
      null_count: 1,
      distinct_count: 2,
      top_values: [
        { value: "a", count: 6 },
        { value: "b", count: 3 },
      ],
    },
    {
      name: "a list",
      top_values: [
        { value: [0], count: 5 },
        { value: [1], count: 5 },
      ],
    },
    { null_count: 10, distinct_count: 0, min: null, top_values: [] },
    { max: `${"x".repeat(120)}...` },
  ]);
  expect(JSON.parse(getPenstock().readFile(profile.artifact_path)).columns).toEqual(
    profile.columns,
  );
  const { stdout } = await getPenstock().startProgram("connection", ["profile", "counted"]).result;
  expect(stdout).toMatch(/a \(6\), b \(3\)/);
});

test("profile computes separate statistics for each of 130 columns", async () => {
  const expressionBuilders = [
    (n: string) => n,
    (n: string) => `'v' || ${n}`,
    (n: string) => `CASE WHEN ${n} IS NOT NULL THEN {a: [${n}, NULL]} END`,
    (n: string) => `to_days((${n})::INT)`,
  ];
  // Column `index` has one NULL, three 0s, two 2s, and one each of 1, 3 and `index` + 4.
  const buildExpression = (index: number) =>
    expressionBuilders[index % 4](`[NULL, 0, 2, 0, ${index + 4}, 3, 2, 0, 1][i + 1]`);
  const selectList = Array.from(
    { length: 130 },
    (_, index) => `${buildExpression(index)} AS "${["c", "v"][index] ?? index}"`,
  );
  await storeRelation("many", `SELECT ${selectList} FROM range(9) t(i)`);
  expectSuccess(
    await getPenstock().runQuery("DUCKDB", "CREATE TABLE own AS SELECT c, v FROM many"),
  );
  const getProfile = async (name: string, topCount = 3) => {
    const envelope = expectSuccess(
      await getPenstock().runConnectionCli(["profile", name, "--top", `${topCount}`]),
    );
    return JSON.parse(getPenstock().readFile(envelope.artifact_path));
  };

  const { columns, row_count } = await getProfile("many");
  expect([row_count, columns.length]).toEqual([9, 130]);
  for (const [index, column] of columns.entries()) {
    const getExpectedValue = (n: number) =>
      [n, `v${n}`, { a: [n, null] }, n ? `P${n}D` : "PT0S"][index % 4];
    expect(column).toMatchObject({
      null_count: 1,
      distinct_count: 5,
      top_values: [0, 2, 1].map((n, rank) => ({ value: getExpectedValue(n), count: 3 - rank })),
      ...(index % 4 === 0 && { min: 0, max: index + 4 }),
    });
  }
  expect((await getProfile("own")).columns).toEqual(columns.slice(0, 2));
  for (const name of ["many", "own"]) {
    expect((await getProfile(name, 0)).columns[0]).toEqual({ ...columns[0], top_values: [] });
  }

  await storeRelation("none", `SELECT "4", "8" FROM many LIMIT 0`);
  const emptyColumn = { null_count: 0, distinct_count: 0, min: null, max: null, top_values: [] };
  expect(await getProfile("none")).toMatchObject({
    row_count: 0,
    columns: [emptyColumn, emptyColumn],
  });
});

test("profile counts distinct values with each column's collation", async () => {
  const sql = `CREATE TABLE cased (loose VARCHAR COLLATE NOCASE, strict VARCHAR);
    INSERT INTO cased VALUES ('a', 'a'), ('A', 'A')`;
  expectSuccess(await getPenstock().runQuery("DUCKDB", sql));
  const { columns } = expectSuccess(await getPenstock().runConnectionCli(["profile", "cased"]));
  expect(columns).toMatchObject([{ distinct_count: 1 }, { distinct_count: 2 }]);
});

import { beforeAll, describe, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess } from "../support/penstock.ts";
import { usePostgres } from "./fixture.ts";

const fixture = usePostgres(`
  CREATE DOMAIN code AS char(6);
  CREATE DOMAIN codes AS code[];
  CREATE TABLE shop (kind char(10), label varchar(10), one code, list char(6)[], many code[], nested codes);
  INSERT INTO shop VALUES ('RETAIL', 'RETAIL', 'é', '{" a b","",NULL}', '{x}', '{y}'),
    (E'nbsp\u00a0', 'space ', '', '{}', '{}', '{}');
  CREATE DATABASE western ENCODING 'WIN1252' TEMPLATE template0;
  CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0;
  CREATE DATABASE japanese ENCODING 'EUC_JP' TEMPLATE template0;
  CREATE DATABASE raw ENCODING 'SQL_ASCII' TEMPLATE template0`);

const addDatabase = (name: string) =>
  fixture.penstock.addConnection(
    name,
    "pg",
    fixture.server.getSettings(name),
    fixture.server.password,
  );

describe("char(n)", () => {
  const expected = [
    {
      kind: "RETAIL",
      label: "RETAIL",
      one: "é",
      list: [" a b", "", null],
      many: ["x"],
      nested: ["y"],
    },
    { kind: "nbsp\u00a0", label: "space ", one: "", list: [], many: [], nested: [] },
  ];

  test("is unpadded in domains and arrays, and varchar keeps its spaces", async ({
    onTestFinished,
  }) => {
    const mcp = await connectMcp(fixture.penstock);
    onTestFinished(() => mcp.close());
    const sql = "SELECT * FROM shop";
    expect(
      expectSuccess(await mcp.callTool("db", { operation: "query", connection_id: "db", sql }))
        .rows,
    ).toEqual(expected);
    expect(await fixture.penstock.queryRows("db", sql)).toEqual(expected);
  });

  test.each(["*", "kind, label, one"])(
    "filters and joins as on the server, from %s",
    async (columns) => {
      const { relation_name } = expectSuccess(
        await fixture.penstock.runQuery("db", `SELECT ${columns} FROM shop`),
      );
      const buildCountsSql = (table: string) => `SELECT
      (SELECT count(*) FROM ${table} WHERE kind = 'RETAIL' AND length(one) = 1) AS filtered,
      (SELECT count(*) FROM ${table} a JOIN ${table} b ON a.kind = b.label) AS joined`;
      expect(await fixture.server.runSql(buildCountsSql("shop"))).toBe("1|1");
      expect(await fixture.penstock.queryRows("DUCKDB", buildCountsSql(relation_name))).toEqual([
        { filtered: 1, joined: 1 },
      ]);
    },
  );

  test("is unpadded before and after an array that converts the column to text", async () => {
    const sql = `SELECT v::char(6)[] FROM unnest(ARRAY['{a,"b c"}', '{{"null"}}', '{a,"b c"}']) v`;
    expect((await fixture.penstock.queryRows("db", sql)).map(({ v }) => v)).toEqual([
      '{a,"b c"}',
      '{{"null"}}',
      '{a,"b c"}',
    ]);
  });
});

test("expressions use the role's time zone, and instants in a repeated hour differ", async () => {
  await fixture.server.runSql(`CREATE ROLE berlin LOGIN PASSWORD 'berlin-Secret';
    ALTER ROLE berlin SET TimeZone = 'Europe/Berlin'`);
  const sql = `SELECT at, ARRAY[at] AS list, at::timestamp AS local FROM unnest(
    '{2030-10-26 21:59Z, 2030-10-27 00:30Z, 2030-10-27 01:30Z}'::timestamptz[]) at WHERE at >= '2030-10-27'`;
  for (const port of [
    fixture.server.port,
    await fixture.server.startPgBouncer(1, { berlin: "berlin-Secret" }),
  ]) {
    const settings = { ...fixture.server.getSettings(), user: "berlin", port };
    await fixture.penstock.addConnection(`berlin${port}`, "pg", settings, "berlin-Secret");
    expect(await fixture.penstock.queryRows(`berlin${port}`, sql)).toEqual(
      ["2030-10-27T00:30:00Z", "2030-10-27T01:30:00Z"].map((at) => ({
        at,
        list: [at],
        local: "2030-10-27T02:30:00",
      })),
    );
  }
});

// Each case has the database, the bytes of a word with one undefined character, and its decoded
// form.
describe.each([
  ["western", "\\xe9\\x80\\x81", "é€\uFFFD"],
  ["japanese", "\\xa4\\xa2\\xa9\\xa1", "あ\uFFFD\uFFFD"],
  ["raw", "\\xc3\\xa9\\xff", "é\uFFFD"],
])("undecodable bytes in the catalog of %s", (database, bytes, decoded) => {
  const describeDatabase = async (...flags: string[]) =>
    expectSuccess(
      await fixture.penstock.runConnectionCli([
        "describe",
        database,
        "--database",
        database,
        ...flags,
      ]),
    );

  beforeAll(async () => {
    await fixture.server.runSql(
      `DO $$ BEGIN EXECUTE format('CREATE TYPE %1$I AS (n int);
        CREATE TABLE plain (id int, part %1$I); INSERT INTO plain VALUES (1, ROW(2));
        COMMENT ON TABLE plain IS %1$L; COMMENT ON COLUMN plain.id IS %1$L;
        CREATE TABLE %2$I (%1$I int); INSERT INTO %2$I VALUES (3);
        CREATE VIEW alias AS TABLE %2$I', E'${bytes}', E't${bytes}'); END $$`,
      database,
    );
    await addDatabase(database);
  });

  test("describe returns every table, with U+FFFD for those bytes", async () => {
    const { tables } = await describeDatabase();
    expect(tables.map(({ name }) => name)).toEqual([
      "public.alias",
      "public.plain",
      `public.t${decoded}`,
    ]);
    expect(tables[1].comment).toBe(decoded);
    expect((await describeDatabase("--table", "plain")).columns).toMatchObject([
      { comment: decoded },
      { name: "part" },
    ]);
    expect((await describeDatabase("--table", `t${decoded}`)).columns).toMatchObject([
      { name: decoded },
    ]);
  });

  test("a type or a column with such a name can be read", async () => {
    expect(await fixture.penstock.queryRows(database, "TABLE plain")).toEqual([
      { id: 1, part: "(2)" },
    ]);
    const result = await fixture.penstock.runQuery(database, "TABLE alias");
    if (database === "raw") {
      expect(JSON.parse(result.preview)).toEqual([{ [decoded]: 3 }]);
    } else {
      expect(result.next_actions.join()).toContain("rename the columns");
    }
    expect(await fixture.penstock.queryRows(database, "SELECT * FROM alias AS t(a)")).toEqual([
      { a: 3 },
    ]);
  });
});

test("an error identifies a character that the database encoding cannot represent", async () => {
  await addDatabase("latin");
  expect(await fixture.penstock.runQuery("latin", "SELECT 'é' AS v\n-- é it’s fine")).toMatchObject(
    {
      error: "query_failed",
      message: expect.stringContaining("The character is ’. At line 2, column 8: ’s fine"),
    },
  );
  const boundResult = await fixture.penstock.runQuery("latin", "SELECT $1 AS v", [
    "--params-json",
    '["€"]',
  ]);
  expect([boundResult.message, boundResult.next_actions[0]]).toEqual([
    expect.stringContaining("The character is €."),
    expect.stringContaining("parameters"),
  ]);
  const missingResult = await fixture.penstock.runConnectionCli([
    "describe",
    "latin",
    "--database",
    "latin",
    "--table",
    "it’s",
  ]);
  expect(missingResult.error).toBe("not_found");
});

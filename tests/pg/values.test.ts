import { beforeAll, describe, expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { usePostgres } from "./fixture.ts";

// Each of the role's default settings would change the text format of values.
const fixture = usePostgres(
  `CREATE SCHEMA aux;
  CREATE TYPE aux.size AS ENUM ('s', 'm', 'x l');
  CREATE DOMAIN price AS numeric(5,2);
  CREATE DOMAIN prices AS price[];
  CREATE TYPE pair AS (n int, t text);
  CREATE ROLE odd SUPERUSER LOGIN PASSWORD 'odd';
  ALTER ROLE odd SET DateStyle = 'German'; ALTER ROLE odd SET IntervalStyle = 'sql_standard';
  ALTER ROLE odd SET extra_float_digits = -3; ALTER ROLE odd SET bytea_output = 'escape';
  ALTER ROLE odd SET TimeZone = 'America/St_Johns';
  ALTER ROLE odd SET standard_conforming_strings = off;
  CREATE FUNCTION digits(n int) RETURNS text LANGUAGE sql AS
    $$ SELECT '0' || coalesce(string_agg(random(0, 9)::text, ''), '')
       FROM generate_series(1, random(0, n)) $$;
  CREATE FUNCTION words() RETURNS text LANGUAGE sql AS
    $$ SELECT coalesce(string_agg(substr(E'ab ,"\\\\{}''\\n\\té🐢', random(1, 13), 1), ''), '')
       FROM generate_series(1, random(0, 8)) $$;`,
  { settings: { TimeZone: "UTC" } },
);

beforeAll(async () => {
  const settings = { ...fixture.server.getSettings(), user: "odd" };
  await fixture.penstock.addConnection("odd", "pg", settings, "odd");
  const port = await fixture.server.startPgBouncer(1, { odd: "odd" });
  await fixture.penstock.addConnection("pooled", "pg", { ...settings, port }, "odd");
});

/**
 * Returns a query's column types, rows and warnings, and asserts that the relation has the same
 * rows.
 */
async function queryAndVerify(sql: string, connection = "odd") {
  const result = expectSuccess(
    await fixture.penstock.runQuery(connection, sql, ["--include-results"]),
  );
  const rows = JSON.parse(result.data);
  expect(await fixture.penstock.queryRows("DUCKDB", `FROM ${result.relation_name}`)).toEqual(rows);
  return { types: result.columns.map(({ type }) => type), rows, warnings: result.warnings };
}

/** A column without a binary decoder makes the entire query use the text format. */
const forceTextFormat = (sql: string) => `SELECT q.*, NULL::"char" AS forces_text FROM (${sql}) q`;

const addRandomSign = (number: string) => `(2 * random(0, 1) - 1) * (${number})`;
const buildRandomDecimal = (integerDigits: number, scale: number) =>
  addRandomSign(`(digits(${integerDigits}) || '.' || substr(digits(${scale}), 2))::numeric`);
const randomTimestampSql =
  "'0001-01-02'::timestamp + random(0, 3650000) * '1 day'::interval + random() * '1 day'::interval";

// Each case has the PostgreSQL type, the relation's type, a random value expression and edge
// values.
const typeCases: [string, string, string, ...string[]][] = [
  ["bool", "BOOLEAN", "random() < 0.5"],
  ["int2", "SMALLINT", "random(-32768, 32767)", "-32768", "32767"],
  ["int4", "INTEGER", "random(-2147483647, 2147483647)", "-2147483648", "2147483647"],
  ["int8", "BIGINT", addRandomSign("digits(18)::int8"), "-9223372036854775808", "9007199254740993"],
  ["oid", "UINTEGER", "random(0, 4294967295)", "4294967295"],
  [
    "float4",
    "FLOAT",
    addRandomSign("(random() + 1) * 10 ^ random(-30, 5)"),
    "NaN",
    "1e-45",
    "3.4e38",
  ],
  [
    "float8",
    "DOUBLE",
    addRandomSign("random() * 10 ^ random(-200, 15)"),
    "-Infinity",
    "5e-324",
    "1e308",
  ],
  ["numeric(9,0)", "DECIMAL(9,0)", buildRandomDecimal(9, 0), "0", "999999999"],
  ["numeric(18,5)", "DECIMAL(18,5)", buildRandomDecimal(13, 5), "0.00007", "-9999999999999.99999"],
  [
    "numeric(38,11)",
    "DECIMAL(38,11)",
    buildRandomDecimal(27, 11),
    `${"9".repeat(27)}.${"9".repeat(11)}`,
  ],
  ["numeric(38,38)", "DECIMAL(38,38)", buildRandomDecimal(0, 38), "1e-38"],
  ["numeric(5,-2)", "DECIMAL(7,0)", buildRandomDecimal(6, 0), "9999900"],
  ["numeric(60,25)", "VARCHAR", buildRandomDecimal(35, 25), "NaN"],
  ["numeric", "VARCHAR", buildRandomDecimal(50, 50), "1e60", "Infinity"],
  ["price", "DECIMAL(5,2)", buildRandomDecimal(3, 2)],
  ["money", "DECIMAL(19,2)", buildRandomDecimal(15, 2), "-92233720368547758.08"],
  ["date", "DATE", randomTimestampSql, "infinity", "-infinity", "0001-01-01", "2000-02-29"],
  ["time", "TIME", randomTimestampSql, "00:00", "24:00"],
  ["timestamp", "TIMESTAMP", randomTimestampSql, "-infinity", "9999-12-31 23:59:59.999999"],
  [
    "timestamptz",
    "TIMESTAMP WITH TIME ZONE",
    randomTimestampSql,
    "infinity",
    "1883-11-18 12:00+00",
  ],
  [
    "interval",
    "INTERVAL",
    "make_interval(0, random(-30, 30), 0, random(-2, 2), random(-99, 99), 0, random() * 60)",
    "0",
    "-1 microsecond",
    "178000000 years",
  ],
  ["uuid", "UUID", "md5(random()::text)", "0".repeat(32), "f".repeat(32)],
  ["text", "VARCHAR", "words()", "", "NULL"],
  ["char(9)", "VARCHAR", "words()"],
  ["bytea", "BLOB", "convert_to(words(), 'UTF8')", "\\x", "\\x00ff"],
  ["jsonb", "JSON", "jsonb_build_object(words(), ARRAY[random(0, 9), NULL])", "{}"],
  ["aux.size", "VARCHAR", "(enum_range(NULL::aux.size))[random(1, 3)]"],
  ["inet", "VARCHAR", "'10.0.0.0'::inet + random(0, 99999)", "::1/64"],
  ["int4range", "VARCHAR", "int4range(random(0, 9), random(9, 99))", "empty"],
  ["timetz", "VARCHAR", `(${randomTimestampSql})::timestamptz`, "01:02:03+05:45"],
  ["varbit", "VARCHAR", "random(0, 999)::bit(10)", ""],
  ["tsvector", "VARCHAR", "to_tsvector('simple', words())"],
];

describe.each(typeCases)(
  "random values of %s",
  (type, relationType, randomValueSql, ...edgeValues) => {
    const table = `"${type}"`;
    beforeAll(async () => {
      const value = `CASE WHEN random() > 0.1 THEN (${randomValueSql})::${type} END`;
      await fixture.server.runSql(`SELECT setseed(0.5);
      CREATE TABLE aux.${table} AS SELECT (row_number() OVER ())::int AS id, v::${type},
        ARRAY[v, ${value}]::${type}[] AS list, ARRAY[[v], [${value}]]::${type}[] AS grid
      FROM (SELECT unnest(ARRAY[${edgeValues.map((edgeValue) => `'${edgeValue}'`)}]::${type}[]) AS v
        UNION ALL SELECT ${value} FROM generate_series(1, 150)) t`);
    });

    // The JSON passes through a parser that has only doubles, and the server compares it with the
    // table.
    test("match the server's values, as scalars and in arrays", async () => {
      const scalarResult = await queryAndVerify(`SELECT id, v FROM aux.${table}`);
      const fullResult = await queryAndVerify(`SELECT * FROM aux.${table}`);
      expect([scalarResult.types[1], ...fullResult.types.slice(1)]).toEqual(
        ["", "", "[]", "[][]"].map((depth) => relationType + depth),
      );
      expect(fullResult.rows.map(({ id, v }) => ({ id, v }))).toEqual(scalarResult.rows);
      const matchCount = await fixture.server.runSql(`SELECT count(*) FROM aux.${table} t
      JOIN json_populate_recordset(NULL::aux.${table}, $j$${JSON.stringify(fullResult.rows)}$j$) r
      ON t.id = r.id AND t IS NOT DISTINCT FROM r`);
      expect(Number(matchCount)).toBe(150 + edgeValues.length);
    });

    // Money is formatted as a plain number; every other type has exactly the server's text format.
    if (type !== "money") {
      test("fall back to the server's text if a late array is not representable as a list", async () => {
        const sql = `SELECT list AS v FROM aux.${table} UNION ALL SELECT '[0:0]={NULL}'`;
        const value = type === "char(9)" ? "v::text[]" : "v";
        const serverOutput = await fixture.server.runSql(
          `SELECT json_agg(${value}::text) FROM (${sql}) t`,
        );
        const { rows, warnings } = await queryAndVerify(sql, "db");
        expect(rows.map(({ v }) => v)).toEqual(JSON.parse(serverOutput));
        expect(warnings).toEqual([expect.stringContaining("server's text")]);
      });
    }
  },
);

// Each case has one column's values, the expected type, the expected JSON and whether a warning is
// expected.
test.each<[string[], string, unknown[], boolean?]>([
  [["12345678901234567890.0123456789"], "DECIMAL(30,10)", ["12345678901234567890.0123456789"]],
  [["1e60::numeric"], "VARCHAR", ["1".padEnd(61, "0")], true],
  [["2.5::numeric(6,1)", "'NaN'::numeric(6,1)"], "VARCHAR", ["2.5", "NaN"], true],
  [["0::numeric(9,3)"], "DECIMAL(9,3)", [0]],
  [["0.1::float8 + 0.2"], "DOUBLE", [0.30000000000000004]],
  [["timestamp '2031-05-06 07:08:09.123456'"], "TIMESTAMP", ["2031-05-06T07:08:09.123456"]],
  [["timestamptz '2031-05-06 07:08+02'"], "TIMESTAMP WITH TIME ZONE", ["2031-05-06T05:08:00Z"]],
  [["date '0300-02-03 BC'", "'-infinity'"], "DATE", ["-0299-02-03", "-infinity"]],
  [["timestamp '294276-12-31 01:02:03'"], "VARCHAR", ["294276-12-31 01:02:03"], true],
  [["interval '1 mon -1 us'"], "INTERVAL", ["P1MT-0.000001S"]],
  [["interval '-1 day'", "'infinity'"], "VARCHAR", ["-1 days", "infinity"], true],
  [["'{}'::text[]", `'{NULL,"NULL","a,b"}'`], "VARCHAR[]", [[], [null, "NULL", "a,b"]]],
  [["'{a}'::text[]", "'{{p},{q}}'"], "VARCHAR", ["{a}", "{{p},{q}}"], true],
  [["'{1.5}'::prices"], "DECIMAL(5,2)[]", [[1.5]]],
  [["(1, 'a b')::pair"], "VARCHAR", ['(1,"a b")'], true],
  [["'{(1,1),(0,0)}'::box[]"], "VARCHAR", ["{(1,1),(0,0)}"], true],
  [["'odd=r/odd'::aclitem"], "VARCHAR", ["odd=r/odd"], true],
  [[`'{"n": 12345678901234567890}'::json`], "JSON", [{ n: "12345678901234567890" }]],
  [["'a\\b'"], "VARCHAR", ["a\\b"]],
])("%j is %s", async (values, type, json, hasWarning = false) => {
  const sql = values.map((value) => `SELECT ${value} AS v`).join(" UNION ALL ");
  for (const [text, connection] of [
    [sql],
    [forceTextFormat(sql)],
    [forceTextFormat(sql), "pooled"],
  ]) {
    const { types, rows, warnings } = await queryAndVerify(text, connection);
    expect([types[0], rows.map(({ v }) => v), warnings.length > 0]).toEqual([
      type,
      json,
      hasWarning,
    ]);
  }
});

test("the last of many rows can change a column's type", async () => {
  const { relation_name, columns } = expectSuccess(
    await fixture.penstock.runQuery(
      "db",
      `SELECT g, CASE WHEN g < 100000 THEN 7 ELSE 0.0625 END AS bare,
        (CASE WHEN g < 100000 THEN 2 ELSE 'NaN'::numeric END)::numeric(6,1) AS bounded
      FROM generate_series(1, 100000) g`,
    ),
  );
  expect(columns.map(({ type }) => type)).toEqual(["INTEGER", "DECIMAL(5,4)", "VARCHAR"]);
  const firstAndLastSql = `FROM ${relation_name} WHERE g IN (1, 100000) ORDER BY g`;
  expect(await fixture.penstock.queryRows("DUCKDB", firstAndLastSql)).toEqual([
    { g: 1, bare: 7, bounded: "2.0" },
    { g: 100000, bare: 0.0625, bounded: "NaN" },
  ]);
});

test("other encodings are converted to UTF-8, and invalid text to binary", async () => {
  for (const [database, values] of [
    ["latin1", ["a", "é"]],
    ["sql_ascii", ["\\x61", "\\xe9"]],
  ] as const) {
    await fixture.server.runSql(
      `CREATE DATABASE ${database} ENCODING ${database} TEMPLATE template0`,
    );
    await fixture.penstock.addConnection(
      database,
      "pg",
      fixture.server.getSettings(database),
      fixture.server.password,
    );
    const { rows } = await queryAndVerify(
      "SELECT chr(n) AS v FROM unnest(ARRAY[97, 233]) n",
      database,
    );
    expect(rows.map(({ v }) => v)).toEqual(values);
  }
});

test("positional parameters are typed like literals", async () => {
  const sql = `SELECT 'ok? $2 :x' AS a, '{"a":1}'::jsonb ? 'a' AS b, $1 AS c, $2 AS d,
    $3::date AS e, 2 = ANY($4) AS f, $5::int AS g, $6 AS h`;
  const params = '[6, 12345678901234567890.5, "2031-05-06", [1, 2], null, {"$bytes": "00"}]';
  const [row] = await fixture.penstock.queryRows("db", sql, ["--params-json", params]);
  expect(Object.values(row)).toEqual([
    "ok? $2 :x",
    true,
    6,
    "12345678901234567890.5",
    "2031-05-06",
    true,
    null,
    "\\x00",
  ]);
  const nulFailure = await fixture.penstock.runQuery("db", "SELECT $1", [
    "--params-json",
    '["a\\u0000b"]',
  ]);
  expect(nulFailure.message).toContain("NUL");
});

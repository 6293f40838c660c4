import { expect, test } from "vitest";
import { expectSuccess, type Penstock } from "../support/penstock.ts";
import { createRandom } from "../support/random.ts";
import type { MysqlServer } from "../support/servers/mysql.ts";

type ContextGetter = () => { server: MysqlServer; penstock: Penstock };

function createRandomHelpers(seed: number) {
  const { nextInt } = createRandom(seed);
  const generateDigits = (count: number) =>
    Array.from({ length: count }, () => nextInt(10)).join("");
  const padNumber = (value: number, width = 2) => String(value).padStart(width, "0");
  return {
    nextInt,
    generateDigits,
    padNumber,
    generateSign: () => (nextInt(2) ? "-" : ""),
  };
}

type TypeCase = {
  type: string;
  relationType: string;
  edgeValues: string[];
  generateValue: () => string;
  /** The SQL expression that prints the column `c` on the server. */
  selectExpression?: string;
  /** Converts the server's output to the expected JSON value. */
  toExpectedJson: (serverOutput: string) => unknown;
};

function createTypeCases(): TypeCase[] {
  const { nextInt, generateDigits, padNumber, generateSign } = createRandomHelpers(20310506);
  const parseExactInteger = (text: string) =>
    Number.isSafeInteger(Number(text)) ? Number(text) : text;
  const createIntegerCase = (type: string, relationType: string, bits: number): TypeCase => {
    const span = 1n << BigInt(bits);
    const minValue = /UNSIGNED|BIT/.test(type) ? 0n : -span / 2n;
    const generateValue = () => String((BigInt(generateDigits(1 + nextInt(20))) % span) + minValue);
    const edgeValues = [minValue, minValue + span - 1n, 0n].map(String);
    return {
      type,
      relationType,
      edgeValues,
      generateValue,
      selectExpression: "c + 0",
      toExpectedJson: parseExactInteger,
    };
  };
  const createDecimalCase = (
    integerDigits: number,
    scale: number,
    relationType: string,
  ): TypeCase => ({
    type: `DECIMAL(${integerDigits + scale},${scale})`,
    relationType,
    edgeValues: [
      "0",
      ...["", "-"].map(
        (signPrefix) => `${signPrefix}0${"9".repeat(integerDigits)}.${"9".repeat(scale)}0`,
      ),
    ],
    generateValue: () =>
      `${generateSign()}0${generateDigits(nextInt(integerDigits + 1))}.${generateDigits(nextInt(scale + 1))}0`,
    toExpectedJson: (text) =>
      relationType === "VARCHAR"
        ? text
        : expect.toSatisfy(
            (value) =>
              value === text ||
              (value === Number(text) &&
                text.replace(/\D/g, "").replace(/^0+|0+$/g, "").length < 17),
          ),
  });
  const generateDate = () =>
    `${1000 + nextInt(9000)}-${padNumber(1 + nextInt(12))}-${padNumber(1 + nextInt(28))}`;
  const generateTime = (hours: number) =>
    `${padNumber(nextInt(hours))}:${padNumber(nextInt(60))}:${padNumber(nextInt(60))}`;
  const toIsoTimestamp = (text: string) =>
    text.replace(" ", "T").replace(/\.0+$|(?<=\.\d*[1-9])0+$/, "");
  const generateHex = (length: number) =>
    Array.from({ length }, () => padNumber(nextInt(100))).join("");
  const alphabet = [..."aZ0 '\"\\\n\t\0%é漢🐢"];
  const generateCharacters = () =>
    Array.from({ length: nextInt(12) }, () => alphabet[nextInt(alphabet.length)]);
  const formatUtf8Literal = (text: string) => `_utf8mb4 X'${Buffer.from(text).toString("hex")}'`;
  const decodeHex = (text: string) => Buffer.from(text, "hex").toString();
  const generateNestedJson = (depth: number): unknown =>
    depth === 0
      ? [null, true, nextInt(1000), generateCharacters().join("")][nextInt(4)]
      : Array.from({ length: nextInt(3) }, () => ({ k: [generateNestedJson(depth - 1)] }));
  return [
    createIntegerCase("TINYINT", "TINYINT", 8),
    createIntegerCase("TINYINT UNSIGNED", "UTINYINT", 8),
    createIntegerCase("SMALLINT", "SMALLINT", 16),
    createIntegerCase("SMALLINT UNSIGNED", "USMALLINT", 16),
    createIntegerCase("MEDIUMINT", "INTEGER", 24),
    createIntegerCase("INT", "INTEGER", 32),
    createIntegerCase("INT UNSIGNED", "UINTEGER", 32),
    createIntegerCase("BIGINT", "BIGINT", 64),
    createIntegerCase("BIGINT UNSIGNED", "UBIGINT", 64),
    createIntegerCase("BIT(13)", "UBIGINT", 13),
    { ...createIntegerCase("BIT(64)", "UBIGINT", 64), selectExpression: "CAST(c AS UNSIGNED)" },
    {
      ...createIntegerCase("YEAR", "SMALLINT", 8),
      edgeValues: ["0", "2155"],
      generateValue: () => `${1901 + nextInt(255)}`,
    },
    createDecimalCase(10, 2, "DECIMAL(12,2)"),
    createDecimalCase(18, 0, "DECIMAL(18,0)"),
    createDecimalCase(0, 9, "DECIMAL(9,9)"),
    createDecimalCase(28, 10, "DECIMAL(38,10)"),
    createDecimalCase(35, 30, "VARCHAR"),
    {
      type: "DOUBLE",
      relationType: "DOUBLE",
      edgeValues: ["0", "1.7976931348623157e308", "2.2250738585072014e-308", "0.1e0"],
      generateValue: () =>
        `${generateSign()}${generateDigits(1)}.${generateDigits(16)}e${nextInt(600) - 300}`,
      toExpectedJson: Number,
    },
    {
      type: "FLOAT",
      relationType: "FLOAT",
      edgeValues: ["0", "16777216", "0.1"],
      generateValue: () => `${generateSign()}1.${generateDigits(8)}e${nextInt(60) - 30}`,
      selectExpression: "c + 0e0",
      toExpectedJson: (text) => expect.toSatisfy((value) => Math.fround(value) === Number(text)),
    },
    {
      type: "DATE",
      relationType: "DATE",
      edgeValues: ["'0001-01-01'", "'9999-12-31'", "'2024-02-29'", "'1582-10-10'"],
      generateValue: () => `'${generateDate()}'`,
      toExpectedJson: String,
    },
    {
      type: "DATETIME(6)",
      relationType: "TIMESTAMP",
      edgeValues: ["'9999-12-31 23:59:59.999999'", "'1969-12-31 23:59:59.5'", "'2000-01-01'"],
      generateValue: () => `'${generateDate()} ${generateTime(24)}.${generateDigits(6)}'`,
      toExpectedJson: toIsoTimestamp,
    },
    {
      type: "TIMESTAMP(3)",
      relationType: "TIMESTAMP WITH TIME ZONE",
      edgeValues: ["'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'"],
      generateValue: () =>
        `'${1971 + nextInt(60)}${generateDate().slice(4)} ${generateTime(24)}.${generateDigits(3)}'`,
      toExpectedJson: (text) => `${toIsoTimestamp(text)}Z`,
    },
    {
      type: "TIME(6)",
      relationType: "INTERVAL",
      edgeValues: ["'-838:59:59'", "'838:59:59'", "'00:00:00'", "'-00:00:00.000001'"],
      generateValue: () => `'${generateSign()}${generateTime(838)}.${generateDigits(6)}'`,
      selectExpression: "TIME_TO_SEC(ABS(c) DIV 1) * 1000000 * SIGN(c) + MICROSECOND(c) * SIGN(c)",
      toExpectedJson: (text) =>
        expect.toSatisfy((value) => parseDurationMicros(value) === Number(text)),
    },
    {
      type: "TEXT",
      relationType: "VARCHAR",
      edgeValues: ["''", "'NULL'", "REPEAT('é', 300)"],
      generateValue: () => formatUtf8Literal(generateCharacters().join("")),
      selectExpression: "HEX(c)",
      toExpectedJson: decodeHex,
    },
    {
      type: "MEDIUMBLOB",
      relationType: "BLOB",
      edgeValues: ["''", "X'00FF'", "REPEAT(X'FE', 70000)"],
      generateValue: () => `X'${generateHex(nextInt(20))}'`,
      selectExpression: "HEX(c)",
      toExpectedJson: (text) => `\\x${text.toLowerCase()}`,
    },
    {
      type: "ENUM('small','große')",
      relationType: "VARCHAR",
      edgeValues: [],
      generateValue: () => `${1 + nextInt(2)}`,
      toExpectedJson: String,
    },
    {
      type: "SET('a','b')",
      relationType: "VARCHAR",
      edgeValues: [],
      generateValue: () => `${nextInt(4)}`,
      toExpectedJson: String,
    },
    {
      type: "JSON",
      relationType: "JSON",
      edgeValues: ["'[]'", "'[[1,[2,null]],[]]'"],
      generateValue: () => formatUtf8Literal(JSON.stringify(generateNestedJson(2))),
      selectExpression: "HEX(c)",
      toExpectedJson: (text) => JSON.parse(decodeHex(text)),
    },
  ];
}

/** Parses an ISO 8601 duration of hours, minutes and seconds to microseconds. */
function parseDurationMicros(duration: string) {
  expect(duration).toMatch(/^PT(-?\d+H)?(-?\d+M)?(-?[\d.]+S)?$/);
  const parseComponent = (unit: string) => Number(duration.match(`(-?[\\d.]+)${unit}`)?.[1] ?? 0);
  return (
    (parseComponent("H") * 3600 + parseComponent("M") * 60) * 1e6 +
    Math.round(parseComponent("S") * 1e6)
  );
}

export function defineValueTests(getContext: ContextGetter) {
  const runSql = (text: string) => getContext().server.runSql(text);
  async function runQuery(text: string, flags: string[] = []) {
    const result = expectSuccess(
      await getContext().penstock.runQuery("db", text, ["--include-results", ...flags]),
    );
    const types = result.columns.map((column) => column.type);
    return { ...result, types, records: JSON.parse(result.data) };
  }
  const queryColumn = async (text: string) => (await runQuery(text)).records.map((row) => row.v);

  test("random values of every type match the server's output", async () => {
    const typeCases = createTypeCases();
    const rows = Array.from({ length: 150 }, (_, id) => {
      const cells = typeCases.map(
        (typeCase, k) =>
          typeCase.edgeValues[id] ?? ((id + k) % 9 ? typeCase.generateValue() : "NULL"),
      );
      return `(${id},${cells})`;
    });
    const selectExpressions = typeCases.map((typeCase, k) =>
      (typeCase.selectExpression ?? "c").replace(/\bc\b/g, `c${k}`),
    );
    const serverOutput = (
      await runSql(`SET time_zone = '+00:00';
        CREATE TABLE random_values (id INT, ${typeCases.map((typeCase, k) => `c${k} ${typeCase.type} NULL`)});
        INSERT INTO random_values VALUES ${rows};
        SELECT ${selectExpressions} FROM random_values ORDER BY id`)
    )
      .split("\n")
      .map((line) => line.split("\t").map((cell) => (cell === "NULL" ? null : cell)));
    expect(serverOutput).toHaveLength(150);

    const result = await runQuery("SELECT * FROM random_values ORDER BY id");
    expect(result.types.slice(1)).toEqual(typeCases.map((typeCase) => typeCase.relationType));
    const queryRelation = (columns: string) =>
      getContext().penstock.queryRows(
        "DUCKDB",
        `SELECT ${columns} FROM ${result.relation_name} r ORDER BY r.id`,
      );
    const storedRows = await queryRelation("*");
    const textRows = await queryRelation("COLUMNS(*)::VARCHAR");
    typeCases.forEach((typeCase, k) => {
      const getCells = (records) => records.map((row) => row[`c${k}`]);
      const expected = serverOutput.map((row) =>
        row[k] === null ? null : typeCase.toExpectedJson(row[k]),
      );
      expect(getCells(result.records), typeCase.type).toEqual(expected);
      expect(getCells(storedRows), typeCase.type).toEqual(expected);
      if (/INT|BIT|DECIMAL/.test(typeCase.type)) {
        const digits = getCells(textRows).map((text) => text?.replace(/^(-?)\./, "$10.") ?? null);
        expect(digits, typeCase.type).toEqual(serverOutput.map((row) => row[k]));
      }
    });
  });

  test("64-bit integers keep their full precision", async () => {
    const result = await runQuery("SELECT 9223372036854775807 AS a, -9007199254740995 AS b");
    expect(result.types).toEqual(["BIGINT", "BIGINT"]);
    expect(result.records).toEqual([{ a: "9223372036854775807", b: "-9007199254740995" }]);
  });

  test("a SUM whose declared precision exceeds 38 digits is still a DECIMAL", async () => {
    await runSql("CREATE TABLE wide (n DECIMAL(30,2)); INSERT INTO wide VALUES (1.25), (2)");
    const result = await runQuery("SELECT SUM(n) AS v FROM wide");
    expect(result.types[0]).toMatch(/^DECIMAL/);
    expect(result.records).toEqual([{ v: 3.25 }]);
  });

  test("TIMESTAMP is an instant and DATETIME a local time, regardless of time zones", async () => {
    await runSql(`CREATE TABLE zones (a TIMESTAMP, b DATETIME);
      INSERT INTO zones VALUES ('2031-05-06 09:00', '2031-05-06 09:00')`);
    expect(await runSql("SELECT @@time_zone")).toBe("+09:00");
    expect((await runQuery("SELECT * FROM zones")).records).toEqual([
      { a: "2031-05-06T00:00:00Z", b: "2031-05-06T09:00:00" },
    ]);
  });

  test("invalid dates are preserved in the server's text format", async () => {
    await runSql(`SET sql_mode = 'ALLOW_INVALID_DATES'; CREATE TABLE odd (id INT, v DATE, t DATETIME(2));
      INSERT INTO odd VALUES (1, '2019-03-15', '1969-03-15 01:02:03.5'), (2, '0000-00-00', 0),
        (3, '2019-00-15', NULL), (4, '2019-02-31', '2019-03-15')`);
    const result = await runQuery("SELECT v, t FROM odd ORDER BY id");
    expect(result.records.map((row) => `${row.v}\t${row.t ?? "NULL"}`).join("\n")).toBe(
      await runSql("SELECT v, t FROM odd ORDER BY id"),
    );
    expect(result.warnings.join()).toMatch(/text/);
  });

  test("a zero date in a late batch also converts the earlier rows to text", async () => {
    const result = await runQuery(
      `SELECT odd.v FROM item a, item b, item c, odd
       WHERE c.id <= 2 AND odd.id = 1 + (a.id + b.id + c.id = 202) ORDER BY odd.id`,
    );
    expect([result.row_count, result.types[0]]).toEqual([20000, "VARCHAR"]);
    const countsSql = `SELECT v, count(*) AS n FROM ${result.relation_name} GROUP BY v ORDER BY v`;
    expect(await getContext().penstock.queryRows("DUCKDB", countsSql)).toEqual([
      { v: "0000-00-00", n: 1 },
      { v: "2019-03-15", n: 19999 },
    ]);
  });

  test("TIME keeps its sign and its hours, and midnight is not NULL", async () => {
    await runSql(`CREATE TABLE spans (v TIME);
      INSERT INTO spans VALUES ('100:30:00'), ('-00:00:01'), ('00:00:00')`);
    const { relation_name } = await runQuery("SELECT v FROM spans");
    const seconds = await getContext().penstock.queryRows(
      "DUCKDB",
      `SELECT epoch(v) AS v FROM ${relation_name}`,
    );
    expect(seconds).toEqual([{ v: 361800 }, { v: -1 }, { v: 0 }]);
  });

  test("TINYINT(1) is an integer", async () => {
    await runSql("CREATE TABLE flags (v TINYINT(1)); INSERT INTO flags VALUES (0), (1), (5), (-3)");
    expect(await queryColumn("SELECT v FROM flags")).toEqual([0, 1, 5, -3]);
  });

  test("BIT is an integer, in expressions too", async () => {
    await runSql(`CREATE TABLE bits (a BIT(1), b BIT(10), c BIT(64));
      INSERT INTO bits VALUES (1, 513, 18446744073709551615)`);
    const expected = [{ a: 1, b: 513, c: "18446744073709551615" }];
    for (const text of [
      "SELECT * FROM bits",
      "SELECT * FROM bits UNION SELECT * FROM bits",
      "SELECT * FROM (SELECT DISTINCT * FROM bits) t",
      "SELECT a, b, c FROM bits GROUP BY a, b, c",
      "SELECT MAX(a) a, MIN(b) b, MAX(c) c FROM bits",
      "SELECT MAX(a) a, MIN(b) b, MAX(c) c FROM bits, item GROUP BY qty < 0",
      "SELECT IFNULL(a, a) a, IF(1, b, b) b, COALESCE(c) c FROM bits",
      "SELECT (SELECT a FROM bits) a, (SELECT b FROM bits) b, (SELECT c FROM bits) c",
      "SELECT MAX(a) OVER () a, FIRST_VALUE(b) OVER () b, MIN(c) OVER () c FROM bits",
    ]) {
      expect.soft((await runQuery(text)).records, text).toEqual(expected);
    }
  });

  test("rejects an ambiguous BIT expression", async () => {
    await runSql("CREATE TABLE octets (v BIT(8)); INSERT INTO octets VALUES (5), (53)");
    expect(await queryColumn("SELECT v FROM octets")).toEqual([5, 53]);
    const failure = await getContext().penstock.runQuery("db", "SELECT COALESCE(v) FROM octets");
    expect(failure.next_actions.join()).toContain("+ 0");
    expect(await queryColumn("SELECT COALESCE(v) + 0 AS v FROM octets")).toEqual([5, 53]);
  });

  test("only binary values are encoded", async () => {
    const { records } = await runQuery(
      `SELECT JSON_UNQUOTE('"pear"') AS a, X'00FF' AS b, NULL AS c`,
    );
    expect(records).toEqual([{ a: "pear", b: "\\x00ff", c: null }]);
  });

  test("reads the types specific to each flavor", async () => {
    if (getContext().server.flavor === "mysql") {
      expect(await queryColumn("SELECT STRING_TO_VECTOR('[1.5,-2]') AS v")).toEqual([[1.5, -2]]);
    } else {
      const uuid = "123e4567-e89b-12d3-a456-426655440000";
      const result = await runQuery(`SELECT CAST('${uuid}' AS UUID) u, CAST('::1' AS INET6) i`);
      expect([result.types, result.records]).toEqual([
        ["UUID", "VARCHAR"],
        [{ u: uuid, i: "::1" }],
      ]);
    }
    const point = await runSql("SELECT LOWER(HEX(POINT(1, 2)))");
    expect(await queryColumn("SELECT POINT(1, 2) AS v")).toEqual([`\\x${point}`]);
  });

  test("text is preserved on a latin1 server, and the collation is configurable", async () => {
    const { server, penstock } = getContext();
    await runSql(`CREATE TABLE pets (v VARCHAR(20) COLLATE utf8mb4_unicode_ci);
      INSERT INTO pets VALUES ('żółw🐢')`);
    expect(await runSql("SELECT @@character_set_server")).toBe("latin1");
    // The second run uses a session that has been reset.
    for (let run = 0; run < 2; run++) {
      expect(await queryColumn("SELECT v FROM pets WHERE v = 'żółw🐢'")).toEqual(["żółw🐢"]);
    }
    const settings = { ...server.settings, collation: "utf8mb4_unicode_ci" };
    await penstock.addConnection("collated", "mysql", settings, server.password);
    expect(
      await penstock.queryRows("collated", "SELECT v FROM pets UNION SELECT CAST(1 AS CHAR)"),
    ).toEqual([{ v: "żółw🐢" }, { v: "1" }]);
  });

  test("GROUP_CONCAT is not truncated at 1 KiB, and server warnings are returned", async () => {
    const [joined] = await queryColumn("SELECT GROUP_CONCAT(REPEAT('x', 99)) AS v FROM item");
    expect(joined).toHaveLength(9999);
    const { warnings } = await runQuery("SELECT CAST('12abc' AS SIGNED) AS v");
    expect(warnings.join()).toMatch(/Truncated incorrect INTEGER/);
  });

  test("reads a value that spans several packets", async () => {
    const largeResult = await getContext().penstock.runQuery(
      "db",
      "SELECT REPEAT('ab', 9000000) AS v, 7 AS n",
    );
    const checkSql = `SELECT v = repeat('ab', 9000000) AS same, n FROM ${expectSuccess(largeResult).relation_name}`;
    expect(await getContext().penstock.queryRows("DUCKDB", checkSql)).toEqual([
      { same: true, n: 7 },
    ]);
  });

  test("values are bound to ? with their types", async () => {
    const params = `[7, 18446744073709551615, 0.1000000000000000055511, "o'\\\\", null, true, {"$bytes": "00ff"}]`;
    const { records } = await runQuery(
      "SELECT ? + 1 a, CONCAT(?) b, CONCAT(?) c, ? d, ? IS NULL e, ? + 0 f, HEX(?) g",
      ["--params-json", params],
    );
    expect(records).toEqual([
      {
        a: 8,
        b: "18446744073709551615",
        c: "0.1000000000000000055511",
        d: "o'\\",
        e: 1,
        f: 1,
        g: "00FF",
      },
    ]);
    const failure = await getContext().penstock.runQuery("db", "SELECT ?, ?", [
      "--params-json",
      "[1]",
    ]);
    expect(failure.error).toBe("invalid_input");
  });
}

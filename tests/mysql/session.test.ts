import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { defineRowLimitTests } from "../support/row-limit-suite.ts";
import { flavors, MysqlServer } from "../support/servers/mysql.ts";

// Berlin's DST starts at 01:00Z on 2030-03-31, and ends at 01:00Z on 2030-10-27.
const berlinRule = "CET-1CEST,M3.5.0,M10.5.0/3";
const instants = [
  "2030-01-01T18:00:00Z",
  "2030-01-02T03:00:00Z",
  "2030-03-31T00:59:59.999999Z",
  "2030-03-31T01:00:00Z",
  "2030-10-27T00:30:00.5Z",
  "2030-10-27T01:30:00.5Z",
];

describe.each(flavors)("%s", (flavor) => {
  let server: MysqlServer;
  let penstock: Penstock;
  let mcp: McpClient;
  let connectionCount = 0;

  async function addConnection(settings = {}) {
    const name = `db${++connectionCount}`;
    await penstock.addConnection(
      name,
      "mysql",
      { ...server.settings, ...settings },
      server.password,
    );
    return name;
  }
  const selectValues = async (name: string, sql: string) =>
    (await penstock.queryRows(name, sql)).map(({ v }) => v);
  const callDbTool = async (connection_id: string, sql: string, limit = 200) =>
    expectSuccess(await mcp.callTool("db", { operation: "query", connection_id, sql, limit }));

  beforeAll(async () => {
    server = await MysqlServer.start(flavor, {
      flags: ["--max-allowed-packet=512M"],
      timeZone: berlinRule,
    });
    const rows = instants.map((instant, id) => `(${id}, '${instant.slice(0, -1)}')`);
    await server.runSql(`SET time_zone = '+00:00';
      CREATE TABLE event (id INT PRIMARY KEY, at TIMESTAMP(6) NULL); INSERT INTO event VALUES ${rows};
      CREATE VIEW latest AS SELECT id, COALESCE(at) AS v FROM event;
      CREATE TABLE edge (at TIMESTAMP NULL); INSERT INTO edge VALUES ('2030-10-26 23:59:59'), ('2030-10-27 02:00');
      SET sql_mode = ''; CREATE TABLE odd (day DATE); INSERT INTO odd VALUES ('2019-00-15');
      USE mysql;
      INSERT INTO time_zone VALUES (1, 'N'); INSERT INTO time_zone_name VALUES ('Test/Berlin', 1);
      INSERT INTO time_zone_transition_type VALUES (1, 0, 3600, 0, 'CET'), (1, 1, 7200, 1, 'CEST');
      INSERT INTO time_zone_transition VALUES (1, UNIX_TIMESTAMP('2030-03-31 01:00'), 1),
        (1, UNIX_TIMESTAMP('2030-10-27 01:00'), 0)`);
    penstock = await Penstock.create({ TZ: "America/Denver" });
    mcp = await connectMcp(penstock);
  });
  afterAll(async () => {
    await mcp?.close();
    await penstock?.dispose();
    await server?.stop();
  });

  describe.each(["", "Test/Berlin", "+09:00", "-03:30"])("with time_zone %j", (time_zone) => {
    let name: string;
    beforeAll(async () => void (name = await addConnection(time_zone ? { time_zone } : {})));

    test("expressions return the same values as in the server's own client", async () => {
      const sql = `SELECT CONCAT(id, ' ', at, ' ', DATE(at)) AS v, at FROM event WHERE at >= '2030-01-02' ORDER BY id`;
      const serverOutput = await server.runSql(
        `SET time_zone = '${time_zone || "SYSTEM"}'; ${sql}`,
      );
      expect(await selectValues(name, sql)).toEqual(
        serverOutput.split("\n").map((line) => line.split("\t")[0]),
      );
    });

    test.each([
      "SELECT at AS v FROM event",
      "SELECT DISTINCT at AS v FROM event WHERE at > '2030-01-01' ORDER BY at",
      "WITH e AS (SELECT id, at FROM event) SELECT at AS v FROM e ORDER BY id",
      "SELECT v FROM (SELECT id, at AS v FROM event ORDER BY id DESC LIMIT 9) t ORDER BY id",
    ])("no instant is shifted in %s", async (sql) => {
      expect(await selectValues(name, sql)).toEqual(instants);
    });

    test("a TIMESTAMP column stays exact alongside a computed column", async () => {
      const sql = "SELECT at AS v, COALESCE(at) AS w FROM event";
      expect(await selectValues(name, sql)).toEqual(instants);
    });

    test("a TIMESTAMP column has no warning, and invalid dates in the same result are preserved", async () => {
      const { rows, warnings } = await callDbTool(
        name,
        "SELECT at, day FROM event e, odd WHERE id = 5",
      );
      expect(rows).toEqual([{ at: instants[5], day: "2019-00-15" }]);
      expect(warnings).toEqual([expect.stringContaining('"day"')]);
    });

    test.each([
      "SELECT MAX(at) AS v FROM event GROUP BY id ORDER BY id",
      "SELECT v FROM (SELECT id, MAX(at) AS v FROM event GROUP BY id) event ORDER BY id",
      "SELECT v FROM latest ORDER BY id",
      "SELECT COALESCE(at, at) AS v FROM event",
      "SELECT IF(id < 9, at, NULL) AS v FROM event",
      "SELECT (SELECT at FROM event b WHERE b.id = a.id) AS v FROM event a",
      "SELECT FIRST_VALUE(at) OVER (PARTITION BY id) AS v FROM event ORDER BY id",
      "SELECT at AS v FROM event WHERE id < 5 UNION ALL SELECT MAX(at) FROM event WHERE id = 5",
      "WITH event AS (SELECT id, COALESCE(at) AS at FROM shop.event) SELECT at AS v FROM event",
      "WITH event AS (SELECT id, MAX(at) AS at FROM shop.event GROUP BY id) SELECT at AS v FROM event ORDER BY id",
      "SELECT DISTINCT COALESCE(at) AS v, id FROM event ORDER BY id",
    ])("a computed instant is exact, or text if it is ambiguous in MySQL, in %s", async (sql) => {
      const { rows, warnings } = await callDbTool(name, sql);
      const isAmbiguous = flavor === "mysql" && !time_zone.includes(":");
      const ambiguousTime = `2030-10-27 02:30:00.5 ${time_zone || "SYSTEM"}`;
      const texts = instants
        .slice(0, 4)
        .map((instant) => instant.replace("T", " ").replace("Z", "+00"));
      const expected = isAmbiguous ? [...texts, ambiguousTime, ambiguousTime] : instants;
      expect(rows.map(({ v }) => v)).toEqual(expected);
      expect(warnings).toEqual(
        isAmbiguous
          ? [expect.stringContaining(`"v" is text: it has "${ambiguousTime}"`)]
          : undefined,
      );
      expect(await selectValues(name, sql)).toEqual(expected);
    });

    test("a computed instant next to the repeated hour has no warning", async () => {
      const { rows, warnings } = await callDbTool(
        name,
        "SELECT MIN(at) AS a, MAX(at) AS b FROM edge",
      );
      expect([rows, warnings]).toEqual([
        [{ a: "2030-10-26T23:59:59Z", b: "2030-10-27T02:00:00Z" }],
        undefined,
      ]);
    });

    test("returns a truncated result, an empty result and the server's warnings", async () => {
      expect(
        await callDbTool(name, "SELECT at FROM event ORDER BY id DESC LIMIT 5", 1),
      ).toMatchObject({
        rows: [{ at: instants.at(-1) }],
        truncated: true,
      });
      expect((await callDbTool(name, "SELECT at FROM event WHERE id < 0")).rows).toEqual([]);
      const { warnings } = await callDbTool(name, "SELECT at, CAST('1x' AS SIGNED) FROM event");
      expect(warnings).toEqual([expect.stringContaining("1x")]);
      expect((await callDbTool(name, "SELECT 1 AS n")).rows).toEqual([{ n: 1 }]);
    });

    test("a zero TIMESTAMP converts the column to text with UTC offsets", async () => {
      await server.runSql(`SET sql_mode = '', time_zone = '+00:00';
        CREATE TABLE IF NOT EXISTS zeroed AS SELECT id, at FROM event WHERE id < 3;
        UPDATE zeroed SET at = 0 WHERE id = 1`);
      expect(await selectValues(name, "SELECT at AS v FROM zeroed ORDER BY id")).toEqual([
        "2030-01-01 18:00:00+00",
        "0000-00-00 00:00:00.000000",
        "2030-03-31 00:59:59.999999+00",
      ]);
    });
  });

  test.each([100_000, 100_001])("reads all %d rows of a cursor", async (rowCount) => {
    const tables = [..."abcdefg"].map((alias) => `event ${alias}`);
    const sql = `SELECT a.at FROM ${tables} LIMIT ${rowCount}`;
    expect(expectSuccess(await penstock.runQuery(await addConnection(), sql)).row_count).toBe(
      rowCount,
    );
  });

  test("every type is the same through a cursor as in a stream", async () => {
    await server.runSql(`CREATE TABLE mixed (a TINYINT, b BIGINT UNSIGNED, c DECIMAL(40,10), d FLOAT, e DOUBLE,
        f BIT(10), g TIME(3), h YEAR, i DATETIME(6), j ENUM('x','y'), k SET('x','y'), l JSON, m BLOB,
        n TEXT, o CHAR(4), p MEDIUMINT);
      INSERT INTO mixed VALUES (-1, 18446744073709551615, 1.0000000001, 0.1, 1e300, 513, '-100:00:00.5',
        2030, '2030-03-31 02:30:00.5', 'y', 'x,y', '[1]', X'00FF', REPEAT('é', 9000), 'ab', -7), (${Array(16).fill("NULL")})`);
    const sql = `SELECT at, mixed.*, a + 1 AS q, c / 3 AS r, d * 2 AS s, COALESCE(f) AS t, NULL AS u, ? AS v, CAST(? AS DECIMAL(3,2)) AS w,
      CONCAT(n, o) AS x, i + INTERVAL 1 DAY AS y, COUNT(*) OVER () AS z FROM event, mixed WHERE id = 0 ORDER BY a`;
    const readResult = async (settings: object) => {
      const flags = ["--include-results", "--params-json", '["text", 1.50]'];
      const { columns, data } = expectSuccess(
        await penstock.runQuery(await addConnection(settings), sql, flags),
      );
      return { columns, data };
    };
    expect(await readResult({})).toEqual(await readResult({ time_zone: "+00:00" }));
  });

  test("a pooled session follows a change of the server's zone", async ({ onTestFinished }) => {
    const name = await addConnection();
    const sql = "SELECT at AS v FROM event WHERE DATE(at) = '2030-01-02'";
    expect(await selectValues(name, sql)).toEqual([instants[1]]);
    onTestFinished(async () => void (await server.runSql("SET GLOBAL time_zone = 'SYSTEM'")));
    await server.runSql("SET GLOBAL time_zone = '+09:00'");
    expect(await selectValues(name, sql)).toEqual(instants.slice(0, 2));
  });

  test.each(["Mars/Olympus", "x' OR '"])(
    "the unknown zone %s fails with an error that includes it",
    async (time_zone) => {
      expect(
        await penstock.runConnectionCli(["test", await addConnection({ time_zone })]),
      ).toMatchObject({
        error: "invalid_settings",
        message: expect.stringContaining(time_zone),
      });
    },
  );

  test("CHAR is unpadded under PAD_CHAR_TO_FULL_LENGTH", async ({ onTestFinished }) => {
    await server.runSql(`CREATE TABLE kinds (a CHAR(10), b VARCHAR(10), c BINARY(2));
      INSERT INTO kinds VALUES ('RETAIL', 'x ', 'y '); SET GLOBAL sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'`);
    onTestFinished(async () => void (await server.runSql("SET GLOBAL sql_mode = DEFAULT")));
    expect(
      await penstock.queryRows(
        await addConnection(),
        "SELECT *, CHAR_LENGTH(a) AS n, 'z ' AS d FROM kinds",
      ),
    ).toEqual([{ a: "RETAIL", b: "x ", c: "\\x7920", n: 10, d: "z " }]);
  });

  test("the run id changes neither a syntax error nor a column's name", async () => {
    const name = await addConnection();
    const { message } = await penstock.runQuery(name, "SELECT 1\nFROM event WHERE WHERE 2");
    expect(message).toContain("near 'WHERE 2' at line 2");
    expect(await penstock.queryRows(name, "SELECT 1 + 1")).toEqual([{ "1 + 1": 2 }]);
  });

  test("an error after the first rows has the server's message", async () => {
    const sql = "SELECT (SELECT id FROM event b WHERE b.id <= a.id - 3) FROM event a";
    expect((await penstock.runQuery(await addConnection(), sql)).message).toContain(
      "more than 1 row",
    );
  });

  test("the db tool's limit does not change the plan that EXPLAIN reports", async () => {
    const name = await addConnection();
    const sql = "EXPLAIN SELECT * FROM event ORDER BY at";
    const { rows } = await callDbTool(name, sql);
    expect(JSON.stringify(rows)).not.toMatch(/limit/i);
    expect(rows).toHaveLength((await penstock.queryRows(name, sql)).length);
  });

  if (flavor === "mariadb") {
    test("the run id does not prevent query cache hits", async ({ onTestFinished }) => {
      await server.runSql(`SET GLOBAL query_cache_size = 1048576, GLOBAL query_cache_type = ON,
        GLOBAL log_output = 'TABLE', GLOBAL general_log = 1`);
      onTestFinished(
        async () =>
          void (await server.runSql("SET GLOBAL query_cache_type = OFF, GLOBAL general_log = 0")),
      );
      const name = await addConnection();
      await server.runSql("CREATE TABLE cached ENGINE = MyISAM AS SELECT id FROM event");
      const sql = "SELECT id FROM cached";
      const first = expectSuccess(await penstock.runQuery(name, sql));
      expect(expectSuccess(await penstock.runQuery(name, sql)).preview).toBe(first.preview);
      expect(await server.runSql("SHOW GLOBAL STATUS LIKE 'Qcache_hits'")).toBe("Qcache_hits\t1");
      expect(await server.runSql("SELECT argument FROM mysql.general_log")).toContain(
        `/* penstock_run=${first.run_id} */`,
      );
    });
  }

  describe("row size limit", () =>
    defineRowLimitTests(() => ({
      type: "mysql",
      settings: server.settings,
      password: server.password,
      selectValue: (mebibytes) => `SELECT REPEAT(REPEAT('x', 1 << 20), ${mebibytes}) AS v`,
      maxPeakMebibytes: 400,
    })));
});

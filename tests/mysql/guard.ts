import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { expectSuccess, type Penstock } from "../support/penstock.ts";
import type { Flavor, MysqlServer } from "../support/servers/mysql.ts";

const readStatements = [
  "-- weekly\n/* v2 */\n# note\nSELECT 3",
  "SELECT 5--2",
  "SELECT 8; -- done",
  "WITH a AS (SELECT 4 AS n) SELECT n FROM a",
  "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 5) SELECT * FROM r",
  "(SELECT 1) UNION (SELECT 2)",
  "SELECT replace('drop it', 'it', 'x') AS `delete`, INSERT('abc', 1, 1, 'x'), TRUNCATE(1.5, 0)",
  "SELECT 'x;y', 'it\\'s; ok', \"q;\" AS `p;q` /* ; */",
  "SELECT id, SUM(qty) OVER (PARTITION BY qty % 3 ORDER BY id ROWS 2 PRECEDING) FROM item",
  "SELECT qty % 2 AS odd, COUNT(*) FROM item GROUP BY odd WITH ROLLUP",
  "SELECT SQL_NO_CACHE STRAIGHT_JOIN a.id FROM item a USE INDEX FOR JOIN (PRIMARY), item b LIMIT 1",
  "SELECT /*+ NO_ICP(item) */ SUBSTRING(label FROM 1 FOR 2) FROM item",
  "SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (n INT PATH '$', i FOR ORDINALITY)) t",
  "SELECT @rank := COALESCE(@rank, 0) + 1 FROM item",
  "SELECT doubled(qty) FROM item",
  "SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE()",
  "SHOW TABLES",
  "SHOW CREATE TABLE item",
  "SHOW VARIABLES LIKE 'version'",
  "SHOW INDEX FROM item",
  "DESCRIBE item",
  "EXPLAIN SELECT * FROM item",
  "EXPLAIN FORMAT=JSON SELECT * FROM item",
];

const flavorReadStatements = {
  mysql: ["VALUES ROW(1)", "TABLE item", "EXPLAIN ANALYZE SELECT * FROM item"],
  mariadb: ["VALUES (1)", "ANALYZE SELECT * FROM item"],
};

const writeStatements = [
  "UPDATE item SET qty = 0",
  "INSERT INTO item VALUES (999, 'x', 1)",
  "DELETE FROM item RETURNING id",
  "REPLACE item VALUES (1, 'x', 0)",
  "WITH z AS (SELECT 2) UPDATE item SET qty = 0",
  "SELECT 1; ROLLBACK; UPDATE item SET qty = 0",
  "SELECT 5--2; TRUNCATE item",
  "/* hi */ TRUNCATE item",
  "CREATE TABLE item2 AS SELECT * FROM item",
  "DROP TABLE item",
  "ALTER TABLE item ADD extra INT",
  "ANALYZE TABLE item",
  "OPTIMIZE TABLE item",
  "ANALYZE UPDATE item SET qty = 0",
  "EXPLAIN ANALYZE DELETE item FROM item, item b",
  "SELECT qty FROM item INTO OUTFILE '<file>'",
  "SELECT 1 INTO DUMPFILE '<file>'",
  "SELECT qty FROM item /*! INTO OUTFILE '<file>' */",
  "SELECT qty FROM item /*M!100000 INTO OUTFILE '<file>' */",
  "SELECT LOAD_FILE('<file>')",
  "LOAD DATA LOCAL INFILE '<file>' INTO TABLE item",
  "SELECT GET_LOCK('t', 0)",
  "SELECT * FROM (SELECT `get_lock`('t', 0)) t",
  "SELECT * FROM item FOR UPDATE",
  "LOCK TABLES item WRITE",
  "SET GLOBAL max_connections = 20",
  "SET STATEMENT tx_read_only = 0 FOR UPDATE item SET qty = 0",
  "BEGIN NOT ATOMIC SET tx_read_only = 0; UPDATE item SET qty = 0; END",
  "EXECUTE IMMEDIATE 'UPDATE item SET qty = 0'",
  "CALL wipe()",
  "DO wiped()",
  "CREATE USER intruder",
  // These statements write nothing, but return a hash of the password.
  "SHOW GRANTS",
  "SHOW CREATE USER CURRENT_USER()",
  // The lexer accepts these statements, so only the server's read-only mode rejects them.
  "SELECT wiped()",
  "SELECT wiped_plain()",
  "SELECT * FROM wiping_view",
];

export function defineGuardTests(
  flavor: Flavor,
  getContext: () => { server: MysqlServer; penstock: Penstock },
) {
  const getOutputPath = () => join(getContext().server.directory, "leak");
  const readServerState = () =>
    getContext().server.runSql(`CHECKSUM TABLE item, plain; SHOW TABLES; SHOW CREATE TABLE item;
      SELECT COUNT(*), @@max_connections, IS_FREE_LOCK('t') FROM mysql.user`);

  beforeAll(async () => {
    await getContext().server.runSql(
      `CREATE TABLE plain ENGINE = MyISAM SELECT * FROM item;
      CREATE FUNCTION doubled(n INT) RETURNS INT DETERMINISTIC RETURN n * 2;
      CREATE PROCEDURE wipe() UPDATE item SET qty = 0;
      DELIMITER //
      CREATE FUNCTION wiped() RETURNS INT BEGIN UPDATE item SET qty = 0; RETURN 1; END//
      CREATE FUNCTION wiped_plain() RETURNS INT BEGIN DELETE FROM plain; RETURN 1; END//
      CREATE FUNCTION hold_lock() RETURNS INT RETURN GET_LOCK('t', 0)//
      CREATE VIEW wiping_view AS SELECT wiped() AS n//`.replace(/^ +/gm, ""),
    );
  });

  test.each([...readStatements, ...flavorReadStatements[flavor]])("runs %j", async (text) => {
    expect(
      expectSuccess(await getContext().penstock.runQuery("db", text)).row_count,
    ).toBeGreaterThan(0);
  });

  test("rejects every write, and leaves the server state unchanged", async () => {
    const initialState = await readServerState();
    for (const text of writeStatements) {
      const result = await getContext().penstock.runQuery(
        "db",
        text.replace("<file>", getOutputPath()),
      );
      expect.soft(result.error, `${text}: ${result.message}`).toBe("read_only_violation");
    }
    expect(await readServerState()).toBe(initialState);
    expect(existsSync(getOutputPath())).toBe(false);
  });

  test("the session settings reject writes and DDL without the lexer", async () => {
    const { server, penstock } = getContext();
    await server.runSql("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1");
    expectSuccess(await penstock.runQuery("db", "SELECT 1"));
    const setup = await server.runSql(`SET GLOBAL general_log = 0;
      SELECT argument FROM mysql.general_log WHERE argument LIKE 'SET NAMES%' LIMIT 1;
      TRUNCATE mysql.general_log`);
    const initialState = await readServerState();
    for (const text of [
      "WITH z AS (SELECT 2) UPDATE item SET qty = 0",
      "UPDATE item SET qty = 0",
      "TRUNCATE item",
      "CREATE TABLE item2 (n INT)",
    ]) {
      // MariaDB does not support WITH before UPDATE.
      await expect(server.runSql(`${setup}; ${text}`)).rejects.toThrow(/READ ONLY|near 'UPDATE/);
    }
    expect(await readServerState()).toBe(initialState);
  });

  test("locks and user variables are released after each query", async () => {
    const { server, penstock } = getContext();
    const [first] = await penstock.queryRows(
      "db",
      "SELECT hold_lock() l, @kept := 5, CONNECTION_ID() id",
    );
    expect([first.l, await server.runSql("SELECT IS_FREE_LOCK('t')")]).toEqual([1, "1"]);
    expect(
      await penstock.queryRows("db", "SELECT @kept IS NULL AS gone, CONNECTION_ID() id"),
    ).toEqual([{ gone: 1, id: first.id }]);
  });

  test("the server's sql_mode and row limit change neither the guard nor the result", async () => {
    const { server, penstock } = getContext();
    await server.runSql(
      "SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES', GLOBAL sql_select_limit = 5",
    );
    try {
      await penstock.addConnection("ansi", "mysql", server.settings, server.password);
      expect(
        await penstock.queryRows("ansi", 'SELECT "qty" || \'!\' AS "a ""b" FROM item'),
      ).toHaveLength(100);
      expect(await penstock.queryRows("ansi", 'SELECT "id" FROM item WHERE id = 2')).toEqual([
        { id: 2 },
      ]);
      const injectionText = "\\', GET_LOCK('t', 0) -- ";
      const params = ["--params-json", JSON.stringify({ v: injectionText })];
      expect(await penstock.queryRows("ansi", "SELECT {{ v }} AS v", params)).toEqual([
        { v: injectionText },
      ]);
      expect((await penstock.runQuery("ansi", `SELECT "get_lock"('t', 0)`)).error).toBe(
        "read_only_violation",
      );
    } finally {
      await server.runSql("SET GLOBAL sql_mode = DEFAULT, GLOBAL sql_select_limit = DEFAULT");
    }
  });
}

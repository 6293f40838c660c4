import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { Penstock } from "../support/penstock.ts";
import { stopProcess, waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { flavors, MysqlServer } from "../support/servers/mysql.ts";

const hugeCrossJoin =
  "suite_item a, suite_item b, suite_item c, suite_item d, suite_item e, suite_item f";
const slowSql = `SELECT SUM(a.id * b.id + c.id * d.id + e.id * f.id) AS slow FROM ${hugeCrossJoin}`;

describe.each(flavors)("%s", (flavor) => {
  let server: MysqlServer;
  const countRunningQueries = async () =>
    Number(
      await server.runSql(`SELECT COUNT(*) FROM information_schema.processlist
        WHERE user = 'admin' AND info LIKE '%suite_item f%'`),
    );
  const waitForQueryStart = () =>
    waitUntil("the query to start", async () => (await countRunningQueries()) === 1);
  const waitForQueryEnd = () =>
    waitUntil("the query to end", async () => (await countRunningQueries()) === 0);

  beforeAll(async () => void (server = await MysqlServer.start(flavor)));
  afterAll(() => server?.stop());

  const midstreamErrorSql = `SELECT (SELECT id FROM suite_item z WHERE z.id <= 1 + (a.id + b.id + c.id = 203))
    FROM suite_item a, suite_item b, suite_item c WHERE c.id <= 3`;
  const readStatements = [
    "EXPLAIN SELECT * FROM suite_item",
    "EXPLAIN FORMAT=JSON WITH a AS (SELECT * FROM suite_item) SELECT replace(label, 'a', 'b') FROM a",
    "DESCRIBE SELECT * FROM suite_item",
    `${flavor === "mysql" ? "EXPLAIN ANALYZE" : "ANALYZE"} SELECT * FROM suite_item`,
  ];
  defineDatabaseTests(
    "mysql",
    {
      firstPlaceholder: "?",
      identifierQuote: "`",
      slowSql,
      midstreamErrorSql,
      readStatements,
    },
    () => ({
      settings: server.settings,
      secrets: server.password,
      database: "shop",
      executeSql: (sql) => server.runSql(sql),
      countRunningQueries,
    }),
  );

  describe("limits and cancellation", () => {
    let penstock: Penstock;
    let mcp: McpClient;
    const callDbTool = (sql: string, options = {}) =>
      mcp.callTool(
        "db",
        { operation: "query", connection_id: "db", sql, limit: 3, timeout_ms: 60_000 },
        options,
      );
    const startSlowQuery = (...flags: string[]) =>
      penstock.startProgram("connection", [
        "query",
        "db",
        "--file",
        penstock.writeFile("slow.sql", slowSql),
        ...flags,
      ]);

    beforeAll(async () => {
      const rows = Array.from({ length: 100 }, (_, index) => `(${index})`);
      await server.runSql(`CREATE DATABASE work; USE work;
        CREATE TABLE suite_item (id INT); INSERT INTO suite_item VALUES ${rows}`);
      penstock = await Penstock.create();
      await penstock.addConnection(
        "db",
        "mysql",
        { ...server.settings, database: "work" },
        server.password,
      );
      mcp = await connectMcp(penstock);
    });
    afterAll(async () => {
      await mcp?.close();
      await penstock?.dispose();
    });

    test("a row limit stops the read early, and the connection is reused", async () => {
      const getConnectionId = async () => (await callDbTool("SELECT CONNECTION_ID() AS id")).rows;
      const initialId = await getConnectionId();
      expect(await callDbTool(`SELECT a.id FROM ${hugeCrossJoin}`)).toMatchObject({
        row_count: 3,
        truncated: true,
      });
      expect(await getConnectionId()).toEqual(initialId);
      const limitedResult = await callDbTool(
        `SELECT a.id FROM ${hugeCrossJoin} LIMIT 999999999999`,
      );
      expect(limitedResult).toMatchObject({ row_count: 3, truncated: true });
      await waitForQueryEnd();
      expect(await penstock.queryRows("db", "SELECT * FROM suite_item")).toHaveLength(100);
    });

    test("an unknown column gets a similar name as a suggestion", async () => {
      expect((await callDbTool("SELECT idd FROM suite_item")).next_actions[0]).toContain(
        "suite_item.id",
      );
    });

    test("an MCP cancel kills the query", async () => {
      const abortController = new AbortController();
      const call = callDbTool(slowSql, { signal: abortController.signal }).catch(() => "cancelled");
      await waitForQueryStart();
      abortController.abort();
      expect(await call).toBe("cancelled");
      await waitUntil("the kill", async () => (await countRunningQueries()) === 0, 40_000);
    });

    test.each(["SIGTERM", "SIGKILL"] as const)(
      "%s to the command kills the query",
      async (signal) => {
        const command = startSlowQuery();
        await waitForQueryStart();
        await stopProcess(command, signal);
        await waitForQueryEnd();
      },
    );

    test("the server-side timeout ends the query of a killed broker", async () => {
      const pid = await getBrokerPid(penstock);
      const command = startSlowQuery("--timeout", "4");
      await waitForQueryStart();
      process.kill(pid, "SIGKILL");
      await command.result;
      await waitForQueryEnd();
    });
  });
});

import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { flavors, MysqlServer } from "../support/servers/mysql.ts";
import { RedisServer } from "../support/servers/redis.ts";

let penstock: Penstock;
let mcp: McpClient;

const runDbQuery = (connection_id: string, sql: string, extraArgs = {}, options = {}) =>
  mcp.callTool(
    "db",
    { operation: "query", connection_id, sql, timeout_ms: 60_000, ...extraArgs },
    options,
  );

beforeAll(async () => {
  penstock = await Penstock.create();
  mcp = await connectMcp(penstock);
});

afterAll(async () => {
  await mcp.close();
  await penstock.dispose();
});

test.each(flavors)(
  "db binds parameters, applies its row limit and cancels on %s",
  async (flavor) => {
    const server = await MysqlServer.start(flavor);
    onTestFinished(() => server.stop());
    await penstock.addConnection(flavor, "mysql", server.settings, server.password);
    await server.runSql(
      `CREATE TABLE t (n INT); INSERT INTO t VALUES ${Array.from({ length: 500 }, (_, n) => `(${n})`)}`,
    );
    const crossJoinClause = "FROM t a, t b, t c, t d, t e";
    expect(
      expectSuccess(await runDbQuery(flavor, "SELECT ? AS v", { params: ["'; --"] })).rows,
    ).toEqual([{ v: "'; --" }]);
    expect(await runDbQuery(flavor, `SELECT a.n ${crossJoinClause}`)).toMatchObject({
      row_count: 200,
      truncated: true,
    });

    const countActiveQueries = () =>
      server.runSql(
        "SELECT count(*) FROM information_schema.processlist WHERE user = 'admin' AND info LIKE '%SELECT sum%'",
      );
    const controller = new AbortController();
    const slowSql = `SELECT sum(a.n + b.n + c.n + d.n + e.n) ${crossJoinClause}`;
    const pendingCall = runDbQuery(flavor, slowSql, {}, { signal: controller.signal }).catch(
      () => "aborted",
    );
    await waitUntil("the query", async () => (await countActiveQueries()) === "1");
    controller.abort();
    expect(await pendingCall).toBe("aborted");
    // The 40 s wait is shorter than the query's own timeout_ms.
    await waitUntil("the query to stop", async () => (await countActiveQueries()) === "0", 40_000);
  },
);

test("db runs one allowed Redis command", async () => {
  const server = await RedisServer.start();
  onTestFinished(() => server.stop());
  await penstock.addConnection("cache", "redis", server.settings, server.password);
  await server.runCommands("SET greeting hello");
  expect(Object.values(expectSuccess(await runDbQuery("cache", "GET greeting")).rows[0])).toContain(
    "hello",
  );
  expect((await runDbQuery("cache", "DEL greeting")).error).toBe("read_only_violation");
});

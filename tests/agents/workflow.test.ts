import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import {
  connectMcp,
  mcpClientModes,
  type McpClient,
  startRawMcp,
  buildToolCall,
} from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { Postgres } from "../support/servers/postgres.ts";

let penstock: Penstock;
let postgres: Postgres;

const slowQuery = "SELECT count(*) AS slow FROM generate_series(1, 1000) a, pg_sleep(300)";
const countActiveQueries = () =>
  postgres.runSql(`SELECT count(*) FROM pg_stat_activity
    WHERE state = 'active' AND query LIKE '%AS slow%' AND pid <> pg_backend_pid()`);
const waitForActiveQueries = (count: number) =>
  waitUntil(
    `${count} slow queries`,
    async () => (await countActiveQueries()) === String(count),
    60_000,
  );

beforeAll(async () => {
  [penstock, postgres] = await Promise.all([Penstock.create(), Postgres.create()]);
  await postgres.runSql(`CREATE TABLE orders (customer int, total numeric(8,2));
    INSERT INTO orders VALUES (1, 10.25), (1, 4.50), (2, 7.00)`);
  await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
  const path = join(penstock.root, "crm.sqlite");
  const crm = new DatabaseSync(path);
  crm.exec("CREATE TABLE c (id INTEGER, name TEXT); INSERT INTO c VALUES (1, 'Åsa'), (2, 'Bo')");
  crm.close();
  await penstock.addConnection("crm", "sqlite", { path });
  penstock.writeFile("slow.sql", slowQuery);
});

afterAll(() => Promise.all([penstock.dispose(), postgres.dispose()]));

describe.each(mcpClientModes)("the official client, $family over $transport", (mode) => {
  let mcp: McpClient;
  beforeAll(async () => void (mcp = await connectMcp(penstock, mode)));
  afterAll(() => mcp.close());

  test("joins two sources and reads the export", async () => {
    expect(mcp.client.getNegotiatedProtocolVersion()).toBe(
      mode.family === "modern" ? "2026-07-28" : "2025-11-25",
    );
    expect(mcp.client.getInstructions()).toContain("connections_list");
    const { connections } = expectSuccess(
      await mcp.callTool("connections_list", { context: "ignored" }),
    );
    expect(connections.map((connection: any) => connection.workspace_path).sort()).toEqual(
      ["DUCKDB", "crm", "shop"].map((name) => `/workspace/connections/${name}`),
    );

    const exportPath = `data/downloads/${mode.family}-${mode.transport}.csv`;
    const files = {
      "q/orders.sql": "SELECT * FROM orders",
      "q/names.sql": "SELECT * FROM c WHERE id <= {{ most }} ORDER BY id",
      "q/join.sql": `COPY (SELECT name, sum(total) AS spent FROM shop_orders
        JOIN people ON id = customer GROUP BY name ORDER BY spent) TO '/workspace/${exportPath}'`,
    };
    for (const [path, content] of Object.entries(files))
      expectSuccess(await mcp.callTool("write_file", { path, content }));
    const ordersResult = await mcp.callTool("data_query", {
      connection_name: "shop",
      query_file: "q/orders.sql",
      max_rows: 1,
    });
    expect(ordersResult).toMatchObject({
      rows: [{ customer: 1, total: 10.25 }],
      row_count: 3,
      truncated: true,
      relation_name: "shop_orders",
    });
    const namesResult = expectSuccess(
      await mcp.runShell(
        `connection query crm --file q/names.sql --params-json '{"most": 2}' --as people --json`,
      ),
    );
    expect(JSON.parse(namesResult.stdout).row_count).toBe(2);
    expectSuccess(await mcp.runShell("connection query DUCKDB --file q/join.sql"));
    expect((await mcp.callTool("read_file", { path: exportPath })).content).toBe(
      "name,spent\nBo,7.00\nÅsa,14.75\n",
    );
  });

  test.each([
    ["db", { operation: "query", connection_id: "shop", sql: slowQuery, timeout_ms: 60_000 }],
    ["data_query", { connection_name: "shop", query_file: "slow.sql" }],
    ["workspace_shell", { command: "connection query shop --file slow.sql", timeout: 300 }],
  ])(
    "cancelling %s stops the query on the server and does not block other calls",
    async (tool, args) => {
      const controller = new AbortController();
      const pendingCall = mcp
        .callTool(tool, args, { signal: controller.signal })
        .catch(() => "aborted");
      await waitForActiveQueries(1);
      expectSuccess(await mcp.callTool("connections_list"));
      controller.abort();
      expect(await pendingCall).toBe("aborted");
      await waitForActiveQueries(0);
      // The call's own timeout would also stop the query, so the audit outcome is checked.
      const auditArgs = ["audit", "--operation", tool.replace("workspace_", ""), "--limit", "1"];
      await waitUntil(
        "the record",
        async () => (await penstock.runPenstockCli(auditArgs)).records[0].outcome === "cancelled",
      );
    },
  );

  test("reports progress", async () => {
    const progressValues: number[] = [];
    const flagFile = `go-${mode.family}-${mode.transport}`;
    const onprogress = ({ progress }: any) => {
      if (progressValues.push(progress) === 2) penstock.writeFile(flagFile, "");
    };
    const command = `until [ -e ${flagFile} ]; do sleep 0.1; done`;
    expectSuccess(await mcp.callTool("workspace_shell", { command, timeout: 100 }, { onprogress }));
    expect(progressValues[1]).toBeGreaterThan(progressValues[0]);
  });
});

test("a shell's timeout cancels its query", async () => {
  const server = startRawMcp(penstock);
  const command = "connection query shop --file slow.sql";
  const { result } = await server.sendRequest(
    buildToolCall(1, "workspace_shell", { command, timeout: 2 }),
  );
  expect(result.structuredContent.error).toBe("timeout");
  await waitForActiveQueries(0);
  server.child.stdin.end();
});

test.each(["end of input", "SIGTERM", "SIGKILL"] as const)(
  "after %s, an MCP server's import is cancelled and a second server reads the previous relation",
  async (termination) => {
    const [firstServer, secondServer] = [startRawMcp(penstock), startRawMcp(penstock)];
    const queryCall = buildToolCall(1, "data_query", {
      connection_name: "shop",
      query_file: "kept.sql",
    });
    penstock.writeFile("kept.sql", "SELECT 42 AS answer");
    expectSuccess((await firstServer.sendRequest(queryCall)).result.structuredContent);
    penstock.writeFile("kept.sql", slowQuery);
    firstServer.sendMessage(queryCall);
    await waitForActiveQueries(1);
    if (termination === "end of input") firstServer.child.stdin.end();
    else firstServer.child.kill(termination);
    await firstServer.exited;
    await waitForActiveQueries(0);

    const dbArgs = {
      operation: "query",
      connection_id: "DUCKDB",
      sql: "SELECT * FROM shop_kept",
      timeout_ms: 60_000,
    };
    const { result } = await secondServer.sendRequest(buildToolCall(1, "db", dbArgs));
    expect(result.structuredContent.rows).toEqual([{ answer: 42 }]);
    secondServer.child.stdin.end();
    expect(await secondServer.exited).toEqual([0, null]);
  },
);

test("data_query's default response is small, and max_rows raises the limit", async () => {
  const mcp = await connectMcp(penstock);
  const query_file = penstock.writeFile(
    "many.sql",
    "SELECT g, md5(g::text) FROM generate_series(1, {{ n }}::int) g",
  );
  const args = { connection_name: "shop", query_file, params: { n: 5000 } };
  const defaultResult = expectSuccess(await mcp.callTool("data_query", args));
  expect(JSON.stringify(defaultResult).length).toBeLessThan(8000);
  expect(defaultResult).toMatchObject({
    row_count: 5000,
    truncated: true,
    returned_rows: defaultResult.rows.length,
  });
  expect(defaultResult.rows.length).toBeGreaterThan(100);
  const fullResult = expectSuccess(await mcp.callTool("data_query", { ...args, max_rows: 5000 }));
  expect([fullResult.rows.length, fullResult.truncated]).toEqual([5000, false]);
  await mcp.close();
});

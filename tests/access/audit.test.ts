import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ConsoleClient } from "../support/console.ts";
import { connectMcp, startRawMcp, buildToolCall } from "../support/mcp.ts";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { findAuditRecords, runOperator } from "./fixture.ts";

let penstock: Penstock;
let postgres: Postgres;
let connectionId: string;
const runOperatorCommand = (...args: string[]) => runOperator(penstock, ...args);
const findRecords = (...flags: string[]) => findAuditRecords(penstock, ...flags);
const countSleepingQueries = async () =>
  Number(
    await postgres.runSql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"),
  );

beforeAll(async () => {
  [penstock, postgres] = await Promise.all([Penstock.create(), Postgres.create()]);
  const envelope = await penstock.addConnection(
    "shop",
    "pg",
    postgres.getSettings(),
    postgres.password,
  );
  connectionId = envelope.connection.connection_id;
});
afterAll(() => Promise.all([penstock.dispose(), postgres.dispose()]));

describe("a query's audit record", () => {
  test("has the statement, parameters, run id and row count, and persists after workspace removal", async () => {
    const { path } = (await runOperatorCommand("workspaces", "create", "brief")).workspace;
    await runOperatorCommand("connections", "assign", "shop", "brief");
    const expected = [];
    for (const [connection, sql, rowCount] of [
      ["shop", "SELECT generate_series(1, {{ n }})", 3],
      ["shop", "SELECT {{ n }} AS overwritten", 1],
      ["DUCKDB", "FROM range({{ n }})", 3],
    ] as const) {
      penstock.writeFile(join("..", path.slice(penstock.root.length), "q.sql"), sql);
      const queryArgs = ["query", connection, "--file", "q.sql", "--params-json", '{"n":3}'];
      const { run_id } = expectSuccess(await penstock.runConnectionCli(queryArgs, { cwd: path }));
      expected.unshift({
        connection,
        connection_id: connection === "shop" ? connectionId : "DUCKDB",
        detail: "q.sql",
        statement: sql,
        parameters: '{"n":3}',
        run_id,
        row_count: rowCount,
        outcome: "ok",
      });
    }
    await runOperatorCommand("workspaces", "remove", "brief");
    expect(await findRecords("--workspace", "brief")).toMatchObject(expected);
    expect(await findRecords("--run", expected[1].run_id)).toMatchObject([expected[1]]);
  });

  test("has the same fields for a `db` call", async () => {
    const mcp = await connectMcp(penstock);
    const sql = "SELECT $1::int AS n";
    const toolArgs = { operation: "query", connection_id: connectionId, sql, params: [7] };
    const { call_id } = expectSuccess(await mcp.callTool("db", toolArgs));
    await mcp.close();
    expect(await findRecords("--run", call_id)).toMatchObject([
      { operation: "db", connection: "shop", statement: sql, parameters: "[7]", row_count: 1 },
    ]);
  });

  test("marks a truncated statement and keeps its start and end", async () => {
    const sql = `SELECT 'start' /* ${"é".repeat(100_000)} */, 'end'`;
    const [{ statement }] = await findRecords(
      "--run",
      expectSuccess(await penstock.runQuery("shop", sql)).run_id,
    );
    const digest = createHash("sha256").update(sql).digest("hex");
    expect(statement).toContain(
      `[truncated from ${Buffer.byteLength(sql)} bytes, SHA-256 ${digest}]`,
    );
    expect(statement).toMatch(/^SELECT 'start' \/\* é+\n.*\né+ \*\/, 'end'$/);
    expect(Buffer.byteLength(statement)).toBeLessThanOrEqual(64 << 10);
  });

  test("is `running` during the query, and `interrupted` if the broker is killed", async () => {
    const sql = "SELECT pg_sleep(170)";
    const pendingQuery = penstock.runQuery("shop", sql);
    await waitUntil("the query to start", countSleepingQueries);
    expect(await findRecords("--outcome", "running")).toMatchObject([{ statement: sql }]);
    process.kill((await runOperatorCommand("status")).pid, "SIGKILL");
    expect((await pendingQuery).success).toBe(false);
    expect(await findRecords("--outcome", "running")).toEqual([]);
    expect(await findRecords("--outcome", "interrupted")).toMatchObject([
      { statement: sql, connection: "shop" },
    ]);
    await postgres.runSql(
      "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
    );
  });

  test("is written for each connection whose schema a search reads", async () => {
    await penstock.addConnection("replica", "pg", postgres.getSettings(), postgres.password);
    expectSuccess(await penstock.runConnectionCli(["search", "revenue", "--refresh"]));
    const records = await findRecords("--operation", "search");
    expect(new Set(records.map(({ connection }) => connection))).toEqual(
      new Set(["", "replica", "shop"]),
    );
  });
});

describe("a rejected call", () => {
  test.each([
    ["no_such_tool", {}, "no_such_tool", ""],
    ["db", { operation: "delete", connection_id: "shop" }, "db", "shop"],
    ["db", { operation: "query", connection_id: "shop", sqll: "SELECT 1" }, "db", "shop"],
    ["db", { operation: "query", connection_id: "shop" }, "db", "shop"],
    ["db", { operation: "query", connection_id: "shop", sql: "SELECT 1", limit: -5 }, "db", "shop"],
    ["data_query", { connection_name: "shop" }, "data_query", "shop"],
  ])("%s %j over MCP is recorded", async (tool, args, operation, connection) => {
    const mcp = startRawMcp(penstock);
    const [{ id: previousId }] = await findRecords();
    await mcp.sendRequest(buildToolCall(1, tool, args));
    mcp.child.stdin.end();
    expect((await findRecords())[0]).toMatchObject({
      id: previousId + 1,
      door: "mcp",
      operation,
      connection,
      outcome: "usage",
    });
  });

  test("is recorded without a connection string that was passed as a name", async () => {
    const url = "postgresql://reader:marker-secret@db.example/shop";
    expect((await penstock.runPenstockCli(["connections", "test", url])).success).toBe(false);
    expect(JSON.stringify(await findRecords("--operation", "connections.test"))).toMatch(
      /^(?!.*marker-secret).*invalid_input/,
    );
  });

  test("is recorded at the concurrent call limit", async () => {
    const mcp = startRawMcp(penstock);
    const args = { operation: "query", connection_id: "shop", sql: "SELECT pg_sleep(50)" };
    for (let id = 0; id <= 64; id++)
      mcp.sendMessage(buildToolCall(id, "db", { ...args, timeout_ms: 60_000 }));
    expect((await mcp.readResponse()).result.structuredContent.error).toBe("limit_exceeded");
    expect(await findRecords("--outcome", "limit_exceeded")).toMatchObject([
      { connection: "shop" },
    ]);
    mcp.child.kill();
    await waitUntil(
      "the queries to end",
      async () => (await runOperatorCommand("status")).busy_sessions === 0,
    );
  });

  test("is aggregated into a summary record in a flood, while other outcomes are still recorded", async () => {
    await runOperatorCommand("connections", "edit", "replica", "--environment", "production");
    const mcp = startRawMcp(penstock);
    const args = { operation: "query", sql: "SELECT 1" };
    for (let id = 0; id < 300; id++) mcp.sendMessage(buildToolCall(id, "flood"));
    await waitUntil("300 responses", () => mcp.responses.length === 300);
    mcp.responses.length = 0;
    await mcp.sendRequest(buildToolCall(300, "db", { ...args, connection_id: "replica" }));
    mcp.child.stdin.end();

    const records = await findRecords("--operation", "flood");
    expect(records.length).toBeLessThan(210);
    expect(records.reduce((sum, record) => sum + record.call_count, 0)).toBe(300);
    expect(records[0]).toMatchObject({
      outcome: "summarized",
      detail: expect.stringContaining("usage"),
    });
    expect(await findRecords("--outcome", "blocked_production")).toMatchObject([
      { connection: "replica" },
    ]);
  });

  test("is recorded for another user's workspace and for a locked-out sign-in", async () => {
    const member = await ConsoleClient.signInWithLink(
      await runOperatorCommand("users", "add", "curious"),
    );
    expect((await member.post("workspace/main/list")).error).toBe("unknown_workspace");
    expect((await findRecords("--user", "curious"))[0]).toMatchObject({
      operation: "list",
      detail: "workspace main",
      outcome: "unknown_workspace",
    });

    const anonymousClient = new ConsoleClient(member.origin);
    const signIn = () =>
      anonymousClient.signIn("password", { name: "curious", password: "a guess" });
    await waitUntil("the lock-out", async () => (await signIn()).error === "too_many_attempts");
    expect(await findRecords("--outcome", "too_many_attempts")).toMatchObject([
      { user: "curious", operation: "sign_in" },
    ]);
  });
});

test("a connection edit is recorded with the names of the changed fields", async () => {
  await penstock.addConnection("edited", "pg", postgres.getSettings(), postgres.password);
  await runOperatorCommand(
    "connections",
    "edit",
    "edited",
    "--set",
    "database=template1",
    "--name",
    "renamed",
  );
  expect((await findRecords("--connection", "renamed"))[0].detail).toMatch(
    / changed=database,name$/,
  );
});

test("a new user cannot read the records of a removed user with the same name", async () => {
  const removedUser = await ConsoleClient.signInWithLink(
    await runOperatorCommand("users", "add", "reused"),
  );
  await removedUser.callOperation("workspaces.show", { workspace: "only-the-former-asked" });
  expect(JSON.stringify(expectSuccess(await removedUser.callOperation("audit")).records)).toContain(
    "only-the-former-asked",
  );
  await runOperatorCommand("users", "remove", "reused");

  const newUser = await ConsoleClient.signInWithLink(
    await runOperatorCommand("users", "add", "reused"),
  );
  for (const filter of [{}, { user: "reused" }]) {
    expect(expectSuccess(await newUser.callOperation("audit", filter)).records).toMatchObject([
      { operation: "sign_in" },
    ]);
  }
  expect(new Set((await findRecords("--user", "reused")).map(({ user_id }) => user_id)).size).toBe(
    2,
  );
});

test("a client that stops reading neither delays timeouts nor holds a session", async () => {
  // The test never reads this process's standard output.
  const mcpProcess = spawn(join(buildDirectory, "bin/penstock"), ["mcp", "--workspace", "main"], {
    env: penstock.env,
  });
  const sendCall = (call: object) => mcpProcess.stdin.write(JSON.stringify(call) + "\n");
  const wideQueryFile = penstock.writeFile(
    "wide.sql",
    "SELECT repeat('x', 900) FROM generate_series(1, 1000)",
  );
  for (const id of [1, 2]) {
    sendCall(
      buildToolCall(id, "data_query", {
        connection_name: "shop",
        query_file: wideQueryFile,
        max_rows: -1,
      }),
    );
    // One call at a time, so that the broker starts no more threads than it needs.
    await waitUntil(
      `large response ${id}`,
      async () => (await findRecords("--operation", "data_query", "--outcome", "ok")).length === id,
    );
  }

  const addProgressToken = (call: any) => ({
    ...call,
    params: { ...call.params, _meta: { progressToken: call.id } },
  });
  const slowQueryFile = penstock.writeFile(
    "slow.sql",
    "SELECT n, CASE WHEN n % 9000 = 0 THEN pg_sleep(0.2)::text END FROM generate_series(1, 90000) n",
  );
  // One write, so that the broker usually reads both calls together.
  mcpProcess.stdin.cork();
  sendCall(
    addProgressToken(buildToolCall(3, "workspace_shell", { command: "sleep 170", timeout: 2 })),
  );
  sendCall(
    addProgressToken(
      buildToolCall(4, "data_query", { connection_name: "shop", query_file: slowQueryFile }),
    ),
  );
  mcpProcess.stdin.uncork();
  await waitUntil(
    "the shell's timeout",
    async () => (await findRecords("--operation", "shell", "--outcome", "timeout")).length,
  );
  await waitUntil(
    "the query to complete",
    async () => (await findRecords("--operation", "data_query", "--outcome", "ok")).length === 3,
  );
  expect((await runOperatorCommand("status")).busy_sessions).toBe(0);
  mcpProcess.kill();
});

test("`db` runs EXPLAIN, and a source's error for a stored relation points to DUCKDB", async () => {
  const mcp = await connectMcp(penstock);
  const callDbTool = (sql: string) =>
    mcp.callTool("db", { operation: "query", connection_id: "shop", sql });
  expect(JSON.stringify(expectSuccess(await callDbTool("EXPLAIN SELECT 1")).rows)).toContain(
    "cost=",
  );
  expect((await callDbTool("EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1")).error).toBe(
    "read_only_violation",
  );
  expectSuccess(await penstock.runQuery("shop", "SELECT 1 AS n", ["--as", "stored_result"]));
  expect((await callDbTool("SELECT * FROM stored_result")).message).toContain(
    "stored_result is in DUCKDB",
  );
  await mcp.close();
});

import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { Postgres } from "../support/servers/postgres.ts";

let penstock: Penstock;
let postgres: Postgres;
let mcp: McpClient;

const runDbQuery = (sql: string, extraArgs = {}) =>
  mcp.callTool("db", {
    operation: "query",
    connection_id: "shop",
    sql,
    timeout_ms: 60_000,
    ...extraArgs,
  });
const runDbInspect = (extraArgs = {}) =>
  mcp.callTool("db", { operation: "inspect", connection_id: "shop", ...extraArgs });

beforeAll(async () => {
  [penstock, postgres] = await Promise.all([
    Penstock.create(),
    Postgres.create({ settings: { synchronize_seqscans: "off" } }),
  ]);
  await postgres.runSql(`CREATE UNLOGGED TABLE big WITH (autovacuum_enabled = off)
      AS SELECT generate_series(1, 3000000) AS n;
    CREATE TABLE parent (id int PRIMARY KEY);
    CREATE TABLE child (parent_id int NOT NULL REFERENCES parent, note text);
    COMMENT ON COLUMN child.note IS 'Free text';
    CREATE SEQUENCE unused`);
  await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
  mcp = await connectMcp(penstock);
});

afterAll(async () => {
  await mcp.close();
  await Promise.all([penstock.dispose(), postgres.dispose()]);
});

test("returns 200 of 3,000,000 rows without reading the rest, and creates no relation", async () => {
  // Reading as far as row 500,000 would fail.
  const result = expectSuccess(await runDbQuery("SELECT n + 0 / (500000 - n) AS n FROM big"));
  expect(result).toMatchObject({ row_count: 200, truncated: true, spill_path: null });
  expect(result.columns).toEqual([{ name: "n", type: "INTEGER" }]);
  expect(result.rows).toEqual(Array.from({ length: 200 }, (_, index) => ({ n: index + 1 })));
  expect(expectSuccess(await penstock.runConnectionCli(["relations"])).count).toBe(0);
});

test("enforces limit and timeout_ms", async () => {
  const clampedResult = expectSuccess(
    await runDbQuery("SELECT n FROM big", { limit: 5000, timeout_ms: 1e6 }),
  );
  expect([
    clampedResult.rows.length,
    clampedResult.truncated,
    clampedResult.warnings.length,
  ]).toEqual([2000, true, 2]);
  const exactLimitResult = await runDbQuery("VALUES (1), (2)", { limit: 2 });
  expect(exactLimitResult).toMatchObject({ row_count: 2, truncated: false });
  expect(await runDbQuery("SELECT 1 AS a WHERE false")).toMatchObject({
    rows: [],
    columns: [{ name: "a" }],
  });
  expect((await runDbQuery("SELECT 1", { limit: 0 })).error).toBe("usage");
  expect((await runDbQuery("SELECT pg_sleep(100)", { timeout_ms: 300 })).error).toBe("timeout");
});

test.each([
  "DELETE FROM parent",
  "WITH gone AS (DELETE FROM parent RETURNING id) SELECT * FROM gone",
  "SELECT 1; SELECT 2",
  "SELECT nextval('unused')",
  "/* first */ SHOW search_path",
])("rejects %s", async (sql) => {
  expect((await runDbQuery(sql)).error).toBe("read_only_violation");
});

test("binds parameters on each engine, with the connection given by name or id", async () => {
  const path = join(penstock.root, "local.sqlite");
  new DatabaseSync(path).exec("CREATE TABLE t (a)");
  await penstock.addConnection("local", "sqlite", { path });
  const { connections } = expectSuccess(
    await mcp.callTool("db", { operation: "list_connections" }),
  );
  const localId = connections.find((connection: any) => connection.name === "local").connection_id;
  const params = ["'; --"];
  for (const [connection_id, placeholder] of [
    ["shop", "$1::text"],
    [localId, "?1"],
    ["DUCKDB", "$1"],
  ]) {
    expect(
      expectSuccess(await runDbQuery(`SELECT ${placeholder} AS v`, { connection_id, params })).rows,
    ).toEqual([{ v: params[0] }]);
  }
  const writeResult = await runDbQuery("CREATE TABLE t AS SELECT 1", { connection_id: "DUCKDB" });
  expect(writeResult.error).toBe("read_only_violation");
});

test("escapes and truncates cells in the response, and stores them unchanged in the spill file", async () => {
  const result = expectSuccess(
    await runDbQuery(
      `SELECT E'a\\x1b[2J\\n"b"' AS c, repeat('é', 5000) AS long, '' AS empty, NULL AS nothing, 9007199254740993 AS big`,
    ),
  );
  expect(result.rows).toEqual([
    {
      c: 'a\\x1b[2J\\n"b"',
      long: "é".repeat(500) + "... [cut from 10000 bytes]",
      empty: "",
      nothing: null,
      big: "9007199254740993",
    },
  ]);
  expect(penstock.readFile(result.spill_path)).toBe(
    `c,long,empty,nothing,big\n"a\x1b[2J\n""b""",${"é".repeat(5000)},"",,9007199254740993\n`,
  );
});

test("spills an oversized result to a CSV that read_file pages through", async () => {
  const result = expectSuccess(await runDbQuery("SELECT n, repeat('x', 300) AS pad FROM big"));
  expect(JSON.stringify(result).length).toBeLessThan(8000);
  expect(result).toMatchObject({
    row_count: 200,
    truncated: true,
    returned_rows: result.rows.length,
    spill_path: `.penstock/cache/db-${result.call_id}.csv`,
  });
  let csv = "";
  for (let offset = 0; offset !== undefined;) {
    const page = expectSuccess(
      await mcp.callTool("read_file", { path: result.spill_path, offset, limit: 70 }),
    );
    csv += page.content;
    offset = page.next_offset;
  }
  const lines = Array.from({ length: 200 }, (_, index) => `${index + 1},${"x".repeat(300)}\n`);
  expect(csv).toBe("n,pad\n" + lines.join(""));

  const wideResult = expectSuccess(
    await runDbQuery(`SELECT ${Array.from({ length: 900 }, (_, i) => `${i} AS c${i}`)}`),
  );
  expect(JSON.stringify(wideResult).length).toBeLessThan(8000);
  expect(wideResult.column_count).toBe(900);
  expect(penstock.readFile(wideResult.spill_path)).toMatch(/,c899\n0,.*,899\n$/);
});

test("inspect returns one row per column", async () => {
  const childTable = { schema: "public", table: "child" };
  expect(expectSuccess(await runDbInspect({ table: "child" })).rows).toEqual([
    {
      ...childTable,
      column: "parent_id",
      type: "integer",
      nullable: false,
      key: "foreign: public.parent.id",
      comment: null,
    },
    {
      ...childTable,
      column: "note",
      type: "text",
      nullable: true,
      key: null,
      comment: "Free text",
    },
  ]);
  expect(expectSuccess(await runDbInspect()).rows.at(-1)).toMatchObject({
    table: "parent",
    key: "primary",
  });
  expect(await runDbInspect({ limit: 1 })).toMatchObject({ row_count: 1, truncated: true });
  expect((await runDbInspect({ table: "absent" })).error).toBe("not_found");
});

test("inspect requires the `schema` grant, and query requires `sample`", async () => {
  await penstock.addConnection("shape", "pg", postgres.getSettings(), postgres.password, [
    "--grant",
    "schema",
  ]);
  await penstock.addConnection("rows", "pg", postgres.getSettings(), postgres.password, [
    "--grant",
    "sample",
  ]);
  expectSuccess(await runDbInspect({ connection_id: "shape" }));
  expectSuccess(await runDbQuery("SELECT 1", { connection_id: "rows" }));
  expect((await runDbInspect({ connection_id: "rows" })).error).toBe("capability_denied");
  expect((await runDbQuery("SELECT 1", { connection_id: "shape" })).error).toBe(
    "capability_denied",
  );
});

test("lists all four statuses, connects only when available, and audits rejected calls", async () => {
  let connectionCount = 0;
  const listener = createServer((socket) => (connectionCount++, socket.destroy())).listen(
    0,
    "127.0.0.1",
  );
  await once(listener, "listening");
  const settings = { ...postgres.getSettings(), port: (listener.address() as AddressInfo).port };
  const statuses = ["available", "blocked_production", "disabled", "credential_missing"];
  for (const name of statuses.slice(0, 3))
    await penstock.addConnection(name, "pg", settings, "secret");
  await penstock.addConnection("credential_missing", "pg", settings, undefined, [
    "--secret-env",
    "UNSET",
  ]);
  expectSuccess(
    await penstock.runPenstockCli([
      "connections",
      "edit",
      "blocked_production",
      "--environment",
      "production",
    ]),
  );
  expectSuccess(await penstock.runPenstockCli(["connections", "disable", "disabled"]));

  const { connections } = expectSuccess(
    await mcp.callTool("db", { operation: "list_connections" }),
  );
  for (const name of statuses)
    expect(connections.find((connection: any) => connection.name === name).status).toBe(name);
  for (const name of statuses.slice(1)) {
    expect((await runDbQuery("SELECT 1", { connection_id: name })).error).toBe(name);
    expect((await runDbInspect({ connection_id: name })).error).toBe(name);
    const query_file = penstock.writeFile("one.sql", "SELECT 1");
    expect((await mcp.callTool("data_query", { connection_name: name, query_file })).error).toBe(
      name,
    );
  }
  expect(connectionCount).toBe(0);
  expect((await runDbQuery("SELECT 1", { connection_id: "available" })).success).toBe(false);
  expect(connectionCount).toBeGreaterThan(0);
  listener.close();

  const auditArgs = [
    "audit",
    "--connection",
    "blocked_production",
    "--outcome",
    "failed",
    "--limit",
    "2",
  ];
  const page = expectSuccess(await penstock.runPenstockCli(auditArgs));
  expect(page.records.map((record: any) => record.operation)).toEqual(["data_query", "db"]);
  expect(
    expectSuccess(
      await penstock.runPenstockCli([...auditArgs, "--before", String(page.next_before)]),
    ),
  ).toMatchObject({
    truncated: false,
    records: [
      { door: "mcp", workspace: "main", detail: "SELECT 1", outcome: "blocked_production" },
    ],
  });

  const doctor = await penstock.runPenstockCli(["doctor"]);
  expect(doctor.checks.filter((check: any) => check.status === "failed")).toMatchObject([
    { check: "credential credential_missing", fix: expect.stringContaining("UNSET") },
  ]);
});

import { once } from "node:events";
import { type AddressInfo, connect, createServer } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { connectMcp, type McpClient } from "../support/mcp.ts";
import { expectSuccess } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { itemTableSql, countSlowQueries, slowQuery, usePostgres } from "./fixture.ts";

const fixture = usePostgres(`${itemTableSql} CREATE TYPE size AS ENUM ('s', 'x l')`);

let mcp: McpClient;
beforeAll(async () => void (mcp = await connectMcp(fixture.penstock)));
afterAll(() => mcp?.close());

const callDbTool = (sql: string, extraArguments = {}, options = {}) =>
  mcp.callTool("db", { operation: "query", connection_id: "db", sql, ...extraArguments }, options);

test("a row limit stops a huge result early, and the session is reused", async () => {
  const getBackendPid = async () => expectSuccess(await callDbTool("SELECT pg_backend_pid()")).rows;
  const first = await getBackendPid();
  const hugeSeriesSql = "SELECT generate_series(1, 1000000000000) AS n";
  expect(expectSuccess(await callDbTool(hugeSeriesSql, { limit: 3 }))).toMatchObject({
    rows: [{ n: 1 }, { n: 2 }, { n: 3 }],
    truncated: true,
  });
  expect(await getBackendPid()).toEqual(first);
  expect(expectSuccess(await callDbTool("SELECT * FROM item", { limit: 100 })).truncated).toBe(
    false,
  );
});

test("types that are new to the session match those in a stored relation", async () => {
  const sql = `SELECT '{s,x l}'::size[] AS sizes, NULL::size AS none, 1.5::money AS cost,
    '::1'::inet AS address, '\\x00'::bytea AS bytes, 0.1::float4 AS real`;
  const [first, second] = [
    expectSuccess(await callDbTool(sql)),
    expectSuccess(await callDbTool(sql)),
  ];
  const stored = expectSuccess(await fixture.penstock.runQuery("db", sql));
  expect(first.rows[0]).toMatchObject({ sizes: ["s", "x l"], cost: 1.5 });
  for (const { rows, columns, warnings } of [first, second]) {
    expect([rows, columns, warnings]).toEqual([
      JSON.parse(stored.preview),
      stored.columns,
      stored.warnings,
    ]);
  }
});

test("a timeout and a cancellation stop the query on the server", async () => {
  expect((await callDbTool(slowQuery, { timeout_ms: 300 })).error).toBe("timeout");
  const abortController = new AbortController();
  await waitUntil("the query to end", async () => !(await countSlowQueries(fixture.server)));
  const call = callDbTool(
    slowQuery,
    { timeout_ms: 60_000 },
    { signal: abortController.signal },
  ).catch(() => {});
  await waitUntil("the query to begin", () => countSlowQueries(fixture.server));
  abortController.abort();
  await call;
  await waitUntil(
    "the query to end",
    async () => !(await countSlowQueries(fixture.server)),
    30_000,
  );
});

test("a query on a pooled session is one socket write, and a dropped connection is replaced", async () => {
  const clientWrites: Buffer[] = [];
  let shouldDropNext = false;
  const proxy = createServer((client) => {
    const server = connect(fixture.server.port, "127.0.0.1").on("error", () => client.destroy());
    client.on("error", () => {}).on("close", () => server.destroy());
    client.on("data", (bytes: Buffer) => {
      if (shouldDropNext) client.resetAndDestroy();
      else server.write(bytes);
      shouldDropNext = false;
      clientWrites.push(bytes);
    });
    server.pipe(client);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void proxy.close());
  await once(proxy, "listening");
  const { port } = proxy.address() as AddressInfo;
  await fixture.penstock.addConnection(
    "far",
    "pg",
    { ...fixture.server.getSettings(), port },
    fixture.server.password,
  );
  const expectTenRows = async () =>
    expect(
      expectSuccess(await callDbTool("SELECT * FROM item LIMIT 10", { connection_id: "far" }))
        .row_count,
    ).toBe(10);

  await expectTenRows();
  clientWrites.length = 0;
  await expectTenRows();
  expect(clientWrites.map(String)).toEqual([expect.stringMatching(/READ ONLY.*item.*ROLLBACK/s)]);
  shouldDropNext = true;
  await expectTenRows();
});

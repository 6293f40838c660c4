// A high-latency server, and many concurrent clients.

import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { expectSuccess } from "../../tests/support/penstock.ts";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import type { Bench } from "../support/bench.ts";
import { buildQueryArgs } from "../support/lineitem.ts";
import { type McpServer, buildPenstockMcpCommand, startMcp } from "../support/mcp.ts";
import { loadLineitem, setUpPostgres } from "../support/postgres.ts";

/** Starts a proxy to `port` that adds half of `roundTripMs` in each direction. Returns its port. */
async function startLatencyProxy(bench: Bench, port: number, roundTripMs: number) {
  const forwardData = (source: Socket, destination: Socket) => {
    bench.deferCleanup(() => source.destroy());
    source.on("error", () => destination.destroy());
    source.on("data", (chunk) => setTimeout(() => destination.write(chunk), roundTripMs / 2));
    source.on("close", () => setTimeout(() => destination.end(), roundTripMs / 2));
  };
  const proxy = createServer({ noDelay: true }, (client) => {
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    forwardData(client, upstream);
    forwardData(upstream, client);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  bench.deferCleanup(() => proxy.close());
  return (proxy.address() as AddressInfo).port;
}

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  await loadLineitem(server, 1000);
  const sql = "SELECT * FROM lineitem LIMIT 10";
  const callDbTool = async (client: McpServer, connection_id: string) =>
    (await client.callTool("db", { operation: "query", connection_id, sql })).structuredContent;
  const verifyTenRows = (envelope) => assert.equal(expectSuccess(envelope).row_count, 10);

  const port = await startLatencyProxy(bench, server.port, 20);
  await penstock.addConnection("far", "pg", { ...server.getSettings(), port }, server.password);
  const mcp = bench.registerDisposable(await startMcp(buildPenstockMcpCommand(penstock)));
  const env = server.getClientEnvironment("postgres", port);
  const peers = {
    "psql -c": () => runChecked([getToolPath("servers", "bin/psql"), "-X", "-c", sql], { env }),
  };
  const createToolRunner = (name: string, args: object) => async () =>
    (await mcp.callTool(name, args)).structuredContent;
  const createCliRunner =
    (...args: string[]) =>
    () =>
      penstock.runConnectionCli(args);
  const queryArgs = buildQueryArgs(penstock, "far", "ten", sql);
  const table = "lineitem";
  const expectedRowCount = { row_count: 10 };
  for (const [operation, run, expected] of [
    ["MCP `db`, 10 rows", () => callDbTool(mcp, "far"), expectedRowCount],
    ["`connection query`, 10 rows", createCliRunner(...queryArgs), expectedRowCount],
    [
      "MCP `data_query`, 10 rows",
      createToolRunner("data_query", { connection_name: "far", query_file: queryArgs.at(-1) }),
      expectedRowCount,
    ],
    ["`refresh`, 10 rows", createCliRunner("refresh", "far_ten"), { relation_name: "far_ten" }],
    [
      "MCP `db`, inspect",
      createToolRunner("db", { operation: "inspect", connection_id: "far", table }),
      { row_count: 16 },
    ],
    ["`describe --table`", createCliRunner("describe", "far", "--table", table), { total: 16 }],
    [
      "`search --refresh`",
      createCliRunner("search", "l_tax", "--connection", "far", "--refresh"),
      { results: [{ name: "public.lineitem.l_tax" }] },
    ],
    ["`test`", createCliRunner("test", "far"), { connection: "far" }],
  ] as const) {
    const verify = (envelope) => assert.partialDeepStrictEqual(expectSuccess(envelope), expected);
    const label = `${operation}, 20 ms round trip`;
    await bench.compareWithPeers({ label, penstock, run, verify, peers, target: {} });
  }

  await bench.measureGrowth(32, "clients at once", async (count, measure) => {
    const startClient = async () =>
      bench.registerDisposable(await startMcp(buildPenstockMcpCommand(penstock)));
    const clients = await Promise.all(Array.from({ length: count }, startClient));
    const createConcurrentRunner =
      (callCount: number, runCall: (client: McpServer, index: number) => Promise<any>) => () =>
        Promise.all(
          clients.map(async (client, index) => {
            const envelopes = [];
            while (envelopes.length < callCount) envelopes.push(await runCall(client, index));
            return envelopes;
          }),
        );
    const verifyAllResults = (envelopes: unknown[][]) => envelopes.flat().forEach(verifyTenRows);
    await measure(
      "100 MCP `db` calls each",
      createConcurrentRunner(100, (client) => callDbTool(client, "pg")),
      verifyAllResults,
    );
    for (const [connection_name, text] of [
      ["pg", sql],
      ["DUCKDB", "FROM far_ten"],
    ]) {
      const files = clients.map((_, index) =>
        penstock.writeFile(`connections/${connection_name}/queries/c${index}.sql`, text),
      );
      const callDataQuery = async (client: McpServer, index: number) =>
        (await client.callTool("data_query", { connection_name, query_file: files[index] }))
          .structuredContent;
      await measure(
        `10 \`data_query\` calls each, on ${connection_name}`,
        createConcurrentRunner(10, callDataQuery),
        verifyAllResults,
      );
    }
  });
}

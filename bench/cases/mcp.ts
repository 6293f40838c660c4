import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expectSuccess, type Penstock } from "../../tests/support/penstock.ts";
import { getToolPath } from "../../tests/support/processes.ts";
import type { Postgres } from "../../tests/support/servers/postgres.ts";
import { type Bench, runRepeatedly } from "../support/bench.ts";
import {
  type McpCommand,
  type McpServer,
  buildPenstockMcpCommand,
  startMcp,
} from "../support/mcp.ts";
import { loadLineitem, setUpPostgres } from "../support/postgres.ts";

type McpTarget = McpCommand & { runQuery: (server: McpServer, sql: string) => Promise<any> };

// With all 16 columns, 100 rows would exceed the response limit, and only Penstock would truncate.
const columns =
  "l_orderkey, l_linenumber, l_quantity, l_extendedprice, l_discount, l_returnflag, l_shipdate, l_comment";
const buildSelect = (rowCount: number) => `SELECT ${columns} FROM lineitem LIMIT ${rowCount}`;

/** The native peers are started directly, without npm's Node launcher scripts. */
async function configureTargets(penstock: Penstock, { port, user, password }: Postgres) {
  const home = join(penstock.root, "peers");
  mkdirSync(home);
  const env = { ...penstock.env, HOME: home, DO_NOT_TRACK: "1" };
  const getPeerPath = (path: string) => getToolPath("peers", `node_modules/${path}`);
  const executeSql: McpTarget["runQuery"] = (server, sql) =>
    server.callTool("execute_sql", { sql });
  const targets = {
    Penstock: {
      ...buildPenstockMcpCommand(penstock),
      runQuery: (server, sql) =>
        server.callTool("db", { operation: "query", connection_id: "pg", sql, limit: 100 }),
    },
    Toolbox: {
      command: [
        getPeerPath(`@toolbox-sdk/server-linux-${process.arch}/bin/toolbox`),
        ..."--stdio --disable-version-check --prebuilt postgres".split(" "),
      ],
      env: {
        ...env,
        POSTGRES_HOST: "127.0.0.1",
        POSTGRES_PORT: String(port),
        POSTGRES_DATABASE: "postgres",
        POSTGRES_USER: user,
        POSTGRES_PASSWORD: password,
      },
      runQuery: executeSql,
    },
    DBHub: {
      command: [
        process.execPath,
        getPeerPath("@bytebase/dbhub/dist/index.js"),
        "--transport",
        "stdio",
      ],
      env: {
        ...env,
        DSN: `postgres://${user}:${password}@127.0.0.1:${port}/postgres?sslmode=disable`,
      },
      runQuery: executeSql,
    },
    DBX: {
      command: [getPeerPath(`@dbx-app/mcp-linux-${process.arch}-gnu/bin/dbx-mcp`)],
      env: { ...env, DBX_DATA_DIR: home },
      runQuery: (server, sql) =>
        server.callTool("dbx_execute_query", { connection_name: "pg", sql }),
    },
  } satisfies Record<string, McpTarget>;

  const dbx = await startMcp(targets.DBX);
  const connection = { host: "127.0.0.1", port, username: user, password, database: "postgres" };
  await dbx
    .callTool("dbx_add_connection", { name: "pg", db_type: "postgres", ...connection })
    .finally(dbx.dispose);
  return targets;
}

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  await loadLineitem(server, 1000);
  // Trust authentication keeps password hashing out of the peers' times.
  await server.trustLoopback();
  const targets = await configureTargets(penstock, server);
  type TargetName = keyof typeof targets;
  const comments = (await server.runSql(`SELECT l_comment FROM (${buildSelect(100)}) t`)).split(
    "\n",
  );
  const createRowVerifier = (count: number) => (result: any) =>
    assert.deepEqual(
      result.structuredContent.rows.map((row: any) => row.l_comment),
      comments.slice(0, count),
    );

  const warmServers = {} as Record<TargetName, McpServer>;
  for (const name of Object.keys(targets) as TargetName[]) {
    warmServers[name] = bench.registerDisposable(await startMcp(targets[name]));
    const text = JSON.stringify(
      (await targets[name].runQuery(warmServers[name], buildSelect(100))).content,
    );
    assert.ok(text.includes(comments[99].trim()), `${name} did not return the last row`);
  }

  const callCount = bench.scaleCount(300);
  const repeatCall = (count: number, runCall: () => Promise<any>) => async () => {
    for (let callIndex = 1; callIndex < count; callIndex++) await runCall();
    return runCall();
  };
  for (const [rowCount, peers, ratio] of [
    [100, ["Toolbox", "DBHub", "DBX"], 0.5],
    [10, ["Toolbox", "DBHub", "DBX"], 1],
    [10, ["DBHub"], 0.5],
  ] as [number, TargetName[], number][]) {
    const createRunner = (name: TargetName) =>
      repeatCall(callCount, () => targets[name].runQuery(warmServers[name], buildSelect(rowCount)));
    await bench.compareWithPeers({
      label: `MCP \`db\`, warm, ${rowCount} rows`,
      penstock,
      run: createRunner("Penstock"),
      verify: createRowVerifier(rowCount),
      peers: Object.fromEntries(peers.map((name) => [name, createRunner(name)])),
      target: { ratio },
      callCount,
    });
  }

  // Agents seldom repeat a statement, so this run defeats a driver's prepared statement cache.
  let statementCount = 0;
  const createUniqueSqlRunner = (name: TargetName) =>
    repeatCall(callCount, () =>
      targets[name].runQuery(warmServers[name], `${buildSelect(10)} -- ${++statementCount}`),
    );
  await bench.compareWithPeers({
    label: "MCP `db`, warm, 10 rows, new SQL in each call",
    penstock,
    run: createUniqueSqlRunner("Penstock"),
    verify: createRowVerifier(10),
    peers: { Toolbox: createUniqueSqlRunner("Toolbox"), DBHub: createUniqueSqlRunner("DBHub") },
    target: {},
    callCount,
  });

  const commandCount = bench.scaleCount(50);
  const psql = [getToolPath("servers", "bin/psql"), "-X", "-c", buildSelect(10)];
  await bench.compareWithPeers({
    label: "`workspace_shell` running `connection list`",
    penstock,
    run: repeatCall(commandCount, () =>
      warmServers.Penstock.callTool("workspace_shell", { command: "connection list" }),
    ),
    verify: ({ structuredContent }) =>
      assert.match(structuredContent.stdout, /^pg +pg +available/m),
    peers: {
      "psql -c": () => runRepeatedly(commandCount, psql, { env: server.getClientEnvironment() }),
    },
    target: { ratio: 1 },
    callCount: commandCount,
  });

  // The servers and the broker are stopped outside the timed section.
  const spawnedServers: McpServer[] = [];
  const stopSpawnedServers = () =>
    Promise.all(spawnedServers.splice(0).map((mcpServer) => mcpServer.dispose()));
  bench.deferCleanup(stopSpawnedServers);
  const createColdStartRunner = (name: TargetName) => async () => {
    const mcpServer = await startMcp(targets[name]);
    spawnedServers.push(mcpServer);
    return targets[name].runQuery(mcpServer, buildSelect(10));
  };
  for (const [brokerState, peer, ratio] of [
    ["up", "DBX", 0.5],
    ["down", "Toolbox", 1],
  ] as const) {
    await bench.compareWithPeers({
      label: `Spawn \`penstock mcp\` to first rows, broker ${brokerState}`,
      penstock,
      run: createColdStartRunner("Penstock"),
      verify: async (result) => {
        createRowVerifier(10)(result);
        await stopSpawnedServers();
        if (brokerState === "down") expectSuccess(await penstock.runPenstockCli(["stop"]));
      },
      peers: { [peer]: createColdStartRunner(peer) },
      target: { ratio },
      rounds: bench.scaleCount(21),
    });
  }
}

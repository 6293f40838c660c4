import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect, type NetConnectOpts } from "node:net";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { sendHttpRequest, ConsoleClient } from "../support/console.ts";
import { connectMcp, type McpClient, startRawMcp, buildToolCall } from "../support/mcp.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";
import { buildWorkbookParts, createZip } from "../support/workbook.ts";

const MiB = 1 << 20;

// The broker and its engine run with low memory and CPU limits, which would be exhausted if a limit
// were checked too late.
let penstock: Penstock;
let brokerPid: number;
let postgres: Postgres;
let redis: RedisServer;
let mcp: McpClient;
let admin: ConsoleClient;
const cron = createPrivateCron();
beforeAll(async () => {
  [postgres, redis] = await Promise.all([Postgres.create(), RedisServer.start()]);
  penstock = new Penstock({ ...cron.env, PENSTOCK_ENGINE_MEMORY_MB: "256" });
  if (!isSanitizedBuild) penstock.commandPrefix = ["prlimit", `--data=${1024 * MiB}:`, "--cpu=60"];
  expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace]));
  await penstock.addConnection("lite", "sqlite", {
    path: executeSqlite(join(penstock.root, "l.db"), "CREATE TABLE t(n)"),
  });
  await penstock.addConnection("files", "local_file", { path: penstock.workspace });
  await penstock.addConnection("db", "pg", postgres.getSettings(), postgres.password);
  await penstock.addConnection("cache", "redis", redis.settings, redis.password);
  mcp = await connectMcp(penstock);
  admin = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
  brokerPid = expectSuccess(await penstock.runPenstockCli(["status"])).pid;
});
afterAll(async () => {
  await mcp.close();
  await Promise.all([penstock.dispose(), postgres.dispose(), redis.stop()]);
  cron.dispose();
});

const editConnection = (flags: string[], input?: string) =>
  penstock.runPenstockCli(["connections", "edit", "db", ...flags], { input });
const runQueryFile = (name: string, content: string, flags: string[] = []) =>
  penstock.runConnectionCli([
    "query",
    "lite",
    "--file",
    penstock.writeFile(name, content),
    ...flags,
  ]);
const queryDataFile = (name: string, content: string | Buffer) =>
  penstock.runQuery("DUCKDB", `FROM '${penstock.writeFile(name, content)}'`);
const generateNames = (count: number) => Array.from({ length: count }, (_, n) => `c${n}`);
const generateParams = (count: number) =>
  Object.fromEntries(generateNames(count).map((name) => [name, 1]));
const aliasBomb = generateNames(30)
  .map((name, n) => `${name}: &${name} [${n ? `*c${n - 1}, `.repeat(9) : ""}x]`)
  .join("\n");

const nestedAliases = generateNames(200)
  .map((name, n) => `${name}: &${name} [${n ? `*c${n - 1}` : "x"}]`)
  .join("\n");

/** Reads a one-cell workbook. `declaredSize` overrides the sheet's size in the ZIP headers. */
function readWorkbook(cell: string, declaredSize?: number) {
  const sheet = "xl/worksheets/s0.xml";
  const parts = buildWorkbookParts({ Data: [[{ attributes: 't="inlineStr"', xml: cell }]] });
  return queryDataFile(
    "book.xlsx",
    createZip(parts, declaredSize ? { [sheet]: declaredSize } : {}),
  );
}

function queryGlob(directory: string, files: string[]) {
  for (const file of files) penstock.writeFile(`${directory}/${file}.csv`, "");
  return penstock.runQuery("files", { path: `${directory}/**/*.csv` });
}

async function exportSheet(sql: string) {
  expectSuccess(await penstock.runQuery("DUCKDB", sql, ["--as", "sheet"]));
  return penstock.runConnectionCli(["export", "sheet", "--to", "sheet.xlsx"]);
}

/** Opens `count` connections that send nothing, until `release` is called or the test ends. */
async function openIdleConnections(count: number, address: NetConnectOpts) {
  const sockets = generateNames(count).map(() => connect(address).on("error", () => {}));
  const release = () => sockets.forEach((socket) => socket.destroy());
  onTestFinished(release);
  const responses: string[] = [];
  for (const socket of sockets) socket.on("data", (response) => responses.push(String(response)));
  await Promise.all(sockets.map((socket) => once(socket, "connect")));
  return { release, responses };
}

const getSocketAddress = ({ home }: Penstock) => ({ path: join(home, "run/operator.sock") });
const getTcpAddress = (origin: string) => ({
  host: "127.0.0.1",
  port: Number(new URL(origin).port),
});

async function sendSocketRequest(request: string) {
  const socket = connect(getSocketAddress(penstock));
  socket.write(request);
  const [response] = await once(socket, "data");
  socket.destroy();
  return JSON.parse(response);
}

/**
 * Returns the first response of a new MCP server, with a JSON-RPC error converted to an envelope.
 */
async function sendStdioMessages(...messages: unknown[]) {
  const server = startRawMcp(penstock);
  messages.forEach(server.sendMessage);
  const { error, result } = await server.readResponse();
  server.child.kill();
  return error ? { success: false, ...error } : result.structuredContent;
}

const buildSlowCall = (id: string) =>
  buildToolCall(id, "db", {
    operation: "query",
    connection_id: "db",
    sql: "SELECT pg_sleep(60)",
    timeout_ms: 60_000,
  });

test.each<[string, () => Promise<any>, RegExp]>([
  ["a request", () => sendSocketRequest(" ".repeat(64 * MiB + 1)), /64 MiB/],
  ["a request's depth", () => sendSocketRequest(`${"[".repeat(MiB)}\n`), /128/],
  ["an MCP message", () => sendStdioMessages(" ".repeat(9 * MiB)), /8 MiB/],
  ["an MCP batch", () => sendStdioMessages(generateNames(65).map(buildSlowCall)), /64/],
  [
    "concurrent MCP calls",
    () => sendStdioMessages(...generateNames(65).map(buildSlowCall)),
    /64 calls/,
  ],
  [
    "a workspace's name",
    () => penstock.runPenstockCli(["workspaces", "edit", "main", "--name", "n".repeat(64)]),
    /63/,
  ],
  ["a user's name", () => penstock.runPenstockCli(["users", "add", "n".repeat(65)]), /64/],
  [
    "a token's name",
    () => penstock.runPenstockCli(["tokens", "create", "--name", "n".repeat(101)]),
    /100/,
  ],
  ["a relation's name", () => runQueryFile("q.sql", "SELECT 1", ["--as", "n".repeat(129)]), /128/],
  ["a connection's name", () => editConnection(["--name", "n".repeat(64)]), /63/],
  ["a display name", () => editConnection(["--display-name", "n".repeat(201)]), /200/],
  [
    "a connection string",
    () => editConnection(["--url", `postgres://u@h/${"d".repeat(9000)}`]),
    /8192/,
  ],
  ["a setting", () => editConnection(["--set", `user=${"u".repeat(17_000)}`]), /16 KiB/],
  ["a secret", () => editConnection(["--secret-stdin"], "s".repeat(70_000)), /64 KiB/],
  [
    "rules",
    () =>
      penstock.runConnectionCli([
        "edit-context",
        "db",
        penstock.writeFile("r.md", "r".repeat(MiB)),
      ]),
    /256 KiB/,
  ],
  [
    "a path",
    () => penstock.runConnectionCli(["query", "lite", "--file", `${"a/".repeat(3000)}q.sql`]),
    /4096/,
  ],
  [
    "a remote path",
    () => penstock.runConnectionCli(["browse", "files", "--remote-path", "a/".repeat(3000)]),
    /4,?096/,
  ],
  ["a query file", () => runQueryFile("q.sql", `SELECT 1${" ".repeat(5 * MiB)}`), /4 MiB/],
  [
    "input data",
    () =>
      runQueryFile("q.sql", "SELECT {{ input_data }}", [
        "--input-data",
        `@${penstock.writeFile("in", "x".repeat(17 * MiB))}`,
      ]),
    /16 MiB/,
  ],
  ["JSON's depth", () => runQueryFile("q.json", "[".repeat(MiB)), /128/],
  [
    "YAML's depth",
    () => runQueryFile("q.yaml", `sql: ${"[".repeat(400_000)}${"]".repeat(400_000)}`),
    /128/,
  ],
  ["YAML's depth, by aliases", () => runQueryFile("q.yaml", nestedAliases), /128/],
  ["YAML's brackets", () => runQueryFile("q.yaml", "[".repeat(4 * MiB)), /500,?000/],
  [
    "YAML's keys",
    () =>
      runQueryFile(
        "q.yaml",
        generateNames(1001)
          .map((name) => `${name}: 1`)
          .join("\n"),
      ),
    /1,?000/,
  ],
  ["YAML's aliases", () => runQueryFile("q.yaml", aliasBomb), /32 MiB/],
  [
    "interpolated parameters",
    () =>
      runQueryFile(
        "q.json",
        JSON.stringify({
          sql: `SELECT ${"{{ p }},".repeat(100_000)}1`,
          params: { p: "x".repeat(MiB) },
        }),
      ),
    /256 MiB/,
  ],
  [
    "named parameters",
    () =>
      runQueryFile("q.json", JSON.stringify({ sql: "SELECT 1", params: generateParams(250_000) })),
    /10,?000/,
  ],
  [
    "named parameters in a call",
    () =>
      mcp.callTool("data_query", {
        connection_name: "lite",
        query_file: penstock.writeFile("q.sql", "SELECT 1"),
        params: generateParams(250_000),
      }),
    /10,?000/,
  ],
  [
    "positional values",
    () => penstock.runQuery("db", { sql: "SELECT 1", params: generateNames(65_536) }),
    /65,?535/,
  ],
  [
    "a Redis command",
    () =>
      penstock.runQuery("cache", {
        command: ["MGET", ...Array(65).fill("{{ p }}")],
        params: { p: "x".repeat(MiB) },
      }),
    /64 MiB/,
  ],
  [
    "a result's columns",
    () => penstock.runQuery("DUCKDB", `VALUES (${generateNames(10_001).fill("1")})`),
    /10,?000/,
  ],
  ["a timeout", () => runQueryFile("q.sql", "SELECT 1", ["--timeout", "700000"]), /604800/],
  [
    "a SQLite value",
    () => penstock.runQuery("lite", "SELECT zeroblob(2000000000)"),
    /too big|256 MiB/,
  ],
  ["a search", () => penstock.runConnectionCli(["search", "word ".repeat(200)]), /500/],
  [
    "a search's results",
    () => penstock.runConnectionCli(["search", "word", "--limit", "501"]),
    /500/,
  ],
  [
    "a file's columns",
    () =>
      queryDataFile("wide.csv", `${generateNames(10_001)}\n${generateNames(10_001).fill("1")}\n`),
    /10,?000/,
  ],
  ["a CSV row", () => queryDataFile("long.csv", `a,b\n1,"${"x".repeat(65 * MiB)}"\n`), /64 MiB/],
  [
    "a JSON record's depth",
    () => queryDataFile("deep.json", `{"a":${"[".repeat(5000)}${"]".repeat(5000)}}`),
    /100/,
  ],
  [
    "a JSON record",
    () =>
      queryDataFile(
        "long.json.gz",
        Buffer.concat([gzipSync('{"a":"'), ...Array(1000).fill(gzipSync("x".repeat(MiB)))]),
      ),
    /256 MiB/,
  ],
  ["a workbook's uncompressed size", () => readWorkbook("", 3e9), /2 GiB/],
  ["a workbook's compression ratio", () => readWorkbook("", 1e8), /200 times/],
  ["a workbook's value", () => readWorkbook(`<is><t>${"x".repeat(17 * MiB)}</t></is>`), /16 MiB/],
  ["a workbook's depth", () => readWorkbook("<is>".repeat(MiB)), /100 levels/],
  ["a sheet's rows", () => exportSheet("SELECT true FROM range(1048576)"), /1,048,576/],
  ["a sheet's cell", () => exportSheet("SELECT repeat('x', 32768)"), /32,767/],
  [
    "a page of browse",
    () => penstock.runConnectionCli(["browse", "files", "--limit", "10001"]),
    /10,?000/,
  ],
  ["a glob's files", () => queryGlob("many", generateNames(10_001)), /10,?000/],
  ["a glob's depth", () => queryGlob("deep", [`${"d/".repeat(33)}f`]), /32/],
  [
    "a storage read",
    () =>
      mcp.callTool("storage", {
        operation: "read",
        connection_id: "files",
        path: "README.md",
        limit: MiB,
      }),
    /262144/,
  ],
  [
    "a transfer's timeout",
    () =>
      penstock.runConnectionCli([
        "download",
        "files",
        "--remote-path",
        "README.md",
        "--timeout",
        "700000",
      ]),
    /604800/,
  ],
  ["a shell command", () => mcp.runShell("#".repeat(121 << 10)), /120 KiB/],
  [
    "a shell command's timeout",
    () => mcp.callTool("workspace_shell", { command: "true", timeout: 3601 }),
    /3600/,
  ],
  ["a console call", () => admin.callOperation("status", { pad: "x".repeat(5 * MiB) }), /4 MiB/],
  ["a sign-in", () => admin.post("session/password", { name: "x".repeat(17_000) }), /16 KiB/],
  [
    "an upload",
    () => admin.post("workspace/main/files.upload", { name: "f", bytes: 5e9 }),
    /4 GiB/,
  ],
  [
    "a password",
    async () => {
      const { url } = expectSuccess(await penstock.runPenstockCli(["users", "add", "wordy"]));
      const token = new URL(url).hash.slice(1);
      return admin.post("session/accept", { token, password: "p".repeat(1025) });
    },
    /1,?024/,
  ],
  [
    "a crontab's jobs",
    () => penstock.runConnectionCli(["crontab", "-"], { input: "@daily true\n".repeat(101) }),
    /100/,
  ],
  [
    "a crontab's size",
    () => penstock.runConnectionCli(["crontab", "-"], { input: "# note\n".repeat(10_000) }),
    /64 KiB/,
  ],
])(
  "exceeding the limit on %s reports the limit and keeps the broker running",
  async (_, exceedLimit, limitPattern) => {
    expect(await exceedLimit()).toMatchObject({
      success: false,
      message: expect.stringMatching(limitPattern),
    });
    expect(expectSuccess(await penstock.runPenstockCli(["status"])).pid).toBe(brokerPid);
  },
);

// Each client has a thread, and their stacks would exceed the shared instance's memory limit.
test("a client over the connection limit is rejected until other clients disconnect", async () => {
  const unlimitedInstance = new Penstock();
  onTestFinished(() => unlimitedInstance.dispose());
  const { origin } = expectSuccess(await unlimitedInstance.runPenstockCli(["ui", "--no-open"]));
  const idleConnections = [
    await openIdleConnections(257, getSocketAddress(unlimitedInstance)),
    await openIdleConnections(512, getTcpAddress(origin)),
  ];
  expect(await waitUntil("a rejection", () => idleConnections[0].responses[0])).toContain(
    "256 calls",
  );
  await expect(sendHttpRequest(origin)).rejects.toThrow(/hang up|ECONNRESET/);
  for (const { release } of idleConnections) release();
  await waitUntil("the socket", async () =>
    expectSuccess(await unlimitedInstance.runPenstockCli(["status"])),
  );
  await waitUntil("the console", async () => (await sendHttpRequest(origin)).status === 200);
});

test("warnings name only the first few unused parameters", async () => {
  const toolArgs = {
    operation: "query",
    connection_id: "lite",
    sql: "SELECT 1",
    params: generateParams(250_000),
  };
  expect(expectSuccess(await mcp.callTool("db", toolArgs)).warnings).toHaveLength(21);
});

// Earlier attempts are inserted into the catalog, since each real one costs a password hash.
test.each([
  ["for a name", 25, "'guessed', 'address ' || i"],
  ["from an address", 50, "'name ' || i, '127.0.0.1'"],
])("failed password attempts %s are limited to %i", async (_, maxAttempts, columns) => {
  executeSqlite(
    join(penstock.home, "catalog.sqlite"),
    `DELETE FROM password_attempts;
     ${buildSequenceCte(maxAttempts - 1)} INSERT INTO password_attempts SELECT ${columns}, ${Date.now()} FROM n`,
  );
  const tryWrongPassword = () =>
    new ConsoleClient(admin.origin).signIn("password", { name: "guessed", password: "wrong" });
  expect((await tryWrongPassword()).error).toBe("auth_failed");
  expect((await tryWrongPassword()).error).toBe("too_many_attempts");
});

test("an oversized URL or header is rejected", async () => {
  const longValue = "x".repeat(8200);
  expect((await sendHttpRequest(`${admin.origin}/${longValue}`)).status).toBe(414);
  expect((await sendHttpRequest(admin.origin, { headers: { long: longValue } })).status).toBe(400);
});

test("the sandbox's /tmp and /dev/shm are limited to 1 GiB each", async () => {
  const { stdout } = expectSuccess(await mcp.runShell("df -h --output=size /tmp /dev/shm"));
  expect(stdout).toMatch(/^ *Size\s+1.0G\s+1.0G\n$/);
});

test("lineage traverses at most 50 steps and reports the gap", async () => {
  for (let n = 0; n <= 51; ++n) {
    expectSuccess(
      await penstock.runQuery("DUCKDB", n ? `FROM step${n - 1}` : "SELECT 1", ["--as", `step${n}`]),
    );
  }
  expect(await penstock.runConnectionCli(["lineage", "step49"])).toMatchObject({ complete: true });
  expect(await penstock.runConnectionCli(["lineage", "step51"])).toMatchObject({
    complete: false,
    gaps: [expect.stringContaining("depth limit of 50")],
  });
});

test("a job's log is truncated, and only its last 20 logs are kept", async () => {
  const input = "@daily test -e once || { touch once; seq 2000000; }\n";
  expectSuccess(await penstock.runConnectionCli(["crontab", "-"], { input }));
  const [{ id }] = expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs;
  const runJob = async () => expectSuccess(await penstock.runConnectionCli(["jobs", "run", id]));
  await runJob();
  const { log_path } = expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs[0].last_run;
  const log = penstock.readFile(log_path);
  expect(log.length).toBeLessThan(8 * MiB + 1100);
  expect(log.slice(-1100)).toMatch(/\[truncated from 14.2 MiB\][^]*\n2000000\n$/);
  for (let n = 0; n < 21; ++n) await runJob();
  expect(readdirSync(join(penstock.workspace, dirname(log_path)))).toHaveLength(20);
});

test("the broker keeps running when HTTP client threads exhaust its memory limit", async () => {
  const { release } = await openIdleConnections(512, getTcpAddress(admin.origin));
  await expect(sendHttpRequest(admin.origin)).rejects.toThrow(/hang up|ECONNRESET/);
  release();
  await waitUntil("the console", async () => (await sendHttpRequest(admin.origin)).status === 200);
  expect(
    await waitUntil("the socket", async () => (await penstock.runPenstockCli(["status"])).pid),
  ).toBe(brokerPid);
});

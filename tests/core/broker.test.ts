import { once } from "node:events";
import {
  cpSync,
  existsSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { connect } from "node:net";
import { constants } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, expect, test } from "vitest";
import { startRawMcp, buildToolCall } from "../support/mcp.ts";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, stopProcess, getToolPath, waitUntil } from "../support/processes.ts";
import { buildSeccompFilter } from "../support/seccomp.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
beforeEach(async () => void (penstock = await Penstock.create()));
afterEach(() => penstock.dispose());

const getBrokerPid = async () => expectSuccess(await penstock.runPenstockCli(["status"])).pid;
const countBrokerStarts = () =>
  readFileSync(join(penstock.home, "broker.log"), "utf8").match(/ started/g)!.length;

async function sendSocketRequest(socketPath: string, request: string | object) {
  const socket = connect(socketPath);
  await once(socket, "connect");
  socket.write(`${typeof request === "string" ? request : JSON.stringify(request)}\n`);
  return JSON.parse(await text(socket));
}

test("16 concurrent clients start exactly one broker", async () => {
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  const initialStartCount = countBrokerStarts();
  const pids = await Promise.all(Array.from({ length: 16 }, getBrokerPid));
  expect(new Set(pids).size).toBe(1);
  expect(countBrokerStarts()).toBe(initialStartCount + 1);
});

test("a killed broker is replaced by the next command", async () => {
  const pid = await getBrokerPid();
  process.kill(pid, "SIGKILL");
  await waitUntil("a new broker", async () => (await getBrokerPid()) !== pid);
  expect(expectSuccess(await penstock.runConnectionCli(["list"])).count).toBe(1);
});

test("stop starts no broker", async () => {
  expect(await penstock.runPenstockCli(["stop"])).toMatchObject({
    success: true,
    was_running: true,
  });
  expect(await penstock.runPenstockCli(["stop"])).toMatchObject({
    success: true,
    was_running: false,
  });
});

test("serve runs in the foreground as the only broker until it receives a signal", async () => {
  expect(await penstock.runPenstockCli(["serve"])).toMatchObject({ error: "already_exists" });
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  const brokerProcess = penstock.startProgram("penstock", ["serve"]);
  await waitUntil("the broker", () => brokerProcess.getOutput().includes("is running"));
  expect(await getBrokerPid()).toBe(brokerProcess.pid);
  await stopProcess(brokerProcess);
  expect((await brokerProcess.result).code).toBe(0);
});

test("a broker whose run directory is removed recreates it and remains the only broker", async () => {
  const pid = await getBrokerPid();
  const runInShell = () =>
    penstock.startProgram("penstock", ["shell", "--workspace", "main", "-c", "connection list"])
      .result;
  const removeRunDirectory = () => rmSync(join(penstock.home, "run"), { recursive: true });
  removeRunDirectory();
  expect(await Promise.all([getBrokerPid(), getBrokerPid(), getBrokerPid()])).toEqual([
    pid,
    pid,
    pid,
  ]);
  expect((await runInShell()).stdout).toContain("DUCKDB");
  expect(statSync(join(penstock.home, "run")).mode & 0o777).toBe(0o700);
  expect(countBrokerStarts()).toBe(1);

  removeRunDirectory();
  expect(await penstock.runPenstockCli(["stop"])).toMatchObject({ was_running: true });
  expect(await getBrokerPid()).not.toBe(pid);
});

test("a broker whose home is replaced exits without removing its successor's socket", async () => {
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  const brokerProcess = penstock.startProgram("penstock", ["serve"]);
  await waitUntil("the broker", () => brokerProcess.getOutput().includes("is running"));
  renameSync(penstock.home, `${penstock.home}.old`);
  const successorPid = await getBrokerPid();
  expect(await brokerProcess.result).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("removed or replaced"),
  });
  expect(existsSync(join(penstock.home, "run/operator.sock"))).toBe(true);
  expect(await getBrokerPid()).toBe(successorPid);
});

test.each(["status", "serve", "stop"])("%s reports a flock failure", async (command) => {
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  const filterPath = join(penstock.root, "filter");
  writeFileSync(filterPath, buildSeccompFilter("flock", constants.errno.ENOLCK));
  const script = `exec ${getToolPath("build", "bin/bwrap")} --dev-bind / / --seccomp 9 "$@" 9<${filterPath}`;
  penstock.commandPrefix = ["sh", "-c", script, "sh"];
  const failure = await penstock
    .runPenstockCli([command])
    .finally(() => (penstock.commandPrefix = []));
  expect(failure).toMatchObject({
    error: "io_failed",
    message: expect.stringMatching(/Cannot lock .* with flock: No locks available/),
  });
});

test("both accept loops back off without descriptors, then serve the waiting clients", async () => {
  const { url } = expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"]));
  const pid = await getBrokerPid();
  const setDescriptorLimit = (limit: number) =>
    runChecked(["prlimit", "--pid", String(pid), `--nofile=${limit}:`]);
  const readProc = (name: string) => readFileSync(`/proc/${pid}/${name}`, "utf8");
  const getProcessorTicks = () => {
    const fields = readProc("stat").split(" ");
    return Number(fields[13]) + Number(fields[14]);
  };
  const originalLimit = Number(/Max open files\s+(\d+)/.exec(readProc("limits"))![1]);
  const fetchPage = () => fetch(new URL("/", url), { headers: { connection: "close" } });

  await setDescriptorLimit(3);
  // A blocked accept has already reserved its descriptor, so only the second request has to wait.
  await fetchPage();
  const pendingRequests = Promise.all([getBrokerPid(), fetchPage()]);
  const logPath = join(penstock.home, "broker.log");
  await waitUntil("the EMFILE log message", () =>
    readFileSync(logPath, "utf8").includes("Too many open files"),
  );
  const ticksBefore = getProcessorTicks();
  await sleep(2000);
  const ticks = getProcessorTicks() - ticksBefore;
  await setDescriptorLimit(originalLimit);
  expect(ticks, "CPU ticks; a spinning thread would use 200").toBeLessThan(5);
  expect(await pendingRequests).toMatchObject([pid, { status: 200 }]);
  expect(readFileSync(logPath, "utf8").match(/Too many open files/g)).toHaveLength(1);
});

test("the home has mode 0700 and may have a long path", async () => {
  expect(statSync(penstock.home).mode & 0o777).toBe(0o700);
  const env = { PENSTOCK_HOME: join(penstock.root, "deep/".repeat(40)) };
  expectSuccess(await penstock.runPenstockCli(["status"], { env }));
  expectSuccess(await penstock.runPenstockCli(["stop"], { env }));
});

test("a catalog from a newer version is rejected, and it and its results are unchanged", async () => {
  expectSuccess(await penstock.runQuery("DUCKDB", "SELECT 42 AS n", ["--as", "kept"]));
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  // Simulates a killed newer version, whose last change is still in the write-ahead log.
  const catalog = join(penstock.home, "catalog.sqlite");
  const files = [catalog, `${catalog}-wal`];
  const newerCatalog = new DatabaseSync(catalog);
  const { user_version } = newerCatalog.prepare("PRAGMA user_version").get()!;
  newerCatalog.exec("PRAGMA user_version = 999");
  const originalContents = files.map((file) => readFileSync(file));
  newerCatalog.close();
  files.forEach((file, index) => writeFileSync(file, originalContents[index]));

  for (const pendingCall of [
    penstock.runPenstockCli(["status"]),
    penstock.runConnectionCli(["list"]),
  ]) {
    expect(await pendingCall).toMatchObject({ error: "catalog_too_new" });
  }
  expect(files.map((file, index) => readFileSync(file).equals(originalContents[index]))).toEqual([
    true,
    true,
  ]);
  executeSqlite(catalog, `PRAGMA user_version = ${user_version}`);
  expect(await penstock.queryRows("DUCKDB", "FROM kept")).toEqual([{ n: 42 }]);
});

test("a newer client replaces an older broker, and an older client keeps a newer broker", async () => {
  const { version } = expectSuccess(await penstock.runPenstockCli(["status"]));
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  // Copies the programs to another directory, with the digits of their version replaced by zeros.
  const olderVersion = version.replace(/\d/g, "0");
  const olderDirectory = join(penstock.root, "older");
  for (const file of ["bin/penstock", "libexec/penstock/penstockd"]) {
    cpSync(join(buildDirectory, file), join(olderDirectory, file));
    const bytes = readFileSync(join(buildDirectory, file));
    for (let offset; (offset = bytes.indexOf(`${version}\0`)) >= 0;)
      bytes.write(olderVersion, offset);
    writeFileSync(join(olderDirectory, file), bytes);
  }
  const getStatusFrom = async (installDirectory: string) =>
    expectSuccess(await Object.assign(penstock, { installDirectory }).runPenstockCli(["status"]));

  expect(await getStatusFrom(olderDirectory)).toMatchObject({ version: olderVersion });
  const initialStartCount = countBrokerStarts();
  const statuses = await Promise.all(
    Array.from({ length: 4 }, () => getStatusFrom(buildDirectory)),
  );
  statuses.push(await getStatusFrom(olderDirectory));
  for (const status of statuses)
    expect(status).toMatchObject({ version, pid: statuses[0].pid, workspaces: 1 });
  expect(countBrokerStarts()).toBe(initialStartCount + 1);
});

test("a broker whose executable was upgraded is replaced during the next command", async () => {
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  const installDirectory = join(penstock.root, "installed");
  const installPrograms = () => {
    rmSync(installDirectory, { recursive: true, force: true });
    for (const file of ["bin/penstock", "libexec/penstock/penstockd", "libexec/penstock/workers"]) {
      cpSync(join(buildDirectory, file), join(installDirectory, file), { recursive: true });
    }
  };
  const getStatus = async () =>
    JSON.parse(
      await runChecked([join(installDirectory, "bin/penstock"), "status", "--json"], {
        env: penstock.env,
      }),
    );
  installPrograms();
  const oldStatus = await getStatus();
  expect((await getStatus()).pid).toBe(oldStatus.pid);
  installPrograms();
  const upgradedStatus = await getStatus();
  expect(upgradedStatus.pid).not.toBe(oldStatus.pid);
  expect(upgradedStatus.workspaces).toBe(1);

  const server = startRawMcp(penstock, join(installDirectory, "bin/penstock"));
  const listConnections = async (id: number) =>
    (await server.sendRequest(buildToolCall(id, "connections_list"))).result;
  const countOnDemandStarts = () =>
    readFileSync(upgradedStatus.log, "utf8").match(/ started on demand/g)!.length;
  expect((await listConnections(1)).isError).toBe(false);
  const initialStartCount = countOnDemandStarts();
  installPrograms();
  expect((await listConnections(2)).isError).toBe(false);
  expect(countOnDemandStarts(), "an MCP call starts the new broker").toBe(initialStartCount + 1);

  const sql = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";
  await penstock.addConnection("slow", "sqlite", {
    path: executeSqlite(join(penstock.root, "slow.db"), "CREATE TABLE t(a)"),
  });
  server.sendMessage(
    buildToolCall(3, "db", { operation: "query", connection_id: "slow", sql, timeout_ms: 4000 }),
  );
  await listConnections(4);
  installPrograms();
  await getStatus();
  expect(
    await server.readResponse(),
    "a running MCP call is not interrupted by the upgrade",
  ).toMatchObject({
    result: { structuredContent: { error: "timeout" } },
  });
  server.child.stdin.end();
  await server.exited;
});

test("a workspace's socket serves only that workspace's agent", async () => {
  expectSuccess(await penstock.runPenstockCli(["init", join(penstock.root, "other")]));
  const { workspace_id } = expectSuccess(
    await penstock.runPenstockCli(["workspaces", "show", "main"]),
  ).workspace;
  const socket = join(penstock.home, "run", workspace_id, "workspace.sock");
  await penstock.addConnection("notes", "sqlite", {
    path: executeSqlite(join(penstock.root, "n.db"), "CREATE TABLE t(a)"),
  });

  expect(
    await sendSocketRequest(socket, { protocol: 1, operation: "connections.list" }),
  ).toMatchObject({
    error: "forbidden",
  });
  const envelope = await sendSocketRequest(socket, {
    protocol: 1,
    operation: "list",
    agent: { workspace: "other" },
  });
  expect(envelope.connections[0]).toMatchObject({
    name: "notes",
    workspace_path: "/workspace/connections/notes",
  });
  expect(await sendSocketRequest(socket, "{not json")).toMatchObject({ error: "invalid_input" });
  expect(await sendSocketRequest(socket, "[".repeat(100_000))).toMatchObject({
    error: "limit_exceeded",
  });
  expect(
    await sendSocketRequest(socket, { protocol: 1, operation: "test", arguments: { name: 7 } }),
  ).toMatchObject({ error: "usage" });
});

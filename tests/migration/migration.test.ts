import {
  existsSync,
  globSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { createHash } from "node:crypto";
import { machine } from "node:os";
import { join, relative } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished, test } from "vitest";
import { consolePassword, sendHttpRequest, ConsoleClient } from "../support/console.ts";
import { expectSuccess, type Penstock } from "../support/penstock.ts";
import {
  runChecked,
  createTempDirectory,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../support/processes.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { unpackFixture } from "./fixture.ts";

const killCount = Number(process.env.FAULT_ROUNDS ?? 16);
const reportRows = [
  { region: "North", total: 25, delay: "P3D" },
  { region: "South", total: "9007199254740993", delay: "P3D" },
];

async function createFixture(...args: Parameters<typeof unpackFixture>) {
  const fixture = await unpackFixture(...args);
  onTestFinished(() => fixture.penstock.dispose());
  return fixture;
}

/** Symlinks the home's state directory into /dev/shm, so that renames into it fail with EXDEV. */
function moveStateToTmpfs(penstock: Penstock) {
  const directory = mkdtempSync("/dev/shm/penstock-state-");
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  symlinkSync(directory, join(penstock.home, "state"));
}

/** Compiles `<name>.c` in this directory. Returns the environment variables that preload it. */
async function compilePreloadLibrary(name: string) {
  const tempDirectory = createTempDirectory("preload");
  onTestFinished(() => rmSync(tempDirectory, { recursive: true }));
  const library = join(tempDirectory, `${name}.so`);
  const compiler = getToolPath("build", `bin/${machine()}-conda-linux-gnu-cc`);
  const source = join(import.meta.dirname, `${name}.c`);
  await runChecked([compiler, "-shared", "-fPIC", "-o", library, source, "-ldl"]);
  return { LD_PRELOAD: library, ASAN_OPTIONS: "verify_asan_link_order=0" };
}

/** Starts a broker that runs `command` in the old .penstock/ after the migration has listed it. */
async function startMigrationWithHook(penstock: Penstock, command: string) {
  const env = {
    ...(await compilePreloadLibrary("run_before_move")),
    COMMAND: `cd '${penstock.workspace}/.penstock' && ${command}`,
  };
  const broker = penstock.startProgram("penstock", ["serve", "--listen", "127.0.0.1:0"], { env });
  await waitUntil("the broker to start", () => broker.getOutput().includes("is running"));
}

const listStatePaths = (penstock: Penstock) =>
  [penstock.workspace, ...globSync(join(penstock.home, "workspaces/*"))].map((workspace) =>
    join(workspace, ".penstock"),
  );

/** Returns the SHA-256 of each stored file, keyed by its documented path. */
function hashStoredFiles(penstock: Penstock) {
  const files = listStatePaths(penstock)
    .flatMap((stateDirectory) =>
      ["results", "engine", "jobs", "cache"].map((name) => join(stateDirectory, name)),
    )
    .filter(existsSync)
    .flatMap((directory) =>
      readdirSync(directory, { recursive: true, encoding: "utf8" }).map((name) =>
        join(directory, name),
      ),
    )
    .filter((path) => statSync(path).isFile());
  return Object.fromEntries(
    files.map((path) => [
      relative(penstock.root, path),
      createHash("sha256").update(readFileSync(path)).digest("hex"),
    ]),
  );
}

/**
 * Returns the catalog's schema and the row counts of the tables that a broker start does not
 * change.
 */
function summarizeCatalog(penstock: Penstock) {
  const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"));
  const readAll = (sql: string) => catalog.prepare(sql).all();
  const tables = "workspaces connections assignments tokens passwords runs relations user_objects";
  const summary = {
    schema: readAll("SELECT name, sql FROM sqlite_schema ORDER BY name"),
    integrityResults: [
      ...readAll("PRAGMA integrity_check"),
      ...readAll("PRAGMA foreign_key_check"),
    ],
    rowCounts: `${tables} crontabs job_runs audit`
      .split(" ")
      .map((table) => readAll(`SELECT '${table}' AS name, count(*) AS n FROM ${table}`)[0]),
  };
  catalog.close();
  return summary;
}

const isMigrated = (penstock: Penstock) =>
  listStatePaths(penstock).every((stateDirectory) =>
    lstatSync(join(stateDirectory, "engine"), { throwIfNoEntry: false })?.isSymbolicLink(),
  );

async function listFailedStateChecks(penstock: Penstock) {
  const { checks } = await penstock.runPenstockCli(["doctor"]);
  return checks.filter(
    ({ check, status }) =>
      /^(workspace|links|quarantine|results|state) /.test(check) && status !== "ok",
  );
}

async function expectStoredData(penstock: Penstock) {
  expect(await penstock.queryRows("DUCKDB", "FROM report")).toEqual(reportRows);
  expect(await penstock.queryRows("DUCKDB", "SELECT note, twice(2) AS n FROM notes")).toEqual([
    { note: "checkpointed", n: 4 },
    { note: "in the log", n: 4 },
  ]);
  expect(await penstock.queryRows("DUCKDB", "FROM doubled LIMIT 1")).toEqual([
    { region: "North", total: 50 },
  ]);
}

test("all data stored by catalog version 1 is usable after the upgrade", async () => {
  const cron = createPrivateCron();
  const redis = await RedisServer.start();
  onTestFinished(() => (cron.dispose(), redis.stop()));
  const { penstock, metadata } = await createFixture(cron.env, redis.port);
  const storedFiles = hashStoredFiles(penstock);
  const { rowCounts } = summarizeCatalog(penstock);
  expectSuccess(await penstock.runPenstockCli(["status"]));
  await waitUntil("the migration", () => isMigrated(penstock));
  expect(hashStoredFiles(penstock)).toEqual(storedFiles);
  expect(summarizeCatalog(penstock)).toMatchObject({
    rowCounts,
    integrityResults: [{ integrity_check: "ok" }],
  });
  expect(await listFailedStateChecks(penstock)).toEqual([]);

  const { records } = expectSuccess(
    await penstock.runPenstockCli(["audit", "--connection", "shop"]),
  );
  expect(records).toContainEqual(
    expect.objectContaining({ workspace: "main", operation: "query", outcome: "query_failed" }),
  );
  expect(expectSuccess(await penstock.runConnectionCli(["runs", "--failed"])).runs).toMatchObject([
    { connection: "shop", query_file: "scripts/failed.sql" },
  ]);
  expect(
    expectSuccess(await penstock.runPenstockCli(["workspaces", "show", "main"])).workspace,
  ).toMatchObject({
    network: true,
    quota_bytes: 2 ** 31,
    revision: 1,
    connections: ["cache", "shop"],
  });
  expect(
    expectSuccess(await penstock.runPenstockCli(["connections", "show", "shop"])).connection.rules,
  ).toBe("In cents.\n");
  expectSuccess(await penstock.runConnectionCli(["test", "cache"]));

  rmSync(join(penstock.workspace, ".penstock"), { recursive: true });
  await expectStoredData(penstock);
  const lineage = JSON.stringify(
    expectSuccess(await penstock.runConnectionCli(["lineage", "report"])).tree,
  );
  expect(lineage).toMatch(/shop_sales/);
  expect(lineage).toMatch(/data\/uploads\/regions\.csv/);
  const source = new DatabaseSync(join(penstock.root, "shop.sqlite"));
  source.exec("INSERT INTO orders VALUES (1, 5)");
  source.close();
  expectSuccess(await penstock.runConnectionCli(["refresh", "report"]));
  expect(await penstock.queryRows("DUCKDB", "SELECT min(total) AS n FROM report")).toEqual([
    { n: 30 },
  ]);

  expect(penstock.readFile(metadata.cachePath)).toMatch(/^1\n[^]*\n7000\n$/);
  const [job] = expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs;
  expect(penstock.readFile(job.last_run.log_path)).toBe("from the job\n");
  expectSuccess(await penstock.runPenstockCli(["jobs", "sync"]));
  expect(await cron.readCrontab()).toContain(job.id);
  expect(expectSuccess(await penstock.runConnectionCli(["jobs", "run", job.id])).last_output).toBe(
    "from the job\n",
  );

  const { origin } = expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"]));
  const member = new ConsoleClient(origin);
  expectSuccess(await member.signIn("password", { name: "ada", password: consolePassword }));
  expect(expectSuccess(await member.callOperation("workspaces.list")).workspaces).toMatchObject([
    { name: "managed" },
  ]);
  const toolArgs = {
    operation: "query",
    connection_id: "DUCKDB",
    sql: "SELECT n * 6 AS n FROM own",
  };
  const response = await sendHttpRequest(`${origin}/mcp`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${metadata.token}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: JSON.stringify({
      jsonrpc: "2.0",
      id: 1,
      method: "tools/call",
      params: { name: "db", arguments: toolArgs },
    }),
  });
  expect(response.body).toMatch(/"rows":\[.{1,6}42/);
});

test("a workspace that was moved before the upgrade is migrated from its new path", async () => {
  const { penstock } = await createFixture();
  const newPath = join(penstock.root, "moved");
  renameSync(penstock.workspace, newPath);
  penstock.workspace = newPath;
  expect((await penstock.runPenstockCli(["init", newPath])).error).toBe("already_exists");
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "3GiB"]));
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--path", newPath]));
  await expectStoredData(penstock);
});

test("a symlink in the old state directory is not followed", async () => {
  const { penstock } = await createFixture();
  const outsideDirectory = join(penstock.root, "outside");
  mkdirSync(outsideDirectory);
  writeFileSync(join(outsideDirectory, "private.txt"), "private");
  rmSync(join(penstock.workspace, ".penstock/cache"), { recursive: true });
  symlinkSync(outsideDirectory, join(penstock.workspace, ".penstock/cache"));
  symlinkSync(outsideDirectory, join(penstock.workspace, ".penstock/jobs/linked"));
  await expectStoredData(penstock);
  expect(readdirSync(outsideDirectory)).toEqual(["private.txt"]);
  expect(Object.keys(hashStoredFiles(penstock)).join()).not.toContain("private.txt");
});

test("a symlink that replaces a directory during the migration is not followed", async () => {
  const { penstock } = await createFixture();
  const outsideDirectory = join(penstock.root, "outside");
  mkdirSync(outsideDirectory);
  writeFileSync(join(outsideDirectory, "private.txt"), "private");
  penstock.writeFile(".penstock/cache/swapped/private.txt", "placeholder");
  await startMigrationWithHook(
    penstock,
    `rm -r cache/swapped && ln -s '${outsideDirectory}' cache/swapped`,
  );
  await waitUntil(
    "the migration",
    async () => (await listFailedStateChecks(penstock)).length === 0,
  );
  await expectStoredData(penstock);
  expect(readdirSync(outsideDirectory)).toEqual(["private.txt"]);
  expect(Object.keys(hashStoredFiles(penstock)).join()).not.toContain("private.txt");
});

test.for(["the same", "another"])(
  "a migration to %s file system also moves a file created after the listing",
  async (fileSystem) => {
    const { penstock } = await createFixture();
    if (fileSystem === "another") moveStateToTmpfs(penstock);
    await startMigrationWithHook(penstock, "echo late > jobs/late.log");
    await waitUntil(
      "the migration",
      async () => (await listFailedStateChecks(penstock)).length === 0,
    );
    await expectStoredData(penstock);
    expect(penstock.readFile(".penstock/jobs/late.log")).toBe("late\n");
  },
);

test("the temporary file of a killed copy is deleted", async () => {
  const { penstock } = await createFixture();
  const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"));
  const { id } = catalog.prepare("SELECT id FROM workspaces WHERE name = 'main'").get()!;
  catalog.close();
  const engineDirectory = join(penstock.home, "state", `${id}`, "engine");
  mkdirSync(engineDirectory, { recursive: true });
  writeFileSync(join(engineDirectory, ".penstock-0123456789abcdef.tmp"), "partial");
  await expectStoredData(penstock);
  expect(readdirSync(engineDirectory).filter((name) => name.endsWith(".tmp"))).toEqual([]);
});

test("a workspace on an unmounted disk is migrated after the disk is mounted", async () => {
  const { penstock } = await createFixture();
  const unmountedPath = join(penstock.root, "unmounted");
  renameSync(penstock.workspace, unmountedPath);
  mkdirSync(penstock.workspace);
  const failedChecks = await listFailedStateChecks(penstock);
  rmSync(penstock.workspace, { recursive: true });
  renameSync(unmountedPath, penstock.workspace);
  await expectStoredData(penstock);
  expect(failedChecks).toMatchObject([
    { check: "workspace main", message: expect.stringContaining("is empty") },
  ]);
});

test("data is not moved until the home's file system has enough free space", async () => {
  const { penstock } = await createFixture();
  moveStateToTmpfs(penstock);
  const sparseFile = join(penstock.workspace, penstock.writeFile(".penstock/cache/sparse", ""));
  truncateSync(sparseFile, 2 ** 43);
  expect(await penstock.runQuery("DUCKDB", "FROM report")).toMatchObject({
    error: "io_failed",
    message: expect.stringMatching(/Cannot move the stored data.*the move requires 8 TiB/),
  });
  expect(await listFailedStateChecks(penstock)).toMatchObject([{ check: "workspace main" }]);
  rmSync(sparseFile);
  await expectStoredData(penstock);
});

test.for(["the same", "another"])(
  "a migration to %s file system resumes and completes after a kill at any call",
  { timeout: 180_000 + killCount * 10_000 },
  async (fileSystem) => {
    const preloadEnv = await compilePreloadLibrary("kill_at_call");

    /**
     * Kills the broker at `callNumber` (0 for never), then completes the migration with a new
     * broker.
     */
    async function runMigration(callNumber: number) {
      const { penstock } = await unpackFixture();
      try {
        if (fileSystem === "another") moveStateToTmpfs(penstock);
        const storedFiles = hashStoredFiles(penstock);
        const env = {
          ...preloadEnv,
          CALL_LOG: join(penstock.root, "calls"),
          KILL_AT_CALL: `${callNumber}`,
        };
        const broker = penstock.startProgram("penstock", ["serve", "--listen", "127.0.0.1:0"], {
          env,
        });
        const isKilled = () => broker.signalCode !== null;
        await waitUntil("the migration to end", () => isKilled() || isMigrated(penstock));
        const wasKilled = isKilled();
        await stopProcess(broker, "SIGKILL");

        expectSuccess(await penstock.runPenstockCli(["status"]));
        await waitUntil("the migration to resume", () => isMigrated(penstock));
        const label = `killed at call ${callNumber}`;
        expect(hashStoredFiles(penstock), label).toEqual(storedFiles);
        const catalog = summarizeCatalog(penstock);
        expect(await listFailedStateChecks(penstock), label).toEqual([]);
        if (callNumber === 0) await expectStoredData(penstock);
        const callCount = existsSync(env.CALL_LOG) ? statSync(env.CALL_LOG).size : 0;
        return { catalog, wasKilled, callCount };
      } finally {
        await penstock.dispose();
      }
    }

    const reference = await runMigration(0);
    const stride = Math.ceil(reference.callCount / killCount);
    let interruptedCount = 0;
    for (let callNumber = stride; callNumber <= reference.callCount; callNumber += stride) {
      const { catalog, wasKilled } = await runMigration(callNumber);
      expect(catalog, `killed at call ${callNumber}`).toEqual(reference.catalog);
      if (wasKilled) interruptedCount++;
    }
    expect(interruptedCount).toBeGreaterThan(reference.callCount / stride / 2);
  },
);

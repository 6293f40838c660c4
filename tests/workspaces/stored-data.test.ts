import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { isOpenAsStderr, runChecked, waitUntil } from "../support/processes.ts";
import { createQueryBarrier, runQueryFile } from "../support/results.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { executeSqlite } from "../support/sqlite.ts";

const cron = createPrivateCron();
let penstock: Penstock;
let resultPath: string;

const runOperator = async (...args: string[]) => expectSuccess(await penstock.runPenstockCli(args));
const runShell = (command: string) => runOperator("shell", "--workspace", "main", "-c", command);
const runGit = (...args: string[]) =>
  runChecked(["git", "-C", penstock.workspace, ...args], { env: penstock.env });
const readRows = (sql: string) => penstock.queryRows("DUCKDB", sql);
const storeNumber = async (name: string, value: number) =>
  expectSuccess(
    await runQueryFile(penstock, "shop", `${name}.sql`, `SELECT ${value} AS n`, ["--as", name]),
  );
const expectStoredData = async () =>
  expect(await readRows("FROM kept, mine")).toEqual([{ n: 1, m: 2 }]);

/** Stops the broker and waits until it has exited, which closes the catalog. */
async function stopBroker() {
  await runOperator("stop");
  await waitUntil("the broker to exit", () => !isOpenAsStderr(join(penstock.home, "broker.log")));
}

async function listWarnings() {
  const { checks } = await penstock.runPenstockCli(["doctor"]);
  return checks.filter(
    ({ check, status }) =>
      /^(workspace|links|quarantine|results|state) /.test(check) && status !== "ok",
  );
}

beforeEach(async () => {
  penstock = await Penstock.create(cron.env);
  await penstock.addConnection("shop", "sqlite", {
    path: executeSqlite(join(penstock.root, "shop.sqlite"), "CREATE TABLE t (n)"),
  });
  resultPath = `.penstock/results/${(await storeNumber("kept", 1)).run_id}/part-00000.parquet`;
  expectSuccess(await penstock.runQuery("DUCKDB", "CREATE TABLE mine AS SELECT 2 AS m"));
  await runGit("init", "-q");
});
afterEach(() => penstock.dispose());
afterAll(() => cron.dispose());

describe("git clean", () => {
  test.for(["-fdx", "-ffdx"])(
    "%s loses no data, and the .penstock paths are restored",
    async (flags) => {
      const [job] = expectSuccess(
        await penstock.runConnectionCli([
          "crontab",
          penstock.writeFile("crontab", "@daily echo logged\n"),
        ]),
      ).jobs;
      const { log_path } = expectSuccess(await penstock.runConnectionCli(["jobs", "run", job.id]));
      expect(await runGit("status", "--porcelain", "-uall")).not.toContain(".penstock");
      await runGit("clean", flags);
      expect(existsSync(join(penstock.workspace, ".penstock"))).toBe(false);

      expectSuccess(await penstock.runConnectionCli(["jobs"]));
      expect(penstock.readFile(log_path)).toBe("logged\n");
      expect(penstock.readFile(resultPath)).toMatch(/^PAR1/);
      expect(existsSync(join(penstock.workspace, ".penstock/engine/workspace.duckdb"))).toBe(true);
      await expectStoredData();
      for (const root of ["", "/workspace/", `${penstock.workspace}/`]) {
        expect(await readRows(`FROM '${root}${resultPath}'`)).toEqual([{ n: 1 }]);
      }
      const script = `cat ${log_path}; touch .penstock/x || git status --porcelain -uall`;
      const { stdout } = await runShell(script);
      expect(stdout).toMatch(/^logged\n/);
      expect(stdout).not.toContain(".penstock");
      expect(await listWarnings()).toEqual([]);
    },
  );

  test("does not affect a running query", async () => {
    const barrier = await createQueryBarrier(penstock, "held");
    const runningQuery = penstock.runQuery(
      "DUCKDB",
      `${barrier.sql} CREATE TABLE late AS FROM kept`,
    );
    await barrier.waitUntilReached();
    await runGit("clean", "-fdx", "-e", "held.*");
    await barrier.release();
    expectSuccess(await runningQuery);
    expect(await readRows("FROM late")).toEqual([{ n: 1 }]);
  });

  test("a running shell cannot write stored data, and the files it creates in .penstock are ignored", async () => {
    const forgedRunId = (await storeNumber("forged", 666)).run_id;
    const script = `cp .penstock/results/${forgedRunId}/*.parquet /tmp/forged; echo ready
      until [ -e cleaned ]; do sleep 0.05; done
      mkdir -p $(dirname ${resultPath}) .penstock/cache .penstock/engine
      cp /tmp/forged ${resultPath}; echo forged | tee .penstock/{cache/a.txt,engine/workspace.duckdb}
      until [ -e restored ]; do sleep 0.05; done
      cp /tmp/forged ${resultPath} || echo refused`;
    const shell = penstock.startProgram("penstock", ["shell", "--workspace", "main", "-c", script]);
    await waitUntil("the shell", () => shell.getOutput().includes("ready"));
    await runGit("clean", "-fdx");
    penstock.writeFile("cleaned", "");
    await waitUntil("the forged files", () => shell.getOutput().includes("forged"));

    await expectStoredData();
    expect(await readRows(`FROM '${resultPath}'`)).toEqual([{ n: 1 }]);
    const mcp = await connectMcp(penstock);
    onTestFinished(() => mcp.close());
    expect((await mcp.callTool("read_file", { path: ".penstock/cache/a.txt" })).error).toBe(
      "file_not_found",
    );
    const originalContent = readFileSync(join(penstock.workspace, resultPath));
    expect(originalContent).not.toEqual(
      readFileSync(join(penstock.workspace, `.penstock/results/${forgedRunId}/part-00000.parquet`)),
    );
    penstock.writeFile("restored", "");
    expect((await shell.result).stdout).toContain("refused");
    expect(readFileSync(join(penstock.workspace, resultPath))).toEqual(originalContent);

    await stopBroker();
    await expectStoredData();
    expect(await listWarnings()).toMatchObject([
      { check: "links main", message: expect.stringContaining("results.untrusted-") },
    ]);
  });

  test.for(["link", "file"])("a %s named .penstock is replaced", async (kind) => {
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    await runShell("true");
    await runGit("clean", "-fdx");
    if (kind === "link") symlinkSync(outsideDirectory, join(penstock.workspace, ".penstock"));
    else penstock.writeFile(".penstock", "");
    expect((await runShell(`head -c4 ${resultPath}; ! touch .penstock/x`)).stdout).toBe("PAR1");
    await expectStoredData();
    expect(readdirSync(outsideDirectory)).toEqual([]);
  });
});

describe("a moved or copied directory", () => {
  test("replacing it while the engine runs returns current data and loses no table", async () => {
    const oldPath = join(penstock.root, "old");
    renameSync(penstock.workspace, oldPath);
    await runChecked(["cp", "-a", oldPath, penstock.workspace]);
    await storeNumber("kept", 5);
    penstock.writeFile("new.csv", "k\n3\n");
    expectSuccess(await penstock.runQuery("DUCKDB", "CREATE TABLE late AS FROM kept, 'new.csv'"));
    rmSync(oldPath, { recursive: true });
    await stopBroker();
    expect(await readRows("FROM late, mine")).toEqual([{ n: 5, k: 3, m: 2 }]);
  });

  test("a moved directory cannot be initialized again, and keeps its data at the new path", async () => {
    const newPath = join(penstock.root, "moved");
    await runGit("clean", "-fdx");
    renameSync(penstock.workspace, newPath);
    penstock.workspace = newPath;
    expect(await penstock.runPenstockCli(["init", newPath])).toMatchObject({
      error: "already_exists",
      next_actions: [expect.stringContaining(`workspaces edit main --path ${newPath}`)],
    });
    const otherWorkspace = (await runOperator("init", join(penstock.root, "other"))).workspace;
    const editPath = (name: string, path: string) =>
      penstock.runPenstockCli(["workspaces", "edit", name, "--path", path]);
    expect((await editPath(otherWorkspace.name, newPath)).error).toBe("already_exists");
    expect((await editPath("main", penstock.env.HOME + "/absent")).error).toBe("invalid_input");
    expectSuccess(await editPath("main", newPath));
    await expectStoredData();
  });

  test("a copy becomes a separate workspace", async () => {
    const copyPath = join(penstock.root, "copy");
    await runChecked(["cp", "-a", penstock.workspace, copyPath]);
    expect((await runOperator("init", copyPath)).warnings).toEqual([
      expect.stringContaining("is a copy of the workspace main"),
    ]);
    expect(readdirSync(join(copyPath, ".penstock/results"))).toEqual([]);
    await expectStoredData();
  });

  test("absolute paths work in a directory whose name has glob characters", async () => {
    const newPath = join(penstock.root, "a [1] b*?", "it's");
    mkdirSync(join(newPath, ".."));
    renameSync(penstock.workspace, newPath);
    penstock.workspace = newPath;
    await runOperator("workspaces", "edit", "main", "--path", newPath);
    penstock.writeFile("data/a.csv", "n\n1\n");
    const root = newPath.replaceAll("'", "''");
    expectSuccess(await penstock.runQuery("DUCKDB", `COPY kept TO '${root}/data/a.parquet'`));
    for (const path of ["data/a.csv", "data/*.csv", "data/a.parquet", "*/*.parquet", resultPath]) {
      expect(await readRows(`FROM '${root}/${path}'`), path).toEqual([{ n: 1 }]);
    }
    expect(await readRows(`SELECT size FROM read_text('${root}/data/a.csv')`)).toEqual([
      { size: 4 },
    ]);
    expectSuccess(
      await penstock.runConnectionCli(["query", "shop", "--file", join(newPath, "kept.sql")]),
    );
  });
});

test("a second home cannot register the directory until the first removes the workspace", async () => {
  const secondInstance = new Penstock();
  onTestFinished(() => secondInstance.dispose());
  const expectInitRejected = async () =>
    expect(await secondInstance.runPenstockCli(["init", penstock.workspace])).toMatchObject({
      error: "already_exists",
      message: expect.stringContaining(`main of another Penstock home, ${penstock.home}`),
    });
  await expectInitRejected();
  await runGit("clean", "-fdx");
  await expectInitRejected();
  await expectStoredData();

  const { state_directory } = (await runOperator("workspaces", "show", "main")).workspace;
  await runOperator("workspaces", "remove", "main");
  expectSuccess(await secondInstance.runPenstockCli(["init", penstock.workspace]));
  expect(existsSync(join(state_directory, resultPath.replace(".penstock", "")))).toBe(true);
});

test("when two homes register one directory concurrently, exactly one succeeds", async () => {
  const secondInstance = new Penstock();
  onTestFinished(() => secondInstance.dispose());
  expectSuccess(await secondInstance.runPenstockCli(["status"]));
  for (const name of ["a", "b", "c", "d"]) {
    const envelopes = await Promise.all(
      [penstock, secondInstance].map((instance) =>
        instance.runPenstockCli(["init", join(penstock.root, name)]),
      ),
    );
    expect(envelopes.map(({ error }) => error).sort()).toEqual(["already_exists", undefined]);
  }
});

test("a removed workspace's data is kept, and can be recovered", async () => {
  const { workspace_id, state_directory } = (await runOperator("workspaces", "show", "main"))
    .workspace;
  expect((await runOperator("workspaces", "remove", "main")).message).toContain(state_directory);
  const command = `penstock workspaces recover ${workspace_id}`;
  expect((await penstock.runPenstockCli(["init", penstock.workspace])).next_actions[0]).toContain(
    command,
  );
  expect(await listWarnings()).toMatchObject([{ fix: expect.stringContaining(command) }]);
  await runOperator("workspaces", "recover", workspace_id);
  await expectStoredData();
  expect(await listWarnings()).toEqual([]);
  expect((await penstock.runPenstockCli(["workspaces", "recover", "../state"])).error).toBe(
    "unknown_workspace",
  );
});

describe("a restored older catalog", () => {
  /** Stops the broker and copies the catalog. Returns a function that restores the copy. */
  async function saveCatalog(name: string) {
    const catalog = join(penstock.home, "catalog.sqlite");
    await stopBroker();
    copyFileSync(catalog, join(penstock.root, name));
    return async () => {
      await stopBroker();
      expect(existsSync(`${catalog}-wal`), "a write-ahead log would undo the restore").toBe(false);
      copyFileSync(join(penstock.root, name), catalog);
    };
  }

  test("quarantines unknown results, and `recover` restores them", async () => {
    const restoreOlder = await saveCatalog("older");
    const rerun = await storeNumber("kept", 5);
    const sql = "SELECT n + 1 AS k, INTERVAL 2 DAY AS span FROM kept";
    expectSuccess(await runQueryFile(penstock, "DUCKDB", "derived.sql", sql, ["--as", "derived"]));
    await storeNumber("reused", 7);
    await restoreOlder();

    const quarantineGlob = `.penstock/quarantine/${rerun.run_id}/*.parquet`;
    expect(await readRows(`FROM '${quarantineGlob}'`)).toEqual([{ n: 5 }]);
    await storeNumber("reused", 8);
    await stopBroker();
    expect(await listWarnings()).toMatchObject([
      {
        check: "quarantine main",
        message: expect.stringContaining(rerun.run_id),
        fix: expect.stringContaining("penstock workspaces recover main"),
      },
      { check: "results main", message: expect.stringContaining("kept") },
    ]);
    await readRows("FROM mine");

    const { relations } = await runOperator("workspaces", "recover", "main");
    const names = relations.map(({ relation_name }) => relation_name).sort();
    expect(names).toEqual(["derived", "kept", expect.stringMatching(/^reused_/)]);
    expect(await readRows(`FROM kept, derived, reused a(latest), ${names[2]} b(former)`)).toEqual([
      { n: 5, k: 6, span: "P2D", latest: 8, former: 7 },
    ]);
    expect(await listWarnings()).toEqual([]);
    writeFileSync(join(penstock.workspace, "kept.sql"), "SELECT 10 AS n");
    expectSuccess(await penstock.runConnectionCli(["refresh", "derived"]));
    expect(await readRows("SELECT k FROM derived")).toEqual([{ k: 11 }]);
  });

  test("loses no data when the newer catalog is restored", async () => {
    const restoreOlder = await saveCatalog("older");
    await storeNumber("kept", 5);
    const restoreNewer = await saveCatalog("newer");
    await restoreOlder();
    expect(await listWarnings()).toHaveLength(2);
    await restoreNewer();
    expect(await readRows("FROM kept")).toEqual([{ n: 5 }]);
    expect(await listWarnings()).toEqual([]);
  });

  test("keeps a result that has no manifest until it is discarded", async () => {
    const restoreOlder = await saveCatalog("older");
    const { run_id } = await storeNumber("late", 5);
    const { state_directory } = (await runOperator("workspaces", "show", "main")).workspace;
    await restoreOlder();
    rmSync(join(state_directory, "manifests", run_id));
    expect(await runOperator("workspaces", "recover", "main")).toMatchObject({
      relations: [],
      warnings: [expect.stringContaining(`.penstock/quarantine/${run_id}/*.parquet`)],
    });
    expect((await runOperator("workspaces", "recover", "main", "--discard")).discarded_count).toBe(
      1,
    );
    expect(await listWarnings()).toEqual([]);
    await expectStoredData();
  });

  test("all results and tables are recoverable after the catalog is deleted", async () => {
    const { workspace_id } = (await runOperator("workspaces", "show", "main")).workspace;
    await stopBroker();
    rmSync(join(penstock.home, "catalog.sqlite"));
    expect(await listWarnings()).toMatchObject([{ check: `state ${workspace_id}` }]);
    await runOperator("workspaces", "recover", workspace_id);
    await expectStoredData();
  });
});

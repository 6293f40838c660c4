import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, dropRootPrivileges } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
beforeAll(async () => void (penstock = await Penstock.create()));
afterAll(() => penstock.dispose());

const buildTableSql = (value: string) => `CREATE TABLE t(v); INSERT INTO t VALUES ('${value}')`;
const runQuery = (name: string, ...flags: string[]) =>
  penstock.runQuery(name, "SELECT v FROM t", flags);
const queryValues = async (name: string) =>
  JSON.parse(expectSuccess(await runQuery(name)).preview).map(({ v }) => v);

async function addDatabase(name: string, sql: string, directory = penstock.root) {
  fs.mkdirSync(directory, { recursive: true });
  const path = executeSqlite(join(directory, `${name}.db`), sql);
  await penstock.addConnection(name, "sqlite", { path });
  return path;
}

test("describe returns keys, estimates and the comments of CREATE TABLE", async () => {
  await addDatabase(
    "described",
    `CREATE TABLE "Order" ( -- Every sale
       id INTEGER PRIMARY KEY,
       -- In cents
       total NUMERIC(10,2) NOT NULL, note TEXT /* free text */);
     CREATE TABLE line (order_id INT REFERENCES "Order", n INT, PRIMARY KEY (order_id, n));
     CREATE TABLE sparse (id INTEGER PRIMARY KEY);
     CREATE VIEW broken AS SELECT * FROM gone;
     ${buildSequenceCte(12_000)} INSERT INTO "Order" SELECT i, 1, '' FROM n;
     ${buildSequenceCte(11_000)} INSERT INTO sparse SELECT i * 1000 FROM n`,
  );
  const runDescribe = async (...flags: string[]) =>
    expectSuccess(
      await penstock.runConnectionCli(["describe", "described", "--database", "main", ...flags]),
    );
  expect((await runDescribe()).tables).toMatchObject([
    { name: "main.Order", row_estimate: 12_000, comment: "Every sale" },
    { name: "main.broken", kind: "view" },
    { name: "main.line", row_estimate: 0 },
    { name: "main.sparse", row_estimate: 11_000 },
  ]);
  expect((await runDescribe("--table", "Order")).columns).toMatchObject([
    { name: "id", primary_key: true, nullable: false },
    { name: "total", type: "NUMERIC(10,2)", nullable: false, comment: "In cents" },
    { name: "note", nullable: true, comment: "free text" },
  ]);
  expect((await runDescribe("--table", "main.line")).columns).toMatchObject([
    { primary_key: true, references: "main.Order.id" },
    { primary_key: true },
  ]);
});

test("a WAL database returns committed rows while a writer is active", async () => {
  const writer = new DatabaseSync(
    await addDatabase("wal", `PRAGMA journal_mode = wal; ${buildTableSql("a")}`),
  );
  expect(await queryValues("wal")).toEqual(["a"]);
  writer.exec("INSERT INTO t VALUES ('b'); BEGIN; INSERT INTO t VALUES ('c')");
  expect(await queryValues("wal")).toEqual(["a", "b"]);
  writer.close();
});

test("reads a WAL database in a read-only directory", async () => {
  const isolatedPenstock = new Penstock();
  const directory = join(isolatedPenstock.root, "locked");
  fs.mkdirSync(directory);
  const path = executeSqlite(
    join(directory, "wal.db"),
    `PRAGMA journal_mode = wal; ${buildTableSql("a")}`,
  );
  fs.chmodSync(directory, 0o555);
  onTestFinished(() => {
    fs.chmodSync(directory, 0o755);
    return isolatedPenstock.dispose();
  });
  // This starts the broker without root privileges, so that the directory's mode applies to it.
  const initCommand = [
    join(buildDirectory, "bin/penstock"),
    "init",
    isolatedPenstock.workspace,
    "--name",
    "main",
  ];
  await runChecked(dropRootPrivileges(initCommand), { env: isolatedPenstock.env });
  await isolatedPenstock.addConnection("locked", "sqlite", { path });
  expect(await isolatedPenstock.queryRows("locked", "SELECT v FROM t")).toEqual([{ v: "a" }]);
  expect(fs.readdirSync(directory)).toEqual(["wal.db"]);
});

test("a query waits for a writer's lock until its timeout", async () => {
  const writer = new DatabaseSync(await addDatabase("busy", buildTableSql("old")));
  writer.exec("BEGIN EXCLUSIVE; UPDATE t SET v = 'new'");
  const pendingValues = queryValues("busy");
  expect((await runQuery("busy", "--timeout", "0.5")).error).toBe("timeout");
  writer.exec("COMMIT");
  writer.close();
  expect(await pendingValues).toEqual(["new"]);
});

test("detects a file that is replaced, overwritten, corrupted or deleted", async () => {
  const path = await addDatabase("swapped", buildTableSql("first"));
  expect(await queryValues("swapped")).toEqual(["first"]);
  fs.renameSync(executeSqlite(`${path}.2`, buildTableSql("other")), path);
  expect(await queryValues("swapped")).toEqual(["other"]);
  fs.writeFileSync(path, fs.readFileSync(executeSqlite(`${path}.3`, buildTableSql("third"))));
  expect(await queryValues("swapped")).toEqual(["third"]);
  fs.writeFileSync(path, "id,name\n".repeat(100));
  expect((await runQuery("swapped")).message).toMatch(/not a SQLite database/);
  fs.rmSync(path);
  expect((await runQuery("swapped")).error).toBe("file_not_found");
  expect(fs.existsSync(path)).toBe(false);
});

test.each(["root", "workspace"])(
  "a missing path in the %s is reported when the connection is added",
  async (location) => {
    const path = join(penstock[location], "absent.db");
    expect((await penstock.addConnection(location, "sqlite", { path })).warnings.join()).toContain(
      path,
    );
    expect(await penstock.runConnectionCli(["test", location])).toMatchObject({
      error: "file_not_found",
      next_actions: [expect.stringContaining("--set path=")],
    });
    expect(fs.existsSync(path)).toBe(false);
  },
);

describe("a file inside the workspace", () => {
  let outsideDirectory: string;
  beforeAll(() => {
    outsideDirectory = join(penstock.root, "outside");
    fs.mkdirSync(outsideDirectory);
  });
  const addWorkspaceDatabase = (name: string, sql = "") =>
    addDatabase(name, `${sql}; ${buildTableSql("own")}`, join(penstock.workspace, "data", name));

  test("cannot escape the workspace through a symbolic link to the file or its directory", async () => {
    const path = await addWorkspaceDatabase("linked");
    const secretPath = executeSqlite(join(outsideDirectory, "linked.db"), buildTableSql("secret"));
    expect(await queryValues("linked")).toEqual(["own"]);
    fs.renameSync(path, `${path}.real`);
    fs.symlinkSync("linked.db.real", path);
    expect(await queryValues("linked")).toEqual(["own"]);
    fs.rmSync(path);
    fs.symlinkSync(secretPath, path);
    expect((await runQuery("linked")).error).toBe("path_outside_workspace");
    fs.rmSync(join(path, ".."), { recursive: true });
    fs.symlinkSync("../../outside", join(path, ".."));
    expect((await runQuery("linked")).error).toBe("path_outside_workspace");
  });

  test("is still readable after its -shm file is truncated", async () => {
    const path = await addWorkspaceDatabase("cut", "PRAGMA journal_mode = wal");
    const pid = await getBrokerPid(penstock);
    expect(await queryValues("cut")).toEqual(["own"]);
    fs.truncateSync(`${path}-shm`);
    expect(await queryValues("cut")).toEqual(["own"]);
    expect(await getBrokerPid(penstock)).toBe(pid);
  });

  test.each(["journal", "wal", "shm"])(
    "rejects a -%s file that is a symbolic link or a FIFO",
    async (suffix) => {
      const name = `planted_${suffix}`;
      const path = await addWorkspaceDatabase(
        name,
        suffix === "journal" ? "" : "PRAGMA journal_mode = wal",
      );
      const target = join(outsideDirectory, name);
      fs.writeFileSync(target, "untouched");
      for (const createCommand of [
        ["ln", "-s", target],
        ["ln", "-s", `${target}.new`],
        ["mkfifo"],
      ]) {
        await runChecked([...createCommand, `${path}-${suffix}`]);
        expect((await runQuery(name)).error, createCommand.join(" ")).toBe("io_failed");
        fs.rmSync(`${path}-${suffix}`);
      }
      expect(fs.readFileSync(target, "utf8")).toBe("untouched");
      expect(fs.existsSync(`${target}.new`)).toBe(false);
      expect(await queryValues(name)).toEqual(["own"]);
    },
  );
});

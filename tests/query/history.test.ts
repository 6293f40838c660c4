import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterEach, beforeEach, expect, test } from "vitest";
import { ConsoleClient } from "../support/console.ts";
import { insertRuns } from "../support/history.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runQueryFile } from "../support/results.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";

const mebibyte = 1 << 20;
let penstock: Penstock;
let catalogPath: string;

function queryCatalog(sql: string): any {
  using catalog = new DatabaseSync(catalogPath, { readOnly: true, timeout: 60_000 });
  return Object.values(catalog.prepare(sql).get()!)[0];
}
const getCatalogBytes = () =>
  queryCatalog("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
const padSql = (sql: string, byteCount: number) => `${sql} -- ${"x".repeat(byteCount)}`;

beforeEach(async () => {
  penstock = await Penstock.create();
  catalogPath = join(penstock.home, "catalog.sqlite");
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "1MiB"]));
  const path = executeSqlite(join(penstock.root, "shop.sqlite"), "CREATE TABLE t AS SELECT 1 AS n");
  await penstock.addConnection("shop", "sqlite", { path });
  expectSuccess(await runQueryFile(penstock, "shop", "a.sql", "SELECT n FROM t"));
});
afterEach(async () => {
  try {
    const differenceSql = `SELECT count(*) FROM (
      SELECT workspace_id, kind, count(*), sum(size_bytes) FROM runs GROUP BY 1, 2
      EXCEPT SELECT * FROM workspace_usage)`;
    expect(queryCatalog(differenceSql)).toBe(0);
    expectSuccess(await penstock.runPenstockCli(["workspaces", "remove", "main"]));
    expect(queryCatalog("SELECT count(*) FROM workspace_usage")).toBe(0);
  } finally {
    await penstock.dispose();
  }
});

test("large rows and query texts evict old history, but not the lineage of current relations", async () => {
  expectSuccess(
    await runQueryFile(
      penstock,
      "DUCKDB",
      "stage.sql",
      "CREATE OR REPLACE TABLE stage AS FROM shop_a",
    ),
  );
  expectSuccess(await penstock.runConnectionCli(["drop", "duckdb_stage"]));
  expectSuccess(await runQueryFile(penstock, "DUCKDB", "top.sql", "FROM stage"));
  const client = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
  const sql = `${buildSequenceCte(2000)} SELECT printf('%999s', i) AS cell FROM n`;
  const callIds: string[] = [];
  for (let index = 0; index < 10; index++) {
    const call = { connection_id: "shop", operation: "query", sql, limit: 2000 };
    callIds.push(expectSuccess(await client.post("workspace/main/db", call)).call_id);
    expectSuccess(
      await runQueryFile(penstock, "shop", "large.sql", padSql("SELECT 1 AS n", mebibyte)),
    );
  }
  expect(getCatalogBytes()).toBeLessThan(16 * mebibyte);
  expect((await penstock.runConnectionCli(["runs", callIds[0]])).error).toBe("not_found");
  const newestRun = await client.post("workspace/main/runs.rows", { run_id: callIds.at(-1) });
  expect(expectSuccess(newestRun).total).toBe(2000);
  expect(
    expectSuccess(await penstock.runConnectionCli(["refresh", "duckdb_top"])).steps,
  ).toHaveLength(3);
});

test("current relations store a digest of a large query text once the size limit is exceeded", async () => {
  penstock.writeFile("large.sql", padSql("SELECT n FROM t", 2 * mebibyte));
  let runId = "";
  for (let index = 0; index < 10; index++) {
    runId = expectSuccess(
      await runQueryFile(penstock, "shop", "large.sql", undefined, ["--as", `r${index}`]),
    ).run_id;
  }
  expect(getCatalogBytes()).toBeLessThan(10 * mebibyte);
  expect(expectSuccess(await penstock.runConnectionCli(["runs", runId])).run.text_truncated).toBe(
    true,
  );
  expectSuccess(await penstock.runConnectionCli(["refresh", "r9"]));
  expect(expectSuccess(await penstock.runConnectionCli(["lineage", "r9"])).stale).toBe(false);
  penstock.writeFile("large.sql", penstock.readFile("large.sql") + "y");
  expect(expectSuccess(await penstock.runConnectionCli(["lineage", "r9"])).stale).toBe(true);
});

test("a relation whose arguments exceed the size limit is rejected until another is dropped", async () => {
  penstock.writeFile("input.sql", "SELECT length({{ input_data }}) AS n");
  const createRelation = (index: number) =>
    penstock.runConnectionCli(
      ["query", "shop", "--file", "input.sql", "--input-data", "-", "--as", `r${index}`],
      { input: "x".repeat(500_000) },
    );
  let index = 0;
  let envelope = await createRelation(index);
  while (envelope.success && index < 40) envelope = await createRelation(++index);
  expect(envelope).toMatchObject({
    error: "limit_exceeded",
    message: expect.stringContaining("the limit is 16"),
  });
  expectSuccess(await penstock.runConnectionCli(["refresh", "r0"]));
  expectSuccess(await penstock.runConnectionCli(["drop", "r0"]));
  expectSuccess(await createRelation(index));
});

test("the run count is limited per workspace", async () => {
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "1GiB"]));
  expectSuccess(await penstock.runPenstockCli(["init", join(penstock.root, "other")]));
  const otherWorkspaceOptions = { env: { PENSTOCK_WORKSPACE: "other" } };
  penstock.writeFile("../other/bad.sql", "SELECT nope");
  await penstock.runConnectionCli(["query", "DUCKDB", "--file", "bad.sql"], otherWorkspaceOptions);
  expect(
    expectSuccess(await penstock.runConnectionCli(["runs"], otherWorkspaceOptions)).count,
  ).toBe(1);
  insertRuns(catalogPath, 100_050);
  expectSuccess(await runQueryFile(penstock, "shop", "b.sql", "SELECT 2"));
  expect(queryCatalog("SELECT count(*) FROM runs WHERE id LIKE 'added%'")).toBe(100_000);
  expect(queryCatalog("SELECT count(*) FROM runs WHERE id = 'added50'")).toBe(0);
  expect(
    expectSuccess(await penstock.runConnectionCli(["runs"], otherWorkspaceOptions)).count,
  ).toBe(1);
  expectSuccess(await penstock.runPenstockCli(["workspaces", "remove", "other"]));
});

test("the search index stores only the names of query files past its size limit", async () => {
  for (let index = 10; index < 30; index++) {
    const sql = padSql("SELECT revenue", 250_000);
    penstock.writeFile(`connections/shop/queries/file${index}.sql`, sql);
  }
  const searchNames = async (text: string) =>
    expectSuccess(await penstock.runConnectionCli(["search", text, "--limit", "50"])).results.map(
      ({ name }) => name,
    );
  expect(await searchNames("revenue")).toHaveLength(16);
  expect(await searchNames("file29")).toContain("connections/shop/queries/file29.sql");
});

test("records of macros and of remote files stop growing at their limits", async () => {
  executeSqlite(
    catalogPath,
    `${buildSequenceCte(9)} INSERT INTO user_objects
     SELECT id, 'm' || i, 'macro', '', printf('%${mebibyte}s', '') FROM n, workspaces`,
  );
  expectSuccess(
    await runQueryFile(
      penstock,
      "DUCKDB",
      "m.sql",
      "CREATE MACRO extra() AS (FROM shop_a); SELECT 1",
    ),
  );
  expect(queryCatalog("SELECT count(*) FROM user_objects")).toBe(9);
  expect(expectSuccess(await penstock.runConnectionCli(["lineage", "duckdb_m"])).gaps).toEqual([
    expect.stringContaining("size limit"),
  ]);

  const directory = join(penstock.workspace, penstock.writeFile("../files/a.txt", "a"), "..");
  await penstock.addConnection("files", "local_file", { path: directory });
  executeSqlite(
    catalogPath,
    `${buildSequenceCte(5000)} INSERT INTO remote_files
     SELECT workspace_id, connection_id, printf('%1000s', i), '', i FROM n, assignments
     WHERE connection_id = (SELECT id FROM connections WHERE name = 'files')`,
  );
  expectSuccess(await penstock.runConnectionCli(["download", "files", "--remote-path", "a.txt"]));
  expect(queryCatalog("SELECT sum(size_bytes) FROM remote_files")).toBeLessThan(8.1 * mebibyte);
  expect(queryCatalog("SELECT count(*) FROM remote_files WHERE path = 'a.txt'")).toBe(1);
});

import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { repositoryRoot } from "../support/processes.ts";
import { runQueryFile } from "../support/results.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
const sql = "SELECT n FROM t";
const createDatabase = (value: number) =>
  executeSqlite(join(penstock.root, `${value}.sqlite`), `CREATE TABLE t AS SELECT ${value} AS n`);
const runConnectionsCommand = async (...args: string[]) =>
  expectSuccess(await penstock.runPenstockCli(["connections", ...args]));
const runQuery = async (name: string, file: string, text?: string, flags: string[] = []) =>
  expectSuccess(
    await runQueryFile(penstock, name, `connections/${name}/queries/${file}`, text, flags),
  );
async function getRefreshedValue(relation: string) {
  expectSuccess(await penstock.runConnectionCli(["refresh", relation]));
  return (await penstock.queryRows("DUCKDB", `FROM ${relation}`))[0].n;
}

afterEach(() => penstock.dispose());

describe("a renamed connection", () => {
  let database: string;
  beforeEach(async () => {
    penstock = await Penstock.create();
    database = createDatabase(1);
    await penstock.addConnection("shop", "sqlite", { path: database });
    await runQuery("shop", "a.sql", sql);
  });

  test("keeps its relations and files when a new connection reuses its old name", async () => {
    const parameters = ["--params-json", '{"k": 10}'];
    const scaledSql = "SELECT n * {{ k }} AS n FROM t";
    const scaledRelation = (await runQuery("shop", "p.sql", scaledSql, parameters)).relation_name;
    expectSuccess(
      await runQueryFile(penstock, "DUCKDB", "connections/shop/scratch/top.sql", "FROM shop_a"),
    );
    const inputFlags = ["--input-data", `@${penstock.writeFile("connections/shop/in.txt", "abc")}`];
    const lengthSql = "SELECT n + length({{ input_data }}) AS n FROM t";
    const inputRelation = (await runQuery("shop", "i.sql", lengthSql, inputFlags)).relation_name;

    await runConnectionsCommand("edit", "shop", "--name", "interim");
    await runConnectionsCommand("edit", "interim", "--name", "store");
    expect(readdirSync(join(penstock.workspace, "connections"))).toEqual(["DUCKDB", "store"]);
    await penstock.addConnection("shop", "sqlite", { path: createDatabase(7) });
    const newConnectionResult = await runQuery("shop", "a.sql", sql, ["--max-age", "1h"]);
    expect(newConnectionResult).toMatchObject({
      preview: '[{"n":7}]',
      relation_name: expect.stringMatching(/^shop_a_\w+$/),
    });
    expect((await runQuery("shop", "p.sql", scaledSql, parameters)).relation_name).not.toBe(
      scaledRelation,
    );

    expect(expectSuccess(await penstock.runConnectionCli(["lineage", "duckdb_top"]))).toMatchObject(
      {
        stale: false,
        tree: { inputs: [{ connection: "store", query_file: "connections/store/queries/a.sql" }] },
      },
    );
    executeSqlite(database, "UPDATE t SET n = 2");
    expect(await getRefreshedValue("duckdb_top")).toBe(2);
    expect(await getRefreshedValue(scaledRelation)).toBe(20);
    expect(await getRefreshedValue(inputRelation)).toBe(5);
    expect(await getRefreshedValue(newConnectionResult.relation_name)).toBe(7);
    expect(await runQuery("store", "a.sql", undefined, ["--max-age", "1h"])).toMatchObject({
      relation_name: "shop_a",
      reused: true,
      preview: '[{"n":2}]',
    });
    expect((await runQuery("store", "p.sql", undefined, parameters)).relation_name).toBe(
      scaledRelation,
    );
    expect((await runQuery("store", "b.sql", sql)).relation_name).toBe("store_b");
  });

  test("merges into an existing directory without overwriting files", async () => {
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    penstock.writeFile("connections/shop/scratch/notes.txt", "Notes.");
    penstock.writeFile("connections/shop/queries/b.sql", "SELECT 2");
    penstock.writeFile("connections/store/queries/a.sql", "SELECT 99 AS n");
    penstock.writeFile("connections/store/README.md", "Mine.");
    symlinkSync(outsideDirectory, join(penstock.workspace, "connections/store/scratch"));

    const { warnings } = await runConnectionsCommand("edit", "shop", "--name", "store");
    expect(warnings.join()).toContain("moved to connections/store/queries/a.from-shop.sql");
    for (const [path, expected] of Object.entries({
      "queries/a.sql": "SELECT 99 AS n",
      "queries/a.from-shop.sql": sql,
      "queries/b.sql": "SELECT 2",
      "scratch.from-shop/notes.txt": "Notes.",
      "README.local.md": "Mine.",
    })) {
      expect(penstock.readFile(`connections/store/${path}`)).toBe(expected);
    }
    expect(readdirSync(outsideDirectory)).toEqual([]);
    expect(existsSync(join(penstock.workspace, "connections/shop"))).toBe(false);
    expect(await getRefreshedValue("shop_a")).toBe(1);
  });

  test("is updated in a workspace that was unassigned or missing during the rename", async () => {
    await runConnectionsCommand("unassign", "shop", "main");
    await runConnectionsCommand("edit", "shop", "--name", "store");
    await runConnectionsCommand("assign", "store", "main");
    expect((await runQuery("store", "a.sql")).relation_name).toBe("shop_a");

    renameSync(penstock.workspace, `${penstock.workspace}.away`);
    await runConnectionsCommand("edit", "store", "--name", "market");
    renameSync(`${penstock.workspace}.away`, penstock.workspace);
    expectSuccess(await penstock.runConnectionCli(["list"]));
    expect((await runQuery("market", "a.sql")).relation_name).toBe("shop_a");
  });

  test("is not replaced in a refresh by a new connection with the same name after removal", async () => {
    await runConnectionsCommand("remove", "shop");
    await penstock.addConnection("shop", "sqlite", { path: createDatabase(7) });
    expect(await penstock.runConnectionCli(["refresh", "shop_a"])).toMatchObject({
      error: "refresh_failed",
      steps: [{ error: "unknown_connection" }],
    });
    expect((await runQuery("shop", "a.sql")).relation_name).toBe("shop_a");
    expect(await getRefreshedValue("shop_a")).toBe(7);
  });
});

test("runs from catalog format 1 resolve their connections after the names are swapped", async () => {
  penstock = new Penstock();
  const computeDigest = (...parts: string[]) =>
    createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 32);
  const schemaDirectory = join(repositoryRoot, "src/catalog/schema/1");
  const statements = readdirSync(schemaDirectory).map((name) =>
    readFileSync(join(schemaDirectory, name), "utf8"),
  );
  const user = userInfo().username;
  statements.push(`PRAGMA user_version = 1; INSERT INTO users VALUES ('${user}', 1, 0);
    INSERT INTO workspaces VALUES ('ws.1', 'main', '${penstock.workspace}', '${user}', 0, 1e9, 0);`);
  for (const [value, formerName, name] of [
    [1, "east", "west"],
    [2, "west", "east"],
    [3, "same", "same"],
  ] as const) {
    const file = penstock.writeFile(`connections/${formerName}/queries/a.sql`, sql);
    const sourceKey = computeDigest(formerName, Buffer.from(file).toString("hex"), "a", "");
    const fingerprint = computeDigest(sourceKey, `conn.${value} 2`, sql);
    statements.push(`
      INSERT INTO connections VALUES ('conn.${value}', '${name}', '${name}', 'sqlite', 'test',
        '{"path": "${createDatabase(value)}"}', '{}', 'sample', 1, '${user}', 'Old rules.', 4, 0);
      INSERT INTO assignments VALUES ('ws.1', 'conn.${value}');
      INSERT INTO runs VALUES ('run${value}', 'ws.1', 1, 1, '${user}', 'cli', 'query',
        '${formerName}', '${file}', 'ok', '', '${formerName}_a', 1, '${fingerprint}', '[]', '[]', '{}',
        '{"file": "${file}", "name": "${formerName}"}', '${sql}', '');
      INSERT INTO relations VALUES ('ws.1', '${formerName}_a', 'run${value}', '${sourceKey}', 1, 0,
        1, 1, 'n');`);
  }
  mkdirSync(penstock.home, { mode: 0o700 });
  executeSqlite(join(penstock.home, "catalog.sqlite"), statements.join("\n"));

  expect((await runQuery("same", "a.sql")).relation_name).toBe("same_a");
  expect([await getRefreshedValue("east_a"), await getRefreshedValue("west_a")]).toEqual([1, 2]);
  expect((await runConnectionsCommand("rules", "same", "1")).rules).toBe("Old rules.");
});

import { existsSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterEach, beforeEach, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { runQueryFile, listStateEntries } from "../support/results.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
let database: string;
const runCommand = (...args: string[]) => penstock.runConnectionCli(args);
const runShopQuery = async (file: string, text?: string, flags: string[] = []) =>
  expectSuccess(await runQueryFile(penstock, "shop", file, text, flags));
const runDuckdbQuery = async (file: string, text?: string, flags: string[] = []) =>
  expectSuccess(await runQueryFile(penstock, "DUCKDB", file, text, flags));
const queryTotal = async (relation: string) =>
  (await penstock.queryRows("DUCKDB", `FROM ${relation}`))[0].n;
const getLineage = async (relation: string) => expectSuccess(await runCommand("lineage", relation));
const getInputNames = (node: any) => node.inputs.map(({ name }) => name).sort();
const getStepStatuses = (envelope: any) =>
  envelope.steps.map((step) => `${step.name} ${step.status}`);

beforeEach(async () => {
  penstock = await Penstock.create();
  database = executeSqlite(
    join(penstock.root, "shop.sqlite"),
    "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 10 AS n",
  );
  await penstock.addConnection("shop", "sqlite", { path: database });
  await runShopQuery("a.sql", "SELECT n FROM a");
  await runShopQuery("b.sql", "SELECT n FROM b");
  penstock.writeFile("data/c.csv", "n\n100\n");
});
afterEach(() => penstock.dispose());

test("each kind of statement is traced", async () => {
  const createTempTableSql = "CREATE TEMP TABLE t (n INT);";
  const cases: [string, string[]][] = [
    ["SELECT 'shop_b', 1 AS shop_b FROM SHOP_A -- shop_b", ["shop_a"]],
    ["WITH shop_b AS (FROM shop_a) FROM shop_b", ["shop_a"]],
    ["WITH shop_a AS (FROM shop_a) SELECT (FROM main.shop_b) FROM shop_a", ["shop_a", "shop_b"]],
    ["FROM '/workspace/data/c.csv', read_csv(['data/*.csv'])", ["data/*.csv", "data/c.csv"]],
    ["FROM query_table('shop_a'), information_schema.tables, range(1)", ["shop_a"]],
    ["FROM (PIVOT shop_a ON n USING count(*)), shop_b", ["shop_a", "shop_b"]],
    [
      `${createTempTableSql} INSERT INTO t (n) FROM shop_a; COPY t FROM 'data/c.csv'`,
      ["data/c.csv", "shop_a"],
    ],
    [`${createTempTableSql} WITH w AS (FROM shop_a) INSERT INTO t FROM w`, ["shop_a"]],
    [
      `${createTempTableSql} UPDATE t SET n = a.n FROM shop_a a; DELETE FROM t USING shop_b`,
      ["shop_a", "shop_b"],
    ],
    ["COPY (FROM shop_a) TO 'out.csv'; COPY shop_b TO 'out.csv'", ["shop_a", "shop_b"]],
    ["SET VARIABLE v = (FROM shop_b); SELECT getvariable('v')", ["shop_b"]],
    ["CREATE VIEW v AS FROM shop_a; CREATE MACRO m() AS (FROM shop_b); SELECT 1", []],
    ["SELECT m() FROM v", ["shop_a", "shop_b"]],
  ];
  for (const [sql, inputs] of cases) {
    await runDuckdbQuery("case.sql", sql);
    const { tree, gaps } = await getLineage("duckdb_case");
    expect({ sql, inputs: getInputNames(tree), gaps }).toEqual({ sql, inputs, gaps: [] });
  }
});

test("incomplete lineage is reported as a gap, and refresh runs no query", async () => {
  await runDuckdbQuery("log.sql", "CREATE TABLE log (n INT)");
  const cases = [
    ["FROM query('FROM shop_' || 'a')", "query()"],
    ["FROM read_csv('data/' || 'c.csv')", "read_csv()"],
    ["INSERT INTO log FROM shop_a", "repeat the change"],
    ["FROM log", "No single query produced this table"],
    ["FROM duckdb_case", "depends on it (a cycle)"],
  ];
  for (const [sql, gap] of cases) {
    const { run_id } = await runDuckdbQuery("case.sql", sql);
    expect(await getLineage("duckdb_case")).toMatchObject({
      complete: false,
      gaps: [expect.stringContaining(gap)],
    });
    expect((await runCommand("refresh", "duckdb_case")).error).toBe("lineage_incomplete");
    expect(expectSuccess(await runCommand("runs")).runs[0].run_id).toBe(run_id);
  }

  await runDuckdbQuery("scratch.sql", "FROM shop_a", ["--as", "first"]);
  await runDuckdbQuery("scratch.sql", "FROM shop_b", ["--as", "second"]);
  expect((await runCommand("refresh", "first")).message).toContain("rewritten for second");
  expect(expectSuccess(await runCommand("drop", "shop_b")).warnings[0]).toContain("second");
  expect((await runCommand("refresh", "second")).message).toContain("shop_b: It no longer exists");
});

test("a relation is stale once its file or any input has changed", async () => {
  await runDuckdbQuery("mid.sql", "FROM shop_a UNION ALL FROM 'data/*.csv'");
  await runDuckdbQuery("top.sql", "SELECT sum(n) AS n FROM duckdb_mid");
  const getStaleReasons = async () =>
    Object.fromEntries(
      expectSuccess(await runCommand("relations"))
        .relations.filter((relation) => relation.stale)
        .map((relation) => [relation.name, relation.stale_reasons.join(" ")]),
    );
  const duckdb_top = "Its input duckdb_mid is stale.";
  expect(await getStaleReasons()).toEqual({});

  penstock.writeFile("data/d.csv", "n\n1000\n");
  expect(await getStaleReasons()).toEqual({
    duckdb_mid: "The file data/*.csv has changed.",
    duckdb_top,
  });
  expectSuccess(await runCommand("refresh", "duckdb_top"));
  await runShopQuery("a.sql");
  penstock.writeFile("b.sql", "SELECT 2");
  expect(await getStaleReasons()).toEqual({
    duckdb_mid: "The relation shop_a has changed.",
    duckdb_top,
    shop_b: "Its query file has changed.",
  });
  expect(await queryTotal("duckdb_top")).toBe(1101);

  const { stdout } = await penstock.startProgram("connection", ["lineage", "duckdb_top"]).result;
  expect(stdout).toMatch(
    /^duckdb_top .*\n└─ duckdb_mid .*\n {3}├─ shop_a .*\n {3}└─ data\/\*\.csv/,
  );
});

test("refresh traverses tables, reuses parameters, and runs each query once", async () => {
  const scaledResult = await runShopQuery("scaled.sql", "SELECT n * {{ k }} AS n FROM a", [
    "--params-json",
    '{"k": 1000}',
  ]);
  await runDuckdbQuery("fixed.sql", "CREATE TABLE fixed (n INT); INSERT INTO fixed VALUES (5)");
  await runDuckdbQuery("stage.sql", "CREATE OR REPLACE TABLE stage AS FROM shop_a; FROM stage");
  const relationNames = ["stage", "duckdb_stage", "shop_a", "fixed", scaledResult.relation_name];
  await runDuckdbQuery(
    "top.sql",
    `SELECT sum(n) AS n FROM (FROM ${relationNames.join(" UNION ALL FROM ")})`,
  );

  executeSqlite(database, "UPDATE a SET n = 2");
  expect(getStepStatuses(expectSuccess(await runCommand("refresh", "duckdb_top")))).toEqual(
    ["shop_a", scaledResult.relation_name, "stage", "duckdb_top"].map(
      (name) => `${name} refreshed`,
    ),
  );
  expect(await queryTotal("duckdb_top")).toBe(2011);
});

test.for([
  ["staging.shop_a", "CREATE OR REPLACE TABLE staging.shop_a"],
  ["staging.copy", "USE staging; CREATE OR REPLACE TABLE copy"],
])(
  "%s is traced in its own schema, and does not reserve a relation name",
  async ([name, createPrefix]) => {
    const createTableSql = `${createPrefix} AS SELECT n * 100 AS n FROM shop_a`;
    await runDuckdbQuery("stage.sql", `CREATE SCHEMA IF NOT EXISTS staging; ${createTableSql}`);
    await runDuckdbQuery("top.sql", `SELECT a.n + b.n AS n FROM shop_a a, workspace.${name} b`);
    expect((await runShopQuery("a.sql")).relation_name).toBe("shop_a");

    executeSqlite(database, "UPDATE a SET n = 2");
    expectSuccess(await runCommand("refresh", "duckdb_top"));
    expect(await queryTotal("duckdb_top")).toBe(202);
    expectSuccess(await runCommand("export", name, "--to", "staged.csv"));
    expect(penstock.readFile("staged.csv")).toBe("n\n200\n");
  },
);

test("a table keeps its lineage when its replacement is rolled back", async () => {
  await runDuckdbQuery("stage.sql", "BEGIN; CREATE OR REPLACE TABLE stage AS FROM shop_a; COMMIT");
  await runDuckdbQuery("top.sql", "FROM stage");
  for (const finalStatement of ["ROLLBACK", "SELECT 1", "SELECT missing; COMMIT"]) {
    await penstock.runQuery(
      "DUCKDB",
      `BEGIN; CREATE OR REPLACE TABLE stage AS FROM shop_b; ${finalStatement}`,
    );
    const { tree, stale } = await getLineage("duckdb_top");
    expect([finalStatement, getInputNames(tree.inputs[0]), stale]).toEqual([
      finalStatement,
      ["shop_a"],
      false,
    ]);
  }
});

test("refresh includes a source that was added to the query file", async () => {
  await runDuckdbQuery("top.sql", "FROM shop_a");
  penstock.writeFile("top.sql", "SELECT a.n + b.n AS n FROM shop_a a, shop_b b");
  executeSqlite(database, "UPDATE b SET n = 20");
  expectSuccess(await runCommand("refresh", "duckdb_top"));
  expect(await queryTotal("duckdb_top")).toBe(21);
});

test("refresh reports a failed source, and leaves its dependents unchanged", async () => {
  await runDuckdbQuery("left.sql", "FROM shop_a");
  await runDuckdbQuery("top.sql", "SELECT a.n + b.n AS n FROM duckdb_left a, shop_b b");
  executeSqlite(database, "UPDATE a SET n = 2; DROP TABLE b");
  const failedRefresh = await runCommand("refresh", "duckdb_top");
  expect(failedRefresh.error).toBe("refresh_failed");
  expect(failedRefresh.message).toMatch(/shop_b failed on shop: .*no such table/);
  expect(getStepStatuses(failedRefresh)).toEqual([
    "shop_a refreshed",
    "shop_b failed",
    "duckdb_left refreshed",
    "duckdb_top skipped",
  ]);
  expect(await queryTotal("duckdb_top")).toBe(11);

  expectSuccess(await penstock.runPenstockCli(["connections", "disable", "shop"]));
  expect((await runCommand("refresh", "duckdb_left")).steps[0].error).toBe("disabled");
});

test("--max-age reuses a recent result of the same query text, and still checks authorization", async () => {
  const maxAgeFlags = ["--max-age", "1h"];
  const firstResult = await runShopQuery("a.sql");
  executeSqlite(database, "UPDATE a SET n = 2");
  expect(await runShopQuery("a.sql", undefined, maxAgeFlags)).toMatchObject({
    reused: true,
    run_id: firstResult.run_id,
    columns: firstResult.columns,
    preview: '[{"n":1}]',
  });
  expect((await runShopQuery("a.sql", undefined, ["--max-age", "0s"])).preview).toBe('[{"n":2}]');
  expect((await runShopQuery("a.sql", "SELECT -n AS n FROM a", maxAgeFlags)).preview).toBe(
    '[{"n":-2}]',
  );

  await runDuckdbQuery("c.sql", "FROM 'data/c.csv'");
  expect((await runDuckdbQuery("c.sql", undefined, maxAgeFlags)).reused).toBe(true);
  penstock.writeFile("data/c.csv", "n\n7\n");
  expect((await runDuckdbQuery("c.sql", undefined, maxAgeFlags)).preview).toBe('[{"n":7}]');

  expectSuccess(await penstock.runPenstockCli(["connections", "disable", "shop"]));
  expect((await runQueryFile(penstock, "shop", "a.sql", undefined, maxAgeFlags)).error).toBe(
    "disabled",
  );
});

test("runs records the exact query text and failures, scoped to one workspace", async () => {
  const text = `SELECT {{ n }} -- ${"long ".repeat(200)}\r\n`;
  const { run_id } = await runShopQuery("long.sql", text, ["--params-json", '{"n": 1}']);
  rmSync(join(penstock.workspace, "long.sql"));
  await runQueryFile(penstock, "shop", "bad.sql", "SELECT nope");
  expect(expectSuccess(await runCommand("runs", run_id)).run).toMatchObject({
    text,
    params: { n: 1 },
  });
  expect(expectSuccess(await runCommand("runs", "--failed")).runs).toMatchObject([
    { outcome: "query_failed", text: "SELECT nope", message: expect.stringContaining("nope") },
  ]);

  const getQueryFiles = (page: any) => page.runs.map((run) => run.query_file);
  const page = expectSuccess(await runCommand("runs", "--limit", "2"));
  expect([getQueryFiles(page), page.truncated]).toEqual([["bad.sql", "long.sql"], true]);
  expect(getQueryFiles(expectSuccess(await runCommand("runs", "--before", run_id)))).toEqual([
    "b.sql",
    "a.sql",
  ]);
  expect(getQueryFiles(expectSuccess(await runCommand("runs", "--relation", "shop_a")))).toEqual([
    "a.sql",
  ]);

  expectSuccess(await penstock.runPenstockCli(["init", join(penstock.root, "other")]));
  const otherWorkspaceOptions = { env: { PENSTOCK_WORKSPACE: "other" } };
  expect((await penstock.runConnectionCli(["runs", run_id], otherWorkspaceOptions)).error).toBe(
    "not_found",
  );
  expect((await penstock.runConnectionCli(["drop", "shop_a"], otherWorkspaceOptions)).error).toBe(
    "not_found",
  );
  expect((await runCommand("drop", "shop_aa")).next_actions[0]).toContain("shop_a");
});

test("retention expires only unused parameterized relations, and deletes old records", async () => {
  penstock.writeFile("p.sql", "SELECT {{ n }} AS n");
  const unusedResult = await runShopQuery("p.sql", undefined, ["--params-json", '{"n": 1}']);
  const usedResult = await runShopQuery("p.sql", undefined, ["--params-json", '{"n": 2}']);
  const currentResult = await runShopQuery("a.sql");
  const [oldCachePath, recentCachePath] = ["old", "recent"].map((name) =>
    join(penstock.workspace, penstock.writeFile(`.penstock/cache/${name}.csv`, "")),
  );
  utimesSync(oldCachePath, new Date(0), new Date(0));

  const catalog = join(penstock.home, "catalog.sqlite");
  const ageMilliseconds = 400 * 86_400_000;
  executeSqlite(
    catalog,
    `UPDATE relations SET used_at = used_at - ${ageMilliseconds};
     UPDATE runs SET started_at = started_at - ${ageMilliseconds}; UPDATE audit SET at = 1`,
  );
  await runDuckdbQuery("reader.sql", `FROM ${usedResult.relation_name}`);
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expectSuccess(await runCommand("list"));
  await waitUntil("retention to delete the old audit records", () => {
    using catalogDatabase = new DatabaseSync(catalog, { readOnly: true });
    return !catalogDatabase.prepare("SELECT 1 FROM audit WHERE at = 1").get();
  });

  const retainedNames = ["duckdb_reader", "shop_a", "shop_b", usedResult.relation_name];
  expect(expectSuccess(await runCommand("relations")).relations.map(({ name }) => name)).toEqual(
    retainedNames,
  );
  expect(listStateEntries(penstock, "results")).not.toContain(unusedResult.run_id);
  const { runs } = expectSuccess(await runCommand("runs"));
  expect(runs.map((run) => run.relation_name).sort()).toEqual(retainedNames);
  expect(runs.map((run) => run.run_id)).toContain(currentResult.run_id);
  expect([existsSync(oldCachePath), existsSync(recentCachePath)]).toEqual([false, true]);
});

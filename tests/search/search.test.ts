import { mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath, waitUntil } from "../support/processes.ts";
import { MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";

let postgres: Postgres;
let penstock: Penstock;

const runSearch = async (text: string, ...flags: string[]) =>
  expectSuccess(await penstock.runConnectionCli(["search", text, ...flags]));
const searchNames = async (text: string, ...flags: string[]) =>
  (await runSearch(text, ...flags)).results.map((result) => result.name);
const runConnectionsCommand = async (...args: string[]) =>
  expectSuccess(await penstock.runPenstockCli(["connections", ...args]));

async function addSqlite(name: string, sql: string) {
  const path = join(penstock.root, `${name}.sqlite`);
  await runChecked([getToolPath("servers", "bin/sqlite3"), path], { input: sql });
  await penstock.addConnection(name, "sqlite", { path });
  return path;
}

beforeAll(async () => {
  [postgres, penstock] = await Promise.all([Postgres.create(), Penstock.create()]);
  const fillerTables = Array.from(
    { length: 60 },
    (_, i) => `CREATE TABLE log_${i} (status text, customer_id_hash text);
      COMMENT ON COLUMN log_${i}.status IS '${"Stan połączenia. ".repeat(20)}';`,
  );
  await postgres.runSql(`CREATE TABLE customers (id int PRIMARY KEY, email text, "HTTPReferrer" text);
    CREATE TABLE orders (id int, customer_id int REFERENCES customers, amt numeric(9,2), status text);
    COMMENT ON COLUMN orders.amt IS '${"Set at checkout. ".repeat(20)}Net revenue, in euros.';
    COMMENT ON TABLE customers IS 'Everyone who has visited the café';
    ${fillerTables.join("")}`);
  await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
  await addSqlite("crm", "CREATE TABLE leads (CUSTOMERID, firstName)");
});
afterAll(() => Promise.all([penstock?.dispose(), postgres?.dispose()]));

describe("search", () => {
  test("finds a column by its comment and returns the matching excerpt", async () => {
    expect((await runSearch("revenue")).results).toEqual([
      {
        connection: "shop",
        kind: "column",
        name: "public.orders.amt",
        type: "numeric(9,2)",
        text: expect.stringMatching(/^….*Net revenue/),
      },
    ]);
  });

  test.each(["customerId", "customer_id", "customerid"])(
    "%s ranks every naming style of the column first",
    async (text) => {
      const topNames = (await searchNames(text)).slice(0, 2).map((name) => name.split(".").pop());
      expect(topNames.sort()).toEqual(["CUSTOMERID", "customer_id"]);
    },
  );

  test.each([
    ["orders", "public.orders"],
    ["order status", "public.orders.status"],
    ["customers.email", "public.customers.email"],
    ["first name", "main.leads.firstName"],
    ["referr", "public.customers.HTTPReferrer"],
    ["cafe visit", "public.customers"],
    ["where is the revenue of widgets", "public.orders.amt"],
    ['"revenue* NOT (x) ^ {a}:', "public.orders.amt"],
  ])("%j ranks %s first", async (text, name) => {
    expect((await searchNames(text))[0]).toBe(name);
  });

  test("the default response is under 2 KB, and flags filter or extend it", async () => {
    const { stdout } = await penstock.startProgram("connection", ["search", "status", "--json"])
      .result;
    expect(Buffer.byteLength(stdout)).toBeLessThan(2000);
    expect(JSON.parse(stdout)).toMatchObject({ truncated: true, results: { 4: {} } });
    expect(await runSearch("status", "--limit", "100")).toMatchObject({
      count: 61,
      truncated: false,
    });
    expect(await searchNames("customer", "--kind", "table")).toEqual(["public.customers"]);
    expect(await searchNames("customer", "--connection", "crm")).toEqual(["main.leads.CUSTOMERID"]);
    const textResult = await penstock.startProgram("connection", ["search", "revenue"]).result;
    expect(textResult.stdout).toMatch(/shop +column +public\.orders\.amt/);
  });

  test("invalid input is rejected", async () => {
    for (const [args, error] of [
      [["?!"], "usage"],
      [["x", "--kind", "thing"], "usage"],
      [["x".repeat(501)], "limit_exceeded"],
      [["x", "--connection", "absent"], "unknown_connection"],
    ]) {
      expect((await penstock.runConnectionCli(["search", ...args])).error).toBe(error);
    }
  });

  test("returns the current rules, saved queries and relations", async () => {
    const rules = penstock.writeFile(
      "rules.md",
      "# Notes\n\n- Skip test rows.\n- Churn is 90 idle days.\n",
    );
    expectSuccess(await penstock.runConnectionCli(["edit-context", "shop", rules]));
    const file = penstock.writeFile(
      "connections/shop/queries/team/monthlyChurn.sql",
      "SELECT 1 AS gone",
    );
    expect((await runSearch("churn")).results).toMatchObject([
      { kind: "query", name: file },
      { kind: "rule", name: "connections/shop/RULES.md", text: "- Churn is 90 idle days." },
    ]);
    expectSuccess(await penstock.runConnectionCli(["query", "shop", "--file", file]));
    expect(await searchNames("gone", "--connection", "DUCKDB")).toEqual(["shop_monthly_churn"]);

    penstock.writeFile(file, "SELECT 1 AS lost");
    expect(await searchNames("lost")).toEqual([file]);
    rmSync(join(penstock.workspace, file));
    expect(await searchNames("lost")).toEqual([]);
    const uppercaseFile = penstock.writeFile(
      "connections/shop/queries/LEGACY.SQL",
      "SELECT 1 AS mislaid",
    );
    expect(await searchNames("mislaid")).toEqual([uppercaseFile]);
    rmSync(join(penstock.workspace, uppercaseFile));
    penstock.writeFile("RULES.md", "Report in kroner.");
    expect(await searchNames("kroner")).toEqual(["RULES.md"]);
  });

  test("a symlink out of the workspace is not followed", async () => {
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    writeFileSync(join(outsideDirectory, "a.sql"), "SELECT confidential");
    const queriesDirectory = join(penstock.workspace, "connections/crm/queries");
    symlinkSync(join(outsideDirectory, "a.sql"), join(queriesDirectory, "a.sql"));
    symlinkSync(outsideDirectory, join(queriesDirectory, "more"));
    expect(await searchNames("confidential")).toEqual([]);
  });

  test("a schema change is indexed after a search miss, a describe or --refresh", async () => {
    await postgres.runSql("CREATE TABLE refunds (reason text)");
    await waitUntil("the new table", async () => (await searchNames("refunds")).length > 0);
    await postgres.runSql("ALTER TABLE refunds RENAME reason TO reason_code");
    expectSuccess(await penstock.runConnectionCli(["describe", "shop"]));
    expect(await searchNames("reason")).toEqual(["public.refunds.reason_code"]);
    await postgres.runSql("DROP TABLE refunds");
    expect(await searchNames("reason", "--refresh")).toEqual([]);
  });

  test("assignment, enabled, environment and grant changes apply to the next call", async () => {
    await addSqlite("hr", "CREATE TABLE salaries (bonus)");
    const file = penstock.writeFile("connections/hr/queries/bonus.sql", "SELECT 1");
    for (const [changeCommand, undoCommand, remainingNames] of [
      ["edit hr --grant sample", "edit hr --grant schema,sample", [file]],
      ["disable hr", "enable hr", []],
      ["edit hr --environment production", "edit hr --environment test", []],
      ["unassign hr --workspace main", "assign hr --workspace main", []],
    ] as const) {
      expect(await searchNames("bonus")).toEqual(["main.salaries.bonus", file]);
      await runConnectionsCommand(...changeCommand.split(" "));
      expect(await searchNames("bonus"), changeCommand).toEqual(remainingNames);
      await runConnectionsCommand(...undoCommand.split(" "));
    }
    expectSuccess(
      await penstock.runPenstockCli(["init", join(penstock.root, "other"), "--name", "other"]),
    );
    const env = { PENSTOCK_WORKSPACE: "other" };
    expect((await penstock.runConnectionCli(["search", "bonus"], { env })).results).toEqual([]);
    await runConnectionsCommand("remove", "hr");
    expect(await searchNames("bonus")).toEqual([]);
  });

  test("an unavailable source keeps its cached schema, with a warning", async () => {
    const path = await addSqlite("flaky", "CREATE TABLE parcels (weight)");
    expect(await searchNames("weight")).toHaveLength(1);
    renameSync(path, `${path}.away`);
    expect(await runSearch("weight", "--refresh")).toMatchObject({
      count: 1,
      warnings: [expect.stringContaining("flaky")],
    });
    await runConnectionsCommand("remove", "flaky");
  });

  test("a corrupt index is rebuilt", async () => {
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    const indexPath = join(penstock.home, "search-1.sqlite");
    writeFileSync(indexPath, readFileSync(indexPath).fill("x", 4096));
    expect(await searchNames("revenue")).toEqual(["public.orders.amt"]);
  });
});

test("describe --all saves every table and column in stable order, with a small response", async () => {
  const envelope = expectSuccess(await penstock.runConnectionCli(["describe", "shop", "--all"]));
  expect(envelope).toMatchObject({ table_count: 62, column_count: 127 });
  expect(JSON.stringify(envelope).length).toBeLessThan(2000);
  const text = readFileSync(envelope.artifact_path, "utf8");
  expect(JSON.parse(text).tables.at(-1)).toMatchObject({
    name: "public.orders",
    columns: [{ name: "id" }, { references: "public.customers.id" }, { type: "numeric(9,2)" }, {}],
  });
  expectSuccess(await penstock.runConnectionCli(["describe", "shop", "--all"]));
  expect(readFileSync(envelope.artifact_path, "utf8")).toBe(text);
  expect(
    (await penstock.runConnectionCli(["describe", "shop", "--all", "--table", "x"])).error,
  ).toBe("usage");
});

describe("an unknown name in a query", () => {
  const getSuggestion = async (name: string, sql: string) =>
    (await penstock.runQuery(name, sql)).next_actions[0];

  test.each([
    ["shop", "SELECT * FROM ordrs", "public.orders"],
    ["shop", "SELECT o.stauts FROM orders o", "public.orders.status"],
    ["shop", "SELECT customerId FROM orders", "public.orders.customer_id"],
    ["crm", "SELECT * FROM main.laeds", "main.leads"],
    ["crm", "SELECT first_name FROM leads", "main.leads.firstName"],
  ])("on %s, %j suggests %s", async (name, sql, expectedName) => {
    expect(await getSuggestion(name, sql)).toBe(`Did you mean ${expectedName}?`);
  });

  test("gets a suggestion on MariaDB", async ({ onTestFinished }) => {
    const server = await MysqlServer.start("mariadb");
    onTestFinished(() => server.stop());
    await server.runSql("CREATE TABLE invoices (due_date DATE)");
    await penstock.addConnection("books", "mysql", server.settings, server.password);
    expect(await getSuggestion("books", "SELECT * FROM invoice")).toBe(
      "Did you mean shop.invoices?",
    );
    expect(await getSuggestion("books", "SELECT duedate FROM invoices")).toContain(
      "invoices.due_date",
    );
  });

  test("gets no suggestion without the schema grant", async () => {
    await runConnectionsCommand("edit", "crm", "--grant", "sample");
    const result = await penstock.runQuery("crm", "SELECT * FROM laeds");
    expect(result.error).toBe("query_failed");
    expect(JSON.stringify(result)).not.toContain("leads");
    expect(await runSearch("leads", "--connection", "crm", "--kind", "table")).toMatchObject({
      count: 0,
      warnings: [expect.stringContaining("`schema`")],
    });
  });
});

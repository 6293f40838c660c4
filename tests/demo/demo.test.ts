import { readdirSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, expect, test } from "vitest";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";

const penstock = new Penstock();
afterAll(() => penstock.dispose());

test("the demo prints each command of a join, starting from an empty home", async () => {
  const { code, stdout, stderr } = await penstock.startProgram("penstock", ["demo"]).result;
  expect(code, stderr).toBe(0);
  expect(stdout).toMatch(/\$ connection list[^]*\$ connection query DUCKDB[^]*Glass carafe/);
  expect(stdout).toMatch(/Glass carafe.* \d+\.40 +\d+\.20 /);
  expect(stdout + stderr).toContain("penstock mcp config");
  const files = readdirSync(join(penstock.env.HOME, "penstock-demo"), { recursive: true });
  expect(files).toContain("connections/demo_shop/queries/sales.sql");
  expect(files.join()).not.toContain(".sqlite");
});

test("a second run returns one envelope, whose join result matches SQLite's", async () => {
  const { steps, connections } = expectSuccess(await penstock.runPenstockCli(["demo"]));
  expect(connections).toEqual(["demo_shop", "demo_support"]);
  const [firstRow] = JSON.parse(steps.at(-1).result.preview);

  const database = new DatabaseSync(join(penstock.home, "demo/shop.sqlite"), { readOnly: true });
  database.exec(`ATTACH '${join(penstock.home, "demo/support.sqlite")}' AS support`);
  const totalsStatement = database.prepare(`
    SELECT round(sum(quantity * unit_price), 2) AS revenue,
      (SELECT round(sum(refund), 2) FROM tickets WHERE sku = p.sku) AS refunded
    FROM order_items JOIN orders o ON o.id = order_id JOIN products p ON p.id = product_id
    WHERE status <> 'cancelled' AND p.name = ?`);
  expect(firstRow).toMatchObject({ ...totalsStatement.get(firstRow.product) });
  expect(database.prepare("PRAGMA foreign_key_check").all()).toEqual([]);
  database.close();
});

test("another directory with the same name reuses the connections", async () => {
  const envelope = expectSuccess(
    await penstock.runPenstockCli(["demo", "elsewhere/penstock-demo"]),
  );
  expect(envelope.workspace).toMatchObject({ name: "demo-2" });
  expect(envelope.connections).toEqual(["demo_shop", "demo_support"]);
});

test("a directory with a removed workspace's results is rejected with a next action", async () => {
  expectSuccess(await penstock.runPenstockCli(["workspaces", "remove", "demo-2"]));
  const failure = await penstock.runPenstockCli(["demo", "elsewhere/penstock-demo"]);
  expect(failure.error).toBe("already_exists");
  expect(failure.next_actions.join()).toContain("To start with empty state");
});

test("a user's connection with a demo connection's name is not modified", async () => {
  expectSuccess(
    await penstock.runPenstockCli([
      "connections",
      "edit",
      "demo_shop",
      "--set",
      `path=${penstock.home}/demo/support.sqlite`,
    ]),
  );
  const { connections } = expectSuccess(await penstock.runPenstockCli(["demo", "third"]));
  expect(connections).toEqual(["demo_shop_2", "demo_support"]);
});

test("an agent installs a demo connection although its user may not access host files", async () => {
  expectSuccess(await penstock.runPenstockCli(["users", "add", "member"]));
  expectSuccess(
    await penstock.runPenstockCli([
      "init",
      penstock.workspace,
      "--name",
      "main",
      "--owner",
      "member",
    ]),
  );
  const { callTool, close } = await connectMcp(penstock);
  for (const intent_text of ["", "orders and refunds"]) {
    const ambiguousResult = await callTool("install_demo_connection", { intent_text });
    expect(ambiguousResult.available_demo_connections).toMatchObject([
      { name: "shop" },
      { name: "support" },
    ]);
  }
  const request = { intent_text: "some help desk tickets", display_name: "Tickets" };
  const { connection_name } = expectSuccess(await callTool("install_demo_connection", request));
  await close();
  const { connection } = expectSuccess(
    await penstock.runPenstockCli(["connections", "show", connection_name]),
  );
  expect(connection).toMatchObject({
    owner: "member",
    display_name: "Tickets",
    workspaces: ["main"],
  });
  expect(await penstock.queryRows(connection_name, "SELECT count(*) AS n FROM reasons")).toEqual([
    { n: 4 },
  ]);
});

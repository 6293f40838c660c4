import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser, openTab, signInTab, type Tab } from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { createPrivateCron } from "../support/servers/cron.ts";

const screenshotDirectory = process.env.PENSTOCK_SCREENSHOTS;
const cron = createPrivateCron();
let penstock: Penstock, browser: Browser, tab: Tab, origin: string;

/**
 * Checks `page` for overflow, unnamed buttons and errors at two widths. Saves screenshots if
 * $PENSTOCK_SCREENSHOTS is set.
 */
async function checkPageLayout(name: string, page = tab) {
  await waitUntil("the page to load", async () => (await page.getByLabel("Loading").count()) === 0);
  for (const [sizeName, width] of Object.entries({ narrow: 375, wide: 1280 })) {
    await page.setViewportSize({ width, height: 800 });
    const getOverflow = () =>
      page.evaluate<number>("document.documentElement.scrollWidth - innerWidth");
    await expect.poll(getOverflow, { timeout: 30_000 }).toBeLessThanOrEqual(0);
    if (!screenshotDirectory) continue;
    await page.setViewportSize({
      width,
      height: await page.evaluate<number>("document.documentElement.scrollHeight"),
    });
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
      await page.screenshot({
        path: join(screenshotDirectory, `${name}-${sizeName}-${colorScheme}.png`),
        animations: "disabled",
      });
    }
  }
  expect(await page.getByRole("button", { name: /^$/ }).count(), "buttons with no name").toBe(0);
  expect(page.pageErrors).toEqual([]);
}

const getButton = (name: string) => tab.getByRole("button", { name, exact: true });

async function openPage(path: string, expectedText: string | RegExp) {
  await tab.goto(origin + path);
  await tab.getByText(expectedText).filter({ visible: true }).first().waitFor();
}

// Only the SQLite connection is ever opened.
async function addConnections() {
  const path = join(penstock.root, "shop.db");
  const database = new DatabaseSync(path);
  database.exec(`CREATE TABLE orders AS
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4800)
    SELECT i AS id, printf('2026-%02d', 1 + CAST(12 * sqrt((i - 1) / 4800.0) AS INT)) AS month,
           i % 40 AS customer_id, 2000 + i * 7919 % 18000 AS cents FROM n`);
  database.close();
  const serverSettings = { host: "127.0.0.1", port: 1, database: "billing", user: "reader" };
  const buildDisplayNameFlags = (name: string) => ["--display-name", name];
  await penstock.addConnection(
    "shop",
    "sqlite",
    { path },
    undefined,
    buildDisplayNameFlags("Shop orders"),
  );
  await penstock.addConnection(
    "billing",
    "pg",
    serverSettings,
    "unused",
    buildDisplayNameFlags("Billing replica"),
  );
  await penstock.addConnection(
    "billing-live",
    "pg",
    serverSettings,
    "unused",
    buildDisplayNameFlags("Billing primary"),
  );
  await penstock.addConnection("support", "mysql", serverSettings, undefined, [
    ...buildDisplayNameFlags("Support tickets"),
    "--secret-env",
    "SUPPORT_PASSWORD",
  ]);
  await penstock.addConnection(
    "cache",
    "redis",
    { host: "127.0.0.1", port: 1 },
    undefined,
    buildDisplayNameFlags("Session cache"),
  );
  await penstock.addConnection(
    "lake",
    "s3",
    { bucket: "lake", endpoint: "http://127.0.0.1:1", access_key_id: "unused" },
    "unused",
    buildDisplayNameFlags("Data lake"),
  );
  expectSuccess(
    await penstock.runPenstockCli([
      "connections",
      "edit",
      "billing-live",
      "--environment",
      "production",
    ]),
  );
  expectSuccess(await penstock.runPenstockCli(["connections", "disable", "cache"]));
}

async function runAgentWorkload() {
  const runQuery = (name: string, stem: string, sql: string) =>
    penstock.runConnectionCli([
      "query",
      name,
      "--file",
      penstock.writeFile(`connections/${name}/queries/${stem}.sql`, sql),
    ]);
  const months = Array.from(
    { length: 12 },
    (_, i) => `2026-${String(i + 1).padStart(2, "0")},${(i + 1) * 6500}`,
  );
  penstock.writeFile("data/uploads/targets.csv", ["month,target", ...months].join("\n"));
  expectSuccess(
    await runQuery("shop", "orders", "SELECT id, month, customer_id, cents FROM orders"),
  );
  expectSuccess(
    await runQuery(
      "shop",
      "customers",
      "SELECT DISTINCT customer_id FROM orders WHERE customer_id > 1",
    ),
  );
  await runQuery("shop", "clean_up", "DELETE FROM orders");
  await runQuery("billing-live", "invoices", "SELECT * FROM invoices");
  expectSuccess(
    await runQuery(
      "DUCKDB",
      "monthly",
      "SELECT month, count(*) AS orders, sum(cents) // 100 AS revenue\nFROM shop_orders JOIN shop_customers USING (customer_id)\nGROUP BY month",
    ),
  );
  expectSuccess(
    await runQuery(
      "DUCKDB",
      "vs_target",
      "SELECT month, orders, target, revenue\nFROM duckdb_monthly JOIN 'data/uploads/targets.csv' USING (month)\nORDER BY month",
    ),
  );
  const crontab =
    "0 6 * * * wc -l data/uploads/targets.csv\n@weekly connection refresh duckdb_vs_target\n";
  const [{ id }] = expectSuccess(
    await penstock.runConnectionCli(["crontab", penstock.writeFile("scripts/crontab", crontab)]),
  ).jobs;
  expectSuccess(await penstock.runConnectionCli(["jobs", "run", id]));
}

beforeAll(async () => {
  penstock = await Penstock.create(cron.env);
  browser = await launchBrowser(penstock.root);
  tab = await openTab(browser);
  origin = await signInTab(penstock, tab);
});
afterAll(async () => {
  await browser?.close();
  await penstock?.dispose();
  cron.dispose();
});

test("the unauthenticated pages pass the layout checks", async () => {
  const anonymousTab = await openTab(browser);
  const invitation = expectSuccess(
    await penstock.runPenstockCli(["users", "add", "analyst@example.com"]),
  ).url;
  for (const [name, url, expectedText] of [
    ["sign-in", origin, "Running Penstock yourself?"],
    ["invitation", invitation, "New password"],
    ["expired", `${origin}/sign-in#old`, "This link has expired"],
  ]) {
    await anonymousTab.goto(url);
    await anonymousTab.getByText(expectedText).waitFor();
    await checkPageLayout(name, anonymousTab);
  }
});

test("each list page has an empty state", async () => {
  for (const name of ["connections", "runs", "relations", "jobs"]) {
    await openPage(name === "connections" ? "/" : `/workspaces/main/${name}`, `No ${name} yet`);
    await checkPageLayout(`empty-${name}`);
  }
  await addConnections();
  await runAgentWorkload();
});

test.each([
  ["connections", "/connections", "Billing replica"],
  ["providers", "/connections/new", "Cloud accounts"],
  ["new-oauth", "/connections/new?type=salesforce", "/oauth/callback"],
  ["connection", "/connections/billing", "Authorized workspaces"],
  ["missing", "/connections/nothing", "Try again"],
  ["workspaces", "/workspaces", "DUCKDB"],
  ["runs", "/workspaces/main/runs", "orders.sql"],
  ["relations", "/workspaces/main/relations", "shop_orders"],
  ["files", "/workspaces/main/files", "README.md"],
  ["jobs", "/workspaces/main/jobs", "wc -l"],
  ["agent", "/workspaces/main/agent", "mcpServers"],
  ["settings", "/workspaces/main/settings", "Quota"],
  ["audit", "/audit", "Blocked production"],
  ["users", "/users", "analyst@example.com"],
  ["not-found", "/nowhere", "There is no such page"],
])("the %s page passes the layout checks", async (name, path, expectedText) => {
  await openPage(path, expectedText);
  await checkPageLayout(name);
});

test("the run page, the relation page and the dialogs pass the layout checks", async () => {
  await openPage("/workspaces/main/runs", "orders.sql");
  await tab.getByRole("link", { name: "orders.sql" }).click();
  await tab.getByText("1–50 of 4,800").waitFor();
  await checkPageLayout("run");

  await openPage("/workspaces/main/relations/duckdb_vs_target", "2026-12");
  await tab.getByText("Bars", { exact: true }).click();
  await checkPageLayout("relation");

  await openPage("/workspaces/main/jobs", "wc -l");
  await tab.getByRole("button", { name: "wc -l" }).click();
  await checkPageLayout("job");

  await openPage("/connections/shop", "Database file");
  await getButton("Test").click();
  await tab.getByRole("status").getByText("SQLite").waitFor();
  await checkPageLayout("tested");
  await getButton("Browse for Database file").click();
  await checkPageLayout("picker");
});

test("every connector's form has a field for each setting", async () => {
  await tab.goto(`${origin}/connections/new`);
  for (const { label, settings } of expectSuccess(
    await penstock.runPenstockCli(["connections", "types"]),
  ).types) {
    await tab.getByRole("link", { name: label, exact: true }).click();
    for (const group of new Set<string>(settings.map(({ group }: any) => group))) {
      const inputSettings = settings.filter(
        (setting: any) => setting.group === group && setting.name !== "refresh_token",
      );
      if (group && inputSettings.length) await getButton(group).click();
      const getLabels = async () =>
        (await tab.locator("label").allTextContents()).map((text) => text.replace(" *", ""));
      await expect
        .poll(getLabels, { timeout: 30_000 })
        .toEqual(expect.arrayContaining(inputSettings.map(({ label }: any) => label)));
    }
    await tab.goBack();
  }
});

test("the console reports a stopped broker", async () => {
  await openPage("/connections", "Billing replica");
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  await tab.getByRole("link", { name: "Users" }).click();
  await tab.getByText("Penstock is not responding").waitFor();
  expectSuccess(await penstock.runPenstockCli(["status"]));
  await getButton("Try again").click();
  await tab.getByText("analyst@example.com").waitFor();
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Browser } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import {
  launchBrowser,
  openTab,
  sendHttpRequest,
  signInTab,
  type Tab,
} from "../support/console.ts";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { createPrivateCron } from "../support/servers/cron.ts";

const markup = "<img src=x onerror=window.ran=1>";
const cron = createPrivateCron();
let penstock: Penstock, browser: Browser, tab: Tab, origin: string;

const openWorkspacePage = (path: string) => tab.goto(`${origin}/workspaces/main/${path}`);
const getButton = (name: string) => tab.getByRole("button", { name, exact: true });
const getCell = (name: string) => tab.getByRole("cell", { name, exact: true }).first();
const runQuery = async (connection: string, file: string, sql: string) =>
  expectSuccess(
    await penstock.runConnectionCli(["query", connection, "--file", penstock.writeFile(file, sql)]),
  );

async function captureDownload(triggerDownload: () => Promise<unknown>) {
  const [download] = await Promise.all([tab.waitForEvent("download"), triggerDownload()]);
  return { url: download.url(), text: readFileSync(await download.path(), "utf8") };
}

beforeAll(async () => {
  penstock = await Penstock.create(cron.env);
  const path = join(penstock.root, "shop.db");
  const database = new DatabaseSync(path);
  database.exec(`CREATE TABLE "${markup}" ("${markup} column" TEXT);
                 INSERT INTO "${markup}" VALUES ('${markup} cell')`);
  database.close();
  await penstock.addConnection("shop", "sqlite", { path });
  browser = await launchBrowser(penstock.root);
  tab = await openTab(browser);
  origin = await signInTab(penstock, tab);
});
afterEach(async () => {
  expect(await tab.evaluate("window.ran")).toBeUndefined();
  expect(await tab.locator("img[src=x]").count()).toBe(0);
  expect(tab.pageErrors).toEqual([]);
});
afterAll(async () => {
  await browser?.close();
  await penstock?.dispose();
  cron.dispose();
});

test("markup in table, column and query file names and in a cell is rendered as text", async () => {
  await runQuery("shop", `${markup}.sql`, `SELECT * FROM "${markup}"`);
  await openWorkspacePage("runs");
  await tab.getByRole("link", { name: `${markup}.sql` }).click();
  await getCell(`${markup} cell`).waitFor();
  await tab.getByRole("columnheader", { name: `${markup} column` }).waitFor();
  expect(await tab.getByRole("group", { name: "Query text" }).innerText()).toContain(`"${markup}"`);
});

test("markup in rules and a display name is rendered as text", async () => {
  expectSuccess(
    await penstock.runConnectionCli([
      "edit-context",
      "shop",
      penstock.writeFile("rules.md", markup),
    ]),
  );
  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "shop", "--display-name", markup]),
  );
  await tab.goto(origin);
  await tab.getByRole("link", { name: markup }).click();
  await tab.getByRole("heading", { name: markup }).waitFor();
  expect(await tab.getByRole("textbox", { name: "Rules" }).inputValue()).toBe(markup);
});

test("markup in an error is rendered as text in the audit log, which can be filtered", async () => {
  expect((await penstock.runQuery("shop", `SELECT * FROM "no ${markup}"`)).success).toBe(false);
  await openWorkspacePage("audit");
  await tab.getByRole("button", { name: /^edit-context/ }).waitFor();
  await tab.getByRole("combobox", { name: "Filter by outcome" }).click();
  await tab.getByRole("option", { name: "Failed or refused" }).click();
  await tab.getByRole("button", { name: /^edit-context/ }).waitFor({ state: "detached" });
  await tab.getByRole("button", { name: `no ${markup}` }).click();
  expect(await tab.getByRole("dialog").innerText()).toContain(`no ${markup}`);
  expect(await tab.getByRole("group", { name: "Statement" }).innerText()).toBe(
    `SELECT * FROM "no ${markup}"`,
  );
});

test("a workspace's HTML file is displayed as text or downloaded, and never executed", async () => {
  const html = `<script>window.ran = 1</script>${markup}`;
  penstock.writeFile(`artifacts/${markup}.html`, html);
  await openWorkspacePage("files");
  await getButton("artifacts").click();
  await getButton(`${markup}.html`).click();
  expect(await tab.getByRole("group", { name: "Content" }).innerText()).toBe(html);
  expect((await captureDownload(() => getButton("Download").click())).text).toBe(html);

  // Navigates the tab itself to the download link.
  const { url } = await tab.evaluate(async (path) => {
    const headers = {
      "content-type": "application/json",
      "x-penstock-proof": localStorage["penstock-proof"],
    };
    const request = { method: "POST", headers, body: JSON.stringify({ path }) };
    return (await fetch("/api/workspace/main/files.download", request)).json();
  }, `artifacts/${markup}.html`);
  expect((await captureDownload(() => tab.evaluate((url) => location.assign(url), url))).text).toBe(
    html,
  );
  expect(
    (
      await sendHttpRequest(
        `${origin}/workspaces/main/artifacts/${encodeURIComponent(markup)}.html`,
      )
    ).body,
  ).not.toContain("ran");
});

test("an upload is stored in data/uploads, and replacing a file requires confirmation", async () => {
  const uploadFile = (text: string) =>
    tab
      .locator("input[type=file]")
      .setInputFiles({ name: "targets.csv", mimeType: "text/csv", buffer: Buffer.from(text) });
  await openWorkspacePage("files");
  await uploadFile("target\n1\n");
  await getButton("targets.csv").waitFor();
  await uploadFile("target\n2\n");
  await getButton("Replace").waitFor();
  expect(penstock.readFile("data/uploads/targets.csv")).toBe("target\n1\n");
  await getButton("Replace").click();
  await tab.getByRole("dialog").waitFor({ state: "detached" });
  expect(penstock.readFile("data/uploads/targets.csv")).toBe("target\n2\n");
});

test("a result is paginated with exact values, and rendered as a bar or line chart", async () => {
  const sql =
    "SELECT 'row ' || i AS label, 9007199254740993 + i AS big, i - 20 AS n FROM range(120) t(i)";
  const { run_id } = await runQuery("DUCKDB", "numbers.sql", sql);
  await openWorkspacePage(`runs/${run_id}`);
  await getCell("9007199254740993").waitFor();
  await tab.getByRole("button", { name: /\b3$/ }).click();
  await getCell("row 119").waitFor();
  await tab.getByText("101–120 of 120").waitFor();

  await tab.getByText("Bars", { exact: true }).click();
  await tab.getByRole("img", { name: "n by label" }).locator("rect.mark").nth(99).waitFor();
  const getBarHeight = async (index: number) =>
    Number(await tab.locator("rect.mark").nth(index).getAttribute("height"));
  expect((await getBarHeight(60)) / (await getBarHeight(0))).toBeCloseTo(2);
  await tab.getByText("Line", { exact: true }).click();
  await tab.locator("circle.mark").nth(119).waitFor();

  await runQuery("DUCKDB", "numbers.sql", "SELECT 1 AS other");
  await tab.reload();
  await tab.getByText("These rows are no longer stored").waitFor();
});

test("a wide result is displayed 50 columns at a time", async () => {
  const selectList = Array.from({ length: 120 }, (_, index) => `'value ${index}' AS c${index}`);
  const { run_id } = await runQuery("DUCKDB", "wide.sql", `SELECT ${selectList}`);
  await openWorkspacePage(`runs/${run_id}`);
  await getCell("value 49").waitFor();
  expect(await tab.getByRole("cell").count()).toBe(50);
  await tab.getByRole("combobox", { name: "Columns" }).click();
  await tab.getByRole("option", { name: "Columns 101–120, from c100" }).click();
  await getCell("value 119").waitFor();
  expect(await tab.getByRole("cell").count()).toBe(20);
});

test("a `db` call is listed as a run with its returned rows", async () => {
  const mcp = await connectMcp(penstock);
  expectSuccess(
    await mcp.callTool("db", {
      operation: "query",
      connection_id: "shop",
      sql: "SELECT 6 * 7 AS answer",
    }),
  );
  expect(
    await mcp.callTool("connection_setup", { intent_text: "a postgres replica" }),
  ).toMatchObject({
    type: "pg",
    url: expect.stringContaining(`${origin}/connections/new?setup=`),
  });
  await mcp.close();
  await openWorkspacePage("runs");
  await tab.getByRole("link", { name: "db call" }).click();
  await getCell("42").waitFor();
});

test("the lineage graph has one node per source, and Refresh and Export apply to the relation", async () => {
  await runQuery("shop", "one.sql", "SELECT 10 AS one");
  await runQuery("DUCKDB", "twice.sql", "SELECT one * 2 AS twice FROM shop_one");
  await runQuery(
    "DUCKDB",
    "report.sql",
    "SELECT one + twice + target AS total FROM shop_one, duckdb_twice, 'data/uploads/targets.csv'",
  );
  penstock.writeFile("data/uploads/targets.csv", "target\n300\n");

  await openWorkspacePage("relations");
  await tab.getByRole("link", { name: "duckdb_report" }).click();
  await getCell("32").waitFor();
  const lineage = tab.getByRole("region", { name: "Lineage" });
  const getNodeLeft = async (name: string) =>
    (await lineage.getByRole("listitem").filter({ hasText: name }).boundingBox())!.x;
  expect(await lineage.getByRole("listitem").count()).toBe(4);
  expect(await lineage.locator(".edge").count()).toBe(4);
  expect(await getNodeLeft("shop_one")).toBeLessThan(await getNodeLeft("duckdb_twice"));
  expect(await getNodeLeft("targets.csv")).toBeLessThan(await getNodeLeft("duckdb_report"));
  await lineage.getByText("Stale").waitFor();

  await getButton("Refresh").click();
  await getCell("330").waitFor();
  expect(await lineage.getByText("Stale").count()).toBe(0);
  await getButton("Export").click();
  const { text } = await captureDownload(() => tab.getByRole("menuitem", { name: "CSV" }).click());
  expect(text.trim().split(/\s+/)).toEqual(["total", "330"]);
});

test("a job's dialog shows its recent runs", async () => {
  const crontab = penstock.writeFile("crontab", `@daily echo '${markup}'; exit 3\n`);
  const [{ id }] = expectSuccess(await penstock.runConnectionCli(["crontab", crontab])).jobs;
  await penstock.runConnectionCli(["jobs", "run", id]);
  await openWorkspacePage("jobs");
  await tab.getByRole("button", { name: markup }).click();
  await tab.getByText("exit status 3").waitFor();
  expect(await tab.getByRole("group", { name: "End of the output" }).innerText()).toBe(markup);
});

test("a new workspace shows its MCP snippet, and its token is valid until revoked", async () => {
  await tab.goto(`${origin}/workspaces`);
  await getButton("New workspace").click();
  await tab.getByRole("textbox", { name: "Name" }).fill("second");
  await tab.keyboard.press("Enter");
  await tab.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await getButton("Copy").click();
  const snippet = JSON.parse(await tab.evaluate("navigator.clipboard.readText()"));
  expect(snippet.mcpServers.penstock.args).toEqual(["mcp", "--workspace", "second"]);

  await getButton("New token").click();
  await tab.getByRole("textbox", { name: "Name" }).fill("laptop");
  await tab.keyboard.press("Enter");
  const token = await tab.getByRole("group", { name: "Token", exact: true }).innerText();
  const sendMcpNotification = () =>
    sendHttpRequest(`${origin}/mcp`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }),
    });
  expect((await sendMcpNotification()).status).not.toBe(401);
  await tab.getByRole("dialog", { name: "Copy the token" }).getByLabel("Close").click();
  await getButton("Revoke").click();
  await tab.getByRole("dialog").getByRole("button", { name: "Revoke" }).click();
  await tab.getByRole("dialog").waitFor({ state: "detached" });
  expect((await sendMcpNotification()).status).toBe(401);
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import {
  launchBrowser,
  openTab,
  consolePassword,
  signInTab,
  type Tab,
  takeScreenshot,
} from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { startKeyring } from "../support/servers/keyring.ts";
import { Postgres } from "../support/servers/postgres.ts";

let postgres: Postgres, keyring: Awaited<ReturnType<typeof startKeyring>>;
let penstock: Penstock, browser: Browser, tab: Tab, origin: string;

beforeAll(async () => {
  [postgres, keyring] = await Promise.all([Postgres.create(), startKeyring()]);
  await postgres.runSql("CREATE TABLE orders AS SELECT generate_series(1, 3) AS id");
  penstock = await Penstock.create(keyring.env);
  browser = await launchBrowser(penstock.root);
  tab = await openTab(browser);
});
afterAll(async () => {
  await browser?.close();
  await penstock?.dispose();
  await Promise.all([postgres?.dispose(), keyring?.stop()]);
});

const getField = (name: string, page = tab) => page.getByRole("textbox", { name, exact: true });
const getButton = (name: string, page = tab) => page.getByRole("button", { name, exact: true });
const waitForFieldValue = (name: string, value: string) =>
  waitUntil(`${name} to be ${value}`, async () => (await getField(name).inputValue()) === value);
const runAgentQuery = () => penstock.runQuery("shop-replica", "SELECT count(*) AS n FROM orders");

async function selectOption(name: string, option: string) {
  await tab.getByRole("combobox", { name }).click();
  await tab.getByRole("option", { name: option, exact: true }).click();
}

async function saveConnection() {
  await getButton("Save").click();
  await tab.getByText("Changed shop-replica.").waitFor();
}

test("a user creates a connection from an agent's setup link, and the agent queries it", async () => {
  const { url } = expectSuccess(await penstock.runConnectionCli(["add", "--type", "postgres"]));
  await tab.goto(url);
  await tab.getByRole("heading", { name: "Sign in" }).waitFor();
  origin = await signInTab(penstock, tab);
  await tab.goto(url);
  await tab.getByRole("heading", { name: "New PostgreSQL connection" }).waitFor();
  await tab.getByText("The agent in main asked").waitFor();
  expect(await tab.getByRole("checkbox", { name: "main" }).isChecked()).toBe(false);

  await getField("Display name").fill("Shop replica");
  await selectOption("Environment", "Staging");
  const address = `127.0.0.1:${postgres.port}`;
  await getField("Connection string").fill(
    `postgres://postgres:${postgres.password}@${address}/other`,
  );
  await tab.getByText("The password was removed from the string").waitFor();
  await waitForFieldValue("Connection string", `postgresql://postgres@${address}/other`);
  await waitForFieldValue("Port", String(postgres.port));
  await getField("Database").fill("postgres");
  await waitForFieldValue("Connection string", `postgresql://postgres@${address}/postgres`);

  const passwordInput = tab
    .getByRole("region", { name: "Credential" })
    .locator("input[type=password]");
  expect(await passwordInput.inputValue()).toBe("");
  await passwordInput.fill(postgres.password);
  await getButton("Save and test").click();
  await tab.getByText(/Added shop-replica\. Connected to PostgreSQL/).waitFor();
  expect(await keyring.listSecrets()).toEqual([postgres.password]);
  expect(await passwordInput.inputValue()).toBe("");
  expect((await runAgentQuery()).error).toBe("unknown_connection");

  await tab.getByRole("checkbox", { name: "main" }).check();
  await saveConnection();
  expect(JSON.parse(expectSuccess(await runAgentQuery()).preview)).toEqual([{ n: 3 }]);
});

test("disabling a connection on its card blocks the agent's next call", async () => {
  await tab.goto(origin);
  const card = tab.getByRole("article", { name: "Shop replica" });
  await card.getByRole("switch").press("Space");
  await card.getByText("Switch it on").waitFor();
  expect((await runAgentQuery()).error).toBe("disabled");
  await card.getByRole("switch").click();
  await card.getByText("Available").waitFor();
  expectSuccess(await runAgentQuery());
  await card.getByRole("link").press("Enter");
});

test("removing a grant blocks the agent's next call", async () => {
  await tab.getByRole("checkbox", { name: "Sample" }).uncheck();
  await saveConnection();
  expect((await runAgentQuery()).error).toBe("capability_denied");
  await tab.getByRole("checkbox", { name: "Sample" }).check();
  await saveConnection();
  expectSuccess(await runAgentQuery());
});

test("a stale form is rejected, keeps its input and does not restore revoked access", async () => {
  const showConnection = async () =>
    expectSuccess(await penstock.runPenstockCli(["connections", "show", "shop-replica"]))
      .connection;
  for (const name of ["second", "third"]) {
    expectSuccess(await penstock.runPenstockCli(["init", join(penstock.root, name)]));
  }
  expectSuccess(await penstock.runPenstockCli(["connections", "assign", "shop-replica", "second"]));
  await tab.reload();
  await getField("Display name").fill("Shop");
  await tab.getByRole("checkbox", { name: "third" }).check();
  await tab.getByRole("checkbox", { name: "Sample" }).uncheck();
  await tab.getByRole("checkbox", { name: "Sample" }).check();

  expectSuccess(
    await penstock.runPenstockCli(["connections", "unassign", "shop-replica", "second"]),
  );
  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "shop-replica", "--grant", "sample"]),
  );
  const rulesFile = penstock.writeFile("rules.md", "Amounts are in cents.");
  expectSuccess(await penstock.runConnectionCli(["edit-context", "shop-replica", rulesFile]));
  const initialConnection = await showConnection();
  await getButton("Save").click();
  await tab.getByText("Capabilities is now: sample").waitFor();
  await takeScreenshot(tab, "connection-conflict");
  expect(await showConnection()).toEqual(initialConnection);
  expect(await getField("Display name").inputValue()).toBe("Shop");

  await getButton("Keep my edits").click();
  await saveConnection();
  expect(await showConnection()).toMatchObject({
    display_name: "Shop",
    grants: ["sample"],
    workspaces: ["main", "third"],
    rules: "Amounts are in cents.",
  });

  await getField("Port").fill("1");
  expectSuccess(await penstock.runPenstockCli(["workspaces", "remove", "third"]));
  await getButton("Save").click();
  await getButton("Discard my edits").click();
  await waitForFieldValue("Port", String(postgres.port));
});

test("a stale workspace settings form is rejected and keeps its input", async () => {
  await tab.goto(`${origin}/workspaces/second/settings`);
  await getField("Quota for results").fill("2 GiB");
  expectSuccess(
    await penstock.runPenstockCli(["workspaces", "edit", "second", "--name", "renamed"]),
  );
  await getButton("Save").click();
  await tab.getByText("Name is now: renamed").waitFor();
  await takeScreenshot(tab, "workspace-conflict");
  const showWorkspace = async () =>
    expectSuccess(await penstock.runPenstockCli(["workspaces", "show", "renamed"])).workspace;
  expect((await showWorkspace()).quota_bytes).not.toBe(2 ** 31);

  await getButton("Keep my edits").click();
  await getButton("Save").click();
  await tab.waitForURL("**/workspaces/renamed/settings");
  expect((await showWorkspace()).quota_bytes).toBe(2 ** 31);
});

test("an action from a stale user list is rejected", async () => {
  expectSuccess(await penstock.runPenstockCli(["users", "add", "contractor"]));
  await tab.goto(`${origin}/users`);
  await getButton("Actions for contractor").click();
  expectSuccess(await penstock.runPenstockCli(["users", "revoke", "contractor"]));
  await tab.getByRole("menuitem", { name: "New link to set a password" }).click();
  await tab.getByText("contractor was changed elsewhere").waitFor();
  await tab.getByRole("cell", { name: "Revoked" }).waitFor();
});

test("a user restores rules that the agent replaced", async () => {
  expectSuccess(
    await penstock.runConnectionCli([
      "edit-context",
      "shop-replica",
      penstock.writeFile("x.md", "Junk."),
    ]),
  );
  await tab.goto(`${origin}/connections/shop-replica`);
  await getButton("History").click();
  await tab.getByRole("button", { name: /Version 1 · the agent in main/ }).click();
  await tab.getByRole("group", { name: "Version 1" }).waitFor();
  await takeScreenshot(tab, "rule-history");
  await getButton("Restore this version").click();
  await saveConnection();
  expect(penstock.readFile("connections/shop-replica/RULES.md")).toBe("Amounts are in cents.");
});

test("text typed in Environment selects an option or invalidates the form", async () => {
  const environment = tab.getByRole("combobox", { name: "Environment" });
  const getSavedEnvironment = async () =>
    expectSuccess(await penstock.runPenstockCli(["connections", "show", "shop-replica"])).connection
      .environment;
  for (const [text, keys, expected] of [
    ["Production", ["Enter"], "production"],
    ["dev", ["Tab"], "development"],
    ["st", ["ArrowDown", "ArrowDown", "Enter"], "staging"],
  ] as const) {
    await environment.fill(text);
    for (const key of keys) await environment.press(key);
    await saveConnection();
    expect(await getSavedEnvironment()).toBe(expected);
  }

  await getField("Rules").fill("Unsaved");
  await environment.fill("Live");
  await environment.press("Enter");
  await tab.getByText('"Live" does not identify one option').waitFor();
  await getButton("Save").click();
  await takeScreenshot(tab, "environment-error");
  expect(await tab.locator("form:invalid").count()).toBe(1);
  await selectOption("Environment", "Test");
  await saveConnection();
  expect(await getSavedEnvironment()).toBe("test");
});

test("no connection string format leaves its password on the page", async () => {
  const page = await openTab(browser);
  await signInTab(penstock, page);
  const secret = "Zq7hunter";
  const getPageText = async () =>
    (await page.content()) +
    (await page.locator("input").evaluateAll((inputs: any[]) => inputs.map(({ value }) => value)));
  const parsedNotice = "The password was removed from the string";
  for (const [type, label, text, expectedText] of [
    ["redis", "Connection string", `redis://${secret}@cache/0`, "a user or a password"],
    ["pg", "Connection string", `jdbc:postgresql://db/shop?password=${secret}`, parsedNotice],
    ["pg", "Connection string", `host=db password=${secret} user=u`, parsedNotice],
    ["pg", "Host", `postgres://u:${secret}@db/shop`, parsedNotice],
    ["mysql", "Connection string", `mysql -u root -p${secret}`, "It was discarded"],
  ]) {
    await page.goto(`${origin}/connections/new?type=${type}`);
    await getField(label, page).fill(text);
    await page.getByText(expectedText).waitFor();
    expect(await getPageText()).not.toContain(secret);
  }
  await takeScreenshot(page, "connection-string-error");

  await getField("Connection string", page).pressSequentially(`mysql://u:${secret}@db/x`);
  await getField("Database", page).and(page.locator("[value=x]")).waitFor();
  await page.keyboard.press("Tab");
  await getField("Connection string", page).and(page.locator("[value='mysql://u@db/x']")).waitFor();
  expect(await getPageText()).not.toContain(secret);
  expect((await Promise.all(page.responseBodies)).join()).not.toContain(secret);
  await page.close();
});

test("the production environment blocks the agent's next call, but a user can still test it", async () => {
  await selectOption("Environment", "Production");
  await saveConnection();
  expect((await runAgentQuery()).error).toBe("blocked_production");
  await getButton("Test").click();
  await tab.getByText(/Connected to PostgreSQL/).waitFor();
});

test("an admin edits the rules of a member's connection, which is read-only for other members", async () => {
  expectSuccess(await penstock.runPenstockCli(["users", "add", "owner"]));
  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "shop-replica", "--owner", "owner"]),
  );
  await tab.goto(`${origin}/users`);
  await getButton("Add user").click();
  await getField("Name").fill("analyst");
  await getButton("Create invitation").click();
  const invitation = await tab.getByRole("group", { name: "Invitation link" }).innerText();
  expectSuccess(
    await penstock.runPenstockCli(["workspaces", "edit", "main", "--owner", "analyst"]),
  );
  expect(
    (await penstock.runConnectionCli(["edit-context", "shop-replica", "rules.md"])).error,
  ).toBe("not_owner");

  await tab.goto(`${origin}/connections/shop-replica`);
  await getField("Rules").fill("Amounts are in euros.");
  await saveConnection();
  expect(penstock.readFile("connections/shop-replica/RULES.md")).toContain("in euros");

  const memberTab = await openTab(browser);
  await memberTab.goto(invitation);
  await memberTab.getByLabel("New password").fill(consolePassword);
  await memberTab.getByLabel("Repeat the password").fill(consolePassword);
  await getButton("Save and sign in", memberTab).click();
  await getButton("Account", memberTab).click();
  await memberTab.getByRole("menuitem", { name: "Sign out" }).click();
  await memberTab.getByRole("heading", { name: "Sign in" }).waitFor();

  await memberTab.goto(`${origin}/connections/shop-replica`);
  await getField("Name", memberTab).fill("analyst");
  await memberTab.getByLabel("Password", { exact: true }).fill(consolePassword);
  await memberTab.keyboard.press("Enter");
  await memberTab.getByText("Only owner or an admin can change").waitFor();
  expect(await getField("Rules", memberTab).isDisabled()).toBe(true);
  expect(await memberTab.getByRole("link", { name: "Users" }).count()).toBe(0);
});

test("an admin selects a SQLite file on the host, then removes the connection", async () => {
  const file = join(penstock.root, "user", "sales.db");
  const database = new DatabaseSync(file);
  database.exec("CREATE TABLE sales (id)");
  database.close();
  await tab.goto(`${origin}/connections/new`);
  await tab.getByRole("link", { name: "SQLite" }).click();
  await getField("Display name").fill("Sales");
  await selectOption("Environment", "Test");
  await tab.getByRole("button", { name: /^Browse for/ }).click();
  await getButton("sales.db").click();
  await getButton("Save and test").click();
  await tab.getByText(/Added sales\..*SQLite/).waitFor();
  expect(
    expectSuccess(await penstock.runPenstockCli(["connections", "show", "sales"])).connection
      .settings.path,
  ).toBe(file);

  await getField("Rules").fill("Unsaved");
  await tab.getByRole("link", { name: "Workspaces" }).click();
  await getButton("Cancel").click();
  await tab.getByRole("dialog").waitFor({ state: "detached" });
  await getButton("Remove").press("Enter");
  await tab.getByRole("dialog").press("Escape");
  await getButton("Remove").and(tab.locator(":focus")).press("Enter");
  await tab.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await tab.getByRole("article", { name: "Shop" }).waitFor();
  expect((await penstock.runPenstockCli(["connections", "show", "sales"])).error).toBe(
    "unknown_connection",
  );
});

test("the browser never received the password and contacted no other host", async () => {
  const responseBodies = await Promise.all(tab.responseBodies);
  expect(responseBodies.join()).toContain("shop-replica");
  expect(responseBodies.join()).not.toContain(postgres.password);
  expect(readFileSync(join(penstock.home, "broker.log"), "utf8")).not.toContain(postgres.password);
  expect([...tab.hosts]).toEqual([new URL(origin).host]);
  expect(tab.pageErrors).toEqual([]);
});

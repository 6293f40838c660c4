import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
let path: string;
const runConnectionsCommand = (...args: string[]) =>
  penstock.runPenstockCli(["connections", ...args]);
const setRules = (rules: string) =>
  runConnectionsCommand(
    "edit",
    "shop",
    "--rules-file",
    join(penstock.workspace, penstock.writeFile("r.md", rules)),
  );
const rulesPath = "connections/shop/RULES.md";

beforeEach(async () => {
  penstock = await Penstock.create();
  path = executeSqlite(join(penstock.root, "shop.sqlite"), "CREATE TABLE t (n)");
});
afterEach(() => penstock.dispose());

test("an agent's edits do not evict a user's version from the rule history", async () => {
  await penstock.addConnection("shop", "sqlite", { path });
  expectSuccess(await setRules("By a person.\n"));
  for (let index = 0; index < 60; index++) {
    expectSuccess(
      await penstock.runConnectionCli([
        "edit-context",
        "shop",
        penstock.writeFile("r.md", `v${index}`),
      ]),
    );
  }
  const { versions } = expectSuccess(await runConnectionsCommand("rules", "shop"));
  expect(versions.length).toBeLessThanOrEqual(31);
  expect([versions[0], ...versions.slice(-2)]).toMatchObject([
    { version: 61, excerpt: "v59", agent_workspace: "main" },
    { version: 2, excerpt: "v0" },
    { version: 1, excerpt: "By a person.\n" },
  ]);

  expectSuccess(await runConnectionsCommand("restore-rules", "shop", "1"));
  expect(penstock.readFile(rulesPath)).toBe("By a person.\n");
  expect(expectSuccess(await runConnectionsCommand("rules", "shop", "61")).rules).toBe("v59");
  const { stdout } = await penstock.startProgram("penstock", ["connections", "rules", "shop", "62"])
    .result;
  expect(stdout).toBe("By a person.\n");
  expect((await runConnectionsCommand("restore-rules", "shop", "99")).error).toBe("not_found");
});

test("existing files of a cloned workspace are never emptied or deleted", async () => {
  penstock.writeFile(rulesPath, "From the repository.");
  penstock.writeFile("connections/shop/README.md", "My notes.");
  const { warnings } = await penstock.addConnection("shop", "sqlite", { path });
  expect(warnings).toEqual([
    expect.stringContaining("renamed to connections/shop/README.local.md"),
    expect.stringContaining("RULES.md has text, which is kept"),
  ]);
  for (const command of ["unassign", "assign"]) {
    expectSuccess(await runConnectionsCommand(command, "shop", "main"));
    expectSuccess(await penstock.runConnectionCli(["list"]));
    expect(penstock.readFile(rulesPath)).toBe("From the repository.");
  }

  expect(expectSuccess(await setRules("New.")).warnings).toEqual([
    expect.stringContaining("RULES.local.md"),
  ]);
  expect(penstock.readFile(rulesPath)).toBe("New.");
  expectSuccess(await setRules(""));
  expect(penstock.readFile(rulesPath)).toBe("");
  expectSuccess(await runConnectionsCommand("remove", "shop"));
  expect(penstock.readFile("connections/shop/RULES.local.md")).toBe("From the repository.");
  expect(penstock.readFile("connections/shop/README.local.md")).toBe("My notes.");
});

test("an edit of a stale revision is a conflict, including after an assignment change", async () => {
  const { revision } = (await penstock.addConnection("shop", "sqlite", { path })).connection;
  const editAtRevision = (baseRevision: number) =>
    runConnectionsCommand("edit", "shop", "--revision", String(baseRevision), "--grant", "schema");
  const unassignedConnection = expectSuccess(
    await runConnectionsCommand("unassign", "shop", "main"),
  ).connection;
  expect((await editAtRevision(revision)).error).toBe("conflict");
  expect(
    expectSuccess(await editAtRevision(unassignedConnection.revision)).connection.grants,
  ).toEqual(["schema"]);
});

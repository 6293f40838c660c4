import { existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { executeSqlite } from "../support/sqlite.ts";

let penstock: Penstock;
let path: string;
beforeAll(async () => {
  penstock = await Penstock.create();
  path = executeSqlite(
    join(penstock.root, "shop.db"),
    "CREATE TABLE item(id INTEGER PRIMARY KEY, label TEXT)",
  );
  expectSuccess(await penstock.runPenstockCli(["init", join(penstock.root, "other")]));
});
afterAll(() => penstock.dispose());

const runConnectionsCommand = async (...args: string[]) =>
  expectSuccess(await penstock.runPenstockCli(["connections", ...args]));
const findListedConnection = async (name: string) =>
  expectSuccess(await penstock.runConnectionCli(["list"])).connections.find(
    (connection: any) => connection.name === name,
  );
const getQueryOutcome = async (name: string) =>
  (await penstock.runQuery(name, "SELECT 1")).error ?? "ok";

describe("connection authorization", () => {
  test("each change applies to the next call", async () => {
    await penstock.addConnection("shop", "sqlite", { path });
    expect(await findListedConnection("shop")).toMatchObject({
      status: "available",
      capabilities: ["test", "describe", "query"],
    });
    expect(await getQueryOutcome("shop")).toBe("ok");

    await runConnectionsCommand("disable", "shop");
    expect(await getQueryOutcome("shop")).toBe("disabled");
    expect(await findListedConnection("shop")).toMatchObject({
      status: "disabled",
      capabilities: [],
    });
    expect(penstock.readFile("connections/shop/README.md")).toContain("`disabled`");
    await runConnectionsCommand("enable", "shop");

    await runConnectionsCommand("edit", "shop", "--environment", "production");
    expect(await getQueryOutcome("shop")).toBe("blocked_production");
    expect((await penstock.runConnectionCli(["test", "shop"])).next_actions.join()).toContain(
      "replica",
    );
    await runConnectionsCommand("test", "shop");
    await runConnectionsCommand("edit", "shop", "--environment", "staging", "--grant", "schema");

    expect(await getQueryOutcome("shop")).toBe("capability_denied");
    expect((await findListedConnection("shop")).capabilities).toEqual(["test", "describe"]);
    expectSuccess(await penstock.runConnectionCli(["describe", "shop"]));
    await runConnectionsCommand("edit", "shop", "--grant", "none");
    expect((await penstock.runConnectionCli(["describe", "shop"])).error).toBe("capability_denied");
    expectSuccess(await penstock.runConnectionCli(["test", "shop"]));
  });

  test("an unassigned connection is indistinguishable from a nonexistent one", async () => {
    const missingResult = await penstock.runConnectionCli(["test", "hidden"]);
    await runConnectionsCommand(
      "add",
      "hidden",
      "--type",
      "sqlite",
      "--environment",
      "test",
      "--set",
      `path=${path}`,
      "--workspace",
      "other",
    );
    expect(await penstock.runConnectionCli(["test", "hidden"])).toEqual(missingResult);
    expect(missingResult.error).toBe("unknown_connection");
    expect((await penstock.runConnectionCli(["test", "hiden"])).next_actions.join()).not.toContain(
      "hidden",
    );
    expect(await findListedConnection("hidden")).toBeUndefined();
  });
});

describe("a workspace", () => {
  test("keeps the user's files when a connection is unassigned or removed", async () => {
    await penstock.addConnection("passing", "sqlite", { path });
    const queryFile = penstock.writeFile("connections/passing/queries/mine.sql", "SELECT 1");
    await runConnectionsCommand("unassign", "passing", "main");
    expect(existsSync(join(penstock.workspace, "connections/passing/README.md"))).toBe(false);
    await runConnectionsCommand("assign", "passing", "--workspace", "main");
    expect(penstock.readFile("connections/passing/SYNTAX.md")).toContain("passing");
    await runConnectionsCommand("remove", "passing");
    expect(penstock.readFile(queryFile)).toBe("SELECT 1");
  });

  test("keeps the user's own README and rules", async () => {
    const directory = join(penstock.root, "My Project");
    mkdirSync(directory);
    for (const file of ["README.md", "RULES.md"]) writeFileSync(join(directory, file), "mine");
    const workspace = expectSuccess(await penstock.runPenstockCli(["init", directory])).workspace;
    expect(expectSuccess(await penstock.runPenstockCli(["init", directory])).workspace).toEqual(
      workspace,
    );
    expect(workspace.name).toBe("my_project");
    for (const file of ["README.md", "RULES.md"])
      expect(readFileSync(join(directory, file), "utf8")).toBe("mine");
    expect(readFileSync(join(directory, "workflows/README.md"), "utf8")).toContain(
      "connection list",
    );
  });

  test("cannot contain trusted paths or be nested in another workspace", async () => {
    for (const directory of [
      penstock.root,
      penstock.env.HOME,
      join(penstock.home, "secrets"),
      join(penstock.workspace, "inner"),
      "/",
    ]) {
      expect(await penstock.runPenstockCli(["init", directory, "--name", "refused"])).toMatchObject(
        {
          error: "invalid_input",
        },
      );
    }
  });

  test("is resolved by name, by path, or from a subdirectory", async () => {
    const getWorkspacePath = async (options: object) =>
      expectSuccess(await penstock.runConnectionCli(["list"], options)).connections.at(-1)
        .workspace_path;
    const otherPath = join(penstock.root, "other");
    expect(await getWorkspacePath({ cwd: join(otherPath, "data/uploads") })).toBe(
      `${otherPath}/connections/DUCKDB`,
    );
    expect(await getWorkspacePath({ env: { PENSTOCK_WORKSPACE: "other" } })).toBe(
      `${otherPath}/connections/DUCKDB`,
    );
    expect(await getWorkspacePath({ env: { PENSTOCK_WORKSPACE: otherPath } })).toBe(
      `${otherPath}/connections/DUCKDB`,
    );
    for (const options of [{ cwd: "/" }, { env: { PENSTOCK_WORKSPACE: "nowhere" } }]) {
      expect((await penstock.runConnectionCli(["list"], options)).error).toBe("unknown_workspace");
    }
  });

  test("mirrors a connection's rules into every assigned workspace", async () => {
    await penstock.addConnection("ruled", "sqlite", { path }, undefined, ["--workspace", "other"]);
    const file = penstock.writeFile("artifacts/rules.md", "Amounts are in cents.\n");
    expectSuccess(await penstock.runConnectionCli(["edit-context", "ruled", `/workspace/${file}`]));
    expect(readFileSync(join(penstock.root, "other/connections/ruled/RULES.md"), "utf8")).toBe(
      "Amounts are in cents.\n",
    );
    penstock.writeFile("connections/ruled/RULES.md", "edited");
    expectSuccess(await penstock.runConnectionCli(["list"]));
    expect(penstock.readFile("connections/ruled/RULES.md")).toBe("Amounts are in cents.\n");
  });

  test("keeps text written to the RULES.md of a connection that has no rules", async () => {
    await penstock.addConnection("unruled", "sqlite", { path });
    const file = penstock.writeFile("connections/unruled/RULES.md", "From a git pull.\n");
    expectSuccess(await penstock.runConnectionCli(["list"]));
    await runConnectionsCommand("unassign", "unruled", "main");
    expect(penstock.readFile(file)).toBe("From a git pull.\n");
  });

  test("rejects reads and writes through a symlink to an outside path", async () => {
    await penstock.addConnection("linked", "sqlite", { path });
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    writeFileSync(join(outsideDirectory, "private.md"), "private");
    symlinkSync(
      join(outsideDirectory, "private.md"),
      join(penstock.workspace, "artifacts/link.md"),
    );
    for (const file of [
      "artifacts/link.md",
      "../outside/private.md",
      join(outsideDirectory, "private.md"),
    ]) {
      expect((await penstock.runConnectionCli(["edit-context", "linked", file])).error).toBe(
        "path_outside_workspace",
      );
    }
    const metadataDirectory = join(penstock.workspace, "connections/linked/metadata");
    for (const target of [outsideDirectory, "../../.penstock"]) {
      rmSync(metadataDirectory, { recursive: true });
      symlinkSync(target, metadataDirectory);
      expect((await penstock.runConnectionCli(["describe", "linked"])).error).toBe(
        "path_outside_workspace",
      );
      expect(existsSync(join(metadataDirectory, "databases.json"))).toBe(false);
    }
  });
});

test("describe paginates a long table list and saves it in full", async () => {
  const tables = Array.from({ length: 400 }, (_, n) => `CREATE TABLE "t/${n}"(a);`).join("");
  await penstock.addConnection("wide", "sqlite", {
    path: executeSqlite(join(penstock.root, "wide.db"), `BEGIN; ${tables} COMMIT`),
  });
  const [database] = expectSuccess(await penstock.runConnectionCli(["describe", "wide"])).databases;
  const tableNames = [];
  for (let offset: number | undefined = 0; offset !== undefined;) {
    const page: any = expectSuccess(
      await penstock.runConnectionCli([
        "describe",
        "wide",
        "--database",
        database,
        "--offset",
        `${offset}`,
      ]),
    );
    expect(page.tables.length).toBeLessThan(400);
    expect(JSON.parse(readFileSync(page.artifact_path, "utf8")).tables).toHaveLength(400);
    tableNames.push(...page.tables.map((table: any) => table.name));
    offset = page.next_offset;
  }
  expect(new Set(tableNames).size).toBe(400);
  expect(
    expectSuccess(await penstock.runConnectionCli(["describe", "wide", "--table", "t/7"]))
      .columns[0].name,
  ).toBe("a");
});

describe("invalid input", () => {
  const buildAddArgs = (...args: string[]) => [
    "connections",
    "add",
    "bad",
    "--environment",
    "test",
    ...args,
  ];
  test.each([
    [buildAddArgs("--type", "postgress"), "unknown_type", "postgress"],
    [buildAddArgs("--type", "sqlite"), "invalid_settings", "path"],
    [buildAddArgs("--type", "pg", "--url", "mysql://u@h/d"), "invalid_settings", "postgres"],
    [buildAddArgs("--type", "pg", "--url", "postgres://h/d"), "invalid_settings", "user"],
    [
      buildAddArgs("--type", "pg", "--url", "postgres://u@h/d", "--set", "tls=maybe"),
      "invalid_settings",
      "verify-full",
    ],
    [
      buildAddArgs("--type", "pg", "--url", "postgres://u@h/d", "--set", "port=70000"),
      "invalid_settings",
      "65535",
    ],
    [
      buildAddArgs("--type", "pg", "--url", "postgres://u@h/d", "--grant", "write"),
      "usage",
      "schema, sample",
    ],
    [
      buildAddArgs("--type", "pg", "--url", "postgres://u@h/d", "--workspace", "nope"),
      "unknown_workspace",
      "nope",
    ],
    [
      ["connections", "add", "../up", "--type", "sqlite", "--environment", "test"],
      "invalid_input",
      "name",
    ],
    [
      ["connections", "add", "duckdb", "--type", "sqlite", "--environment", "test"],
      "invalid_input",
      "built-in",
    ],
    [["connections", "add", "x", "--type", "sqlite"], "usage", "--environment"],
    [["connections", "list", "--verbose"], "usage", "--verbose"],
    [["conections"], "usage", "not a command"],
    [[], "usage", "command"],
  ])("%j", async (args, error, cause) => {
    const failure = await penstock.runPenstockCli(args);
    expect(failure).toMatchObject({
      success: false,
      error,
      message: expect.stringContaining(cause),
    });
    expect(failure.next_actions).toBeInstanceOf(Array);
    expect((await penstock.runPenstockCli(["connections", "show", "bad"])).error).toBe(
      "unknown_connection",
    );
  });

  test("an argument error from the broker names the CLI flag", async () => {
    expect(await penstock.runQuery("DUCKDB", "SELECT 1", ["--sample-rows", "-2"])).toMatchObject({
      error: "usage",
      message: expect.stringContaining("--sample-rows must be"),
      next_actions: ["connection query --help"],
    });
  });

  test("a connection cannot point to Penstock's own catalog", async () => {
    const failure = await penstock.runPenstockCli(
      buildAddArgs("--type", "sqlite", "--set", `path=${penstock.home}/catalog.sqlite`),
    );
    expect(failure.error).toBe("invalid_settings");
  });
});

test.each(["penstock", "connection"] as const)(
  "every %s command has help with an example",
  async (program) => {
    const overview = (await penstock.startProgram(program, ["--help"]).result).stdout;
    const names = [...overview.matchAll(/^ {2}(\S+(?: \S+)?) {2}/gm)].map((match) => match[1]);
    expect(names.length).toBeGreaterThan(4);
    for (const name of names) {
      const { code, stdout } = await penstock.startProgram(program, [...name.split(" "), "--help"])
        .result;
      expect({ code, stdout }).toEqual({
        code: 0,
        stdout: expect.stringMatching(new RegExp(`Examples:[^]*${name}`)),
      });
    }
  },
);

test("transferring a workspace removes the former owner's connections and tokens", async () => {
  const runOperatorCommand = async (...args: string[]) =>
    expectSuccess(await penstock.runPenstockCli(args));
  for (const user of ["ada", "bo"]) await runOperatorCommand("users", "add", user);
  const { workspace } = await runOperatorCommand(
    "workspaces",
    "create",
    "handed",
    "--owner",
    "ada",
  );
  for (const owner of ["ada", "bo"]) {
    const flags = ["--owner", owner, "--workspace", "handed"];
    await penstock.addConnection(`of_${owner}`, "sqlite", { path }, undefined, flags);
  }
  await runOperatorCommand("tokens", "create", "--workspace", "handed");
  expect(
    (await runOperatorCommand("workspaces", "edit", "handed", "--quota", "1GiB")).warnings,
  ).toEqual([]);

  expect(await runOperatorCommand("workspaces", "edit", "handed", "--owner", "bo")).toMatchObject({
    workspace: { connections: ["of_bo"] },
    warnings: [expect.stringContaining("penstock connections assign of_ada handed")],
  });
  expect((await runOperatorCommand("tokens", "list")).tokens).toEqual([]);
  expect(existsSync(join(workspace.path, "connections/of_ada"))).toBe(false);
  expect(await getQueryOutcome("of_ada")).toBe("ok");
});

test("an absolute path may go through a symlink to the workspace directory", async () => {
  const link = join(penstock.root, "link");
  symlinkSync(penstock.root, link);
  writeFileSync(join(penstock.root, "beside.sql"), "SELECT 1");
  const runQueryViaLink = (file: string) =>
    penstock.runConnectionCli(["query", "DUCKDB", "--file", join(link, file)]);
  penstock.writeFile("linked.sql", "SELECT 1");
  expect(expectSuccess(await runQueryViaLink("main/linked.sql")).query_file).toBe("linked.sql");
  expect((await runQueryViaLink("beside.sql")).error).toBe("path_outside_workspace");
});

test.each([
  ["an Azure Blob Storage container", "azure_blob"],
  ["the files in AWS S3", "s3"],
  ["MySQL on Azure", "mysql"],
  ["my AWS account", "aws"],
])("`add` resolves the intent %j to %s", async (intent, type) => {
  expect(expectSuccess(await penstock.runConnectionCli(["add", "--intent", intent])).type).toBe(
    type,
  );
});

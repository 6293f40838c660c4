import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser, openTab, signInTab, ConsoleClient } from "../support/console.ts";
import { buildDirectory, expectSuccess, Penstock } from "../support/penstock.ts";
import { runProcess } from "../support/processes.ts";

let penstock: Penstock;
let admin: ConsoleClient;

const getWorkspace = async (name: string) =>
  expectSuccess(await penstock.runPenstockCli(["workspaces", "show", name])).workspace;

beforeAll(async () => {
  penstock = await Penstock.create();
  expectSuccess(await penstock.runPenstockCli(["users", "add", "ada"]));
  admin = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
});
afterAll(() => penstock.dispose());

test("the console rejects a new workspace in another workspace's directory", async ({
  onTestFinished,
}) => {
  const path = join(penstock.root, "owned");
  const originalWorkspace = expectSuccess(
    await penstock.runPenstockCli(["init", path, "--owner", "ada"]),
  ).workspace;
  expectSuccess(await penstock.runPenstockCli(["tokens", "create", "--workspace", "owned"]));
  const browser = await launchBrowser(penstock.root);
  onTestFinished(() => browser.close());
  const tab = await openTab(browser);
  await tab.goto(`${await signInTab(penstock, tab)}/workspaces`);

  await tab.getByRole("button", { name: "New workspace" }).click();
  await tab.getByRole("textbox", { name: "Name" }).fill("takeover");
  await tab.getByRole("textbox", { name: /Folder|Directory/ }).fill(path);
  await tab.keyboard.press("Enter");
  await tab.getByRole("dialog").getByText("already the directory of the workspace owned").waitFor();

  expect(await getWorkspace("owned")).toEqual(originalWorkspace);
  expect(expectSuccess(await penstock.runPenstockCli(["tokens", "list"])).tokens).toHaveLength(1);
});

test("no other operation renames or transfers a workspace through its directory", async () => {
  const originalWorkspace = await getWorkspace("main");
  const link = join(penstock.root, "link");
  symlinkSync(penstock.workspace, link);
  for (const failure of [
    await penstock.runPenstockCli(["init", penstock.workspace, "--name", "renamed"]),
    await penstock.runPenstockCli(["init", link, "--owner", "ada"]),
    await admin.callOperation("init", { path: `${penstock.workspace}/`, network: true }),
    await admin.callOperation("workspaces.create", { name: "main", path: penstock.workspace }),
    await admin.callOperation("workspaces.create", { name: "MAIN", owner: "ada" }),
  ]) {
    expect(failure.error).toBe("already_exists");
  }
  expect(
    expectSuccess(await penstock.runPenstockCli(["init", link, "--name", "main"])).workspace,
  ).toEqual(originalWorkspace);
});

test("an edit of a stale revision is rejected, and only a change increments the revision", async () => {
  const { revision } = expectSuccess(
    await penstock.runPenstockCli(["workspaces", "create", "edited"]),
  ).workspace;
  const editWorkspace = (changes: object) =>
    admin.callOperation("workspaces.edit", { workspace: "edited", ...changes });
  expect(expectSuccess(await editWorkspace({ revision, network: false })).workspace.revision).toBe(
    revision,
  );
  expect(expectSuccess(await editWorkspace({ revision, network: true })).workspace.revision).toBe(
    revision + 1,
  );
  expect((await editWorkspace({ revision, network: false })).error).toBe("conflict");

  const changes = [{ quota: "2GiB" }, { owner: "ada" }, { network: false }];
  (await Promise.all(changes.map(editWorkspace))).forEach(expectSuccess);
  expect(await getWorkspace("edited")).toMatchObject({
    quota_bytes: 2 ** 31,
    owner: "ada",
    network: false,
    revision: revision + 4,
  });
});

test("a directory may start with ~, and may not be relative", async () => {
  const createWorkspace = (path: string) =>
    admin.callOperation("workspaces.create", { name: "tilde", path });
  expect((await createWorkspace(penstock.root.slice(1) + "/relative")).error).toBe("invalid_input");
  expect(expectSuccess(await createWorkspace("~/analysis")).workspace.path).toBe(
    join(penstock.env.HOME, "analysis"),
  );
});

test("a non-UTF-8 path is rejected with its cause, and no directory is created", async () => {
  const parent = join(penstock.root, "encodings");
  const latin1Path = Buffer.from(`${parent}/caf\xe9`, "latin1");
  mkdirSync(latin1Path, { recursive: true });
  symlinkSync(latin1Path, join(parent, "alias"));
  for (const command of [
    `"$0" init $'caf\\xe9' --name latin`,
    `cd $'caf\\xe9' && "$0" init inner`,
    `"$0" demo $'caf\\xe9'`,
    `"$0" init alias`,
  ]) {
    const { stdout } = await runProcess(
      ["bash", "-c", `${command} --json`, join(buildDirectory, "bin/penstock")],
      {
        cwd: parent,
        env: penstock.env,
      },
    );
    expect(JSON.parse(stdout), command).toMatchObject({
      success: false,
      message: expect.stringMatching(/UTF-8.*caf%E9|caf%E9.*UTF-8/),
    });
  }
  expect(readdirSync(parent)).toHaveLength(2);
  expect(existsSync(Buffer.concat([latin1Path, Buffer.from("/inner")]))).toBe(false);
});

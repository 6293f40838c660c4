import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ConsoleClient } from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { callWithToken, findAuditRecords, runOperator, waitForFile } from "./fixture.ts";

const cron = createPrivateCron();
let penstock: Penstock;
let postgres: Postgres;
const runOperatorCommand = (...args: string[]) => runOperator(penstock, ...args);

beforeAll(async () => {
  [penstock, postgres] = await Promise.all([
    Penstock.create(cron.env),
    Postgres.create({ settings: { log_connections: "on" } }),
  ]);
  await postgres.runSql(
    `CREATE TABLE released (); CREATE FUNCTION wait_for_release() RETURNS int LANGUAGE plpgsql AS $$
     BEGIN WHILE pg_relation_size('released') = 0 LOOP PERFORM pg_sleep(0.05); END LOOP; RETURN 1; END $$`,
  );
});
afterAll(async () => {
  await Promise.all([penstock.dispose(), postgres.dispose()]);
  cron.dispose();
});

describe("a configuration change", () => {
  const countBlockedQueries = async () =>
    Number(
      await postgres.runSql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"),
    );
  const countLogins = () =>
    postgres.getLog().match(/connection authorized.*penstock/gi)?.length ?? 0;

  /** Starts a query that occupies the connection's only slot, and a second query that is queued. */
  async function startRunningAndQueuedCalls(name: string) {
    await penstock.addConnection(
      name,
      "pg",
      { ...postgres.getSettings(), max_concurrency: 1 },
      postgres.password,
    );
    const runningCall = penstock.runQuery(name, "SELECT wait_for_release()");
    await waitUntil("the query to block", countBlockedQueries);
    const queuedCall = penstock.runQuery(name, "SELECT 'queued'");
    await waitUntil(
      "the call to queue",
      async () => (await runOperatorCommand("status")).queued_calls === 1,
    );
    return { runningCall, queuedCall };
  }

  test.each([
    ["production", ["edit", "--environment", "production"], "blocked_production"],
    ["disabled", ["disable"], "disabled"],
    ["unassigned", ["unassign", "main"], "unknown_connection"],
    ["ungranted", ["edit", "--grant", "schema"], "capability_denied"],
    ["removed", ["remove"], "unknown_connection"],
    ["redirected", ["edit", "--set", "database=template1"], "cancelled"],
  ])(
    "%s: cancels the running call and rejects the queued call",
    async (name, changeArgs, error) => {
      const { runningCall, queuedCall } = await startRunningAndQueuedCalls(name);
      const loginCount = countLogins();
      expect(loginCount).toBeGreaterThan(0);
      await runOperatorCommand("connections", changeArgs[0], name, ...changeArgs.slice(1));

      expect(await runningCall).toMatchObject({
        error: "cancelled",
        message: expect.stringContaining(name),
      });
      expect(await queuedCall).toMatchObject({ error });
      await waitUntil(
        "the server to stop the query",
        async () => (await countBlockedQueries()) === 0,
      );
      expect(countLogins()).toBe(loginCount);
      expect((await runOperatorCommand("status")).idle_sessions).toBe(0);
    },
  );

  test("that revokes the caller's token rejects its queued call before any login", async () => {
    await penstock.addConnection(
      "tokened",
      "pg",
      { ...postgres.getSettings(), max_concurrency: 1 },
      postgres.password,
    );
    const token = await runOperatorCommand("tokens", "create", "--workspace", "main");
    const callDbTool = (sql: string) =>
      callWithToken(token, "db", {
        operation: "query",
        connection_id: "tokened",
        sql,
        timeout_ms: 60_000,
      });
    const runningCall = callDbTool("SELECT wait_for_release()");
    await waitUntil("the query to block", countBlockedQueries);
    const queuedCall = callDbTool("SELECT 'queued'");
    await waitUntil(
      "the call to queue",
      async () => (await runOperatorCommand("status")).queued_calls === 1,
    );
    await runOperatorCommand("tokens", "revoke", token.id);
    expect([(await runningCall).error, (await queuedCall).error]).toEqual([
      "cancelled",
      "forbidden",
    ]);
    await waitUntil(
      "the server to stop the query",
      async () => (await countBlockedQueries()) === 0,
    );
  });

  test("that removes no access cancels no call", async () => {
    const { runningCall, queuedCall } = await startRunningAndQueuedCalls("kept");
    await runOperatorCommand("workspaces", "create", "second");
    await runOperatorCommand("connections", "assign", "kept", "second");
    await runOperatorCommand("connections", "unassign", "kept", "second");
    await runOperatorCommand(
      "connections",
      "edit",
      "kept",
      "--display-name",
      "Kept",
      "--grant",
      "sample",
    );
    await runOperatorCommand("connections", "edit", "kept", "--environment", "staging");
    await runOperatorCommand(
      "connections",
      "edit",
      "kept",
      "--set",
      "max_concurrency=2",
      "--set",
      "connect_timeout=7",
    );
    const rotateArgs = ["connections", "edit", "kept", "--secret-stdin"];
    expectSuccess(await penstock.runPenstockCli(rotateArgs, { input: postgres.password }));
    await runOperatorCommand("workspaces", "edit", "main", "--quota", "2GiB", "--network", "off");

    await postgres.runSql("INSERT INTO released DEFAULT VALUES");
    expect(expectSuccess(await runningCall).row_count).toBe(1);
    expect(expectSuccess(await queuedCall).row_count).toBe(1);
  });
});

describe("a shell or a job", () => {
  let workspaceCount = 0;

  /** Starts each kind of sandbox in a new workspace of a new member. */
  async function startSandboxes() {
    const name = `member${++workspaceCount}`;
    await runOperatorCommand("users", "add", name);
    const { path } = (await runOperatorCommand("workspaces", "create", name, "--owner", name))
      .workspace;
    await runOperatorCommand("workspaces", "edit", name, "--network", "on");
    const options = { env: { PENSTOCK_WORKSPACE: name } };
    const buildBlockingCommand = (marker: string) =>
      `touch ${marker}; until [ -e released ]; do sleep 0.1; done`;
    const shellArgs = ["shell", "--workspace", name, "-c"];
    const input = `@daily ${buildBlockingCommand("job")}\n`;
    await penstock.startProgram("penstock", [...shellArgs, "crontab -"], { input }).result;
    const [job] = expectSuccess(await penstock.runConnectionCli(["jobs"], options)).jobs;
    const runJob = () => penstock.runConnectionCli(["jobs", "run", job.id], options);
    const sandboxes = {
      job: runJob(),
      tool: penstock.runPenstockCli([
        ...shellArgs,
        buildBlockingCommand("tool"),
        "--timeout",
        "170",
      ]),
      terminal: penstock.startProgram("penstock", [...shellArgs, buildBlockingCommand("terminal")])
        .result,
    };
    for (const marker of Object.keys(sandboxes)) await waitForFile(path, marker);
    return { name, runJob, release: () => writeFileSync(join(path, "released"), ""), ...sandboxes };
  }

  test.each([
    [
      "its network is turned off",
      (name) => ["workspaces", "edit", name, "--network", "off"],
      /`network` setting .* was disabled/,
    ],
    [
      "its workspace is transferred",
      (name) => ["workspaces", "edit", name, "--owner", "member1"],
      /no longer has access|new owner/,
    ],
    ["its workspace is removed", (name) => ["workspaces", "remove", name], /removed/],
  ])("is cancelled when %s", async (_, buildChangeArgs, reason) => {
    const { name, job, tool, terminal } = await startSandboxes();
    await runOperatorCommand(...buildChangeArgs(name));
    for (const envelope of [await job, await tool]) {
      expect(envelope).toMatchObject({
        error: "cancelled",
        message: expect.stringMatching(reason),
      });
    }
    expect(await terminal).toMatchObject({ code: 1, stderr: expect.stringMatching(reason) });
  });

  test("is cancelled when its user is revoked, and cannot start until the user is invited again", async () => {
    const { name, job, tool, terminal, runJob, release } = await startSandboxes();
    await runOperatorCommand("users", "revoke", name);
    const message = expect.stringContaining(`${name} was revoked`);
    expect(await job).toMatchObject({ error: "cancelled", message });
    expect(await tool).toMatchObject({ error: "cancelled", message });
    expect(await terminal).toMatchObject({ code: 1, stderr: message });

    release();
    expect(await runJob()).toMatchObject({ error: "forbidden", message });
    await runOperatorCommand("users", "invite", name);
    expectSuccess(await runJob());
  });

  test("is cancelled when the broker stops immediately after a revocation", async () => {
    const { name, terminal } = await startSandboxes();
    await runOperatorCommand("workspaces", "edit", name, "--network", "off");
    await runOperatorCommand("stop");
    expect(await terminal).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/`network` setting .* was disabled/),
    });
  });

  test("keeps running through changes that remove none of its access", async () => {
    const { name, job, tool, terminal, release } = await startSandboxes();
    await runOperatorCommand("workspaces", "edit", name, "--quota", "1GiB");
    await runOperatorCommand("users", "edit", name, "--role", "admin");
    await runOperatorCommand("users", "edit", name, "--role", "member");
    await runOperatorCommand("users", "revoke", "member1");
    await sleep(1500); // Exceeds the intervals at which running calls are rechecked.
    release();
    expectSuccess(await job);
    expectSuccess(await tool);
    expect((await terminal).code).toBe(0);
  });
});

describe("a token that an admin created in another user's workspace", () => {
  let path: string;
  beforeAll(async () => {
    await runOperatorCommand("users", "add", "colleague");
    ({ path } = (
      await runOperatorCommand("workspaces", "create", "team", "--owner", "colleague")
    ).workspace);
  });

  async function createToken(creator: string) {
    const admin = await ConsoleClient.signInWithLink(
      await runOperatorCommand("users", "add", creator, "--role", "admin"),
    );
    const invitation = expectSuccess(
      await admin.callOperation("users.invite", { name: "colleague" }),
    );
    return {
      ...expectSuccess(await admin.callOperation("tokens.create", { workspace: "team" })),
      invitation,
    };
  }

  test("is audited as its creator, including the calls from its shell", async () => {
    const token = await createToken("audited");
    expect(token).toMatchObject({ user: "colleague", created_by: "audited" });
    const command = "echo 'SELECT 1' > one.sql; connection query DUCKDB --file one.sql";
    expectSuccess(await callWithToken(token, "workspace_shell", { command }));
    const actor = { user: "audited", token_id: token.id };
    expect(await findAuditRecords(penstock, "--token", token.id)).toMatchObject([
      { ...actor, operation: "query", door: "sandbox" },
      { ...actor, operation: "shell", door: "mcp" },
    ]);
  });

  test.each([
    ["demoted", () => ["users", "edit", "demoted", "--role", "member"]],
    ["revoked", () => ["users", "revoke", "revoked"]],
    ["removed", () => ["users", "remove", "removed"]],
    ["deleted", (id: string) => ["tokens", "revoke", id]],
  ])(
    "is invalidated, and its running call cancelled, when %s",
    async (creator, buildChangeArgs) => {
      const token = await createToken(creator);
      const command = `touch ${creator}; sleep 170`;
      const runningCall = callWithToken(token, "workspace_shell", { command, timeout: 170 });
      await waitForFile(path, creator);
      await runOperatorCommand(...buildChangeArgs(token.id));
      expect(await runningCall).toMatchObject({ error: "cancelled" });
      expect(await callWithToken(token, "connections_list")).toEqual({ status: 401 });
      expect((await runOperatorCommand("tokens", "list")).tokens.map(({ id }) => id)).not.toContain(
        token.id,
      );

      // The creator's invitations are invalidated too, since they allow signing in as the invitee.
      const { origin, hash } = new URL(token.invitation.url);
      const invitationResult = await new ConsoleClient(origin).post("session/invitation", {
        token: hash.slice(1),
      });
      expect(invitationResult.success).toBe(creator === "deleted");
    },
  );
});

test("a request that an admin started before a demotion is rejected", async () => {
  const admin = await ConsoleClient.signInWithLink(
    await runOperatorCommand("users", "add", "slow", "--role", "admin"),
  );
  const headers = { ...admin.headers, "content-type": "application/json" };
  const pendingRequest = request(`${admin.origin}/api/call/users.edit`, {
    method: "POST",
    headers,
  });
  const response = once(pendingRequest, "response");
  pendingRequest.write('{"name":"slow",');
  await sleep(500); // Gives the server time to read the headers and authenticate the user.
  await runOperatorCommand("users", "edit", "slow", "--role", "member");
  pendingRequest.end('"role":"admin"}');
  expect((await response)[0].statusCode).toBe(403);
  expect(expectSuccess(await admin.callOperation("users.me")).role).toBe("member");
});

test("no operation lists file names without the `list` grant", async () => {
  const directory = join(penstock.root, "files");
  mkdirSync(directory);
  writeFileSync(join(directory, "unlisted.csv"), "n\n1\n");
  await penstock.addConnection("files", "local_file", { path: directory }, undefined, [
    "--grant",
    "metadata,read",
  ]);
  for (const failure of [
    await penstock.runConnectionCli(["browse", "files", "--detailed"]),
    await penstock.runConnectionCli(["describe", "files", "--database", "."]),
    await penstock.runQuery("files", { path: "*.csv" }),
  ]) {
    expect(failure).toMatchObject({
      error: "capability_denied",
      message: expect.stringContaining("`list`"),
    });
  }
  const misspelledResult = await penstock.runConnectionCli([
    "describe",
    "files",
    "--table",
    "unlistet.csv",
  ]);
  expect(misspelledResult.error).toBe("not_found");
  expect(JSON.stringify(misspelledResult)).not.toContain("unlisted");
  const { connections } = expectSuccess(await penstock.runConnectionCli(["list"]));
  expect(connections.find(({ name }) => name === "files").capabilities).not.toContain("browse");

  expect(await penstock.queryRows("files", { path: "unlisted.csv" })).toEqual([{ n: 1 }]);
  expectSuccess(await penstock.runConnectionCli(["describe", "files", "--table", "unlisted.csv"]));
  rmSync(directory, { recursive: true });
});

test.each(["password", "postgres", "failed", "a"])(
  "the error for the wrong password %j is the same as for any other",
  async (password) => {
    const name = `wrong_${password}`;
    await penstock.addConnection(name, "pg", postgres.getSettings(), password);
    const failure = await penstock.runConnectionCli(["test", name]);
    const editArgs = ["connections", "edit", name, "--secret-stdin"];
    expectSuccess(await penstock.runPenstockCli(editArgs, { input: "unrelated-7" }));
    expect(failure.error).toBe("auth_failed");
    expect(failure).toEqual(await penstock.runConnectionCli(["test", name]));
  },
);

import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { consolePassword, sendHttpRequest, ConsoleClient } from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";

const secret = "marker-Console-91c4";
let penstock: Penstock;
let admin: ConsoleClient, firstMember: ConsoleClient, secondMember: ConsoleClient, origin: string;

const addUser = async (name: string, ...flags: string[]) =>
  ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["users", "add", name, ...flags])),
  );

// Nothing listens on port 1; the tests only need these connections to be saved and listed.
const buildConnectionArgs = (name: string, overrides: object = {}) => ({
  name,
  type: "pg",
  environment: "test",
  settings: { host: "127.0.0.1", port: "1", database: "shop", user: "reader" },
  secrets: { password: { value: secret } },
  ...overrides,
});

/** Moves `column` of every row of `table` 15 days into the past, instead of waiting for expiry. */
function expireRows(table: string, column = "expires_at") {
  const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"), { timeout: 60_000 });
  catalog.exec(`UPDATE ${table} SET ${column} = ${column} - 15 * 86400000`);
  catalog.close();
}

beforeAll(async () => {
  penstock = await Penstock.create();
  admin = await ConsoleClient.signInWithLink(
    expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
  );
  origin = admin.origin;
  firstMember = await addUser("first");
  secondMember = await addUser("second");
  expectSuccess(await firstMember.callOperation("workspaces.create", { name: "first-space" }));
  expectSuccess(await secondMember.callOperation("workspaces.create", { name: "second-space" }));
  expectSuccess(
    await firstMember.callOperation(
      "connections.add",
      buildConnectionArgs("private", { workspaces: ["first-space"] }),
    ),
  );
  expectSuccess(await firstMember.callOperation("connections.add", buildConnectionArgs("shared")));
  expectSuccess(
    await admin.callOperation("connections.assign", {
      connection: "shared",
      workspaces: ["second-space"],
    }),
  );
});
afterAll(() => penstock.dispose());

describe("without sign-in", () => {
  test("no operation, workspace or file is served", async () => {
    const { cookie, "x-penstock-proof": proof } = admin.headers;
    const { url } = expectSuccess(
      await admin.post("workspace/main/files.download", { path: "README.md" }),
    );
    const incompleteCredentials: Record<string, string>[] = [
      {},
      { cookie },
      { "x-penstock-proof": proof },
      { cookie: firstMember.headers.cookie, "x-penstock-proof": proof },
    ];
    for (const headers of incompleteCredentials) {
      for (const path of ["call/connections.list", "call/nothing", "workspace/main/list"]) {
        const { error, response } = await new ConsoleClient(origin).post(path, {}, headers);
        expect([response.status, error]).toEqual([401, "sign_in_required"]);
      }
    }
    expect((await sendHttpRequest(origin + url)).status).toBe(401);
    expect((await sendHttpRequest(origin + url, { headers: firstMember.headers })).status).toBe(
      410,
    );
    expect((await sendHttpRequest(origin + url, { headers: { cookie } })).status).toBe(200);
    expect((await sendHttpRequest(origin + url, { headers: { cookie } })).status).toBe(410);
  });

  test("every path serves the same static HTML", async () => {
    const { body } = await sendHttpRequest(origin);
    for (const path of ["/connections/private", "/workspaces/main/files", "/catalog.sqlite"]) {
      expect((await sendHttpRequest(origin + path)).body).toBe(body);
    }
    expect(body).not.toMatch(/private|https?:/);
    expect((await sendHttpRequest(`${origin}/assets/..%2f..%2fcatalog.sqlite`)).status).toBe(404);
  });

  test("an agent's setup link cannot be used to sign in", async () => {
    const { url } = expectSuccess(await penstock.runConnectionCli(["add", "--type", "postgres"]));
    const token = new URL(url).searchParams.get("setup");
    expect((await sendHttpRequest(url)).headers["set-cookie"]).toBeUndefined();
    for (const action of ["link", "accept"]) {
      expect(
        (await new ConsoleClient(origin).signIn(action, { token, password: consolePassword }))
          .error,
      ).toBe("link_expired");
    }
    expect((await new ConsoleClient(origin).callOperation("setup.show", { token })).error).toBe(
      "sign_in_required",
    );
    expect((await firstMember.callOperation("setup.show", { token })).error).toBe("forbidden");
    expect(await admin.callOperation("setup.show", { token })).toMatchObject({
      type: "pg",
      workspace: "main",
    });
    expireRows("links");
    expect((await admin.callOperation("setup.show", { token })).error).toBe("link_expired");
  });
});

test("`connection add` resolves aliases and free text, and lists the valid types", async () => {
  expect(
    await penstock.runConnectionCli(["add", "--intent", "our PostgreSQL replica"]),
  ).toMatchObject({
    type: "pg",
    workflow_type: "configure",
    instructions: expect.arrayContaining([expect.stringContaining("main")]),
  });
  expect(await penstock.runConnectionCli(["add", "--type", "sqllite"])).toMatchObject({
    error: "unknown_type",
    valid_types: expect.arrayContaining(["pg", "sqlite"]),
    suggested_types: expect.arrayContaining(["sqlite"]),
  });
});

describe("cross-site requests", () => {
  test.each<Record<string, string>>([
    { origin: "https://elsewhere.test" },
    { origin: "http://127.0.0.1:1" },
    { origin: "null" },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site" },
    { host: "elsewhere.test" },
    { host: "elsewhere.test", origin: "http://elsewhere.test" },
  ])("a request with %o is rejected and has no effect", async (headers) => {
    const { response } = await admin.post(
      "call/connections.disable",
      { connection: "shared" },
      headers,
    );
    expect(response.status).toBe(403);
    expect(response.headers["access-control-allow-origin"]).toBeUndefined();
    expect(
      (await admin.callOperation("connections.show", { connection: "shared" })).connection.enabled,
    ).toBe(true);
  });

  test("a form content type, a GET call and an unknown Host are rejected", async () => {
    expect((await admin.post("call/status", {}, { origin })).success).toBe(true);
    expect((await admin.post("call/status", {}, { "content-type": "text/plain" })).error).toBe(
      "usage",
    );
    expect(
      (await sendHttpRequest(`${origin}/api/call/status`, { headers: admin.headers })).status,
    ).toBe(404);
    expect((await sendHttpRequest(origin, { headers: { host: "elsewhere.test" } })).status).toBe(
      403,
    );
  });
});

test("an oversized, too deeply nested or malformed request is rejected", async () => {
  expect((await admin.callOperation("status", { pad: "x".repeat(5 << 20) })).response.status).toBe(
    413,
  );
  const postRawBody = (body: string, path = "call/status") =>
    sendHttpRequest(`${origin}/api/${path}`, {
      method: "POST",
      headers: { ...admin.headers, "content-type": "application/json" },
      body,
    });
  expect((await postRawBody("[".repeat(100_000))).status).toBe(413);
  expect((await postRawBody("{")).status).toBe(400);
  expect((await postRawBody("[]")).status).toBe(400);
  expect((await postRawBody("{}", "a/".repeat(4000))).status).toBe(404);
  expectSuccess(await admin.callOperation("status"));
});

describe("a member", () => {
  test("lists only their own workspaces and the connections assigned to them", async () => {
    const getNames = (items: any[]) => items.map(({ name }) => name);
    expect(getNames((await secondMember.callOperation("workspaces.list")).workspaces)).toEqual([
      "second-space",
    ]);
    expect(getNames((await secondMember.callOperation("connections.list")).connections)).toEqual([
      "shared",
    ]);
    expect(
      (await secondMember.callOperation("connections.show", { connection: "private" })).error,
    ).toBe("unknown_connection");
  });

  test("cannot access another user's workspace or detect that it exists", async () => {
    for (const workspace of ["first-space", "no-such-space"]) {
      for (const operation of [
        "list",
        "runs",
        "runs.rows",
        "relations",
        "files.list",
        "files.download",
        "files.upload",
      ]) {
        const envelope = await secondMember.post(`workspace/${workspace}/${operation}`, {
          path: "README.md",
          name: "x",
        });
        expect(envelope.error, operation).toBe("unknown_workspace");
      }
      for (const operation of ["workspaces.show", "workspaces.remove", "tokens.create", "audit"]) {
        expect((await secondMember.callOperation(operation, { workspace })).error, operation).toBe(
          "unknown_workspace",
        );
      }
    }
    const { records } = expectSuccess(await secondMember.callOperation("audit"));
    expect(JSON.stringify(records.filter(({ user }: any) => user !== "second"))).not.toMatch(
      /private|first-space/,
    );
    const assignArgs = { connection: "private", workspaces: ["second-space"] };
    expect((await firstMember.callOperation("connections.assign", assignArgs)).error).toBe(
      "unknown_workspace",
    );
  });

  test("cannot modify another user's connection, but an admin can", async () => {
    for (const operation of ["edit", "disable", "test", "remove"]) {
      expect(
        (await secondMember.callOperation(`connections.${operation}`, { connection: "shared" }))
          .error,
      ).toBe("not_owner");
    }
    expect((await secondMember.callOperation("oauth.begin", { connection: "shared" })).error).toBe(
      "not_owner",
    );

    const { path } = expectSuccess(
      await secondMember.callOperation("workspaces.show", { workspace: "second-space" }),
    ).workspace;
    writeFileSync(join(path, "rules.md"), "From the agent");
    const failure = await penstock.runConnectionCli(["edit-context", "shared", "rules.md"], {
      cwd: path,
    });
    expect(failure.error).toBe("not_owner");
    expectSuccess(
      await admin.callOperation("connections.edit", {
        connection: "shared",
        rules: "From an admin",
      }),
    );
    expect(readFileSync(join(path, "connections/shared/RULES.md"), "utf8")).toContain(
      "From an admin",
    );
  });

  test("cannot access host resources or manage users", async () => {
    const forbiddenCalls = [
      firstMember.callOperation("files.list_host", { path: penstock.root }),
      firstMember.callOperation("connections.add", {
        name: "host",
        type: "sqlite",
        environment: "test",
        settings: { path: join(penstock.root, "x.db") },
      }),
      firstMember.callOperation(
        "connections.add",
        buildConnectionArgs("variable", { secrets: { password: { variable: "HOME" } } }),
      ),
      firstMember.callOperation("workspaces.create", {
        name: "anywhere",
        path: join(penstock.root, "anywhere"),
      }),
      firstMember.callOperation("users.edit", { name: "first", role: "admin" }),
      firstMember.callOperation("users.invite", { name: "second" }),
      firstMember.callOperation("users.list"),
      firstMember.callOperation("ui"),
      firstMember.post("workspace/first-space/users.add", { name: "third" }),
    ];
    for (const envelope of await Promise.all(forbiddenCalls))
      expect(envelope.error).toBe("forbidden");
  });
});

test("no response or stored record contains a secret, a password or a session token", async () => {
  const url = `postgres://reader:${secret}@127.0.0.1:1/shop`;
  const envelopes = [
    expectSuccess(
      await firstMember.callOperation("connections.edit", {
        connection: "private",
        url,
        secrets: { password: { value: secret } },
      }),
    ),
    expectSuccess(await firstMember.callOperation("connections.show", { connection: "private" })),
    expectSuccess(await firstMember.callOperation("connections.list")),
    expectSuccess(await firstMember.callOperation("connections.parse_url", { type: "pg", url })),
    await firstMember.callOperation("connections.parse_url", { type: "sqlite", url }),
    await firstMember.callOperation("connections.edit", {
      connection: "private",
      settings: { password: secret },
    }),
    await firstMember.callOperation("connections.test", { connection: "private" }),
    expectSuccess(await firstMember.post("workspace/first-space/list")),
    expectSuccess(await admin.callOperation("users.list")),
    expectSuccess(await admin.callOperation("audit", { limit: 500 })),
  ];
  for (const { response } of envelopes) expect(response.body).not.toContain(secret);

  const storedText = readdirSync(penstock.home)
    .filter((name) => /^(catalog|broker\.log)/.test(name))
    .map((name) => readFileSync(join(penstock.home, name), "latin1"))
    .join();
  expect(storedText).toContain("argon2id");
  for (const sensitiveValue of [
    secret,
    consolePassword,
    firstMember.headers["x-penstock-proof"],
    firstMember.headers.cookie.split("=")[1],
  ]) {
    expect(storedText.includes(sensitiveValue)).toBe(false);
  }
});

describe("files", () => {
  const uploadFile = async (name: string, body: string, overwrite = false) => {
    const link = await admin.post("workspace/main/files.upload", { name, overwrite });
    if (!link.success) return link;
    return JSON.parse(
      (await sendHttpRequest(origin + link.url, { method: "PUT", headers: admin.headers, body }))
        .body,
    );
  };

  test("an upload is stored in data/uploads and replaces a file only with overwrite", async () => {
    const largeContent = "row\n".repeat(2_000_000);
    expectSuccess(await uploadFile("große.csv", largeContent));
    expect((await uploadFile("große.csv", "other")).error).toBe("already_exists");
    const { url } = expectSuccess(
      await admin.post("workspace/main/files.download", { path: "data/uploads/große.csv" }),
    );
    const { body, headers } = await sendHttpRequest(origin + url, {
      headers: { ...admin.headers, range: "bytes=5-9" },
    });
    expect(body === largeContent).toBe(true);
    expect(headers["content-disposition"]).toBe("attachment; filename*=UTF-8''gro%C3%9Fe.csv");
    expectSuccess(await uploadFile("große.csv", "", true));
    expect(penstock.readFile("data/uploads/große.csv")).toBe("");
    for (const name of ["../x", "..", "a\nb"])
      expect((await uploadFile(name, "x")).error).toBe("invalid_input");
  });

  test("a path or symlink outside the workspace is rejected", async () => {
    const outsideDirectory = join(penstock.root, "outside");
    mkdirSync(outsideDirectory);
    writeFileSync(join(outsideDirectory, "file"), "not the workspace's");
    symlinkSync(outsideDirectory, join(penstock.workspace, "out"));
    for (const operation of ["list", "preview", "download"]) {
      for (const path of ["out/file", "../outside/file", join(outsideDirectory, "file")]) {
        expect((await admin.post(`workspace/main/files.${operation}`, { path })).error).toBe(
          "path_outside_workspace",
        );
      }
    }
  });
});

describe("signing in", () => {
  const signInWithPassword = (name: string, password: string) =>
    new ConsoleClient(origin).signIn("password", { name, password });

  test("a link is single-use and expires", async () => {
    const link = expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"]));
    await ConsoleClient.signInWithLink(link);
    await expect(ConsoleClient.signInWithLink(link)).rejects.toThrow("link_expired");
    const expiredLinks = [
      expectSuccess(await penstock.runPenstockCli(["ui", "--no-open"])),
      expectSuccess(await penstock.runPenstockCli(["users", "add", "late"])),
    ];
    expireRows("links");
    for (const link of expiredLinks)
      await expect(ConsoleClient.signInWithLink(link)).rejects.toThrow("link_expired");
  });

  test("a rejected short password does not consume the invitation", async () => {
    const invitation = expectSuccess(
      await penstock.runPenstockCli(["users", "add", "careful", "--role", "admin"]),
    );
    const token = new URL(invitation.url).hash.slice(1);
    expect(
      (await new ConsoleClient(origin).signIn("accept", { token, password: "short" })).error,
    ).toBe("invalid_input");
    expect(
      (await (await ConsoleClient.signInWithLink(invitation)).callOperation("users.me")).role,
    ).toBe("admin");
    await expect(ConsoleClient.signInWithLink(invitation)).rejects.toThrow("link_expired");
  });

  test("password attempts are rate-limited, also concurrently, and do not reveal user names", async () => {
    await addUser("guessed");
    const attempts = await Promise.all(
      Array.from({ length: 9 }, (_, i) => signInWithPassword("guessed", `guess ${i}`)),
    );
    const authFailures = attempts.filter(({ error }) => error === "auth_failed");
    expect(authFailures).toHaveLength(5);
    expect((await signInWithPassword("nobody", consolePassword)).response.body).toBe(
      authFailures[0].response.body,
    );
    expect((await signInWithPassword("guessed", consolePassword)).response.status).toBe(429);
    expireRows("password_attempts", "at");
    const { response } = expectSuccess(await signInWithPassword("guessed", consolePassword));
    expect(response.headers["set-cookie"][0]).toMatch(/HttpOnly; SameSite=Strict/);
  });

  test("a password change, a sign-out and a revocation each end a session", async () => {
    const firstSession = await addUser("leaver");
    const secondSession = new ConsoleClient(origin);
    expectSuccess(
      await secondSession.signIn("password", { name: "leaver", password: consolePassword }),
    );
    const newPassword = "another long password";
    expect(
      (await firstSession.signIn("change-password", { current: "wrong", password: newPassword }))
        .error,
    ).toBe("auth_failed");
    expectSuccess(
      await firstSession.signIn("change-password", {
        current: consolePassword,
        password: newPassword,
      }),
    );
    expect((await secondSession.callOperation("users.me")).error).toBe("sign_in_required");

    expectSuccess(
      await secondSession.signIn("password", { name: "leaver", password: newPassword }),
    );
    expectSuccess(await secondSession.post("session/close"));
    expect((await secondSession.callOperation("users.me")).error).toBe("sign_in_required");

    expectSuccess(await firstSession.callOperation("workspaces.create", { name: "left" }));
    expectSuccess(await firstSession.callOperation("tokens.create", { workspace: "left" }));
    expectSuccess(await penstock.runPenstockCli(["users", "revoke", "leaver"]));
    expect((await firstSession.callOperation("users.me")).error).toBe("sign_in_required");
    expect((await signInWithPassword("leaver", newPassword)).error).toBe("auth_failed");
    expect(expectSuccess(await admin.callOperation("tokens.list")).tokens).toEqual([]);
  });

  test("a role change applies to the next call, and a workspace owner cannot be removed", async () => {
    const promotedClient = await addUser("promoted");
    expectSuccess(await penstock.runPenstockCli(["users", "edit", "promoted", "--role", "admin"]));
    const { users } = expectSuccess(await promotedClient.callOperation("users.list"));
    const { name } = users.find(({ sign_in }: any) => sign_in === "os_user");
    expect((await promotedClient.callOperation("users.edit", { name, role: "member" })).error).toBe(
      "forbidden",
    );
    expect(
      (await promotedClient.callOperation("users.remove", { name: "first" })).message,
    ).toContain("first-space");
    expect((await promotedClient.callOperation("users.add", { name: "FIRST" })).error).toBe(
      "already_exists",
    );
    expectSuccess(await penstock.runPenstockCli(["users", "remove", "promoted"]));
    expect((await promotedClient.callOperation("users.me")).error).toBe("sign_in_required");
  });

  test("a session and its origin persist across a restart, until the session expires", async () => {
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    expectSuccess(await penstock.runPenstockCli(["status"]));
    expectSuccess(await admin.callOperation("users.me"));
    expireRows("web_sessions");
    expect((await admin.callOperation("users.me")).error).toBe("sign_in_required");
  });
});

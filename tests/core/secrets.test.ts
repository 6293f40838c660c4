import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { findFilesWithSecret, containsSecret, listProcessTree } from "../support/leaks.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { findFreePort } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { startKeyring } from "../support/servers/keyring.ts";
import { Postgres } from "../support/servers/postgres.ts";

const marker = "mk7-a@b:/#?%41+ '\\é-end";

let postgres: Postgres;
let keyring: Awaited<ReturnType<typeof startKeyring>>;
let penstock: Penstock;
beforeAll(async () => {
  [postgres, keyring] = await Promise.all([Postgres.create(), startKeyring()]);
  await postgres.runSql(`CREATE ROLE reader LOGIN PASSWORD $p$${marker}$p$`);
});
afterEach(() => penstock.dispose());
afterAll(() => Promise.all([postgres.dispose(), keyring.stop()]));

const getSettings = () => ({ ...postgres.getSettings(), user: "reader" });
const getConnectionStatus = async () =>
  expectSuccess(await penstock.runConnectionCli(["list"])).connections[0].status;
const queryCurrentUser = async () =>
  (await penstock.queryRows("db", "SELECT current_user::text AS name"))[0].name;
const listSecretFiles = () =>
  readdirSync(join(penstock.home, "secrets")).map((name) => join(penstock.home, "secrets", name));

test("the keyring is the default store, and no output, file or command line contains the secret", async () => {
  penstock = await Penstock.create(keyring.env);
  const outputs: unknown[] = [
    await penstock.addConnection("db", "pg", getSettings(), `${marker}\n`),
  ];
  expect(await keyring.listSecrets()).toEqual([marker]);
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expect(await queryCurrentUser()).toBe("reader");

  await penstock.addConnection(
    "dead",
    "pg",
    { ...getSettings(), port: await findFreePort() },
    marker,
  );
  await penstock.addConnection("wrong", "pg", { ...getSettings(), user: "postgres" }, marker);
  expect((await penstock.runConnectionCli(["test", "dead"])).error).toBe("unreachable");
  expect((await penstock.runConnectionCli(["test", "wrong"])).error).toBe("auth_failed");
  for (const name of ["db", "dead", "wrong"]) {
    outputs.push(
      await penstock.runConnectionCli(["test", name]),
      await penstock.runConnectionCli(["describe", name]),
      await penstock.runQuery(name, "SELECT nope"),
      await penstock.runPenstockCli(["connections", "show", name]),
    );
  }
  const addArgs = ["connections", "add", "misplaced", "--type", "pg", "--environment", "test"];
  const encodedMarker = encodeURIComponent(marker);
  for (const invalidArgs of [
    ["--url", `mysql://u:${encodedMarker}@h/d`],
    ["--url", `postgres://u:${marker}@h:port/d`],
    ["--set", `password=${marker}`],
    ["--set", `port=${marker}`],
    ["--set", marker],
    [`--password=${marker}`],
    [`postgres://u:${encodedMarker}@h/d`],
    ["--url", "postgres://u@h/d", "--secret-env", marker],
  ]) {
    const failure = await penstock.runPenstockCli([...addArgs, ...invalidArgs]);
    expect(failure.success).toBe(false);
    outputs.push(failure);
  }
  outputs.push(
    expectSuccess(await penstock.runQuery("DUCKDB", "SELECT 1")),
    await penstock.runPenstockCli(["audit"]),
  );

  expect(containsSecret(JSON.stringify(outputs), marker)).toBe(false);
  expect(findFilesWithSecret(penstock.root, marker)).toEqual([]);
  const pids = listProcessTree(await getBrokerPid(penstock));
  expect(pids.length).toBeGreaterThan(1);
  for (const pid of pids)
    expect(containsSecret(readFileSync(`/proc/${pid}/cmdline`), marker)).toBe(false);

  for (const name of ["db", "dead", "wrong"])
    expectSuccess(await penstock.runPenstockCli(["connections", "remove", name]));
  expect(await keyring.listSecrets()).toEqual([]);
});

test("a secret moves from the keyring to the file store", async () => {
  penstock = await Penstock.create(keyring.env);
  await penstock.addConnection("db", "pg", getSettings(), marker);
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  penstock.env.DBUS_SESSION_BUS_ADDRESS = `unix:path=${penstock.root}/logged-out`;
  expect(await getConnectionStatus()).toBe("credential_missing");

  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "db", "--secret-store", "file"], {
      env: keyring.env,
    }),
  );
  expect(await keyring.listSecrets()).toEqual([]);
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expect(await queryCurrentUser()).toBe("reader");
});

test("without a keyring, the secret is stored in an owner-only file with a warning", async () => {
  penstock = await Penstock.create();
  const envelope = await penstock.addConnection("db", "pg", getSettings(), "first try");
  expect(envelope.warnings.join()).toContain("owner-only file");
  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "db", "--secret-stdin"], {
      input: marker,
    }),
  );
  expect(await queryCurrentUser()).toBe("reader");
  expect(findFilesWithSecret(penstock.root, marker)).toEqual(listSecretFiles());
  expect(statSync(listSecretFiles()[0]).mode & 0o777).toBe(0o600);

  const requireKeyringArgs = [
    "connections",
    "edit",
    "db",
    "--secret-stdin",
    "--secret-store",
    "keyring",
  ];
  expect((await penstock.runPenstockCli(requireKeyringArgs, { input: "other" })).error).toBe(
    "keyring_unavailable",
  );
  const duplicateNameArgs = [
    "connections",
    "add",
    "DB",
    "--type",
    "pg",
    "--environment",
    "test",
    "--url",
    "postgres://u@h/d",
  ];
  expect(
    (await penstock.runPenstockCli([...duplicateNameArgs, "--secret-stdin"], { input: "x" })).error,
  ).toBe("already_exists");
  expect(listSecretFiles()).toHaveLength(1);
  expectSuccess(await penstock.runConnectionCli(["test", "db"]));
});

test("an environment secret is forwarded to a running broker and kept only in memory", async () => {
  penstock = await Penstock.create();
  await penstock.addConnection("db", "pg", getSettings(), undefined, [
    "--secret-env",
    "SHOP_PASSWORD",
  ]);
  expect(await penstock.runConnectionCli(["test", "db"])).toMatchObject({
    error: "credential_missing",
    message: expect.stringContaining("SHOP_PASSWORD"),
  });
  expectSuccess(await penstock.runPenstockCli(["status"], { env: { SHOP_PASSWORD: marker } }));
  expect(await queryCurrentUser()).toBe("reader");
  expect(findFilesWithSecret(penstock.root, marker)).toEqual([]);
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expect(await getConnectionStatus()).toBe("credential_missing");
});

test.each([
  ["encoded", (address: string) => `postgresql://reader:${encodeURIComponent(marker)}@${address}`],
  ["unencoded", (address: string) => `postgres://reader:${marker}@${address}`],
  [
    "as a parameter",
    (address: string) => `postgres://reader@${address}?password=${encodeURIComponent(marker)}`,
  ],
  [
    "as an unencoded parameter",
    (address: string) => `postgres://${address}?user=reader&password=${marker}`,
  ],
])("a password in a connection string, %s, is stripped with a warning", async (_, buildUrl) => {
  penstock = await Penstock.create();
  const envelope = await penstock.addConnection("db", "postgres", {}, undefined, [
    "--url",
    buildUrl(`127.0.0.1:${postgres.port}/postgres`),
  ]);
  expect(envelope.connection).toMatchObject({ type: "pg", status: "credential_missing" });
  expect(envelope.connection.settings).toEqual({ ...getSettings(), port: `${postgres.port}` });
  expect(envelope.warnings.join()).toContain("--secret-stdin");
  expect(containsSecret(JSON.stringify(envelope), marker)).toBe(false);
  expect(findFilesWithSecret(penstock.root, marker)).toEqual([]);
  expectSuccess(
    await penstock.runPenstockCli(["connections", "edit", "db", "--secret-stdin"], {
      input: marker,
    }),
  );
  expect(await queryCurrentUser()).toBe("reader");
});

test("userinfo without a colon, which redis-cli treats as the password, is not stored", async () => {
  penstock = await Penstock.create();
  let connectionCount = 0;
  const addRedisConnection = (userInfo: string, secret?: string) =>
    penstock.addConnection(`cache${++connectionCount}`, "redis", {}, secret, [
      "--url",
      `redis://${userInfo}@127.0.0.1`,
    ]);
  const envelope = await addRedisConnection(encodeURIComponent(marker));
  expect(envelope.connection.status).toBe("credential_missing");
  expect(envelope.warnings.join()).toContain("a user or a password");
  expect(findFilesWithSecret(penstock.root, marker)).toEqual([]);
  expect(
    (await addRedisConnection(encodeURIComponent(marker), marker)).connection.settings.user,
  ).toBeUndefined();
  expect((await addRedisConnection("reader", "pw")).connection.settings.user).toBe("reader");
});

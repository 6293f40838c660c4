import { once } from "node:events";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { connect } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock, type Settings } from "../support/penstock.ts";
import { findFreePort } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { SshServer } from "../support/servers/ssh.ts";

let ssh: SshServer;
let redis: RedisServer;
let penstock: Penstock;
let connectionCount = 0;

beforeAll(async () => {
  [ssh, redis, penstock] = await Promise.all([
    SshServer.start({ config: ["RekeyLimit 1M"] }),
    RedisServer.start(),
    Penstock.create(),
  ]);
});
afterAll(() => Promise.all([penstock?.dispose(), ssh?.stop(), redis?.stop()]));

async function addConnection(
  settings: Settings = {},
  secrets: object = { ssh_private_key: ssh.privateKey },
) {
  const name = `c${++connectionCount}`;
  const allSettings = { ...redis.settings, ...ssh.tunnelSettings, ...settings };
  await penstock.addConnection(name, "redis", allSettings, {
    password: redis.password,
    ...secrets,
  });
  return name;
}
const testConnection = (name: string) => penstock.runConnectionCli(["test", name]);
const editConnection = (name: string, setting: string) =>
  penstock.runPenstockCli(["connections", "edit", name, "--set", setting]);
const showConnection = async (name: string) =>
  JSON.stringify(await penstock.runPenstockCli(["connections", "show", name]));

test("authenticates with a password or an ed25519, ECDSA or RSA key", async () => {
  expectSuccess(await testConnection(await addConnection({}, { ssh_password: ssh.password })));
  for (const type of ["ed25519", "ecdsa", "rsa"]) {
    const ssh_private_key = await ssh.createAuthorizedKey(type, {
      type,
      passphrase: "open sesame",
    });
    expectSuccess(
      await testConnection(
        await addConnection({}, { ssh_private_key, ssh_key_passphrase: "open sesame" }),
      ),
    );
  }
});

test("transfers megabytes in both directions while the server rekeys", async () => {
  const name = await addConnection();
  const key = "0123456789".repeat(50_000);
  await redis.runCommands(
    `EVAL "redis.call('SET', string.rep('0123456789', 50000), string.rep('v', 1e6))" 0`,
  );
  const command = ["MGET", ...Array(12).fill("{{ key }}")];
  const { relation_name } = expectSuccess(
    await penstock.runQuery(name, { command, params: { key } }),
  );
  const totalSql = `SELECT sum(length(value))::INT AS n FROM ${relation_name}`;
  expect(await penstock.queryRows("DUCKDB", totalSql)).toEqual([{ n: 12e6 }]);
});

test("an invalid SSH credential fails at the tunnel step, and is not echoed", async () => {
  const encryptedKey = await ssh.createAuthorizedKey("locked", { passphrase: "right" });
  for (const [secrets, error, message] of [
    [{ ssh_password: "marker-wrong" }, "auth_failed", /refused the password/],
    [
      { ssh_private_key: encryptedKey, ssh_key_passphrase: "marker-wrong" },
      "auth_failed",
      /passphrase/,
    ],
    [{ ssh_private_key: "marker-wrong" }, "auth_failed", /could not be read/],
    [{}, "credential_missing", /neither/],
  ] as const) {
    const result = await testConnection(await addConnection({}, secrets));
    expect(result).toMatchObject({
      step: "tunnel",
      error,
      message: expect.stringMatching(message),
    });
    expect(JSON.stringify(result)).not.toContain("marker");
  }
});

test("accepts ssh_host_key as a fingerprint, a public key or a known_hosts line", async () => {
  const ecdsa = ssh.readPublicHostKey("ecdsa");
  for (const pin of [
    await ssh.getFingerprint("ecdsa"),
    ecdsa,
    `[127.0.0.1]:${ssh.port} ${ecdsa}`,
  ]) {
    const name = await addConnection({ ssh_host_key: pin });
    expect(await showConnection(name)).toContain(pin);
    expectSuccess(await testConnection(name));
  }
  await expect(addConnection({ ssh_host_key: "trust me" })).rejects.toThrow(/fingerprint/);
});

test("adding a connection fails if the host key cannot be fetched", async () => {
  await expect(addConnection({ ssh_port: await findFreePort() })).rejects.toThrow(
    /could not be fetched/,
  );
});

/** Returns the loopback ports on which the process `pid` listens. */
function listListeningPorts(pid: number) {
  const descriptorTargets = readdirSync(`/proc/${pid}/fd`).flatMap((fd) => {
    try {
      return [readlinkSync(`/proc/${pid}/fd/${fd}`)];
    } catch {
      return [];
    }
  });
  return readFileSync(`/proc/${pid}/net/tcp`, "utf8")
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[3] === "0A" && descriptorTargets.includes(`socket:[${fields[9]}]`))
    .map((fields) => parseInt(fields[1].split(":")[1], 16));
}

test("a tunnel's local port rejects other processes", async () => {
  const pid = await getBrokerPid(penstock);
  const initialPorts = listListeningPorts(pid);
  const name = await addConnection();
  expectSuccess(await testConnection(name));
  const ports = listListeningPorts(pid).filter((port) => !initialPorts.includes(port));
  expect(ports).toHaveLength(1);

  let response = "";
  const socket = connect(ports[0], "127.0.0.1").on("data", (bytes) => (response += bytes));
  socket.write("PING\r\n");
  await once(socket, "close").catch(() => {});
  expect(response).toBe("");
  expectSuccess(await penstock.runQuery(name, { command: ["DBSIZE"] }));
});

test("a changed host key is rejected before authentication, until the pin is cleared", async () => {
  const name = await addConnection({}, { ssh_password: ssh.password });
  const oldFingerprint = await ssh.getFingerprint();
  expect(await showConnection(name)).toContain(oldFingerprint);
  expectSuccess(await testConnection(name));

  await ssh.replaceHostKey();
  expectSuccess(await editConnection(name, "connect_timeout=30"));
  const failure = await testConnection(name);
  expect(failure).toMatchObject({ error: "host_key_changed", step: "tunnel" });
  expect(failure.message).toContain(await ssh.getFingerprint());
  expect(await showConnection(name)).toContain(oldFingerprint);
  expect(ssh.getLog()).not.toContain(ssh.user);

  expect(JSON.stringify(expectSuccess(await editConnection(name, "ssh_host_key=")))).toContain(
    await ssh.getFingerprint(),
  );
  expectSuccess(await testConnection(name));
});

import { once } from "node:events";
import { rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock, type Settings } from "../support/penstock.ts";
import { findFreePort, createTempDirectory, stopProcess, waitUntil } from "../support/processes.ts";
import { type Certificates, makeCertificates } from "../support/servers/certificates.ts";
import { SshServer } from "../support/servers/ssh.ts";
import { type Engine, engineFactories } from "./engines.ts";

const directory = createTempDirectory("certificates");
let certificates: Certificates;
let ssh: SshServer;
let penstock: Penstock;

beforeAll(async () => {
  [certificates, ssh] = await Promise.all([makeCertificates(directory), SshServer.start()]);
  penstock = await Penstock.create();
});
afterAll(async () => {
  await penstock?.dispose();
  await ssh?.stop();
  rmSync(directory, { recursive: true });
});

describe.each(Object.keys(engineFactories))("%s", (engineName) => {
  let engine: Engine;
  const names: string[] = [];

  beforeAll(async () => void (engine = await engineFactories[engineName]()));
  afterAll(() => engine?.stop());
  afterEach(async () => {
    for (const name of names.splice(0))
      await penstock.runPenstockCli(["connections", "remove", name]);
  });

  async function addConnection(settings: Settings = {}, secrets: Record<string, string> = {}) {
    const name = `c${names.length}`;
    names.push(name);
    const allSecrets = { password: engine.password, ...secrets };
    await penstock.addConnection(
      name,
      engine.type,
      { ...engine.settings, ...settings },
      allSecrets,
    );
    return name;
  }
  const addTunnelledConnection = (settings: Settings = {}) =>
    addConnection({ ...ssh.tunnelSettings, ...settings }, { ssh_private_key: ssh.privateKey });
  const testConnection = (name: string) => penstock.runConnectionCli(["test", name]);
  const expectQuerySuccess = async (name: string) =>
    expectSuccess(await penstock.runQuery(name, engine.smallQuery));

  /** Returns "plain" or "tls" if the connection succeeds, or "refused: <step>" if it fails. */
  async function getTlsOutcome(name: string) {
    const result = await testConnection(name);
    if (!result.success) return `refused: ${result.step ?? result.message}`;
    const encrypted = await engine.isEncrypted(penstock, name);
    expect(result.message.includes("over TLS")).toBe(encrypted);
    return encrypted ? "tls" : "plain";
  }

  async function testEachTlsMode(settings: Settings) {
    const outcomes: string[] = [];
    for (const tls of ["disable", "prefer", "require", "verify-ca", "verify-full"]) {
      // Redis without TLS never responds to a handshake.
      const expectsHandshakeTimeout =
        settings.tls_ca_file === undefined && !["disable", "prefer"].includes(tls);
      const timeoutSettings = {
        connect_timeout: expectsHandshakeTimeout && engine.type === "redis" ? 1 : 60,
      };
      outcomes.push(
        await getTlsOutcome(await addConnection({ ...settings, ...timeoutSettings, tls })),
      );
    }
    return outcomes;
  }

  describe("without TLS", () => {
    test("require and stricter modes never fall back to plaintext", async () => {
      const tlsFailure = "refused: tls";
      expect(await testEachTlsMode({})).toEqual([
        "plain",
        "plain",
        tlsFailure,
        tlsFailure,
        tlsFailure,
      ]);
    });

    test("test reports the failed step and next actions", async () => {
      const secret = "marker-Wrong-9c1";
      const cases: [string, string, string][] = [
        // A name with an empty label fails before any DNS query is sent.
        [await addConnection({ host: "no..name" }), "name", "unreachable"],
        [await addConnection({ port: await findFreePort() }), "port", "unreachable"],
        [await addTunnelledConnection({ port: await findFreePort() }), "tunnel", "unreachable"],
        [await addConnection({}, { password: secret }), "login", "auth_failed"],
        [await addConnection({ database: engine.absentDatabase }), "database", "not_found"],
      ];
      for (const [name, step, error] of cases) {
        const result = await testConnection(name);
        expect.soft(result).toMatchObject({ step, error, next_actions: { 0: expect.any(String) } });
        expect(JSON.stringify(result)).not.toMatch(new RegExp(`${secret}|${engine.password}`));
      }
    });

    test("an unresponsive port fails after connect_timeout", async () => {
      const unresponsiveServer = createServer((socket) => socket.on("error", () => {}).resume());
      await once(unresponsiveServer.listen(0, "127.0.0.1"), "listening");
      const { port } = unresponsiveServer.address() as AddressInfo;
      const result = await testConnection(await addConnection({ port, connect_timeout: 1 }));
      unresponsiveServer.close();
      expect(result).toMatchObject({ success: false, step: expect.any(String) });
    });

    test("a tunnel transfers large results concurrently, and reconnects after an outage", async () => {
      const name = await addTunnelledConnection();
      expect(expectSuccess(await testConnection(name)).message).toContain("SSH tunnel");
      const results = await Promise.all(
        [1, 2].map(() => penstock.runQuery(name, engine.largeQuery)),
      );
      expect(results.map((result) => expectSuccess(result).row_count)).toEqual([30_000, 30_000]);
      await ssh.stopDaemon();
      expect((await penstock.runQuery(name, engine.smallQuery)).step).toBe("tunnel");
      await ssh.startDaemon();
      await expectQuerySuccess(name);
    });

    test("reuses a pooled connection, and replaces a dropped one transparently", async () => {
      const name = await addConnection();
      await waitUntil(
        "earlier connections to close",
        async () => (await engine.countConnections()) === 0,
      );
      await expectQuerySuccess(name);
      await expectQuerySuccess(name);
      expect(await engine.countConnections()).toBe(1);
      await engine.dropConnections();
      await expectQuerySuccess(name);
      await engine.restart();
      await expectQuerySuccess(name);
    });

    test.each([["edit", "--set", "connect_timeout=20"], ["disable"], ["remove"]])(
      "%s closes the pool",
      async (subcommand, ...flags) => {
        const name = await addConnection();
        await expectQuerySuccess(name);
        expect(await engine.countConnections()).toBeGreaterThan(0);
        expectSuccess(await penstock.runPenstockCli(["connections", subcommand, name, ...flags]));
        await waitUntil("the pool to close", async () => (await engine.countConnections()) === 0);
      },
    );

    test("concurrent calls open at most max_concurrency connections", async () => {
      const name = await addConnection({ max_concurrency: 2 });
      await waitUntil(
        "earlier connections to close",
        async () => (await engine.countConnections()) === 0,
      );
      const query = engine.buildSleepQuery?.(0.2) ?? engine.largeQuery;
      const results = await Promise.all(
        [1, 2, 3, 4, 5, 6].map(() => penstock.runQuery(name, query)),
      );
      results.forEach(expectSuccess);
      expect(await engine.countConnections()).toBeLessThanOrEqual(2);
    });

    if (engineName === "Redis") return;
    test("calls above max_concurrency wait, and a cancellation works through the tunnel", async () => {
      const name = await addTunnelledConnection({ max_concurrency: 1 });
      const file = penstock.writeFile("sleep.sql", engine.buildSleepQuery!(600));
      const sleepProcess = penstock.startProgram("connection", ["query", name, "--file", file]);
      await waitUntil("the query to run", async () => (await engine.countSleepingQueries!()) === 1);
      const queuedResult = await penstock.runQuery(name, engine.smallQuery, ["--timeout", "0.3"]);
      expect(queuedResult).toMatchObject({
        error: "timeout",
        message: expect.stringMatching(/still queued/),
      });
      await stopProcess(sleepProcess);
      await waitUntil("the query to end", async () => (await engine.countSleepingQueries!()) === 0);
      await expectQuerySuccess(name);
    });
  });

  describe("with TLS", () => {
    const tlsFailure = "refused: tls";
    const disableModeOutcome = engineName === "Redis" ? tlsFailure : "plain";

    beforeAll(() => engine.restart(certificates.valid));

    test("a valid certificate is accepted in every mode, by address and by host name", async () => {
      const tls_ca_file = certificates.ca;
      expect(await testEachTlsMode({ tls_ca_file })).toEqual([
        disableModeOutcome,
        "tls",
        "tls",
        "tls",
        "tls",
      ]);
      const name = await addConnection({ tls_ca_file, tls: "verify-full", host: "localhost" });
      expect(expectSuccess(await penstock.runQuery(name, engine.largeQuery)).row_count).toBe(
        30_000,
      );
    });

    test("verify-ca and verify-full reject a wrong CA", async () => {
      const outcomes = await testEachTlsMode({ tls_ca_file: certificates.otherCa });
      expect(outcomes).toEqual([disableModeOutcome, "tls", "tls", tlsFailure, tlsFailure]);
      expect(await getTlsOutcome(await addConnection({ tls: "verify-full" }))).toBe(tlsFailure);
    });

    test("the default is prefer for loopback and in a tunnel, and verify-full elsewhere", async () => {
      expect(await getTlsOutcome(await addConnection())).toBe("tls");
      // This resolves to 127.0.0.1, but Penstock does not classify it as loopback.
      const host = "127.1";
      expect(await getTlsOutcome(await addConnection({ host }))).toBe(tlsFailure);
      expect(await getTlsOutcome(await addTunnelledConnection({ host }))).toBe("tls");
    });

    test("through a tunnel, the certificate is verified against the host setting", async () => {
      const settings = { tls: "verify-full", tls_ca_file: certificates.ca };
      expect(
        await getTlsOutcome(await addTunnelledConnection({ ...settings, host: "localhost" })),
      ).toBe("tls");
    });

    test("only verify-full rejects a host name mismatch", async () => {
      await engine.restart(certificates.wrongName);
      const outcomes = await testEachTlsMode({ tls_ca_file: certificates.ca });
      expect(outcomes).toEqual([disableModeOutcome, "tls", "tls", "tls", tlsFailure]);
      const settings = { tls: "verify-full", tls_ca_file: certificates.ca };
      expect(await getTlsOutcome(await addTunnelledConnection(settings))).toBe(tlsFailure);
    });

    test("sends a client certificate to a server that requires one", async () => {
      await engine.restart({ ...certificates.valid, ca: certificates.ca });
      const { certificate, key } = certificates.client;
      expect(await getTlsOutcome(await addConnection({ tls: "require" }))).toMatch(
        /^refused: (tls|login)$/,
      );
      const settings = { tls: "require", tls_cert_file: certificate, tls_key_file: key };
      expect(await getTlsOutcome(await addConnection(settings))).toBe("tls");
    });

    test("an unknown mode is an error", async () => {
      await expect(addConnection({ tls: "verify" })).rejects.toThrow(/verify-full/);
    });
  });
});

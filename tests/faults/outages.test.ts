import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { callWithToken } from "../access/fixture.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { startProcess, type RunningProcess, stopProcess, waitUntil } from "../support/processes.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { FaultProxy } from "../support/fault-proxy.ts";

const largeQuery = "SELECT n, md5(n::text) FROM generate_series(1, 1000000) n";

let postgres: Postgres;
beforeAll(async () => void (postgres = await Postgres.create()));
afterAll(() => postgres.dispose());

describe("a network failure during an import", () => {
  let penstock: Penstock;
  let proxy: FaultProxy;
  beforeAll(async () => {
    [penstock, proxy] = await Promise.all([Penstock.create(), FaultProxy.start(postgres.port)]);
    await penstock.addConnection(
      "db",
      "pg",
      { ...postgres.getSettings(), port: proxy.port },
      postgres.password,
    );
  });
  afterAll(() => Promise.all([penstock.dispose(), proxy.stop()]));

  test.each([
    ["once", "unreachable"],
    ["stall", "timeout"],
  ] as const)(
    "%s: the previous relation is preserved, and the next query succeeds",
    async (faultMode, error) => {
      expectSuccess(await penstock.runQuery("db", "SELECT 7 AS n", ["--as", "kept"]));
      proxy.injectFaultAfter(3 << 20, faultMode);
      const timeout = faultMode === "stall" ? "3" : "120";
      expect(
        await penstock.runQuery("db", largeQuery, ["--as", "kept", "--timeout", timeout]),
      ).toMatchObject({ error });
      proxy.clearFault();
      expect(await penstock.queryRows("DUCKDB", "FROM kept")).toEqual([{ n: 7 }]);
      expect(await penstock.queryRows("db", "SELECT 8 AS n")).toEqual([{ n: 8 }]);
      expect(readdirSync(join(penstock.workspace, ".penstock/staging"))).toEqual([]);
    },
  );
});

describe("a full disk", () => {
  let penstock: Penstock;
  let namespaceProcess: RunningProcess;
  // The 24 MiB tmpfs exists only in the mount namespace of `namespaceProcess`.
  const getDiskPath = (path: string) =>
    `/proc/${namespaceProcess.pid}/root${penstock.root}/disk/${path}`;
  const runQuery = (name: string, sql: string, relation: string) => {
    writeFileSync(getDiskPath("main/q.sql"), sql);
    return penstock.runConnectionCli(["query", name, "--file", "q.sql", "--as", relation]);
  };
  const fillDisk = () =>
    expect(() => writeFileSync(getDiskPath("filler"), Buffer.alloc(24 << 20))).toThrow("ENOSPC");

  beforeAll(async () => {
    penstock = new Penstock({ PENSTOCK_WORKSPACE: "main" });
    const disk = join(penstock.root, "disk");
    penstock.env.PENSTOCK_HOME = join(disk, "home");
    for (const directory of [disk, penstock.workspace]) mkdirSync(directory);
    const mountScript = 'mount -t tmpfs -o size=24m none "$0" && echo ready && exec sleep 3600';
    namespaceProcess = startProcess([
      "unshare",
      "--map-root-user",
      "--mount",
      "sh",
      "-c",
      mountScript,
      disk,
    ]);
    await waitUntil("the tmpfs mount", () => namespaceProcess.getOutput().includes("ready"));
    penstock.commandPrefix = [
      "nsenter",
      `--target=${namespaceProcess.pid}`,
      "--user",
      "--mount",
      "--preserve-credentials",
    ];
    expectSuccess(await penstock.runPenstockCli(["init", join(disk, "main")]));
    await penstock.addConnection("db", "pg", postgres.getSettings(), postgres.password);
    expectSuccess(await runQuery("db", "SELECT 7 AS n", "kept"));
  });
  afterAll(async () => {
    await penstock.dispose();
    await stopProcess(namespaceProcess);
  });

  test("a result that does not fit fails, frees its space and preserves other results", async () => {
    const failure = await runQuery("db", largeQuery, "kept");
    expect(failure).toMatchObject({
      success: false,
      message: expect.stringContaining("No space left"),
    });
    expect(readdirSync(getDiskPath("main/.penstock/staging"))).toEqual([]);
    expect(expectSuccess(await runQuery("DUCKDB", "FROM kept", "again")).preview).toBe('[{"n":7}]');
  });

  test("with no free space, no query runs without an audit record, and operator commands succeed", async () => {
    const runOperatorCommand = async (...args: string[]) =>
      expectSuccess(await penstock.runPenstockCli(args));
    const countRecords = async () =>
      (await runOperatorCommand("audit", "--operation", "db", "--outcome", "ok", "--limit", "1000"))
        .count;
    await runOperatorCommand("users", "add", "leaver");
    const token = await runOperatorCommand("tokens", "create");
    await postgres.runSql("ALTER SYSTEM SET log_statement = 'all'; SELECT pg_reload_conf()");
    writeFileSync(getDiskPath("main/q.sql"), "SELECT 8 AS n");
    fillDisk();

    const envelopes = [];
    for (let index = 0; index < 200; index++) {
      const sql = `SELECT 'on a full disk' /* ${"x".repeat(3000)} */`;
      envelopes.push(
        await callWithToken(token, "db", { operation: "query", connection_id: "db", sql }),
      );
    }
    const failure = {
      success: false,
      message: expect.stringMatching(/No space left|disk is full/),
    };
    expect(envelopes.at(-1)).toMatchObject(failure);
    expect(
      await penstock.runConnectionCli(["query", "db", "--file", "q.sql", "--as", "kept"]),
    ).toMatchObject(failure);

    expectSuccess(await penstock.runConnectionCli(["drop", "again"]));
    // The agent's calls must not exhaust the reserved space.
    for (let index = 0; index < 200; index++)
      await penstock.runConnectionCli(["drop", "x".repeat(4000)]);
    fillDisk();

    // `fillDisk` simulates another program that consumes any space that is freed.
    for (const changeArgs of [
      ["connections", "disable", "db"],
      ["tokens", "revoke", token.id],
      ["users", "revoke", "leaver"],
      ["stop"],
      ["connections", "enable", "db"],
    ]) {
      await runOperatorCommand(...changeArgs);
      fillDisk();
    }
    expect(await penstock.runConnectionCli(["test", "db"])).toMatchObject(failure);

    rmSync(getDiskPath("filler"));
    const executedCount = postgres.getLog().match(/on a full disk/g)?.length ?? 0;
    expect(envelopes.filter((envelope) => envelope.success)).toHaveLength(executedCount);
    expect(await countRecords()).toBe(executedCount);
    expect((await runOperatorCommand("audit", "--operation", "users.revoke")).count).toBe(1);
    expect(expectSuccess(await runQuery("DUCKDB", "FROM kept", "again")).preview).toBe('[{"n":7}]');
    expectSuccess(await penstock.runConnectionCli(["test", "db"]));
  });
});

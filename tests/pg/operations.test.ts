import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { findFilesWithSecret, containsSecret } from "../support/leaks.ts";
import { findCodeBlocks } from "../support/documentation.ts";
import { expectSuccess, Penstock, isSanitizedBuild } from "../support/penstock.ts";
import { findFreePort, waitUntil } from "../support/processes.ts";
import { itemTableSql, countSlowQueries, slowQuery, usePostgres } from "./fixture.ts";

const fixture = usePostgres(itemTableSql, { settings: { log_statement: "all" } });

const runQuery = (sql: string, ...flags: string[]) => fixture.penstock.runQuery("db", sql, flags);
const getBrokerPid = async (penstock = fixture.penstock) =>
  expectSuccess(await penstock.runPenstockCli(["status"])).pid;
const waitForSlowQueryStart = () =>
  waitUntil("the query to begin", () => countSlowQueries(fixture.server));
const waitForSlowQueryEnd = () =>
  waitUntil("the query to end", async () => !(await countSlowQueries(fixture.server)));

function startSlowQuery(connection = "db") {
  const file = fixture.penstock.writeFile("slow.sql", slowQuery);
  return fixture.penstock.startProgram("connection", [
    "query",
    connection,
    "--file",
    file,
    "--json",
  ]);
}

async function addRole(name: string, statements: string, password = "secret-of-role") {
  await fixture.server.runSql(
    `CREATE ROLE ${name} LOGIN PASSWORD $p$${password}$p$; ${statements}`,
  );
  await fixture.penstock.addConnection(
    name,
    "pg",
    { ...fixture.server.getSettings(), user: name },
    password,
  );
}

test("the server receives the text unchanged, and runs it once", async () => {
  const sql = "WITH a AS (TABLE item) SELECT * FROM a ORDER BY id LIMIT 30 OFFSET 20 -- end";
  const result = expectSuccess(await runQuery(sql));
  expect([result.row_count, JSON.parse(result.preview)[0].id]).toEqual([30, 21]);
  await waitUntil("the log", () => fixture.server.getLog().includes(sql));
  expect(fixture.server.getLog().match(/execute .*WITH a AS.*/g)).toEqual([
    `execute <unnamed>: ${sql}`,
  ]);
});

test("an error includes the server's hint and the error position", async () => {
  const { message } = await runQuery("SELECT 'żółw',\n  'é', lable FROM item");
  expect(message).toContain('Perhaps you meant to reference the column "item.label"');
  expect(message).toContain("line 2, column 8: lable FROM item");
});

describe("query cancellation", () => {
  test.each(["SIGTERM", "SIGKILL"] as const)(
    "the query ends when its client receives %s",
    async (signal) => {
      const client = startSlowQuery();
      await waitForSlowQueryStart();
      client.kill(signal);
      await waitForSlowQueryEnd();
    },
  );

  test.each(["SIGTERM", "SIGKILL"] as const)(
    "the query ends when the broker receives %s",
    async (signal) => {
      const client = startSlowQuery();
      await waitForSlowQueryStart();
      process.kill(await getBrokerPid(), signal);
      await waitForSlowQueryEnd();
      expect(JSON.parse((await client.result).stdout).success).toBe(false);
    },
  );

  test("sets statement_timeout, and keeps a role's lower value", async () => {
    const getStatementTimeout = async (name: string) =>
      (await fixture.penstock.queryRows(name, "SHOW statement_timeout", ["--timeout", "90"]))[0];
    expect(parseInt((await getStatementTimeout("db")).statement_timeout)).toBeLessThanOrEqual(
      90_500,
    );
    expect((await getStatementTimeout("db")).statement_timeout).toMatch(/^\d+500ms$/);
    await addRole("short_timeout", "ALTER ROLE short_timeout SET statement_timeout = '20s'");
    expect(await getStatementTimeout("short_timeout")).toEqual({ statement_timeout: "20s" });
  });
});

test("reconnects after a server restart, but does not retry an interrupted query", async () => {
  expectSuccess(await runQuery("SELECT 1"));
  await fixture.server.restart();
  expectSuccess(await runQuery("SELECT 2"));

  const client = startSlowQuery();
  await waitForSlowQueryStart();
  await fixture.server.runSql(
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'",
  );
  expect(JSON.parse((await client.result).stdout).error).toBe("unreachable");
  expectSuccess(await runQuery("SELECT 3"));
});

test("a session is reused after errors, with no open transaction", async () => {
  const getBackendPid = () => fixture.penstock.queryRows("db", "SELECT pg_backend_pid()");
  const first = await getBackendPid();
  await runQuery("SELECT nothing");
  await runQuery("SELECT 1 / (g - 5) FROM generate_series(1, 9) g");
  expect(await getBackendPid()).toEqual(first);
  const statesSql =
    "SELECT DISTINCT state FROM pg_stat_activity WHERE application_name = 'penstock'";
  await waitUntil("the rollback", async () => (await fixture.server.runSql(statesSql)) === "idle");
});

test("leaves PgBouncer's server session state unchanged", async () => {
  const port = await fixture.server.startPgBouncer(1);
  const runPooledSql = (sql: string) => fixture.server.runSql(sql, "postgres", port);
  const sessionSql = `SELECT pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements),
    string_agg(name || setting, ',' ORDER BY name) FROM pg_settings`;
  const initialSession = await runPooledSql(sessionSql);
  await fixture.penstock.addConnection(
    "pooled",
    "pg",
    { ...fixture.server.getSettings(), port },
    fixture.server.password,
  );
  for (const sql of ["TABLE item", "TABLE item", "SELECT nothing"]) {
    await fixture.penstock.runQuery("pooled", sql);
  }
  expect(await runPooledSql(sessionSql)).toBe(initialSession);
  expect(await runPooledSql("CREATE TABLE note AS SELECT 1; TABLE note")).toBe("1");
});

test("a call that waits for PgBouncer's server session times out, and never runs", async () => {
  const port = await fixture.server.startPgBouncer(1);
  await fixture.penstock.addConnection(
    "busy",
    "pg",
    { ...fixture.server.getSettings(), port },
    fixture.server.password,
  );
  await Promise.all([1, 2].map(() => fixture.penstock.runQuery("busy", "SELECT pg_sleep(0.5)")));
  const client = startSlowQuery("busy");
  await waitForSlowQueryStart();
  const queuedResult = await fixture.penstock.runQuery("busy", "SELECT 'never ran'", [
    "--timeout",
    "0.5",
  ]);
  expect(queuedResult.error).toBe("timeout");
  client.kill();
  expectSuccess(await fixture.penstock.runQuery("busy", "SELECT 1"));
  expect(fixture.server.getLog()).not.toContain("never ran");
});

test("test warns about a privileged role, but not about the documented reader role", async () => {
  const getWarnings = async (name: string) =>
    expectSuccess(await fixture.penstock.runConnectionCli(["test", name])).warnings;
  const [statements] = findCodeBlocks("docs/connectors/postgresql.md", "sql");
  await fixture.server.runSql(statements.replaceAll("DATABASE shop", "DATABASE postgres"));
  await fixture.penstock.addConnection(
    "reader",
    "pg",
    { ...fixture.server.getSettings(), user: "reader" },
    "change me",
  );
  expect(await getWarnings("reader")).toEqual([]);
  expect(expectSuccess(await fixture.penstock.runQuery("reader", "TABLE item")).row_count).toBe(
    100,
  );

  await addRole("writer", "GRANT UPDATE ON item TO writer");
  await addRole("filer", "GRANT pg_read_server_files TO filer");
  expect(await getWarnings("db")).toEqual([expect.stringContaining("superuser")]);
  expect(await getWarnings("writer")).toEqual([expect.stringContaining("can write to 1 table")]);
  expect(await getWarnings("filer")).toEqual([expect.stringContaining("pg_read_server_files")]);
});

test("a password with special characters authenticates, and is never exposed", async () => {
  const password = "a@b:/#?%41+ '\\é";
  await addRole("marked", "", password);
  const { penstock, server } = fixture;
  const results = [expectSuccess(await penstock.runConnectionCli(["test", "marked"]))];
  for (const wrongSettings of [
    { user: "nobody" },
    { database: "host=x" },
    { port: await findFreePort() },
  ]) {
    const name = `wrong_${Object.keys(wrongSettings)}`;
    await penstock.addConnection(
      name,
      "pg",
      { ...server.getSettings(), user: "marked", ...wrongSettings },
      password,
    );
    results.push(await penstock.runQuery(name, "SELECT 1"));
    expectSuccess(await runQuery("SELECT 1"));
  }
  expect(results.slice(1).map(({ step }) => step)).toEqual(["login", "database", "port"]);
  expect(containsSecret(JSON.stringify(results), password)).toBe(false);
  expect(findFilesWithSecret(penstock.workspace, password)).toEqual([]);
});

test("ignores libpq's environment variables and configuration files", async () => {
  const { server } = fixture;
  const penstock = await Penstock.create({
    PGPASSWORD: server.password,
    PGSERVICE: "absent",
    PGSSLMODE: "require",
    PGOPTIONS: "-c work_mem=77MB",
    PGTZ: "Asia/Tokyo",
    PGTARGETSESSIONATTRS: "standby",
  });
  onTestFinished(() => penstock.dispose());
  const home = penstock.env.HOME;
  writeFileSync(join(home, ".pgpass"), `*:*:*:*:${server.password}\n`, { mode: 0o600 });
  mkdirSync(join(home, ".postgresql"));
  writeFileSync(join(home, ".postgresql/root.crt"), "not a certificate");

  await penstock.addConnection("bare", "pg", server.getSettings());
  expect((await penstock.runConnectionCli(["test", "bare"])).error).toBe("auth_failed");
  await penstock.addConnection("db", "pg", server.getSettings(), undefined, [
    "--secret-env",
    "PGPASSWORD",
  ]);
  const settings = "SELECT current_setting('work_mem') || ' ' || current_setting('TimeZone') AS v";
  expect(await penstock.queryRows("db", settings)).toEqual([{ v: await server.runSql(settings) }]);
});

test("16 concurrent queries and reads of their relations complete during a long import", async () => {
  const { penstock } = fixture;
  const client = startSlowQuery();
  await waitForSlowQueryStart();
  const queryAndCount = async (_: unknown, index: number) => {
    const limit = 1 + (index % 4);
    const file = `connections/db/queries/first_${limit}.sql`;
    const { relation_name } = expectSuccess(
      await penstock.runConnectionCli(["query", "db", "--file", file]),
    );
    const counts = await penstock.queryRows("DUCKDB", `SELECT count(*) AS n FROM ${relation_name}`);
    expect(counts).toEqual([{ n: limit }]);
  };
  for (const limit of [1, 2, 3, 4]) {
    penstock.writeFile(`connections/db/queries/first_${limit}.sql`, `TABLE item LIMIT ${limit}`);
  }
  await Promise.all(Array.from({ length: 16 }, queryAndCount));
  expect(await countSlowQueries(fixture.server)).toBe(1);
  client.kill();
  await waitForSlowQueryEnd();
});

test("invalid input reports its cause, and leaves the relation unchanged", async () => {
  const { penstock, server } = fixture;
  const file = penstock.writeFile("connections/db/queries/kept.sql", "TABLE item");
  const runQueryCommand = (...flags: string[]) =>
    penstock.runConnectionCli(["query", "db", ...flags]);
  expectSuccess(await runQueryCommand("--file", file));
  for (const [flags, error, cause] of [
    [["--file", "absent.sql"], "file_not_found", "absent.sql"],
    [["--file", penstock.writeFile("q.txt", "SELECT 1")], "invalid_input", ".sql"],
    [["--file", penstock.writeFile("q.json", '{"sql": ')], "invalid_input", "JSON"],
    [["--file", penstock.writeFile("key.json", '{"query": "x"}')], "invalid_input", "sql"],
    [["--file", penstock.writeFile("open.sql", "\nSELECT 'a")], "query_failed", "line 2"],
    [["--file", penstock.writeFile("none.sql", "SELECT FROM item")], "query_failed", "no columns"],
    [["--file", "../outside.sql"], "path_outside_workspace", "outside"],
  ] as const) {
    const failure = await runQueryCommand(...flags);
    expect([failure.error, failure.message]).toEqual([error, expect.stringContaining(cause)]);
  }
  await server.stop();
  expect(await runQueryCommand("--file", file)).toMatchObject({
    error: "unreachable",
    step: "port",
  });
  await server.start();
  expect(await penstock.queryRows("DUCKDB", "SELECT count(*) AS n FROM db_kept")).toEqual([
    { n: 100 },
  ]);
});

test("cells of 1 MB stream within bounded memory", async () => {
  expectSuccess(await fixture.penstock.runPenstockCli(["stop"]));
  const result = expectSuccess(
    await runQuery("SELECT repeat(md5(g::text), 31250) FROM generate_series(1, 400) g"),
  );
  expect(result.row_count).toBe(400);
  const status = readFileSync(`/proc/${await getBrokerPid()}/status`, "utf8");
  if (!isSanitizedBuild)
    expect(Number(status.match(/VmHWM:\s*(\d+)/)![1]) / 1024).toBeLessThan(256);
});

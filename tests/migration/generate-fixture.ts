// Writes version-1.tar.gz: a home and two workspaces, as commit 7d67af2 stores them.
//
//   PENSTOCK_BUILD=<a build of that commit> node tests/migration/generate-fixture.ts
import assert from "node:assert";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { ConsoleClient } from "../support/console.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, waitUntil } from "../support/processes.ts";
import { getBrokerPid, findEnginePid, runQueryFile } from "../support/results.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { executeSqlite } from "../support/sqlite.ts";
import { archivePath, recordedRoot } from "./fixture.ts";

const cron = createPrivateCron();
const redis = await RedisServer.start();
const penstock = new Penstock({ ...cron.env, PENSTOCK_HOME: join(recordedRoot, "home") });
penstock.workspace = join(recordedRoot, "main");
const runOperator = async (...args: string[]) => expectSuccess(await penstock.runPenstockCli(args));
const runQuery = async (connection: string, name: string, sql: string, flags: string[] = []) =>
  expectSuccess(await runQueryFile(penstock, connection, `scripts/${name}.sql`, sql, flags));

mkdirSync(recordedRoot);
try {
  await runOperator("init", penstock.workspace);
  await runOperator("workspaces", "edit", "main", "--quota", "2GiB", "--network", "on");
  await ConsoleClient.signInWithLink(await runOperator("users", "add", "ada"));
  await runOperator("workspaces", "create", "managed", "--owner", "ada");
  const { token } = await runOperator("tokens", "create", "--workspace", "managed");

  const path = executeSqlite(
    join(recordedRoot, "shop.sqlite"),
    `CREATE TABLE orders (region_id INTEGER, total INTEGER);
     INSERT INTO orders VALUES (1, 10), (1, 15), (2, 9007199254740993)`,
  );
  await penstock.addConnection("shop", "sqlite", { path });
  await penstock.addConnection("cache", "redis", redis.settings, redis.password, [
    "--secret-store",
    "file",
  ]);
  expectSuccess(
    await penstock.runConnectionCli([
      "edit-context",
      "shop",
      penstock.writeFile("rules.md", "In cents.\n"),
    ]),
  );

  await runQuery("shop", "sales", "SELECT region_id, sum(total) AS total FROM orders GROUP BY 1");
  await runQuery("shop", "one", "SELECT total FROM orders WHERE region_id = {{ id }}", [
    "--params-json",
    '{"id": 2}',
  ]);
  assert(!(await runQueryFile(penstock, "shop", "scripts/failed.sql", "SELECT missing")).success);
  penstock.writeFile("data/uploads/regions.csv", "region_id,region\n1,North\n2,South\n");
  await runQuery(
    "DUCKDB",
    "report",
    `SELECT region, total, INTERVAL 3 DAY AS delay
     FROM shop_sales JOIN 'data/uploads/regions.csv' USING (region_id) ORDER BY region`,
    ["--as", "report"],
  );
  await runQuery(
    "DUCKDB",
    "objects",
    `CREATE TABLE notes AS SELECT 'checkpointed' AS note;
     CREATE MACRO twice(n) AS 2 * n;
     CREATE VIEW doubled AS SELECT region, twice(total) AS total FROM report`,
  );
  const managedQuery =
    "echo 'SELECT 7 AS n' > q.sql; connection query DUCKDB --file q.sql --as own";
  await runOperator("shell", "--workspace", "managed", "-c", managedQuery);
  const { stdout_path } = await runOperator("shell", "--workspace", "main", "-c", "seq 7000");
  const crontab = penstock.writeFile("crontab", "@daily echo from the job\n");
  const [job] = expectSuccess(await penstock.runConnectionCli(["crontab", crontab])).jobs;
  expectSuccess(await penstock.runConnectionCli(["jobs", "run", job.id]));

  // The last row stays in DuckDB's write-ahead log, since the engine is killed.
  await runOperator("stop");
  await runQuery("DUCKDB", "insert", "INSERT INTO notes VALUES ('in the log')");
  process.kill(await getBrokerPid(penstock), "SIGKILL");
  await waitUntil("the engine to exit", () => findEnginePid(penstock) === undefined);
  assert(readFileSync(join(penstock.workspace, ".penstock/engine/workspace.duckdb.wal")).length);

  const catalog = new DatabaseSync(join(recordedRoot, "home/catalog.sqlite"));
  assert.equal(catalog.prepare("PRAGMA user_version").get()!.user_version, 1);
  catalog.close();
  const metadata = { createdAt: Date.now(), token, cachePath: stdout_path };
  writeFileSync(join(recordedRoot, "facts.json"), JSON.stringify(metadata));
  await runChecked([
    ...["tar", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-czf", archivePath],
    ...["run", "broker.log", "web-port", "keyring-bus"].map((name) => `--exclude=home/${name}`),
    ...["-C", recordedRoot, "facts.json", "home", "main", "shop.sqlite"],
  ]);
} finally {
  await penstock.dispose();
  await redis.stop();
  cron.dispose();
  rmSync(recordedRoot, { recursive: true });
}

import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath } from "../support/processes.ts";
import { MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { RedisServer } from "../support/servers/redis.ts";

test("one DUCKDB query joins PostgreSQL, MySQL, SQLite and Redis", async () => {
  const penstock = await Penstock.create();
  onTestFinished(() => penstock.dispose());
  const postgres = await Postgres.create();
  onTestFinished(() => postgres.dispose());
  const mysql = await MysqlServer.start("mysql");
  onTestFinished(() => mysql.stop());
  const redis = await RedisServer.start();
  onTestFinished(() => redis.stop());

  const path = join(penstock.root, "regions.sqlite");
  await postgres.runSql(`CREATE TABLE customer (id bigint, name text, region int);
    INSERT INTO customer VALUES (9007199254740993, 'Żaneta', 1), (9007199254740992, 'Omar', 2)`);
  await mysql.runSql(`CREATE TABLE sale (customer BIGINT UNSIGNED, total DECIMAL(9,2));
    INSERT INTO sale VALUES (9007199254740993, 0.1), (9007199254740993, 0.2), (9007199254740992, 5)`);
  await runChecked([getToolPath("servers", "bin/sqlite3"), path], {
    input: "CREATE TABLE region (id, name); INSERT INTO region VALUES (1, 'north'), (2, 'south')",
  });
  await redis.runCommands("ZADD visits 12 9007199254740993 3 9007199254740992");

  await penstock.addConnection("crm", "pg", postgres.getSettings(), postgres.password);
  await penstock.addConnection("shop", "mysql", mysql.settings, mysql.password);
  await penstock.addConnection("geo", "sqlite", { path });
  await penstock.addConnection("cache", "redis", redis.settings, redis.password);
  expectSuccess(await penstock.runQuery("crm", "TABLE customer", ["--as", "customers"]));
  expectSuccess(await penstock.runQuery("shop", "SELECT * FROM sale", ["--as", "sales"]));
  expectSuccess(await penstock.runQuery("geo", "SELECT * FROM region", ["--as", "regions"]));
  expectSuccess(
    await penstock.runQuery("cache", { command: ["ZSCAN", "visits", 0] }, ["--as", "visits"]),
  );

  const reportSql = `SELECT c.name, r.name AS region, v.score AS visits, sum(s.total) AS spent
    FROM customers c JOIN sales s ON s.customer = c.id JOIN regions r ON r.id = c.region
    JOIN visits v ON v.member::BIGINT = c.id GROUP BY ALL ORDER BY spent`;
  expect(await penstock.queryRows("DUCKDB", reportSql)).toEqual([
    { name: "Żaneta", region: "north", visits: 12, spent: 0.3 },
    { name: "Omar", region: "south", visits: 3, spent: 5 },
  ]);
});

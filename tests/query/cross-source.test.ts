import { expect, onTestFinished, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runQueryFile } from "../support/results.ts";
import { MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { createWorkbook } from "../support/workbook.ts";

const reportSql = `SELECT region, sum(total) AS total, sum(total) - target AS ahead
  FROM shop_orders JOIN crm_customers USING (customer) JOIN 'data/targets.xlsx' USING (region)
  GROUP BY region, target ORDER BY region`;

const createTargetsWorkbook = (northTarget: number) =>
  createWorkbook([
    ["region", "target"],
    ["north", northTarget],
    ["south", 5],
  ]);

test("one command refreshes a report over PostgreSQL, MySQL and a workbook", async () => {
  const postgres = await Postgres.create();
  onTestFinished(() => postgres.dispose());
  const mysql = await MysqlServer.start("mariadb");
  onTestFinished(() => mysql.stop());
  await postgres.runSql(`CREATE TABLE orders (customer int, total numeric(8,2));
    INSERT INTO orders VALUES (1, 10.10), (2, 20.20)`);
  await mysql.runSql(`CREATE TABLE customers (customer int, region text);
    INSERT INTO customers VALUES (1, 'north'), (2, 'north')`);

  async function buildReportInNewWorkspace(northTarget: number) {
    const penstock = await Penstock.create();
    onTestFinished(() => penstock.dispose());
    await penstock.addConnection("shop", "pg", postgres.getSettings(), postgres.password);
    await penstock.addConnection("crm", "mysql", mysql.settings, mysql.password);
    penstock.writeFile("data/targets.xlsx", createTargetsWorkbook(northTarget));
    expectSuccess(await runQueryFile(penstock, "shop", "orders.sql", "SELECT * FROM orders"));
    expectSuccess(await runQueryFile(penstock, "crm", "customers.sql", "SELECT * FROM customers"));
    const { preview } = expectSuccess(
      await runQueryFile(penstock, "DUCKDB", "report.sql", reportSql),
    );
    return { penstock, rows: JSON.parse(preview) };
  }

  const { penstock, rows } = await buildReportInNewWorkspace(30);
  expect(rows).toEqual([{ region: "north", total: 30.3, ahead: 0.3 }]);
  expect(
    expectSuccess(await penstock.runConnectionCli(["lineage", "duckdb_report"])),
  ).toMatchObject({
    complete: true,
    tree: {
      inputs: [
        { name: "shop_orders", connection: "shop", query_file: "orders.sql" },
        { name: "crm_customers", connection: "crm", query_file: "customers.sql" },
        { name: "data/targets.xlsx", kind: "file" },
      ],
    },
  });

  await postgres.runSql("INSERT INTO orders VALUES (1, 0.01)");
  await mysql.runSql("UPDATE customers SET region = 'south' WHERE customer = 2");
  penstock.writeFile("data/targets.xlsx", createTargetsWorkbook(10));
  expectSuccess(await penstock.runConnectionCli(["refresh", "duckdb_report"]));
  const refreshedRows = await penstock.queryRows("DUCKDB", "FROM duckdb_report");
  expect(refreshedRows).toEqual([
    { region: "north", total: 10.11, ahead: 0.11 },
    { region: "south", total: 20.2, ahead: 15.2 },
  ]);
  expect(refreshedRows).toEqual((await buildReportInNewWorkspace(10)).rows);
});

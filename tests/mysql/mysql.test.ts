import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { flavors, MysqlServer } from "../support/servers/mysql.ts";
import { defineGuardTests } from "./guard.ts";
import { defineValueTests } from "./values.ts";

const flags = [
  "--character-set-server=latin1",
  "--default-time-zone=+09:00",
  "--max-allowed-packet=64M",
];

describe.each(flavors)("%s", (flavor) => {
  let server: MysqlServer;
  let penstock: Penstock;

  beforeAll(async () => {
    server = await MysqlServer.start(flavor, { flags });
    const items = Array.from({ length: 100 }, (_, i) => `(${i + 1}, 'item ${i + 1}', ${i % 7})`);
    await server.runSql(`CREATE TABLE item (id INT PRIMARY KEY, label VARCHAR(40), qty INT);
      INSERT INTO item VALUES ${items}`);
    penstock = await Penstock.create({ TZ: "America/Denver" });
    await penstock.addConnection("db", flavor, server.settings, server.password);
  });
  afterAll(async () => {
    await penstock?.dispose();
    await server?.stop();
  });

  describe("values", () => defineValueTests(() => ({ server, penstock })));
  describe("guard", () => defineGuardTests(flavor, () => ({ server, penstock })));

  test("the server receives the text unchanged, after the run id", async () => {
    const text = "WITH a AS (SELECT * FROM item) SELECT * FROM a ORDER BY id LIMIT 20, 30 -- end";
    await server.runSql("SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1");
    const result = expectSuccess(await penstock.runQuery("db", text));
    await server.runSql("SET GLOBAL general_log = 0");
    expect([result.row_count, JSON.parse(result.preview).map((row) => row.id)]).toEqual([
      30,
      [21, 22, 23, 24, 25, 26, 27, 28, 29, 30],
    ]);
    const executedSql = "SELECT argument FROM mysql.general_log WHERE command_type = 'Execute'";
    expect(await server.runSql(executedSql)).toBe(`/* penstock_run=${result.run_id} */ ${text}`);
  });

  test("describe returns keys, comments, exact types, views and other databases", async () => {
    await server.runSql(`CREATE DATABASE \`other db\`; USE \`other db\`;
      CREATE TABLE \`Order.Line\` (id BIGINT UNSIGNED PRIMARY KEY, item_id INT NOT NULL,
        price DECIMAL(9,2) COMMENT 'Netto, in €', FOREIGN KEY (item_id) REFERENCES shop.item (id)
      ) COMMENT 'Lines';
      CREATE VIEW prices AS SELECT price FROM \`Order.Line\``);
    const runDescribe = (...args: string[]) =>
      penstock.runConnectionCli(["describe", "db", ...args]);
    expect((await runDescribe()).databases).toEqual(["other db", "shop"]);
    expect((await runDescribe("--database", "other db")).tables).toEqual([
      { name: "other db.Order.Line", kind: "table", row_estimate: 0, comment: "Lines" },
      { name: "other db.prices", kind: "view" },
    ]);
    for (const table of ["Order.Line", "other db.Order.Line"]) {
      expect((await runDescribe("--database", "other db", "--table", table)).columns).toMatchObject(
        [
          { name: "id", type: expect.stringMatching(/^bigint.* unsigned$/), primary_key: true },
          { name: "item_id", nullable: false, references: "shop.item.id" },
          { name: "price", type: "decimal(9,2)", nullable: true, comment: "Netto, in €" },
        ],
      );
    }
    expect((await runDescribe("--database", "it's\\")).error).toBe("not_found");
  });

  test("authenticates with caching_sha2_password or ed25519, and a password with special characters", async () => {
    const password = "a@b:/#?%41+ '\\é";
    const quotedPassword = `'${password.replace(/['\\]/g, "\\$&")}'`;
    await server.runSql(
      flavor === "mysql"
        ? `CREATE USER reader IDENTIFIED WITH caching_sha2_password BY ${quotedPassword}`
        : `INSTALL SONAME 'auth_ed25519'; CREATE USER reader IDENTIFIED VIA ed25519 USING PASSWORD(${quotedPassword})`,
    );
    await server.runSql("GRANT SELECT, SHOW VIEW ON shop.* TO reader");
    const url = `mysql://reader:${encodeURIComponent(password)}@127.0.0.1:${server.port}/shop`;
    const addResult = await penstock.addConnection("reader", "mysql", {}, password, ["--url", url]);
    expect(JSON.stringify(addResult)).not.toContain("a%40b");
    const testResult = expectSuccess(await penstock.runConnectionCli(["test", "reader"]));
    expect(testResult.message).toMatch(new RegExp(`${flavor} \\d.* as reader`, "i"));
    expect(testResult.warnings ?? []).toEqual([]);
    expect(expectSuccess(await penstock.runConnectionCli(["test", "db"])).warnings.join()).toMatch(
      /privileged/,
    );
  });

  test("loads the authentication plugin from the install directory", async () => {
    const pid = await getBrokerPid(penstock);
    expect(readFileSync(`/proc/${pid}/maps`, "utf8")).toMatch(/libexec\/penstock\/mariadb\/.*\.so/);
  });

  test("an option file is not read", async () => {
    const otherPenstock = await Penstock.create({ MYSQL_PWD: server.password });
    try {
      otherPenstock.writeFile("../user/.my.cnf", `[client]\npassword=${server.password}\n`);
      await otherPenstock.addConnection("db", "mysql", server.settings);
      expect((await otherPenstock.runConnectionCli(["test", "db"])).success).toBe(false);
    } finally {
      await otherPenstock.dispose();
    }
  });

  test("a timeout fails a SLEEP, which the server-side limit would report as a success", async () => {
    const result = await penstock.runQuery("db", "SELECT SLEEP(600) AS nap", ["--timeout", "1"]);
    expect(result.error).toBe("timeout");
    const countSleepingSql =
      "SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'admin' AND info LIKE '%SLEEP%'";
    await waitUntil(
      "the query to end",
      async () => (await server.runSql(countSleepingSql)) === "0",
    );
  });
});

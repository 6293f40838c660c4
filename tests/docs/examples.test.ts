import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import {
  runBash,
  findCodeBlocks,
  runPageExamples,
  documentationPages,
  type PageRunOptions,
} from "../support/documentation.ts";
import { connectMcp } from "../support/mcp.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { makeCertificates } from "../support/servers/certificates.ts";
import { createPrivateCron } from "../support/servers/cron.ts";
import { MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { RedisServer } from "../support/servers/redis.ts";
import { SshServer } from "../support/servers/ssh.ts";
import { executeSqlite } from "../support/sqlite.ts";
import { buildWorkbookParts, createZip } from "../support/workbook.ts";

// `make` is what runs this test, and a test must not change the user's service manager. `serve`
// would bind a fixed port and never return; tests/console/serve.test.ts covers it.
const skippedCommands = /^((\w+=\S+ )?make|systemctl|loginctl|penstock serve) .*/gm;

const cron = createPrivateCron();
let postgres: Postgres;
beforeAll(async () => {
  postgres = await Postgres.create();
  await postgres.runSql("CREATE DATABASE shop");
  await postgres.runSql(
    `CREATE TABLE orders AS
     SELECT 1 + n % 2 AS region_id, (ARRAY['EU', 'JP'])[1 + n % 2] AS region, n * 1.5 AS total,
       DATE '2031-01-01' AS placed_on, DATE '2031-01-01' + 3 * n AS shipped_on, '' AS customer_email
     FROM generate_series(1, 4) n;
     ${findCodeBlocks("docs/connectors/postgresql.md", "sql")}`,
    "shop",
  );
});
afterAll(async () => {
  await postgres.dispose();
  cron.dispose();
});

let penstock: Penstock;
beforeEach(() => {
  penstock = new Penstock(cron.env);
  penstock.workspace = join(penstock.env.HOME, "analysis");
  mkdirSync(penstock.workspace);
});
afterEach(() => penstock.dispose());

const runPage = (page: string, { transformScript = String, ...options }: PageRunOptions = {}) =>
  runPageExamples(penstock, page, {
    secret: "change me",
    transformScript: (script) =>
      transformScript(script.replace(skippedCommands, "")).replace(
        /db\.(example\.com|internal)(:5432)?/,
        `127.0.0.1:${postgres.port}`,
      ),
    ...options,
  });
const createReplacer = (pattern: string | RegExp, replacement: string) => (script: string) =>
  script.replace(pattern, replacement);
const initWorkspace = async () =>
  expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace]));
const readRelation = (relation: string) =>
  penstock.queryRows("DUCKDB", `FROM ${relation} ORDER BY ALL`);
const expectConnectionWorks = async (name: string) =>
  expectSuccess(await penstock.runConnectionCli(["test", name]));
const reportRows = [
  { region: "North", total: 9 },
  { region: "South", total: 6 },
];

/** Runs README.md and then `page`, since most pages depend on the state that the README creates. */
async function runPageAfterReadme(page: string, options?: PageRunOptions) {
  await runPage("README.md");
  return runPage(page, options);
}

/** The setup and the assertions of each page that needs more than `runPageAfterReadme`. */
const pageTests: Record<string, (page: string) => Promise<unknown>> = {
  async "README.md"(page) {
    await runPage(page);
    expect(await readRelation("'artifacts/report.xlsx'")).toEqual(reportRows);
  },
  async "docs/backup.md"(page) {
    penstock.env.PENSTOCK_HOME = join(penstock.env.HOME, ".local/share/penstock");
    await runPageAfterReadme(page, { cwd: penstock.root });
    for (const directory of [penstock.env.PENSTOCK_HOME, penstock.workspace]) {
      rmSync(directory, { recursive: true });
    }
    await runBash(penstock, "tar -xzf penstock-backup.tar.gz -C ~", penstock.root);
    expect(await readRelation("report")).toEqual(reportRows);
    await expectConnectionWorks("shop");
  },
  async "docs/cli.md"(page) {
    await initWorkspace();
    await runPage(page);
    expect(await penstock.runQuery("shpo", "SELECT 1")).toEqual(
      JSON.parse(findCodeBlocks(page, "json")[0]),
    );
  },
  async "docs/duckdb.md"(page) {
    await runPageAfterReadme(page);
    expect(await readRelation("duckdb_by_region")).toEqual(reportRows);
  },
  async "docs/files.md"(page) {
    await runPageAfterReadme(page);
    penstock.writeFile("data/uploads/sales.csv", "n\n1\n");
    penstock.writeFile("data/downloads/days/1.csv.gz", gzipSync("n\n1\n"));
    for (const name of ["a", "b"]) penstock.writeFile(`data/${name}.jsonl`, '{"n": 1}\n');
    const Q1 = [["Plan"], [], [], [null, "n"], [null, 1]];
    penstock.writeFile("data/uploads/plan.xlsx", createZip(buildWorkbookParts({ Q1 })));
    expect(await penstock.queryRows("DUCKDB", findCodeBlocks(page, "sql")[0])).toMatchObject([
      { name: "Q1" },
    ]);
  },
  async "docs/mcp.md"(page) {
    const id = `"$(penstock tokens list --json | grep -oE 'tok_[0-9a-f]+')"`;
    await runPageAfterReadme(page, { transformScript: createReplacer(/ ID$/m, ` ${id}`) });
    expectSuccess(
      await penstock.runPenstockCli(["workspaces", "edit", "analysis", "--name", "main"]),
    );
    const mcp = await connectMcp(penstock);
    const envelope = await mcp.callTool("db", JSON.parse(findCodeBlocks(page, "json")[0]));
    await mcp.close();
    expect(envelope.rows).toEqual([{ n: 42 }]);
  },
  async "docs/network.md"(page) {
    const ssh = await SshServer.start();
    onTestFinished(() => ssh.stop());
    await initWorkspace();
    penstock.writeFile("tunnel_key", ssh.privateKey);
    const tunnelArgs = `127.0.0.1 --set ssh_port=${ssh.port} --set ssh_user=${ssh.user}`;
    await runPage(page, {
      transformScript: createReplacer(/bastion\S+ --set ssh_user=\w+/, tunnelArgs),
    });
    await expectConnectionWorks("shop");
    expect(ssh.getLog()).toContain("Accepted publickey");
  },
  async "docs/parameters.md"(page) {
    expect(await runPageAfterReadme(page)).toContain("2 rows in shop_recent");
  },
  async "docs/results.md"(page) {
    await runPageAfterReadme(page);
    const [command, ...tree] = findCodeBlocks(page, "text")[0].split("\n");
    const output = await runBash(penstock, command.replace("$ ", ""));
    expect(output.replace(/\w+ old/g, "3h old")).toBe(tree.join("\n"));
  },
  async "docs/sandbox.md"(page) {
    const transformScript = createReplacer(/^penstock shell +#/, "penstock shell <<<exit #");
    await cron.runWithDaemon(() => runPageAfterReadme(page, { transformScript }));
  },
  async "docs/scheduling.md"(page) {
    await runPageAfterReadme(page, {
      transformScript: createReplacer(/^crontab [^]*/, "penstock shell <<'PAGE'\nset -e\n$&PAGE"),
    });
    const [queryJob] = expectSuccess(await penstock.runConnectionCli(["jobs"])).jobs;
    expectSuccess(await penstock.runConnectionCli(["jobs", "run", queryJob.id]));
  },
  async "docs/connectors/mysql.md"(page) {
    const { valid } = await makeCertificates(penstock.root);
    const server = await MysqlServer.start("mariadb", { tls: valid });
    onTestFinished(() => server.stop());
    await server.runSql(findCodeBlocks(page, "sql")[0]);
    await initWorkspace();
    const transformScript = createReplacer("db.example.com", `127.0.0.1:${server.port}`);
    await runPage(page, { transformScript, secret: "a long password" });
    expect((await expectConnectionWorks("shop")).warnings).toEqual([]);
  },
  async "docs/connectors/postgresql.md"(page) {
    await initWorkspace();
    await runPage(page);
  },
  async "docs/connectors/redis.md"(page) {
    const server = await RedisServer.start();
    onTestFinished(() => server.stop());
    await server.runCommands(`${findCodeBlocks(page, "redis")}SELECT 2\nSET user:1 Ada\n`);
    await initWorkspace();
    const transformScript = createReplacer(
      /rediss(:\S+@)\S+:6380/,
      `redis$1127.0.0.1:${server.port}`,
    );
    expect(await runPage(page, { transformScript, secret: "a-long-password" })).toContain("user:1");
  },
  async "docs/connectors/sqlite.md"(page) {
    const path = executeSqlite(join(penstock.root, "shop.db"), "CREATE TABLE t(n)");
    await initWorkspace();
    await runPage(page, { transformScript: createReplacer("/srv/data/shop.db", path) });
    await expectConnectionWorks("shop");
  },
  async "docs/connectors/storage.md"(page) {
    await initWorkspace();
    await runPage(page);
    const copiedText = readFileSync(join(penstock.env.HOME, "reports/copies/targets.csv"), "utf8");
    expect(copiedText).toContain("north,100");
    await runBash(
      penstock,
      "mkdir -p ~/reports/sales/2031/q1; cd $_; printf 'a;b\\n1;2\\n' > jan.csv",
    );
    const file = penstock.writeFile("sales.yaml", findCodeBlocks(page, "yaml")[0]);
    const queryArgs = ["query", "reports", "--file", file, "--params-json", '{"year": 2031}'];
    expect(JSON.parse(expectSuccess(await penstock.runConnectionCli(queryArgs)).preview)).toEqual([
      { a: 1, b: 2, filename: "sales/2031/q1/jan.csv" },
    ]);
  },
};

/**
 * Runs only the `connections add` commands of a hosted service's page, which validate the settings
 * without contacting the service. tests/trino runs the rest of Trino's page.
 */
async function runAddCommandsOnly(page: string) {
  await initWorkspace();
  const transformScript = (script: string) =>
    (script.match(/^penstock connections add .*/gm) ?? []).join("\n").replace(/ < \S+/g, "");
  await runPage(page, { transformScript });
  expect(
    expectSuccess(await penstock.runPenstockCli(["connections", "list"])).count,
  ).toBeGreaterThan(0);
}

const hasCommands = (page: string) =>
  findCodeBlocks(page, "sh").join("").replace(skippedCommands, "").trim();

test.each(documentationPages.filter(hasCommands))("the examples of %s work", async (page) => {
  await (
    pageTests[page] ??
    (page.startsWith("docs/connectors/") ? runAddCommandsOnly : runPageAfterReadme)
  )(page);
});

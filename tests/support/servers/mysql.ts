import { cpSync, existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { buildDirectory } from "../penstock.ts";
import {
  getDebianEnvironment,
  findFreePort,
  runChecked,
  createTempDirectory,
  type RunningProcess,
  startServer,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../processes.ts";
import type { TlsIdentity } from "./certificates.ts";

export type Flavor = "mysql" | "mariadb";
export const flavors: Flavor[] = ["mysql", "mariadb"];

/** `timeZone` is the TZ variable of the server's process. */
type Options = { tls?: TlsIdentity & { ca?: string }; flags?: string[]; timeZone?: string };

const lowMemoryFlags = [
  "--innodb-buffer-pool-size=16M",
  "--innodb-flush-log-at-trx-commit=0",
  "--innodb-doublewrite=0",
  "--innodb-use-native-aio=0",
  "--performance-schema=0",
  ...(process.getuid?.() === 0 ? ["--user=root"] : []),
];

const programs = {
  mysql: {
    toolSet: "servers",
    buildServerCommand: () => [
      ...[getToolPath("servers", "bin/mysqld"), "--no-defaults", ...lowMemoryFlags],
      ...["--innodb-redo-log-capacity=8M", "--skip-log-bin", "--mysqlx=0"],
      "--auto-generate-certs=0",
    ],
    buildInitCommand: (directory: string) => [
      ...programs.mysql.buildServerCommand(),
      ...["--initialize-insecure", `--datadir=${directory}`],
    ],
    getEnvironment: () => ({}),
  },
  mariadb: {
    toolSet: "debian",
    buildServerCommand: () => [
      ...[getToolPath("debian", "usr/sbin/mariadbd"), "--no-defaults", ...lowMemoryFlags],
      ...[`--basedir=${getToolPath("debian", "usr")}`, "--innodb-log-file-size=8M"],
      `--plugin-dir=${getToolPath("debian", "usr/lib/mysql/plugin")}`,
    ],
    buildInitCommand: (directory: string) => [
      ...[
        getToolPath("debian", "usr/bin/mariadb-install-db"),
        "--no-defaults",
        `--datadir=${directory}`,
      ],
      ...[`--basedir=${getToolPath("debian", "usr")}`, "--auth-root-authentication-method=normal"],
      ...["--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=8M"],
    ],
    getEnvironment: getDebianEnvironment,
  },
} as const;

/**
 * Initializing a data directory takes many seconds, so a template is cached in the build directory.
 */
async function ensureDataTemplate(flavor: Flavor) {
  const { toolSet, buildInitCommand, getEnvironment } = programs[flavor];
  const templateDirectory = join(
    buildDirectory,
    "test-data",
    `${flavor}-${basename(getToolPath(toolSet, "."))}`,
  );
  if (existsSync(templateDirectory)) return templateDirectory;
  mkdirSync(join(buildDirectory, "test-data"), { recursive: true });
  const tempDirectory = mkdtempSync(`${templateDirectory}.`);
  await runChecked(buildInitCommand(tempDirectory), { env: getEnvironment() });
  try {
    renameSync(tempDirectory, templateDirectory);
  } catch (error) {
    // Another test file created the template first.
    if (!existsSync(templateDirectory)) throw error;
    rmSync(tempDirectory, { recursive: true });
  }
  return templateDirectory;
}

/** MySQL or MariaDB on loopback, with the database "shop" and a superuser for Penstock. */
export class MysqlServer {
  readonly directory = createTempDirectory("mysql");
  readonly password = "super-Secret-1";
  flavor: Flavor = "mysql";
  port = 0;
  private process?: RunningProcess;

  static async start(flavor: Flavor, options: Options = {}) {
    const server = Object.assign(new MysqlServer(), { flavor, port: await findFreePort() });
    cpSync(await ensureDataTemplate(flavor), join(server.directory, "data"), { recursive: true });
    await server.restart(options);
    await server.runSql(
      `CREATE DATABASE shop CHARACTER SET utf8mb4;
       CREATE USER admin IDENTIFIED BY '${server.password}';
       GRANT ALL ON *.* TO admin WITH GRANT OPTION`,
      "mysql",
    );
    return server;
  }

  get settings() {
    return { host: "127.0.0.1", port: this.port, database: "shop", user: "admin" };
  }

  /** Returns the command line of MariaDB's client, logged in as root. */
  buildClientCommand(database = "shop") {
    return [
      ...[getToolPath("debian", "usr/bin/mariadb"), "--no-defaults", "--user=root", "--batch"],
      ...[`--socket=${join(this.directory, "socket")}`, "--default-character-set=utf8mb4"],
      ...[`--plugin-dir=${getToolPath("build", "lib/mariadb/plugin")}`, "--skip-ssl"],
      ...["--skip-column-names", "--binary-mode", database],
    ];
  }

  /**
   * Runs `statements` and returns the client's output: one row per line, with tab-separated cells.
   */
  async runSql(statements: string, database = "shop") {
    const output = await runChecked(this.buildClientCommand(database), {
      input: statements,
      env: getDebianEnvironment(),
    });
    return output.replace(/\n$/, "");
  }

  /** Restarts the server with the same port and data directory. */
  async restart({ tls, flags = [], timeZone = "UTC" }: Options = {}) {
    if (this.process) await stopProcess(this.process);
    const { buildServerCommand, getEnvironment } = programs[this.flavor];
    const disableTlsFlag = this.flavor === "mysql" ? "--tls-version=" : "--skip-ssl";
    const command = [
      ...buildServerCommand(),
      ...[
        `--datadir=${join(this.directory, "data")}`,
        `--socket=${join(this.directory, "socket")}`,
      ],
      ...[`--port=${this.port}`, "--bind-address=127.0.0.1", `--tmpdir=${this.directory}`],
      ...["--skip-name-resolve", `--secure-file-priv=${this.directory}`],
      ...(tls ? [`--ssl-cert=${tls.certificate}`, `--ssl-key=${tls.key}`] : [disableTlsFlag]),
      ...(tls?.ca ? [`--ssl-ca=${tls.ca}`] : []),
      ...flags,
    ];
    this.process = await startServer(command, this.port, {
      env: { ...getEnvironment(), TZ: timeZone },
    });
    await waitUntil("the server's socket", () => this.runSql("SELECT 1", "mysql"));
  }

  async stop() {
    if (this.process) await stopProcess(this.process, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true });
  }
}

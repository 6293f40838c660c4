import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  getDebianEnvironment,
  findFreePort,
  runChecked,
  createTempDirectory,
  type RunningProcess,
  startServer,
  stopProcess,
  getToolPath,
  dropRootPrivileges,
  waitUntil,
} from "../processes.ts";

export type PostgresOptions = {
  /** PEM file paths. If they are set, the server offers TLS. */
  tls?: { certificate: string; key: string };
  /** Additional server settings. */
  settings?: Record<string, string>;
};

const getProgramPath = (name: string) => getToolPath("servers", `bin/${name}`);
const env = { PATH: "/usr/bin:/bin", LC_ALL: "C" };

/** A private PostgreSQL server on loopback, whose superuser logs in with a password. */
export class Postgres {
  readonly user = "postgres";
  readonly password = "marker-Pg-7f3a";
  readonly directory = createTempDirectory("postgres");
  readonly dataDirectory = join(this.directory, "data");
  port = 0;
  private server?: RunningProcess;
  private options: PostgresOptions = {};
  private readonly poolers: RunningProcess[] = [];

  static async create(options: PostgresOptions = {}) {
    const postgres = new Postgres();
    const passwordFile = join(postgres.directory, "password");
    writeFileSync(passwordFile, postgres.password);
    await runChecked(
      dropRootPrivileges([
        getProgramPath("initdb"),
        ...["-D", postgres.dataDirectory, "-U", postgres.user, "--pwfile", passwordFile],
        ..."-A scram-sha-256 -E UTF8 --locale C --no-sync --wal-segsize 1".split(" "),
        ..."-c shared_buffers=32MB -c max_connections=60".split(" "),
      ]),
      { env },
    );
    postgres.port = await findFreePort();
    await postgres.start(options);
    return postgres;
  }

  /**
   * Starts the server with the same port and data directory. `options` defaults to the previous
   * ones.
   */
  async start(options = this.options) {
    this.options = options;
    const { tls } = options;
    const settings = {
      listen_addresses: "127.0.0.1",
      port: this.port,
      unix_socket_directories: "",
      fsync: "off",
      ...(tls && { ssl: "on", ssl_cert_file: tls.certificate, ssl_key_file: tls.key }),
      ...options.settings,
    };
    const flags = Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${value}`]);
    const command = dropRootPrivileges([
      getProgramPath("postgres"),
      "-D",
      this.dataDirectory,
      ...flags,
    ]);
    this.server = await startServer(command, this.port, { env });
    await waitUntil("PostgreSQL to be ready", () =>
      this.getLog().includes("ready to accept connections"),
    );
  }

  async stop() {
    if (this.server) await stopProcess(this.server, "SIGINT");
  }

  async restart(options = this.options) {
    await this.stop();
    await this.start(options);
  }

  /** Lets every role log in without a password. */
  async trustLoopback() {
    writeFileSync(join(this.dataDirectory, "pg_hba.conf"), "host all all 127.0.0.1/32 trust\n");
    await this.restart();
  }

  /** Returns the server's log since its last start. */
  getLog() {
    return this.server?.getOutput() ?? "";
  }

  /** Returns the settings of a `pg` connection to this server. */
  getSettings(database = "postgres") {
    return { host: "127.0.0.1", port: this.port, database, user: this.user };
  }

  /** Returns the environment in which PostgreSQL's client programs connect as the superuser. */
  getClientEnvironment(database = "postgres", port = this.port) {
    return {
      ...env,
      HOME: this.directory,
      PGHOST: "127.0.0.1",
      PGPORT: String(port),
      PGUSER: this.user,
      PGPASSWORD: this.password,
      PGDATABASE: database,
      PGCLIENTENCODING: "UTF8",
    };
  }

  /** Runs `sql` in psql as the superuser. Returns one row per line, with `|` between the values. */
  async runSql(sql: string, database = "postgres", port = this.port) {
    const command = [getProgramPath("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1"];
    const output = await runChecked(command, {
      env: this.getClientEnvironment(database, port),
      input: sql,
    });
    return output.replace(/\n$/, "");
  }

  /** Starts PgBouncer in transaction mode in front of this server, and returns its port. */
  async startPgBouncer(poolSize = 1, passwords = { [this.user]: this.password } as object) {
    const port = await findFreePort();
    const directory = join(this.directory, `pgbouncer-${port}`);
    mkdirSync(directory);
    const users = Object.entries(passwords).map(([user, password]) => `"${user}" "${password}"\n`);
    writeFileSync(join(directory, "users"), users.join(""));
    writeFileSync(
      join(directory, "pgbouncer.ini"),
      `[databases]
* = host=127.0.0.1 port=${this.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
pool_mode = transaction
default_pool_size = ${poolSize}
auth_type = scram-sha-256
auth_file = ${directory}/users
`,
    );
    const command = [getToolPath("debian", "usr/sbin/pgbouncer"), join(directory, "pgbouncer.ini")];
    this.poolers.push(
      await startServer(dropRootPrivileges(command), port, { env: getDebianEnvironment() }),
    );
    return port;
  }

  async dispose() {
    for (const pooler of this.poolers) await stopProcess(pooler, "SIGKILL");
    if (this.server) await stopProcess(this.server, "SIGQUIT");
    rmSync(this.directory, { recursive: true, force: true });
  }
}

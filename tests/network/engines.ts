import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Penstock, Settings } from "../support/penstock.ts";
import type { TlsIdentity } from "../support/servers/certificates.ts";
import { type Flavor, MysqlServer } from "../support/servers/mysql.ts";
import { Postgres } from "../support/servers/postgres.ts";
import { RedisServer } from "../support/servers/redis.ts";

/** A running database server, behind the interface that the shared network tests use. */
export type Engine = {
  type: string;
  settings: Settings;
  password: string;
  absentDatabase: string | number;
  /** A query with one row. */
  smallQuery: string | object;
  /** A query with 30,000 rows and about 6 MB. */
  largeQuery: string | object;
  /** Returns true if the server reports Penstock's connection as encrypted. */
  isEncrypted(penstock: Penstock, name: string): Promise<boolean>;
  /** Returns the number of connections that Penstock has open. */
  countConnections(): Promise<number>;
  dropConnections(): Promise<unknown>;
  /** If `tls.ca` is set, the server requires a client certificate. */
  restart(tls?: TlsIdentity & { ca?: string }): Promise<unknown>;
  stop(): Promise<unknown>;
  /** SQL engines only: builds a query that sleeps, which `countSleepingQueries` counts. */
  buildSleepQuery?: (seconds: number) => string;
  countSleepingQueries?: () => Promise<number>;
};

async function startPostgresEngine(): Promise<Engine> {
  const server = await Postgres.create();
  const otherBackendsSql =
    "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";
  return {
    type: "pg",
    settings: server.getSettings(),
    password: server.password,
    absentDatabase: "absent",
    smallQuery: "SELECT 1",
    largeQuery: "SELECT g, repeat('x', 200) FROM generate_series(1, 30000) g",
    isEncrypted: async (penstock, name) =>
      (
        await penstock.queryRows(name, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
      )[0].ssl,
    countConnections: async () =>
      Number(await server.runSql(`SELECT count(*) ${otherBackendsSql}`)),
    dropConnections: () =>
      server.runSql(`SELECT pg_terminate_backend(pid, 60000) ${otherBackendsSql}`),
    restart(tls) {
      const hba_file = join(server.directory, "hba");
      const clientCertRule = tls?.ca
        ? "hostssl all all all scram-sha-256 clientcert=verify-ca"
        : "";
      writeFileSync(hba_file, clientCertRule || "host all all all scram-sha-256");
      return server.restart({ tls, settings: { hba_file, ssl_ca_file: tls?.ca ?? "" } });
    },
    stop: () => server.dispose(),
    buildSleepQuery: (seconds) => `SELECT pg_sleep(${seconds})::text`,
    countSleepingQueries: async () =>
      Number(await server.runSql(`SELECT count(*) ${otherBackendsSql} AND wait_event = 'PgSleep'`)),
  };
}

async function startMysqlEngine(flavor: Flavor): Promise<Engine> {
  const server = await MysqlServer.start(flavor);
  await server.runSql(`CREATE TABLE n (n INT); INSERT INTO n VALUES ${Array(200).fill("(1)")}`);
  const listConnectionIds = async (condition = "TRUE") =>
    (
      await server.runSql(
        `SELECT id FROM information_schema.processlist WHERE user = 'admin' AND ${condition}`,
      )
    )
      .split("\n")
      .filter(Boolean);
  return {
    type: "mysql",
    settings: server.settings,
    password: server.password,
    absentDatabase: "absent",
    smallQuery: "SELECT 1",
    largeQuery: "SELECT REPEAT('x', 200) FROM n a, n b LIMIT 30000",
    isEncrypted: async (penstock, name) =>
      (await penstock.queryRows(name, "SHOW SESSION STATUS LIKE 'Ssl_cipher'"))[0].Value !== "",
    countConnections: async () => (await listConnectionIds()).length,
    dropConnections: async () =>
      server.runSql((await listConnectionIds()).map((id) => `KILL ${id};`).join("")),
    async restart(tls) {
      await server.restart({ tls });
      await server.runSql(`ALTER USER admin REQUIRE ${tls?.ca ? "X509" : "NONE"}`);
    },
    stop: () => server.stop(),
    buildSleepQuery: (seconds) => `SELECT SLEEP(${seconds})`,
    countSleepingQueries: async () => (await listConnectionIds("state = 'User sleep'")).length,
  };
}

async function startRedisEngine(): Promise<Engine> {
  const server = await RedisServer.start();
  await server.runCommands(
    `EVAL "for i=1,30000 do redis.call('RPUSH', 'l', string.rep('x', 200)) end" 0`,
  );
  let hasTls = false;
  return {
    type: "redis",
    settings: server.settings,
    password: server.password,
    absentDatabase: 99,
    smallQuery: { command: ["DBSIZE"] },
    largeQuery: { command: ["LRANGE", "l", 0, -1] },
    // A Redis port serves either only TLS or only plaintext.
    isEncrypted: async () => hasTls,
    countConnections: async () =>
      (await server.runCommands("CLIENT LIST")).split(" addr=127.").length - 1,
    dropConnections: () => server.runCommands("CLIENT KILL TYPE normal"),
    restart(tls) {
      hasTls = tls !== undefined;
      return server.restart({ tls });
    },
    stop: () => server.stop(),
  };
}

export const engineFactories = {
  PostgreSQL: startPostgresEngine,
  MySQL: () => startMysqlEngine("mysql"),
  MariaDB: () => startMysqlEngine("mariadb"),
  Redis: startRedisEngine,
};

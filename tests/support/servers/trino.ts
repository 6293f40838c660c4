import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  findFreePort,
  createTempDirectory,
  startProcess,
  type RunningProcess,
  stopProcess,
  getToolPath,
  waitUntil,
} from "../processes.ts";

/**
 * A single-node Trino on loopback in Asia/Tokyo, with the catalogs `tpch` and `memory` (writable).
 */
export class Trino {
  readonly directory = createTempDirectory("trino");
  port = 0;
  lastTransactionId = "";
  private server?: RunningProcess;

  static async create() {
    const trino = new Trino();
    trino.port = await findFreePort();
    trino.launchServer();
    // Trino logs that it has started before any node can run a query.
    const isReady = async () =>
      trino.server!.exitCode !== null || trino.runSql("SELECT * FROM tpch.tiny.region");
    try {
      await waitUntil("Trino to run a query", isReady, 280_000);
      if (trino.server!.exitCode !== null)
        throw new Error(`Trino exited:\n${trino.server!.getOutput()}`);
    } catch (error) {
      await trino.dispose();
      throw error;
    }
    return trino;
  }

  get settings() {
    return {
      host: "127.0.0.1",
      port: this.port,
      user: "reader",
      catalog: "memory",
      schema: "default",
    };
  }

  /** Runs `sql` directly, bypassing Penstock, and returns its rows. */
  async runSql(sql: string, extraHeaders = {}) {
    const headers = {
      "X-Trino-User": "admin",
      "X-Trino-Catalog": "memory",
      "X-Trino-Schema": "default",
      ...extraHeaders,
    };
    const rows: any[][] = [];
    let response = await fetch(`http://127.0.0.1:${this.port}/v1/statement`, {
      method: "POST",
      body: sql,
      headers,
    });
    for (;;) {
      this.lastTransactionId =
        response.headers.get("x-trino-started-transaction-id") ?? this.lastTransactionId;
      const page: any = await response.json();
      if (page.error) throw new Error(`${page.error.message} in ${sql}`);
      rows.push(...(page.data ?? []));
      if (!page.nextUri) return rows;
      response = await fetch(page.nextUri, { headers });
    }
  }

  async dispose() {
    if (this.server) await stopProcess(this.server, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true });
  }

  private launchServer() {
    const home = getToolPath("trino", "opt/trino-server");
    for (const name of ["etc/catalog", "plugin"])
      mkdirSync(join(this.directory, name), { recursive: true });
    for (const name of ["tpch", "memory"]) {
      symlinkSync(join(home, "plugin", name), join(this.directory, "plugin", name));
      writeFileSync(
        join(this.directory, `etc/catalog/${name}.properties`),
        `connector.name=${name}\n`,
      );
    }
    const settings = {
      coordinator: true,
      "node-scheduler.include-coordinator": true,
      "http-server.http.port": this.port,
      "http-server.log.enabled": false,
      "discovery.uri": `http://127.0.0.1:${this.port}`,
      "web-ui.enabled": false,
      "plugin.dir": join(this.directory, "plugin"),
      "query.max-history": 5000,
      "node.environment": "test",
      "node.id": "only",
      "node.bind-ip": "127.0.0.1",
      "node.internal-address": "127.0.0.1",
    };
    const config = join(this.directory, "etc/config.properties");
    writeFileSync(
      config,
      Object.entries(settings)
        .map(([key, value]) => `${key}=${value}\n`)
        .join(""),
    );
    const jars = readdirSync(join(home, "lib")).map((jar) => join(home, "lib", jar));
    const options =
      "-Xmx1G -XX:+UseG1GC -XX:TieredStopAtLevel=1 -Djdk.attach.allowAttachSelf=true -Dfile.encoding=UTF-8";
    this.server = startProcess(
      [
        getToolPath("trino", "bin/java"),
        ...options.split(" "),
        "-Duser.timezone=Asia/Tokyo",
        `-Dconfig=${config}`,
        "-cp",
        jars.join(":"),
        "io.trino.server.TrinoServer",
      ],
      { cwd: this.directory, env: { PATH: "/usr/bin:/bin", LANG: "C.UTF-8" } },
    );
  }
}

import { rmSync } from "node:fs";
import { join } from "node:path";
import {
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

/** With `ca`, clients must present a certificate signed by that CA. */
type Options = { tls?: TlsIdentity & { ca?: string }; flags?: string[] };

/** Redis on loopback, with a password. Its data persists across restarts. */
export class RedisServer {
  readonly directory = createTempDirectory("redis");
  readonly password = "redis-Secret-1";
  port = 0;
  private process?: RunningProcess;

  static async start(options: Options = {}) {
    const server = Object.assign(new RedisServer(), { port: await findFreePort() });
    await server.restart(options);
    return server;
  }

  get settings() {
    return { host: "127.0.0.1", port: this.port };
  }

  /** Runs `commands`, one per line, through redis-cli and returns its output. */
  async runCommands(commands: string) {
    const client = [getToolPath("servers", "bin/redis-cli"), "-s", join(this.directory, "socket")];
    const env = { REDISCLI_AUTH: this.password };
    return (await runChecked(client, { input: commands, env })).trim();
  }

  async restart({ tls, flags = [] }: Options = {}) {
    if (this.process) await stopProcess(this.process);
    const listenFlags = tls
      ? [
          ...["--port", "0", "--tls-port", `${this.port}`],
          ...["--tls-cert-file", tls.certificate, "--tls-key-file", tls.key],
          ...(tls.ca ? ["--tls-ca-cert-file", tls.ca] : ["--tls-auth-clients", "no"]),
        ]
      : ["--port", `${this.port}`];
    const command = [
      ...[getToolPath("servers", "bin/redis-server"), "--bind", "127.0.0.1", ...listenFlags],
      ...["--unixsocket", join(this.directory, "socket"), "--dir", this.directory],
      ...["--save", "3600 1", "--requirepass", this.password, ...flags],
    ];
    this.process = await startServer(command, this.port);
    await waitUntil("Redis to load", async () => (await this.runCommands("PING")) === "PONG");
  }

  async stop() {
    if (this.process) await stopProcess(this.process, "SIGKILL");
    rmSync(this.directory, { recursive: true, force: true });
  }
}

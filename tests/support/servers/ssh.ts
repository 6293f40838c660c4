import { readFileSync, rmSync, writeFileSync } from "node:fs";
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
} from "../processes.ts";

type Options = {
  /** Lines for sshd_config, which override the defaults of `start`. */
  config?: string[];
  /** Arguments for the SFTP subsystem, such as "-P posix-rename,rename". */
  sftp?: string;
};

/** OpenSSH on loopback. It uses a private /etc/passwd, so it needs no account on the machine. */
export class SshServer {
  readonly directory = createTempDirectory("ssh");
  readonly user = "tester";
  readonly password = "ssh pass:@é";
  port = 0;
  /** The text of a key that the server accepts. */
  privateKey = "";
  private process?: RunningProcess;

  static async start({ config = [], sftp = "" }: Options = {}) {
    const server = new SshServer();
    server.port = await findFreePort();
    server.privateKey = await server.createAuthorizedKey("client");
    await server.makeHostKeys();
    const hash = await runChecked([getToolPath("build", "bin/openssl"), "passwd", "-6", "-stdin"], {
      input: server.password,
    });
    const account = `${server.user}:${hash.trim()}:1000:1000::${server.directory}:/bin/sh\n`;
    writeFileSync(server.getPath("passwd"), account);
    const lines = [
      ...config,
      `ListenAddress 127.0.0.1:${server.port}`,
      `HostKey ${server.getPath("host-ed25519")}`,
      `HostKey ${server.getPath("host-ecdsa")}`,
      `AuthorizedKeysFile ${server.getPath("authorized_keys")}`,
      `Subsystem sftp internal-sftp ${sftp}`,
      "StrictModes no",
      "UsePAM no",
      "PidFile none",
      "MaxStartups 100",
      "LogLevel VERBOSE",
    ];
    writeFileSync(server.getPath("sshd_config"), lines.join("\n") + "\n");
    await server.startDaemon();
    return server;
  }

  getPath(name: string) {
    return join(this.directory, name);
  }

  private async makeKey(name: string, flags: string[]) {
    for (const file of [name, `${name}.pub`]) rmSync(this.getPath(file), { force: true });
    await this.runKeygen(["-q", "-C", "", "-f", this.getPath(name), ...flags]);
  }

  private runKeygen(args: string[]) {
    return runChecked([getToolPath("debian", "usr/bin/ssh-keygen"), ...args], {
      env: getDebianEnvironment(),
    });
  }

  private async makeHostKeys() {
    for (const type of ["ed25519", "ecdsa"]) {
      await this.makeKey(`host-${type}`, ["-t", type, "-N", ""]);
    }
  }

  /** Creates a key that the server accepts, and returns the private key's text. */
  async createAuthorizedKey(name: string, { type = "ed25519", passphrase = "" } = {}) {
    await this.makeKey(name, ["-t", type, "-a", "1", "-N", passphrase]);
    const line = readFileSync(this.getPath(`${name}.pub`));
    writeFileSync(this.getPath("authorized_keys"), line, { flag: "a" });
    return readFileSync(this.getPath(name), "utf8");
  }

  readPublicHostKey(type = "ed25519") {
    return readFileSync(this.getPath(`host-${type}.pub`), "utf8").trim();
  }

  /** Returns the host key's "SHA256:..." fingerprint, as computed by ssh-keygen. */
  async getFingerprint(type = "ed25519") {
    return (await this.runKeygen(["-l", "-f", this.getPath(`host-${type}.pub`)])).split(" ")[1];
  }

  /** The settings of a database connection that tunnels through this server. */
  get tunnelSettings() {
    return { ssh_host: "127.0.0.1", ssh_port: this.port, ssh_user: this.user };
  }

  /** Returns the server's log since its last start. */
  getLog() {
    return this.process?.getOutput() ?? "";
  }

  async startDaemon() {
    const sandboxCommand = [
      ...[getToolPath("build", "bin/bwrap"), "--unshare-user", "--uid", "1000", "--gid", "1000"],
      ...["--unshare-pid", "--die-with-parent", "--dev-bind", "/", "/"],
      ...["--ro-bind", this.getPath("passwd"), "/etc/passwd"],
    ];
    const sshd = [
      getToolPath("debian", "usr/sbin/sshd"),
      "-D",
      "-e",
      "-f",
      this.getPath("sshd_config"),
    ];
    this.process = await startServer([...sandboxCommand, ...sshd], this.port, {
      env: getDebianEnvironment(),
    });
  }

  /** Stops sshd and closes every connection to it. */
  async stopDaemon() {
    if (!this.process) return;
    await stopProcess(this.process);
    await this.process.result;
  }

  /** Restarts on the same port with new host keys. */
  async replaceHostKey() {
    await this.stopDaemon();
    await this.makeHostKeys();
    await this.startDaemon();
  }

  async stop() {
    await this.stopDaemon();
    rmSync(this.directory, { recursive: true, force: true });
  }
}

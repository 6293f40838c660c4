import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  type ProcessResult,
  isOpenAsStderr,
  repositoryRoot,
  type RunOptions,
  createTempDirectory,
  startProcess,
  waitUntil,
} from "./processes.ts";

export const buildDirectory = process.env.PENSTOCK_BUILD ?? join(repositoryRoot, "build");

/**
 * Whether the programs were built by `make SANITIZE=...`, in which case no memory bound applies.
 */
export const isSanitizedBuild = Boolean(process.env.SANITIZE);

/** Returns `text` from the first sanitizer report onward, or undefined if it has no report. */
const findSanitizerReport = (text: string) =>
  /^.*(?:(?:ERROR|WARNING|FATAL): \w+Sanitizer|:\d+:\d+: runtime error: )[^]*/m.exec(text)?.[0];

export type Settings = Record<string, string | number>;

function parseEnvelope({ code, stdout, stderr }: ProcessResult) {
  if (!stdout.startsWith("{"))
    throw new Error(`stdout is not a JSON envelope (exit code ${code}): ${stdout}${stderr}`);
  const envelope = JSON.parse(stdout);
  const expectedCode = envelope.success ? 0 : envelope.error === "usage" ? 2 : 1;
  if (code !== expectedCode)
    throw new Error(`The exit code is ${code}, expected ${expectedCode}, for ${stdout}`);
  return envelope;
}

/** Returns `envelope` if its `success` is true; otherwise throws an error that contains it. */
export function expectSuccess(envelope: any) {
  if (!envelope.success) throw new Error(JSON.stringify(envelope, null, 2));
  return envelope;
}

/** Runs the built programs with a private PENSTOCK_HOME and one workspace, named "main". */
export class Penstock {
  readonly root = createTempDirectory("test");
  readonly home = join(this.root, "home");
  workspace = join(this.root, "main");
  readonly env: Record<string, string>;
  /** The directory that contains `bin/`, and a wrapper command such as `unshare`. */
  installDirectory = buildDirectory;
  commandPrefix: string[] = [];
  private queryCount = 0;
  private readonly sanitizerReports: (string | undefined)[] = [];

  constructor(env: Record<string, string> = {}) {
    mkdirSync(join(this.root, "user"));
    this.env = {
      PATH: "/usr/bin:/bin",
      HOME: join(this.root, "user"),
      PENSTOCK_HOME: this.home,
      // No bus listens at this address, so the user's own keyring is unreachable.
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${this.root}/no-bus`,
      ...env,
    };
  }

  static async create(env: Record<string, string> = {}) {
    const penstock = new Penstock(env);
    expectSuccess(await penstock.runPenstockCli(["init", penstock.workspace, "--name", "main"]));
    return penstock;
  }

  /**
   * Starts `program` with `args`, without adding `--json`. `options.env` extends the environment.
   */
  startProgram(program: "penstock" | "connection", args: string[], options: RunOptions = {}) {
    const cwd = program === "connection" ? this.workspace : this.root;
    const env = { ...this.env, ...options.env };
    const child = startProcess(
      [...this.commandPrefix, join(this.installDirectory, "bin", program), ...args],
      {
        cwd,
        ...options,
        env,
      },
    );
    if (isSanitizedBuild)
      child.on("close", () => this.sanitizerReports.push(findSanitizerReport(child.getOutput())));
    return child;
  }

  /** Runs `penstock ARGS --json` and returns its envelope. */
  async runPenstockCli(args: string[], options: RunOptions = {}) {
    return parseEnvelope(await this.startProgram("penstock", [...args, "--json"], options).result);
  }

  /** Runs `connection ARGS --json` and returns its envelope. */
  async runConnectionCli(args: string[], options: RunOptions = {}) {
    return parseEnvelope(
      await this.startProgram("connection", [...args, "--json"], options).result,
    );
  }

  /** Adds a connection to "main". `secrets` is the primary secret, or several keyed by name. */
  async addConnection(
    name: string,
    type: string,
    settings: Settings,
    secrets?: string | Record<string, string>,
    flags: string[] = [],
  ) {
    const settingFlags = Object.entries(settings).flatMap(([key, value]) => [
      "--set",
      `${key}=${value}`,
    ]);
    const input = typeof secrets === "string" ? secrets : undefined;
    const args = [
      "--type",
      type,
      "--environment",
      "test",
      "--workspace",
      "main",
      ...settingFlags,
      ...flags,
    ];
    if (input !== undefined) args.push("--secret-stdin");
    const envelope = expectSuccess(
      await this.runPenstockCli(["connections", "add", name, ...args], { input }),
    );
    for (const [key, input] of Object.entries(typeof secrets === "object" ? secrets : {})) {
      const editArgs = ["connections", "edit", name, "--secret-name", key, "--secret-stdin"];
      expectSuccess(await this.runPenstockCli(editArgs, { input }));
    }
    return envelope;
  }

  /** Writes a workspace file and returns its relative path. */
  writeFile(path: string, content: string | Uint8Array) {
    mkdirSync(dirname(join(this.workspace, path)), { recursive: true });
    writeFileSync(join(this.workspace, path), content);
    return path;
  }

  readFile(path: string) {
    return readFileSync(join(this.workspace, path), "utf8");
  }

  /** Runs SQL or a JSON operation from a new query file, and returns the envelope. */
  runQuery(name: string, query: string | object, flags: string[] = []) {
    const stem = `connections/${name}/queries/q${++this.queryCount}`;
    const file =
      typeof query === "string"
        ? this.writeFile(`${stem}.sql`, query)
        : this.writeFile(`${stem}.json`, JSON.stringify(query));
    return this.runConnectionCli(["query", name, "--file", file, ...flags]);
  }

  /** Returns every row of `query`. Throws if it fails. */
  async queryRows(name: string, query: string | object, flags: string[] = []) {
    return JSON.parse(
      expectSuccess(await this.runQuery(name, query, ["--include-results", ...flags])).data,
    );
  }

  /** The broker and its engines write reports to broker.log, and report leaks only at exit. */
  private async collectLoggedReports() {
    const logPath = join(this.env.PENSTOCK_HOME ?? this.home, "broker.log");
    await waitUntil("the broker and its engines to exit", () => !isOpenAsStderr(logPath));
    for (const file of [logPath, `${logPath}.1`].filter(existsSync)) {
      this.sanitizerReports.push(findSanitizerReport(readFileSync(file, "utf8")));
    }
  }

  /** Stops the broker and deletes `root`. Throws if any program produced a sanitizer report. */
  async dispose() {
    await this.runPenstockCli(["stop"]);
    if (isSanitizedBuild) await this.collectLoggedReports();
    rmSync(this.root, { recursive: true, force: true });
    const sanitizerReports = this.sanitizerReports.filter(Boolean);
    if (sanitizerReports.length > 0)
      throw new Error(`A sanitizer reported:\n${sanitizerReports.join("\n")}`);
  }
}

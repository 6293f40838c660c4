import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { type AddressInfo, connect, createServer } from "node:net";
import { machine, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const repositoryRoot = resolve(import.meta.dirname, "../..");

/** Resolves `path` in a `toolSet` that scripts/setup installs. Throws if it does not exist. */
export function getToolPath(
  toolSet: "build" | "servers" | "debian" | "trino" | "peers",
  path: string,
) {
  const fullPath = join(repositoryRoot, ".tools", toolSet, path);
  if (!existsSync(fullPath))
    throw new Error(`${fullPath} is missing: run scripts/setup ${toolSet}`);
  return join(realpathSync(join(repositoryRoot, ".tools", toolSet)), path);
}

/**
 * Returns the environment in which a program from the unpacked Debian packages finds its libraries.
 */
export function getDebianEnvironment() {
  const directories = ["usr/lib", "lib"].map(
    (lib) => `${getToolPath("debian", ".")}/${lib}/${machine()}-linux-gnu`,
  );
  return { PATH: "/usr/bin:/bin", LD_LIBRARY_PATH: directories.join(":") };
}

/** When running as root, wraps `command` in a user namespace that maps it to uid 65534. */
export function dropRootPrivileges(command: string[]) {
  if (process.getuid?.() !== 0) return command;
  return ["unshare", "--map-user=65534", "--map-group=65534", ...command];
}

export const createTempDirectory = (name: string) =>
  realpathSync(mkdtempSync(join(tmpdir(), `penstock-${name}-`)));

export type ProcessResult = { code: number | null; stdout: string; stderr: string };
export type RunningProcess = ChildProcess & {
  result: Promise<ProcessResult>;
  getOutput: () => string;
};
export type RunOptions = SpawnOptions & { input?: string | Buffer };

export function startProcess(
  [program, ...args]: string[],
  options: RunOptions = {},
): RunningProcess {
  const child = spawn(program, args, options);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (chunk) => (output[name] += chunk));
  }
  child.stdin?.on("error", () => {}).end(options.input);
  const result = once(child, "close").then(([code]) => ({ code, ...output }));
  return Object.assign(child, { result, getOutput: () => output.stdout + output.stderr });
}

export const runProcess = (command: string[], options: RunOptions = {}) =>
  startProcess(command, options).result;

/** Runs `command` and returns its standard output. Throws if the exit code is not 0. */
export async function runChecked(command: string[], options: RunOptions = {}) {
  const { code, stdout, stderr } = await runProcess(command, options);
  if (code !== 0) throw new Error(`${command.join(" ")} exited with ${code}\n${stdout}${stderr}`);
  return stdout;
}

export async function stopProcess(child: RunningProcess, signal: NodeJS.Signals = "SIGTERM") {
  child.kill(signal);
  if (child.exitCode === null && child.signalCode === null) await once(child, "exit");
}

/** Returns whether any process has `file` open as its standard error. */
export const isOpenAsStderr = (file: string) =>
  readdirSync("/proc").some((pid) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/2`) === file;
    } catch {
      return false;
    }
  });

/** Polls `predicate` until it returns a truthy value without throwing, and returns that value. */
export async function waitUntil<T>(
  description: string,
  predicate: () => T | Promise<T>,
  timeoutMs = 90_000,
) {
  let lastError;
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(50)) {
    try {
      const value = await predicate();
      if (value) return value;
    } catch (error) {
      lastError = error;
    }
  }
  throw new Error(`Timed out after ${timeoutMs} ms waiting for ${description}`, {
    cause: lastError,
  });
}

export async function findFreePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts a server and waits until it listens on `port`. */
export async function startServer(command: string[], port: number, options: RunOptions = {}) {
  const server = startProcess(command, options);
  await waitUntil(`${command[0]} to listen`, async () => {
    if (server.exitCode !== null) return true;
    const socket = connect(port, "127.0.0.1");
    await once(socket, "connect");
    return socket.destroy();
  });
  if (server.exitCode !== null)
    throw new Error(`${command.join(" ")} exited:\n${server.getOutput()}`);
  return server;
}

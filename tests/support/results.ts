import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expectSuccess, type Penstock } from "./penstock.ts";
import { runChecked, waitUntil } from "./processes.ts";

/** Runs the query file `file`, first writing `text` to it if provided. */
export function runQueryFile(
  penstock: Penstock,
  connection: string,
  file: string,
  text?: string | Uint8Array,
  flags: string[] = [],
) {
  if (text !== undefined) penstock.writeFile(file, text);
  return penstock.runConnectionCli(["query", connection, "--file", file, ...flags]);
}

export const getColumnTypes = (envelope: any): string[] =>
  envelope.columns.map(({ type }: any) => type);

export const getColumnTypesByName = (envelope: any) =>
  Object.fromEntries(envelope.columns.map(({ name, type }) => [name, type]));

/** Lists the entries of `directory` in the workspace's `.penstock` directory. */
export function listStateEntries(penstock: Penstock, directory: "results" | "staging") {
  const path = join(penstock.workspace, ".penstock", directory);
  return existsSync(path) ? readdirSync(path) : [];
}

/** Returns the total size of the files in the workspace's `.penstock` directory. */
export function getStateByteSize(penstock: Penstock) {
  const stateDirectory = join(penstock.workspace, ".penstock");
  return readdirSync(stateDirectory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .reduce((sum, entry) => sum + statSync(join(entry.parentPath, entry.name)).size, 0);
}

export const getBrokerPid = async (penstock: Penstock): Promise<number> =>
  expectSuccess(await penstock.runPenstockCli(["status"])).pid;

/** Returns the pid of the workspace's engine, or undefined if none is running. */
export function findEnginePid(penstock: Penstock) {
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    try {
      const [program, , workspace] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
      if (program.endsWith("/penstock-engine") && workspace === penstock.workspace) {
        return Number(pid);
      }
    } catch {
      // The process exited during the scan.
    }
  }
}

/** Creates a barrier whose `sql` blocks a DUCKDB query until `release` is called. */
export async function createQueryBarrier(penstock: Penstock, name: string) {
  const pipe = join(penstock.workspace, `${name}.pipe`);
  await runChecked(["mkfifo", pipe]);
  return {
    sql: `COPY (SELECT 1) TO '${name}.csv';
          COPY (SELECT 1) TO '${name}.pipe' (FORMAT csv, USE_TMP_FILE false);`,
    waitUntilReached: () =>
      waitUntil(name, () => existsSync(join(penstock.workspace, `${name}.csv`))),
    release: () => readFile(pipe),
  };
}

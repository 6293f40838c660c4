import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const listEncodings = (secret: string) => [
  secret,
  encodeURIComponent(secret),
  JSON.stringify(secret).slice(1, -1),
];

export const containsSecret = (content: string | Buffer, secret: string) =>
  listEncodings(secret).some((encoding) => content.includes(encoding));

/** Returns the files under `directory` that contain `secret`, raw or encoded. */
export function findFilesWithSecret(directory: string, secret: string) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => containsSecret(readFileSync(path), secret));
}

/** Returns `pid` and the ids of all its descendants. */
export function listProcessTree(pid: number): number[] {
  const children = readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
    try {
      return readFileSync(`/proc/${pid}/task/${thread}/children`, "utf8")
        .split(" ")
        .filter(Boolean);
    } catch {
      return []; // The thread has ended.
    }
  });
  return [pid, ...children.flatMap((child) => listProcessTree(Number(child)))];
}

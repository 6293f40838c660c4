import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * Creates the directory `path`, a sibling `outside.txt`, and a storage fixture's `put` and `get`.
 */
export function createDirectoryStore(path: string) {
  mkdirSync(path);
  writeFileSync(join(path, "../outside.txt"), "private");
  return {
    path,
    put(name: string, content: string | Buffer) {
      mkdirSync(dirname(join(path, name)), { recursive: true });
      writeFileSync(join(path, name), content);
    },
    get: (name: string) =>
      existsSync(join(path, name)) ? readFileSync(join(path, name)) : undefined,
  };
}

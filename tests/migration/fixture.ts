import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { Penstock } from "../support/penstock.ts";
import { runChecked } from "../support/processes.ts";

export const archivePath = join(import.meta.dirname, "version-1.tar.gz");

/** The directory under which the archive's catalog records its paths. */
export const recordedRoot = "/tmp/penstock-fixture";

/** Extracts the archive's home and workspaces, without starting a broker. */
export async function unpackFixture(env: Record<string, string> = {}, redisPort = 1) {
  const penstock = new Penstock(env);
  await runChecked(["tar", "--no-same-owner", "--touch", "-xzf", archivePath, "-C", penstock.root]);
  const metadata = JSON.parse(readFileSync(join(penstock.root, "facts.json"), "utf8"));
  // Timestamps are shifted so that no retention period has expired, regardless of the archive's
  // age.
  const ageMs = Date.now() - metadata.createdAt;
  const catalog = new DatabaseSync(join(penstock.home, "catalog.sqlite"));
  catalog.exec(`
    UPDATE workspaces SET path = replace(path, '${recordedRoot}', '${penstock.root}');
    UPDATE connections SET settings = replace(settings, '${recordedRoot}', '${penstock.root}');
    UPDATE connections SET settings = json_set(settings, '$.port', '${redisPort}')
      WHERE type = 'redis';
    UPDATE audit SET at = at + ${ageMs};
    UPDATE runs SET started_at = started_at + ${ageMs};
    UPDATE relations SET used_at = used_at + ${ageMs};
    UPDATE tokens SET expires_at = expires_at + ${ageMs} WHERE expires_at <> 0`);
  catalog.close();
  return { penstock, metadata };
}

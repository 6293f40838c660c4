// A directory with many files, read both through a connection and as part of the workspace.

import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Bench } from "../support/bench.ts";
import { openClients } from "../support/timers.ts";
import { buildQueryArgs } from "../support/lineitem.ts";
import { generateFile, timeStorageOperations } from "../support/storage.ts";

export default async function (bench: Bench) {
  const penstock = await bench.createPenstock();
  const path = join(penstock.workspace, "data/lake");
  mkdirSync(join(path, "all"), { recursive: true });
  await penstock.addConnection("lake", "local_file", { path }, undefined, [
    "--grant",
    "list,metadata,read,write",
  ]);
  const createTimers = await openClients(bench, penstock);

  let createdCount = 0;
  await bench.measureGrowth(100_000, "files in a folder", async (count, measure) => {
    for (; createdCount < count; createdCount++) {
      const { name, content } = generateFile(createdCount);
      writeFileSync(join(path, "all", name), content);
    }
    await timeStorageOperations(penstock, createTimers(measure), "all", count);

    const { timeConnectionCli, timeMcpTool, timePageLoad } = createTimers(measure);
    const globArgs = buildQueryArgs(penstock, "DUCKDB", "glob", "FROM 'data/lake/all/*.csv'");
    await timeConnectionCli(
      globArgs,
      { row_count: Math.ceil(count / 100) },
      { variant: "of those, on DUCKDB" },
    );
    await timeConnectionCli(["lineage", "duckdb_glob"], { complete: true, stale: false });
    const command = "ls data/lake/all | wc -l";
    await timeMcpTool("workspace_shell", { command }, { stdout: `${count}\n` }, { variant: "ls" });
    const note = { path: "data/lake/note.md", content: "# Note\n" };
    await timeMcpTool("write_file", note, { bytes: note.content.length });
    await timePageLoad("files", "/workspaces/main/files?path=data/lake/all", generateFile(2).name);
  });
}

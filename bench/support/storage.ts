import assert from "node:assert/strict";
import type { Penstock } from "../../tests/support/penstock.ts";
import { type Timers, repeatedTiming } from "./timers.ts";

/** Returns the name and content of file `index`. Every hundredth is a CSV that contains `index`. */
export function generateFile(index: number) {
  const stem = String(index).padStart(6, "0");
  return index % 100
    ? { name: `${stem}.txt`, content: "" }
    : { name: `${stem}.csv`, content: `n\n${index}\n` };
}

/**
 * Times the storage operations on "lake", whose `directory` has `count` files from `generateFile`.
 */
export async function timeStorageOperations(
  penstock: Penstock,
  { timeConnectionCli, timeMcpTool }: Timers,
  directory: string,
  count: number,
) {
  const [first, last] = [generateFile(0), generateFile(count - 1)];
  const path = `${directory}/${first.name}`;
  const firstPage = { count: Math.min(count, 200), data: [{ name: first.name }] };
  const browseArgs = ["browse", "lake", "--remote-path", directory];
  await timeConnectionCli(["test", "lake"], { connection: "lake" });
  await timeConnectionCli([...browseArgs, "--detailed"], firstPage, { variant: "the first page" });
  const lastPage = { total: count, data: [{ name: last.name }] };
  await timeConnectionCli([...browseArgs, "--offset", `${count - 1}`], lastPage, {
    variant: "the last page",
  });
  await timeConnectionCli(["describe", "lake", "--database", directory], { total: count });

  const csvCount = Math.ceil(count / 100);
  const verifyAllFilesRead = async ({ relation_name }) => {
    const sql = `SELECT count(*) n, sum(n) total FROM ${relation_name}`;
    const total = 50 * csvCount * (csvCount - 1);
    assert.deepEqual(await penstock.queryRows("DUCKDB", sql), [{ n: csvCount, total }]);
  };
  const glob = JSON.stringify({ path: `${directory}/*.csv` });
  await timeConnectionCli(["query", "lake", "--op-json", glob], verifyAllFilesRead, {
    variant: "of every hundredth",
  });

  const buildToolArgs = (operation: string, path: string) => ({
    connection_id: "lake",
    operation,
    path,
  });
  await timeMcpTool("storage", buildToolArgs("list", directory), firstPage, { variant: "list" });
  await timeMcpTool(
    "storage",
    buildToolArgs("metadata", path),
    { size: 4 },
    { variant: "metadata", ...repeatedTiming },
  );
  await timeMcpTool(
    "storage",
    buildToolArgs("read", path),
    { content: first.content },
    { variant: "read", ...repeatedTiming },
  );
  const transferArgs = ["lake", "--remote-path", path, "--local-path", "data/one.csv"];
  await timeConnectionCli(["download", ...transferArgs], () =>
    assert.equal(penstock.readFile("data/one.csv"), first.content),
  );
  await timeConnectionCli(["upload", ...transferArgs], { path, bytes: 4 });
}

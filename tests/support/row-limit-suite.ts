import { afterEach, beforeEach, expect, test } from "vitest";
import { connectMcp, type McpClient } from "./mcp.ts";
import { expectPeakMemoryBelow, waitForMemoryBelow } from "./memory.ts";
import { expectSuccess, Penstock, type Settings } from "./penstock.ts";

export type RowLimitSource = {
  type: string;
  settings: Settings;
  password: string;
  /** Builds a statement that returns one row with a text value of `mebibytes` MiB. */
  selectValue: (mebibytes: number) => string | Promise<string>;
  /** The broker's maximum peak memory, in MiB, after it has rejected a row of 300 MiB. */
  maxPeakMebibytes: number;
};

/** Defines the row size limit tests for a connector whose client library buffers whole rows. */
export function defineRowLimitTests(getSource: () => RowLimitSource) {
  let penstock: Penstock;
  let mcp: McpClient;
  const queryValue = async (mebibytes: number) =>
    penstock.runQuery("db", await getSource().selectValue(mebibytes));
  const callDb = (sql: string) =>
    mcp.callTool("db", { operation: "query", connection_id: "db", sql, timeout_ms: 60_000 });

  beforeEach(async () => {
    const { type, settings, password } = getSource();
    penstock = await Penstock.create();
    await penstock.addConnection("db", type, settings, password);
    mcp = await connectMcp(penstock);
  });
  afterEach(async () => {
    await mcp?.close();
    await penstock?.dispose();
  });

  test("rejects an oversized row, reports the limit and runs the next query", async () => {
    expect(await queryValue(300)).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringContaining("256 MiB"),
    });
    expect(await callDb(await getSource().selectValue(70))).toMatchObject({
      error: "limit_exceeded",
      message: expect.stringContaining("row of more than 64 MiB"),
    });
    await expectPeakMemoryBelow(penstock, getSource().maxPeakMebibytes);
    expect(expectSuccess(await queryValue(70)).row_count).toBe(1);
  });

  test("idle sessions keep no buffer of a large row", async () => {
    expectSuccess(
      await penstock.runPenstockCli(["connections", "edit", "db", "--set", "max_concurrency=8"]),
    );
    const sql = await getSource().selectValue(15);
    for (const result of await Promise.all(Array.from({ length: 8 }, () => callDb(sql)))) {
      expect(expectSuccess(result).row_count).toBe(1);
    }
    // Eight retained rows would take 120 MiB. Each of malloc's three secondary arenas may keep up to
    // 16 MiB of free space at its end, which `malloc_trim` does not release.
    await waitForMemoryBelow(penstock, 60);
  });
}

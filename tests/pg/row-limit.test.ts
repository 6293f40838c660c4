import { describe, expect, test } from "vitest";
import { expectPeakMemoryBelow } from "../support/memory.ts";
import { connectMcp } from "../support/mcp.ts";
import { defineRowLimitTests } from "../support/row-limit-suite.ts";
import { usePostgres } from "./fixture.ts";

const fixture = usePostgres("");
const repeatText = (mebibytes: number) => `repeat(repeat('x', 1 << 20), ${mebibytes})`;

describe("row size limit", () =>
  defineRowLimitTests(() => ({
    type: "pg",
    settings: fixture.server.getSettings(),
    password: fixture.server.password,
    selectValue: (mebibytes) => `SELECT ${repeatText(mebibytes)} AS v`,
    maxPeakMebibytes: 100,
  })));

test("large rows under the limit are not buffered a chunk at a time", async ({
  onTestFinished,
}) => {
  const mcp = await connectMcp(fixture.penstock);
  onTestFinished(() => mcp.close());
  const sql = `SELECT ${repeatText(20)} AS v FROM generate_series(1, 24)`;
  const result = await mcp.callTool("db", { operation: "query", connection_id: "db", sql });
  expect(result.error).toBe("limit_exceeded");
  await expectPeakMemoryBelow(fixture.penstock, 300);
});

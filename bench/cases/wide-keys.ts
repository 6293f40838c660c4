// A Redis server with a million keys.

import assert from "node:assert/strict";
import { RedisServer } from "../../tests/support/servers/redis.ts";
import type { Bench } from "../support/bench.ts";
import { openClients, repeatedTiming, createArtifactVerifier } from "../support/timers.ts";

export default async function (bench: Bench) {
  const redis = await RedisServer.start({ flags: ["--enable-debug-command", "yes"] });
  bench.deferCleanup(() => redis.stop());
  const penstock = await bench.createPenstock();
  await penstock.addConnection("cache", "redis", redis.settings, redis.password);
  const createTimers = await openClients(bench, penstock);

  await bench.measureGrowth(1_000_000, "Redis keys", async (count, measure) => {
    const { timeConnectionCli, timeMcpTool } = createTimers(measure);
    await redis.runCommands(`DEBUG POPULATE ${count} user`);
    const buildScanArgs = (...extraArgs: string[]) => {
      const operation = JSON.stringify({ command: ["SCAN", "0", ...extraArgs] });
      return ["query", "cache", "--as", "keys", "--op-json", operation];
    };
    const verifyAllKeys = async () => {
      const sql = "SELECT count(*) n, sum(split_part(key, ':', 2)::INT) total FROM keys";
      const total = (count * (count - 1)) / 2;
      assert.deepEqual(await penstock.queryRows("DUCKDB", sql), [{ n: count, total }]);
    };
    const expectedMatch = { preview: '[{"key":"user:7"}]' };
    await timeConnectionCli(buildScanArgs("MATCH", "user:7"), expectedMatch, {
      variant: "a SCAN that matches one",
    });
    await timeConnectionCli(buildScanArgs(), verifyAllKeys, { variant: "a whole SCAN" });
    await timeConnectionCli(["profile", "keys"], {
      columns: [{ distinct_count: count, min: "user:0" }],
    });
    await timeConnectionCli(["test", "cache"], { connection: "cache" }, repeatedTiming);
    await timeConnectionCli(
      ["describe", "cache", "--all"],
      createArtifactVerifier(penstock, "user:*"),
    );
    await timeConnectionCli(["search", "user"], { results: [{ name: "db0.user:*" }] });
    const buildDbArgs = (args: object) => ({ connection_id: "cache", operation: "query", ...args });
    await timeMcpTool(
      "db",
      buildDbArgs({ sql: "SCAN 0" }),
      { row_count: Math.min(count, 200) },
      { variant: "SCAN" },
    );
    const expectedValue = { rows: [{ value: "value:7" }] };
    await timeMcpTool("db", buildDbArgs({ sql: "GET user:7" }), expectedValue, {
      variant: "GET",
      ...repeatedTiming,
    });
    const expectedPatterns = { rows: [{ table: "user:*" }] };
    await timeMcpTool("db", buildDbArgs({ operation: "inspect" }), expectedPatterns, {
      variant: "inspect",
    });
  });
}

// A workspace with a thousand relations, and as many runs, query files and audit records.

import assert from "node:assert/strict";
import { join } from "node:path";
import { insertRuns } from "../../tests/support/history.ts";
import { expectSuccess } from "../../tests/support/penstock.ts";
import type { Bench } from "../support/bench.ts";
import { openClients, repeatedTiming, createArtifactVerifier } from "../support/timers.ts";
import { buildQueryArgs } from "../support/lineitem.ts";
import { buildPenstockMcpCommand, startMcp } from "../support/mcp.ts";

export default async function (bench: Bench) {
  await bench.measureGrowth(1000, "relations", async (count, measure) => {
    const penstock = await bench.createPenstock();
    const { timeConnectionCli, timePenstockCli, timeMcpTool, timePageLoad } = (
      await openClients(bench, penstock)
    )(measure);
    const mcp = bench.registerDisposable(await startMcp(buildPenstockMcpCommand(penstock)));
    const createRelations = async () => {
      const values = [];
      for (let index = 0; index < count; index++) {
        const sql =
          index % 10 ? `SELECT n + 1 AS n FROM duckdb_r${index - 1}` : `SELECT ${index} AS n`;
        const query_file = penstock.writeFile(`connections/DUCKDB/queries/r${index}.sql`, sql);
        const response = await mcp.callTool("data_query", {
          connection_name: "DUCKDB",
          query_file,
        });
        values.push(response.structuredContent.rows[0].n);
      }
      return values;
    };
    await measure("Making them all, in chains of ten", createRelations, (values) =>
      assert.deepEqual(values, [...Array(count).keys()]),
    );

    const lastRelation = `duckdb_r${count - 1}`;
    const rows = [{ n: count - 1 }];
    const smallQueryArgs = buildQueryArgs(penstock, "DUCKDB", "small", `FROM ${lastRelation}`);
    const expectedPreview = { preview: JSON.stringify(rows) };
    const total = count + 1;
    await timeConnectionCli(smallQueryArgs, expectedPreview, {
      variant: "small",
      ...repeatedTiming,
    });
    const queryArgs = { connection_id: "DUCKDB", operation: "query", sql: `FROM ${lastRelation}` };
    await timeMcpTool("db", queryArgs, { rows }, repeatedTiming);
    const inspectArgs = { connection_id: "DUCKDB", operation: "inspect" };
    await timeMcpTool("db", inspectArgs, { row_count: total }, { variant: "inspect" });
    await timeConnectionCli(["relations"], { total }, repeatedTiming);
    await timeConnectionCli(
      ["relations", "--limit", "1000"],
      { count: Math.min(total, 1000) },
      { variant: "all" },
    );
    await timeConnectionCli(
      ["lineage", lastRelation],
      { complete: true, stale: false },
      repeatedTiming,
    );
    await timeConnectionCli(
      ["runs", "--relation", lastRelation],
      { runs: [{ row_count: 1 }] },
      repeatedTiming,
    );
    await timeConnectionCli(
      ["search", lastRelation],
      { results: [{ kind: "table" }] },
      { variant: "the first" },
    );
    await timeConnectionCli(
      ["search", lastRelation],
      { results: [{ kind: "table" }] },
      repeatedTiming,
    );
    await timeConnectionCli(
      ["describe", "DUCKDB", "--all"],
      createArtifactVerifier(penstock, lastRelation),
    );
    await timeConnectionCli(
      ["describe", "DUCKDB", "--table", lastRelation],
      { total: 1 },
      { variant: "of one", ...repeatedTiming },
    );
    await timeConnectionCli(
      ["profile", lastRelation],
      { columns: [{ max: count - 1 }] },
      repeatedTiming,
    );
    await timeConnectionCli(["export", lastRelation, "--to", "artifacts/last.csv"], () =>
      assert.equal(penstock.readFile("artifacts/last.csv"), `n\n${count - 1}\n`),
    );
    await timePenstockCli("audit", ["--limit", "5"], { count: 5 }, repeatedTiming);

    const workspace = "/workspaces/main";
    await timePageLoad("runs", `${workspace}/runs`, "small.sql");
    await timePageLoad(
      "relations",
      `${workspace}/relations`,
      `${total.toLocaleString("en")} stored`,
    );
    await timePageLoad("a relation", `${workspace}/relations/${lastRelation}`, "INTEGER");
    await timePageLoad("files", `${workspace}/files?path=connections/DUCKDB/queries`, "r0.sql");
    await timePageLoad("audit log", "/audit", "artifacts/last.csv");

    insertRuns(join(penstock.home, "catalog.sqlite"), 200 * count);
    for (let index = 0; index < count; index++) {
      const path = `connections/DUCKDB/queries/r${index}.sql`;
      penstock.writeFile(path, `${penstock.readFile(path)} -- edited`);
    }
    const editedOptions = { variant: "with every file edited and 200 runs for each" };
    await timeConnectionCli(
      ["relations", "--limit", "1000"],
      ({ relations }) => assert.equal(relations[0].stale, true),
      editedOptions,
    );
    await timeConnectionCli(
      ["lineage", lastRelation],
      { complete: true, stale: true },
      editedOptions,
    );

    await timeConnectionCli(
      ["refresh", lastRelation],
      { relation_name: lastRelation },
      { variant: "of a chain" },
    );
    await timeConnectionCli(["drop", "duckdb_r0"], ({ warnings }) =>
      assert.match(warnings[0], /duckdb_r1\b/),
    );
    expectSuccess(await penstock.runPenstockCli(["stop"]));
    await timeConnectionCli(smallQueryArgs, expectedPreview, { variant: "with nothing running" });
  });
}

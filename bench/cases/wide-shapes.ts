// Result shapes unlike `lineitem`, measured through each command, tool and page that handles rows.

import assert from "node:assert/strict";
import type { Bench } from "../support/bench.ts";
import { openClients, repeatedTiming } from "../support/timers.ts";
import { buildQueryArgs } from "../support/lineitem.ts";
import { setUpPostgres } from "../support/postgres.ts";

type Shape = {
  count: number;
  unit: string;
  /** Returns the select list over a counter `g`, and the row count, for `size`. */
  buildSelectList: (size: number) => [string, number];
  /** A SQL condition that is true for every row, in every storage format. */
  rowInvariant: string;
};

const buildColumns = (count: number, buildValue: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${buildValue(index)} AS c${index}`).join(", ");

const shapes: Shape[] = [
  {
    count: 1000,
    unit: "columns x 2,000 rows",
    buildSelectList: (size) => [
      buildColumns(size, (index) => (index % 2 ? `'v' || g % ${index}` : `g + ${index}`)),
      2000,
    ],
    rowInvariant: "c0 = g AND c1 = 'v0'",
  },
  {
    count: 5000,
    unit: "texts of 20 KB",
    buildSelectList: (size) => [`repeat(md5(g::text) || ' é "quoted"', 450) AS body`, size],
    rowInvariant: `body = repeat(md5(g::text) || ' é "quoted"', 450)`,
  },
  {
    count: 200_000,
    unit: "rows x 50, 98% NULL",
    buildSelectList: (size) => [
      buildColumns(50, (index) => `CASE WHEN g % 50 = ${index} THEN g END`),
      size,
    ],
    rowInvariant: "c7 IS NOT DISTINCT FROM CASE WHEN g % 50 = 7 THEN g END",
  },
  {
    count: 100_000,
    unit: "rows of arrays and JSON",
    buildSelectList: (size) => [
      `ARRAY[g, g + 1, NULL] AS numbers, ARRAY['a b', 'c' || g] AS words,
       jsonb_build_object('id', g, 'tags', ARRAY['x', 'y'], 'at', g / 7.0) AS document`,
      size,
    ],
    rowInvariant: `(numbers::JSON ->> 1)::INT = g + 1 AND (words::JSON ->> 1) = 'c' || g
      AND (document::JSON ->> 'id')::INT = g`,
  },
];

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  const createTimers = await openClients(bench, penstock);
  await penstock.queryRows("DUCKDB", "SELECT 1");

  for (const { count, unit, buildSelectList, rowInvariant } of shapes) {
    await bench.measureGrowth(count, unit, async (size, measure) => {
      const { timeConnectionCli, timeMcpTool, timePageLoad } = createTimers(measure);
      const [selectList, rowCount] = buildSelectList(size);
      await server.runSql(`DROP TABLE IF EXISTS shape;
        CREATE UNLOGGED TABLE shape AS SELECT g, ${selectList} FROM generate_series(1, ${rowCount}) g`);
      const sql = "SELECT * FROM shape";
      const verifyAllRows = async (source: string) => {
        const totalsSql = `SELECT count(*) n, sum(g) total FROM ${source} WHERE ${rowInvariant}`;
        const total = (rowCount * (rowCount + 1)) / 2;
        assert.deepEqual(await penstock.queryRows("DUCKDB", totalsSql), [{ n: rowCount, total }]);
      };
      const verifyRelation = ({ relation_name }) => verifyAllRows(relation_name);
      const timeDuckdbQuery = (stem: string, source: string, variant: string) =>
        timeConnectionCli(
          buildQueryArgs(penstock, "DUCKDB", stem, `FROM ${source}`),
          verifyRelation,
          { variant },
        );

      const queryArgs = buildQueryArgs(penstock, "pg", "shape", sql);
      const { column_count } = await timeConnectionCli(queryArgs, verifyRelation);
      await timeMcpTool(
        "data_query",
        { connection_name: "pg", query_file: queryArgs.at(-1) },
        verifyRelation,
      );
      await timeConnectionCli(["refresh", "pg_shape"], verifyRelation);
      const { run_id } = await timeDuckdbQuery("copy", "pg_shape", "on DUCKDB");

      for (const [connection_id, table] of [
        ["pg", "shape"],
        ["DUCKDB", "pg_shape"],
      ]) {
        const connectionLabel = `on ${connection_id}`;
        const toolArgs = { operation: "query", connection_id, sql: `SELECT * FROM ${table}` };
        await timeMcpTool(
          "db",
          toolArgs,
          { row_count: Math.min(rowCount, 200) },
          { variant: connectionLabel },
        );
        const inspectArgs = { operation: "inspect", connection_id, table };
        await timeMcpTool(
          "db",
          inspectArgs,
          { row_count: column_count },
          { variant: `inspect ${connectionLabel}` },
        );
        const expectedSchema = { total: column_count, columns: [{ name: "g" }] };
        await timeConnectionCli(["describe", connection_id, "--table", table], expectedSchema, {
          variant: connectionLabel,
        });
      }
      await timeConnectionCli(["search", "shape"], { results: [{ name: "public.shape" }] });
      await timeConnectionCli(
        ["lineage", "duckdb_copy"],
        { tree: { inputs: [{ name: "pg_shape" }] } },
        repeatedTiming,
      );
      await timeConnectionCli(["profile", "pg_shape"], {
        row_count: rowCount,
        columns: [{ name: "g", distinct_count: rowCount, null_count: 0, min: 1, max: rowCount }],
      });

      const paginationText = `1–${Math.min(rowCount, 50)} of ${rowCount.toLocaleString("en")}`;
      const expectedText = rowCount > 50 ? paginationText : "VARCHAR";
      await timePageLoad("a run", `/workspaces/main/runs/${run_id}`, expectedText);
      await timePageLoad("a relation", "/workspaces/main/relations/duckdb_copy", expectedText);

      for (const format of ["csv", "jsonl", "xlsx", "parquet"]) {
        const file = `artifacts/shape.${format}`;
        const variant = `to ${format}`;
        await timeConnectionCli(
          ["export", "pg_shape", "--to", file],
          { row_count: rowCount },
          { variant },
        );
        await timeDuckdbQuery("read", `'${file}'`, `of that ${format}`);
      }
      const path = "artifacts/shape.csv";
      await timeMcpTool("read_file", { path, offset: rowCount }, ({ content }) =>
        assert.ok(content.startsWith(`${rowCount},`)),
      );
      await timeConnectionCli(["drop", "duckdb_copy"], { relation_name: "duckdb_copy" });
    });
  }
}

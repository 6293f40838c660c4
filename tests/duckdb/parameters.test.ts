import { afterAll, beforeAll, expect, test } from "vitest";
import { bindingCases, itemValues } from "../support/database-suite.ts";
import { startRawMcp, buildToolCall } from "../support/mcp.ts";
import { buildDirectory, Penstock } from "../support/penstock.ts";
import { runChecked } from "../support/processes.ts";

let penstock: Penstock;
beforeAll(async () => void (penstock = await Penstock.create()));
afterAll(() => penstock?.dispose());

test.each(bindingCases)(
  "binds %s with %j, in any statement of a file",
  async (predicate, value, expectedCount) => {
    const sql = `CREATE OR REPLACE TABLE found AS
    FROM (VALUES ${itemValues}) item(id, label, qty) WHERE ${predicate}
    ; SELECT count(*) AS n FROM found WHERE ${predicate}`;
    const flags = ["--params-json", JSON.stringify({ v: value })];
    expect(await penstock.queryRows("DUCKDB", sql, flags)).toEqual([{ n: expectedCount }]);
  },
);

test("a small decimal parameter is bound as a DECIMAL", async () => {
  const params = ["--params-json", '{"fee": 0.00002}'];
  expect(await penstock.queryRows("DUCKDB", "SELECT 0.1 + {{ fee }} AS n", params)).toEqual([
    { n: 0.10002 },
  ]);
});

test("a numeric parameter keeps its literal text from the CLI, YAML and MCP", async () => {
  const sql = "SELECT '{{ v }}' AS v";
  const file = penstock.writeFile("spelled.sql", sql);
  const expectedRows = [{ v: "1.10" }];
  expect(await penstock.queryRows("DUCKDB", sql, ["--params-json", '{"v": 1.10}'])).toEqual(
    expectedRows,
  );
  const yaml = penstock.writeFile("spelled.yaml", `sql: ${sql}\nparams:\n  v: 1.10\n`);
  const { preview } = await penstock.runConnectionCli(["query", "DUCKDB", "--file", yaml]);
  expect(JSON.parse(preview)).toEqual(expectedRows);

  const mcp = startRawMcp(penstock);
  const args = { connection_name: "DUCKDB", query_file: file, max_rows: 777, params: { v: 888 } };
  const line = JSON.stringify(buildToolCall(1, "data_query", args));
  const { result } = await mcp.sendRequest(line.replace("777", "1e1").replace("888", "1.10"));
  mcp.child.stdin.end();
  await mcp.exited;
  expect(result.structuredContent.rows).toEqual(expectedRows);
});

test("input data that is not UTF-8 is bound as bytes", async () => {
  const file = penstock.writeFile("input.sql", "SELECT {{ input_data }} AS v");
  const script = `"$0" query DUCKDB --file ${file} --input-data $'a\\xff'`;
  const options = { cwd: penstock.workspace, env: penstock.env };
  const stdout = await runChecked(
    ["bash", "-c", script, `${buildDirectory}/bin/connection`],
    options,
  );
  expect(stdout).toContain("\\x61ff");
});

test("an unquoted YAML placeholder fails with its line number", async () => {
  const file = penstock.writeFile("bare.yaml", "sql: SELECT 1\nparams:\n  a: {{ b }}\n");
  const { message } = await penstock.runConnectionCli(["query", "DUCKDB", "--file", file]);
  expect(message).toContain("line 3, put quotes around {{ ... }}");
});

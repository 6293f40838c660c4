import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildDirectory, expectSuccess } from "../../tests/support/penstock.ts";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import { type Bench, runRepeatedly } from "../support/bench.ts";
import { setUpPostgres } from "../support/postgres.ts";

const words = `customer order product invoice payment region account supplier shipment discount
  campaign contract refund ticket device session channel partner budget forecast`.split(/\s+/);
const suffixes = "id name code status amount date count type total note rate".split(" ");

/** Builds a table of twenty columns, of which every fourth has a comment. */
function buildTableSql(index: number) {
  const name = `${words[index % 20]}_${words[(index * 7 + (index >> 5)) % 20]}_${index}`;
  const columns = words
    .slice(1)
    .map((word, columnIndex) => `${word}_${suffixes[(index + columnIndex) % 11]}`);
  const comments = columns
    .filter((_, columnIndex) => columnIndex % 4 === 0)
    .map(
      (column) => `COMMENT ON COLUMN ${name}.${column} IS 'Set with the ${words[index % 19]}.';`,
    );
  return `CREATE TABLE ${name} (id bigint PRIMARY KEY, ${columns.map((column) => `${column} varchar(40)`)});
    ${comments.join("")}`;
}

export default async function (bench: Bench) {
  const { server, penstock } = await setUpPostgres(bench);
  const tableCount = bench.scaleCount(2000);
  await server.runSql(`${Array.from({ length: tableCount }, (_, index) => buildTableSql(index)).join("\n")}
    COMMENT ON COLUMN customer_customer_0.id IS 'Joins to net revenue.'; VACUUM ANALYZE`);
  await server.trustLoopback();
  const options = {
    env: { ...server.getClientEnvironment(), ...penstock.env },
    cwd: penstock.workspace,
  };
  const sizeLabel = `${(tableCount * 20).toLocaleString("en")} columns`;
  const runConnectionCli = async (callCount: number, ...args: string[]) => {
    const output = await runRepeatedly(
      callCount,
      [join(buildDirectory, "bin/connection"), ...args, "--json"],
      options,
    );
    assert.ok(Buffer.byteLength(output) < 2000, "a default response is under 2 KB");
    return expectSuccess(JSON.parse(output));
  };

  const dumpCommand = [
    getToolPath("servers", "bin/pg_dump"),
    "--schema-only",
    "-f",
    join(penstock.root, "dump"),
  ];
  await bench.compareWithPeers({
    label: `\`describe --all\`, ${sizeLabel}`,
    penstock,
    run: () => runConnectionCli(1, "describe", "pg", "--all"),
    verify: ({ artifact_path }) => {
      const savedTables = JSON.parse(readFileSync(artifact_path, "utf8")).tables;
      assert.equal(savedTables.flatMap((table) => table.columns).length, tableCount * 20);
    },
    peers: { "pg_dump --schema-only": () => runChecked(dumpCommand, options) },
    target: { ratio: 1 },
  });

  // The second text has words that thousands of columns share.
  const callCount = bench.scaleCount(50);
  const psql = [getToolPath("servers", "bin/psql"), "-X", "-c", "select 1"];
  for (const [text, firstResultPattern] of [
    ["revenue", /customer_customer_0\.id$/],
    ["orderId", /\.order_id$/],
  ] as const) {
    await bench.compareWithPeers({
      label: `\`search ${text}\`, warm, ${sizeLabel}`,
      penstock,
      run: () => runConnectionCli(callCount, "search", text),
      verify: ({ results }) => assert.match(results[0].name, firstResultPattern),
      peers: { "psql -c 'select 1'": () => runRepeatedly(callCount, psql, options) },
      target: { ratio: 1 },
      callCount,
    });
  }
}

import assert from "node:assert/strict";
import { readdirSync, readFileSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expectSuccess, type Penstock } from "../../tests/support/penstock.ts";
import { runChecked, getToolPath } from "../../tests/support/processes.ts";
import { type Cell, createWorkbook } from "../../tests/support/workbook.ts";
import type { Bench } from "../support/bench.ts";

function listDescendants(pid: number): number[] {
  return readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => readFileSync(`/proc/${pid}/task/${task}/children`, "utf8").split(" "))
    .filter(Boolean)
    .flatMap((child) => [Number(child), ...listDescendants(Number(child))]);
}

/** Files are read in the engine, which is the innermost process of the broker's only sandbox. */
async function getEnginePid(penstock: Penstock) {
  await penstock.queryRows("DUCKDB", "SELECT 1");
  return listDescendants(expectSuccess(await penstock.runPenstockCli(["status"])).pid).at(-1)!;
}

export default async function (bench: Bench) {
  const penstock = await bench.createPenstock();
  const rowCount = bench.scaleCount(500_000);
  const header = ["id", "day", "reference", "region", "note", "quantity", "price", "paid"];
  const buildRow = (id: number, day: Cell): Cell[] => [
    id,
    day,
    `order ${id * 7919}`,
    `region ${id % 40}`,
    `a note that only the row ${id} has`,
    id % 50,
    (id % 99_999) / 100,
    id % 3 === 0,
  ];
  const buildTable = (formatDay: (id: number) => Cell) => [
    header,
    ...Array.from({ length: rowCount }, (_, index) => buildRow(index + 1, formatDay(index))),
  ];
  const sheet = createWorkbook(buildTable((id) => ({ value: 47_485 + (id % 28), format: 14 })));
  const text = buildTable((id) => `2030-01-${10 + (id % 20)}`).join("\n");

  const storeResult = async (source: string) =>
    expectSuccess(await penstock.runQuery("DUCKDB", `FROM ${source}`, ["--as", "stored"]));
  for (const [format, content] of [
    ["xlsx", sheet],
    ["csv", text],
  ] as const) {
    const path = penstock.writeFile(`data/rows.${format}`, content);
    const copySql = `COPY (FROM read_csv('${path}', sample_size = -1)) TO 'data/rows.parquet'`;
    const runDuckdb = () =>
      runChecked([getToolPath("servers", "bin/duckdb"), "-c", copySql], {
        cwd: penstock.workspace,
      });
    await bench.compareWithPeers({
      label: `Read ${format}, ${rowCount.toLocaleString("en")} x 8 (the engine's memory)`,
      penstock,
      getMeasuredPid: () => getEnginePid(penstock),
      run: () => {
        // A new modification time makes the reader repeat type inference.
        utimesSync(join(penstock.workspace, path), new Date(), new Date());
        return storeResult(`'${path}'`);
      },
      verify: async () => {
        const sql = `SELECT count(*), sum(id) FROM stored
          WHERE reference = 'order ' || id * 7919 AND year(day) = 2030`;
        const [totals] = await penstock.queryRows("DUCKDB", sql);
        assert.deepEqual(Object.values(totals), [rowCount, (rowCount * (rowCount + 1)) / 2]);
      },
      peers: format === "csv" ? { "duckdb -c, whole-file types": runDuckdb } : {},
      target: format === "xlsx" ? { mebibytes: 256 } : {},
      rounds: 3,
    });
  }
}

// `make bench [ONLY=name]` runs each file of bench/cases whose name contains ONLY. BENCH_SCALE=0.01
// reduces the input sizes, for testing the cases themselves.

import { readdirSync } from "node:fs";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { Bench } from "./support/bench.ts";

const casesDirectory = join(import.meta.dirname, "cases");
const caseNames = readdirSync(casesDirectory).map((file) => file.replace(/\.ts$/, ""));
const filters = process.argv.slice(2);
const selectedNames = caseNames.filter(
  (name) => !filters.length || filters.some((filter) => name.includes(filter)),
);
if (selectedNames.length === 0) {
  console.error(`No case matches ${filters.join(" ")}. The cases are: ${caseNames.join(", ")}`);
  process.exit(2);
}

const scale = Number(process.env.BENCH_SCALE ?? 1);
const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
console.log(`${cpus().length} x ${cpus()[0].model}, ${memory}; scale ${scale}\n`);

const rows = [];
const growthRows = [];
for (const name of selectedNames) {
  console.log(name);
  const bench = new Bench(scale);
  const handleInterrupt = () => bench.dispose().finally(() => process.exit(130));
  process.once("SIGINT", handleInterrupt);
  try {
    await (await import(join(casesDirectory, `${name}.ts`))).default(bench);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  } finally {
    process.off("SIGINT", handleInterrupt);
    await bench.dispose();
  }
  rows.push(...bench.rows);
  growthRows.push(...bench.growthRows);
}

function printTable(header: string[], body: string[][]) {
  if (body.length === 0) return;
  console.log();
  for (const row of [header, header.map(() => "---"), ...body])
    console.log(`| ${row.join(" | ")} |`);
}

// A wrong result fails the run. A missed target is only reported, since it depends on the machine.
printTable(["Work", "Penstock", "Beside", "Ratio", "Peak memory", "Target", "Met"], rows);
printTable(["Input", "Work", "Time", "At a tenth of the input", "Growth"], growthRows);

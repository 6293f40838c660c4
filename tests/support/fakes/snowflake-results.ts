import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { getToolPath } from "../processes.ts";

/** An entry of `rowtype`. */
export type SnowflakeColumn = { name: string; type: string; [attribute: string]: unknown };
/** A cell is null or the text of a JSON result; for a structured type, an array or object of cells. */
export type SnowflakeResult = { columns: SnowflakeColumn[]; rows: unknown[][] };

/** Encodes results with pyarrow, in one process that starts on first use. */
export class ArrowEncoder {
  private process?: ChildProcessWithoutNullStreams;
  private lines?: AsyncIterator<string>;

  /** `options` are those of pyarrow's IpcWriteOptions. */
  async encode({ columns, rows }: SnowflakeResult, options = {}) {
    if (!this.process) {
      const script = join(import.meta.dirname, "snowflake-arrow.py");
      this.process = spawn(getToolPath("servers", "bin/python"), ["-I", "-X", "utf8", script]);
      this.process.stderr.pipe(process.stderr);
      this.lines = createInterface(this.process.stdout)[Symbol.asyncIterator]();
    }
    this.process.stdin.write(`${JSON.stringify({ columns, rows, options })}\n`);
    const { stream, error } = JSON.parse((await this.lines!.next()).value);
    if (error) throw new Error(error);
    return Buffer.from(stream, "base64");
  }

  stop() {
    this.process?.kill();
  }
}

/** Formats the rows as in a JSON result, which keeps only 10 significant digits of a FLOAT. */
export function formatJsonRows({ columns, rows }: SnowflakeResult) {
  const formatCell = (cell: unknown, index: number) =>
    columns[index].type === "real" && cell !== null && Number.isFinite(Number(cell))
      ? String(Number(Number(cell).toPrecision(10)))
      : cell;
  return rows.map((row) => row.map(formatCell));
}

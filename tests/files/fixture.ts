import { afterAll, beforeAll } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";

/** Creates a workspace for one test file, and returns helpers that write and query its files. */
export function createFileWorkspace() {
  let penstock: Penstock;
  let fileCount = 0;
  beforeAll(async () => void (penstock = await Penstock.create({ TZ: "America/New_York" })));
  afterAll(() => penstock.dispose());

  const runQuery = (sql: string) => penstock.runQuery("DUCKDB", sql, ["--include-results"]);
  return {
    getPenstock: () => penstock,
    runQuery,
    /** Writes `content` to a new file, and returns its path as a SQL string literal. */
    writeDataFile: (extension: string, content: string | Uint8Array) =>
      `'${penstock.writeFile(`data/f${++fileCount}.${extension}`, content)}'`,
    async readResult(sql: string) {
      const result = expectSuccess(await runQuery(sql));
      return {
        names: result.columns.map(({ name }) => name),
        types: result.columns.map(({ type }) => type),
        rows: JSON.parse(result.data).map(Object.values),
        warnings: result.warnings.join("\n"),
      };
    },
    /** Returns the error code, message and next actions of `sql`, which must fail. */
    async getFailureText(sql: string) {
      const result = await runQuery(sql);
      if (result.success)
        throw new Error(`Expected ${sql} to fail, but it returned ${result.data}`);
      return [result.error, result.message, ...result.next_actions].join(" | ");
    },
  };
}

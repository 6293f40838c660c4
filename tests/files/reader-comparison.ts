import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import { Penstock } from "../support/penstock.ts";
import { createDirectoryStore } from "../support/servers/directory-store.ts";

type Content = string | Buffer;
type Options = Record<string, string | number | boolean | string[] | Record<string, string>>;

function formatLiteral(value: Options[string]): string {
  if (typeof value === "string") return `'${value.replaceAll("'", "''")}'`;
  if (typeof value !== "object") return String(value);
  if (Array.isArray(value)) return `[${value.map(formatLiteral)}]`;
  return `{${Object.entries(value).map((entry) => entry.map(formatLiteral).join(": "))}}`;
}

function summarizeEnvelope(envelope: any) {
  if (!envelope.success) return { error: `${envelope.error}: ${envelope.message}` };
  const names = envelope.columns.map(({ name }) => name);
  return {
    names,
    types: envelope.columns.map(({ type }) => type),
    rows: JSON.parse(envelope.data).map((row) => names.map((name) => row[name])),
    warnings: envelope.warnings.join("\n"),
  };
}

/** Creates a workspace and a storage connection that contain the same files, for one test file. */
export function createReaderComparison() {
  let penstock: Penstock;
  let store: ReturnType<typeof createDirectoryStore>;
  let directoryCount = 0;
  beforeAll(async () => {
    penstock = await Penstock.create();
    store = createDirectoryStore(join(penstock.root, "store"));
    await penstock.addConnection("store", "local_file", { path: store.path });
  });
  afterAll(() => penstock.dispose());

  const runQuery = async (name: string, query: string | object) =>
    summarizeEnvelope(await penstock.runQuery(name, query, ["--include-results"]));

  /** Writes the files (0.csv, 1.csv and so on, unless named), and returns their glob. */
  function writeFiles(format: string, contents: Content | Content[] | Record<string, Content>) {
    const directory = `d${++directoryCount}`;
    const isSingle = typeof contents === "string" || Buffer.isBuffer(contents);
    for (const [name, content] of Object.entries(isSingle ? [contents] : contents)) {
      penstock.writeFile(`${directory}/${name}.${format}`, content);
      store.put(`${directory}/${name}.${format}`, content);
    }
    return `${directory}/**/*.${format}`;
  }

  return {
    writeFiles,
    runSql: (sql: string) => runQuery("DUCKDB", sql),
    /** Reads the files in DUCKDB and in a storage query, which must agree. */
    async readFiles(
      format: string,
      contents: Parameters<typeof writeFiles>[1],
      options: Options = {},
    ) {
      const path = writeFiles(format, contents);
      const settings = Object.entries(options).map(
        ([name, value]) => `, ${name} = ${formatLiteral(value)}`,
      );
      const result = await runQuery("DUCKDB", `FROM read_${format}('${path}'${settings.join("")})`);
      expect(await runQuery("store", { path, options })).toEqual(result);
      return result;
    },
  };
}

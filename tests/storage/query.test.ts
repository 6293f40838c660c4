import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { createDirectoryStore } from "../support/servers/directory-store.ts";

let penstock: Penstock;
let files: ReturnType<typeof createDirectoryStore>;
const queryRows = (query: object, ...flags: string[]) => penstock.queryRows("files", query, flags);
const getErrorMessage = async (query: object | string) =>
  (await penstock.runQuery("files", query)).message;

beforeAll(async () => {
  penstock = await Penstock.create();
  files = createDirectoryStore(join(penstock.root, "data"));
  await penstock.addConnection("files", "local_file", { path: files.path });
  files.put("q[1].csv", "v\nbrackets\n");
  files.put("q1.csv", "v\nplain\n");
});
afterAll(() => penstock.dispose());

test("an exact file name match takes precedence over a pattern", async () => {
  expect(await queryRows({ path: "q[1].csv" })).toEqual([{ v: "brackets" }]);
  expect(await queryRows({ path: "q[0-9].csv" })).toEqual([{ v: "plain" }]);
});

test("glob characters in a parameter are escaped", async () => {
  const query = { path: "q{{ n }}.csv" };
  expect(await queryRows(query, "--params-json", '{"n": 1}')).toEqual([{ v: "plain" }]);
  expect(await queryRows(query, "--params-json", '{"n": "[1]"}')).toEqual([{ v: "brackets" }]);
  expect((await penstock.runQuery("files", query, ["--params-json", '{"n": "*"}'])).error).toBe(
    "file_not_found",
  );
  expect(await getErrorMessage(query)).toContain("parameter n");
});

test("the format is inferred from the extension, or set by the query", async () => {
  files.put("a.tsv", "a\tb\n1\tx,y\n");
  files.put("a.JSONL.gz", gzipSync('{"id": 1234567890123456789012345}\n'));
  files.put("export", "a\n1\n");
  const exportSql = "COPY (SELECT 1.50::DECIMAL(4, 2) AS price) TO '/workspace/p.parquet'";
  expectSuccess(await penstock.runQuery("DUCKDB", exportSql));
  files.put("p.parquet", readFileSync(join(penstock.workspace, "p.parquet")));

  expect(await queryRows({ path: "a.tsv" })).toEqual([{ a: 1, b: "x,y" }]);
  expect(await queryRows({ path: "a.JSONL.gz" })).toEqual([{ id: "1234567890123456789012345" }]);
  expect(await queryRows({ path: "p.parquet" })).toEqual([{ price: 1.5 }]);
  expect(await queryRows({ path: "export", format: "csv" })).toEqual([{ a: 1 }]);
  expect(await getErrorMessage({ path: "export" })).toContain("format");
  expect(await getErrorMessage({ path: "a.*" })).toContain("different formats");
});

test.each(["csv", "json", "parquet", "xlsx"])(
  "key=value directories become columns, and plain directories are ignored, for %s",
  async (format) => {
    for (const [id, directory] of ["old", "year=2030", "year=2031/zip=007"].entries()) {
      expectSuccess(await penstock.runQuery("DUCKDB", `SELECT ${id} AS id`, ["--as", "part"]));
      const { path } = expectSuccess(
        await penstock.runConnectionCli(["export", "part", "--to", `part.${format}`]),
      );
      files.put(`parts/${directory}/a.${format}`, readFileSync(path));
    }
    const getPartPath = (directory: string) => `parts/${directory}/a.${format}`;
    expect(await queryRows({ path: getPartPath("**"), options: { filename: true } })).toEqual([
      { id: 0, year: null, zip: null, filename: getPartPath("old") },
      { id: 1, year: 2030, zip: null, filename: getPartPath("year=2030") },
      { id: 2, year: 2031, zip: "007", filename: getPartPath("year=2031/zip=007") },
    ]);
  },
);

test("a source column named filename is preserved alongside the remote path column", async () => {
  files.put("own/a.csv", "filename,n\nmine,1\n");
  for (const [filename, addedColumn] of [
    [true, "filename_1"],
    ["source", "source"],
  ] as const) {
    expect(await queryRows({ path: "own/*.csv", options: { filename } })).toEqual([
      { filename: "mine", n: 1, [addedColumn]: "own/a.csv" },
    ]);
  }
});

test("the filename option is case-insensitive, and rejects an invalid value", async () => {
  files.put("spelled/a.csv", "n\n1\n");
  const path = "spelled/a.csv";
  expect(await queryRows({ path, options: { FILENAME: true } })).toEqual([
    { n: 1, filename: path },
  ]);
  expect(await getErrorMessage({ path, options: { filename: 1 } })).toContain(
    "true, false or a column name",
  );
});

test("options are passed to the reader as literals, and filename has the remote path", async () => {
  files.put("it's/one.csv", "1|2\n");
  const options = { delim: "|", header: false, names: ["a'", "b"], filename: true };
  expect(await queryRows({ path: "it's/*.csv", options })).toEqual([
    { "a'": 1, b: 2, filename: "it's/one.csv" },
  ]);
  expect(await getErrorMessage({ path: "q1.csv", options: { "header=1); --": 1 } })).toContain(
    "not a valid option name",
  );
});

test("an invalid query file reports the expected input", async () => {
  expect(await getErrorMessage("SELECT 1")).toContain("no SQL");
  expect(await getErrorMessage({ file: "q1.csv" })).toContain("`file`");
  expect(await getErrorMessage({ path: "q1.csv", sheet: "x" })).toContain("workbook");
  expect(await getErrorMessage({ path: "." })).toContain("is a directory");
});

test("a reader error includes the remote path, and no downloaded file remains", async () => {
  const fetchedDirectory = join(penstock.workspace, ".penstock/fetched");
  mkdirSync(join(fetchedDirectory, "left-by-a-crash"), { recursive: true });
  files.put("bad/broken.parquet", "not parquet at all");
  const message = await getErrorMessage({ path: "bad/*" });
  expect(message).toContain("bad/broken.parquet");
  expect(message).not.toContain("fetched");
  expect(readdirSync(fetchedDirectory)).toEqual([]);
});

test("describe returns columns only with the read grant", async () => {
  await penstock.addConnection("meta", "local_file", { path: files.path }, undefined, [
    "--grant",
    "metadata",
  ]);
  const description = expectSuccess(
    await penstock.runConnectionCli(["describe", "meta", "--table", "q1.csv"]),
  );
  expect(description).toMatchObject({ columns: [], comment: expect.stringContaining("8 bytes") });
});

import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync, zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { createRandom } from "../support/random.ts";
import { createFileWorkspace } from "./fixture.ts";

const { getPenstock, writeDataFile, readResult, getFailureText } = createFileWorkspace();
const buildCsvQuery = (text: string | Uint8Array, options = "") =>
  options
    ? `FROM read_csv(${writeDataFile("csv", text)}, ${options})`
    : `FROM ${writeDataFile("csv", text)}`;

const baselineCsv = "id,city,price,day\n1,Nîmes,4.50,2030-01-02\n2,Lyon,-1234.75,2030-03-25\n";
const semicolonCsv = baselineCsv.replaceAll(",", ";");
const replaceDates = (first, second) =>
  baselineCsv.replace("2030-01-02", first).replace("2030-03-25", second);

test.each([
  ["default settings", baselineCsv],
  ["a byte-order mark", `\uFEFF${baselineCsv}`],
  [
    "mixed line endings and no final newline",
    baselineCsv.replace("\n", "\r\n").replace("\n2", "\r2").trim(),
  ],
  ["tabs", baselineCsv.replaceAll(",", "\t")],
  ["decimal commas", semicolonCsv.replaceAll(".", ",")],
  ["thousands points", semicolonCsv.replaceAll(".", ",").replace("1234", "1.234")],
  ["thousands spaces", semicolonCsv.replaceAll(".", ",").replace("1234", "1\u00A0234")],
  ["a negative in parentheses", baselineCsv.replace("-1234.75", '"(1,234.75)"')],
  ["a title", `Sales, by city\n\n${baselineCsv}`],
  [
    "comments that contain the delimiter",
    `# Exported\n# by city, day, shop, till, clerk\n${baselineCsv}`,
  ],
  ["a padded title", `Sales;;;\n;;;\n${semicolonCsv}`],
  ["export metadata rows", `Exported,2030-04-01\nSource,till\n\n${baselineCsv}`],
  ["Excel's sep line", `sep=;\n${semicolonCsv}`],
  ["empty rows", `\n${baselineCsv.replace("\n2", "\n\n  \n,,,\n2")},,,\n\n`],
  ["a delimiter at each line's end", baselineCsv.replaceAll("\n", ",\n")],
  ["a space after each delimiter", baselineCsv.replaceAll(",", ", ")],
  ["every field quoted", baselineCsv.replace(/[^,\n]+/g, '"$&"')],
  ["the day first", replaceDates("02/01/2030", "25/03/2030")],
  ["the month first", replaceDates("1/2/2030", "3/25/2030")],
  ["dotted dates", replaceDates("02.01.2030", "25.03.2030")],
  ["named months", replaceDates("2 Jan 2030", '"March 25, 2030"')],
  ["UTF-16", Buffer.from(`\uFEFF${baselineCsv}`, "utf16le")],
  ["gzip", gzipSync(baselineCsv)],
  ["zstd", zstdCompressSync(baselineCsv)],
])("a file with %s parses to the baseline result", async (_, text) => {
  expect(await readResult(buildCsvQuery(text))).toMatchObject({
    names: ["id", "city", "price", "day"],
    types: ["BIGINT", "VARCHAR", "DECIMAL(19,2)", "DATE"],
    rows: [
      [1, "Nîmes", 4.5, "2030-01-02"],
      [2, "Lyon", -1234.75, "2030-03-25"],
    ],
  });
});

// prettier-ignore
test.each([
  [["00731", "12"], "VARCHAR", ["00731", "12"]],
  [["+4915112345678"], "VARCHAR", ["+4915112345678"]],
  [["192.168.100.200"], "VARCHAR", ["192.168.100.200"]],
  [["12E3"], "VARCHAR", ["12E3"]],
  [["7000000000000000000000003", "1"], "HUGEINT", ["7000000000000000000000003", 1]],
  [["9".repeat(45)], "VARCHAR", ["9".repeat(45)]],
  [["9007199254740993", "0.5"], "DECIMAL(38,1)", ["9007199254740993.0", 0.5]],
  [["0.12345678901234567891"], "DECIMAL(38,20)", ["0.12345678901234567891"]],
  [["0.30000000000000004", "1.5E+03", "NaN"], "DOUBLE", [0.30000000000000004, 1500, "NaN"]],
  [["TRUE", "", "false"], "BOOLEAN", [true, null, false]],
  [["7:08 PM", "24:00:00"], "TIME", ["19:08:00", "24:00:00"]],
  [["2030-01-02", "1/25/2030 12:30 AM"], "TIMESTAMP", ["2030-01-02T00:00:00", "2030-01-25T00:30:00"]],
  [["2030-01-02T03:04:05+02:00"], "TIMESTAMP WITH TIME ZONE", ["2030-01-02T01:04:05Z"]],
  [["2030-01-02 03:04:05.123456789"], "TIMESTAMP_NS", ["2030-01-02T03:04:05.123456789"]],
  [["2030-01-02 03:04Z", "2030-01-02 03:04"], "VARCHAR", ["2030-01-02 03:04Z", "2030-01-02 03:04"]],
  [[" a ", '"b ""c"""', '"d\ne"'], "VARCHAR", [" a ", 'b "c"', "d\ne"]],
])("the values %j are inferred as %s", async (texts, type, values) => {
  const { types, rows } = await readResult(buildCsvQuery(`k,v\n${texts.map((text) => `k,${text}\n`).join("")}`));
  expect([types[1], rows.map((row) => row[1])]).toEqual([type, values]);
});

test("the last value determines the type, for every reader syntax and in a view", async () => {
  const path = getPenstock().writeFile("data/late.csv", `n\n${"3\n".repeat(30_000)}`);
  await readResult(`CREATE VIEW late AS FROM read_csv('${path}'); FROM late LIMIT 1`);
  getPenstock().writeFile(path, `n\n${"3\n".repeat(30_000)}3.75\n`);
  const absolutePath = `'${join(getPenstock().workspace, path)}'`;
  for (const source of [
    absolutePath,
    `read_csv_auto(['/workspace/${path}'], header := true)`,
    "late",
  ]) {
    expect((await readResult(`SELECT sum(n) FROM ${source}`)).rows).toEqual([[90_003.75]]);
  }
  const attachedDatabaseSql = `ATTACH ':memory:' AS m; USE m; SELECT sum(n) FROM '${path}'`;
  expect((await readResult(attachedDatabaseSql)).rows).toEqual([[90_003.75]]);
});

// prettier-ignore
test.each([
  ["d\n01/02/2030\n", /"01\/02\/2030" in line 2.*dateformat/, "dateformat = '%m/%d/%Y'", [["2030-01-02"]]],
  ["k;n\na;1,234\n", /"1,234" in line 2.*decimal_separator/, "decimal_separator = ','", [["a", 1.234]]],
  ["k;n\na;1.234\n", /decimal_separator/, "thousands = '.'", [["a", 1234]]],
  ["id,name\n1,a\n2,b,c\n3,d,e\n", /Line 3 .*3 fields.*null_padding/, "null_padding = true", [[1, "a", null], [2, "b", "c"], [3, "d", "e"]]],
  ["id,name\n1,a\n2\n3,b\n", /Line 3 .*ignore_errors/, "ignore_errors = true", [[1, "a"], [3, "b"]]],
  ['id,size\n1,"5 inch\n2,b\n', /Line 2 .*never closed/, "quote = ''", [[1, '"5 inch'], [2, "b"]]],
  [Buffer.from("ville;prix\nN\xEEmes \x80;4,50\n", "latin1"), /Line 2 .*encoding/, "encoding = 'windows-1252'", [["Nîmes €", 4.5]]],
])("%j fails until its option is set", async (text, message, option, rows) => {
  expect(await getFailureText(buildCsvQuery(text))).toMatch(message);
  expect((await readResult(buildCsvQuery(text, option))).rows).toEqual(rows);
});

test("a header with fewer fields than later rows is not detected as a title", async () => {
  for (const [shortRow, longRow] of [
    ["1,a", "2,b,c"],
    ["a,b", "c,d,e"],
  ]) {
    const text = `id,name\n${`${shortRow}\n`.repeat(5)}${`${longRow}\n`.repeat(50)}`;
    expect(await getFailureText(buildCsvQuery(text))).toMatch(/Line 7 /);
  }
});

test("an unambiguous column resolves an ambiguous one, which fails only if it is selected", async () => {
  const result = await readResult(buildCsvQuery("a;b;c;d\n1,234;2,5;01/02/2030;13/02/2030\n"));
  expect(result.rows).toEqual([[1.234, 2.5, "2030-02-01", "2030-02-13"]]);
  expect((await readResult(`SELECT n ${buildCsvQuery("n,d\n7,01/02/2030\n")}`)).rows).toEqual([
    [7],
  ]);
});

test.each([
  ["Report\n\na,b\n1,2\n", /above line 3 .*title/],
  ["a,b\n1,2\n,\n3,4\n", /Skipped 1 empty row/],
  ["a,b\nx,2\nTotal,2\n", /line 3, appears to be a row of totals/],
  ["a\n1\n2\nn/a\n", /"n\/a" in line 4.*nullstr/],
  ['a,b\n"4,50",x\n', /decimal_separator/],
  ["a;b\n$1,200.50;x\n-$3;y\n", /have the unit "\$"/],
  ["a\n1/2/30\n", /dateformat/],
  ["00731,2\n", /No header/],
  ["k,K\n1,2\n", /has the duplicate name/],
])("%j is read with a warning", async (text, warning) => {
  expect((await readResult(buildCsvQuery(text))).warnings).toMatch(warning);
});

// prettier-ignore
test.each([
  ["a|b\n1|2\n", "delim = ',', header = false", [["a|b"], ["1|2"]]],
  ["x y\na::b\n1::2\n", "skip = 1, sep = '::'", [[1, 2]]],
  ["a,b\n007,2.5\n", "types = {'a': 'INTEGER', 'B': 'DECIMAL(3,0)'}", [[7, 3]]],
  ["a,b\n1,2\n", "all_varchar = true", [["1", "2"]]],
  ["a,b\n1,2\n", "columns = {'x': 'VARCHAR', 'y': 'DOUBLE'}, header = true", [["1", 2]]],
  ['a,b\nNA,""\n# note\n1,x\n', "nullstr = ['NA'], comment = '#', allow_quoted_nulls = false", [[null, ""], [1, "x"]]],
  ["a,b\n20300102,1/2/30 7h8.25\n", "dateformat = '%Y%m%d', timestampformat = '%d/%m/%y %Hh%S.%f'", [["2030-01-02", "2030-02-01T07:00:08.25"]]],
  ['a,b\n1,"x \\"y\\""\n', "sample_size = 1", [[1, 'x "y"']]],
])("%j is read with the options %s", async (text, options, rows) => {
  expect((await readResult(buildCsvQuery(text, options))).rows).toEqual(rows);
});

test("several files are matched by name and typed together, with columns from their paths", async () => {
  getPenstock().writeFile("data/parts/year=2030/a.csv", "id,n\n1,5\n");
  getPenstock().writeFile("data/parts/year=2031/b.csv", "N;id;extra\n0,5;007;x\n");
  expect(await readResult("FROM read_csv('data/parts/**/*.csv', filename = true)")).toMatchObject({
    names: ["id", "n", "extra", "filename", "year"],
    rows: [
      ["1", 5, null, "data/parts/year=2030/a.csv", 2030],
      ["007", 0.5, "x", "data/parts/year=2031/b.csv", 2031],
    ],
    warnings: expect.stringMatching(/Only 1 of the 2 files have the column "extra"/),
  });
});

test("a file outside the key=value directories has NULL for the partition key", async () => {
  getPenstock().writeFile("data/mixed/a.csv", "id\n1\n");
  getPenstock().writeFile("data/mixed/year=2030/b.csv", "id\n2\n");
  getPenstock().writeFile("data/mixed/z/c.csv", "id\n3\n");
  const query = "FROM 'data/mixed/**/*.csv'";
  expect((await readResult(query)).rows).toEqual([
    [1, null],
    [2, 2030],
    [3, null],
  ]);
  getPenstock().writeFile("data/mixed/a.csv", "id,year\n1,2029\n");
  expect(await readResult(`SELECT year, year_1 ${query}`)).toMatchObject({
    rows: [
      [2029, null],
      [null, 2030],
      [null, null],
    ],
    warnings: expect.stringMatching(/none from directories named year=.*"year_1"/),
  });
});

test("brackets in the name of an existing file are not a glob pattern", async () => {
  getPenstock().writeFile("data/q[1].csv", "n\n1\n");
  getPenstock().writeFile("data/q1.csv", "n\n2\n");
  await readResult("COPY (SELECT 1) TO 'data/q[1].parquet'; COPY (SELECT 2) TO 'data/q1.parquet'");
  for (const source of ["'data/q[1].csv'", "read_csv('data/q[1].csv')", "'data/q[1].parquet'"]) {
    expect((await readResult(`FROM ${source}`)).rows).toEqual([[1]]);
  }
});

test("the escaped form of a name that is not UTF-8 reads that file", async () => {
  getPenstock().writeFile("data/latin/a.csv", "n\n1\n");
  const path = join(getPenstock().workspace, "data/latin/caf\xE9.csv");
  writeFileSync(Buffer.from(path, "latin1"), "n\n2\n");
  for (const name of ["caf\\xe9.csv", "*\\xe9.*"]) {
    expect((await readResult(`FROM read_csv('data/latin/${name}', filename = true)`)).rows).toEqual(
      [[2, "data/latin/caf\\xe9.csv"]],
    );
  }
});

test("an unreadable file fails with a specific error", async () => {
  writeFileSync(join(getPenstock().root, "outside.csv"), baselineCsv);
  symlinkSync("../../outside.csv", join(getPenstock().workspace, "data/link.csv"));
  expect(await getFailureText("FROM 'data/link.csv'")).toMatch(/^path_outside_workspace/);
  expect(await getFailureText("FROM read_csv('../outside.csv')")).toMatch(
    /^path_outside_workspace/,
  );
  expect(await getFailureText("FROM 'data/none*.csv'")).toMatch(/^file_not_found/);
  expect(await getFailureText(buildCsvQuery(""))).toMatch(/is empty/);
  expect(await getFailureText(buildCsvQuery(gzipSync(baselineCsv).subarray(0, 50)))).toMatch(
    /truncated or corrupt/,
  );
  expect(
    await getFailureText(buildCsvQuery(zstdCompressSync(baselineCsv).subarray(0, 50))),
  ).toMatch(/truncated or corrupt/);
  expect(await getFailureText(buildCsvQuery(baselineCsv, "types = {'city': 'DATE'}"))).toMatch(
    /"Nîmes" in line 2/,
  );
  expect(await getFailureText(buildCsvQuery(baselineCsv, "skip = -1"))).toMatch(
    /skip takes a non-negative integer/,
  );
});

test.each([",", ";", "\t"])(
  "quoted text round-trips across buffer boundaries (%j)",
  async (delimiter) => {
    const { nextInt, pickItem, generateArray } = createRandom(delimiter.charCodeAt(0));
    const fragments = ['"', ",", ";", "\t", "\n", "\r\n", " ", "\\", "é", "🐢", "word".repeat(20)];
    const rows = generateArray(6000, (id) => ({
      id,
      a: `x${generateArray(nextInt(9), () => pickItem(fragments)).join("")}`,
    }));
    const quoteField = (text) =>
      /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    const lines = rows.map(({ id, a }) => [quoteField(a), id, quoteField(a)].join(delimiter));
    const source = writeDataFile("csv", [["a", "id", "b"].join(delimiter), ...lines].join("\r\n"));
    const jsonPath = writeDataFile("json", JSON.stringify(rows));
    const joinSql = `SELECT count(*) FROM ${source} c JOIN ${jsonPath} j ON c.id = j.id AND c.a = j.a AND c.b = j.a`;
    expect((await readResult(joinSql)).rows).toEqual([[6000]]);
  },
);

test("query() uses the same readers for literal and computed SQL", async () => {
  const path = writeDataFile("csv", "id\n7000000000000000000000003\n");
  const call = `FROM read_csv(${path}, delim = ',')`;
  for (const sql of [
    `FROM query($$${call}$$)`,
    `SET VARIABLE q = $$${call}$$; FROM query('SELECT id ' || getvariable('q'))`,
    `FROM query($a$FROM query($$${call}$$)$a$) AS q`,
    `WITH one AS (SELECT 1), query(id) AS (${call}) FROM query`,
  ]) {
    expect((await readResult(sql)).rows, sql).toEqual([["7000000000000000000000003"]]);
  }
});

test("a UTF-16 tab-separated .txt file is read by its path", async () => {
  const path = writeDataFile("txt", Buffer.from("\ufeffcity\tn\r\nNîmes\t4\r\n", "utf16le"));
  expect((await readResult(`FROM ${path}`)).rows).toEqual([["Nîmes", 4]]);
});

test("the space after each delimiter is dropped beside a field with doubled quotes", async () => {
  const { rows } = await readResult(
    buildCsvQuery('id, name, note\n1, Li,"said ""ok"""\n2, Ana, late\n'),
  );
  expect(rows).toEqual([
    [1, "Li", 'said "ok"'],
    [2, "Ana", "late"],
  ]);
});

import { describe, expect, test } from "vitest";
import { createWorkbook } from "../support/workbook.ts";
import { createReaderComparison } from "./reader-comparison.ts";

const { readFiles, runSql, writeFiles } = createReaderComparison();
const matchPattern = (pattern: RegExp) => expect.stringMatching(pattern);

describe("per-file inference", () => {
  // prettier-ignore
  test.each([
    ["csv", ["ordered,shipped\n04/05/2030,25/05/2030", "ordered,shipped\n01/31/2030,02/01/2030"],
      [["2030-05-04", "2030-05-25"], ["2030-01-31", "2030-02-01"]]],
    ["csv", ["at\n25/05/2030 10:00\n04/05/2030 11:00", "at\n05/25/2030 10:00\n04/05/2030 11:00"],
      [["2030-05-25T10:00:00"], ["2030-05-04T11:00:00"], ["2030-05-25T10:00:00"], ["2030-04-05T11:00:00"]]],
    ["csv", ["a;b\n1,234;2,5", 'a,b\n"1,234",2.5', "a,b\n1.234,7"], [[1.234, 2.5], [1234, 2.5], [1.234, 7]]],
    ["csv", ["a;b\n1.234,5;x", "a\tb\n1,234.5\ty"], [[1234.5, "x"], [1234.5, "y"]]],
    ["json", ['{"a": "04/05/2030", "b": {"c": "25/05/2030"}}', '{"a": "01/31/2030", "b": {"c": "02/01/2030"}}'],
      [["2030-05-04", { c: "2030-05-25" }], ["2030-01-31", { c: "2030-02-01" }]]],
    ["xlsx", [createWorkbook([["a", "b"], ["04/05/2030", "25/05/2030"]]), createWorkbook([["a", "b"], ["01/31/2030", "02/01/2030"]])],
      [["2030-05-04", "2030-05-25"], ["2030-01-31", "2030-02-01"]]],
    ["xlsx", [createWorkbook([["n"], [{ attributes: "", xml: "<v>9007199254740993</v>" }]]), createWorkbook([["n"], [0.125]])],
      [["9007199254740993.000"], [0.125]]],
  ])("determines each file's date order and decimal separator (%s, %#)", async (format, files, rows) => {
    expect(await readFiles(format, files)).toMatchObject({ rows, warnings: "" });
  });

  test("an ambiguous file uses the notation of the other files, with a warning", async () => {
    expect(await readFiles("csv", ["d\n04/05/2030", "d\n05/25/2030"])).toMatchObject({
      rows: [["2030-04-05"], ["2030-05-25"]],
      warnings: matchPattern(
        /"d" contains "04\/05\/2030" in line 2 of \S+0\.csv.*month first.*dateformat/,
      ),
    });
    expect(await readFiles("csv", ["k;n\na;1,234", "k;n\nb;2,5"])).toMatchObject({
      rows: [
        ["a", 1.234],
        ["b", 2.5],
      ],
      warnings: matchPattern(
        /"n" contains "1,234".*',' as the decimal separator.*decimal_separator/,
      ),
    });
  });

  test("an ambiguous file fails if the other files use different notations", async () => {
    const { error } = await readFiles("csv", ["d\n25/05/2030", "d\n04/05/2030", "d\n05/25/2030"]);
    expect(error).toMatch(/"d" contains "04\/05\/2030" in line 2 of \S+1\.csv.*dateformat/);
  });

  test("a column that one file lacks has a warning, unless union_by_name is set", async () => {
    const files = ["a\n1", "a,b\n2,3"];
    expect((await readFiles("csv", files)).warnings).toMatch(/Only 1 of the 2 files .* "b"/);
    expect((await readFiles("csv", files, { union_by_name: true })).warnings).toBe("");
  });

  test("files with incompatible types produce a text column, with a warning", async () => {
    expect(await readFiles("csv", ["v\n1", "v\n2030-01-02"])).toMatchObject({
      rows: [["1"], ["2030-01-02"]],
      warnings: matchPattern(/"2030-01-02" in line 2 of \S+1\.csv/),
    });
  });
});

describe("decimals", () => {
  test.each([
    ["csv", "amount\n0.10\n0.20", "0.30"],
    ["csv", "k;amount\na;0,10\nb;0,20", "0.30"],
    ["csv", ["amount\n0.1", "amount\n0.205"], "0.305"],
    ["json", '[{"amount": 0.10}, {"amount": 0.20}]', "0.30"],
    [
      "xlsx",
      createWorkbook([["amount"], [0.1], [{ attributes: "", xml: "<v>0.20000000000000001</v>" }]]),
      "0.3",
    ],
    ["xlsx", createWorkbook([["amount"], [0.00001], [0.00002]]), "0.00003"],
  ])("sum exactly (%s, %#)", async (format, files, sum) => {
    const { rows } = await runSql(
      `SELECT sum(amount)::VARCHAR FROM '${writeFiles(format, files)}'`,
    );
    expect(rows).toEqual([[sum]]);
  });

  test.each([
    [["4.5", "-3", "0.25"], "DECIMAL(19,2)"],
    [["52.520008"], "DECIMAL(19,6)"],
    [["19.9900000000"], "DECIMAL(19,6)"],
    [["123456789012345.0000000"], "DECIMAL(19,4)"],
    [["12345678901234.56"], "DECIMAL(38,2)"],
    [["52.5200081", "1.5"], "DOUBLE"],
    [["6.02e23", "1.5"], "DOUBLE"],
    [["1.5e-3"], "DOUBLE"],
    [["1.5", "NaN"], "DOUBLE"],
  ])("%j is %s in CSV and in JSON", async (texts, type) => {
    const expected = { types: [type], warnings: "" };
    expect(await readFiles("csv", `v\n${texts.join("\n")}`)).toMatchObject(expected);
    expect(await readFiles("json", texts.map((text) => `{"v": ${text}}`).join("\n"))).toMatchObject(
      expected,
    );
  });

  test("arithmetic neither overflows nor rounds", async () => {
    const path = writeFiles("csv", "a,b,n\n9999999999999.99,999999999.999999,9000000000000000000");
    const { rows } = await runSql(`SELECT (a * b)::VARCHAR, (a * n)::VARCHAR, (a + b)::VARCHAR,
      CASE WHEN a < 0 THEN a ELSE 0.125 END FROM '${path}'`);
    expect(rows).toEqual([
      [
        "9999999999999980000000.00000001",
        "89999999999999910000000000000000.00",
        "10000999999999.989999",
        0.125,
      ],
    ]);
  });
});

describe("ambiguous numbers", () => {
  const getLastColumn = ({ rows }: any) => rows.map((row) => row.at(-1));
  const coordinatesCsv = "town;price;lat\nA;4,50;52.520\nB;3,20;48.135";

  // prettier-ignore
  test.each([
    ['booking,rooms\n1,"101,102,103"\n2,204', ["101,102,103", "204"], /"rooms".*"101,102,103" in line 2.*list or an integer.*thousands = ','/],
    ['price,rooms\n4.5,"101,102"\n3,204', [101_102, 204], /"rooms".*"101,102".*read as an integer.*list.*types/],
    ["price;host\n4,5;192.168.100.200", ["192.168.100.200"], /"host".*list or an integer.*thousands = '.'/],
    [coordinatesCsv, ["52.520", "48.135"], /"lat".*"52.520" in line 2.*integer or a fraction.*decimal_separator.*types/],
    [`${coordinatesCsv}\nC;1,10;0`, ["52.520", "48.135", "0"], /"lat".*"52.520".*integer or a fraction/],
    ["price;n\n4,50;1.500\n3,20;-7", [1500, -7], /"n".*"1.500".*may be a fraction.*decimal_separator = ','.*types/],
    ["town;lat;kg\nA;52.5201;1,250\nB;48.1351;2,375\nC;48.2;3", [1250, 2375, 3], /"kg".*"1,250" in line 2.*may be a fraction.*types/],
    ['id,price,rooms\n1,4.50,"101,102,103"\n2,3.25,"12,104"', [101_102_103, 12_104], /"rooms".*"101,102,103".*list.*types/],
    ["id;price;ip\n1;4,50;192.168.100.200\n2;3,25;10.100.200.101", ["192.168.100.200", "10.100.200.101"], /"ip".*IPv4 address.*thousands = '.'/],
    ["v,c\n1,250.1\n2,250.10\n3,-1", ["250.1", "250.10", "-1"], /"c".*"250.1" and "250.10"/],
    ["price;lat\n4.50;52,520", ["52,520"], /"lat".*"52,520".*integer or a fraction/],
    ['state,students\nOhio,"19,582"\nGuam,412', [19_582, 412], /"students".*"19,582" in line 2.*read as an integer.*decimal_separator = ','/],
    ['state,students\nOhio,"1,719,582"\nGuam,"-1,412"', [1_719_582, -1412], /"students".*"1,719,582".*read as an integer/],
    ['students\n"19,582"\n412', [19_582, 412], /"students".*read as an integer/],
    ["visit,diagnosis\n1,250.1\n2,250.10\n3,401.9", ["250.1", "250.10", "401.9"], /"diagnosis".*"250.1" and "250.10" in line 3.*DECIMAL.*types/],
    ["k;section\na;3,20\nb;3,2", ["3,20", "3,2"], /"section".*"3,20" and "3,2"/],
    ["code\n250\n250.0", [250, 250], /"250" and "250.0" in line 3.*one number.*'VARCHAR'/],
    ["code\n250\n250.0\n250.00", ["250", "250.0", "250.00"], /"250.0" and "250.00"/],
    [["version\n1.1", "version\n1.9\n1.10"], ["1.1", "1.9", "1.10"], /"1.1" and "1.10" in line 3 of \S+1\.csv/],
  ])("%j has a warning", async (files, values, warning) => {
    const result = await readFiles("csv", files);
    expect([getLastColumn(result), result.warnings]).toEqual([values, matchPattern(warning)]);
  });

  // prettier-ignore
  test.each([
    ['k,n\n1,"101,102,103"', { thousands: "," }, [101_102_103]],
    ['k,n\n1,"19,582"', { thousands: "," }, [19_582]],
    ['k,n\n1,"19,582"', { decimal_separator: "," }, [19.582]],
    ['k,n\n1,"19,582"', { types: { n: "DOUBLE" } }, [19_582]],
    [coordinatesCsv, { decimal_separator: "," }, [52_520, 48_135]],
    [coordinatesCsv, { types: { lat: "DECIMAL(19,3)" } }, [52.52, 48.135]],
    [coordinatesCsv, { types: { lat: "INTEGER" } }, [52_520, 48_135]],
    ["n\n250.1\n250.10", { types: { n: "DECIMAL(19,2)" } }, [250.1, 250.1]],
    ['price,n\n4.5,"19,582"', {}, [19_582]],
    ['k,n\na,"1,234.50"\nb,"2,000"', {}, [1234.5, 2000]],
    ["price;n\n4,50;52.520\n3,20;812", { decimal_separator: "," }, [52_520, 812]],
    ["lat;kg\n52.5201;1,250\n48.2;3", { types: { kg: "DECIMAL(19,3)" } }, [1.25, 3]],
    ['price,n\n4.5,"145,934,462"\n3.25,"12,004"', {}, [145_934_462, 12_004]],
    ["price;n\n4,50;1.000.000.000\n3,25;10.100.200.101", {}, [1_000_000_000, 10_100_200_101]],
    ["town,lat\nA,52.520\nB,48.135", {}, [52.52, 48.135]],
    ["n\n4.5\n3.20\n1\n10\n100.0\n0\n0.00", {}, [4.5, 3.2, 1, 10, 100, 0, 0]],
    ["n\n4.5\n4.50\n-1.25", {}, [4.5, 4.5, -1.25]],
    [["n\n4.5", "n\n4.50"], {}, [4.5, 4.5]],
  ])("%j with %j has no warning", async (files, options, values) => {
    const result = await readFiles("csv", files, options);
    expect([getLastColumn(result), result.warnings]).toEqual([values, ""]);
  });

  test("two literals of one number are detected after many rows, and in partition values", async () => {
    const lines = Array.from({ length: 30_000 }, (_, index) => `${index}.5\n`).join("");
    const path = writeFiles("csv", `code\n${lines}20000.50`);
    expect((await runSql(`SELECT count(DISTINCT code) FROM '${path}'`)).rows).toEqual([[30_001]]);
    const partitions = await readFiles("csv", { "v=1.1/a": "n\n1", "v=1.10/a": "n\n2" });
    expect(getLastColumn(partitions)).toEqual(["1.1", "1.10"]);
  });

  test("a workbook's numeric cells are evidence for the notation of its text cells", async () => {
    const sheet = createWorkbook([
      ["price", "n"],
      ["4,50", "1.500"],
      ["3,20", 12],
    ]);
    expect(await readFiles("xlsx", sheet)).toMatchObject({
      rows: [
        [4.5, 1500],
        [3.2, 12],
      ],
      warnings: matchPattern(/"1.500".*read as an integer/),
    });
  });

  test("a comma is not assumed to group thousands if another column has a decimal comma", async () => {
    const { error } = await readFiles("csv", 'price,n\n"4,50","19,582"');
    expect(error).toMatch(/"n" contains "19,582".*decimal_separator/);
  });
});

describe("quotes", () => {
  const strayQuoteTsv = 'id\tpart\tqty\n1\t"Best hinge\t4\n2\tbolt\t5\n3\tpipe 12"\t6\n4\tnut\t7';

  test.each([
    [strayQuoteTsv, 4],
    [strayQuoteTsv.replaceAll("\t", ",").replaceAll("\n", "\r\n"), 4],
    [strayQuoteTsv.replaceAll("\t", ";").replaceAll("\n", "\r"), 4],
    ['id,part,qty\n1,"Best,4\n2,bolt,many\n3,pipe",6', 3],
    ['part,qty\n"Best,4\nbolt,n/a\npipe",6', 3],
    ['id,part\n1,"Best hinge\n2,pipe 12"\n3,nut', 3],
    ['part|maker\n"Best hinge|Acme\npipe"|Apex', 2],
    ['town,county,n\nA,",1\nB,",2', 2],
    ['id,part,qty\n1,"Best,4\n\n2,bolt,n/a\n3,pipe",6', 3],
  ])("a stray quote in %j does not join rows", async (text, rowCount) => {
    expect((await readFiles("csv", text)).error).toMatch(/^invalid_input: Line 2 .*quote = ''/);
    expect((await readFiles("csv", text, { quote: "" })).rows).toHaveLength(rowCount);
    expect((await readFiles("csv", text, { quote: '"' })).rows.length).toBeLessThan(rowCount);
  });

  test.each(["2\tbolt", "2\tbolt\t5\t6\t7"])(
    "a stray quote does not hide the ragged line %j",
    async (line) => {
      const { error } = await readFiles("csv", strayQuoteTsv.replace("2\tbolt\t5", line));
      expect(error).toMatch(/^invalid_input: Line 2 .*quote = ''/);
    },
  );

  test.each([
    'id,notes\n1,"Shopping\nmilk,eggs\nbread,jam"',
    'name;notes\nAnn;"Shopping\nfor Monday\nbread;jam"',
    'id,address,n\n1,"12 Main St, Apt 4\nSpringfield, IL",5',
    'name,address,kind\nAnn,"12 Main St, Apt 4\nSpringfield, IL 62701",home',
    'id,note\n1,"Hello\nRegards,Ann"',
    'id\tnote\n1\t"two\nlines"',
  ])("a line break in the field of %j is kept", async (text) => {
    expect(await readFiles("csv", text)).toMatchObject({
      rows: [expect.arrayContaining([matchPattern(/\n/)])],
      warnings: "",
    });
  });
});

describe("headers", () => {
  test.each([
    "Coffee,$4.50\nTea,$3.00\nCake,$6.25",
    "Coffee,12%\nTea,3.5%\nCake,6%",
    "Flour,4.5 kg\nSugar,2 kg\nSalt,1 kg",
    "Flour,4kg\nSugar,12kg\nSalt,1kg",
    "Ann,ann@example.org\nBo,bo@example.org\nCy,cy@example.org",
    "SKU-1001,hinge\nSKU-1002,bolt\nSKU-987,nut",
    "Ann,2001,2020\nBo,1999,2021\nCy,2003,2004",
    "Ann,2001\nBo,1999\nCy,2003",
    "1,NA,3\n2,5,4\n3,6,5",
  ])("%j has no header", async (text) => {
    const { rows, warnings } = await readFiles("csv", text);
    expect([rows.length, warnings]).toEqual([3, matchPattern(/No header.*header = true/)]);
  });

  test.each([
    ["Ann,2019,2020\nBo,1999,2021", "2019"],
    ["Ann,30,unknown\nBo,41,5", "30"],
    ["Ann,N/A,x\nBo,12,y\nCy,13,z", "Ann"],
    ["Ann,,Paris\nBo,12,Rome\nCy,13,Oslo", "Ann"],
    ["Ann,ann@x.org\nBo,\nCy,", "ann@x.org"],
    ["country,2030\nFR,12\nDE,15", "2030"],
    ["Ann,yes\nBo,no\nCy,yes", "yes"],
  ])("%j has an ambiguous header", async (text, value) => {
    const { warnings } = await readFiles("csv", text);
    expect(warnings).toMatch(new RegExp(`line 1 .*header.*"${value}".*header = false`));
  });

  test.each([
    "item,price\nCoffee,4.50",
    "country,2029,2030\nA,1900,2600",
    "country,2030,2020,2010\nA,5,6,7",
    "name,25%,50%\na,1,2",
    "name,Q1 2030\nAnn,",
    "region,NA,EU\nnorth,1,2",
    "col1,col2\nval1,val2",
    "id,1,2,3\n7,4,5,6",
    "currency,2030-01-01,2030-02-01\nEUR,1.08,1.09",
    "name,2030-01-01,2030-01-02\nAnn,early,late",
    "station,08:00,09:00\nA,5,6",
  ])("%j has a header", async (text) => {
    const names = text.split("\n")[0].split(",");
    expect(await readFiles("csv", text)).toMatchObject({ names, warnings: "" });
  });
});

describe("encodings", () => {
  test.each([
    ["csv", "city\nNîmes\n"],
    ["json", '{"city": "Nîmes"}'],
  ])(
    "the error for a %s glob states that the option applies to every file",
    async (format, text) => {
      const { error } = await readFiles(format, [text, Buffer.from(text, "latin1")]);
      expect(error).toMatch(/1\.\w+ is not UTF-8.*applies to every file.*in a separate call/);
    },
  );

  test("an unpaired surrogate in JSON is U+FFFD, with a warning", async () => {
    const texts = String.raw`\ud83d \uDE00x \ud83d\ud83d\ude00 \ud83d\u0041 \\ud83d`.split(" ");
    const records = texts.map((text) => `{"text": "great ${text}"}`);
    expect(await readFiles("json", `[\n${records}]`)).toMatchObject({
      rows: records.map((record) => [JSON.parse(record).text.toWellFormed()]),
      warnings: matchPattern(/surrogate pair, from line 2.*U\+FFFD/),
    });
    const path = writeFiles("jsonl", `${String.raw`{"t": "\ud83d\ude00\ud83d"}`}\n`.repeat(40_000));
    expect((await runSql(`SELECT t, count(*) FROM '${path}' GROUP BY t`)).rows).toEqual([
      ["😀\uFFFD", 40_000],
    ]);
  });
});

describe("DuckDB's other options", () => {
  const id = "7000000000000000000000003";

  // prettier-ignore
  test.each([
    ["csv", `id,note\n${id},\n1,x`, { force_not_null: ["note"] }, [[id, ""], [1, "x"]]],
    ["csv", { "y=2030/a": `id\n${id}` }, { hive_types_autocast: false }, [[id, "2030"]]],
    ["csv", { "y=007/a": `id\n${id}` }, { hive_types: { y: "INTEGER" } }, [[id, 7]]],
    ["json", `{"id": ${id}}`, { map_inference_threshold: -1, maximum_depth: -1 }, [[id]]],
  ])("are handled by the exact reader (%s, %#)", async (format, files, options, rows) => {
    expect(await readFiles(format, files, options)).toMatchObject({ rows, warnings: "" });
  });

  test("maximum_depth leaves deeper values as JSON", async () => {
    const { types } = await readFiles("json", '{"a": {"b": [1]}, "c": 2}', { maximum_depth: 2 });
    expect(types).toEqual(['STRUCT("b" JSON)', "BIGINT"]);
  });

  test("an option that only DuckDB's reader supports is rejected without the option columns", async () => {
    const { error } = await readFiles("csv", `id\n${id}`, { auto_type_candidates: ["DOUBLE"] });
    expect(error).toMatch(/auto_type_candidates .*only with the option columns/);
  });
});

import { expect, test } from "vitest";
import { type Cell, createWorkbook, buildWorkbookParts, createZip } from "../support/workbook.ts";
import { createFileWorkspace } from "./fixture.ts";

const { writeDataFile, readResult, getFailureText } = createFileWorkspace();
const buildSheetQuery = (rows: Cell[][], options = "") =>
  `FROM read_xlsx(${writeDataFile("xlsx", createWorkbook(rows))}${options && `, ${options}`})`;
const firstSheet = "xl/worksheets/s0.xml";

test("types are inferred from every row, and every non-empty cell is read", async () => {
  const rows = [
    ["sku", "memo", null, "n"],
    [1, null, null, 2],
    [2, "fragile"],
    [],
    [3, null, null, 0.5, "far"],
  ];
  expect(await readResult(`FROM ${writeDataFile("XLSX", createWorkbook(rows))}`)).toEqual({
    names: ["sku", "memo", "n", "E"],
    types: ["BIGINT", "VARCHAR", "DECIMAL(19,1)", "VARCHAR"],
    rows: [
      [1, null, 2, null],
      [2, "fragile", null, null],
      [3, null, 0.5, "far"],
    ],
    warnings: "",
  });
});

test("the table is found below a title, and an empty cell is NULL", async () => {
  const blank = { attributes: 't="s"', xml: "" };
  const rows = [["Stock"], [], [], [null, "sku", "memo"], [null, 1, blank], [null, 2, "x"]];
  expect(await readResult(buildSheetQuery(rows))).toMatchObject({
    names: ["sku", "memo"],
    rows: [
      [1, null],
      [2, "x"],
    ],
    warnings: expect.stringMatching(/above row 4/),
  });
  expect((await readResult(buildSheetQuery(rows, "range = 'B5:B', header = false"))).rows).toEqual([
    [1],
    [2],
  ]);
  expect((await readResult(buildSheetQuery(rows, "range = 'B4:C5'"))).rows).toEqual([[1, null]]);
  expect(
    (await readResult(buildSheetQuery([["n"], [1], [], [2]], "stop_at_empty = true"))).rows,
  ).toEqual([[1]]);
});

test("a single-column list with annotations in a second column has no title", async () => {
  const earlyAnnotationRows = [["fruit"], ["fig", "ripe"], ["kiwi"], ["lime"]];
  const lateAnnotationRows = [["fruit"], ["fig"], ["kiwi"], ["lime", "sour"], ["pear", "ripe"]];
  for (const rows of [earlyAnnotationRows, lateAnnotationRows]) {
    const { names, rows: actualRows } = await readResult(buildSheetQuery(rows));
    expect([names, actualRows.length]).toEqual([["fruit", "B"], rows.length - 1]);
  }
});

test.each([
  [false, 47_485],
  [true, 46_023],
])("number formats distinguish dates from numbers (1904 system: %s)", async (date1904, day) => {
  const cells = [
    [day, 14, "DATE", "2030-01-02"],
    [day, '[$-409]d "of" mmmm yyyy;@', "DATE", "2030-01-02"],
    [day + 0.479166666664, 22, "TIMESTAMP", "2030-01-02T11:30:00"],
    [0.75, "h:mm", "TIME", "18:00:00"],
    [4.1875, "[h]:mm", "INTERVAL", "PT100H30M"],
    [day, '[Red]#,##0 "days"\\s', "BIGINT", day],
    [0.125, "0.0%", "DECIMAL(19,3)", 0.125],
    [731, "00000", "VARCHAR", "00731"],
  ] as const;
  const path = writeDataFile(
    "xlsx",
    createWorkbook([cells.map(([value, format]) => ({ value, format }))], date1904),
  );
  const { types, rows } = await readResult(`FROM ${path}`);
  expect([types, rows[0]]).toEqual([cells.map((cell) => cell[2]), cells.map((cell) => cell[3])]);
});

test("text cells are read as displayed", async () => {
  const runs = "<r><t>東</t></r><r><t> 京</t></r><rPh><t>guide</t></rPh>";
  const { rows, warnings } = await readResult(
    buildSheetQuery([
      ["runs", "escaped", "id", "mixed", "day", "price", "formula"],
      [
        { attributes: 't="inlineStr"', xml: `<is>${runs}</is>` },
        "a_x000D__x005F_x0041_",
        "12",
        1,
        "25/03/2030",
        "4,50",
      ],
      [
        null,
        null,
        "13",
        { attributes: 't="e"', xml: "<v>#N/A</v>" },
        null,
        2,
        { attributes: "", xml: "<f>A1</f>" },
      ],
    ]),
  );
  expect(rows).toEqual([
    ["東 京", "a\r_x0041_", "12", "1", "2030-03-25", 4.5, null],
    [null, null, "13", "#N/A", null, 2, null],
  ]);
  for (const pattern of [/stored as text/, /"#N\/A" in row 3/, /saved without a value/]) {
    expect(warnings).toMatch(pattern);
  }
});

test("sheets are listed, and selected by name or position", async () => {
  const path = writeDataFile(
    "xlsx",
    createZip(buildWorkbookParts({ Blank: [], One: [["n"], [1]], Two: [["n"], [2]] })),
  );
  expect((await readResult(`FROM xlsx_sheets(${path})`)).rows).toEqual([
    [1, "Blank", true],
    [2, "One", true],
    [3, "Two", true],
  ]);
  expect(await readResult(`FROM ${path}`)).toMatchObject({
    rows: [[1]],
    warnings: expect.stringMatching(/sheet "One".*"Two"/),
  });
  for (const sheetArgument of ["'two'", "3"]) {
    expect((await readResult(`FROM read_xlsx(${path}, sheet = ${sheetArgument})`)).rows).toEqual([
      [2],
    ]);
  }
  expect((await readResult(`FROM read_xlsx(${path}, sheet = 'Blank')`)).rows).toEqual([]);
  expect(await getFailureText(`FROM read_xlsx(${path}, sheet = 'Tow')`)).toMatch(
    /^not_found.*"Two"/,
  );
});

test("a sheet with namespace prefixes, no cell references and no styles is read", async () => {
  const parts = buildWorkbookParts({
    Data: [
      ["a", "b"],
      [1, true],
    ],
  });
  delete parts["xl/styles.xml"];
  parts[firstSheet] = parts[firstSheet].replace(/<(\/?)/g, "<$1x:").replace(/ r="\w+"/g, "");
  expect((await readResult(`FROM ${writeDataFile("xlsx", createZip(parts))}`)).rows).toEqual([
    [1, true],
  ]);
});

test("all rows of a 10,000-row sheet are read", async () => {
  const rows = Array.from({ length: 10_000 }, (_, index) => [index, `label ${index}`, index / 4]);
  const fromClause = buildSheetQuery([["id", "label", "n"], ...rows]);
  const sql = `SELECT count(*), sum(id) ${fromClause} WHERE label = 'label ' || id AND n * 4 = id`;
  expect((await readResult(sql)).rows).toEqual([[10_000, 49_995_000]]);
});

test("an invalid workbook fails with the cause", async () => {
  const parts = buildWorkbookParts({ Data: [["a"], [1]] });
  const createEditedWorkbook = (editXml: (xml: string) => string) =>
    createZip({ ...parts, [firstSheet]: editXml(parts[firstSheet]) });
  const cases: [string, Buffer, RegExp][] = [
    ["xls", Buffer.from("d0cf11e0a1b11ae1", "hex"), /legacy \.xls.*Save it as \.xlsx/],
    ["xlsx", Buffer.from("a,b\n1,2\n"), /not an \.xlsx workbook.*read_csv/],
    ["xlsx", createZip(parts).subarray(0, 200), /truncated or corrupt/],
    ["xlsx", createZip(parts, { [firstSheet]: 3e9 }), /^limit_exceeded.*2 GiB/],
    ["xlsx", createZip(parts, { [firstSheet]: 1e8 }), /^limit_exceeded.*200 times/],
    ["xlsx", createZip(parts, { [firstSheet]: 10 }), /^limit_exceeded|inconsistent/],
    [
      "xlsx",
      createEditedWorkbook((xml) => `<!DOCTYPE x [<!ENTITY e "e">]>${xml}`),
      /document type/,
    ],
    ["xlsx", createEditedWorkbook((xml) => xml.slice(0, -20)), /cannot be read/],
    [
      "xlsx",
      createEditedWorkbook((xml) => xml.replace("<v>0</v>", "<v>9</v>")),
      /missing shared string/,
    ],
    ["xlsx", createEditedWorkbook((xml) => xml.replace("A2", "ZZZZ2")), /no valid address/],
  ];
  for (const [extension, bytes, message] of cases) {
    expect(await getFailureText(`FROM ${writeDataFile(extension, bytes)}`)).toMatch(message);
  }
  expect(await getFailureText(buildSheetQuery([["a"]], "range = 'C3:A1'"))).toMatch(
    /not a cell range/,
  );
});

test("a sheet returns the same rows whether or not it fits in the row cache", async () => {
  for (const length of [10, 2_000_000]) {
    const longText = "x".repeat(length);
    const createRow = (createCell: (index: number) => Cell) =>
      Array.from({ length: 20 }, (_, index) => createCell(index));
    const rows = [
      createRow((index) => `c${index}`),
      createRow(() => "NA"),
      createRow((index) => (index ? longText : 7)),
      [8],
    ];
    const sql = `SELECT c0, length(c19) ${buildSheetQuery(rows, "nullstr = 'NA', header = true")}`;
    expect((await readResult(sql)).rows).toEqual([
      [null, null],
      [7, length],
      [8, null],
    ]);
  }
});

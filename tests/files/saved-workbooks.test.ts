import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { repositoryRoot } from "../support/processes.ts";
import { createFileWorkspace } from "./fixture.ts";

const workbookDirectory = join(repositoryRoot, "../shared/data/xlsx");
const skipReason = "the workbooks of ../shared/data/xlsx are absent";
const { writeDataFile, readResult } = createFileWorkspace();
const copyWorkbook = (name: string) =>
  writeDataFile("xlsx", readFileSync(join(workbookDirectory, name)));

// Each case has the workbook name, the sheet, the expected row count and the expected first row.
// prettier-ignore
const cases: [string, string | number, number, object?][] = [
  ["big-texty-numbers-xlsx", 1, 6, { number: "blah blah" }],
  ["dates-1900-LibreOffice", 1, 1, { A: "2000-01-01", D: "2000-01-01", E: "2000-01-01T00:00:00" }],
  ["datetime-rounding", 1, 4, { dttm: "2016-04-28T11:30:00", dttm_string: "2016-04-28 11:30:00" }],
  ["empty-sheets", "header_only", 0],
  ["inlineStr", 1, 1, { NN: 1, "Outline Number": "1.", ID: "RQ11610" }],
  ["iris-google-doc", 1, 150, { "Sepal.Length": 5.1, Species: "setosa" }],
  ["no-styles-or-sharedStrings-parts", 1, 11, { Age: 73, "Churn probability": 0.143292665 }],
  ["nonstandard-xml-ns-prefix", 1, 2, { a: 1, b: 3 }],
  ["richtext-coloured", 1, 1, { abcd: "tvalrval1rval2", abcd_3: "rval1rval2" }],
  ["sheet-xml-lookup", "Europe", 5, { continent: "Europe", year: 1952, lifeExp: 55.23 }],
  ["skipping", "two_occupied_rows", 2, { var1: "v2,1", var2: "v2,2" }],
  ["types", "guess_me", 4, { blank: null, boolean: true, date: "2017-02-27", numeric: 1 }],
  ["unnamed-duplicated-columns", 1, 2, { A: 1, var2: "a", C: 1.1, var2_1: "aa" }],
  ["utf8-sheet-names", "∂", 1, { x: 1 }],
];

test.for(cases)("%s has the expected rows", async ([name, sheet, rowCount, firstRow], { skip }) => {
  skip(!existsSync(workbookDirectory), skipReason);
  const sheetArgument = typeof sheet === "string" ? `'${sheet}'` : sheet;
  const { names, rows } = await readResult(
    `FROM read_xlsx(${copyWorkbook(`${name}.xlsx`)}, sheet = ${sheetArgument})`,
  );
  expect(rows).toHaveLength(rowCount);
  if (firstRow)
    expect(Object.fromEntries(names.map((key, index) => [key, rows[0][index]]))).toMatchObject(
      firstRow,
    );
});

test("every sheet of every workbook can be read", async ({ skip }) => {
  skip(!existsSync(workbookDirectory), skipReason);
  for (const name of readdirSync(workbookDirectory).filter((fileName) =>
    fileName.endsWith(".xlsx"),
  )) {
    const path = copyWorkbook(name);
    const { rows: sheets } = await readResult(`FROM xlsx_sheets(${path})`);
    expect(sheets, name).not.toEqual([]);
    await readResult(
      sheets.map(([position]) => `FROM read_xlsx(${path}, sheet = ${position})`).join(";"),
    );
  }
});

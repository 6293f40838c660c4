import { describe, expect, test } from "vitest";
import { type Cell, createWorkbook, buildWorkbookParts, createZip } from "../support/workbook.ts";
import { createReaderComparison } from "./reader-comparison.ts";

const { readFiles } = createReaderComparison();
const readRows = (rows: Cell[][]) => readFiles("xlsx", createWorkbook(rows));
const createCell = (xml: string, attributes = ""): Cell => ({ attributes, xml });

describe("formulas", () => {
  const createFormula = (value: number) => createCell(`<f>A2*2</f><v>${value}</v>`);
  const recalculation = ["</workbook>", '<calcPr fullCalcOnLoad="1"/>'];
  function readWithSetting(rows: Cell[][], [endTag, setting] = recalculation) {
    const parts = Object.entries(buildWorkbookParts({ Data: [["n", "a", "b"], ...rows] }));
    const editedParts = parts.map(([name, xml]) => [name, xml.replace(endTag, setting + endTag)]);
    return readFiles("xlsx", createZip(Object.fromEntries(editedParts)));
  }

  test.each([[recalculation], [["</worksheet>", '<sheetCalcPr fullCalcOnLoad="true"/>']]])(
    "placeholder zeros are NULL, with a warning (%j)",
    async (setting) => {
      const rows = [
        [0, createFormula(0), createCell('<f t="array" ref="C2:C3">A2:A3</f><v>0</v>')],
        [3, createCell('<f t="shared" si="0"/><v>0</v>'), 0],
        [4, 0, 0],
      ];
      expect(await readWithSetting(rows, setting)).toMatchObject({
        rows: [
          [0, null, null],
          [3, null, null],
          [4, 0, 0],
        ],
        warnings: expect.stringMatching(/saved without a value.*NULL: 4/),
      });
    },
  );

  test("a calculated zero is kept", async () => {
    const rows = [
      [0, createFormula(0), 1],
      [3, createFormula(6), 1],
    ];
    expect(await readWithSetting(rows)).toMatchObject({
      rows: [
        [0, 0, 1],
        [3, 6, 1],
      ],
      warnings: "",
    });
    expect(await readRows([["a"], [createFormula(0)]])).toMatchObject({
      rows: [[0]],
      warnings: "",
    });
    expect(await readWithSetting([[3, createFormula(6), createFormula(0)]])).toMatchObject({
      rows: [[3, 6, 0]],
      warnings: expect.stringMatching(/Every formula in column C .*value 0/),
    });
  });
});

test.each([
  ['t="inlineStr"', "<v>42</v><is><t>42</t></is>", "42"],
  ['t="inlineStr"', "<is><r><t>a</t></r><r><t>b</t></r></is><v>0</v>", "ab"],
  ['t="inlineStr"', "<v>only</v>", "only"],
  ['t="str"', "<f>A1</f><v>a</v><is><t>b</t></is>", "a"],
  ['t="s"', "<v>0</v><is><t>1</t></is>", "k"],
  ["", "<v>42</v><is><t>7</t></is>", 42],
  ["", "<v>42</v><extLst><ext><x:c><x:v>7</x:v><x:t>8</x:t></x:c></ext></extLst>", 42],
])("only the value element of <c %s>%s</c> is read", async (attributes, xml, value) => {
  const { rows } = await readRows([
    ["k", "v"],
    [1, createCell(xml, attributes)],
  ]);
  expect(rows).toEqual([[1, value]]);
});

test("a format that pads or separates digits produces the displayed text", async () => {
  const phone = "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####";
  const cases = [
    [21_081_234, "00000-0000", "02108-1234"],
    [1_020_003, "000\\-00\\-0000", "001-02-0003"],
    [2108, "[<=99999]00000;00000\\-0000", "02108"],
    [21_081_234, "[<=99999]00000;00000\\-0000", "02108-1234"],
    [5_550_100, phone, "555-0100"],
    [6_175_550_100, phone, "(617) 555-0100"],
    [123_456_789, '0#" "##" "##" "##" "##', "01 23 45 67 89"],
    [1_234_567_890, "000\\.000\\.000\\-00", "012.345.678-90"],
    [42, '"Sys-"0000;@', "Sys-0042"],
    [42, "[$-409][Blue]00000_)", "00042"],
    [123_456, "000-0", "12345-6"],
    [1.1, "000.00", "001.10"],
    [171, '"0"#', "0171"],
    [1.5, "00000", 1.5],
    [-7, "000", -7],
    [1234, "#,##0.00", 1234],
    [1234, "#\\ ##0", 1234],
    [1234, '_("$"* #,##0_)', 1234],
    [4.5, "00.00", 4.5],
    [1, "00%", 1],
    [12, "00.0E+00", 12],
    [2, "# ??/??", 2],
    [5, '0" kg"', 5],
  ] as const;
  const { rows } = await readRows([
    cases.map((_, index) => `c${index}`),
    cases.map(([value, format]) => ({ value, format })),
  ]);
  expect(rows).toEqual([cases.map((testCase) => testCase[2])]);
});

// prettier-ignore
test.each([
  ["h:mm", [1.0625, 1.75], "INTERVAL", ["PT25H30M", "PT42H"]],
  [20, [0.5, 1.0625, 0], "INTERVAL", ["PT12H", "PT25H30M", "PT0S"]],
  ["hh:mm:ss AM/PM", [1, -0.25], "INTERVAL", ["PT24H", "PT-6H"]],
  ["[mm]:ss", [0.0625], "INTERVAL", ["PT1H30M"]],
  ["[ss].00", [2], "INTERVAL", ["PT48H"]],
  [45, [0.0625], "INTERVAL", ["PT1H30M"]],
  ["mm:ss.0", [0.0625], "INTERVAL", ["PT1H30M"]],
  ['d "days" h:mm', [0.5, 2.5], "INTERVAL", ["PT12H", "PT60H"]],
  ["h:mm", [0.25, 0.75], "TIME", ["06:00:00", "18:00:00"]],
  ["h:mm", [47_485.5], "TIMESTAMP", ["2030-01-02T12:00:00"]],
  ["mm:ss.0", [47_485.5], "TIMESTAMP", ["2030-01-02T12:00:00"]],
  ["m/d h:mm", [1.0625], "TIMESTAMP", ["1900-01-01T01:30:00"]],
])("the format %j converts %j to %s", async (format, values, type, expected) => {
  expect(await readRows([["v"], ...values.map((value) => [{ value, format }])])).toMatchObject({
    types: [type],
    rows: expected.map((value) => [value]),
    warnings: "",
  });
});

describe("a header below a title", () => {
  const months = [46_023, 46_054].map((value) => ({ value, format: "mmm-yy" }));
  const rates = [
    ["EUR", 1.08, 1.09],
    ["GBP", 1.27, 1.3],
  ];

  test.each([
    [
      [["Rates"], [], ["Currency", ...months]],
      ["Currency", "2026-01-01", "2026-02-01"],
    ],
    [
      [["Rates"], [null, ...months]],
      ["A", "2026-01-01", "2026-02-01"],
    ],
    [
      [["Rates"], [], ["Currency", ...months.slice(1), "Mean"]],
      ["Currency", "2026-02-01", "Mean"],
    ],
    [
      [["Rates"], [], ["Currency", 2026, 2025]],
      ["Currency", "2026", "2025"],
    ],
  ])("may contain dates or years (%#)", async (leadingRows, names) => {
    expect(await readRows([...leadingRows, ...rates])).toMatchObject({
      names,
      rows: rates,
      warnings: expect.stringContaining(`above row ${leadingRows.length}`),
    });
  });

  test("may be absent, and the title is not used as the header", async () => {
    expect(await readRows([["Rates"], [], ...rates])).toMatchObject({
      rows: rates,
      warnings: expect.stringMatching(/above row 3[^]*No header/),
    });
  });
});

test.each([
  (name: string) => name.replaceAll("/", "\\"),
  (name: string) => name.replace("/", "\\").toUpperCase(),
  (name: string) => `/${name}`,
])("part names are matched regardless of case and path separator (%#)", async (transformName) => {
  const parts = Object.entries(buildWorkbookParts({ Data: [["item"], ["bolt"]] }));
  const archive = createZip(
    Object.fromEntries(parts.map(([name, xml]) => [transformName(name), xml])),
  );
  expect(await readFiles("xlsx", archive)).toMatchObject({ names: ["item"], rows: [["bolt"]] });
});

import { expect, test } from "vitest";
import { createFileWorkspace } from "./fixture.ts";

const { writeDataFile, readResult, getFailureText } = createFileWorkspace();

test("long numbers keep every digit, at any depth", async () => {
  const record = `{"id": 7000000000000000000000003, "zip": "00731", "on": "2030-01-02",
    "in": {"rates": [0.12345678901234567891, 1], "f": 1.5}}`;
  const path = writeDataFile("json", `\uFEFF[${record}, {"in": null, "late": true}]`);
  for (const source of [path, `read_json(${path})`, `read_json_auto([${path}], records = true)`]) {
    expect(await readResult(`FROM ${source}`)).toMatchObject({
      types: [
        "HUGEINT",
        "VARCHAR",
        "DATE",
        'STRUCT("rates" DECIMAL(38,20)[], "f" DECIMAL(19,1))',
        "BOOLEAN",
      ],
      rows: [
        [
          "7000000000000000000000003",
          "00731",
          "2030-01-02",
          { rates: ["0.12345678901234567891", 1], f: 1.5 },
          null,
        ],
        [null, null, null, null, true],
      ],
    });
  }
});

test("the last record determines the columns and their types", async () => {
  const path = writeDataFile("jsonl", `${'{"n": 3}\n'.repeat(40_000)}{"n": 3.75, "late": "x"}\n`);
  expect((await readResult(`SELECT sum(n), max(late) FROM ${path}`)).rows).toEqual([
    [120_003.75, "x"],
  ]);
});

test("a key with mixed value types preserves every value", async () => {
  const text = '{"a": 1, "b": [1], "c": "2030-01-02"} {"a": "n/a", "b": {"x": 1e400}, "c": ""}';
  expect(await readResult(`FROM ${writeDataFile("json", text)}`)).toMatchObject({
    types: ["VARCHAR", "JSON", "VARCHAR"],
    rows: [
      ["1", [1], "2030-01-02"],
      ["n/a", { x: "1e400" }, ""],
    ],
    warnings: expect.stringMatching(/"n\/a" in line 1/),
  });
});

test("non-object values form one column, and an object with over 1,000 keys has the JSON type", async () => {
  expect(
    (await readResult(`FROM read_ndjson(${writeDataFile("txt", "[1]\n[2, 3]")})`)).rows,
  ).toEqual([[[1]], [[2, 3]]]);
  const keyed = Object.fromEntries(
    Array.from({ length: 1001 }, (_, index) => [`k${index}`, index]),
  );
  const path = writeDataFile("json", JSON.stringify({ keyed }));
  expect((await readResult(`SELECT keyed->>'k1000' FROM ${path}`)).rows).toEqual([["1000"]]);
});

test.each([
  ['[{"a": 1},\n{"a": 2', /line 2 .*unexpected end of file/],
  ['{"a": 1}\n{"a": oops}\n', /line 2 .*"oops/],
  ['{"a": 1, "a": 2}', /key "a" twice/],
  ["[1]\n[2]", /newline_delimited/],
  ["[".repeat(5000), /^limit_exceeded.*deeper than 100/],
])("invalid JSON fails with its location or cause (%#)", async (text, message) => {
  expect(await getFailureText(`FROM ${writeDataFile("json", text)}`)).toMatch(message);
});

test("explicit options override inference", async () => {
  const path = writeDataFile("json", '{"a": 1, "d": "01/02/2030"}\n{"a": oops}\n');
  expect(
    await readResult(`FROM read_json(${path}, ignore_errors = true, dateformat = '%d/%m/%Y')`),
  ).toMatchObject({
    rows: [[1, "2030-02-01"]],
    warnings: expect.stringMatching(/Skipped malformed lines/),
  });
  const typedSql = `FROM read_json_auto(${writeDataFile("json", '{"a": 1}')}, columns = {a: 'VARCHAR'})`;
  expect((await readResult(typedSql)).rows).toEqual([["1"]]);
});

test("an escape is decoded at any offset in a string, and a control character is rejected", async () => {
  const escapes = String.raw`\" \\ \/ \n \u0000 \u00e9 \ud83d\ude00 é`.split(" ");
  const lines = escapes.flatMap((escape) =>
    Array.from(
      { length: 40 },
      (_, index) => `{"\\u0076": "${"x".repeat(index)}${escape}yyyyyyyyy"}`,
    ),
  );
  expect(await readResult(`FROM ${writeDataFile("jsonl", lines.join("\n"))}`)).toMatchObject({
    names: ["v"],
    rows: lines.map((line) => [JSON.parse(line).v]),
  });
  const controlCharacterPath = writeDataFile(
    "jsonl",
    `${lines[0]}\n\n{"v": "${"x".repeat(21)}\tyyyyyyyyy"}`,
  );
  expect(await getFailureText(`FROM ${controlCharacterPath}`)).toContain(
    "Malformed JSON at line 3",
  );
});

import { expect, test } from "vitest";
import type { SnowflakeResult } from "../support/fakes/snowflake-results.ts";
import { expectSuccess } from "../support/penstock.ts";
import { getColumnTypes } from "../support/results.ts";
import { createRandom } from "../support/random.ts";
import { setUpSnowflake } from "./setup.ts";
import { createResult, getCells, getExpectedValues, typeCases } from "./type-cases.ts";

const { snowflake, penstock } = setUpSnowflake();

/** A SELECT returns Arrow, and a SHOW returns JSON. */
function queryResult(result: SnowflakeResult, keyword = "SELECT") {
  snowflake.stubbedResults.set(`${keyword} v`, result);
  return penstock.runQuery("dw", `${keyword} v`, ["--include-results"]);
}
const getValues = (envelope: any) => JSON.parse(envelope.data).map((row) => row.V);

test.each(typeCases)("$title is exact", async (typeCase) => {
  for (const keyword of typeCase.isArrowOnly ? ["SELECT"] : ["SELECT", "SHOW"]) {
    const envelope = expectSuccess(
      await queryResult(createResult(typeCase.column, getCells(typeCase)), keyword),
    );
    expect(getColumnTypes(envelope), keyword).toEqual([typeCase.storedType]);
    expect(getValues(envelope), keyword).toEqual([...getExpectedValues(typeCase), null]);
    expect(envelope.warnings).toEqual([]);
  }
});

test("random FLOATs are bit-exact in the response and in the relation", async () => {
  const { nextInt, generateArray } = createRandom(14);
  const floats = generateArray(3000, () =>
    Buffer.from(generateArray(8, () => nextInt(256))).readDoubleLE(),
  ).filter(Number.isFinite);
  const envelope = expectSuccess(
    await queryResult(createResult({ type: "real" }, floats.map(String))),
  );
  expect(getValues(envelope)).toEqual([...floats, null]);
  const stored = await penstock.queryRows("DUCKDB", `FROM ${envelope.relation_name}`);
  expect(stored.map((row) => row.V)).toEqual([...floats, null]);
});

test("a query's FLOAT that arrives as JSON is an error, and other types are still read", async () => {
  snowflake.options.isArrowEnabled = false;
  expect(await queryResult(createResult({ type: "real" }, ["0.30000000000000004"]))).toMatchObject({
    error: "bad_reply",
    message: expect.stringContaining('FLOAT column "V"'),
  });
  expect(await penstock.queryRows("dw", "SELECT 1 AS n")).toEqual([{ n: 1 }]);
});

test("an account whose default format is JSON still sends Arrow", async () => {
  snowflake.options.parameters.PYTHON_CONNECTOR_QUERY_RESULT_FORMAT = "JSON";
  expect(await penstock.queryRows("dw", "SELECT 0.1 + 0.2 AS n")).toEqual([{ n: 0.1 + 0.2 }]);
});

test("each chunk has its own integer width, and a later one can widen the column", async () => {
  Object.assign(snowflake.options, { inlineRows: 1, chunkRows: 1 });
  const cells = ["1", "300", "70000", "5000000000", "9".repeat(38), "2"];
  const envelope = expectSuccess(
    await queryResult(createResult({ type: "fixed", precision: 38 }, cells)),
  );
  expect(getColumnTypes(envelope)).toEqual(["DECIMAL(38,0)"]);
  expect(getValues(envelope)).toEqual([1, 300, 70000, 5000000000, "9".repeat(38), 2, null]);
});

test("a struct's NULL may be marked only in its children", async () => {
  for (const type of ["timestamp_tz", "timestamp_ntz", "decfloat"]) {
    const result = createResult({ type, scale: 9, nullsInChildrenOnly: true }, []);
    expect(getValues(expectSuccess(await queryResult(result))), type).toEqual([null]);
  }
});

test("a structured value's timestamps, bytes and numeric keys are exact", async () => {
  const fields = [
    { name: "at", type: "timestamp_tz", scale: 9 },
    { name: "raw", type: "binary" },
    { name: "any", type: "variant" },
    { name: "byId", type: "map", fields: [{ type: "fixed" }, { type: "time", scale: 9 }] },
  ];
  const cell = { at: "1.000000001 1500", raw: "00ff", any: "[1]", byId: { 7: "60.5" } };
  expect(
    getValues(expectSuccess(await queryResult(createResult({ type: "object", fields }, [cell])))),
  ).toEqual([
    { at: "1970-01-01 00:00:01.000000001+00", raw: "00FF", any: [1], byId: { 7: "00:01:00.5" } },
    null,
  ]);
});

test.each([
  [
    "timestamp_ltz",
    ["1.5", "1.000000001"],
    ["1970-01-01 00:00:01.5+00", "1970-01-01 00:00:01.000000001+00"],
  ],
  [
    "timestamp_ntz",
    ["253402214400.0", "0.000000001"],
    ["9999-12-31 00:00:00", "1970-01-01 00:00:00.000000001"],
  ],
  ["time", ["1.5", "1.000000001"], ["00:00:01.5", "00:00:01.000000001"]],
  [
    "interval_day_time",
    ["86400000000000", "-86400000000001"],
    ["1 day", "-1 day -00:00:00.000000001"],
  ],
  ["interval_year_month", ["13", "11999999999"], ["1 year 1 month", "999999999 years 11 months"]],
  ["decfloat", ["1.5", "1e-16000"], ["1.5", "1e-16000"]],
  ["array", ["[1]", "[undefined]"], ["[1]", "[undefined]"]],
])(
  "a %s that no type represents becomes exact text, with a warning",
  async (type, cells, values) => {
    const envelope = expectSuccess(await queryResult(createResult({ type, scale: 9 }, cells)));
    expect(getColumnTypes(envelope)).toEqual(["VARCHAR"]);
    expect(getValues(envelope)).toEqual([...values, null]);
    expect(envelope.warnings).toEqual([expect.stringContaining('"V"')]);
  },
);

test("a nanosecond value after a year 9999 value in an earlier batch converts the column to text", async () => {
  const cells = ["253402214400", ...Array(9000).fill("0"), "0.000000001"];
  const envelope = expectSuccess(
    await queryResult(createResult({ type: "timestamp_ntz", scale: 9 }, cells)),
  );
  const values = getValues(envelope);
  expect([values[0], values.at(-2)]).toEqual([
    "9999-12-31 00:00:00",
    "1970-01-01 00:00:00.000000001",
  ]);
  expect(envelope.warnings).toEqual([expect.stringContaining('"V"')]);
});

test("rejects a time in an unexpected unit or format", async () => {
  for (const cell of ["1616173619000000000", "2021-03-19 17:06:59"]) {
    const result = createResult({ type: "timestamp_ntz", scale: 9 }, [cell]);
    expect((await queryResult(result, "SHOW")).error).toBe("bad_reply");
  }
  for (const [type, cell] of Object.entries({ timestamp_ntz: "1616173619000000", time: "86400" })) {
    expect((await queryResult(createResult({ type }, [cell]))).error).toBe("bad_reply");
  }
});

test("an empty result keeps its columns", async () => {
  const envelope = expectSuccess(
    await queryResult({ columns: [{ name: "V", type: "date" }], rows: [] }),
  );
  expect(envelope).toMatchObject({ row_count: 0, columns: [{ name: "V", type: "DATE" }] });
});

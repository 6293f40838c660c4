import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runPyarrow } from "../support/pyarrow.ts";
import { getColumnTypes } from "../support/results.ts";

let penstock: Penstock;
const selectRows = (sql: string) => penstock.queryRows("DUCKDB", sql);
const buildDecimalArray = (precision: number, scale: number, ...texts: string[]) =>
  `pa.array(map(Decimal, ${JSON.stringify(texts)}), pa.decimal256(${precision}, ${scale}))`;
const buildUtcTimestampArray = (...nanos: string[]) =>
  `pa.array([${nanos}], pa.timestamp("ns", "UTC"))`;
const buildNaiveTimestampArray = (unit: string, ...ticks: string[]) =>
  `pa.array([${ticks}], pa.timestamp("${unit}"))`;

type Case = {
  /** For each file, a Python expression for its column `v`. */
  files: string[];
  int96?: boolean;
  type: string;
  values: unknown[];
  /** A substring of the only expected warning, if one is expected. */
  warning?: string;
};

const cases: Record<string, Case> = {
  "a decimal of 40 digits": {
    files: [buildDecimalArray(40, 2, "19.99", "-4.20")],
    type: "DECIMAL(38,2)",
    values: [19.99, -4.2],
  },
  "BigQuery's BIGNUMERIC": {
    files: [buildDecimalArray(76, 38, "19.99", "0.001")],
    type: "DECIMAL(38,3)",
    values: [19.99, 0.001],
  },
  "a value of 40 digits": {
    files: [buildDecimalArray(40, 2, `-${"9".repeat(38)}.01`)],
    type: "VARCHAR",
    values: [`-${"9".repeat(38)}.01`],
    warning: "DECIMAL(40,2)",
  },
  "integers mixed with doubles": {
    files: ["[10, 20]", "[7.49, 19.99]"],
    type: "DOUBLE",
    values: [10, 20, 7.49, 19.99],
  },
  "a large integer mixed with doubles": {
    files: ["[9007199254740993]", "[1.0, None]"],
    type: "DECIMAL(38,0)",
    values: ["9007199254740993", 1, null],
  },
  "signed mixed with unsigned": {
    files: ["[-1]", "pa.array([2**64 - 1], pa.uint64())"],
    type: "HUGEINT",
    values: [-1, "18446744073709551615"],
  },
  "decimals of two scales": {
    files: [buildDecimalArray(4, 0, "1234"), buildDecimalArray(5, 4, "0.0001")],
    type: "DECIMAL(8,4)",
    values: [1234, 0.0001],
  },
  "a column of NULLs mixed with any type": {
    files: ["pa.array([None], pa.float64())", "pa.nulls(1)", "[[1]]"],
    type: "BIGINT[]",
    values: [null, null, [1]],
  },
  "numbers mixed with text": {
    files: ["[7]", "['007']"],
    type: "VARCHAR",
    values: ["7", "007"],
    warning: "BIGINT and VARCHAR",
  },
  "a struct mixed with a number": {
    files: ["[{'a': [1], 'b': Decimal('1.10')}]", "[2]"],
    type: "VARCHAR",
    values: ['{"a":[1],"b":"1.10"}', "2"],
    warning: "STRUCT and BIGINT",
  },
  "struct fields in another order": {
    files: ["[{'a': 1}, None]", "[{'b': 'x', 'A': 1.5}]"],
    type: 'STRUCT("a" DOUBLE, "b" VARCHAR)',
    values: [{ a: 1, b: null }, null, { a: 1.5, b: "x" }],
  },
  "a wide decimal as a map's key": {
    files: ["pa.array([[(Decimal('1.5'), 1)]], pa.map_(pa.decimal256(50, 1), pa.int32()))"],
    type: "MAP(DECIMAL(38,1), INTEGER)",
    values: [{ "1.5": 1 }],
  },
  "UTC timestamps that differ in nanoseconds": {
    files: [buildUtcTimestampArray("1893456000123456789", "1893456000123456001")],
    type: "VARCHAR",
    values: ["2030-01-01T00:00:00.123456789Z", "2030-01-01T00:00:00.123456001Z"],
    warning: "in nanoseconds",
  },
  "UTC timestamps in whole microseconds, as pandas writes them": {
    files: [buildUtcTimestampArray("1893456000123456000")],
    type: "TIMESTAMP WITH TIME ZONE",
    values: ["2030-01-01T00:00:00.123456Z"],
  },
  "INT96 in whole microseconds": {
    files: [buildNaiveTimestampArray("us", "253402300799999999")],
    int96: true,
    type: "TIMESTAMP",
    values: ["9999-12-31T23:59:59.999999"],
  },
  "INT96 with nanoseconds": {
    files: [buildNaiveTimestampArray("ns", "1893456000123456789")],
    int96: true,
    type: "TIMESTAMP_NS",
    values: ["2030-01-01T00:00:00.123456789"],
  },
  "nanoseconds mixed with a date in 9999": {
    files: [buildNaiveTimestampArray("ns", "1"), buildNaiveTimestampArray("ms", "253402214400000")],
    type: "VARCHAR",
    values: ["1970-01-01T00:00:00.000000001", "9999-12-31T00:00:00"],
    warning: "TIMESTAMP_NS and TIMESTAMP",
  },
  "the largest timestamp of pandas": {
    files: [buildNaiveTimestampArray("ns", "2**63 - 1")],
    type: "VARCHAR",
    values: ["2262-04-11T23:47:16.854775807"],
    warning: "TIMESTAMP_NS",
  },
  "times with nanoseconds": {
    files: ["pa.array([1, 2], pa.time64('ns'))"],
    type: "VARCHAR",
    values: ["00:00:00.000000001", "00:00:00.000000002"],
    warning: "TIME in nanoseconds",
  },
};
const directories = Object.keys(cases).map((name, index) => [name, `case${index}`]);

beforeAll(async () => {
  penstock = await Penstock.create();
  await penstock.addConnection("files", "local_file", { path: `${penstock.root}/files` });
  const writeCalls = directories.flatMap(([name, directory]) =>
    cases[name].files.map(
      (column, index) =>
        `write_file(f"{root}/${directory}/${index}.parquet", {"v": ${column}},
                    use_deprecated_int96_timestamps=${cases[name].int96 ? "True" : "False"})`,
    ),
  );
  await runPyarrow(
    penstock.workspace,
    `
for root in [".", "${penstock.root}/files"]:
    ${writeCalls.join("\n    ")}

write_file("nan.parquet", {"x": [1.0, float("nan"), 2.0]})
ids = pa.array(range(60_000))
amounts = ids.cast(pa.decimal256(50, 2))
write_file("long.parquet", {
    "id": ids,
    "amount": amounts,
    "amounts": pa.ListArray.from_arrays([0] * 59_998 + [1, 10_000, 60_000], amounts),
}, row_group_size=25_000, data_page_size=4096)
`,
  );
});
afterAll(() => penstock.dispose());

test.for(directories)("%s, in DUCKDB and in a storage query", async ([name, directory]) => {
  const { type, values, warning } = cases[name];
  const path = `${directory}/*.parquet`;
  for (const result of [
    expectSuccess(await penstock.runQuery("DUCKDB", `FROM '${path}'`)),
    expectSuccess(await penstock.runQuery("files", { path })),
  ]) {
    expect(getColumnTypes(result)).toEqual([type]);
    expect(JSON.parse(result.preview)).toEqual(values.map((v) => ({ v })));
    expect(result.warnings).toEqual(warning ? [expect.stringContaining(warning)] : []);
  }
});

test("float statistics do not exclude NaN from a filter or from max", async () => {
  expect(await selectRows("FROM 'nan.parquet' WHERE x = 'NaN'")).toEqual([{ x: "NaN" }]);
  expect(await selectRows("SELECT max(x) AS x FROM 'nan.parquet'")).toEqual([{ x: "NaN" }]);
});

test("infinite dates and timestamps written by DuckDB are preserved", async () => {
  const values = "SELECT 'infinity'::DATE AS d, '-infinity'::TIMESTAMP AS t";
  expect(await selectRows(`COPY (${values}) TO 'inf.parquet'; FROM 'inf.parquet'`)).toEqual([
    { d: "infinity", t: "-infinity" },
  ]);
});

test.for([
  ["SELECT count(*) FROM 'long.parquet' WHERE amount = id", 60_000],
  ["SELECT sum(amount - id + 1) FROM 'long.parquet' WHERE id % 10000 = 9999", 6],
  ["SELECT amount FROM 'long.parquet' ORDER BY id DESC LIMIT 1 OFFSET 2", 59_997],
  [
    "SELECT count(*) FROM 'long.parquet' a JOIN 'long.parquet' b ON a.amount = b.amount + 5",
    59_995,
  ],
  ["SELECT sum(list_sum(amounts)) FROM 'long.parquet'", (59_999 * 60_000) / 2],
  ["SELECT amounts[3] FROM 'long.parquet' WHERE id = 59999", 10_002],
] as const)("a wide decimal is aligned with its row in %s", async ([sql, expected]) => {
  expect(Object.values((await selectRows(sql))[0])).toEqual([expected]);
});

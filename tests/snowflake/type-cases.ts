import type { SnowflakeColumn, SnowflakeResult } from "../support/fakes/snowflake-results.ts";

/**
 * One column's values in Snowflake, and those that a client must read. A NULL is appended to each.
 */
export type TypeCase = {
  title: string;
  column: Omit<SnowflakeColumn, "name">;
  /** Each value in the fake's input format, and in Penstock's JSON output. */
  values: [cell: unknown, expected: unknown][];
  storedType: string;
  /** True if only an Arrow result can represent the values. */
  isArrowOnly?: boolean;
  /** The values that Snowflake's Python client reads, if Python's types lose precision. */
  clientValues?: unknown[];
};

const createFixedColumn = (precision: number, scale: number) => ({
  type: "fixed",
  precision,
  scale,
});
const textColumn = { type: "text", length: 100, precision: null, scale: null };
const zonedType = "TIMESTAMP WITH TIME ZONE";
/** A field of a structured type, which must be a complete `rowtype` entry. */
const createField = (field: object) => ({
  ...{ nullable: true, length: null, precision: null, scale: null },
  ...field,
});

/**
 * Returns cases for the minimum and maximum of a `bits`-bit integer, which the fake encodes at that
 * width.
 */
function createIntegerCases(bits: number): TypeCase[] {
  const limits = [-(2n ** BigInt(bits - 1)), 2n ** BigInt(bits - 1) - 1n].map(String);
  const toJson = (digits: string) => (bits === 64 ? digits : Number(digits));
  const scaled = limits.map((digits) => digits.replace(/\d\d$/, ".$&"));
  return [
    {
      title: `NUMBER(38,0) as int${bits}`,
      column: createFixedColumn(38, 0),
      values: limits.map((digits) => [digits, toJson(digits)]),
      storedType: "BIGINT",
    },
    {
      title: `NUMBER(20,2) as int${bits}`,
      column: createFixedColumn(20, 2),
      values: scaled.map((digits) => [digits, toJson(digits)]),
      storedType: "DECIMAL(20,2)",
    },
  ];
}

/**
 * Each `scale` has a different encoding: a scaled integer, or a struct with or without a fraction.
 */
function createTimeCases(scale: number): TypeCase[] {
  const fraction = scale === 0 ? "" : ".25";
  const formatSeconds = (seconds: string, digits: string) =>
    scale === 0 ? seconds : `${seconds}.${digits.padEnd(scale, "0")}`;
  const timestamps = [
    [formatSeconds("1616173619", "25"), `2021-03-19T17:06:59${fraction}`],
    [formatSeconds(scale === 0 ? "-1" : "-0", "75"), `1969-12-31T23:59:59${fraction}`],
    [formatSeconds("253402128000", ""), "9999-12-30T00:00:00"],
    [formatSeconds("-62135424000", ""), "0001-01-03T00:00:00"],
  ];
  const createCase = (type: string, storedType: string, values: TypeCase["values"]) => ({
    title: `${type.toUpperCase()}(${scale})`,
    column: { type, scale },
    values,
    storedType,
  });
  const formatTimestamps = (offset: string, zone: string): TypeCase["values"] =>
    timestamps.map(([cell, expected]) => [cell + offset, expected + zone]);
  return [
    createCase("time", "TIME", [[formatSeconds("86399", "25"), `23:59:59${fraction}`]]),
    createCase("timestamp_ntz", "TIMESTAMP", formatTimestamps("", "")),
    createCase("timestamp_ltz", zonedType, formatTimestamps("", "Z")),
    createCase("timestamp_tz", zonedType, formatTimestamps(" 1785", "Z")),
  ];
}

export const typeCases: TypeCase[] = [
  ...[8, 16, 32, 64].flatMap(createIntegerCases),
  ...[0, 3, 7, 9].flatMap(createTimeCases),
  {
    title: "NUMBER(38,0) as decimal128",
    column: createFixedColumn(38, 0),
    values: [
      ["1", 1],
      [`-${"9".repeat(38)}`, `-${"9".repeat(38)}`],
    ],
    storedType: "DECIMAL(38,0)",
  },
  {
    title: "NUMBER(38,37) as decimal128",
    column: createFixedColumn(38, 37),
    values: [[`1.${"0".repeat(36)}1`, `1.${"0".repeat(36)}1`]],
    storedType: "DECIMAL(38,37)",
  },
  {
    title: "NUMBER(6,2)",
    column: createFixedColumn(6, 2),
    values: [["-0.05", -0.05]],
    storedType: "DECIMAL(6,2)",
  },
  {
    title: "FLOAT",
    column: { type: "real" },
    values: [
      ["0.30000000000000004", 0.30000000000000004],
      ["123456789.12345679", 123456789.12345679],
      ["1.7976931348623157e308", Number.MAX_VALUE],
      ["5e-324", Number.MIN_VALUE],
      ["NaN", "NaN"],
      ["inf", "Infinity"],
      ["-inf", "-Infinity"],
    ],
    storedType: "DOUBLE",
    isArrowOnly: true,
  },
  {
    title: "DECFLOAT",
    column: { type: "decfloat" },
    values: [
      ["1.5e3", 1500],
      ["-1.28", -1.28],
      ["0", 0],
      ["-123456789012345678901234567890123456.78", "-123456789012345678901234567890123456.78"],
    ],
    storedType: "DECIMAL(38,2)",
  },
  {
    title: "BOOLEAN",
    column: { type: "boolean" },
    values: [
      ["1", true],
      ["0", false],
    ],
    storedType: "BOOLEAN",
  },
  {
    title: "VARCHAR",
    column: textColumn,
    values: [
      ["", ""],
      ['żółw🐢 "\n', 'żółw🐢 "\n'],
    ],
    storedType: "VARCHAR",
  },
  {
    title: "BINARY",
    column: { type: "binary" },
    values: [
      ["00FF", "\\x00ff"],
      ["", "\\x"],
    ],
    storedType: "BLOB",
  },
  {
    title: "DATE",
    column: { type: "date" },
    values: [
      ["-1", "1969-12-31"],
      ["2932896", "9999-12-31"],
    ],
    storedType: "DATE",
  },
  {
    title: "TIMESTAMP_NTZ with nanoseconds",
    column: { type: "timestamp_ntz", scale: 9 },
    values: [
      ["0.000000000", "1970-01-01T00:00:00"],
      ["1616173619.123456789", "2021-03-19T17:06:59.123456789"],
      ["1.000000001", "1970-01-01T00:00:01.000000001"],
    ],
    storedType: "TIMESTAMP_NS",
    clientValues: ["1970-01-01T00:00:00", "2021-03-19T17:06:59.123456", "1970-01-01T00:00:01"],
  },
  {
    title: "INTERVAL YEAR TO MONTH",
    column: { type: "interval_year_month" },
    values: [
      ["14", "P1Y2M"],
      ["-24", "P-2Y"],
      ["-1", "P-1M"],
    ],
    storedType: "INTERVAL",
  },
  {
    title: "INTERVAL DAY TO SECOND as int64",
    column: { type: "interval_day_time", scale: 9 },
    values: [
      ["90000000001000", "P1DT1H0.000001S"],
      ["-500000000", "PT-0.5S"],
    ],
    storedType: "INTERVAL",
  },
  {
    title: "INTERVAL DAY TO SECOND as decimal128",
    column: { type: "interval_day_time", scale: 9 },
    values: [["86399999913600000000000", "P999999999D"]],
    storedType: "INTERVAL",
  },
  ...(["variant", "object"].map((type) => ({
    title: type.toUpperCase(),
    column: { type },
    values: [['{\n  "id": 12345678901234567890123\n}', { id: "12345678901234567890123" }]],
    storedType: "JSON",
  })) as TypeCase[]),
  { title: "ARRAY", column: { type: "array" }, values: [["[\n  1\n]", [1]]], storedType: "JSON" },
  {
    title: "GEOGRAPHY",
    column: { type: "object", extTypeName: "GEOGRAPHY" },
    values: [
      ['{"coordinates": [1.5, 2], "type": "Point"}', { coordinates: [1.5, 2], type: "Point" }],
    ],
    storedType: "JSON",
  },
  {
    title: "VECTOR(FLOAT, 2)",
    column: { type: "vector", vectorDimension: 2, fields: [createField({ type: "real" })] },
    values: [
      ["[1.0000001, -2.5]", [1.0000001, -2.5]],
      ["[0, 3]", [0, 3]],
    ],
    storedType: "FLOAT[]",
    isArrowOnly: true,
    clientValues: [
      [Math.fround(1.0000001), -2.5],
      [0, 3],
    ],
  },
  {
    title: "VECTOR(INT, 2)",
    column: { type: "vector", vectorDimension: 2, fields: [createField(createFixedColumn(38, 0))] },
    values: [["[-2147483648, 7]", [-2147483648, 7]]],
    storedType: "INTEGER[]",
    isArrowOnly: true,
  },
  {
    title: "ARRAY(FLOAT) as a list",
    column: { type: "array", fields: [createField({ type: "real" })] },
    values: [
      [
        ["0.30000000000000004", null],
        [0.30000000000000004, null],
      ],
      [[], []],
    ],
    storedType: "JSON",
    isArrowOnly: true,
  },
  {
    title: "MAP(VARCHAR, NUMBER) as a map",
    column: { type: "map", fields: [textColumn, createFixedColumn(22, 2)].map(createField) },
    values: [
      [
        { 'a"': "12345678901234567890.12", b: null },
        { 'a"': "12345678901234567890.12", b: null },
      ],
    ],
    storedType: "JSON",
    isArrowOnly: true,
  },
  {
    title: "OBJECT(...) as a struct",
    column: {
      type: "object",
      fields: [
        { name: "day", type: "date" },
        { name: "active", type: "boolean" },
        { name: "tags", type: "array", fields: [createField(textColumn)] },
      ].map(createField),
    },
    values: [
      [
        { day: "-1", active: "1", tags: ["[1]"] },
        { day: "1969-12-31", active: true, tags: ["[1]"] },
      ],
    ],
    storedType: "JSON",
    isArrowOnly: true,
  },
];

/** Returns a result with one column named V, which has `cells` followed by a NULL. */
export function createResult(column: TypeCase["column"], cells: unknown[]): SnowflakeResult {
  return {
    columns: [{ name: "V", ...column } as SnowflakeColumn],
    rows: [...cells, null].map((cell) => [cell]),
  };
}

export const getCells = ({ values }: TypeCase) => values.map(([cell]) => cell);
export const getExpectedValues = ({ values }: TypeCase) => values.map(([, expected]) => expected);

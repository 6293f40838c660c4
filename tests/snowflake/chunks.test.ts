import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { defineApiTests } from "../support/api-suite.ts";
import type { Fault } from "../support/fakes/http-server.ts";
import { expectSuccess } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { createRandom } from "../support/random.ts";
import { countingSql, setUpSnowflake } from "./setup.ts";
import { createResult } from "./type-cases.ts";

const { snowflake, penstock, createCountingQuery } = setUpSnowflake();
const createChunkPattern = (index: number) => new RegExp(`^GET /results/.+/${index}\\?`);

async function expectAllRows() {
  const query = createCountingQuery();
  query.expectCompleteResult(expectSuccess(await penstock.runConnectionCli(query.args)));
}

/** Returns a fault that merges `changes` into the `data` of a response. */
const replaceData =
  (changes: object): Fault =>
  async (_call, proceed) => {
    const json = (await proceed()).json as any;
    return { json: { ...json, data: { ...json.data, ...changes } } };
  };

/** Runs a query whose one column V is declared as `type`, and whose inline rows are `stream`. */
function queryStream(stream: Buffer, type: string, rowCount = 2) {
  const rowtype = [{ name: "V", type, precision: 38, scale: 0 }];
  const rowsetBase64 = stream.toString("base64");
  snowflake.injectFault(/query-request/, replaceData({ rowtype, rowsetBase64, total: rowCount }));
  return penstock.runQuery("dw", "SELECT 1", ["--include-results"]);
}

defineApiTests(
  () => ({
    ...createCountingQuery(),
    fake: snowflake,
    laterPagePattern: /^GET \/results/,
    rateLimitResponse: { status: 429 },
    errorResponse: { status: 400, json: { message: "It went wrong." } },
    getSecrets: () => [...snowflake.secrets],
  }),
  { supportsQueries: true },
);

test("prefetches at most four chunks, and preserves the row order", async () => {
  let requestCount = 0;
  snowflake.injectFault(createChunkPattern(0), async (_call, proceed) => {
    await waitUntil(
      "a later chunk's request",
      () => snowflake.findRequests(createChunkPattern(3)).length,
    );
    await getBrokerPid(penstock); // A round trip, during which a fifth request could arrive.
    requestCount = snowflake.findRequests(/^GET \/results/).length;
    return proceed();
  });
  await expectAllRows();
  expect(requestCount).toBe(4);
});

test.each([
  { inlineRows: 0 },
  { sendsChunkHeaders: false },
  { isArrowEnabled: false },
  { isArrowEnabled: false, inlineRows: 0 },
])("a result is complete with %j", async (options) => {
  Object.assign(snowflake.options, options);
  await expectAllRows();
});

test("the account's ROWS_PER_RESULTSET does not truncate a result", async () => {
  snowflake.options.parameters.ROWS_PER_RESULTSET = 10;
  await expectAllRows();
});

test("a gzip chunk without Content-Encoding is read, unless it is truncated", async () => {
  const compressChunk =
    (end?: number): Fault =>
    async (_call, proceed) => ({ body: gzipSync((await proceed()).body!).subarray(0, end) });
  snowflake.injectFault(createChunkPattern(2), compressChunk());
  await expectAllRows();
  snowflake.injectFault(createChunkPattern(2), compressChunk(-4));
  expect((await penstock.runQuery("dw", countingSql)).message).toContain("invalid gzip");
});

test.each(["lz4", "zstd"])("an Arrow stream with %s buffers is read", async (compression) => {
  const stream = await snowflake.encoder.encode(createResult({ type: "text" }, ["a"]), {
    compression,
  });
  expect(JSON.parse(expectSuccess(await queryStream(stream, "text")).data)).toEqual([
    { V: "a" },
    { V: null },
  ]);
});

test("a chunk or a result with missing rows fails the query", async () => {
  snowflake.injectFault(createChunkPattern(3), { body: "" });
  expect((await penstock.runQuery("dw", countingSql)).message).toContain("0 rows in chunk 3");
  snowflake.injectFault(/query-request/, replaceData({ chunks: [] }));
  expect((await penstock.runQuery("dw", countingSql)).message).toContain("reported 6500 rows");
});

test("a forbidden chunk download reports cloud storage as the cause", async () => {
  snowflake.injectFault(createChunkPattern(2), { status: 403 });
  expect(await penstock.runQuery("dw", countingSql)).toMatchObject({
    message: expect.stringContaining("cloud storage"),
    next_actions: expect.arrayContaining([expect.stringContaining("SYSTEM$ALLOWLIST")]),
  });
});

test.each([
  ["real", "fixed"],
  ["fixed", "real"],
  ["fixed", "text"],
  ["fixed", "decfloat"],
  ["text", "fixed"],
  ["text", "timestamp_ntz"],
  ["binary", "text"],
  ["decfloat", "timestamp_tz"],
  ["boolean", "vector"],
  ["boolean", "variant"],
])("rejects an Arrow array of %s in a column of %s", async (encodedType, declaredType) => {
  const cell = encodedType === "binary" ? "ff" : "1";
  const stream = await snowflake.encoder.encode(createResult({ type: encodedType }, [cell]));
  expect(await queryStream(stream, declaredType)).toMatchObject({
    error: "bad_reply",
    message: expect.stringContaining(`"V", of type ${declaredType.toUpperCase()}`),
  });
});

test("rejects a stream with a wrong column count, invalid UTF-8 or invalid offsets", async () => {
  const columns = ["A", "B"].map((name) => ({ name, type: "text" }));
  const twoColumnStream = await snowflake.encoder.encode({ columns, rows: [["a", "b"]] });
  expect((await queryStream(twoColumnStream, "text", 1)).message).toContain("2 columns");

  const stream = await snowflake.encoder.encode(createResult({ type: "text" }, ["marker"]));
  const offsets = Buffer.from(new Int32Array([0, 6, 6]).buffer);
  for (const index of [stream.indexOf("marker"), stream.lastIndexOf(offsets) + 5]) {
    const corrupt = Buffer.from(stream).fill(0xff, index, index + 1);
    expect((await queryStream(corrupt, "text")).message).toContain("malformed Arrow stream");
  }
});

test("corrupt streams return rows or bad_reply, and do not crash the broker", async () => {
  const fields = [
    { name: "at", type: "timestamp_tz", scale: 9 },
    { name: "amount", type: "decfloat" },
    { name: "tags", type: "map", fields: [{ type: "text" }, { type: "fixed" }] },
  ];
  const cell = { at: "1.5 1440", amount: "1.5", tags: { a: "1" } };
  const stream = await snowflake.encoder.encode(createResult({ type: "object", fields }, [cell]));
  const { nextInt } = createRandom(3);
  const pid = await getBrokerPid(penstock);
  const outcomes = new Set<string>();
  for (let round = 0; round < 40; round++) {
    const corrupt = Buffer.from(stream);
    for (let count = 0; count < 3; count++) corrupt[nextInt(corrupt.length)] = nextInt(256);
    outcomes.add((await queryStream(corrupt, "object")).error ?? "rows");
  }
  expect([...outcomes].sort()).toEqual(["bad_reply", "rows"]);
  expect(await getBrokerPid(penstock)).toBe(pid);
});

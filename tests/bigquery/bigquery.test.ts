import { BigQuery as GoogleClient } from "@google-cloud/bigquery";
import { auth } from "@googleapis/drive";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import {
  defineApiTests,
  createSequenceQuery,
  expectQueryCancelledOnServer,
} from "../support/api-suite.ts";
import { FakeBigQuery, createRecord, createRepeatedField } from "../support/fakes/bigquery.ts";
import { createTruncationFault } from "../support/fakes/http-server.ts";
import { createGoogleError, generateRsaKeyPair } from "../support/fakes/oauth-server.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { getColumnTypesByName } from "../support/results.ts";

let bigquery: FakeBigQuery;
let penstock: Penstock;
const sequenceSql =
  "WITH t(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM t WHERE n < 2499) SELECT n FROM t";

const lineFields = [
  { name: "sku", type: "STRING" },
  { name: "price", type: "BIGNUMERIC" },
];
const fields = [
  { name: "id", type: "INTEGER", mode: "REQUIRED", description: "The key" },
  { name: "ratio", type: "FLOAT" },
  { name: "total", type: "NUMERIC" },
  { name: "paid", type: "BOOLEAN" },
  { name: "raw", type: "BYTES" },
  { name: "day", type: "DATE" },
  { name: "local", type: "DATETIME" },
  { name: "at", type: "TIMESTAMP" },
  { name: "wait", type: "INTERVAL" },
  { name: "extra", type: "JSON" },
  { name: "lines", type: "RECORD", mode: "REPEATED", fields: lineFields },
];
const saleRow = [
  "9223372036854775807",
  "1.0E-4",
  "12345678901234567890.123456789",
  "true",
  "AP8=",
  "0001-01-01",
  "2031-05-06T07:08:09.123456",
  "253402300799999999",
  "-1-2 3 -4:5:6.789",
  '{"n":1}',
  createRepeatedField(createRecord("a", "0.00000000000000000001"), createRecord(null, "2")),
];

beforeAll(async () => {
  bigquery = await new FakeBigQuery().start();
  const nullRow = [...saleRow.slice(1).map(() => null), []];
  bigquery.stubbedResults.set("SELECT * FROM sales", {
    fields,
    rows: [saleRow, nullRow],
    bytes: 5e9,
  });
  bigquery.stubbedResults.set("SELECT forever", { neverCompletes: true });
  penstock = await Penstock.create();
  await penstock.addConnection(
    "bq",
    "bigquery",
    bigquery.settings,
    bigquery.oauthServer.formatKeyFile(),
  );
});
afterEach(() => {
  bigquery.reset();
  bigquery.jobs.clear();
});
afterAll(async () => {
  await penstock?.dispose();
  await bigquery?.stop();
});

defineApiTests(
  () => ({
    ...createSequenceQuery(penstock, "bq", sequenceSql, 2500),
    fake: bigquery,
    laterPagePattern: /pageToken=/,
    rateLimitResponse: createGoogleError(403, "rateLimitExceeded", "Exceeded rate limits").response,
    errorResponse: createGoogleError(400, "resourcesExceeded", "It went wrong.").response,
    expireTokens: () => bigquery.oauthServer.expireAccessTokens(),
    pageTokenField: "pageToken",
    getSecrets: () => bigquery.oauthServer.issuedTokens,
  }),
  { supportsQueries: true, renewsTokens: true, pagination: "token" },
);

test("the official Google client accepts the fake's responses", async () => {
  vi.stubEnv("METADATA_SERVER_DETECTION", "none");
  // With an access token and no refresh token, the client sends no request to Google.
  const authClient: any = new auth.OAuth2();
  authClient.setCredentials({
    access_token: bigquery.oauthServer.issueAccessToken("https://www.googleapis.com/auth/bigquery"),
  });
  const client = new GoogleClient({
    apiEndpoint: bigquery.url,
    projectId: bigquery.oauthServer.project,
    authClient,
  });

  const [job] = await client.createQueryJob(sequenceSql);
  expect((await job.getQueryResults())[0]).toHaveLength(2500);
  const [typedJob] = await client.createQueryJob("SELECT * FROM sales");
  const [[row]] = await typedJob.getQueryResults({ wrapIntegers: true });
  expect([row.id.value, row.raw, row.paid, row.lines[0].sku]).toEqual([
    saleRow[0],
    Buffer.from([0, 255]),
    true,
    "a",
  ]);
  expect(row.at.value).toMatch(/^9999-12-31T23:59:59\.999/);
  await expect(client.createQueryJob("SELECT nothing FROM nowhere")).rejects.toMatchObject({
    code: 400,
  });
});

test("returns exact scalar and nested values, and reports bytes_processed", async () => {
  const result = expectSuccess(
    await penstock.runQuery("bq", "SELECT * FROM sales", ["--include-results"]),
  );
  expect(result).toMatchObject({ bytes_processed: 5e9, cache_hit: false, warnings: [] });
  expect(getColumnTypesByName(result)).toMatchObject({
    id: "BIGINT",
    total: "DECIMAL(38,9)",
    wait: "INTERVAL",
  });
  const [first, second] = JSON.parse(result.data);
  expect(first).toEqual({
    id: "9223372036854775807",
    ratio: 0.0001,
    total: "12345678901234567890.123456789",
    paid: true,
    raw: "\\x00ff",
    day: "0001-01-01",
    local: "2031-05-06T07:08:09.123456",
    at: "9999-12-31T23:59:59.999999Z",
    wait: "P-1Y-2M3DT-4H-5M-6.789S",
    extra: { n: 1 },
    lines: [
      { sku: "a", price: 1e-20 },
      { sku: null, price: 2 },
    ],
  });
  expect(second).toMatchObject({ id: null, at: null, lines: [] });
});

test("stores a range, and a BIGNUMERIC that exceeds DECIMAL precision, as text", async () => {
  const wideDecimal = `${"9".repeat(38)}.${"1".repeat(38)}`;
  bigquery.stubbedResults.set("SELECT wide", {
    fields: [
      lineFields[1],
      { name: "span", type: "RANGE", rangeElementType: { type: "TIMESTAMP" } },
    ],
    rows: [[wideDecimal, "[1000000, UNBOUNDED)"]],
  });
  const result = expectSuccess(await penstock.runQuery("bq", "SELECT wide"));
  expect(JSON.parse(result.preview)).toEqual([
    { price: wideDecimal, span: "[1970-01-01T00:00:01Z, UNBOUNDED)" },
  ]);
  expect(result.warnings).toHaveLength(1);
});

test("an empty result keeps its columns", async () => {
  bigquery.stubbedResults.set("SELECT none", { fields: fields.slice(0, 1), rows: [] });
  const result = expectSuccess(await penstock.runQuery("bq", "SELECT none"));
  expect(result).toMatchObject({ row_count: 0, columns: [{ name: "id", type: "BIGINT" }] });
});

test("creates no job unless the dry run reports a SELECT", async () => {
  for (const statementType of ["SCRIPT", "INSERT", ""]) {
    bigquery.stubbedResults.set("SELECT disguised", { statementType });
    expect((await penstock.runQuery("bq", "SELECT disguised")).error).toBe("read_only_violation");
  }
  expect(bigquery.jobs.size).toBe(0);
});

test("maximum_bytes_billed has a default, and is configurable per connection", async () => {
  bigquery.stubbedResults.set("SELECT big", { fields: [lineFields[0]], bytes: 11 * 2 ** 30 });
  const failure = await penstock.runQuery("bq", "SELECT big");
  expect(failure).toMatchObject({
    error: "limit_exceeded",
    message: expect.stringContaining("10737418240"),
  });
  expect(bigquery.findRequests(/queries/)).toHaveLength(2);

  const settings = { ...bigquery.settings, maximum_bytes_billed: 12 * 2 ** 30 };
  await penstock.addConnection(
    "high_limit",
    "bigquery",
    settings,
    bigquery.oauthServer.formatKeyFile(),
  );
  expect(expectSuccess(await penstock.runQuery("high_limit", "SELECT big")).bytes_processed).toBe(
    11 * 2 ** 30,
  );
});

test("does not repeat a job after a lost response, and retries it after jobBackendError", async () => {
  bigquery.injectFault(/^POST/, createTruncationFault(3), { skip: 1 });
  expect(await penstock.queryRows("bq", "SELECT 1 AS n")).toEqual([{ n: 1 }]);
  expect(bigquery.jobs.size).toBe(1);

  bigquery.injectFault(
    /queries/,
    createGoogleError(400, "jobBackendError", "Retrying may solve it.").response,
  );
  expect(await penstock.queryRows("bq", "SELECT 2 AS n")).toEqual([{ n: 2 }]);
  expect(bigquery.jobs.size).toBe(3);
});

test("a timeout or a client disconnect cancels the job", async () => {
  const countRunningQueries = () => bigquery.runningQueryCount;
  await expectQueryCancelledOnServer(penstock, "bq", "SELECT forever", {
    countRunningQueries,
  });
});

test("an array of parameters is bound with types", async () => {
  const params = JSON.stringify(["it's", 7, 2.5, null, { $bytes: "00ff" }]);
  expect(
    await penstock.queryRows("bq", "SELECT ? a, ? b, ? c, ? d, ? e", ["--params-json", params]),
  ).toEqual([{ a: "it's", b: 7, c: 2.5, d: null, e: "\\x00ff" }]);
});

test("describe returns datasets, tables, columns and keys, and runs no job", async () => {
  const foreignKeys = [
    {
      referencedTable: { datasetId: "crm", tableId: "people" },
      columnReferences: [{ referencingColumn: "id", referencedColumn: "person_id" }],
    },
  ];
  const tableConstraints = { primaryKey: { columns: ["id"] }, foreignKeys };
  bigquery.datasets.empty = {};
  bigquery.datasets.shop = {
    sales: {
      type: "TABLE",
      numRows: "2",
      description: "One a sale",
      schema: { fields },
      tableConstraints,
    },
    daily: { type: "MATERIALIZED_VIEW" },
  };
  const runDescribe = (...flags: string[]) =>
    penstock.runConnectionCli(["describe", "bq", ...flags]);
  expect(expectSuccess(await runDescribe()).databases).toEqual(["empty", "shop"]);
  expect(expectSuccess(await runDescribe("--database", "shop")).tables).toEqual([
    { name: "shop.daily", kind: "materialized view" },
    { name: "shop.sales", kind: "table" },
  ]);
  const table = expectSuccess(await runDescribe("--table", "sales"));
  expect(table).toMatchObject({ row_estimate: 2, comment: "One a sale" });
  expect(table.columns[0]).toEqual({
    name: "id",
    type: "INT64",
    nullable: false,
    primary_key: true,
    references: "crm.people.person_id",
    comment: "The key",
  });
  expect(table.columns.at(-1).type).toBe("ARRAY<STRUCT<sku STRING, price BIGNUMERIC>>");
  expect((await runDescribe("--database", "nowhere")).error).toBe("not_found");
  expect(bigquery.findRequests(/^POST/)).toEqual([]);
});

test("test reports the account, and fails for a wrong or malformed key", async () => {
  expect(expectSuccess(await penstock.runConnectionCli(["test", "bq"])).message).toContain(
    bigquery.oauthServer.email,
  );
  await penstock.addConnection(
    "other",
    "bigquery",
    bigquery.settings,
    bigquery.oauthServer.formatKeyFile(generateRsaKeyPair().privateKey),
  );
  expect((await penstock.runConnectionCli(["test", "other"])).error).toBe("auth_failed");
  await penstock.addConnection("junk", "bigquery", bigquery.settings, "not a key file");
  expect((await penstock.runConnectionCli(["test", "junk"])).message).toContain("JSON key");
});

test("a job has the run id as a label, and its text is unchanged", async () => {
  const { run_id, job_id } = expectSuccess(await penstock.runQuery("bq", "SELECT 1 AS n"));
  expect(bigquery.jobs.get(job_id)!.resource.configuration).toMatchObject({
    labels: { source: "penstock", penstock_run: run_id },
    query: { query: "SELECT 1 AS n" },
  });
});

test("EXPLAIN returns the dry run's estimate, and starts no job", async () => {
  const referencedTables = [{ projectId: "p", datasetId: "shop", tableId: "sales" }];
  bigquery.stubbedResults.set("SELECT id FROM sales", { bytes: 5e12, referencedTables });
  expect(await penstock.queryRows("bq", "explain SELECT id FROM sales")).toEqual([
    { total_bytes_processed: 5e12, referenced_tables: ["p.shop.sales"] },
  ]);
  expect(bigquery.jobs.size).toBe(0);
});

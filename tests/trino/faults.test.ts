import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import {
  defineApiTests,
  createSequenceQuery,
  expectQueryCancelledOnServer,
} from "../support/api-suite.ts";
import { FakeTrino } from "../support/fakes/trino.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";

let trino: FakeTrino;
let penstock: Penstock;
const listSentStatements = () => [...trino.queries.values()].map(({ text }) => text);

beforeAll(async () => {
  trino = await new FakeTrino().start();
  penstock = await Penstock.create();
  await penstock.addConnection("lake", "trino", trino.settings, trino.password);
});
afterEach(() => {
  trino.reset();
  trino.queries.clear();
});
afterAll(async () => {
  await penstock?.dispose();
  await trino?.stop();
});

defineApiTests(
  () => ({
    ...createSequenceQuery(penstock, "lake", "SELECT n FROM numbers", 2500),
    fake: trino,
    laterPagePattern: /^GET .*\/([3-9]|10)$/,
    rateLimitResponse: { status: 429 },
    errorResponse: {
      json: { id: "q", error: { message: "It went wrong", errorName: "GENERIC_INTERNAL_ERROR" } },
    },
    nextLinkField: "nextUri",
    getSecrets: () => [trino.password, btoa(`reader:${trino.password}`)],
  }),
  { supportsQueries: true, pagination: "link" },
);

test("a query runs inside a read-only transaction, which is rolled back", async () => {
  expectSuccess(await penstock.runQuery("lake", "SELECT n FROM numbers; -- all"));
  expect(listSentStatements()).toEqual([
    "START TRANSACTION READ ONLY",
    "SELECT n FROM numbers  -- all",
    "ROLLBACK",
  ]);
  const [transaction] = trino.queries.keys();
  const posts = trino.findRequests(/^POST/).map(({ headers }) => headers["x-trino-transaction-id"]);
  expect(posts).toEqual(["NONE", transaction, transaction]);
});

test("nothing runs if the transaction did not start", async () => {
  trino.injectFault(/^GET/, { json: { id: "q" } });
  expect((await penstock.runQuery("lake", "SELECT n FROM numbers")).error).toBe("bad_reply");
  expect(listSentStatements()).toEqual(["START TRANSACTION READ ONLY"]);
});

test("a timeout or a client disconnect cancels the query", async () => {
  const countRunningQueries = () =>
    [...trino.queries.values()].filter(
      (query) => query.text.includes("forever") && !query.isCancelled,
    ).length;
  await expectQueryCancelledOnServer(penstock, "lake", "SELECT forever", {
    countRunningQueries,
  });
});

test("reports a wrong password, and a server without TLS", async () => {
  await penstock.addConnection("wrong", "trino", trino.settings, "not the password");
  expect(await penstock.runConnectionCli(["test", "wrong"])).toMatchObject({
    error: "auth_failed",
    message: expect.stringContaining("Invalid credentials"),
  });
  trino.reset();
  await penstock.addConnection(
    "strict",
    "trino",
    { ...trino.settings, tls: "require" },
    trino.password,
  );
  expect(await penstock.runConnectionCli(["test", "strict"])).toMatchObject({
    error: "unreachable",
    step: "tls",
  });
  expect(trino.requests).toEqual([]);
});

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { expectQueryCancelledOnServer } from "../support/api-suite.ts";
import {
  ThirdPartyServer,
  createTruncationFault,
  type Fault,
} from "../support/fakes/http-server.ts";
import { generateRsaKeyPair } from "../support/fakes/oauth-server.ts";
import { createFailure } from "../support/fakes/snowflake.ts";
import { expectSuccess } from "../support/penstock.ts";
import { waitUntil } from "../support/processes.ts";
import { getBrokerPid } from "../support/results.ts";
import { setUpSnowflake } from "./setup.ts";
import { createResult } from "./type-cases.ts";

const { snowflake, penstock } = setUpSnowflake();
const submissionPattern = /^POST \/queries\/v1\/query-request/;
const pollPattern = /^GET \/queries/;
const countRunningQueries = () => snowflake.runningQueryCount;

/** Returns a fault that runs `action`, and then sends the normal response. */
const runBefore =
  (action: () => void): Fault =>
  (_call, proceed) => {
    action();
    return proceed();
  };

/** Runs a query that finishes at its third poll, and calls `action` before the second. */
async function expectSlowQueryToFinish(action: () => void) {
  const finishStatement = () => snowflake.finishStatements(createResult({ type: "real" }, ["0.5"]));
  snowflake.injectFault(pollPattern, runBefore(action), { skip: 1 });
  snowflake.injectFault(pollPattern, runBefore(finishStatement), { skip: 1 });
  expect(await penstock.queryRows("dw", "SELECT forever")).toEqual([{ V: 0.5 }, { V: null }]);
  expect(snowflake.statements.size).toBe(1);
}

const startEndlessQuery = () =>
  penstock.startProgram("connection", [
    "query",
    "dw",
    "--file",
    penstock.writeFile("q.sql", "SELECT forever"),
  ]);

test("libarrow is loaded by the first Arrow result, and not before", async () => {
  const mapsPath = `/proc/${await getBrokerPid(penstock)}/maps`;
  expectSuccess(await penstock.runQuery("dw", "SHOW TERSE DATABASES"));
  expect(readFileSync(mapsPath, "utf8")).not.toContain("libarrow");
  expectSuccess(await penstock.runQuery("dw", "SELECT 1"));
  expect(readFileSync(mapsPath, "utf8")).toContain("libarrow");
});

test.each([
  ["Asia/Tokyo", "2030-01-02T20:00:00Z", "2030-01-03"],
  ["Pacific/Honolulu", "2030-01-02T09:00:00Z", "2030-01-01"],
])("expressions use the account's time zone %s", async (zone, now, day) => {
  snowflake.options.parameters.TIMEZONE = zone;
  snowflake.options.now = new Date(now);
  expect(await penstock.queryRows("dw", "SELECT CURRENT_DATE() AS day")).toEqual([{ day }]);
});

test("a call cannot access the previous call's query through its session", async () => {
  expectSuccess(await penstock.runQuery("dw", "SELECT 'private'"));
  expect(await penstock.queryRows("dw", "SELECT LAST_QUERY_ID() AS id")).toEqual([{ id: null }]);
});

test("a statement is tagged with its run id, and the envelope has its query id", async () => {
  const { run_id, query_id } = expectSuccess(await penstock.runQuery("dw", "SELECT 1"));
  expect(snowflake.statements.get(query_id)!.parameters.QUERY_TAG).toBe(run_id);
});

test("a session token that expires during a long query is renewed", async () => {
  await expectSlowQueryToFinish(() => snowflake.expireSessionTokens());
  expect(snowflake.findRequests(/token-request/)).toHaveLength(1);
  expect(snowflake.findRequests(/login-request/)).toHaveLength(1);
});

test.each(["390114", "390111"] as const)(
  "a session that ends with %s during a long query is replaced",
  async (code) => {
    await expectSlowQueryToFinish(() => {
      if (code === "390114") snowflake.expireSessionTokens();
      snowflake.endSessions(code);
    });
    expect(snowflake.findRequests(/login-request/)).toHaveLength(2);
  },
);

test("a session that is rejected after every renewal fails instead of looping", async () => {
  const expiryFault = runBefore(() => snowflake.expireSessionTokens());
  snowflake.injectFault(submissionPattern, expiryFault, { times: Infinity });
  expect((await penstock.runQuery("dw", "SELECT 1")).error).toBe("auth_failed");
  expect(snowflake.statements.size).toBe(0);
});

test.each<[string, Fault]>([
  ["is truncated", createTruncationFault(3)],
  ["is a gateway error", (_call, proceed) => proceed().then(() => ({ status: 504 }))],
  [
    "is lost as its token expires",
    async (_call, proceed) => {
      const response = await proceed();
      snowflake.expireSessionTokens();
      return { ...response, truncateAfterBytes: 3 };
    },
  ],
])("a submission whose response %s runs once", async (_title, fault) => {
  snowflake.injectFault(submissionPattern, fault);
  expect(await penstock.queryRows("dw", "SELECT 1 AS n")).toEqual([{ n: 1 }]);
  expect(snowflake.findRequests(submissionPattern).length).toBeGreaterThan(1);
  expect(snowflake.statements.size).toBe(1);
});

test("a submission whose response and session are both lost is not retried", async () => {
  snowflake.injectFault(submissionPattern, async (_call, proceed) => {
    const response = await proceed();
    snowflake.endSessions("390111");
    return { ...response, truncateAfterBytes: 3 };
  });
  expect((await penstock.runQuery("dw", "SELECT 1")).message).toContain("ended the session");
  expect(snowflake.statements.size).toBe(1);
  expectSuccess(await penstock.runQuery("dw", "SELECT 1"));
});

test("a login and a poll are retried", async () => {
  snowflake.injectFault(/login-request/, { status: 503 });
  await expectSlowQueryToFinish(() => snowflake.injectFault(pollPattern, { status: 408 }));
});

test("a timeout or a client disconnect cancels the statement", async () => {
  await expectQueryCancelledOnServer(penstock, "dw", "SELECT forever", {
    countRunningQueries,
  });
});

test("a statement is cancelled even if its query id had not yet arrived", async () => {
  snowflake.injectFault(submissionPattern, (_call, proceed) =>
    proceed().then(() => new Promise(() => {})),
  );
  const clientProcess = startEndlessQuery();
  await waitUntil("the statement to run", countRunningQueries);
  snowflake.expireSessionTokens();
  clientProcess.kill();
  await waitUntil("the statement to be cancelled", () => countRunningQueries() === 0);
  expect(snowflake.statements.size).toBe(1);
});

test("an abort that arrives before its submission is retried", async () => {
  const { promise: abortRejected, resolve } = Promise.withResolvers<void>();
  snowflake.injectFault(submissionPattern, (_call, proceed) => abortRejected.then(proceed));
  snowflake.injectFault(/abort-request/, (_call, proceed) => proceed().finally(resolve));
  const clientProcess = startEndlessQuery();
  await waitUntil("the submission", () => snowflake.findRequests(submissionPattern).length);
  clientProcess.kill();
  await waitUntil(
    "the statement to be cancelled",
    () => snowflake.statements.size && !countRunningQueries(),
  );
});

test("a statement whose poll fails is cancelled", async () => {
  snowflake.injectFault(pollPattern, { body: "<html>Sign in to the proxy</html>" });
  expect((await penstock.runQuery("dw", "SELECT forever")).error).toBe("bad_reply");
  expect([snowflake.statements.size, countRunningQueries()]).toEqual([1, 0]);
});

test("Snowflake's own statement timeout is reported as a timeout", async () => {
  snowflake.stubbedResults.set(
    "SELECT slow",
    createFailure("000630", "Statement reached its timeout."),
  );
  expect((await penstock.runQuery("dw", "SELECT slow")).error).toBe("timeout");
});

test("a redirect or a result URL is followed only within the account's origin", async () => {
  snowflake.injectFault(submissionPattern, ({ path, query }) => ({
    status: 307,
    headers: { location: `${path}?${query}` },
  }));
  expectSuccess(await penstock.runQuery("dw", "SELECT 1"));

  await using otherOrigin = await new ThirdPartyServer().start();
  snowflake.injectFault(/login-request/, { status: 307, headers: { location: otherOrigin.url } });
  expect((await penstock.runQuery("dw", "SELECT 1")).error).toBe("bad_reply");
  const data = { queryId: "1", getResultUrl: otherOrigin.url };
  snowflake.injectFault(submissionPattern, { json: { success: true, code: "333334", data } });
  expect((await penstock.runQuery("dw", "SELECT 1")).error).toBe("bad_reply");
  expect(otherOrigin.requests).toEqual([]);
});

test.each([200, 400])(
  "an error with HTTP status %d does not expose the session token",
  async (status) => {
    snowflake.injectFault(submissionPattern, ({ headers }) => ({
      status,
      json: { success: false, code: "000603", message: `Bad header ${headers.authorization}` },
    }));
    expect((await penstock.runQuery("dw", "SELECT 1")).message).toContain('Token="[hidden]"');
  },
);

test("binds an array of parameters, and sets MULTI_STATEMENT_COUNT to 1", async () => {
  snowflake.options.parameters.MULTI_STATEMENT_COUNT = 0;
  const params = JSON.stringify(["it's", 7, 2.5, true, null, { $bytes: "00ff" }]);
  const text = "SELECT ? a, ? b, ? c, ? d, ? e, ? f";
  expect(
    await penstock.queryRows("dw", text, ["--params-json", params, "--timeout", "90"]),
  ).toEqual([{ a: "it's", b: 7, c: 2.5, d: 1, e: null, f: "\\x00ff" }]);
  const [{ body, parameters, session }] = snowflake.statements.values();
  expect([body.sqlText, session.warehouse]).toEqual([text, "SMALL"]);
  expect(parameters.MULTI_STATEMENT_COUNT).toBe(1);
  expect(parameters.STATEMENT_TIMEOUT_IN_SECONDS).toBeLessThanOrEqual(92);
});

test.each([
  "DELETE FROM item",
  "SELECT 1; DROP TABLE item",
  "CALL purge()",
  "EXECUTE IMMEDIATE 'DROP TABLE item'",
  "WITH p AS PROCEDURE () RETURNS INT AS $$ BEGIN DROP TABLE item; END $$ CALL p()",
  "SELECT SYSTEM$CANCEL_ALL_QUERIES(1)",
  "SELECT ids.NEXTVAL",
  "SELECT 1 ->> DROP TABLE item",
  "COPY INTO @stage FROM item",
])("rejects %s before sending a request", async (text) => {
  expect((await penstock.runQuery("dw", text)).error).toBe("read_only_violation");
  expect(snowflake.requests).toEqual([]);
});

test.each([
  ["my-role", "MY-ROLE"],
  ['"Mixed ""Case"""', 'Mixed "Case"'],
  ["1st", "1ST"],
])("the role setting %s selects the role %s", async (role, expected) => {
  const name = `role_${snowflake.sessions.length}`;
  await penstock.addConnection(
    name,
    "snowflake",
    { ...snowflake.settings, role },
    snowflake.accessToken,
  );
  expect(await penstock.queryRows(name, "SELECT CURRENT_ROLE() AS r")).toEqual([{ r: expected }]);
});

test("a database that does not exist fails the login", async () => {
  const settings = { ...snowflake.settings, database: "shops" };
  await penstock.addConnection("missing", "snowflake", settings, snowflake.accessToken);
  expect(await penstock.runConnectionCli(["test", "missing"])).toMatchObject({
    error: "invalid_settings",
    message: expect.stringContaining("database does not exist"),
  });
});

test("authenticates with an access token or an encrypted key, and warns about a privileged role", async () => {
  await penstock.addConnection(
    "token",
    "snowflake",
    { ...snowflake.settings, role: "accountadmin" },
    snowflake.accessToken,
  );
  expect(
    expectSuccess(await penstock.runConnectionCli(["test", "token"])).warnings.join(),
  ).toContain("ACCOUNTADMIN");

  const options = {
    type: "pkcs8",
    format: "pem",
    cipher: "aes-256-cbc",
    passphrase: "open up",
  } as const;
  const credential = String(snowflake.keys.privateKey.export(options));
  await penstock.addConnection("locked", "snowflake", snowflake.settings, credential);
  expect((await penstock.runConnectionCli(["test", "locked"])).message).toContain("passphrase");
  await penstock.addConnection("opened", "snowflake", snowflake.settings, {
    credential,
    private_key_passphrase: "open up",
  });
  expect(expectSuccess(await penstock.runConnectionCli(["test", "opened"])).message).toContain(
    "as READER",
  );
});

test("a wrong key is rejected, and its token is redacted", async () => {
  const otherKey = String(generateRsaKeyPair().privateKey.export({ type: "pkcs8", format: "pem" }));
  await penstock.addConnection("other", "snowflake", snowflake.settings, otherKey);
  const failure = await penstock.runConnectionCli(["test", "other"]);
  expect(failure).toMatchObject({
    error: "auth_failed",
    message: expect.stringContaining("[hidden]"),
  });
});

test("rejects an endpoint that would send the token in plaintext", async () => {
  const settings = { ...snowflake.settings, api_url: "http://warehouse.invalid" };
  await expect(penstock.addConnection("plain", "snowflake", settings, "token")).rejects.toThrow(
    "api_url",
  );
});

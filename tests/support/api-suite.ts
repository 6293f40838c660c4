import { describe, expect, onTestFinished, test } from "vitest";
import {
  ThirdPartyServer,
  createTruncationFault,
  type FakeHttpServer,
  type Fault,
  hangFault,
  type FakeResponse,
} from "./fakes/http-server.ts";
import { findFilesWithSecret } from "./leaks.ts";
import { connectMcp } from "./mcp.ts";
import { expectSuccess, type Penstock } from "./penstock.ts";
import { waitUntil } from "./processes.ts";

/** A CLI call that sends several requests to a fake service. */
export type PaginatedCall = {
  penstock: Penstock;
  fake: FakeHttpServer;
  /** The arguments of the `connection` program. */
  args: string[];
  /** Throws unless `envelope` contains the complete result. */
  expectCompleteResult(envelope: any): void;
  /** Matches the requests for pages after the first. */
  laterPagePattern: RegExp;
  /** The service's rate-limit response. */
  rateLimitResponse: FakeResponse;
  /** A non-retryable error response whose message contains "went wrong". */
  errorResponse: FakeResponse;
  /** Expires the issued access tokens. Omitted if the credential cannot be renewed. */
  expireTokens?(): unknown;
  /** The response field with the next page's URL. Omitted for page numbers or tokens. */
  nextLinkField?: string;
  /** The response field with the next page's token. */
  pageTokenField?: string;
  /** Returns the secrets that must not appear in any output or stored file. */
  getSecrets(): string[];
};

const createRewriteFault =
  (fieldName: string, transform: (value: string) => string): Fault =>
  async (_request, proceed) => {
    const response = await proceed();
    const json = response.json as any;
    return { ...response, json: { ...json, [fieldName]: transform(json[fieldName]) } };
  };

/** Defines the pagination, retry and cancellation tests that every HTTP connector must pass. */
export function defineApiTests(
  getCall: () => PaginatedCall,
  traits: { supportsQueries?: boolean; renewsTokens?: boolean; pagination?: "link" | "token" },
) {
  const runCall = async () => {
    const { penstock, args, getSecrets } = getCall();
    const envelope = await penstock.runConnectionCli(args);
    for (const secret of getSecrets()) expect(JSON.stringify(envelope)).not.toContain(secret);
    return envelope;
  };
  const injectFault = (fault: Fault, times = 1) =>
    getCall().fake.injectFault(getCall().laterPagePattern, fault, { times });
  const createRateLimitResponse = (seconds: string) => ({
    ...getCall().rateLimitResponse,
    headers: { "retry-after": seconds },
  });

  describe("HTTP transport", () => {
    test("reads every page, including those after an empty page", async () => {
      getCall().expectCompleteResult(expectSuccess(await runCall()));
      expect(getCall().fake.findRequests(getCall().laterPagePattern).length).toBeGreaterThan(2);
    });

    test("retries after a rate limit, with or without Retry-After", async () => {
      injectFault(getCall().rateLimitResponse);
      injectFault(createRateLimitResponse("0.05"), 2);
      getCall().expectCompleteResult(expectSuccess(await runCall()));
    });

    test("reports a persistent rate limit as rate_limited", async () => {
      injectFault(createRateLimitResponse("0"), Infinity);
      expect((await runCall()).error).toBe("rate_limited");
      getCall().fake.reset();
      injectFault(createRateLimitResponse("86400"), Infinity);
      expect((await runCall()).error).toBe("rate_limited");
    });

    test("retries a truncated or unavailable page", async () => {
      injectFault(createTruncationFault(5));
      injectFault({ status: 503 });
      getCall().expectCompleteResult(expectSuccess(await runCall()));
    });

    test("fails with the service's error message when a later page fails", async () => {
      injectFault(getCall().errorResponse, Infinity);
      const failure = await runCall();
      expect(failure).toMatchObject({
        success: false,
        message: expect.stringContaining("went wrong"),
      });
      expect(failure.next_actions).not.toEqual([]);
    });

    test("reports a non-JSON page as bad_reply instead of ending the result", async () => {
      injectFault({ body: "<html>Sign in to the proxy</html>" });
      expect((await runCall()).error).toBe("bad_reply");
    });

    test("does not follow a redirect with the token", async () => {
      await using thirdParty = await new ThirdPartyServer().start();
      injectFault({ status: 307, headers: { location: `${thirdParty.url}/page` } });
      expect((await runCall()).error).toBe("bad_reply");
      expect(thirdParty.requests).toEqual([]);
    });

    test("cancels a pending page request when the client is killed", async () => {
      const { penstock, fake, args, laterPagePattern } = getCall();
      injectFault(hangFault, Infinity);
      const clientProcess = penstock.startProgram("connection", args);
      await waitUntil("a page request", () => fake.findRequests(laterPagePattern).length);
      clientProcess.kill();
      await waitUntil("the request to be aborted", () =>
        fake.findRequests(laterPagePattern).every((request) => request.isAborted),
      );
      fake.reset();
      getCall().expectCompleteResult(expectSuccess(await runCall()));
    });

    if (traits.renewsTokens)
      test("renews a token that expires between pages", async () => {
        injectFault(async (_request, proceed) => {
          await getCall().expireTokens!();
          return proceed();
        });
        getCall().expectCompleteResult(expectSuccess(await runCall()));
        const tokens = new Set(
          getCall().fake.requests.map((request) => request.headers.authorization),
        );
        expect(tokens.size).toBe(2);
      });

    if (traits.supportsQueries) {
      test("a bounded query requests no later page", async () => {
        const { penstock, fake, args, laterPagePattern } = getCall();
        const mcp = await connectMcp(penstock);
        onTestFinished(() => mcp.close());
        const [, connection_id, , file] = args;
        const sql = penstock.readFile(file);
        const result = expectSuccess(
          await mcp.callTool("db", { operation: "query", connection_id, sql, limit: 3 }),
        );
        expect([result.rows.flatMap(Object.values), result.truncated]).toEqual([[0, 1, 2], true]);
        expect(fake.findRequests(laterPagePattern)).toEqual([]);
      });
    }

    if (traits.pagination) {
      test("reports a repeated page cursor as an error instead of looping", async () => {
        let firstCursor: string;
        injectFault(
          createRewriteFault(
            (getCall().nextLinkField ?? getCall().pageTokenField)!,
            (cursor) => (firstCursor ??= cursor),
          ),
          Infinity,
        );
        expect(await runCall()).toMatchObject({
          error: "bad_reply",
          message: expect.stringContaining("repeated"),
        });
      });
    }

    if (traits.pagination === "link") {
      test("does not follow a next-page link to another origin", async () => {
        await using thirdParty = await new ThirdPartyServer().start();
        injectFault(
          createRewriteFault(
            getCall().nextLinkField!,
            () => `${thirdParty.url}/page?signature=private`,
          ),
        );
        const failure = await runCall();
        expect(failure).toMatchObject({
          error: "bad_reply",
          message: expect.stringContaining(thirdParty.url),
        });
        expect(JSON.stringify(failure)).not.toContain("private");
        expect(thirdParty.requests).toEqual([]);
      });
    }

    test("stores no token in the workspace, the catalog or the log", () => {
      const { penstock, getSecrets } = getCall();
      const leakingFiles = getSecrets().flatMap((secret) =>
        findFilesWithSecret(penstock.root, secret),
      );
      expect(leakingFiles.filter((path) => !path.startsWith(`${penstock.home}/secrets/`))).toEqual(
        [],
      );
    });
  });
}

/** Builds the `PaginatedCall` fields for `sql`, which must return 0 to `rowCount` - 1 in order. */
export function createSequenceQuery(
  penstock: Penstock,
  connectionName: string,
  sql: string,
  rowCount: number,
) {
  return {
    penstock,
    args: [
      "query",
      connectionName,
      "--file",
      penstock.writeFile("counting.sql", sql),
      "--include-results",
    ],
    expectCompleteResult(envelope: any) {
      const numbers = JSON.parse(envelope.data).flatMap(Object.values);
      expect(numbers).toEqual(Array.from({ length: rowCount }, (_, n) => n));
    },
  };
}

/**
 * Asserts that the server cancels `sql`, a non-terminating query, on a timeout and on client exit.
 */
export async function expectQueryCancelledOnServer(
  penstock: Penstock,
  connectionName: string,
  sql: string,
  server: { countRunningQueries(): number | Promise<number> },
) {
  const args = ["query", connectionName, "--file", penstock.writeFile("endless.sql", sql)];
  expect((await penstock.runConnectionCli([...args, "--timeout", "2"])).error).toBe("timeout");
  await waitUntil(
    "the timed-out query to stop",
    async () => (await server.countRunningQueries()) === 0,
  );

  const clientProcess = penstock.startProgram("connection", args);
  await waitUntil("the query to run", async () => (await server.countRunningQueries()) === 1);
  clientProcess.kill();
  await waitUntil(
    "the abandoned query to stop",
    async () => (await server.countRunningQueries()) === 0,
  );
}

import jsforce from "jsforce";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { defineApiTests, createSequenceQuery } from "../support/api-suite.ts";
import { FakeSalesforce, createRawJsonNumber } from "../support/fakes/salesforce.ts";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { getColumnTypesByName } from "../support/results.ts";

let org: FakeSalesforce;
let penstock: Penstock;
const sequenceSoql = "SELECT Number__c FROM Ticket__c";
const createFields = (types: Record<string, string>) =>
  Object.entries({ Id: "id", ...types }).map(([name, type]) => ({ name, type }));
const createLookupField = (relationshipName: string, ...referenceTo: string[]) => ({
  name: `${relationshipName}Id`,
  type: "reference",
  relationshipName,
  referenceTo,
});

/** Stubs `records` as the result of `soql`, and runs that query. */
async function queryStubbedRecords(soql: string, records: object[] | number) {
  org.stubbedResults.set(soql, records);
  const result = expectSuccess(await penstock.runQuery("crm", { soql }, ["--include-results"]));
  return {
    types: getColumnTypesByName(result),
    rows: JSON.parse(result.data),
    warnings: result.warnings,
  };
}

function addOAuthConnection(name: string) {
  const secrets = {
    client_secret: org.oauthServer.clientSecret,
    refresh_token: org.oauthServer.issueRefreshToken("api"),
  };
  return penstock.addConnection(name, "salesforce", org.settings, secrets);
}

beforeAll(async () => {
  org = await new FakeSalesforce().start();
  Object.assign(org.objects, {
    Account: {
      fields: [
        ...createFields({
          Name: "string",
          AnnualRevenue: "currency",
          BillingAddress: "address",
          Tier__c: "picklist",
        }),
        createLookupField("Owner", "User", "Group"),
      ],
      childRelationships: [{ relationshipName: "Contacts", childSObject: "Contact" }],
    },
    Contact: {
      fields: [
        ...createFields({
          Birthdate: "date",
          CreatedDate: "datetime",
          DoNotCall: "boolean",
          Calls__c: "time",
        }),
        createLookupField("Account", "Account"),
      ],
    },
    Name: { fields: createFields({ IsActive: "boolean" }), queryable: false },
    Ticket__c: { fields: createFields({ Number__c: "int", Title__c: "string" }) },
  });
  org.database.exec(`CREATE TABLE Ticket__c AS
    WITH t(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM t WHERE n < 6499)
    SELECT n AS Number__c, 'it''s ' || n || iif(n = 7, '%', '') AS Title__c FROM t`);
  penstock = await Penstock.create();
  await addOAuthConnection("crm");
});
afterEach(() => org.reset());
afterAll(async () => {
  await penstock?.dispose();
  await org?.stop();
});

defineApiTests(
  () => ({
    ...createSequenceQuery(penstock, "crm", sequenceSoql, 6500),
    fake: org,
    laterPagePattern: /query\/01g/,
    rateLimitResponse: { status: 429 },
    errorResponse: {
      status: 400,
      json: [{ errorCode: "INVALID_QUERY_LOCATOR", message: "It went wrong." }],
    },
    expireTokens: () => org.oauthServer.expireAccessTokens(),
    nextLinkField: "nextRecordsUrl",
    getSecrets: () => org.oauthServer.issuedTokens,
  }),
  { supportsQueries: true, renewsTokens: true, pagination: "link" },
);

test("each request of a query has the run id, and a later describe has none", async () => {
  const listRunIds = () =>
    org.findRequests(/services.data/).map(({ headers }) => headers["x-sfdc-addinfo-penstock_run"]);
  const { run_id } = expectSuccess(await penstock.runQuery("crm", sequenceSoql));
  expect(new Set(listRunIds())).toEqual(new Set([run_id]));
  org.reset();
  expectSuccess(await penstock.runConnectionCli(["describe", "crm", "--database", "salesforce"]));
  expect(new Set(listRunIds())).toEqual(new Set([undefined]));
});

test("EXPLAIN returns the org's query plans", async () => {
  expect(await penstock.queryRows("crm", `EXPLAIN ${sequenceSoql}`)).toEqual([
    {
      leadingOperationType: "TableScan",
      relativeCost: 2.8,
      cardinality: 6500,
      sobjectCardinality: 6500,
      sobjectType: "Ticket__c",
      fields: [],
      notes: [],
    },
  ]);
});

test("jsforce authenticates with the fake and reads from it", async () => {
  const { clientId, clientSecret, url } = org.oauthServer;
  const client = new jsforce.Connection({
    oauth2: { loginUrl: url, clientId, clientSecret },
    instanceUrl: org.url,
    accessToken: "expired",
    refreshToken: org.oauthServer.issueRefreshToken("api"),
    version: "63.0",
  });
  expect((await client.query(sequenceSoql, { autoFetch: true })).records).toHaveLength(6500);
  expect((await client.describe("Contact")).fields.at(-1)!.referenceTo).toEqual(["Account"]);
  expect((await client.describeGlobal()).sobjects).toHaveLength(4);
  await expect(client.query("SELECT Id FROM Nothing")).rejects.toMatchObject({
    errorCode: "INVALID_TYPE",
  });
});

test("fields are typed, and parent fields are flattened", async () => {
  const soql =
    "SELECT birthdate, c.CreatedDate, DoNotCall, Calls__c, account.annualrevenue, Account.Owner.IsActive FROM Contact c";
  const Account = {
    attributes: {},
    AnnualRevenue: createRawJsonNumber("1.234567890123456789E16"),
    Owner: { IsActive: true },
  };
  const { types, rows } = await queryStubbedRecords(soql, [
    {
      Birthdate: "1960-02-29",
      CreatedDate: "2031-05-06T07:08:09.123+0000",
      DoNotCall: false,
      Calls__c: "09:30:00.000Z",
      Account,
    },
    { Birthdate: null, CreatedDate: null, DoNotCall: true, Calls__c: null, Account: null },
  ]);
  expect(types).toEqual({
    Birthdate: "DATE",
    CreatedDate: "TIMESTAMP WITH TIME ZONE",
    DoNotCall: "BOOLEAN",
    Calls__c: "TIME",
    "Account.AnnualRevenue": "DECIMAL(19,2)",
    "Account.Owner.IsActive": "BOOLEAN",
  });
  expect(rows.map(Object.values)).toEqual([
    ["1960-02-29", "2031-05-06T07:08:09.123Z", false, "09:30:00", "12345678901234567.89", true],
    [null, null, true, null, null, null],
  ]);
});

test("a paginated subquery becomes a list of structs", async () => {
  const contacts = ["2001-01-01", "2002-02-02", "2003-03-03"].map((Birthdate) => ({ Birthdate }));
  const { types, rows } = await queryStubbedRecords(
    "SELECT Name, (SELECT Birthdate FROM Contacts) FROM Account",
    [
      { Name: "Big", Contacts: org.createResult(contacts, 1) },
      { Name: "Lonely", Contacts: null },
    ],
  );
  expect(types.Contacts).toMatch(/^STRUCT\("?Birthdate"? DATE\)\[\]$/);
  expect(rows).toEqual([
    { Name: "Big", Contacts: contacts },
    { Name: "Lonely", Contacts: [] },
  ]);
});

test("aggregates, counts, field groups and compound values have columns", async () => {
  const grouped = await queryStubbedRecords(
    "SELECT Account.Name, COUNT(Id), MAX(Birthdate) latest, AVG(Account.AnnualRevenue) FROM Contact GROUP BY Account.Name",
    [{ Name: "Big", expr0: 3, latest: "2003-03-03", expr1: 2.25 }],
  );
  expect(grouped.rows).toEqual([
    { "Account.Name": "Big", expr0: 3, latest: "2003-03-03", expr1: 2.25 },
  ]);
  expect(Object.values(grouped.types)).toEqual(["VARCHAR", "BIGINT", "DATE", "DECIMAL(3,2)"]);
  expect((await queryStubbedRecords("SELECT COUNT() FROM Account", 41)).rows).toEqual([
    { count: 41 },
  ]);

  const record = {
    Tier__c: "Gold",
    BillingAddress: { city: "Nîmes" },
    Owner: { Alias: "x" },
    Unasked: 1.5,
  };
  const mixed = await queryStubbedRecords(
    "SELECT FIELDS(CUSTOM), BillingAddress, TYPEOF Owner WHEN User THEN Alias, Email END FROM Account",
    [record],
  );
  expect(mixed.rows).toEqual([{ ...record, Unasked: "1.5" }]);
});

test.each([
  [
    "SELECT c.Id, a.Name, o.IsActive FROM Contact c, c.Account a, a.Owner o",
    () => ({ Id: "c1", Account: { Name: "Big", Owner: { IsActive: true } } }),
    { Id: "c1", "Account.Name": "Big", "Account.Owner.IsActive": true },
  ],
  [
    "SELECT Account.Name, (SELECT Contact.Birthdate FROM Account.Contacts) FROM Account",
    () => ({ Name: "Big", Contacts: org.createResult([{ Birthdate: "2001-01-01" }]) }),
    { Name: "Big", Contacts: [{ Birthdate: "2001-01-01" }] },
  ],
  [
    "SELECT Id, Order.Id FROM OrderItem ORDER BY Id",
    () => ({ Id: "item", Order: { Id: "order" } }),
    { Id: "item", "Order.Id": "order" },
  ],
  [
    "SELECT Group.Name, COUNT(Id) FROM GroupMember WHERE Group.Type = 'Queue' GROUP BY Group.Name",
    () => ({ Name: "Support", expr0: 4 }),
    { "Group.Name": "Support", expr0: 4 },
  ],
])("each field gets its own value in %s", async (soql, createRecord, row) => {
  expect((await queryStubbedRecords(soql, [createRecord()])).rows).toEqual([row]);
});

test("an empty result has the selected columns", async () => {
  const { types, rows } = await queryStubbedRecords(
    "SELECT Id, toLabel(Account.Tier__c), Birthdate FROM Contact",
    [],
  );
  expect(types).toEqual({ Id: "VARCHAR", "Account.Tier__c": "VARCHAR", Birthdate: "DATE" });
  expect(rows).toEqual([]);
});

test("reads SOQL from .sql and .yaml files, and escapes parameters", async () => {
  const text = `-- Tickets\n${sequenceSoql} /* few */ WHERE Title__c LIKE '%{{ q }}' OR Title__c IN ({{ titles }});`;
  const params = JSON.stringify({ q: "7%", titles: ["it's 9", "x') OR (Number__c > 0"] });
  expect(await penstock.queryRows("crm", text, ["--params-json", params])).toEqual([
    { Number__c: 7 },
    { Number__c: 9 },
  ]);
  const file = penstock.writeFile(
    "few.yaml",
    `soql: ${sequenceSoql} LIMIT {{ n }}\nparams: {n: 3}\n`,
  );
  const result = expectSuccess(await penstock.runConnectionCli(["query", "crm", "--file", file]));
  expect(result).toMatchObject({ row_count: 3, api_usage: expect.stringMatching(/^\d+\/15000$/) });
  expect((await penstock.runQuery("crm", sequenceSoql, ["--params-json", "[1]"])).error).toBe(
    "invalid_input",
  );
});

test("ALL ROWS uses the queryAll endpoint", async () => {
  expectSuccess(await penstock.runQuery("crm", `${sequenceSoql} LIMIT 1 ALL ROWS`));
  expect(org.findRequests(/queryAll\?/)).toHaveLength(1);
});

test("a query too long for a URL still runs, and still reports its errors", async () => {
  const list = Array.from({ length: 6000 }, (_, n) => n);
  const flags = ["--params-json", JSON.stringify({ list })];
  const text = `${sequenceSoql} WHERE Number__c IN ({{ list }})`;
  expect(expectSuccess(await penstock.runQuery("crm", text, flags)).row_count).toBe(6000);
  expect((await penstock.runQuery("crm", `${text} AND Nope = 1`, flags)).message).toContain(
    "INVALID_FIELD",
  );
});

test.each(["FOR UPDATE", "FOR VIEW", "FOR /**/ REFERENCE", "UPDATE TRACKING"])(
  "rejects %s before sending a request",
  async (clause) => {
    expect((await penstock.runQuery("crm", `${sequenceSoql} ${clause}`)).error).toBe(
      "read_only_violation",
    );
    expect(org.requests).toEqual([]);
  },
);

test("rejects subqueries nested deeper than the limit", async () => {
  const soql = `SELECT ${"(SELECT ".repeat(9)}Id${" FROM Contacts)".repeat(9)} FROM Account`;
  expect((await penstock.runQuery("crm", soql)).message).toContain("deeper than 8");
});

test("an exhausted API quota is not retried, and an incomplete result fails", async () => {
  org.injectFault(/query/, {
    status: 403,
    json: [{ errorCode: "REQUEST_LIMIT_EXCEEDED", message: "TotalRequests Limit exceeded." }],
  });
  expect((await penstock.runQuery("crm", sequenceSoql)).error).toBe("rate_limited");
  expect(org.requests).toHaveLength(1);
  org.injectFault(/query\/01g/, { json: { done: false, records: [] } });
  expect((await penstock.runQuery("crm", sequenceSoql)).error).toBe("bad_reply");
});

test("describe returns the queryable objects and their fields", async () => {
  const runDescribe = async (...flags: string[]) =>
    expectSuccess(await penstock.runConnectionCli(["describe", "crm", ...flags]));
  expect((await runDescribe()).databases).toEqual(["salesforce"]);
  const { tables } = await runDescribe("--database", "salesforce");
  expect(tables.map(({ name }) => name)).toEqual(["Account", "Contact", "Ticket__c"]);
  const { columns } = await runDescribe("--table", "Account");
  expect(columns[0]).toMatchObject({ name: "Id", primary_key: true, nullable: false });
  expect(columns[2].type).toBe("currency(18,2)");
  expect(columns.at(-1).references).toBe("User.Id or Group.Id");
});

test("authenticates with the client credentials flow", async () => {
  const settings = { ...org.settings, auth: "client_credentials" };
  await penstock.addConnection("app", "salesforce", settings, org.oauthServer.clientSecret);
  expect(expectSuccess(await penstock.runConnectionCli(["test", "app"])).message).toContain(
    "3 objects",
  );
  await penstock.addConnection("wrong", "salesforce", settings, "not the secret");
  expect((await penstock.runConnectionCli(["test", "wrong"])).error).toBe("auth_failed");
});

test("a rotated refresh token is used once, and persists across a restart", async () => {
  org.oauthServer.rotatesRefreshTokens = true;
  await addOAuthConnection("rotating");
  for (let round = 0; round < 2; round++) {
    org.oauthServer.reset();
    org.oauthServer.expireAccessTokens();
    const calls = Array.from({ length: 4 }, () => penstock.runConnectionCli(["test", "rotating"]));
    (await Promise.all(calls)).forEach(expectSuccess);
    expectSuccess(await penstock.runConnectionCli(["test", "rotating"]));
    expect(org.oauthServer.requests).toHaveLength(1);
  }
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expectSuccess(await penstock.runConnectionCli(["test", "rotating"]));
});

test("a re-entered refresh token is rotated in its new storage location", async () => {
  org.oauthServer.rotatesRefreshTokens = true;
  const input = org.oauthServer.issueRefreshToken("api");
  const secrets = { client_secret: org.oauthServer.clientSecret, refresh_token: input };
  await penstock.addConnection("again", "salesforce", org.settings, secrets);
  org.oauthServer.injectFault(/^POST/, { status: 401, json: { error: "invalid_client" } });
  expect((await penstock.runConnectionCli(["test", "again"])).error).toBe("auth_failed");
  const editArguments = [
    "connections",
    "edit",
    "again",
    "--secret-name",
    "refresh_token",
    "--secret-stdin",
  ];
  expectSuccess(await penstock.runPenstockCli(editArguments, { input }));
  expectSuccess(await penstock.runConnectionCli(["test", "again"]));
  expectSuccess(await penstock.runPenstockCli(["stop"]));
  expectSuccess(await penstock.runConnectionCli(["test", "again"]));
});

test("a missing or revoked grant fails with reconnect_required", async () => {
  await penstock.addConnection("new", "salesforce", org.settings, org.oauthServer.clientSecret);
  org.oauthServer.revokeRefreshTokens();
  org.oauthServer.expireAccessTokens();
  for (const name of ["new", "crm"]) {
    const failure = await penstock.runConnectionCli(["test", name]);
    expect(failure.error).toBe("reconnect_required");
    expect(failure.next_actions.join()).toContain("connect");
  }
});

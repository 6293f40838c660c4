import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { createStorageClient, writeGrantFlags } from "../support/storage-suite.ts";

// These are the only tests that use the network, and only for the accounts in the file that
// PENSTOCK_TEST_ACCOUNTS names. See docs/connectors.md.
const accountsFile = process.env.PENSTOCK_TEST_ACCOUNTS;
const accounts = accountsFile ? JSON.parse(readFileSync(accountsFile, "utf8")) : {};

const expectedValues = {
  id: "9223372036854775807",
  price: "12345678901234567890.12",
  ratio: "NaN",
  raw: "\\x00ff",
  early: "1969-12-31T23:59:59.123456",
  instant: "2031-05-06T01:23:09.5Z",
  nested: [{ n: 1 }],
  given: "it's",
};
const warehouses = {
  snowflake: {
    valuesSql: `SELECT 9223372036854775807 AS "id", 12345678901234567890.12 AS "price", 'NaN'::float AS "ratio",
      X'00FF' AS "raw", '1969-12-31 23:59:59.123456'::timestamp_ntz AS "early",
      '2031-05-06 07:08:09.5 +05:45'::timestamp_tz AS "instant", [{'n': 1}] AS "nested", ? AS "given"`,
    multiPageSql: "SELECT randstr(100, random()) FROM TABLE(generator(rowcount => 300000))",
  },
  bigquery: {
    valuesSql: `SELECT 9223372036854775807 AS id, BIGNUMERIC '12345678901234567890.12' AS price,
      CAST('NaN' AS FLOAT64) AS ratio, b'\\x00\\xff' AS raw, DATETIME '1969-12-31 23:59:59.123456' AS early,
      TIMESTAMP '2031-05-06 07:08:09.5+05:45' AS instant, [STRUCT(1 AS n)] AS nested, ? AS given`,
    multiPageSql: "SELECT REPEAT(GENERATE_UUID(), 3) FROM UNNEST(GENERATE_ARRAY(1, 300000))",
  },
};

/** Defines tests that run only if the accounts file has an account of `type`. */
function defineAccountTests(
  type: string,
  defineTests: (getPenstock: () => Penstock) => void,
  flags: string[] = [],
) {
  describe.runIf(accounts[type])(`a real ${type} account`, () => {
    let penstock: Penstock;
    beforeAll(async () => {
      penstock = await Penstock.create();
      await penstock.addConnection(
        "real",
        type,
        accounts[type].settings,
        accounts[type].secrets,
        flags,
      );
    });
    afterAll(() => penstock?.dispose());
    test("authenticates", async () =>
      void expectSuccess(await penstock.runConnectionCli(["test", "real"])));
    defineTests(() => penstock);
  });
}

for (const [type, { valuesSql, multiPageSql }] of Object.entries(warehouses)) {
  defineAccountTests(type, (getPenstock) => {
    test("returns exact values", async () => {
      expect(
        await getPenstock().queryRows("real", valuesSql, ["--params-json", `["it's"]`]),
      ).toEqual([expectedValues]);
    });
    test("handles a multi-page result, an empty result and a query error", async () => {
      expect(expectSuccess(await getPenstock().runQuery("real", multiPageSql)).row_count).toBe(
        300000,
      );
      expect(
        expectSuccess(await getPenstock().runQuery("real", `${multiPageSql} LIMIT 0`)),
      ).toMatchObject({
        row_count: 0,
        column_count: 1,
      });
      expect((await getPenstock().runQuery("real", "SELECT no_such_column")).error).toBe(
        "query_failed",
      );
    });
    test("describe returns a table's columns", async () => {
      const runDescribe = async (...flags: string[]) =>
        expectSuccess(await getPenstock().runConnectionCli(["describe", "real", ...flags]));
      const { database, dataset } = accounts[type].settings;
      const [{ name }] = (await runDescribe("--database", dataset ?? database.toUpperCase()))
        .tables;
      expect((await runDescribe("--table", name)).columns).not.toEqual([]);
    });
  });
}

defineAccountTests("snowflake", (getPenstock) => {
  test("preserves the full precision of a FLOAT", async () => {
    const sql = `SELECT 0.1::float + 0.2::float AS "sum", [1.0000001, 2]::vector(float, 2) AS "vector"`;
    expect(await getPenstock().queryRows("real", sql)).toEqual([
      { sum: 0.1 + 0.2, vector: [1.0000001, 2] },
    ]);
  });
  test("the session does not override the user's time zone", async () => {
    const [session] = await getPenstock().queryRows(
      "real",
      "SHOW PARAMETERS LIKE 'TIMEZONE' IN SESSION",
    );
    expect(session.level).not.toBe("SESSION");
  });
  test("a call cannot access the previous call's query id", async () => {
    const { query_id } = expectSuccess(await getPenstock().runQuery("real", "SELECT 1"));
    const [{ id }] = await getPenstock().queryRows("real", `SELECT LAST_QUERY_ID() AS "id"`);
    expect(id).not.toBe(query_id);
  });
});

defineAccountTests("salesforce", (getPenstock) => {
  test("parent fields, subqueries and aggregates have typed columns", async () => {
    const queryColumnTypes = async (soql: string) =>
      expectSuccess(await getPenstock().runQuery("real", soql)).columns.map(({ type }) => type);
    expect(
      await queryColumnTypes(
        "SELECT IsActive, Profile.CreatedDate, (SELECT Id FROM PermissionSetAssignments) FROM User LIMIT 5",
      ),
    ).toEqual(["BOOLEAN", "TIMESTAMP WITH TIME ZONE", expect.stringMatching(/^STRUCT.*\[\]$/)]);
    const [group] = await getPenstock().queryRows(
      "real",
      "SELECT Profile.Name, COUNT(Id) FROM User WHERE ProfileId != null GROUP BY Profile.Name",
    );
    expect(group).toEqual({ "Profile.Name": expect.any(String), expr0: expect.any(Number) });
  });
});

for (const type of ["google_drive", "onedrive", "s3", "azure_blob", "gcs"]) {
  defineAccountTests(
    type,
    (getPenstock) => {
      test("small and large files round-trip", async () => {
        const { uploadContent, downloadContent, listNames } = createStorageClient(
          getPenstock,
          "real",
        );
        const directory = `penstock-test-${randomUUID()}`;
        const largeContent = Buffer.alloc(17 << 20, directory);
        expectSuccess(await uploadContent("n\n1\n", `${directory}/it's é.csv`));
        expectSuccess(await uploadContent("n\n2\n", `${directory}/it's é.csv`));
        expectSuccess(await uploadContent(largeContent, `${directory}/large.bin`));
        expect((await listNames(directory)).sort()).toEqual(["it's é.csv", "large.bin"]);
        expect((await downloadContent(`${directory}/large.bin`)).equals(largeContent)).toBe(true);
        expect(await getPenstock().queryRows("real", { path: `${directory}/*.csv` })).toEqual([
          { n: 2 },
        ]);
      });
    },
    writeGrantFlags,
  );
}

for (const type of ["aws", "azure", "gcp"]) {
  defineAccountTests(type, (getPenstock) => {
    test("reports the principal, and lists each resource once", async () => {
      expect(
        expectSuccess(await getPenstock().runConnectionCli(["identity", "real"])).principal,
      ).toMatch(/\w/);
      const { row_count } = expectSuccess(
        await getPenstock().runConnectionCli(["inventory", "real"]),
      );
      expect(row_count).toBeGreaterThan(0);
      const sql = "SELECT count(DISTINCT id) AS ids, count(type) AS types FROM real_inventory";
      expect(await getPenstock().queryRows("DUCKDB", sql)).toEqual([
        { ids: row_count, types: row_count },
      ]);
    });
  });
}

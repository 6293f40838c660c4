import assert from "node:assert/strict";
import { expectSuccess, type Penstock } from "../../tests/support/penstock.ts";

/** Sixteen columns modelled on TPC-H's, in SQL that every engine accepts. */
export const lineitemTable = `CREATE TABLE lineitem (
  l_orderkey BIGINT, l_partkey INTEGER, l_suppkey INTEGER, l_linenumber INTEGER,
  l_quantity DECIMAL(15,2), l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2),
  l_tax DECIMAL(15,2), l_returnflag CHAR(1), l_linestatus CHAR(1),
  l_shipdate DATE, l_commitdate DATE, l_receiptdate DATE,
  l_shipinstruct VARCHAR(25), l_shipmode VARCHAR(10), l_comment VARCHAR(44))`;

const buildChoiceSql = (seed: string, choices: string[]) =>
  `CASE ${seed} % ${choices.length} ${choices.map((choice, index) => `WHEN ${index} THEN '${choice}'`).join(" ")} END`;

/**
 * Builds the select list that derives a row from a 64-bit counter `g`. `buildDateSql` returns the
 * SQL for the date `offset` days after 1992-01-01.
 */
export const buildLineitemValues = (buildDateSql: (offset: string) => string) =>
  [
    "g / 4, g * 7919 % 200000, g * 104729 % 10000, g % 4 + 1, g * 31 % 50 + 1",
    "(g * 15485863 % 10000000) / 100.0, g * 13 % 11 / 100.0, g * 17 % 9 / 100.0",
    buildChoiceSql("g", ["A", "N", "R"]),
    buildChoiceSql("g", ["F", "O"]),
    ...[2503, 2477, 2521].map((days) => buildDateSql(`g * 613 % ${days}`)),
    buildChoiceSql("g", ["DELIVER IN PERSON", "COLLECT COD", "NONE", "TAKE BACK RETURN"]),
    buildChoiceSql("g", ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]),
    `concat(${buildChoiceSql("g", ["quick pallets", "late", "fragile crates wait", "held at dock", "resent"])},
      ' ref ', g * 2654435761 % 4294967291)`,
  ].join(", ");

/** Builds a query for aggregates that must be equal in the source and in DuckDB. */
export const buildTotalsSql = (table: string) => `SELECT count(*), sum(l_orderkey),
  sum(CAST(round(l_extendedprice * 100) AS INTEGER)), sum(length(l_comment)), max(l_comment),
  min(l_shipdate), max(l_receiptdate), count(DISTINCT l_shipmode) FROM ${table}`;

/** Creates a verifier that compares a stored result with the source's `|`-separated totals. */
export const createTotalsVerifier =
  (penstock: Penstock, expectedTotals: string) => async (envelope) => {
    const [actualTotals] = await penstock.queryRows(
      "DUCKDB",
      buildTotalsSql(expectSuccess(envelope).relation_name),
    );
    assert.equal(Object.values(actualTotals).join("|"), expectedTotals.trim());
  };

/** Builds `query` arguments for one file, so that each run replaces the previous run's relation. */
export function buildQueryArgs(penstock: Penstock, connection: string, stem: string, sql: string) {
  const file = penstock.writeFile(`connections/${connection}/queries/${stem}.sql`, sql);
  return ["query", connection, "--file", file];
}

export function createImporter(penstock: Penstock, connection: string, stem: string, sql: string) {
  const args = buildQueryArgs(penstock, connection, stem, sql);
  return () => penstock.runConnectionCli(args);
}

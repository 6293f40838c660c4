import { expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { itemTableSql, usePostgres } from "./fixture.ts";

const fixture = usePostgres(`${itemTableSql} ANALYZE item;
  CREATE SCHEMA aux; CREATE TYPE aux.size AS ENUM ('s');
  CREATE TABLE aux.item (hidden int);
  CREATE TABLE event (day date, n int, PRIMARY KEY (day, n)) PARTITION BY RANGE (day);
  CREATE TABLE event_all PARTITION OF event DEFAULT;
  CREATE TABLE "Order" (id int8 PRIMARY KEY REFERENCES item, gone int, total numeric(9,2) NOT NULL,
    sizes aux.size[], n int, day date, FOREIGN KEY (day, n) REFERENCES event);
  ALTER TABLE "Order" DROP gone;
  COMMENT ON TABLE "Order" IS 'Placed'; COMMENT ON COLUMN "Order".total IS 'Net, in €';
  CREATE MATERIALIZED VIEW "Daily.Totals" AS SELECT 1 AS n;
  CREATE VIEW cheap AS SELECT label FROM item;
  CREATE ROLE narrow LOGIN PASSWORD 'narrow';
  GRANT SELECT (id) ON item TO narrow; GRANT SELECT ON aux.item TO narrow`);

const runDescribe = (name: string, ...flags: string[]) =>
  fixture.penstock.runConnectionCli(["describe", name, "--database", "postgres", ...flags]);

test("lists every kind of table, with estimates and comments", async () => {
  expect(expectSuccess(await runDescribe("db")).tables).toEqual([
    { name: "aux.item", kind: "table" },
    { name: "public.Daily.Totals", kind: "materialized view" },
    { name: "public.Order", kind: "table", comment: "Placed" },
    { name: "public.cheap", kind: "view" },
    { name: "public.event", kind: "table" },
    { name: "public.event_all", kind: "partition" },
    { name: "public.item", kind: "table", row_estimate: 100 },
  ]);
});

test("returns exact types, keys and comments", async () => {
  expect(expectSuccess(await runDescribe("db", "--table", "Order")).columns).toEqual([
    {
      name: "id",
      type: "bigint",
      nullable: false,
      primary_key: true,
      references: "public.item.id",
    },
    { name: "total", type: "numeric(9,2)", nullable: false, comment: "Net, in €" },
    { name: "sizes", type: "aux.size[]", nullable: true },
    { name: "n", type: "integer", nullable: true, references: "public.event.n" },
    { name: "day", type: "date", nullable: true, references: "public.event.day" },
  ]);
  for (const table of ["Daily.Totals", "public.Daily.Totals"]) {
    expect(expectSuccess(await runDescribe("db", "--table", table)).columns).toMatchObject([
      { name: "n" },
    ]);
  }
  expect((await runDescribe("db", "--table", "item")).next_actions.join()).toContain("aux.item");
});

test("lists only what the role can query", async () => {
  await fixture.penstock.addConnection(
    "narrow",
    "pg",
    { ...fixture.server.getSettings(), user: "narrow" },
    "narrow",
  );
  expect(expectSuccess(await runDescribe("narrow")).tables).toMatchObject([
    { name: "public.item" },
  ]);
  expect(expectSuccess(await runDescribe("narrow", "--table", "item")).columns).toMatchObject([
    { name: "id" },
  ]);
});

import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { expectSuccess, Penstock } from "../support/penstock.ts";
import { runChecked, getToolPath } from "../support/processes.ts";

// An application with its own collation, function and aggregate. Python cannot define a virtual
// table module or a tokenizer, so those two are written into the schema.
const applicationScript = `
import sqlite3, sys
class Longest:
    def step(self, value): pass
    def finalize(self): return 1
database = sqlite3.connect(sys.argv[1])
database.create_collation("LOCALIZED", lambda a, b: (a < b) - (a > b))
database.create_function("app_fold", 1, str.upper, deterministic=True)
database.create_aggregate("app_longest", 1, Longest)
database.executescript(sys.stdin.read())`;

const schema = `
  CREATE TABLE contact(id INTEGER PRIMARY KEY, name TEXT COLLATE LOCALIZED, age INT, note TEXT);
  CREATE INDEX contact_name ON contact(name);
  CREATE INDEX contact_age_name ON contact(age, name);
  INSERT INTO contact VALUES (1, 'ann', 30, 'x'), (2, 'cy', 40, 'y'), (3, 'bo', 30, 'z');
  CREATE TABLE unindexed(name TEXT COLLATE LOCALIZED);
  INSERT INTO unindexed SELECT name FROM contact ORDER BY id;
  CREATE TABLE keyed(name TEXT COLLATE LOCALIZED PRIMARY KEY, age INT) WITHOUT ROWID;
  INSERT INTO keyed SELECT name, age FROM contact;
  CREATE VIEW adult AS SELECT * FROM contact WHERE age >= 40;

  CREATE TABLE word(
    plain TEXT CHECK (app_fold(plain) <> ''),
    stored TEXT AS (app_fold(plain)) STORED,
    computed TEXT AS (app_fold(plain) || '!'));
  CREATE INDEX word_folded ON word(app_fold(plain));
  CREATE INDEX word_partial ON word(plain) WHERE app_fold(plain) = 'A';
  INSERT INTO word VALUES ('a'), ('b');
  CREATE VIEW folded AS SELECT app_fold(plain) AS v FROM word;
  CREATE VIEW longest AS SELECT app_longest(plain) AS v FROM word;
  CREATE VIEW quoted AS SELECT "literal" AS v;

  CREATE VIRTUAL TABLE note USING fts5(body, tokenize = 'ascii');
  INSERT INTO note VALUES ('hello');
  CREATE VIRTUAL TABLE page USING fts5(body);
  INSERT INTO page VALUES ('hello');
  CREATE VIEW ranked AS SELECT highlight(page, 0, '[', ']') AS v FROM page WHERE page MATCH 'hello';
  PRAGMA writable_schema = ON;
  UPDATE sqlite_schema SET sql = replace(sql, 'ascii', 'app_words') WHERE name = 'note';
  INSERT INTO sqlite_schema VALUES
    ('table', 'embedding', 'embedding', 0, 'CREATE VIRTUAL TABLE embedding USING app_vectors(v)')`;

let penstock: Penstock;
beforeAll(async () => {
  penstock = await Penstock.create();
  const path = join(penstock.root, "application.db");
  await runChecked([getToolPath("servers", "bin/python"), "-c", applicationScript, path], {
    input: schema,
  });
  await penstock.addConnection("app", "sqlite", { path });
});
afterAll(() => penstock.dispose());

// prettier-ignore
test.each([
  ["SELECT count(*) FROM contact", [[3]]],
  ["SELECT * FROM contact", [[1, "ann", 30, "x"], [2, "cy", 40, "y"], [3, "bo", 30, "z"]]],
  ["SELECT name FROM contact WHERE age = 40", [["cy"]]],
  ["SELECT id FROM contact WHERE name = 'bo' COLLATE BINARY", [[3]]],
  ["SELECT id FROM contact WHERE name LIKE 'b%'", [[3]]],
  // The index is in the application's collation order, which is descending.
  ["SELECT name FROM contact ORDER BY name", [["cy"], ["bo"], ["ann"]]],
  ["SELECT name FROM unindexed ORDER BY name COLLATE NOCASE", [["ann"], ["bo"], ["cy"]]],
  ["SELECT * FROM keyed", [["cy", 40], ["bo", 30], ["ann", 30]]],
  ["SELECT count(*) FROM keyed", [[3]]],
  ["SELECT name FROM adult", [["cy"]]],
  ["SELECT count(*) FROM word", [[2]]],
  ["SELECT plain, stored FROM word WHERE plain = 'a'", [["a", "A"]]],
  ["SELECT * FROM note", [["hello"]]],
  ["SELECT * FROM ranked", [["[hello]"]]],
])("%s runs without the application's extensions", async (sql, expected) => {
  expect((await penstock.queryRows("app", sql)).map(Object.values)).toEqual(expected);
});

test.each([
  ["SELECT id FROM contact WHERE name = 'BO'", "LOCALIZED"],
  ["SELECT id FROM contact WHERE name IN ('a', 'b', 'c')", "LOCALIZED"],
  ["SELECT name FROM unindexed ORDER BY name", "LOCALIZED"],
  ["SELECT name FROM unindexed ORDER BY name LIMIT 1", "LOCALIZED"],
  ["SELECT DISTINCT name FROM unindexed", "LOCALIZED"],
  ["SELECT name, count(*) FROM contact GROUP BY name", "LOCALIZED"],
  ["SELECT max(name) FROM unindexed", "LOCALIZED"],
  ["SELECT age FROM keyed WHERE name > 'b'", "LOCALIZED"],
  ["SELECT count(*) FROM contact JOIN unindexed USING (name)", "LOCALIZED"],
  ["SELECT computed FROM word", "app_fold"],
  ["SELECT * FROM folded", "app_fold"],
  ["SELECT count(*) FROM longest", "app_longest"],
  ["SELECT * FROM embedding", "app_vectors"],
  ["SELECT * FROM note('hello')", "app_words"],
])("%s fails with an error that includes %s", async (sql, name) => {
  const failure = await penstock.runQuery("app", sql);
  expect(failure).toMatchObject({ error: "query_failed", message: expect.stringContaining(name) });
  expect(failure.next_actions.join()).toMatch(/COLLATE BINARY|own application/);
  expect(await penstock.queryRows("app", "SELECT count(*) AS n FROM contact")).toEqual([{ n: 3 }]);
});

test("describe lists every table, and reports why a table is unreadable", async () => {
  const runDescribe = async (...flags: string[]) =>
    expectSuccess(
      await penstock.runConnectionCli(["describe", "app", "--database", "main", ...flags]),
    );
  const tables = Object.fromEntries(
    (await runDescribe()).tables.map((table) => [table.name, table]),
  );
  expect(tables).toMatchObject({
    "main.contact": { row_estimate: 3 },
    "main.keyed": { row_estimate: 3 },
    "main.word": { row_estimate: 2 },
    "main.embedding": { kind: "virtual table" },
  });
  const getColumnNames = async (table: string) =>
    (await runDescribe("--table", table)).columns.map(({ name }) => name);
  expect(await getColumnNames("adult")).toEqual(["id", "name", "age", "note"]);
  expect(await getColumnNames("word")).toEqual(["plain", "stored", "computed"]);
  expect(await getColumnNames("quoted")).toEqual(["v"]);
  expect(JSON.stringify(await runDescribe("--table", "embedding"))).toContain("app_vectors");
  expect(JSON.stringify(await runDescribe("--table", "folded"))).toContain("app_fold");
});

test("a view's double-quoted string does not turn a misspelled column into a string literal", async () => {
  expect(await penstock.queryRows("app", `SELECT "v" FROM quoted`)).toEqual([{ v: "literal" }]);
  for (const sql of [`SELECT "vv" FROM quoted`, `SELECT v FROM quoted WHERE "vv" = 'literal'`]) {
    expect((await penstock.runQuery("app", sql)).message).toMatch(/no such column: "?vv/);
  }
});

test("a number that SQLite cannot represent keeps its digits, and is never compared as text", async () => {
  const flags = ["--params-json", "[0.10000000000000000001]"];
  expect(await penstock.queryRows("app", "SELECT ?1 AS v", flags)).toEqual([
    { v: "0.10000000000000000001" },
  ]);
  expect(
    await penstock.runQuery("app", "SELECT id FROM contact WHERE age * 2 > ?1", flags),
  ).toMatchObject({ error: "invalid_input", message: expect.stringContaining("0.1000") });
});

import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect } from "vitest";
import { defineDatabaseTests } from "../support/database-suite.ts";
import { createTempDirectory } from "../support/processes.ts";
import { buildSequenceCte, executeSqlite } from "../support/sqlite.ts";

const directory = createTempDirectory("sqlite");
const path = join(directory, "suite.db");

afterAll(() => {
  expect(readdirSync(directory)).toEqual(["suite.db"]);
  rmSync(directory, { recursive: true });
});

defineDatabaseTests(
  "sqlite",
  {
    firstPlaceholder: "?1",
    readStatements: [
      "VALUES (1)",
      "SELECT 5--2\n",
      `SELECT replace('drop it', 'it', 'x') AS "delete", [id] FROM \`suite_item\``,
      "WITH a AS (SELECT * FROM suite_item) SELECT * FROM a ORDER BY id LIMIT 20, 30 -- end",
      "PRAGMA table_info(suite_item)",
      "PRAGMA main.user_version",
      "SELECT name FROM pragma_table_list",
      "SELECT value FROM json_each('[1, 2]')",
      "EXPLAIN QUERY PLAN SELECT * FROM suite_item",
    ],
    writeStatements: [
      "PRAGMA application_id(77)",
      "PRAGMA user_version = 3",
      "PRAGMA query_only = off",
      "PRAGMA journal_mode = wal",
      "PRAGMA optimize",
      "SELECT * FROM pragma_optimize",
      "REPLACE INTO suite_item VALUES (1, 'x', 0) RETURNING id",
      "CREATE TEMP TABLE scratch(a)",
      "SELECT load_extension('nothing')",
      "BEGIN IMMEDIATE",
      "ANALYZE",
      "REINDEX",
      `ATTACH '${directory}/other.db' AS other`,
      `VACUUM INTO '${directory}/copy.db'`,
    ],
    midstreamErrorSql: `${buildSequenceCte(50_000)} SELECT json(iif(i < 40000, i, 'not JSON')) FROM n`,
    slowSql: `${buildSequenceCte(1e15)} SELECT count(*) FROM n`,
  },
  () => ({ settings: { path }, database: "main", executeSql: (sql) => executeSqlite(path, sql) }),
);

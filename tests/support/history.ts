import { buildSequenceCte, executeSqlite } from "./sqlite.ts";

/** Adds `count` recent runs to the workspace "main", directly in the catalog at `catalogPath`. */
export const insertRuns = (catalogPath: string, count: number) =>
  executeSqlite(
    catalogPath,
    `${buildSequenceCte(count)}
     INSERT INTO runs (id, workspace_id, started_at, duration_ms, user, door, operation, connection,
       connection_id, query_file, outcome, message, relation_name, row_count, fingerprint, columns,
       warnings, lineage, arguments, text, kept_rows)
     SELECT 'added' || i, id, ${Date.now() - count} + i, 1, owner, 'cli', 'query', 'DUCKDB', '',
       'added.sql', 'ok', '', 'duckdb_added', 1, '', '[]', '[]', '{}', '{}', 'SELECT 1', ''
     FROM n, workspaces WHERE name = 'main'`,
  );

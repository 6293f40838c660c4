import { DatabaseSync } from "node:sqlite";

/** Runs `statements` on the SQLite file `path`, creating it if necessary, and returns `path`. */
export function executeSqlite(path: string, statements: string) {
  const database = new DatabaseSync(path, { timeout: 60_000 });
  database.exec(statements);
  database.close();
  return path;
}

/** Builds a WITH clause that defines the table `n(i)` with the integers 1 to `rowCount`. */
export const buildSequenceCte = (rowCount: number) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${rowCount})`;

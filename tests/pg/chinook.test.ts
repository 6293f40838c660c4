import { existsSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { repositoryRoot } from "../support/processes.ts";
import { usePostgres } from "./fixture.ts";

const path = join(repositoryRoot, "../shared/data/chinook.sqlite");
const fixture = usePostgres("");

/** Returns the statements that copy every table of `source` into PostgreSQL. */
function buildCopyStatements(source: DatabaseSync) {
  const tables = source.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").all();
  return tables.map(({ name }) => {
    const columns = source
      .prepare(`SELECT name, type FROM pragma_table_info('${name}')`)
      .all()
      .map((column) => `"${column.name}" ${column.type}`)
      .join()
      .replaceAll("NVARCHAR", "varchar")
      .replaceAll("DATETIME", "timestamp");
    const rows = JSON.stringify(source.prepare(`SELECT * FROM "${name}"`).all());
    return `CREATE TABLE "${name}" (${columns});
      INSERT INTO "${name}" SELECT * FROM json_populate_recordset(NULL::"${name}", $j$${rows}$j$);`;
  });
}

test("joining SQLite tracks with PostgreSQL sales matches the revenue that SQLite computes", async ({
  skip,
}) => {
  skip(!existsSync(path), `the Chinook database is not at ${path}`);
  const { penstock, server } = fixture;
  using source = new DatabaseSync(path, { readOnly: true });
  await server.runSql(buildCopyStatements(source).join("\n"));
  await penstock.addConnection("music", "sqlite", { path });

  const genresSql = "SELECT TrackId, g.Name AS genre FROM Track JOIN Genre g USING (GenreId)";
  const tracksRelation = expectSuccess(await penstock.runQuery("music", genresSql)).relation_name;
  const linesRelation = expectSuccess(
    await penstock.runQuery("db", 'SELECT * FROM "InvoiceLine"'),
  ).relation_name;
  const buildRevenueSql = (
    fromClause: string,
  ) => `SELECT genre, round(sum(UnitPrice * Quantity), 2) AS revenue
    FROM ${fromClause} USING (TrackId) GROUP BY genre ORDER BY genre`;

  const expected = source.prepare(buildRevenueSql(`(${genresSql}) JOIN InvoiceLine`)).all();
  expect(expected).toHaveLength(24);
  expect(
    await penstock.queryRows("DUCKDB", buildRevenueSql(`${tracksRelation} JOIN ${linesRelation}`)),
  ).toEqual(expected);
});

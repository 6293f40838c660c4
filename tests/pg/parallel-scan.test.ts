import { expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { startProcess, getToolPath, waitUntil } from "../support/processes.ts";
import { usePostgres } from "./fixture.ts";

// A low fillfactor makes a table with few rows large enough for a parallel scan.
const rowCount = 100_000;
const fixture = usePostgres(
  `CREATE UNLOGGED TABLE big (id int, amount numeric(6,1), note text) WITH (fillfactor = 10);
  INSERT INTO big SELECT g, CASE g WHEN 30000 THEN 'NaN'::numeric ELSE g % 9 END, 'n' || g
  FROM generate_series(1, ${rowCount}) g;
  CREATE VIEW seen AS TABLE big;
  CREATE FUNCTION backend(big) RETURNS int LANGUAGE sql AS 'SELECT pg_backend_pid()';
  CREATE ROLE narrow LOGIN PASSWORD 'narrow'; GRANT SELECT (id) ON big TO narrow`,
  { settings: { log_statement: "all", autovacuum: "off" } },
);

let markerCount = 0;
/** Returns the result, and the range queries that the server logged during it. */
async function runScan(sql: string, connection = "db") {
  const logOffset = fixture.server.getLog().length;
  const result = expectSuccess(await fixture.penstock.runQuery(connection, sql));
  await fixture.server.runSql(`SELECT 'mark ${++markerCount}'`);
  await waitUntil("the log", () => fixture.server.getLog().includes(`'mark ${markerCount}'`));
  const log = fixture.server.getLog().slice(logOffset);
  const ranges = log.match(/execute <unnamed>: SELECT .* WHERE ctid .*/g) ?? [];
  return { ...result, log, ranges };
}

async function expectCompleteRelation({ relation_name }) {
  const [counts] = await fixture.penstock.queryRows(
    "DUCKDB",
    `SELECT count(*) AS n, count(*) FILTER (id = row_index AND note = 'n' || id AND amount =
      CASE id WHEN 30000 THEN 'NaN' ELSE (id % 9) || '.0' END) AS right
    FROM (SELECT *, row_number() OVER () AS row_index FROM ${relation_name})`,
  );
  expect(counts).toEqual({ n: rowCount, right: rowCount });
}

test.each(["SELECT id FROM big", "SELECT id FROM big LIMIT 1; -- done"])(
  "the server's log has the run id with each statement of %s",
  async (sql) => {
    const { log, run_id } = await runScan(sql);
    const statements = log.match(/execute <unnamed>: SELECT id FROM big.*\n.*/g);
    expect(statements.length).toBeGreaterThan(sql.includes("LIMIT") ? 0 : 2);
    for (const statement of statements) expect(statement).toContain(`/* penstock_run=${run_id} */`);
  },
);

test("the run id does not shift an error position", async () => {
  const { message } = await fixture.penstock.runQuery("db", "SELECT 1\nFROM big WHERE");
  expect(message).toMatch(/At line 2, column 15\.$/);
});

test("a plain scan is read in ranges, each once, and stored in order", async () => {
  const result = await runScan("SELECT * FROM big;");
  expect(result.ranges.length).toBeGreaterThan(2);
  expect(new Set(result.ranges).size).toBe(result.ranges.length);
  expect(result.log).not.toMatch(/execute <unnamed>: SELECT \* FROM big;/);
  expect(result.warnings).toHaveLength(1);
  await expectCompleteRelation(result);
});

test("ranges preserve NULLs, empty strings and types with no binary decoder", async () => {
  await fixture.server
    .runSql(`CREATE UNLOGGED TABLE mixed (id int, note text, host inet) WITH (fillfactor = 10);
    INSERT INTO mixed SELECT nullif(g, 7), (ARRAY['', NULL, 'é'])[1 + g % 3], '10.0.0.1'
    FROM generate_series(1, 90000) g`);
  const counts =
    "count(*) AS n, count(id) AS ids, count(note) AS notes, sum(strlen(note)) AS bytes";
  for (const columns of ["id, note", "id, note, host"]) {
    const { relation_name, ranges } = await runScan(`SELECT ${columns} FROM mixed`);
    expect(ranges.length).toBeGreaterThan(2);
    expect(
      await fixture.penstock.queryRows("DUCKDB", `SELECT ${counts} FROM ${relation_name}`),
    ).toEqual([{ n: 90_000, ids: 89_999, notes: 60_000, bytes: 60_000 }]);
  }
});

test("a scan that exceeds the quota leaves the connection usable", async () => {
  const { penstock, server } = fixture;
  await server.runSql(`CREATE UNLOGGED TABLE heavy (hash text) WITH (fillfactor = 100);
    INSERT INTO heavy SELECT md5(g::text) || md5(g || 'x') FROM generate_series(1, 700000) g`);
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "8MiB"]));
  const failure = await penstock.runQuery("db", "TABLE heavy");
  expectSuccess(await penstock.runPenstockCli(["workspaces", "edit", "main", "--quota", "1GiB"]));
  expect(failure.error).toBe("quota_exceeded");
  await expect
    .poll(() => server.runSql("SELECT count(*) FROM pg_locks WHERE relation = 'heavy'::regclass"))
    .toBe("0");
  await expectCompleteRelation(await runScan("TABLE big"));
});

test("the result is complete with max_concurrency=1, and behind a pooler with one server session", async () => {
  const { penstock, server } = fixture;
  await penstock.addConnection(
    "alone",
    "pg",
    { ...server.getSettings(), max_concurrency: 1 },
    server.password,
  );
  const port = await server.startPgBouncer(1);
  await penstock.addConnection("pooled", "pg", { ...server.getSettings(), port }, server.password);
  for (const name of ["alone", "pooled", "pooled"])
    await expectCompleteRelation(await runScan("TABLE big", name));
});

test("a view, a filter, a function call or a column grant disables the parallel scan", async () => {
  await fixture.penstock.addConnection(
    "narrow",
    "pg",
    { ...fixture.server.getSettings(), user: "narrow" },
    "narrow",
  );
  for (const [sql, connection] of [
    ["SELECT id FROM seen"],
    ["SELECT id FROM big WHERE random() < 2"],
    ["SELECT big.backend FROM big"],
    ["SELECT id FROM big", "narrow"],
  ]) {
    expect(await runScan(sql, connection), sql).toMatchObject({ row_count: rowCount, ranges: [] });
  }
});

test("all sessions read the same snapshot while rows move between ranges", async () => {
  const { server, penstock } = fixture;
  // Each iteration moves one row to another page without changing the table's contents.
  const moverProcess = startProcess([getToolPath("servers", "bin/psql"), "-Xq"], {
    env: server.getClientEnvironment(),
    input: `SET log_statement = none; SET client_connection_check_interval = 100;
      DO $$ DECLARE row_id tid; BEGIN
        FOR row_id IN SELECT ctid FROM big ORDER BY random() LOOP
          WITH gone AS (DELETE FROM big WHERE ctid = row_id RETURNING *) INSERT INTO big TABLE gone;
          COMMIT; PERFORM pg_sleep(0.002);
        END LOOP;
      END $$`,
  });
  const actualCounts: object[] = [];
  try {
    await waitUntil(
      "rows to move",
      async () => (await server.runSql("SELECT count(DISTINCT xmin::text) > 9 FROM big")) === "t",
    );
    await waitUntil("a second session to read a range", async () => {
      const { relation_name, log } = await runScan("SELECT id FROM big");
      const counts = `SELECT count(*) AS n, count(DISTINCT id) AS ids FROM ${relation_name}`;
      actualCounts.push(...(await penstock.queryRows("DUCKDB", counts)));
      const backends = [...log.matchAll(/\[(\d+)\] LOG: +execute <unnamed>: SELECT .* ctid/g)];
      return new Set(backends.map(([, pid]) => pid)).size > 1;
    });
    expect(actualCounts).toEqual(actualCounts.map(() => ({ n: rowCount, ids: rowCount })));
  } finally {
    moverProcess.kill();
  }
});

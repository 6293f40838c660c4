import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { expectSuccess } from "../support/penstock.ts";
import { itemTableSql, usePostgres } from "./fixture.ts";

const fixture = usePostgres(`${itemTableSql}
  CREATE SEQUENCE counter;
  CREATE FUNCTION doubled(int) RETURNS int STABLE LANGUAGE sql AS 'SELECT 2 * $1';
  CREATE FUNCTION run(statement text) RETURNS int LANGUAGE plpgsql AS
    $$ BEGIN EXECUTE statement; RETURN 1; END $$;
  DO $$ DECLARE name text; BEGIN
    FOR name IN SELECT e.name FROM pg_available_extensions e WHERE e.name !~ 'pl(perl|python|tcl)' LOOP
      EXECUTE format('CREATE EXTENSION IF NOT EXISTS %I CASCADE', name);
    END LOOP;
  END $$`);

const runQuery = (sql: string, ...flags: string[]) => fixture.penstock.runQuery("db", sql, flags);
const readServerState = () =>
  fixture.server.runSql(`SELECT md5(string_agg(item::text, '' ORDER BY id)) FROM item;
    SELECT last_value, is_called FROM counter;
    SELECT count(*) FROM pg_class;
    SELECT count(*) FROM pg_largeobject_metadata;
    SELECT count(*) FROM pg_replication_slots`);

test.each([
  "VALUES (1)",
  "TABLE item",
  "(SELECT 1) UNION (SELECT 2)",
  "SHOW work_mem",
  "EXPLAIN ANALYZE SELECT 1",
  "EXPLAIN (FORMAT JSON, COSTS off) WITH a AS (TABLE item) TABLE a",
  `SELECT replace('drop it', 'it', 'x') AS "delete", 1 AS into, 2 AS update`,
  `SELECT 'x;y', $t$;$t$, 1 AS "p;q" /* ; /* ; */ */`,
  "SELECT percentile_disc(0.9) WITHIN GROUP (ORDER BY qty), doubled(2) FROM item",
  "SELECT qty, count(*) FILTER (WHERE id > 3), grouping(qty) FROM item GROUP BY ROLLUP (qty)",
  "SELECT DISTINCT ON (qty) qty, lag(id) OVER w FROM item WINDOW w AS (ORDER BY id)",
  "SELECT * FROM item TABLESAMPLE bernoulli (100), unnest(ARRAY[1]) WITH ORDINALITY u",
  "SELECT substring(label FROM 1 FOR 2), now() AT TIME ZONE 'UTC' FROM item FETCH FIRST ROW ONLY",
  `WITH RECURSIVE t(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t WHERE n < 3)
    CYCLE n SET seen USING path SELECT n FROM t`,
  "SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (n FOR ORDINALITY, v int PATH '$'))",
  "SELECT similarity('a', 'b'), gen_random_uuid(), random(), pg_total_relation_size('item')",
  "SELECT * FROM crosstab('SELECT qty, label, id FROM item ORDER BY 1') AS t(qty int, a int)",
  "SELECT * FROM pg_stat_activity",
  "SELECT * FROM information_schema.columns WHERE table_name = 'item'",
])("runs %s", async (sql) => {
  expect(expectSuccess(await runQuery(sql)).row_count).toBeGreaterThan(0);
});

test("rejects statements that a read-only transaction allows a superuser to run", async () => {
  const file = join(fixture.server.directory, "written");
  const initialState = await readServerState();
  for (const sql of [
    "WITH z AS (UPDATE item SET qty = 0 RETURNING 1) TABLE z",
    "WITH z AS (SELECT 1) MERGE INTO item USING z ON true WHEN MATCHED THEN DELETE",
    "EXPLAIN (ANALYZE) UPDATE item SET qty = 0",
    "EXPLAIN ANALYZE CREATE TABLE item2 AS TABLE item",
    "EXPLAIN ANALYZE SELECT * INTO item2 FROM item",
    "SELECT * INTO item2 FROM item",
    "SELECT * FROM item FOR NO KEY UPDATE",
    "TRUNCATE item",
    "ANALYZE item",
    "CLUSTER item USING item_pkey",
    "LOAD 'auto_explain'",
    "PREPARE TRANSACTION 'left'",
    "SET default_transaction_read_only = off",
    "DO $$ BEGIN UPDATE item SET qty = 0; END $$",
    `COPY item TO '${file}'`,
    `COPY item TO PROGRAM 'cat > ${file}'`,
    `SELECT lo_export(lo_from_bytea(0, 'x'), '${file}')`,
    "SELECT nextval('counter')",
    "SELECT passwd FROM pg_catalog.pg_shadow",
    "SELECT * FROM pg_ls_dir('.')",
    `SELECT pg_catalog."pg_read_file"('PG_VERSION')`,
    `SELECT U&"pg_read_f\\0069le"('PG_VERSION')`,
    `SELECT U&"pg_read_f!0069le" UESCAPE '!' ('PG_VERSION')`,
    "SELECT ('PG_VERSION'::text).pg_read_file",
    "SELECT f.pg_read_file FROM upper('pg_version') f",
    "SELECT E'a'\n'\\'', pg_read_file('PG_VERSION') --'",
    "SELECT 1 --\r, pg_read_file('PG_VERSION')",
    "SELECT pg_create_physical_replication_slot('left')",
    "SELECT heap_force_kill('item'::regclass, ARRAY['(0,1)']::tid[])",
    "SELECT query_to_xml('SELECT pg_stat_reset()', true, true, '')",
    "SELECT * FROM crosstab('SELECT 1, 1, length(pg_read_file(''PG_VERSION''))') t(a int, b int)",
  ]) {
    expect((await runQuery(sql)).error, sql).toBe("read_only_violation");
  }
  expect([await readServerState(), existsSync(file)]).toEqual([initialState, false]);
});

test("explains how to select a column that has a denied function's name", async () => {
  const fromClause = "FROM (SELECT 1 AS http) t";
  expect((await runQuery(`SELECT t.http ${fromClause}`)).next_actions[0]).toContain(
    "without its table",
  );
  expectSuccess(await runQuery(`SELECT http ${fromClause}`));
});

test("ANY casts a list of strings to the type of the other operand", async () => {
  const sql = "SELECT DATE '2031-05-06' = ANY({{ days }}) AS found";
  const params = ["--params-json", '{"days": ["2031-05-06"]}'];
  expect(await fixture.penstock.queryRows("db", sql, params)).toEqual([{ found: true }]);
});

test("the server's read-only transaction rejects statements that are hidden from the lexer", async () => {
  const initialState = await readServerState();
  const runViaFunction = (sql: string) =>
    runQuery("SELECT run($1)", "--params-json", JSON.stringify([sql]));
  for (const sql of [
    "UPDATE item SET qty = 0",
    "WITH z AS (UPDATE item SET qty = 0 RETURNING 1) TABLE z",
    "EXPLAIN ANALYZE UPDATE item SET qty = 0",
    "CREATE TABLE item2 AS TABLE item",
    "TRUNCATE item",
    "SELECT nextval('counter')",
  ]) {
    expect(await runViaFunction(sql), sql).toMatchObject({
      error: "read_only_violation",
      message: expect.stringContaining("25006"),
    });
  }
  for (const escape of ["COMMIT", "SET TRANSACTION READ WRITE", "RESET transaction_read_only"]) {
    expect((await runViaFunction(`${escape}; UPDATE item SET qty = 0`)).success, escape).toBe(
      false,
    );
  }
  expect(await readServerState()).toBe(initialState);

  expectSuccess(await runViaFunction("SET work_mem = '77MB'; SELECT pg_advisory_lock(1)"));
  const leftoverStateSql = `SELECT current_setting('work_mem') AS memory, count(*) AS locks
    FROM pg_locks WHERE locktype = 'advisory'`;
  expect(await fixture.penstock.queryRows("db", leftoverStateSql)).toEqual([
    { memory: "4MB", locks: 0 },
  ]);
});

// These functions are volatile, but are read-only or have no significant effect beyond the
// transaction.
const harmlessFunctions = `amvalidate array_s\\w+ (brin|bt|fsm|gin|gist|hash|heap)_\\w*(page|meta|bitmap|revmap|index|tuple)\\w*
  page_\\w+ get_raw_page tuple_data_split verify_heapam clock_timestamp timeofday current_query
  currtid2 currval lastval \\w+_(handler|validator) fips_mode gen_\\w+ pgp_\\w+ uuid\\w+ random\\w*
  normal_rand setseed ssl_\\w+ lo_(close|get|open|lseek\\d*|tell\\d*) loread pgrowlocks pgstat\\w+
  postgres_fdw_get_connections txid_status pg_sleep\\w* pg_\\w*_size pg_(get|is|last|show|xact)_\\w+
  pg_(control|check|partition|current_wal)_\\w+ pg_\\w*blocking_pids pg_\\w+_actual_version
  pg_buffercache_(numa_pages|pages|summary|usage_counts) pg_freespace pg_relpages pg_visibility\\w*
  pg_hba_file_rules pg_ident_file_mappings pg_isolation_test_session_is_blocked pg_jit_available
  pg_lock_status pg_notification_queue_usage pg_prepared_xact pg_sequence_last_value
  pg_available_wal_summaries pg_wal_summary_contents pg_stat_get_\\w+ pg_stat_statements(_info)?
  pg_stat_(clear_snapshot|force_next_flush|have_stats)`;

test("every volatile function of the server and its extensions is denied or known to be harmless", async () => {
  const names = await fixture.server.runSql(`SELECT DISTINCT proname FROM pg_proc
    WHERE provolatile = 'v' AND proname <> 'run' AND 'internal'::regtype <> ALL (proargtypes)
      AND prorettype::regtype::text NOT IN ('internal', 'trigger', 'event_trigger')
      AND proname !~ '^(${harmlessFunctions.split(/\s+/).join("|")})$'`);
  expect(names).toContain("pg_terminate_backend");
  for (const name of names.split("\n")) {
    // The column does not exist, so a call that passed the guard would still not execute.
    expect((await runQuery(`SELECT ${name}(missing)`)).error, name).toBe("read_only_violation");
  }
});

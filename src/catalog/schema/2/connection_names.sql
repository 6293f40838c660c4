-- Deleting an assignment increments the connection's revision, also when a workspace is removed or
-- changes its owner.
CREATE TRIGGER assignment_deleted AFTER DELETE ON assignments BEGIN
  UPDATE connections SET revision = revision + 1 WHERE id = old.connection_id;
END;

-- `connection_id` is '' for DUCKDB and for an unknown connection. Format 1 recorded only the name,
-- which another connection may have reused since. The run of a current relation therefore stays
-- NULL here, and `ResolveRunConnections` identifies its connection by the fingerprint.
ALTER TABLE runs ADD COLUMN connection_id TEXT;
UPDATE runs SET connection_id = coalesce(
  (SELECT id FROM connections WHERE name = runs.connection AND created_at <= runs.started_at), '')
WHERE connection = 'DUCKDB' OR id NOT IN (SELECT run_id FROM relations);
CREATE INDEX unresolved_runs ON runs (id) WHERE connection_id IS NULL;
CREATE INDEX runs_by_query_file ON runs (workspace_id, query_file, started_at)
WHERE relation_name <> '';

-- A relation's name and source_key derive from the connection's name and the query file's path.
-- After either changes, the former values still identify the relation.
CREATE TABLE source_aliases (
  workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
  connection_id TEXT NOT NULL,
  query_file TEXT NOT NULL,
  former_connection TEXT NOT NULL,
  former_query_file TEXT NOT NULL,
  PRIMARY KEY (workspace_id, connection_id, query_file, former_connection, former_query_file)
) STRICT, WITHOUT ROWID;

-- The directory under connections/ that holds a connection's files in a workspace. While `name`
-- differs from the connection's name, a move is pending. A row remains after the assignment ends.
CREATE TABLE connection_directories (
  workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
  connection_id TEXT NOT NULL,
  name TEXT NOT NULL,
  has_pages INTEGER NOT NULL,      -- Penstock has written README.md and SYNTAX.md
  mirrors_rules INTEGER NOT NULL,  -- Penstock generates RULES.md; it is not a pre-existing user file
  PRIMARY KEY (workspace_id, connection_id),
  UNIQUE (workspace_id, name)
) STRICT, WITHOUT ROWID;
INSERT INTO connection_directories
SELECT workspace_id, id, name, 1, 1 FROM assignments JOIN connections ON id = connection_id;

-- Running totals of what each workspace stores in the catalog, so that checking a limit is one
-- lookup. REPLACE fires no delete trigger: write the counted tables with upserts.
CREATE TABLE workspace_usage (
  workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
  kind TEXT NOT NULL,  -- 'history', 'pinned', 'user_objects' or 'remote_files'
  row_count INTEGER NOT NULL,
  byte_count INTEGER NOT NULL,
  PRIMARY KEY (workspace_id, kind)
) STRICT, WITHOUT ROWID;

-- Inserting a row adds its counts to workspace_usage, unless the workspace is being deleted.
CREATE VIEW usage_changes AS SELECT * FROM workspace_usage WHERE 0;
CREATE TRIGGER usage_changed INSTEAD OF INSERT ON usage_changes BEGIN
  INSERT INTO workspace_usage
  SELECT id, new.kind, new.row_count, new.byte_count FROM workspaces WHERE id = new.workspace_id
  ON CONFLICT DO UPDATE
  SET row_count = row_count + excluded.row_count, byte_count = byte_count + excluded.byte_count;
END;

-- The constant in each `size_bytes` expression estimates the short columns and the index entries.

-- A run is 'pinned' while it defines a current relation or table, and 'history' otherwise.
ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'history';
ALTER TABLE runs ADD COLUMN text_digest TEXT NOT NULL DEFAULT '';  -- Set if `text` is truncated
ALTER TABLE runs ADD COLUMN size_bytes INTEGER AS (
  300 + 2 * octet_length(query_file) + octet_length(message) + octet_length(columns) +
  octet_length(warnings) + octet_length(lineage) + octet_length(arguments) + octet_length(text) +
  octet_length(kept_rows));
CREATE INDEX tables_by_run ON user_objects (run_id) WHERE kind = 'table';
UPDATE runs SET kind = 'pinned'
WHERE id IN (SELECT run_id FROM relations UNION SELECT run_id FROM user_objects WHERE kind = 'table');
CREATE INDEX history_by_time ON runs (workspace_id, started_at) WHERE kind = 'history';
INSERT INTO usage_changes SELECT workspace_id, kind, count(*), sum(size_bytes) FROM runs GROUP BY 1, 2;
CREATE TRIGGER runs_inserted AFTER INSERT ON runs BEGIN
  INSERT INTO usage_changes VALUES (new.workspace_id, new.kind, 1, new.size_bytes);
END;
CREATE TRIGGER runs_deleted AFTER DELETE ON runs BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, old.kind, -1, -old.size_bytes);
END;
CREATE TRIGGER runs_updated AFTER UPDATE ON runs BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, old.kind, -1, -old.size_bytes),
                                   (new.workspace_id, new.kind, 1, new.size_bytes);
END;

-- Inserting a run's id recomputes its kind.
CREATE VIEW pin_changes AS SELECT '' AS run_id WHERE 0;
CREATE TRIGGER pin_changed INSTEAD OF INSERT ON pin_changes BEGIN
  UPDATE runs SET kind = iif(
    EXISTS (SELECT 1 FROM relations WHERE run_id = new.run_id) OR
    EXISTS (SELECT 1 FROM user_objects WHERE run_id = new.run_id AND kind = 'table'),
    'pinned', 'history')
  WHERE id = new.run_id;
END;
CREATE TRIGGER relation_inserted AFTER INSERT ON relations BEGIN
  INSERT INTO pin_changes VALUES (new.run_id);
END;
CREATE TRIGGER relation_deleted AFTER DELETE ON relations BEGIN
  INSERT INTO pin_changes VALUES (old.run_id);
END;
CREATE TRIGGER relation_replaced AFTER UPDATE OF run_id ON relations BEGIN
  INSERT INTO pin_changes VALUES (old.run_id), (new.run_id);
END;
CREATE TRIGGER table_deleted AFTER DELETE ON user_objects BEGIN
  INSERT INTO pin_changes VALUES (old.run_id);
END;
CREATE TRIGGER table_replaced AFTER UPDATE OF run_id ON user_objects BEGIN
  INSERT INTO pin_changes VALUES (old.run_id), (new.run_id);
END;

ALTER TABLE user_objects ADD COLUMN size_bytes INTEGER AS (
  150 + 2 * octet_length(name) + octet_length(definition));
INSERT INTO usage_changes
SELECT workspace_id, 'user_objects', count(*), sum(size_bytes) FROM user_objects GROUP BY 1;
CREATE TRIGGER user_objects_inserted AFTER INSERT ON user_objects BEGIN
  INSERT INTO usage_changes VALUES (new.workspace_id, 'user_objects', 1, new.size_bytes);
END;
CREATE TRIGGER user_objects_deleted AFTER DELETE ON user_objects BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, 'user_objects', -1, -old.size_bytes);
END;
CREATE TRIGGER user_objects_updated AFTER UPDATE ON user_objects BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, 'user_objects', -1, -old.size_bytes),
                                   (new.workspace_id, 'user_objects', 1, new.size_bytes);
END;

ALTER TABLE remote_files ADD COLUMN saved_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE remote_files ADD COLUMN size_bytes INTEGER AS (
  100 + 2 * octet_length(path) + octet_length(version));
CREATE INDEX remote_files_by_time ON remote_files (workspace_id, saved_at);
INSERT INTO usage_changes
SELECT workspace_id, 'remote_files', count(*), sum(size_bytes) FROM remote_files GROUP BY 1;
CREATE TRIGGER remote_files_inserted AFTER INSERT ON remote_files BEGIN
  INSERT INTO usage_changes VALUES (new.workspace_id, 'remote_files', 1, new.size_bytes);
END;
CREATE TRIGGER remote_files_deleted AFTER DELETE ON remote_files BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, 'remote_files', -1, -old.size_bytes);
END;
CREATE TRIGGER remote_files_updated AFTER UPDATE ON remote_files BEGIN
  INSERT INTO usage_changes VALUES (old.workspace_id, 'remote_files', -1, -old.size_bytes),
                                   (new.workspace_id, 'remote_files', 1, new.size_bytes);
END;

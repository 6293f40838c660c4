CREATE TABLE rule_versions (
  connection_id TEXT NOT NULL REFERENCES connections (id) ON DELETE CASCADE,
  version INTEGER NOT NULL,
  saved_at INTEGER NOT NULL,
  user TEXT NOT NULL,       -- '' for rules that format 1 stored
  workspace TEXT NOT NULL,  -- The name of the agent's workspace, or '' for a user's edit
  lifetime_ms INTEGER,      -- How long it was the current version; NULL for the current version
  rules TEXT NOT NULL,
  PRIMARY KEY (connection_id, version)
) STRICT;
INSERT INTO rule_versions
SELECT id, 1, created_at, '', '', NULL, rules FROM connections WHERE rules <> '';

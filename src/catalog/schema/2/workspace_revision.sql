-- Incremented by each change of a workspace's settings, so that a stale edit can be refused.
ALTER TABLE workspaces ADD COLUMN revision INTEGER NOT NULL DEFAULT 1;

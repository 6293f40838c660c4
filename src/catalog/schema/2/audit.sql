-- A user name can be reused after a removal, so audit records refer to users by id.
ALTER TABLE users ADD COLUMN id TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN is_revoked INTEGER NOT NULL DEFAULT 0;
UPDATE users SET id = 'usr.' || lower(hex(randomblob(8)));
CREATE UNIQUE INDEX users_by_id ON users (id);

-- `outcome` is 'interrupted' from the start of a call until it completes.
ALTER TABLE audit ADD COLUMN user_id TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN owner_id TEXT NOT NULL DEFAULT '';  -- The workspace's owner at the time
ALTER TABLE audit ADD COLUMN token_id TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN connection_id TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN statement TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN parameters TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN run_id TEXT NOT NULL DEFAULT '';
ALTER TABLE audit ADD COLUMN row_count INTEGER;
ALTER TABLE audit ADD COLUMN call_count INTEGER NOT NULL DEFAULT 1;  -- Above 1 only in a summary

-- A record that predates the current user with its name belongs to a removed user.
UPDATE audit SET user_id = users.id FROM users
WHERE users.name = audit.user AND users.created_at <= audit.at;

-- `user` is the owner of the token's workspace. Format 1 stores the creator only in the audit log.
ALTER TABLE tokens ADD COLUMN created_by TEXT REFERENCES users (name) ON DELETE CASCADE;
CREATE TEMP TABLE token_creators AS
SELECT substr(detail, 1, instr(detail, ' ') - 1) AS token_id, user, user_id FROM audit
WHERE operation = 'tokens.create' AND outcome = 'ok';
DELETE FROM tokens WHERE id IN (SELECT token_id FROM token_creators WHERE user_id = '');
UPDATE tokens
SET created_by = coalesce((SELECT c.user FROM token_creators c WHERE token_id = tokens.id), user);
DROP TABLE token_creators;
DELETE FROM tokens WHERE created_by <> user AND (
  created_by IN (SELECT name FROM users WHERE NOT is_admin)
  OR EXISTS (SELECT 1 FROM audit WHERE operation = 'users.revoke' AND outcome = 'ok'
             AND detail = created_by AND at >= tokens.created_at));

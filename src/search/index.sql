-- A set of entries that is replaced atomically: a connection's schema, rules or saved queries.
-- Ids are random, so that an id held by a running call is never reused for another source.
CREATE TABLE sources (
  id INTEGER PRIMARY KEY,
  key TEXT NOT NULL UNIQUE,
  connection_id TEXT NOT NULL,
  stamp TEXT NOT NULL DEFAULT '',
  digest TEXT NOT NULL DEFAULT '',
  read_at INTEGER NOT NULL DEFAULT 0,
  failure TEXT NOT NULL DEFAULT ''
);

-- An id consists of the source id, 4 bits of kind and 28 bits of index, so a search filters by id.
CREATE TABLE entries (
  id INTEGER PRIMARY KEY,
  parent TEXT NOT NULL,
  name TEXT NOT NULL,
  type TEXT NOT NULL,
  text TEXT NOT NULL
);

-- `whole` is the name with its tokens joined, so that customerid matches customer_id.
CREATE VIRTUAL TABLE words USING fts5(
  whole, name, text, parent,
  content = '', contentless_delete = 1, tokenize = 'porter unicode61 remove_diacritics 2'
);

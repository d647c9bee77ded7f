-- Times are microseconds since 1970, with 0 for none.

CREATE TABLE accounts (
  name         TEXT PRIMARY KEY,
  display_name TEXT NOT NULL,
  password     TEXT NOT NULL DEFAULT '',
  admin        INTEGER NOT NULL,
  python       INTEGER NOT NULL,
  disabled     INTEGER NOT NULL DEFAULT 0,
  alerts_read  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE credentials (
  id        TEXT PRIMARY KEY,
  kind      TEXT NOT NULL,
  hash      BLOB NOT NULL UNIQUE,
  account   TEXT NOT NULL REFERENCES accounts,
  label     TEXT NOT NULL,
  -- Until this time, a session that began with a link may set a password without giving the old one.
  recovery  INTEGER NOT NULL DEFAULT 0,
  created   INTEGER NOT NULL,
  last_used INTEGER NOT NULL DEFAULT 0,
  expires   INTEGER NOT NULL
) STRICT;

CREATE TABLE teams (name TEXT PRIMARY KEY) STRICT;

CREATE TABLE members (
  account TEXT NOT NULL REFERENCES accounts,
  team    TEXT NOT NULL REFERENCES teams ON DELETE CASCADE,
  PRIMARY KEY (account, team)
) STRICT;

CREATE TABLE grants (
  id        TEXT PRIMARY KEY,
  principal TEXT NOT NULL,
  kind      TEXT NOT NULL,
  object    TEXT NOT NULL,
  writes    INTEGER NOT NULL,
  UNIQUE (principal, kind, object)
) STRICT;

CREATE TABLE secrets (
  scope   TEXT NOT NULL,
  key     TEXT NOT NULL,
  sealed  BLOB NOT NULL,
  updated INTEGER NOT NULL,
  PRIMARY KEY (scope, key)
) STRICT;

CREATE TABLE audit (
  id      INTEGER PRIMARY KEY,
  at      INTEGER NOT NULL,
  account TEXT NOT NULL,
  action  TEXT NOT NULL,
  object  TEXT NOT NULL,
  detail  TEXT NOT NULL,
  status  INTEGER NOT NULL,
  address TEXT NOT NULL
) STRICT;

CREATE TABLE notebooks (
  id       TEXT PRIMARY KEY,
  name     TEXT NOT NULL,
  folder   TEXT NOT NULL,
  pipeline TEXT NOT NULL COLLATE NOCASE UNIQUE,
  settings TEXT NOT NULL,
  owner    TEXT NOT NULL REFERENCES accounts,
  example  INTEGER NOT NULL,
  editor   TEXT NOT NULL,
  updated  INTEGER NOT NULL,
  -- When the first change that no revision holds was made.
  unsaved  INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE TABLE cells (
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  id       TEXT NOT NULL,
  -- NULL for a deleted cell, which is kept for undo and for edits still on their way.
  position INTEGER,
  language TEXT NOT NULL,
  title    TEXT NOT NULL,
  chart    TEXT NOT NULL,
  version  INTEGER NOT NULL,
  text     TEXT NOT NULL,
  PRIMARY KEY (notebook, id)
) STRICT;

CREATE TABLE edits (
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  cell     TEXT NOT NULL,
  version  INTEGER NOT NULL,
  client   TEXT NOT NULL,
  changes  TEXT NOT NULL,
  PRIMARY KEY (notebook, cell, version)
) STRICT, WITHOUT ROWID;

CREATE TABLE revisions (
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  number   INTEGER NOT NULL,
  label    TEXT NOT NULL,
  author   TEXT NOT NULL,
  at       INTEGER NOT NULL,
  content  TEXT NOT NULL,
  PRIMARY KEY (notebook, number)
) STRICT;

CREATE TABLE comments (
  id       TEXT PRIMARY KEY,
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  cell     TEXT NOT NULL,
  author   TEXT NOT NULL,
  text     TEXT NOT NULL,
  resolved INTEGER NOT NULL DEFAULT 0,
  at       INTEGER NOT NULL
) STRICT;
CREATE INDEX comments_by_notebook ON comments (notebook);

CREATE TABLE outputs (
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  cell     TEXT NOT NULL,
  seq      INTEGER NOT NULL,
  state    TEXT NOT NULL,
  body     TEXT NOT NULL,
  PRIMARY KEY (notebook, cell)
) STRICT;

CREATE TABLE shares (
  notebook  TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  principal TEXT NOT NULL,
  role      TEXT NOT NULL,
  PRIMARY KEY (notebook, principal)
) STRICT;

CREATE TABLE schedules (
  id        TEXT PRIMARY KEY,
  notebook  TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  spec      TEXT NOT NULL,
  revision  INTEGER NOT NULL,
  publisher TEXT NOT NULL REFERENCES accounts,
  paused    INTEGER NOT NULL DEFAULT 0,
  next      INTEGER NOT NULL,
  -- Digests of a watched folder: at the last look, and at the last run.
  files_seen TEXT NOT NULL DEFAULT '',
  files_run  TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE runs (
  id       TEXT PRIMARY KEY,
  notebook TEXT NOT NULL REFERENCES notebooks ON DELETE CASCADE,
  schedule TEXT NOT NULL,
  key      TEXT,
  state    TEXT NOT NULL,
  created  INTEGER NOT NULL,
  ended    INTEGER NOT NULL,
  job      TEXT NOT NULL,
  detail   TEXT NOT NULL,
  UNIQUE (notebook, key)
) STRICT;
CREATE INDEX runs_by_notebook ON runs (notebook, created);
CREATE UNIQUE INDEX one_run_at_a_time ON runs (notebook) WHERE ended = 0;

CREATE TABLE thresholds (
  notebook TEXT PRIMARY KEY REFERENCES notebooks ON DELETE CASCADE,
  bounds   TEXT NOT NULL
) STRICT;

CREATE TABLE conditions (
  topic  TEXT PRIMARY KEY,
  seen   INTEGER NOT NULL,
  raised INTEGER NOT NULL
) STRICT;

CREATE TABLE alerts (
  id       INTEGER PRIMARY KEY AUTOINCREMENT,
  notebook TEXT NOT NULL,
  at       INTEGER NOT NULL,
  body     TEXT NOT NULL
) STRICT;

CREATE TABLE destinations (
  id         TEXT PRIMARY KEY,
  name       TEXT NOT NULL,
  format     TEXT NOT NULL,
  host       TEXT NOT NULL,
  pipeline   TEXT NOT NULL COLLATE NOCASE,
  sealed_url BLOB NOT NULL,
  last_error TEXT NOT NULL DEFAULT ''
) STRICT;

CREATE TABLE deliveries (
  alert       INTEGER NOT NULL REFERENCES alerts ON DELETE CASCADE,
  destination TEXT NOT NULL REFERENCES destinations ON DELETE CASCADE,
  attempts    INTEGER NOT NULL DEFAULT 0,
  next        INTEGER NOT NULL DEFAULT 0,
  PRIMARY KEY (alert, destination)
) STRICT;

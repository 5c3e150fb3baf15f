-- Format 2. Times are microseconds since 1970. The default scope is ''.

CREATE TABLE header (salt BLOB NOT NULL, is_sealed INTEGER NOT NULL) STRICT;
INSERT INTO header VALUES (randomblob(32), 0);

-- `due_at` is when a waiting run can go on. `graph` names what its first record lacks at `graph_at`.
CREATE TABLE runs (
    scope TEXT NOT NULL,
    id TEXT NOT NULL,
    flow TEXT NOT NULL,
    flow_version INTEGER,
    status TEXT NOT NULL,
    error_code TEXT,
    started INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    wake_at INTEGER,
    records INTEGER NOT NULL,
    remote INTEGER NOT NULL,
    cancel INTEGER NOT NULL DEFAULT 0,
    due_at INTEGER,
    graph BLOB,
    graph_at INTEGER,
    PRIMARY KEY (scope, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_start ON runs (scope, started, id);
CREATE INDEX runs_by_flow ON runs (scope, flow, started, id);
CREATE INDEX runs_by_status ON runs (status, scope, started, id);
CREATE INDEX runs_due_in_scope ON runs (scope, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX runs_due ON runs (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE journal (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    seq INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (scope, run, seq)
) STRICT;

CREATE TABLE graphs (
    scope TEXT NOT NULL,
    flow TEXT NOT NULL,
    name BLOB NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (scope, flow, name)
) STRICT;

CREATE TABLE snapshots (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    records INTEGER NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (scope, run)
) STRICT;

CREATE TABLE leases (
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    token TEXT NOT NULL,
    holder TEXT NOT NULL,
    ttl INTEGER NOT NULL,
    expires INTEGER NOT NULL,
    is_in_grace INTEGER NOT NULL,
    PRIMARY KEY (scope, run)
) STRICT, WITHOUT ROWID;

-- `answered` orders the answers of a run. `event` names what a wait is for, and is empty for one of format 1.
CREATE TABLE requests (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    id TEXT NOT NULL,
    open INTEGER NOT NULL,
    answered INTEGER,
    answer BLOB,
    request BLOB NOT NULL,
    event BLOB,
    UNIQUE (scope, run, id)
) STRICT;
CREATE INDEX requests_open ON requests (scope, run, answered) WHERE open;
CREATE INDEX requests_answered ON requests (scope, run, answered) WHERE answered IS NOT NULL;
CREATE INDEX requests_unanswered ON requests (scope, number) WHERE open AND answered IS NULL;
CREATE INDEX requests_by_event ON requests (scope, event) WHERE event IS NOT NULL AND open AND answered IS NULL;

-- `due` is null until the request closes or the run ends, and 0 for at once.
CREATE TABLE reminders (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    topic TEXT NOT NULL,
    key TEXT NOT NULL,
    run TEXT NOT NULL,
    request TEXT NOT NULL,
    at INTEGER NOT NULL,
    error_code TEXT,
    due INTEGER,
    UNIQUE (scope, topic, key)
) STRICT;
CREATE INDEX reminders_of_run ON reminders (scope, run, request);
CREATE INDEX reminders_due_in_scope ON reminders (scope, topic, due) WHERE due IS NOT NULL;
CREATE INDEX reminders_due ON reminders (topic, due, scope) WHERE due IS NOT NULL;

CREATE TABLE letters (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    run TEXT NOT NULL,
    letter BLOB NOT NULL
) STRICT;
CREATE INDEX letters_of_run ON letters (scope, run, number);

CREATE TABLE documents (
    scope TEXT NOT NULL,
    shelf TEXT NOT NULL,
    key BLOB NOT NULL,
    version INTEGER NOT NULL,
    expires INTEGER,
    run TEXT,
    bytes BLOB NOT NULL,
    PRIMARY KEY (scope, shelf, key)
) STRICT;
CREATE INDEX documents_of_run ON documents (scope, run) WHERE run IS NOT NULL;
CREATE INDEX documents_by_expiry ON documents (scope, expires) WHERE expires IS NOT NULL;
CREATE INDEX entries_by_key ON documents (key, scope) WHERE shelf = 'entries';

CREATE TABLE changes (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    flow TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    at INTEGER NOT NULL,
    actor BLOB NOT NULL
) STRICT;
CREATE INDEX changes_in_scope ON changes (scope, cursor);

CREATE TABLE claims (
    scope TEXT NOT NULL,
    name BLOB NOT NULL,
    run TEXT NOT NULL,
    call TEXT NOT NULL,
    expires INTEGER,
    PRIMARY KEY (scope, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_of_run ON claims (scope, run);
CREATE INDEX claims_by_expiry ON claims (scope, expires) WHERE expires IS NOT NULL;

CREATE TABLE blobs (
    scope TEXT NOT NULL,
    name BLOB NOT NULL,
    is_chunk INTEGER NOT NULL,
    put INTEGER NOT NULL,
    put_again INTEGER NOT NULL,
    released INTEGER,
    bytes BLOB NOT NULL,
    PRIMARY KEY (scope, name)
) STRICT;

-- Who refers to a blob. `shelf` is a document's, 'runs' or 'blobs', and `owner` the key there.
CREATE TABLE mentions (
    scope TEXT NOT NULL,
    shelf TEXT NOT NULL,
    owner BLOB NOT NULL,
    blob BLOB NOT NULL,
    is_given INTEGER NOT NULL,
    PRIMARY KEY (scope, shelf, owner, blob)
) STRICT, WITHOUT ROWID;
CREATE INDEX mentions_of_blob ON mentions (scope, blob);

-- Format 1. Times are microseconds since 1970, and structured values are JSON text.

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    flow TEXT NOT NULL,
    status TEXT NOT NULL,
    started INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    wake_at INTEGER,
    records INTEGER NOT NULL,
    cancel INTEGER NOT NULL DEFAULT 0,
    remote INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE INDEX runs_by_start ON runs (started, id);
CREATE INDEX runs_by_flow ON runs (flow, started, id);
CREATE INDEX runs_by_status ON runs (status, started, id);

CREATE TABLE journal (
    run TEXT NOT NULL,
    seq INTEGER NOT NULL,
    record BLOB NOT NULL,
    PRIMARY KEY (run, seq)
) STRICT;

CREATE TABLE leases (
    run TEXT PRIMARY KEY,
    token TEXT NOT NULL,
    holder TEXT NOT NULL,
    ttl INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- `answered` orders the answers of a run.
CREATE TABLE requests (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    id TEXT NOT NULL,
    open INTEGER NOT NULL,
    answered INTEGER,
    answer TEXT,
    request TEXT NOT NULL,
    form TEXT NOT NULL,
    UNIQUE (run, id)
) STRICT;
CREATE INDEX requests_open ON requests (run, answered) WHERE open;
CREATE INDEX requests_answered ON requests (run, answered) WHERE answered IS NOT NULL;

CREATE TABLE letters (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    letter TEXT NOT NULL
) STRICT;
CREATE INDEX letters_by_run ON letters (run, number);

CREATE TABLE flows (id TEXT PRIMARY KEY, flow TEXT NOT NULL) STRICT;

CREATE TABLE revisions (
    flow TEXT NOT NULL,
    version INTEGER NOT NULL,
    name TEXT NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL,
    graph TEXT NOT NULL,
    PRIMARY KEY (flow, version)
) STRICT;

CREATE TABLE changes (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT,
    flow TEXT NOT NULL,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    actor TEXT NOT NULL,
    at INTEGER NOT NULL
) STRICT;
CREATE INDEX changes_by_flow ON changes (flow, version);

CREATE TABLE drafts (id TEXT PRIMARY KEY, draft TEXT NOT NULL) STRICT;

CREATE TABLE entries (
    key TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE artifacts (id TEXT PRIMARY KEY, bytes BLOB NOT NULL) STRICT;

CREATE TABLE memory (
    flow TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (flow, key)
) STRICT;

CREATE TABLE claims (
    flow TEXT NOT NULL,
    node TEXT NOT NULL,
    key TEXT NOT NULL,
    run TEXT NOT NULL,
    call TEXT NOT NULL,
    PRIMARY KEY (flow, node, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX claims_by_run ON claims (run);

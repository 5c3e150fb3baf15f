-- Times are microseconds since 1970. Structured values are JSON as text, which keeps the order of keys.

CREATE TABLE runs (
    id text COLLATE "C" PRIMARY KEY,
    flow text COLLATE "C" NOT NULL,
    status text NOT NULL,
    started bigint NOT NULL,
    updated bigint NOT NULL,
    wake_at bigint,
    records bigint NOT NULL,
    cancel boolean NOT NULL DEFAULT false,
    remote boolean NOT NULL
);
CREATE INDEX ON runs (started, id);
CREATE INDEX ON runs (flow, started, id);
CREATE INDEX ON runs (status, started, id);

CREATE TABLE journal (
    run text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    seq bigint,
    record bytea NOT NULL,
    PRIMARY KEY (run, seq)
);

-- A holder keeps the advisory lock of its number for as long as it lives.
CREATE TABLE leases (
    run text COLLATE "C" PRIMARY KEY,
    token text NOT NULL,
    holder bigint NOT NULL,
    ttl interval NOT NULL,
    expires timestamptz NOT NULL
);

CREATE SEQUENCE ticks;

-- `number` orders the requests, and `answered` the answers of a run.
CREATE TABLE requests (
    run text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    id text COLLATE "C",
    number bigint NOT NULL DEFAULT nextval('ticks'),
    open boolean NOT NULL,
    answered bigint,
    answer text,
    request text NOT NULL,
    form text NOT NULL,
    PRIMARY KEY (run, id)
);
CREATE INDEX ON requests (run, answered) WHERE open;

CREATE TABLE letters (
    run text COLLATE "C" REFERENCES runs ON DELETE CASCADE,
    number bigint DEFAULT nextval('ticks'),
    letter text NOT NULL,
    PRIMARY KEY (run, number)
);

CREATE TABLE flows (id text COLLATE "C" PRIMARY KEY, flow text NOT NULL);

CREATE TABLE revisions (
    flow text COLLATE "C" REFERENCES flows ON DELETE CASCADE,
    version bigint,
    name text NOT NULL,
    actor text NOT NULL,
    at bigint NOT NULL,
    graph text NOT NULL,
    PRIMARY KEY (flow, version)
);

CREATE TABLE changes (
    cursor bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    flow text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    kind text NOT NULL,
    actor text NOT NULL,
    at bigint NOT NULL
);
CREATE INDEX ON changes (flow, version);

CREATE TABLE drafts (id text COLLATE "C" PRIMARY KEY, draft text NOT NULL);

CREATE TABLE entries (key text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, value text NOT NULL);

CREATE TABLE artifacts (id text COLLATE "C" PRIMARY KEY, bytes bytea NOT NULL);

-- A key from a run's data can be too long for an index, so its digest is indexed.
CREATE TABLE memory (
    flow text COLLATE "C",
    digest bytea,
    key text COLLATE "C" NOT NULL,
    value text NOT NULL,
    PRIMARY KEY (flow, digest)
);

CREATE TABLE claims (digest bytea PRIMARY KEY, run text COLLATE "C" NOT NULL, call text NOT NULL);
CREATE INDEX ON claims (run);

CREATE FUNCTION is_held(lease leases) RETURNS boolean LANGUAGE sql AS $$
    SELECT lease.expires > clock_timestamp() AND NOT pg_try_advisory_xact_lock_shared(lease.holder)
$$;

CREATE FUNCTION is_driven(id text) RETURNS boolean LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM leases WHERE run = id AND is_held(leases))
$$;

-- A lease is written to last half as long again as its ttl, so that most uses need no write.
CREATE FUNCTION renew(id text, own text) RETURNS void LANGUAGE sql AS $$
    UPDATE leases SET expires = clock_timestamp() + ttl * 1.5
    WHERE run = id AND token = own AND expires < clock_timestamp() + ttl
$$;

-- One commit in one round trip. Gives how many records there were, or null if the lease is lost.
CREATE FUNCTION append(
    run_id text, own text, expected bigint, flow_id text, new_status text, has_ended boolean, at bigint,
    wake bigint, added bytea[], opened text[], asked text[], forms text[], closed text[], letters_read bigint[],
    is_remote boolean
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    known bigint;
BEGIN
    PERFORM FROM leases WHERE run = run_id AND token = own FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    PERFORM renew(run_id, own);
    known := coalesce((SELECT records FROM runs WHERE id = run_id), 0);
    IF known <> expected THEN RETURN known; END IF;
    INSERT INTO runs VALUES (run_id, flow_id, new_status, at, at, wake, cardinality(added), false, is_remote)
    ON CONFLICT (id) DO UPDATE SET status = new_status, updated = at, wake_at = wake,
        records = known + cardinality(added), cancel = runs.cancel AND NOT has_ended;
    INSERT INTO journal SELECT run_id, known + place - 1, bytes FROM unnest(added) WITH ORDINALITY AS it (bytes, place);
    FOR place IN 1..cardinality(opened) LOOP
        INSERT INTO requests (run, id, open, request, form) VALUES (run_id, opened[place], true, asked[place], forms[place])
        ON CONFLICT (run, id) DO UPDATE SET open = true, request = excluded.request, form = excluded.form;
    END LOOP;
    IF has_ended THEN
        UPDATE requests SET open = false WHERE run = run_id AND open;
    ELSIF cardinality(closed) > 0 THEN
        UPDATE requests SET open = false WHERE run = run_id AND id = ANY (closed);
    END IF;
    IF cardinality(letters_read) > 0 THEN
        DELETE FROM letters WHERE run = run_id AND number = ANY (letters_read);
    END IF;
    RETURN known;
END
$$;

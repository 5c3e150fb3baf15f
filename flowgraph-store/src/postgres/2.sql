-- Format 2: each row has a scope, whose default is '', and each payload is bytes that a codec may seal.

DROP FUNCTION append, renew, is_driven, is_held;

CREATE TABLE header (salt bytea NOT NULL, is_sealed boolean NOT NULL);
INSERT INTO header VALUES (sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())), false);

-- The bytes of a text, without the escapes that stand for NUL.
CREATE FUNCTION bytes_of(escaped text) RETURNS bytea LANGUAGE sql IMMUTABLE AS $$
    SELECT coalesce(string_agg(convert_to(replace(part, E'\x01\x02', E'\x01'), 'UTF8'), '\x00' ORDER BY place), '')
    FROM unnest(string_to_array(escaped, E'\x01\x01')) WITH ORDINALITY AS it (part, place)
$$;

ALTER TABLE journal DROP CONSTRAINT journal_run_fkey, DROP CONSTRAINT journal_pkey,
    ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD PRIMARY KEY (scope, run, seq);

ALTER TABLE leases DROP CONSTRAINT leases_pkey, ADD is_in_grace boolean NOT NULL DEFAULT false,
    ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD PRIMARY KEY (scope, run);

DROP INDEX requests_run_answered_idx;
ALTER TABLE requests DROP CONSTRAINT requests_run_fkey, DROP CONSTRAINT requests_pkey,
    ALTER request TYPE bytea USING convert_to(request, 'UTF8') || '\xff'::bytea || convert_to(form, 'UTF8'),
    ALTER answer TYPE bytea USING convert_to(answer, 'UTF8'),
    ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD PRIMARY KEY (scope, run, id);
-- `event` names what a wait is for, and is empty for one of format 1.
ALTER TABLE requests DROP form, ADD event bytea;
UPDATE requests SET event = '' WHERE open AND position('"type":"event"'::bytea IN request) > 0;
CREATE INDEX ON requests (scope, event) WHERE event IS NOT NULL AND open AND answered IS NULL;
CREATE INDEX ON requests (scope, run, answered) WHERE open;
CREATE INDEX ON requests (scope, number) WHERE open AND answered IS NULL;

-- `due` is null until the request closes or the run ends, and 0 for at once.
CREATE TABLE reminders (
    scope text COLLATE "C",
    topic text COLLATE "C",
    key text COLLATE "C",
    run text COLLATE "C" NOT NULL,
    request text COLLATE "C" NOT NULL,
    at bigint NOT NULL,
    error_code text,
    due bigint,
    number bigint NOT NULL DEFAULT nextval('ticks'),
    PRIMARY KEY (scope, topic, key)
);
CREATE INDEX ON reminders (scope, run, request);
CREATE INDEX ON reminders (scope, topic, due, number) WHERE due IS NOT NULL;
CREATE INDEX ON reminders (topic, due) WHERE due IS NOT NULL;

-- Whoever reads a reminder passes over a request of another type.
INSERT INTO reminders
SELECT '', topic, number, run, id, 0, NULL, 0, number FROM requests, unnest(ARRAY['asks', 'waits']) AS topic
WHERE open AND answered IS NULL AND (topic = 'asks' OR event IS NOT NULL);
INSERT INTO reminders SELECT '', 'posts', substr(key, 6), '', '', 0, NULL, 0 FROM entries WHERE key LIKE 'post/%';

ALTER TABLE letters DROP CONSTRAINT letters_run_fkey, DROP CONSTRAINT letters_pkey,
    ALTER letter TYPE bytea USING convert_to(letter, 'UTF8'),
    ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD PRIMARY KEY (scope, run, number);

-- `due_at` is when a waiting run can go on. `graph` names what its first record lacks at `graph_at`.
DROP INDEX runs_started_id_idx, runs_flow_started_id_idx, runs_status_started_id_idx;
ALTER TABLE runs DROP CONSTRAINT runs_pkey,
    ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD PRIMARY KEY (scope, id),
    ADD flow_version bigint, ADD error_code text, ADD due_at bigint, ADD graph bytea, ADD graph_at bigint,
    SET (fillfactor = 70);
CREATE INDEX ON runs (scope, started, id);
CREATE INDEX ON runs (scope, flow, started, id);
CREATE INDEX ON runs (status, scope, started, id);
CREATE INDEX ON runs (scope, due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON runs (due_at) WHERE due_at IS NOT NULL;

CREATE TABLE graphs (
    scope text COLLATE "C",
    flow text COLLATE "C",
    name bytea,
    bytes bytea NOT NULL,
    PRIMARY KEY (scope, flow, name)
);

CREATE TABLE snapshots (
    scope text COLLATE "C",
    run text COLLATE "C",
    records bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (scope, run)
);

CREATE TABLE documents (
    scope text COLLATE "C",
    shelf text COLLATE "C",
    key bytea,
    version bigint NOT NULL,
    expires bigint,
    run text COLLATE "C",
    bytes bytea NOT NULL,
    PRIMARY KEY (scope, shelf, key)
);
CREATE INDEX ON documents (scope, run) WHERE run IS NOT NULL;
CREATE INDEX ON documents (scope, expires) WHERE expires IS NOT NULL;
CREATE INDEX ON documents (key, scope) WHERE shelf = 'entries';

INSERT INTO documents (scope, shelf, key, version, bytes)
SELECT '', 'flows', bytes_of(id), 1, convert_to(flow, 'UTF8') FROM flows
UNION ALL
SELECT '', 'flows', bytes_of(flow), 1, convert_to(max(version)::text, 'UTF8')
FROM changes WHERE NOT EXISTS (SELECT FROM flows WHERE id = changes.flow) GROUP BY flow
UNION ALL
SELECT '', 'revisions', bytes_of(flow) || '\xff'::bytea || convert_to(lpad(version::text, 20, '0'), 'UTF8'), version,
    bytes_of(name) || '\xff'::bytea || bytes_of(actor) || '\xff'::bytea || convert_to(at::text, 'UTF8')
        || '\xff'::bytea || convert_to(graph, 'UTF8')
FROM revisions
UNION ALL
SELECT '', 'drafts', bytes_of(id), 1, convert_to(draft, 'UTF8') FROM drafts
UNION ALL
SELECT '', 'entries', bytes_of(key), version, convert_to(value, 'UTF8') FROM entries
UNION ALL
SELECT '', 'memory', bytes_of(flow) || '\xff'::bytea || sha256(salt || digest), 1,
    bytes_of(key) || '\xff'::bytea || convert_to(value, 'UTF8')
FROM memory, header;

DROP INDEX changes_flow_version_idx;
ALTER TABLE changes ALTER actor TYPE bytea USING bytes_of(actor), ADD scope text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX ON changes (scope, cursor);

DROP INDEX claims_run_idx;
ALTER TABLE claims DROP CONSTRAINT claims_pkey, ADD scope text COLLATE "C" NOT NULL DEFAULT '', ADD expires bigint;
ALTER TABLE claims RENAME digest TO name;
UPDATE claims SET name = sha256(salt || name) FROM header;
ALTER TABLE claims ADD PRIMARY KEY (scope, name);
CREATE INDEX ON claims (scope, run);
CREATE INDEX ON claims (scope, expires) WHERE expires IS NOT NULL;

CREATE TABLE blobs (
    scope text COLLATE "C",
    name bytea,
    is_chunk boolean NOT NULL,
    put bigint NOT NULL,
    put_again boolean NOT NULL,
    released bigint,
    bytes bytea NOT NULL,
    PRIMARY KEY (scope, name)
);
-- Most large files are compressed already, and sealed ones cannot be.
ALTER TABLE blobs ALTER bytes SET STORAGE EXTERNAL;

INSERT INTO blobs
SELECT '', sha256(salt || decode(id, 'hex')), false, (extract(epoch FROM now()) * 1000000)::bigint, false, NULL,
    '\xff'::bytea || convert_to('application/octet-stream', 'UTF8') || '\xff'::bytea
        || convert_to(length(bytes)::text, 'UTF8') || '\xffff'::bytea || bytes
FROM artifacts, header;

-- Who refers to a blob. `shelf` is a document's, 'runs' or 'blobs', and `owner` the key there.
CREATE TABLE mentions (
    scope text COLLATE "C",
    shelf text COLLATE "C",
    owner bytea,
    blob bytea,
    is_given boolean NOT NULL,
    PRIMARY KEY (scope, shelf, owner, blob)
);
CREATE INDEX ON mentions (scope, blob);

INSERT INTO mentions
SELECT '', shelf, owner, sha256(salt || decode(id, 'hex')) AS blob, bool_or(is_given)
FROM (
    SELECT 'runs', convert_to(run, 'UTF8'), seq = 0, record FROM journal
    UNION ALL SELECT 'runs', convert_to(run, 'UTF8'), false, request FROM requests
    UNION ALL SELECT 'runs', convert_to(run, 'UTF8'), false, answer FROM requests
    UNION ALL SELECT 'runs', convert_to(run, 'UTF8'), false, letter FROM letters
    UNION ALL SELECT shelf, key, false, bytes FROM documents
) AS payload (shelf, owner, is_given, bytes), header,
    regexp_matches(encode(bytes, 'escape'), '[0-9a-f]{64,}', 'g') AS word,
    unnest(ARRAY[left(word[1], 64), right(word[1], 64)]) AS id
GROUP BY shelf, owner, blob;

DROP TABLE revisions, flows, drafts, entries, memory, artifacts;
DROP FUNCTION bytes_of;

UPDATE runs SET error_code = (
    SELECT substring(encode(record, 'escape') FROM '.*,"node":"[^"]*","error":\{"code":"([^"\\]*)"')
    FROM journal WHERE scope = '' AND run = id AND seq = records - 1
) WHERE status = 'failed';

-- From here on, each name has its schema, since a function runs under its caller's search path.

-- Whoever deletes from a scope holds its lock alone, and whoever must not meet that shares it.
CREATE FUNCTION share_scope(name text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock_shared(x'666c6f78'::int, hashtext(name))
$$;

CREATE FUNCTION lock_scope(name text) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(x'666c6f78'::int, hashtext(name))
$$;

-- A restart frees every holder's lock. So a lease from before it holds until a living holder has had time to come back.
CREATE FUNCTION is_held(lease leases) RETURNS boolean LANGUAGE sql AS $$
    SELECT lease.expires - lease.ttl * 1.5 < pg_postmaster_start_time()
            AND clock_timestamp() < pg_postmaster_start_time() + interval '15 seconds'
        OR lease.expires > clock_timestamp() AND NOT pg_try_advisory_xact_lock_shared(lease.holder)
$$;

CREATE FUNCTION is_driven(own_scope text, run_id text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN EXISTS (SELECT FROM flowgraph.leases WHERE scope = own_scope AND run = run_id AND flowgraph.is_held(leases));
END
$$;

-- Ends the transaction if one of these runs is driven, or with null any.
CREATE FUNCTION refuse_if_driven(own_scope text, run_ids text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM flowgraph.leases
    WHERE scope = own_scope AND (run_ids IS NULL OR run = ANY (run_ids)) AND flowgraph.is_held(leases);
    IF FOUND THEN RAISE object_in_use; END IF;
END
$$;

-- A lease is written to last half as long again as its ttl, so that most uses need no write.
-- It may have expired only because the server took no writes. So the first who asks for it starts a grace.
-- Who was cut off lately takes no one else's lease, since that holder may have been cut off too.
CREATE FUNCTION take_lease(own_scope text, run_id text, own text, own_holder bigint, seconds float8, was_cut_off boolean)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    span interval := make_interval(secs => seconds);
BEGIN
    PERFORM flowgraph.share_scope(own_scope);
    UPDATE flowgraph.leases SET expires = clock_timestamp() + ttl / 2, is_in_grace = true
    WHERE scope = own_scope AND run = run_id AND holder <> own_holder AND NOT is_in_grace
        AND NOT flowgraph.is_held(leases) AND NOT pg_try_advisory_xact_lock_shared(holder);
    INSERT INTO flowgraph.leases (scope, run, token, holder, ttl, expires)
    VALUES (own_scope, run_id, own, own_holder, span, clock_timestamp() + span * 1.5)
    ON CONFLICT (scope, run) DO UPDATE
    SET (token, holder, ttl, expires, is_in_grace) = (own, own_holder, span, excluded.expires, false)
    WHERE NOT flowgraph.is_held(leases) AND (NOT was_cut_off OR leases.holder = own_holder);
    RETURN FOUND;
END
$$;

CREATE FUNCTION free_lease(own_scope text, run_id text, own text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM flowgraph.leases WHERE scope = own_scope AND run = run_id AND token = own;
END
$$;

CREATE FUNCTION renew(own_scope text, run_id text, own text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE flowgraph.leases SET expires = clock_timestamp() + ttl * 1.5, is_in_grace = false
    WHERE scope = own_scope AND run = run_id AND token = own AND expires < clock_timestamp() + ttl;
END
$$;

CREATE FUNCTION mention(own_scope text, own_shelf text, own_key bytea, names bytea[], given boolean)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO flowgraph.mentions SELECT own_scope, own_shelf, own_key, name, given FROM unnest(names) AS name
    ON CONFLICT DO NOTHING;
END
$$;

-- Works out when a run can go on, if it waits. The least time stands for at once.
CREATE FUNCTION update_due(own_scope text, run_id text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE flowgraph.runs SET due_at = CASE WHEN cancel
        OR EXISTS (SELECT FROM flowgraph.letters WHERE scope = own_scope AND run = run_id)
        OR EXISTS (SELECT FROM flowgraph.requests WHERE scope = own_scope AND run = run_id AND open AND answered IS NOT NULL)
    THEN -9223372036854775807 ELSE wake_at END
    WHERE scope = own_scope AND id = run_id AND status = 'waiting' AND NOT remote;
END
$$;
SELECT update_due('', id) FROM runs WHERE status = 'waiting';

-- Keeps a reminder, if the one that it replaces has the expected number, or that is 0.
CREATE FUNCTION remind(
    own_scope text, own_topic text, own_key text, expected bigint, run_id text, request_id text,
    left_at bigint, code text, due_time bigint
) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF due_time IS NULL THEN
        -- The run's row orders this with the commit that is waited for.
        PERFORM FROM flowgraph.runs WHERE scope = own_scope AND id = run_id AND status IN ('running', 'waiting') FOR SHARE;
        IF FOUND AND request_id <> '' THEN
            PERFORM FROM flowgraph.requests WHERE scope = own_scope AND run = run_id AND id = request_id AND open;
        END IF;
        IF NOT FOUND THEN due_time := 0; END IF;
    END IF;
    IF expected = 0 THEN
        INSERT INTO flowgraph.reminders VALUES (own_scope, own_topic, own_key, run_id, request_id, left_at, code, due_time)
        ON CONFLICT (scope, topic, key) DO UPDATE
        SET (run, request, at, error_code, due, number) = (run_id, request_id, left_at, code, due_time, excluded.number);
    ELSE
        UPDATE flowgraph.reminders
        SET (run, request, at, error_code, due, number) = (run_id, request_id, left_at, code, due_time, DEFAULT)
        WHERE scope = own_scope AND topic = own_topic AND key = own_key AND number = expected;
    END IF;
END
$$;

-- One commit. Gives how many records there were, or null if the lease is lost.
CREATE FUNCTION append(
    own_scope text, run_id text, own text, expected bigint, added bytea[],
    new_status text, code text, at bigint, wake bigint,
    flow_id text, version bigint, is_remote boolean, shared_name bytea, shared_at bigint, shared_bytes bytea,
    opened text[], asked bytea[], closed text[], letters_read bigint[], snapshot bytea, given bytea[], mentioned bytea[],
    events bytea[], topics text[], reminder_keys text[], reminder_requests text[], cancel_read boolean
) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    has_ended boolean := new_status NOT IN ('running', 'waiting');
    total bigint := expected + cardinality(added);
    is_stale boolean;
    known bigint;
BEGIN
    IF shared_name IS NOT NULL THEN PERFORM flowgraph.share_scope(own_scope); END IF;
    SELECT expires < clock_timestamp() + ttl INTO is_stale FROM flowgraph.leases
    WHERE scope = own_scope AND run = run_id AND token = own FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; END IF;
    IF is_stale THEN PERFORM flowgraph.renew(own_scope, run_id, own); END IF;

    UPDATE flowgraph.runs SET status = new_status, updated = at, wake_at = wake, records = total, due_at = NULL,
        cancel = cancel AND NOT (has_ended OR cancel_read),
        error_code = CASE new_status WHEN 'failed' THEN coalesce(code, error_code) END,
        graph = coalesce(shared_name, graph), graph_at = coalesce(shared_at, graph_at)
    WHERE scope = own_scope AND id = run_id AND records = expected;
    IF NOT FOUND THEN
        known := coalesce((SELECT records FROM flowgraph.runs WHERE scope = own_scope AND id = run_id), 0);
        IF known <> expected THEN RETURN known; END IF;
        INSERT INTO flowgraph.runs
            (scope, id, flow, flow_version, status, error_code, started, updated, wake_at, records, remote, graph, graph_at)
        VALUES (own_scope, run_id, flow_id, version, new_status, code, at, at, wake, total, is_remote, shared_name, shared_at);
    END IF;
    IF shared_name IS NOT NULL THEN
        INSERT INTO flowgraph.graphs SELECT scope, flow, graph, shared_bytes FROM flowgraph.runs
        WHERE scope = own_scope AND id = run_id ON CONFLICT DO NOTHING;
    END IF;
    INSERT INTO flowgraph.journal (scope, run, seq, record)
    SELECT own_scope, run_id, expected + place - 1, bytes FROM unnest(added) WITH ORDINALITY AS it (bytes, place);

    FOR place IN 1..cardinality(opened) LOOP
        INSERT INTO flowgraph.requests (scope, run, id, open, request, event)
        VALUES (own_scope, run_id, opened[place], true, asked[place], events[place])
        ON CONFLICT (scope, run, id) DO UPDATE SET open = true, request = excluded.request, event = excluded.event;
    END LOOP;
    FOR place IN 1..cardinality(topics) LOOP
        PERFORM flowgraph.remind(
            own_scope, topics[place], reminder_keys[place], 0, run_id, reminder_requests[place], at,
            CASE reminder_requests[place] WHEN '' THEN code END, 0
        );
    END LOOP;
    IF has_ended THEN
        UPDATE flowgraph.requests SET open = false WHERE scope = own_scope AND run = run_id AND open;
        DELETE FROM flowgraph.reminders WHERE scope = own_scope AND run = run_id AND topic IN ('asks', 'waits');
        UPDATE flowgraph.reminders SET due = 0 WHERE scope = own_scope AND run = run_id AND due IS NULL;
    ELSIF cardinality(closed) > 0 THEN
        UPDATE flowgraph.requests SET open = false WHERE scope = own_scope AND run = run_id AND id = ANY (closed);
        DELETE FROM flowgraph.reminders
        WHERE scope = own_scope AND run = run_id AND request = ANY (closed) AND topic IN ('asks', 'waits');
        UPDATE flowgraph.reminders SET due = 0 WHERE scope = own_scope AND run = run_id AND request = ANY (closed) AND due IS NULL;
    END IF;
    IF cardinality(letters_read) > 0 THEN
        DELETE FROM flowgraph.letters WHERE scope = own_scope AND run = run_id AND number = ANY (letters_read);
    END IF;
    IF snapshot IS NOT NULL THEN
        INSERT INTO flowgraph.snapshots VALUES (own_scope, run_id, total, snapshot)
        ON CONFLICT (scope, run) DO UPDATE SET records = total, bytes = snapshot;
    END IF;
    IF cardinality(given) + cardinality(mentioned) > 0 THEN
        PERFORM flowgraph.mention(own_scope, 'runs', convert_to(run_id, 'UTF8'), given, true);
        PERFORM flowgraph.mention(own_scope, 'runs', convert_to(run_id, 'UTF8'), mentioned, false);
    END IF;
    IF new_status = 'waiting' THEN PERFORM flowgraph.update_due(own_scope, run_id); END IF;
    RETURN expected;
END
$$;

-- The outcome is 'won', 'lost' or 'closed', or null if there is no such request. `ahead` is what to keep as
-- the request, if it has yet to open.
CREATE FUNCTION settle(
    own_scope text, run_id text, request_id text, ahead bytea, new_answer bytea, mentioned bytea[],
    OUT outcome text, OUT earlier bytea
) LANGUAGE plpgsql AS $$
DECLARE
    is_cancelled boolean;
    goes_on boolean;
    takes_answer boolean;
BEGIN
    PERFORM flowgraph.share_scope(own_scope);
    -- The run's row orders this with commits, cancels and other answers.
    SELECT cancel, status IN ('running', 'waiting') INTO is_cancelled, goes_on FROM flowgraph.runs
    WHERE scope = own_scope AND id = run_id FOR UPDATE;
    IF NOT FOUND THEN RETURN; END IF;
    SELECT open, answer INTO takes_answer, earlier FROM flowgraph.requests WHERE scope = own_scope AND run = run_id AND id = request_id;
    IF NOT FOUND THEN
        IF ahead IS NULL THEN RETURN; END IF;
        takes_answer := goes_on AND NOT is_cancelled;
        INSERT INTO flowgraph.requests (scope, run, id, open, request)
        SELECT own_scope, run_id, request_id, false, ahead WHERE takes_answer;
    END IF;
    outcome := CASE WHEN earlier IS NOT NULL THEN 'lost' WHEN takes_answer AND NOT is_cancelled THEN 'won' ELSE 'closed' END;
    IF outcome = 'won' THEN
        UPDATE flowgraph.requests SET answer = new_answer, answered = nextval('flowgraph.ticks')
        WHERE scope = own_scope AND run = run_id AND id = request_id;
        PERFORM flowgraph.mention(own_scope, 'runs', convert_to(run_id, 'UTF8'), mentioned, false);
        PERFORM flowgraph.update_due(own_scope, run_id);
    END IF;
END
$$;

-- Gives the letter's number, 0 if the run takes none, or null if there is no such run.
CREATE FUNCTION post(own_scope text, run_id text, new_letter bytea, mentioned bytea[]) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    is_final boolean;
    given bigint;
BEGIN
    PERFORM flowgraph.share_scope(own_scope);
    SELECT status IN ('completed', 'rejected') INTO is_final FROM flowgraph.runs WHERE scope = own_scope AND id = run_id FOR UPDATE;
    IF NOT FOUND THEN RETURN NULL; ELSIF is_final THEN RETURN 0; END IF;
    INSERT INTO flowgraph.letters (scope, run, letter) VALUES (own_scope, run_id, new_letter) RETURNING number INTO given;
    PERFORM flowgraph.mention(own_scope, 'runs', convert_to(run_id, 'UTF8'), mentioned, false);
    PERFORM flowgraph.update_due(own_scope, run_id);
    RETURN given;
END
$$;

-- Writes documents and announces changes, if the first document has the expected version. A null
-- version deletes one. Each mention has the place of its document.
CREATE FUNCTION edit(
    own_scope text, expected bigint,
    shelves text[], keys bytea[], versions bigint[], expiries bigint[], run_ids text[], payloads bytea[],
    mention_places bigint[], mentioned bytea[],
    flow_ids text[], flow_versions bigint[], kinds text[], times bigint[], actors bytea[]
) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'666c6f79'::int, hashtext(own_scope || encode(keys[1], 'hex')));
    IF expected <> coalesce(
        (SELECT version FROM flowgraph.documents WHERE scope = own_scope AND shelf = shelves[1] AND key = keys[1]), 0
    ) THEN RETURN false; END IF;
    FOR place IN 1..cardinality(keys) LOOP
        IF versions[place] IS NULL THEN
            DELETE FROM flowgraph.documents WHERE scope = own_scope AND shelf = shelves[place] AND key = keys[place];
        ELSE
            INSERT INTO flowgraph.documents
            VALUES (own_scope, shelves[place], keys[place], versions[place], expiries[place], run_ids[place], payloads[place])
            ON CONFLICT (scope, shelf, key) DO UPDATE
            SET (version, expires, run, bytes) = (excluded.version, excluded.expires, excluded.run, excluded.bytes);
        END IF;
        DELETE FROM flowgraph.mentions WHERE scope = own_scope AND shelf = shelves[place] AND owner = keys[place];
    END LOOP;
    INSERT INTO flowgraph.mentions SELECT own_scope, shelves[place], keys[place], name, false
    FROM unnest(mention_places, mentioned) AS it (place, name) ON CONFLICT DO NOTHING;
    FOR place IN 1..cardinality(flow_ids) LOOP
        -- Writers take turns, so that no change appears behind a cursor that a reader has passed.
        PERFORM pg_advisory_xact_lock(x'666c6f77'::int, 2);
        INSERT INTO flowgraph.changes (scope, flow, version, kind, at, actor)
        VALUES (own_scope, flow_ids[place], flow_versions[place], kinds[place], times[place], actors[place]);
    END LOOP;
    RETURN true;
END
$$;

-- Keeps a blob, if all the chunks that it mentions are there. Putting one again mends a damaged copy.
CREATE FUNCTION put_blob(own_scope text, own_name bytea, chunk boolean, at bigint, payload bytea, chunks bytea[])
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM flowgraph.share_scope(own_scope);
    PERFORM FROM unnest(chunks) AS it WHERE NOT EXISTS (SELECT FROM flowgraph.blobs WHERE scope = own_scope AND name = it);
    IF FOUND THEN RETURN false; END IF;
    INSERT INTO flowgraph.blobs VALUES (own_scope, own_name, chunk, at, false, NULL, payload)
    ON CONFLICT (scope, name) DO UPDATE SET put = at, put_again = true, bytes = payload;
    PERFORM flowgraph.mention(own_scope, 'blobs', own_name, chunks, false);
    RETURN true;
END
$$;

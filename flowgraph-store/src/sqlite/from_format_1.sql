-- Copies what needs no hash from the tables of format 1, which have been renamed to `old_*`.

-- A record is `fg1 `, 32 digits, a space and JSON.
INSERT INTO runs (scope, id, flow, status, error_code, started, updated, wake_at, records, remote, cancel)
SELECT '', id, flow, status, CASE WHEN status = 'failed' THEN (
        SELECT CASE WHEN json_valid(json) THEN json_extract(json, '$.error.code') END
        FROM (SELECT CAST(substr(record, 38) AS TEXT) AS json FROM old_journal WHERE run = id AND seq = records - 1)
    ) END, started, updated, wake_at, records, remote, cancel
FROM old_runs;

INSERT INTO journal SELECT '', run, seq, record FROM old_journal ORDER BY rowid;
INSERT INTO leases SELECT '', run, token, holder, ttl, expires, 0 FROM old_leases;

INSERT INTO requests
SELECT number, '', run, id, open, answered, CAST(answer AS BLOB), CAST(request || x'FF' || form AS BLOB),
    CASE WHEN open AND instr(request, '"type":"event"') THEN x'' END
FROM old_requests;

-- Whoever reads a reminder passes over a request of another type.
INSERT INTO reminders (scope, topic, key, run, request, at, due)
SELECT '', topic, number, run, id, 0, 0 FROM requests, (SELECT 'asks' AS topic UNION SELECT 'waits')
WHERE open AND answered IS NULL AND (topic = 'asks' OR event IS NOT NULL) ORDER BY number;
INSERT INTO reminders (scope, topic, key, run, request, at, due)
SELECT '', 'posts', substr(key, 6), '', '', 0, 0 FROM old_entries WHERE key GLOB 'post/*';

-- A letter's number is never given twice, also after the letter was read.
INSERT INTO sqlite_sequence SELECT 'letters', seq FROM sqlite_sequence WHERE name = 'old_letters';
INSERT INTO letters SELECT number, '', run, CAST(letter AS BLOB) FROM old_letters;

UPDATE runs SET due_at = CASE
    WHEN cancel
        OR id IN (SELECT run FROM old_letters)
        OR id IN (SELECT run FROM old_requests WHERE open AND answered IS NOT NULL)
    THEN -9223372036854775807 ELSE wake_at END
WHERE status = 'waiting' AND NOT remote;

INSERT INTO changes SELECT cursor, '', flow, version, kind, at, CAST(actor AS BLOB) FROM old_changes;

INSERT INTO documents (scope, shelf, key, version, bytes)
SELECT '', 'flows', CAST(id AS BLOB), 1, CAST(flow AS BLOB) FROM old_flows
UNION ALL
SELECT '', 'flows', CAST(flow AS BLOB), 1, CAST(CAST(max(version) AS TEXT) AS BLOB)
FROM old_changes WHERE flow NOT IN (SELECT id FROM old_flows) GROUP BY flow
UNION ALL
SELECT '', 'revisions', CAST(flow || x'FF' || printf('%020d', version) AS BLOB), version,
    CAST(name || x'FF' || actor || x'FF' || at || x'FF' || graph AS BLOB)
FROM old_revisions
UNION ALL
SELECT '', 'drafts', CAST(id AS BLOB), 1, CAST(draft AS BLOB) FROM old_drafts
UNION ALL
SELECT '', 'entries', CAST(key AS BLOB), version, CAST(value AS BLOB) FROM old_entries
WHERE key NOT GLOB '$artifact/*';

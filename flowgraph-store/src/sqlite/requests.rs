//! Requests, their answers, and letters.

use super::blobs;
use super::db::{Columns, Db, int};
use crate::StoreError;
use crate::backend::{Append, Name, Opened, Payload, RawInbox, RawRequest, RawSettled, Stored};
use rusqlite::Row;

pub(super) fn apply(db: &Db, scope: &str, run: &str, append: &Append) -> Stored<()> {
    for Opened { id, bytes, event } in &append.opened {
        let sql = "INSERT INTO requests (scope, run, id, open, request, event) VALUES (?1, ?2, ?3, 1, ?4, ?5)
            ON CONFLICT (scope, run, id) DO UPDATE SET open = 1, request = ?4, event = ?5";
        db.run(sql, (scope, run, id.as_str(), bytes, event))?;
    }
    for id in &append.closed {
        let sql = "UPDATE requests SET open = 0 WHERE scope = ? AND run = ? AND id = ?";
        db.run(sql, (scope, run, id.as_str()))?;
    }
    for number in &append.letters_read {
        let sql = "DELETE FROM letters WHERE scope = ? AND run = ? AND number = ?";
        db.run(sql, (scope, run, int(*number)))?;
    }
    if append.status.has_ended() {
        db.run("UPDATE requests SET open = 0 WHERE scope = ? AND run = ? AND open", [scope, run])?;
    }
    Ok(())
}

/// Works out when a run can go on, if it waits. The least time stands for at once.
pub(super) fn update_due(db: &Db, scope: &str, run: &str) -> Stored<()> {
    let sql = "UPDATE runs SET due_at = CASE WHEN cancel
            OR EXISTS (SELECT 1 FROM letters WHERE scope = ?1 AND run = ?2)
            OR EXISTS (SELECT 1 FROM requests INDEXED BY requests_open
                WHERE scope = ?1 AND run = ?2 AND open AND answered IS NOT NULL)
        THEN -9223372036854775807 ELSE wake_at END
        WHERE scope = ?1 AND id = ?2 AND status = 'waiting' AND NOT remote";
    db.run(sql, [scope, run]).map(drop)
}

fn cancel_is_asked(db: &Db, scope: &str, run: &str) -> Stored<bool> {
    db.exists("SELECT 1 FROM runs WHERE scope = ? AND id = ? AND cancel", [scope, run])
}

pub(super) fn inbox(db: &Db, scope: &str, run: &str) -> Stored<RawInbox> {
    let sql = "SELECT id, answer FROM requests INDEXED BY requests_open
        WHERE scope = ? AND run = ? AND open AND answered IS NOT NULL ORDER BY answered";
    let answers = db.all(sql, [scope, run], |row| Ok((row.text(0)?, row.get(1)?)))?;
    let sql = "SELECT number, letter FROM letters WHERE scope = ? AND run = ? ORDER BY number";
    let letters = db.all(sql, [scope, run], |row| Ok((row.count(0)?, row.get(1)?)))?;
    Ok(RawInbox { answers, letters, cancel: cancel_is_asked(db, scope, run)? })
}

pub(super) fn settle(
    db: &Db,
    scope: &str,
    run: &str,
    id: &str,
    ahead: Option<&[u8]>,
    answer: &Payload,
) -> Stored<RawSettled> {
    let sql = "SELECT open, answer FROM requests WHERE scope = ? AND run = ? AND id = ?";
    let request = db.one(sql, [scope, run, id], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let takes_answer = match (request, ahead) {
        (Some((_, Some(earlier))), _) => return Ok(RawSettled::Lost(earlier)),
        (Some((is_open, None)), _) => is_open && !cancel_is_asked(db, scope, run)?,
        (None, Some(request)) => add_closed(db, scope, run, id, request)?,
        (None, None) => return Err(StoreError::missing_request(run, id)),
    };
    if !takes_answer {
        return Ok(RawSettled::Closed);
    }
    let sql = "UPDATE requests SET answer = ?4, answered = 1 + (
            SELECT coalesce(max(answered), 0) FROM requests
            WHERE scope = ?1 AND run = ?2 AND answered IS NOT NULL
        ) WHERE scope = ?1 AND run = ?2 AND id = ?3";
    db.run(sql, (scope, run, id, &answer.bytes))?;
    note_arrival(db, scope, run, answer).map(|()| RawSettled::Won)
}

/// Adds a request that has yet to open, and tells whether its run still takes one.
fn add_closed(db: &Db, scope: &str, run: &str, id: &str, request: &[u8]) -> Stored<bool> {
    let sql = "SELECT status IN ('running', 'waiting') AND NOT cancel FROM runs WHERE scope = ? AND id = ?";
    let goes_on: Option<bool> = db.one(sql, [scope, run], |row| row.get(0))?;
    if !goes_on.ok_or_else(|| StoreError::missing("run", run))? {
        return Ok(false);
    }
    let sql = "INSERT INTO requests (scope, run, id, open, request) VALUES (?, ?, ?, 0, ?)";
    db.run(sql, (scope, run, id, request)).map(|_| true)
}

pub(super) fn post(db: &Db, scope: &str, run: &str, letter: &Payload) -> Stored<Option<u64>> {
    let sql = "INSERT INTO letters (scope, run, letter) VALUES (?, ?, ?) RETURNING number";
    let number = db.one(sql, (scope, run, &letter.bytes), |row| row.count(0))?;
    note_arrival(db, scope, run, letter).map(|()| number)
}

fn note_arrival(db: &Db, scope: &str, run: &str, payload: &Payload) -> Stored<()> {
    blobs::mention(db, scope, ("runs", run.as_bytes()), &payload.mentions, false)?;
    update_due(db, scope, run)
}

fn raw(row: &Row) -> rusqlite::Result<RawRequest> {
    Ok(RawRequest {
        number: row.count(0)?,
        run: row.text(1)?,
        request: row.get(2)?,
        answer: row.get(3)?,
    })
}

pub(super) fn one(db: &Db, scope: &str, run: &str, id: &str) -> Stored<RawRequest> {
    let sql =
        "SELECT number, run, request, answer FROM requests WHERE scope = ? AND run = ? AND id = ?";
    db.one(sql, [scope, run, id], raw)?.ok_or_else(|| StoreError::missing_request(run, id))
}

pub(super) fn unanswered(
    db: &Db,
    scope: &str,
    run: Option<&str>,
    after: u64,
    limit: usize,
) -> Stored<Vec<RawRequest>> {
    let (index, of_run) =
        run.map_or(("requests_unanswered", "1"), |_| ("requests_open", "run = ?2"));
    let sql = format!(
        "SELECT number, run, request, answer FROM requests INDEXED BY {index}
        WHERE scope = ?1 AND {of_run} AND open AND answered IS NULL AND number > ?3 ORDER BY number LIMIT ?4"
    );
    db.all(&sql, (scope, run, int(after), int(limit)), raw)
}

pub(super) fn is_open(db: &Db, scope: &str, run: &str, id: &str) -> Stored<bool> {
    let sql =
        "SELECT open AND answered IS NULL FROM requests WHERE scope = ? AND run = ? AND id = ?";
    Ok(db.one(sql, [scope, run, id], |row| row.get(0))? == Some(true))
}

pub(super) fn waits(db: &Db, scope: &str, event: Name) -> Stored<Vec<RawRequest>> {
    let sql = "SELECT number, run, request, answer FROM requests INDEXED BY requests_by_event
        WHERE scope = ? AND event IN (?, x'') AND event IS NOT NULL AND open AND answered IS NULL ORDER BY number";
    db.all(sql, (scope, event), raw)
}

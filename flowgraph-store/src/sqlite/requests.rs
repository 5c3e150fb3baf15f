//! Requests, their answers, and letters.

use super::db::{Columns, Db, Json, int};
use crate::{Commit, Inbox, Settled, StoreError, StoredRequest};
use flowgraph::Value;
use rusqlite::Row;

pub(super) fn apply(db: &Db, run: &str, commit: &Commit) -> Result<(), StoreError> {
    for (request, form) in &commit.opened {
        let sql = "INSERT INTO requests (run, id, open, request, form) VALUES (?1, ?2, 1, ?3, ?4)
            ON CONFLICT (run, id) DO UPDATE SET open = 1, request = ?3, form = ?4";
        db.run(sql, (run, request.id(), Json(request), Json(form)))?;
    }
    for id in &commit.closed {
        db.run("UPDATE requests SET open = 0 WHERE run = ? AND id = ?", (run, id.as_str()))?;
    }
    for number in &commit.letters_read {
        db.run("DELETE FROM letters WHERE run = ? AND number = ?", (run, int(*number)))?;
    }
    if commit.status.has_ended() {
        db.run("UPDATE requests SET open = 0 WHERE run = ? AND open", [run])?;
    }
    Ok(())
}

fn cancel_is_asked(db: &Db, run: &str) -> Result<bool, StoreError> {
    Ok(db.one("SELECT cancel FROM runs WHERE id = ?", [run], |row| row.get(0))? == Some(true))
}

pub(super) fn inbox(db: &Db, run: &str) -> Result<Inbox, StoreError> {
    let sql = "SELECT id, answer FROM requests INDEXED BY requests_open
        WHERE run = ? AND open AND answered IS NOT NULL ORDER BY answered";
    let answers = db.all(sql, [run], |row| Ok((row.text(0)?, row.json(1)?)))?;
    let sql = "SELECT number, letter FROM letters WHERE run = ? ORDER BY number";
    let letters = db.all(sql, [run], |row| Ok((row.count(0)?, row.json(1)?)))?;
    Ok(Inbox { answers, letters, cancel: cancel_is_asked(db, run)? })
}

pub(super) fn settle(db: &Db, run: &str, id: &str, answer: &Value) -> Result<Settled, StoreError> {
    let sql = "SELECT open, answer FROM requests WHERE run = ? AND id = ?";
    let request = db.one(sql, (run, id), |row| Ok((row.get(0)?, row.get(1)?)))?;
    match request.ok_or_else(|| StoreError::missing_request(run, id))? {
        (_, Some(Json(earlier))) => Ok(Settled::Lost(earlier)),
        (true, None) if !cancel_is_asked(db, run)? => {
            let sql = "UPDATE requests SET answer = ?3, answered = 1 + (
                    SELECT coalesce(max(answered), 0) FROM requests
                    WHERE run = ?1 AND answered IS NOT NULL
                ) WHERE run = ?1 AND id = ?2";
            db.run(sql, (run, id, Json(answer))).map(|_| Settled::Won)
        }
        _ => Ok(Settled::Closed),
    }
}

fn stored(row: &Row) -> rusqlite::Result<StoredRequest> {
    Ok(StoredRequest::new(row.text(0)?, row.json(1)?, row.json(2)?)
        .with_answer(row.get::<_, Option<Json<_>>>(3)?.map(|it| it.0)))
}

pub(super) fn one(db: &Db, run: &str, id: &str) -> Result<StoredRequest, StoreError> {
    let sql = "SELECT run, request, form, answer FROM requests WHERE run = ? AND id = ?";
    db.one(sql, (run, id), stored)?.ok_or_else(|| StoreError::missing_request(run, id))
}

pub(super) fn unanswered(db: &Db, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
    let sql = format!(
        "SELECT run, request, form, answer FROM requests INDEXED BY requests_open
        WHERE open AND answered IS NULL {} ORDER BY number",
        run.map_or("", |_| "AND run = ?")
    );
    db.all(&sql, rusqlite::params_from_iter(run), stored)
}

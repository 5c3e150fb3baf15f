//! Artifacts, and who refers to them. `backend::upkeep` says when one is deleted.

use super::Sqlite;
use super::db::{Columns, Db};
use crate::backend::{Blob, Blobs, Name, Stored};
use flowgraph::{Scope, Timestamp};

/// A shelf, and a key on it.
pub(super) type Owner<'a> = (&'a str, &'a [u8]);

#[async_trait::async_trait]
impl Blobs for Sqlite {
    async fn put_blob(&self, scope: &Scope, blob: Blob) -> Stored<bool> {
        let Blob { name, is_chunk, at, payload } = blob;
        self.writing(scope, move |db, scope| {
            for chunk in &payload.mentions {
                if !db.exists("SELECT 1 FROM blobs WHERE scope = ? AND name = ?", (scope, chunk))? {
                    return Ok(false);
                }
            }
            // Putting the bytes again mends a damaged copy.
            let sql = "INSERT INTO blobs VALUES (?1, ?2, ?3, ?4, 0, NULL, ?5)
                ON CONFLICT DO UPDATE SET put = ?4, put_again = 1, bytes = ?5";
            db.run(sql, (scope, name, is_chunk, at.as_micros(), payload.bytes))?;
            mention(db, scope, ("blobs", &name), &payload.mentions, false).map(|()| true)
        })
        .await
    }

    async fn put_blob_for_run(&self, scope: &Scope, blob: Blob, run: &str) -> Stored<()> {
        let (Blob { name, at, payload, .. }, run) = (blob, run.to_owned());
        self.writing(scope, move |db, scope| {
            let sql = "INSERT INTO blobs VALUES (?, ?, 0, ?, 0, NULL, ?) ON CONFLICT DO NOTHING";
            db.run(sql, (scope, name, at.as_micros(), payload.bytes))?;
            mention(db, scope, ("runs", run.as_bytes()), &[name], false)
        })
        .await
    }

    async fn blob(&self, scope: &Scope, name: Name) -> Stored<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM blobs WHERE scope = ? AND name = ?";
        self.reading(scope, move |db, scope| db.one(sql, (scope, name), |row| row.get(0))).await
    }
}

pub(super) fn mention(
    db: &Db,
    scope: &str,
    (shelf, owner): Owner,
    names: &[Name],
    is_given: bool,
) -> Stored<()> {
    let sql = "INSERT INTO mentions VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
    names.iter().try_for_each(|name| db.run(sql, (scope, shelf, owner, name, is_given)).map(drop))
}

pub(super) fn forget_mentions(db: &Db, scope: &str, (shelf, owner): Owner) -> Stored<()> {
    let sql = "DELETE FROM mentions WHERE scope = ? AND shelf = ? AND owner = ?";
    db.run(sql, (scope, shelf, owner)).map(drop)
}

pub(super) fn forget_absent_runs(db: &Db, scope: &str) -> Stored<()> {
    let sql = "DELETE FROM mentions WHERE scope = ?1 AND shelf = 'runs'
        AND NOT EXISTS (SELECT 1 FROM runs WHERE scope = ?1 AND id = CAST(owner AS TEXT))
        AND NOT EXISTS (SELECT 1 FROM leases WHERE scope = ?1 AND run = CAST(owner AS TEXT))";
    db.run(sql, [scope]).map(drop)
}

/// Releases what an owner that is being deleted has made.
pub(super) fn release(db: &Db, scope: &str, (shelf, owner): Owner, at: Timestamp) -> Stored<()> {
    let sql =
        "UPDATE blobs SET released = max(coalesce(released, ?4), ?4) WHERE scope = ?1 AND name IN (
        SELECT blob FROM mentions WHERE scope = ?1 AND shelf = ?2 AND owner = ?3 AND NOT is_given)";
    db.run(sql, (scope, shelf, owner, at.as_micros()))?;
    forget_mentions(db, scope, (shelf, owner))
}

/// Deletes the heads, or else the chunks, that are of no more use, and tells how many.
pub(super) fn sweep(
    db: &Db,
    scope: &str,
    chunks: bool,
    put_before: Option<Timestamp>,
) -> Stored<u64> {
    let sql = "SELECT min(iif(remote, started, updated)) FROM (
        SELECT remote, started, updated FROM runs WHERE status = 'running' AND scope = ?1
        UNION ALL SELECT remote, started, updated FROM runs WHERE status = 'waiting' AND scope = ?1 AND remote
        UNION ALL SELECT remote, started, updated FROM leases CROSS JOIN runs
            ON runs.scope = leases.scope AND id = run WHERE leases.scope = ?1)";
    let unrecorded_since = db.one(sql, [scope], |row| row.get(0))?.flatten().unwrap_or(i64::MAX);
    let sql = "SELECT name, put FROM blobs WHERE scope = ?1 AND is_chunk = ?2 AND (
            released IS NOT NULL AND (NOT put_again OR put <= released AND put < ?3) OR put < ?3 AND put < ?4
        ) AND NOT EXISTS (SELECT 1 FROM mentions WHERE scope = ?1 AND blob = name)";
    let params = (scope, chunks, unrecorded_since, put_before.map(Timestamp::as_micros));
    let unused = db.all(sql, params, |row| Ok((row.get::<_, Name>(0)?, row.time(1)?)))?;
    for (name, put) in &unused {
        release(db, scope, ("blobs", name), *put)?;
        db.run("DELETE FROM blobs WHERE scope = ? AND name = ?", (scope, name))?;
    }
    Ok(unused.len() as u64)
}

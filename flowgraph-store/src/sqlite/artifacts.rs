//! Keeps artifacts, and deletes those that only pruned runs referred to.
//!
//! Equal bytes are one artifact, which many runs may share, and a run puts one before its journal
//! says so. Two times, kept as entries, tell when it is safe to delete:
//!
//! | Entry | Time |
//! |---|---|
//! | `$artifact/put/ID` | When the same bytes were last put again |
//! | `$artifact/pruned/ID` | When the last pruned run that made it ended |

use super::db::{Columns, Db};
use crate::StoreError;
use flowgraph::{Text, Timestamp};
use rusqlite::{Params, Row};
use std::collections::HashSet;

const PUT_AGAIN: &str = "$artifact/put/";
const PRUNED: &str = "$artifact/pruned/";
const ID_LENGTH: usize = 64;

/// Each column that can hold a reference.
const REFERRERS: [&str; 9] = [
    "SELECT record FROM journal",
    "SELECT request FROM requests",
    "SELECT answer FROM requests WHERE answer IS NOT NULL",
    "SELECT letter FROM letters",
    "SELECT value FROM memory",
    "SELECT value FROM entries",
    "SELECT flow FROM flows",
    "SELECT graph FROM revisions",
    "SELECT draft FROM drafts",
];

pub(super) fn put(db: &Db, id: &str, bytes: &[u8]) -> Result<(), StoreError> {
    if db.run("INSERT INTO artifacts VALUES (?, ?) ON CONFLICT DO NOTHING", (id, bytes))? == 1 {
        return Ok(());
    }
    // Putting the bytes again mends a damaged copy.
    db.run("UPDATE artifacts SET bytes = ?2 WHERE id = ?1 AND bytes != ?2", (id, bytes))?;
    raise_time(db, PUT_AGAIN, id, Timestamp::now())
}

/// Notes the artifacts that these runs made, while their journals are still there.
pub(super) fn note_pruned(db: &Db, runs: &[Text]) -> Result<(), StoreError> {
    let all = db.all("SELECT id FROM artifacts", [], |row| row.get(0))?;
    let all: HashSet<String> = all.into_iter().collect();
    if all.is_empty() {
        return Ok(());
    }
    for run in runs.iter().map(Text::as_str) {
        let ended = db.one("SELECT updated FROM runs WHERE id = ?", [run], |row| row.time(0))?;
        let Some(ended) = ended else { continue };
        // The first record has the input. An artifact in that is the host's, or another run's.
        let given =
            mentioned(db, "SELECT record FROM journal WHERE run = ? AND seq = 0", [run], &all)?;
        let used = mentioned(db, "SELECT record FROM journal WHERE run = ?", [run], &all)?;
        for id in used.difference(&given) {
            raise_time(db, PRUNED, id, ended)?;
        }
    }
    Ok(())
}

/// Deletes what pruned runs made and nothing else needs. The next prune looks at the rest again.
pub(super) fn delete_unused(db: &Db) -> Result<(), StoreError> {
    let sql = "SELECT id FROM artifacts WHERE EXISTS (SELECT 1 FROM entries WHERE key = ? || id)";
    let mut unused: HashSet<String> =
        db.all(sql, [PRUNED], |row| row.get(0))?.into_iter().collect();
    for sql in REFERRERS {
        if unused.is_empty() {
            return Ok(());
        }
        for id in mentioned(db, sql, [], &unused)? {
            unused.remove(&id);
        }
    }
    let unrecorded_since = unrecorded_since(db)?;
    for id in &unused {
        if let Some(put) = time(db, PUT_AGAIN, id)? {
            let has_later_user = time(db, PRUNED, id)?.is_some_and(|ended| put > ended);
            if has_later_user || unrecorded_since.is_some_and(|since| put >= since) {
                continue;
            }
        }
        db.run("DELETE FROM artifacts WHERE id = ?", [id])?;
        db.run("DELETE FROM entries WHERE key IN (?1 || ?3, ?2 || ?3)", (PUT_AGAIN, PRUNED, id))?;
    }
    Ok(())
}

/// The time from which a run may have put an artifact that its journal does not name yet. The
/// journal of a remote run may lag by any time.
fn unrecorded_since(db: &Db) -> Result<Option<Timestamp>, StoreError> {
    let sql = "SELECT iif(remote, started, updated) FROM runs
        WHERE status = 'running' OR status = 'waiting' AND remote OR id IN (SELECT run FROM leases)
        ORDER BY 1 LIMIT 1";
    db.one(sql, [], |row| row.time(0))
}

/// Those of `ids` that are in the column which `sql` selects.
fn mentioned(
    db: &Db,
    sql: &str,
    params: impl Params,
    ids: &HashSet<String>,
) -> Result<HashSet<String>, StoreError> {
    let mut found = HashSet::new();
    db.all(sql, params, |row: &Row| {
        let bytes = row.get_ref(0)?.as_bytes()?;
        let words = bytes.split(|byte| !byte.is_ascii_hexdigit());
        for digits in words.flat_map(|word| word.windows(ID_LENGTH)) {
            if let Ok(id) = str::from_utf8(digits)
                && ids.contains(id)
            {
                found.insert(id.to_owned());
            }
        }
        Ok(())
    })?;
    Ok(found)
}

fn time(db: &Db, prefix: &str, id: &str) -> Result<Option<Timestamp>, StoreError> {
    let sql = "SELECT CAST(value AS INTEGER) FROM entries WHERE key = ? || ?";
    db.one(sql, [prefix, id], |row| row.time(0))
}

fn raise_time(db: &Db, prefix: &str, id: &str, time: Timestamp) -> Result<(), StoreError> {
    let sql = "INSERT INTO entries VALUES (?1 || ?2, 1, ?3)
        ON CONFLICT DO UPDATE SET value = max(CAST(value AS INTEGER), ?3)";
    db.run(sql, (prefix, id, time.as_micros())).map(drop)
}

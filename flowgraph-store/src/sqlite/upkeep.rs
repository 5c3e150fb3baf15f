//! Deleting, so that nothing is left in the file or its log, and encrypting anew.

use super::db::{Columns, Db, int};
use super::notice::Notice;
use super::{Sqlite, blobs, leases, runs};
use crate::backend::{
    Header, PAYLOAD_COLUMNS, PayloadColumn, RUN_TABLES, Rewrite, RunSelection, SCOPED_TABLES,
    Stored, Upkeep, least_name,
};
use crate::{Deleted, Retention, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use rusqlite::params_from_iter;
use rusqlite::types::Value;
use std::collections::HashSet;
use std::ops::Bound;
use std::time::Duration;

/// Long enough for a query to end. All writers wait meanwhile.
const LOG_PATIENCE: Duration = Duration::from_millis(100);

impl Sqlite {
    /// A transaction of its own, for which other processes wait however long it takes.
    async fn at_length<T: Send + 'static>(
        &self,
        scope: &Scope,
        work: impl FnOnce(&Db, &str) -> Stored<T> + Send + 'static,
    ) -> Stored<T> {
        let scope = scope.clone();
        let transact = move |db: &Db| {
            // The notice comes second, or this would wait for itself if another writer were stuck.
            db.begin_writing()?;
            let _notice = Notice::put_up(db.path());
            let result = work(db, scope.as_str())?;
            db.run("COMMIT", []).map(|_| result)
        };
        self.writer.alone(transact).await
    }
}

#[async_trait::async_trait]
impl Upkeep for Sqlite {
    async fn header(&self) -> Stored<Header> {
        let read = |row: &rusqlite::Row| Ok(Header { salt: row.get(0)?, is_sealed: row.get(1)? });
        let found =
            self.reading_all(move |db| db.one("SELECT salt, is_sealed FROM header", [], read));
        found.await?.ok_or_else(|| StoreError::damaged("the database", "it has no header"))
    }

    async fn set_header(&self, Header { salt, is_sealed }: Header) -> Stored<()> {
        let sql = "UPDATE header SET salt = ?, is_sealed = ?";
        self.writer.write(move |db| db.run(sql, (salt, is_sealed)).map(drop)).await
    }

    async fn first_scope(&self, from: Bound<&Scope>) -> Stored<Option<Scope>> {
        let from = least_name(from);
        self.reading_all(move |db| {
            let mut firsts = Vec::new();
            for table in ["runs", "documents", "changes", "claims", "blobs"] {
                let sql =
                    format!("SELECT scope FROM {table} WHERE scope >= ? ORDER BY scope LIMIT 1");
                firsts.extend(db.one(&sql, [&from], |row| row.scope(0))?);
            }
            Ok(firsts.into_iter().min())
        })
        .await
    }

    async fn delete_runs(&self, scope: &Scope, selection: RunSelection) -> Stored<u64> {
        self.at_length(scope, |db, scope| {
            let selected = selected(db, scope, selection)?;
            delete_runs(db, scope, &selected).map(|()| selected.len() as u64)
        })
        .await
    }

    async fn sweep(&self, scope: &Scope, retention: &Retention, now: Timestamp) -> Stored<Deleted> {
        let Retention { artifacts, changes, .. } = *retention;
        self.at_length(scope, move |db, scope| {
            leases::sweep(db)?;
            let mut deleted =
                Deleted { expired: delete_expired(db, scope, now)?, ..Deleted::default() };
            if let Some(time) = changes {
                let sql = "DELETE FROM changes WHERE scope = ? AND at < ?";
                deleted.changes = db.run(sql, (scope, time.as_micros()))? as u64;
            }
            if artifacts.is_some() {
                blobs::forget_absent_runs(db, scope)?;
            }
            deleted.artifacts = blobs::sweep(db, scope, false, artifacts)?;
            blobs::sweep(db, scope, true, artifacts).map(|_| deleted)
        })
        .await
    }

    async fn erase(&self, scope: &Scope) -> Stored<()> {
        self.at_length(scope, |db, scope| {
            for run in
                db.all("SELECT run FROM leases WHERE scope = ?", [scope], |row| row.text(0))?
            {
                if leases::is_driven(db, scope, &run)? {
                    return Err(StoreError::Leased);
                }
            }
            let mut tables = RUN_TABLES.iter().chain(&SCOPED_TABLES);
            tables.try_for_each(|table| {
                db.run(&format!("DELETE FROM {table} WHERE scope = ?"), [scope]).map(drop)
            })
        })
        .await
    }

    async fn scrub(&self) -> Stored<()> {
        self.writer.alone(write_anew).await.map_err(|error| {
            let cause = match error {
                StoreError::Backend(cause) => cause.to_string(),
                other => other.to_string(),
            };
            StoreError::backend(format!(
                "the change is made, but the old data may still be in the file ({cause}); do it again"
            ))
        })
    }

    async fn empty_log(&self) -> Stored<()> {
        self.writer.alone(|db| db.with_patience(LOG_PATIENCE, truncate_log).map(drop)).await
    }

    async fn rewrite(&self, only: Option<&Scope>, rewrite: Rewrite) -> Stored<u64> {
        let mut count = 0;
        for column in PAYLOAD_COLUMNS {
            let mut after = Some(Vec::new());
            while let Some(key) = after {
                let (only, rewrite) = (only.cloned(), rewrite.clone());
                let batch = move |db: &Db| rewrite_batch(db, column, only.as_ref(), key, &rewrite);
                let (changed, last) = self.writer.write(batch).await?;
                (count, after) = (count + changed, last);
            }
        }
        Ok(count)
    }
}

fn selected(db: &Db, scope: &str, selection: RunSelection) -> Stored<Vec<Text>> {
    match selection {
        RunSelection::EndedBefore(time, limit) => {
            let sql = "SELECT id FROM runs INDEXED BY runs_by_status
                WHERE status IN ('completed', 'failed', 'rejected', 'cancelled') AND scope = ?1 AND updated < ?2
                LIMIT ?3 + (SELECT count(*) FROM leases WHERE scope = ?1)";
            let ended = db.all(sql, (scope, time.as_micros(), int(limit)), |row| row.text(0))?;
            leases::undriven(db, scope, ended, limit)
        }
        RunSelection::Named(ids) => {
            let mut found = Vec::new();
            for id in ids {
                match runs::summary(db, scope, &id)? {
                    Some(run) if !run.status.has_ended() => {
                        return Err(RunSelection::not_ended(&id));
                    }
                    Some(_) if leases::is_driven(db, scope, &id)? => {
                        return Err(StoreError::Leased);
                    }
                    Some(_) => found.push(id),
                    None => {}
                }
            }
            Ok(found)
        }
    }
}

fn delete_runs(db: &Db, scope: &str, runs: &[Text]) -> Stored<()> {
    let mut graphs = HashSet::new();
    for run in runs.iter().map(Text::as_str) {
        let sql = "DELETE FROM runs WHERE scope = ? AND id = ? RETURNING updated, flow, graph";
        let read = |row: &rusqlite::Row| {
            Ok((row.time(0)?, row.text(1)?, row.get::<_, Option<Vec<u8>>>(2)?))
        };
        for (ended, flow, graph) in db.all(sql, [scope, run], read)? {
            blobs::release(db, scope, ("runs", run.as_bytes()), ended)?;
            graphs.extend(graph.map(|graph| (flow, graph)));
        }
        // Its dedup keys stay taken, also for a later run with its id.
        let disown = "UPDATE claims INDEXED BY claims_of_run SET run = '', call = '' WHERE scope = ? AND run = ?";
        db.run(disown, [scope, run])?;
        super::reminders::forget_failures(db, scope, run)?;
        for table in RUN_TABLES {
            db.run(&format!("DELETE FROM {table} WHERE scope = ? AND run = ?"), [scope, run])?;
        }
    }
    let sql = "DELETE FROM graphs WHERE scope = ?1 AND flow = ?2 AND name = ?3 AND NOT EXISTS (
        SELECT 1 FROM runs INDEXED BY runs_by_flow WHERE scope = ?1 AND flow = ?2 AND graph = ?3)";
    graphs.iter().try_for_each(|(flow, graph)| db.run(sql, (scope, flow.as_str(), graph)).map(drop))
}

/// Tells how many values of memory and dedup keys there were.
fn delete_expired(db: &Db, scope: &str, now: Timestamp) -> Stored<u64> {
    let params = (scope, now.as_micros());
    let sql = "DELETE FROM documents WHERE scope = ?1 AND expires <= ?2
        AND NOT EXISTS (SELECT 1 FROM runs WHERE scope = ?1 AND id = run) RETURNING shelf, key, run IS NULL";
    let mut count = 0;
    let read =
        |row: &rusqlite::Row| Ok((row.text(0)?, row.get::<_, Vec<u8>>(1)?, row.get::<_, bool>(2)?));
    for (shelf, key, is_memory) in db.all(sql, params, read)? {
        blobs::forget_mentions(db, scope, (&shelf, &key))?;
        count += u64::from(is_memory);
    }
    Ok(count + db.run("DELETE FROM claims WHERE scope = ? AND expires <= ?", params)? as u64)
}

/// Zeroing what is deleted is not enough. SQLite leaves copies of rows behind when it moves them
/// between pages, and a file may hold what earlier versions deleted.
fn write_anew(db: &Db) -> Stored<()> {
    db.begin_writing()?;
    let _notice = Notice::put_up(db.path());
    db.script("COMMIT; VACUUM")?;
    if !truncate_log(db)? {
        return Err(StoreError::backend("another program is reading it"));
    }
    Ok(())
}

/// Folds the log into the file and empties it. It tells whether the readers have let it.
fn truncate_log(db: &Db) -> Stored<bool> {
    let is_done = db.one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? == Some(false);
    if is_done {
        db.reserve_log();
    }
    Ok(is_done)
}

/// Rewrites some rows whose scope and key follow `after`. Tells how many changed, and the last that
/// it looked at. A rowid could not mark the place, since a `VACUUM` in between may change those.
fn rewrite_batch(
    db: &Db,
    PayloadColumn { table, key, column, batch }: PayloadColumn,
    only: Option<&Scope>,
    mut after: Vec<Value>,
    rewrite: &Rewrite,
) -> Stored<(u64, Option<Vec<Value>>)> {
    let places = vec!["?"; key.split(',').count()].join(", ");
    let condition = match only {
        None if after.is_empty() => "true".into(),
        None => format!("(scope, {key}) > (?, {places})"),
        Some(only) if after.is_empty() => {
            after.push(only.as_str().to_owned().into());
            "scope = ?".into()
        }
        Some(_) => format!("scope = ? AND ({key}) > ({places})"),
    };
    let sql = format!(
        "SELECT rowid, scope, {key} FROM {table}
        WHERE {condition} AND {column} IS NOT NULL ORDER BY scope, {key} LIMIT {batch}"
    );
    let mut rows = db.all(&sql, params_from_iter(after), |row| {
        let place = (1..row.as_ref().column_count()).map(|index| row.get(index));
        Ok((row.get::<_, i64>(0)?, row.scope(1)?, place.collect::<Result<Vec<_>, _>>()?))
    })?;
    let select = format!("SELECT {column} FROM {table} WHERE rowid = ?");
    let update = format!("UPDATE {table} SET {column} = ? WHERE rowid = ?");
    let mut changed = 0;
    for (rowid, scope, _) in &rows {
        let old: Vec<u8> = db.one(&select, [rowid], |row| row.get(0))?.unwrap_or_default();
        if let Some(new) = rewrite(scope, &old)? {
            changed += db.run(&update, (new, rowid))?;
        }
    }
    Ok((changed as u64, rows.pop().map(|(.., place)| place)))
}

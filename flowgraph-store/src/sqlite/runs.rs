use super::db::{Columns, Db, Json, Word, int};
use super::{SqliteStore, artifacts, leases, pruning, requests};
use crate::json::check_depth;
use crate::{
    Commit, Inbox, Lease, RunFilter, RunStatus, RunStore, RunSummary, Settled, StoreError,
    StoredRequest,
};
use flowgraph::{Text, Timestamp, Value};
use rusqlite::Row;
use std::time::Duration;

const SUMMARIES: &str =
    "SELECT id, flow, status, started, updated, wake_at, records, remote FROM runs";

#[async_trait::async_trait]
impl RunStore for SqliteStore {
    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        let (run, token) = (Text::from(run), Text::from(Lease::new_token()));
        let lease = Lease::new(&run, &token);
        let free = self.shared.writer.later(move |db| leases::free(db, &run, &token));
        // It is armed in the job, so that it is freed even if this future has been dropped.
        self.writing(move |db| {
            leases::take(db, lease.run(), lease.token(), ttl).map(|()| lease.on_drop(free))
        })
        .await
    }

    async fn release(&self, lease: Lease) -> Result<(), StoreError> {
        let (run, token) = names(&lease);
        self.writing(move |db| leases::free(db, &run, &token)).await.map(|()| lease.freed())
    }

    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError> {
        commit.check()?;
        let (run, token) = names(lease);
        self.writing(move |db| {
            leases::renew(db, &run, &token)?;
            append(db, &run, expected, &commit)?;
            requests::apply(db, &run, &commit)
        })
        .await
    }

    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError> {
        let (run, token) = names(lease);
        let read =
            move |db: &Db| Ok((leases::check(db, &run, &token)?, requests::inbox(db, &run)?));
        let (stale, inbox) = self.reading(read).await?;
        if stale.is_some() {
            let (run, token) = names(lease);
            self.writing(move |db| leases::renew(db, &run, &token)).await?;
        }
        Ok(inbox)
    }

    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError> {
        let run = run.to_owned();
        self.reading(move |db| {
            let sql = "SELECT record FROM journal WHERE run = ? ORDER BY seq";
            Ok((find(db, &run)?, db.all(sql, [&run], |row| row.get(0))?))
        })
        .await
    }

    async fn run(&self, run: &str) -> Result<RunSummary, StoreError> {
        let run = run.to_owned();
        self.reading(move |db| find(db, &run)).await
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError> {
        check_depth(&answer)?;
        let (run, request) = (run.to_owned(), request.to_owned());
        self.writing(move |db| requests::settle(db, &run, &request, &answer)).await
    }

    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError> {
        check_depth(&letter)?;
        let run = run.to_owned();
        self.writing(move |db| {
            if find(db, &run)?.status.is_final() {
                return Ok(None);
            }
            let sql = "INSERT INTO letters (run, letter) VALUES (?, ?) RETURNING number";
            db.one(sql, (&run, Json(&letter)), |row| row.count(0))
        })
        .await
    }

    async fn request_cancel(&self, run: &str) -> Result<(), StoreError> {
        let run = run.to_owned();
        self.writing(move |db| {
            if !find(db, &run)?.status.has_ended() {
                db.run("UPDATE runs SET cancel = 1 WHERE id = ?", [&run])?;
            }
            Ok(())
        })
        .await
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        let filter = filter.clone();
        self.reading(move |db| list(db, &filter)).await
    }

    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError> {
        let (run, request) = (run.to_owned(), request.to_owned());
        self.reading(move |db| requests::one(db, &run, &request)).await
    }

    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
        let run = run.map(str::to_owned);
        self.reading(move |db| requests::unanswered(db, run.as_deref())).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
        // A lease that has just been dropped is still in the writer's queue.
        self.shared.writer.flush().await?;
        let sql = "SELECT id FROM runs WHERE status IN ('running', 'waiting') AND NOT remote AND (
                status = 'running' OR cancel OR wake_at <= ? OR EXISTS (
                    SELECT 1 FROM requests INDEXED BY requests_open
                    WHERE run = runs.id AND open AND answered IS NOT NULL
                ) OR EXISTS (SELECT 1 FROM letters WHERE run = runs.id)
            ) ORDER BY updated, id";
        self.reading(move |db| undriven(db, sql, now, limit)).await
    }

    async fn prune(&self, ended_before: Timestamp) -> Result<u64, StoreError> {
        let delete = move |db: &Db| {
            leases::sweep(db)?;
            let sql =
                "SELECT id FROM runs WHERE status NOT IN ('running', 'waiting') AND updated < ?";
            let ended = undriven(db, sql, ended_before, usize::MAX)?;
            artifacts::note_pruned(db, &ended)?;
            for run in ended.iter().map(Text::as_str) {
                db.run("DELETE FROM journal WHERE run = ?", [run])?;
                db.run("DELETE FROM requests WHERE run = ?", [run])?;
                db.run("DELETE FROM letters WHERE run = ?", [run])?;
                db.run("DELETE FROM leases WHERE run = ?", [run])?;
                db.run("DELETE FROM runs WHERE id = ?", [run])?;
            }
            artifacts::delete_unused(db)?;
            Ok(ended.len() as u64)
        };
        self.shared.writer.alone(move |db| pruning::prune(db, delete)).await
    }
}

fn names(lease: &Lease) -> (String, String) {
    (lease.run().to_owned(), lease.token().to_owned())
}

fn append(db: &Db, run: &str, expected: u64, commit: &Commit) -> Result<(), StoreError> {
    let sql = "SELECT records, status FROM runs WHERE id = ?";
    let stored =
        db.one(sql, [run], |row| Ok((row.count(0)?, row.get::<_, Word<RunStatus>>(1)?.0)))?;
    let records = stored.map_or(0, |(records, _)| records);
    if records != expected {
        return Err(StoreError::Sequence(records));
    }
    let (at, wake_at) = (commit.at.as_micros(), commit.wake_at.map(Timestamp::as_micros));
    let total = int(records + commit.records.len() as u64);
    if let Some((_, status)) = stored {
        let sql = "UPDATE runs SET updated = ?, wake_at = ?, records = ? WHERE id = ?";
        db.run(sql, (at, wake_at, total, run))?;
        // Setting the status rewrites a page of its index, even when it stays the same.
        if status != commit.status {
            let sql = "UPDATE runs SET status = ?, cancel = cancel AND NOT ? WHERE id = ?";
            db.run(sql, (Word(commit.status), commit.status.has_ended(), run))?;
        }
    } else {
        let row =
            (run, commit.flow.as_str(), Word(commit.status), at, wake_at, total, commit.remote);
        db.run("INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, 0, ?7)", row)?;
    }
    for (seq, record) in (records..).zip(&commit.records) {
        db.run("INSERT INTO journal VALUES (?, ?, ?)", (run, int(seq), record))?;
    }
    Ok(())
}

fn summary(row: &Row) -> rusqlite::Result<RunSummary> {
    Ok(RunSummary {
        id: row.text(0)?,
        flow: row.text(1)?,
        status: row.get::<_, Word<_>>(2)?.0,
        started: row.time(3)?,
        updated: row.time(4)?,
        wake_at: row.get::<_, Option<_>>(5)?.map(Timestamp::from_micros),
        records: row.count(6)?,
        remote: row.get(7)?,
    })
}

fn find(db: &Db, run: &str) -> Result<RunSummary, StoreError> {
    let found = db.one(&format!("{SUMMARIES} WHERE id = ?"), [run], summary)?;
    found.ok_or_else(|| StoreError::missing("run", run))
}

fn list(db: &Db, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
    let (flow, status) = (filter.flow.as_deref(), filter.status.map(Word));
    let (started, id) = filter.after.as_ref().map(|(at, id)| (at.as_micros(), id.as_str())).unzip();
    // A condition that is left out, and not made optional, lets SQLite choose the index.
    let sql = format!(
        "{SUMMARIES} WHERE {} AND {} AND {} ORDER BY started DESC, id DESC LIMIT ?5",
        flow.map_or("1", |_| "flow = ?1"),
        status.as_ref().map_or("1", |_| "status = ?2"),
        id.map_or("1", |_| "(started, id) < (?3, ?4)"),
    );
    db.all(&sql, (flow, status, started, id, int(filter.page_size())), summary)
}

/// The first of the runs that `sql` selects at a time that no one drives.
fn undriven(db: &Db, sql: &str, time: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
    let runs = db.all(sql, [time.as_micros()], |row| row.text(0))?.into_iter();
    let free = |run: Text| leases::is_driven(db, &run).map(|driven| (!driven).then_some(run));
    runs.map(free).filter_map(Result::transpose).take(limit).collect()
}

use super::db::{Columns, Db, int};
use super::{Sqlite, blobs, leases, reminders, requests};
use crate::backend::{
    Append, Journal, Name, Payload, RawInbox, RawRequest, RawSettled, Runs, SharedPart, Stored,
};
use crate::json::word;
use crate::{Lease, RunFilter, RunStatus, RunSummary, Snapshot, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use rusqlite::Row;
use std::collections::BTreeSet;
use std::time::Duration;

const SUMMARIES: &str = "SELECT id, flow, flow_version, status, error_code, started, updated, wake_at, records, remote FROM runs";

#[async_trait::async_trait]
impl Runs for Sqlite {
    async fn acquire(&self, scope: &Scope, run: &str, ttl: Duration) -> Stored<Lease> {
        let (own, run, token) = (scope.clone(), Text::from(run), Text::from(Lease::new_token()));
        let lease = Lease::new(&run, &token);
        let free = self.writer.later(move |db| leases::free(db, own.as_str(), &run, &token));
        // It is armed in the job, so that it is freed even if this future has been dropped.
        self.writing(scope, move |db, scope| {
            let is_taken = leases::take(db, scope, lease.run(), lease.token(), ttl)?;
            Ok(is_taken.then(|| lease.on_drop(free)))
        })
        .await?
        .ok_or(StoreError::Leased)
    }

    async fn release(&self, scope: &Scope, lease: Lease) -> Stored<()> {
        let (run, token) = names(&lease);
        self.writing(scope, move |db, scope| leases::free(db, scope, &run, &token)).await?;
        lease.freed();
        Ok(())
    }

    async fn append(&self, scope: &Scope, lease: &Lease, append: Append) -> Stored<()> {
        let (run, token) = names(lease);
        self.writing(scope, move |db, scope| {
            leases::renew(db, scope, &run, &token)?;
            write_run(db, scope, &run, &append)?;
            write_journal(db, scope, &run, &append)?;
            requests::apply(db, scope, &run, &append)?;
            reminders::apply(db, scope, &run, &append)?;
            match append.status {
                RunStatus::Waiting => requests::update_due(db, scope, &run),
                _ => Ok(()),
            }
        })
        .await
    }

    async fn inbox(&self, scope: &Scope, lease: &Lease) -> Stored<RawInbox> {
        let (run, token) = names(lease);
        let read = move |db: &Db, scope: &str| {
            Ok((leases::check(db, scope, &run, &token)?, requests::inbox(db, scope, &run)?))
        };
        let (stale, inbox) = self.reading(scope, read).await?;
        if stale.is_some() {
            let (run, token) = names(lease);
            self.writing(scope, move |db, scope| leases::renew(db, scope, &run, &token)).await?;
        }
        Ok(inbox)
    }

    async fn journal(&self, scope: &Scope, run: &str, from_snapshot: bool) -> Stored<Journal> {
        let run = Text::from(run);
        self.reading(scope, move |db, scope| read_journal(db, scope, &run, from_snapshot)).await
    }

    async fn summary(&self, scope: &Scope, run: &str) -> Stored<RunSummary> {
        let run = Text::from(run);
        self.reading(scope, move |db, scope| find(db, scope, &run)).await
    }

    async fn summaries(&self, scope: &Scope, filter: &RunFilter) -> Stored<Vec<RunSummary>> {
        let filter = filter.clone();
        self.reading(scope, move |db, scope| list(db, scope, &filter)).await
    }

    async fn settle(
        &self,
        scope: &Scope,
        run: &str,
        request: &str,
        ahead: Option<Vec<u8>>,
        answer: Payload,
    ) -> Stored<RawSettled> {
        let (run, request) = (Text::from(run), Text::from(request));
        self.writing(scope, move |db, scope| {
            requests::settle(db, scope, &run, &request, ahead.as_deref(), &answer)
        })
        .await
    }

    async fn post(&self, scope: &Scope, run: &str, letter: Payload) -> Stored<Option<u64>> {
        let run = Text::from(run);
        self.writing(scope, move |db, scope| match find(db, scope, &run)?.status.is_final() {
            true => Ok(None),
            false => requests::post(db, scope, &run, &letter),
        })
        .await
    }

    async fn request_cancel(&self, scope: &Scope, run: &str) -> Stored<()> {
        let run = Text::from(run);
        self.writing(scope, move |db, scope| {
            if !find(db, scope, &run)?.status.has_ended() {
                db.run("UPDATE runs SET cancel = 1 WHERE scope = ? AND id = ?", [scope, &run])?;
            }
            requests::update_due(db, scope, &run)
        })
        .await
    }

    async fn request(&self, scope: &Scope, run: &str, request: &str) -> Stored<RawRequest> {
        let (run, request) = (Text::from(run), Text::from(request));
        self.reading(scope, move |db, scope| requests::one(db, scope, &run, &request)).await
    }

    async fn open_requests(
        &self,
        scope: &Scope,
        run: Option<&str>,
        after: u64,
        limit: usize,
    ) -> Stored<Vec<RawRequest>> {
        let run = run.map(Text::from);
        self.reading(scope, move |db, scope| {
            requests::unanswered(db, scope, run.as_deref(), after, limit)
        })
        .await
    }

    async fn is_open(&self, scope: &Scope, run: &str, request: &str) -> Stored<bool> {
        let (run, request) = (Text::from(run), Text::from(request));
        self.reading(scope, move |db, scope| requests::is_open(db, scope, &run, &request)).await
    }

    async fn open_waits(&self, scope: &Scope, event: Name) -> Stored<Vec<RawRequest>> {
        self.reading(scope, move |db, scope| requests::waits(db, scope, event)).await
    }

    async fn due(&self, scope: &Scope, now: Timestamp, limit: usize) -> Stored<Vec<Text>> {
        // A lease that has just been dropped is still in the writer's queue.
        self.writer.flush().await?;
        let sql = "SELECT id, updated FROM runs INDEXED BY runs_by_status
                WHERE status = 'running' AND scope = ?1 AND NOT remote
            UNION ALL SELECT id, updated FROM runs INDEXED BY runs_due_in_scope WHERE scope = ?1 AND due_at <= ?2
            ORDER BY updated, id";
        self.reading(scope, move |db, scope| {
            let ready = db.all(sql, (scope, now.as_micros()), |row| row.text(0))?;
            leases::undriven(db, scope, ready, limit)
        })
        .await
    }

    async fn scopes_with_due_runs(&self, now: Timestamp) -> Stored<Vec<Scope>> {
        self.writer.flush().await?;
        let sql = "SELECT scope, id FROM runs INDEXED BY runs_by_status WHERE status = 'running' AND NOT remote
            UNION ALL SELECT scope, id FROM runs INDEXED BY runs_due WHERE due_at <= ?";
        self.reading_all(move |db| {
            let mut scopes = BTreeSet::new();
            for (scope, run) in
                db.all(sql, [now.as_micros()], |row| Ok((row.scope(0)?, row.text(1)?)))?
            {
                if !scopes.contains(&scope) && !leases::is_driven(db, scope.as_str(), &run)? {
                    scopes.insert(scope);
                }
            }
            Ok(scopes.into_iter().collect())
        })
        .await
    }
}

fn names(lease: &Lease) -> (Text, Text) {
    (lease.run().into(), lease.token().into())
}

/// Creates or updates the run's own row.
fn write_run(db: &Db, scope: &str, run: &str, append: &Append) -> Stored<()> {
    let sql = "SELECT records, status FROM runs WHERE scope = ? AND id = ?";
    let stored = db.one(sql, [scope, run], |row| Ok((row.count(0)?, row.word::<RunStatus>(1)?)))?;
    let records = stored.map_or(0, |(records, _)| records);
    if records != append.expected {
        return Err(StoreError::Sequence(records));
    }
    let (at, wake_at) = (append.at.as_micros(), append.wake_at.map(Timestamp::as_micros));
    let (total, code) = (int(records + append.records.len() as u64), append.error_code.as_deref());
    let Some((_, status)) = stored else {
        let sql =
            "INSERT INTO runs (scope, id, flow, flow_version, status, error_code, started, updated,
            wake_at, records, remote) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7, ?8, ?9, ?10)";
        let (flow, version) = (append.flow.as_str(), append.flow_version.map(int));
        let status = word(&append.status)?;
        let row = (scope, run, flow, version, status, code, at, wake_at, total, append.remote);
        return db.run(sql, row).map(drop);
    };
    let sql = "UPDATE runs SET updated = ?, wake_at = ?, records = ? WHERE scope = ? AND id = ?";
    db.run(sql, (at, wake_at, total, scope, run))?;
    // Setting the status rewrites a page of its index, even when it stays the same.
    if status != append.status || code.is_some() || append.cancel_read {
        let sql =
            "UPDATE runs SET status = ?, error_code = ?, cancel = cancel AND NOT ?, due_at = NULL
            WHERE scope = ? AND id = ?";
        let forgets_cancel = append.status.has_ended() || append.cancel_read;
        db.run(sql, (word(&append.status)?, code, forgets_cancel, scope, run))?;
    }
    Ok(())
}

fn write_journal(db: &Db, scope: &str, run: &str, append: &Append) -> Stored<()> {
    if let Some(SharedPart { name, offset, bytes }) = &append.shared {
        let sql = "UPDATE runs SET graph = ?, graph_at = ? WHERE scope = ? AND id = ?";
        db.run(sql, (name, int(*offset), scope, run))?;
        let sql = "INSERT INTO graphs SELECT scope, flow, graph, ?3 FROM runs WHERE scope = ?1 AND id = ?2
            AND NOT EXISTS (SELECT 1 FROM graphs WHERE scope = ?1 AND flow = runs.flow AND name = graph)";
        db.run(sql, (scope, run, bytes))?;
    }
    for (seq, record) in (append.expected..).zip(&append.records) {
        db.run("INSERT INTO journal VALUES (?, ?, ?, ?)", (scope, run, int(seq), record))?;
    }
    if let Some(bytes) = &append.snapshot {
        let records = int(append.expected + append.records.len() as u64);
        db.run("REPLACE INTO snapshots VALUES (?, ?, ?, ?)", (scope, run, records, bytes))?;
    }
    blobs::mention(db, scope, ("runs", run.as_bytes()), &append.given, true)?;
    blobs::mention(db, scope, ("runs", run.as_bytes()), &append.mentions, false)
}

fn read_journal(db: &Db, scope: &str, run: &str, from_snapshot: bool) -> Stored<Journal> {
    let summary = find(db, scope, run)?;
    let sql = "SELECT records, bytes FROM snapshots WHERE scope = ? AND run = ? AND ?";
    let read = |row: &Row| Ok(Snapshot { records: row.count(0)?, bytes: row.get(1)? });
    let snapshot = db.one(sql, (scope, run, from_snapshot), read)?;
    let first = int(snapshot.as_ref().map_or(0, |snapshot| snapshot.records));
    let sql = "SELECT record FROM journal WHERE scope = ? AND run = ? AND seq >= ? ORDER BY seq";
    let records = db.all(sql, (scope, run, first), |row| row.get(0))?;
    let sql = "SELECT name, graph_at, bytes FROM runs CROSS JOIN graphs USING (scope, flow)
        WHERE scope = ? AND id = ? AND name = graph AND ? = 0";
    let read =
        |row: &Row| Ok(SharedPart { name: row.get(0)?, offset: row.count(1)?, bytes: row.get(2)? });
    Ok(Journal { summary, snapshot, records, shared: db.one(sql, (scope, run, first), read)? })
}

fn read_summary(row: &Row) -> rusqlite::Result<RunSummary> {
    Ok(RunSummary {
        id: row.text(0)?,
        flow: row.text(1)?,
        flow_version: row.get::<_, Option<i64>>(2)?.map(i64::unsigned_abs),
        status: row.word(3)?,
        error_code: row.get::<_, Option<String>>(4)?.map(Text::from),
        started: row.time(5)?,
        updated: row.time(6)?,
        wake_at: row.get::<_, Option<_>>(7)?.map(Timestamp::from_micros),
        records: row.count(8)?,
        remote: row.get(9)?,
    })
}

pub(super) fn summary(db: &Db, scope: &str, run: &str) -> Stored<Option<RunSummary>> {
    db.one(&format!("{SUMMARIES} WHERE scope = ? AND id = ?"), [scope, run], read_summary)
}

fn find(db: &Db, scope: &str, run: &str) -> Stored<RunSummary> {
    summary(db, scope, run)?.ok_or_else(|| StoreError::missing("run", run))
}

fn list(db: &Db, scope: &str, filter: &RunFilter) -> Stored<Vec<RunSummary>> {
    let (flow, code) = (filter.flow.as_deref(), filter.error_code.as_deref());
    let (version, status) =
        (filter.flow_version.map(int), filter.status.as_ref().map(word).transpose()?);
    let (since, before) =
        (filter.since.map(Timestamp::as_micros), filter.before.map(Timestamp::as_micros));
    let (started, id) = filter.after.as_ref().map(|(at, id)| (at.as_micros(), id.as_str())).unzip();
    let index = match (&status, flow) {
        (Some(_), None) => "runs_by_status",
        (Some(_), Some(_)) if filter.status != Some(RunStatus::Completed) => "runs_by_status",
        (_, Some(_)) => "runs_by_flow",
        (None, None) => "runs_by_start",
    };
    // A condition that is left out, and not made optional, can use the index.
    let conditions = [
        flow.map(|_| "flow = ?2"),
        version.map(|_| "flow_version = ?3"),
        status.as_ref().map(|_| "status = ?4"),
        code.map(|_| "error_code = ?5"),
        since.map(|_| "started >= ?6"),
        before.map(|_| "started < ?7"),
        id.map(|_| "(started, id) < (?8, ?9)"),
    ];
    let conditions: String =
        conditions.into_iter().flatten().flat_map(|it| [" AND ", it]).collect();
    let sql = format!(
        "{SUMMARIES} INDEXED BY {index} WHERE scope = ?1{conditions} ORDER BY started DESC, id DESC LIMIT ?10"
    );
    let limit = int(filter.page_size());
    db.all(
        &sql,
        (scope, flow, version, status, code, since, before, started, id, limit),
        read_summary,
    )
}

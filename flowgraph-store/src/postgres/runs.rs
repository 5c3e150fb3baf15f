use super::Postgres;
use super::exchange::Transaction;
use super::statement::{Array, Columns, Rows, Statement, sql};
use crate::backend::{
    Append, Journal, Name, Payload, RawInbox, RawRequest, RawSettled, Runs, SharedPart, Stored,
};
use crate::json::word;
use crate::{Lease, RunFilter, RunSummary, Snapshot, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use std::time::Duration;
use tokio_postgres::Row;

const SUMMARIES: &str = "SELECT id, flow, flow_version, status, error_code, started, updated, wake_at, records, remote FROM flowgraph.runs";
const REQUESTS: &str = "SELECT number, run, request, answer FROM flowgraph.requests";
/// The runs that can go on at `$1`, of any scope.
const DUE: &str = "FROM flowgraph.runs WHERE (status = 'running' AND NOT remote OR due_at <= $1)
    AND NOT flowgraph.is_driven(scope, id)";

#[async_trait::async_trait]
impl Runs for Postgres {
    async fn acquire(&self, scope: &Scope, run: &str, ttl: Duration) -> Stored<Lease> {
        self.take_lease(scope, run, ttl).await
    }

    async fn release(&self, scope: &Scope, lease: Lease) -> Stored<()> {
        self.shared.free_lease(scope, lease.run(), lease.token()).await.map(|()| lease.freed())
    }

    async fn append(&self, scope: &Scope, lease: &Lease, append: Append) -> Stored<()> {
        let expected = append.expected;
        let statement = append_statement(scope, lease, append)?;
        let rows = self.shared.write_run(scope, lease.run(), statement).await?;
        match rows.only()?.at::<Option<i64>>(0)?.map(i64::unsigned_abs) {
            None => Err(StoreError::LeaseLost),
            Some(known) if known != expected => Err(StoreError::Sequence(known)),
            Some(_) => Ok(()),
        }
    }

    async fn inbox(&self, scope: &Scope, lease: &Lease) -> Stored<RawInbox> {
        // One statement, so that all is of one moment.
        let sql = "SELECT 0 AS part, (SELECT count(*) FROM flowgraph.runs WHERE scope = $1 AND id = $2 AND cancel) AS place,
                '', ''::bytea
            FROM flowgraph.leases, flowgraph.renew($1, $2, $3) WHERE scope = $1 AND run = $2 AND token = $3
            UNION ALL SELECT 1, answered, id, answer FROM flowgraph.requests
                WHERE scope = $1 AND run = $2 AND open AND answered IS NOT NULL
            UNION ALL SELECT 2, number, '', letter FROM flowgraph.letters WHERE scope = $1 AND run = $2
            ORDER BY part, place";
        let rows = self.write(sql!(sql, scope, lease.run(), lease.token())).await?;
        let read = |row: &Row| Ok((row.at::<i32>(0)?, row.count(1)?, row.text(2)?, row.at(3)?));
        let mut rows = rows.all(read)?.into_iter();
        let Some((0, cancels, ..)) = rows.next() else { return Err(StoreError::LeaseLost) };
        let mut inbox = RawInbox { cancel: cancels > 0, ..RawInbox::default() };
        for (part, number, id, bytes) in rows {
            if part == 1 {
                inbox.answers.push((id, bytes))
            } else {
                inbox.letters.push((number, bytes))
            }
        }
        Ok(inbox)
    }

    async fn journal(&self, scope: &Scope, run: &str, from_snapshot: bool) -> Stored<Journal> {
        let snapshot = "FROM flowgraph.snapshots WHERE scope = $1 AND run = $2 AND $3";
        let first = format!("coalesce((SELECT records {snapshot}), 0)");
        let with = |sql: String| sql!(sql, scope, run, from_snapshot);
        let statements = [
            summary_statement(scope, run),
            with(format!("SELECT records, bytes {snapshot}")),
            with(format!(
                "SELECT record FROM flowgraph.journal WHERE scope = $1 AND run = $2 AND seq >= {first} ORDER BY seq"
            )),
            with(format!(
                "SELECT name, graph_at, bytes FROM flowgraph.runs JOIN flowgraph.graphs USING (scope, flow)
                WHERE scope = $1 AND id = $2 AND name = graph AND {first} = 0"
            )),
        ];
        let [summary, snapshot, records, shared] =
            self.transact_each(Transaction::Reading, statements).await?;
        Ok(Journal {
            summary: found(&summary, run)?,
            snapshot: snapshot
                .first(|row| Ok(Snapshot { records: row.count(0)?, bytes: row.at(1)? }))?,
            records: records.all(|row| row.at(0))?,
            shared: shared.first(|row| {
                Ok(SharedPart { name: row.name(0)?, offset: row.count(1)?, bytes: row.at(2)? })
            })?,
        })
    }

    async fn summary(&self, scope: &Scope, run: &str) -> Stored<RunSummary> {
        found(&self.read(summary_statement(scope, run)).await?, run)
    }

    async fn summaries(&self, scope: &Scope, filter: &RunFilter) -> Stored<Vec<RunSummary>> {
        // The plan is made for the values, so a condition on a null is gone before an index is chosen.
        let sql = format!(
            "{SUMMARIES} WHERE scope = $1 AND ($2 IS NULL OR flow = $2) AND ($3 IS NULL OR flow_version = $3)
            AND ($4 IS NULL OR status = $4) AND ($5 IS NULL OR error_code = $5)
            AND ($6 IS NULL OR started >= $6) AND ($7 IS NULL OR started < $7)
            AND ($8 IS NULL OR (started, id) < ($8, $9)) ORDER BY started DESC, id DESC LIMIT $10"
        );
        let status = filter.status.as_ref().map(word).transpose()?;
        let (started, id) = filter.after.as_ref().map(|(at, id)| (*at, id)).unzip();
        let statement = sql!(
            sql,
            scope,
            filter.flow.as_ref(),
            filter.flow_version,
            status.as_deref(),
            filter.error_code.as_ref(),
            filter.since,
            filter.before,
            started,
            id,
            filter.page_size(),
        );
        self.read(statement).await?.all(read_summary)
    }

    async fn settle(
        &self,
        scope: &Scope,
        run: &str,
        request: &str,
        ahead: Option<Vec<u8>>,
        Payload { bytes, mentions }: Payload,
    ) -> Stored<RawSettled> {
        let sql = "SELECT outcome, earlier FROM flowgraph.settle($1, $2, $3, $4, $5, $6)";
        let rows =
            self.write(sql!(sql, scope, run, request, ahead, bytes, Array(mentions))).await?;
        match rows.only()?.at(0)? {
            Some("won") => Ok(RawSettled::Won),
            Some("lost") => Ok(RawSettled::Lost(rows.only()?.at(1)?)),
            Some(_) => Ok(RawSettled::Closed),
            None => Err(StoreError::missing_request(run, request)),
        }
    }

    async fn post(&self, scope: &Scope, run: &str, letter: Payload) -> Stored<Option<u64>> {
        let post = sql!(
            "SELECT flowgraph.post($1, $2, $3, $4)",
            scope,
            run,
            letter.bytes,
            Array(letter.mentions)
        );
        let number: Option<i64> = self.write(post).await?.only()?.at(0)?;
        let number = number.ok_or_else(|| StoreError::missing("run", run))?;
        Ok((number > 0).then_some(number.unsigned_abs()))
    }

    async fn request_cancel(&self, scope: &Scope, run: &str) -> Stored<()> {
        let sql = "UPDATE flowgraph.runs SET cancel = status IN ('running', 'waiting')
            WHERE scope = $1 AND id = $2 RETURNING true";
        let statements =
            [sql!(sql, scope, run), sql!("SELECT flowgraph.update_due($1, $2)", scope, run)];
        let [marked, _] = self.transact_each(Transaction::Writing, statements).await?;
        marked.first(|_| Ok(()))?.ok_or_else(|| StoreError::missing("run", run))
    }

    async fn request(&self, scope: &Scope, run: &str, request: &str) -> Stored<RawRequest> {
        let sql = format!("{REQUESTS} WHERE scope = $1 AND run = $2 AND id = $3");
        let found = self.read(sql!(sql, scope, run, request)).await?.first(read_request)?;
        found.ok_or_else(|| StoreError::missing_request(run, request))
    }

    async fn open_requests(
        &self,
        scope: &Scope,
        run: Option<&str>,
        after: u64,
        limit: usize,
    ) -> Stored<Vec<RawRequest>> {
        let sql = format!(
            "{REQUESTS} WHERE scope = $1 AND ($2 IS NULL OR run = $2) AND open AND answered IS NULL
            AND number > $3 ORDER BY number LIMIT $4"
        );
        self.read(sql!(sql, scope, run, after, limit)).await?.all(read_request)
    }

    async fn is_open(&self, scope: &Scope, run: &str, request: &str) -> Stored<bool> {
        let sql = "SELECT open AND answered IS NULL FROM flowgraph.requests WHERE scope = $1 AND run = $2 AND id = $3";
        Ok(self.read(sql!(sql, scope, run, request)).await?.first(|row| row.at(0))? == Some(true))
    }

    async fn open_waits(&self, scope: &Scope, event: Name) -> Stored<Vec<RawRequest>> {
        let sql = format!(
            "{REQUESTS} WHERE scope = $1 AND event IN ($2, '') AND open AND answered IS NULL ORDER BY number"
        );
        self.read(sql!(sql, scope, event)).await?.all(read_request)
    }

    async fn due(&self, scope: &Scope, now: Timestamp, limit: usize) -> Stored<Vec<Text>> {
        self.shared.free_dropped().await?;
        let sql = format!("SELECT id {DUE} AND scope = $2 ORDER BY updated, id LIMIT $3");
        self.read(sql!(sql, now, scope, limit)).await?.all(|row| row.text(0))
    }

    async fn scopes_with_due_runs(&self, now: Timestamp) -> Stored<Vec<Scope>> {
        self.shared.free_dropped().await?;
        self.read(sql!(format!("SELECT DISTINCT scope {DUE}"), now)).await?.all(|row| row.scope(0))
    }
}

fn append_statement(scope: &Scope, lease: &Lease, append: Append) -> Stored<Statement> {
    let (opened, asked, events): (Vec<_>, Vec<_>, Vec<_>) =
        append.opened.into_iter().map(|it| (it.id, it.bytes, it.event)).collect();
    let reminders = &append.reminders;
    let topics = reminders.iter().map(|it| word(&it.topic)).collect::<Stored<Vec<_>>>()?;
    let (shared_name, shared_at) = append.shared.as_ref().map(|it| (it.name, it.offset)).unzip();
    // No journal is that long, and the function adds to the number.
    let expected = append.expected.min(1 << 62);
    Ok(sql!(
        "SELECT flowgraph.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22,
            $23, $24, $25, $26, $27)",
        scope,
        lease.run(),
        lease.token(),
        expected,
        Array(append.records),
        word(&append.status)?.as_str(),
        append.error_code.as_ref(),
        append.at,
        append.wake_at,
        &append.flow,
        append.flow_version,
        append.remote,
        shared_name,
        shared_at,
        append.shared.map(|it| it.bytes),
        Array(&opened),
        Array(asked),
        Array(&append.closed),
        Array(append.letters_read),
        append.snapshot,
        Array(append.given),
        Array(append.mentions),
        Array(events),
        Array(topics.iter().map(|it| it.as_str())),
        Array(reminders.iter().map(|it| &it.key)),
        Array(reminders.iter().map(|it| &it.request)),
        append.cancel_read,
    ))
}

fn summary_statement(scope: &Scope, run: &str) -> Statement {
    sql!(format!("{SUMMARIES} WHERE scope = $1 AND id = $2"), scope, run)
}

fn found(rows: &Rows, run: &str) -> Stored<RunSummary> {
    rows.first(read_summary)?.ok_or_else(|| StoreError::missing("run", run))
}

fn read_summary(row: &Row) -> Stored<RunSummary> {
    Ok(RunSummary {
        id: row.text(0)?,
        flow: row.text(1)?,
        flow_version: row.at::<Option<i64>>(2)?.map(i64::unsigned_abs),
        status: row.word(3)?,
        error_code: row.text_or_null(4)?,
        started: row.time(5)?,
        updated: row.time(6)?,
        wake_at: row.time_or_null(7)?,
        records: row.count(8)?,
        remote: row.at(9)?,
    })
}

fn read_request(row: &Row) -> Stored<RawRequest> {
    Ok(RawRequest {
        number: row.count(0)?,
        run: row.text(1)?,
        request: row.at(2)?,
        answer: row.at(3)?,
    })
}

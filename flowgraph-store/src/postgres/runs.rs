use super::PostgresStore;
use super::db::{Columns, Db, int, key, to_json, word};
use crate::json::check_depth;
use crate::{
    Commit, Inbox, Lease, RunFilter, RunStore, RunSummary, Settled, StoreError, StoredRequest,
};
use flowgraph::{Text, Timestamp, Value};
use std::time::Duration;
use tokio_postgres::Row;

const SUMMARIES: &str =
    "SELECT id, flow, status, started, updated, wake_at, records, remote FROM runs";
const REQUESTS: &str = "SELECT run, request, form, answer FROM requests";

#[async_trait::async_trait]
impl RunStore for PostgresStore {
    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        self.take_lease(run, ttl).await
    }

    async fn release(&self, lease: Lease) -> Result<(), StoreError> {
        self.with(|db| async move {
            db.run(
                "DELETE FROM leases WHERE run = $1 AND token = $2",
                &[&key(lease.run()), &lease.token()],
            )
            .await
            .map(|_| lease.freed())
        })
        .await
    }

    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError> {
        commit.check()?;
        let (run, token) = (key(lease.run()), lease.token().to_owned());
        self.with(move |db| async move {
            let (mut opened, mut asked, mut forms) = (Vec::new(), Vec::new(), Vec::new());
            for (request, form) in &commit.opened {
                opened.push(key(request.id()));
                asked.push(to_json(request)?);
                forms.push(to_json(form)?);
            }
            let closed = Vec::from_iter(commit.closed.iter().map(|id| key(id)));
            let read = Vec::from_iter(commit.letters_read.iter().copied().map(int));
            let (flow, status, has_ended) =
                (key(&commit.flow), word(&commit.status)?, commit.status.has_ended());
            let (at, wake_at) = (commit.at.as_micros(), commit.wake_at.map(Timestamp::as_micros));
            let sql =
                "SELECT append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)";
            let params: [&(dyn tokio_postgres::types::ToSql + Sync); 15] = [
                &run,
                &token,
                &int(expected),
                &flow,
                &status,
                &has_ended,
                &at,
                &wake_at,
                &commit.records,
                &opened,
                &asked,
                &forms,
                &closed,
                &read,
                &commit.remote,
            ];
            match db.one(sql, &params, |row| row.at::<Option<i64>>(0)).await?.flatten() {
                None => Err(StoreError::LeaseLost),
                Some(known) if known != int(expected) => {
                    Err(StoreError::Sequence(known.unsigned_abs()))
                }
                Some(_) => Ok(()),
            }
        })
        .await
    }

    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError> {
        let (run, token, shared) =
            (key(lease.run()), lease.token().to_owned(), self.shared.clone());
        self.with(|db| async move {
            shared.holder.enlist().await?;
            // One statement, so that all is of one moment.
            let sql = "SELECT 0 AS part, 0::bigint AS place, '', coalesce((SELECT cancel FROM runs WHERE id = $1), false)::text
                    FROM leases, renew($1, $2) WHERE run = $1 AND token = $2
                UNION ALL SELECT 1, answered, id, answer FROM requests WHERE run = $1 AND open AND answered IS NOT NULL
                UNION ALL SELECT 2, number, '', letter FROM letters WHERE run = $1
                ORDER BY part, place";
            let read = |row: &Row| Ok((row.at::<i32>(0)?, row.count(1)?, row.text(2)?, row.json::<Value>(3)?));
            let (mut rows, mut inbox) = (db.all(sql, &[&run, &token], read).await?.into_iter(), Inbox::default());
            inbox.cancel = rows.next().filter(|row| row.0 == 0).ok_or(StoreError::LeaseLost)?.3 == true;
            for (part, number, id, value) in rows {
                if part == 1 { inbox.answers.push((id, value)) } else { inbox.letters.push((number, value)) }
            }
            Ok(inbox)
        })
        .await
    }

    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError> {
        let run = run.to_owned();
        self.with(|mut db| async move {
            db.begin("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ").await?;
            let sql = "SELECT record FROM journal WHERE run = $1 ORDER BY seq";
            let loaded =
                (find(&db, &run, "").await?, db.all(sql, &[&key(&run)], |row| row.at(0)).await?);
            db.commit().await.map(|()| loaded)
        })
        .await
    }

    async fn run(&self, run: &str) -> Result<RunSummary, StoreError> {
        let run = run.to_owned();
        self.with(|db| async move { find(&db, &run, "").await }).await
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError> {
        check_depth(&answer)?;
        let (missing, run, request) =
            (StoreError::missing_request(run, request), key(run), key(request));
        self.with(|mut db| async move {
            db.begin("").await?;
            // The run's row orders this with commits, cancels and other answers.
            let cancel = db.one("SELECT cancel FROM runs WHERE id = $1 FOR UPDATE", &[&run], |row| row.at::<bool>(0)).await?;
            let sql = "SELECT open, answer FROM requests WHERE run = $1 AND id = $2";
            let settled = match db.one(sql, &[&run, &request], |row| Ok((row.at(0)?, row.json_or_null(1)?))).await?.ok_or(missing)? {
                (_, Some(earlier)) => Settled::Lost(earlier),
                (true, None) if cancel == Some(false) => {
                    let sql = "UPDATE requests SET answer = $3, answered = nextval('ticks') WHERE run = $1 AND id = $2";
                    db.run(sql, &[&run, &request, &to_json(&answer)?]).await.map(|_| Settled::Won)?
                }
                _ => Settled::Closed,
            };
            db.commit().await.map(|()| settled)
        })
        .await
    }

    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError> {
        check_depth(&letter)?;
        let run = run.to_owned();
        self.with(|mut db| async move {
            db.begin("").await?;
            if find(&db, &run, "FOR UPDATE").await?.status.is_final() {
                return Ok(None);
            }
            let sql = "INSERT INTO letters (run, letter) VALUES ($1, $2) RETURNING number";
            let number = db.one(sql, &[&key(&run), &to_json(&letter)?], |row| row.count(0)).await?;
            db.commit().await.map(|()| number)
        })
        .await
    }

    async fn request_cancel(&self, run: &str) -> Result<(), StoreError> {
        let (run, sql) = (
            run.to_owned(),
            "UPDATE runs SET cancel = status IN ('running', 'waiting') WHERE id = $1",
        );
        self.with(move |db| async move {
            if db.run(sql, &[&key(&run)]).await? == 0 {
                Err(StoreError::missing("run", &run))
            } else {
                Ok(())
            }
        })
        .await
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        let (flow, status, limit) = (
            filter.flow.as_deref().map(key),
            filter.status.as_ref().map(word).transpose()?,
            int(filter.page_size()),
        );
        let (started, id) = filter.after.as_ref().map(|(at, id)| (at.as_micros(), key(id))).unzip();
        // A statement for each kind of filter lets each keep a plan with its own index.
        let sql = format!(
            "{SUMMARIES} WHERE {} AND {} AND {} ORDER BY started DESC, id DESC LIMIT $5",
            flow.as_ref().map_or("$1::text IS NULL", |_| "flow = $1"),
            status.as_ref().map_or("$2::text IS NULL", |_| "status = $2"),
            id.as_ref()
                .map_or("$3::bigint IS NULL AND $4::text IS NULL", |_| "(started, id) < ($3, $4)"),
        );
        self.with(move |db| async move {
            db.all(&sql, &[&flow, &status, &started, &id, &limit], summary).await
        })
        .await
    }

    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError> {
        let (missing, run, request) =
            (StoreError::missing_request(run, request), key(run), key(request));
        let sql = format!("{REQUESTS} WHERE run = $1 AND id = $2");
        self.with(|db| async move { db.one(&sql, &[&run, &request], stored).await?.ok_or(missing) })
            .await
    }

    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
        let (run, of_run) = (run.map(key), run.map_or("$1::text IS NULL", |_| "run = $1"));
        let sql =
            format!("{REQUESTS} WHERE open AND answered IS NULL AND {of_run} ORDER BY number");
        self.with(|db| async move { db.all(&sql, &[&run], stored).await }).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
        let sql = "SELECT id FROM runs WHERE status IN ('running', 'waiting') AND NOT remote AND (
                status = 'running' OR cancel OR wake_at <= $1
                OR EXISTS (SELECT FROM requests WHERE run = runs.id AND open AND answered IS NOT NULL)
                OR EXISTS (SELECT FROM letters WHERE run = runs.id)
            ) AND NOT is_driven(id) ORDER BY updated, id LIMIT $2";
        let shared = self.shared.clone();
        self.with(move |db| async move {
            shared.holder.sweep(&db).await?;
            db.all(sql, &[&now.as_micros(), &int(limit)], |row| row.text(0)).await
        })
        .await
    }

    async fn prune(&self, ended_before: Timestamp) -> Result<u64, StoreError> {
        let shared = self.shared.clone();
        self.with(move |mut db| async move {
            shared.holder.sweep(&db).await?;
            // No lease may be taken between the look at a run and its deletion.
            db.begin("LOCK leases IN EXCLUSIVE MODE").await?;
            let sql = "DELETE FROM runs WHERE status NOT IN ('running', 'waiting') AND updated < $1 AND NOT is_driven(id)";
            let count = db.run(sql, &[&ended_before.as_micros()]).await?;
            db.script("DELETE FROM leases WHERE NOT is_held(leases) AND NOT EXISTS (SELECT FROM runs WHERE id = run)").await?;
            db.commit().await.map(|()| count)
        })
        .await
    }
}

async fn find(db: &Db, run: &str, lock: &str) -> Result<RunSummary, StoreError> {
    let found = db.one(&format!("{SUMMARIES} WHERE id = $1 {lock}"), &[&key(run)], summary).await?;
    found.ok_or_else(|| StoreError::missing("run", run))
}

fn summary(row: &Row) -> Result<RunSummary, StoreError> {
    Ok(RunSummary {
        id: row.text(0)?,
        flow: row.text(1)?,
        status: row.word(2)?,
        started: row.time(3)?,
        updated: row.time(4)?,
        wake_at: row.at::<Option<_>>(5)?.map(Timestamp::from_micros),
        records: row.count(6)?,
        remote: row.at(7)?,
    })
}

fn stored(row: &Row) -> Result<StoredRequest, StoreError> {
    Ok(StoredRequest::new(row.text(0)?, row.json(1)?, row.json(2)?)
        .with_answer(row.json_or_null(3)?))
}

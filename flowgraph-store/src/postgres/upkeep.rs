use super::exchange::Transaction;
use super::statement::{Array, Columns, Param, Statement, sql};
use super::{Postgres, blobs};
use crate::backend::{
    Header, PAYLOAD_COLUMNS, PayloadColumn, RUN_TABLES, Rewrite, RunSelection, SCOPED_TABLES,
    Stored, Upkeep, least_name,
};
use crate::{Deleted, Retention};
use flowgraph::{Scope, Text, Timestamp};
use std::ops::Bound;
use tokio_postgres::Row;

const NOT_ENDED: &str = "SELECT id FROM flowgraph.runs WHERE scope = $1 AND id = ANY ($2) AND status IN ('running', 'waiting')";

/// No lease is taken and no artifact is put between a look and a deletion.
fn lock(scope: &Scope) -> Statement {
    sql!("SELECT flowgraph.lock_scope($1)", scope)
}

/// Deletes the runs of the scope `$1` that meet a condition, and gives how many.
fn deleting_runs(condition: &str) -> String {
    let rows = RUN_TABLES.map(|table| {
        format!("{table} AS (DELETE FROM flowgraph.{table} WHERE scope = $1 AND run IN (SELECT id FROM gone))")
    });
    format!(
        "WITH gone AS (
            DELETE FROM flowgraph.runs WHERE scope = $1 AND {condition}
            RETURNING id, flow, graph, convert_to(id, 'UTF8') AS key, updated AS ended
        ), graphs AS (
            DELETE FROM flowgraph.graphs WHERE scope = $1 AND (flow, name) IN (SELECT flow, graph FROM gone)
            AND NOT EXISTS (
                SELECT FROM flowgraph.runs WHERE scope = $1 AND flow = graphs.flow AND graph = name
                AND id NOT IN (SELECT id FROM gone)
            )
        ), untold AS (
            DELETE FROM flowgraph.reminders WHERE scope = $1 AND run IN (SELECT id FROM gone) AND topic = 'failures'
        ), disowned AS (
            UPDATE flowgraph.claims SET (run, call) = ('', '') WHERE scope = $1 AND run IN (SELECT id FROM gone)
        ), {}, {} SELECT count(*) FROM gone",
        rows.join(", "),
        blobs::releasing("runs"),
    )
}

impl Postgres {
    async fn delete_named(&self, scope: &Scope, ids: &[Text]) -> Stored<u64> {
        let delete = deleting_runs(&format!("id = ANY ($2) AND NOT EXISTS ({NOT_ENDED})"));
        let refuse =
            format!("SELECT flowgraph.refuse_if_driven($1, $2) WHERE NOT EXISTS ({NOT_ENDED})");
        let statements = [
            lock(scope),
            sql!(NOT_ENDED, scope, Array(ids)),
            sql!(refuse, scope, Array(ids)),
            sql!(delete, scope, Array(ids)),
        ];
        let [_, not_ended, _, count] = self.transact_each(Transaction::Writing, statements).await?;
        match not_ended.first(|row| row.text(0))? {
            Some(run) if count.only()?.count(0)? == 0 => Err(RunSelection::not_ended(&run)),
            _ => count.only()?.count(0),
        }
    }

    async fn rewrite_column(
        &self,
        PayloadColumn { table, key, column, batch }: PayloadColumn,
        only: Option<&Scope>,
        rewrite: &Rewrite,
    ) -> Stored<u64> {
        // A row is its payload and then its key, whose values are the parameters from `$3` on.
        let key_of = |row: &Row| {
            (1..row.len()).map(|index| Param::of_key(row, index)).collect::<Stored<Vec<_>>>()
        };
        let places =
            Vec::from_iter((3..=key.split(',').count() + 3).map(|place| format!("${place}")))
                .join(", ");
        let update = format!(
            "UPDATE flowgraph.{table} SET {column} = $1 WHERE {column} = $2 AND (scope, {key}) = ({places}) RETURNING true"
        );
        let (mut after, mut count) = (Vec::new(), 0);
        loop {
            let later = if after.is_empty() {
                "true".into()
            } else {
                format!("(scope, {key}) > ({places})")
            };
            let select = format!(
                "SELECT {column}, scope, {key} FROM flowgraph.{table}
                WHERE {later} AND ($1 IS NULL OR scope = $1) AND {column} IS NOT NULL ORDER BY scope, {key} LIMIT $2"
            );
            let mut select = sql!(select, only, batch);
            select.params.extend(after);
            let rows = self.read(select).await?.0;
            let Some(last) = rows.last() else { return Ok(count) };
            after = key_of(last)?;

            let mut updates = Vec::new();
            for row in &rows {
                let old: Vec<u8> = row.at(0)?;
                if let Some(new) = rewrite(&row.scope(1)?, &old)? {
                    let mut statement = sql!(update.clone(), new, old);
                    statement.params.extend(key_of(row)?);
                    updates.push(statement);
                }
            }
            let updated = self.transact(Transaction::Writing, updates).await?;
            count += updated.iter().map(|rows| rows.0.len() as u64).sum::<u64>();
        }
    }
}

#[async_trait::async_trait]
impl Upkeep for Postgres {
    async fn header(&self) -> Stored<Header> {
        let rows = self.read(sql!("SELECT salt, is_sealed FROM flowgraph.header")).await?;
        Ok(Header { salt: rows.only()?.at(0)?, is_sealed: rows.only()?.at(1)? })
    }

    async fn set_header(&self, Header { salt, is_sealed }: Header) -> Stored<()> {
        self.write(sql!("UPDATE flowgraph.header SET salt = $1, is_sealed = $2", salt, is_sealed))
            .await
            .map(drop)
    }

    async fn first_scope(&self, from: Bound<&Scope>) -> Stored<Option<Scope>> {
        let firsts = ["runs", "documents", "changes", "claims", "blobs"].map(|table| {
            format!(
                "(SELECT scope FROM flowgraph.{table} WHERE scope >= $1 ORDER BY scope LIMIT 1)"
            )
        });
        let sql = format!("{} ORDER BY scope LIMIT 1", firsts.join(" UNION ALL "));
        self.read(sql!(sql, least_name(from).as_str())).await?.first(|row| row.scope(0))
    }

    async fn delete_runs(&self, scope: &Scope, selection: RunSelection) -> Stored<u64> {
        self.shared.free_dropped().await?;
        let (time, limit) = match selection {
            RunSelection::EndedBefore(time, limit) => (time, limit),
            RunSelection::Named(ids) => return self.delete_named(scope, &ids).await,
        };
        let delete = deleting_runs(
            "id IN (SELECT id FROM flowgraph.runs WHERE scope = $1 AND status NOT IN ('running', 'waiting')
                AND updated < $2 AND NOT flowgraph.is_driven(scope, id) LIMIT $3)",
        );
        let statements = [lock(scope), sql!(delete, scope, time, limit)];
        let [_, count] = self.transact_each(Transaction::Writing, statements).await?;
        count.only()?.count(0)
    }

    async fn sweep(&self, scope: &Scope, retention: &Retention, now: Timestamp) -> Stored<Deleted> {
        let leases = "DELETE FROM flowgraph.leases WHERE scope = $1 AND NOT flowgraph.is_held(leases)
            AND NOT EXISTS (SELECT FROM flowgraph.runs WHERE scope = $1 AND id = run AND status IN ('running', 'waiting'))";
        let expired = "WITH gone AS (
                DELETE FROM flowgraph.documents WHERE scope = $1 AND expires <= $2
                AND NOT EXISTS (SELECT FROM flowgraph.runs WHERE scope = $1 AND id = run) RETURNING shelf, key, run
            ), forgotten AS (
                DELETE FROM flowgraph.mentions WHERE scope = $1 AND (shelf, owner) IN (SELECT shelf, key FROM gone)
            ), freed AS (DELETE FROM flowgraph.claims WHERE scope = $1 AND expires <= $2 RETURNING true)
            SELECT (SELECT count(*) FROM gone WHERE run IS NULL) + (SELECT count(*) FROM freed)";
        let changes = "WITH gone AS (DELETE FROM flowgraph.changes WHERE scope = $1 AND at < $2 RETURNING true)
            SELECT count(*) FROM gone";
        let statements = [
            lock(scope),
            sql!(leases, scope),
            sql!(expired, scope, now),
            sql!(changes, scope, retention.changes),
            blobs::forget_absent_runs(scope, retention.artifacts),
            blobs::sweep(scope, false, retention.artifacts),
            blobs::sweep(scope, true, retention.artifacts),
        ];
        let [_, _, expired, changes, _, heads, _] =
            self.transact_each(Transaction::Writing, statements).await?;
        Ok(Deleted {
            expired: expired.only()?.count(0)?,
            changes: changes.only()?.count(0)?,
            artifacts: heads.only()?.count(0)?,
            ..Deleted::default()
        })
    }

    async fn erase(&self, scope: &Scope) -> Stored<()> {
        self.shared.free_dropped().await?;
        let mut statements =
            vec![lock(scope), sql!("SELECT flowgraph.refuse_if_driven($1, NULL)", scope)];
        let tables = RUN_TABLES.iter().chain(&SCOPED_TABLES);
        statements.extend(
            tables.map(|table| {
                sql!(format!("DELETE FROM flowgraph.{table} WHERE scope = $1"), scope)
            }),
        );
        self.transact(Transaction::Writing, statements).await.map(drop)
    }

    /// Only the server's own vacuum and its log's retention reach its files.
    async fn scrub(&self) -> Stored<()> {
        Ok(())
    }

    async fn rewrite(&self, only: Option<&Scope>, rewrite: Rewrite) -> Stored<u64> {
        let mut count = 0;
        for column in PAYLOAD_COLUMNS {
            count += self.rewrite_column(column, only, &rewrite).await?;
        }
        Ok(count)
    }
}

//! Artifacts. `backend::upkeep` says when one is deleted.

use super::Postgres;
use super::exchange::Transaction;
use super::statement::{Array, Columns, Statement, sql};
use crate::backend::{Blob, Blobs, Name, Stored};
use flowgraph::{Scope, Timestamp};

#[async_trait::async_trait]
impl Blobs for Postgres {
    async fn put_blob(&self, scope: &Scope, blob: Blob) -> Stored<bool> {
        let Blob { name, is_chunk, at, payload } = blob;
        let sql = "SELECT flowgraph.put_blob($1, $2, $3, $4, $5, $6)";
        let statement =
            sql!(sql, scope, name, is_chunk, at, payload.bytes, Array(payload.mentions));
        self.write(statement).await?.only()?.at(0)
    }

    async fn put_blob_for_run(&self, scope: &Scope, blob: Blob, run: &str) -> Stored<()> {
        let Blob { name, at, payload, .. } = blob;
        let insert = "INSERT INTO flowgraph.blobs VALUES ($1, $2, false, $3, false, NULL, $4) ON CONFLICT DO NOTHING";
        let mention =
            "SELECT flowgraph.mention($1, 'runs', convert_to($2, 'UTF8'), ARRAY[$3], false)";
        let statements = vec![
            sql!("SELECT flowgraph.share_scope($1)", scope),
            sql!(insert, scope, name, at, payload.bytes),
            sql!(mention, scope, run, name),
        ];
        self.transact(Transaction::Writing, statements).await.map(drop)
    }

    async fn blob(&self, scope: &Scope, name: Name) -> Stored<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM flowgraph.blobs WHERE scope = $1 AND name = $2";
        self.read(sql!(sql, scope, name)).await?.first(|row| row.at(0))
    }
}

/// Does nothing unless there is a time for artifacts.
pub(super) fn forget_absent_runs(scope: &Scope, put_before: Option<Timestamp>) -> Statement {
    let sql = "DELETE FROM flowgraph.mentions WHERE $2 IS NOT NULL AND scope = $1 AND shelf = 'runs'
        AND NOT EXISTS (SELECT FROM flowgraph.runs WHERE scope = $1 AND convert_to(id, 'UTF8') = owner)
        AND NOT EXISTS (SELECT FROM flowgraph.leases WHERE scope = $1 AND convert_to(run, 'UTF8') = owner)";
    sql!(sql, scope, put_before)
}

/// Parts of a `WITH` for the scope `$1`. They release what has been made by the owners on a shelf
/// that the part `gone` has deleted. That gives each one's `key` and `ended`.
pub(super) fn releasing(shelf: &str) -> String {
    format!(
        "forgotten AS (
            DELETE FROM flowgraph.mentions USING gone WHERE scope = $1 AND shelf = '{shelf}' AND owner = gone.key
            RETURNING blob, is_given, ended
        ), marked AS (
            UPDATE flowgraph.blobs SET released = greatest(released, ended)
            FROM (SELECT blob, max(ended) AS ended FROM forgotten WHERE NOT is_given GROUP BY blob) AS made
            WHERE scope = $1 AND name = blob
        )"
    )
}

/// Deletes the heads, or else the chunks, that are of no more use, and gives how many.
pub(super) fn sweep(scope: &Scope, chunks: bool, put_before: Option<Timestamp>) -> Statement {
    let sql = format!(
        "WITH unrecorded AS (
            SELECT coalesce(min(CASE WHEN remote THEN started ELSE updated END), 9223372036854775807) AS since FROM (
                SELECT remote, started, updated FROM flowgraph.runs
                WHERE scope = $1 AND (status = 'running' OR status = 'waiting' AND remote)
                UNION ALL SELECT remote, started, updated FROM flowgraph.leases JOIN flowgraph.runs USING (scope)
                WHERE scope = $1 AND id = run
            ) AS live
        ), gone AS (
            DELETE FROM flowgraph.blobs USING unrecorded WHERE scope = $1 AND is_chunk = $2 AND (
                released IS NOT NULL AND (NOT put_again OR put <= released AND put < since) OR put < since AND put < $3
            ) AND NOT EXISTS (SELECT FROM flowgraph.mentions WHERE scope = $1 AND blob = name)
            RETURNING name AS key, put AS ended
        ), {} SELECT count(*) FROM gone",
        releasing("blobs")
    );
    sql!(sql, scope, chunks, put_before)
}

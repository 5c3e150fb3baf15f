use super::PostgresStore;
use super::db::{Columns, int, key, to_json};
use crate::json::check_depth;
use crate::{Entry, EntryStore, StoreError};
use flowgraph::Value;
use tokio_postgres::Row;

#[async_trait::async_trait]
impl EntryStore for PostgresStore {
    async fn entry(&self, name: &str) -> Result<Option<Entry>, StoreError> {
        let (name, sql) = (key(name), "SELECT key, version, value FROM entries WHERE key = $1");
        self.with(move |db| async move { db.one(sql, &[&name], entry).await }).await
    }

    async fn entries(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        let (prefix, after) = (key(prefix), key(after));
        // The first text past all that have the prefix, so that the scan of the index ends there.
        let raise = |(at, last): (usize, char)| {
            Some(format!("{}{}", &prefix[..at], (last..=char::MAX).nth(1)?))
        };
        let end = prefix.char_indices().rev().find_map(raise);
        let sql = format!(
            "SELECT key, version, value FROM entries WHERE key >= $1 AND key > $2 AND {} ORDER BY key LIMIT $4",
            end.as_ref().map_or("$3::text IS NULL", |_| "key < $3"),
        );
        self.with(move |db| async move {
            db.all(&sql, &[&prefix, &after, &end, &int(limit)], entry).await
        })
        .await
    }

    async fn put_entry(&self, name: &str, expected: u64, value: Value) -> Result<bool, StoreError> {
        check_depth(&value)?;
        let sql = match expected {
            0 => "INSERT INTO entries VALUES ($1, $2::bigint + 1, $3) ON CONFLICT DO NOTHING",
            _ => {
                "UPDATE entries SET version = version + 1, value = $3 WHERE key = $1 AND version = $2"
            }
        };
        let (name, value) = (key(name), to_json(&value)?);
        self.with(
            move |db| async move { Ok(db.run(sql, &[&name, &int(expected), &value]).await? == 1) },
        )
        .await
    }

    async fn delete_entry(&self, name: &str, expected: u64) -> Result<bool, StoreError> {
        let (name, sql) = (key(name), "DELETE FROM entries WHERE key = $1 AND version = $2");
        self.with(move |db| async move { Ok(db.run(sql, &[&name, &int(expected)]).await? == 1) })
            .await
    }
}

fn entry(row: &Row) -> Result<Entry, StoreError> {
    Ok(Entry::new(row.text(0)?, row.count(1)?, row.json(2)?))
}

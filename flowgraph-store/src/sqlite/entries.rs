use super::SqliteStore;
use super::db::{Columns, Json, int};
use crate::json::check_depth;
use crate::{Entry, EntryStore, StoreError};
use flowgraph::Value;
use rusqlite::Row;

#[async_trait::async_trait]
impl EntryStore for SqliteStore {
    async fn entry(&self, key: &str) -> Result<Option<Entry>, StoreError> {
        let (key, sql) = (key.to_owned(), "SELECT key, version, value FROM entries WHERE key = ?");
        self.reading(move |db| db.one(sql, [key], entry)).await
    }

    async fn entries(
        &self,
        prefix: &str,
        after: &str,
        limit: usize,
    ) -> Result<Vec<Entry>, StoreError> {
        // No UTF-8 has the byte FF, so it ends the range of a prefix.
        let sql = "SELECT key, version, value FROM entries
            WHERE key >= max(?1, ?2) AND key != ?2 AND key < ?1 || x'FF' ORDER BY key LIMIT ?3";
        let params = (prefix.to_owned(), after.to_owned(), int(limit));
        self.reading(move |db| db.all(sql, params, entry)).await
    }

    async fn put_entry(&self, key: &str, expected: u64, value: Value) -> Result<bool, StoreError> {
        check_depth(&value)?;
        let sql = match expected {
            0 => "INSERT INTO entries VALUES (?1, ?2 + 1, ?3) ON CONFLICT DO NOTHING",
            _ => "UPDATE entries SET version = ?2 + 1, value = ?3 WHERE key = ?1 AND version = ?2",
        };
        let params = (key.to_owned(), int(expected), Json(value));
        self.writing(move |db| Ok(db.run(sql, params)? == 1)).await
    }

    async fn delete_entry(&self, key: &str, expected: u64) -> Result<bool, StoreError> {
        let sql = "DELETE FROM entries WHERE key = ? AND version = ?";
        let params = (key.to_owned(), int(expected));
        self.writing(move |db| Ok(db.run(sql, params)? == 1)).await
    }
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    Ok(Entry::new(row.text(0)?, row.count(1)?, row.json(2)?))
}

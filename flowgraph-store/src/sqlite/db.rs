//! A connection with cached statements, and the forms that values take in columns.

use super::holders::Holders;
use super::{open, pruning};
use crate::{StoreError, json};
use flowgraph::{Text, Timestamp};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, Error, ErrorCode, OptionalExtension, Params, Row, ToSql};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) struct Db {
    connection: Connection,
    path: PathBuf,
    pub(super) holders: Arc<Holders>,
}

impl Db {
    pub(super) fn new(connection: Connection, path: &Path, holders: Arc<Holders>) -> Self {
        connection.set_prepared_statement_cache_capacity(64);
        Self { connection, path: path.to_owned(), holders }
    }

    /// Starts a transaction, unless a later version has upgraded the file since it was opened.
    pub(super) fn begin(&self, sql: &str) -> Result<(), StoreError> {
        self.run(sql, [])?;
        let format = self.one("PRAGMA user_version", [], |row| row.get(0))?;
        open::check_format(&self.path, format.unwrap_or_default())
    }

    /// Starts a transaction that writes. It waits for a prune however long that takes.
    pub(super) fn begin_writing(&self) -> Result<(), StoreError> {
        loop {
            match self.begin("BEGIN IMMEDIATE") {
                Err(error) if is_busy(&error) && pruning::is_under_way(&self.path) => {}
                result => return result,
            }
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn reserve_log(&self) {
        open::reserve_log(&self.connection, &self.path);
    }

    /// SQLite ends a transaction by itself on some errors, such as a full disk.
    pub(super) fn in_transaction(&self) -> bool {
        !self.connection.is_autocommit()
    }

    pub(super) fn roll_back(&self) {
        if self.in_transaction() {
            drop(self.run("ROLLBACK", []));
        }
    }

    /// Tells how many rows changed.
    pub(super) fn run(&self, sql: &str, params: impl Params) -> Result<usize, StoreError> {
        let statement = self.connection.prepare_cached(sql);
        statement.and_then(|mut it| it.execute(params)).map_err(|error| failed(&self.path, error))
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, StoreError> {
        let row = self.connection.prepare_cached(sql).and_then(|mut it| it.query_row(params, read));
        row.optional().map_err(|error| failed(&self.path, error))
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        let statement = self.connection.prepare_cached(sql);
        let rows = statement.and_then(|mut it| it.query_map(params, read)?.collect());
        rows.map_err(|error| failed(&self.path, error))
    }
}

fn is_busy(error: &StoreError) -> bool {
    let StoreError::Backend(cause) = error else { return false };
    cause.downcast_ref().and_then(Error::sqlite_error_code) == Some(ErrorCode::DatabaseBusy)
}

pub(super) fn failed(path: &Path, error: Error) -> StoreError {
    match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::NotADatabase), _) => StoreError::NotAStore(path.to_owned()),
        (Some(ErrorCode::DatabaseCorrupt), error) => {
            StoreError::damaged(format!("`{}`", path.display()), error)
        }
        (_, Error::FromSqlConversionFailure(_, _, error)) => {
            StoreError::damaged(format!("a row of `{}`", path.display()), error)
        }
        (_, error) => StoreError::backend(error),
    }
}

/// A count as SQLite has it; it saturates.
pub(super) fn int(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

/// Reads columns as the types of this crate.
pub(super) trait Columns {
    fn text(&self, index: usize) -> rusqlite::Result<Text>;
    fn count(&self, index: usize) -> rusqlite::Result<u64>;
    fn time(&self, index: usize) -> rusqlite::Result<Timestamp>;
    fn json<T: DeserializeOwned>(&self, index: usize) -> rusqlite::Result<T>;
}

impl Columns for Row<'_> {
    fn text(&self, index: usize) -> rusqlite::Result<Text> {
        self.get::<_, String>(index).map(Text::from)
    }

    fn count(&self, index: usize) -> rusqlite::Result<u64> {
        let count: i64 = self.get(index)?;
        count.try_into().map_err(|_| Error::IntegralValueOutOfRange(index, count))
    }

    fn time(&self, index: usize) -> rusqlite::Result<Timestamp> {
        self.get(index).map(Timestamp::from_micros)
    }

    fn json<T: DeserializeOwned>(&self, index: usize) -> rusqlite::Result<T> {
        self.get(index).map(|Json(value)| value)
    }
}

/// A value as JSON text.
pub(super) struct Json<T>(pub(super) T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        to.assign_transient_text(text.map_err(|error| Error::ToSqlConversionFailure(error.into()))?)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        json::parse(value.as_bytes()?).map(Self).map_err(|error| FromSqlError::Other(error.into()))
    }
}

/// A variant of an enum as its bare name.
pub(super) struct Word<T>(pub(super) T);

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, to: Assign) -> rusqlite::Result<()> {
        match serde_json::to_value(&self.0) {
            Ok(serde_json::Value::String(name)) => to.assign_transient_text(name),
            _ => Err(Error::ToSqlConversionFailure("it has no name".into())),
        }
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let variant = T::deserialize(value.as_str()?.into_deserializer());
        variant
            .map(Self)
            .map_err(|error: serde::de::value::Error| FromSqlError::Other(error.into()))
    }
}

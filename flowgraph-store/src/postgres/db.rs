//! A pooled connection, and the forms that values take in columns.

use crate::{StoreError, json};
use deadpool_postgres::Object;
use flowgraph::{Text, Timestamp};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use std::error::Error;
use tokio_postgres::Row;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{FromSql, ToSql};

type Params<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Db {
    /// `None` only while it is dropped.
    client: Option<Object>,
    in_transaction: bool,
}

/// Neither the URL nor the values of a row are in the message.
pub(super) fn failed(error: tokio_postgres::Error) -> StoreError {
    match error.as_db_error() {
        Some(own) if *own.code() == SqlState::PROGRAM_LIMIT_EXCEEDED => {
            StoreError::Invalid("an id or a value is too long for PostgreSQL; shorten it".into())
        }
        Some(own) => StoreError::backend(format!("PostgreSQL says: {}", own.message())),
        None => StoreError::backend(
            error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}")),
        ),
    }
}

impl Db {
    pub(super) fn new(client: Object) -> Self {
        Self { client: Some(client), in_transaction: false }
    }

    fn client(&self) -> Result<&Object, StoreError> {
        self.client.as_ref().ok_or_else(|| StoreError::backend("the connection is closed"))
    }

    pub(super) async fn script(&self, sql: &str) -> Result<(), StoreError> {
        self.client()?.batch_execute(sql).await.map_err(failed)
    }

    /// Starts a transaction with these statements.
    pub(super) async fn begin(&mut self, first: &str) -> Result<(), StoreError> {
        self.in_transaction = true;
        self.script(&format!("BEGIN; {first}")).await
    }

    pub(super) async fn commit(mut self) -> Result<(), StoreError> {
        self.script("COMMIT").await.map(|()| self.in_transaction = false)
    }

    /// Tells how many rows changed.
    pub(super) async fn run(&self, sql: &str, params: Params<'_>) -> Result<u64, StoreError> {
        let statement = self.client()?.prepare_cached(sql).await.map_err(failed)?;
        self.client()?.execute(&statement, params).await.map_err(failed)
    }

    pub(super) async fn all<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Vec<T>, StoreError> {
        let statement = self.client()?.prepare_cached(sql).await.map_err(failed)?;
        self.client()?.query(&statement, params).await.map_err(failed)?.iter().map(read).collect()
    }

    pub(super) async fn one<T>(
        &self,
        sql: &str,
        params: Params<'_>,
        read: impl Fn(&Row) -> Result<T, StoreError>,
    ) -> Result<Option<T>, StoreError> {
        Ok(self.all(sql, params, read).await?.pop())
    }
}

impl Drop for Db {
    fn drop(&mut self) {
        let open = self.client.take().filter(|_| self.in_transaction);
        if let Some((client, runtime)) = open.zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(async move {
                if client.batch_execute("ROLLBACK").await.is_err() {
                    drop(Object::take(client));
                }
            });
        }
    }
}

/// A text column cannot hold NUL. This escape keeps the order of texts, and their prefixes.
pub(super) fn key(text: &str) -> String {
    text.replace('\u{1}', "\u{1}\u{2}").replace('\0', "\u{1}\u{1}")
}

fn unescape(stored: &str) -> Text {
    let mut rest = stored.chars();
    let next =
        || rest.next().map(|c| if c == '\u{1}' && rest.next() == Some('\u{1}') { '\0' } else { c });
    std::iter::from_fn(next).collect::<String>().into()
}

/// A count as PostgreSQL has it; it saturates.
pub(super) fn int(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

pub(super) fn to_json(value: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(value).map_err(StoreError::backend)
}

/// A variant of an enum as its bare name.
pub(super) fn word(variant: &impl Serialize) -> Result<String, StoreError> {
    Ok(to_json(variant)?.replace('"', ""))
}

fn damaged(reason: impl ToString) -> StoreError {
    StoreError::damaged("a row of the database", reason)
}

/// Reads columns as the types of this crate.
pub(super) trait Columns {
    fn at<'a, T: FromSql<'a>>(&'a self, index: usize) -> Result<T, StoreError>;

    fn text(&self, index: usize) -> Result<Text, StoreError> {
        self.at(index).map(unescape)
    }

    fn count(&self, index: usize) -> Result<u64, StoreError> {
        self.at::<i64>(index)?.try_into().map_err(damaged)
    }

    fn time(&self, index: usize) -> Result<Timestamp, StoreError> {
        self.at(index).map(Timestamp::from_micros)
    }

    fn json<T: DeserializeOwned>(&self, index: usize) -> Result<T, StoreError> {
        self.json_or_null(index)?.ok_or_else(|| damaged("a value is missing"))
    }

    fn json_or_null<T: DeserializeOwned>(&self, index: usize) -> Result<Option<T>, StoreError> {
        self.at::<Option<&str>>(index)?
            .map(|text| json::parse(text.as_bytes()).map_err(damaged))
            .transpose()
    }

    fn word<T: DeserializeOwned>(&self, index: usize) -> Result<T, StoreError> {
        T::deserialize(self.at::<&str>(index)?.into_deserializer())
            .map_err(|error: serde::de::value::Error| damaged(error))
    }
}

impl Columns for Row {
    fn at<'a, T: FromSql<'a>>(&'a self, index: usize) -> Result<T, StoreError> {
        self.try_get(index).map_err(damaged)
    }
}

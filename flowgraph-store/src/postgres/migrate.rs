//! Creating and upgrading the tables. Processes that start at once take turns.

use super::db::{Columns, Db, int};
use crate::StoreError;

/// The one at index `n` leads from format `n` to the next. A released one never changes.
const MIGRATIONS: [&str; 1] = [include_str!("1.sql")];
/// The two halves of an advisory lock. A holder's is one number, so the two never meet.
const LOCK: &str = "SELECT pg_advisory_xact_lock(x'666c6f77'::int, 1)";

pub(super) async fn run(mut db: Db, create: bool) -> Result<(), StoreError> {
    db.begin(LOCK).await?;
    let sql = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'flowgraph'),
        EXISTS (SELECT FROM pg_tables WHERE schemaname = 'flowgraph' AND tablename = 'format')";
    let (has_schema, has_format) =
        db.one(sql, &[], |row| Ok((row.at(0)?, row.at(1)?))).await?.unwrap_or((false, false));
    if !has_format && !create {
        return Err(StoreError::NotFound("flowgraph store in this database".into()));
    } else if !has_schema {
        db.script("CREATE SCHEMA flowgraph").await?;
    }
    if !has_format {
        db.script("CREATE TABLE format AS SELECT 0::bigint AS version").await?;
    }
    let (found, supported) = (
        db.one("SELECT version FROM format", &[], |row| row.count(0)).await?,
        MIGRATIONS.len() as u64,
    );
    let found = found.ok_or_else(|| StoreError::damaged("the database", "it has no format"))?;
    if found > supported {
        return Err(StoreError::NewerFormat { what: "the database".into(), found, supported });
    }
    for (from, migration) in MIGRATIONS.iter().enumerate().skip(found as usize) {
        db.script(migration).await?;
        db.run("UPDATE format SET version = $1", &[&int(from + 1)]).await?;
    }
    db.commit().await
}

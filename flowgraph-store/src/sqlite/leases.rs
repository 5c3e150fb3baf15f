//! Leases. One is written to last half as long again as its `ttl`, so that most uses need no write
//! and it still holds for a whole `ttl` after each.

use super::db::{Columns, Db, int};
use crate::StoreError;
use flowgraph::Timestamp;
use std::time::Duration;

fn expiry(ttl: Duration) -> i64 {
    Timestamp::now().after(ttl).after(ttl / 2).as_micros()
}

pub(super) fn is_driven(db: &Db, run: &str) -> Result<bool, StoreError> {
    let sql = "SELECT holder FROM leases WHERE run = ? AND expires > ?";
    let holder = db.one(sql, (run, Timestamp::now().as_micros()), |row| row.text(0))?;
    Ok(holder.is_some_and(|holder| !db.holders.is_dead(&holder)))
}

pub(super) fn take(db: &Db, run: &str, token: &str, ttl: Duration) -> Result<(), StoreError> {
    if is_driven(db, run)? {
        return Err(StoreError::Leased);
    }
    let lease = (run, token, db.holders.enlist(token), int(ttl.as_micros()), expiry(ttl));
    db.run("REPLACE INTO leases VALUES (?, ?, ?, ?, ?)", lease).map(drop)
}

/// Checks that the lease is held, and gives its `ttl` if it needs renewing.
pub(super) fn check(db: &Db, run: &str, token: &str) -> Result<Option<Duration>, StoreError> {
    let sql = "SELECT ttl, expires FROM leases WHERE run = ? AND token = ?";
    let lease = db.one(sql, (run, token), |row| Ok((row.count(0)?, row.time(1)?)))?;
    let (ttl, expires) = lease.ok_or(StoreError::LeaseLost)?;
    Ok(Some(Duration::from_micros(ttl)).filter(|ttl| expires < Timestamp::now().after(*ttl)))
}

pub(super) fn renew(db: &Db, run: &str, token: &str) -> Result<(), StoreError> {
    if let Some(ttl) = check(db, run, token)? {
        db.run("UPDATE leases SET expires = ? WHERE run = ?", (expiry(ttl), run))?;
    }
    Ok(())
}

pub(super) fn free(db: &Db, run: &str, token: &str) -> Result<(), StoreError> {
    db.run("DELETE FROM leases WHERE run = ? AND token = ?", (run, token)).map(drop)
}

/// Forgets the leases of holders that have died.
pub(super) fn sweep(db: &Db) -> Result<(), StoreError> {
    let holders = db.all("SELECT DISTINCT holder FROM leases", [], |row| row.text(0))?;
    let mut dead = holders.iter().filter(|holder| db.holders.is_dead(holder));
    dead.try_for_each(|it| db.run("DELETE FROM leases WHERE holder = ?", [it.as_str()]).map(drop))
}

//! Leases. One is written to last half as long again as its `ttl`, so that most uses need no write
//! and it still holds for a whole `ttl` after each.
//!
//! A lease may have expired only because the store took no writes. So if its holder lives, the first
//! who asks for it starts a *grace* of half its `ttl`. That is a write, so the store works again.

use super::db::{Columns, Db, int};
use crate::StoreError;
use crate::backend::Stored;
use flowgraph::{Text, Timestamp};
use std::time::Duration;

fn expiry(ttl: Duration) -> i64 {
    Timestamp::now().after(ttl).after(ttl / 2).as_micros()
}

pub(super) fn is_driven(db: &Db, scope: &str, run: &str) -> Stored<bool> {
    let sql = "SELECT holder FROM leases WHERE scope = ? AND run = ? AND expires > ?";
    let holder = db.one(sql, (scope, run, Timestamp::now().as_micros()), |row| row.text(0))?;
    Ok(holder.is_some_and(|holder| !db.holders.is_dead(&holder)))
}

/// The first of these runs that no one drives.
pub(super) fn undriven(db: &Db, scope: &str, runs: Vec<Text>, limit: usize) -> Stored<Vec<Text>> {
    let free = |run: Text| is_driven(db, scope, &run).map(|driven| (!driven).then_some(run));
    runs.into_iter().map(free).filter_map(Result::transpose).take(limit).collect()
}

/// Tells whether it has got the lease. What it has written is to be committed either way.
pub(super) fn take(db: &Db, scope: &str, run: &str, token: &str, ttl: Duration) -> Stored<bool> {
    let grace = "UPDATE leases SET expires = ?4 + ttl / 2, is_in_grace = 1
        WHERE scope = ?1 AND run = ?2 AND holder != ?3 AND expires <= ?4 AND NOT is_in_grace";
    db.run(grace, (scope, run, db.holders.own_name(), Timestamp::now().as_micros()))?;
    if is_driven(db, scope, run)? {
        return Ok(false);
    }
    let lease = (scope, run, token, db.holders.enlist(token), int(ttl.as_micros()), expiry(ttl));
    db.run("REPLACE INTO leases VALUES (?, ?, ?, ?, ?, ?, 0)", lease).map(|_| true)
}

/// Checks that the lease is held, and gives its `ttl` if it needs renewing.
pub(super) fn check(db: &Db, scope: &str, run: &str, token: &str) -> Stored<Option<Duration>> {
    let sql = "SELECT ttl, expires FROM leases WHERE scope = ? AND run = ? AND token = ?";
    let lease = db.one(sql, (scope, run, token), |row| Ok((row.count(0)?, row.time(1)?)))?;
    let (ttl, expires) = lease.ok_or(StoreError::LeaseLost)?;
    Ok(Some(Duration::from_micros(ttl)).filter(|ttl| expires < Timestamp::now().after(*ttl)))
}

pub(super) fn renew(db: &Db, scope: &str, run: &str, token: &str) -> Stored<()> {
    if let Some(ttl) = check(db, scope, run, token)? {
        db.run(
            "UPDATE leases SET expires = ?, is_in_grace = 0 WHERE scope = ? AND run = ?",
            (expiry(ttl), scope, run),
        )?;
    }
    Ok(())
}

pub(super) fn free(db: &Db, scope: &str, run: &str, token: &str) -> Stored<()> {
    db.run("DELETE FROM leases WHERE scope = ? AND run = ? AND token = ?", (scope, run, token))
        .map(drop)
}

/// Forgets the leases of holders that have died.
pub(super) fn sweep(db: &Db) -> Stored<()> {
    let holders = db.all("SELECT DISTINCT holder FROM leases", [], |row| row.text(0))?;
    let mut dead = holders.iter().filter(|holder| db.holders.is_dead(holder));
    dead.try_for_each(|it| db.run("DELETE FROM leases WHERE holder = ?", [it.as_str()]).map(drop))
}

//! Leases, on the server's clock. A store that takes any holds an advisory lock on a connection of
//! its own, so the server knows at once when its process has died.

use super::db::{Db, failed, key};
use super::server::Server;
use super::{PATIENCE, PostgresStore, Shared};
use crate::{Lease, StoreError};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tokio_postgres::Client;

/// An interval's microseconds overflow beyond some thousand centuries.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

pub(super) struct Holder {
    number: i64,
    server: Server,
    session: tokio::sync::Mutex<Option<Client>>,
    /// The run and token of each lease that was dropped and is still in the table.
    dropped: Mutex<Vec<(String, String)>>,
}

impl Holder {
    pub(super) fn new(server: Server) -> Self {
        // The few fixed bits of a UUID lie at other places in its two halves.
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let number = (high ^ low).cast_signed();
        Self { number, server, session: Default::default(), dropped: Default::default() }
    }

    /// Takes the lock, also again after the connection was lost.
    pub(super) async fn enlist(&self) -> Result<(), StoreError> {
        let mut session = self.session.lock().await;
        if session.as_ref().is_none_or(Client::is_closed) {
            let connect = async {
                let (client, _) = self.server.connect().await?;
                client.execute("SELECT pg_advisory_lock($1)", &[&self.number]).await.map(|_| client)
            };
            *session = Some(
                tokio::time::timeout(PATIENCE, connect)
                    .await
                    .map_err(StoreError::backend)?
                    .map_err(failed)?,
            );
        }
        Ok(())
    }

    /// Deletes the leases that were dropped.
    pub(super) async fn sweep(&self, db: &Db) -> Result<(), StoreError> {
        let dropped = || self.dropped.lock().unwrap_or_else(PoisonError::into_inner);
        let (runs, tokens): (Vec<_>, Vec<_>) = dropped().iter().cloned().unzip();
        if !runs.is_empty() {
            db.run("DELETE FROM leases WHERE (run, token) IN (SELECT * FROM unnest($1::text[], $2::text[]))", &[&runs, &tokens]).await?;
            let swept: std::collections::HashSet<_> = tokens.into_iter().collect();
            dropped().retain(|(_, token)| !swept.contains(token));
        }
        Ok(())
    }
}

impl Shared {
    fn forget(self: std::sync::Arc<Self>, run: String, token: String) {
        self.holder.dropped.lock().unwrap_or_else(PoisonError::into_inner).push((run, token));
        self.handle.clone().spawn(async move { self.holder.sweep(&self.db().await?).await });
    }
}

impl PostgresStore {
    pub(super) async fn take_lease(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        let (lease, shared) = (Lease::new(run, Lease::new_token()), self.shared.clone());
        self.with(move |db| async move {
            shared.holder.enlist().await?;
            shared.holder.sweep(&db).await?;
            let (run, token) = (key(lease.run()), lease.token().to_owned());
            let sql = "INSERT INTO leases VALUES ($1, $2, $3, make_interval(secs => $4), clock_timestamp() + make_interval(secs => $4) * 1.5)
                ON CONFLICT (run) DO UPDATE SET (token, holder, ttl, expires) = ($2, $3, excluded.ttl, excluded.expires)
                WHERE NOT is_held(leases)";
            match db.run(sql, &[&run, &token, &shared.holder.number, &ttl.min(LONGEST).as_secs_f64()]).await? {
                0 => Err(StoreError::Leased),
                // It is armed here, so that it is freed even if the caller's future has been dropped.
                _ => Ok(lease.on_drop(move || shared.forget(run, token))),
            }
        })
        .await
    }
}

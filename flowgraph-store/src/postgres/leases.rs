//! Leases, on the server's clock. A store that takes any holds an advisory lock on a connection of
//! its own, so the server knows at once when its process has died.
//!
//! The lock is that of a transaction which stays open. A pooler then keeps the connection for us,
//! and `idle_session_timeout` does not apply. The transaction has no snapshot, so it holds back no vacuum.

use super::exchange::failed;
use super::server::Server;
use super::statement::{Columns, sql};
use super::{PATIENCE, Postgres, Shared};
use crate::backend::Stored;
use crate::{Lease, StoreError};
use flowgraph::{Scope, Text};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::OnceCell;
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::Client;

/// An interval's microseconds overflow beyond some thousand centuries.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);
/// How often the lock's connection is used, so that nothing on the way takes it for idle.
const HEARTBEAT: Duration = Duration::from_secs(2);
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);
/// After it has its lock again, a store gives the others so long to get theirs.
const TIME_FOR_OTHERS: Duration = Duration::from_secs(5);

pub(super) struct Holder {
    number: i64,
    server: Server,
    enlisted: OnceCell<()>,
    /// Set from the loss of its lock until the others have had their time.
    was_cut_off: AtomicBool,
    /// The run of each lease that was dropped and may still be in the table, by its token.
    dropped: Mutex<HashMap<Text, (Scope, Text)>>,
}

/// A connection that has the lock, and the task that ends with it.
type Session = (Client, JoinHandle<()>);

impl Holder {
    pub(super) fn new(server: Server) -> Self {
        // The few fixed bits of a UUID lie at other places in its two halves.
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let number = (high ^ low).cast_signed();
        let (enlisted, was_cut_off, dropped) = Default::default();
        Self { number, server, enlisted, was_cut_off, dropped }
    }

    async fn lock(&self) -> Stored<Session> {
        let sql = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED;
            SELECT set_config(name, '0', true) FROM pg_settings
            WHERE name IN ('idle_in_transaction_session_timeout', 'transaction_timeout');
            SELECT pg_advisory_xact_lock('{}'::bigint)",
            self.number
        );
        let connect = async {
            let (client, task) = self.server.connect().await?;
            client.batch_execute(&sql).await.map(|()| (client, task))
        };
        timeout(PATIENCE, connect)
            .await
            .map_err(StoreError::backend)?
            .map_err(|error| failed(&error))
    }

    /// Keeps the lock for as long as the store lives, and takes it again when its connection is lost.
    async fn keep(&self, mut session: Session) {
        loop {
            let ((client, mut task), since) = (session, Instant::now());
            while timeout(HEARTBEAT, &mut task).await.is_err()
                && client.batch_execute("SELECT").await.is_ok()
            {
                if since.elapsed() >= TIME_FOR_OTHERS {
                    self.was_cut_off.store(false, Ordering::Relaxed);
                }
            }
            self.was_cut_off.store(true, Ordering::Relaxed);
            drop(client);
            session = loop {
                match self.lock().await {
                    Ok(session) => break session,
                    Err(_) => sleep(RECONNECT_PAUSE).await,
                }
            };
        }
    }

    fn dropped(&self) -> MutexGuard<'_, HashMap<Text, (Scope, Text)>> {
        self.dropped.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Shared {
    async fn enlist(self: &Arc<Self>) -> Stored<()> {
        let start = || async {
            let (session, shared) = (self.holder.lock().await?, self.clone());
            self.handle.spawn(async move { shared.holder.keep(session).await });
            Ok(())
        };
        self.holder.enlisted.get_or_try_init(start).await.copied()
    }

    pub(super) async fn free_lease(&self, scope: &Scope, run: &str, token: &str) -> Stored<()> {
        let statement = sql!("SELECT flowgraph.free_lease($1, $2, $3)", scope, run, token);
        self.write_run(scope, run, statement).await?;
        self.holder.dropped().remove(token);
        Ok(())
    }

    /// Waits until the leases that were dropped are deleted.
    pub(super) async fn free_dropped(&self) -> Stored<()> {
        let dropped = self.holder.dropped().clone();
        let free = dropped.iter().map(|(token, (scope, run))| self.free_lease(scope, run, token));
        futures::future::try_join_all(Vec::from_iter(free)).await.map(drop)
    }

    fn forget(self: Arc<Self>, scope: Scope, run: Text, token: Text) {
        self.holder.dropped().insert(token.clone(), (scope.clone(), run.clone()));
        self.handle.clone().spawn(async move { self.free_lease(&scope, &run, &token).await });
    }
}

impl Postgres {
    pub(super) async fn take_lease(
        &self,
        scope: &Scope,
        run: &str,
        ttl: Duration,
    ) -> Stored<Lease> {
        let (scope, run, token) = (scope.clone(), Text::from(run), Text::from(Lease::new_token()));
        self.spawn(move |shared| async move {
            shared.enlist().await?;
            shared.free_dropped().await?;
            let (holder, seconds) = (shared.holder.number, ttl.min(LONGEST).as_secs_f64());
            let take = sql!(
                "SELECT flowgraph.take_lease($1, $2, $3, $4, $5, $6)",
                &scope,
                &run,
                &token,
                holder,
                seconds,
                shared.holder.was_cut_off.load(Ordering::Relaxed)
            );
            if !shared.write_run(&scope, &run, take).await?.only()?.at::<bool>(0)? {
                return Err(StoreError::Leased);
            }
            // It is armed here, so that it is freed even if the caller's future has been dropped.
            Ok(Lease::new(&run, &token).on_drop(move || shared.forget(scope, run, token)))
        })
        .await
    }
}

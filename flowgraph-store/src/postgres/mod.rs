//! The back end that keeps everything in PostgreSQL.

mod capabilities;
mod db;
mod drafts;
mod entries;
mod flows;
mod leases;
mod migrate;
mod runs;
mod server;
mod settings;
mod tls;
mod verifier;

use crate::{OpenOptions, StoreError};
use db::{Db, failed};
use deadpool_postgres::{Hook, HookError, Manager, ManagerConfig, Pool, Runtime};
use server::Server;
use settings::Environment;
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;

/// Set after connecting, since poolers refuse or drop startup options. The locking here counts on each
/// statement seeing what was committed before it.
const SESSION: &str =
    "SET search_path = flowgraph; SET default_transaction_isolation = 'read committed'";
/// How long a connection may take to open, or to come free.
const PATIENCE: Duration = Duration::from_secs(30);

/// A store in the schema `flowgraph` of a PostgreSQL database. Clones and machines can share it.
///
/// Its connections live on a thread of their own, so it works under any executor, and a write
/// that has begun ends even if its future is dropped.
#[derive(Clone)]
pub struct PostgresStore {
    shared: Arc<Shared>,
    _thread: Arc<Thread>,
    revisions: usize,
}

struct Shared {
    pool: Pool,
    handle: Handle,
    holder: leases::Holder,
}

/// Closes all connections when it is dropped, which ends the store's leases.
struct Thread(Option<tokio::runtime::Runtime>);

impl Drop for Thread {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

impl PostgresStore {
    /// Connects to a URL such as `postgres://user:password@host/database?sslrootcert=system`, and
    /// brings the tables up to date. TLS settings come from the URL and the environment, as in libpq.
    pub async fn open(url: &str) -> Result<Self, StoreError> {
        Self::open_with(url, OpenOptions::new()).await
    }

    /// The same, with options.
    pub async fn open_with(url: &str, options: OpenOptions) -> Result<Self, StoreError> {
        let server = Server::new(url, Environment::of_process())?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("flowgraph-store")
            .enable_all()
            .build();
        let runtime = runtime.map_err(StoreError::backend)?;
        let (handle, thread) = (runtime.handle().clone(), Arc::new(Thread(Some(runtime))));
        // The server has its own config, and the pool's goes unused.
        let manager =
            Manager::from_connect(Default::default(), server.clone(), ManagerConfig::default());
        let pool = Pool::builder(manager)
            .post_create(Hook::async_fn(|client, _| {
                Box::pin(async { client.batch_execute(SESSION).await.map_err(HookError::Backend) })
            }))
            .max_size(options.connections)
            .runtime(Runtime::Tokio1);
        let pool = pool
            .wait_timeout(Some(PATIENCE))
            .create_timeout(Some(PATIENCE))
            .build()
            .map_err(StoreError::backend)?;
        let shared = Arc::new(Shared { pool, handle, holder: leases::Holder::new(server) });
        let store = Self { shared, _thread: thread, revisions: options.revisions };
        store.with(move |db| migrate::run(db, options.create)).await?;
        Ok(store)
    }

    /// Does some work on a connection. A transaction that it leaves open is rolled back.
    async fn with<T: Send + 'static, F: Future<Output = Result<T, StoreError>> + Send>(
        &self,
        work: impl FnOnce(Db) -> F + Send + 'static,
    ) -> Result<T, StoreError> {
        let shared = self.shared.clone();
        let task = self.shared.handle.spawn(async move { work(shared.db().await?).await });
        task.await.map_err(|_| StoreError::backend("its thread has stopped; connect again"))?
    }
}

impl Shared {
    async fn db(&self) -> Result<Db, StoreError> {
        self.pool.get().await.map(Db::new).map_err(|error| match error {
            deadpool_postgres::PoolError::Backend(error) => failed(error),
            other => StoreError::backend(other.to_string()),
        })
    }
}

impl std::fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}

//! The back end that keeps everything in PostgreSQL.

mod blobs;
mod claims;
mod documents;
mod exchange;
mod leases;
mod migrate;
mod reminders;
mod runs;
mod server;
mod settings;
mod statement;
mod tls;
mod upkeep;
mod verifier;

use crate::backend::Stored;
use crate::{OpenOptions, StoreError};
use deadpool_postgres::{Manager, ManagerConfig, Pool, Runtime};
use exchange::{RunWrite, Transaction, commit_in_groups, exchange, unreachable};
use flowgraph::Scope;
use futures::channel::oneshot;
use server::Server;
use settings::Environment;
use statement::{Rows, Statement};
use std::sync::Arc;
use std::time::Duration;
use tokio::runtime::Handle;
use tokio::sync::{Mutex, mpsc};

/// How long a connection may take to open, or to come free.
const PATIENCE: Duration = Duration::from_secs(30);
/// So many groups of commits are under way at once: one can be written while another is synced.
const GROUPS_AT_ONCE: usize = 2;

pub(crate) struct Postgres {
    shared: Arc<Shared>,
    _thread: Thread,
}

struct Shared {
    pool: Pool,
    handle: Handle,
    run_writes: mpsc::UnboundedSender<RunWrite>,
    holder: leases::Holder,
}

/// Closes all connections when it is dropped, which ends the store's leases.
struct Thread(Option<tokio::runtime::Runtime>);

impl Drop for Thread {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

fn stopped() -> StoreError {
    StoreError::backend("its thread has stopped; connect again")
}

impl Postgres {
    pub(crate) async fn open(url: &str, options: &OpenOptions) -> Stored<Self> {
        let server = Server::new(url, Environment::of_process())?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("flowgraph-store")
            .enable_all()
            .build();
        let runtime = runtime.map_err(StoreError::backend)?;
        let (handle, thread) = (runtime.handle().clone(), Thread(Some(runtime)));
        // The server has its own config, and the pool's goes unused.
        let manager =
            Manager::from_connect(Default::default(), server.clone(), ManagerConfig::default());
        let pool = Pool::builder(manager)
            .max_size(options.connections)
            .pre_recycle(exchange::trying_idle_connections())
            .runtime(Runtime::Tokio1)
            .wait_timeout(Some(PATIENCE))
            .create_timeout(Some(PATIENCE))
            .build()
            .map_err(StoreError::backend)?;

        let (run_writes, queue) = mpsc::unbounded_channel();
        let queue = Arc::new(Mutex::new(queue));
        for _ in 0..GROUPS_AT_ONCE {
            handle.spawn(commit_in_groups(pool.clone(), queue.clone()));
        }
        let shared = Shared { pool, handle, run_writes, holder: leases::Holder::new(server) };
        let store = Self { shared: Arc::new(shared), _thread: thread };
        let create = options.create;
        store.spawn(move |shared| async move { migrate::run(&shared.pool, create).await }).await?;
        Ok(store)
    }

    /// Does some work on the store's thread, where it ends even if this future is dropped.
    async fn spawn<T: Send + 'static, F: Future<Output = Stored<T>> + Send + 'static>(
        &self,
        work: impl FnOnce(Arc<Shared>) -> F,
    ) -> Stored<T> {
        self.shared.handle.spawn(work(self.shared.clone())).await.map_err(|_| stopped())?
    }

    /// Gives the rows of each statement.
    async fn transact(
        &self,
        transaction: Transaction,
        statements: Vec<Statement>,
    ) -> Stored<Vec<Rows>> {
        self.spawn(move |shared| async move {
            let statements = Vec::from_iter(&statements);
            exchange(&shared.pool, transaction, &statements).await.map_err(|it| unreachable(&it))
        })
        .await
    }

    /// The same, for a number of statements that is known.
    async fn transact_each<const N: usize>(
        &self,
        transaction: Transaction,
        statements: [Statement; N],
    ) -> Stored<[Rows; N]> {
        let mut replies = self.transact(transaction, statements.into()).await?.into_iter();
        Ok(std::array::from_fn(|_| replies.next().unwrap_or_default()))
    }

    async fn read(&self, statement: Statement) -> Stored<Rows> {
        self.transact_each(Transaction::Single, [statement]).await.map(|[rows]| rows)
    }

    async fn write(&self, statement: Statement) -> Stored<Rows> {
        self.transact_each(Transaction::Writing, [statement]).await.map(|[rows]| rows)
    }
}

impl Shared {
    /// Queues a write at once, for the next group.
    fn write_run(
        &self,
        scope: &Scope,
        run: &str,
        statement: Statement,
    ) -> impl Future<Output = Stored<Rows>> + use<> {
        let (caller, reply) = oneshot::channel();
        drop(self.run_writes.send(RunWrite {
            run: (scope.clone(), run.into()),
            statement,
            caller,
        }));
        async move { reply.await.map_err(|_| stopped())? }
    }
}

impl std::fmt::Debug for Postgres {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Postgres").finish_non_exhaustive()
    }
}

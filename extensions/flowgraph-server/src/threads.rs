//! Threads for what computes, so that the host's runtime is always free for sockets and signals.
//!
//! Only the polling moves here. Timers, sockets and the tasks that a future spawns stay on the
//! host's runtime, so a busy run holds up no connection that another needs.

use futures::FutureExt;
use std::num::NonZero;
use std::sync::OnceLock;
use tokio::runtime::{Builder, Handle, Runtime};

/// Drives runs.
pub(crate) static RUNS: Threads = Threads::new("flowgraph-runs", 2);
/// Works out replies, and looks for what is due. A replay or a dry run can take seconds, so there
/// are some to spare.
pub(crate) static REQUESTS: Threads = Threads::new("flowgraph-requests", 4);

const STACK_SIZE: usize = 8 << 20;

/// One thread for each core, which all servers of the process share. They start at the first use.
pub(crate) struct Threads {
    name: &'static str,
    fewest: usize,
    runtime: OnceLock<Option<Runtime>>,
}

impl Threads {
    const fn new(name: &'static str, fewest: usize) -> Self {
        Self { name, fewest, runtime: OnceLock::new() }
    }

    fn start(&self) -> Option<Runtime> {
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        Builder::new_multi_thread()
            .worker_threads(cores.max(self.fewest))
            .thread_name(self.name)
            .thread_stack_size(STACK_SIZE)
            // What has just been woken takes turns with the runs that compute.
            .global_queue_interval(2)
            .build()
            .inspect_err(|error| tracing::warn!("cannot start the threads {}: {error}", self.name))
            .ok()
    }

    /// Awaits `work` on these threads. To drop this future drops the work.
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> T {
        let Some(runtime) = self.runtime.get_or_init(|| self.start()) else { return work.await };
        let host = Handle::current();
        let (mut task, result) = work.boxed().remote_handle();
        runtime.spawn(std::future::poll_fn(move |context| {
            let _entered = host.enter();
            task.poll_unpin(context)
        }));
        result.await
    }
}

//! A worker, on a thread of its own: the SDK's workflows cannot move between threads, and their
//! computing must not hold up the heartbeats.

use crate::activity::Performer;
use crate::admission::Admission;
use crate::error::words;
use crate::residents::Residents;
use crate::standing::Standings;
use crate::workflow::FlowRun;
use crate::{Temporal, TemporalError, WorkerOptions};
use flowgraph_exec::Engine;
use flowgraph_exec::remote::Executor;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::try_join;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use temporalio_common::data_converters::{DataConverter, DefaultFailureConverter};
use temporalio_sdk::Runtime;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use tokio::sync::Semaphore;

/// How long a run's next step waits for the worker that has it in memory.
const STICKY: Duration = Duration::from_secs(3);
const STACK: usize = 8 << 20;

/// Takes work from a task queue. Dropping it stops it as [`Self::stop`] does, without waiting.
#[derive(Debug)]
#[must_use = "a worker stops when it is dropped"]
pub struct Worker {
    stop: oneshot::Sender<()>,
    ended: oneshot::Receiver<Result<(), TemporalError>>,
    residents: Arc<Residents>,
}

fn failed(error: impl std::error::Error) -> TemporalError {
    TemporalError::Worker(words(&error))
}

fn tuner(calls: usize) -> TunerHolder {
    let slots = FixedSizeSlotSupplier::new;
    TunerHolder::builder()
        .activity_task_slot_supplier(slots(calls))
        .workflow_task_slot_supplier(slots(100))
        .local_activity_task_slot_supplier(slots(1))
        .nexus_task_slot_supplier(slots(1))
        .build()
}

impl Temporal {
    /// Starts a worker that performs calls on the engine's capabilities, and copies runs to its
    /// store. It takes only the runs of engines with the same store, or with none if it has none.
    /// It has a tokio runtime of its own.
    pub fn worker(&self, engine: Engine, options: WorkerOptions) -> Result<Worker, TemporalError> {
        // It would refuse every task that it takes.
        if *engine.scope() != self.scope() {
            let fault = format!("the connection is for {}, and the engine is not", self.scope());
            return Err(TemporalError::Settings(fault));
        }
        let ((stop, stopped), (end, ended)) = (oneshot::channel(), oneshot::channel());
        let temporal = self.clone();
        let residents = Arc::new(Residents::default());
        let own_residents = residents.clone();
        let work = move || {
            own_residents.adopt_thread();
            crate::vocabulary::set(engine.vocabulary());
            crate::completions::check_for(&engine);
            let tokio = tokio::runtime::Builder::new_multi_thread()
                .enable_all()
                .thread_stack_size(STACK)
                .build();
            end.send(tokio.map_err(failed).and_then(|it| {
                it.block_on(temporal.work(engine, options, &own_residents, stopped))
            }))
        };
        std::thread::Builder::new()
            .name("flowgraph-worker".into())
            .stack_size(STACK)
            .spawn(work)
            .map_err(failed)?;
        Ok(Worker { stop, ended, residents })
    }

    async fn work(
        self,
        engine: Engine,
        options: WorkerOptions,
        residents: &Residents,
        stop: oneshot::Receiver<()>,
    ) -> Result<(), TemporalError> {
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(failed)?;
        let own_queue = self.queue_of(Some(&engine.store_name().await.map_err(failed)?));
        let stop = stop.map(drop).shared();
        let grace = options.grace;
        let memory_limit = engine.memory_limit();
        let mut client = self.client.clone();
        let admission = Admission {
            temporal: self.clone(),
            engine: engine.clone(),
            started: SystemTime::now(),
        };
        client.options_mut().data_converter =
            DataConverter::new(Default::default(), DefaultFailureConverter::default(), admission);
        let performer = Performer {
            engine,
            codec: self.codec.clone(),
            standings: Arc::new(Standings::new(self.client.clone())),
            turns: Arc::new(Semaphore::new(options.calls.min(Semaphore::MAX_PERMITS))),
            given_up: stop.clone().then(move |()| tokio::time::sleep(grace)).boxed().shared(),
        };
        let serve = async |queue: String| {
            let options = temporalio_sdk::WorkerOptions::new(queue)
                .register_workflow::<FlowRun>()
                .map_err(failed)?
                .register_activities(performer.clone())
                .max_cached_workflows(options.cached_runs)
                .tuner(tuner(options.calls))
                .sticky_queue_schedule_to_start_timeout(STICKY)
                .build();
            let mut worker =
                temporalio_sdk::Worker::new(&runtime, client.clone(), options).map_err(failed)?;
            let shutdown = worker.shutdown_handle();
            tokio::select! {
                ended = worker.run() => ended.map_err(failed),
                never = async { stop.clone().await; shutdown(); std::future::pending().await } => never,
            }
        };
        tokio::select! {
            ended = try_join(serve(own_queue), serve(self.queue_of(None))) => ended.map(drop),
            never = residents.keep_within(memory_limit, &self) => never,
        }
    }
}

impl Worker {
    /// The bytes of the runs that it has in memory. Past its engine's
    /// [limit](Engine::with_memory_limit), it drops those that have been idle longest.
    pub fn memory_held(&self) -> u64 {
        self.residents.bytes()
    }

    /// Takes no more work, and waits for the calls that it has.
    pub async fn stop(self) -> Result<(), TemporalError> {
        self.run_until(async {}).await
    }

    /// Works until `stop` resolves and then [stops](Self::stop), or until it fails.
    pub async fn run_until(mut self, stop: impl Future<Output = ()>) -> Result<(), TemporalError> {
        let ended = tokio::select! {
            ended = &mut self.ended => ended,
            () = stop => {
                drop(self.stop);
                self.ended.await
            }
        };
        ended.unwrap_or_else(|_| Err(TemporalError::Worker("its thread panicked".into())))
    }
}

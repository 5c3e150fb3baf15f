//! The runs that this process drives.

use crate::{Flows, FlowsError};
use flowgraph::Text;
use flowgraph_exec::{Outcome, ResumeOptions, Run, RunHandle, Status, StoredRunError};
use flowgraph_store::StoreError;
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{BoxFuture, Shared, join_all};
use std::collections::{BTreeMap, HashMap};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::time::Duration;

/// A driver that was about to rest when an answer came has not seen it, and lets go within this.
const PATIENCE: (u32, Duration) = (5, Duration::from_millis(40));

pub(crate) type Spawner = Arc<dyn Fn(BoxFuture<'static, ()>) + Send + Sync>;

/// A run under way. As a future it gives the outcome, when the run has ended or can only wait.
///
/// With a [spawner](Flows::with_spawner) the run goes on when this is dropped. Without one, it is
/// interrupted.
pub struct Launched {
    handle: RunHandle,
    outcome: BoxFuture<'static, Result<Outcome, FlowsError>>,
}

impl Launched {
    /// The run's id.
    pub fn run_id(&self) -> &str {
        self.handle.run_id()
    }
}

impl Future for Launched {
    type Output = Result<Outcome, FlowsError>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.outcome.poll_unpin(context)
    }
}

impl std::fmt::Debug for Launched {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Launched").field(&self.run_id()).finish()
    }
}

#[derive(Default)]
pub(crate) struct InFlight(Mutex<Table>);

#[derive(Default)]
struct Table {
    runs: HashMap<Text, DrivenRun>,
    launches: u64,
    suspended: bool,
    /// Runs that have been admitted and are not launched yet.
    starting: usize,
    activity: Activity,
}

/// What this process has driven since it started.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Activity {
    /// The runs that it drives now.
    pub in_flight: usize,
    /// How often a run has come to each status.
    pub outcomes: BTreeMap<&'static str, u64>,
}

/// A place among the runs in flight.
pub(crate) struct Reservation(Arc<InFlight>);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.lock().starting -= 1;
    }
}

#[derive(Clone)]
struct DrivenRun {
    launch: u64,
    handle: RunHandle,
    left: Shared<oneshot::Receiver<()>>,
}

/// Lists a run for as long as it is driven.
struct Registration {
    running: Arc<InFlight>,
    run: Text,
    launch: u64,
    _leaving: oneshot::Sender<()>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        let runs = &mut self.running.lock().runs;
        // The run may have been launched again since it gave its lease up.
        if runs.get(&self.run).is_some_and(|live| live.launch == self.launch) {
            runs.remove(&self.run);
        }
    }
}

impl InFlight {
    /// A panic elsewhere cannot leave the table half changed.
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn register(self: &Arc<Self>, handle: RunHandle) -> Registration {
        let (mut table, (leaving, left)) = (self.lock(), oneshot::channel());
        if table.suspended {
            handle.suspend();
        }
        table.launches += 1;
        let (run, launch) = (Text::from(handle.run_id()), table.launches);
        table.runs.insert(run.clone(), DrivenRun { launch, handle, left: left.shared() });
        Registration { running: self.clone(), run, launch, _leaving: leaving }
    }

    /// Tells whether the run is driven here, and then gives it a moment to end.
    pub(crate) async fn cancel(&self, run: &str) -> bool {
        let Some(live) = self.lock().runs.get(run).cloned() else { return false };
        live.handle.cancel();
        futures::future::select(live.left, futures_timer::Delay::new(Duration::from_secs(1))).await;
        true
    }
}

/// The line has no message, since that can hold the run's data.
fn log_failure(outcome: &Outcome, flow: &str) {
    if let (Status::Failed, Some(error)) = (outcome.status(), outcome.error()) {
        let run = outcome.run_id();
        tracing::warn!(flow, run, node = error.node(), code = error.code(), "the run failed");
    }
}

impl Flows {
    /// What this process drives and has driven.
    pub fn activity(&self) -> Activity {
        let table = self.running.lock();
        Activity { in_flight: table.runs.len(), ..table.activity.clone() }
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.running.lock().suspended
    }

    pub(crate) fn slot(&self) -> Result<Reservation, FlowsError> {
        let mut table = self.running.lock();
        if table.runs.len() + table.starting >= self.max_runs {
            return Err(FlowsError::Busy(format!(
                "{} runs are in flight; try again shortly",
                self.max_runs
            )));
        }
        table.starting += 1;
        Ok(Reservation(self.running.clone()))
    }

    pub(crate) fn launch(&self, run: Run) -> Launched {
        let handle = run.handle();
        let registration = self.running.register(run.handle());
        let flow = run.flow_id();
        let driven = run.inspect(move |outcome| {
            log_failure(outcome, &flow);
            *registration
                .running
                .lock()
                .activity
                .outcomes
                .entry(outcome.status().as_str())
                .or_default() += 1;
        });
        let Some(spawn) = &self.spawner else {
            return Launched { handle, outcome: driven.map(Ok).boxed() };
        };
        let (sender, receiver) = oneshot::channel();
        spawn(driven.map(|outcome| drop(sender.send(outcome))).boxed());
        let outcome = receiver.map(|outcome| outcome.map_err(|_| FlowsError::Interrupted));
        Launched { handle, outcome: outcome.boxed() }
    }

    /// Goes on with a run that has not ended, unless it is being driven or too many are.
    pub(crate) async fn wake(&self, id: &str) -> Result<Option<Launched>, FlowsError> {
        let Ok(_slot) = self.slot() else { return Ok(None) };
        for _ in 0..PATIENCE.0 {
            match self.engine.resume(id, ResumeOptions::new().unattended(true)).await {
                Err(StoredRunError::Store(StoreError::Leased)) => {
                    futures_timer::Delay::new(PATIENCE.1).await
                }
                Err(StoredRunError::Ended) => break,
                run => return Ok(Some(self.launch(run?))),
            }
        }
        Ok(None)
    }

    /// Starts no more calls in any run of this service, and waits for those in flight. The runs can
    /// then be resumed, by another process, with no call in doubt.
    pub async fn suspend(&self) {
        self.running.lock().suspended = true;
        loop {
            let all: Vec<_> = self.running.lock().runs.values().cloned().collect();
            if all.is_empty() {
                return;
            }
            all.iter().for_each(|live| live.handle.suspend());
            join_all(all.into_iter().map(|live| live.left)).await;
        }
    }
}

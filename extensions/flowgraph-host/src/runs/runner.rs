//! Launching runs, and reading what they have done.

use super::activity::{Activity, FlowActivity};
use super::in_flight::{InFlight, Reservation};
use crate::base::{FlowsError, names};
use crate::flows::Library;
use flowgraph::{Text, Value};
use flowgraph_exec::{
    Events, History, MessageError, Outcome, ResumeOptions, Run, Status, StoredRunError,
};
use flowgraph_store::{RunFilter, RunSummary, StoreError};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use futures_timer::Delay;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

/// A driver that was about to go idle when an answer came has not seen it. It gives its lease up
/// within so many pauses.
const WAKE_TRIES: u32 = 5;
const WAKE_PAUSE: Duration = Duration::from_millis(40);
/// The most that is added to the pause after a pass that is slow or fails.
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);

type Spawner = Arc<dyn Fn(BoxFuture<'static, ()>) + Send + Sync>;

/// A run under way. As a future it gives the outcome, when the run has ended or can only wait.
///
/// With a [spawner](crate::Flows::with_spawner) the run goes on when this is dropped. Without one,
/// it is interrupted.
pub struct Launched {
    pub(super) run: Text,
    pub(super) outcome: BoxFuture<'static, Result<Outcome, FlowsError>>,
    pub(super) events: Option<Events>,
    pub(super) is_duplicate: bool,
}

impl Launched {
    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.run
    }

    /// Whether an earlier start with the same [key](crate::StartOptions::key) has made the run.
    pub fn is_duplicate(&self) -> bool {
        self.is_duplicate
    }

    /// Takes the run's events, from its start to this outcome, if the start
    /// [asked](crate::StartOptions::events) for them. A duplicate has none.
    pub fn events(&mut self) -> Option<Events> {
        self.events.take()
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

/// Runs the flows of a library. Its clones share the list of the runs in flight.
#[derive(Clone)]
pub(crate) struct Runner {
    pub(crate) library: Library,
    pub(crate) spawner: Option<Spawner>,
    /// What the host stores with each run.
    pub(crate) metadata: Value,
    pub(crate) max_runs: usize,
    /// Of one flow, under `control`.
    pub(crate) max_waiting: usize,
    pub(super) in_flight: InFlight,
}

impl Runner {
    pub(crate) fn new(library: Library) -> Self {
        Self {
            library,
            spawner: None,
            metadata: Value::Null,
            max_runs: 1000,
            max_waiting: 10_000,
            in_flight: InFlight::default(),
        }
    }

    pub(crate) async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, FlowsError> {
        let runs = self.library.runs.runs(filter).await?;
        // An outside store may be older than some of the filter's fields.
        if runs.iter().all(|run| filter.matches(run)) {
            return Ok(runs);
        }
        Err(StoreError::Unsupported("list runs by their time, version or error".into()).into())
    }

    pub(crate) async fn run_summary(&self, id: &str) -> Result<RunSummary, FlowsError> {
        Ok(self.library.runs.run(id).await?)
    }

    pub(crate) async fn history(&self, run: &str) -> Result<History, FlowsError> {
        Ok(self.library.engine.history(run).await?)
    }

    pub(crate) async fn outcome(&self, run: &str) -> Result<Outcome, FlowsError> {
        Ok(self.library.engine.outcome(run).await?)
    }

    /// From now on, a run can wait in the store even for a short time.
    pub(crate) fn note_served(&self) {
        self.in_flight.note_served();
    }

    pub(crate) fn activity(&self) -> Activity {
        self.in_flight.activity()
    }

    pub(crate) fn flow_activity(&self) -> BTreeMap<Text, FlowActivity> {
        self.in_flight.flow_activity(&self.library.scope)
    }

    pub(crate) fn new_run_id(&self) -> Text {
        let millis = self.library.now().as_micros() / 1000;
        format!("{millis:011x}{}", names::random(13)).into()
    }

    pub(crate) fn reserve(&self) -> Result<Reservation, FlowsError> {
        if self.library.engine.is_short_of_memory() {
            let advice = "the runs in flight hold too much memory; try again shortly";
            return Err(FlowsError::Busy(advice.into()));
        }
        let most = self.max_runs;
        let busy = || FlowsError::Busy(format!("{most} runs are in flight; try again shortly"));
        self.in_flight.reserve(most).ok_or_else(busy)
    }

    pub(crate) fn launch(&self, run: Run) -> Launched {
        let id = Text::from(run.handle().run_id());
        let (registration, awaiter) = self.in_flight.register(&self.library.scope, run.handle());
        let flow = run.flow_id();
        let driven = run.inspect(move |outcome| {
            log_failure(outcome, &flow);
            registration.count(&flow, outcome);
        });
        let outcome = match &self.spawner {
            None => driven.map(Ok).boxed(),
            Some(spawn) => {
                let (sender, receiver) = oneshot::channel();
                spawn(driven.map(|outcome| drop(sender.send(outcome))).boxed());
                receiver.map(|outcome| outcome.map_err(|_| FlowsError::Interrupted)).boxed()
            }
        };
        let outcome = outcome.inspect(move |_| drop(awaiter)).boxed();
        Launched { run: id, outcome, events: None, is_duplicate: false }
    }

    /// Goes on with a run that has not ended, unless it is being driven or too many are.
    pub(crate) async fn wake(&self, id: &str) -> Result<Option<Launched>, FlowsError> {
        let Ok(_reservation) = self.reserve() else { return Ok(None) };
        for _ in 0..WAKE_TRIES {
            match self.library.engine.resume(id, ResumeOptions::new().unattended(true)).await {
                Err(StoredRunError::Store(StoreError::Leased)) => Delay::new(WAKE_PAUSE).await,
                Err(StoredRunError::Ended) => break,
                run => return Ok(Some(self.launch(run?))),
            }
        }
        Ok(None)
    }

    pub(crate) async fn message(
        &self,
        run: &str,
        agent: &str,
        text: &str,
    ) -> Result<Option<Launched>, FlowsError> {
        self.library.engine.message(run, agent, text).await.map_err(|error| match error {
            MessageError::Stored(error) => error.into(),
            other => FlowsError::Invalid(other.to_string()),
        })?;
        self.wake(run).await
    }

    pub(crate) async fn suspend(&self) {
        self.in_flight.suspend().await;
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.in_flight.is_suspended()
    }

    /// A pass that takes long is repeated less often, so that looking never crowds out the runs.
    pub(crate) async fn repeat_until_suspended<F: Future<Output = Result<(), FlowsError>>>(
        &self,
        pause: Duration,
        mut pass: impl FnMut() -> F,
    ) {
        while !self.is_suspended() {
            let began = Instant::now();
            let backoff = match pass().await {
                Ok(()) => began.elapsed().min(LONGEST_BACKOFF),
                Err(error) => {
                    tracing::warn!("{error}");
                    LONGEST_BACKOFF
                }
            };
            Delay::new(pause + backoff).await;
        }
    }
}

/// The line has no message, since that can hold the run's data.
fn log_failure(outcome: &Outcome, flow: &str) {
    if let (Status::Failed, Some(error)) = (outcome.status(), outcome.error()) {
        let run = outcome.run_id();
        tracing::warn!(flow, run, node = error.node(), code = error.code(), "the run failed");
    }
}

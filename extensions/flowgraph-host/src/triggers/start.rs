//! Starting a run exactly once.
//!
//! A run's id is a digest of its cause, and a store takes an id only once. So nothing else has to
//! be written, and no crash can fall between two writes.

use super::dispatcher::{Dispatcher, ToolWait};
use crate::base::{FlowsError, names, optional};
use crate::flows::Bundle;
use crate::runs::{Launched, START_PAUSE, START_TRIES};
use flowgraph::trigger::{On, Trigger};
use flowgraph::{Text, Value, value};
use flowgraph_exec::{Events, Run, RunOptions};
use flowgraph_store::{SavedFlow, StoreError};

/// Begins the id of a run that a failure has started, and so marks it for as long as it is stored.
pub(super) const ALERT: &str = "on-failure-";

#[derive(Clone)]
pub(super) struct Start<'a> {
    pub(super) flow: &'a SavedFlow,
    /// The flow with its sub-flows, if they have been read already.
    pub(super) bundle: Option<Bundle>,
    pub(super) trigger: &'a Trigger,
    /// What tells this start from the trigger's others. With none, it is always new.
    pub(super) cause: Option<Value>,
    pub(super) item: Value,
    pub(super) request: Value,
    /// Whether the caller wants the run's events.
    pub(super) watch: bool,
    /// Whether a run that finds no room is stored all the same, to go on when there is some.
    pub(super) may_queue: bool,
    pub(super) tool_wait: ToolWait,
}

impl<'a> Start<'a> {
    /// A start that no request has brought, and that no one waits for.
    pub(super) fn unattended(
        flow: &'a SavedFlow,
        trigger: &'a Trigger,
        cause: Value,
        item: Value,
    ) -> Self {
        Self {
            flow,
            bundle: None,
            trigger,
            cause: Some(cause),
            item,
            request: Value::Null,
            watch: false,
            may_queue: false,
            tool_wait: ToolWait::Never,
        }
    }

    pub(super) fn run_id_for(&self, cause: &Value) -> Text {
        let Self { flow, trigger, .. } = self;
        let mark = if trigger.on() == On::Failure { ALERT } else { "" };
        let digest = names::digest(&value!([flow.id, flow.created, trigger.id(), cause]));
        format!("{mark}{digest}").into()
    }
}

pub(super) struct Started {
    pub(super) run: Text,
    /// Whether the run had been started before.
    pub(super) is_duplicate: bool,
    pub(super) events: Option<Events>,
    /// If this process drives it.
    pub(super) launched: Option<Launched>,
}

impl Started {
    /// One that this start has not launched.
    pub(super) fn stored(run: Text, is_duplicate: bool) -> Self {
        Self { run, is_duplicate, events: None, launched: None }
    }
}

impl Dispatcher {
    pub(super) fn run_id_of(&self, start: &Start<'_>) -> Text {
        start.cause.as_ref().map_or_else(|| self.runner.new_run_id(), |it| start.run_id_for(it))
    }

    /// The run, which has done nothing yet.
    pub(super) async fn prepare(
        &self,
        id: &Text,
        start: &mut Start<'_>,
    ) -> Result<Run, FlowsError> {
        let (flow, trigger) = (start.flow, start.trigger.id());
        let bundle = match start.bundle.take() {
            Some(bundle) => bundle,
            None => self.library().bundle_of(flow).await?,
        };
        let options = bundle
            .run_options(&flow.id, RunOptions::new())
            .run_id(id)
            .trigger(trigger)
            .started_by(format!("trigger:{trigger}"))
            .input(&start.item)
            .request(&start.request)
            .metadata(&self.runner.metadata)
            .approval_floor(bundle.approval_floor());
        let compiled = self.compiled(&flow.id, bundle, start.tool_wait).await?;
        Ok(self.library().engine.run(&compiled, options)?)
    }

    /// When this returns, the store has the run.
    pub(super) async fn start_as(
        &self,
        id: Text,
        mut start: Start<'_>,
    ) -> Result<Started, FlowsError> {
        let library = self.library();
        for _ in 0..START_TRIES {
            if start.cause.is_some() && optional(library.runs.run(&id).await)?.is_some() {
                return Ok(Started::stored(id, true));
            }
            let reservation = match self.runner.reserve() {
                Err(_) if start.may_queue => None,
                reservation => Some(reservation?),
            };
            let mut run = self.prepare(&id, &mut start).await?;
            match run.stored().await {
                Err(StoreError::Leased | StoreError::Sequence(_)) => drop((reservation, run)),
                Err(error) => return Err(error.into()),
                // With no one to drive it, the run is due like one that was interrupted.
                Ok(()) if reservation.is_none() => return Ok(Started::stored(id, false)),
                Ok(()) => {
                    let events = start.watch.then(|| run.events());
                    let launched = Some(self.runner.launch(run));
                    return Ok(Started { run: id, is_duplicate: false, events, launched });
                }
            }
            futures_timer::Delay::new(START_PAUSE).await;
        }
        Err(FlowsError::Busy("the same run is being started elsewhere; try again shortly".into()))
    }
}

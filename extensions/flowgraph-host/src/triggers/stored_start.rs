//! A start that is kept in the store until its run can begin.

use super::dispatcher::Dispatcher;
use super::start::Start;
use crate::base::{FlowsError, optional};
use flowgraph::trigger::Trigger;
use flowgraph::{Text, Timestamp, Value, value};
use flowgraph_exec::{RunOptions, StartError};
use flowgraph_store::SavedFlow;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredStart {
    pub(super) run: Text,
    pub(super) flow: Text,
    /// Tells the flow from a later one with its id.
    flow_created: Timestamp,
    pub(super) trigger: Text,
    pub(super) item: Value,
    pub(super) request: Value,
}

/// Whether the item is at fault, so that no later try could do better.
pub(super) fn is_unfit(error: &StartError) -> bool {
    matches!(error, StartError::InvalidInput(_)) && error.code() != "missing_input"
}

impl StoredStart {
    pub(super) fn new(run: Text, start: &Start<'_>) -> Self {
        Self {
            run,
            flow: start.flow.id.clone(),
            flow_created: start.flow.created,
            trigger: start.trigger.id().into(),
            item: start.item.clone(),
            request: start.request.clone(),
        }
    }

    pub(super) fn start<'a>(&self, flow: &'a SavedFlow, trigger: &'a Trigger) -> Start<'a> {
        let start = Start::unattended(flow, trigger, value!(self.run), self.item.clone());
        Start { request: self.request.clone(), ..start }
    }
}

impl Dispatcher {
    /// Its flow as that is now, unless it has been deleted.
    pub(super) async fn flow_of(
        &self,
        stored: &StoredStart,
    ) -> Result<Option<SavedFlow>, FlowsError> {
        let flow = optional(self.library().saved.flow(&stored.flow).await)?;
        Ok(flow.filter(|it| it.created == stored.flow_created))
    }

    /// Its flow and its trigger, as they are now.
    pub(super) async fn trigger_of(
        &self,
        stored: &StoredStart,
    ) -> Result<Option<(SavedFlow, Trigger)>, FlowsError> {
        let Some(flow) = self.flow_of(stored).await? else { return Ok(None) };
        let trigger =
            self.library().triggers_of(&flow.graph).find(|it| it.id() == stored.trigger.as_str());
        Ok(trigger.map(|trigger| (flow, trigger)))
    }

    /// Refuses an item that does not fit, while its sender can still be told. It needs no toolkit.
    pub(super) async fn check_fit(&self, start: &Start<'_>) -> Result<(), FlowsError> {
        let library = self.library();
        let engine = library.bundle_of(start.flow).await?.engine(&library.engine).detached();
        let options = RunOptions::new().trigger(start.trigger.id()).input(&start.item);
        // This run is never polled.
        match engine.compile_saved(&start.flow.graph).map(|flow| engine.run(&flow, options)) {
            Ok(Err(error)) if is_unfit(&error) => Err(error.into()),
            _ => Ok(()),
        }
    }
}

//! What a worker does before it takes up a workflow that it does not have in memory. The SDK gives
//! the workflow's input to the codec first, so this is the worker's codec.

use crate::Temporal;
use crate::client::failed;
use crate::codec::{Codec, converted};
use crate::vocabulary::LACKS_PLUGIN;
use crate::wire::{self, Json, Label};
use flowgraph::Failure;
use flowgraph_exec::Engine;
use flowgraph_exec::remote::Handover;
use futures::FutureExt;
use futures::future::{BoxFuture, try_join_all};
use std::time::{Duration, SystemTime};
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{NamespacedClient, WorkflowExecutionDescription, WorkflowTerminateOptions};
use temporalio_common::data_converters::{
    PayloadCodec, PayloadConversionError, SerializationContextData,
};
use temporalio_common::protos::temporal::api::common::v1::{Payload, WorkflowExecution};
use temporalio_common::protos::temporal::api::enums::v1::TimeoutType;
use temporalio_common::protos::temporal::api::history::v1::HistoryEvent;
use temporalio_common::protos::temporal::api::history::v1::history_event::Attributes;
use temporalio_common::protos::temporal::api::workflowservice::v1::GetWorkflowExecutionHistoryReverseRequest;

/// A run is set aside once so many workflow tasks in a row were taken and never finished. A
/// worker that dies loses the tasks of all its runs, so fewer would often hit a harmless one.
const LOST_TASKS: i32 = 5;
const LOST_IF_CANCELLED: i32 = 2;
/// The same for a worker that has lived through all of them. It may only have been behind.
const LOST_BY_THE_LIVING: i32 = 20;
/// A cancelled run is left for so many tries to the workers that have its plugins, if there are any.
const TRIES_WITHOUT_PLUGIN: i32 = 3;
/// All other workflows of the worker wait meanwhile.
const LOOKING: Duration = Duration::from_secs(2);
const LAST_EVENTS: i32 = 100;

#[derive(Clone)]
pub(crate) struct Admission {
    pub(crate) temporal: Temporal,
    pub(crate) engine: Engine,
    /// When the worker started.
    pub(crate) started: SystemTime,
}

/// A run that is not to be taken up again.
struct Hopeless {
    /// Temporal's id of the workflow's run.
    execution: String,
    is_cancelled: bool,
    reason: &'static str,
}

fn not_taken_up(why: impl std::fmt::Display) -> Failure {
    Failure::new("not_taken_up", format!("the run is not taken up: {why}"))
}

impl Admission {
    async fn admit(self, payload: Payload) -> Result<Payload, Failure> {
        if Label::Leave.of(&payload).is_some() {
            return Err(Failure::new("memory_limit", "the worker drops the run from its memory"));
        }
        let payload = self.temporal.codec.clone().load(payload).await?;
        if let Some(run) = Label::Run.of(&payload).filter(|_| Label::TimesOut.has_passed(&payload))
            && let Ok(Some(hopeless)) =
                tokio::time::timeout(LOOKING, self.examine(run, &payload)).await
        {
            return Err(self.set_aside(run, hopeless).await);
        }
        match Label::Compact.of(&payload) {
            Some(_) => self.completed(Json(payload)).await,
            None => Ok(payload),
        }
    }

    /// The input with all of its journal, if its snapshot is of another release.
    async fn completed(&self, input: Json) -> Result<Payload, Failure> {
        let value = input.value();
        let Ok(mut run) = Handover::try_from(&value) else { return Ok(input.0) };
        if !self.engine.complete_handover(&mut run).await.map_err(not_taken_up)? {
            return Ok(input.0);
        }
        let whole = Json::new(run.to_object().with("temporal", &value["temporal"]));
        Ok(wire::recoded(input.0, wire::JSON, whole.0.data))
    }

    /// A run that is cancelled needs no replay, so it gets fewer tries.
    async fn examine(&self, run: &str, input: &Payload) -> Option<Hopeless> {
        let described = self.temporal.workflow(run).describe(Default::default()).await.ok()?;
        let attempt = described.raw().pending_workflow_task.as_ref()?.attempt;
        let extended = described.raw().workflow_extended_info.as_ref();
        let is_cancelled = extended.is_some_and(|it| it.cancel_requested);
        if attempt < 2 && !is_cancelled {
            return None;
        }
        let hopeless =
            |reason| Hopeless { execution: described.run_id().into(), is_cancelled, reason };
        if is_cancelled && attempt >= TRIES_WITHOUT_PLUGIN && self.lacks_plugin_of(input) {
            return Some(hopeless(
                "it is cancelled, and no worker with its plugins has taken it up",
            ));
        }
        // A history has only the first of the attempts that fail with no event between them.
        let recorded = self.timeouts(&described).await?;
        let is_newcomer = self.started > *recorded.last()?;
        let lost = i32::try_from(recorded.len()).ok()? + (attempt - 2).max(0);
        let limit = match (is_newcomer, is_cancelled) {
            (false, _) => LOST_BY_THE_LIVING,
            (true, false) => LOST_TASKS,
            (true, true) => LOST_IF_CANCELLED,
        };
        let reason = "its workers have died or run out of time each time that they took it up";
        (lost >= limit).then(|| hopeless(reason))
    }

    fn lacks_plugin_of(&self, input: &Payload) -> bool {
        let run = Handover::try_from(&Json(input.clone()).value());
        run.is_ok_and(|run| run.check_plugins(self.engine.vocabulary()).is_err())
    }

    /// When tasks have timed out since the last one that was finished or failed, the latest first.
    async fn timeouts(&self, workflow: &WorkflowExecutionDescription) -> Option<Vec<SystemTime>> {
        let mut times = Vec::new();
        for event in self.last_events(workflow.id(), workflow.run_id()).await? {
            match event.attributes {
                Some(Attributes::WorkflowTaskTimedOutEventAttributes(it))
                    if it.timeout_type() == TimeoutType::StartToClose =>
                {
                    times.push(SystemTime::try_from(event.event_time?).ok()?);
                }
                // The SDK reports only the first such failure, and lets the later tasks time out.
                Some(Attributes::WorkflowTaskFailedEventAttributes(it))
                    if it.failure.as_ref().is_some_and(|it| it.message.contains(LACKS_PLUGIN)) =>
                {
                    return None;
                }
                Some(
                    Attributes::WorkflowTaskCompletedEventAttributes(_)
                    | Attributes::WorkflowTaskFailedEventAttributes(_),
                ) => break,
                _ => {}
            }
        }
        Some(times)
    }

    /// The last events of one run of a workflow, the latest first.
    async fn last_events(&self, workflow: &str, run: &str) -> Option<Vec<HistoryEvent>> {
        let execution = WorkflowExecution { workflow_id: workflow.into(), run_id: run.into() };
        let request = GetWorkflowExecutionHistoryReverseRequest {
            namespace: self.temporal.client.namespace(),
            execution: Some(execution),
            maximum_page_size: LAST_EVENTS,
            ..Default::default()
        };
        let mut service = self.temporal.client.connection().workflow_service();
        let reply = service.get_workflow_execution_history_reverse(request.into_request()).await;
        Some(reply.ok()?.into_inner().history?.events)
    }

    /// Gives what the workflow task is to fail with.
    async fn set_aside(&self, run: &str, hopeless: Hopeless) -> Failure {
        let Hopeless { execution, is_cancelled, reason } = hopeless;
        tracing::warn!(run, "the run is set aside: {reason}");
        let terminate = async {
            let mut info = self.temporal.workflow(run).info().clone();
            let id = info.workflow_id.clone();
            info.run_id = Some(execution.clone());
            let options = WorkflowTerminateOptions::builder().reason(reason).build();
            let workflow = info.bind_untyped(self.temporal.client.clone());
            workflow.terminate(options).await.map_err(|error| failed(&error))?;
            Ok(self.last_events(&id, &execution).await.is_some_and(|it| ends_with_chore(&it)))
        };
        match self.engine.set_aside(self.temporal.clone(), run, is_cancelled, terminate).await {
            Ok(()) => not_taken_up(reason),
            Err(error) => {
                tracing::warn!(run, %error, "the run may keep its dedup keys and its writes; see its warnings");
                not_taken_up(error)
            }
        }
    }
}

/// Whether the last activity that these events have scheduled is a chore, and has completed. The
/// latest event comes first.
fn ends_with_chore(events: &[HistoryEvent]) -> bool {
    let mut completed = Vec::new();
    for event in events {
        match &event.attributes {
            Some(Attributes::ActivityTaskCompletedEventAttributes(it)) => {
                completed.push(it.scheduled_event_id);
            }
            Some(Attributes::ActivityTaskScheduledEventAttributes(it)) => {
                let input = it.input.as_ref().and_then(|input| input.payloads.first());
                let is_chore =
                    |it| Label::Activity.of(it).is_some() && Label::Once.of(it).is_none();
                return input.is_some_and(is_chore) && completed.contains(&event.event_id);
            }
            _ => {}
        }
    }
    false
}

impl PayloadCodec for Admission {
    fn encode(
        &self,
        context: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        Codec::encode(&self.temporal.codec, context, all)
    }

    fn decode(
        &self,
        context: &SerializationContextData,
        all: Vec<Payload>,
    ) -> BoxFuture<'static, Result<Vec<Payload>, PayloadConversionError>> {
        // An activity loads its own input, so that it can outwait the store and hold up no other.
        if matches!(context, SerializationContextData::Activity(_)) {
            return std::future::ready(Ok(all)).boxed();
        }
        try_join_all(all.into_iter().map(|one| self.clone().admit(one))).map(converted).boxed()
    }
}

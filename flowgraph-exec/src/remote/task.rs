//! What a stepper gives its workers to do.

use super::store_copy;
use crate::calls::Capabilities;
use flowgraph::capability::{CallContext, CallKind, Effect, KeptKeys, RunContext, Slot, SlotWait};
use flowgraph::node::{Call, Reply};
use flowgraph::{Failure, Limits, Object, Scope, Text, Timestamp, Value, object};
use flowgraph_machine::machine::{Attempt, within};
use flowgraph_session::journal::{
    failure_of, failure_value, kept_keys_of, kept_value, run_context_of,
};
use flowgraph_store::{RunStore, StoreError};
use std::sync::Arc;

/// Of a task's data.
pub(super) const FORMAT: u64 = 1;

/// A call of a run, or a chore: an update of the store, or the release of dedup keys.
#[derive(Clone, Debug)]
pub struct Task {
    pub(super) id: u64,
    pub(super) label: Text,
    pub(super) data: Value,
}

impl Task {
    /// What tells it from the other tasks of its stepper.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// A few words for people, with none of the run's data.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// What a worker [performs](crate::Engine::perform).
    pub fn data(&self) -> &Value {
        &self.data
    }
}

/// What a worker can tell from the [data](Task::data) of a task before it performs that.
#[derive(Clone, Copy, Debug)]
pub struct TaskInfo<'a>(&'a Value);

impl<'a> TaskInfo<'a> {
    /// Of the task with this data.
    pub fn of(data: &'a Value) -> Self {
        Self(data)
    }

    /// The id of its run.
    pub fn run_id(self) -> &'a str {
        self.0["run"].as_str().unwrap_or_default()
    }

    /// Whether it is a call, and not a chore.
    pub fn is_call(self) -> bool {
        self.0["type"] == "call"
    }

    /// Whether it is a call of a run that is undoing its writes. No cancel holds it back.
    pub fn is_of_undo(self) -> bool {
        self.0["undoing"] == true
    }

    /// Whether it is a call that may change something. It must not start once its run is cancelled.
    pub fn is_write(self) -> bool {
        self.is_call() && self.0["read"] != true
    }

    /// The deadline of its run, if it is a real call. From then on it must not start, and is to be
    /// [taken back](super::Stepper::take_back).
    pub fn deadline(self) -> Option<Timestamp> {
        self.0["deadline"].as_i64().map(Timestamp::from_micros)
    }
}

pub(super) fn call(attempt: &Attempt, context: &CallContext) -> Object {
    object! {
        "type" => "call", "kind" => attempt.call.kind.as_str(), "key" => context.idempotency_key(),
        "node" => context.node(), "attempt" => attempt.number, "repeatable" => attempt.repeatable,
        "request" => attempt.call.request.clone(), "flow" => context.flow(),
        "read" => attempt.call.effect == Effect::Read,
    }
}

pub(super) fn release(kept: &[KeptKeys]) -> Object {
    let mut task = object! {"type" => "release"};
    if !kept.is_empty() {
        task.insert("kept", kept_value(kept));
    }
    task
}

pub(super) fn result_of(reply: &Reply) -> Value {
    match reply {
        Ok(value) => object! {"value" => value},
        Err(failure) => object! {"error" => failure_value(failure)},
    }
    .into()
}

pub(super) fn reply_of(result: &Value) -> Reply {
    let unreadable = || {
        let message = "the worker's result is not understood; give all workers the same version";
        failure_of(&result["error"]).unwrap_or(Failure::new("bad_result", message).doubtful(true))
    };
    result.get("value").cloned().ok_or_else(unreadable)
}

fn call_of(task: &Value) -> Option<Call> {
    let kind = CallKind::parse(task["kind"].as_str()?)?;
    let request = task["request"].as_object().cloned().unwrap_or_default();
    Some(Call::new(kind, request, Effect::Write))
}

/// What the call of a task must wait for.
pub(crate) fn slot_for(task: &Value, capabilities: &Arc<Capabilities>) -> Option<SlotWait> {
    let call = call_of(task).filter(|_| task.get("scripted").is_none())?;
    let run = run_context_of(task)?;
    capabilities.slot(&call, || context_of(task, run, capabilities))
}

fn context_of(task: &Value, run: RunContext, capabilities: &Capabilities) -> CallContext {
    let text = |key: &str| task[key].as_str().unwrap_or_default();
    capabilities
        .equip(CallContext::new(text("key")))
        .with_origin(text("run"), text("flow"), text("node"))
        .with_run_context(run)
        .with_attempt(task["attempt"].to_serde().unwrap_or(1))
        .with_repeatable(task["repeatable"] == true)
        .with_read(task["read"] == true)
}

/// Does what the data of a task asks for.
pub(crate) async fn perform(
    task: &Value,
    slot: Option<Slot>,
    scope: &Scope,
    capabilities: &Capabilities,
    store: Option<&dyn RunStore>,
) -> Result<Value, StoreError> {
    let text = |key: &str| task[key].as_str().unwrap_or_default();
    if let Some(found) = task["format"].as_u64().filter(|format| *format > FORMAT) {
        return Err(StoreError::newer_format("the task", found, FORMAT));
    }
    let run = run_context_of(task).ok_or_else(no_task)?;
    if run.scope() != scope {
        return Err(StoreError::other_scope(scope, run.scope()));
    }
    if let Some(name) = task["store"].as_text()
        && *name != store_copy::name_of_store(store).await?
    {
        let advice = "the run and this worker have different stores; give them the same one";
        return Err(StoreError::Invalid(advice.into()));
    }
    match (text("type"), call_of(task), store) {
        ("call", Some(call), _) => Ok(make_call(call, slot, task, run, capabilities).await),
        ("release", ..) => {
            let kept = kept_keys_of(text("run"), &run, task["kept"].elements());
            capabilities
                .release_claims(text("run"), &run, &kept)
                .await
                .map_err(StoreError::backend)?;
            Ok(Value::Null)
        }
        ("store", _, Some(store)) => store_copy::apply(store, task).await.map(|()| Value::Null),
        ("store", ..) => Err(StoreError::Invalid(
            "the run is kept in a store and this worker has none; give it the same store".into(),
        )),
        _ => Err(no_task()),
    }
}

fn no_task() -> StoreError {
    StoreError::Invalid("this is no task of a flow".into())
}

async fn make_call(
    call: Call,
    slot: Option<Slot>,
    task: &Value,
    run: RunContext,
    capabilities: &Capabilities,
) -> Value {
    if let Some(scripted) = task.get("scripted") {
        return scripted.clone();
    }
    let (context, canceller) = context_of(task, run, capabilities).with_slot(slot).cancellable();
    let reply = capabilities.perform_for_remote(call, &context).await;
    canceller.finish();
    // What nests too deep would not survive the way back.
    result_of(&within(reply, &Limits::default().with_value_size(u64::MAX)))
}

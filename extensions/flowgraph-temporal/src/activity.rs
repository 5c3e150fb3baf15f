//! The activities: a task of a run, on the worker's engine, and a pause between two shares of work.

use crate::codec::Codec;
use crate::delivery::Delivery;
use crate::standing::Standings;
use crate::wire::{Json, LARGEST, Label, shortened};
use flowgraph::capability::Slot;
use flowgraph::{Failure, Timestamp, Value, object};
use flowgraph_exec::Engine;
use flowgraph_exec::remote::TaskInfo;
use futures::future::{BoxFuture, Shared};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;
use temporalio_common::protos::temporal::api::common::v1::Payload;
use temporalio_macros::activities;
use temporalio_sdk::ApplicationFailure;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use tokio::sync::Semaphore;

/// A read that has waited for less is made without asking whether its run is cancelled.
const FRESH: Duration = Duration::from_secs(1);
/// A shorter wait for a slot is not worth two signals.
const BRIEF_WAIT: Duration = Duration::from_millis(100);
/// A call that needs another worker is held for so long, since it may well come back to this one.
const GIVING_BACK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Performer {
    pub(crate) engine: Engine,
    pub(crate) codec: Codec,
    pub(crate) standings: Arc<Standings>,
    /// One for each task that may be at work, over all task queues of the worker.
    pub(crate) turns: Arc<Semaphore>,
    /// Resolves when the worker has stopped and its grace has passed.
    pub(crate) given_up: Shared<BoxFuture<'static, ()>>,
}

#[activities]
impl Performer {
    /// Takes `{task, by_reference}`, and gives `{result}`, `{too_large}` or `{unsent}`.
    #[activity(name = "flowgraph.perform")]
    pub(crate) async fn perform(
        self: Arc<Self>,
        context: ActivityContext,
        input: Json,
    ) -> Result<Json, ActivityError> {
        let info = context.info();
        let is_once = Label::Once.of(&input.0).is_some();
        if is_once && info.attempt > 1 {
            return Err(ActivityError::WillCompleteAsync);
        }
        let times = info.started_time.zip(info.scheduled_time);
        let waited = times.and_then(|(started, scheduled)| started.duration_since(scheduled).ok());
        let is_fresh = waited.is_some_and(|waited| waited < FRESH);
        let delivery = Delivery::new(&context, &self.standings);
        let work = async {
            let failed = |failure| failed(&failure, is_once);
            delivery
                .complete(self.output_for(input, is_fresh, &delivery).await.map_err(failed)?)
                .await
        };
        tokio::select! {
            biased;
            ended = work => ended,
            () = delivery.keep_alive() => Err(ActivityError::cancelled()),
            () = self.given_up.clone() => {
                Err(failed(&Failure::new("worker_stopped", "the worker has stopped"), is_once))
            }
        }
    }

    /// Wakes a workflow that has more to compute. A server may round a timer up to a second.
    #[activity(name = "flowgraph.pause")]
    pub(crate) async fn pause(
        _context: ActivityContext,
        input: Json,
    ) -> Result<Json, ActivityError> {
        Ok(input)
    }
}

impl Performer {
    async fn output_for(
        &self,
        input: Json,
        is_fresh: bool,
        delivery: &Delivery<'_>,
    ) -> Result<Json, Failure> {
        let turn = self.turns.acquire().await;
        let number = Label::Activity.of(&input.0).and_then(|number| number.parse().ok());
        let input = self.outwaiting_store(input, Codec::load).await?.value();
        let task = TaskInfo::of(&input["task"]);
        if let Err(mismatch) = self.engine.check_task(&input["task"]) {
            drop(turn);
            warn_of(&Failure::new(mismatch.code(), mismatch.to_string()));
            tokio::time::sleep(GIVING_BACK).await;
            return Ok(Json::new(object! {"unsent" => true}));
        }
        let (slot, has_waited) = self.slot_for(&input["task"], number, delivery).await;
        // A cancel or a deadline reaches an activity only after a worker has given it to the workflow.
        let asks = has_waited || task.is_write() || task.is_call() && !is_fresh;
        let is_unwanted = asks
            && delivery
                .awaited_by()
                .await
                .is_none_or(|workflow| workflow.is_cancelled && !task.is_of_undo());
        if is_unwanted || task.deadline().is_some_and(|deadline| deadline <= Timestamp::now()) {
            return Ok(Json::new(object! {"unsent" => true}));
        }
        let result = self.engine.perform_with(&input["task"], slot).await?;
        let output = Json::new(object! {"result" => result});
        if input["by_reference"] != true && output.len() > LARGEST {
            return Ok(Json::new(object! {"too_large" => output.len()}));
        }
        self.outwaiting_store(output.with(Label::Run, task.run_id()), Codec::store).await
    }

    /// Waits for the slot of a task, and tells whether it has signalled that to the workflow. One of an
    /// earlier release gives its activities no `number`, and takes no such signals.
    async fn slot_for(
        &self,
        task: &Value,
        number: Option<u64>,
        delivery: &Delivery<'_>,
    ) -> (Option<Slot>, bool) {
        let mut wait = pin!(self.engine.slot_for(task));
        let Some(number) = number else { return (wait.await, false) };
        if let Ok(slot) = tokio::time::timeout(BRIEF_WAIT, &mut wait).await {
            return (slot, false);
        }
        let (slot, ()) = tokio::join!(wait, delivery.signal_slot(number, false));
        // A worker that gives its calls up frees their slots. This call is about to be dropped too.
        if self.given_up.peek().is_some() {
            return std::future::pending().await;
        }
        delivery.signal_slot(number, true).await;
        (slot, true)
    }

    /// Each try of the codec takes a while before it fails.
    async fn outwaiting_store<F: Future<Output = Result<Payload, Failure>>>(
        &self,
        json: Json,
        convert: impl Fn(Codec, Payload) -> F,
    ) -> Result<Json, Failure> {
        loop {
            match convert(self.codec.clone(), json.0.clone()).await {
                Err(failure) if failure.is_retryable() => warn_of(&failure),
                converted => return converted.map(Json),
            }
        }
    }
}

fn warn_of(failure: &Failure) {
    tracing::warn!("a run is held up: {}", failure.message());
}

fn failed(failure: &Failure, is_final: bool) -> ActivityError {
    warn_of(failure);
    ApplicationFailure::builder(shortened(failure.message())).non_retryable(is_final).build().into()
}

//! The workflow's loop: it advances the stepper, starts its tasks, and waits.

use super::archive::is_unfinished;
use super::renewal::{Need, Renewal, room};
use super::{AHEAD, FlowRun, time_of};
use crate::activity::Performer;
use crate::delivery::ATTEMPTS;
use crate::options::Settings;
use crate::wire::{self, Json, LARGEST, Label, shortened};
use flowgraph::{Failure, Timestamp, Value, object};
use flowgraph_exec::remote::{Handover, Stepper, Task};
use flowgraph_exec::{JournalError, Outcome, Status};
use futures::FutureExt;
use std::pin::{Pin, pin};
use std::task::Poll;
use std::time::{Duration, SystemTime};
use temporalio_common::RetryPolicy;
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, ApplicationFailure, CancellableFuture,
    ContinueAsNewOptions, MemoValue, TimerOptions, TimerResult, WaitConditionOptions,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

/// The engine's own `timeout` bounds a call, and the heartbeat tells of a dead worker.
const CALL_AT_MOST: Duration = Duration::from_secs(365 * 86_400);
const CHORE_AT_MOST: Duration = Duration::from_secs(120);
const FIRST_RETRY: Duration = Duration::from_millis(200);
const TIMER_AT_MOST: Duration = Duration::from_secs(365 * 86_400);
const JOURNAL: &str = "the run's journal";

type Context = WorkflowContext<FlowRun>;
type Cancellable<'a, T> = Pin<Box<dyn CancellableFuture<Output = T> + 'a>>;

struct Activity<'a> {
    task: u64,
    /// What its worker's signals call it.
    number: u64,
    result: Cancellable<'a, Result<Json, ActivityExecutionError>>,
}

struct Pump<'a> {
    context: &'a Context,
    now: Timestamp,
    /// Polled in order. A `FuturesUnordered` would wake in an order that a replay does not have.
    activities: Vec<Activity<'a>>,
    /// One timer serves for the earliest time, and is left alone if that gets later.
    timer: Option<(Timestamp, Cancellable<'a, TimerResult>)>,
    /// The activity that wakes it for its next share of computing.
    pause: Option<Cancellable<'a, Result<Json, ActivityExecutionError>>>,
    renewal: Renewal,
    /// The time of the latest workflow task, and the history's length then.
    task: (Option<SystemTime>, u32),
    /// The bytes of the calls that this workflow task has started, which travel in one message.
    sent: usize,
    cancelled: bool,
    /// Whether this turn has started an activity or a timer.
    commanded: bool,
}

pub(super) async fn run(context: &Context) -> WorkflowResult<Json> {
    match context.state(|run| run.stepper.as_ref().err().cloned()) {
        None => {}
        Some(error @ JournalError::Damaged(_)) => {
            return Err(failed(&Failure::new("damaged_journal", error.to_string())));
        }
        Some(JournalError::Plugin(mismatch)) => {
            context.force_task_fail(format!("{}: {mismatch}", crate::vocabulary::LACKS_PLUGIN));
            return std::future::pending().await;
        }
        // A worker of another version may get further.
        Some(error) => {
            context.force_task_fail(error);
            return std::future::pending().await;
        }
    }
    let (now, activities, timer, pause, renewal, task, sent, cancelled, commanded) =
        Default::default();
    let mut pump =
        Pump { context, now, activities, timer, pause, renewal, task, sent, cancelled, commanded };
    loop {
        if pump.is_ahead() {
            context.state_mut(|run| run.ahead = true);
            context.force_task_fail(AHEAD);
            return std::future::pending().await;
        }
        let recorded = pump.with(|stepper| stepper.records().len());
        pump.switch();
        pump.advance();
        let need = pump.renew()?;
        if need == Need::None {
            pump.start_tasks();
        }
        if let Some(outcome) = pump.with(|stepper| stepper.outcome()) {
            pump.log_failure(&outcome);
            return pump.result_of(&outcome);
        }
        pump.set_timer(need);
        pump.start_pause();
        pump.mark(recorded);
        context.state(FlowRun::note_size);
        pump.wait().await;
    }
}

fn failed(failure: &Failure) -> WorkflowTermination {
    let error = ApplicationFailure::builder(shortened(failure.message()));
    WorkflowTermination::failed_application(
        error.type_name(shortened(failure.code())).non_retryable(true).build(),
    )
}

/// The input of the workflow that goes on with the run.
fn next_input(stepper: &mut Stepper, settings: &Settings, now: Timestamp) -> Result<Json, Failure> {
    // To encode a journal that cannot fit could take longer than a workflow task may.
    let size = stepper.records().iter().map(Vec::len).sum();
    if !settings.by_reference && size > LARGEST {
        return Err(wire::too_large(JOURNAL, size));
    }
    let checked = |run: Handover| {
        let input = wire::input(&run, settings, now);
        input.check(JOURNAL, settings).map(|()| input)
    };
    // With no store, the journal may fit only without a snapshot.
    checked(stepper.compact_handover()).or_else(|_| checked(stepper.handover()))
}

/// Nothing but the stepper decides what a cancel of the workflow stops.
fn detached() -> WorkflowCancellationToken {
    WorkflowCancellationToken::new()
}

impl Pump<'_> {
    fn with<T: Default>(&self, act: impl FnOnce(&mut Stepper) -> T) -> T {
        self.context.state_mut(|run| run.stepper.as_mut().map(act).unwrap_or_default())
    }

    /// A query to a worker that lacks the workflow makes the SDK apply even the events after the last
    /// workflow task, at that task's time, and keep the state. No replay would do the same. Failing
    /// there fails only the query, and drops the state.
    fn is_ahead(&mut self) -> bool {
        let task = (self.context.workflow_time(), self.context.history_length());
        let last = std::mem::replace(&mut self.task, task);
        if task != last {
            self.sent = 0;
        }
        task.0 == last.0 && task.1 > last.1 && !self.context.is_replaying() || is_unfinished(task.1)
    }

    /// A replay may merge a workflow task that gave no command into the next, at that one's time. So
    /// each turn that adds records or restarts a timeout gives one.
    fn mark(&mut self, recorded: usize) {
        let records = self.with(|stepper| stepper.records().len());
        let has_read_time =
            self.context.state_mut(|run| std::mem::take(&mut run.waits.has_read_time));
        if !std::mem::take(&mut self.commanded) && (records > recorded || has_read_time) {
            let memo = [("flowgraph.records", Some(MemoValue::new(records)))];
            self.context.upsert_memo(memo).unwrap_or_default();
        }
    }

    /// Switches the run of an earlier release to this one's semantics, in the first workflow task
    /// that is no replay. The SDK keeps its first answer for a patch, so each task asks for another.
    fn switch(&mut self) {
        let time = time_of(self.context.workflow_time());
        while let Some(semantics) = self.with(|stepper| stepper.next_semantics())
            && self.context.patched(&format!("semantics-{semantics}-at-{}", time.as_micros()))
        {
            self.with(|stepper| stepper.switch(time));
        }
    }

    fn advance(&mut self) {
        self.now = self.now.max(time_of(self.context.workflow_time()));
        self.cancelled = self.context.cancellation_token().is_cancelled();
        self.context.state_mut(|run| run.stirred = false);
        let mut aborted = self.with(|stepper| {
            if self.cancelled {
                stepper.cancel();
            }
            stepper.advance(self.now);
            stepper.take_aborted()
        });
        aborted.sort_unstable();
        let unwanted = |activity: &mut Activity<'_>| aborted.binary_search(&activity.task).is_ok();
        for activity in self.activities.extract_if(.., unwanted) {
            activity.result.cancel();
            self.context.state_mut(|run| run.waits.forget(activity.number));
        }
    }

    /// Continues as new if that is due and possible, and else tells whether to hold tasks back for it.
    fn renew(&mut self) -> WorkflowResult<Need> {
        let events = self.context.history_length();
        let (need, settings) =
            self.context.state(|run| (self.renewal.need(run, events, self.now), run.settings));
        // A replay of much computing could outlast a workflow task, and a snapshot spares it.
        let saves_work = self.renewal.is_possible()
            && self.with(|stepper| stepper.has_computed_much() && stepper.can_hand_over());
        let is_due = need != Need::None || saves_work;
        let is_about_to_end = self.cancelled && !self.with(|stepper| stepper.is_undoing());
        if !is_due || is_about_to_end || self.with(|stepper| stepper.has_ended()) {
            return Ok(Need::None);
        }
        let input = self.with(|stepper| {
            stepper.can_hand_over().then(|| next_input(stepper, &settings, self.now))
        });
        let failure = match input {
            Some(Ok(input)) => {
                let task_timeout = Duration::from_millis(settings.task_ms);
                let options = ContinueAsNewOptions::builder().task_timeout(task_timeout).build();
                return self.context.continue_as_new(input, options).map(|never| match never {});
            }
            Some(Err(failure)) if need == Need::Now => failure,
            Some(Err(_)) => {
                self.renewal.put_off(u32::MAX);
                return Ok(Need::None);
            }
            None if self.renewal.is_hopeless(events) => Failure::new(
                "history_limit",
                "the run has filled its history while a call or a computation never ended; give it a `timeout` or `max_passes`",
            ),
            None => return Ok(need),
        };
        self.with(|stepper| stepper.abandon(&failure));
        self.advance();
        Ok(Need::None)
    }

    fn start_tasks(&mut self) {
        while self.activities.len() < self.context.state(room)
            && self.sent < LARGEST
            && let Some(call) = self.with(Stepper::next_call)
        {
            self.sent += self.start(&call, true);
        }
        if let Some(chore) = self.with(Stepper::next_chore) {
            self.start(&chore, false);
        }
    }

    /// Tells how many bytes that adds to the workflow task.
    fn start(&mut self, task: &Task, is_call: bool) -> usize {
        let settings = self.context.state(|run| run.settings);
        let input =
            Json::new(object! {"task" => task.data(), "by_reference" => settings.by_reference});
        if let Err(failure) = input.check("the request", &settings) {
            self.with(|stepper| stepper.fail(task.id(), failure));
            return 0;
        }
        let number = self.context.state_mut(|run| run.waits.add(task.id()));
        let input = self.context.state(|run| run.own(input)).with(Label::Activity, number);
        let heartbeat = Duration::from_millis(settings.heartbeat_ms);
        // Zero attempts stand for no limit.
        let (input, attempts, at_most, heartbeat) = match is_call {
            true => (input.with(Label::Once, true), ATTEMPTS, CALL_AT_MOST, heartbeat / ATTEMPTS),
            false => (input, 0, CHORE_AT_MOST, heartbeat),
        };
        let retries = RetryPolicy::builder()
            .maximum_attempts(attempts as _)
            .initial_interval(FIRST_RETRY)
            .maximum_interval(Duration::from_secs(20));
        let options = ActivityOptions::with_start_to_close_timeout(at_most)
            .heartbeat_timeout(heartbeat)
            .retry_policy(retries.build())
            .summary(task.label().chars().take(100).collect::<String>())
            .cancellation_token(detached())
            .build();
        let weight = self.context.state_mut(|run| run.weigh(&input));
        let result = Box::pin(self.context.execute_activity(Performer::perform, input, options));
        self.commanded = true;
        self.activities.push(Activity { task: task.id(), number, result });
        weight
    }

    /// The timer is set too, since all workers may be busy with calls.
    fn start_pause(&mut self) {
        if self.pause.is_some() || !self.with(|stepper| stepper.is_computing()) {
            return;
        }
        let options = ActivityOptions::with_start_to_close_timeout(CHORE_AT_MOST)
            .cancellation_token(detached())
            .build();
        let pause =
            self.context.execute_activity(Performer::pause, Json::new(Value::Null), options);
        self.pause = Some(Box::pin(pause));
        self.commanded = true;
    }

    fn set_timer(&mut self, need: Need) {
        let more = (self.sent >= LARGEST).then_some(self.now);
        let patience = if let Need::Soon(until) = need { Some(until) } else { None };
        let Some(at) =
            self.with(|stepper| stepper.wake_at()).into_iter().chain(patience).chain(more).min()
        else {
            return;
        };
        if self.timer.as_ref().is_some_and(|(set, _)| *set <= at) {
            return;
        }
        self.commanded = true;
        let span = at.since(self.now).clamp(Duration::from_millis(1), TIMER_AT_MOST);
        let timer =
            self.context.timer(TimerOptions::builder(span).cancellation_token(detached()).build());
        if let Some((_, later)) =
            self.timer.replace((at.min(self.now.after(span)), Box::pin(timer)))
        {
            later.cancel();
        }
    }

    /// Waits until something has happened, and gives all of that to the stepper.
    async fn wait(&mut self) {
        let context = self.context;
        let options = WaitConditionOptions::builder().cancellation_token(detached()).build();
        let mut stirred = pin!(context.wait_condition_with_options(|run| run.stirred, options));
        let mut cancelled = pin!(context.cancelled());
        let finished = std::future::poll_fn(|waker| {
            let mut finished = Vec::new();
            self.activities.retain_mut(|activity| {
                let poll = activity.result.as_mut().poll(waker);
                poll.map(|result| finished.push((activity.task, activity.number, result)))
                    .is_pending()
            });
            let fired = self.timer.take_if(|(_, timer)| timer.as_mut().poll(waker).is_ready());
            self.now = fired.iter().fold(self.now, |now, (at, _)| now.max(*at));
            let paused = self.pause.take_if(|pause| pause.as_mut().poll(waker).is_ready());
            let other = stirred.poll_unpin(waker).is_ready()
                || !self.cancelled && cancelled.poll_unpin(waker).is_ready();
            if other || fired.is_some() || paused.is_some() || !finished.is_empty() {
                Poll::Ready(finished)
            } else {
                Poll::Pending
            }
        });
        for (task, number, result) in finished.await {
            let now = time_of(context.workflow_time());
            let never_began = context.state_mut(|run| {
                run.stepper.as_mut().is_ok_and(|stepper| run.waits.end(stepper, number, now))
            });
            result.iter().for_each(|output| _ = self.context.state_mut(|run| run.weigh(output)));
            let output = result.map_or(Value::Null, |output| output.value());
            self.with(|stepper| match (output.get("result"), output["too_large"].to_serde()) {
                (Some(result), _) => stepper.finish(task, result),
                (_, Ok(size)) => {
                    stepper.fail(task, wire::too_large("the result", size).doubtful(true))
                }
                _ if never_began || output["unsent"] == true => stepper.take_back(task),
                _ => stepper.lose(task),
            });
        }
    }

    /// No client may be following the run, so its worker tells too.
    fn log_failure(&self, outcome: &Outcome) {
        if let (Status::Failed, Some(error)) = (outcome.status(), outcome.error())
            && !self.context.is_replaying()
        {
            let flow = self.with(|stepper| Some(stepper.flow_id())).unwrap_or_default();
            let (flow, run) = (flow.as_str(), outcome.run_id());
            tracing::warn!(flow, run, node = error.node(), code = error.code(), "the run failed");
        }
    }

    fn result_of(&self, outcome: &Outcome) -> WorkflowResult<Json> {
        let result = object! {"status" => outcome.status().as_str()};
        let whole = Json::new(result.clone().with("output", Value::from_iter(outcome.output())));
        match (outcome.status(), outcome.error()) {
            (Status::Cancelled, _) if self.cancelled => Err(WorkflowTermination::cancelled()),
            (Status::Failed, Some(error)) => Err(failed(error.failure())),
            // The journal has the output in any case.
            _ if whole.len() > crate::codec::INLINE => Ok(Json::new(result)),
            _ => Ok(whole),
        }
    }
}

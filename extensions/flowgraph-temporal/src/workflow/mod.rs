//! The one workflow type, and what can be sent to it.
//!
//! Temporal replays histories with whatever version a worker has. So for the same events, this must
//! always give the same commands in the same order; `tests/fixtures` holds it to that.

mod archive;
mod pump;
mod renewal;
mod waits;

pub(crate) use archive::{Unreadable, journal_of};

use crate::options::Settings;
use crate::residents::Residence;
use crate::update::check_not_expired;
use crate::wire::{self, Json, Label, Page};
use flowgraph::{Timestamp, Value, object};
use flowgraph_exec::remote::{Handover, Stepper};
use flowgraph_exec::{AnswerError, JournalError, MessageError};
use std::time::{SystemTime, UNIX_EPOCH};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::{SyncWorkflowContext, WorkflowContext, WorkflowContextView, WorkflowResult};

/// Why a query failed that can be sent again at once.
pub(crate) const AHEAD: &str = "the query came between two workflow tasks; send it again";

#[workflow]
pub(crate) struct FlowRun {
    stepper: Result<Stepper, JournalError>,
    settings: Settings,
    /// Whether a handler has changed the stepper since it last advanced.
    stirred: bool,
    /// Updates and signals so far, of which a server allows only so many in a history.
    received: u32,
    /// About how many bytes the history holds.
    weight: usize,
    /// Whether it was given events that no workflow task has taken in yet.
    ahead: bool,
    residence: Residence,
    waits: waits::Waits,
}

fn time_of(time: Option<SystemTime>) -> Timestamp {
    Timestamp::default()
        .after(time.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default())
}

/// An error with only the beginning of each text, and no large details.
fn brief(error: Value) -> Value {
    let Value::Object(fields) = error else { return error };
    let cut = |value: &Value| match value.as_str() {
        Some(text) => wire::shortened(text).into(),
        None if value.size() > crate::codec::INLINE as u64 => Value::Null,
        None => value.clone(),
    };
    Value::Object(fields.iter().map(|(key, value)| (key, cut(value))).collect())
}

#[workflow_methods]
impl FlowRun {
    #[init]
    fn new(context: &WorkflowContextView, input: Json) -> Self {
        let input = input.value();
        let vocabulary = crate::vocabulary::of_thread();
        let stepper =
            Handover::try_from(&input).and_then(|run| Stepper::with_vocabulary(&run, &vocabulary));
        let settings = input["temporal"].to_serde().unwrap_or_default();
        let residence = Residence::new(context.run_id());
        Self {
            stepper,
            settings,
            stirred: false,
            received: 0,
            weight: 0,
            ahead: false,
            residence,
            waits: Default::default(),
        }
    }

    /// Gives `{status, output}`. A run that fails or is cancelled ends its workflow so too.
    #[run(name = "flowgraph")]
    pub(crate) async fn run(context: &mut WorkflowContext<Self>) -> WorkflowResult<Json> {
        pump::run(context).await
    }

    /// Takes `{request, answer}`, and gives `{taken}` with a `code` and `message` if it was not.
    #[update(name = "answer")]
    pub(crate) fn answer(&mut self, context: &mut SyncWorkflowContext<Self>, input: Json) -> Json {
        let (now, input) = (time_of(context.workflow_time()), self.receive(&input));
        let verdict = wire::verdict_on_answer(
            match (&mut self.stepper, input["request"].as_str(), input["answer"].as_object()) {
                (Ok(stepper), Some(request), Some(answer)) => {
                    stepper.answer(now, request, answer.clone().into())
                }
                _ => Err(AnswerError::Invalid(
                    r#"expected {"request": its id, "answer": an object}"#.into(),
                )),
            },
        );
        self.own(verdict)
    }

    #[update_validator(answer)]
    fn answer_is_in_time(
        &self,
        _context: &WorkflowContextView,
        input: &Json,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        check_not_expired(input).and_then(|()| crate::completions::check(input))
    }

    /// Takes `{agent, text}`, and gives what `answer` does.
    #[update(name = "message")]
    pub(crate) fn message(&mut self, _: &mut SyncWorkflowContext<Self>, input: Json) -> Json {
        let input = self.receive(&input);
        let text = |key: &str| input[key].as_str().unwrap_or_default();
        let stepper = self.stepper.as_mut().map_err(|_| MessageError::Ended);
        wire::verdict_on_message(stepper.and_then(|it| it.message(text("agent"), text("text"))))
    }

    #[update_validator(message)]
    fn message_is_in_time(
        &self,
        _context: &WorkflowContextView,
        input: &Json,
    ) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        check_not_expired(input)
    }

    /// Takes `{name, payload}`.
    #[signal(name = "event")]
    pub(crate) fn event(&mut self, context: &mut SyncWorkflowContext<Self>, input: Json) {
        let input = self.receive(&input);
        if let (Ok(stepper), Some(name)) = (&mut self.stepper, input["name"].as_str()) {
            stepper.event(time_of(context.workflow_time()), name, input["payload"].clone());
        }
    }

    /// Takes `{activity, begins}` from a worker whose call has to wait for a slot.
    #[signal(name = "flowgraph.slot")]
    pub(crate) fn slot(&mut self, context: &mut SyncWorkflowContext<Self>, input: Json) {
        self.stirred = true;
        let (now, input) = (time_of(context.workflow_time()), input.value());
        if let (Ok(stepper), Some(number)) = (&mut self.stepper, input["activity"].as_u64()) {
            self.waits.note(stepper, number, input["begins"] == true, now);
        }
    }

    /// Gives `{status, waiting, error}`.
    #[query(name = "status")]
    pub(crate) fn status(&self, _: &WorkflowContextView, _input: Json) -> Json {
        let Ok(stepper) = &self.stepper else { return Json::new(object! {"status" => "failed"}) };
        let outcome = stepper.outcome_so_far();
        Json::new(object! {
            "status" => if stepper.is_at_rest() { outcome.status().as_str() } else { "running" },
            "waiting" => Value::from_serde(&outcome.waiting()).ok(),
            "error" => Value::from_serde(&outcome.error()).ok().map(brief),
        })
    }

    /// Takes `{from, skip}`: a record's number, and how many bytes from there have been read.
    #[query(name = "journal")]
    pub(crate) fn journal(&self, _: &WorkflowContextView, input: Json) -> Page {
        let Ok(stepper) = &self.stepper else { return Page::default() };
        let (input, records) = (input.value(), stepper.records());
        let number = |key: &str| input[key].to_serde::<usize>().unwrap_or_default();
        let first_record = stepper.first_record();
        let wanted = records.get(number("from").saturating_sub(first_record)..).unwrap_or_default();
        Page {
            at_rest: stepper.is_at_rest(),
            is_waiting: stepper.is_waiting(),
            first_record,
            ..Page::of(wanted, number("skip"))
        }
    }
}

impl FlowRun {
    /// Marks a payload as the run's, so that a store keeps it for the run if it is large.
    fn own(&self, payload: Json) -> Json {
        payload.with(Label::Run, self.stepper.as_ref().map(Stepper::run_id).unwrap_or_default())
    }

    fn note_size(&self) {
        if let Ok(stepper) = &self.stepper {
            self.residence.note(stepper.run_id(), stepper.size());
        }
    }

    fn receive(&mut self, input: &Json) -> Value {
        (self.stirred, self.received) = (true, self.received.saturating_add(1));
        self.weigh(input);
        input.value()
    }

    /// Counts a payload of the history, and tells how many bytes it takes there.
    fn weigh(&mut self, payload: &Json) -> usize {
        let inline = !self.settings.by_reference || payload.len() <= crate::codec::INLINE;
        let size = if inline { payload.len() } else { payload.len() >> 13 };
        self.weight += size;
        size
    }
}

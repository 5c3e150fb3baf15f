//! What goes into the machine and what comes out.

use crate::{AnswerError, Event, RunError, Status};
use flowgraph::capability::{Answer, Request, RequestKind};
use flowgraph::internal::{Call, Reply, listing};
use flowgraph::{Array, Text, Timestamp, Value};

slotmap::new_key_type! {
    /// Names one attempt, timer or request. Once it is settled or aborted, inputs for it are ignored.
    pub(crate) struct Ticket;
}

pub(crate) enum Input {
    Finished(Ticket, Reply),
    /// A timer is due, or a request's deadline.
    Fired(Ticket),
    /// An answer that [`Open::check`] has accepted.
    Answered(Ticket, Answer),
    Cancelled,
}

pub(crate) enum Command {
    Call(Ticket, Attempt),
    Timer(Ticket, Timer),
    Ask(Ticket, Open),
    Abort(Ticket),
    Notify(Event),
}

/// One attempt of a call.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) address: Text,
    pub(crate) node: Text,
    /// What tells the node's graph from the others of the run.
    pub(crate) scope: Text,
    pub(crate) number: usize,
    pub(crate) call: Call,
    pub(crate) repeatable: bool,
}

#[derive(Clone)]
pub(crate) struct Timer {
    pub(crate) at: Timestamp,
    /// A time limit on other work, which alone is no reason to keep a run going.
    pub(crate) is_timeout: bool,
}

/// A request that is open.
#[derive(Clone)]
pub(crate) struct Open {
    pub(crate) request: Request,
    /// The call that an approval is for.
    pub(crate) call: Option<Call>,
    /// Whether a value can stand in for failed work. It never can at a gate.
    pub(crate) takes_value: bool,
}

/// How a run ended.
#[derive(Clone)]
pub(crate) struct End {
    pub(crate) status: Status,
    pub(crate) output: Array,
    pub(crate) error: Option<RunError>,
}

impl Open {
    /// Whether the answer is of the form that this request takes.
    pub(crate) fn check(&self, answer: &Answer) -> Result<(), AnswerError> {
        let (keys, form): (&[&str], _) = match self.request.kind() {
            RequestKind::Approval => (&["approve"], r#"{"approve": true or false}"#),
            RequestKind::Event => (&["value"], r#"{"value": the payload}"#),
            _ if self.takes_value => {
                (&["retry", "value"], r#"{"retry": true or false} or {"value": a result}"#)
            }
            _ => (&["retry"], r#"{"retry": true or false}"#),
        };
        let answer = answer.as_object();
        let fits = |(key, value): (&Text, &Value)| match key.as_str() {
            "comment" | "by" => value.is_null() || value.as_str().is_some(),
            "subject" => keys == ["approve"],
            key => keys.contains(&key) && (key == "value" || value.as_bool().is_some()),
        };
        if !answer.iter().all(fits)
            || keys.iter().filter(|key| answer.contains_key(key)).count() != 1
        {
            return Err(AnswerError::Invalid(format!(
                "expected {form}. You sent: {}",
                listing(answer.keys())
            )));
        }
        let edit = answer.get("subject").filter(|edit| !edit.is_null());
        if self.call.as_ref().zip(edit).is_some_and(|(call, edit)| call.edited(edit).is_none()) {
            let rule =
                "`subject` must be the whole call, with changes only to the data that it sends";
            return Err(AnswerError::Invalid(rule.into()));
        }
        Ok(())
    }
}

impl Input {
    pub(crate) fn ticket(&self) -> Option<Ticket> {
        match self {
            Self::Finished(ticket, _) | Self::Fired(ticket) | Self::Answered(ticket, _) => {
                Some(*ticket)
            }
            Self::Cancelled => None,
        }
    }
}

//! Turns what a machine is given and issues into the next commit.

use super::Start;
use super::frame::{Chain, fingerprint};
use super::memo::Recalled;
use super::sharing::Sharing;
use crate::machine::{Attempt, Command, End, Input, Ticket};
use crate::{RunError, Status};
use flowgraph::capability::{CallKind, Effect};
use flowgraph::node::Call;
use flowgraph::{Failure, Object, Text, Timestamp, Value, object};
use flowgraph_store::Commit;
use slotmap::SecondaryMap;
use std::time::Duration;

#[derive(Default)]
pub(crate) struct Ledger {
    chain: Chain,
    sharing: Sharing,
    /// What is yet to be committed.
    pub(crate) commit: Commit,
    named: SecondaryMap<Ticket, Named>,
}

/// How a record names what a ticket is for.
enum Named {
    Call { names: Object, is_model: bool },
    Timer(Text),
    Request(Text),
}

pub(super) fn hash_of(call: &Call) -> Text {
    let mut request = call.request.clone();
    request.extend(call.digest.as_ref().map(|digest| ("messages", digest)));
    fingerprint(call.kind.as_str(), &request.into())
}

pub(super) fn names_of(attempt: &Attempt) -> Object {
    object! {"address" => &attempt.address, "attempt" => attempt.number, "hash" => hash_of(&attempt.call)}
}

pub(crate) fn failure_value(failure: &Failure) -> Object {
    let delay =
        failure.retry_delay().map(|delay| u64::try_from(delay.as_micros()).unwrap_or(u64::MAX));
    let mut value: Object = failure.to_value().members().collect();
    value.extend(object! {"retryable" => failure.is_retryable(), "retry_after" => delay, "doubtful" => failure.is_doubtful()}.iter());
    value
}

pub(crate) fn failure_of(value: &Value) -> Option<Failure> {
    let failure = Failure::new(value["code"].as_text()?, value["message"].as_text()?)
        .with_details(&value["details"]);
    let failure = value["retry_after"]
        .as_u64()
        .map(Duration::from_micros)
        .into_iter()
        .fold(failure, Failure::retry_after);
    Some(failure.retryable(value["retryable"] == true).doubtful(value["doubtful"] == true))
}

pub(super) fn end_of(record: &Value) -> Option<End> {
    let status: Status = record["status"].to_serde().ok()?;
    let error = record["node"].as_text().zip(failure_of(&record["error"]));
    let error = error.map(|(node, failure)| RunError::new(node, &failure));
    Some(End { status, output: record["output"].as_array()?.clone(), error })
}

impl Ledger {
    /// The first record gets each of the marks that is true.
    pub(crate) fn new<const N: usize>(start: &Start, marks: [(&str, bool); N]) -> Self {
        let (mut ledger, mut record) = (Self::default(), start.to_record());
        record.extend(marks.into_iter().filter(|(_, holds)| *holds));
        ledger.push(record);
        ledger
    }

    /// Goes on with a journal whose first record is `first`.
    pub(crate) fn reopen(chain: Chain, first: &Value) -> Self {
        let mut ledger = Self { chain, ..Self::default() };
        ledger.sharing.shrink(0, first.as_object().cloned().unwrap_or_default());
        ledger
    }

    /// How many records the store has.
    pub(crate) fn committed(&self) -> u64 {
        self.chain.length - self.commit.records.len() as u64
    }

    pub(crate) fn is_dirty(&self) -> bool {
        !self.commit.records.is_empty()
            || !self.commit.opened.is_empty()
            || !self.commit.closed.is_empty()
    }

    fn push(&mut self, record: Object) {
        let record = self.sharing.shrink(self.chain.length, record);
        self.commit.records.push(self.chain.seal(&record));
    }

    fn add(&mut self, kind: &str, at: Timestamp, members: &Object) {
        let mut record = object! {"type" => kind, "at" => at.as_micros()};
        record.extend(members.iter());
        self.push(record);
    }

    /// Takes note of a command, so that its input can be recorded.
    pub(crate) fn expect(&mut self, command: &Command) {
        let (ticket, named) = match command {
            Command::Call(ticket, attempt) => (
                ticket,
                Named::Call {
                    names: names_of(attempt),
                    is_model: attempt.call.kind == CallKind::Model,
                },
            ),
            Command::Timer(ticket, timer) => (ticket, Named::Timer(timer.id.clone())),
            Command::Ask(ticket, open) => (ticket, Named::Request(open.request.id().into())),
            Command::Abort(ticket) => {
                if let Some(Named::Request(id)) = self.named.remove(*ticket) {
                    self.commit.closed.push(id);
                }
                return;
            }
            _ => return,
        };
        self.named.insert(*ticket, named);
    }

    /// Records a command that is about to be carried out.
    pub(crate) fn issue(&mut self, at: Timestamp, command: &Command) {
        match command {
            Command::Call(ticket, Attempt { call, .. }) if call.effect != Effect::Read => {
                if let Some(Named::Call { names, .. }) = self.named.get(*ticket) {
                    self.add("sent", at, &names.clone().with("request", call.request.clone()));
                }
            }
            Command::Ask(_, open) => {
                self.add("asked", at, &object! {"request" => open.request_value()});
                self.commit.opened.push((open.request.clone(), open.form()));
            }
            _ => {}
        }
    }

    pub(crate) fn input(&mut self, at: Timestamp, input: &Input, recalled: Option<&Recalled>) {
        let named = input.ticket().and_then(|ticket| self.named.remove(ticket));
        if let Some(Named::Request(id)) = &named {
            self.commit.closed.push(id.clone());
        }
        let (kind, mut members) = match (input, named) {
            (Input::Finished(_, Ok(value)), Some(Named::Call { names, is_model })) => (
                "result",
                names.with("value", value).with("usage", is_model.then(|| &value["usage"])),
            ),
            (Input::Finished(_, Err(failure)), Some(Named::Call { names, .. })) => {
                ("result", names.with("error", failure_value(failure)))
            }
            (Input::Interrupted(_, doubtful), Some(Named::Call { names, .. })) => {
                ("interrupted", names.with("doubtful", *doubtful))
            }
            (Input::Answered(_, answer), Some(Named::Request(id))) => {
                ("answer", object! {"id" => id, "answer" => answer.clone()})
            }
            (Input::Fired(_), Some(Named::Timer(id) | Named::Request(id))) => {
                ("timer", object! {"id" => id})
            }
            (Input::Message(message), _) => {
                self.commit.letters_read.extend(message.letter);
                ("message", message.to_object())
            }
            (Input::Resumed, _) => ("resumed", Object::new()),
            _ => return,
        };
        members.extend(recalled.map(|recalled| ("reused", object! {"entry" => recalled.entry})));
        self.add(kind, at, &members);
    }

    /// `unsent` are the addresses of calls that were recorded as sent and never went out.
    pub(crate) fn end(&mut self, at: Timestamp, end: &End, unsent: Vec<Text>) {
        let members = object! {
            "status" => end.status.as_str(),
            "output" => end.output.clone(),
            "node" => end.error.as_ref().map(RunError::node),
            "error" => end.error.as_ref().map(|error| failure_value(error.failure())),
            "unsent" => unsent,
        };
        self.add("ended", at, &members);
    }
}

//! What goes into the machine and what comes out.

use super::ResultLimits;
use crate::report::{CallRecord, Event, Outcome, Report, ResolvedBinding, RunError, Status};
use flowgraph::capability::{Answer, CallKind, Effect, Request, RequestKind};
use flowgraph::node::{Call, Reply, listing};
use flowgraph::{Array, Failure, Limits, Schema, Text, Timestamp, Value, object};

slotmap::new_key_type! {
    /// Names one attempt, timer or request. Once it is settled or aborted, inputs for it are ignored.
    pub struct Ticket;
}

/// What the machine is told.
#[derive(Clone)]
pub enum Input {
    /// An attempt has ended with this reply.
    Finished(Ticket, Reply),
    /// A timer is due, or a request's deadline.
    Fired(Ticket),
    /// An answer that [`OpenRequest::check`] has accepted.
    Answered(Ticket, Answer),
    /// The attempt's driver has ended. With `true`, it may have taken effect and is not safe to repeat.
    Interrupted(Ticket, bool),
    /// A person has written to an agent.
    Message(super::Message),
    /// The run is to end now.
    Cancelled,
    /// A run that has failed or was cancelled goes on.
    Resumed,
}

/// What the machine asks for.
#[derive(Clone)]
pub enum Command {
    /// Make this call.
    Call(Ticket, Attempt),
    /// Tell it when this time has come.
    Timer(Ticket, Timer),
    /// Put this request to a person.
    Ask(Ticket, OpenRequest),
    /// It no longer waits for this ticket.
    Abort(Ticket),
    /// Something has happened in a run that is watched.
    Notify(Event),
    /// What the bindings of the node at this address gave.
    Resolved(String, Vec<ResolvedBinding>),
}

/// An answer is not of the form that its request takes. The text says what that is.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidAnswer(pub String);

/// One attempt of a call.
#[derive(Clone)]
pub struct Attempt {
    /// Where in the run it is. All attempts of one call have the same.
    pub address: Text,
    /// The id of the node that calls.
    pub node: Text,
    /// What tells the node's graph from the others of the run.
    pub scope: Text,
    /// For a claim, the name that its keys are stored under.
    pub(crate) keys_name: Option<Text>,
    /// Which attempt it is, from 1.
    pub number: usize,
    /// What is called.
    pub call: Call,
    /// Whether it is safe to send again.
    pub repeatable: bool,
}

crate::saved!(struct Attempt { address, node, scope, keys_name, number, call, repeatable });

/// A time that the machine waits for.
#[derive(Clone)]
pub struct Timer {
    /// Its name in the journal.
    pub id: Text,
    /// The id of the node that waits.
    pub node: Text,
    /// When it is due.
    pub at: Timestamp,
    /// A time limit on other work, which alone is no reason to keep a run going.
    pub is_timeout: bool,
    /// That limit, if it is of a call. A driver that starts the call late counts it from then.
    pub limit_of_call: Option<std::time::Duration>,
}

crate::saved!(struct Timer { id, node, at, is_timeout, limit_of_call });

impl Timer {
    /// Whether it is the timeout of the call with this address.
    pub fn is_limit_of(&self, address: &str) -> bool {
        let rest = self.id.strip_prefix(address);
        self.limit_of_call.is_some() && rest.is_some_and(|rest| rest.starts_with('~'))
    }
}

/// A request that is open.
#[derive(Clone)]
pub struct OpenRequest {
    /// What is asked.
    pub request: Request,
    /// The call that an approval is for.
    pub call: Option<Call>,
    /// Whether a value can stand in for failed work. It never can at a gate.
    pub(crate) takes_value: bool,
    /// What a value, an edited subject or the edited arguments of a call must fit.
    pub(crate) schema: Option<Schema>,
    /// Whether the flow has worded its message. The engine may reword its own.
    pub has_flows_words: bool,
    /// Whether it is asked only because the run is a fork. The session answers it, unless the fork
    /// has left a path on which its origin wrote.
    pub is_precaution: bool,
    /// Set if the completion of a call settles it.
    pub result_limits: Option<ResultLimits>,
}

crate::saved!(struct OpenRequest {
    request, call, takes_value, schema, has_flows_words, is_precaution, result_limits,
});

/// How a run ended.
#[derive(Clone)]
pub struct End {
    /// Its status.
    pub status: Status,
    /// Its output.
    pub output: Array,
    /// Why it did not complete.
    pub error: Option<RunError>,
}

crate::saved!(struct End { status, output, error });

impl End {
    /// Whether it came from outside, at any point of the machine's work.
    pub fn is_imposed(&self) -> bool {
        self.status == Status::Cancelled
            || self.error.as_ref().is_some_and(|it| it.node().is_empty())
    }

    /// The outcome of a run that has ended so, with no trace.
    pub fn outcome(self, run_id: Text, report: Report, elapsed: std::time::Duration) -> Outcome {
        let (Self { status, output, error }, Report { warnings, usage, response, undo }) =
            (self, report);
        let (waiting, trace) = Default::default();
        Outcome {
            run_id,
            status,
            output,
            error,
            waiting,
            warnings,
            usage,
            response,
            undo: undo.unwrap_or_default(),
            elapsed,
            trace,
            test_facts: None,
        }
    }

    /// The end of a run that its driver cannot take any further. It names no node.
    pub fn abandoned(failure: &Failure) -> Self {
        let error = Some(RunError::new(&Text::default(), failure));
        Self { status: Status::Failed, output: Array::new(), error }
    }
}

impl Command {
    /// The ticket that the command's input will have, and its name in a journal.
    pub fn awaits(&self) -> Option<(Ticket, &str)> {
        match self {
            Self::Call(ticket, attempt) => Some((*ticket, &attempt.address)),
            Self::Timer(ticket, timer) => Some((*ticket, &timer.id)),
            Self::Ask(ticket, open) => Some((*ticket, open.request.id())),
            _ => None,
        }
    }

    /// The command as an outcome lists it while the run waits for it.
    pub fn waiting(&self) -> Option<Request> {
        match self {
            Self::Ask(_, open) => Some(open.request.clone()),
            Self::Timer(_, Timer { id, node, at, is_timeout: false, .. }) => Some(
                Request::new(id, node, RequestKind::Timer, format!("until {at}"))
                    .with_deadline(Some(*at)),
            ),
            _ => None,
        }
    }

    /// The call, if it claims dedup keys.
    pub fn claim(&self) -> Option<&Attempt> {
        if let Self::Call(_, attempt) = self {
            Some(attempt).filter(|attempt| attempt.is_claim())
        } else {
            None
        }
    }
}

impl Attempt {
    /// Whether it claims dedup keys.
    pub fn is_claim(&self) -> bool {
        self.call.is_claim()
    }

    /// The attempt as a trace lists it, if it starts so long after the run.
    pub fn record(&self, key_prefix: &str, at: std::time::Duration) -> CallRecord {
        CallRecord {
            node: self.node.clone(),
            kind: self.call.kind,
            request: self.call.request.clone(),
            key: format!("{key_prefix}:{}", self.address).into(),
            attempt: self.number,
            at_ms: crate::report::millis(at),
            result: None,
            is_write: self.call.is_write(),
        }
    }
}

impl OpenRequest {
    /// Of what a store keeps beside a request.
    pub const FORMAT: u64 = 1;

    pub(crate) fn new(request: Request) -> Self {
        Self {
            request,
            call: None,
            takes_value: false,
            schema: None,
            has_flows_words: false,
            is_precaution: false,
            result_limits: None,
        }
    }

    /// The request, as a journal keeps it.
    pub fn request_value(&self) -> Value {
        let request = &self.request;
        let deadline = request.deadline().map(Timestamp::as_micros);
        let kind = request.kind().as_str();
        object! {"id" => request.id(), "type" => kind, "message" => request.message(), "subject" => request.subject(), "deadline" => deadline}.into()
    }

    /// What a store keeps beside the request, so that an answer is checked without a replay.
    pub fn form(&self) -> Value {
        let (call, schema) = (self.call.is_some(), self.schema.as_ref().map(Schema::as_value));
        let mut form = object! {"format" => Self::FORMAT, "call" => call, "takes_value" => self.takes_value, "schema" => schema};
        form.extend(self.result_limits.map(|limits| ("result_limits", limits.to_stored())));
        form.into()
    }

    /// The request as a store has kept it.
    pub fn from_form(request: Request, form: &Value) -> Self {
        let call = request.subject().as_object().filter(|_| form["call"] == true).cloned();
        let call = call.map(|request| Call::new(CallKind::Tool, request, Effect::Write));
        let schema = form.get("schema").filter(|schema| !schema.is_null());
        let schema = schema.and_then(|schema| Schema::new(schema).ok());
        let takes_value = form["takes_value"] == true;
        let result_limits = ResultLimits::from_stored(&form["result_limits"]);
        Self { call, takes_value, schema, result_limits, ..Self::new(request) }
    }

    /// Whether the answer is of the form that this request takes.
    pub fn check(&self, answer: &Answer) -> Result<(), InvalidAnswer> {
        let (keys, form): (&[&str], _) = match self.request.kind() {
            RequestKind::Approval => (&["approve"], r#"{"approve": true or false}"#),
            RequestKind::Event => (&["value"], r#"{"value": the payload}"#),
            RequestKind::Question => (&["value"], r#"{"value": "your answer"}"#),
            RequestKind::Completion => {
                let key = self.request.message();
                let advice =
                    format!("a pending call takes no answer; complete it by its key, `{key}`");
                return Err(InvalidAnswer(advice));
            }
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
            return Err(InvalidAnswer(format!(
                "expected {form}. You sent: {}",
                listing(answer.keys())
            )));
        }
        if answer.values().any(|value| value.depth() > Limits::default().value_depth()) {
            return Err(InvalidAnswer("it nests too deep".into()));
        }
        let edit = answer.get("subject").filter(|edit| !edit.is_null());
        if self.call.as_ref().zip(edit).is_some_and(|(call, edit)| call.edited(edit).is_none()) {
            let rule =
                "`subject` must be the whole call, with changes only to the data that it sends";
            return Err(InvalidAnswer(rule.into()));
        }
        let edit = edit.filter(|edit| *edit != self.request.subject());
        let given = edit.map(|edit| if self.call.is_some() { &edit["args"] } else { edit });
        match self.schema.as_ref().zip(given.or(answer.get("value"))) {
            Some((schema, given)) => {
                schema.check(given).map_err(|fault| InvalidAnswer(fault.to_string()))
            }
            None => Ok(()),
        }
    }
}

impl Input {
    /// The input, less what is too large or deep to be an item or a record.
    pub fn within(self, limits: &Limits) -> Self {
        let Self::Finished(ticket, reply) = self else { return self };
        Self::Finished(ticket, within(reply, limits))
    }

    /// The ticket that it settles, if it settles one.
    pub fn ticket(&self) -> Option<Ticket> {
        match self {
            Self::Finished(ticket, _) | Self::Fired(ticket) | Self::Answered(ticket, _) => {
                Some(*ticket)
            }
            Self::Interrupted(ticket, _) => Some(*ticket),
            Self::Message(_) | Self::Cancelled | Self::Resumed => None,
        }
    }
}

/// The reply, less what is too large or deep to be an item or a record.
pub fn within(reply: Reply, limits: &Limits) -> Reply {
    let fits = |value: &Value| super::check_value(value, limits);
    match reply {
        Ok(value) => fits(&value).map(|()| value).map_err(|failure| failure.doubtful(true)),
        Err(failure) if fits(failure.details()).is_err() => Err(failure.with_details(Value::Null)),
        failed => failed,
    }
}

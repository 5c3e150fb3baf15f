//! What a node can ask of the world.

use crate::capability::{Effect, RequestKind};
use crate::config::choice;
use crate::{Failure, Object, Schema, Text, Timestamp, Value};
use std::time::Duration;

/// What comes next for a unit of work.
#[derive(Debug)]
pub enum Step {
    /// The unit has ended.
    Done,
    /// Performs the actions at once, then resumes with `state` and their replies in order.
    Act {
        /// What to do.
        actions: Vec<Action>,
        /// What the kind needs to go on.
        state: Value,
    },
    /// Fails the unit. A retry is given `state` and does not start over.
    Fail {
        /// Why it fails.
        failure: Failure,
        /// What the kind needs to go on.
        state: Value,
    },
    /// Ends the run, or the sub-flow.
    End(Ending),
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self::Act { actions: vec![action], state: Value::Null }
    }
}

/// How an action has ended.
pub type Reply = Result<Value, Failure>;

/// How a node ends its flow.
#[derive(Clone, Debug)]
pub enum Ending {
    /// With this array as the whole output.
    Completed(Value),
    /// With the error and the output.
    Failed(Failure, Value),
    /// With a person's no.
    Rejected(Failure),
}

/// Something that the run does for a node.
#[derive(Clone, Debug)]
pub enum Action {
    /// Calls a capability. The reply is the call's result.
    Call(Call),
    /// Asks a person or the host. The reply is the answer, or null once the deadline has passed.
    Ask(Question),
    /// Waits until a time. The reply is null.
    Sleep(Timestamp),
    /// Runs the node's sub-flow. The reply is the array of its output.
    Flow {
        /// The array of its starting items.
        items: Value,
        /// The values of its declared inputs.
        inputs: Object,
    },
}

/// A request for an approval, an answer or an event.
#[derive(Clone, Debug)]
pub struct Question {
    /// Which of those it is.
    pub kind: RequestKind,
    /// The question, or the name of the event.
    pub message: Text,
    /// What it is about.
    pub subject: Value,
    /// How long to wait for the answer.
    pub deadline: Option<Duration>,
    /// What the answer's `value`, or an edited subject, must fit.
    pub schema: Option<Schema>,
}

impl Question {
    pub(crate) fn new(
        kind: RequestKind,
        message: impl Into<Text>,
        subject: impl Into<Value>,
    ) -> Self {
        Self {
            kind,
            message: message.into(),
            subject: subject.into(),
            deadline: None,
            schema: None,
        }
    }

    pub(crate) fn taking(self, schema: Option<Schema>) -> Self {
        Self { schema, ..self }
    }
}

choice! {
    /// The capability that a call goes to.
    #[non_exhaustive]
    pub enum CallKind {
        /// A tool.
        Tool = "tool",
        /// HTTP.
        Http = "http",
        /// A model.
        Model = "model",
        /// Code.
        Code = "code",
        /// Memory, or a claim on dedup keys.
        Memory = "memory",
        /// The saving or reading of an agent's long text.
        Artifact = "artifact",
    }
}

/// One call of a capability.
#[derive(Clone, Debug)]
pub struct Call {
    /// The capability.
    pub kind: CallKind,
    /// What the capability is given.
    pub request: Object,
    /// What the call can change.
    pub effect: Effect,
    /// Whether making it twice is the same as making it once.
    pub idempotent: bool,
    /// Whether the node deals with a failure itself. If not, a failure is the unit's.
    pub tolerant: bool,
    /// Stands for the request's `messages` in its hash.
    pub digest: Option<Text>,
}

impl Call {
    /// A call that is not idempotent, and whose failure is the unit's.
    pub fn new(kind: CallKind, request: Object, effect: Effect) -> Self {
        Self { kind, request, effect, idempotent: false, tolerant: false, digest: None }
    }

    /// Turns a result that reports a failure, such as HTTP 503, into that failure.
    pub fn judge(&self, result: Value, now: Timestamp) -> Reply {
        match self.kind {
            CallKind::Http => crate::kinds::http_request::judge(result, now),
            CallKind::Code => crate::kinds::code::judge(&self.request, result),
            _ => Ok(result),
        }
    }

    /// Whether the call may have been carried out, at least in part, although it failed like this.
    pub fn may_have_taken_effect(&self, failure: &Failure) -> bool {
        failure.is_doubtful()
            || match self.kind {
                CallKind::Http => crate::kinds::http_request::failed_midway(failure),
                CallKind::Code => !failure.is_retryable(),
                _ => failure.code() == "timeout",
            }
    }

    /// Whether approval modes apply. A model only thinks; claims and artifacts are the engine's own.
    pub fn is_gated(&self) -> bool {
        !matches!(self.kind, CallKind::Model | CallKind::Artifact) && self.request["op"] != "claim"
    }

    /// Whether it can change something outside the engine.
    pub fn is_write(&self) -> bool {
        self.effect != Effect::Read && self.is_gated()
    }

    /// The request as a reviewer edited it, unless the edit changes more than the data it sends.
    pub fn edited(&self, subject: &Value) -> Option<Object> {
        let fixed = |request: &Object| {
            let mut rest = request.clone();
            rest.retain(|key, _| {
                !matches!(&**key, "args" | "query" | "headers" | "body" | "value")
            });
            rest
        };
        subject.as_object().filter(|edit| fixed(edit) == fixed(&self.request)).cloned()
    }
}

impl From<Call> for Step {
    fn from(call: Call) -> Self {
        Action::Call(call).into()
    }
}

/// The reply to a step of one action.
pub(crate) fn only(replies: Vec<Reply>) -> Reply {
    replies.into_iter().next().unwrap_or(Ok(Value::Null))
}

/// An object of the members that are not null.
pub(crate) fn present(mut members: Object) -> Object {
    members.retain(|_, value| !value.is_null());
    members
}

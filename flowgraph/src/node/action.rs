//! What a node can ask of the world.

use crate::capability::{Effect, RequestKind};
use crate::config::choice;
use crate::{Failure, Object, Schema, Text, Timestamp, Value};
use std::time::Duration;

/// What comes next for a unit of work.
#[derive(Debug)]
pub enum Step {
    Done,
    /// Performs the actions at once, then resumes with `state` and their replies in order.
    Act {
        actions: Vec<Action>,
        state: Value,
    },
    /// Fails the unit. A retry is given `state` and does not start over.
    Fail {
        failure: Failure,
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

pub type Reply = Result<Value, Failure>;

#[derive(Clone, Debug)]
pub enum Ending {
    /// With this array as the whole output.
    Completed(Value),
    /// With the error and the output.
    Failed(Failure, Value),
    Rejected(Failure),
}

#[derive(Clone, Debug)]
pub enum Action {
    /// The reply is the call's result.
    Call(Call),
    /// The reply is the answer, or null once the deadline has passed.
    Ask(Question),
    /// The reply is null.
    Sleep(Timestamp),
    /// Runs the node's sub-flow. The reply is the array of its output.
    Flow { items: Value, inputs: Object },
}

#[derive(Clone, Debug)]
pub struct Question {
    pub kind: RequestKind,
    pub message: Text,
    pub subject: Value,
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
    pub kind: CallKind,
    pub request: Object,
    pub effect: Effect,
    pub idempotent: bool,
    /// Whether the node deals with a failure itself. If not, a failure is the unit's.
    pub tolerant: bool,
    /// Stands for the request's `messages` in its hash.
    pub digest: Option<Text>,
}

impl Call {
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

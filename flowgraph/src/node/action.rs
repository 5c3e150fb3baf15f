//! What a node can ask of the world.

use super::Call;
use crate::capability::RequestKind;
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

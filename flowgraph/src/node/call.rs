//! One call of a capability.

use super::{Operation, Reply, Semantics};
use crate::capability::Effect;
use crate::config::choice;
use crate::{ApprovalMode, Failure, Object, Text, Timestamp, Value};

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
        /// The work of a plugin's kind that is not pure.
        Plugin = "plugin",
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
    /// Set if it is a turn of an agent's conversation.
    pub turn: Option<Turn>,
    /// What the grants of an agent's tool say about its approval.
    pub granted: GrantedModes,
}

/// The approval modes of one call. The host's floor and the modes around the node hold all the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct GrantedModes {
    /// In place of the node's.
    pub node: Option<ApprovalMode>,
    /// In place of the profile's.
    pub profile: Option<ApprovalMode>,
}

/// What tells a model's turn from others, whatever the engine has worded for it.
#[derive(Clone, Debug)]
pub struct Turn {
    /// A digest of what the flow has asked of the agent.
    pub task: Text,
    /// A digest of that, of its tools, and of all that the model, tools and people have said since.
    pub history: Text,
    /// Whether the model's reply can be its answer, so that the output schema bears on it.
    pub may_answer: bool,
}

impl Call {
    /// A call that is not idempotent, and whose failure is the unit's.
    pub fn new(kind: CallKind, request: Object, effect: Effect) -> Self {
        let granted = GrantedModes::default();
        Self { kind, request, effect, idempotent: false, tolerant: false, turn: None, granted }
    }

    /// What a call of memory or artifacts asks for. It is read from the request, which a reviewer
    /// may have edited.
    pub fn operation(&self) -> Option<Operation> {
        Operation::read(self.kind, &self.request)
    }

    /// Whether it claims dedup keys.
    pub fn is_claim(&self) -> bool {
        matches!(self.operation(), Some(Operation::Claim { .. }))
    }

    /// Turns a result that reports a failure, such as HTTP 503, into that failure.
    pub fn judge(&self, result: Value, now: Timestamp, semantics: Semantics) -> Reply {
        match self.kind {
            CallKind::Http => crate::kinds::http_request::judge(result, now, semantics),
            CallKind::Code => crate::kinds::code::judge(&self.request, result),
            _ => Ok(result),
        }
    }

    /// Whether a server failed after it may have begun on the call, as with HTTP 500, 502 or 504.
    /// A tool reports that as `status` in the details of its failure.
    pub fn met_server_error(&self, failure: &Failure) -> bool {
        matches!(self.kind, CallKind::Http | CallKind::Tool | CallKind::Plugin)
            && crate::kinds::http_request::failed_midway(failure)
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
        !matches!(self.kind, CallKind::Model | CallKind::Artifact) && !self.is_claim()
    }

    /// Whether it can change something outside the engine.
    pub fn is_write(&self) -> bool {
        self.effect != Effect::Read && self.is_gated()
    }

    /// The request as a reviewer edited it, unless the edit changes more than the data it sends.
    pub fn edited(&self, subject: &Value) -> Option<Object> {
        let fixed = |request: &Object| {
            let mut rest = request.clone();
            rest.retain(|key, _| match self.kind {
                CallKind::Plugin => !matches!(&**key, "config" | "item"),
                _ => !matches!(&**key, "args" | "query" | "headers" | "body" | "value"),
            });
            rest
        };
        subject.as_object().filter(|edit| fixed(edit) == fixed(&self.request)).cloned()
    }
}

//! What becomes of the completion of a pending call.

use crate::error::{AnswerError, StoredRunError};
use flowgraph::{Failure, Scope, Text};
use flowgraph_machine::machine::{InvalidAnswer, outcome_request_id};
use flowgraph_session::journal::JournalError;
use flowgraph_store::StoreError;
use serde::Serialize;

/// Why an engine with no layers cannot complete a call of one that has some.
pub(crate) const LACKS_LAYERS: &str = "the run's calls pass through layers, which must see this \
    result before it is stored; complete the call through an engine or a server that has them";

/// What a completion has done.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CompletionStatus {
    /// It ends the call's wait, or is kept for the wait that has yet to begin.
    Taken,
    /// It has changed nothing, since an earlier one was taken.
    AlreadyCompleted,
    /// It has changed nothing: the deadline has passed, the run has ended, or it has no such call
    /// under way.
    NotAwaited,
}

impl CompletionStatus {
    /// The word for this in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Taken => "taken",
            Self::AlreadyCompleted => "already_completed",
            Self::NotAwaited => "not_awaited",
        }
    }
}

/// What a completion has done, and to which run. As JSON it is `{run_id, status}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Completion {
    pub(crate) run_id: Text,
    pub(crate) status: CompletionStatus,
}

impl Completion {
    /// The id of the call's run.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// What it has done.
    pub fn status(&self) -> CompletionStatus {
        self.status
    }

    /// Whether its status is [`CompletionStatus::Taken`].
    pub fn is_taken(&self) -> bool {
        self.status == CompletionStatus::Taken
    }
}

/// Why a call could not be completed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CompletionError {
    /// The key is of no run, or not of the run whose handle was given it.
    #[error("no run has a call with this key; give the key just as the tool was given it")]
    UnknownKey,
    /// The key is of another scope.
    #[error("the key is of {other} and not of {own}; complete the call in its own scope")]
    #[non_exhaustive]
    OtherScope {
        /// The scope that was given the key.
        own: Scope,
        /// The key's.
        other: Scope,
    },
    /// No call can end with this. The call goes on waiting.
    #[error("the completion is refused: {0}")]
    Invalid(String),
    /// A layer has failed before it passed the completion on. The call goes on waiting.
    #[error("a layer has turned the completion away with {0}; send it again later")]
    Refused(Failure),
    /// The run was out of reach or too busy. Sending the completion again is safe.
    #[error(transparent)]
    Stored(#[from] StoredRunError),
    /// The [executor](crate::Engine::with_executor) has failed. Sending the completion again is safe.
    #[error(transparent)]
    Executor(AnswerError),
}

impl CompletionError {
    /// A stable code, such as `unknown_key`.
    pub fn code(&self) -> &str {
        match self {
            Self::UnknownKey => "unknown_key",
            Self::OtherScope { .. } => "other_scope",
            Self::Invalid(_) => "invalid_completion",
            Self::Refused(_) => "completion_refused",
            Self::Stored(error) => error.code(),
            Self::Executor(error) => error.code(),
        }
    }
}

impl From<StoreError> for CompletionError {
    fn from(error: StoreError) -> Self {
        Self::Stored(error.into())
    }
}

impl From<JournalError> for CompletionError {
    fn from(error: JournalError) -> Self {
        Self::Stored(error.into())
    }
}

impl From<InvalidAnswer> for CompletionError {
    fn from(InvalidAnswer(fault): InvalidAnswer) -> Self {
        Self::Invalid(fault)
    }
}

/// A key without its scope: the id of its run, a colon, and the call's address.
pub(crate) fn key_in<'a>(scope: &Scope, key: &'a str) -> Result<&'a str, CompletionError> {
    match Scope::unqualify(key) {
        Some((own, rest)) if own == *scope => Ok(rest),
        Some((other, _)) => Err(CompletionError::OtherScope { own: scope.clone(), other }),
        None => Err(CompletionError::UnknownKey),
    }
}

/// The address of the call with this key, which must be of this run.
pub(crate) fn address_in<'a>(
    scope: &Scope,
    run: &str,
    key: &'a str,
) -> Result<&'a str, CompletionError> {
    let address = key_in(scope, key)?.strip_prefix(run).and_then(|rest| rest.strip_prefix(':'));
    address.ok_or(CompletionError::UnknownKey)
}

/// The ids of a call's first requests. Looking at those spares a search of its whole run.
pub(crate) fn likely_requests(address: &str) -> impl Iterator<Item = String> {
    (0..=4).map(move |number| outcome_request_id(address, number))
}

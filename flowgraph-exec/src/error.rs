//! What can go wrong with a run that has started.

use flowgraph_machine::machine::InvalidAnswer;
use flowgraph_machine::plan::StartError;
use flowgraph_session::journal::JournalError;
use flowgraph_store::StoreError;

/// Why an answer was not taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AnswerError {
    /// There is no such request, or it has been settled.
    #[error("the request `{0}` is not open: it was answered, has expired, or never existed")]
    NotOpen(String),
    /// This earlier answer stands.
    #[error("the request was answered already, with {}", flowgraph::Value::from(.0.clone()))]
    Answered(flowgraph::capability::Answer),
    /// The run was out of reach, so the answer may or may not stand.
    #[error("{message}")]
    #[non_exhaustive]
    Failed {
        /// As [`StoredRunError::code`].
        code: String,
        /// What went wrong.
        message: String,
    },
    /// The answer is not of the form that the request takes. The request stays open.
    #[error("the answer does not fit the request: {0}")]
    Invalid(String),
}

impl AnswerError {
    /// A stable code, such as `not_open`.
    pub fn code(&self) -> &str {
        match self {
            Self::NotOpen(_) => "not_open",
            Self::Answered(_) => "already_answered",
            Self::Failed { code, .. } => code,
            Self::Invalid(_) => "invalid_answer",
        }
    }
}

/// Why a message to an agent was not taken.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    /// The flow has no `agent` node of this name.
    #[error("the flow has no agent `{0}`; give the id of an `agent` node")]
    NotAnAgent(String),
    /// The message has no text.
    #[error("the message is empty")]
    Empty,
    /// The run cannot go on.
    #[error("the run has ended, so no agent would read the message")]
    Ended,
    /// The stored run could not be read or written.
    #[error(transparent)]
    Stored(#[from] StoredRunError),
}

impl From<InvalidAnswer> for AnswerError {
    fn from(InvalidAnswer(fault): InvalidAnswer) -> Self {
        Self::Invalid(fault)
    }
}

impl From<StoredRunError> for AnswerError {
    fn from(error: StoredRunError) -> Self {
        Self::Failed { code: error.code().into(), message: error.to_string() }
    }
}

impl From<StoreError> for AnswerError {
    fn from(error: StoreError) -> Self {
        StoredRunError::from(error).into()
    }
}

impl MessageError {
    /// A stable code, such as `run_ended`.
    pub fn code(&self) -> &str {
        match self {
            Self::NotAnAgent(_) => "not_an_agent",
            Self::Empty => "empty_message",
            Self::Ended => "run_ended",
            Self::Stored(error) => error.code(),
        }
    }
}

/// Why a stored run could not be resumed, read or forked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoredRunError {
    /// The engine has no store.
    #[error("the run is kept in a store; give the engine that one, by `with_store` or `--db`")]
    NoStore,
    /// The run does not exist, another process drives it, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Its journal cannot be read, or replays differently.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// It gave back the keys of this `dedup` node when it ended, and another run has claimed one.
    #[error(
        "another run has since claimed an item that `{0}` let through; fork this run to go on without it"
    )]
    KeysTaken(String),
    /// It has completed or has not ended, so its dedup keys stay its own.
    #[error("only a run that has failed, or was rejected or cancelled, gives its dedup keys back")]
    KeysInUse,
    /// Its journal does not tell which of its items it has written.
    #[error(
        "the run's journal does not tell which items it has written; release all its dedup keys, or none"
    )]
    KeysUnknown,
    /// It cannot be a test case, because mocks would take it further than it got.
    #[error(
        "the run was cancelled, or waits for a call or a timer; take it to its end or to a request first"
    )]
    Unfinished,
    /// It cannot be a test case, because mocks cannot write to an agent.
    #[error("a person wrote to an agent of the run, which a test cannot do; record another run")]
    Messaged,
    /// It began with mocks and this engine has none, or the other way round.
    #[error("a run cannot change between mocks and real calls; go on with it as it began")]
    MocksDiffer,
    /// It has ended, and the resume was [unattended](crate::ResumeOptions::unattended).
    #[error("the run has ended; a person can resume it")]
    Ended,
    /// An [executor](crate::Engine::with_executor) drives it, and this engine has none.
    #[error("another system, such as Temporal, drives the run; connect to that to go on with it")]
    Remote,
    /// Its executor was told to stop driving it, and it has not ended.
    #[error("the run was stopped from outside before it ended; resume it, or cancel it")]
    Terminated,
    /// Its executor no longer has it, and the store's copy may lack its last calls.
    #[error(
        "the run's history is gone, and the store may lack its last calls; see to those, and cancel the run"
    )]
    Lost,
    /// The fork with this id has taken its place.
    #[error("the fork `{0}` has taken this run's place; go on with that one")]
    Replaced(String),
    /// The run with this id has gone on since its fork was prepared.
    #[error("the run `{0}` has gone on since this fork was prepared; fork it again")]
    WentOn(String),
    /// It has undone its writes, so a resume would build on writes that no longer stand.
    #[error("the run has undone its writes, so it cannot go on; fork it to do them again")]
    Undone,
    /// It has not ended, and a fork would build on writes that its end undoes.
    #[error("the run has writes that its end would undo; cancel it, and fork it once it has ended")]
    UndoDue,
    /// It needs what this engine does not have.
    #[error(transparent)]
    Start(#[from] StartError),
}

impl StoredRunError {
    /// A stable code, such as `diverged`.
    pub fn code(&self) -> &str {
        match self {
            Self::Store(StoreError::NotFound(_)) => "unknown_run",
            Self::Store(StoreError::Leased) => "run_taken",
            Self::Store(StoreError::Unavailable(_)) => "unavailable",
            Self::Store(StoreError::NewerFormat { .. }) => "newer_format",
            Self::Store(StoreError::Plugin(mismatch)) => mismatch.code(),
            Self::NoStore | Self::Store(_) => "store_failed",
            Self::Journal(JournalError::Diverged { .. }) => "diverged",
            Self::Journal(JournalError::NewerFormat(_)) => "newer_format",
            Self::Journal(JournalError::Plugin(mismatch)) => mismatch.code(),
            Self::Journal(_) => "damaged_journal",
            Self::KeysTaken(_) => "keys_taken",
            Self::KeysInUse => "keys_in_use",
            Self::KeysUnknown => "keys_unknown",
            Self::MocksDiffer => "mocks_differ",
            Self::Terminated => "run_terminated",
            Self::Lost => "run_lost",
            Self::Remote => "remote_run",
            Self::Ended => "run_ended",
            Self::Replaced(_) => "run_replaced",
            Self::WentOn(_) => "run_went_on",
            Self::Undone => "run_undone",
            Self::UndoDue => "undo_due",
            Self::Unfinished => "unfinished",
            Self::Messaged => "messaged",
            Self::Start(error) => error.code(),
        }
    }
}

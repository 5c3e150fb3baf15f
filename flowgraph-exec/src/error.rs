use crate::InvalidGraph;
use flowgraph::Failure;

/// Why a run did not start. Nothing was called.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// Nodes need what the engine was not given. Each entry names a node and its need.
    #[error("the host lacks what the flow needs: {}", .0.join("; "))]
    MissingCapabilities(Vec<String>),
    /// The starting items or the inputs do not fit what the flow declares.
    #[error("{}", .0.message())]
    InvalidInput(Failure),
    /// An option names a node that the flow does not have.
    #[error("the flow has no node `{0}`")]
    UnknownNode(String),
    /// The node to start at is not a trigger.
    #[error("`{0}` is not a trigger; to start at it, make it the start of a partial run")]
    NotATrigger(String),
    /// No path leads from the start of a partial run to its end.
    #[error(
        "no path leads from the start of the range to its end, other than by a loop's feedback; choose others"
    )]
    EmptyRange,
    /// A partial run reads a node outside it, or is gated by one, that has no pinned items.
    #[error(
        "`{reader}` depends on `{node}`, which is outside the range; pin the items of `{node}`"
    )]
    #[non_exhaustive]
    MissingPin {
        /// The node that needs a pin.
        node: String,
        /// The node that reads it.
        reader: String,
    },
    /// The graph to run has errors.
    #[error(transparent)]
    InvalidGraph(#[from] InvalidGraph),
}

impl StartError {
    /// A stable code, such as `missing_capability`.
    pub fn code(&self) -> &str {
        match self {
            Self::MissingCapabilities(_) => "missing_capability",
            Self::InvalidInput(failure) => failure.code(),
            Self::UnknownNode(_) | Self::NotATrigger(_) => "unknown_node",
            Self::EmptyRange => "empty_range",
            Self::MissingPin { .. } => "missing_pin",
            Self::InvalidGraph(_) => "invalid_graph",
        }
    }
}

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
        /// As [`StoredRunError::code`](crate::StoredRunError::code).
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
    Stored(#[from] crate::StoredRunError),
}

impl From<crate::StoredRunError> for AnswerError {
    fn from(error: crate::StoredRunError) -> Self {
        Self::Failed { code: error.code().into(), message: error.to_string() }
    }
}

impl From<flowgraph_store::StoreError> for AnswerError {
    fn from(error: flowgraph_store::StoreError) -> Self {
        crate::StoredRunError::from(error).into()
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

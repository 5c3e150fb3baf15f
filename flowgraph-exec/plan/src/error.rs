use super::InvalidGraph;
use flowgraph::{Failure, PluginMismatch};

/// Why a run did not start. Nothing was called.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// Nodes need what the engine was not given. Each entry names a node and its need.
    #[error("the host lacks what the flow needs: {}", .0.join("; "))]
    MissingCapabilities(Vec<String>),
    /// The flow was compiled with a plugin that the engine lacks, or has in another version.
    #[error(transparent)]
    Plugin(#[from] PluginMismatch),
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
    /// This node has memory or dedup keys, and nothing says which flow they belong to.
    #[error(
        "`{0}` stores data between runs, and the flow has no identity to store it under; give the graph an `id`, or the run a `flow_id`"
    )]
    NoIdentity(String),
    /// A stored run has this id, and differs as the second text says.
    #[error("run `{0}` was started with {1}; choose another run id, or resume that run as it is")]
    RunIdReused(String, &'static str),
    /// The mocks name what the flow does not have, or have a reply that it could never get.
    #[error("{}", .0.message())]
    InvalidMocks(Failure),
    /// The graph to run has errors.
    #[error(transparent)]
    InvalidGraph(#[from] InvalidGraph),
}

impl StartError {
    /// A stable code, such as `missing_capability`.
    pub fn code(&self) -> &str {
        match self {
            Self::MissingCapabilities(_) => "missing_capability",
            Self::Plugin(mismatch) => mismatch.code(),
            Self::InvalidInput(failure) | Self::InvalidMocks(failure) => failure.code(),
            Self::UnknownNode(_) | Self::NotATrigger(_) => "unknown_node",
            Self::EmptyRange => "empty_range",
            Self::MissingPin { .. } => "missing_pin",
            Self::NoIdentity(_) => "no_identity",
            Self::RunIdReused(..) => "run_id_reused",
            Self::InvalidGraph(_) => "invalid_graph",
        }
    }
}

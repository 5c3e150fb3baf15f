//! What a run keeps for its agents.

pub(super) mod messages;
mod pinned;
pub(super) mod shared;

use flowgraph::node::Verdict;
use flowgraph::{Text, Value};

/// What a run holds for all its agents.
#[derive(Default)]
pub(crate) struct Agents {
    pub(crate) messages: messages::Messages,
    /// For the agent that is being resumed: one for each action.
    pub(crate) verdicts: Vec<Verdict>,
    /// By the id of its artifact.
    pub(crate) handoffs: foldhash::HashMap<Text, Value>,
}

crate::saved!(struct Agents { messages, verdicts, handoffs });

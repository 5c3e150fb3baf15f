//! Who acts: a person or an agent.

use flowgraph::Text;

/// Histories put this before an agent's name.
const AGENT_PREFIX: &str = "agent:";

#[derive(Clone, Debug)]
pub(crate) struct Actor {
    /// As histories have it.
    pub(crate) name: Text,
    pub(crate) is_person: bool,
}

impl Actor {
    pub(crate) fn agent(name: &str) -> Self {
        Self { name: format!("{AGENT_PREFIX}{name}").into(), is_person: false }
    }

    pub(crate) fn person(name: Text) -> Self {
        Self { name, is_person: true }
    }

    /// Whether a name in a history is an agent's.
    pub(crate) fn is_agents_name(name: &str) -> bool {
        name.starts_with(AGENT_PREFIX)
    }
}

//! What the service records with a saved flow, which says when it may write unasked.
//!
//! The approval floor holds unless a person has waived it. An agent can save a flow that is not
//! live, so the waiver names the agents' saves that the person has seen, in the flow and its
//! sub-flows, and does not cover a later one.

use flowgraph::trigger::On;
use flowgraph::{Graph, Object, Text, Timestamp, Value, value};
use flowgraph_store::{SavedFlow, StoreError};
use serde::Deserialize;
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: u64 = 1;

/// By flow, the mark of its last save by an agent.
pub(crate) type AgentSaves = BTreeMap<Text, Text>;

/// A flow's metadata.
#[derive(Default, Deserialize)]
pub(crate) struct FlowMetadata {
    /// A mark that is new with each save by an agent.
    pub(crate) agent_save: Option<Text>,
    pub(crate) waiver: Option<AgentSaves>,
    /// When it was last enabled or got other triggers. No earlier time of a schedule is due.
    pub(crate) armed: Option<Timestamp>,
    /// When it was last enabled or got its first trigger `on: failure`. No earlier incident is told.
    pub(crate) listening_since: Option<Timestamp>,
    /// The errors that it was saved with, which only a save that is not strict allows.
    #[serde(default)]
    pub(crate) known_errors: BTreeSet<String>,
    /// The identity that it was created with. A flow of the first release has none.
    pub(crate) identity: Option<Text>,
}

impl FlowMetadata {
    /// `None` for a flow that this service has not saved.
    pub(crate) fn read(flow: &SavedFlow) -> Option<Self> {
        if flow.metadata["format"].as_u64() != Some(FORMAT) {
            return None;
        }
        flow.metadata.to_serde().ok()
    }

    /// What cannot be read counts as an agent's, with no waiver.
    pub(crate) fn of(flow: &SavedFlow) -> Self {
        let mark = || format!("version {}", flow.version).into();
        Self::read(flow).unwrap_or_else(|| Self { agent_save: Some(mark()), ..Self::default() })
    }

    /// For what goes on to write it, which must not replace what a later version wrote.
    pub(crate) fn to_change(flow: &SavedFlow) -> Result<Self, StoreError> {
        match flow.metadata["format"].as_u64().filter(|found| *found > FORMAT) {
            Some(found) => {
                Err(StoreError::newer_format(format!("flow `{}`", flow.id), found, FORMAT))
            }
            None => Ok(Self::of(flow)),
        }
    }

    pub(crate) fn to_value(&self) -> Value {
        value!({
            "format": FORMAT, "agent_save": self.agent_save, "waiver": self.waiver,
            "armed": self.armed, "known_errors": self.known_errors, "identity": self.identity,
            "listening_since": self.listening_since,
        })
    }

    pub(crate) fn covers(&self, saves: &AgentSaves) -> bool {
        let waiver = self.waiver.as_ref();
        waiver.is_some_and(|seen| saves.iter().all(|(id, mark)| seen.get(id) == Some(mark)))
    }
}

/// The settings of each trigger that starts runs with no person.
fn automatic_triggers(graph: &Graph) -> Vec<Object> {
    let settings = |node: flowgraph::Node| {
        let is_on = node.kind() == "trigger" && node.as_object()["disabled"] != true;
        let on = node.config()["on"].as_str();
        let members = node.config().members().filter(|(key, _)| **key != "schema");
        let mut settings: Object = members.collect();
        // The times that a schedule has fired are kept under its id, so another id starts anew.
        if on == Some("schedule") {
            settings.insert("id", node.id());
        }
        (is_on && !matches!(on, None | Some("manual" | "flow"))).then_some(settings)
    };
    graph.nodes().filter_map(settings).collect()
}

pub(super) fn listens_for_failures(graph: &Graph) -> bool {
    automatic_triggers(graph).iter().any(|trigger| trigger["on"] == On::Failure.as_str())
}

/// Whether `new` starts by itself in a way that `old` does not: by another kind of trigger, one
/// more of them, or one with other times or callers.
pub(super) fn changes_triggers(old: &Graph, new: &Graph) -> bool {
    let mut known = automatic_triggers(old);
    for trigger in automatic_triggers(new) {
        let Some(position) = known.iter().position(|own| *own == trigger) else { return true };
        known.swap_remove(position);
    }
    false
}

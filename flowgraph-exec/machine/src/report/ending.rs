//! What an outcome has beside a run's end, as a journal keeps it.

use super::{RunUsage, Spending, UndoRecord, UndoStatus, Warning};
use flowgraph::{Failure, Object, Text, Value};

/// The warnings, usage and response of a run.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) warnings: Vec<Warning>,
    pub(crate) usage: RunUsage,
    pub(crate) response: Option<Value>,
    /// `None` unless the run has begun to undo its writes.
    pub(crate) undo: Option<Vec<UndoRecord>>,
}

impl Report {
    /// Of a run that was ended without a replay, so that nothing is known of it.
    pub fn unknown() -> Self {
        let message = "the run was ended without a replay, so its output and usage are left out; its history has them";
        let warning = Warning::new(&Text::default(), &Failure::new("not_replayed", message));
        Self { warnings: vec![warning], ..Self::default() }
    }

    /// The same, if its flow has an `undo`.
    pub fn unknown_and_not_undone() -> Self {
        let message = "the run could not be replayed, so its writes may not be undone; resume it, and cancel it if it goes on with its work";
        let mut report = Self::unknown();
        report.warnings.push(Warning::new(&Text::default(), &Failure::new("not_undone", message)));
        report
    }

    /// Whether the run has taken the last step of an undo.
    pub fn has_finished_undo(&self) -> bool {
        self.undo.as_ref().is_some_and(|all| all.iter().all(|it| it.status() != UndoStatus::Due))
    }

    /// The members for a record. Those that would be empty are left out.
    pub fn to_stored(&self) -> Object {
        let mut stored = Object::new();
        if !self.warnings.is_empty() {
            stored.insert("warnings", Value::from_serde(&self.warnings).ok());
        }
        if self.usage.nodes().next().is_some() {
            let nodes = self.usage.nodes().map(|(node, it)| (node, Value::from_serde(&it).ok()));
            stored.insert("spent", nodes.collect::<Object>());
        }
        stored.extend(self.response.as_ref().map(|response| ("response", response)));
        stored.extend(self.undo.as_ref().map(|undo| ("undo", Value::from_serde(undo).ok())));
        stored
    }

    /// Reads those members.
    pub fn from_stored(stored: &Value) -> Option<Self> {
        let spent = stored["spent"].members();
        let spent = spent.map(|(node, it)| Some((node.clone(), it.to_serde::<Spending>().ok()?)));
        let undo = match stored["undo"].as_array() {
            Some(all) => Some(all.iter().map(UndoRecord::from_stored).collect::<Option<_>>()?),
            None => None,
        };
        Some(Self {
            undo,
            warnings: stored["warnings"].to_serde::<Option<_>>().ok()?.unwrap_or_default(),
            usage: RunUsage::of(spent.collect::<Option<_>>()?),
            response: stored.get("response").cloned(),
        })
    }
}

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

const NOT_REPLAYED: &str = "not_replayed";
const NOT_UNDONE: &str = "not_undone";
const KEYS_KEPT: &str = "keys_kept";
/// So many keys are named in a warning.
const KEYS_NAMED: usize = 20;

impl Report {
    /// Of a run that was ended without a replay, so that nothing is known of it.
    pub fn unknown() -> Self {
        let message = "the run was ended without a replay, so its output and usage are left out; its history has them";
        Self::default().with_warning(NOT_REPLAYED, message.into())
    }

    /// Says that the undo of such a run could not be made.
    #[must_use]
    pub fn not_undone(self) -> Self {
        let message = "the run could not undo its writes, so they may still stand; once the cause is mended, cancel it again";
        self.with_warning(NOT_UNDONE, message.into())
    }

    /// Says that such a run has given no dedup key back.
    #[must_use]
    pub fn keeping_all_keys(self, run: &str) -> Self {
        let message = format!(
            "the run keeps all its dedup keys, so later runs drop its items whether it has written them or not; resume or fork it to finish them, or give them all to later runs with `flowgraph release-keys {run} --all`"
        );
        self.with_warning(KEYS_KEPT, message)
    }

    /// Says that such a run keeps these dedup keys only for writes that are in doubt, if there are any.
    #[must_use]
    pub fn keeping_keys_in_doubt(self, run: &str, keys: &[&str]) -> Self {
        if keys.is_empty() {
            return self;
        }
        let mut named = keys[..keys.len().min(KEYS_NAMED)].join(", ");
        if keys.len() > KEYS_NAMED {
            named += &format!(" and {} more", keys.len() - KEYS_NAMED);
        }
        let message = format!(
            "no one knows whether the items with these dedup keys were written, so later runs drop them: {named}; fork the run to settle that, or give them to later runs with `flowgraph release-keys {run}`"
        );
        self.with_warning(KEYS_KEPT, message)
    }

    fn with_warning(mut self, code: &str, message: String) -> Self {
        self.warnings.push(Warning::new(&Text::default(), &Failure::new(code, message)));
        self
    }

    pub(crate) fn is_of_unreplayed_end(warning: &Warning) -> bool {
        warning.node().is_empty() && [NOT_REPLAYED, NOT_UNDONE, KEYS_KEPT].contains(&warning.code())
    }

    /// The warnings that say what a person must see to, after an end without a replay.
    pub fn loose_ends(&self) -> impl Iterator<Item = &Warning> {
        self.warnings
            .iter()
            .filter(|it| Self::is_of_unreplayed_end(it) && it.code() != NOT_REPLAYED)
    }

    /// Whether it says that the undo [could not be made](Self::not_undone).
    pub fn lacks_undo(&self) -> bool {
        self.loose_ends().any(|warning| warning.code() == NOT_UNDONE)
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

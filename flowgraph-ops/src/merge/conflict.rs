//! What two sides did that cannot both hold.

use super::Three;
use super::names::Names;
use flowgraph::node::Path;
use flowgraph::{Text, Value};
use serde::Serialize;
use std::fmt;

/// The kinds of [`Conflict`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ConflictKind {
    /// Both sides changed one field, or one order, in different ways.
    BothChanged,
    /// Both sides added the same id or key, for different things.
    BothAdded,
    /// One side removed what the other changed.
    RemovedAndChanged,
    /// One side removed a node to which the other added an edge or a reference.
    RemovedAndUsed,
    /// A call that waits for an approval on one side would go out without it.
    Unguarded,
}

/// Two edits that cannot both hold. The merged graph has ours, unless [theirs is chosen](crate::Ops::resolve).
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Conflict {
    kind: ConflictKind,
    node: Option<Text>,
    field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ours: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    theirs: Option<Value>,
    /// Set if the clash is only over one value, so that either side's can be put there.
    #[serde(skip)]
    pub(super) place: Option<Place>,
    /// Whether the merge may lack edits of theirs that are in no conflict.
    #[serde(skip)]
    pub(super) has_further_losses: bool,
}

/// Where a value is in a flow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Place {
    /// The nodes that hold the inline sub-flows around it, from the outermost.
    pub(super) holders: Vec<Text>,
    /// `None` for a field of the flow itself.
    pub(super) node: Option<Text>,
    pub(super) path: Path,
}

impl Conflict {
    pub(super) fn new(node: Option<&Text>, field: &Path, values: Three<Option<&Value>>) -> Self {
        let kind = match values {
            [None, ..] => ConflictKind::BothAdded,
            [_, Some(_), Some(_)] => ConflictKind::BothChanged,
            _ => ConflictKind::RemovedAndChanged,
        };
        let [base, ours, theirs] = values.map(Option::<&Value>::cloned);
        let field = (!field.0.is_empty()).then(|| field.to_string());
        Self {
            kind,
            node: node.cloned(),
            field,
            base,
            ours,
            theirs,
            place: None,
            has_further_losses: false,
        }
    }

    /// As [`Self::new`], for different values of one field.
    pub(super) fn of_values(
        node: Option<&Text>,
        field: &Path,
        values: Three<Option<&Value>>,
    ) -> Self {
        // A whole node comes or goes with its edges.
        let is_plain =
            field.0.first().is_some_and(|key| *key != "edges".into() && *key != "nodes".into());
        let place = || Place { holders: Vec::new(), node: node.cloned(), path: field.clone() };
        Self { place: is_plain.then(place), ..Self::new(node, field, values) }
    }

    pub(super) fn note_further_losses(&mut self) {
        self.has_further_losses = true;
    }

    pub(super) fn used(self) -> Self {
        Self { kind: ConflictKind::RemovedAndUsed, ..self }
    }

    /// `guarded` tells on which sides the call waits for an approval.
    pub(super) fn unguarded(node: &Text, guarded: Three<Option<bool>>) -> Self {
        let [base, ours, theirs] = guarded.map(|guarded| guarded.map(Value::from));
        Self {
            kind: ConflictKind::Unguarded,
            node: Some(node.clone()),
            field: None,
            base,
            ours,
            theirs,
            place: None,
            has_further_losses: false,
        }
    }

    /// This conflict of an inline sub-flow, as one of the node that holds the sub-flow.
    pub(super) fn inside(mut self, holder: &Text) -> Self {
        if let Some(place) = &mut self.place {
            place.holders.insert(0, holder.clone());
        }
        let mut place = vec!["config.graph"];
        if let Some(node) = self.node() {
            place.extend(["nodes", node]);
        }
        place.extend(self.field());
        Self { node: Some(holder.clone()), field: Some(place.join(".")), ..self }
    }

    pub(super) fn is_over_a_route(&self) -> bool {
        self.node.is_some() && self.field() == Some("edges")
    }

    pub(super) fn rename(&mut self, names: &Names) {
        if let Some(id) = self.node.as_ref().and_then(|id| names.get(id)) {
            self.node = Some(id.clone());
        }
    }

    /// What clashed.
    pub fn kind(&self) -> ConflictKind {
        self.kind
    }

    /// The node's id after the merge; `None` for a field of the flow itself.
    pub fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// The field, such as `config.args.to`, or `edges` for an edge; `None` for a whole node.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// What was there before either edit, if anything.
    pub fn base(&self) -> Option<&Value> {
        self.base.as_ref()
    }

    /// What our side has there, if anything.
    pub fn ours(&self) -> Option<&Value> {
        self.ours.as_ref()
    }

    /// What their side has there, if anything.
    pub fn theirs(&self) -> Option<&Value> {
        self.theirs.as_ref()
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place: Vec<_> = self.node().into_iter().chain(self.field()).collect();
        let what = match self.kind {
            ConflictKind::BothChanged => "both sides changed it",
            ConflictKind::BothAdded => "both sides added it, differently",
            ConflictKind::RemovedAndChanged => "one side removed it and the other changed it",
            ConflictKind::RemovedAndUsed => "one side uses a node that the other removed",
            ConflictKind::Unguarded => {
                "one side has it behind an approval, and with the other's edits it would not be"
            }
        };
        write!(f, "conflict at {}: {what}", place.join(".").escape_debug())
    }
}

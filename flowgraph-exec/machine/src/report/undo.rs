//! What became of the writes that a run had to undo.

use flowgraph::{Failure, Text, Value};
use serde::{Deserialize, Serialize};

/// What became of a write that has an `undo`, in a run that did not complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum UndoStatus {
    /// The run has yet to undo it.
    Due,
    /// Its undo call has succeeded.
    Undone,
    /// Its undo call has failed or could not be computed, so the write stands.
    Failed,
    /// Its undo call was not approved, so the write stands.
    Denied,
    /// Its undo call may have taken effect. A fork counts the write as undone.
    Unknown,
    /// No one could tell whether the write itself took effect, so no undo call was made.
    Unsettled,
}

crate::saved!(
    enum UndoStatus {
        Due,
        Undone,
        Failed,
        Denied,
        Unknown,
        Unsettled,
    }
);

impl UndoStatus {
    /// The word for this in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Due => "due",
            Self::Undone => "undone",
            Self::Failed => "failed",
            Self::Denied => "denied",
            Self::Unknown => "unknown",
            Self::Unsettled => "unsettled",
        }
    }
}

/// One write that a run had to undo.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct UndoRecord {
    node: Text,
    address: Text,
    status: UndoStatus,
    error: Option<Failure>,
}

crate::saved!(struct UndoRecord { node, address, status, error });

impl UndoRecord {
    /// Of the error it keeps only what a journal does.
    pub(crate) fn new(
        node: &Text,
        address: &Text,
        status: UndoStatus,
        error: Option<&Failure>,
    ) -> Self {
        let error = error.map(|it| Failure::new(it.code(), it.message()));
        Self { node: node.clone(), address: address.clone(), status, error }
    }

    pub(crate) fn from_stored(stored: &Value) -> Option<Self> {
        let error = stored["error"]["code"].as_text().zip(stored["error"]["message"].as_text());
        Some(Self {
            node: stored["node"].as_text()?.clone(),
            address: stored["address"].as_text()?.clone(),
            status: stored["status"].to_serde().ok()?,
            error: error.map(|(code, message)| Failure::new(code, message)),
        })
    }

    /// The id of the node that wrote, in its own graph.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// Where in the run the write is, such as `each.2:charge.0`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// What became of it.
    pub fn status(&self) -> UndoStatus {
        self.status
    }

    /// Why its undo call has not succeeded.
    pub fn error(&self) -> Option<&Failure> {
        self.error.as_ref()
    }
}

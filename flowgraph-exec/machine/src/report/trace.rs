//! The full record of a run, which an observer builds from its events.

use super::FailedItems;
use flowgraph::capability::CallKind;
use flowgraph::{Failure, Object, Text, Value, object};
use serde::{Serialize, Serializer};
use std::time::Duration;

/// What each node of a run emitted, and every call that it made.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    pub(crate) nodes: Vec<NodeTrace>,
    pub(crate) calls: Vec<CallRecord>,
}

/// How far a node got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NodeStatus {
    /// The run ended or paused before the node did.
    #[default]
    NotRun,
    /// It was skipped, in every pass.
    Skipped,
    /// It ran in at least one pass, and no item failed.
    Completed,
    /// It has started, and the run is waiting.
    Waiting,
    /// It failed for at least one item in one pass, whether that ended the run or `on_error`
    /// passed the item on.
    Failed,
}

impl NodeStatus {
    /// The word for this in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotRun => "not_run",
            Self::Skipped => "skipped",
            Self::Completed => "completed",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

/// One node of the flow itself, over all passes.
#[derive(Clone, Debug)]
pub struct NodeTrace {
    pub(crate) id: Text,
    pub(crate) status: NodeStatus,
    pub(crate) ports: Object,
    pub(crate) failed: Option<FailedItems>,
}

impl NodeTrace {
    /// The node's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// How far it got.
    pub fn status(&self) -> NodeStatus {
        self.status
    }

    /// The items of each port that delivered, in contract order and in pass order.
    pub fn ports(&self) -> &Object {
        &self.ports
    }

    /// The items that failed and were passed on, in all passes that have ended.
    pub fn failed(&self) -> Option<&FailedItems> {
        self.failed.as_ref()
    }

    fn to_object(&self) -> Object {
        let mut entry = object! {"status" => self.status.as_str(), "ports" => self.ports.clone()};
        if let Some(failed) = &self.failed {
            entry.insert("failed_items", failed.count);
            entry.insert("error", failed.first.to_value());
        }
        entry
    }
}

/// One attempt of a call.
#[derive(Clone, Debug)]
pub struct CallRecord {
    pub(crate) node: Text,
    pub(crate) kind: CallKind,
    pub(crate) request: Object,
    pub(crate) key: Text,
    pub(crate) attempt: usize,
    pub(crate) at_ms: u64,
    pub(crate) result: Option<Result<Value, Failure>>,
    pub(crate) is_write: bool,
}

crate::saved!(struct CallRecord { node, kind, request, key, attempt, at_ms, result, is_write });

/// A result shows in the ports of its node, so only an error is spelt out.
impl Serialize for CallRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let error = self.result.as_ref().and_then(|result| result.as_ref().err());
        let mut record = object! {
            "node" => &self.node,
            "type" => self.kind.as_str(),
            "request" => self.request.clone(),
            "key" => &self.key,
            "attempt" => self.attempt,
            "at_ms" => self.at_ms,
            "finished" => self.result.is_some(),
            "error" => error.map(Failure::to_value),
        };
        if let Some(model) = self.answered_by() {
            record.insert("model", model);
        }
        record.serialize(serializer)
    }
}

impl CallRecord {
    /// For a call of a model, the name of the one that has answered, which may be a fallback.
    pub fn answered_by(&self) -> Option<&str> {
        let reply = self.result.as_ref()?.as_ref().ok()?;
        reply["model"].as_str().filter(|_| self.kind == CallKind::Model)
    }

    /// The id of the node that calls, in its own graph.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The capability that is called.
    pub fn kind(&self) -> CallKind {
        self.kind
    }

    /// The request, such as `{tool, args}` or `{method, url}`.
    pub fn request(&self) -> &Object {
        &self.request
    }

    /// Whether it can change something outside the engine.
    pub fn is_write(&self) -> bool {
        self.is_write
    }

    /// The idempotency key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Which attempt it is, from 1.
    pub fn attempt(&self) -> usize {
        self.attempt
    }

    /// How it ended; `None` if it has not, or was aborted.
    pub fn result(&self) -> Option<Result<&Value, &Failure>> {
        self.result.as_ref().map(Result::as_ref)
    }

    /// When it started, since the run did.
    pub fn at(&self) -> Duration {
        Duration::from_millis(self.at_ms)
    }
}

impl Trace {
    /// The nodes in file order.
    pub fn nodes(&self) -> &[NodeTrace] {
        &self.nodes
    }

    /// The node with this id.
    pub fn node(&self, id: &str) -> Option<&NodeTrace> {
        self.nodes.iter().find(|node| node.id == id)
    }

    /// Every attempt of every call, in starting order.
    pub fn calls(&self) -> &[CallRecord] {
        &self.calls
    }

    pub(crate) fn nodes_value(&self) -> Object {
        self.nodes.iter().map(|node| (&node.id, node.to_object())).collect()
    }
}

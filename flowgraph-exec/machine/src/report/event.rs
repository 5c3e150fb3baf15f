use super::{CallRecord, NodeStatus, Status, UsageRecord};
use flowgraph::capability::{CallKind, Request};
use flowgraph::{Array, Failure, Object, Text, Value};
use serde::Serialize;

/// One node in one pass of one flow or sub-flow.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub(crate) node: Text,
    pub(crate) address: Text,
    pub(crate) passes: Vec<usize>,
    pub(crate) in_sub_flow: bool,
}

impl Place {
    /// The node's id in its own graph.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The sub-flows and passes around the node, then its id, such as `each.2:send`.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The number of the pass of each loop around the node, from the outermost in.
    pub fn passes(&self) -> &[usize] {
        &self.passes
    }

    /// Whether the node belongs to a sub-flow.
    pub fn in_sub_flow(&self) -> bool {
        self.in_sub_flow
    }
}

/// The items of a node that failed, and that `on_error: route` or `continue` passed on as errors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FailedItems {
    pub(crate) count: usize,
    pub(crate) first: Failure,
}

crate::saved!(struct FailedItems { count, first });

impl FailedItems {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Why the first of them failed.
    pub fn first(&self) -> &Failure {
        &self.first
    }

    /// Adds items that failed for one reason.
    pub(crate) fn add(total: &mut Option<Self>, count: usize, failure: &Failure) {
        total.get_or_insert_with(|| Self { count: 0, first: failure.clone() }).count += count;
    }
}

/// Something that happened in a run.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A node has started.
    #[non_exhaustive]
    NodeStarted {
        /// Which.
        place: Place,
        /// Its input items.
        input: Array,
    },
    /// A node has ended, and no failure of it ends its flow.
    #[non_exhaustive]
    NodeFinished {
        /// Which.
        place: Place,
        /// The items of each port that delivers, in contract order.
        ports: Object,
        /// `Failed` if any of its items failed, and else `Completed`.
        status: NodeStatus,
        /// The items that failed.
        failed: Option<FailedItems>,
    },
    /// A node does not run.
    #[non_exhaustive]
    NodeSkipped {
        /// Which.
        place: Place,
    },
    /// A node's failure ends its flow.
    #[non_exhaustive]
    NodeFailed {
        /// Which.
        place: Place,
        /// Why.
        failure: Failure,
    },
    /// A loop has started a pass.
    #[non_exhaustive]
    PassStarted {
        /// The loop.
        place: Place,
        /// The number of the pass, from 0.
        pass: usize,
        /// The items that leave by `body`.
        items: Array,
    },
    /// An attempt of a call goes out.
    CallStarted(CallRecord),
    /// An attempt has ended.
    #[non_exhaustive]
    CallFinished {
        /// The idempotency key of the call.
        key: Text,
        /// How.
        result: Result<Value, Failure>,
    },
    /// The next piece of a model's answer. The pieces start over with each attempt.
    #[non_exhaustive]
    Text {
        /// The node that called it.
        node: Text,
        /// The idempotency key of the call.
        key: Text,
        /// Which attempt of the call it belongs to, from 1.
        attempt: usize,
        /// The piece.
        text: Text,
    },
    /// The next piece of a model's reasoning.
    #[non_exhaustive]
    Thinking {
        /// The node that called it.
        node: Text,
        /// The idempotency key of the call.
        key: Text,
        /// Which attempt of the call it belongs to, from 1.
        attempt: usize,
        /// The piece.
        text: Text,
    },
    /// A capability has streamed something else.
    #[non_exhaustive]
    Progress {
        /// The node that called it.
        node: Text,
        /// The idempotency key of the call.
        key: Text,
        /// Which attempt of the call it belongs to, from 1.
        attempt: usize,
        /// What it streamed.
        data: Value,
    },
    /// A model call that this process has made took tokens. No replay gives this again.
    Usage(UsageRecord),
    /// A request has opened. It can be answered from now on.
    Waiting(Request),
    /// A `respond` node has answered the caller.
    #[non_exhaustive]
    Responded {
        /// `{status, headers, body}`
        response: Value,
    },
    /// The run has ended, or has nothing to do but wait. The stream ends here.
    #[non_exhaustive]
    Finished {
        /// How it stands.
        status: Status,
    },
}

impl Event {
    /// The event with which a run gives an outcome.
    pub fn finished(status: Status) -> Self {
        Self::Finished { status }
    }

    pub(crate) fn node_finished(place: Place, ports: Object, failed: Option<FailedItems>) -> Self {
        let status = if failed.is_some() { NodeStatus::Failed } else { NodeStatus::Completed };
        Self::NodeFinished { place, ports, status, failed }
    }

    /// The event for what a call reports while it is at work.
    pub fn streamed(kind: CallKind, node: &Text, key: &Text, attempt: usize, data: Value) -> Self {
        let (node, key) = (node.clone(), key.clone());
        let piece = |name: &str| data[name].as_text().filter(|_| kind == CallKind::Model).cloned();
        match (piece("text"), piece("thinking")) {
            (Some(text), _) => Self::Text { node, key, attempt, text },
            (_, Some(text)) => Self::Thinking { node, key, attempt, text },
            _ => Self::Progress { node, key, attempt, data },
        }
    }
}

//! The full record of a run, which an observer builds from its events.

use crate::plan::Plan;
use crate::{Event, FailedItems, Place, Status};
use flowgraph::capability::CallKind;
use flowgraph::{Array, Failure, Object, Text, Value, object};
use serde::{Serialize, Serializer};
use std::time::Duration;

/// What each node of a run emitted, and every call that it made.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    nodes: Vec<NodeTrace>,
    calls: Vec<CallRecord>,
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
    id: Text,
    status: NodeStatus,
    ports: Object,
    failed: Option<FailedItems>,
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
#[derive(Clone, Debug, Serialize)]
pub struct CallRecord {
    pub(crate) node: Text,
    #[serde(rename = "type")]
    pub(crate) kind: CallKind,
    pub(crate) request: Object,
    pub(crate) key: Text,
    pub(crate) attempt: usize,
    pub(crate) at_ms: u64,
    #[serde(flatten, serialize_with = "outcome")]
    pub(crate) result: Option<Result<Value, Failure>>,
    #[serde(skip)]
    pub(crate) is_write: bool,
}

/// A result shows in the ports of its node, so only an error is spelt out.
fn outcome<S: Serializer>(
    result: &Option<Result<Value, Failure>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let error = result.as_ref().and_then(|result| result.as_ref().err());
    object! {"finished" => result.is_some(), "error" => error.map(Failure::to_value)}
        .serialize(serializer)
}

impl CallRecord {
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

#[derive(Default)]
pub(crate) struct Recorder {
    nodes: foldhash::HashMap<Text, Seen>,
    in_flight: foldhash::HashMap<Text, usize>,
    calls: Vec<CallRecord>,
}

#[derive(Default)]
struct Seen {
    open: usize,
    finished: bool,
    skipped: bool,
    failed: bool,
    failed_items: Option<FailedItems>,
    /// The ports of each pass, with the numbers of the passes around it.
    ports: Vec<(Vec<usize>, Object)>,
}

impl Recorder {
    pub(crate) fn observe(&mut self, event: &Event) {
        let mut with = |place: &Place, change: &dyn Fn(&mut Seen)| {
            if !place.in_sub_flow {
                change(self.nodes.entry(place.node.clone()).or_default());
            }
        };
        match event {
            Event::NodeStarted { place, .. } => with(place, &|seen| seen.open += 1),
            Event::NodeSkipped { place } => with(place, &|seen| seen.skipped = true),
            Event::NodeFinished { place, ports, failed, .. } => with(place, &|seen| {
                if let Some(failed) = failed {
                    FailedItems::add(&mut seen.failed_items, failed.count, &failed.first);
                }
                (seen.open, seen.finished) = (seen.open.saturating_sub(1), true);
                seen.ports.push((place.passes.clone(), ports.clone()));
            }),
            Event::PassStarted { place, items, .. } => {
                with(place, &|seen| {
                    seen.ports.push((place.passes.clone(), object! {"body" => items.clone()}))
                });
            }
            Event::NodeFailed { place, .. } => with(place, &|seen| seen.failed = true),
            Event::CallStarted(call) => {
                self.in_flight.insert(call.key.clone(), self.calls.len());
                self.calls.push(call.clone());
            }
            Event::CallFinished { key, result } => {
                self.in_flight
                    .remove(key)
                    .into_iter()
                    .for_each(|at| self.calls[at].result = Some(result.clone()));
            }
            _ => {}
        }
    }

    pub(crate) fn trace(&self, plan: &Plan, status: Status, failed: Option<&str>) -> Trace {
        let (unseen, seen) = (Seen::default(), |node: usize| self.nodes.get(&plan.nodes[node].id));
        let node_trace = |(index, node): (usize, &crate::plan::NodePlan)| {
            let own = seen(index).unwrap_or(&unseen);
            let outermost =
                std::iter::successors(node.within, |head| plan.nodes[*head].within).last();
            let passed_by =
                outermost.and_then(seen).is_some_and(|head| head.finished || head.skipped);
            let status = match own {
                _ if status == Status::Failed && failed == Some(&node.id) => NodeStatus::Failed,
                Seen { open: 1.., .. } if status == Status::Waiting => NodeStatus::Waiting,
                Seen { open: 1.., failed: true, .. } => NodeStatus::Failed,
                Seen { failed_items: Some(_), .. } => NodeStatus::Failed,
                Seen { finished: true, .. } => NodeStatus::Completed,
                Seen { open: 1.., .. } if node.body.is_some() && !own.ports.is_empty() => {
                    NodeStatus::Completed
                }
                Seen { open: 1.., .. } => NodeStatus::NotRun,
                _ if own.skipped || passed_by || node.local.is_none() => NodeStatus::Skipped,
                _ => NodeStatus::NotRun,
            };
            let mut passes: Vec<_> = own.ports.iter().collect();
            passes.sort_by_key(|(numbers, _)| numbers);
            let ports = node.ports.iter().filter_map(|port| {
                let mut lists =
                    passes.iter().filter_map(|(_, ports)| ports.get(&port.name)).peekable();
                lists.peek()?;
                Some((&port.name, lists.flat_map(Value::elements).collect::<Array>()))
            });
            let failed = own.failed_items.clone();
            NodeTrace { id: node.id.clone(), status, ports: ports.collect(), failed }
        };
        Trace {
            nodes: plan
                .nodes
                .iter()
                .enumerate()
                .filter(|(_, node)| !plan.stubs.contains(&node.id))
                .map(node_trace)
                .collect(),
            calls: self.calls.clone(),
        }
    }
}

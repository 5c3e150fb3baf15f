//! From events to a trace.

use crate::plan::Plan;
use crate::report::{CallRecord, Event, FailedItems, NodeStatus, NodeTrace, Place, Status, Trace};
use crate::saved::{Census, Saved, Sink};
use flowgraph::{Array, Object, Text, Value, object};

/// Builds a run's [`Trace`] from its events.
#[derive(Default)]
pub struct Recorder {
    nodes: foldhash::HashMap<Text, NodeSoFar>,
    in_flight: foldhash::HashMap<Text, usize>,
    calls: Vec<CallRecord>,
}

crate::saved!(struct Recorder { nodes, in_flight, calls });

#[derive(Default)]
struct NodeSoFar {
    open: usize,
    finished: bool,
    skipped: bool,
    failed: bool,
    failed_items: Option<FailedItems>,
    /// The ports of each pass, with the numbers of the passes around it.
    ports: Vec<(Vec<usize>, Object)>,
}

crate::saved!(struct NodeSoFar { open, finished, skipped, failed, failed_items, ports });

impl Recorder {
    /// Takes the next event.
    pub fn observe(&mut self, event: &Event) {
        let mut with = |place: &Place, change: &dyn Fn(&mut NodeSoFar)| {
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
        let (unseen, seen) =
            (NodeSoFar::default(), |node: usize| self.nodes.get(&plan.nodes[node].id));
        let node_trace = |(index, node): (usize, &crate::plan::NodePlan)| {
            let own = seen(index).unwrap_or(&unseen);
            let outermost =
                std::iter::successors(node.within, |head| plan.nodes[*head].within).last();
            let passed_by =
                outermost.and_then(seen).is_some_and(|head| head.finished || head.skipped);
            let status = match own {
                _ if status == Status::Failed && failed == Some(&node.id) => NodeStatus::Failed,
                NodeSoFar { open: 1.., .. } if status == Status::Waiting => NodeStatus::Waiting,
                NodeSoFar { open: 1.., failed: true, .. } => NodeStatus::Failed,
                NodeSoFar { failed_items: Some(_), .. } => NodeStatus::Failed,
                NodeSoFar { finished: true, .. } => NodeStatus::Completed,
                NodeSoFar { open: 1.., .. } if node.body.is_some() && !own.ports.is_empty() => {
                    NodeStatus::Completed
                }
                NodeSoFar { open: 1.., .. } => NodeStatus::NotRun,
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

/// Bounds the events that are kept of a replay, as the `run_size` limit bounds a live run's trace.
#[derive(Default)]
pub struct EventRoom {
    census: Census,
    is_full: bool,
}

impl EventRoom {
    /// About what is kept for an event beside its values.
    const EVENT: usize = 384;

    /// For the events after those of a snapshot, which have [taken](Self::taken) so many bytes.
    pub fn after(taken: u64) -> Self {
        let mut room = Self::default();
        room.census.room(usize::try_from(taken).unwrap_or(usize::MAX));
        room
    }

    /// The bytes of the events so far.
    pub fn taken(&self) -> u64 {
        self.census.bytes()
    }

    /// Whether there is room for the event, and has been for all before it.
    pub fn admits(&mut self, event: &Event, limits: &flowgraph::Limits) -> bool {
        let census = &mut self.census;
        match event {
            _ if self.is_full => return false,
            Event::NodeStarted { input: items, .. } | Event::PassStarted { items, .. } => {
                items.save(census)
            }
            Event::NodeFinished { ports, .. } => ports.save(census),
            Event::CallStarted(call) => call.save(census),
            Event::CallFinished { result, .. } => result.save(census),
            _ => {}
        }
        census.room(Self::EVENT);
        self.is_full = census.bytes() > limits.run_size();
        !self.is_full
    }

    /// Whether it has refused an event.
    pub fn is_full(&self) -> bool {
        self.is_full
    }
}

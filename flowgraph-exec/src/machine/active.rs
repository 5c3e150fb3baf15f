//! A node at work: its units in order, then its ports.

use super::list::{Item, List};
use super::looping::Looping;
use super::{ActiveId, FrameId, InstanceId, JobId, Site, State, Task};
use crate::plan::{Compiled, NodePlan};
use crate::{Event, FailedItems};
use flowgraph::node::{BODY, Execution, ForEach, MAIN, Trigger};
use flowgraph::{Array, Value};
use smallvec::SmallVec;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

/// By port: what it delivers, or `None` if it is skipped. Ports past the end are skipped.
pub(super) type Deliveries = SmallVec<[Option<List>; 2]>;

/// By item of a node with two inputs: whether it came in on the right, and its position there.
pub(super) type Sides = Vec<(bool, usize)>;

pub(super) struct Emitted {
    pub(super) unit: u32,
    pub(super) port: u32,
    pub(super) item: Item,
}

pub(super) struct Active {
    pub(super) instance: InstanceId,
    pub(super) frame: FrameId,
    pub(super) site: Site,
    pub(super) input: List,
    pub(super) sides: Sides,
    /// `items`, if the node reads it.
    pub(super) items: Value,
    /// Whether all items are one unit.
    whole: bool,
    next_unit: usize,
    /// The jobs by unit, and how many of them count against `concurrency`.
    pub(super) jobs: BTreeMap<u32, JobId>,
    pub(super) busy: usize,
    /// Jobs that wait for room to be tried again.
    pub(super) retries: VecDeque<JobId>,
    pub(super) emitted: SmallVec<[Emitted; 1]>,
    /// The size of the emitted items together.
    pub(super) size: u64,
    /// How many input items have left by `error` or `timeout`.
    pub(super) diverted: usize,
    /// Only reports read this.
    pub(super) failed: Option<FailedItems>,
    pub(super) looping: Option<Box<Looping>>,
}

impl Active {
    pub(super) fn units(&self) -> usize {
        if self.whole { 1 } else { self.input.items.len() }
    }

    /// The input items of a unit.
    pub(super) fn range(&self, unit: usize) -> Range<usize> {
        if self.whole { 0..self.input.items.len() } else { unit..unit + 1 }
    }

    /// Gives the node its input: at its start, and a loop again after each pass.
    pub(super) fn feed(&mut self, node: &NodePlan, input: List) {
        self.items = if node.reads_items { input.values().collect() } else { Value::Null };
        (self.input, self.next_unit, self.size) = (input, 0, 0);
    }

    fn deliveries(&mut self, node: &NodePlan) -> Deliveries {
        let mut ports = Deliveries::new();
        ports.resize_with(node.ports.len(), || None);
        if !self.emitted.is_sorted_by_key(|emitted| emitted.unit) {
            self.emitted.sort_by_key(|emitted| emitted.unit);
        }
        if let [only] = &mut ports[..]
            && self.emitted.len() > 1
        {
            only.get_or_insert_default().items.reserve_exact(self.emitted.len());
        }
        for Emitted { port, item, .. } in self.emitted.drain(..) {
            ports[port as usize].get_or_insert_default().items.push(item);
        }
        if node.steady == Some(MAIN) && self.diverted < self.input.items.len() {
            ports[MAIN]
                .get_or_insert_with(|| List { origin: self.input.lineage(), ..List::default() });
        }
        ports
    }
}

impl Compiled {
    pub(crate) fn node(&self, (plan, node): Site) -> &NodePlan {
        &self.plans[plan].nodes[node]
    }
}

/// Only `port` delivers.
pub(super) fn only(port: Option<usize>, list: List) -> Deliveries {
    port.map(|port| std::iter::repeat_n(None, port).chain([Some(list)]).collect())
        .unwrap_or_default()
}

impl State {
    pub(super) fn start_node(
        &mut self,
        flow: &Compiled,
        frame: FrameId,
        index: usize,
        input: List,
        sides: Sides,
    ) {
        let (instance, site) = (self.frames[frame].instance, (self.frames[frame].plan, index));
        let node = flow.node(site);
        self.notify(|state| Event::NodeStarted {
            place: state.place(frame, node),
            input: input.values().collect(),
        });
        // A pinned trigger has its pin as its input already.
        let pins = if instance == self.root { &self.setup.pins } else { &self.setup.inner_pins };
        let pin = pins.get(&node.id).filter(|_| !node.info.is::<Trigger>());
        let steering = self.notes.steering.as_mut().filter(|_| !input.items.is_empty());
        let stand_in = steering.and_then(|steering| steering.enter(site, node));
        let pin = pin.map(|pin| &pin[..]).or(stand_in.as_ref().map(std::slice::from_ref));
        let ports = if let Some(pinned) = pin {
            let origin = input.lineage();
            let items =
                pinned.iter().map(|value| Item { value: value.clone(), lineage: origin.clone() });
            let first = node.steady.or((!pinned.is_empty() && !node.ports.is_empty()).then_some(0));
            only(
                first,
                if pinned.is_empty() {
                    List { origin, ..List::default() }
                } else {
                    items.collect()
                },
            )
        } else if node.fields.disabled || input.items.is_empty() && !node.kind.runs_on_empty() {
            only(node.steady, input)
        } else {
            let mut active = Active {
                instance,
                frame,
                site,
                input: List::default(),
                sides,
                items: Value::Null,
                whole: node.info.whole_list || node.fields.execution == Execution::Once,
                next_unit: 0,
                jobs: BTreeMap::new(),
                busy: 0,
                retries: VecDeque::new(),
                emitted: SmallVec::new(),
                size: 0,
                diverted: 0,
                failed: None,
                looping: node.body.map(|body| Looping::new(&flow.plans[site.0].regions[body])),
            };
            active.feed(node, input);
            active.emitted.reserve_exact(active.units());
            let id = self.actives.insert(active);
            self.frames[frame].set_active(node, id);
            return self.advance(flow, id);
        };
        self.complete(flow, frame, node, ports, None, None);
    }

    /// Starts as many units as there is room for, and ends the node when all have ended.
    pub(super) fn advance(&mut self, flow: &Compiled, id: ActiveId) {
        let (instance, node) = (self.actives[id].instance, flow.node(self.actives[id].site));
        let room = if node.kind.all_at_once() { usize::MAX } else { node.fields.concurrency.0 };
        loop {
            let (halted, active) = (self.is_halted(instance), &mut self.actives[id]);
            if active.busy >= room
                || active.retries.is_empty() && active.next_unit == active.units()
            {
                break;
            } else if halted {
                return self.tasks.push_back(Task::Advance(id));
            } else if let Some(job) = active.retries.pop_front() {
                self.restart_job(flow, job);
            } else {
                active.next_unit += 1;
                let unit = active.next_unit - 1;
                self.start_unit(flow, id, unit, None);
            }
        }
        let active = &mut self.actives[id];
        if !active.jobs.is_empty() || active.next_unit < active.units() {
            return;
        }
        // One item on the only port, with no one watching, needs nothing of what follows.
        if let ([port], [_], None, false) =
            (&node.ports[..], &active.emitted[..], node.keep.or(node.output), self.watched)
        {
            let (frame, mut list) = (active.frame, List::default());
            active.emitted.pop().into_iter().for_each(|emitted| list.items.push(emitted.item));
            let plan = &flow.plans[active.site.0];
            self.actives.discard(id);
            self.frames[frame].send(plan, self.setup.schedule, port, Some(list));
            return self.node_ended(frame, node);
        }
        let mut ports = active.deliveries(node);
        let body = node.body.and_then(|_| ports[BODY].take());
        match (body, active.looping.as_ref().is_some_and(|looping| looping.is_busy())) {
            (None, false) => self.conclude(flow, id, ports),
            (body, _) => {
                let batch = node.kind.get::<ForEach>().map(|each| each.batch_size.0);
                self.open_passes(flow, id, body, batch);
            }
        }
    }

    pub(super) fn conclude(&mut self, flow: &Compiled, id: ActiveId, ports: Deliveries) {
        let Some(active) = self.actives.get_mut(id) else { return };
        let (frame, node, looping) = (active.frame, flow.node(active.site), active.looping.take());
        let failed = active.failed.take();
        self.actives.discard(id);
        self.complete(flow, frame, node, ports, looping, failed);
    }

    fn complete(
        &mut self,
        flow: &Compiled,
        frame: FrameId,
        node: &NodePlan,
        ports: Deliveries,
        looping: Option<Box<Looping>>,
        failed: Option<FailedItems>,
    ) {
        self.notify(|state| {
            let delivered = node.ports.iter().zip(&ports).filter_map(|(port, list)| {
                Some((&port.name, list.as_ref()?.values().collect::<Value>()))
            });
            Event::node_finished(state.place(frame, node), delivered.collect(), failed)
        });
        if let Some(steering) = &mut self.notes.steering {
            steering.leave(self.frames[frame].plan, node, &ports);
        }
        self.end_node(flow, frame, node, ports, looping);
    }

    /// Ends up every wire that leaves a node, or that leaves the region of a loop.
    pub(super) fn end_node(
        &mut self,
        flow: &Compiled,
        id: FrameId,
        node: &NodePlan,
        mut ports: Deliveries,
        looping: Option<Box<Looping>>,
    ) {
        let (frame, schedule) = (&mut self.frames[id], self.setup.schedule);
        let plan = &flow.plans[frame.plan];
        let values = |skip: Option<usize>| -> Array {
            let lists = ports.iter().enumerate().filter(|(port, _)| Some(*port) != skip);
            lists.flat_map(|(_, list)| list).flat_map(List::values).collect()
        };
        for (kept, skip) in [(node.keep, None), (node.output, node.error)] {
            if let Some(kept) = kept {
                frame.kept[kept] = Some(values(skip));
            }
        }
        for index in usize::from(node.body.is_some())..node.ports.len() {
            let list = ports.get_mut(index).and_then(Option::take);
            frame.send(plan, schedule, &node.ports[index], list);
        }
        if let Some(body) = node.body {
            let region = &plan.regions[body];
            looping.unwrap_or_else(|| Looping::new(region)).export(frame, plan, region, schedule);
        }
        self.node_ended(id, node);
    }
}

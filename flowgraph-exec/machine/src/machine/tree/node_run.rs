//! A node at work: its units in order, then its ports.

use super::list::{InputList, Item, List};
use super::looping::Looping;
use crate::machine::{FlowRunId, JobId, NodeRef, NodeRunId, PassId, Ready, State};
use crate::plan::{Compiled, NodePlan};
use crate::report::{Event, FailedItems};
use crate::saved::{Lazy, LazyList, LazyMap};
use flowgraph::node::{BODY, Change, Execution, MAIN, Role};
use flowgraph::{Array, Value};
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::ops::Range;

/// By port: what it delivers, or `None` if it is skipped. Ports past the end are skipped.
pub(crate) type Deliveries = SmallVec<[Option<List>; 2]>;

/// By item of a node with two inputs: whether it came in on the right, and its position there.
pub(crate) type Sides = Vec<(bool, usize)>;

pub(crate) struct Emitted {
    pub(crate) unit: u32,
    pub(crate) port: u32,
    pub(crate) item: Item,
}

crate::saved!(struct Emitted { unit, port, item });

pub(crate) struct NodeRun {
    pub(crate) flow_run: FlowRunId,
    pub(crate) pass: PassId,
    pub(crate) site: NodeRef,
    pub(crate) input: InputList,
    pub(crate) sides: Sides,
    /// `items`, if the node reads it.
    pub(crate) items: Lazy<Value>,
    /// Whether all items are one unit.
    whole: bool,
    /// Whether it waits, and has yet to tell whether it does so for each item.
    may_split: bool,
    /// If it leads to a merge that does not wait for all: its place in its region.
    pub(super) racer: Option<usize>,
    pub(super) next_unit: usize,
    /// The jobs by unit, and how many of them count against `concurrency`.
    pub(crate) jobs: LazyMap<u32, JobId>,
    pub(crate) busy: usize,
    /// Jobs that wait for room to be tried again.
    pub(crate) retries: VecDeque<JobId>,
    pub(crate) emitted: LazyList<Emitted, SmallVec<[Emitted; 1]>>,
    /// The size of the emitted items together.
    pub(crate) size: u64,
    /// How many input items have left by `error` or `timeout`, or were dropped with a closed wait.
    pub(crate) diverted: usize,
    /// Only reports read this.
    pub(crate) failed: Option<FailedItems>,
    pub(crate) looping: Option<Box<Looping>>,
}

crate::saved!(struct NodeRun {
    flow_run, pass, site, input, sides, items, whole, may_split, racer, next_unit, jobs, busy,
    retries, emitted, size, diverted, failed, looping,
});

impl NodeRun {
    #[inline]
    fn new(flow_run: FlowRunId, pass: PassId, site: NodeRef) -> Self {
        Self {
            flow_run,
            pass,
            site,
            input: InputList::default(),
            sides: Sides::new(),
            items: Lazy::default(),
            whole: false,
            may_split: false,
            racer: None,
            next_unit: 0,
            jobs: LazyMap::default(),
            busy: 0,
            retries: VecDeque::new(),
            emitted: LazyList::default(),
            size: 0,
            diverted: 0,
            failed: None,
            looping: None,
        }
    }

    pub(crate) fn units(&self) -> usize {
        if self.whole { 1 } else { self.input.items.len() }
    }

    /// The input items of a unit.
    pub(crate) fn range(&self, unit: usize) -> Range<usize> {
        if self.whole { 0..self.input.items.len() } else { unit..unit + 1 }
    }

    /// Gives the node its input: at its start, and a loop again after each pass.
    pub(crate) fn feed(&mut self, node: &NodePlan, input: List) {
        let items = if node.reads_items { input.values().collect() } else { Value::Null };
        self.items = items.into();
        (self.input, self.next_unit, self.size) = (input.into(), 0, 0);
    }

    #[inline]
    fn deliveries(&mut self, node: &NodePlan) -> Deliveries {
        let mut ports = Deliveries::new();
        ports.resize_with(node.ports.len(), || None);
        let emitted = self.emitted.all();
        if !emitted.is_sorted_by_key(|emitted| emitted.unit) {
            emitted.sort_by_key(|emitted| emitted.unit);
        }
        if let [only] = &mut ports[..]
            && emitted.len() > 1
        {
            only.get_or_insert_default().items.reserve_exact(emitted.len());
        }
        for Emitted { port, item, .. } in emitted.drain(..) {
            ports[port as usize].get_or_insert_default().items.push(item);
        }
        if node.steady == Some(MAIN) && self.diverted < self.input.items.len() {
            ports[MAIN].get_or_insert_with(|| List::emptied(&self.input.lineage()));
        }
        ports
    }
}

/// Only `port` delivers.
pub(crate) fn only(port: Option<usize>, list: List) -> Deliveries {
    port.map(|port| std::iter::repeat_n(None, port).chain([Some(list)]).collect())
        .unwrap_or_default()
}

impl State {
    /// A node run on one item, of which no pass knows. It is never advanced.
    pub(crate) fn open_lone_node_run(&mut self, site: NodeRef, value: Value) -> NodeRunId {
        let mut node_run = NodeRun::new(self.root, self.flow_runs[self.root].pass, site);
        node_run.input.items.end().push(Item { value, lineage: Default::default() });
        self.node_runs.insert(node_run)
    }

    pub(crate) fn start_node(
        &mut self,
        flow: &Compiled,
        pass: PassId,
        index: usize,
        input: List,
        sides: Sides,
    ) {
        let flow_run = self.passes[pass].flow_run;
        let site = NodeRef { plan: self.passes[pass].plan, node: index };
        let node = flow.node(site);
        self.notify(|state| Event::NodeStarted {
            place: state.place(pass, node),
            input: input.values().collect(),
        });
        // A pinned trigger has its pin as its input already.
        let pins = if flow_run == self.root { &self.setup.pins } else { &self.setup.inner_pins };
        let pin = pins.get(&node.id).filter(|_| node.info.role != Role::Start);
        let probe = self.shared.inspection.probe.as_mut().filter(|_| !input.items.is_empty());
        let stand_in = probe.and_then(|probe| probe.enter(site, node));
        let pin = pin.map(|pin| &pin[..]).or(stand_in.as_ref().map(std::slice::from_ref));
        let ports = if let Some(pinned) = pin {
            let origin = input.lineage();
            let items =
                pinned.iter().map(|value| Item { value: value.clone(), lineage: origin.clone() });
            let first = node.steady.or((!pinned.is_empty() && !node.ports.is_empty()).then_some(0));
            let mut list = if pinned.is_empty() { List::emptied(&origin) } else { items.collect() };
            self.adopt_handoffs(&flow.plans[site.plan], pass, node, &mut list);
            only(first, list)
        } else if node.fields.disabled || input.items.is_empty() && !node.kind.runs_on_empty() {
            only(node.steady, input)
        } else if let Some((port, made)) =
            self.shared.inspection.probe.as_mut().and_then(|probe| probe.diverts(site, node))
        {
            let made =
                made.map(|value| List::from_iter([Item { value, lineage: input.lineage() }]));
            only(Some(port), made.unwrap_or(input))
        } else {
            let races = flow.plans[site.plan].races.as_ref();
            let racer = node.local.filter(|_| races.is_some_and(|races| races.racers[index]));
            let looping = node.body.map(|body| Looping::new(&flow.plans[site.plan].regions[body]));
            let id = self.node_runs.insert_with(|| NodeRun {
                sides,
                whole: node.info.whole_list || node.fields.execution == Execution::Once,
                may_split: node.info.waits,
                racer,
                looping,
                ..NodeRun::new(flow_run, pass, site)
            });
            let node_run = &mut self.node_runs[id];
            node_run.feed(node, input);
            let units = node_run.units();
            node_run.emitted.end().reserve_exact(units);
            self.passes[pass].set_node_run(node, id);
            self.split_wait(flow, id);
            self.note_input(id);
            return self.advance(flow, id);
        };
        self.complete(flow, pass, node, ports, None, None);
    }

    /// Makes each item a unit if it needs a wait of its own. A wait that an earlier release began for
    /// all items becomes that of the first.
    #[inline]
    pub(super) fn split_wait(&mut self, flow: &Compiled, id: NodeRunId) {
        if self.node_runs[id].may_split && self.has(Change::WaitsPerItem) {
            let kind = &flow.node(self.node_runs[id].site).kind;
            let is_per_item = kind.waits_per_item(&mut self.unit(flow, id, 0, self.now));
            let node_run = &mut self.node_runs[id];
            node_run.may_split = false;
            node_run.whole &= !is_per_item;
        }
    }

    /// Starts as many units as there is room for, and ends the node when all have ended.
    pub(crate) fn advance(&mut self, flow: &Compiled, id: NodeRunId) {
        let (flow_run, node) = (self.node_runs[id].flow_run, flow.node(self.node_runs[id].site));
        let room = if node.kind.all_at_once() { usize::MAX } else { node.fields.concurrency.0 };
        let mut is_first = true;
        loop {
            let (halted, node_run) = (self.is_halted(flow_run), &mut self.node_runs[id]);
            if node_run.busy >= room
                || node_run.retries.is_empty() && node_run.next_unit == node_run.units()
            {
                break;
            } else if halted {
                return self.ready.push_back(Ready::Advance(id));
            } else if self.shared.pace.is_at_last_unit()
                || !is_first && self.shared.is_due_to_pause()
            {
                return self.pause(id, None);
            } else if let Some(job) = node_run.retries.pop_front() {
                self.restart_job(flow, job);
            } else {
                node_run.next_unit += 1;
                let unit = node_run.next_unit - 1;
                self.start_unit(flow, id, unit, None);
            }
            if self.is_paused() {
                return;
            }
            is_first = false;
        }
        let node_run = &mut self.node_runs[id];
        if !node_run.jobs.is_empty() || node_run.next_unit < node_run.units() {
            return;
        }
        // One item on the only port, with no one watching, needs nothing of what follows.
        if let ([port], 1, None, false) =
            (&node.ports[..], node_run.emitted.len(), node.keep.or(node.output), self.watched)
            && node_run.diverted == 0
        {
            let (pass, mut list) = (node_run.pass, List::default());
            node_run
                .emitted
                .end()
                .pop()
                .into_iter()
                .for_each(|emitted| list.items.push(emitted.item));
            let plan = &flow.plans[node_run.site.plan];
            self.node_runs.discard(id);
            self.passes[pass].send(plan, self.setup.schedule, port, Some(list));
            return self.node_ended(pass, node);
        }
        self.separate_keys(id);
        if let Some(catcher) = node.catcher {
            self.hand_errors_to_loop(flow, id, catcher);
        }
        let node_run = &mut self.node_runs[id];
        let mut ports = node_run.deliveries(node);
        let body = node.body.and_then(|_| ports[BODY].take());
        match (body, node_run.looping.as_ref().is_some_and(|looping| looping.is_busy())) {
            (None, false) => self.conclude(flow, id, ports),
            (body, _) => {
                self.open_passes(flow, id, body, node.kind.batch_size());
            }
        }
    }

    pub(crate) fn conclude(&mut self, flow: &Compiled, id: NodeRunId, mut ports: Deliveries) {
        let Some(node_run) = self.node_runs.get_mut(id) else { return };
        node_run.deliver_body_errors(flow.node(node_run.site), &mut ports);
        let (pass, node, looping) =
            (node_run.pass, flow.node(node_run.site), node_run.looping.take());
        let failed = node_run.failed.take();
        self.node_runs.discard(id);
        self.complete(flow, pass, node, ports, looping, failed);
    }

    fn complete(
        &mut self,
        flow: &Compiled,
        pass: PassId,
        node: &NodePlan,
        ports: Deliveries,
        looping: Option<Box<Looping>>,
        failed: Option<FailedItems>,
    ) {
        self.notify(|state| {
            let delivered = node.ports.iter().zip(&ports).filter_map(|(port, list)| {
                Some((&port.name, list.as_ref()?.values().collect::<Value>()))
            });
            Event::node_finished(state.place(pass, node), delivered.collect(), failed)
        });
        if let Some(probe) = &mut self.shared.inspection.probe {
            let has_items =
                |port: &usize| ports[*port].as_ref().is_some_and(|it| !it.items.is_empty());
            let filled: Vec<_> = (0..ports.len()).filter(has_items).collect();
            probe.leave(self.passes[pass].plan, node, &filled);
        }
        self.end_node(flow, pass, node, ports, looping);
    }

    /// Ends up every wire that leaves a node, or that leaves the region of a loop.
    pub(crate) fn end_node(
        &mut self,
        flow: &Compiled,
        id: PassId,
        node: &NodePlan,
        mut ports: Deliveries,
        looping: Option<Box<Looping>>,
    ) {
        if self.refuse_copies(flow, id, node, &ports) {
            return;
        }
        if node.output.is_some() {
            let items = ports.iter().flatten().flat_map(|list| &list.items);
            self.note_output(self.passes[id].flow_run, items);
        }
        let (pass, schedule) = (&mut self.passes[id], self.setup.schedule);
        let plan = &flow.plans[pass.plan];
        let values = |skip: Option<usize>| -> Array {
            let lists = ports.iter().enumerate().filter(|(port, _)| Some(*port) != skip);
            lists.flat_map(|(_, list)| list).flat_map(List::values).collect()
        };
        for (kept, skip) in [(node.keep, None), (node.output, node.error)] {
            if let Some(kept) = kept {
                pass.kept[kept] = Some(values(skip).into());
            }
        }
        for index in usize::from(node.body.is_some())..node.ports.len() {
            let list = ports.get_mut(index).and_then(Option::take);
            pass.send(plan, schedule, &node.ports[index], list);
        }
        if let Some(body) = node.body {
            let region = &plan.regions[body];
            looping.unwrap_or_else(|| Looping::new(region)).export(pass, plan, region, schedule);
        }
        self.node_ended(id, node);
    }
}

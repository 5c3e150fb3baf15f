//! The passes of `loop` and `for_each`, and what they collect.

use super::body_errors::BodyError;
use super::flow_run::Culprit;
use super::list::{Item, List};
use super::node_context::{items_too_large, too_many_items};
use super::node_run::only;
use super::pass::Pass;
use crate::machine::{NodeRunId, PassId, State};
use crate::plan::lineage::PassPath;
use crate::plan::{Compiled, Plan, Region};
use crate::report::Event;
use crate::saved::{Lazy, LazyMap};
use flowgraph::node::{BODY, DONE, Ending, Role};
use flowgraph::{Array, Schedule, Value};
use flowgraph_validate::analysis::Input;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub(crate) struct Looping {
    /// How many passes have started, and how many have been collected.
    pub(crate) started: usize,
    collected: usize,
    /// The items that no pass has had yet.
    waiting: VecDeque<Item>,
    pub(crate) open: LazyMap<usize, PassId>,
    /// What ended passes left, until the passes before them have ended too.
    ended: LazyMap<usize, Lazy<Yield>>,
    total: Yield,
    /// The sum of [`Yield::size`] over the ended passes.
    size: u64,
    /// By pass, and by place among its items.
    pub(super) errors: BTreeMap<(usize, usize), BodyError>,
}

crate::saved!(struct Looping { started, collected, waiting, open, ended, total, size, errors });

/// What one pass or several leave: by export of the region, and what was fed back.
struct Yield {
    wires: Vec<Option<List>>,
    kept: Vec<Option<Array>>,
    feedback: List,
}

crate::saved!(struct Yield { wires, kept, feedback });

impl Yield {
    fn of(mut pass: Pass, region: &Region) -> Self {
        let (mut feedback, mut barred) = (List::default(), false);
        for (wire, input) in &region.feedback {
            match (pass.wires[*wire].take(), input) {
                (list, Input::After) => barred |= list.is_none(),
                (list, _) => feedback.append(list.unwrap_or_default()),
            }
        }
        let kept = region.kept_exports.iter().map(|(kept, _)| pass.kept[*kept].take());
        Self {
            kept: kept.map(|items| items.map(Lazy::into_inner)).collect(),
            wires: region.exports.iter().map(|(wire, _)| pass.wires[*wire].take()).collect(),
            feedback: if barred { List::default() } else { feedback },
        }
    }

    fn append(&mut self, pass: Self) {
        for (total, list) in self.wires.iter_mut().zip(pass.wires) {
            list.into_iter().for_each(|list| total.get_or_insert_default().append(list));
        }
        for (total, items) in self.kept.iter_mut().zip(pass.kept) {
            items.into_iter().for_each(|items| total.get_or_insert_default().extend(items));
        }
        self.feedback.append(pass.feedback);
    }

    /// The size of its largest list, of those that outlast the next pass.
    fn size(&self, collects_feedback: bool) -> u64 {
        let lists = self.wires.iter().flatten().chain(collects_feedback.then_some(&self.feedback));
        let sizes = lists.map(|list| list.values().map(Value::size).fold(0, u64::saturating_add));
        let kept = self.kept.iter().flatten().map(|items| Value::from(items.clone()).size());
        sizes.chain(kept).max().unwrap_or(0)
    }

    fn longest(&self) -> usize {
        let lists =
            self.wires.iter().flatten().chain([&self.feedback]).map(|list| list.items.len());
        lists.chain(self.kept.iter().flatten().map(|items| items.len())).max().unwrap_or(0)
    }
}

impl Looping {
    pub(crate) fn new(region: &Region) -> Box<Self> {
        let (wires, kept) =
            (vec![None; region.exports.len()], vec![None; region.kept_exports.len()]);
        Box::new(Self {
            started: 0,
            collected: 0,
            waiting: VecDeque::new(),
            open: LazyMap::default(),
            ended: LazyMap::default(),
            size: 0,
            errors: BTreeMap::new(),
            total: Yield { wires, kept, feedback: List::default() },
        })
    }

    pub(crate) fn is_busy(&self) -> bool {
        !self.open.is_empty() || !self.waiting.is_empty()
    }

    /// Whether an ended pass has left something for the nodes after the loop.
    pub(super) fn has_collected(&self) -> bool {
        self.size > 0
    }

    /// Hands what the passes left to the pass that the loop is in.
    pub(crate) fn export(self, pass: &mut Pass, plan: &Plan, region: &Region, schedule: Schedule) {
        for ((_, kept), items) in region.kept_exports.iter().zip(self.total.kept) {
            pass.kept[*kept] = items.map(Lazy::from);
        }
        for ((_, wire), list) in region.exports.iter().zip(self.total.wires) {
            pass.deliver(plan, schedule, *wire, list);
        }
    }
}

impl State {
    /// Opens as many passes as there is room for. Without a `batch` size, one pass takes all items.
    pub(crate) fn open_passes(
        &mut self,
        flow: &Compiled,
        id: NodeRunId,
        body: Option<List>,
        batch: Option<usize>,
    ) {
        let room = batch.map_or(1, |_| flow.node(self.node_runs[id].site).fields.concurrency.0);
        let mut arriving = body.into_iter().flat_map(|list| list.items);
        while let Some(looping) = self.node_runs[id].looping.as_mut() {
            looping.waiting.extend(&mut arriving);
            if looping.waiting.is_empty() || looping.open.len() >= room {
                return;
            }
            let size = batch.unwrap_or(usize::MAX).min(looping.waiting.len());
            let (items, number) = (looping.waiting.drain(..size).collect(), looping.started);
            looping.started += 1;
            let pass = self.start_loop_pass(flow, id, number, items, batch.is_none());
            self.node_runs[id]
                .looping
                .iter_mut()
                .for_each(|looping| looping.open.insert(number, pass));
            let has_more = |it: &Looping| !it.waiting.is_empty() && it.open.len() < room;
            if self.node_runs[id].looping.as_deref().is_some_and(has_more)
                && self.shared.is_due_to_pause()
            {
                return self.pause(id, None);
            }
        }
    }

    fn start_loop_pass(
        &mut self,
        flow: &Compiled,
        id: NodeRunId,
        number: usize,
        items: List,
        superseded: bool,
    ) -> PassId {
        let node_run = &mut self.node_runs[id];
        let (outer, flow_run, plan) =
            (node_run.pass, node_run.flow_run, &flow.plans[node_run.site.plan]);
        let node = flow.node(node_run.site);
        if superseded {
            node_run.input.items.all().clear();
        }
        self.notify(|state| Event::PassStarted {
            place: state.place(outer, node),
            pass: number,
            items: items.values().collect(),
        });
        let path = PassPath {
            outer: self.passes[outer].path.clone(),
            head: node.id.clone(),
            number,
            superseded,
        };
        let region = node.body.unwrap_or_default();
        let opened =
            self.open_pass(flow, flow_run, region, Some((id, outer, Some(Arc::new(path)))));
        let pass = &mut self.passes[opened];
        if let Some(kept) = plan.regions[region].entry {
            pass.kept[kept] = Some(items.values().collect::<Array>().into());
        }
        pass.send(plan, self.setup.schedule, &node.ports[BODY], Some(items));
        opened
    }

    pub(crate) fn pass_ended(&mut self, flow: &Compiled, id: NodeRunId, pass: PassId) {
        let node_run = &mut self.node_runs[id];
        let (Some(pass), Some(looping)) = (self.passes.remove(pass), node_run.looping.as_mut())
        else {
            return;
        };
        let (node, number) =
            (flow.node(node_run.site), pass.path.as_ref().map_or(0, |path| path.number));
        let region = &flow.plans[pass.plan].regions[pass.region];
        looping.open.remove(&number);
        let left = Yield::of(pass, region);
        looping.size = looping.size.saturating_add(left.size(node.info.role == Role::Iterate));
        looping.ended.insert(number, left.into());
        while let Some(pass) = looping.ended.remove(&looping.collected) {
            looping.total.append(pass.into_inner());
            looping.collected += 1;
        }
        let too_many = looping.total.longest().max(looping.errors.len()) > flow.limits.items();
        if too_many || looping.size > flow.limits.items_size() {
            let refuse = if too_many { too_many_items } else { items_too_large };
            let (flow_run, failure) = (node_run.flow_run, refuse(&flow.limits));
            let culprit = Culprit { node: node.id.clone(), position: None };
            return self.halt(flow_run, culprit, Ending::Failed(failure, Value::Null), None);
        }
        if looping.is_busy() {
            return self.advance(flow, id);
        }
        let mut feedback = std::mem::take(&mut looping.total.feedback);
        if node.info.role == Role::Iterate {
            if feedback.items.is_empty() {
                feedback.append(List::emptied(&node_run.input.lineage()));
            }
            self.conclude(flow, id, only(Some(DONE), feedback));
        } else if feedback.items.is_empty() {
            self.conclude(flow, id, Default::default());
        } else {
            node_run.feed(node, feedback);
            self.advance(flow, id);
        }
    }
}

//! One pass through a region: which edges have ended up how, and which node starts next.

use super::list::List;
use super::node_run::Sides;
use super::races::Races;
use crate::machine::{FlowRunId, NodeRunId, PassId, Ready, State};
use crate::plan::lineage::{Passes, outside_in};
use crate::plan::{Compiled, Incoming, NodePlan, Plan, Port, ROOT};
use crate::report::{Event, Place};
use crate::saved::Lazy;
use flowgraph::{Array, Schedule};
use flowgraph_validate::analysis::Input;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;

pub(crate) struct Pass {
    pub(crate) flow_run: FlowRunId,
    pub(crate) plan: usize,
    pub(crate) region: usize,
    /// For a pass: its loop, and the pass that the loop is in.
    pub(crate) owner: Option<(NodeRunId, PassId)>,
    pub(crate) path: Passes,
    /// `None` until a wire delivers, if it is skipped, and once it has been taken.
    pub(crate) wires: Lazy<Vec<Option<List>>>,
    pub(crate) kept: Vec<Option<Lazy<Array>>>,
    joins: Vec<Join>,
    /// Set once a merge has its winner.
    pub(super) races: Option<Box<Races>>,
    /// Nodes by rank, then file order. Rank 0 is for those that are skipped.
    ready: BinaryHeap<Reverse<(usize, usize)>>,
    running: usize,
    /// The rank of the nodes that run.
    rank: usize,
    unfinished: usize,
    /// Whether a [`Ready::Schedule`] for it is queued or at work.
    scheduled: bool,
}

crate::saved!(struct Pass {
    flow_run, plan, region, owner, path, wires, kept, joins, races, ready, running, rank,
    unfinished, scheduled,
});

/// The incoming edges of one node.
#[derive(Clone, Default)]
struct Join {
    pending: u32,
    pending_after: u32,
    /// Data edges that have delivered at least one item.
    filled: u32,
    delivered: bool,
    barred: bool,
    queued: bool,
    /// Whether its node is at work, but does not count as running.
    is_aside: bool,
    node_run: Option<NodeRunId>,
}

crate::saved!(struct Join {
    pending, pending_after, filled, delivered, barred, queued, is_aside, node_run,
});

impl Pass {
    pub(crate) fn node_runs(&self) -> impl Iterator<Item = NodeRunId> {
        self.joins.iter().filter_map(|join| join.node_run)
    }

    pub(crate) fn is_done(&self) -> bool {
        self.unfinished == 0
    }

    pub(crate) fn node_run(&self, node: &NodePlan) -> Option<NodeRunId> {
        self.joins[node.local?].node_run
    }

    /// Whether the node lies in this pass, and has neither ended nor been skipped.
    pub(super) fn is_unfinished(&self, plan: &Plan, index: usize) -> bool {
        let local = plan.nodes[index].local;
        let Some(local) =
            local.filter(|it| plan.regions[self.region].nodes.get(*it) == Some(&index))
        else {
            return false;
        };
        let join = &self.joins[local];
        !join.queued || join.node_run.is_some() || self.ready.iter().any(|it| it.0.1 == index)
    }

    pub(crate) fn set_node_run(&mut self, node: &NodePlan, node_run: NodeRunId) {
        self.joins[node.local.unwrap_or_default()].node_run = Some(node_run);
    }

    /// Ends up the wires of a port, and marks its items as having passed there.
    pub(crate) fn send(
        &mut self,
        plan: &Plan,
        schedule: Schedule,
        port: &Port,
        mut list: Option<List>,
    ) {
        let Some((last, others)) = port.wires.split_last() else { return };
        if let Some((slot, list)) = port.slot.zip(list.as_mut()) {
            for (place, item) in list.items.iter_mut().enumerate() {
                item.lineage =
                    item.lineage.marked_at(place, slot, plan.height, &item.value, &self.path);
            }
        }
        others.iter().for_each(|wire| self.deliver(plan, schedule, *wire, list.clone()));
        self.deliver(plan, schedule, *last, list);
    }

    /// Ends a wire up: delivered, or with `None` skipped.
    pub(crate) fn deliver(
        &mut self,
        plan: &Plan,
        schedule: Schedule,
        wire: usize,
        list: Option<List>,
    ) {
        let Some((index, input)) = plan.regions[self.region].wires[wire] else {
            self.wires[wire] = list;
            return;
        };
        let node = &plan.nodes[index];
        let join = &mut self.joins[node.local.unwrap_or_default()];
        let quorum = node.quorum;
        let met = |join: &Join| quorum.is_some_and(|quorum| join.filled as usize >= quorum);
        join.pending -= 1;
        if input == Input::After {
            join.pending_after -= 1;
            join.barred |= list.is_none();
        } else if let Some(list) = list.filter(|_| !met(join)) {
            join.delivered = true;
            join.filled += u32::from(!list.items.is_empty());
            self.wires[wire] = Some(list);
            if met(join) && join.pending > 0 {
                self.races.get_or_insert_default().won.push(index);
            }
        }
        if join.pending == 0 || join.pending_after == 0 && met(join) {
            self.enqueue(node, index, schedule);
        }
    }

    fn enqueue(&mut self, node: &NodePlan, index: usize, schedule: Schedule) {
        let join = &mut self.joins[node.local.unwrap_or_default()];
        if !std::mem::replace(&mut join.queued, true) {
            let rank = if schedule == Schedule::Layered { node.layer + 1 } else { 1 };
            self.ready
                .push(Reverse((if join.delivered && !join.barred { rank } else { 0 }, index)));
        }
    }

    /// The next node that may start, and whether it is skipped.
    fn next(&mut self, schedule: Schedule) -> Option<(usize, bool)> {
        let Reverse((rank, node)) = *self.ready.peek()?;
        let joins = match schedule {
            Schedule::Sequential => false,
            _ => rank == self.rank,
        };
        if rank > 0 {
            if self.running > 0 && !joins {
                return None;
            }
            self.rank = rank;
        }
        self.ready.pop();
        self.running += 1;
        Some((node, rank == 0))
    }

    fn gather(&mut self, node: &NodePlan) -> (List, Sides) {
        if let [(wire, Input::Main)] = node.inputs[..] {
            return (self.wires[wire].take().unwrap_or_default(), Sides::new());
        }
        let (mut all, mut sides, mut counts) = (List::default(), Sides::new(), [0, 0]);
        let two_sided = node.inputs.iter().any(|(_, input)| *input == Input::Right);
        for (wire, input) in &node.inputs {
            let Some(list) = self.wires[*wire].take() else { continue };
            if two_sided {
                let (right, length) = (*input == Input::Right, list.items.len());
                let count = &mut counts[usize::from(right)];
                sides.extend((*count..*count + length).map(|index| (right, index)));
                *count += length;
            }
            all.append(list);
        }
        (all, sides)
    }
}

impl Pass {
    /// The address of one of its nodes, in a flow run with this prefix.
    pub(crate) fn address(&self, prefix: &str, node: &NodePlan) -> String {
        let mut address = String::with_capacity(node.id.len() + 32) + prefix;
        for step in outside_in(&self.path) {
            write!(address, "{}.{}:", step.head, step.number).unwrap_or_default();
        }
        address + &node.id
    }
}

impl State {
    pub(crate) fn open_pass(
        &mut self,
        flow: &Compiled,
        id: FlowRunId,
        region: usize,
        within: Option<(NodeRunId, PassId, Passes)>,
    ) -> PassId {
        let flow_run = &self.flow_runs[id];
        let (plan, layout) =
            (&flow.plans[flow_run.plan], &flow.plans[flow_run.plan].regions[region]);
        let join = |(index, edges): (&usize, &Incoming)| Join {
            pending: edges.all,
            pending_after: edges.after,
            delivered: *index == flow_run.trigger,
            barred: edges.barred,
            ..Join::default()
        };
        let mut pass = Pass {
            flow_run: id,
            plan: flow_run.plan,
            region,
            owner: within.as_ref().map(|(node_run, pass, _)| (*node_run, *pass)),
            path: within.and_then(|(.., path)| path),
            wires: Vec::from_iter(layout.wires.iter().map(|_| None)).into(),
            kept: vec![None; layout.kept],
            joins: layout.nodes.iter().zip(&layout.incoming).map(join).collect(),
            races: None,
            ready: BinaryHeap::new(),
            running: 0,
            rank: 0,
            unfinished: layout.nodes.len(),
            scheduled: true,
        };
        for trigger in plan.triggers.iter().filter(|_| region == ROOT) {
            pass.enqueue(&plan.nodes[*trigger], *trigger, self.setup.schedule);
        }
        let tables = size_of_val(&pass.wires[..]) + size_of_val(&pass.joins[..]);
        self.shared.pace.grow((size_of::<Pass>() + tables) as u64);
        let pass = self.passes.insert(pass);
        self.ready.push_back(Ready::Schedule(pass));
        pass
    }

    /// Starts the nodes that may start. Those that wait for nothing end right here.
    pub(crate) fn schedule(&mut self, flow: &Compiled, id: PassId) {
        let (flow_run, plan) = (self.passes[id].flow_run, &flow.plans[self.passes[id].plan]);
        loop {
            if self.is_halted(flow_run) {
                return self.ready.push_front(Ready::Schedule(id));
            }
            let mut pass = &mut self.passes[id];
            if pass.races.as_ref().is_some_and(|races| !races.won.is_empty()) {
                self.close_losers(flow, id);
                pass = &mut self.passes[id];
            }
            let Some((index, skipped)) = pass.next(self.setup.schedule) else { break };
            let (node, (mut input, sides)) = (&plan.nodes[index], pass.gather(&plan.nodes[index]));
            if skipped {
                self.notify(|state| Event::NodeSkipped { place: state.place(id, node) });
                self.end_node(flow, id, node, Default::default(), None);
            } else {
                if index == self.flow_runs[flow_run].trigger {
                    input = self.flow_runs[flow_run].start.take().unwrap_or_default();
                    if plan.stubs.contains(&node.id) {
                        self.adopt_handoffs(plan, id, node, &mut input);
                    }
                }
                self.start_node(flow, id, index, input, sides);
            }
            if let Some(paused) = &mut self.shared.pace.paused {
                paused.pass = Some(id);
                return;
            }
            self.nodes_reached += 1;
            // At the front, so that the order of work does not depend on the fuel.
            if self.shared.is_out_of_fuel() {
                return self.ready.push_front(Ready::Schedule(id));
            }
            self.shared.pace.fuel -= 1;
        }
        let pass = &mut self.passes[id];
        pass.scheduled = false;
        self.nodes_reached += u64::from(pass.unfinished == 0);
        match pass.owner {
            _ if pass.unfinished > 0 => {}
            Some((node_run, _)) => self.pass_ended(flow, node_run, id),
            None => self.ready.push_back(Ready::Ended(flow_run)),
        }
    }

    /// Has each pass looked at again whose merge got its winner under an earlier semantics.
    pub(crate) fn schedule_won_races(&mut self, at: flowgraph::Timestamp) {
        let has_won = |pass: &Pass| pass.races.as_ref().is_some_and(|races| !races.won.is_empty());
        let due = self
            .passes
            .iter()
            .filter(|(_, pass)| has_won(pass) && !pass.scheduled && !pass.is_done());
        for id in Vec::from_iter(due.map(|(id, _)| id)) {
            self.now = self.now.max(at);
            self.reschedule(id);
        }
    }

    /// Counts a node as ended, once its wires have been.
    pub(crate) fn node_ended(&mut self, id: PassId, node: &NodePlan) {
        let pass = &mut self.passes[id];
        let join = &mut pass.joins[node.local.unwrap_or_default()];
        join.node_run = None;
        pass.running -= usize::from(!join.is_aside);
        pass.unfinished -= 1;
        self.reschedule(id);
    }

    /// Lets other nodes start as if the one at this place of the region had ended.
    pub(super) fn set_aside(&mut self, id: PassId, local: usize) {
        let pass = &mut self.passes[id];
        if !std::mem::replace(&mut pass.joins[local].is_aside, true) {
            pass.running -= 1;
            self.reschedule(id);
        }
    }

    #[inline]
    fn reschedule(&mut self, id: PassId) {
        if !std::mem::replace(&mut self.passes[id].scheduled, true) {
            self.ready.push_back(Ready::Schedule(id));
        }
    }

    /// The address of a node in a pass, such as `each.2:send`.
    pub(crate) fn address(&self, pass: PassId, node: &NodePlan) -> String {
        let pass = &self.passes[pass];
        pass.address(&self.flow_runs[pass.flow_run].prefix, node)
    }

    pub(crate) fn place(&self, id: PassId, node: &NodePlan) -> Place {
        let pass = &self.passes[id];
        Place {
            node: node.id.clone(),
            address: self.address(id, node).into(),
            passes: outside_in(&pass.path).iter().map(|step| step.number).collect(),
            in_sub_flow: pass.flow_run != self.root,
        }
    }
}

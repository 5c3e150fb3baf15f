//! One pass through a region: which edges have ended up how, and which node starts next.

use super::active::Sides;
use super::lineage::{Passes, outside_in};
use super::list::List;
use super::{ActiveId, FrameId, InstanceId, State, Task};
use crate::plan::{Compiled, Incoming, NodePlan, Plan, Port, ROOT};
use crate::{Event, Place};
use flowgraph::{Array, Schedule};
use flowgraph_validate::analysis::Input;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fmt::Write;

pub(super) struct Frame {
    pub(super) instance: InstanceId,
    pub(super) plan: usize,
    pub(super) region: usize,
    /// For a pass: its loop, and the frame that the loop is in.
    pub(super) owner: Option<(ActiveId, FrameId)>,
    pub(super) passes: Passes,
    /// `None` until a wire delivers, if it is skipped, and once it has been taken.
    pub(super) wires: Vec<Option<List>>,
    pub(super) kept: Vec<Option<Array>>,
    gates: Vec<Gate>,
    /// Nodes by rank, then file order. Rank 0 is for those that are skipped.
    ready: BinaryHeap<Reverse<(usize, usize)>>,
    running: usize,
    /// The rank of the nodes that run.
    rank: usize,
    unfinished: usize,
    /// Whether a [`Task::Schedule`] for it is queued or at work.
    scheduled: bool,
}

/// The incoming edges of one node.
#[derive(Clone, Default)]
struct Gate {
    pending: u32,
    pending_after: u32,
    /// Data edges that have delivered at least one item.
    filled: u32,
    delivered: bool,
    barred: bool,
    queued: bool,
    active: Option<ActiveId>,
}

impl Frame {
    pub(super) fn actives(&self) -> impl Iterator<Item = ActiveId> {
        self.gates.iter().filter_map(|gate| gate.active)
    }

    pub(super) fn is_done(&self) -> bool {
        self.unfinished == 0
    }

    pub(super) fn set_active(&mut self, node: &NodePlan, active: ActiveId) {
        self.gates[node.local.unwrap_or_default()].active = Some(active);
    }

    /// Ends up the wires of a port, and marks its items as having passed there.
    pub(super) fn send(
        &mut self,
        plan: &Plan,
        schedule: Schedule,
        port: &Port,
        mut list: Option<List>,
    ) {
        let Some((last, others)) = port.wires.split_last() else { return };
        if let Some((slot, list)) = port.slot.zip(list.as_mut()) {
            for item in &mut list.items {
                item.lineage = item.lineage.marked(slot, plan.height, &item.value, &self.passes);
            }
        }
        others.iter().for_each(|wire| self.deliver(plan, schedule, *wire, list.clone()));
        self.deliver(plan, schedule, *last, list);
    }

    /// Ends a wire up: delivered, or with `None` skipped.
    pub(super) fn deliver(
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
        let gate = &mut self.gates[node.local.unwrap_or_default()];
        let quorum = node.quorum;
        let met = |gate: &Gate| quorum.is_some_and(|quorum| gate.filled as usize >= quorum);
        gate.pending -= 1;
        if input == Input::After {
            gate.pending_after -= 1;
            gate.barred |= list.is_none();
        } else if let Some(list) = list.filter(|_| !met(gate)) {
            gate.delivered = true;
            gate.filled += u32::from(!list.items.is_empty());
            self.wires[wire] = Some(list);
        }
        if gate.pending == 0 || gate.pending_after == 0 && met(gate) {
            self.enqueue(node, index, schedule);
        }
    }

    fn enqueue(&mut self, node: &NodePlan, index: usize, schedule: Schedule) {
        let gate = &mut self.gates[node.local.unwrap_or_default()];
        if !std::mem::replace(&mut gate.queued, true) {
            let rank = if schedule == Schedule::Layered { node.layer + 1 } else { 1 };
            self.ready
                .push(Reverse((if gate.delivered && !gate.barred { rank } else { 0 }, index)));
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

impl State {
    pub(super) fn open_frame(
        &mut self,
        flow: &Compiled,
        id: InstanceId,
        region: usize,
        pass: Option<(ActiveId, FrameId, Passes)>,
    ) -> FrameId {
        let instance = &self.instances[id];
        let (plan, layout) =
            (&flow.plans[instance.plan], &flow.plans[instance.plan].regions[region]);
        let gate = |(index, edges): (&usize, &Incoming)| Gate {
            pending: edges.all,
            pending_after: edges.after,
            delivered: *index == instance.trigger,
            barred: edges.barred,
            ..Gate::default()
        };
        let mut frame = Frame {
            instance: id,
            plan: instance.plan,
            region,
            owner: pass.as_ref().map(|(active, frame, _)| (*active, *frame)),
            passes: pass.and_then(|(.., passes)| passes),
            wires: layout.wires.iter().map(|_| None).collect(),
            kept: vec![None; layout.kept],
            gates: layout.nodes.iter().zip(&layout.incoming).map(gate).collect(),
            ready: BinaryHeap::new(),
            running: 0,
            rank: 0,
            unfinished: layout.nodes.len(),
            scheduled: true,
        };
        for trigger in plan.triggers.iter().filter(|_| region == ROOT) {
            frame.enqueue(&plan.nodes[*trigger], *trigger, self.setup.schedule);
        }
        let frame = self.frames.insert(frame);
        self.tasks.push_back(Task::Schedule(frame));
        frame
    }

    /// Starts the nodes that may start. Those that wait for nothing end right here.
    pub(super) fn schedule(&mut self, flow: &Compiled, id: FrameId) {
        let (instance, plan) = (self.frames[id].instance, &flow.plans[self.frames[id].plan]);
        loop {
            if self.is_halted(instance) {
                return self.tasks.push_front(Task::Schedule(id));
            }
            let frame = &mut self.frames[id];
            let Some((index, skipped)) = frame.next(self.setup.schedule) else { break };
            let (node, (mut input, sides)) = (&plan.nodes[index], frame.gather(&plan.nodes[index]));
            if skipped {
                self.notify(|state| Event::NodeSkipped { place: state.place(id, node) });
                self.end_node(flow, id, node, Default::default(), None);
            } else {
                if index == self.instances[instance].trigger {
                    input = self.instances[instance].start.take().unwrap_or_default();
                }
                self.start_node(flow, id, index, input, sides);
            }
            // At the front, so that the order of work does not depend on the budget.
            if self.budget == 0 {
                return self.tasks.push_front(Task::Schedule(id));
            }
            self.budget -= 1;
        }
        let frame = &mut self.frames[id];
        frame.scheduled = false;
        match frame.owner {
            _ if frame.unfinished > 0 => {}
            Some((active, _)) => self.pass_ended(flow, active, id),
            None => self.tasks.push_back(Task::Ended(instance)),
        }
    }

    /// Counts a node as ended, once its wires have been.
    pub(super) fn node_ended(&mut self, id: FrameId, node: &NodePlan) {
        let frame = &mut self.frames[id];
        frame.gates[node.local.unwrap_or_default()].active = None;
        frame.running -= 1;
        frame.unfinished -= 1;
        if !std::mem::replace(&mut frame.scheduled, true) {
            self.tasks.push_back(Task::Schedule(id));
        }
    }

    /// The address of a node in a frame, such as `each.2:send`.
    pub(super) fn address(&self, frame: FrameId, node: &NodePlan) -> String {
        let frame = &self.frames[frame];
        let mut address =
            String::with_capacity(node.id.len() + 32) + &self.instances[frame.instance].prefix;
        for pass in outside_in(&frame.passes) {
            write!(address, "{}.{}:", pass.head, pass.number).unwrap_or_default();
        }
        address + &node.id
    }

    pub(super) fn place(&self, id: FrameId, node: &NodePlan) -> Place {
        let frame = &self.frames[id];
        Place {
            node: node.id.clone(),
            address: self.address(id, node).into(),
            passes: outside_in(&frame.passes).iter().map(|pass| pass.number).collect(),
            in_sub_flow: frame.instance != self.root,
        }
    }
}

//! The order in which n8n runs a workflow's nodes, and what lies before and around each.

use super::loops;
use super::workflow::{Role, Wire, Workflow};
use fixedbitset::FixedBitSet;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

/// A loop, by the node at its head.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loop {
    Batches(usize),
    Free(usize),
}

pub(super) struct Structure {
    /// The nodes in the order in which they run.
    pub(super) order: Vec<usize>,
    pub(super) rank: Vec<usize>,
    /// By node, the wires that reach it, in the order in which they deliver.
    pub(super) into: Vec<Vec<Wire>>,
    pub(super) out_of: Vec<Vec<Wire>>,
    /// By node, the loops around it, the outermost first.
    pub(super) loops: Vec<Vec<Loop>>,
    pub(super) on_cycle: Vec<Vec<usize>>,
    pub(super) live: Vec<bool>,
    /// Vertex `count + node` stands for the end of a Split In Batches node's loop.
    ancestors: Vec<FixedBitSet>,
    /// By node, those that every way to it leads through.
    dominators: Vec<FixedBitSet>,
}

impl Structure {
    pub(super) fn of(workflow: &mut Workflow) -> Self {
        let (seen, live) = walk(workflow);
        let on_cycle = loops::close(workflow, &seen, &live);
        let count = workflow.nodes.len();
        let (mut into, mut out_of) = (vec![Vec::new(); count], vec![Vec::new(); count]);
        for wire in &workflow.wires {
            into[wire.to].push(*wire);
            out_of[wire.from].push(*wire);
        }
        let (order, rank, loops, ancestors) =
            (Vec::new(), vec![0; count], vec![Vec::new(); count], Vec::new());
        let dominators = vec![FixedBitSet::with_capacity(count); count];
        let mut structure =
            Self { order, rank, into, out_of, loops, on_cycle, live, ancestors, dominators };
        structure.sort(workflow, &seen);
        for wires in &mut structure.into {
            wires.sort_by_key(|wire| (wire.input, structure.rank[wire.from], wire.output));
        }
        for node in structure.order.clone() {
            structure.loops[node] = structure.loops_around(workflow, node);
            if let Some(dominators) = structure.dominators_of(node) {
                structure.dominators[node] = dominators;
            }
        }
        structure
    }

    fn sort(&mut self, workflow: &Workflow, seen: &[usize]) {
        let count = workflow.nodes.len();
        let mut next: Vec<Vec<usize>> =
            (0..2 * count).map(|at| Vec::from_iter((at < count).then_some(count + at))).collect();
        for wire in &workflow.wires {
            let is_done = workflow.nodes[wire.from].is_done_output(wire.output);
            let from = if is_done { count + wire.from } else { wire.from };
            match wire.role {
                Role::Forward => next[from].push(wire.to),
                Role::Feedback => next[from].push(count + wire.to),
                Role::Repeat | Role::Cut => {}
            }
        }
        let mut waiting = vec![0; 2 * count];
        next.iter().flatten().for_each(|to| waiting[*to] += 1);
        let entry = |vertex: usize| Reverse((seen[vertex % count], vertex));
        let mut ready: BinaryHeap<_> =
            (0..count).filter(|node| waiting[*node] == 0).map(entry).collect();
        self.ancestors = vec![FixedBitSet::with_capacity(count); 2 * count];
        while let Some(Reverse((_, vertex))) = ready.pop() {
            let mut before = self.ancestors[vertex].clone();
            before.insert(vertex % count);
            if vertex < count {
                self.rank[vertex] = self.order.len();
                self.order.push(vertex);
            }
            for &to in &next[vertex] {
                self.ancestors[to].union_with(&before);
                waiting[to] -= 1;
                ready.extend((waiting[to] == 0).then(|| entry(to)));
            }
        }
    }

    fn loops_around(&self, workflow: &Workflow, node: usize) -> Vec<Loop> {
        let entries = self.entries(node).filter(|wire| self.live[wire.from] || !self.live[node]);
        let around = entries.map(|wire| {
            let is_batch = workflow.nodes[wire.from].batch_output() == Some(wire.output)
                && self.has(wire.from, Role::Feedback);
            self.loops[wire.from]
                .iter()
                .copied()
                .chain(is_batch.then_some(Loop::Batches(wire.from)))
                .collect()
        });
        let shared = |a: Vec<Loop>, b: Vec<Loop>| {
            a.into_iter().zip(b).map_while(|(a, b)| (a == b).then_some(a)).collect()
        };
        let mut loops = around.reduce(shared).unwrap_or_default();
        loops.extend(self.has(node, Role::Repeat).then_some(Loop::Free(node)));
        loops.truncate(64);
        loops
    }

    fn dominators_of(&self, node: usize) -> Option<FixedBitSet> {
        let ways = self.entries(node).map(|wire| {
            let mut passed = self.dominators[wire.from].clone();
            passed.insert(wire.from);
            passed
        });
        ways.reduce(|all, next| &all & &next)
    }

    /// Whether every way to `later` leads through `earlier`.
    pub(super) fn dominates(&self, earlier: usize, later: usize) -> bool {
        self.dominators[later].contains(earlier)
    }

    pub(super) fn entries(&self, node: usize) -> impl Iterator<Item = &Wire> {
        self.into[node].iter().filter(|wire| wire.role == Role::Forward)
    }

    /// Whether a wire of this role reaches the node.
    pub(super) fn has(&self, node: usize, role: Role) -> bool {
        self.into[node].iter().any(|wire| wire.role == role)
    }

    pub(super) fn precedes(&self, earlier: usize, later: usize) -> bool {
        self.ancestors[later].contains(earlier)
    }

    /// Whether the items of a node can get back to this Split In Batches node.
    pub(super) fn feeds_back(&self, node: usize, head: usize) -> bool {
        self.ancestors[self.rank.len() + head].contains(node) && !self.precedes(node, head)
    }
}

/// When a run first meets each node, and whether a trigger leads to it.
fn walk(workflow: &Workflow) -> (Vec<usize>, Vec<bool>) {
    let (nodes, depth_first) = (&workflow.nodes, workflow.is_depth_first());
    let mut next = vec![Vec::new(); nodes.len()];
    workflow.wires.iter().for_each(|wire| next[wire.from].push(*wire));
    for wires in next.iter_mut().filter(|_| depth_first) {
        let is_done = |wire: &Wire| nodes[wire.from].is_done_output(wire.output);
        wires.sort_by(|a, b| {
            let ([ay, ax], [by, bx]) = (nodes[a.to].place(), nodes[b.to].place());
            is_done(a).cmp(&is_done(b)).then(ay.total_cmp(&by)).then(ax.total_cmp(&bx))
        });
    }
    let mut is_entered = vec![false; nodes.len()];
    workflow.wires.iter().for_each(|wire| is_entered[wire.to] = true);
    let starts = |node: usize| nodes[node].is_trigger() && !nodes[node].is_disabled();
    let has_trigger = (0..nodes.len()).any(starts);
    let mut roots = Vec::from_iter(0..nodes.len());
    roots.sort_by_key(|node| {
        (
            !starts(*node),
            !matches!(nodes[*node].kind.as_str(), "manualTrigger" | "start"),
            is_entered[*node],
        )
    });
    let (mut seen, mut live, mut met) =
        (vec![usize::MAX; nodes.len()], vec![false; nodes.len()], 0);
    for root in roots {
        let mut open = VecDeque::from([root]);
        while let Some(node) = open.pop_front() {
            if seen[node] == usize::MAX {
                (seen[node], live[node], met) = (met, starts(root) || !has_trigger, met + 1);
                match depth_first {
                    true => next[node].iter().rev().for_each(|wire| open.push_front(wire.to)),
                    false => open.extend(next[node].iter().map(|wire| wire.to)),
                }
            }
        }
    }
    (seen, live)
}

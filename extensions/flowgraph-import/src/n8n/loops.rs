//! Giving each cycle one head, as our loops have.

use super::workflow::{Role, Workflow};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use std::collections::{HashMap, HashSet};

/// As deep as loops may nest by default. A deeper cycle is cut.
const DEEPEST: usize = 32;

/// Sets the roles of the wires, so that the forward ones have no cycle. `seen` orders the nodes as a
/// run meets them. Gives, for each node, the heads of the free cycles that it is on.
pub(super) fn close(workflow: &mut Workflow, seen: &[usize], live: &[bool]) -> Vec<Vec<usize>> {
    let mut into = vec![Vec::new(); workflow.nodes.len()];
    for (at, wire) in workflow.wires.iter_mut().enumerate() {
        wire.role = Role::Forward;
        into[wire.to].push(at);
    }
    let mut on_cycle = vec![Vec::new(); workflow.nodes.len()];
    let mut open = vec![(Vec::from_iter(0..workflow.nodes.len()), 0)];
    while let Some((nodes, depth)) = open.pop() {
        for cycle in cycles(workflow, &nodes, &into) {
            let inside: HashSet<_> = cycle.iter().copied().collect();
            let arriving = cycle.iter().flat_map(|node| &into[*node]).copied();
            let (inner, entries): (Vec<_>, Vec<_>) = arriving
                .filter(|at| workflow.wires[*at].role == Role::Forward)
                .partition(|at| inside.contains(&workflow.wires[*at].from));
            let entered = entries.iter().map(|at| workflow.wires[*at]);
            let first =
                entered.min_by_key(|wire| (!live[wire.from], seen[wire.to])).map(|wire| wire.to);
            let Some(head) = first.or_else(|| cycle.iter().copied().min_by_key(|node| seen[*node]))
            else {
                continue;
            };
            let body = body(workflow, head, &inner);
            let batches = workflow.nodes[head].batch_output();
            for at in entries.into_iter().chain(inner) {
                let wire = &mut workflow.wires[at];
                let from_body =
                    body.contains(&wire.from) || wire.from == head && batches == Some(wire.output);
                wire.role = match (wire.to == head, inside.contains(&wire.from)) {
                    (true, false) => Role::Forward,
                    (_, true) if depth >= DEEPEST => Role::Cut,
                    (true, true) if from_body => Role::Feedback,
                    (true, true) => Role::Repeat,
                    (false, true) if from_body || !body.contains(&wire.to) => Role::Forward,
                    (false, _) => Role::Cut,
                };
            }
            cycle
                .iter()
                .filter(|node| !body.contains(node))
                .for_each(|node| on_cycle[*node].push(head));
            open.push((cycle, depth + 1));
        }
    }
    on_cycle
}

/// The strongly connected parts of these nodes.
fn cycles(workflow: &Workflow, nodes: &[usize], into: &[Vec<usize>]) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<usize, ()>::new();
    let index: HashMap<_, _> = nodes.iter().map(|node| (*node, graph.add_node(*node))).collect();
    let wires = nodes.iter().flat_map(|node| &into[*node]).map(|at| workflow.wires[*at]);
    for wire in wires.filter(|wire| wire.role == Role::Forward) {
        graph.extend_with_edges(
            index.get(&wire.from).zip(index.get(&wire.to)).map(|(from, to)| (*from, *to)),
        );
    }
    let parts = kosaraju_scc(&graph)
        .into_iter()
        .filter(|part| part.len() > 1 || graph.contains_edge(part[0], part[0]));
    parts.map(|part| part.into_iter().map(|vertex| graph[vertex]).collect()).collect()
}

/// The nodes of a cycle that the batches of its head reach.
fn body(workflow: &Workflow, head: usize, inner: &[usize]) -> HashSet<usize> {
    let (mut next, mut open) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for wire in inner.iter().map(|at| workflow.wires[*at]).filter(|wire| wire.to != head) {
        next.entry(wire.from).or_default().push(wire.to);
        open.extend(
            (wire.from == head && workflow.nodes[head].batch_output() == Some(wire.output))
                .then_some(wire.to),
        );
    }
    let mut body = HashSet::new();
    while let Some(node) = open.pop() {
        if body.insert(node) {
            open.extend(next.get(&node).into_iter().flatten());
        }
    }
    body
}

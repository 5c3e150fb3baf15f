//! Which addresses of a run lie behind which.

use flowgraph::Text;
use flowgraph::node::Role;
use flowgraph_machine::plan::{Compiled, Plan};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeMap;

/// One part of an address, such as `send.0` in `each.2:send.0`.
struct Level<'a> {
    /// All of the address before it, which names its pass or its run of a sub-flow.
    within: &'a str,
    node: &'a str,
    number: u64,
}

fn levels(address: &str) -> impl Iterator<Item = Level<'_>> {
    address.split(':').scan(0, move |start, level| {
        let within = &address[..*start];
        *start += level.len() + 1;
        let mut parts = level.split(['.', '~']);
        let node = parts.next().unwrap_or(level);
        Some(Level {
            within,
            node,
            number: parts.next().and_then(|it| it.parse().ok()).unwrap_or(0),
        })
    })
}

/// An address without its item and call, such as `each.2:send`.
pub(super) fn place_of(address: &str) -> &str {
    levels(address).last().map_or(address, |last| &address[..last.within.len() + last.node.len()])
}

/// The nodes that a node's items can get to within its pass.
struct Reach {
    all: HashSet<Text>,
    /// Those that only its port `error` leads to.
    by_error: HashSet<Text>,
}

impl Reach {
    /// `loops` are those around the node.
    fn of(plan: &Plan, node: &str, loops: &[&str]) -> Self {
        let mut leaving = HashMap::<Text, Vec<(bool, Text)>>::default();
        for edge in plan.graph.edges() {
            let target = (edge.source_port() == "error", edge.target().into());
            leaving.entry(edge.source().into()).or_default().push(target);
        }
        let edges_of = |node: &str| leaving.get(node).into_iter().flatten();
        let behind = |by_error: bool| {
            let mut next: Vec<_> =
                edges_of(node).filter(|(is_error, _)| *is_error == by_error).collect();
            let mut found = HashSet::default();
            while let Some((_, node)) = next.pop() {
                if !loops.contains(&node.as_str()) && found.insert(node.clone()) {
                    next.extend(edges_of(node));
                }
            }
            found
        };
        let (by_error, otherwise) = (behind(true), behind(false));
        Self { all: &by_error | &otherwise, by_error: &by_error - &otherwise }
    }
}

#[derive(Default)]
pub(super) struct Paths {
    /// By pass and node: the first item or pass of that node in which the run has written.
    written: HashMap<Text, BTreeMap<Text, u64>>,
    /// By plan and node.
    reaches: HashMap<(usize, Text), Reach>,
}

flowgraph_machine::saved!(struct Paths { written } skip { reaches });

/// The graph and the loops that a level of an address is in.
#[derive(Default)]
struct Nesting<'a> {
    plan: usize,
    loops: Vec<&'a str>,
}

impl<'a> Nesting<'a> {
    /// Goes into a node, and tells whether each of its passes follows from the last.
    fn enter(&mut self, flow: &Compiled, node: &'a str) -> bool {
        let plan = &flow.plans[self.plan];
        let entered = plan.find(node).map(|index| &plan.nodes[index]);
        match entered.and_then(|node| node.child) {
            Some(child) => *self = Self { plan: child, loops: Vec::new() },
            None => self.loops.push(node),
        }
        entered.is_some_and(|node| node.info.role == Role::Repeat)
    }
}

impl Paths {
    pub(super) fn note_write(&mut self, address: &str) {
        for level in levels(address) {
            let nodes = self.written.entry(level.within.into()).or_default();
            let first = nodes.entry(level.node.into()).or_insert(level.number);
            *first = level.number.min(*first);
        }
    }

    pub(super) fn has_writes(&self) -> bool {
        !self.written.is_empty()
    }

    /// Whether the address lies behind a write that was noted: downstream of it in the same pass, in
    /// a later pass of a `loop`, or later in the same conversation.
    pub(super) fn is_behind_a_write(&mut self, flow: &Compiled, address: &str) -> bool {
        let mut nesting = Nesting::default();
        let mut all = levels(address).peekable();
        while let Some(level) = all.next() {
            let Some(written) = self.written.get(level.within) else { return false };
            for node in written.keys().filter(|node| **node != level.node) {
                let reach = reach_of(&mut self.reaches, flow, &nesting, node);
                if reach.all.contains(level.node) {
                    return true;
                }
            }
            let Some(&first) = written.get(level.node) else { return false };
            let is_chain = nesting.enter(flow, level.node);
            if is_chain && first < level.number
                || all.peek().is_none() && first <= level.number && is_later_call(address)
            {
                return true;
            }
        }
        false
    }

    /// Whether only a failure of the call at `call` leads to the address `later`.
    pub(super) fn is_on_error_path(&mut self, flow: &Compiled, call: &str, later: &str) -> bool {
        let mut nesting = Nesting::default();
        for (call, later) in levels(call).zip(levels(later)) {
            if call.within != later.within {
                return false;
            } else if call.node != later.node {
                return reach_of(&mut self.reaches, flow, &nesting, call.node)
                    .by_error
                    .contains(later.node);
            }
            nesting.enter(flow, call.node);
        }
        false
    }
}

/// Only an agent makes several calls for one item. Those after its first have two more numbers.
fn is_later_call(address: &str) -> bool {
    address[place_of(address).len()..].matches('.').count() > 1
}

fn reach_of<'r>(
    reaches: &'r mut HashMap<(usize, Text), Reach>,
    flow: &Compiled,
    nesting: &Nesting<'_>,
    node: &str,
) -> &'r Reach {
    let reach = || Reach::of(&flow.plans[nesting.plan], node, &nesting.loops);
    reaches.entry((nesting.plan, node.into())).or_insert_with(reach)
}

//! Connecting the blocks.

use super::block::Block;
use super::references::Requests;
use super::structure::Structure;
use super::workflow::{Role, Wire, Workflow};
use crate::draft::{Draft, IGNORED, Port, UNSUPPORTED, node, transform};
use crate::jq;
use flowgraph::Node;

/// n8n has no bound on a cycle.
const MOST_PASSES: usize = 10_000;

struct Wiring<'a> {
    workflow: &'a Workflow,
    structure: &'a Structure,
    requests: Requests,
    draft: &'a mut Draft,
    /// By node and output.
    outputs: Vec<Vec<Option<Port>>>,
    /// Stands in for the trigger that a pasted selection lacks.
    start: Option<Port>,
}

pub(super) fn connect(
    workflow: &Workflow,
    structure: &Structure,
    blocks: Vec<Option<Block>>,
    requests: Requests,
    draft: &mut Draft,
) {
    let mut wiring =
        Wiring { workflow, structure, requests, draft, outputs: Vec::new(), start: None };
    let mut blocks: Vec<_> = blocks.into_iter().map(Option::unwrap_or_default).collect();
    if !blocks.iter().flat_map(|block| &block.nodes).any(|node| node.kind() == "trigger") {
        let id = wiring.draft.reserve("start");
        wiring.start = Some(wiring.draft.add(&id, node("trigger"), &[]));
    }
    for (node, block) in blocks.iter_mut().enumerate() {
        wiring.tap(node, block);
    }
    for &node in structure.order.iter().filter(|node| workflow.nodes[**node].parent.is_none()) {
        wiring.place(node, std::mem::take(&mut blocks[node]));
    }
    for (node, source) in
        workflow.nodes.iter().enumerate().filter(|(_, source)| source.parent.is_some())
    {
        draft.ids.insert(&*source.name, &workflow.nodes[workflow.root(node)].id);
    }
    if let Some(first) = draft.nodes.first_mut().filter(|_| !workflow.notes.is_empty()) {
        let metadata = first.as_object()["metadata"].as_object().cloned().unwrap_or_default();
        *first = first
            .clone()
            .with_field("metadata", metadata.with("sticky_notes", workflow.notes.clone()));
    }
}

impl Wiring<'_> {
    /// Adds the nodes that stand for single outputs, and settles the node's entry in `ids`.
    fn tap(&mut self, at: usize, block: &mut Block) {
        let source = &self.workflow.nodes[at];
        if block
            .outputs
            .first()
            .is_some_and(|port| port.as_ref().is_some_and(|port| port.name == "done"))
        {
            self.requests
                .taps
                .entry((at, 0))
                .or_insert_with(|| self.draft.reserve(&format!("{}_done", source.id)));
        }
        for ((_, output), id) in self.requests.taps.range((at, 0)..(at + 1, 0)) {
            block.outputs.resize(block.outputs.len().max(output + 1), None);
            block.nodes.push(node("transform").with_field("id", id));
            block
                .edges
                .extend(block.outputs[*output].replace(Port::main(id)).map(|port| port.to(id)));
        }
        let first = block.outputs.first().cloned().flatten();
        self.draft.ids.insert(&*source.name, first.map_or(source.id.clone(), |port| port.node));
        self.outputs.push(block.outputs.clone());
    }

    fn ports(&self, at: usize, wanted: impl Fn(&Wire) -> bool) -> Vec<Port> {
        let wires = self.structure.into[at].iter().filter(|wire| wanted(wire));
        wires.filter_map(|wire| self.outputs[wire.from].get(wire.output)?.clone()).collect()
    }

    fn helper(&mut self, at: usize, role: &str, node: Node, from: &[Port]) -> Port {
        let id = self.draft.reserve(&format!("{}_{role}", self.workflow.nodes[at].id));
        self.draft.add(&id, node, from)
    }

    fn place(&mut self, at: usize, mut block: Block) {
        let source = &self.workflow.nodes[at];
        self.warn_of_loose_ends(at);
        let is_first = self.structure.entries(at).next().is_none() && !source.is_trigger();
        let start = Vec::from_iter(self.start.clone().filter(|_| is_first));
        let side = |wire: &Wire| if block.inputs.len() == 1 { 0 } else { wire.input };
        let mut feeds: Vec<_> = (0..block.inputs.len())
            .map(|input| self.ports(at, |wire| wire.role == Role::Forward && side(wire) == input))
            .collect();
        feeds[0].extend(start);
        if self.structure.has(at, Role::Repeat) {
            let entries: Vec<_> = feeds.iter_mut().flat_map(std::mem::take).collect();
            let head = self.helper(
                at,
                "loop",
                node("loop").with_config("max_passes", MOST_PASSES),
                &entries,
            );
            self.wait(at, true, &entries, std::slice::from_ref(&head.node));
            self.draft.edges.extend(
                self.ports(at, |wire| wire.role == Role::Repeat)
                    .iter()
                    .map(|port| port.to(&head.node)),
            );
            feeds[0].push(Port::new(&head.node, "body"));
        }
        // An input that nothing feeds must still lie in the loops that the others do.
        let all = feeds.concat();
        for (side, feed) in feeds
            .iter_mut()
            .enumerate()
            .filter(|(_, feed)| feed.is_empty() && block.inputs.len() > 1)
        {
            for unfed in block.nodes.iter_mut().filter(|node| node.id() == block.inputs[side]) {
                *unfed = unfed.clone().with_field("kind", "filter").with_config("test", false);
            }
            feed.clone_from(&all);
        }
        if let Some(id) = self.requests.totals.get(&at) {
            feeds[0] = vec![self.draft.add(id, node("transform"), &feeds[0])];
        }
        self.wait(at, false, &feeds.concat(), &block.inputs);
        for (input, ports) in block.inputs.iter().zip(&feeds) {
            self.draft.edges.extend(ports.iter().map(|port| port.to(input)));
        }
        self.draft.edges.extend(
            self.ports(at, |wire| wire.role == Role::Feedback)
                .iter()
                .map(|port| port.to(&source.id)),
        );
        self.draft.nodes.extend(block.nodes);
        self.draft.edges.extend(block.edges);
        self.cut(at);
    }

    /// Holds nodes back until those that they read on other branches have ended. A merge with their
    /// own input does so without skipping them when such a branch is skipped.
    fn wait(&mut self, at: usize, is_free: bool, own: &[Port], gated: &[String]) {
        let Some(others) = self.requests.waits.remove(&(at, is_free)) else { return };
        let ports: Vec<_> =
            others.iter().map(|id| Port::main(id)).chain(own.iter().cloned()).collect();
        let merge = self.helper(at, "ready", node("merge"), &ports);
        self.draft.edges.extend(gated.iter().map(|id| merge.to(id).with_target_port("after")));
    }

    /// A wire into the middle of a cycle leads to a node that fails.
    fn cut(&mut self, at: usize) {
        let source = &self.workflow.nodes[at];
        for wire in self.structure.out_of[at].iter().filter(|wire| wire.role == Role::Cut) {
            let why = format!(
                "the connection from `{}` enters a cycle at `{}`, which is not its start",
                source.name, self.workflow.nodes[wire.to].name
            );
            let port = Vec::from_iter(self.outputs[at].get(wire.output).cloned().flatten());
            self.helper(at, "unsupported", transform(jq::failing(&why)), &port);
            self.draft.warn(
                UNSUPPORTED,
                &source.id,
                "connections",
                format!("{why}; the run fails if it is taken"),
            );
        }
    }

    fn warn_of_loose_ends(&mut self, at: usize) {
        let source = &self.workflow.nodes[at];
        let is_loose = |wire: &&Wire| self.outputs[at].get(wire.output).is_none_or(Option::is_none);
        for wire in self.structure.out_of[at].iter().filter(is_loose) {
            let message =
                format!("no item leaves by output {}, so its connection was left out", wire.output);
            self.draft.warn(IGNORED, &source.id, "connections", message);
        }
    }
}

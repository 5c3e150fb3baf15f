//! Cutting a range of nodes from a graph, for a partial run.
//!
//! The excerpt is a graph of its own. Each node outside the range becomes a stand-in that emits its
//! pinned items, or none. The stand-ins keep their edges, so lineage is as in the whole graph.

use super::{Flow, Pins, StartError};
use flowgraph::node::{OnError, Role};
use flowgraph::{ApprovalMode, Array, Edge, Graph, Node, Text, Value};
use flowgraph_validate::Validator;
use flowgraph_validate::analysis::{Input, Link, Model, NodeModel};
use std::collections::BTreeSet;

struct Range<'a> {
    from: Option<&'a Text>,
    to: Option<&'a Text>,
}

struct Excerpt {
    graph: Graph,
    /// The nodes that only stand in, and that a trace leaves out.
    stubs: BTreeSet<Text>,
}

impl Flow {
    /// The flow from the node `from` to the node `to`, for a partial run on `items`. It adds to
    /// `pins` what the nodes outside that range emit.
    pub fn excerpt(
        &self,
        from: Option<&Text>,
        to: Option<&Text>,
        items: &Array,
        pins: &mut Pins,
    ) -> Result<Self, StartError> {
        let compiled = self.tables();
        let validator = Validator::new().with_vocabulary(compiled.vocabulary.clone());
        let checked = validator.with_limits(compiled.limits.clone()).parse(self.graph());
        let Excerpt { graph, stubs } = cut(&checked.flows[0], &Range { from, to }, items, pins)?;
        // The stand-ins may take the excerpt past the limit that the graph itself has passed.
        let limits = compiled.limits.clone().with_nodes(compiled.limits.nodes() + stubs.len());
        let limits = limits.with_edges(usize::MAX).with_bindings_size(u64::MAX);
        let (stored, catalog) = (compiled.stored_flows(), compiled.catalog());
        Self::restore(&graph, stored, catalog, &limits, stubs, &compiled.vocabulary)
            .ok_or(StartError::EmptyRange)
    }
}

/// Adds to `pins` what the excerpt needs besides the host's.
fn cut(
    model: &Model,
    range: &Range<'_>,
    input: &Array,
    pins: &mut Pins,
) -> Result<Excerpt, StartError> {
    let find = |id: &Text| model.find(id).ok_or_else(|| StartError::UnknownNode(id.to_string()));
    let (from, to) = (range.from.map(find).transpose()?, range.to.map(find).transpose()?);
    let (chosen, whole) = choose(model, from, to);
    if !chosen.contains(&true) {
        return Err(StartError::EmptyRange);
    }
    let head = from.filter(|from| !model.nodes[*from].has_role(Role::Start));
    let mut cutter = Cutter {
        model,
        chosen,
        pins,
        nodes: Array::new(),
        edges: Array::new(),
        stubs: BTreeSet::new(),
    };
    cutter.check_reads()?;
    let (never, mut fed) = (cutter.prop("_never", "transform"), false);
    for link in model.topology.links.iter().filter(|link| !link.feedback || whole[link.to]) {
        fed |= cutter.keep(link, &never)? && Some(link.to) == head && link.input != Input::After;
    }
    if let Some(head) = head {
        cutter.stand_in(head, (!fed).then_some(input));
    }
    let Cutter { chosen, mut nodes, edges, stubs, .. } = cutter;
    let in_range = model.nodes.iter().filter(|node| chosen[node.index]);
    nodes.extend(in_range.map(|node| with_loop_fields(model, node, &chosen)));
    Ok(Excerpt {
        graph: model.graph.as_object().clone().with("nodes", nodes).with("edges", edges).into(),
        stubs,
    })
}

/// The node with the fields that it has from the loops around it, if those are outside the range.
fn with_loop_fields(model: &Model, node: &NodeModel, chosen: &[bool]) -> Value {
    let loops = model.topology.around(model.topology.region[node.index]);
    let loops = loops.take_while(|head| !chosen[*head]).map(|head| &model.nodes[head]);
    let all = [node].into_iter().chain(loops);
    let all: Vec<_> = all.filter_map(|it| Some((&it.value, it.fields.as_deref()?))).collect();
    let strictness = |mode| match mode {
        ApprovalMode::Auto => 0,
        ApprovalMode::AskOnce => 1,
        ApprovalMode::Ask => 2,
        ApprovalMode::AskAll => 3,
        _ => 4,
    };
    let limited = all.iter().filter(|(_, it)| it.timeout.is_some());
    let catcher = all.iter().find(|(_, it)| it.on_error != OnError::Fail);
    let holders = [
        ("approval", all.iter().max_by_key(|(_, it)| strictness(it.approval))),
        ("timeout", limited.min_by_key(|(_, it)| it.timeout)),
        ("retry", all.iter().find(|(_, it)| it.retry.is_some())),
        ("rate", all.iter().find(|(_, it)| it.rate.is_some())),
        ("on_error", catcher.filter(|(_, it)| it.on_error == OnError::Park)),
    ];
    let mut value = node.value.clone();
    if let Value::Object(members) = &mut value {
        for (key, holder) in holders {
            members.extend(holder.and_then(|(holder, _)| Some((key, holder.get(key)?))));
        }
    }
    value
}

struct Cutter<'a> {
    model: &'a Model,
    chosen: Vec<bool>,
    pins: &'a mut Pins,
    nodes: Array,
    edges: Array,
    stubs: BTreeSet<Text>,
}

impl Cutter<'_> {
    /// Adds a node whose id the graph does not use.
    fn prop(&mut self, stem: &str, kind: &str) -> Text {
        let id = (0..).map(|n| format!("{stem}{n}")).find(|id| self.model.find(id).is_none());
        let id = Text::from(id.unwrap_or_default());
        self.nodes.push(Node::new(&id, kind));
        self.stubs.insert(id.clone());
        id
    }

    /// Whether a node outside the range has items: a pin, or for a trigger the run's own.
    fn has_items(&self, node: usize) -> bool {
        self.model.nodes[node].has_role(Role::Start)
            || self.pins.contains_key(&self.model.nodes[node].id)
    }

    fn missing_pin(&self, node: usize, reader: usize) -> StartError {
        let [node, reader] = [node, reader].map(|index| self.model.nodes[index].id.to_string());
        StartError::MissingPin { node, reader }
    }

    /// A node that comes later in a loop has emitted nothing yet, and so needs no pin.
    fn check_reads(&self) -> Result<(), StartError> {
        let reads = self.model.reads();
        let mut outside = reads
            .iter()
            .filter(|read| self.chosen[read.reader.index] && !self.chosen[read.source.index]);
        let unpinned =
            outside.find(|read| !read.reach.earlier_pass && !self.has_items(read.source.index));
        unpinned.map_or(Ok(()), |read| Err(self.missing_pin(read.source.index, read.reader.index)))
    }

    /// Keeps what the excerpt needs of an edge, and tells whether it brings items from outside.
    fn keep(&mut self, link: &Link, never: &Text) -> Result<bool, StartError> {
        let (edge, source) =
            (self.model.edges[link.edge].edge.clone(), &self.model.nodes[link.from]);
        if !self.chosen[link.to] || self.chosen[link.from] {
            self.edges.extend(self.chosen[link.to].then_some(edge));
            return Ok(false);
        }
        // A pin leaves by one port: the first of those that lead into the range.
        let topology = &self.model.topology;
        let entering = topology.outgoing[link.from].iter().map(|other| &topology.links[*other]);
        let first = entering.filter(|other| self.chosen[other.to]).map(|other| other.port).min()
            == Some(link.port);
        let steady = source.steady_port().is_some_and(|port| source.port(port) == link.port);
        let empty = self.pins.get(&source.id).is_some_and(|items| items.is_empty());
        let delivers = self.has_items(link.from) && first && (steady || !empty);
        match link.input {
            _ if delivers => self.edges.push(edge.with_source_port("main")),
            Input::After if self.has_items(link.from) => {
                self.edges.push(Edge::new(never, edge.target()).with_target_port("after"))
            }
            Input::After if !steady => return Err(self.missing_pin(link.from, link.to)),
            _ => {}
        }
        Ok(delivers)
    }

    /// Adds the stand-ins, all of which end before `head` starts. It gets `input` if it has no other.
    fn stand_in(&mut self, head: usize, input: Option<&Array>) {
        let (nodes, topology) = (&self.model.nodes, &self.model.topology);
        let (start, ready) = (self.prop("_start", "trigger"), self.prop("_ready", "transform"));
        let triggers = nodes.iter().filter(|node| node.has_role(Role::Start));
        let pinned_start = triggers.filter_map(|node| self.pins.get(&node.id)).next().cloned();
        self.pins.extend(pinned_start.map(|items| (start.clone(), items)));
        let mut behind_pin = vec![false; nodes.len()];
        for node in topology
            .order
            .iter()
            .map(|index| &nodes[*index])
            .filter(|node| !self.chosen[node.index])
        {
            let sources = self.outside_sources(node.index);
            let pinned = self.pins.contains_key(&node.id);
            behind_pin[node.index] = pinned || sources.iter().any(|source| behind_pin[*source]);
            self.nodes.push(Node::new(&node.id, "transform"));
            self.edges.extend(sources.iter().map(|source| Edge::new(&nodes[*source].id, &node.id)));
            self.edges.extend(sources.is_empty().then(|| Edge::new(&start, &node.id)));
            self.edges.push(Edge::new(&node.id, &ready));
            self.stubs.extend((!pinned).then(|| node.id.clone()));
            if !pinned && !node.has_role(Role::Start) {
                self.pins.insert(node.id.clone(), Array::new());
            }
        }
        self.edges.push(Edge::new(&ready, &nodes[head].id).with_target_port("after"));
        let Some(input) = input else { return };
        let (sources, mut feeder) = (self.outside_sources(head), start);
        if sources.iter().any(|source| behind_pin[*source]) {
            feeder = self.prop("_input", "transform");
            self.pins.insert(feeder.clone(), input.clone());
            self.edges.extend(sources.iter().map(|source| Edge::new(&nodes[*source].id, &feeder)));
        } else if let Some(trigger) = nodes.iter().find(|node| node.has_role(Role::Start)) {
            feeder = trigger.id.clone();
        }
        let port = nodes[head].inputs().and_then(|ports| ports.first()).unwrap_or(&"main");
        self.edges.push(Edge::new(feeder, &nodes[head].id).with_target_port(*port));
    }

    fn outside_sources(&self, node: usize) -> Vec<usize> {
        let links =
            self.model.topology.forward_into(node).filter(|link| link.input != Input::After);
        links.map(|link| link.from).filter(|source| !self.chosen[*source]).collect()
    }
}

/// By node: whether it is in the range, and whether it is a loop with its whole region.
fn choose(model: &Model, from: Option<usize>, to: Option<usize>) -> (Vec<bool>, Vec<bool>) {
    let (count, topology) = (model.nodes.len(), &model.topology);
    let (mut after, mut before) = (vec![from.is_none(); count], vec![to.is_none(); count]);
    for &node in &topology.order {
        after[node] |=
            Some(node) == from || topology.forward_into(node).any(|link| after[link.from]);
    }
    for &node in topology.order.iter().rev() {
        before[node] |= Some(node) == to;
        if before[node] {
            topology.forward_into(node).for_each(|link| before[link.from] = true);
        }
    }
    let (mut chosen, mut whole) = (vec![false; count], vec![false; count]);
    for &node in &topology.order {
        chosen[node] =
            after[node] && before[node] || topology.region[node].is_some_and(|head| whole[head]);
        whole[node] = chosen[node] && !to.is_some_and(|to| topology.encloses(node, to));
    }
    (chosen, whole)
}

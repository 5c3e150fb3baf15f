//! A graph as the rules and the executor see it: parsed as far as its faults allow.
//!
//! Where the mend of a fault is clear, such as a misspelt key or id, the model presumes it. That is
//! how one fault gives one finding and hides no other.

mod ancestry;
mod certainty;
mod counts;
mod edge;
mod node;
mod presume;
mod reach;
mod reads;
mod regions;
mod spellings;
pub(crate) mod synonyms;
mod topology;
mod values;

pub(crate) use ancestry::{may_read_dot, plain_span};
pub(crate) use counts::Count;
pub use edge::{EdgeModel, Input};
pub use node::NodeModel;
pub use presume::{Flaw, Mend};
pub use reach::Reach;
pub use reads::Read;
pub use topology::{Few, Link, Topology};

use flowgraph::node::{
    BoundFields, Expression, Field, GraphFields, Kinds, Library, Need, Reader, Role,
};
use flowgraph::{Graph, Limits, Text, Value, Vocabulary};
use std::sync::Arc;

/// Where a sub-flow is first used.
#[derive(Debug)]
pub struct Origin {
    /// The flow that runs it, among all checked flows.
    pub flow: usize,
    /// The node of that flow.
    pub node: usize,
    /// The id of a stored flow; `None` for an inline one.
    pub id: Option<Text>,
    /// How many flows are around it.
    pub depth: usize,
}

/// One flow, read as far as its faults allow.
#[derive(Debug)]
pub struct Model {
    /// The flow as it was given.
    pub graph: Graph,
    /// `None` unless it is a sub-flow.
    pub origin: Option<Origin>,
    /// The document, with presumed mends.
    pub document: Value,
    /// The flow's own fields, if they have no fault.
    pub fields: Option<GraphFields>,
    /// The faults of those fields.
    pub flaws: Vec<Flaw>,
    /// In file order. Empty if there are more than the limit allows.
    pub nodes: Vec<NodeModel>,
    /// In file order.
    pub edges: Vec<EdgeModel>,
    /// The order of the nodes.
    pub topology: Topology,
    /// The host's functions and its own.
    pub(crate) library: Option<Arc<Library>>,
    /// Those of its own fields.
    own_expressions: Vec<Arc<Expression>>,
    /// The node that `trigger` means, if the flow has just one.
    only_trigger: Option<usize>,
    counts: std::sync::OnceLock<counts::Counts>,
    ids: foldhash::HashMap<Text, usize>,
    spellings: spellings::Spellings,
}

impl Model {
    pub(crate) fn new(
        graph: &Graph,
        origin: Option<Origin>,
        vocabulary: &Vocabulary,
        limits: &Limits,
    ) -> Self {
        let read = |document: &Value, reader: &mut Reader| {
            vocabulary.functions.offer_to(reader);
            GraphFields::read(document, reader)
        };
        let parsed = presume::parse(graph.clone().into(), read, presume::rename_or_respell);
        let mut model = Self {
            graph: graph.clone(),
            origin,
            document: parsed.value,
            fields: parsed.result,
            flaws: parsed.flaws,
            nodes: Vec::new(),
            edges: Vec::new(),
            topology: Topology::default(),
            library: parsed.library,
            own_expressions: parsed.expressions,
            only_trigger: None,
            counts: Default::default(),
            ids: Default::default(),
            spellings: Default::default(),
        };
        let (nodes, edges) =
            (model.document["nodes"].elements(), model.document["edges"].elements());
        if nodes.len() > limits.nodes()
            || edges.len() > limits.edges()
            || model.has_too_many_bindings(limits)
        {
            return model;
        }
        model.nodes = nodes
            .iter()
            .enumerate()
            .map(|(i, node)| NodeModel::new(i, node, &vocabulary.kinds, model.library.as_ref()))
            .collect();
        let mut triggers = model.nodes.iter().filter(|node| node.has_role(Role::Start));
        model.only_trigger =
            triggers.next().filter(|_| triggers.next().is_none()).map(|it| it.index);
        model.ids.reserve(nodes.len());
        for node in model.nodes.iter().filter(|node| !node.id.is_empty()) {
            model.ids.entry(node.id.clone()).or_insert(node.index);
        }
        model.edges = edges.iter().enumerate().map(|(i, e)| EdgeModel::new(i, e, &model)).collect();
        model.topology = Topology::new(&model.nodes, &model.edges, limits.loop_depth());
        model
    }

    /// Compiled bindings take many times the memory of their text, so this is asked first.
    pub(crate) fn has_too_many_bindings(&self, limits: &Limits) -> bool {
        fn size(value: &Value) -> u64 {
            match value.as_str() {
                Some(text) if text.starts_with('=') || text.contains("{{") => value.size(),
                _ => value.elements().iter().chain(value.members().map(|(_, v)| v)).map(size).sum(),
            }
        }
        let nodes = &self.document["nodes"];
        nodes.size() > limits.bindings_size() && size(nodes) > limits.bindings_size()
    }

    /// The signatures of the host's functions that it needs.
    pub fn host_functions(&self) -> Vec<Text> {
        let of_nodes = self.nodes.iter().flat_map(|node| &node.expressions);
        let programs = of_nodes.chain(&self.own_expressions).flat_map(|it| it.programs());
        let needed = |library: &Library| library.needed_by(programs.map(|(_, program)| program));
        self.library.as_deref().map(needed).unwrap_or_default()
    }

    /// The fields of a node that take a binding.
    pub(crate) fn bound_fields(&self, node: &NodeModel, kinds: &Kinds) -> BoundFields {
        let mut reader = Reader::default();
        reader.library.clone_from(&self.library);
        reader.bound_fields = Some(BoundFields::default());
        node::read(&node.value, kinds, &mut reader);
        reader.bound_fields.unwrap_or_default()
    }

    /// The first node with this id.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.ids.get(id).copied()
    }

    pub(crate) fn has_unique_ids(&self) -> bool {
        self.ids.len() == self.nodes.len()
    }

    /// The nodes whose id `id` may misspell, the nearest first.
    pub fn near_misses(&self, id: &str) -> Vec<usize> {
        self.spellings.near(id, &self.nodes).into_iter().filter_map(|id| self.find(id)).collect()
    }

    /// What checking it has cost so far, in nodes.
    pub(crate) fn cost(&self) -> usize {
        const COMPARISONS_AS_ONE_NODE: usize = 8;
        self.nodes.len() + self.spellings.compared() / COMPARISONS_AS_ONE_NODE
    }

    /// Every expression, with its node.
    pub fn expressions(&self) -> impl Iterator<Item = (&NodeModel, &Expression)> {
        self.nodes.iter().flat_map(|node| node.expressions.iter().map(move |e| (node, &**e)))
    }

    /// By node: whether an edge that comes from nowhere leads to it, so that what lies upstream is
    /// not known.
    pub fn behind_broken_edges(&self) -> Vec<bool> {
        let (mut behind, Topology { links, outgoing, .. }) =
            (vec![false; self.nodes.len()], &self.topology);
        for to in self.edges.iter().filter(|edge| edge.from.is_none()).filter_map(|edge| edge.to) {
            regions::flood(to, links, outgoing, &mut behind, |_| true);
        }
        behind
    }

    /// The node that `settings.planner` names.
    pub fn planner(&self) -> Option<usize> {
        self.find(self.document["settings"]["planner"].as_str()?)
    }

    /// By node: whether it lies downstream of the planner's packet. Empty if there is none.
    pub fn after_planner(&self) -> Vec<bool> {
        let Some(planner) = self.planner() else { return Vec::new() };
        let (mut after, Topology { links, outgoing, .. }) =
            (vec![false; self.nodes.len()], &self.topology);
        regions::flood(planner, links, outgoing, &mut after, |link| {
            link.from != planner || link.port != self.nodes[planner].port("error")
        });
        after[planner] = false;
        after
    }

    pub(crate) fn sub_flows(&self) -> impl Iterator<Item = (usize, Need)> {
        let needs =
            self.nodes.iter().flat_map(|node| node.needs.iter().map(|need| (node.index, need)));
        needs
            .filter(|(_, need)| matches!(need, Need::Flow(_) | Need::Inline(_)))
            .map(|(node, need)| (node, need.clone()))
    }
}

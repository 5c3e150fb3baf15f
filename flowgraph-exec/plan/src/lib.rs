//! A checked graph, compiled into the tables that all its runs share.
//!
//! Each region (the graph itself, or a loop's body) has its own numbered wires, which carry an
//! edge's items, and kept lists, which hold what something reads as `.items`. An edge that leaves a
//! region is a chain of wires, one for each region on its way.

pub mod address;
mod build;
mod error;
mod excerpt;
pub mod lineage;
mod races;
mod restore;

pub use error::StartError;
pub use races::RacePlan;

use flowgraph::node::Trigger;
use flowgraph::node::{
    AgentSetup, BudgetFields, Contracts, Input, Kind, KindInfo, Need, NodeFields, Settings,
};
use flowgraph::trigger::On;
use flowgraph::{ApprovalMode, Array, Diagnostic, Graph, Limits, Object, Schema, Text};
use flowgraph::{PluginMismatch, Vocabulary};
use flowgraph_validate::Validator;
use flowgraph_validate::analysis::{Checked, Input as Inlet, Model};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The region of the graph itself.
pub const ROOT: usize = 0;
/// A level of a lineage tree tells so many bits of a slot.
pub const LINEAGE_BITS: u32 = 3;

/// By node id, the items that the node emits in place of running.
pub type Pins = BTreeMap<Text, Array>;

/// A checked and compiled graph. Clones are cheap, and any number of runs can share one.
#[derive(Clone)]
pub struct Flow(Arc<Compiled>);

/// The tables of a flow and of its sub-flows.
pub struct Compiled {
    /// The graph itself, then its sub-flows.
    pub plans: Vec<Plan>,
    /// The contracts of the tools that they name.
    pub contracts: Contracts,
    /// The host's profiles that it names.
    pub profiles: Object,
    /// The limits that its runs have.
    pub limits: Limits,
    /// What it was compiled with.
    pub vocabulary: Vocabulary,
    /// By name, the versions of the plugins' kinds that its nodes have.
    pub plugin_kinds: BTreeMap<&'static str, u32>,
    /// The host's jq functions that it calls, as a run records them.
    pub functions: Object,
    warnings: Vec<Diagnostic>,
    /// By plan and node id, what the nodes that can run need from the host.
    pub needs: Vec<(usize, Text, Need)>,
    /// Whether a loop or a sub-flow's node may have a field that holds for the calls inside it.
    pub has_loop_fields: bool,
}

/// A node of one of a flow's graphs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeRef {
    /// The graph's place among the [plans](Compiled::plans).
    pub plan: usize,
    /// The node's place in that graph.
    pub node: usize,
}

/// The tables of one graph.
pub struct Plan {
    /// The graph itself.
    pub graph: Graph,
    /// The id of a stored sub-flow.
    pub id: Option<Text>,
    /// Tells its nodes from those of other graphs that have the same ids.
    pub scope: Text,
    /// The same for its dedup keys. It outlasts a rename of the nodes around it.
    pub keys_scope: Text,
    /// The inputs that it declares.
    pub inputs: Vec<(Text, Input)>,
    /// Its settings.
    pub settings: Option<Settings>,
    /// Its nodes, in file order.
    pub nodes: Vec<NodePlan>,
    /// The graph itself, then the body of each loop.
    pub regions: Vec<Region>,
    /// The nodes at which a run can start.
    pub triggers: Vec<usize>,
    /// The kept lists of the root region that make the output, in order.
    pub output: Vec<usize>,
    /// The lineage slot of `trigger`, if something reads it.
    pub trigger_slot: Option<u32>,
    /// The lineage slots of the agents that hand off, and of the handoffs in pinned items.
    pub handoffs: Vec<u32>,
    /// The last of those, if it has an agent or a sub-flow that could be given any.
    pub pinned_handoffs: Option<u32>,
    /// Set if it has a merge that does not wait for all.
    pub races: Option<Box<RacePlan>>,
    /// The height of a lineage tree that has room for every slot.
    pub height: u32,
    /// In an excerpt, the nodes that only stand in.
    pub stubs: BTreeSet<Text>,
}

/// The graph itself, or the body of a loop.
#[derive(Default)]
pub struct Region {
    /// The nodes that lie directly in it and that a trigger reaches, in file order.
    pub nodes: Vec<usize>,
    /// The edges into each of those.
    pub incoming: Vec<Incoming>,
    /// By wire: the node of this region that takes it, if one does.
    pub wires: Vec<Option<(usize, Inlet)>>,
    /// How many kept lists it has.
    pub kept: usize,
    /// The kept list of the items that start a pass.
    pub entry: Option<usize>,
    /// The wires that lead back to its loop.
    pub feedback: Vec<(usize, Inlet)>,
    /// Wires that collect over the passes, each with its place in the outer region.
    pub exports: Vec<(usize, usize)>,
    /// The same for kept lists.
    pub kept_exports: Vec<(usize, usize)>,
}

/// The edges into one node.
pub struct Incoming {
    /// How many there are.
    pub all: u32,
    /// How many of them are `after` edges.
    pub after: u32,
    /// Whether one of those comes from a node that never runs.
    pub barred: bool,
}

/// One node of a graph.
pub struct NodePlan {
    /// Its id.
    pub id: Text,
    /// What is known of its kind.
    pub info: &'static KindInfo,
    /// Its kind, with its config.
    pub kind: Arc<dyn Kind>,
    /// The fields that every node has.
    pub fields: NodeFields,
    /// The innermost loop around it.
    pub within: Option<usize>,
    /// The loop around it whose `on_error` holds for it, since it has none of its own.
    pub catcher: Option<usize>,
    /// Its place in its region's `nodes`; `None` if no trigger reaches it.
    pub local: Option<usize>,
    /// Its topological layer.
    pub layer: usize,
    /// Its incoming wires, in the edges' file order.
    pub inputs: Vec<(usize, Inlet)>,
    /// Whether it has an `after` edge from a node that never runs.
    pub barred: bool,
    /// How many edges must deliver items before it runs, if not all.
    pub quorum: Option<usize>,
    /// Its output ports.
    pub ports: Vec<Port>,
    /// The port that delivers also an empty list: `main`, or a loop's `done`.
    pub steady: Option<usize>,
    /// Its port `error`, if it has one.
    pub error: Option<usize>,
    /// The kept list of all that it emits.
    pub keep: Option<usize>,
    /// The kept list of its share of the output.
    pub output: Option<usize>,
    /// The region of a loop.
    pub body: Option<usize>,
    /// The plan of a sub-flow.
    pub child: Option<usize>,
    /// By id, the nodes that its bindings read.
    pub reads: BTreeMap<Text, Read>,
    /// Whether a binding reads `items`.
    pub reads_items: bool,
    /// Whether a binding reads `now`.
    pub reads_now: bool,
    /// What it has besides, if it is an agent.
    pub agent: Option<Box<AgentPlan>>,
    /// Whether it lies downstream of its flow's planner.
    pub after_planner: bool,
}

/// What an agent has besides the fields of any node.
pub struct AgentPlan {
    /// Its model, persona and tools.
    pub setup: Arc<AgentSetup>,
    /// The lineage slot of its conversation.
    pub conversation: Option<u32>,
    /// The lineage slot of its handoff.
    pub handoff: Option<u32>,
    /// The lineage slot of the conversation that it continues.
    pub continues: Option<u32>,
}

impl NodePlan {
    fn has_loop_fields(&self) -> bool {
        let NodeFields { approval, approval_deadline, timeout, retry, rate, .. } = &self.fields;
        if approval_deadline.is_some() {
            return true;
        }
        let asks = *approval != ApprovalMode::Auto;
        self.body.is_some() && (asks || timeout.is_some() || retry.is_some() || rate.is_some())
    }

    /// Whether it is its flow's planner.
    #[inline]
    pub fn is_planner(&self) -> bool {
        self.agent.as_ref().is_some_and(|agent| agent.setup.is_planner)
    }
}

/// An output port.
pub struct Port {
    /// Its name.
    pub name: Text,
    /// For `body`, wires of the loop's own region.
    pub wires: Vec<usize>,
    /// The lineage slot that its items are marked in, if something reads `.item`.
    pub slot: Option<u32>,
}

/// Where a reader finds `nodes.x`.
#[derive(Clone, Copy, Default)]
pub struct Read {
    /// The lineage slot of `.item`.
    pub slot: Option<u32>,
    /// So many regions further out, in that kept list.
    pub items: Option<(usize, usize)>,
}

/// A graph has errors, so it cannot run.
#[derive(Clone, Debug, thiserror::Error)]
pub struct InvalidGraph {
    diagnostics: Vec<Diagnostic>,
}

impl InvalidGraph {
    /// Every finding, warnings too.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl std::fmt::Display for InvalidGraph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the flow has errors:")?;
        let mut errors = self.diagnostics.iter().filter(|finding| finding.is_error());
        errors.try_for_each(|error| write!(f, "\n  {error}"))
    }
}

impl Flow {
    /// Validates a graph with its sub-flows, and compiles it.
    pub fn compile(
        graph: &Graph,
        validator: &Validator,
        limits: &Limits,
    ) -> Result<Self, InvalidGraph> {
        let report = validator.validate(graph);
        let has_errors = report.has_errors();
        let (checked, diagnostics) = report.into_parts();
        let compiled = (!has_errors).then(|| Compiled::new(checked, limits)).flatten();
        match compiled {
            Some(compiled) => Ok(Self(Arc::new(Compiled { warnings: diagnostics, ..compiled }))),
            None => Err(InvalidGraph { diagnostics }),
        }
    }

    /// Compiles a graph with no rule applied, unless it has a fault that leaves nothing to run.
    pub fn unchecked(graph: &Graph, validator: &Validator, limits: &Limits) -> Option<Self> {
        Some(Self(Arc::new(Compiled::new(validator.parse(graph), limits)?)))
    }

    /// All its tables.
    #[inline]
    pub fn tables(&self) -> &Compiled {
        &self.0
    }

    /// The tables of the graph itself.
    #[inline]
    pub fn root(&self) -> &Plan {
        &self.0.plans[0]
    }

    /// Whether a message can go here: to an agent's id, or to the address of one of its units.
    pub fn has_agent(&self, to: &str) -> bool {
        let id = address::node_id(to);
        let mut nodes = self.0.plans.iter().flat_map(|plan| &plan.nodes);
        nodes.any(|node| node.agent.is_some() && node.id == id)
    }

    /// The graph that was compiled.
    pub fn graph(&self) -> &Graph {
        &self.root().graph
    }

    /// The findings that did not keep the graph from compiling.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The ids of the nodes by topological layer: a node waits only for nodes of earlier layers.
    /// A loop stands for its whole region; see [`Self::layers_in`].
    pub fn layers(&self) -> Vec<Vec<&str>> {
        self.root().layers(ROOT)
    }

    /// The layers of one pass of the `loop` or `for_each` node with this id.
    pub fn layers_in(&self, id: &str) -> Option<Vec<Vec<&str>>> {
        let plan = self.root();
        Some(plan.layers(plan.nodes[plan.find(id)?].body?))
    }
}

impl Plan {
    /// The first trigger that starts on `on`, else the first manual one, else the first.
    pub fn default_trigger(&self, on: On) -> usize {
        let rank = |node: &&usize| {
            let node = &self.nodes[**node];
            let own = node.kind.get::<Trigger>().map(|trigger| trigger.on);
            (node.fields.disabled, own != Some(on), own != Some(On::Manual))
        };
        self.triggers.iter().min_by_key(rank).copied().unwrap_or_default()
    }

    /// The place of the node with this id.
    pub fn find(&self, id: &str) -> Option<usize> {
        self.nodes.iter().position(|node| node.id == id)
    }

    /// The name that the dedup keys of a node are stored under, within the run's flow.
    pub fn keys_name(&self, node: &NodePlan) -> Text {
        format!("{}{}", self.keys_scope, node.kind.keys_name().unwrap_or(&node.id)).into()
    }

    /// It holds also where an excerpt has cut the planner out.
    #[inline]
    pub fn has_planner(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| settings.planner.is_some())
    }

    /// The budget of its settings.
    #[inline]
    pub fn budget(&self) -> Option<&BudgetFields> {
        self.settings.as_ref()?.budget.as_ref()
    }

    fn layers(&self, region: usize) -> Vec<Vec<&str>> {
        let mut layers = BTreeMap::<_, Vec<_>>::new();
        for node in self.regions[region].nodes.iter().map(|node| &self.nodes[*node]) {
            layers.entry(node.layer).or_default().push(node.id.as_str());
        }
        layers.into_values().collect()
    }
}

impl std::fmt::Debug for Flow {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Flow").field("name", &self.graph().name()).finish_non_exhaustive()
    }
}

impl Compiled {
    /// The node's compiled form.
    #[inline]
    pub fn node(&self, node: NodeRef) -> &NodePlan {
        &self.plans[node.plan].nodes[node.node]
    }

    /// Whether a node of its graphs has an `undo`.
    pub fn has_undo(&self) -> bool {
        self.plans.iter().flat_map(|plan| &plan.nodes).any(|node| node.fields.undo.is_some())
    }

    /// What an item must fit that a person gives in place of the node's work. A sub-flow with one
    /// last node has the schema of that.
    pub fn stand_in_schema(&self, node: &NodePlan) -> Option<Schema> {
        let last_of_child = |node: &&NodePlan| {
            let mut ends = self.plans[node.child?].nodes.iter().filter(|it| it.output.is_some());
            ends.next().filter(|last| ends.next().is_none() && !last.fields.disabled)
        };
        // A stored flow can end in itself.
        let last =
            std::iter::successors(Some(node), last_of_child).take(self.plans.len()).last()?;
        // A planner emits a packet, and not its answer.
        last.kind.stand_in_schema(&self.contracts).filter(|_| !last.is_planner())
    }

    /// Fails unless `vocabulary` has each thing of a plugin that it uses, in the same version.
    pub fn check_plugins(&self, vocabulary: &Vocabulary) -> Result<(), PluginMismatch> {
        vocabulary.functions.check(&self.functions)?;
        let mut kinds = self.plugin_kinds.iter();
        kinds.try_for_each(|(name, version)| vocabulary.kinds.check_version(name, *version))
    }

    fn new(checked: Checked, limits: &Limits) -> Option<Self> {
        Self::build(checked, limits, None)
    }

    /// The nodes with the id `reads_all` are planned as if their bindings read all that they may.
    fn build(checked: Checked, limits: &Limits, reads_all: Option<&str>) -> Option<Self> {
        let Checked { flows, contracts, profiles, vocabulary } = checked;
        let plans = flows
            .iter()
            .all(|model| model.topology.is_sound())
            .then(|| build::plans(&flows, reads_all))??;
        let mut needs = Vec::new();
        for (plan, model) in flows.iter().enumerate() {
            for node in model.nodes.iter().filter(|node| model.topology.fed[node.index]) {
                let unmet = node.needs.iter().filter(|_| node.child.is_none());
                needs.extend(unmet.map(|need| (plan, node.id.clone(), need.clone())));
            }
        }
        let functions: Vec<_> = flows.iter().flat_map(Model::host_functions).collect();
        let kinds = plans.iter().flat_map(|plan| &plan.nodes).map(|node| node.info);
        Some(Self {
            plugin_kinds: kinds.filter_map(|info| Some((info.name, info.version?))).collect(),
            functions: vocabulary.functions.record(functions.iter()),
            vocabulary,
            has_loop_fields: plans.iter().flat_map(|it| &it.nodes).any(NodePlan::has_loop_fields),
            plans,
            contracts,
            profiles,
            limits: limits.clone(),
            warnings: Vec::new(),
            needs,
        })
    }
}

use super::{
    AgentPlan, Incoming, LINEAGE_BITS, NodePlan, Plan, Port, ROOT, RacePlan, Read, Region,
};
use flowgraph::Text;
use flowgraph::node::{BODY, DONE, MAIN, Name, OnError, Role};
use flowgraph_validate::analysis::{Input, Link, Model, NodeModel};
use std::collections::HashMap;

/// `None` only if a model has a fault, which validation would have reported.
pub(super) fn plans(models: &[Model], reads_all: Option<&str>) -> Option<Vec<Plan>> {
    let mut plans: Vec<Plan> = Vec::new();
    for model in models {
        let (scope, keys_scope) = scopes(model, &plans);
        let reads_all = reads_all.and_then(|id| model.find(id));
        let plan = Builder::new(model)?.finish(scope, keys_scope, reads_all);
        plans.push(plan.filter(|plan| !plan.triggers.is_empty())?);
    }
    Some(plans)
}

/// [`Plan::scope`] and [`Plan::keys_scope`]. `plans` has the graphs around `model`.
fn scopes(model: &Model, plans: &[Plan]) -> (Text, Text) {
    let Some(origin) = &model.origin else { return Default::default() };
    if let Some(id) = &origin.id {
        let scope = Text::from(format!("{id}/"));
        return (scope.clone(), scope);
    }
    let parent = &plans[origin.flow];
    let node = parent.nodes[origin.node].id.as_str();
    let scope = format!("{}{node}.", parent.scope);
    let keys_scope = format!("{}{}.", parent.keys_scope, model.graph.id().unwrap_or(node));
    (scope.into(), keys_scope.into())
}

struct Builder<'a> {
    model: &'a Model,
    nodes: Vec<NodePlan>,
    regions: Vec<Region>,
    slots: u32,
    trigger_slot: Option<u32>,
    /// Where a kept list of a region has been exported to.
    exported: HashMap<(usize, usize), usize>,
}

impl<'a> Builder<'a> {
    fn new(model: &'a Model) -> Option<Self> {
        let nodes = model.nodes.iter().map(|node| node_plan(node, model)).collect::<Option<_>>()?;
        let regions = vec![Region::default()];
        Some(Self { model, nodes, regions, slots: 0, trigger_slot: None, exported: HashMap::new() })
    }

    fn finish(mut self, scope: Text, keys_scope: Text, reads_all: Option<usize>) -> Option<Plan> {
        let (model, topology) = (self.model, &self.model.topology);
        let live = || model.nodes.iter().filter(|node| topology.live[node.index]);
        for node in live().filter(|node| node.is_loop()) {
            self.nodes[node.index].body = Some(self.regions.len());
            self.regions.push(Region::default());
        }
        for node in live() {
            let region = self.region(topology.region[node.index]);
            self.nodes[node.index].local = Some(self.regions[region].nodes.len());
            self.regions[region].nodes.push(node.index);
        }
        for link in &topology.links {
            self.connect(link)?;
        }
        for region in &mut self.regions {
            region.incoming =
                region.nodes.iter().map(|node| incoming(&self.nodes[*node])).collect();
        }
        for node in live() {
            let references = node.expressions.iter().flat_map(|it| it.references());
            self.resolve_reads(node, references.map(|(_, reference)| &reference.name));
            if reads_all == Some(node.index) {
                let names = model.readable_by(node.index);
                self.resolve_reads(node, names.iter().chain(&[Name::Items, Name::Trigger]));
            }
        }
        live().for_each(|node| self.link_catcher(node.index));
        let mut handoffs: Vec<_> = live().filter_map(|node| self.link_agent(node)).collect();
        let has_agents = live().any(|node| node.setup.is_some() || node.child.is_some());
        let pinned_handoffs = has_agents.then(|| self.slot());
        handoffs.extend(pinned_handoffs);
        for (node, after) in self.nodes.iter_mut().zip(model.after_planner()) {
            node.after_planner = after;
        }
        let output = live().filter_map(|node| self.output_of(node.index)).collect();
        let fields = model.fields.as_ref()?;
        Some(Plan {
            graph: model.graph.clone(),
            id: model.origin.as_ref().and_then(|origin| origin.id.clone()),
            scope,
            keys_scope,
            stubs: Default::default(),
            inputs: fields.inputs.0.clone(),
            settings: fields.settings.clone(),
            triggers: live()
                .filter(|node| node.has_role(Role::Start))
                .map(|node| node.index)
                .collect(),
            races: RacePlan::of(topology, &self.nodes),
            nodes: self.nodes,
            regions: self.regions,
            output,
            handoffs,
            pinned_handoffs,
            trigger_slot: self.trigger_slot,
            height: lineage_height(self.slots),
        })
    }

    fn region(&self, head: Option<usize>) -> usize {
        head.and_then(|head| self.nodes[head].body).unwrap_or(ROOT)
    }

    fn wire(&mut self, region: usize) -> usize {
        self.regions[region].wires.push(None);
        self.regions[region].wires.len() - 1
    }

    fn kept(&mut self, region: usize) -> usize {
        self.regions[region].kept += 1;
        self.regions[region].kept - 1
    }

    fn slot(&mut self) -> u32 {
        self.slots += 1;
        self.slots - 1
    }

    fn connect(&mut self, link: &Link) -> Option<()> {
        let topology = &self.model.topology;
        if !topology.live[link.from] {
            self.nodes[link.to].barred |= link.input == Input::After;
            return Some(());
        }
        let goal = if link.feedback { Some(link.to) } else { topology.region[link.to] };
        let mut head = topology.source_region(link);
        let mut wire = self.wire(self.region(head));
        self.nodes[link.from].ports[link.port?].wires.push(wire);
        while head != goal {
            let (inner, outer) = (self.region(head), topology.region[head?]);
            let next = self.wire(self.region(outer));
            self.regions[inner].exports.push((wire, next));
            (head, wire) = (outer, next);
        }
        let region = self.region(goal);
        if link.feedback {
            self.regions[region].feedback.push((wire, link.input));
        } else {
            self.regions[region].wires[wire] = Some((link.to, link.input));
            self.nodes[link.to].inputs.push((wire, link.input));
        }
        Some(())
    }

    /// Carries a kept list of `node`'s region outwards to the region of `goal`.
    fn export(&mut self, node: usize, mut kept: usize, goal: Option<usize>) -> usize {
        let topology = &self.model.topology;
        for head in topology.around(topology.region[node]).take_while(|head| Some(*head) != goal) {
            let inner = self.region(Some(head));
            kept = match self.exported.get(&(inner, kept)) {
                Some(known) => *known,
                None => {
                    let next = self.kept(self.region(topology.region[head]));
                    self.regions[inner].kept_exports.push((kept, next));
                    self.exported.insert((inner, kept), next);
                    next
                }
            };
        }
        kept
    }

    fn resolve_reads<'n>(&mut self, reader: &NodeModel, names: impl Iterator<Item = &'n Name>) {
        let model = self.model;
        for name in names {
            self.nodes[reader.index].reads_items |= *name == Name::Items;
            self.nodes[reader.index].reads_now |= *name == Name::Now;
            if *name == Name::Trigger && self.trigger_slot.is_none() {
                self.trigger_slot = Some(self.slot());
            }
            let source = name.node().and_then(|id| model.find(id));
            let Some(source) = source.filter(|source| model.topology.live[*source]) else {
                continue;
            };
            let id = &model.nodes[source].id;
            let mut read: Read =
                self.nodes[reader.index].reads.get(id).copied().unwrap_or_default();
            if matches!(name, Name::NodeItem(_)) {
                read.slot = self.slot_of(source, reader.index);
            } else {
                read.items = Some(self.items_of(source, reader.index));
            }
            self.nodes[reader.index].reads.insert(id.clone(), read);
        }
    }

    /// A loop that routes the errors of its body needs to know which of its items each one is about.
    fn link_catcher(&mut self, node: usize) {
        let topology = &self.model.topology;
        let on_error = |node: usize| self.nodes[node].fields.on_error;
        let catches = |head: &usize| matches!(on_error(*head), OnError::Route | OnError::Park);
        let catcher = topology.around(topology.region[node]).find(catches);
        let Some(head) = catcher.filter(|_| on_error(node) == OnError::Fail) else { return };
        if on_error(head) == OnError::Route {
            self.slot_of(head, node);
            self.items_of(head, node);
        }
        self.nodes[node].catcher = catcher;
    }

    fn conversation_of(&mut self, node: usize) -> Option<u32> {
        let slot = self.nodes[node].agent.as_ref()?.conversation.unwrap_or_else(|| self.slot());
        self.nodes[node].agent.as_mut()?.conversation = Some(slot);
        Some(slot)
    }

    /// Ties an agent to the one that it continues, and gives its slot if it hands off.
    fn link_agent(&mut self, node: &NodeModel) -> Option<u32> {
        let setup = node.setup.as_ref()?;
        let source = setup.continue_from.as_ref().and_then(|id| self.model.find(id));
        let continues = source.and_then(|source| self.conversation_of(source));
        let handoff = setup.hands_off.then(|| self.slot());
        let agent = self.nodes[node.index].agent.as_mut()?;
        (agent.continues, agent.handoff) = (continues, handoff);
        handoff
    }

    /// A loop has one slot for `body`, which is read inside it, and one for its other ports.
    fn slot_of(&mut self, source: usize, reader: usize) -> Option<u32> {
        let inside = source == reader || self.model.topology.encloses(source, reader);
        let ports = match self.nodes[source].body {
            Some(_) if inside => BODY..DONE,
            Some(_) => DONE..self.nodes[source].ports.len(),
            None => 0..self.nodes[source].ports.len(),
        };
        let known = self.nodes[source].ports.get(ports.start)?.slot;
        let slot = known.unwrap_or_else(|| self.slot());
        self.nodes[source].ports[ports].iter_mut().for_each(|port| port.slot = Some(slot));
        Some(slot)
    }

    fn items_of(&mut self, source: usize, reader: usize) -> (usize, usize) {
        let topology = &self.model.topology;
        let (head, kept) = if topology.encloses(source, reader) {
            let region = self.region(Some(source));
            let kept = self.regions[region].entry.unwrap_or_else(|| self.kept(region));
            self.regions[region].entry = Some(kept);
            (Some(source), kept)
        } else {
            let (own, common) = (topology.region[source], topology.common_region(source, reader));
            let kept = self.nodes[source].keep.unwrap_or_else(|| self.kept(self.region(own)));
            self.nodes[source].keep = Some(kept);
            (common, self.export(source, kept, common))
        };
        (topology.depth[reader] - head.map_or(0, |head| topology.depth[head] + 1), kept)
    }

    fn output_of(&mut self, node: usize) -> Option<usize> {
        let (topology, error) = (&self.model.topology, self.nodes[node].error);
        let counts = |link: &Link| !link.body && link.port != error;
        if topology.outgoing[node].iter().any(|link| counts(&topology.links[*link])) {
            return None;
        }
        let kept = self.kept(self.region(topology.region[node]));
        self.nodes[node].output = Some(kept);
        Some(self.export(node, kept, None))
    }
}

fn incoming(node: &NodePlan) -> Incoming {
    let after = node.inputs.iter().filter(|(_, input)| *input == Input::After).count();
    Incoming { all: node.inputs.len() as u32, after: after as u32, barred: node.barred }
}

fn node_plan(node: &NodeModel, model: &Model) -> Option<NodePlan> {
    let port = |name: &str| Port { name: name.into(), wires: Vec::new(), slot: None };
    let info = node.info?;
    Some(NodePlan {
        id: node.id.clone(),
        info,
        kind: node.kind.clone()?,
        fields: *node.fields.clone()?,
        within: model.topology.region[node.index],
        catcher: None,
        local: None,
        layer: *model.topology.layer.get(node.index)?,
        inputs: Vec::new(),
        barred: false,
        quorum: node.kind.as_ref()?.quorum().filter(|_| !node.is_disabled()),
        ports: node.outputs.as_ref()?.iter().map(|name| port(name)).collect(),
        steady: if info.is_loop() { Some(DONE) } else { info.has_main().then_some(MAIN) },
        error: node.port("error"),
        keep: None,
        output: None,
        body: None,
        child: node.child,
        reads: Default::default(),
        reads_items: false,
        reads_now: false,
        agent: node.setup.clone().map(|setup| {
            Box::new(AgentPlan { setup, conversation: None, handoff: None, continues: None })
        }),
        after_planner: false,
    })
}

/// The height of a lineage tree that has room for so many slots.
fn lineage_height(slots: u32) -> u32 {
    (u32::BITS - slots.saturating_sub(1).leading_zeros()).div_ceil(LINEAGE_BITS)
}

use crate::findings::Finding;
use crate::model::{Model, Origin};
use crate::report::{Checked, Footprint, Report};
use crate::rules::{RULES, tools_named_in};
use crate::shapes::{Inferred, infer};
use crate::trials::Trials;
use crate::{Context, Findings, Rule};
use flowgraph::capability::{Code, Connection, FlowResolver, Outage, ToolContract};
use flowgraph::node::{Contracts, Kinds, Need, Path, Segment};
use flowgraph::trigger::TriggerRegistry;
use flowgraph::{Diagnostic, Graph, Limits, Object, Profile, Text, Vocabulary};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

/// Checks graphs against what a host has.
#[derive(Clone, Default)]
pub struct Validator {
    pub(crate) vocabulary: Vocabulary,
    pub(crate) catalog: Option<BTreeMap<Text, ToolContract>>,
    /// The tools whose name a later one of the catalog has too.
    pub(crate) displaced: Vec<ToolContract>,
    pub(crate) outages: Vec<Outage>,
    /// The tools that the host would have if their toolkits were connected.
    pub(crate) unconnected: Vec<ToolContract>,
    pub(crate) resolver: Option<Arc<dyn FlowResolver>>,
    pub(crate) code: Option<Arc<dyn Code>>,
    pub(crate) connections: Vec<Connection>,
    /// `None` while nothing is known of the host's.
    pub(crate) profiles: Option<Object>,
    rules: Vec<Arc<dyn Rule>>,
    triggers: TriggerRegistry,
    pub(crate) is_for_any_host: bool,
    pub(crate) limits: Limits,
}

impl Validator {
    /// A validator with no catalog of tools, which says nothing about them.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the node kinds that flows can use, in place of the built-in ones.
    #[must_use]
    pub fn with_kinds(mut self, kinds: Kinds) -> Self {
        self.vocabulary.kinds = kinds;
        self
    }

    /// Sets the node kinds, and all else that plugins add to the language of flows.
    #[must_use]
    pub fn with_vocabulary(self, vocabulary: Vocabulary) -> Self {
        Self { vocabulary, ..self }
    }

    /// The node kinds that flows can use.
    pub fn kinds(&self) -> &Kinds {
        &self.vocabulary.kinds
    }

    /// The node kinds, and all else that plugins add to the language of flows.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.vocabulary
    }

    /// Sets the catalog of tools. A flow cannot use a name that is in it twice.
    #[must_use]
    pub fn with_catalog(self, contracts: impl IntoIterator<Item = ToolContract>) -> Self {
        let (mut catalog, mut displaced) = (BTreeMap::new(), Vec::new());
        for contract in contracts {
            displaced.extend(catalog.insert(Text::from(contract.name()), contract));
        }
        Self { catalog: Some(catalog), displaced, ..self }
    }

    /// Says which toolkits the catalog lacks only for the time being.
    #[must_use]
    pub fn with_outages(self, outages: Vec<Outage>) -> Self {
        Self { outages, ..self }
    }

    /// Sets the connections that the host has.
    #[must_use]
    pub fn with_connections(self, connections: impl IntoIterator<Item = Connection>) -> Self {
        Self { connections: connections.into_iter().collect(), ..self }
    }

    /// Adds a profile that agents can name.
    #[must_use]
    pub fn with_profile(mut self, name: impl Into<Text>, profile: Profile) -> Self {
        self.profiles.get_or_insert_default().insert(name, profile.as_object().clone());
        self
    }

    /// Adds a rule of the host's own.
    #[must_use]
    pub fn with_rule(mut self, rule: impl Rule + 'static) -> Self {
        self.rules.push(Arc::new(rule));
        self
    }

    /// Sets the sources and verifiers that triggers can name.
    #[must_use]
    pub fn with_triggers(self, triggers: TriggerRegistry) -> Self {
        Self { triggers, is_for_any_host: false, ..self }
    }

    /// The sources and verifiers that triggers can name.
    pub fn triggers(&self) -> &TriggerRegistry {
        &self.triggers
    }

    /// Lets the validator find and check the flows that `sub_workflow` nodes name.
    #[must_use]
    pub fn with_resolver(self, resolver: impl FlowResolver + 'static) -> Self {
        let resolver: Arc<dyn FlowResolver> = Arc::new(resolver);
        Self { resolver: Some(resolver), ..self }
    }

    /// Has the source of `code` nodes parsed, with [`Code::check_syntax`]. None of it is run.
    #[must_use]
    pub fn with_code(self, code: impl Code + 'static) -> Self {
        let code: Arc<dyn Code> = Arc::new(code);
        Self { code: Some(code), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Forgets the host's tools, profiles, trigger sources and verifiers, so that it finds only what is
    /// wrong on any host.
    #[must_use]
    pub fn without_catalog(self) -> Self {
        Self { catalog: None, profiles: None, is_for_any_host: true, ..self }
    }

    /// The tools of the catalog, by name.
    pub fn contracts(&self) -> impl Iterator<Item = &ToolContract> {
        self.catalog.iter().flat_map(BTreeMap::values)
    }

    /// The outage that keeps this tool or toolkit out of the catalog.
    pub fn outage_of(&self, name: &str) -> Option<&Outage> {
        self.outages.iter().find(|outage| outage.covers(name))
    }

    /// The tools and toolkits that a graph or its sub-flows name, and that the catalog lacks.
    pub fn missing_tools(&self, graph: &Graph) -> BTreeSet<Text> {
        let known = self.contracts().flat_map(|tool| [Some(tool.name()), tool.toolkit()]);
        let known: BTreeSet<_> = known.flatten().collect();
        let flows = self.parse(graph).flows;
        let named = flows.iter().flat_map(tools_named_in);
        named.filter(|name| !known.contains(name)).map(Text::from).collect()
    }

    /// The connections that the host has.
    pub fn connections(&self) -> &[Connection] {
        &self.connections
    }

    /// The host's profiles, with their names.
    pub fn profiles(&self) -> impl Iterator<Item = (&str, Profile)> {
        let all = self.profiles.iter().flat_map(Object::iter);
        all.filter_map(|(name, profile)| Some((name.as_str(), profile.try_into().ok()?)))
    }

    /// The limits.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The graph with its sub-flows, analysed but not checked.
    pub fn parse(&self, graph: &Graph) -> Checked {
        let mut flows = self.parse_all(graph);
        let profiles = self.equip(&mut flows);
        let vocabulary = self.vocabulary.clone();
        Checked { contracts: self.named_contracts(&flows), profiles, flows, vocabulary }
    }

    /// Finds every fault of a graph and of its sub-flows.
    pub fn validate(&self, graph: &Graph) -> Report {
        let mut report = self.find(graph);
        report.diagnostics = Trials::new(self, 1).vet(graph, &report);
        report
    }

    /// The report, with fixes that have not been tried.
    pub(crate) fn find(&self, graph: &Graph) -> Report {
        let (checked, mut footprint) = (self.parse(graph), Footprint::default());
        let flows = &checked.flows;
        let check = |(model, shapes): (&Model, &Inferred)| {
            let reads = model.reads();
            let context = Context { model, flows, reads: &reads, shapes, validator: self };
            let mut findings = Findings::default();
            for rule in RULES.iter().copied().chain(self.rules.iter().map(|rule| &**rule)) {
                rule.check(&context, &mut findings);
            }
            findings.place_reported(model);
            footprint.add(&context);
            findings
        };
        let mut found: Vec<_> = flows.iter().zip(&infer(flows, self)).map(check).collect();
        let mut diagnostics = Vec::new();
        // A sub-flow comes after the flow that names it, so each is complete before it moves up.
        for (index, flow) in flows.iter().enumerate().rev() {
            let mut own = std::mem::take(&mut found[index].all);
            own.sort_by_key(|finding| rank(finding.diagnostic.place()));
            match &flow.origin {
                Some(origin) => move_up(own, origin, flows, &mut found[origin.flow]),
                None => diagnostics.extend(own.into_iter().map(|finding| finding.finish(flow))),
            }
        }
        Report { diagnostics, footprint, checked }
    }

    /// The graph and every sub-flow that it reaches, a stored one only once.
    fn parse_all(&self, graph: &Graph) -> Vec<Model> {
        let mut flows = vec![Model::new(graph, None, &self.vocabulary, &self.limits)];
        let (mut stored, mut next) = (HashMap::<Text, Option<usize>>::new(), 0);
        while let Some(parent) = flows.get(next) {
            let depth = parent.origin.as_ref().map_or(0, |origin| origin.depth) + 1;
            let children: Vec<_> = parent.sub_flows().collect();
            for (node, need) in children.into_iter().filter(|_| depth <= self.limits.flow_depth()) {
                let mut add = |graph: &Graph, id| {
                    let origin = Origin { flow: next, node, id, depth };
                    flows.push(Model::new(graph, Some(origin), &self.vocabulary, &self.limits));
                    flows.len() - 1
                };
                let child = match need {
                    Need::Inline(graph) => Some(add(&graph, None)),
                    Need::Flow(id) => *stored.entry(id.clone()).or_insert_with(|| {
                        Some(add(&self.resolver.as_ref()?.resolve(&id)?, Some(id)))
                    }),
                    _ => None,
                };
                flows[next].nodes[node].child = child;
            }
            next += 1;
        }
        flows
    }

    fn named_contracts(&self, flows: &[Model]) -> Contracts {
        let mut contracts = Contracts::new();
        for need in flows.iter().flat_map(|flow| &flow.nodes).flat_map(|node| &node.needs) {
            if let Need::Tool { name, .. } = need
                && let Some(contract) = self.catalog.as_ref().and_then(|all| all.get(name))
            {
                contracts.entry(name.clone()).or_insert_with(|| contract.clone().into());
            }
        }
        contracts
    }
}

fn rank(place: &Path) -> (u8, usize) {
    match &place.0[..] {
        [Segment::Key(list), Segment::Index(index), ..] if *list == "nodes" => (1, *index),
        [Segment::Key(list), Segment::Index(index), ..] if *list == "edges" => (2, *index),
        _ => (0, 0),
    }
}

/// Reports the findings of a sub-flow on the node that runs it.
fn move_up(own: Vec<Finding>, origin: &Origin, flows: &[Model], parent: &mut Findings) {
    let (node, config) = (&flows[origin.flow].nodes[origin.node], Path::of("config"));
    let Some(id) = &origin.id else {
        let graph = config.join("graph");
        for Finding { diagnostic, edits } in own {
            let edits = edits.into_iter().map(|edit| edit.within(&node.place().concat(&graph)));
            parent.node(node, &graph.concat(diagnostic.place()), diagnostic).edit(edits);
        }
        return;
    };
    let mut errors =
        own.iter().map(|finding| &finding.diagnostic).filter(|finding| finding.is_error());
    if let Some(first) = errors.next() {
        let message =
            format!("the flow `{id}` has {} errors; the first is {first}", errors.count() + 1);
        let finding =
            Diagnostic::error("invalid_sub_flow", message).with_help("mend that flow first");
        parent.node(node, &config.join("flow"), finding);
    }
}

impl std::fmt::Debug for Validator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Validator").field("limits", &self.limits).finish_non_exhaustive()
    }
}

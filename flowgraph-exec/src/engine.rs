use crate::driver::{Capabilities, Run};
use crate::journal::Start;
use crate::machine::{Setup, admit, check_value, context_of};
use crate::plan::Plan;
use crate::plan::excerpt::{Excerpt, Range, cut};
use crate::remote::Executor;
use crate::{Flow, InvalidGraph, RunOptions, StartError};
use flowgraph::capability::{
    Approver, Artifacts, Claims, Clock, Code, Connection, FlowResolver, Http, Memory, Model, Tools,
};
use flowgraph::trigger::On;
use flowgraph::{
    ApprovalMode, Array, Graph, Limits, Object, Profile, Schedule, Text, Timestamp, Value,
};
use flowgraph_store::RunStore;
use flowgraph_validate::{Rule, Validator};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// What the host supplies to its flows. Clones are cheap.
#[derive(Clone, Default)]
pub struct Engine {
    pub(crate) capabilities: Arc<Capabilities>,
    pub(crate) store: Option<Arc<dyn RunStore>>,
    pub(crate) executor: Option<Arc<dyn Executor>>,
    resolver: Option<Arc<dyn FlowResolver>>,
    limits: Limits,
    /// Holds the host's rules and profiles.
    rules: Validator,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $method:ident($field:ident: $capability:ident);)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $method(mut self, $field: impl $capability + 'static) -> Self {
            Arc::make_mut(&mut self.capabilities).$field = Some(Arc::new($field));
            self
        }
    )*};
}

impl Engine {
    /// An engine with no capabilities, the system's clock and the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        /// Sets the model of `agent` nodes.
        with_model(model: Model);
        /// Sets what sends `http_request` nodes.
        with_http(http: Http);
        /// Sets what runs `code` nodes.
        with_code(code: Code);
        /// Sets the memory of `memory` nodes.
        with_memory(memory: Memory);
        /// Sets where `dedup` nodes keep their keys between runs.
        with_claims(claims: Claims);
        /// Sets where agents keep handoffs and long tool results.
        with_artifacts(artifacts: Artifacts);
        /// Sets who is asked. Without one, requests are answered through a run's handle.
        with_approver(approver: Approver);
        /// Replaces the system's clock.
        with_clock(clock: Clock);
    }

    /// Adds a tool, or a provider of several, to those that the engine has.
    #[must_use]
    pub fn with_tools(mut self, tools: impl Tools + 'static) -> Self {
        let toolbox = &mut Arc::make_mut(&mut self.capabilities).tools;
        *toolbox = Some(toolbox.take().unwrap_or_default().with(tools));
        self
    }

    /// Makes every run durable: it is journaled here, and can be [resumed](Self::resume).
    #[must_use]
    pub fn with_store(self, store: impl RunStore + 'static) -> Self {
        Self { store: Some(Arc::new(store)), ..self }
    }

    /// Has another system, such as Temporal, drive all new runs on its workers. A store then gets a
    /// copy of each, and the runs that began in the store go on here.
    #[must_use]
    pub fn with_executor(self, executor: impl Executor + 'static) -> Self {
        Self { executor: Some(Arc::new(executor)), ..self }
    }

    /// Keeps no runs, and asks no approver: for runs that nothing else is to know of.
    #[must_use]
    pub fn detached(mut self) -> Self {
        Arc::make_mut(&mut self.capabilities).approver = None;
        Self { store: None, executor: None, ..self }
    }

    /// Whether mocks stand in for the capabilities.
    pub fn is_mocked(&self) -> bool {
        #[cfg(feature = "mock")]
        return self.capabilities.mocks.is_some();
        #[cfg(not(feature = "mock"))]
        false
    }

    /// The time on the engine's clock.
    pub fn now(&self) -> Timestamp {
        self.capabilities.now()
    }

    /// Sets where `sub_workflow` nodes find the flows that they name.
    #[must_use]
    pub fn with_resolver(self, resolver: impl FlowResolver + 'static) -> Self {
        Self { resolver: Some(Arc::new(resolver)), ..self }
    }

    /// Adds a profile that agents can name. A run keeps the profiles that it started with.
    #[must_use]
    pub fn with_profile(self, name: impl Into<Text>, profile: Profile) -> Self {
        Self { rules: self.rules.with_profile(name, profile), ..self }
    }

    /// Says that the host has a connection that no capability lists, such as a webhook's.
    #[must_use]
    pub fn with_connection(self, connection: Connection) -> Self {
        let others = self.rules.connections().iter().filter(|own| **own != connection);
        let all: Vec<_> = others.chain([&connection]).cloned().collect();
        Self { rules: self.rules.with_connections(all), ..self }
    }

    /// Adds a rule that a graph must pass to compile.
    #[must_use]
    pub fn with_rule(self, rule: impl Rule + 'static) -> Self {
        Self { rules: self.rules.with_rule(rule), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Replaces every capability and the clock by mocks. The contracts of real tools still count.
    #[cfg(feature = "mock")]
    #[must_use]
    pub fn with_mocks(mut self, mocks: crate::mock::Mocks) -> Self {
        Arc::make_mut(&mut self.capabilities).mocks = Some(mocks);
        self
    }

    /// The mocks that it has been given.
    #[cfg(feature = "mock")]
    pub fn mocks(&self) -> Option<&crate::mock::Mocks> {
        self.capabilities.mocks.as_ref()
    }

    /// The same capabilities with no store, rules or pins, for a flow of the engine's own.
    pub(crate) fn bare(&self) -> Self {
        let engine = Self { capabilities: self.capabilities.clone(), ..Self::default() };
        #[cfg(feature = "mock")]
        if let Some(mocks) = &self.capabilities.mocks {
            return engine.with_mocks(mocks.clone().without_pins());
        }
        engine
    }

    /// A validator that knows this engine's tools, flows and limits.
    pub fn validator(&self) -> Validator {
        let connections = self.capabilities.tools.iter().flat_map(Tools::connections);
        let connections =
            connections.chain(self.capabilities.http.iter().flat_map(|http| http.connections()));
        let connections = connections.chain(self.rules.connections().iter().cloned());
        let validator =
            self.rules.clone().with_limits(self.limits.clone()).with_connections(connections);
        let validator = self.resolver.iter().cloned().fold(validator, Validator::with_resolver);
        self.capabilities.catalog().into_iter().fold(validator, Validator::with_catalog)
    }

    /// Checks a graph with its sub-flows and compiles it for any number of runs.
    pub fn compile(&self, graph: &Graph) -> Result<Flow, InvalidGraph> {
        Flow::compile(graph, &self.validator(), &self.limits)
    }

    /// Compiles a graph that passed validation when it was saved. No rule is applied again, so a
    /// rule that is new since then does not stop it. It fails only if no run could be made of it.
    pub fn compile_saved(&self, graph: &Graph) -> Result<Flow, InvalidGraph> {
        match Flow::unchecked(graph, &self.validator(), &self.limits) {
            Some(flow) => Ok(flow),
            None => self.compile(graph),
        }
    }

    /// Starts a run. Nothing happens until it is awaited.
    pub fn run(&self, flow: &Flow, mut options: RunOptions) -> Result<Run, StartError> {
        let items = options.items.take().unwrap_or_else(|| Array::from_iter([Object::new()]));
        let inner_pins = self.capabilities.pins();
        let nowhere = |id: &&Text| flow.0.plans.iter().all(|plan| plan.find(id).is_none());
        let unknown = options.pins.keys().find(|id| flow.root().find(id).is_none());
        if let Some(id) = unknown.or(inner_pins.keys().find(nowhere)) {
            return Err(StartError::UnknownNode(id.to_string()));
        }
        inner_pins
            .iter()
            .for_each(|(id, items)| _ = options.pins.entry(id.clone()).or_insert(items.clone()));
        let flow = match (&options.from, &options.to) {
            (None, None) => flow.clone(),
            _ => excerpt(flow, &items, &mut options)?,
        };
        let drive = options.drive;
        let setup = Setup { inner_pins, ..setup(&flow, items, options, &Object::new())? };
        self.check_needs(&flow, &setup)?;
        Ok(Run::new(
            Start { flow, setup, at: self.capabilities.now(), memo: Value::Null },
            self,
            drive,
        ))
    }

    /// Checks that the engine has every capability that a run of the flow can need.
    pub fn check_capabilities(&self, flow: &Flow) -> Result<(), StartError> {
        let pins = self.capabilities.pins();
        self.check_unpinned(flow, |_| &pins)
    }

    pub(crate) fn check_needs(&self, flow: &Flow, setup: &Setup) -> Result<(), StartError> {
        self.check_unpinned(flow, |plan| if plan == 0 { &setup.pins } else { &setup.inner_pins })
    }

    fn check_unpinned<'a>(
        &self,
        flow: &Flow,
        pins: impl Fn(usize) -> &'a crate::options::Pins,
    ) -> Result<(), StartError> {
        let needs = flow.0.needs.iter().filter(|(plan, node, _)| !pins(*plan).contains_key(node));
        let missing: Vec<_> =
            needs.filter_map(|(_, node, need)| self.capabilities.lack(node, need)).collect();
        if missing.is_empty() { Ok(()) } else { Err(StartError::MissingCapabilities(missing)) }
    }
}

fn excerpt(flow: &Flow, items: &Array, options: &mut RunOptions) -> Result<Flow, StartError> {
    let (compiled, range) =
        (&flow.0, Range { from: options.from.as_ref(), to: options.to.as_ref() });
    let checked = Validator::new().with_limits(compiled.limits.clone()).parse(flow.graph());
    let Excerpt { graph, stubs } = cut(&checked.flows[0], &range, items, &mut options.pins)?;
    let flows = compiled
        .plans
        .iter()
        .filter_map(|plan| Some((plan.id.as_ref()?.to_string(), plan.graph.clone())));
    let contracts = compiled.contracts.values().map(|tool| tool.contract.clone()).collect();
    // The stand-ins may take the excerpt past the limit that the graph itself has passed.
    let limits = compiled.limits.clone().with_nodes(compiled.limits.nodes() + stubs.len());
    let limits = limits.with_edges(usize::MAX).with_bindings_size(u64::MAX);
    Flow::restore(&graph, flows.collect(), (contracts, &compiled.profiles), &limits, stubs)
        .ok_or(StartError::EmptyRange)
}

pub(crate) fn trigger_of(plan: &Plan, options: &RunOptions) -> Result<usize, StartError> {
    let Some(id) = &options.trigger else { return Ok(plan.default_trigger(On::Manual)) };
    match plan.find(id) {
        Some(node) if plan.triggers.contains(&node) => Ok(node),
        Some(_) => Err(StartError::NotATrigger(id.to_string())),
        None => Err(StartError::UnknownNode(id.to_string())),
    }
}

/// `made` has values, which are not checked, for required inputs that the options do not give.
pub(crate) fn setup(
    flow: &Flow,
    items: Array,
    options: RunOptions,
    made: &Object,
) -> Result<Setup, StartError> {
    let (plan, trigger) = (flow.root(), trigger_of(flow.root(), &options)?);
    let items = options.pins.get(&plan.nodes[trigger].id).cloned().unwrap_or(items);
    let given = options.pins.values().flatten().chain([&options.request, &options.metadata]);
    given
        .map(|item| check_value(item, &flow.0.limits))
        .find(Result::is_err)
        .transpose()
        .map_err(StartError::InvalidInput)?;
    let own_limit =
        plan.settings.as_ref().and_then(|settings| settings.concurrency).map(|calls| calls.0);
    let own_schedule = plan.settings.as_ref().map(|settings| settings.schedule);
    let inputs = admit(plan, trigger, &items, (&options.inputs, made), &flow.0.limits)
        .and_then(|inputs| context_of(plan, &inputs, &flow.0.limits).map(|_| inputs));
    Ok(Setup {
        inputs: inputs.map_err(StartError::InvalidInput)?,
        budget: options.budget,
        run_id: options.run_id.unwrap_or_else(new_run_id),
        flow_id: options.flow_id,
        trigger,
        items,
        request: options.request,
        metadata: options.metadata,
        schedule: options.schedule.or(own_schedule).unwrap_or(Schedule::Eager),
        concurrency: options.concurrency.into_iter().chain(own_limit).min().unwrap_or(usize::MAX),
        floor: options.floor.unwrap_or(ApprovalMode::Auto),
        pins: options.pins,
        inner_pins: Default::default(),
        origin: None,
    })
}

/// The time, so that ids sort by age, and 64 bits from the standard library's random hash keys.
pub(crate) fn new_run_id() -> Text {
    format!("{:011x}{:016x}", Timestamp::now().as_micros() / 1000, RandomState::new().hash_one(0))
        .into()
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("limits", &self.limits).finish_non_exhaustive()
    }
}

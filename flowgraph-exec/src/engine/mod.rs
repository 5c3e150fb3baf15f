//! What the host supplies, and all that it can do with that.

mod completions;
mod fork;
mod history;
mod keys;
mod layers;
mod plugins;
mod remote;
mod replace;
mod requests;
mod resume;
mod runner;
mod scope;
mod set_aside;
mod snapshots;
mod start;
mod stored;
mod telemetry;
mod tools;

pub use fork::{Forecast, Fork};
pub use history::{History, Step};
pub use keys::KeysToRelease;
pub use requests::{RequestRecord, RequestStatus};
pub use runner::{Runner, RunnerEvent};
#[cfg(feature = "mock")]
pub(crate) use start::{setup, trigger_of};

use crate::calls::Capabilities;
use crate::remote::Executor;
use crate::run::Commons;
use flowgraph::capability::{
    Approver, Artifacts, Claims, Clock, Code, Connection, FlowResolver, Http, Memory, Model, Tools,
};
use flowgraph::trigger::TriggerRegistry;
use flowgraph::{Graph, Limits, Profile, Scope, Text, Timestamp};
use flowgraph_machine::plan::{Flow, InvalidGraph};
use flowgraph_store::RunStore;
use flowgraph_validate::{Rule, Validator};
use std::sync::Arc;
use std::time::Duration;

/// What the host supplies to its flows. Clones are cheap.
#[derive(Clone, Default)]
pub struct Engine {
    pub(crate) capabilities: Arc<Capabilities>,
    pub(crate) store: Option<Arc<dyn RunStore>>,
    pub(crate) executor: Option<Arc<dyn Executor>>,
    resolver: Option<Arc<dyn FlowResolver>>,
    scope: Scope,
    limits: Limits,
    /// Holds the host's rules and profiles.
    rules: Validator,
    commons: Arc<Commons>,
    store_patience: Option<Duration>,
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
        /// Sets where tools keep bytes, and agents their handoffs and long tool results.
        with_artifacts(artifacts: Artifacts);
        /// Sets who is asked. Without one, requests are answered through a run's handle.
        with_approver(approver: Approver);
        /// Replaces the system's clock.
        with_clock(clock: Clock);
    }

    /// Adds a tool, or a provider of several, to those that the engine has. A flow cannot use a name
    /// that two tools have: that is the error `ambiguous_tool`.
    #[must_use]
    pub fn with_tools(mut self, tools: impl Tools + 'static) -> Self {
        let toolbox = &mut Arc::make_mut(&mut self.capabilities).tools;
        *toolbox = Some(toolbox.take().unwrap_or_default().with(tools));
        self
    }

    /// Makes every run durable: it is journaled here, and can be [resumed](Self::resume).
    /// The store of a [scope](Self::scoped) makes this the engine of that scope.
    #[must_use]
    pub fn with_store(self, store: impl RunStore + 'static) -> Self {
        self.with_store_in_scope(Arc::new(store))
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
        self.capabilities.mocks.is_some()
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

    /// Sets the sources and verifiers that triggers can name. Only a Flows service runs them.
    #[must_use]
    pub fn with_triggers(self, triggers: TriggerRegistry) -> Self {
        Self { rules: self.rules.with_triggers(triggers), ..self }
    }

    /// The sources and verifiers that triggers can name.
    pub fn triggers(&self) -> &TriggerRegistry {
        self.rules.triggers()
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

    /// Bounds the bytes that the runs of this engine and of its clones hold together. Past it, a
    /// large run that grows fails with `memory_limit`. By default it is twice the `run_size` limit.
    #[must_use]
    pub fn with_memory_limit(mut self, bytes: u64) -> Self {
        Arc::make_mut(&mut self.capabilities).memory_pool.limit = Some(bytes);
        self
    }

    /// Counts its runs together with those of another engine, under that one's
    /// [memory limit](Self::with_memory_limit).
    #[must_use]
    pub fn sharing_memory_limit_with(mut self, other: &Self) -> Self {
        Arc::make_mut(&mut self.capabilities).memory_pool = other.capabilities.memory_pool.clone();
        self
    }

    /// The bytes that its runs hold. A run of less than 16 KiB does not count.
    pub fn memory_held(&self) -> u64 {
        self.capabilities.memory_pool.held()
    }

    /// Whether its runs hold more than half of its memory limit. A host then starts no more of them.
    pub fn is_short_of_memory(&self) -> bool {
        self.memory_held() > self.capabilities.memory_pool.limit(self.limits.run_size()) / 2
    }

    /// Sets how long a run keeps its results and waits while its store fails. It then gives up with
    /// `store_failed`. By default that is 15 minutes.
    #[must_use]
    pub fn with_store_patience(self, patience: Duration) -> Self {
        Self { store_patience: Some(patience), ..self }
    }

    /// Whether a run is waiting for its store to work again.
    pub fn is_waiting_for_store(&self) -> bool {
        self.commons.has_outage()
    }

    /// The same capabilities with no store, rules or pins, for a flow of the engine's own.
    pub(crate) fn bare(&self) -> Self {
        let mocks = self.capabilities.mocks.as_ref().map(|mocks| mocks.for_own_flow());
        let capabilities = Capabilities { mocks, ..Capabilities::clone(&self.capabilities) };
        Self { capabilities: Arc::new(capabilities), scope: self.scope.clone(), ..Self::default() }
    }

    /// A validator that knows this engine's kinds, tools, flows and limits.
    pub fn validator(&self) -> Validator {
        let connections = self.capabilities.tools.iter().flat_map(Tools::connections);
        let connections =
            connections.chain(self.capabilities.http.iter().flat_map(|http| http.connections()));
        let connections = connections.chain(self.rules.connections().iter().cloned());
        let validator =
            self.rules.clone().with_limits(self.limits.clone()).with_connections(connections);
        let validator = validator.with_vocabulary(self.vocabulary().clone());
        let validator = self.resolver.iter().cloned().fold(validator, Validator::with_resolver);
        let validator =
            self.capabilities.code.iter().cloned().fold(validator, Validator::with_code);
        // They are read before the catalog, so that a toolkit that comes back is in one of the two.
        let validator = validator.with_outages(self.capabilities.outages());
        let validator =
            self.capabilities.catalog().into_iter().fold(validator, Validator::with_catalog);
        validator.with_connectable_tools(self.capabilities.connectable.iter().cloned())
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
}

impl std::fmt::Debug for Engine {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Engine").field("limits", &self.limits).finish_non_exhaustive()
    }
}

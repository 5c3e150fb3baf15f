//! What the engine and its drivers know of mocks.

use super::Capabilities;
use flowgraph::capability::ToolContract;
use flowgraph::node::Need;
use flowgraph::{Text, Timestamp, Value};
use flowgraph_machine::machine::Machine;
use flowgraph_machine::plan::{Flow, Pins, StartError};
use flowgraph_machine::report::{Outcome, TestFacts};
use flowgraph_session::session::Simulation;
use std::any::Any;
use std::sync::Arc;

/// Stands in for the capabilities. Only the feature `mock` has such a thing.
pub(crate) trait StandIns: Any + Send + Sync {
    /// The tools that it adds to the host's.
    fn catalog(&self) -> Option<&[ToolContract]>;

    fn pins(&self) -> &Pins;

    /// The same for a flow of the engine's own: with no pins, and with names that it does not have.
    fn for_own_flow(&self) -> Arc<dyn StandIns>;

    /// Checks it against the flow of a new run. `catalog` has the names of the host's tools.
    fn check(&self, flow: &Flow, catalog: &[Text]) -> Result<(), StartError>;

    /// Whether a run needs no real capability for this.
    fn covers(&self, need: &Need) -> bool;

    /// For one run. Its clock starts at `now`, unless it has a time of its own.
    fn simulation(&self, now: Timestamp, runs_javascript: bool) -> Simulation;

    /// What another process needs to simulate a run that has started.
    fn pack(&self, runs_javascript: bool) -> Value;
}

impl Capabilities {
    /// What takes the place of the world in a run that starts or goes on now, if there are mocks.
    pub(crate) fn simulation(&self) -> Option<Simulation> {
        self.mocks.as_ref().map(|mocks| mocks.simulation(self.now(), self.runs_javascript()))
    }

    /// Null if there are no mocks.
    pub(crate) fn packed_mocks(&self) -> Value {
        self.mocks.as_ref().map(|mocks| mocks.pack(self.runs_javascript())).unwrap_or_default()
    }

    pub(crate) fn validate_mocks(&self, flow: &Flow) -> Result<(), StartError> {
        self.mocks.as_ref().map_or(Ok(()), |mocks| mocks.check(flow, &self.tool_names()))
    }

    /// Gives an outcome what `Expect` needs, unless its run has neither mocks nor a trace.
    pub(crate) fn add_test_facts(
        &self,
        outcome: &mut Outcome,
        machine: &Machine,
        simulation: Option<&Simulation>,
    ) {
        if cfg!(feature = "mock") && (simulation.is_some() || !outcome.trace().nodes().is_empty()) {
            let catalog = self.tool_names();
            let script = simulation.map(|it| it.faults(machine, &catalog)).unwrap_or_default();
            outcome.set_test_facts(TestFacts { flow: machine.flow().clone(), catalog, script });
        }
    }

    fn runs_javascript(&self) -> bool {
        self.code.as_ref().is_some_and(|code| code.supports("javascript"))
    }

    fn tool_names(&self) -> Vec<Text> {
        self.catalog().iter().flatten().map(|tool| tool.name().into()).collect()
    }
}

//! The kind that is being checked, in a flow of its own.

use super::{Checked, broken};
use crate::engine::Engine;
use crate::options::RunOptions;
use flowgraph::node::{KindInfo, Ports};
use flowgraph::{Graph, GraphBuilder, Node, Object, Value};
use flowgraph_machine::plan::Flow;
use flowgraph_machine::report::Outcome;

/// The id of its node.
pub(super) const NODE: &str = "checked";

const VALIDATES: &str = "its example validates";

pub(super) struct Subject {
    pub(super) engine: Engine,
    pub(super) info: &'static KindInfo,
    pub(super) example: Value,
    /// With the example as its config.
    pub(super) flow: Flow,
    /// The items, as the kind works on them: one by one, or all at once.
    pub(super) units: Vec<Vec<Value>>,
}

fn graph(kind: &str, config: &Value) -> GraphBuilder {
    let start = Graph::builder().id("conformance").node(Node::new("start", "trigger"));
    start.then(Node::new(NODE, kind).with_field("config", config))
}

/// By port, the items that the node has emitted.
pub(super) fn emitted(outcome: &Outcome) -> Object {
    outcome.trace().node(NODE).map(|node| node.ports().clone()).unwrap_or_default()
}

impl Subject {
    pub(super) fn new(engine: &Engine, name: &str, items: Vec<Value>) -> Checked<Self> {
        let lacking = || broken("the engine has it", format!("there is no node kind `{name}`"));
        let info = engine.kinds().get(name).ok_or_else(lacking)?;
        if items.is_empty() {
            return Err(broken("it is checked with an item", "none was given"));
        }
        let example: Value = info.example.parse().map_err(|error| broken(VALIDATES, error))?;
        let flow = engine.compile(&graph(name, &example).build());
        let units = match info.whole_list {
            true => vec![items],
            false => items.into_iter().map(|item| vec![item]).collect(),
        };
        let flow = flow.map_err(|error| broken(VALIDATES, error))?;
        Ok(Self { engine: engine.clone().detached(), info, example, flow, units })
    }

    pub(super) fn is_pure(&self) -> bool {
        self.flow.tables().needs.is_empty()
    }

    pub(super) fn ports(&self, config: &Value) -> Ports {
        (self.info.outputs)(config).unwrap_or_default()
    }

    pub(super) fn graph(&self, config: &Value) -> GraphBuilder {
        graph(self.info.name, config)
    }

    pub(super) fn compile(&self, graph: GraphBuilder) -> Checked<Flow> {
        self.engine.compile(&graph.build()).map_err(|error| broken(VALIDATES, error))
    }

    pub(super) async fn run(
        &self,
        engine: &Engine,
        flow: &Flow,
        items: &[Value],
    ) -> Checked<Outcome> {
        let run = engine.run(flow, RunOptions::new().items(items).trace(true));
        Ok(run.map_err(|error| broken("the engine has all that it needs", error))?.await)
    }
}

//! A graph with the saved flows that it runs.

use crate::policy::Standing;
use crate::{Flows, FlowsError};
use flowgraph::{Graph, Text, Value};
use flowgraph_exec::Engine;
use flowgraph_store::{SavedFlow, StoreError};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};

/// It is read once, so that what is checked, shown to a person and run is the same.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Family {
    pub(crate) graph: Graph,
    pub(crate) sub_flows: BTreeMap<String, Graph>,
    /// By flow, the mark of its last save by an agent.
    pub(crate) agent_saves: BTreeMap<Text, Text>,
    /// Whether a person has let these very saves write unasked.
    pub(crate) waived: bool,
}

impl Family {
    pub(crate) fn engine(&self, engine: &Engine) -> Engine {
        engine.clone().with_resolver(HashMap::from_iter(self.sub_flows.clone()))
    }
}

/// The ids of the saved flows that a graph names, inside its inline sub-flows too.
pub(crate) fn named_flows(graph: &Graph) -> Vec<Text> {
    let (mut ids, mut graphs) = (Vec::new(), vec![Value::from(graph.clone())]);
    while let Some(graph) = graphs.pop() {
        for node in graph["nodes"].elements().iter().filter(|node| node["kind"] == "sub_workflow") {
            ids.extend(node["config"]["flow"].as_text().cloned());
            graphs.extend(node["config"].get("graph").cloned());
        }
    }
    ids
}

impl Flows {
    /// Where a sub-flow names `own`, it gets `graph` and not what is saved under that id.
    pub(crate) async fn family(
        &self,
        own: Option<&str>,
        graph: &Graph,
    ) -> Result<Family, FlowsError> {
        let (sub_flows, agent_saves) = Default::default();
        let mut family = Family { graph: graph.clone(), sub_flows, agent_saves, waived: false };
        let (mut wanted, mut seen) = (named_flows(graph), HashSet::new());
        while let Some(id) = wanted.pop() {
            if !seen.insert(id.clone()) {
                continue;
            } else if own == Some(&id) {
                family.sub_flows.insert(id.to_string(), graph.clone());
                continue;
            }
            match self.store.flow(&id).await {
                Ok(flow) => {
                    wanted.extend(named_flows(&flow.graph));
                    family.note(&flow);
                    family.sub_flows.insert(id.to_string(), flow.graph);
                }
                // The validator reports it.
                Err(StoreError::NotFound(_)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(family)
    }

    pub(crate) async fn family_of(&self, flow: &SavedFlow) -> Result<Family, FlowsError> {
        let mut family = self.family(Some(&flow.id), &flow.graph).await?;
        family.note(flow);
        family.waived = !flow.require_approval && Standing::of(flow).covers(&family.agent_saves);
        Ok(family)
    }
}

impl Family {
    fn note(&mut self, flow: &SavedFlow) {
        self.agent_saves.extend(Standing::of(flow).agent_save.map(|mark| (flow.id.clone(), mark)));
    }
}

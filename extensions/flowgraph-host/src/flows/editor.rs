//! Who acts: a person or an agent.

use crate::{Flows, FlowsError};
use flowgraph::{Graph, Text, Value};
use flowgraph_store::{SavedFlow, StoreError};

/// Histories put this before an agent's name.
pub(crate) const AGENT_PREFIX: &str = "agent:";

/// What an agent may do, and a [`Person`](crate::Person) may too. An agent never changes a flow that
/// is live, enables one, lowers its approval floor, answers a request or starts a run.
#[derive(Clone, Debug)]
pub struct Author {
    pub(crate) flows: Flows,
    pub(crate) name: Text,
    pub(crate) is_person: bool,
}

impl Author {
    pub(crate) fn new(flows: &Flows, name: Text, is_person: bool) -> Self {
        Self { flows: flows.clone(), name, is_person }
    }

    /// The write that follows names the same version, so what is decided on this flow still holds.
    pub(crate) async fn at_version(
        &self,
        id: &str,
        expected: u64,
    ) -> Result<SavedFlow, FlowsError> {
        let flow = self.flows.flow(id).await?;
        if flow.version != expected {
            return Err(StoreError::FlowConflict(flow.into()).into());
        }
        Ok(flow)
    }

    /// What is stored must load from a file too.
    pub(crate) fn check_size(&self, graph: &Graph) -> Result<(), FlowsError> {
        let most = self.flows.engine.validator().limits().document_size();
        if Value::from(graph.clone()).size() > most {
            let advice = "split the flow, or raise the `document_size` limit";
            return Err(FlowsError::Invalid(format!("the graph is larger than {most}; {advice}")));
        }
        Graph::try_from(Value::from(graph.clone()))
            .map(drop)
            .map_err(|error| FlowsError::Invalid(error.to_string()))
    }
}

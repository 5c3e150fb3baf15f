use crate::family::Family;
use crate::{Flows, FlowsError};
use flowgraph::{Graph, Text};

/// Where a graph is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// In the saved flow with this id.
    Flow(Text),
    /// In the draft with this id.
    Draft(Text),
    /// Here.
    Graph(Graph),
}

impl Flows {
    /// The graph with the sub-flows that it has now.
    pub(crate) async fn load(&self, source: &Source) -> Result<Family, FlowsError> {
        match source {
            Source::Flow(id) => self.family_of(&self.flow(id).await?).await,
            Source::Draft(id) => {
                let draft = self.draft(id).await?;
                self.family(draft.flow.as_deref(), &draft.graph).await
            }
            Source::Graph(graph) => self.family(None, graph).await,
        }
    }
}

use crate::diagram::Diagram;
use flowgraph::Graph;
use flowgraph::node::Kinds;

/// What became of a node in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum State {
    /// It ran to its end.
    Completed,
    /// The run went another way.
    Skipped,
    /// It ended in an error.
    Failed,
    /// It waits for an answer or a time.
    Waiting,
    /// The run has not reached it.
    NotRun,
}

/// A picture of a graph. It uses the nodes' positions if all have one, and lays them out otherwise.
#[derive(Clone, Debug)]
pub struct Drawing {
    name: Option<String>,
    diagram: Diagram,
    states: Vec<Option<State>>,
}

impl Drawing {
    /// A picture in which no node has a state.
    pub fn new(graph: &Graph) -> Self {
        let diagram = Diagram::new(graph);
        Self {
            name: graph.name().map(Into::into),
            states: vec![None; diagram.nodes.len()],
            diagram,
        }
    }

    /// Draws a plugin's kinds as the built-in ones are drawn: one that chooses a port, as a test.
    #[must_use]
    pub fn with_kinds(mut self, kinds: &Kinds) -> Self {
        self.diagram.set_figures(kinds);
        self
    }

    /// The [Mermaid flowchart](crate::mermaid()), which shows no states.
    pub fn to_mermaid(&self) -> String {
        crate::mermaid::chart(&self.diagram)
    }

    /// Colours a node and writes its state on it. An id that no node has changes nothing.
    #[must_use]
    pub fn with_state(mut self, node_id: impl AsRef<str>, state: State) -> Self {
        if let Some(node) = self.diagram.find(node_id.as_ref()) {
            self.states[node] = Some(state);
        }
        self
    }

    /// A self-contained SVG document that suits light and dark pages.
    pub fn to_svg(&self) -> String {
        crate::svg::document(self.name.as_deref().unwrap_or("Flow"), &self.diagram, &self.states)
    }
}

use crate::model::Model;
use flowgraph::Diagnostic;
use flowgraph::internal::Contracts;

/// All that was found in a graph.
#[derive(Debug)]
pub struct Report {
    pub(crate) diagnostics: Vec<Diagnostic>,
    pub(crate) checked: Checked,
}

/// A graph and its sub-flows, parsed and analysed.
#[derive(Debug)]
pub struct Checked {
    /// The graph itself comes first.
    pub flows: Vec<Model>,
    /// The contracts of the tools that they name.
    pub contracts: Contracts,
}

impl Report {
    /// The findings: those about the graph as a whole, then by node, then by edge, in file order.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// Whether a finding keeps the flow from running.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    #[doc(hidden)]
    pub fn into_parts(self) -> (Checked, Vec<Diagnostic>) {
        (self.checked, self.diagnostics)
    }
}

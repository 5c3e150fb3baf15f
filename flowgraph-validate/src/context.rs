use crate::model::{EdgeModel, Model, NodeModel};
use crate::validator::Validator;
use flowgraph::Diagnostic;
use flowgraph::internal::{Path, nearest};

/// What a rule sees: one graph, which may be a sub-flow, and what the host has.
pub(crate) struct Context<'a> {
    pub(crate) model: &'a Model,
    pub(crate) flows: &'a [Model],
    pub(crate) validator: &'a Validator,
}

/// Where a rule reports.
#[derive(Default)]
pub(crate) struct Findings(pub(crate) Vec<Diagnostic>);

impl Findings {
    /// Reports on a field of the graph itself.
    pub(crate) fn graph(&mut self, path: Path, finding: Diagnostic) {
        let finding =
            if path.0.is_empty() { finding } else { finding.with_field(path.to_string()) };
        self.0.push(finding.with_place(path));
    }

    /// Reports on a node, or on the field `path` of it.
    pub(crate) fn node(&mut self, node: &NodeModel, path: &Path, finding: Diagnostic) {
        let place = Path::of("nodes").join(node.index).concat(path);
        if node.id.is_empty() {
            return self.graph(place, finding);
        }
        let finding =
            if path.0.is_empty() { finding } else { finding.with_field(path.to_string()) };
        self.0.push(finding.with_node(&node.id).with_place(place));
    }

    /// Reports on a field of an edge. The finding also names the node, if given one.
    pub(crate) fn edge(&mut self, edge: &EdgeModel, path: &Path, finding: Diagnostic) {
        self.graph(Path::of("edges").join(edge.index).concat(path), finding);
    }
}

/// The help for a misspelt name: the nearest match, or else `otherwise`.
pub(crate) fn suggest<'a>(
    word: &str,
    names: impl IntoIterator<Item = &'a str>,
    otherwise: impl FnOnce() -> String,
) -> String {
    nearest(word, names).map_or_else(otherwise, did_you_mean)
}

pub(crate) fn did_you_mean(name: &str) -> String {
    format!("did you mean `{name}`?")
}

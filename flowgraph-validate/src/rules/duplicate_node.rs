use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes = &[("duplicate_node", "error", "Two nodes have one id")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    if context.model.has_unique_ids() {
        return;
    }
    for node in &context.model.nodes {
        if context.model.find(&node.id).is_some_and(|first| first != node.index) {
            let finding =
                Diagnostic::error("duplicate_node", format!("two nodes have the id `{}`", node.id));
            findings.node(node, &Path::of("id"), finding.with_help("give each node its own id"));
        }
    }
}

use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;
use std::collections::HashSet;

pub(super) const CODES: Codes =
    &[("unrouted_error", "warning", "`on_error` is `route`, and no edge leaves `error`")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let used: HashSet<_> =
        context.model.edges.iter().filter_map(|edge| edge.from.zip(edge.port)).collect();
    for node in context.model.nodes.iter().filter(|node| node.value["on_error"] == "route") {
        if node.port("error").is_some_and(|port| !used.contains(&(node.index, port))) {
            let finding = Diagnostic::warning(
                "unrouted_error",
                "no edge leaves `error`, so items that fail vanish",
            );
            findings.node(
                node,
                &Path::of("on_error"),
                finding.with_help("add one, or use `fail` or `continue`"),
            );
        }
    }
}

use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes =
    &[("unreachable", "warning", "No items lead from a trigger to a node")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let (model, topology) = (context.model, &context.model.topology);
    if !topology.live.contains(&true) {
        return;
    }
    let doubtful = model.behind_broken_edges();
    for node in model.nodes.iter().filter(|node| model.find(&node.id) == Some(node.index)) {
        if !topology.fed[node.index] && !doubtful[node.index] {
            let help = match topology.live[node.index] {
                true => "an `after` edge carries no items; add an edge to `main`",
                false => "connect it or remove it",
            };
            let message =
                format!("no items lead from a trigger to `{}`, so it never runs", node.id);
            findings.node(
                node,
                &Path::default(),
                Diagnostic::warning("unreachable", message).with_help(help),
            );
        }
    }
}

//! An `undo` needs one write of its own node to undo.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Need, Path, Role};

pub(super) const CODES: Codes = &[(
    "nothing_to_undo",
    "error or warning",
    "A node has `undo`, and makes no call that could be undone. A warning if it only reads",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let nodes = context.model.nodes.iter();
    for node in nodes.filter(|node| !node.value["undo"].is_null() && !node.is_disabled()) {
        let Some((kind, info)) = node.kind.as_ref().zip(node.info) else { continue };
        let mut calls = kind.needs();
        calls.retain(is_undoable);
        let finding = if info.role != Role::Plain || calls.is_empty() {
            let message = format!("`undo` has no meaning on a node of the kind `{}`", info.name);
            Diagnostic::error("nothing_to_undo", message)
        } else if !calls.iter().any(|need| context.writes(need)) {
            Diagnostic::warning("nothing_to_undo", "`undo` has no effect here: the node only reads")
        } else {
            continue;
        };
        let help = "put it on the `tool_call` or `http_request` that writes";
        findings.node(node, &Path::of("undo"), finding.with_help(help));
    }
}

fn is_undoable(need: &Need) -> bool {
    !matches!(
        need,
        Need::Model(_) | Need::Artifacts | Need::Claims | Need::Flow(_) | Need::Inline(_)
    )
}

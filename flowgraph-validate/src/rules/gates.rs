//! A node without `main` decides where items go, so nothing may let items past it undecided.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes = &[(
    "invalid_field",
    "error",
    "A kind without `main` is `disabled` or has `on_error: continue`",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in &context.model.nodes {
        let Some(kind) = node.info.filter(|info| !info.has_main()).map(|info| info.name) else {
            continue;
        };
        if node.is_disabled() {
            let message = format!("`{kind}` has no port `main`, so it cannot be disabled");
            let finding = Diagnostic::error("invalid_field", message);
            findings.node(
                node,
                &Path::of("disabled"),
                finding.with_help("remove the node instead"),
            );
        }
        if node.value["on_error"] == "continue" {
            let message = format!("`{kind}` has no port `main`, so it cannot continue on an error");
            let finding = Diagnostic::error("invalid_field", message);
            findings.node(node, &Path::of("on_error"), finding.with_help("use `route` or `fail`"));
        }
    }
}

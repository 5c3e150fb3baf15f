use super::Codes;
use crate::edit::Edit;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes = &[(
    "timeout_without_call",
    "warning",
    "An `approval` or a `wait` has a `timeout`, which limits only calls",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let waits = context.model.nodes.iter().filter(|node| node.info.is_some_and(|info| info.waits));
    for node in waits.filter(|node| !node.value["timeout"].is_null()) {
        let (timeout, deadline) = (Path::of("timeout"), Path::of("config").join("deadline"));
        let finding = Diagnostic::warning(
            "timeout_without_call",
            "`timeout` limits calls, so this node waits regardless",
        )
        .with_help("did you mean `config.deadline`?");
        findings
            .node(node, &timeout, finding)
            .edit([Edit::Move(timeout.clone(), deadline).within(&node.place())]);
    }
}

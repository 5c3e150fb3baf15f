//! A key that is set, and that the default of another key makes pointless.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes = &[(
    "surprising_default",
    "warning",
    "A request has a `body` and no `method`, or a `stop` a `message` and no `status`",
)];

/// The kind, the key that is set, the key that is left out, what that leads to, and what to do.
const PAIRS: [(&str, &str, &str, &str, &str); 2] = [
    (
        "http_request",
        "body",
        "method",
        "the request is a GET, also with a `body`",
        "set `method`, as to `POST`",
    ),
    (
        "stop",
        "message",
        "status",
        "the run completes, and `message` is not used",
        "set `status: failed` to end it with this error",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| node.kind.is_some()) {
        for (kind, set, absent, effect, help) in PAIRS {
            if node.is(kind)
                && !node.value["config"][set].is_null()
                && node.value["config"][absent].is_null()
            {
                let finding = Diagnostic::warning(
                    "surprising_default",
                    format!("with no `{absent}`, {effect}"),
                );
                findings.node(node, &Path::of("config").join(set), finding.with_help(help));
            }
        }
    }
}

//! A webhook that can set off a call is open to all only if its flow says so.

use super::Codes;
use crate::model::NodeModel;
use crate::report::makes_calls;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Role};

pub(super) const CODES: Codes =
    &[("missing_auth", "error", "The flow makes a call, and its webhook does not state `auth`")];

fn lacks_auth(node: &NodeModel) -> bool {
    let config = &node.value["config"];
    // A config that did not load, as with a misspelt `auth`, has a finding of its own.
    let is_trigger = node.has_role(Role::Start) && node.kind.is_some() && node.flaws.is_empty();
    is_trigger && !node.is_disabled() && config["on"] == "webhook" && config["auth"].is_null()
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    // A sub-flow is started by its parent, and never by its webhook.
    if context.is_sub_flow() {
        return;
    }
    let open: Vec<_> = context.model.nodes.iter().filter(|node| lacks_auth(node)).collect();
    if open.is_empty() || !makes_calls(context.flows) {
        return;
    }
    for node in open {
        let message = "the flow makes calls, and anyone who can reach its webhook could start it";
        // There is no fix, since only a person can say who may call.
        let help = "set `auth` to `bearer`, `github` or `slack`, with a `connection`; \
            or to `none` if it is meant to be open";
        let finding = Diagnostic::error("missing_auth", message).with_help(help);
        findings.node(node, &Path::of("config").join("auth"), finding);
    }
}

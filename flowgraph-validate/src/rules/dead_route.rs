//! The ports `timeout` and `rejected` get items only under a certain config.

use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::Path;

pub(super) const CODES: Codes = &[
    (
        "dead_route",
        "warning",
        "An edge leaves `timeout` with no `deadline`, or `rejected` with `on_reject: stop`",
    ),
    (
        "unrouted_timeout",
        "warning",
        "A `wait`, or an `approval` whose rejections are handled, has a `deadline` and no edge from `timeout`",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let topology = &context.model.topology;
    let waits = |node: &&NodeModel| node.kind.is_some() && node.info.is_some_and(|info| info.waits);
    for node in context.model.nodes.iter().filter(waits).filter(|node| !node.is_disabled()) {
        let is_used = |name: &str| {
            let mut ports = topology.outgoing[node.index].iter().map(|at| topology.links[*at].port);
            node.port(name).is_some_and(|port| ports.any(|used| used == Some(port)))
        };
        let (config, has_deadline) =
            (Path::of("config"), !node.value["config"]["deadline"].is_null());
        // A `timeout` in the place of the deadline has a finding of its own.
        if is_used("timeout") && !has_deadline && node.value["timeout"].is_null() {
            let finding = Diagnostic::warning(
                "dead_route",
                "with no `deadline`, no item ever leaves by `timeout`",
            )
            .with_help("set `deadline` to how long an answer may take");
            findings.node(node, &config, finding);
        }
        if is_used("rejected") && node.value["config"]["on_reject"] == "stop" {
            let finding = Diagnostic::warning(
                "dead_route",
                "a rejection ends the run, so no item ever leaves by `rejected`",
            )
            .with_help("use `route`, or remove that edge");
            findings.node(node, &config.join("on_reject"), finding);
        }
        if has_deadline && (is_used("main") || is_used("rejected")) && !is_used("timeout") {
            let finding = Diagnostic::warning(
                "unrouted_timeout",
                "after the `deadline` the items leave by `timeout`, which leads nowhere",
            )
            .with_help(
                "add an edge from `timeout`; to end there, lead it to a `transform` with no config",
            );
            findings.node(node, &config.join("deadline"), finding);
        }
    }
}

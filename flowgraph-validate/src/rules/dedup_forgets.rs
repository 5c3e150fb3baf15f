//! Outside a loop, `scope: run` remembers nothing, so a poller repeats its writes in each run.

use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path, Role};

pub(super) const CODES: Codes = &[(
    "dedup_forgets",
    "warning",
    "A flow that starts by itself has a `dedup` that forgets its keys after each run",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let starts_by_itself = |node: &NodeModel| {
        let on = node.value["config"]["on"].as_str();
        node.has_role(Role::Start) && !matches!(on, None | Some("manual" | "flow"))
    };
    let forgets = |node: &&NodeModel| {
        node.is("dedup")
            && !node.is_disabled()
            && matches!(node.value["config"]["scope"].as_str(), None | Some("run"))
            && model.topology.region[node.index]
                .is_none_or(|around| !model.nodes[around].has_role(Role::Repeat))
    };
    let mut forgetful = model.nodes.iter().filter(forgets).peekable();
    if forgetful.peek().is_none() || !model.nodes.iter().any(starts_by_itself) {
        return;
    }
    for node in forgetful {
        let before = || model.nodes_before(node.index);
        let makes_one = |node: &&NodeModel| {
            node.item_flow() != Some(ItemFlow::Split)
                && node.value["config"]["split"] != true
                && !node.is("code")
                && !node.is("sub_workflow")
        };
        let is_start = |node: &NodeModel| node.has_role(Role::Start);
        let is_alone = before().take_while(makes_one).any(is_start);
        // The lines of one order are not those of the next.
        let is_delivered = before().take_while(|it| it.needs.is_empty()).any(is_start);
        if is_delivered && !is_alone {
            continue;
        }
        let help = match model.topology.region[node.index] {
            None => {
                "set `scope: flow` to pass each key only once, or once in a `ttl`; set `scope: list` to drop only the repeats among the items at hand"
            }
            Some(_) => "set `scope: flow` to pass each key only once, or once in a `ttl`",
        };
        let message = "this `scope` forgets its keys after each run, so the next run passes the same items again";
        let finding = Diagnostic::warning("dedup_forgets", message).with_help(help);
        // There is no fix: under `flow` with no `ttl`, a daily reminder would be sent only once.
        findings.node(node, &Path::of("config").join("scope"), finding);
    }
}

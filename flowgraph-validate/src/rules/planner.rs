//! Plan then Execute needs one agent that runs once, and its writes behind that agent.

use super::Codes;
use super::continuation::unknown_agent;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Need, Path, Role};
use std::collections::HashSet;

pub(super) const CODES: Codes = &[
    (
        "invalid_planner",
        "error",
        "`settings.planner` names a node that is no agent, is disabled, is in a loop or has `on_error: continue`",
    ),
    (
        "write_before_plan",
        "warning",
        "A node that is not downstream of the planner makes a call that is not a read, which is refused",
    ),
    (
        "planner_in_sub_flow",
        "warning",
        "A sub-flow has a planner and the flow around it has none, so nothing holds that flow's own writes back",
    ),
];

/// Whether the node, or a sub-flow of it, certainly makes calls that are not reads.
fn writes(context: &Context<'_>, node: &NodeModel) -> bool {
    let known_write = |need: &Need| match need {
        Need::Tool { name, .. } => context.contract(name).is_some() && context.writes(need),
        Need::Http { .. } | Need::Memory { .. } | Need::Code { .. } | Need::Plugin { .. } => {
            context.writes(need)
        }
        _ => false,
    };
    let (mut open, mut seen) = (vec![node], HashSet::new());
    while let Some(node) = open.pop() {
        if !node.has_role(Role::Agent) && node.needs.iter().any(known_write) {
            return true;
        }
        open.extend(
            node.child
                .filter(|child| seen.insert(*child))
                .into_iter()
                .flat_map(|child| &context.flows[child].nodes),
        );
    }
    false
}

fn inner_planners(context: &Context<'_>, findings: &mut Findings) {
    let plans = |node: &&NodeModel| {
        node.child.is_some_and(|child| context.flows[child].planner().is_some())
    };
    for node in context.model.nodes.iter().filter(plans) {
        let message = "the sub-flow's planner holds back only the nodes of the sub-flow";
        let help = "to hold the whole run, plan in this flow; or put each write behind this node, with `on_error: fail`";
        findings.node(
            node,
            &Path::default(),
            Diagnostic::warning("planner_in_sub_flow", message).with_help(help),
        );
    }
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    if context.model.planner().is_none() {
        inner_planners(context, findings);
    }
    let (model, path) = (context.model, Path::of("settings").join("planner"));
    let Some(id) = path.find(&model.document).as_str().filter(|_| !model.nodes.is_empty()) else {
        return;
    };
    let Some(planner) = model.find(id).map(|planner| &model.nodes[planner]) else {
        let (finding, near) = unknown_agent(context, id);
        findings.graph(path, finding).set(near.map(|near| &near.id));
        return;
    };
    let faults = [
        (!planner.has_role(Role::Agent), "is not an agent"),
        (planner.is_disabled(), "is disabled"),
        (model.topology.region[planner.index].is_some(), "is inside a loop"),
        (planner.value["on_error"] == "continue", "has `on_error: continue`"),
    ];
    if let Some((_, fault)) = faults.iter().find(|(holds, _)| *holds) {
        let finding = Diagnostic::error("invalid_planner", format!("the planner `{id}` {fault}"));
        findings.graph(
            path,
            finding.with_help(
                "the planner is an agent that runs once, and nothing passes it unsealed",
            ),
        );
        return;
    }
    let (after, doubtful) = (model.after_planner(), model.behind_broken_edges());
    let outside = model.nodes.iter().filter(|node| !after[node.index] && !doubtful[node.index]);
    for node in outside.filter(|node| writes(context, node)) {
        let message =
            format!("`{}` is not downstream of the planner `{id}`, so it may only read", node.id);
        let finding = Diagnostic::warning("write_before_plan", message);
        findings.node(node, &Path::default(), finding.with_help(format!("move it behind `{id}`")));
    }
}

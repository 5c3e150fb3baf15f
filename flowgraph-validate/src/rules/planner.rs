//! Plan then Execute needs one agent that runs once, and its writes behind that agent.

use super::Codes;
use super::continuation::unknown_agent;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::internal::{Agent, Need, Path};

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
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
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
        (!planner.is::<Agent>(), "is not an agent"),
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
    let known_write = |need: &Need| match need {
        Need::Tool { name, .. } => context.contract(name).is_some() && context.writes(need),
        Need::Http { .. } | Need::Memory { .. } | Need::Code { .. } => context.writes(need),
        _ => false,
    };
    let outside = model.nodes.iter().filter(|node| !after[node.index] && !doubtful[node.index]);
    for node in outside.filter(|node| !node.is::<Agent>() && node.needs.iter().any(known_write)) {
        let message =
            format!("`{}` is not downstream of the planner `{id}`, so it may only read", node.id);
        let finding = Diagnostic::warning("write_before_plan", message);
        findings.node(node, &Path::default(), finding.with_help(format!("move it behind `{id}`")));
    }
}

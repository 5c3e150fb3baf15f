//! Steps that do what is meant only in the other order.

use super::Codes;
use crate::model::{Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Role, parse_duration};
use std::time::Duration;

pub(super) const CODES: Codes = &[
    ("limit_before_sort", "warning", "A `limit` picks from items that are sorted only after it"),
    ("late_response", "warning", "A webhook's `respond` stands behind an approval or a long wait"),
];

/// Few callers of a webhook wait as long as this.
const LONG: Duration = Duration::from_secs(60);

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for node in model.nodes.iter().filter(|node| !node.is_disabled()) {
        if node.is("sort") {
            check_sort(model, node, findings);
        } else if node.is("respond") {
            check_respond(model, node, findings);
        }
    }
}

fn before<'a>(model: &'a Model, node: &NodeModel) -> impl Iterator<Item = &'a NodeModel> {
    model.nodes_before(node.index).filter(|it| !it.is_disabled())
}

fn check_sort(model: &Model, sort: &NodeModel, findings: &mut Findings) {
    let Some(limit) = before(model, sort).next().filter(|node| node.is("limit")) else { return };
    if !before(model, limit).any(|node| node.is("sort")) {
        let message =
            format!("`{}` picks its items before `{}` has put them in order", limit.id, sort.id);
        let finding = Diagnostic::warning("limit_before_sort", message)
            .with_help("to get the highest or the lowest, put the `sort` first");
        findings.node(limit, &Path::default(), finding);
    }
}

fn check_respond(model: &Model, respond: &NodeModel, findings: &mut Findings) {
    let is_webhook =
        |it: &NodeModel| it.has_role(Role::Start) && it.value["config"]["on"] == "webhook";
    let takes_long = |node: &&NodeModel| {
        let config = &node.value["config"];
        let longest = config["for"].as_str().or(config["deadline"].as_str());
        node.info.is_some_and(|info| info.waits)
            && longest.is_none_or(|span| parse_duration(span).is_some_and(|span| span >= LONG))
    };
    if let Some(wait) = before(model, respond).find(takes_long)
        && before(model, respond).any(is_webhook)
        && !before(model, respond).any(|node| node.is("respond"))
    {
        let message =
            format!("the caller would have to wait for `{}`, and is gone by then", wait.id);
        let finding = Diagnostic::warning("late_response", message)
            .with_help(format!("respond before `{}`, and send the outcome by a call", wait.id));
        findings.node(respond, &Path::default(), finding);
    }
}

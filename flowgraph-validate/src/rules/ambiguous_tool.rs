use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::capability::ToolContract;
use flowgraph::node::{Need, Path, Role, ambiguous_tool};
use flowgraph::{Diagnostic, Value};
use std::collections::BTreeSet;

pub(super) const CODES: Codes =
    &[("ambiguous_tool", "error", "Several tools of the catalog have the name")];

/// The toolkits of an agent. It has those of its profile unless it names tools or toolkits itself.
fn toolkits_of<'a>(node: &'a NodeModel, context: &'a Context<'_>) -> &'a [Value] {
    let config = &node.value["config"];
    let has_grants = !config["tools"].is_null() || !config["toolkits"].is_null();
    let profile = config["profile"].as_str().filter(|_| !has_grants).and_then(|name| {
        let mut profiles = context.validator.profiles_of(context.model, context.flows);
        profiles.find_map(|profiles| profiles.get(name))
    });
    profile.unwrap_or(config)["toolkits"].elements()
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let displaced = &context.validator.displaced;
    let Some(catalog) = &context.validator.catalog else { return };
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let is_used = |tool: &&ToolContract| {
            let needs_it =
                |need: &Need| matches!(need, Need::Tool { name, .. } if *name == tool.name());
            let has_it =
                |toolkit: &Value| toolkit.as_str().is_some_and(|it| Some(it) == tool.toolkit());
            node.needs.iter().any(needs_it)
                || node.has_role(Role::Agent) && toolkits_of(node, context).iter().any(has_it)
        };
        let names: BTreeSet<_> = displaced.iter().filter(is_used).map(ToolContract::name).collect();
        for name in names {
            let clash = ambiguous_tool(name, displaced.iter().chain(catalog.get(name)));
            let config = Path::of("config");
            let path = if node.tool() == Some(name) { config.join("tool") } else { config };
            findings.node(node, &path, Diagnostic::error("ambiguous_tool", clash.message()));
        }
    }
}

use super::Codes;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Role};

pub(super) const CODES: Codes = &[("no_trigger", "error", "The graph has no trigger")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let may_start = |node: &NodeModel| {
        node.has_role(Role::Start)
            || node.info.is_none() && model.topology.incoming[node.index].is_empty()
    };
    let all_read =
        model.document["nodes"].as_array().is_some_and(|all| all.len() == model.nodes.len());
    if all_read && !model.nodes.iter().any(may_start) {
        let finding = Diagnostic::error("no_trigger", "the flow has no node to start at");
        findings.graph(Path::of("nodes"), finding.with_help("add a node of kind `trigger`"));
    }
}

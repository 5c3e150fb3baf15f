use super::Codes;
use crate::model::{Count, Input, NodeModel};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path};

pub(super) const CODES: Codes = &[(
    "after_does_not_filter",
    "warning",
    "An `after` edge comes from an approval or a test, so one item that passes lets all through",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for link in model.topology.links.iter().filter(|link| link.input == Input::After) {
        let node = &model.nodes[link.to];
        let is_before_node =
            |gate: &NodeModel| model.line_into(node.index).any(|it| it.from == gate.index);
        let line = model.line_to(link).map(|link| &model.nodes[link.from]);
        let gate =
            line.take_while(|it| !it.is_loop()).find(|it| holds_items_back(it)).filter(|gate| {
                gate.index == link.from
                    || !is_before_node(gate) && model.counts().input[node.index] == Count::Several
            });
        if let Some(gate) = gate {
            let message = format!(
                "an `after` edge does not filter: `{}` gets all its items, also those that `{}` held back",
                node.id, gate.id
            );
            let finding = Diagnostic::warning("after_does_not_filter", message).with_node(&node.id);
            findings.edge(
                &model.edges[link.edge],
                &Path::of("to_port"),
                finding.with_help(
                    "take the items from this edge, and remove the other edges that bring them",
                ),
            );
        }
    }
}

fn holds_items_back(node: &NodeModel) -> bool {
    match node.item_flow() {
        Some(ItemFlow::Filtered) => true,
        Some(ItemFlow::Routed | ItemFlow::Reviewed) => !node.runs_once(),
        _ => false,
    }
}

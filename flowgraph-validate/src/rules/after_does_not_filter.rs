use super::Codes;
use crate::model::Input;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path};

pub(super) const CODES: Codes = &[(
    "after_does_not_filter",
    "warning",
    "An `after` edge leaves an approval or a test, so one item that passes lets all through",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for link in model.topology.links.iter().filter(|link| link.input == Input::After) {
        let gate = &model.nodes[link.from];
        let node = &model.nodes[link.to];
        let holds_items_back = match gate.item_flow() {
            Some(ItemFlow::Filtered) => true,
            Some(ItemFlow::Routed | ItemFlow::Reviewed) => gate.value["execution"] != "once",
            _ => false,
        };
        if holds_items_back {
            let message = format!(
                "an `after` edge does not filter: `{}` gets all its items, also those that `{}` held back",
                node.id, gate.id
            );
            let finding = Diagnostic::warning("after_does_not_filter", message).with_node(&node.id);
            findings.edge(
                &model.edges[link.edge],
                &Path::of("to_port"),
                finding.with_help("take the items from this edge instead"),
            );
        }
    }
}

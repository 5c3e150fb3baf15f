//! A node is skipped when an `after` edge is, also for the items that came the other way.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Count, Input, Link};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Path};

pub(super) const CODES: Codes = &[(
    "after_skips",
    "warning",
    "An `after` edge comes from one side of a test, and skips a node that has items from the other",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let gates = model.topology.links.iter().filter(|it| it.input == Input::After && !it.feedback);
    for gate in gates.filter(|_| model.topology.is_sound()) {
        let before = model.edges_before(gate.to);
        let parts_from_items = |side: &&Link| {
            model.nodes[side.from].item_flow() == Some(ItemFlow::Routed)
                && before.iter().any(|other| other.from == side.from && other.port != side.port)
        };
        let Some(side) = model.line_to(gate).find(parts_from_items) else { continue };
        let (test, node) = (&model.nodes[side.from], &model.nodes[gate.to]);
        let message = format!(
            "when `{}` sends all items its other way, this edge is skipped, and so is `{}`",
            test.id, node.id
        );
        let finding = Diagnostic::warning("after_skips", message).with_help(
            "a node waits for all its edges, so lead this side's items to it, with no `after`",
        );
        // The node then still waits for the gate's source, and gets no item that it held back.
        let is_redundant = before.iter().any(|it| (it.from, it.port) == (gate.from, gate.port))
            && model.counts().input[test.index] != Count::Several;
        let edge = &model.edges[gate.edge];
        let removal = Edit::RemoveEdge(edge.place(), edge.edge.clone());
        findings.edge(edge, &Path::default(), finding).edit(is_redundant.then_some(removal));
    }
}

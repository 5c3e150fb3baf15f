//! A reference must never depend on timing, and `.item` needs a line of descent.

use crate::context::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::internal::Name;
use std::collections::HashSet;

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    if !model.topology.is_sound() || context.validator.any_order {
        return;
    }
    let (doubtful, mut uses) = (model.behind_broken_edges(), Vec::new());
    for (node, expression) in model.expressions() {
        if doubtful[node.index] || !model.topology.fed[node.index] {
            continue;
        }
        for (offset, reference) in expression.references() {
            let source = reference.name.node().and_then(|id| model.find(id));
            uses.extend(source.map(|source| (source, node, expression, offset, reference)));
        }
    }
    let pairs: Vec<_> = uses.iter().map(|(source, node, ..)| (*source, node.index)).collect();
    let mut reported = HashSet::new();
    for ((source, node, expression, offset, reference), reach) in uses.into_iter().zip(model.reach(&pairs)) {
        let (id, reader) = (&model.nodes[source].id, &node.id);
        let one_item = matches!(reference.name, Name::NodeItem(_));
        let finding = if !(if one_item { reach.ordered } else { reach.finished }) {
            let help = match reach.ordered && reach.descends {
                true => format!("`nodes.{id}.item` can be read here"),
                false => format!("add an edge from `{id}`, to the port `after` if its items are not input"),
            };
            Diagnostic::error("not_upstream", format!("`{id}` may not have ended when `{reader}` runs"))
                .with_help(help)
        } else if one_item && !reach.descends {
            Diagnostic::error("no_lineage", format!("no item of `{reader}` descends from one of `{id}`"))
                .with_help(format!("read `nodes.{id}.items[0]`"))
        } else {
            continue;
        };
        if reported.insert((node.index, source, &expression.path)) {
            let span = offset + reference.span.start..offset + reference.span.end;
            findings.node(node, &expression.path, finding.with_span(span));
        }
    }
}

use super::Codes;
use crate::context::did_you_mean;
use crate::{Context, Findings};
use crate::model::Model;
use crate::findings::spliced;
use flowgraph::{Diagnostic, Text};
use flowgraph::internal::{Expression, Path, listing};
use std::collections::HashSet;

pub(super) const CODES: Codes = &[("unknown_node", "error", "An edge or a reference names a node that does not exist")];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for edge in &model.edges {
        for (key, presumed) in [("from", edge.from), ("to", edge.to)] {
            let written = edge.edge.as_object()[key].as_str();
            if let Some(id) = written.filter(|id| model.find(id).is_none()) {
                findings.edge(edge, &Path::of(key), unknown(model, id, presumed)).set(presumed.map(|node| &model.nodes[node].id));
            }
        }
    }
    for (node, expression) in model.expressions() {
        let mut reported = HashSet::new();
        for (offset, reference) in expression.references() {
            let Some(id) = reference.name.node() else { continue };
            if model.find(id).is_none() && reported.insert(id) {
                let near = model.near_misses(id);
                let presumed = near.iter().find(|near| **near != node.index).or(near.first()).copied();
                let span = offset + reference.span.start..offset + reference.span.end;
                let finding = unknown(model, id, presumed).with_span(span);
                let better = presumed.and_then(|presumed| renamed(expression, id, &model.nodes[presumed].id));
                findings.node(node, &expression.path, finding).set(better);
            }
        }
    }
}

fn unknown(model: &Model, id: &str, presumed: Option<usize>) -> Diagnostic {
    let help = match presumed {
        Some(node) => did_you_mean(&model.nodes[node].id),
        None => format!("the nodes are {}", listing(model.nodes.iter().map(|node| &node.id))),
    };
    Diagnostic::error("unknown_node", format!("there is no node `{id}`")).with_help(help)
}

fn renamed(expression: &Expression, id: &Text, better: &str) -> Option<String> {
    let uses = expression.references().filter(|(_, reference)| reference.name.node() == Some(id));
    let mut spans: Vec<_> = uses.map(|(offset, used)| offset + used.span.start..offset + used.span.end).collect();
    spans.dedup();
    spans.into_iter().rev().try_fold(expression.source.to_string(), |text, span| spliced(&text, span, better))
}

use crate::context::{Context, Findings, did_you_mean};
use crate::model::Model;
use flowgraph::Diagnostic;
use flowgraph::internal::{Path, listing};
use std::collections::HashSet;

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for edge in &model.edges {
        for (key, presumed) in [("from", edge.from), ("to", edge.to)] {
            let written = edge.edge.as_object()[key].as_str();
            if let Some(id) = written.filter(|id| model.find(id).is_none()) {
                findings.edge(edge, &Path::of(key), unknown(model, id, presumed));
            }
        }
    }
    for (node, expression) in model.expressions() {
        let mut reported = HashSet::new();
        for (offset, reference) in expression.references() {
            let Some(id) = reference.name.node() else { continue };
            if model.find(id).is_none() && reported.insert(id) {
                let finding = unknown(model, id, model.near_misses(id).first().copied());
                let span = offset + reference.span.start..offset + reference.span.end;
                findings.node(node, &expression.path, finding.with_span(span));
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

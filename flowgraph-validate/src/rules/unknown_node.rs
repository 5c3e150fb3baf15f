use super::Codes;
use crate::context::did_you_mean;
use crate::findings::spliced;
use crate::model::{EdgeModel, Model, NodeModel};
use crate::{Context, Findings};
use flowgraph::node::{Expression, Path, is_id, listing};
use flowgraph::{Diagnostic, Text};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

pub(super) const CODES: Codes =
    &[("unknown_node", "error", "An edge or a reference names a node that does not exist")];

/// An id that no node has, where an edge or an expression names it.
struct Use<'a> {
    id: &'a Text,
    presumed: Option<usize>,
    site: Site<'a>,
}

enum Site<'a> {
    Edge(&'a EdgeModel, &'static str),
    Reference(&'a NodeModel, &'a Expression, Range<usize>),
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    let (uses, named) = uses(model);
    let own = misspelt_ids(&uses, &named);
    let mut reported = HashSet::new();
    for Use { id, presumed, site } in uses {
        if let Some(node) = own.get(id).map(|node| &model.nodes[*node]) {
            if reported.insert(id) {
                let finding = Diagnostic::error(
                    "unknown_node",
                    format!("there is no node `{id}`, and nothing uses `{}`", node.id),
                );
                findings
                    .node(node, &Path::of("id"), finding.with_help(did_you_mean(id)))
                    .set(Some(id));
            }
            continue;
        }
        let (finding, better) =
            (unknown(model, id, presumed), presumed.map(|node| &model.nodes[node].id));
        match site {
            Site::Edge(edge, key) => findings.edge(edge, &Path::of(key), finding).set(better),
            Site::Reference(node, expression, span) => findings
                .node(node, &expression.path, finding.with_span(span))
                .set(better.and_then(|better| renamed(expression, id, better))),
        };
    }
}

/// The uses of unknown ids, and by node whether it is named rightly.
fn uses(model: &Model) -> (Vec<Use<'_>>, Vec<bool>) {
    let (mut uses, mut named) = (Vec::new(), vec![false; model.nodes.len()]);
    for edge in &model.edges {
        for ((key, presumed), node) in
            [("from", edge.from), ("to", edge.to)].into_iter().zip(edge.named)
        {
            if let Some(node) = node {
                named[node] = true;
            } else if let Some(id) = edge.edge.as_object()[key].as_text() {
                uses.push(Use { id, presumed, site: Site::Edge(edge, key) });
            }
        }
    }
    for (node, expression) in model.expressions() {
        let mut seen = HashSet::new();
        for (offset, reference) in expression.references() {
            let Some(id) = reference.name.node() else { continue };
            if let Some(node) = model.find(id) {
                named[node] = true;
            } else if seen.insert(id) {
                let near = model.near_misses(id);
                let presumed =
                    near.iter().find(|near| **near != node.index).or(near.first()).copied();
                let span = offset + reference.span.start..offset + reference.span.end;
                uses.push(Use { id, presumed, site: Site::Reference(node, expression, span) });
            }
        }
    }
    (uses, named)
}

/// The nodes whose own id is the slip, by the spelling on which all of several uses agree.
fn misspelt_ids<'a>(uses: &[Use<'a>], named: &[bool]) -> HashMap<&'a Text, usize> {
    let mut spellings = BTreeMap::<usize, Vec<&Text>>::new();
    for Use { id, presumed, .. } in uses {
        if let Some(node) = presumed.filter(|node| !named[*node]) {
            spellings.entry(node).or_default().push(id);
        }
    }
    let agreed = |(node, ids): (usize, Vec<&'a Text>)| match ids[..] {
        [first, _, ..] if is_id(first) && ids.iter().all(|id| *id == first) => Some((first, node)),
        _ => None,
    };
    spellings.into_iter().filter_map(agreed).collect()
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
    let mut spans: Vec<_> =
        uses.map(|(offset, used)| offset + used.span.start..offset + used.span.end).collect();
    spans.dedup();
    spans
        .into_iter()
        .rev()
        .try_fold(expression.source.to_string(), |text, span| spliced(&text, span, better))
}

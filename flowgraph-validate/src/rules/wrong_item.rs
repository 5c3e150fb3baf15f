//! Of an earlier node with several items, `.item` is the one that belongs to the current item.

use super::Codes;
use crate::model::{Count, Model, NodeModel, Read, may_read_dot, plain_span};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::ItemFlow;

pub(super) const CODES: Codes = &[
    (
        "wrong_item",
        "warning",
        "An earlier node's item is taken by a position that is not the current item's",
    ),
    (
        "ambiguous_item",
        "warning",
        "`.item` is read of a node of which several items have become one",
    ),
];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let model = context.model;
    for read in context.reads.iter().filter(|read| read.reach.descends && read.reach.ordered) {
        let rest = read.expression.source.get(read.span.end..).unwrap_or_default();
        let position = ["[0]", "[index]"]
            .into_iter()
            .find(|it| rest.strip_prefix(".items").is_some_and(|rest| rest.starts_with(it)));
        if !read.one_item() && position.is_none() {
            continue;
        }
        let Some(between) = between(model, read) else { continue };
        let collector = between.iter().find(|node| node.is("aggregate"));
        let has_several = || model.counts().output[read.source.index] == Count::Several;
        match (position, collector) {
            (None, Some(collector)) => {
                // Out of a list, an item is itself again. A group may well share its source.
                let is_whole = collector.value["config"]["group_by"].is_null()
                    && !between.iter().any(|node| node.item_flow() == Some(ItemFlow::Split));
                if is_whole
                    && has_several()
                    && model.counts().input[collector.index] == Count::Several
                {
                    report_ambiguous(read, collector, findings);
                }
            }
            (Some(position), None) => {
                let is_per_item =
                    !read.reader.runs_once() && read.reader.info.is_some_and(|it| !it.whole_list);
                let is_misaligned = match position {
                    // The first of a sorted list means something of its own.
                    "[0]" => {
                        !read.source.is("sort")
                            && !read.source.is("limit")
                            && !model.is_sorted(read.source.index)
                            && !reads_own_too(model, read)
                    }
                    _ => between.iter().any(|node| moves_items(node)),
                };
                if is_per_item
                    && is_misaligned
                    && has_several()
                    && model.counts().input[read.reader.index] == Count::Several
                {
                    report_position(read, position, findings);
                }
            }
            _ => {}
        }
    }
}

/// The nodes between the source and the reader, if all items take one way with no loop on it.
fn between<'a>(model: &'a Model, read: &Read<'_>) -> Option<Vec<&'a NodeModel>> {
    let line = || model.nodes_before(read.reader.index);
    let count = line()
        .take_while(|node| !node.is_loop())
        .position(|node| node.index == read.source.index)?;
    Some(line().take(count).collect())
}

/// The first item is then a header, or something to compare with.
fn reads_own_too(model: &Model, read: &Read<'_>) -> bool {
    let mut reads = read.reader.expressions.iter().flat_map(|it| it.references());
    let maker = Some(model.maker(read.source.index));
    read.reader.expressions.iter().any(|it| may_read_dot(it))
        || reads.any(|(_, other)| model.maker_of(&other.name, read.reader.index) == maker)
}

fn moves_items(node: &NodeModel) -> bool {
    node.selects() || node.is("sort") || node.item_flow() == Some(ItemFlow::Split)
}

fn report_ambiguous(read: &Read<'_>, collector: &NodeModel, findings: &mut Findings) {
    let source = &read.source.id;
    let message = format!(
        "`{}` has made one item of those of `{source}`, so this fails as soon as there are two",
        collector.id
    );
    let finding = Diagnostic::warning("ambiguous_item", message)
        .with_help(format!(
            "read `nodes.{source}.items`, or a node from before the items were split"
        ))
        .with_span(read.span.clone());
    findings.node(read.reader, &read.expression.path, finding);
}

fn report_position(read: &Read<'_>, position: &str, findings: &mut Findings) {
    let own = format!("nodes.{}.item", read.source.id);
    let message = format!("`{own}s{position}` need not be the item that the current one came from");
    let finding =
        Diagnostic::warning("wrong_item", message).with_help(format!("read `{own}` for that"));
    let offset = read.span.start - read.reference.span.start;
    let span = plain_span(read.expression, offset, read.reference, 0);
    let change = span.map(|span| (span.start..span.end + position.len(), own.as_str()));
    findings
        .node(read.reader, &read.expression.path, finding.with_span(read.span.clone()))
        .splice(&read.expression.source, change);
}

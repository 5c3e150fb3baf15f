//! The keys by which items are sorted or joined.

use super::Codes;
use super::conversion::filtered;
use super::misread_value::text_order;
use super::remarks::types_of;
use super::rewrite;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Name, Path, Shape};
use std::cell::LazyCell;

pub(super) const CODES: Codes = &[(
    "shadowed_key",
    "warning",
    "Both sides of a join have an `id` that they are not joined by, and the right one replaces the left",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    let is_id_read = LazyCell::new(|| {
        let mut reads = context.model.expressions().flat_map(|(_, it)| it.references());
        reads.any(|(_, read)| {
            read.name == Name::Item && read.keys.first().is_some_and(|(key, _)| *key == "id")
        })
    });
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        match node.value["kind"].as_str() {
            Some("sort") => sort(context, node, findings),
            Some("merge") => join(context, node, || *is_id_read, findings),
            _ => {}
        }
    }
}

fn sort(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    for (key, inferred) in
        node.expressions.iter().zip(&context.shapes.nodes[node.index].expressions)
    {
        let shape = inferred.shape.usual();
        if shape.spells_numbers() && !shape.is_constant() {
            let fix = filtered(&key.source, &shape, "tonumber").map(Into::into);
            let fix = fix.or_else(|| rewrite::retyped(&key.source, context.model));
            findings.node(node, &key.path, text_order(false)).set(fix);
        } else if shape.names_ranks() {
            findings.node(node, &key.path, text_order(true));
        }
    }
}

fn join(
    context: &Context<'_>,
    node: &NodeModel,
    is_id_read: impl Fn() -> bool,
    findings: &mut Findings,
) {
    let paths = ["left_key", "right_key"].map(|key| Path::of("config").join(key));
    let [Some(left), Some(right)] = paths.each_ref().map(|path| context.shapes.at(node, path))
    else {
        return;
    };
    let shapes = [left, right].map(|shape| shape.usual().without_null());
    let sources = paths.each_ref().map(|path| path.find(&node.value).as_str().unwrap_or_default());
    if !shapes.iter().any(Shape::is_empty) && !shapes[0].overlaps(&shapes[1]) {
        let [one, other] = shapes.each_ref().map(types_of);
        let message = format!("the keys never match: the left is {one}, and the right {other}");
        let help = "convert one with `tostring`, or join by another key";
        let at = usize::from(shapes[1].is("number"));
        let are_ids = sources.iter().all(|it| it.to_lowercase().ends_with("id"));
        let is_clear = shapes[at].is("number")
            && shapes[1 - at].is("string")
            && (are_ids || shapes[1 - at].spells_numbers());
        let fix = filtered(sources[at], [left, right][at], "tostring").filter(|_| is_clear);
        findings
            .node(node, &paths[at], Diagnostic::warning("cannot_vary", message).with_help(help))
            .set(fix);
        return;
    }
    let has_id = |port| {
        let record = context.shapes.nodes[node.index].arriving_at(port).record();
        record.is_some_and(|it| it.fields.get("id").is_some_and(|id| !id.may_be("null")))
    };
    let joins_by_id = sources.iter().any(|source| source.ends_with(".id"));
    if has_id("left") && has_id("right") && !joins_by_id && is_id_read() {
        let finding = Diagnostic::warning(
            "shadowed_key",
            "both sides have an `id`, and the right one replaces the left",
        );
        findings.node(
            node,
            &paths[1],
            finding.with_help("rename or unset one of them before the join"),
        );
    }
}

//! A node that works on each item, or on all at once, while its bindings expect the other.

use super::Codes;
use crate::edit::Edit;
use crate::model::{Count, Model, NodeModel, may_read_dot};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Name, Path, is_id};

pub(super) const CODES: Codes = &[
    (
        "only_first_item",
        "warning",
        "A node that runs once for several items reads only `item`, the first",
    ),
    (
        "repeated_for_each_item",
        "warning",
        "A node reads only `items`, and does the same for each of them",
    ),
    (
        "items_of_aggregate",
        "warning",
        "`items` is read behind an `aggregate`, in place of the array that it has collected",
    ),
    ("single_item", "warning", "A `sort`, `limit` or `aggregate` never gets more than one item"),
];

#[derive(PartialEq)]
enum Reads {
    OneItem,
    AllItems,
    Other,
}

fn reads(node: &NodeModel) -> Reads {
    let expressions = || node.expressions.iter().filter(|it| !it.is_of_undo());
    let has = |wanted: fn(&Name) -> bool| {
        expressions().flat_map(|it| it.references()).any(|(_, read)| wanted(&read.name))
    };
    let reads_dot = expressions().any(|it| may_read_dot(it));
    let one = reads_dot || has(|name| matches!(name, Name::Item | Name::Index));
    let ancestor = has(|name| matches!(name, Name::NodeItem(_)));
    match (one, has(|name| matches!(name, Name::Items | Name::NodeItems(_)))) {
        (true, false) => Reads::OneItem,
        (false, true) if !ancestor => Reads::AllItems,
        _ => Reads::Other,
    }
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| node.kind.is_some() && !node.is_disabled())
    {
        if node.is("sort") || node.is("limit") || node.is("aggregate") {
            check_list(context, node, findings);
        }
        check_collected(context.model, node, findings);
        // These get all their items, whatever their bindings read.
        if node.is("code") || node.is("sub_workflow") || node.info.is_some_and(|it| it.whole_list) {
            continue;
        }
        let is_for_all = node.runs_once();
        let makes_call = || !node.needs.is_empty() || node.item_flow() == Some(ItemFlow::Reviewed);
        let wrong = if is_for_all { Reads::OneItem } else { Reads::AllItems };
        if !is_for_all && !makes_call() || reads(node) != wrong {
            continue;
        }
        // The first of a sorted list means something of its own.
        let is_ranked = || context.model.is_sorted(node.index);
        if context.model.counts().input[node.index] == Count::Several
            && !(is_for_all && is_ranked())
        {
            report(context, node, findings);
        }
    }
}

fn report(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    let path = Path::of("execution");
    if node.runs_once() {
        let message =
            "with `execution: once`, `item` is the first of the items, and the others are dropped";
        let finding = Diagnostic::warning("only_first_item", message)
            .with_help("read `items`, or remove this to work on each item");
        // One write may be just what is wanted, and a fix must not make many of it.
        let model = context.model;
        let later = model.edges_behind(node.index).into_iter().map(|link| &model.nodes[link.to]);
        // A gate passes on all its items as it is.
        let multiplies = !node.selects() && later.chain([node]).any(|it| context.is_write(it));
        let each = (!multiplies).then_some("per_item");
        findings.node(node, &path, finding).set(each);
    } else {
        let message =
            format!("`{}` reads all items, and does the same again for each of them", node.id);
        let finding = Diagnostic::warning("repeated_for_each_item", message)
            .with_help("set `execution: once`, or read `item`");
        let mut references = node.expressions.iter().flat_map(|it| it.references());
        let reads_own_input = references.any(|(_, read)| read.name == Name::Items);
        let once = Edit::Set(node.place().concat(&path), "once".into());
        findings.node(node, &Path::default(), finding).edit(reads_own_input.then_some(once));
    }
}

fn check_list(context: &Context<'_>, node: &NodeModel, findings: &mut Findings) {
    if context.model.counts().input[node.index] != Count::AtMostOne
        || !context.model.topology.fed[node.index]
    {
        return;
    }
    let mut before = context.model.nodes_before(node.index);
    // That is how a flow gets an item where there may be none.
    if node.is("aggregate") && before.next().is_some_and(NodeModel::selects) {
        return;
    }
    let help = match context.model.topology.region[node.index] {
        Some(_) => "a pass has only its own items; put this behind the loop's `done`",
        None => "it works on items, and not on an array in one; put a `split_out` before it",
    };
    let message = format!("`{}` never gets more than one item", node.id);
    findings.node(
        node,
        &Path::default(),
        Diagnostic::warning("single_item", message).with_help(help),
    );
}

fn check_collected(model: &Model, node: &NodeModel, findings: &mut Findings) {
    for expression in &node.expressions {
        for (offset, read) in expression.references().filter(|(_, read)| read.name == Name::Items) {
            let Some(maker) = model.maker_of(&Name::Item, node.index).map(|at| &model.nodes[at])
            else {
                return;
            };
            let config = &maker.value["config"];
            let into = config["into"].as_str().unwrap_or("items");
            let span = offset + read.span.start..offset + read.span.end;
            // A node may well read all the groups at once, or the one item as `items[0]`.
            let means_groups =
                !config["group_by"].is_null() && (node.runs_once() || node.needs.is_empty());
            let rest = expression.source.get(span.end..).unwrap_or_default();
            if !maker.is("aggregate")
                || means_groups
                || !is_id(into)
                || rest.contains(&format!(".{into}"))
            {
                continue;
            }
            let (own, message) = (
                format!("item.{into}"),
                format!("`items` is what `{}` emits, and not what it has collected", maker.id),
            );
            let finding = Diagnostic::warning("items_of_aggregate", message)
                .with_help(format!("read `{own}`"))
                .with_span(span.clone());
            findings
                .node(node, &expression.path, finding)
                .splice(&expression.source, Some((span, &own)));
        }
    }
}

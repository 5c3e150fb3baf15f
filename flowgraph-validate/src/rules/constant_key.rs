//! A key is a binding. The bare name of a property is a text, and so the same for every item.

use super::Codes;
use crate::model::{NodeModel, may_read_dot};
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{ItemFlow, Name, Path, is_id};

pub(super) const CODES: Codes = &[(
    "constant_key",
    "warning",
    "The key to sort, group, join or dedup by is the same for every item, such as a property's name",
)];

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| node.kind.is_some()) {
        for path in keys_of(node).into_iter().filter(|path| !node.lookalikes.contains(path)) {
            check_program(context, node, &path, findings);
            let Some(name) =
                path.find(&node.value).as_str().filter(|name| name.split('.').all(is_id))
            else {
                continue;
            };
            // One key for all can be meant, as to pass at most one item in a `ttl`.
            if (node.is("dedup") || node.is("trigger")) && !has_property(context, node, name) {
                continue;
            }
            let finding = Diagnostic::warning(
                "constant_key",
                "this is a text, and so the same for every item",
            )
            .with_help("to read the property of that name, start it with `=item.`");
            findings.node(node, &path, finding).set(Some(format!("=item.{name}")));
        }
    }
}

fn keys_of(node: &NodeModel) -> Vec<Path> {
    let config = |key: &str| Path::of("config").join(key);
    match node.info.map(|info| info.name) {
        Some("sort") => {
            let count = node.value["config"]["by"].elements().len();
            (0..count).map(|at| config("by").join(at).join("key")).collect()
        }
        Some("aggregate") => vec![config("group_by"), config("value")],
        Some("merge") => vec![config("left_key"), config("right_key")],
        Some("dedup") => vec![config("key")],
        Some("trigger") if !node.value["config"]["on"].is_null() => {
            vec![config("key"), config("control").join("key")]
        }
        _ => Vec::new(),
    }
}

fn has_property(context: &Context<'_>, node: &NodeModel, name: &str) -> bool {
    let schema = match node.is("trigger") {
        true => node.value["config"]["schema"].clone(),
        false => context.input_schema(&node.id).unwrap_or_default(),
    };
    let first = name.split('.').next().unwrap_or(name);
    schema["properties"].get(first).is_some() || name == "id" || name.ends_with("_id")
}

/// A key that reads only what the whole run shares, where the items are parts of one.
fn check_program(context: &Context<'_>, node: &NodeModel, path: &Path, findings: &mut Findings) {
    let Some(key) = node.expression_at(path).map(|at| &node.expressions[at]) else { return };
    let is_shared =
        |name: &Name| matches!(name, Name::Trigger | Name::Inputs | Name::Run | Name::Now);
    let mut before = context.model.nodes_before(node.index);
    let thins_parts = (node.is("dedup") || node.is("sort"))
        && before.any(|it| it.item_flow() == Some(ItemFlow::Split));
    if thins_parts && !may_read_dot(key) && key.references().all(|(_, read)| is_shared(&read.name))
    {
        let finding =
            Diagnostic::warning("constant_key", "this is the same for all parts of one item")
                .with_help("build the key from `item`");
        findings.node(node, path, finding);
    }
}

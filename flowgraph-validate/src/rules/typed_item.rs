//! The items of a node, against the schema that its kind has for them.

use super::Codes;
use crate::context::suggest;
use crate::{Context, Findings};
use flowgraph::Diagnostic;
use flowgraph::node::{Path, Rest, Shape, listing, resolve};

pub(super) const CODES: Codes = &[];

const HELP: &str = "put a `transform` before the node";

fn is_ruled_out(wanted: &Shape, found: &Shape) -> bool {
    let types = ["boolean", "number", "string", "array", "object"];
    found.rules_out(types.into_iter().filter(|name| wanted.may_be(name)))
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let Some(schema) = node.kind.as_ref().and_then(|kind| kind.item_schema()) else { continue };
        let (root, path) = (schema.as_value(), Path::of("kind"));
        let (wanted, item) = (Shape::of_schema(root), &context.shapes.nodes[node.index].input);
        let kind = node.value["kind"].as_str().unwrap_or_default();
        let mut report = |code: &'static str, message: String, help: String| {
            let finding = Diagnostic::error(code, message).with_help(help);
            findings.node(node, &path, finding.with_severity(context.shapes.severity(node, &path)));
        };
        if is_ruled_out(&wanted, item) {
            let (wanted, found) = (wanted.describe(), item.describe());
            let message = format!("`{kind}` needs {wanted}, but the item is {found}");
            report("type_mismatch", message, HELP.into());
            continue;
        }
        let Some(record) = item.record() else { continue };
        for (key, found) in &record.fields {
            let wanted = wanted.field(key);
            if wanted != Shape::of_type("null") && is_ruled_out(&wanted, found) {
                let (wanted, found) = (wanted.describe(), found.describe());
                let message =
                    format!("`{kind}` needs {wanted} as `item.{key}`, but that is {found}");
                report("type_mismatch", message, HELP.into());
            }
        }
        let keys = || record.fields.keys().map(|key| key.as_str());
        let required =
            resolve(root, root)["required"].elements().iter().filter_map(|it| it.as_str());
        for key in
            required.filter(|key| record.rest == Rest::Closed && !record.fields.contains_key(*key))
        {
            let (_, help) =
                suggest(key, keys(), || format!("the properties are {}", listing(keys())));
            report(
                "unknown_property",
                format!("`{kind}` needs `item.{key}`, which the item lacks"),
                help,
            );
        }
    }
}

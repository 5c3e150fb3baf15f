//! The items of a node, against the schema that its kind or its sub-flow has for them.

use super::Codes;
use crate::context::suggest;
use crate::model::NodeModel;
use crate::{Context, Findings};
use flowgraph::node::{Path, Rest, Role, Shape, listing, resolve};
use flowgraph::{Diagnostic, Schema};

pub(super) const CODES: Codes = &[];

const HELP: &str = "put a `transform` before the node";

fn is_ruled_out(wanted: &Shape, found: &Shape) -> bool {
    let types = ["boolean", "number", "string", "array", "object"];
    found.rules_out(types.into_iter().filter(|name| wanted.may_be(name)))
}

/// That of the one trigger of the flow that a node runs.
fn schema_of_sub_flow<'a>(context: &Context<'a>, node: &NodeModel) -> Option<&'a Schema> {
    let mut triggers =
        context.flows[node.child?].nodes.iter().filter(|it| it.has_role(Role::Start));
    let only = triggers.next().filter(|_| triggers.next().is_none())?;
    only.kind.as_ref()?.start_schema()
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for node in context.model.nodes.iter().filter(|node| !node.is_disabled()) {
        let own = node.kind.as_ref().and_then(|kind| kind.item_schema());
        let Some(schema) = own.or_else(|| schema_of_sub_flow(context, node)) else { continue };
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
            if !wanted.is_null() && is_ruled_out(&wanted, found) {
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

//! The key of a trigger's `control` is worked out before there is a run.

use super::Codes;
use crate::{Context, Findings};
use flowgraph::node::{Name, Reference, Role};
use flowgraph::{Diagnostic, Value};

pub(super) const CODES: Codes = &[(
    "control_key",
    "error",
    "A trigger's `control.key` reads what only a run has, or a property that its item cannot have",
)];

fn is_known_early(reference: &Reference) -> bool {
    match reference.name {
        Name::Item | Name::Trigger => true,
        Name::Run => reference.keys.first().is_none_or(|(key, _)| *key == "request"),
        _ => false,
    }
}

/// Whether it reads a property of the item that a closed schema does not have.
fn is_ruled_out(reference: &Reference, schema: &Value) -> bool {
    let is_closed =
        schema["additionalProperties"] == false && schema.get("patternProperties").is_none();
    matches!(reference.name, Name::Item | Name::Trigger)
        && is_closed
        && reference.keys.first().is_some_and(|(key, _)| schema["properties"].get(key).is_none())
}

pub(super) fn check(context: &Context<'_>, findings: &mut Findings) {
    for (node, expression) in context.model.expressions() {
        if !node.has_role(Role::Start)
            || !expression.path.to_string().starts_with("config.control.key")
        {
            continue;
        }
        let schema = node.kind.as_ref().and_then(|kind| kind.start_schema());
        for (offset, read) in expression.references() {
            let (message, help) = if !is_known_early(read) {
                ("the key is needed before the run starts", "read only `item` and `run.request`")
            } else if schema.is_some_and(|schema| is_ruled_out(read, schema.as_value())) {
                ("the trigger's item has no such property", "read one that its schema has")
            } else {
                continue;
            };
            let span = offset + read.span.start..offset + read.span.end;
            let finding = Diagnostic::error("control_key", message).with_help(help).with_span(span);
            findings.node(node, &expression.path, finding);
        }
    }
}

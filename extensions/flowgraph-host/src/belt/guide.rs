//! How to write a flow, and how to change one.

use super::tool::{Call, Reach, Reply, Tool};
use flowgraph::kind::Kinds;
use flowgraph::messages::listing;
use flowgraph::trigger::{Auth, TriggerRegistry};
use flowgraph::{Text, Value, value};
use flowgraph_ops::ops_schema;

const OPS_OPENING: &str = r#"## Ops

A flow is changed by a list of ops, such as `[{"op": "set_config", "id": "get", "path": "/method", "value": "POST"}]`.
All of them apply, or none. `?` marks an optional parameter.
"#;

parameters! {
    /// Gives the guide to writing flows: how they run, bindings, what a webhook's item is, the node
    /// kinds, and the parameters of each op. Read it before you write or change a flow.
    struct GetGuide [] {}
}

impl Tool for GetGuide {
    const NAME: &str = "get_guide";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        Ok(value!({"guide": whole(call.flows.kinds(), call.flows.triggers())}))
    }
}

pub(super) fn whole(kinds: &Kinds, triggers: &TriggerRegistry) -> String {
    let own = added_triggers(triggers);
    let mut guide = format!("{}\n{own}{OPS_OPENING}\n", kinds.authoring_guide());
    for op in ops_schema()["anyOf"].elements() {
        guide += &format!("- `{}`. {}\n", name(op), description(op));
        for (key, schema) in parameters(op) {
            guide += &format!("  - `{key}`: {}. {}\n", holds(schema), description(schema));
        }
    }
    guide
}

/// A section on the host's sources and verifiers, if it has any.
fn added_triggers(triggers: &TriggerRegistry) -> String {
    let mut lines = String::new();
    for (name, schema) in triggers.sources() {
        let schema = schema.as_value();
        lines +=
            &format!("- `on: source` with `source: {name}`, and `options` that fit `{schema}`.\n");
    }
    let is_added = |name: &&str| Auth::named(name) == Auth::Plugin;
    let verifiers: Vec<_> = triggers.auth_names().filter(is_added).collect();
    if !verifiers.is_empty() {
        lines += &format!("- A webhook's `auth` can also be {}.\n", listing(verifiers));
    }
    if lines.is_empty() { lines } else { format!("## This host's triggers\n\n{lines}\n") }
}

/// A line for each op, with only the names of its parameters.
pub(super) fn ops_in_brief() -> String {
    let line = |op: &Value| format!("\n- {} {}: {}", name(op), in_braces(op), description(op));
    ops_schema()["anyOf"].elements().iter().map(line).collect()
}

fn name(op: &Value) -> &str {
    op["properties"]["op"]["const"].as_str().unwrap_or_default()
}

fn description(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

/// The keys of an op or of an object in it, with `?` after an optional one, and their schemas.
fn parameters(object: &Value) -> impl Iterator<Item = (String, &Value)> {
    let is_required =
        |key: &Text| object["required"].elements().iter().any(|it| *it == key.as_str());
    let own = object["properties"].members().filter(|(key, _)| **key != "op");
    own.map(move |(key, schema)| {
        (format!("{key}{}", if is_required(key) { "" } else { "?" }), schema)
    })
}

fn in_braces(object: &Value) -> String {
    let keys: Vec<_> = parameters(object).map(|(key, _)| key).collect();
    format!("{{{}}}", keys.join(", "))
}

/// A schema with one key, as that of a node, names only what an op checks of a larger object.
fn holds(schema: &Value) -> String {
    match schema["properties"].members().count() {
        0 | 1 => schema["type"].as_str().unwrap_or("any value").into(),
        _ => in_braces(schema),
    }
}

//! Ops, node kinds and the host's tools all look like tools of the belt to a model. This says how
//! each is really used.

use crate::Flows;
use flowgraph::{Object, Text, Value, value};
use flowgraph_ops::ops_schema;

/// What a name stands for, and the way to use it, if it is an op, a node kind or a tool of the catalog.
pub(super) fn way_to_use(name: &str, flows: &Flows) -> Option<String> {
    let add = |kind: &str, config: Value| {
        edit(value!({"op": "add_node", "node": {"id": "…", "kind": kind, "config": config}}))
    };
    if let Some(op) = example_of_op(name) {
        Some(format!("it is an op, so {}", edit(op.into())))
    } else if flows.kinds().contract(name).is_some() {
        let add = add(name, "…".into());
        Some(format!("it is a node kind, so {add}; `get_node_kind_contract` gives its config"))
    } else if flows.tool_contract(name).is_ok() {
        let add = add("tool_call", value!({"tool": name, "args": "…"}));
        Some(format!(
            "it is a tool that flows call, so {add}; `get_tool_contract` gives its arguments"
        ))
    } else {
        None
    }
}

fn edit(op: Value) -> String {
    format!("call `edit_flow` with {}", value!({"draft_id": "…", "ops": [op]}))
}

/// The op with this name, with each key that it requires.
fn example_of_op(name: &str) -> Option<Object> {
    let schema = ops_schema();
    let op =
        schema["anyOf"].elements().iter().find(|op| op["properties"]["op"]["const"] == name)?;
    let keys = op["required"].elements().iter().filter_map(Value::as_text);
    Some(keys.map(|key: &Text| (key, if *key == "op" { name } else { "…" })).collect())
}

//! The names in an expectation that its flow does not have.

use crate::script::Names;
use flowgraph::node::listing;
use flowgraph::{Object, Value};
use flowgraph_machine::report::TestFacts;

fn keys(members: &Value) -> Vec<&str> {
    members.members().map(|(key, _)| key.as_str()).collect()
}

/// The text at a place of each pair.
fn column(pairs: &[Value], place: usize) -> Vec<&str> {
    pairs.iter().filter_map(|pair| pair[place].as_str()).collect()
}

pub(super) fn wrong_names(expect: &Object, facts: &TestFacts) -> Vec<String> {
    let names = Names::new(&facts.flow, &facts.catalog);
    let mut faults = Vec::new();
    for (section, value) in expect.iter() {
        let named = match section.as_str() {
            "ports" | "calls" | "keys" | "requests" | "tools" | "args" => keys(value),
            "skipped" => value.elements().iter().filter_map(Value::as_str).collect(),
            "waiting" | "undo" => column(value.elements(), 0),
            "warnings" => column(value.elements(), 1),
            "error" => column(std::slice::from_ref(value), 1),
            _ => continue,
        };
        let fault = |name: &str| match section.as_str() {
            "tools" | "args" => names.tool_fault(name),
            "calls" | "keys" | "requests" => names.caller_fault(name),
            // The failure or the warning of the run as a whole.
            "error" | "warnings" if name.is_empty() => None,
            "ports" | "skipped" => names.node_fault(name).or_else(|| {
                let text =
                    format!("`{name}` is in a sub-flow; name the node that has the sub-flow");
                facts.flow.root().find(name).is_none().then_some(text)
            }),
            _ => names.node_fault(name),
        };
        let texts = named.into_iter().filter_map(fault);
        faults.extend(texts.map(|text| format!("`{section}` of what is expected: {text}")));
    }
    faults.extend(unknown_arguments(&expect["args"], facts));
    faults
}

/// Null also matches an argument that is absent, and so it would match one that is misspelt.
fn unknown_arguments(by_tool: &Value, facts: &TestFacts) -> Vec<String> {
    let mut faults = Vec::new();
    for (tool, calls) in by_tool.members() {
        let known = facts.flow.tables().contracts.get(tool);
        let schema = known.and_then(|it| it.contract.input_schema());
        let Some(listed) = schema.and_then(|it| it["properties"].as_object()) else { continue };
        let wanted = calls.elements().iter().flat_map(Value::members);
        for (key, _) in wanted.filter(|(key, it)| it.is_null() && !listed.contains_key(key)) {
            faults.push(format!(
                "`args` of what is expected: `{tool}` has no argument `{key}`; it has {}",
                listing(listed.keys())
            ));
        }
    }
    faults
}

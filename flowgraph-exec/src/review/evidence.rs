//! What the reviewing model is told.

use flowgraph::capability::{CallKind, ToolContract};
use flowgraph::node::{Kinds, review_task};
use flowgraph::{Graph, Value, object};
use flowgraph_machine::report::{CallRecord, NodeTrace, Outcome, millis};

/// The most bytes of one value, and the most entries of one list.
const EXCERPT: usize = 400;
const ENTRIES: usize = 100;

pub(super) fn task(kinds: &Kinds) -> String {
    review_task(&kinds.authoring_guide(), &flowgraph_ops::ops_schema())
}

fn excerpt(value: impl ToString) -> String {
    let text = value.to_string();
    let end = text.floor_char_boundary(EXCERPT);
    if end < text.len() { format!("{}…", &text[..end]) } else { text }
}

/// As JSON text, since a graph may nest deeper than an item.
pub(super) fn of(graph: &Graph, outcome: &Outcome, catalog: &[ToolContract]) -> String {
    let node = |node: &NodeTrace| {
        let ports = excerpt(Value::from(node.ports().clone()));
        let mut entry =
            object! {"id" => node.id(), "status" => node.status().as_str(), "ports" => ports};
        if let Some(failed) = node.failed() {
            entry.insert("failed_items", failed.count());
            entry.insert("error", excerpt(failed.first()));
        }
        entry
    };
    let call = |call: &CallRecord| {
        let request = call.request();
        let sent = match call.kind() {
            CallKind::Model => {
                request["messages"].elements().last().map(|last| excerpt(&last["text"]))
            }
            CallKind::Tool => Some(excerpt(Value::from(request.clone()))),
            _ => None,
        };
        let got = call.result().map(|result| result.map_or_else(excerpt, excerpt));
        object! {"node" => call.node(), "type" => call.kind().as_str(), "sent" => sent, "got" => got}
    };
    let tool = |tool: &ToolContract| object! {"name" => tool.name(), "description" => excerpt(tool.description())};
    let trace = outcome.trace();
    Value::from(object! {
        "flow" => graph.clone(),
        "tools_of_the_host" => catalog.iter().take(ENTRIES).map(tool).collect::<Value>(),
        "nodes" => trace.nodes().iter().take(ENTRIES).map(node).collect::<Value>(),
        "calls" => trace.calls().iter().take(ENTRIES).map(call).collect::<Value>(),
        "output" => excerpt(outcome.output().iter().collect::<Value>()),
        "warnings" => Value::from_serde(&outcome.warnings()).ok(),
        "usage" => Value::from_serde(outcome.usage()).ok(),
        "elapsed_ms" => millis(outcome.elapsed()),
    })
    .to_string()
}

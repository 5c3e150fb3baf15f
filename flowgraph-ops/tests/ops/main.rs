//! Tests of ops, diffs and merges through the public API.
#![allow(clippy::unwrap_used)]

mod applying;
mod cases;
mod choosing;
mod diffing;
mod guarding;
mod merging;
mod properties;
mod renaming;
mod running;
mod safety;
#[cfg(feature = "yaml")]
mod source;

use flowgraph::{Graph, Value, value};
use flowgraph_ops::{OpError, apply, parse_ops};

fn yaml(text: &str) -> Value {
    format!("it: {text}").parse::<Graph>().unwrap().as_object()["it"].clone()
}

fn graph(text: &str) -> Graph {
    yaml(text).try_into().unwrap()
}

/// `s -> a -> b -> c`
fn chain() -> Graph {
    graph(
        "{nodes: [{id: s, kind: trigger},
           {id: a, kind: tool_call, config: {tool: t, args: {x: 1, list: [1, 2]}}, name: A},
           {id: b, kind: filter, config: {test: '=item.ok'}},
           {id: c, kind: transform, config: {value: 'aaa b'}}],
          edges: [{from: s, to: a}, {from: a, to: b, to_port: main}, {from: b, to: c}]}",
    )
}

/// Applies the ops, and checks that the undo is exact.
fn edit(before: &Graph, ops: &str) -> Graph {
    let applied = apply(before, &parse_ops(&yaml(ops)).unwrap()).unwrap();
    let undone = apply(applied.graph(), applied.undo()).unwrap();
    assert_eq!(undone.graph().to_json(), before.to_json(), "undo of {ops}");
    applied.into_graph()
}

fn refusal(before: &Graph, ops: &str) -> OpError {
    apply(before, &parse_ops(&yaml(ops)).unwrap()).unwrap_err()
}

/// A flow from edges as `outline` writes them. `s` is a trigger and an id that starts with `ok` is
/// an approval. Any other node calls the tool that is named as its id, or as in `id=tool`.
fn wired(text: &str) -> Graph {
    let mut nodes: Vec<Value> = Vec::new();
    let mut edges = Vec::new();
    for word in text.split_whitespace() {
        let mut ends = Vec::new();
        for end in word.split('>') {
            let (name, port) = end.split_once('.').unwrap_or((end, "main"));
            let (id, tool) = name.split_once('=').unwrap_or((name, name));
            let node = match id {
                "s" => value!({"id": id, "kind": "trigger"}),
                _ if id.starts_with("ok") => {
                    value!({"id": id, "kind": "approval", "config": {"message": id}})
                }
                _ => value!({"id": id, "kind": "tool_call", "config": {"tool": tool}}),
            };
            if !nodes.iter().any(|known| known["id"] == id) {
                nodes.push(node);
            }
            ends.push((id, port));
        }
        for pair in ends.windows(2) {
            let [(from, port), (to, to_port)] = [pair[0], pair[1]];
            let port = if from.starts_with("ok") && port == "main" { "approved" } else { port };
            edges.push(value!({"from": from, "from_port": port, "to": to, "to_port": to_port}));
        }
    }
    value!({"nodes": nodes, "edges": edges}).try_into().unwrap()
}

/// The ids, then the edges.
fn outline(graph: &Graph) -> String {
    let nodes = graph.nodes().map(|node| node.id().to_owned());
    let edges = graph.edges().map(|e| {
        format!("{}.{}>{}.{}", e.source(), e.source_port(), e.target(), e.target_port())
            .replace(".main", "")
    });
    nodes.chain(edges).collect::<Vec<_>>().join(" ")
}

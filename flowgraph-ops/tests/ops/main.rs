//! Tests of ops, diffs and merges through the public API.
#![allow(clippy::unwrap_used)]

mod applying;
mod cases;
mod diffing;
mod merging;
mod properties;
mod renaming;

use flowgraph::{Graph, Value};
use flowgraph_ops::{apply, parse_ops};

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

/// The ids, then the edges.
fn outline(graph: &Graph) -> String {
    let nodes = graph.nodes().map(|node| node.id().to_owned());
    let edges = graph.edges().map(|e| {
        format!("{}.{}>{}.{}", e.source(), e.source_port(), e.target(), e.target_port())
            .replace(".main", "")
    });
    nodes.chain(edges).collect::<Vec<_>>().join(" ")
}

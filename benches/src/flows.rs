//! The graphs. Each starts at the trigger `start`.

use flowgraph::{Edge, Graph, GraphBuilder, Node, Value, value};

/// A node, less its id.
pub(crate) type Step = (&'static str, Value);

pub(crate) fn set(members: Value) -> Step {
    ("transform", value!({"set": members}))
}

pub(crate) fn add_one() -> Step {
    set(value!({"n": "=item.n + 1"}))
}

pub(crate) fn sleep(ms: u64) -> Step {
    ("tool_call", value!({"tool": "sleep", "args": {"ms": ms, "item": "=item"}}))
}

/// A call that is a write and not idempotent, so its record is synced before it goes out.
pub(crate) fn write() -> Step {
    ("tool_call", value!({"tool": "add_one", "args": {"n": "=item.n"}}))
}

fn node(id: String, (kind, config): Step) -> Node {
    Node::new(id, kind).with_field("config", config)
}

fn start() -> GraphBuilder {
    Graph::builder().node(Node::new("start", "trigger"))
}

/// The steps `s0`, `s1` and so on, in a row.
pub(crate) fn chain(steps: impl IntoIterator<Item = Step>) -> Graph {
    let nodes = steps.into_iter().enumerate().map(|(at, step)| node(format!("s{at}"), step));
    nodes.fold(start(), GraphBuilder::then).build()
}

/// Rows of steps side by side, and a merge of their ends.
pub(crate) fn branches(rows: impl IntoIterator<Item = Vec<Step>>) -> Graph {
    let mut builder = start();
    for (row, steps) in rows.into_iter().enumerate() {
        let mut last = "start".to_owned();
        for (at, step) in steps.into_iter().enumerate() {
            let id = format!("p{row}_{at}");
            builder = builder.node(node(id.clone(), step)).edge(Edge::new(&last, &id));
            last = id;
        }
        builder = builder.edge(Edge::new(last, "join"));
    }
    builder.node(Node::new("join", "merge")).build()
}

/// So many passes over one step, then `after`.
pub(crate) fn looped(passes: usize, body: Step, after: Step) -> Graph {
    let head = Node::new("again", "loop").with_config("while", format!("=item.n < {passes}"));
    let builder = start().then(head.with_config("max_passes", passes + 1));
    let builder =
        builder.then_from("body", node("step".into(), body)).edge(Edge::new("step", "again"));
    builder
        .node(node("after".into(), after))
        .edge(Edge::new("again", "after").with_source_port("done"))
        .build()
}

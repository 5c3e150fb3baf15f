use flowgraph::{Graph, Limits, Value, read_document};
use flowgraph_exec::{Engine, Outcome, Run, RunOptions};

pub(crate) fn yaml(text: &str) -> Value {
    read_document(text.as_bytes(), &Limits::default()).unwrap()
}

/// Expands a list of edges such as `"a b c, b.true d.after"`, where each group is a path.
pub(crate) fn with_paths(mut flow: Value) -> Value {
    let Value::Object(members) = &mut flow else { return flow };
    let mut edges = Vec::new();
    for path in members["edges"].as_str().unwrap_or_default().split(',') {
        for pair in path.split_whitespace().collect::<Vec<_>>().windows(2) {
            let inlet = |port: &&str| ["after", "left", "right"].contains(port);
            let [(from, out), (to, into)] =
                [pair[0], pair[1]].map(|end| end.split_once('.').unwrap_or((end, "main")));
            let edge = flowgraph::Edge::new(from, to)
                .with_source_port(Some(out).filter(|p| !inlet(p)).unwrap_or("main"));
            edges.push(edge.with_target_port(Some(into).filter(inlet).unwrap_or("main")));
        }
    }
    members.insert("edges", edges);
    flow
}

/// A graph from YAML nodes and paths. It starts with the trigger `start`.
pub(crate) fn graph(nodes: &str, paths: &str) -> Graph {
    let flow = yaml(&format!("nodes: [{{id: start, kind: trigger}}, {nodes}]\nedges: \"{paths}\""));
    with_paths(flow).try_into().unwrap()
}

pub(crate) fn start(engine: &Engine, graph: &Graph, options: RunOptions) -> Run {
    engine.run(&engine.compile(graph).unwrap_or_else(|error| panic!("{error}")), options).unwrap()
}

pub(crate) fn run(engine: &Engine, graph: &Graph, options: RunOptions) -> Outcome {
    futures::executor::block_on(start(engine, graph, options.trace(true)))
}

//! Any text as a jq program, as a template and as a URL, checked and run in a small flow.
#![no_main]

use flowgraph::{Graph, Node, Value, value};
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_fuzz::{case, limits};
use std::sync::LazyLock;

static ENGINE: LazyLock<Engine> = LazyLock::new(|| case::engine(&Value::Null));

fn run(node: Node) {
    let item = value!({
        "a": 1, "b": [1, -2.5, null, u64::MAX], "c": {"d": true, "é": [[], {}]}, "n": i64::MIN,
        "s": "aé😀 b,c\n", "t": "2027-01-31T12:00:00Z",
    });
    let graph = Graph::builder()
        .node(Node::new("start", "trigger"))
        .then(Node::new("x", "transform").with_config("value", &item))
        .then(node)
        .build();
    let Ok(flow) = ENGINE.compile(&graph) else { return };
    let options = RunOptions::new().input(item).run_id(case::RUN);
    let outcome = case::finish(&mut ENGINE.run(&flow, options).unwrap()).unwrap();
    for item in outcome.output() {
        assert!(item.size() <= limits().value_size() && item.depth() <= limits().value_depth());
        assert_eq!(serde_json::to_string(item).unwrap().parse::<Value>().unwrap(), *item);
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let transform = Node::new("y", "transform");
    if text.contains("{{") {
        run(transform.with_config("value", text));
        run(Node::new("y", "http_request")
            .with_config("url", format!("https://example.com/{text}")));
    } else {
        run(transform.with_config("value", format!("={text}")));
    }
});

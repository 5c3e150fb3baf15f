//! In a binary of its own, because `tracing` caches for the whole process whether a span is wanted.
#![cfg(test)]

use flowgraph::capability::{Effect, Tool};
use flowgraph::{Graph, Node, Value};
use flowgraph_exec::{Engine, RunOptions};
use tracing_subscriber::fmt::format::FmtSpan;

#[test]
fn spans_name_the_run_its_nodes_and_its_calls_and_hold_no_data() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_ansi(false)
        .with_max_level(tracing::Level::DEBUG)
        .with_span_events(FmtSpan::CLOSE);
    subscriber.with_writer(log.reopen().unwrap()).init();
    let call = Node::new("send", "tool_call")
        .with_config("tool", "echo")
        .with_config("args", "={text: item}");
    let graph = Graph::builder().node(Node::new("start", "trigger")).then(call).build();
    let engine =
        Engine::new()
            .with_tools(Tool::new("echo", Effect::Read, |args: Value, _| async { Ok(args) }));
    let run =
        engine.run(&engine.compile(&graph).unwrap(), RunOptions::new().input("s3cret").run_id("r"));
    futures::executor::block_on(run.unwrap());

    let text = std::fs::read_to_string(log.path()).unwrap();
    for span in
        [r#"run{id="r""#, r#":node{id="send""#, r#":call{node="send" kind="tool" attempt=1}"#]
    {
        assert!(text.contains(span), "{text}");
    }
    assert!(!text.contains("s3cret"));
}

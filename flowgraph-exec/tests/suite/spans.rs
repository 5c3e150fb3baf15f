use flowgraph::capability::{Effect, Tool};
use flowgraph::{Graph, Node, Value};
use flowgraph_exec::{Engine, RunOptions};
use std::process::Command;
use tracing_subscriber::fmt::format::FmtSpan;

/// Set in the process that runs the test alone.
const ALONE: &str = "FLOWGRAPH_TEST_ALONE";

/// `tracing` caches for the whole process whether a span is wanted, and a global subscriber
/// would change what other tests measure. So this test starts itself again as a process.
#[test]
fn spans_name_the_run_its_nodes_and_its_calls_and_hold_no_data() {
    if std::env::var_os(ALONE).is_some() {
        return check_spans();
    }
    let name = "spans::spans_name_the_run_its_nodes_and_its_calls_and_hold_no_data";
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", name]).env(ALONE, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn check_spans() {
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

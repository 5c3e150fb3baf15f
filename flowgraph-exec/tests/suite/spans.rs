use crate::durable::Bench;
use crate::remote::Relay;
use crate::support::{graph, start};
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
    let echoing = Graph::builder().node(Node::new("start", "trigger")).then(call).build();
    let echo = || Tool::new("echo", Effect::Read, |args: Value, _| async { Ok(args) });
    let engine = Engine::new().with_tools(echo());
    let run = engine
        .run(&engine.compile(&echoing).unwrap(), RunOptions::new().input("s3cret").run_id("r"));
    futures::executor::block_on(run.unwrap());
    let send = "{id: send, kind: tool_call, config: {tool: pay}}";
    let looped =
        graph(&format!("{{id: each, kind: for_each}}, {send}"), "start each, each.body send each");
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("pay");
    bench.start(&looped, RunOptions::new());
    bench.broken.lock().unwrap().clear();
    bench.resume("r");
    let remote = Engine::new().with_tools(echo()).with_executor(Relay::new(engine));
    futures::executor::block_on(start(&remote, &echoing, RunOptions::new().run_id("far")));

    let text = std::fs::read_to_string(log.path()).unwrap();
    let count = |parts: &[&str]| {
        let has_in_order = |line: &&str| {
            parts.iter().try_fold(*line, |rest, part| Some(rest.split_once(part)?.1)).is_some()
        };
        text.lines().filter(has_in_order).count()
    };
    let (node, call) = (r#"}:node{id="send""#, r#"}:call{node="send" kind="tool" attempt=1"#);
    let tool = r#"gen_ai.operation.name="execute_tool" gen_ai.tool.name="echo""#;
    assert_eq!(count(&[r#"run{id="r""#, "resumed=false", node, call, tool]), 1, "{text}");
    assert_eq!(count(&[r#"run{id="far""#, "resumed=true", node, call, tool]), 1, "{text}");
    assert_eq!(count(&[r#"run{id="far""#, "resumed=false", "run finished"]), 1, "{text}");
    let (each, error) = (r#"}:node{id="each""#, r#"otel.status_code="ERROR" error.type="down""#);
    assert_eq!(count(&["resumed=false", each, node, call, error]), 1, "{text}");
    assert_eq!(count(&["resumed=true", each, node, "}:call{"]), 1, "{text}");
    assert!(!text.contains("s3cret"));
}

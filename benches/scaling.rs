//! `scaling DATABASE [TEMPORAL]` measures runs of five writes that take no time: one after another,
//! then 64 at once, then one run with many writes.
#![expect(clippy::unwrap_used, reason = "a workload that goes wrong must not give a figure")]

use flowgraph::capability::{Effect, Tool};
use flowgraph::{Graph, Node, Value, value};
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_store::Database;
use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};
use std::time::{Duration, Instant};

const WRITES: usize = 5;
const AT_ONCE: usize = 64;
const WIDE: usize = 20_000;
const SPAN: Duration = Duration::from_secs(10);

fn write(id: String) -> Node {
    Node::new(id, "tool_call")
        .with_config("tool", "write")
        .with_config("args", value!({"n": "=item.n + 1"}))
}

/// The time of each run that so many clients finish, each starting one after another for a while.
async fn runs(engine: &Engine, clients: usize) -> (Vec<Duration>, Duration) {
    let start = Graph::builder().node(Node::new("start", "trigger"));
    let graph =
        (0..WRITES).fold(start, |graph, step| graph.then(write(format!("w{step}")))).build();
    let (flow, began) = (engine.compile(&graph).unwrap(), Instant::now());
    let client = |_| {
        let (engine, flow, mut times) = (engine.clone(), flow.clone(), Vec::new());
        tokio::spawn(async move {
            while began.elapsed() < SPAN {
                let (started, options) =
                    (Instant::now(), RunOptions::new().input(value!({"n": 0})));
                assert_eq!(
                    engine.run(&flow, options).unwrap().await.output(),
                    [value!({"n": WRITES})]
                );
                times.push(started.elapsed());
            }
            times
        })
    };
    let mut times = futures::future::try_join_all((0..clients).map(client)).await.unwrap().concat();
    times.sort();
    (times, began.elapsed())
}

async fn wide(engine: &Engine) -> Duration {
    let writes = write("w".into()).with_field("concurrency", AT_ONCE);
    let graph = Graph::builder().node(Node::new("start", "trigger")).then(writes).build();
    let options = RunOptions::new().items((0..WIDE).map(|n| value!({"n": n})));
    let (run, began) = (engine.run(&engine.compile(&graph).unwrap(), options), Instant::now());
    assert_eq!(run.unwrap().await.output().len(), WIDE);
    began.elapsed()
}

#[tokio::main]
async fn main() {
    let mut args = std::env::args().skip(1);
    let store = Database::open(args.next().unwrap()).await.unwrap();
    let tool = Tool::new("write", Effect::Write, |args: Value, _| async { Ok(args) });
    let (mut engine, mut worker) = (Engine::new().with_tools(tool).with_store(store.clone()), None);
    if let Some(address) = args.next() {
        let temporal =
            Temporal::connect(&address, TemporalOptions::new().artifacts(store)).await.unwrap();
        worker = temporal.worker(engine.clone(), WorkerOptions::new()).ok();
        engine = engine.with_executor(temporal);
    }
    for clients in [1, AT_ONCE] {
        let (times, span) = runs(&engine, clients).await;
        let (median, tail) = (times[times.len() / 2], times[times.len() * 99 / 100]);
        let (count, rate) = (times.len(), times.len() as f64 / span.as_secs_f64());
        println!(
            "{clients} at once: {count} runs, {rate:.1} a second; median {median:.2?}, 99th percentile {tail:.2?}"
        );
    }
    println!("{WIDE} writes in one run: {:.2?}", wide(&engine).await);
    drop(worker);
}

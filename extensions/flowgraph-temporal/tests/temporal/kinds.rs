//! Node kinds from another crate.

use crate::support::{Bench, graph, temporal, until};
use flowgraph::capability::{Answer, CallContext};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::{Graph, value};
use flowgraph_exec::{Engine, Run, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use flowgraph_temporal::{TemporalOptions, Worker, WorkerOptions};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const NODES: &str = "{id: a, kind: double}, {id: b, kind: stamp}, {id: c, kind: double},
    {id: ok, kind: approval, config: {message: Go}},
    {id: n, kind: transform, config: {value: =nodes.c.item}}, {id: d, kind: stamp}";

/// `stamp` adds how often it has been called.
fn engine(calls: &Arc<AtomicU64>) -> Engine {
    let double = PluginKind::pure("double", 1, |_: &Unused, n: u64| Ok(2 * n));
    let calls = calls.clone();
    let stamp = PluginKind::new("stamp", 1, move |_: Unused, n: u64, _: CallContext| {
        std::future::ready(Ok(n + calls.fetch_add(1, Ordering::Relaxed) + 1))
    });
    Engine::new().with_kind(double).unwrap().with_kind(stamp).unwrap()
}

/// A run that waits for an answer, and a worker without its kinds in place of the one that began it.
async fn stranded(calls: &Arc<AtomicU64>, flow: &Graph, input: RunOptions) -> (Bench, Run, Worker) {
    let options = TemporalOptions::new().task_timeout(Duration::from_secs(3));
    let mut bench = Bench::with(engine(calls), true, options, WorkerOptions::new()).await;
    let mut run = bench.start(flow, input);
    assert_eq!(run.outcome().await.status(), Status::Waiting);
    bench.stop_worker().await;
    let bare = Engine::new().with_store(bench.store.clone()).with_claims(bench.store.clone());
    let lacking = bench.temporal.worker(bare, WorkerOptions::new()).unwrap();
    (bench, run, lacking)
}

with_server! {
    async fn plugin_kinds_run_and_a_worker_that_lacks_them_leaves_the_run_to_another() {
        let calls = Arc::default();
        let flow = graph(NODES, "start a b c ok.approved n d");
        let (mut bench, run, lacking) = stranded(&calls, &flow, RunOptions::new().input(5)).await;
        let id = run.id().to_owned();
        temporal(&["workflow", "signal", "-w", &id, "--name", "event", "--input", "{}"]);
        let has_refused = async || {
            temporal(&["workflow", "show", "-w", &id]).to_string().contains("node kind `double`")
        };
        until("the refusal of the worker", has_refused).await;
        lacking.stop().await.unwrap();
        assert_eq!(bench.store.run(&id).await.unwrap().status, RunStatus::Waiting);

        bench.start_worker();
        bench.answer(&id, "ok.0", Answer::approve()).await;
        let outcome = bench.resume(&id).await;
        assert_eq!(outcome.output(), [value!(24)], "{outcome:?}");
        assert_eq!(calls.load(Ordering::Relaxed), 2);
    }

    async fn a_closed_workflow_is_read_with_the_kinds_of_the_client() {
        let calls = Arc::default();
        let bench = Bench::with(engine(&calls), false, TemporalOptions::new(), WorkerOptions::new()).await;
        let flow = graph(NODES, "start a b c ok.approved n d");
        let id = bench.start(&flow, RunOptions::new().input(5)).await.run_id().to_owned();
        temporal(&["workflow", "terminate", "-w", &id]);
        let bare = Engine::new().with_executor(bench.temporal.clone());
        assert_eq!(bare.history(&id).await.unwrap_err().code(), "missing_plugin");

        assert_eq!(bench.resume(&id).await.status(), Status::Waiting);
        bench.answer(&id, "ok.0", Answer::approve()).await;
        assert_eq!(bench.resume(&id).await.output(), [value!(24)]);
        assert_eq!(bench.engine.history(&id).await.unwrap().outcome().output(), [value!(24)]);
        assert_eq!(calls.load(Ordering::Relaxed), 2);
    }

    async fn a_run_whose_kinds_no_one_has_can_be_cancelled_and_gives_its_keys_back() {
        let nodes = "{id: new, kind: dedup, config: {scope: flow, key: =item}}, {id: a, kind: double},
            {id: is_two, kind: condition, config: {test: =item == 2}},
            {id: pay, kind: tool_call, config: {tool: pay}}, {id: later, kind: wait, config: {event: go}}";
        let both = || RunOptions::new().items([1, 2]).flow_id("orders");
        let flow = graph(nodes, "start new a is_two.true pay, is_two.false later");
        let (bench, run, _lacking) = stranded(&Arc::default(), &flow, both()).await;
        let bare = Engine::new().with_store(bench.store.clone()).with_executor(bench.temporal.clone());
        bare.cancel(run.id()).await.unwrap();
        let has_ended = async || bench.store.run(run.id()).await.unwrap().status.has_ended();
        until("the end of the run", has_ended).await;
        assert_eq!(bare.outcome(run.id()).await.unwrap().status(), Status::Cancelled);
        let keeps_no_key = async || bare.outcome(run.id()).await.unwrap().warnings().len() == 1;
        until("the release of the keys", keeps_no_key).await;

        let local = Engine::new().with_claims(bench.store.clone());
        let only_dedup = graph("{id: new, kind: dedup, config: {scope: flow, key: =item}}", "start new");
        assert_eq!(local.run(&local.compile(&only_dedup).unwrap(), both()).unwrap().await.output(), [2]);
    }
}

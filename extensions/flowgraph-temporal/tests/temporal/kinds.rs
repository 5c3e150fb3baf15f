//! Node kinds from another crate.

use crate::support::{Bench, graph, temporal, until};
use flowgraph::capability::{Answer, CallContext};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::value;
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use flowgraph_temporal::{TemporalOptions, WorkerOptions};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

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

with_server! {
    async fn plugin_kinds_run_and_a_worker_that_lacks_them_leaves_the_run_to_another() {
        let calls = Arc::default();
        let mut bench = Bench::with(engine(&calls), true, TemporalOptions::new(), WorkerOptions::new()).await;
        let mut run = bench.start(&graph(NODES, "start a b c ok.approved n d"), RunOptions::new().input(5));
        assert_eq!(run.outcome().await.status(), Status::Waiting);
        bench.stop_worker().await;

        let bare = Engine::new().with_store(bench.store.clone());
        let lacking = bench.temporal.worker(bare, WorkerOptions::new()).unwrap();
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
        assert_eq!(run.await.output(), [value!(24)]);
        assert_eq!(calls.load(Ordering::Relaxed), 2);
    }
}

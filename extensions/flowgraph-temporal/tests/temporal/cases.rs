//! The engine's run and agent cases, under each schedule.

use crate::support::{address, unique, yaml};
use flowgraph::Value;
use flowgraph_exec::Engine;
use flowgraph_exec::mock::Case;
use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};
use futures::StreamExt;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../flowgraph-exec/tests/cases");

async fn check(options: TemporalOptions, worker: WorkerOptions, wanted: impl Fn(&Value) -> bool) {
    let temporal = Temporal::connect(&address(), options.task_queue(unique())).await.unwrap();
    let _worker = temporal.worker(Engine::new(), worker).unwrap();
    let engine = &Engine::new().with_executor(temporal);
    let files =
        std::fs::read_dir(CASES).unwrap().map(|file| std::fs::read_to_string(file.unwrap().path()));
    let cases = Vec::from_iter(files.map(|text| yaml(&text.unwrap())).filter(wanted));
    assert!(cases.len() > 10);
    let fault = |case: Value| async move {
        let checked = Case::try_from(&case).unwrap().check(engine).await;
        checked.err().map(|mismatch| format!("{}\n{mismatch}\n", case["about"]))
    };
    let faults = futures::stream::iter(cases).map(fault).buffer_unordered(6);
    assert_eq!(faults.collect::<Vec<_>>().await.into_iter().flatten().collect::<String>(), "");
}

with_server! {
    async fn all_hold() {
        check(TemporalOptions::new(), WorkerOptions::new(), |_| true).await;
    }

    /// Each workflow task is a replay, so whatever is not deterministic shows.
    async fn those_with_mocks_hold_with_no_cache_and_short_histories() {
        let (options, worker) = (TemporalOptions::new().history_events(30), WorkerOptions::new().cached_runs(0));
        check(options, worker, |case| case.get("mocks").is_some()).await;
    }
}

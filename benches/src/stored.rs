//! Runs in SQLite, with every commit synced.

use crate::Workload;
use crate::flows::{chain, looped, set, write};
use crate::host::engine;
use flowgraph::{Graph, Value, value};
use flowgraph_bench_harness::{Folder, ROWS_100KB, Sample, many, seed, timed};
use flowgraph_exec::{Flow, ResumeOptions, RunOptions, Status};
use flowgraph_store::{RunFilter, RunStore, SqliteStore};

/// The steps of each run of `durable_many`.
const STEPS: usize = 100;

async fn open(folder: &Folder) -> SqliteStore {
    SqliteStore::open(folder.path().join("run.db")).await.unwrap()
}

fn compile(graph: &Graph) -> Flow {
    engine().compile(graph).unwrap()
}

async fn durable(flow: &Flow, steps: usize, rows: usize) -> Sample {
    let folder = Folder::default();
    let engine = engine().with_store(open(&folder).await);
    let options = RunOptions::new().input(seed(rows)).run_id("run");
    let (outcome, sample) = timed(async { engine.run(flow, options).unwrap().await }).await;
    let mut wanted = seed(rows);
    wanted["n"] = steps.into();
    assert!(outcome.output() == [Value::from(wanted)], "the output is wrong");
    let history = engine.history("run").await.unwrap();
    assert!(
        history.outcome().output() == outcome.output()
            && history.outcome().trace().calls().len() == steps
    );
    drop(engine);
    folder.weigh(sample)
}

/// Starts so many runs at once on a new store, each of which gives `steps`.
async fn fill(folder: &Folder, flow: &Flow, runs: usize, steps: usize) -> (SqliteStore, Sample) {
    let store = open(folder).await;
    let engine = engine().with_store(store.clone());
    let one = || {
        let (engine, flow) = (engine.clone(), flow.clone());
        async move {
            let outcome = engine.run(&flow, RunOptions::new().input(seed(0))).unwrap().await;
            outcome.output()[0]["n"].as_u64().unwrap()
        }
    };
    (store, many(runs, steps as u64, one).await)
}

pub(crate) async fn workload(name: &str, size: usize) -> Option<Workload> {
    Some(match name {
        "durable" => {
            let flow = compile(&chain((0..size).map(|_| write())));
            Workload::of(async move || durable(&flow, size, 0).await)
        }
        // After each call, the payload is put back into the item.
        "durable_100k" => {
            let step = |_| [write(), set(value!({"data": "=trigger.data"}))];
            let flow = compile(&chain((0..size).flat_map(step)));
            Workload::of(async move || durable(&flow, size, ROWS_100KB).await)
        }
        "durable_many" => {
            let flow = compile(&chain((0..STEPS).map(|_| write())));
            Workload::of(async move || {
                let folder = Folder::default();
                let (_, sample) = fill(&folder, &flow, size, STEPS).await;
                folder.weigh(sample)
            })
        }
        // Lists all runs, a page at a time, and reads the history of each.
        "stored_runs" => {
            let folder = Folder::default();
            let (store, _) = fill(&folder, &compile(&chain([write()])), size, 1).await;
            Workload::of(async move || {
                let (_folder, engine) = (&folder, engine().with_store(store.clone()));
                let (read, sample) = timed(async {
                    let (mut filter, mut read) = (RunFilter::default(), 0);
                    while let page = store.runs(&filter).await.unwrap()
                        && let Some(last) = page.last()
                    {
                        filter = filter.with_after(last);
                        for run in &page {
                            read += engine.history(&run.id).await.unwrap().outcome().output().len();
                        }
                    }
                    read
                })
                .await;
                assert_eq!(read, size);
                sample
            })
        }
        // A run waits at an approval after so many write calls. It is resumed, and waits again.
        "resume" => {
            let (folder, gate) = (Folder::default(), ("approval", value!({"message": "Go on?"})));
            let engine = engine().with_store(open(&folder).await);
            let options = RunOptions::new().input(seed(0)).run_id("run");
            engine.run(&compile(&looped(size, write(), gate)), options).unwrap().await;
            Workload::of(async move || {
                let _folder = &folder;
                let resume =
                    async { engine.resume("run", ResumeOptions::new()).await.unwrap().await };
                let (outcome, sample) = timed(resume).await;
                assert_eq!(
                    (outcome.status(), outcome.waiting()[0].subject()),
                    (Status::Waiting, &value!({"n": size}))
                );
                sample
            })
        }
        _ => return None,
    })
}

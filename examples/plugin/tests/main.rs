//! A host with the plugin.
#![cfg(test)]

use flowgraph::trigger::TriggerRegistry;
use flowgraph::{Graph, Scope, Value, value};
use flowgraph_example_plugin::{Inbox, Job, Ledger, euros, print, quote};
use flowgraph_exec::{Engine, RunOptions, Status, conformance};
use flowgraph_host::{DeployOptions, Flows};
use flowgraph_store::MemoryStore;
use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use std::fs;
use std::time::Duration;

const NOTICE: &str = "Menu is on shelf 4, for €1.20";

fn shop() -> Graph {
    include_str!("../shop.yaml").parse().unwrap()
}

fn order(pages: u64) -> Value {
    value!({"id": "o1", "title": "Menu", "pages": pages})
}

fn engine(ledger: &Ledger) -> (Engine, UnboundedReceiver<Job>) {
    let (press, jobs) = unbounded();
    let engine = Engine::new().with_tools(print(press)).with_layer(ledger.clone());
    (engine.with_kind(quote()).unwrap().with_function(euros()).unwrap(), jobs)
}

/// An engine with no service only has to know of the source.
fn knowing_the_inbox(engine: Engine) -> Engine {
    engine.with_triggers(TriggerRegistry::new().with_source("inbox", Inbox::new("")).unwrap())
}

#[tokio::test]
async fn the_kind_conforms() {
    let (engine, _) = engine(&Ledger::new(0));
    conformance::kind(&engine, "shop.quote", [order(12), order(900)]).await.unwrap();
}

#[tokio::test]
async fn an_order_in_the_inbox_is_printed_once_and_one_that_is_unfit_is_set_aside() {
    let (folder, ledger) = (tempfile::tempdir().unwrap(), Ledger::new(10));
    let (engine, mut jobs) = engine(&ledger);
    let flows =
        Flows::new(engine, MemoryStore::new()).with_spawner(|task| drop(tokio::spawn(task)));
    let flows = flows.with_source("inbox", Inbox::new(folder.path())).unwrap();
    flows.person("owner").deploy("shop", shop(), DeployOptions::new()).await.unwrap();
    let files = [("a.json", value!({"id": "o0"})), ("b.json", order(12)), ("c.json", order(12))];
    for (name, order) in files {
        fs::write(folder.path().join(name), order.to_string()).unwrap();
    }

    let press = async {
        let job = jobs.next().await.unwrap();
        assert_eq!(job.title, "Menu");
        let completed = flows.complete(&job.key, Ok(value!({"shelf": 4}))).await.unwrap();
        let run = completed.completion.run_id();
        while flows.outcome(run).await.unwrap().status() == Status::Waiting
            || folder.path().join("c.json").exists()
        {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        assert_eq!(flows.outcome(run).await.unwrap().output(), [NOTICE]);
        flows.suspend().await;
    };
    tokio::join!(flows.serve(), press);
    assert_eq!(flows.runs(&Default::default()).await.unwrap().len(), 1);
    assert_eq!(ledger.calls_of(&Scope::default()), 1);
    assert!(folder.path().join("a.json.unfit").exists());
}

#[tokio::test]
async fn a_large_order_and_a_call_past_the_quota_print_nothing() {
    let (engine, jobs) = engine(&Ledger::new(0));
    let engine = knowing_the_inbox(engine);
    let flow = engine.compile(&shop()).unwrap();
    let run = |pages| engine.run(&flow, RunOptions::new().input(order(pages))).unwrap();
    assert_eq!(run(900).await.error().unwrap().message(), "Menu would cost €90.00");
    assert_eq!(run(12).await.error().unwrap().code(), "quota");
    drop(engine);
    assert_eq!(jobs.count().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Temporal; run .ci/temporal"]
async fn the_plugin_runs_on_temporal() {
    let ledger = Ledger::new(10);
    let (engine, mut jobs) = engine(&ledger);
    let address = std::env::var("FLOWGRAPH_TEST_TEMPORAL").unwrap();
    let options = TemporalOptions::new().task_queue("print-shop");
    let temporal = Temporal::connect(&address, options).await.unwrap();
    let worker = temporal.worker(engine.clone(), WorkerOptions::new()).unwrap();
    let engine = knowing_the_inbox(engine).with_executor(temporal);

    let options = RunOptions::new().input(order(12)).keep_waiting(true);
    let run = engine.run(&engine.compile(&shop()).unwrap(), options).unwrap();
    let press = async {
        let job = jobs.next().await.unwrap();
        assert!(engine.complete(&job.key, Ok(value!({"shelf": 4}))).await.unwrap().is_taken());
    };
    let (outcome, ()) = tokio::join!(run, press);
    assert_eq!(outcome.output(), [NOTICE]);
    assert_eq!(ledger.calls_of(&Scope::default()), 1);
    worker.stop().await.unwrap();
}

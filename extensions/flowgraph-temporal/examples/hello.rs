//! One process as a client and a worker.

use flowgraph::Graph;
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_store::SqliteStore;
use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::var("TEMPORAL_ADDRESS").unwrap_or("127.0.0.1:7233".into());
    // Across machines, this is a `PostgresStore`.
    let store = SqliteStore::open("runs.db").await?;
    let temporal =
        Temporal::connect(&address, TemporalOptions::new().artifacts(store.clone())).await?;
    let engine = Engine::new().with_store(store).with_executor(temporal.clone());
    let worker = temporal.worker(engine.clone(), WorkerOptions::new())?;

    let graph: Graph = "nodes: [{id: start, kind: trigger}]".parse()?;
    let outcome = engine.run(&engine.compile(&graph)?, RunOptions::new().input("hello"))?.await;
    assert_eq!(outcome.output(), ["hello"]);
    Ok(worker.stop().await?)
}

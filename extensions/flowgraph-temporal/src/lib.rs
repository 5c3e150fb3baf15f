//! Runs flows on [Temporal](https://temporal.io), with no change to a flow or a capability.
//!
//! One workflow type, `flowgraph`, drives the engine's own state machine, and each call is an
//! activity. A process can be a client, a worker or both:
//!
//! ```no_run
//! use flowgraph::Graph;
//! use flowgraph_exec::{Engine, RunOptions};
//! use flowgraph_store::Database;
//! use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     let store = Database::open("runs.db").await?; // Across machines: a postgres:// URL.
//!     let options = TemporalOptions::new().artifacts(store.clone());
//!     let temporal = Temporal::connect("127.0.0.1:7233", options).await?;
//!     let engine = Engine::new().with_store(store).with_executor(temporal.clone());
//!     let worker = temporal.worker(engine.clone(), WorkerOptions::new())?;
//!
//!     let graph: Graph = "nodes: [{id: start, kind: trigger}]".parse()?;
//!     let outcome = engine.run(&engine.compile(&graph)?, RunOptions::new().input("hello"))?.await;
//!     assert_eq!(outcome.output(), ["hello"]);
//!     Ok(worker.stop().await?)
//! }
//! ```

mod activity;
mod client;
mod codec;
mod error;
mod options;
mod wire;
mod worker;
mod workflow;

pub use client::Temporal;
pub use error::TemporalError;
pub use options::{TemporalOptions, WorkerOptions};
pub use worker::Worker;

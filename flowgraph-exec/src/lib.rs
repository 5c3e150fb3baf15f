//! Runs flows, under any async executor.
//!
//! An [`Engine`] holds what the host supplies. It compiles a graph once into a [`Flow`], and starts
//! any number of [`Run`]s of it.
//!
//! ```
//! use flowgraph::capability::{Answer, Effect, Tool};
//! use flowgraph::{Graph, value};
//! use flowgraph_exec::{Engine, RunOptions, Status};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Greet { name: String }
//!
//! # futures::executor::block_on(async {
//! let graph: Graph = r#"
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: greet, kind: tool_call, approval: ask, config: {tool: greet, args: {name: "=item.who"}}}
//! edges:
//!   - {from: start, to: greet}
//! "#
//! .parse()?;
//! let greet = Tool::new("greet", Effect::Write, |args: Greet, _| async move {
//!     Ok(format!("Hello, {}", args.name))
//! });
//! let engine = Engine::new().with_tools(greet);
//! let flow = engine.compile(&graph)?;
//! let mut run = engine.run(&flow, RunOptions::new().input(value!({"who": "Ada"})))?;
//!
//! let paused = run.outcome().await;
//! assert_eq!(paused.status(), Status::Waiting);
//! run.handle().answer(paused.waiting()[0].id(), Answer::approve()).await?;
//! assert_eq!(run.await.output(), ["Hello, Ada"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! # }).unwrap();
//! ```

// Each module imports only those before it here: error, completion, options, memory, calls, script, store,
// stored_completion, remote, run, engine, mock, conformance, review.
mod calls;
mod completion;
#[cfg(feature = "mock")]
pub mod conformance;
mod engine;
mod error;
mod memory;
#[cfg(feature = "mock")]
pub mod mock;
mod options;
pub mod remote;
mod review;
mod run;
#[cfg(feature = "mock")]
mod script;
mod store;
mod stored_completion;

pub use calls::Pieces;
pub use completion::{Completion, CompletionError, CompletionStatus};
pub use engine::{
    Engine, Forecast, Fork, History, KeysToRelease, RequestRecord, RequestStatus, Runner,
    RunnerEvent, Step,
};
pub use error::{AnswerError, MessageError, StoredRunError};
pub use flowgraph_machine::plan::{Flow, InvalidGraph, StartError};
pub use flowgraph_machine::report::{
    Budget, CallRecord, Event, FailedItems, NodeStatus, NodeTrace, Outcome, Place, ResolvedBinding,
    RunError, RunUsage, Spending, Status, Trace, UndoRecord, UndoStatus, UsageRecord, Warning,
};
pub use flowgraph_session::journal::JournalError;
pub use options::{ResumeOptions, RunOptions};
pub use review::{Review, ReviewArea, ReviewError, ReviewOptions, Suggestion};
pub use run::{Events, Run, RunHandle};
pub use store::run_status;

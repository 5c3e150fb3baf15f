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

mod driver;
mod engine;
mod error;
mod event;
mod journal;
mod machine;
#[cfg(feature = "mock")]
pub mod mock;
mod options;
mod outcome;
mod plan;
pub mod remote;
mod review;
mod spending;
mod stored;
mod trace;

pub use driver::{Run, RunHandle};
pub use engine::Engine;
pub use error::{AnswerError, MessageError, StartError};
pub use event::{Event, Events, FailedItems, Place};
pub use journal::JournalError;
pub use options::{ResumeOptions, RunOptions};
pub use outcome::{Outcome, RunError, Status, Warning};
pub use plan::{Flow, InvalidGraph};
pub use review::{Review, ReviewArea, ReviewError, ReviewOptions, Suggestion};
pub use spending::{Budget, RunUsage, Spending};
pub use stored::{
    Forecast, Fork, History, RequestRecord, RequestStatus, ResolvedBinding, Step, StoredRunError,
};
pub use trace::{CallRecord, NodeStatus, NodeTrace, Trace};

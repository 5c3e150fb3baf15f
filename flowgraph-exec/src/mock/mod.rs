//! Trying a flow without side effects: scripted replies, pins, a virtual clock and assertions.
//!
//! ```
//! use flowgraph::{Graph, value};
//! use flowgraph_exec::mock::{Expect, Mocks, Reply};
//! use flowgraph_exec::{Engine, RunOptions, Status};
//! use std::time::Duration;
//!
//! let graph: Graph = r#"
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: send, kind: tool_call, config: {tool: mail}, retry: {attempts: 2, delay: 1h}}
//! edges:
//!   - {from: start, to: send}
//! "#
//! .parse()?;
//! let mocks = Mocks::new()
//!     .tool("mail", Reply::error("busy").retryable())
//!     .tool("mail", Reply::value("sent"));
//! let engine = Engine::new().with_mocks(mocks);
//! let run = engine.run(&engine.compile(&graph)?, RunOptions::new().trace(true))?;
//!
//! let outcome = futures::executor::block_on(run);
//! Expect::new(Status::Completed).output(["sent"]).calls("send", 2).check(&outcome)?;
//! assert_eq!(outcome.elapsed(), Duration::from_secs(3600));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod case;
mod drift;
mod dry_run;
mod engine;
mod expect;
mod expect_names;
mod record;
mod recorded;
mod test_run;

pub use crate::script::{Mocks, MocksError, Reply};
pub use case::Case;
pub use dry_run::{Coverage, DryRun, Reach, Remark, Write};
pub use expect::{Expect, Mismatch};

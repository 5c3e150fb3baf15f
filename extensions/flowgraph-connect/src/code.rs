//! The code capability: [`CodeRunner`] runs the source of `code` nodes.
//!
//! ```
//! # #[cfg(feature = "javascript")] {
//! use flowgraph::Graph;
//! use flowgraph_connect::code::CodeRunner;
//! use flowgraph_exec::{Engine, RunOptions};
//!
//! let graph: Graph = "
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: sum, kind: code, config: {source: 'return [1, 2, 3].reduce((a, b) => a + b);'}}
//! edges: [{from: start, to: sum}]".parse()?;
//! let engine = Engine::new().with_code(CodeRunner::builder().max_memory(32 << 20).build());
//! let run = engine.run(&engine.compile(&graph)?, RunOptions::new())?;
//! assert_eq!(futures::executor::block_on(run).output(), [6]);
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use flowgraph_connect_code::{CodeRunner, CodeRunnerBuilder};

//! Serves the [Flows service](flowgraph_host::Flows) and its [tool belt](flowgraph_host::Belt).
//!
//! ```no_run
//! use flowgraph_host::{Belt, Flows, Level};
//! use flowgraph_server::McpServer;
//!
//! async fn serve(flows: &Flows) -> Result<(), flowgraph_server::McpError> {
//!     McpServer::new(Belt::new(flows, "builder", Level::Write)).serve_stdio().await
//! }
//! ```

mod mcp;

pub use mcp::{McpError, McpServer};

//! Serves the [Flows service](flowgraph_host::Flows): webhooks, schedules, an HTTP API and Slack
//! approvals with [`Server`], and the [tool belt](flowgraph_host::Belt) with [`McpServer`].
//!
//! ```
//! use flowgraph_exec::Engine;
//! use flowgraph_host::{DeployOptions, Flows};
//! use flowgraph_server::{Access, Server};
//! use flowgraph_store::MemoryStore;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::new(Flows::new(Engine::new(), MemoryStore::new()))
//!     .with_token("a long random text", Access::person("ada"));
//! let graph = "nodes: [{id: hook, kind: trigger, config: {on: webhook}}]".parse()?;
//! server.flows().person("ada").deploy("hello", graph, DeployOptions::new()).await?;
//!
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
//! // A real host gives `flowgraph_server::terminated()` here.
//! server.serve(listener, std::future::ready(())).await?;
//! # Ok(())
//! # }
//! ```

// Each module imports only those of the groups before its own.
mod threads;
mod views;

mod reply;

mod access;
mod bodies;
mod connections;

mod state;

mod hooks;
mod mcp;
mod metrics;
mod probes;

mod api;
mod slack;

mod server;

pub use access::{Access, random_token};
pub use connections::raise_open_files_limit;
pub use mcp::{McpError, McpServer};
pub use server::{Server, SetupError, terminated};
pub use slack::SlackApprovals;

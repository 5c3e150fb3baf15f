//! Real capabilities for the flowgraph workflow engine, one cargo feature each.
//!
//! | Feature | Type | Serves |
//! |---|---|---|
//! | `http` (default) | `http::HttpClient` | `http_request` nodes |
//! | `models` | `models::Models` | `agent` nodes |
//! | `mcp` | `mcp::McpClient` | the tools of an MCP server |
//! | `slack`, `gmail` | `slack::Slack`, `gmail::Gmail` | a tool each |
//! | `javascript`, `process` | `code::CodeRunner` | `code` nodes: JavaScript; Python and shell |
//! | `config` | `config::Config` | all of those, from a `flowgraph.toml` |
//! | `http`, `mcp` or `models` | `network::Network` | a proxy and a certificate authority for them |
//! | `otlp` | `otlp::Otlp` | sending the spans of runs to an OpenTelemetry collector |
//! | `secrets` | `secrets::Scrubber` | keeping secrets out of results |
//! | `terminal` | `terminal::TerminalApprover` | approvals, at a prompt |
//!
//! ```
//! # #[cfg(not(feature = "http"))] fn main() {}
//! # #[cfg(feature = "http")]
//! #[tokio::main(flavor = "current_thread")]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     use flowgraph::capability::{CallContext, Http, HttpRequest};
//!     use flowgraph_connect::http::HttpClient;
//!     use std::time::Duration;
//!
//!     let client = HttpClient::builder()
//!         .allow_host("127.0.0.1:8080")
//!         .max_response_size(1 << 20)
//!         .timeout(Duration::from_secs(20))
//!         .build()?;
//!
//!     // The engine makes this call for each `http_request` node. Only http and https get through.
//!     let request = HttpRequest::new("GET", "file:///orders.json");
//!     let failure = client.send(request, &CallContext::new("run-1/fetch")).await.unwrap_err();
//!     assert_eq!(failure.code(), "invalid_url");
//!     Ok(())
//! }
//! ```

#[cfg(any(feature = "javascript", feature = "process"))]
pub mod code;
#[cfg(feature = "config")]
pub mod config;
#[cfg(feature = "gmail")]
pub mod gmail;
#[cfg(feature = "http")]
pub mod http;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "models")]
pub mod models;
#[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
pub mod network;
#[cfg(feature = "otlp")]
pub mod otlp;
#[cfg(feature = "secrets")]
pub mod secrets;
#[cfg(feature = "slack")]
pub mod slack;
#[cfg(feature = "terminal")]
pub mod terminal;

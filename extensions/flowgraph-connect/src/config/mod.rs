//! `flowgraph.toml`: connections, models, MCP servers and code, set up from one file.
//!
//! ```
//! use flowgraph_connect::config::Config;
//! use flowgraph_exec::Engine;
//!
//! async fn engine(file: &str) -> Result<Engine, Box<dyn std::error::Error>> {
//!     let capabilities = Config::load(file)?.connect().await?;
//!     let mut engine = Engine::new();
//!     engine = capabilities.http().into_iter().fold(engine, Engine::with_http);
//!     engine = capabilities.tools().into_iter().fold(engine, Engine::with_tools);
//!     engine = capabilities.model().into_iter().fold(engine, Engine::with_model);
//!     Ok(capabilities.code().into_iter().fold(engine, Engine::with_code))
//! }
//!
//! let error = Config::parse(br#"secrets = ["${A}", "${B}"]"#, |_| None).unwrap_err();
//! assert_eq!(error.to_string(), "these environment variables are unset or empty: A, B");
//! ```

mod capabilities;
#[cfg(any(feature = "javascript", feature = "process"))]
mod code;
#[cfg(feature = "http")]
mod connections;
mod error;
mod expand;
mod file;
mod limits;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "models")]
mod models;
#[cfg(any(feature = "http", feature = "mcp", feature = "models"))]
mod network;
// Which kinds of value are read depends on the features.
#[allow(dead_code)]
mod reader;
mod relay;
mod scrubbed;
mod serving;

pub use capabilities::{Capabilities, built_in_tools};
pub use error::ConfigError;
pub use file::Config;
#[cfg(feature = "slack")]
pub use serving::SlackApprovalSettings;

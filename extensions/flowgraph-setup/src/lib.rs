//! From a `flowgraph.toml` to an engine and a server. The command line and exported services both
//! start this way.
//!
//! ```
//! use flowgraph_exec::Engine;
//! use flowgraph_host::Flows;
//! use flowgraph_server::Server;
//! use flowgraph_setup::Setup;
//! use flowgraph_store::MemoryStore;
//!
//! async fn server(store: MemoryStore) -> Result<Server, Box<dyn std::error::Error>> {
//!     let setup = Setup::load("flowgraph.toml")?;
//!     let engine = setup.engine(Engine::new(), store.clone()).await?;
//!     Ok(setup.server(Flows::new(engine, store))?)
//! }
//! ```
//!
//! HTTP and Slack are always built. The features `gmail`, `javascript`, `mcp`, `models` and
//! `process` turn on the connectors of those names in `flowgraph-connect`.

mod error;
mod setup;
mod tokens;

pub use error::ServerError;
pub use flowgraph_connect::config::{Config, ConfigError};
pub use setup::Setup;

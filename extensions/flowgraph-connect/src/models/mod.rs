//! The model capability: [`Models`] serves `agent` nodes from the providers that a host declares.
//!
//! ```
//! use flowgraph::capability::Model;
//! use flowgraph_connect::models::{Models, Provider, ProviderKind};
//!
//! let local = Provider::new(ProviderKind::OpenAiCompatible)
//!     .base_url("http://127.0.0.1:8080/v1");
//! let models = Models::builder().provider("local", local).default_model("local/small").build()?;
//!
//! assert!(models.check(Some("local/team/large")).is_ok());
//! assert_eq!(models.check(Some("cloud/large")).unwrap_err().code(), "unknown_model");
//! # Ok::<(), flowgraph_connect::models::BuildError>(())
//! ```

mod builder;
mod client;
mod endpoint;
mod fault;
mod kind;
mod names;
mod opaque;
mod provider;
mod read;
mod rejection;
mod transport;
mod write;

pub use builder::{BuildError, ModelsBuilder};
pub use client::Models;
pub use kind::ProviderKind;
pub use provider::Provider;

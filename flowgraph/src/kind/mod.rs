//! Node kinds from another crate.
//!
//! A [`PluginKind`] is made from a closure. Its config schema, its ports and the shapes of its
//! items derive from the closure's types.
//!
//! ```
//! use flowgraph::kind::{Kinds, PluginKind};
//! use flowgraph::value;
//!
//! /// Cuts a title short.
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Shorten { length: usize }
//!
//! #[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
//! struct Post { title: String }
//!
//! let shorten = PluginKind::pure("shorten", 1, |config: &Shorten, post: Post| {
//!     Ok(Post { title: post.title.chars().take(config.length).collect() })
//! });
//! let kinds = Kinds::builtin().with(shorten.with_example(value!({"length": 20})))?;
//! assert!(kinds.names().any(|name| name == "shorten"));
//! # Ok::<(), flowgraph::kind::KindError>(())
//! ```
//!
//! This module keeps working from release to release. The traits in [`node`](crate::node), which
//! the built-in kinds implement, can do more, and may change in any release.

mod config;
mod description;
mod error;
mod json;
mod node;
mod output;
mod plugin;
mod serializer;

pub use crate::node::Kinds;
pub use error::KindError;
pub use json::Unused;
pub use output::{Many, Output, Route};
pub(crate) use plugin::Added;
pub use plugin::PluginKind;

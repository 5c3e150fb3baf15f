//! Edits of flows: atomic batches of ops with an exact undo, diffs, and three-way merges.
//!
//! All of it works on drafts with any fault; `flowgraph-validate` finds those. With the feature `yaml`,
//! `Source` makes the same edits in the text of a file, and keeps its comments. A host with a plugin's
//! kinds makes them with [`Ops`].
//!
//! ```
//! use flowgraph::{Graph, Node, Op, value};
//! use flowgraph_ops::{apply, diff, merge, parse_ops};
//!
//! let base = Graph::builder()
//!     .node(Node::new("start", "trigger"))
//!     .then(Node::new("get", "http_request").with_config("url", "https://example.com/user"))
//!     .then(Node::new("greet", "transform").with_config("value", "Hello"))
//!     .build();
//!
//! // A person renames a node, and can take that back.
//! let renamed = apply(&base, &[Op::new("rename_node").with("id", "get").with("new_id", "user")])?;
//! assert_eq!(apply(renamed.graph(), renamed.undo())?.graph().to_json(), base.to_json());
//! assert_eq!(diff(&base, renamed.graph()).to_string(), "~ node get: renamed to user\n");
//!
//! // Meanwhile a model reads that node by its old id.
//! let ops = parse_ops(&value!([
//!     {"op": "set_config", "id": "greet", "path": "/value", "value": "Hi {{ nodes.get.item.body }}"},
//! ]))?;
//! let edited = apply(&base, &ops)?;
//!
//! let merged = merge(&base, renamed.graph(), edited.graph());
//! assert!(merged.conflicts().is_empty());
//! let greet = merged.graph().node("greet").ok_or("no such node")?;
//! assert_eq!(greet.config()["value"], "Hi {{ nodes.user.item.body }}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod apply;
mod catalog;
mod diff;
mod draft;
mod edge;
mod error;
mod guards;
mod matching;
mod merge;
mod node;
mod ops;
mod pointer;
mod references;
#[cfg(feature = "yaml")]
mod source;

pub use apply::{Applied, apply};
pub use catalog::{ops_schema, parse_ops};
pub use diff::{Diff, diff};
pub use error::{OpError, OpErrorKind};
pub use merge::{ChoiceError, Conflict, ConflictKind, Merged, Side, merge};
pub use ops::Ops;
#[cfg(feature = "yaml")]
pub use source::{Rewritten, Source, SourceError};

//! Edits of flows: atomic batches of ops with an exact undo, diffs, and three-way merges.
//!
//! All of it works on drafts with any fault; `flowgraph-validate` finds those.

mod apply;
mod catalog;
mod draft;
mod edge;
mod error;
mod pointer;
mod references;

pub use apply::{Applied, apply};
pub use catalog::{ops_schema, parse_ops};
pub use error::{OpError, OpErrorKind};

//! Flows, values and capability traits: all that a plugin for the flowgraph engine needs.
//!
//! A flow is a [`Graph`] of nodes that pass lists of JSON [`Value`]s along edges. Everything outside
//! the engine, such as a tool or a model, is a trait in [`capability`]. `flowgraph-validate` checks
//! a graph and `flowgraph-exec` runs it.
//!
//! ```
//! use flowgraph::{Graph, Node, value};
//!
//! let built = Graph::builder()
//!     .node(Node::new("start", "trigger"))
//!     .then(Node::new("greet", "transform").with_config("value", "Hello, {{ item.name }}"))
//!     .build();
//!
//! let parsed: Graph = r#"
//! format: 1
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: greet, kind: transform, config: {value: "Hello, {{ item.name }}"}}
//! edges:
//!   - {from: start, to: greet}
//! "#
//! .parse()?;
//!
//! assert_eq!(built, parsed);
//! # Ok::<(), flowgraph::LoadError>(())
//! ```

mod binding;
pub mod capability;
mod config;
pub mod contract;
mod diagnostic;
mod digest;
mod document;
mod expr;
mod graph;
mod host_functions;
mod jq;
pub mod kind;
mod kinds;
mod limits;
pub mod node;
mod op;
mod profile;
mod sample;
mod schema;
mod time;
pub mod trigger;
mod vocabulary;
mod wording;

use flowgraph_jq::shape;
use flowgraph_value as value;

pub use binding::literal;
pub use diagnostic::{Diagnostic, Severity};
pub use document::{LoadError, decode_text, read_document};
pub use flowgraph_capability::{Failure, InvalidScope, Scope, Timestamp};
pub use flowgraph_jq::{FunctionError, JqFunction};
pub use flowgraph_value::{
    Array, ConvertError, Number, Object, Text, Value, from_json, object, value,
};
#[doc(inline)]
pub use flowgraph_wire as wire;
pub use graph::{ApprovalMode, Edge, Graph, GraphBuilder, Node, Schedule};
pub use host_functions::HostFunctions;
pub use jq::Jq;
pub use limits::Limits;
pub use op::Op;
pub use profile::Profile;
pub use sample::Sample;
pub use schema::{ParameterError, Schema, SchemaError};
pub use time::parse_duration;
pub use vocabulary::{PluginMismatch, Vocabulary};

/// Pieces of messages, so that those of rules and capabilities read like the engine's own.
pub mod messages {
    pub use crate::wording::{listing, nearest};
}

//! Lays out a flow, and draws it as SVG or Mermaid.
//!
//! Any graph will do, a broken draft too. An edge that names no node is left out, and an id that
//! several nodes share means the first of them.
//!
//! ```
//! use flowgraph::{Graph, Node};
//! use flowgraph_draw::{Drawing, State, layout, mermaid};
//!
//! let graph = Graph::builder()
//!     .node(Node::new("start", "trigger"))
//!     .then(Node::new("greet", "transform").with_config("value", "Hello"))
//!     .build();
//!
//! let ops = layout(&graph);
//! assert_eq!(ops.len(), 2);
//! assert_eq!(ops[0].name(), "set_node_position");
//!
//! assert!(mermaid(&graph).starts_with("flowchart TD"));
//!
//! let svg = Drawing::new(&graph).with_state("start", State::Completed).to_svg();
//! assert!(svg.contains(">greet</text>"));
//! ```

mod diagram;
mod drawing;
mod geometry;
mod layered;
mod layout;
mod mermaid;
mod obstacles;
mod route;
mod scene;
mod svg;
mod text;

pub use drawing::{Drawing, State};
pub use layout::layout;
pub use mermaid::mermaid;

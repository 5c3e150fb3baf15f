//! A flow as the rules see it, and as an executor compiles it.
//!
//! [`Validator::parse`](crate::Validator::parse) gives a [`Checked`], with one [`Model`] for the
//! flow and one for each of its sub-flows. A model is read as far as the flow's faults allow. Its
//! nodes and edges go by their places in the file, and its [`Topology`] has their order.
//!
//! ```
//! use flowgraph::Graph;
//! use flowgraph::node::Role;
//! use flowgraph_validate::Validator;
//!
//! let graph: Graph = r#"
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: each, kind: for_each}
//!   - {id: tag, kind: transform}
//! edges:
//!   - {from: start, to: each}
//!   - {from: each, from_port: body, to: tag}
//!   - {from: tag, to: each}
//! "#
//! .parse()?;
//!
//! let checked = Validator::new().parse(&graph);
//! let model = &checked.flows[0];
//! let each = model.find("each").unwrap();
//! let tag = model.find("tag").unwrap();
//! assert!(model.nodes[each].has_role(Role::Iterate));
//! assert!(model.topology.encloses(each, tag));
//! # Ok::<(), flowgraph::LoadError>(())
//! ```

pub use crate::model::{EdgeModel, Flaw, Input, Mend, Model, NodeModel, Origin};
pub use crate::model::{Few, Link, Reach, Read, Topology};
pub use crate::report::Checked;

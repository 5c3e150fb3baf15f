//! Finds every fault of a flow in one pass, in a stable order.
//!
//! ```
//! use flowgraph::Graph;
//! use flowgraph_validate::Validator;
//!
//! let graph: Graph = r#"
//! nodes:
//!   - {id: start, kind: trigger}
//!   - {id: big, kind: condition, config: {tset: "=item.total > 100"}}
//!   - {id: tag, kind: transfrom}
//! edges:
//!   - {from: start, to: big}
//!   - {from: big, from_port: true, to: tag}
//! "#
//! .parse()?;
//!
//! let report = Validator::new().validate(&graph);
//! let codes: Vec<_> = report.diagnostics().iter().map(|finding| finding.code()).collect();
//! assert_eq!(codes, ["unknown_field", "unknown_kind"]);
//! # Ok::<(), flowgraph::LoadError>(())
//! ```

mod agents;
pub mod analysis;
mod context;
mod edit;
mod findings;
mod fixes;
mod habits;
mod inspection;
mod model;
mod report;
mod rules;
mod shapes;
mod spelling;
mod trials;
mod unconnected;
mod validator;

pub use context::Context;
pub use findings::Findings;
pub use fixes::Fixed;
pub use inspection::Inspection;
pub use report::{Report, RequiredConnection};
pub use rules::{Rule, looks_like_secret, reference_page};
pub use validator::Validator;

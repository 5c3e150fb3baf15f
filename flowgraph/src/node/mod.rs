//! How the built-in node kinds are written. All of this may change in any release; a plugin
//! that must outlast one uses [`kind`](crate::kind).
//!
//! A kind is one type with three parts:
//!
//! | Part | Says |
//! |---|---|
//! | [`config!`] | The keys of its config. The parser, the JSON Schema and the reference page derive from them |
//! | [`Declared`] | What holds even for a node whose config has a fault: its name, its ports and its [`Role`] |
//! | [`Kind`] | What a node does with its items, and the facts that depend on its config |
//!
//! The validator and the dry run go by those facts, not by the kind's name.
//!
//! ```
//! use flowgraph::kind::{Kinds, PluginKind};
//! use flowgraph::node::{Bound, Declared, ItemFlow, Kind, Pure, Step, Work, config};
//! use flowgraph::{Failure, value};
//!
//! config! {
//!     /// Sends each item to `pass` or `fail`.
//!     pub struct Check {
//!         /// Whether the item passes.
//!         test: Bound<bool>,
//!     }
//! }
//!
//! impl Declared for Check {
//!     const NAME: &'static str = "check";
//!     const EXAMPLE: &'static str = r#"{"test": "=item.total > 0"}"#;
//!     const OUTPUTS: &'static [&'static str] = &["pass", "fail"];
//! }
//!
//! impl Kind for Check {
//!     fn start(&self, work: &mut dyn Work) -> Result<Step, Failure> {
//!         let port = if self.test.get(work, 0)? { 0 } else { 1 };
//!         work.forward_all(port)?;
//!         Ok(Step::Done)
//!     }
//!
//!     fn tests(&self) -> Vec<&Bound<bool>> {
//!         vec![&self.test]
//!     }
//! }
//!
//! impl Pure for Check {
//!     const VERSION: u32 = 1;
//! }
//!
//! let kinds = Kinds::builtin().with(PluginKind::of::<Check>())?;
//! let check = kinds.get("check").unwrap();
//! assert_eq!((check.schema)()["required"][0], "test");
//! assert_eq!((check.item_flow)(&value!({})), ItemFlow::Routed);
//! # Ok::<(), flowgraph::kind::KindError>(())
//! ```
//!
//! A kind does no I/O and reads no clock, since a resumed run computes its steps again. To reach
//! the world it returns [`Step::Act`], and is given the replies in [`Kind::resume`].

mod action;
mod call;
mod facts;
mod guard;
mod kind;
mod operation;
mod prompt_size;
mod registry;
mod work;

// A kind, and what it states about itself.
pub use facts::{ItemFlow, Need, ResultSource, Role};
pub use guard::PANICS;
pub(crate) use guard::read_guarded;
pub use kind::{BODY, DONE, Declared, Kind, MAIN, Ports, Pure};
pub use prompt_size::{PromptSize, tokens_in};
pub use registry::{KindInfo, Kinds};

// What it does in a run.
pub use crate::limits::check_value;
pub use crate::schema::{Misfit, UnfitPart};
pub use action::{Action, Ending, Question, Reply, Step};
pub(crate) use action::{only, present};
pub use call::{Call, CallKind, GrantedModes, Turn};
pub use operation::Operation;
pub use work::{Contracts, KnownTool, Progress, Shapes, Work};

// Its config.
#[doc(inline)]
pub use crate::config::config;
pub use crate::config::{Count, Fault, Field, Map, Path, Positive, Problem, Reader, Segment};
#[doc(hidden)]
pub use crate::config::{key_of, prose};

// The bindings in a config, and the jq programs in those.
pub use crate::binding::{ArgumentTest, Decision, Prose, Url};
pub use crate::binding::{Binding, Bound, BoundFields, Evaluator, Expect, Expected};
pub use crate::binding::{Expression, Form, Part, Piece, Syntax, split, syntax_errors};
pub use crate::expr::{Functions, Library, Name, Program, Reference, Scope};
pub use crate::expr::{SyntaxError, SyntaxFault};

// What a replay needs to compute a run as it was recorded.
pub use crate::expr::{Change, Environment, Semantics, ZoneRules};

// What is known of items before a run.
pub use crate::schema::{admits_null, resolve};
pub use crate::shape::{Format, Gap, Record, Rest, Shape, Tested, Unit};
pub use flowgraph_jq::infer::{
    Certainty, Concern, Inference, Miss, Operand, Remark, Slip, Spelling, Use,
};

// The fields of a flow beside the configs of its nodes.
pub use crate::graph::fields::{Backoff, Execution, NodeFields, OnError, Rate, Retry, RetryErrors};
pub use crate::graph::fields::{BudgetFields, EdgeFields, GraphFields, Input, Settings};
pub use crate::graph::fields::{Id, PortName, input_value, is_id, port_name};
pub use crate::kinds::Undo;
pub use crate::profile::ProfileFields;

// The built-in kinds whose configs are read outside them, and what a run holds for an agent.
pub use crate::kinds::{ARTIFACT_GONE, review_task};
pub use crate::kinds::{
    ASK_USER, AgentSetup, Catalog, SEAL_PLAN, Team, WRITE_PLAN, Widening, page,
};
pub use crate::kinds::{Agent, Loop, Transform, Trigger, Wait};
pub use crate::kinds::{Approval, Grant, GrantFields, Grants, ProfileGrants, Terms, Verdict};

// Texts.
pub use crate::digest::{chained, hex};
pub use crate::time::parse_duration;
pub use crate::wording::{is_clear_typo, listing, nearest, plain_name, with_article};
pub use flowgraph_capability::names::ambiguous_tool;

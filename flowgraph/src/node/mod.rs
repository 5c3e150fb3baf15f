//! What a node kind is made of, and what the validator and the executor know of one.

#[allow(missing_docs)]
mod action;
#[allow(missing_docs)]
mod kind;
#[allow(missing_docs)]
mod registry;
#[allow(missing_docs)]
mod work;

pub use action::{Action, Call, CallKind, Ending, Question, Reply, Step};
pub(crate) use action::{only, present};
pub use kind::{BODY, DONE, Declared, Kind, MAIN, Need, Ports};
pub use registry::KindInfo;
pub use work::{Contracts, KnownTool, Shapes, Work};

pub use crate::binding::*;
pub use crate::config::*;
pub use crate::digest::hex;
pub use crate::expr::*;
pub use crate::graph::fields::*;
pub use crate::kinds::*;
pub use crate::profile::ProfileFields;
pub use crate::schema::{admits_null, resolve};
pub use crate::shape::*;
pub use crate::time::parse_duration;
pub use crate::wording::*;
pub use serde_json::json;

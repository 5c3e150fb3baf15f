//! What a node kind is made of, and what the validator and the executor know of one.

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

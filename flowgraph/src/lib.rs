//! Graphs, values, bindings and capability traits.

mod expr;
mod failure;
mod limits;
mod value;

pub use failure::Failure;
pub use limits::Limits;
pub use value::{Array, ConvertError, Number, Object, Text, Value};

#[doc(hidden)]
pub mod internal {
    pub use crate::expr::*;
    pub use serde_json::json;
}

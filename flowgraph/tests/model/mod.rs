//! Tests of values, documents and schemas.

mod documents;
mod limits;
mod objects;
mod parameters;
mod pasted;
mod triggers;
mod values;

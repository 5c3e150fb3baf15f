//! Tests of documents, expressions and schemas.

mod costly_schemas;
mod documents;
mod expressions;
mod limits;
mod numbers;
mod parameters;
mod pasted;
mod triggers;
mod wire;

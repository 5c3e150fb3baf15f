//! Tests of values, documents and schemas.
#![cfg(test)]

mod documents;
mod limits;
mod objects;
mod parameters;
mod pasted;
mod triggers;
mod values;

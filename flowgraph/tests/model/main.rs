//! Tests of values, documents and schemas.
#![cfg(test)]

mod documents;
mod objects;
mod limits;
mod parameters;
mod pasted;
mod values;

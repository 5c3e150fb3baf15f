//! Tests of values, documents and schemas.
#![cfg(test)]

mod documents;
mod objects;
mod parameters;
mod values;

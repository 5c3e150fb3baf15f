//! Tests of values, documents and schemas.
#![cfg(test)]

mod documents;
mod parameters;
mod values;

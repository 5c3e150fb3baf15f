//! Tests of the model, through the public API.
#![cfg(test)]

mod model;
#[path = "../value/tests/suite/strategies.rs"]
mod strategies;

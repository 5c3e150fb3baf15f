//! Tests of the model and of jq, through the public API.
#![cfg(test)]

mod jq;
mod model;

//! Tests of values, through the public API.
#![cfg(test)]

mod objects;
mod strategies;
mod values;

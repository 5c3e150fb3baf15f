//! Tests of the real binary.
#![cfg(test)]

mod run;
mod support;

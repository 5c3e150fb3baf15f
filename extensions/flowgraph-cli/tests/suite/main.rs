//! Tests of the real binary.
#![cfg(test)]

mod author;
mod run;
mod support;

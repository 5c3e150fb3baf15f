//! Tests of the real binary.
#![cfg(test)]

mod author;
mod config;
mod crashes;
mod refusals;
mod run;
mod stored;
mod support;

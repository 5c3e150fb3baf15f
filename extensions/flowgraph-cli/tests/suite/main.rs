//! Tests of the real binary.
#![cfg(test)]

mod agents;
mod author;
mod config;
mod crashes;
mod export;
mod import;
mod refusals;
mod run;
mod saved;
mod stored;
mod support;

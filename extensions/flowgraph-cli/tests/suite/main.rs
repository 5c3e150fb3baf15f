//! Tests of the real binary.
#![cfg(test)]

mod agents;
mod author;
mod bulk;
mod cases;
mod complete;
mod config;
mod crashes;
mod export;
mod identity;
mod import;
mod printing;
mod process;
mod refusals;
mod released;
mod run;
mod saved;
mod serve;
mod stored;
mod support;
#[cfg(feature = "temporal")]
mod temporal;
mod upkeep;
mod world;
mod zones;

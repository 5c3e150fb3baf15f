//! Tests of servers as processes, which are killed and started again.
#![cfg(test)]

mod formats;
mod load;
mod process;
mod signals;
mod triage;
mod world;

//! The tests of the stores, in one binary.
#![cfg(test)]

mod built_in;
mod commits;
mod conformance;
mod formats;
mod postgres;
mod privacy;
mod processes;

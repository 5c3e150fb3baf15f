//! The tests of the stores, in one binary.
#![cfg(test)]

#[macro_use]
mod support;

mod backup;
mod built_in;
mod commits;
mod conformance;
mod encryption;
mod erasure;
mod formats;
mod grace;
mod isolation;
#[cfg(target_os = "linux")]
mod large_artifacts;
mod migration;
mod outside;
mod planted;
mod postgres;
mod privacy;
mod processes;

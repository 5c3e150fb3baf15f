//! The inputs, checks and sampling of the benchmarks. It depends on no engine, so a program that
//! measures another executor can use it and print comparable lines. Linux only.
//!
//! One process measures one workload at one size, so its peak memory belongs to that.
#![expect(clippy::unwrap_used, reason = "a workload that goes wrong must not give a figure")]

mod data;
mod measure;

pub use data::*;
pub use measure::{Case, Folder, Sample, many, timed};

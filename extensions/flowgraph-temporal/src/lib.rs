//! Runs flows on [Temporal](https://temporal.io), with no change to a flow or a capability.
//!
//! One workflow type, `flowgraph`, drives the engine's own state machine, and each call is an
//! activity. This is `examples/hello.rs`, which needs a server:
//!
//! ```no_run
#![doc = include_str!("../examples/hello.rs")]
//! ```

mod activity;
mod admission;
mod client;
mod codec;
mod completions;
mod delivery;
mod error;
mod options;
mod outline;
mod residents;
mod standing;
mod update;
mod vocabulary;
mod wire;
mod worker;
mod workflow;

pub use client::Temporal;
pub use error::TemporalError;
pub use options::{TemporalOptions, WorkerOptions};
pub use worker::Worker;

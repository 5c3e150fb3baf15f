//! The model capability: [`Models`] serves `agent` nodes from the providers that a host declares.
//!
//! This is a part of `flowgraph-connect`. Use it as `flowgraph_connect::models`, which has an
//! example.

mod builder;
mod client;
mod endpoint;
mod fault;
mod kind;
mod names;
mod opaque;
mod provider;
mod read;
mod rejection;
mod transport;
mod write;

pub use builder::{BuildError, ModelsBuilder};
pub use client::Models;
pub use kind::ProviderKind;
pub use provider::Provider;

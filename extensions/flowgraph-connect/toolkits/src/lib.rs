//! Tools for web services, one cargo feature each.
//!
//! This is a part of `flowgraph-connect`. Use it as `flowgraph_connect::slack` and
//! `flowgraph_connect::gmail`, which have examples.

#[cfg(feature = "gmail")]
pub mod gmail;
#[cfg(feature = "slack")]
pub mod slack;

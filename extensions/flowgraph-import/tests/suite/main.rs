//! The importer, through its public API.
#![allow(clippy::unwrap_used, clippy::panic)]

mod cases;
mod code;
mod expressions;
mod files;
mod graphs;
mod runnable;
mod secrets;
mod support;
mod webhooks;

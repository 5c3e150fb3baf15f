//! A plugin for a print shop. It depends on `flowgraph` alone, and not on the engine.
//!
//! `shop.yaml` is a flow that uses all of it, and `tests/main.rs` has the host that serves that flow.

mod inbox;
mod ledger;
mod printer;
mod quote;

pub use inbox::Inbox;
pub use ledger::Ledger;
pub use printer::{Job, print};
pub use quote::{euros, quote};

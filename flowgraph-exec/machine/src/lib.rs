//! What a flowgraph run computes, as plain data: no I/O, no clock, no store and no futures.
//!
//! Hosts use `flowgraph-exec`, which drives this and exports what they need of it. Each module
//! imports only those above it:
//!
//! | Module | Has |
//! |---|---|
//! | [`saved`](mod@saved) | One walk over a state, which writes it as bytes or counts its memory |
//! | [`report`] | What a run tells: its events, its outcome and its trace |
//! | [`plan`] | A checked graph, as the tables that all its runs share |
//! | [`machine`] | The state of one run: inputs go in, and commands come out |

pub mod machine;
pub mod report;
pub mod saved;

pub use flowgraph_plan as plan;

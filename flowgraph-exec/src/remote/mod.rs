//! Runs that another system drives, such as Temporal. Only who writes such a back end needs this.
//!
//! There are three parts. An [`Executor`] is the client's way to the system. There, a [`Stepper`]
//! holds the run's state machine, and does no I/O. Workers [perform](crate::Engine::perform) its
//! tasks. This is the smallest such system:
//!
//! ```
//! use flowgraph_exec::Engine;
//! use flowgraph_exec::remote::{Handover, Stepper};
//!
//! async fn drive(worker: &Engine, run: &Handover) -> Result<(), Box<dyn std::error::Error>> {
//!     let mut stepper = Stepper::new(run)?;
//!     while stepper.outcome().is_none() {
//!         stepper.advance(worker.now());
//!         if let Some(task) = stepper.next_chore().or_else(|| stepper.next_call()) {
//!             stepper.finish(task.id(), &worker.perform(task.data()).await?);
//!         } // Else it would wait for `stepper.wake_at()` or an answer.
//!     }
//!     Ok(())
//! }
//! ```

mod client;
mod completions;
mod executor;
mod handover;
mod outside_end;
mod stepper;
mod store_copy;
mod task;

pub(crate) use client::{CLOSING, Client, FIRST_PAUSE, LONGEST_PAUSE, Submission, longer};
pub use completions::CompletionCheck;
pub use executor::{Executor, Progress};
pub use handover::Handover;
pub(crate) use outside_end::{end_from_outside, outside_end, store_outside_end, with_outside_end};
pub use stepper::Stepper;
pub(crate) use store_copy::{StoreCopy, name_of_store};
pub use task::{Task, TaskInfo};
pub(crate) use task::{perform, slot_for};

//! Undoing the writes of a run that does not complete.
//!
//! While the run works, its [`UndoLog`] follows each write of a node that has an `undo`. The run then
//! comes to its end as any other does, and its driver [begins the undo](super::Machine::begin_undo).
//! That puts the end aside and drops the whole tree. Each further *step* is one action:
//!
//! | A write that | Gets the step | If that leaves it in doubt |
//! |---|---|---|
//! | is under way | `Await` | `Repeat` if it is idempotent, else `Ask` |
//! | is in doubt, and idempotent | `Repeat` | `Ask` |
//! | is in doubt | `Ask` | it is reported as unsettled |
//! | has its result | `Undo`, once no other step is left, the latest write first | |
//!
//! A replay may do more work than the run had done when it was cancelled. So all that the steps
//! depend on changes only with an input, or is in the record of the undo's beginning.
//!
//! Each change of the log also gives a [note](notes) for the journal. A run that cannot be replayed
//! [takes its steps from those](salvaged).

mod begin;
mod log;
mod notes;
mod salvaged;
mod steps;

pub(super) use log::{Captured, UndoLog};
pub use notes::UndoNotes;
pub use salvaged::SalvagedUndo;

/// Ends the address of an undo call. That of its write comes before it.
const UNDO: &str = ".undo";

/// Whether the address is that of an undo call.
pub fn is_undo(address: &str) -> bool {
    address.ends_with(UNDO)
}

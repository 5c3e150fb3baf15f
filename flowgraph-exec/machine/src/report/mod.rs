//! What a run tells about itself.

mod binding;
mod ending;
mod event;
mod outcome;
mod spending;
mod test_facts;
mod trace;
mod undo;
mod waiting;

pub use binding::ResolvedBinding;
pub use ending::Report;
pub use event::{Event, FailedItems, Place};
pub use outcome::Position;
pub use outcome::{Outcome, RunError, Status, Warning, millis};
pub use spending::{Budget, RunUsage, Spending, UsageRecord};
pub use test_facts::{ScriptFaults, TestFacts, UnusedReply};
pub use trace::{CallRecord, NodeStatus, NodeTrace, Trace};
pub use undo::{UndoRecord, UndoStatus};
pub use waiting::{RequestsByAge, Waiting};

//! Runs of the flows of a library, which a [`Runner`] starts, drives and cancels.

// Each module uses only those of the groups before its own.
mod activity;
mod options;

mod in_flight;

mod runner;

mod reminders;
mod schedule_cursor;
mod start_keys;
mod trials;

mod pending;

mod confirmation;
mod starting;

mod cancelling;
mod deletion;
mod messenger;

mod bulk;
mod posting;

pub use activity::{Activity, Durations, FlowActivity};
pub use bulk::{Handled, RunAction};
pub(crate) use cancelling::Cancelled;
pub use confirmation::OpenRequest;
pub use messenger::{Messenger, Post};
pub use options::StartOptions;
pub(crate) use reminders::{RETRY_AFTER, RETRY_AFTER_OUTAGE, if_supported};
pub use runner::Launched;
pub(crate) use runner::Runner;
pub use schedule_cursor::HeldSchedule;
pub(crate) use schedule_cursor::ScheduleCursor;
pub(crate) use starting::{START_PAUSE, START_TRIES};

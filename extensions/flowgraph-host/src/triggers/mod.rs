//! Runs that start and go on with no person: by webhooks, schedules, events, failures, sources and timers.

// Each module uses only those of the groups before its own.
mod backoff;
mod body;
mod field_types;
mod idleness;
mod key_locks;
mod source_status;
mod verifiers;
mod withheld;

mod dispatcher;

mod response;
mod senders;
mod slack_command;

mod delivery;
mod start;

mod stored_start;

mod lane;
mod unstartable;

mod backlog;
mod parked;
mod receipts;

mod turns;

mod admission;

mod due_runs;
mod events;
mod failures;
mod feed;
mod schedules;
mod webhooks;

mod source_task;

mod sources;

mod scopes;

mod serving;

pub use delivery::Delivery;
pub(crate) use dispatcher::Dispatcher;
pub use events::{Emitted, EventOptions};
pub use source_status::SourceStatus;
pub use webhooks::Delivered;

//! A run's journal: the inputs of its machine, and a [`Record`] of each write and request that it
//! issued. A [`JournalWriter`] makes one, and a [`Replay`] gives it to a new machine.

mod caution;
mod claims;
mod codec;
pub(crate) mod dormant;
mod fields;
mod footprint;
mod fork;
mod hashes;
mod matching;
mod paths;
mod pauses;
mod plugins;
mod reader;
mod record;
mod replay;
mod reuse;
mod salvage;
mod sample;
mod sharing;
mod snapshot;
mod start;
mod stored;
mod tracer;
mod undo;
mod writer;
mod written_keys;

pub use codec::JournalError;
pub use fields::{failure_of, failure_value};
pub use fork::ForkSource;
pub use pauses::at_once;
pub use reader::Journal;
pub use record::{CallName, Header, Reach, Record, ReuseMark, Salvaged, Switch, SwitchPoint};
pub use replay::{Issued, Replay, Seen, Watcher};
pub use reuse::{ReuseCache, ReuseEntry, Reused, ReusedOutcome};
pub use salvage::Salvage;
pub(crate) use snapshot::Contents;
pub use snapshot::ReplayedTrace;
pub use start::{Start, flow_bytes, run_context_of};
pub use tracer::Tracer;
pub use writer::{Batch, JournalWriter, Marks};
pub use written_keys::{kept_keys_of, kept_value};

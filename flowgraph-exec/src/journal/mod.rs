//! A run's journal: the inputs of its machine, and a record of each write and request that it issued.
//!
//! | record | has | means |
//! |---|---|---|
//! | `start` | the graphs, contracts, limits, options and input | always the first |
//! | `sent` | address, attempt, hash, request | a call that is no read is about to go out |
//! | `result` | address, attempt, hash, value or error, usage | the attempt ended |
//! | `interrupted` | address, attempt, hash, doubtful | its driver ended first |
//! | `asked` | request | a request opened |
//! | `answer` | id, answer | it was answered |
//! | `message` | to, text | a person wrote to an agent |
//! | `timer` | id | a timer or a deadline was due |
//! | `ended` | status, output, error, unsent | the run ended |
//! | `resumed` | | a run that had ended goes on |

mod frame;
mod ledger;
mod memo;
mod replay;
mod sharing;
mod start;

pub use frame::JournalError;
pub(crate) use frame::{Chain, decode};
pub(crate) use ledger::{Ledger, failure_of, failure_value};
pub(crate) use memo::{Memo, Recalled};
pub(crate) use replay::{Issued, Replay, Seen};
pub(crate) use start::Start;

//! Deleting, and encrypting anew.
//!
//! Equal bytes are one artifact, which many runs may share, and a run puts one before its journal
//! says so. Each blob therefore has these facts:
//!
//! | Fact | Is |
//! |---|---|
//! | `put` | When it was last put |
//! | `put_again` | Whether it was there already then |
//! | `released` | When the last deleted run that made it ended, or when its last deleted head was put |
//!
//! A run *may have it unrecorded* if `put` is no earlier than the last commit of a run that is
//! running or leased, or than the start of a remote run that has not ended. A sweep deletes a blob that
//! nothing mentions if either of these holds:
//!
//! - It is released. If it was put again, that was no later, and no run may have it unrecorded.
//! - It was put before the retention's time, and no run may have it unrecorded.
//!
//! A blob can be put for a run that is yet to be created. A sweep with a time for artifacts forgets the
//! mentions of a run that neither exists nor has a lease.

use super::Stored;
use crate::{Deleted, Retention, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use std::ops::Bound;
use std::sync::Arc;

/// What a store knows of itself.
#[derive(Clone)]
#[cfg_attr(not(any(feature = "postgres", feature = "sqlite")), expect(dead_code))]
pub(crate) struct Header {
    /// Sealed as a payload of the default scope, from when the store first gets a codec.
    pub(crate) salt: Vec<u8>,
    /// Whether all payloads have been sealed.
    pub(crate) is_sealed: bool,
}

pub(crate) enum RunSelection {
    /// At most so many of those that ended before the time, and that no one drives.
    EndedBefore(Timestamp, usize),
    /// All of these that exist. Each must have ended, and must not be driven.
    Named(Vec<Text>),
}

impl RunSelection {
    pub(crate) fn not_ended(run: &str) -> StoreError {
        StoreError::Invalid(format!("run `{run}` has not ended; cancel it first"))
    }
}

/// Gives a payload's new bytes, or `None` to leave it.
pub(crate) type Rewrite = Arc<dyn Fn(&Scope, &[u8]) -> Stored<Option<Vec<u8>>> + Send + Sync>;

#[async_trait::async_trait]
pub(crate) trait Upkeep {
    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    async fn header(&self) -> Stored<Header>;

    async fn set_header(&self, header: Header) -> Stored<()>;

    /// The first scope from there on that has any data.
    async fn first_scope(&self, from: Bound<&Scope>) -> Stored<Option<Scope>>;

    /// Deletes runs with all that is theirs, releases the artifacts that they made, and tells how many.
    async fn delete_runs(&self, scope: &Scope, selection: RunSelection) -> Stored<u64>;

    /// Deletes unused blobs, old announcements, what has expired at `now`, and dead leases.
    async fn sweep(&self, scope: &Scope, retention: &Retention, now: Timestamp) -> Stored<Deleted>;

    /// Fails with [`StoreError::Leased`] while a run is driven.
    async fn erase(&self, scope: &Scope) -> Stored<()>;

    /// Leaves nothing of what was deleted or replaced in the back end's files, if it can.
    async fn scrub(&self) -> Stored<()>;

    /// A part of [`Self::scrub`] that is quick whatever the store's size, and is left out if it would wait.
    async fn empty_log(&self) -> Stored<()> {
        Ok(())
    }

    /// Passes over all payloads of one scope or of all, in many transactions, and tells how many changed.
    async fn rewrite(&self, only: Option<&Scope>, rewrite: Rewrite) -> Stored<u64>;
}

/// The least name that a bound lets pass. No name has a control character, so none is skipped.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) fn least_name(from: Bound<&Scope>) -> String {
    match from {
        Bound::Included(scope) => scope.as_str().into(),
        Bound::Excluded(scope) => format!("{} ", scope.as_str()),
        Bound::Unbounded => String::new(),
    }
}

/// The tables of both databases whose rows have a `scope` and a `run`, and go with that run.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) const RUN_TABLES: [&str; 6] =
    ["leases", "journal", "snapshots", "requests", "letters", "documents"];

/// Their other tables that have a `scope`.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) const SCOPED_TABLES: [&str; 7] =
    ["runs", "graphs", "changes", "claims", "blobs", "mentions", "reminders"];

/// A column of both databases that a codec seals.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
#[derive(Clone, Copy)]
pub(crate) struct PayloadColumn {
    pub(crate) table: &'static str,
    /// The columns after `scope` that tell a row from the others.
    pub(crate) key: &'static str,
    pub(crate) column: &'static str,
    /// How many rows to rewrite at once.
    pub(crate) batch: usize,
}

#[cfg(any(feature = "postgres", feature = "sqlite"))]
pub(crate) const PAYLOAD_COLUMNS: [PayloadColumn; 9] = [
    PayloadColumn { table: "journal", key: "run, seq", column: "record", batch: 256 },
    PayloadColumn { table: "graphs", key: "flow, name", column: "bytes", batch: 64 },
    PayloadColumn { table: "snapshots", key: "run", column: "bytes", batch: 16 },
    PayloadColumn { table: "requests", key: "run, id", column: "request", batch: 256 },
    PayloadColumn { table: "requests", key: "run, id", column: "answer", batch: 256 },
    PayloadColumn { table: "letters", key: "run, number", column: "letter", batch: 256 },
    PayloadColumn { table: "documents", key: "shelf, key", column: "bytes", batch: 256 },
    PayloadColumn { table: "changes", key: "cursor", column: "actor", batch: 256 },
    PayloadColumn { table: "blobs", key: "name", column: "bytes", batch: 8 },
];

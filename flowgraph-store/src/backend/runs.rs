//! [`RunStore`](crate::RunStore), with bytes in place of values.

use super::{Name, Stored};
use crate::{Lease, Reminder, RunFilter, RunStatus, RunSummary, Snapshot};
use flowgraph::{Scope, Text, Timestamp};
use std::time::Duration;

/// What has been cut out of a run's first record, to be kept once for all runs of the flow.
#[derive(Clone)]
pub(crate) struct SharedPart {
    pub(crate) name: Name,
    /// Where it goes in the record.
    pub(crate) offset: u64,
    pub(crate) bytes: Vec<u8>,
}

/// A request that opens.
pub(crate) struct Opened {
    pub(crate) id: Text,
    pub(crate) bytes: Vec<u8>,
    /// The event that it waits for.
    pub(crate) event: Option<Name>,
}

/// A [`Commit`](crate::Commit), ready to be written.
pub(crate) struct Append {
    pub(crate) expected: u64,
    pub(crate) records: Vec<Vec<u8>>,
    pub(crate) flow: Text,
    pub(crate) flow_version: Option<u64>,
    /// Only if this creates the run.
    pub(crate) shared: Option<SharedPart>,
    pub(crate) remote: bool,
    pub(crate) at: Timestamp,
    pub(crate) status: RunStatus,
    pub(crate) error_code: Option<Text>,
    pub(crate) wake_at: Option<Timestamp>,
    pub(crate) opened: Vec<Opened>,
    pub(crate) reminders: Vec<Reminder>,
    pub(crate) closed: Vec<Text>,
    pub(crate) letters_read: Vec<u64>,
    pub(crate) cancel_read: bool,
    pub(crate) snapshot: Option<Vec<u8>>,
    /// The artifacts of the first record, which are the host's or another run's.
    pub(crate) given: Vec<Name>,
    pub(crate) mentions: Vec<Name>,
}

pub(crate) struct Journal {
    pub(crate) summary: RunSummary,
    pub(crate) snapshot: Option<Snapshot>,
    /// Those after the snapshot.
    pub(crate) records: Vec<Vec<u8>>,
    /// If the records begin with the first, and that lacks a part.
    pub(crate) shared: Option<SharedPart>,
}

#[derive(Default)]
pub(crate) struct RawInbox {
    pub(crate) answers: Vec<(Text, Vec<u8>)>,
    pub(crate) letters: Vec<(u64, Vec<u8>)>,
    pub(crate) cancel: bool,
}

#[derive(Clone)]
pub(crate) struct RawRequest {
    /// It orders the requests, from 1.
    pub(crate) number: u64,
    pub(crate) run: Text,
    pub(crate) request: Vec<u8>,
    pub(crate) answer: Option<Vec<u8>>,
}

pub(crate) enum RawSettled {
    Won,
    Lost(Vec<u8>),
    Closed,
}

#[async_trait::async_trait]
pub(crate) trait Runs {
    async fn acquire(&self, scope: &Scope, run: &str, ttl: Duration) -> Stored<Lease>;

    async fn release(&self, scope: &Scope, lease: Lease) -> Stored<()>;

    async fn append(&self, scope: &Scope, lease: &Lease, append: Append) -> Stored<()>;

    async fn inbox(&self, scope: &Scope, lease: &Lease) -> Stored<RawInbox>;

    async fn journal(&self, scope: &Scope, run: &str, from_snapshot: bool) -> Stored<Journal>;

    async fn summary(&self, scope: &Scope, run: &str) -> Stored<RunSummary>;

    async fn summaries(&self, scope: &Scope, filter: &RunFilter) -> Stored<Vec<RunSummary>>;

    /// `ahead` is what to keep as the request, if there is none yet.
    async fn settle(
        &self,
        scope: &Scope,
        run: &str,
        request: &str,
        ahead: Option<Vec<u8>>,
        answer: super::Payload,
    ) -> Stored<RawSettled>;

    async fn post(&self, scope: &Scope, run: &str, letter: super::Payload) -> Stored<Option<u64>>;

    async fn request_cancel(&self, scope: &Scope, run: &str) -> Stored<()>;

    async fn request(&self, scope: &Scope, run: &str, request: &str) -> Stored<RawRequest>;

    async fn open_requests(
        &self,
        scope: &Scope,
        run: Option<&str>,
        after: u64,
        limit: usize,
    ) -> Stored<Vec<RawRequest>>;

    async fn is_open(&self, scope: &Scope, run: &str, request: &str) -> Stored<bool>;

    /// It may also give the waits that format 1 stored, whatever their event.
    async fn open_waits(&self, scope: &Scope, event: Name) -> Stored<Vec<RawRequest>>;

    async fn due(&self, scope: &Scope, now: Timestamp, limit: usize) -> Stored<Vec<Text>>;

    async fn scopes_with_due_runs(&self, now: Timestamp) -> Stored<Vec<Scope>>;
}

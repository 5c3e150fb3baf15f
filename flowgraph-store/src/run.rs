//! What is kept of a run beside its journal.

use crate::StoreError;
use flowgraph::capability::Request;
use flowgraph::{Text, Timestamp, Value};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// How a stored run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// It is being driven, or was until its driver stopped.
    #[default]
    Running,
    /// It waits for an answer or a timer.
    Waiting,
    /// It has ended well.
    Completed,
    /// It has ended with an error.
    Failed,
    /// A person has ended it.
    Rejected,
    /// The host has ended it.
    Cancelled,
}

impl RunStatus {
    /// Whether the run has ended. One that did not complete can still be resumed.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Waiting)
    }

    /// Whether the run has ended and can never go on.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Rejected)
    }
}

/// All that one append changes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Commit {
    /// Records to add to the journal; there may be none. The store never looks inside.
    pub records: Vec<Vec<u8>>,
    /// The flow that the run belongs to. Only the first commit's counts.
    pub flow: Text,
    /// The version of that flow, if it is a saved one. Only the first commit's counts.
    pub flow_version: Option<u64>,
    /// Bytes of the journal's first record that other runs of the flow have too. A store may keep
    /// them once for all, and still gives the record back whole.
    pub shared: Option<Range<usize>>,
    /// Whether another system drives the run, so that the store only has a copy and the run is never
    /// [due](crate::RunStore::due). Only the first commit's counts.
    pub remote: bool,
    /// The run's time. That of the first commit is when it started.
    pub at: Timestamp,
    /// How the run stands now. If it has ended, all its requests close and a cancel that was asked
    /// for is forgotten.
    pub status: RunStatus,
    /// The code of the error that it has failed with. A later commit that is `failed` too need not
    /// repeat it.
    pub error_code: Option<Text>,
    /// When its next timer or deadline is due.
    pub wake_at: Option<Timestamp>,
    /// Requests that open, each with its [`StoredRequest::form`]. One that was open before opens
    /// again and keeps its answer.
    pub opened: Vec<(Request, Value)>,
    /// The ids of requests that close, after those have opened. An answer stays readable.
    pub closed: Vec<Text>,
    /// The numbers of the letters that the journal now holds, and that leave the inbox.
    pub letters_read: Vec<u64>,
    /// Whether a cancel that was asked for is forgotten although the run has not ended. A run that is
    /// undoing its writes sets it, since it still takes answers.
    pub cancel_read: bool,
    /// The run's state after these records, in place of its last snapshot. It is a cache, which a
    /// store need not keep.
    pub snapshot: Option<Vec<u8>>,
}

/// A run's state at some point of its journal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Snapshot {
    /// How many records it stands for.
    pub records: u64,
    /// The state. The store never looks inside.
    pub bytes: Vec<u8>,
}

impl Commit {
    pub(crate) fn check(&self) -> Result<(), StoreError> {
        let mut values = self.opened.iter().flat_map(|(request, form)| [request.subject(), form]);
        values.try_for_each(crate::json::check_depth)
    }
}

/// What others have left for a run's driver.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inbox {
    /// The id and answer of each request that has been answered and not yet closed, in the order
    /// of the answers.
    pub answers: Vec<(Text, Value)>,
    /// The letters that no commit has read, with their numbers, oldest first.
    pub letters: Vec<(u64, Value)>,
    /// Whether a cancel has been asked for.
    pub cancel: bool,
}

/// What became of an answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Settled {
    /// It stands.
    Won,
    /// This earlier answer stands.
    Lost(Value),
    /// The request was closed with no answer, or a cancel of its run has been asked for.
    Closed,
}

/// A run, without its journal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub id: Text,
    /// The flow that it belongs to.
    pub flow: Text,
    /// The version of that flow, if it is a saved one.
    pub flow_version: Option<u64>,
    /// How it stands.
    pub status: RunStatus,
    /// The code of its error, while it has failed.
    pub error_code: Option<Text>,
    /// The time of its first commit.
    pub started: Timestamp,
    /// The time of its last commit.
    pub updated: Timestamp,
    /// When its next timer or deadline is due.
    pub wake_at: Option<Timestamp>,
    /// How many records have been appended. It is kept apart from them, so that a lost one shows.
    pub records: u64,
    /// Whether [another system](Commit::remote) drives it.
    pub remote: bool,
}

/// A request of a stored run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredRequest {
    /// The run's id.
    pub run: Text,
    /// What was asked.
    pub request: Request,
    /// What the engine needs to check an answer. The store never looks inside.
    pub form: Value,
    /// What it was settled with, if it was.
    pub answer: Option<Value>,
}

impl StoredRequest {
    /// A request of a run.
    pub fn new(run: impl Into<Text>, request: Request, form: Value) -> Self {
        Self { run: run.into(), request, form, answer: None }
    }

    /// Sets [`Self::answer`].
    #[must_use]
    pub fn with_answer(self, answer: Option<Value>) -> Self {
        Self { answer, ..self }
    }
}

//! What both drivers, and the engine itself, do with a run store.

use crate::error::{AnswerError, MessageError, StoredRunError};
use flowgraph::capability::Answer;
use flowgraph::{Failure, Text, Timestamp, Value};
use flowgraph_machine::machine::{Machine, Message, OpenRequest};
use flowgraph_machine::plan::Flow;
use flowgraph_machine::report::Status;
use flowgraph_session::journal::{Batch, Journal, flow_bytes};
use flowgraph_store::{Commit, Lease, RunStatus, RunStore, RunSummary, Settled, StoreError};
use std::time::Duration;

pub(crate) const LEASE: Duration = Duration::from_secs(30);
/// A client holds the lease for a moment while it submits a run.
const LEASE_TRIES: u32 = 100;
const LEASE_PAUSE: Duration = Duration::from_millis(20);

/// The status that a store has for a run with this outcome.
pub fn run_status(status: Status) -> RunStatus {
    match status {
        Status::Completed => RunStatus::Completed,
        Status::Failed => RunStatus::Failed,
        Status::Rejected => RunStatus::Rejected,
        Status::Cancelled => RunStatus::Cancelled,
        _ => RunStatus::Waiting,
    }
}

/// A commit that has yet to be given its flow, status and times.
pub(crate) fn commit_of(batch: Batch) -> Commit {
    let mut commit = Commit::default();
    commit.records = batch.records;
    commit.opened = batch.opened;
    commit.closed = batch.closed;
    commit.letters_read = batch.letters_read;
    commit
}

/// Gives a commit what runs are listed by. `is_first` says that it has the journal's first record.
pub(crate) fn describe(commit: &mut Commit, machine: &Machine, is_first: bool) {
    commit.flow = machine.flow_id();
    commit.flow_version = machine.setup().flow_version;
    commit.error_code = error_code(machine);
    commit.shared =
        commit.records.first().filter(|_| is_first).and_then(|record| flow_bytes(record));
}

pub(crate) fn error_code(machine: &Machine) -> Option<Text> {
    Some(machine.end()?.error.as_ref()?.code().into())
}

/// Acquires the lease of a run, and waits if someone holds it for a moment.
pub(crate) async fn wait_for_lease(store: &dyn RunStore, run: &str) -> Result<Lease, StoreError> {
    for _ in 0..LEASE_TRIES {
        match store.acquire(run, LEASE).await {
            Err(StoreError::Leased) => futures_timer::Delay::new(LEASE_PAUSE).await,
            lease => return lease,
        }
    }
    Err(StoreError::Leased)
}

/// Appends the last commit under a lease, after `expected` records.
pub(crate) async fn append_and_release(
    store: &dyn RunStore,
    lease: Lease,
    expected: u64,
    commit: Commit,
) -> Result<(), StoreError> {
    store.append(&lease, expected, commit).await?;
    store.release(lease).await
}

/// A run's journal: with `from_snapshot` from its last snapshot on, if it has one that is of use.
pub(crate) async fn load_journal(
    store: &dyn RunStore,
    run: &str,
    from_snapshot: bool,
) -> Result<(RunSummary, Journal), StoredRunError> {
    if from_snapshot {
        let (summary, snapshot, records) = store.load_from_snapshot(run).await?;
        let journal = match snapshot {
            Some(snapshot) => Journal::after_snapshot(snapshot.bytes, &records),
            None => Some(Journal::read_exactly(&records, summary.records)?),
        };
        if let Some(journal) = journal.filter(|it| it.length() == summary.records) {
            return Ok((summary, journal));
        }
    }
    let (summary, records) = store.load(run).await?;
    let journal = Journal::read_exactly(&records, summary.records)?;
    Ok((summary, journal))
}

/// Answers a request in the store. The first answer stands.
pub(crate) async fn settle(
    store: &dyn RunStore,
    run: &str,
    request: &str,
    answer: &Answer,
    now: Option<Timestamp>,
) -> Result<(), AnswerError> {
    let failed = |error| match error {
        StoreError::NotFound(_) => AnswerError::NotOpen(request.into()),
        other => other.into(),
    };
    let stored = store.request(run, request).await.map_err(failed)?;
    // Past the deadline, an answer only finds out whether an earlier one stands.
    let late = stored.request.deadline().zip(now).is_some_and(|(deadline, now)| deadline < now);
    if let Some(found) = stored.form["format"].as_u64().filter(|found| *found > OpenRequest::FORMAT)
    {
        return Err(StoreError::newer_format("the request", found, OpenRequest::FORMAT).into());
    }
    OpenRequest::from_form(stored.request, &stored.form).check(answer)?;
    match store
        .settle(run, request, if late { Value::Null } else { answer.clone().into() })
        .await
        .map_err(failed)?
    {
        Settled::Won if !late => Ok(()),
        Settled::Lost(Value::Object(stood)) => Err(AnswerError::Answered(stood.into())),
        _ => Err(AnswerError::NotOpen(request.into())),
    }
}

/// A message that can be posted to a run of this flow.
pub(crate) fn checked_message(
    flow: &Flow,
    agent: &str,
    text: &str,
) -> Result<Message, MessageError> {
    match (flow.has_agent(agent), text.trim().is_empty()) {
        (false, _) => Err(MessageError::NotAnAgent(agent.into())),
        (_, true) => Err(MessageError::Empty),
        _ => Ok(Message { to: agent.into(), text: text.into(), letter: None }),
    }
}

/// The messages in a run's inbox.
pub(crate) fn messages(letters: &[(u64, Value)]) -> impl Iterator<Item = Message> {
    letters.iter().filter_map(|(number, letter)| Message::from_value(letter, Some(*number)))
}

/// What a run fails with when its store has.
pub(crate) fn store_failure(error: &StoreError) -> Failure {
    match error {
        StoreError::Sequence(_) | StoreError::Leased | StoreError::LeaseLost => Failure::new(
            "run_taken",
            "another run or process has this run id; resume that run, or choose another id",
        ),
        other => Failure::new(
            "store_failed",
            format!("{other}; resume the run when the store works again"),
        ),
    }
}

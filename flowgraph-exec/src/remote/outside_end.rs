//! The end of a run that its workers could not take to one.
//!
//! At first only the store's status has such an end. The executor's history may have calls that the
//! store's journal lacks, and those must come before the record of the end.

use crate::store::run_status;
use flowgraph::{Array, Failure, Timestamp};
use flowgraph_machine::machine::End;
use flowgraph_machine::report::Status;
use flowgraph_session::journal::{Journal, JournalError, JournalWriter};
use flowgraph_store::{Commit, Lease, RunStatus, RunStore, RunSummary, StoreError};

const SET_ASIDE: &str = "set_aside";

pub(crate) fn end_from_outside(is_cancelled: bool) -> End {
    let message = "its workers have died or run out of time each time that they took it up; find the cause, such as too little memory, then fork it, or resume it if it had nothing to undo";
    match is_cancelled {
        true => End { status: Status::Cancelled, output: Array::new(), error: None },
        false => End::abandoned(&Failure::new(SET_ASIDE, message)),
    }
}

/// Gives the run that end unless it has one, and tells which status it had.
pub(crate) async fn store_outside_end(
    store: &dyn RunStore,
    lease: &Lease,
    end: &End,
    at: Timestamp,
) -> Result<RunStatus, StoreError> {
    let summary = store.run(lease.run()).await?;
    if summary.remote && !summary.status.has_ended() {
        let mut commit = Commit::default();
        commit.at = at;
        commit.status = run_status(end.status);
        commit.error_code = end.error.as_ref().map(|error| error.code().into());
        store.append(lease, summary.records, commit).await?;
    }
    Ok(summary.status)
}

/// The end that a remote run has if its journal has none.
pub(crate) fn outside_end(summary: &RunSummary) -> Option<End> {
    let is_cancelled = summary.status == RunStatus::Cancelled;
    let is_set_aside = summary.error_code.as_deref() == Some(SET_ASIDE);
    (summary.remote && (is_cancelled || is_set_aside)).then(|| end_from_outside(is_cancelled))
}

/// Gives a journal that end for those who read it, so that none of them does the run's last work.
pub(crate) fn with_outside_end(
    mut journal: Journal,
    summary: &RunSummary,
) -> Result<Journal, JournalError> {
    let lacks_end = journal.end().is_none() && journal.replaced_by().is_none();
    if let Some(end) = outside_end(summary).filter(|_| lacks_end) {
        journal.extend(&JournalWriter::ended_unreplayed(&journal, summary.updated, end).records)?;
    }
    Ok(journal)
}

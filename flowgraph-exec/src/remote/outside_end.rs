//! The end of a run that its workers could not take to one.
//!
//! Only the store's status has such an end. The executor's history may have calls that the store's
//! journal lacks, and a resume must be able to add those to it.

use crate::store::wait_for_lease;
use flowgraph::{Array, Failure, Timestamp};
use flowgraph_machine::machine::End;
use flowgraph_machine::report::Status;
use flowgraph_session::journal::{Journal, JournalError, JournalWriter};
use flowgraph_store::{Commit, RunStatus, RunStore, RunSummary, StoreError};

const SET_ASIDE: &str = "set_aside";

/// `status` is `Failed` or `Cancelled`.
pub(crate) async fn store_outside_end(
    store: &dyn RunStore,
    run: &str,
    status: RunStatus,
    at: Timestamp,
) -> Result<(), StoreError> {
    let lease = wait_for_lease(store, run).await?;
    let summary = store.run(run).await?;
    if summary.remote && !summary.status.has_ended() {
        let mut commit = Commit::default();
        commit.at = at;
        commit.status = status;
        commit.error_code = (status == RunStatus::Failed).then(|| SET_ASIDE.into());
        store.append(&lease, summary.records, commit).await?;
    }
    store.release(lease).await
}

/// The end that a remote run has if its journal has none.
pub(crate) fn outside_end(summary: &RunSummary) -> Option<End> {
    let message = "its workers have died or run out of time each time that they took it up; find the cause, such as too little memory, then resume or fork it";
    match summary.status {
        _ if !summary.remote => None,
        RunStatus::Cancelled => {
            Some(End { status: Status::Cancelled, output: Array::new(), error: None })
        }
        _ if summary.error_code.as_deref() == Some(SET_ASIDE) => {
            Some(End::abandoned(&Failure::new(SET_ASIDE, message)))
        }
        _ => None,
    }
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

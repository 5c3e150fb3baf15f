//! Deleting runs, and erasing a scope.

use super::confirmation::{STARTERS, starter_key};
use super::runner::Runner;
use crate::base::{FlowsError, optional};
use flowgraph_exec::StoredRunError;
use flowgraph_store::{Deleted, Entry, Retention, RunFilter, RunStatus, StoreError};
use futures_timer::Delay;
use std::time::Duration;

/// A driver in another process sees a cancel within so many pauses.
const ERASE_TRIES: u32 = 100;
const ERASE_PAUSE: Duration = Duration::from_millis(100);

impl Runner {
    pub(crate) async fn delete_runs(&self, runs: &[&str]) -> Result<u64, FlowsError> {
        let count = self.library.runs.delete_runs(runs).await?;
        for run in runs {
            self.library.entries.remove(&starter_key(run)).await?;
        }
        Ok(count)
    }

    /// It also deletes what the service has noted about the runs that are gone.
    pub(crate) async fn retain(&self, retention: &Retention) -> Result<Deleted, FlowsError> {
        let deleted = self.library.runs.retain(retention).await?;
        if let Some(before) = retention.runs {
            self.sweep_start_keys(before).await?;
            let is_gone = |entry: Entry| async move {
                Ok(!self.has_run(entry.key.strip_prefix(STARTERS).unwrap_or_default()).await?)
            };
            self.library.entries.sweep(STARTERS, is_gone).await?;
        }
        Ok(deleted)
    }

    pub(crate) async fn erase(&self) -> Result<(), FlowsError> {
        for _ in 0..ERASE_TRIES {
            self.in_flight.cancel_all(&self.library.scope).await;
            // Another system would write its runs back.
            if !self.cancel_unended(true).await? {
                match self.library.runs.erase().await {
                    Err(StoreError::Leased) => _ = self.cancel_unended(false).await?,
                    Err(error) => return Err(error.into()),
                    Ok(()) => {
                        self.in_flight.forget_counts(&self.library.scope);
                        return self.erase_drafts().await;
                    }
                }
            }
            Delay::new(ERASE_PAUSE).await;
        }
        let advice = "runs of the scope are still being driven, so nothing was erased; try again";
        Err(FlowsError::Busy(advice.into()))
    }

    /// Cancels those that another system drives, or else the others. It tells whether there were any.
    async fn cancel_unended(&self, remote: bool) -> Result<bool, FlowsError> {
        let mut has_found = false;
        for status in [RunStatus::Running, RunStatus::Waiting] {
            let mut filter = RunFilter::new().with_status(status);
            loop {
                let page = self.library.runs.runs(&filter).await?;
                for run in page.iter().filter(|run| run.remote == remote) {
                    has_found = true;
                    if !remote {
                        optional(self.library.runs.request_cancel(&run.id).await)?;
                        continue;
                    }
                    match self.library.engine.cancel(&run.id).await {
                        Ok(_) | Err(StoredRunError::Ended) => {}
                        Err(error) => return Err(error.into()),
                    }
                }
                let Some(last) = page.last() else { break };
                filter = filter.with_after(last);
            }
        }
        Ok(has_found)
    }

    /// They may be kept apart from the store.
    async fn erase_drafts(&self) -> Result<(), FlowsError> {
        let left = self.library.drafts().await?;
        let unreadable = left.unreadable.into_iter().map(|(id, _)| id);
        for id in left.drafts.into_iter().map(|draft| draft.id).chain(unreadable) {
            optional(self.library.drafts.delete_draft(&id, None).await)?;
        }
        Ok(())
    }
}

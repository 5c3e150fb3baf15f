//! Resuming the runs that were interrupted, or whose timer, answer or cancel has come.

use super::backoff::Resumed;
use super::dispatcher::Dispatcher;
use crate::base::FlowsError;
use flowgraph::Text;
use flowgraph_exec::StoredRunError;
use futures::{StreamExt, stream};

/// Runs that are resumed side by side, so that they share commits.
const BATCH: usize = 64;

/// A run with or without mocks is left to the servers of its own kind.
fn leaves_stuck(error: &FlowsError) -> bool {
    !error.is_store_outage() && !matches!(error, FlowsError::Run(StoredRunError::MocksDiffer))
}

impl Dispatcher {
    pub(super) async fn resume_due(&self) -> Result<(), FlowsError> {
        let (library, now) = (self.library(), self.library().now());
        let mut backoffs = self.cache.backoffs.lock().await;
        backoffs.refresh(now, library.engine.tools_revision());
        let room = self.runner.max_runs.saturating_sub(self.runner.activity().in_flight);
        let mut due =
            library.runs.due(now, room.saturating_add(backoffs.count_paused(now))).await?;
        due.retain(|run| !backoffs.is_paused(run, now));
        let with_past = |run: Text| (backoffs.was_tried(&run), backoffs.was_refused(&run), run);
        let tries: Vec<_> = due.into_iter().map(with_past).collect();
        let resume = |(was_tried, was_refused, run): (bool, bool, Text)| async move {
            let result = self.resume(&run, was_tried).await;
            // At the first try, its tools may only have been slow to come up.
            if let Some(error) = result.as_ref().err().filter(|it| was_refused && leaves_stuck(it))
                && let Err(untold) = self.tell_of_stuck(&run, error).await
            {
                tracing::warn!(run = run.as_str(), "its alert has to wait: {untold}");
            }
            (run, result)
        };
        let mut results = stream::iter(tries).map(resume).buffer_unordered(BATCH);
        while let Some((run, result)) = results.next().await {
            let resumed = result.unwrap_or_else(|error| {
                tracing::warn!(run = run.as_str(), "the run cannot go on: {error}");
                Some(if error.is_store_outage() { Resumed::StoreWasAway } else { Resumed::Refused })
            });
            if let Some(resumed) = resumed {
                backoffs.note(run, resumed, library.now());
            }
        }
        Ok(())
    }

    /// `None` if there is no room, or another process was first.
    async fn resume(&self, run: &str, was_tried: bool) -> Result<Option<Resumed>, FlowsError> {
        let records =
            if was_tried { Some(self.runner.run_summary(run).await?.records) } else { None };
        Ok(self.runner.wake(run).await?.map(|_| Resumed::Yes { records }))
    }
}

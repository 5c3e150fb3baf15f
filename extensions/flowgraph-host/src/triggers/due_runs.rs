//! Resuming the runs that were interrupted, or whose timer, answer or cancel has come.

use super::backoff::Resumed;
use super::dispatcher::Dispatcher;
use crate::base::FlowsError;
use flowgraph::Text;
use futures::{StreamExt, stream};

/// Runs that are resumed side by side, so that they share commits.
const BATCH: usize = 64;

impl Dispatcher {
    pub(super) async fn resume_due(&self) -> Result<(), FlowsError> {
        let (library, now) = (self.library(), self.library().now());
        let mut backoffs = self.cache.backoffs.lock().await;
        backoffs.refresh(now, library.engine.tools_revision());
        let room = self.runner.max_runs.saturating_sub(self.runner.activity().in_flight);
        let mut due =
            library.runs.due(now, room.saturating_add(backoffs.count_paused(now))).await?;
        due.retain(|run| !backoffs.is_paused(run, now));
        let tries: Vec<_> = due.into_iter().map(|run| (backoffs.was_tried(&run), run)).collect();
        let resume = |(was_tried, run): (bool, Text)| async move {
            let result = self.resume(&run, was_tried).await;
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

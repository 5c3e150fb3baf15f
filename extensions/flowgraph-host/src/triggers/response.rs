//! Waiting for the answer of a run's `respond` node.

use super::dispatcher::Dispatcher;
use crate::base::FlowsError;
use flowgraph::{Text, Value};
use flowgraph_exec::{Event, Events};
use flowgraph_store::RunStatus;
use futures::StreamExt;
use futures_timer::Delay;
use std::time::{Duration, Instant};

impl Dispatcher {
    /// The run may be another delivery's, or go on elsewhere after a wait, so the store has the
    /// last word.
    pub(super) async fn response(
        &self,
        run: &Text,
        mut events: Option<Events>,
    ) -> Result<Option<Value>, FlowsError> {
        while let Some(stream) = &mut events
            && let Some(event) = stream.next().await
        {
            if let Event::Responded { response, .. } = event {
                return Ok(Some(response));
            }
        }
        let began = Instant::now();
        let mut records_read = 0;
        loop {
            // The run is stored, so a store that fails now is no reason to send it again.
            let summary = match self.runner.run_summary(run).await {
                Ok(summary) => summary,
                // It waits for its turn.
                Err(FlowsError::NotFound(_)) if !self.runner.is_suspended() => {
                    Delay::new(Duration::from_millis(100).max(began.elapsed() / 200)).await;
                    continue;
                }
                Err(_) => return Ok(None),
            };
            if summary.records != records_read
                && let Ok(outcome) = self.runner.outcome(run).await
                && let Some(response) = outcome.response()
            {
                return Ok(Some(response.clone()));
            }
            records_read = summary.records;
            if matches!(summary.status, RunStatus::Failed | RunStatus::Cancelled) {
                return Err(FlowsError::RunFailed(run.clone()));
            } else if summary.status.has_ended() || self.runner.is_suspended() {
                return Ok(None);
            }
            let pause = if summary.status == RunStatus::Running { 50 } else { 250 };
            // A wait of minutes looks less and less often.
            Delay::new(Duration::from_millis(pause).max(began.elapsed() / 200)).await;
        }
    }
}

//! Working through the store's reminders, so that a pass costs only as much as there is to do.

use super::runner::Runner;
use crate::base::FlowsError;
use flowgraph_store::{Reminder, StoreError, Topic};
use futures::future::try_join_all;
use futures::{StreamExt, stream};
use std::time::Duration;

const PAGE: usize = 100;
/// The rest is left to the next pass, so that other scopes have their turn.
const MOST_PAGES: usize = 10;
/// How long what could not start or go on is left alone.
pub(crate) const RETRY_AFTER: Duration = Duration::from_secs(30);
/// The same if the store was away, since it is likely to be back soon.
pub(crate) const RETRY_AFTER_OUTAGE: Duration = Duration::from_secs(1);

/// `None` if the store keeps no reminders.
pub(crate) fn if_supported<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::Unsupported(_)) => Ok(None),
        other => other.map(Some),
    }
}

impl Runner {
    /// Gives the reminders that are due to `handle`, up to `at_once` side by side. It gives each back
    /// with its next time, or `None` to dismiss it. One that fails is put off, and holds up no other.
    ///
    /// It tells whether the store keeps reminders.
    pub(crate) async fn see_to<F: Future<Output = Result<Option<Reminder>, FlowsError>>>(
        &self,
        topic: Topic,
        at_once: usize,
        handle: impl Fn(Reminder) -> F,
    ) -> Result<bool, FlowsError> {
        let runs = &self.library.runs;
        for _ in 0..MOST_PAGES {
            let due = if_supported(runs.reminders(topic, self.library.now(), PAGE).await)?;
            let Some(due) = due else { return Ok(false) };
            let is_last = due.len() < PAGE;
            let handled: Vec<_> = stream::iter(due)
                .take_while(|_| std::future::ready(!self.is_suspended()))
                .map(|reminder| {
                    let next = handle(reminder.clone());
                    async move { (reminder, next.await) }
                })
                .buffered(at_once)
                .collect()
                .await;
            let writes = handled.into_iter().map(|(reminder, next)| self.settle(reminder, next));
            try_join_all(Vec::from_iter(writes)).await?;
            if is_last || self.is_suspended() {
                break;
            }
        }
        Ok(true)
    }

    async fn settle(
        &self,
        reminder: Reminder,
        next: Result<Option<Reminder>, FlowsError>,
    ) -> Result<(), StoreError> {
        let runs = &self.library.runs;
        match next {
            Ok(None) => runs.dismiss(&reminder).await,
            Ok(Some(next)) => runs.remind(next).await,
            Err(error) => {
                let pause = if error.is_store_outage() { RETRY_AFTER_OUTAGE } else { RETRY_AFTER };
                let (topic, run) = (reminder.topic, reminder.run.clone());
                runs.remind(reminder.due_at(self.library.now().after(pause))).await?;
                tracing::warn!(?topic, run = run.as_str(), "this will be tried again: {error}");
                Ok(())
            }
        }
    }
}

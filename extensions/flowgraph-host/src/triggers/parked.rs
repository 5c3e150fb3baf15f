//! Starts that no one will ask for again, and whose flow cannot start for now, as when it needs a
//! toolkit that is down.
//!
//! Each has its run's id from the start, so a repeat, a crash or a second process adds no run.

use super::dispatcher::Dispatcher;
use super::slack_command;
use super::start::{Start, Started};
use super::stored_start::{StoredStart, is_unfit};
use super::unstartable::Obstacle;
use crate::base::{FlowsError, decode, names};
use crate::runs::RETRY_AFTER;
use flowgraph::trigger::{Auth, On};
use flowgraph::{Text, value};
use std::time::Instant;

/// A key goes on with the flow and then the time, so each flow's are listed as they arrived.
pub(super) const PREFIX: &str = "delivery/";

fn prefix(flow: &str) -> String {
    format!("{PREFIX}{}/", names::digest(&value!(flow)))
}

impl Dispatcher {
    /// Stores a start, whose run will have the id `run`.
    pub(super) async fn park(&self, run: Text, start: &Start<'_>) -> Result<Started, FlowsError> {
        let library = self.library();
        self.check_fit(start).await?;
        let key = format!("{}{:020}/{run}", prefix(&start.flow.id), library.now().as_micros());
        library.entries.put(&key, 0, &StoredStart::new(run.clone(), start)).await?;
        // The toolkit may have come back meanwhile.
        *self.cache.deliveries_tried.lock().await = None;
        Ok(Started::stored(run, false))
    }

    /// Tries the parked deliveries, when the tools have changed or a while has passed.
    pub(super) async fn start_parked(&self) -> Result<(), FlowsError> {
        let revision = self.library().engine.tools_revision();
        {
            let mut last = self.cache.deliveries_tried.lock().await;
            if last.is_some_and(|(at, then)| then == revision && at.elapsed() < RETRY_AFTER) {
                return Ok(());
            }
            *last = Some((Instant::now(), revision));
        }
        let result = self.try_each_parked().await;
        if result.is_err() {
            *self.cache.deliveries_tried.lock().await = None;
        }
        result
    }

    async fn try_each_parked(&self) -> Result<(), FlowsError> {
        let (store, mut after) = (&self.library().entries.store, String::new());
        let mut result = Ok(());
        // One at a time, since each may have many megabytes.
        while !self.runner.is_suspended()
            && let Some(entry) = store.entries(PREFIX, &after, 1).await?.pop()
        {
            after = entry.key.to_string();
            let parked = match decode::<StoredStart>(&entry) {
                Ok(parked) => parked.data,
                Err(error) => {
                    tracing::warn!("{error}");
                    continue;
                }
            };
            let (flow, run) = (parked.flow.as_str(), parked.run.as_str());
            let started = match self.start_delivery(&parked).await {
                Ok(Some(obstacle)) => self.start_as_failure(&parked, obstacle).await.map(drop),
                other => other.map(drop),
            };
            if let Err(error) = started {
                if error.is_store_outage() {
                    result = Err(error);
                } else if !matches!(error, FlowsError::Outage(_)) {
                    tracing::warn!(flow, run, "a delivery has to wait: {error}");
                }
                // The flow's later ones wait behind it.
                after = after.max(prefix(flow) + "~");
                continue;
            }
            store.delete_entry(&entry.key, entry.version).await?;
        }
        result
    }

    /// Gives the reason if it can never start.
    async fn start_delivery(&self, parked: &StoredStart) -> Result<Option<Obstacle>, FlowsError> {
        let found = self.trigger_of(parked).await?;
        let found = found.filter(|(_, trigger)| matches!(trigger.on(), On::Webhook | On::Failure));
        let Some((flow, trigger)) = found else { return Ok(Some(Obstacle::TriggerGone)) };
        if !flow.enabled {
            return Ok(Some(Obstacle::Disabled));
        }
        let bundle = self.library().bundle_of(&flow).await?;
        let responds = bundle.nodes_of_kind("respond").next().is_some();
        let url = slack_command::response_url(&parked.item)
            .filter(|_| responds && trigger.auth() == Auth::Slack);
        let start = Start {
            bundle: Some(bundle),
            watch: url.is_some(),
            may_queue: true,
            ..parked.start(&flow, &trigger)
        };
        let Started { run, is_duplicate, events, .. } =
            match self.start_as(parked.run.clone(), start).await {
                Err(FlowsError::Start(error)) if is_unfit(&error) => {
                    return Ok(Some(Obstacle::Unfit(error)));
                }
                started => started?,
            };
        if !is_duplicate && let Some(url) = url {
            let (dispatcher, id) = (self.clone(), run.clone());
            let answer = Box::pin(async move { dispatcher.response(&id, events).await });
            self.answer_command_later(run, url, answer);
        }
        Ok(None)
    }
}

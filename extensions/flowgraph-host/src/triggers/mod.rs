//! Runs that start and go on with no person: by webhooks, schedules, events and timers.

mod delivery;
mod events;
mod schedules;
mod start;
mod webhooks;

pub use delivery::Delivery;
pub use events::{Emitted, EventOptions};
pub use webhooks::Delivered;

use crate::{Flows, FlowsError};
use flowgraph::trigger::Trigger;
use flowgraph::{Text, Timestamp};
use flowgraph_store::SavedFlow;
use futures::lock::Mutex;
use futures::{StreamExt, stream};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

const PAUSE: Duration = Duration::from_millis(100);
/// How long what could not start or go on is left alone.
const REST: Duration = Duration::from_secs(30);
/// Runs that are resumed side by side, so that they share commits.
const BATCH: usize = 64;

/// What a process remembers to save work. Nothing in it is needed to be right.
#[derive(Default)]
pub(crate) struct TriggerCache {
    compiled: Mutex<HashMap<Text, start::Compiled>>,
    /// The enabled flows, as of a cursor of the change feed.
    enabled: Mutex<(u64, Option<Arc<[Enabled]>>)>,
    /// By run, when it failed to go on.
    stuck: Mutex<HashMap<Text, Instant>>,
    schedules: Mutex<HashMap<(Text, Text), schedules::ScheduleState>>,
    swept: Mutex<Timestamp>,
}

struct Enabled {
    flow: SavedFlow,
    triggers: Vec<Trigger>,
}

impl Flows {
    /// Fires schedules, resumes runs that were interrupted or whose timers are due, and hands kept
    /// events to the runs that wait for them, until the service is [suspended](Self::suspend). It
    /// needs a [spawner](Self::with_spawner). Any number of processes can serve one store.
    ///
    /// At its start it logs the flows that have [new findings](Self::recheck).
    pub async fn serve(&self) {
        futures::join!(
            self.log_new_findings(),
            self.repeat(PAUSE, || self.fire_schedules()),
            self.repeat(PAUSE, || self.resume_due()),
            self.repeat(PAUSE, || self.hand_out_events(None)),
        );
    }

    /// One pass of [`Self::serve`], for a host that has its own timer.
    pub async fn tick(&self) -> Result<(), FlowsError> {
        self.fire_schedules().await?;
        self.hand_out_events(None).await?;
        self.resume_due().await
    }

    /// A pass that takes long is repeated less often, so that looking never crowds out the runs.
    pub(crate) async fn repeat<T, F: Future<Output = Result<T, FlowsError>>>(
        &self,
        pause: Duration,
        pass: impl Fn() -> F,
    ) {
        while !self.is_suspended() {
            let began = Instant::now();
            let extra = match pass().await {
                Ok(_) => began.elapsed().min(Duration::from_secs(2)),
                Err(error) => {
                    tracing::warn!("{error}");
                    Duration::from_secs(2)
                }
            };
            futures_timer::Delay::new(pause + extra).await;
        }
    }

    async fn enabled(&self) -> Result<Arc<[Enabled]>, FlowsError> {
        let (cursor, known) = &mut *self.served.enabled.lock().await;
        while let Some(change) = self.changes(*cursor, 1000).await?.pop() {
            (*cursor, *known) = (change.cursor, None);
        }
        if let Some(all) = known {
            return Ok(all.clone());
        }
        let all = self.flows().await?.into_iter().filter(|flow| flow.enabled);
        let all = all.map(|flow| Enabled { triggers: flow.graph.triggers().collect(), flow });
        Ok(known.insert(all.collect()).clone())
    }

    async fn resume_due(&self) -> Result<(), FlowsError> {
        let mut stuck = self.served.stuck.lock().await;
        stuck.retain(|_, since| since.elapsed() < REST);
        let room = self.max_runs.saturating_sub(self.activity().in_flight);
        let mut due = self.store.due(self.now(), room.saturating_add(stuck.len())).await?;
        due.retain(|run| !stuck.contains_key(run));
        let wake = |run: Text| async move { self.wake(&run).await.err().map(|error| (run, error)) };
        let mut results = stream::iter(due).map(wake).buffer_unordered(BATCH);
        while let Some(result) = results.next().await {
            if let Some((run, error)) = result {
                tracing::warn!(run = run.as_str(), "the run cannot go on: {error}");
                stuck.insert(run, Instant::now());
            }
        }
        Ok(())
    }
}

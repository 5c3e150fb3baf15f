//! Letting the starts of a lane through, one turn after the other.
//!
//! | The lane | Step |
//! |---|---|
//! | Has a turn whose start is still kept | Store the run, and then forget the start |
//! | Has an exclusive turn whose run has not ended | Wait for that end |
//! | Has a start in its queue, or else a burst | Wait for its time, or give it the turn |
//! | Has none of these | Delete the lane when its time is up |
//!
//! Any process can take any step again, so a crash loses nothing and doubles nothing.

use super::dispatcher::Dispatcher;
use super::lane::{Lane, Source, Turn};
use super::stored_start::{StoredStart, is_unfit};
use super::unstartable::Obstacle;
use crate::base::{FlowsError, Versioned, decode, optional};
use crate::runs::{Launched, RETRY_AFTER};
use flowgraph::trigger::{Control, Trigger};
use flowgraph::{Text, Timestamp};
use flowgraph_exec::StoredRunError;
use flowgraph_store::{Reminder, StoreError, Topic};
use futures::FutureExt;
use futures::future::BoxFuture;
use std::time::Duration;

/// Lanes that are served side by side, so that they share commits.
const BATCH: usize = 64;
/// Then other lanes have their turn.
const MOST_STEPS: usize = 100;
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);

/// What a lane waits for.
enum Wait {
    Time(Timestamp),
    EndOf(Text),
    /// It is gone.
    Nothing,
}

/// The start that is next in a lane.
struct Next {
    start: StoredStart,
    source: Source,
    due: Timestamp,
}

impl Lane {
    /// Keeps the starts that a throttle of any of the flow's triggers may count.
    fn keep_starts_for(&mut self, triggers: impl Iterator<Item = Trigger>, now: Timestamp) {
        let throttles = triggers.filter_map(|trigger| trigger.control()?.throttle());
        let (most, longest) = throttles
            .fold((0, Duration::ZERO), |(most, longest), (runs, per)| {
                (runs.max(most), per.max(longest))
            });
        self.keep_past(now.after(longest));
        self.starts.drain(..self.starts.len().saturating_sub(most));
    }

    fn throttled_until(&self, control: Control<'_>) -> Option<Timestamp> {
        let (runs, per) = control.throttle()?;
        Some(self.starts.iter().rev().nth(runs - 1)?.after(per))
    }
}

impl Dispatcher {
    pub(super) async fn serve_lanes(&self) -> Result<(), FlowsError> {
        if self.runner.reserve().is_err() {
            return Ok(());
        }
        let see_to = |reminder: Reminder| async move {
            Ok(match self.advance(&reminder.key).await? {
                Wait::Time(time) => Some(reminder.due_at(time)),
                Wait::EndOf(run) => Some(reminder.due_after_run(run)),
                Wait::Nothing => None,
            })
        };
        self.runner.see_to(Topic::Turns, BATCH, see_to).await.map(drop)
    }

    /// Saves a run the wait for a pass. The lane's reminder brings that pass all the same, and it
    /// reports what fails here.
    pub(super) async fn start_next_if_free(&self, lane: &str) {
        let Some(_lock) = self.cache.key_locks.try_lock(lane) else { return };
        // One step gives the turn, and the next stores its run.
        if !self.runner.is_suspended() && matches!(self.step(lane).await, Ok(None)) {
            drop(self.step(lane).await);
        }
    }

    /// Starts all that may start now.
    fn advance<'a>(&'a self, lane: &'a str) -> BoxFuture<'a, Result<Wait, FlowsError>> {
        async move {
            let _lock = self.cache.key_locks.lock(lane).await;
            for _ in (0..MOST_STEPS).take_while(|_| !self.runner.is_suspended()) {
                if let Some(wait) = self.step(lane).await? {
                    return Ok(wait);
                }
            }
            Ok(Wait::Time(self.library().now()))
        }
        .boxed()
    }

    /// `None` if there may be another step to take.
    async fn step(&self, key: &str) -> Result<Option<Wait>, FlowsError> {
        let (entries, now) = (&self.library().entries, self.library().now());
        let Versioned { version, data: mut lane } = entries.get_or_default::<Lane>(key).await?;
        if let Some(turn) = &mut lane.turn
            && let Some(start) = self.start_of(turn).await?
        {
            if let Some(wait) = self.begin(key, turn, &start).await? {
                return Ok(Some(wait));
            }
            self.unmark(key, &turn.run).await?;
            match std::mem::replace(&mut turn.source, Source::Spent) {
                Source::Queue(entry) => {
                    self.drop_receipt(&start.run).await?;
                    entries.remove(&entry).await?;
                }
                _ => _ = entries.put(key, version, &lane).await?,
            }
            return Ok(None);
        }

        let last = lane.turn.take();
        if let Some(turn) = &last {
            match self.end_of(turn).await? {
                Ok(started) => lane.starts.push(started),
                Err(wait) => return Ok(Some(wait)),
            }
        }
        let Some(Next { start, source, due }) = self.next_in(key, &mut lane).await? else {
            if last.is_some_and(|turn| turn.is_exclusive) {
                // Its run may be deleted before the lane is next looked at.
                entries.put(key, version, &lane).await?;
                return Ok(None);
            }
            return self.delete_if_unused(key, version, lane).await;
        };
        let found = self.trigger_of(&start).await?;
        let control = found.as_ref().and_then(|(_, trigger)| trigger.control());
        if let Some((flow, _)) = &found {
            lane.keep_starts_for(self.library().triggers_of(&flow.graph), now);
        }
        let allowed = control.and_then(|control| lane.throttled_until(control)).unwrap_or(now);
        if now < due {
            return Ok(Some(Wait::Time(due)));
        } else if now < allowed {
            // The flow may get another throttle meanwhile.
            return Ok(Some(Wait::Time(allowed.min(now.after(RETRY_AFTER)))));
        }
        let is_exclusive = control.is_some_and(|control| control.is_one_at_a_time());
        lane.turn = Some(Turn { run: start.run, at: now, is_exclusive, source });
        lane.keep_past(now);
        entries.put(key, version, &lane).await?;
        Ok(None)
    }

    async fn delete_if_unused(
        &self,
        key: &str,
        version: u64,
        mut lane: Lane,
    ) -> Result<Option<Wait>, FlowsError> {
        let (entries, place_key) = (&self.library().entries, Lane::place_key(key));
        let place = entries.get_or_default::<Timestamp>(&place_key).await?;
        if version == 0 && place.version == 0 {
            return Ok(Some(Wait::Nothing));
        }
        lane.keep_past(place.data);
        if self.library().now() < lane.keep_until {
            return Ok(Some(Wait::Time(lane.keep_until)));
        }
        self.unmark_all(key).await?;
        entries.store.delete_entry(key, version).await?;
        entries.store.delete_entry(&place_key, place.version).await?;
        Ok(None)
    }

    async fn start_of(&self, turn: &Turn) -> Result<Option<StoredStart>, FlowsError> {
        Ok(match &turn.source {
            Source::Queue(key) => self.library().entries.get(key).await?.map(|entry| entry.data),
            Source::Burst(start) => Some(start.clone()),
            Source::Spent => None,
        })
    }

    /// A burst is taken out of the lane.
    async fn next_in(&self, key: &str, lane: &mut Lane) -> Result<Option<Next>, FlowsError> {
        let store = &self.library().entries.store;
        if let Some(first) = store.entries(&Lane::queue_prefix(key), "", 1).await?.pop() {
            let start = decode::<StoredStart>(&first)?.data;
            let due = Timestamp::default();
            return Ok(Some(Next { start, source: Source::Queue(first.key), due }));
        }
        Ok(lane.burst.take().map(|burst| Next {
            source: Source::Burst(burst.start.clone()),
            start: burst.start,
            due: burst.due,
        }))
    }

    /// Stores the run of a turn. It gives what to wait for if that cannot be done now.
    async fn begin(
        &self,
        lane: &str,
        turn: &Turn,
        stored: &StoredStart,
    ) -> Result<Option<Wait>, FlowsError> {
        let started = match self.trigger_of(stored).await? {
            None => self.start_as_failure(stored, Obstacle::TriggerGone).await,
            Some((flow, _)) if !flow.enabled => return Ok(Some(self.pause_of(turn))),
            Some((flow, trigger)) => {
                match self.start_as(stored.run.clone(), stored.start(&flow, &trigger)).await {
                    Err(FlowsError::Start(error)) if is_unfit(&error) => {
                        self.start_as_failure(stored, Obstacle::Unfit(error)).await
                    }
                    started => started,
                }
            }
        };
        match started {
            Ok(started) => {
                if let Some(launched) = started.launched.filter(|_| turn.is_exclusive) {
                    self.advance_after(launched, lane.into());
                }
                Ok(None)
            }
            Err(FlowsError::Busy(_) | FlowsError::Outage(_)) => Ok(Some(self.pause_of(turn))),
            Err(error) => Err(error),
        }
    }

    /// Saves the next run the wait for a pass.
    fn advance_after(&self, launched: Launched, lane: String) {
        let Some(spawn) = &self.runner.spawner else { return };
        let dispatcher = self.clone();
        spawn(Box::pin(async move {
            drop(launched.await);
            drop(dispatcher.advance(&lane).await);
        }));
    }

    /// When the run of a turn started, or else what the next turn has to wait for.
    async fn end_of(&self, turn: &Turn) -> Result<Result<Timestamp, Wait>, FlowsError> {
        let library = self.library();
        Ok(match optional(library.runs.run(&turn.run).await)? {
            Some(run) if turn.is_exclusive && !run.status.has_ended() => Err(Wait::EndOf(run.id)),
            // A mocked run has a time of its own.
            Some(run) => Ok(run.started.min(library.now()).max(turn.at)),
            None if turn.is_exclusive && self.is_only_at_executor(&turn.run).await? => {
                Err(self.pause_of(turn))
            }
            None => Ok(turn.at),
        })
    }

    /// The store gets its copy of a remote run only when a worker has begun it.
    async fn is_only_at_executor(&self, run: &str) -> Result<bool, FlowsError> {
        match self.library().engine.metadata(run).await {
            Ok(_) => Ok(true),
            Err(StoredRunError::Store(StoreError::NotFound(_))) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    /// A turn that has waited long is tried less often.
    fn pause_of(&self, turn: &Turn) -> Wait {
        let now = self.library().now();
        Wait::Time(now.after((now.since(turn.at) / 10).clamp(SHORTEST_PAUSE, RETRY_AFTER)))
    }
}

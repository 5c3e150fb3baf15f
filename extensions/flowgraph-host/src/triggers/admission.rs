//! Taking a start in: as a run at once, or into its lane if the trigger has a `control`.

use super::dispatcher::{Dispatcher, ToolWait};
use super::lane::{Burst, Lane};
use super::receipts::Earlier;
use super::start::{Start, Started};
use super::stored_start::StoredStart;
use crate::base::{FlowsError, Versioned, names};
use crate::runs::RETRY_AFTER_OUTAGE;
use flowgraph::trigger::{Control, On};
use flowgraph::{Limits, Text, Timestamp, Value, value};
use flowgraph_exec::StartError;
use flowgraph_store::{Reminder, Topic};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::time::Duration;

/// A lane that is being made exists by then.
const NEW_LANE_PAUSE: Duration = Duration::from_secs(5);
const REMIND_TRIES: u32 = 60;
const MOST_JOINED: usize = 32;

impl Lane {
    /// Makes this the start of the lane's burst, and gives the burst's run.
    fn join(&mut self, id: &Text, start: &Start<'_>, control: Control<'_>, now: Timestamp) -> Text {
        if let Some((_, run)) = self.joined.iter().find(|(joined, _)| joined == id) {
            return run.clone();
        }
        self.keep_past(now);
        let (run, began) = match self.burst.take() {
            Some(burst) => (burst.start.run, burst.began),
            None => (start.run_id_for(&value!([id, names::random(16)])), now),
        };
        let quiet = now.after(control.debounce().unwrap_or_default());
        let due = control.max_delay().map_or(quiet, |most| quiet.min(began.after(most)));
        self.burst = Some(Burst { start: StoredStart::new(run.clone(), start), began, due });
        self.joined.truncate(MOST_JOINED - 1);
        self.joined.push_front((id.clone(), run.clone()));
        run
    }
}

impl Dispatcher {
    /// When this returns, the store has the run, or all that is needed to start it in its turn.
    /// `request` is what the key of the trigger's `control` may read.
    pub(super) async fn admit(
        &self,
        id: Text,
        start: Start<'_>,
        request: &Value,
    ) -> Result<Started, FlowsError> {
        let Some(control) = start.trigger.control() else { return self.start_as(id, start).await };
        let earlier =
            if start.cause.is_some() { self.earlier_start(&id).await? } else { Earlier::None };
        let deleted_run = match earlier {
            Earlier::Run(run) => return Ok(Started::stored(run, true)),
            Earlier::Deleted(run) => Some(run),
            Earlier::None => None,
        };
        let lane = self.lane_of(&id, &start, control, request).await?;
        self.check_backlog(&lane, &start).await?;
        let run = match control.debounce() {
            Some(_) => self.join_burst(&lane, &id, &start, control, deleted_run).await?,
            None => self.join_queue(&lane, &id, &start).await?,
        };
        match self.library().runs.remind(Reminder::new(Topic::Turns, lane.as_str())).await {
            Ok(()) => {}
            // It will start in any case, so a sender that tried again would have two runs.
            Err(_) if start.cause.is_none() => self.remind_when_back(lane.clone()),
            Err(error) => return Err(error.into()),
        }
        let is_duplicate = start.cause.is_some() && !self.give_receipt(&id, &run, &lane).await?;
        if control.debounce().is_none() {
            self.start_next_if_free(&lane).await;
        }
        Ok(Started::stored(run, is_duplicate))
    }

    /// It refuses a start that could not begin. An alert has no sender to be told, and so waits.
    async fn lane_of(
        &self,
        id: &Text,
        start: &Start<'_>,
        control: Control<'_>,
        request: &Value,
    ) -> Result<String, FlowsError> {
        let key = control.key(&start.item, request, &Limits::default());
        if start.trigger.on() == On::Failure {
            return Ok(Lane::key(start.flow, true, &key.unwrap_or_default()));
        }
        let mut trial = Start { tool_wait: ToolWait::Never, ..start.clone() };
        match self.prepare(id, &mut trial).await.map(drop) {
            Err(FlowsError::Outage(_)) => self.check_fit(start).await?,
            other => other?,
        }
        Ok(Lane::key(start.flow, false, &key.map_err(StartError::InvalidInput)?))
    }

    /// Saves a lane the wait for its earlier reminder, which may be minutes away.
    fn remind_when_back(&self, lane: String) {
        let Some(spawn) = &self.runner.spawner else { return };
        let runner = self.runner.clone();
        spawn(Box::pin(async move {
            let reminder = Reminder::new(Topic::Turns, lane);
            for _ in 0..REMIND_TRIES {
                if runner.library.runs.remind(reminder.clone()).await.is_ok()
                    || runner.is_suspended()
                {
                    break;
                }
                futures_timer::Delay::new(RETRY_AFTER_OUTAGE).await;
            }
        }));
    }

    /// Gives the id of the run that will have the start's item, or a later one in its place.
    async fn join_burst(
        &self,
        lane: &str,
        id: &Text,
        start: &Start<'_>,
        control: Control<'_>,
        deleted_run: Option<Text>,
    ) -> Result<Text, FlowsError> {
        let join = |it: &mut Lane, now| {
            it.joined.retain(|(_, run)| Some(run) != deleted_run.as_ref());
            let had_burst = it.burst.is_some();
            let run = it.join(id, start, control, now);
            (run, !had_burst && it.burst.is_some())
        };
        let (run, is_new) = self.change(lane, lane, join).await?;
        if is_new {
            // The start is stored, and a run that is not counted does no harm.
            drop(self.mark_waiting(lane, &run).await);
        }
        Ok(run)
    }

    async fn join_queue(
        &self,
        lane: &str,
        id: &Text,
        start: &Start<'_>,
    ) -> Result<Text, FlowsError> {
        // Places grow whatever the clocks say. They are times, so that they go on growing when the
        // entry has been deleted.
        let take_place = |last: &mut Timestamp, now: Timestamp| {
            *last = now.max(last.after(Duration::from_micros(1)));
            last.as_micros()
        };
        let place = self.change(lane, &Lane::place_key(lane), take_place).await?;
        let key = format!("{}{place:020}", Lane::queue_prefix(lane));
        self.mark_waiting(lane, id).await?;
        let stored = StoredStart::new(id.clone(), start);
        if !self.library().entries.put(&key, 0, &stored).await? {
            return Err(FlowsError::Busy("its place in the queue was taken; try again".into()));
        }
        Ok(id.clone())
    }

    /// Changes one of a lane's entries, on top of what any other process has written.
    async fn change<T: Default + Serialize + DeserializeOwned + Sync, R>(
        &self,
        lane: &str,
        key: &str,
        change: impl Fn(&mut T, Timestamp) -> R,
    ) -> Result<R, FlowsError> {
        let (library, _lock) = (self.library(), self.cache.key_locks.lock(key).await);
        loop {
            let Versioned { version, mut data } = library.entries.get_or_default(key).await?;
            let now = library.now();
            if version == 0 {
                // A crash must leave no lane that a pass would never find.
                let reminder = Reminder::new(Topic::Turns, lane).due_at(now.after(NEW_LANE_PAUSE));
                library.runs.remind(reminder).await?;
            }
            let result = change(&mut data, now);
            if library.entries.put(key, version, &data).await? {
                return Ok(result);
            }
        }
    }
}

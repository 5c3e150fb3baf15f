//! A bound on the runs that wait in the lanes of one flow.
//!
//! Each has a mark, an entry with no content, so that counting them reads no item. A mark that a
//! crash has left behind goes with its lane.

use super::dispatcher::{Dispatcher, Room};
use super::lane::Lane;
use super::start::Start;
use crate::base::FlowsError;
use flowgraph::trigger::On;
use std::future::ready;
use std::time::{Duration, Instant};

/// A source can wait with no loss, so it fills only this part, and leaves the rest to webhooks.
const PART_FOR_SOURCES: usize = 10;
/// A process counts again when it has filled this part of the room that it found. So several
/// together hardly pass the bound.
const PART_BETWEEN_COUNTS: usize = 16;
/// A full backlog is counted again after this many times as long as its count took.
const PAUSE_IN_COUNTS: u32 = 10;
/// What a count has found holds no longer than this.
const FRESH: Duration = Duration::from_secs(10);

impl Dispatcher {
    /// `None` for a start that no one would send again: an event, an alert, or a delivery of GitHub
    /// or Slack.
    fn most_waiting(&self, start: &Start<'_>) -> Option<usize> {
        let most = self.runner.max_waiting;
        match start.trigger.on() {
            On::Source => Some(most.div_ceil(PART_FOR_SOURCES)),
            On::Webhook if !start.may_queue => Some(most),
            _ => None,
        }
    }

    /// Refuses a start that would add a run to a full backlog.
    pub(super) async fn check_backlog(
        &self,
        lane: &str,
        start: &Start<'_>,
    ) -> Result<(), FlowsError> {
        let Some(most) = self.most_waiting(start) else { return Ok(()) };
        let is_debounced = start.trigger.control().is_some_and(|it| it.debounce().is_some());
        if is_debounced {
            let lane = self.library().entries.get::<Lane>(lane).await?;
            if lane.is_some_and(|lane| lane.data.burst.is_some()) {
                return Ok(());
            }
        }
        if self.take_room(Lane::marks_of_flow(start.flow), most).await? {
            return Ok(());
        }
        Err(FlowsError::Busy(format!(
            "{most} runs of the flow wait for their turn; try again later"
        )))
    }

    async fn take_room(&self, marks: String, most: usize) -> Result<bool, FlowsError> {
        let _lock = self.cache.key_locks.lock(&marks).await;
        let key = (marks, most);
        let known = self.cache.rooms.lock().await.remove(&key);
        let mut room = match known.filter(|room| Instant::now() < room.until) {
            Some(room) => room,
            None => self.count_room(&key.0, most).await?,
        };
        let has_room = room.starts > 0;
        room.starts = room.starts.saturating_sub(1);
        let mut rooms = self.cache.rooms.lock().await;
        rooms.retain(|_, room| Instant::now() < room.until);
        if room.starts > 0 || !has_room {
            rooms.insert(key, room);
        }
        Ok(has_room)
    }

    async fn count_room(&self, marks: &str, most: usize) -> Result<Room, FlowsError> {
        let began = Instant::now();
        let waiting = self.library().entries.store.entries(marks, "", most).await?.len();
        let starts = most.saturating_sub(waiting).div_ceil(PART_BETWEEN_COUNTS);
        let span = if starts == 0 { FRESH.min(began.elapsed() * PAUSE_IN_COUNTS) } else { FRESH };
        Ok(Room { starts, until: Instant::now() + span })
    }

    pub(super) async fn mark_waiting(&self, lane: &str, run: &str) -> Result<(), FlowsError> {
        self.library().entries.put(&Lane::mark_key(lane, run), 0, &()).await.map(drop)
    }

    /// A mark is written only once, so it has the first version.
    pub(super) async fn unmark(&self, lane: &str, run: &str) -> Result<(), FlowsError> {
        self.library().entries.store.delete_entry(&Lane::mark_key(lane, run), 1).await?;
        Ok(())
    }

    pub(super) async fn unmark_all(&self, lane: &str) -> Result<(), FlowsError> {
        self.library().entries.sweep(&Lane::mark_key(lane, ""), |_| ready(Ok(true))).await.map(drop)
    }
}

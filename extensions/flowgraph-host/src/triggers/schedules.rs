//! Firing schedules. The run is stored first and the cursor after it, so a time fires exactly once.

use super::REST;
use super::start::Start;
use crate::entries::absent;
use crate::policy::FlowMetadata;
use crate::{Flows, FlowsError};
use flowgraph::trigger::{Missed, On, Overlap, Trigger};
use flowgraph::{Text, Timestamp, Value, value};
use flowgraph_store::SavedFlow;
use serde::{Deserialize, Serialize};
use std::time::{Duration, Instant};

/// A time that is met later than this has been missed.
const GRACE: Duration = Duration::from_secs(60);
/// The most missed times that are made up for.
const MOST: usize = 100;

/// How far a schedule has got.
#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    time: Timestamp,
    run: Option<Text>,
    /// Whether the next time is waiting for that run, and so is not missed.
    held: bool,
}

/// What this process knows of a schedule.
#[derive(Default)]
pub(super) struct ScheduleState {
    time: Timestamp,
    failed: Option<Instant>,
}

impl Flows {
    pub(super) async fn fire_schedules(&self) -> Result<(), FlowsError> {
        let mut all = self.served.schedules.lock().await;
        for enabled in self.enabled().await?.iter() {
            for trigger in enabled.triggers.iter().filter(|it| it.on() == On::Schedule) {
                let flow = &enabled.flow;
                let seen = all.entry((flow.id.clone(), trigger.id().into())).or_default();
                let armed = FlowMetadata::of(flow).armed.unwrap_or(flow.updated);
                let rests = seen.failed.is_some_and(|at| at.elapsed() < REST);
                if rests || trigger.times(seen.time.max(armed), self.now(), 1).is_empty() {
                    continue;
                }
                match self.fire(flow, trigger, armed).await {
                    Ok(time) => seen.time = time,
                    Err(FlowsError::Busy(_)) => {}
                    Err(error) => {
                        tracing::warn!(
                            flow = flow.id.as_str(),
                            "its schedule cannot start a run: {error}"
                        );
                        seen.failed = Some(Instant::now());
                    }
                }
            }
        }
        Ok(())
    }

    /// Gives the last time that is settled.
    async fn fire(
        &self,
        flow: &SavedFlow,
        trigger: &Trigger,
        armed: Timestamp,
    ) -> Result<Timestamp, FlowsError> {
        let (key, now) = (format!("schedule/{}/{}", flow.id, trigger.id()), self.now());
        let kept = self.get::<Cursor>(&key).await?;
        let (mut version, mut cursor) = kept.map(|it| (it.version, it.data)).unwrap_or_default();
        let most = if trigger.missed() == Missed::All { MOST } else { 1 };
        let times = trigger.times(cursor.time.max(armed), now, most);
        for &time in &times {
            let more = times.last() != Some(&time);
            let is_late = now.since(time) > GRACE;
            let overlaps = match cursor.run.as_ref().filter(|_| trigger.overlap() != Overlap::Allow)
            {
                Some(run) => self
                    .store
                    .run(run)
                    .await
                    .map(Some)
                    .or_else(absent)?
                    .is_some_and(|it| !it.status.has_ended()),
                None => false,
            };
            if overlaps
                && (trigger.overlap() == Overlap::Queue
                    || most > 1 && (is_late || more || cursor.held))
            {
                if !std::mem::replace(&mut cursor.held, true) {
                    self.put(&key, version, &cursor).await?;
                }
                break;
            } else if overlaps {
                tracing::warn!(
                    flow = flow.id.as_str(),
                    "{time} is skipped, since the last run has not ended"
                );
            } else if !is_late || cursor.held || trigger.missed() != Missed::Skip {
                let (item, cause) =
                    (value!({"scheduled_at": time.to_string()}), Some(value!(time)));
                let start = Start {
                    flow,
                    bundle: None,
                    trigger: trigger.id(),
                    cause,
                    item,
                    request: Value::Null,
                    watch: false,
                };
                cursor.run = Some(self.start_once(start).await?.run);
            }
            (cursor.time, cursor.held) = (time, more);
            if !self.put(&key, version, &cursor).await? {
                break;
            }
            version += 1;
        }
        Ok(cursor.time)
    }
}

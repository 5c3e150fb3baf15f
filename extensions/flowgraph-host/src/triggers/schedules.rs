//! Firing schedules. The run is stored first and the cursor after it, so a time fires exactly once.

use super::dispatcher::{Cache, Dispatcher, EnabledFlow, ScheduleState};
use super::start::Start;
use crate::base::{FlowsError, Versioned, optional};
use crate::flows::FlowMetadata;
use crate::runs::{RETRY_AFTER, RETRY_AFTER_OUTAGE, ScheduleCursor};
use flowgraph::capability::RequestKind;
use flowgraph::trigger::{Missed, On, Overlap, Trigger};
use flowgraph::{Timestamp, value};
use flowgraph_store::{Paging, RunSummary, SavedFlow};
use std::time::{Duration, Instant};

/// A time that is met later than this has been missed.
const GRACE: Duration = Duration::from_secs(60);
/// The most missed times that are made up for.
const MOST: usize = 100;

/// Each schedule, with the time from which it counts.
pub(super) fn schedules(
    flows: &[EnabledFlow],
) -> impl Iterator<Item = (&SavedFlow, &Trigger, Timestamp)> {
    flows.iter().flat_map(|EnabledFlow { flow, triggers }| {
        let armed = move || FlowMetadata::of(flow).armed.unwrap_or(flow.updated);
        triggers.iter().filter(|it| it.on() == On::Schedule).map(move |it| (flow, it, armed()))
    })
}

impl ScheduleState {
    fn is_due(&self, trigger: &Trigger, armed: Timestamp, now: Timestamp) -> bool {
        let has_just_failed = self.paused_until.is_some_and(|end| Instant::now() < end);
        !has_just_failed && !trigger.times(self.settled.max(armed), now, 1).is_empty()
    }
}

impl Cache {
    /// It asks no store.
    pub(super) async fn has_due_schedule(&self, flows: &[EnabledFlow], now: Timestamp) -> bool {
        let mut all = self.schedules.lock().await;
        schedules(flows).any(|(flow, trigger, armed)| {
            let state = all.entry((flow.id.clone(), trigger.id().into())).or_default();
            state.is_due(trigger, armed, now)
        })
    }
}

impl Dispatcher {
    pub(super) async fn fire_schedules(&self) -> Result<(), FlowsError> {
        let mut all = self.cache.schedules.lock().await;
        let enabled = self.enabled().await?;
        for (flow, trigger, armed) in Vec::from_iter(schedules(&enabled)) {
            let state = all.entry((flow.id.clone(), trigger.id().into())).or_default();
            if !state.is_due(trigger, armed, self.library().now())
                || self.is_held_as_before(state, trigger).await?
                || !self.is_still_enabled(flow).await?
            {
                continue;
            }
            match self.fire(flow, trigger, armed, state).await {
                Ok(time) => state.settled = time,
                Err(FlowsError::Busy(_)) => {}
                Err(error) => {
                    let flow = flow.id.as_str();
                    tracing::warn!(flow, "its schedule cannot start a run: {error}");
                    let pause =
                        if error.is_store_outage() { RETRY_AFTER_OUTAGE } else { RETRY_AFTER };
                    state.paused_until = Some(Instant::now() + pause);
                }
            }
        }
        Ok(())
    }

    /// Whether the run that the next time waits for has not moved since the last pass.
    async fn is_held_as_before(
        &self,
        state: &mut ScheduleState,
        trigger: &Trigger,
    ) -> Result<bool, FlowsError> {
        let Some((run, records)) = &state.held_by else { return Ok(false) };
        let holder = self.overlapping(trigger, run).await?;
        let is_same = holder.is_some_and(|holder| holder.records == *records);
        state.held_by.take_if(|_| !is_same);
        Ok(is_same)
    }

    /// Gives the last time that is settled.
    async fn fire(
        &self,
        flow: &SavedFlow,
        trigger: &Trigger,
        armed: Timestamp,
        state: &mut ScheduleState,
    ) -> Result<Timestamp, FlowsError> {
        let entries = &self.library().entries;
        let key = ScheduleCursor::key(&flow.id, trigger.id());
        let now = self.library().now();
        let Versioned { mut version, data: mut cursor } =
            entries.get_or_default::<ScheduleCursor>(&key).await?;
        let makes_up_all = trigger.missed() == Missed::All;
        let times = trigger.times(cursor.time.max(armed), now, if makes_up_all { MOST } else { 1 });
        for &time in &times {
            let has_more = times.last() != Some(&time);
            let is_late = now.since(time) > GRACE;
            let item = value!({"scheduled_at": time.to_string()});
            let start = Start::unattended(flow, trigger, value!(time), item);
            let run = self.run_id_of(&start);
            let holder = match &cursor.run {
                Some(last) if *last != run => self.overlapping(trigger, last).await?,
                _ => None,
            };
            if let Some(holder) = holder {
                let is_catching_up = makes_up_all && (is_late || has_more || cursor.held);
                let is_put_off = trigger.overlap() == Overlap::Queue || is_catching_up;
                self.log_hold(time, is_put_off, &holder).await?;
                if is_put_off {
                    if !cursor.held {
                        cursor.held = true;
                        entries.put(&key, version, &cursor).await?;
                    }
                    state.held_by = Some((holder.id, holder.records));
                    break;
                }
            } else if !is_late || cursor.held || trigger.missed() != Missed::Skip {
                // The run is named first, so that it is known to hold the schedule up from its start.
                let is_named = cursor.run.replace(run.clone()).as_ref() == Some(&run);
                if !is_named && trigger.overlap() != Overlap::Allow {
                    if !entries.put(&key, version, &cursor).await? {
                        break;
                    }
                    version += 1;
                }
                self.start_as(run, start).await?;
            }
            cursor.time = time;
            cursor.held = has_more;
            if !entries.put(&key, version, &cursor).await? {
                break;
            }
            version += 1;
        }
        Ok(cursor.time)
    }

    /// The schedule's last run, if that has not ended and only one is allowed at a time.
    async fn overlapping(
        &self,
        trigger: &Trigger,
        last: &str,
    ) -> Result<Option<RunSummary>, FlowsError> {
        if trigger.overlap() == Overlap::Allow {
            return Ok(None);
        }
        Ok(optional(self.library().runs.run(last).await)?.filter(|run| !run.status.has_ended()))
    }

    /// A time that is only put off is worth a line if a person is needed. The line has no message of
    /// a request, since that can hold the run's data.
    async fn log_hold(
        &self,
        time: Timestamp,
        is_put_off: bool,
        holder: &RunSummary,
    ) -> Result<(), FlowsError> {
        let (flow, run) = (holder.flow.as_str(), holder.id.as_str());
        let open = self.library().runs.open_requests_page(Some(run), &Paging::first(100)).await?;
        let mut requests = open.items.iter().map(|open| &open.request);
        let fate = if is_put_off { "put off" } else { "skipped" };
        let needs_no_person = [RequestKind::Timer, RequestKind::Event, RequestKind::Completion];
        match requests.find(|it| !needs_no_person.contains(&it.kind())) {
            Some(open) => tracing::warn!(
                flow,
                run,
                request = open.id(),
                "type" = open.kind().as_str(),
                "{time} is {fate}: the schedule is held up until a person answers its last run"
            ),
            None if is_put_off => {}
            None => {
                tracing::warn!(flow, run, "{time} is skipped, since the last run has not ended")
            }
        }
        Ok(())
    }
}

//! When a run continues as new. No activity can be taken along, so the run first lets them finish.

use super::FlowRun;
use crate::codec::INLINE;
use crate::wire::LARGEST;
use flowgraph::Timestamp;
use std::time::Duration;

/// A server ends a workflow at 51,200 events, 50 MB, 2,000 updates or 10,000 signals.
const EVENTS_AT_MOST: u32 = 40_000;
const BYTES: (usize, usize) = (10 << 20, 36 << 20);
const RECEIVED: (u32, u32) = (500, 1_800);
/// How long new calls are held back for a slow one, while there is room to try again later.
const PATIENCE: Duration = Duration::from_secs(5);

/// How many activities may be pending, so that the history has room for the largest result of each.
pub(super) fn room(run: &FlowRun) -> usize {
    let largest = if run.settings.by_reference { INLINE } else { LARGEST };
    ((45usize << 20).saturating_sub(run.weight) / largest).clamp(1, run.settings.pending.max(1))
}

#[derive(Default)]
pub(super) struct Renewal {
    /// Since when no task has been started.
    draining: Option<Timestamp>,
    /// How long the history has to be for another try.
    not_before: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    None,
    /// It is time, but not worth a wait past this.
    Soon(Timestamp),
    Now,
}

impl Renewal {
    pub(super) fn need(&mut self, run: &FlowRun, events: u32, now: Timestamp) -> Need {
        // A server allows five times as many signals as updates.
        let received = run.received.saturating_add(run.waits.signals / 4);
        if events >= EVENTS_AT_MOST || run.weight >= BYTES.1 || received >= RECEIVED.1 {
            return Need::Now;
        }
        let long = events >= run.settings.events || run.weight >= BYTES.0 || received >= RECEIVED.0;
        if !long || events < self.not_before {
            return Need::None;
        }
        let until = self.draining.get_or_insert(now).after(PATIENCE);
        if now < until {
            return Need::Soon(until);
        }
        self.put_off(events.saturating_add(run.settings.events / 4));
        Need::None
    }

    /// Whether the server is about to end the workflow.
    pub(super) fn is_hopeless(&self, events: u32) -> bool {
        events >= EVENTS_AT_MOST + 9_000
    }

    /// False once the journal has been found too large.
    pub(super) fn is_possible(&self) -> bool {
        self.not_before != u32::MAX
    }

    pub(super) fn put_off(&mut self, not_before: u32) {
        *self = Self { draining: None, not_before };
    }
}

//! The deadline of a run. That of a sub-flow is the timeout of the node that runs it.

use crate::machine::{End, Machine};
use crate::plan::Plan;
use flowgraph::{Failure, Timestamp};
use std::time::Duration;

pub(super) fn time_allowed(plan: &Plan) -> Option<Duration> {
    plan.settings.as_ref()?.deadline
}

impl Machine {
    /// When its time is up, if it has a deadline and has not ended.
    #[inline]
    pub fn deadline(&self) -> Option<Timestamp> {
        let allowed = time_allowed(self.flow.root())
            .filter(|_| self.state.end.is_none() && !self.is_undoing())?;
        Some(self.state.since.after(allowed))
    }

    /// Fails the run if its time is up at `now`. Like a cancel, this can come at any point of its work.
    pub fn heed_deadline(&mut self, now: Timestamp) {
        if self.deadline().is_some_and(|deadline| deadline <= now) {
            let allowed = time_allowed(self.flow.root()).unwrap_or_default();
            let message = format!(
                "the run has not ended within its deadline of {allowed:?}; resume it to give it as long again"
            );
            self.impose_at(now, End::abandoned(&Failure::new("deadline_exceeded", message)));
        }
    }

    /// Gives the run all its time again.
    pub fn restart_deadline(&mut self, now: Timestamp) {
        self.state.since = now;
    }
}

//! The calls whose workers wait for a slot.
//!
//! | A call is | When | Its timeout | If its worker is lost |
//! |---|---|---|---|
//! | `Out` | Its activity has been started | runs | it may have gone out |
//! | `Waiting` | The worker has signalled that it waits | stands | it is handed out again |
//! | `Begun` | The worker has signalled that it begins | runs anew | it may have gone out |
//!
//! A worker that has signalled a wait makes the call only after the server has taken the second signal,
//! and has then said that the activity is still pending. So that signal comes before the activity's
//! end in the history, and the SDK runs its handler before the workflow sees that end.

use flowgraph::Timestamp;
use flowgraph_exec::remote::Stepper;
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Out,
    Waiting,
    Begun,
}

#[derive(Default)]
pub(super) struct Waits {
    /// By the number of the activity, its task. A task that is handed out again gets another
    /// number, so a late signal of its last worker does nothing.
    calls: BTreeMap<u64, (u64, Stage)>,
    last_number: u64,
    pub(super) signals: u32,
    /// Whether a timeout has been restarted since this was last taken.
    pub(super) has_read_time: bool,
}

impl Waits {
    /// Gives the number of a new activity for this task.
    pub(super) fn add(&mut self, task: u64) -> u64 {
        self.last_number += 1;
        self.calls.insert(self.last_number, (task, Stage::Out));
        self.last_number
    }

    /// Takes in a worker's signal. The two may come in either order, and more than once.
    pub(super) fn note(
        &mut self,
        stepper: &mut Stepper,
        number: u64,
        begins: bool,
        now: Timestamp,
    ) {
        self.signals = self.signals.saturating_add(1);
        let Some((task, stage)) = self.calls.get_mut(&number) else { return };
        match (*stage, begins) {
            (Stage::Out, false) => {
                *stage = Stage::Waiting;
                stepper.stop_timeout(*task);
            }
            (Stage::Out | Stage::Waiting, true) => {
                *stage = Stage::Begun;
                stepper.restart_timeout(*task, now);
                self.has_read_time = true;
            }
            _ => {}
        }
    }

    /// Forgets an activity that has ended, and tells whether its call is known never to have begun.
    pub(super) fn end(&mut self, stepper: &mut Stepper, number: u64, now: Timestamp) -> bool {
        let Some((task, Stage::Waiting)) = self.calls.remove(&number) else { return false };
        stepper.restart_timeout(task, now);
        self.has_read_time = true;
        true
    }

    /// Forgets an activity that is no longer wanted.
    pub(super) fn forget(&mut self, number: u64) {
        self.calls.remove(&number);
    }
}

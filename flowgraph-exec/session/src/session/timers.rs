//! What is due when.

use flowgraph::Timestamp;
use flowgraph_machine::machine::{Input, Ticket};
use std::collections::{BTreeMap, BTreeSet};

/// The time, then the order of entry.
pub(super) type TimerKey = (Timestamp, u64);

#[derive(Default)]
pub(super) struct Timers {
    inputs: BTreeMap<TimerKey, Input>,
    entered: u64,
    /// Those that are worth waiting for even if nothing else goes on. A time limit is not.
    keep_alive: BTreeSet<TimerKey>,
}

impl Timers {
    pub(super) fn add(&mut self, at: Timestamp, input: Input, keeps_alive: bool) -> TimerKey {
        self.entered += 1;
        let key = (at, self.entered);
        if keeps_alive {
            self.keep_alive.insert(key);
        }
        self.inputs.insert(key, input);
        key
    }

    pub(super) fn remove(&mut self, key: TimerKey) -> Option<Input> {
        self.keep_alive.remove(&key);
        self.inputs.remove(&key)
    }

    pub(super) fn replace(&mut self, key: TimerKey, input: Input) {
        self.inputs.entry(key).and_modify(|old| *old = input);
    }

    pub(super) fn keep_only_limits(&mut self) {
        for key in std::mem::take(&mut self.keep_alive) {
            self.inputs.remove(&key);
        }
    }

    #[inline]
    pub(super) fn first(&self) -> Option<TimerKey> {
        self.inputs.keys().next().copied()
    }

    pub(super) fn first_ticket(&self) -> Option<(Timestamp, Ticket)> {
        let ((at, _), input) = self.inputs.first_key_value()?;
        Some((*at, input.ticket()?))
    }

    #[inline]
    pub(super) fn first_keeping_alive(&self) -> Option<Timestamp> {
        self.keep_alive.first().map(|(at, _)| *at)
    }
}

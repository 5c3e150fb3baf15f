//! What is due when.

use crate::machine::Input;
use flowgraph::Timestamp;
use std::collections::BTreeMap;

/// The time, then the order of entry.
pub(super) type Entry = (Timestamp, u64);

#[derive(Default)]
pub(super) struct Agenda {
    /// Each input with whether it is worth waiting for even if nothing else goes on.
    entries: BTreeMap<Entry, (Input, bool)>,
    entered: u64,
    compelling: usize,
}

impl Agenda {
    pub(super) fn add(&mut self, at: Timestamp, input: Input, compelling: bool) -> Entry {
        self.entered += 1;
        self.compelling += usize::from(compelling);
        self.entries.insert((at, self.entered), (input, compelling));
        (at, self.entered)
    }

    pub(super) fn remove(&mut self, entry: Entry) -> Option<Input> {
        let (input, compelling) = self.entries.remove(&entry)?;
        self.compelling -= usize::from(compelling);
        Some(input)
    }

    pub(super) fn first(&self) -> Option<Entry> {
        self.entries.keys().next().copied()
    }

    pub(super) fn is_compelling(&self) -> bool {
        self.compelling > 0
    }
}

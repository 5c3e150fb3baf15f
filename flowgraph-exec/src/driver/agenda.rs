//! What is due when.

use crate::machine::Input;
use flowgraph::Timestamp;
use std::collections::{BTreeMap, BTreeSet};

/// The time, then the order of entry.
pub(crate) type Entry = (Timestamp, u64);

#[derive(Default)]
pub(crate) struct Agenda {
    entries: BTreeMap<Entry, Input>,
    entered: u64,
    /// The entries that are worth waiting for even if nothing else goes on.
    compelling: BTreeSet<Entry>,
}

impl Agenda {
    pub(crate) fn add(&mut self, at: Timestamp, input: Input, compelling: bool) -> Entry {
        self.entered += 1;
        self.compelling.extend(compelling.then_some((at, self.entered)));
        self.entries.insert((at, self.entered), input);
        (at, self.entered)
    }

    pub(crate) fn remove(&mut self, entry: Entry) -> Option<Input> {
        self.compelling.remove(&entry);
        self.entries.remove(&entry)
    }

    pub(crate) fn replace(&mut self, entry: Entry, input: Input) {
        self.entries.entry(entry).and_modify(|old| *old = input);
    }

    pub(crate) fn drop_compelling(&mut self) {
        std::mem::take(&mut self.compelling)
            .iter()
            .for_each(|entry| _ = self.entries.remove(entry));
    }

    pub(crate) fn first(&self) -> Option<Entry> {
        self.entries.keys().next().copied()
    }

    pub(crate) fn next_compelling(&self) -> Option<Timestamp> {
        self.compelling.first().map(|(at, _)| *at)
    }
}

//! The back end that keeps everything in memory.

mod blobs;
mod claims;
mod documents;
mod reminders;
mod runs;
mod upkeep;

use crate::backend::{Announcement, Content, Name, Shelf};
use flowgraph::{Scope, Text, Timestamp};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

#[derive(Clone, Default)]
pub(crate) struct InMemory(Arc<Mutex<Scopes>>);

#[derive(Default)]
struct Scopes {
    /// None of them is empty.
    tables: BTreeMap<Scope, Tables>,
    /// Numbers leases, requests, answers, letters, reminders and announcements.
    counter: u64,
}

/// All that one scope has.
#[derive(Default)]
struct Tables {
    runs: HashMap<Text, runs::Run>,
    /// The runs that will be able to go on, by when.
    agenda: BTreeSet<(Timestamp, Text)>,
    reminders: reminders::ReminderTable,
    leases: HashMap<Text, runs::Held>,
    /// By flow and name.
    graphs: HashMap<(Text, Name), Vec<u8>>,
    documents: BTreeMap<(Shelf, Vec<u8>), Content>,
    announcements: BTreeMap<u64, Announcement>,
    claims: HashMap<Name, claims::Claim>,
    blobs: HashMap<Name, blobs::StoredBlob>,
    /// By run, the blobs that were put for it.
    blobs_for_runs: HashMap<Text, HashSet<Name>>,
}

impl Tables {
    fn has_data(&self) -> bool {
        !(self.runs.is_empty()
            && self.reminders.is_empty()
            && self.documents.is_empty()
            && self.announcements.is_empty()
            && self.claims.is_empty()
            && self.blobs.is_empty())
    }
}

impl InMemory {
    /// A panic elsewhere cannot leave the tables half changed.
    fn lock(&self) -> MutexGuard<'_, Scopes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Does some work on the tables of a scope, and on the counter.
    fn with<T>(&self, scope: &Scope, work: impl FnOnce(&mut Tables, &mut u64) -> T) -> T {
        let Scopes { tables: all, counter } = &mut *self.lock();
        let tables = all.entry(scope.clone()).or_default();
        let result = work(tables, counter);
        if !tables.has_data() && tables.leases.is_empty() {
            all.remove(scope);
        }
        result
    }

    fn scopes_where(&self, holds: impl Fn(&Tables) -> bool) -> Vec<Scope> {
        let scopes = self.lock();
        scopes.tables.iter().filter(|(_, it)| holds(it)).map(|(scope, _)| scope.clone()).collect()
    }
}

impl std::fmt::Debug for InMemory {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("InMemory").finish_non_exhaustive()
    }
}

//! The back end that keeps everything in memory.

mod capabilities;
mod drafts;
mod entries;
mod flows;
mod runs;

use crate::{Draft, Entry};
use flowgraph::Text;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A store that lasts as long as the process. Clones share it.
#[derive(Clone)]
pub struct MemoryStore {
    tables: Arc<Mutex<Tables>>,
    revisions: usize,
}

#[derive(Default)]
struct Tables {
    runs: runs::Runs,
    flows: flows::Flows,
    drafts: BTreeMap<Text, Draft>,
    entries: BTreeMap<Text, Entry>,
    kept: capabilities::Kept,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self { tables: Arc::default(), revisions: crate::flow::REVISIONS }
    }

    /// Keeps so many revisions of each flow, at least 1, in place of 20.
    #[must_use]
    pub fn with_revisions(self, count: usize) -> Self {
        Self { revisions: count.max(1), ..self }
    }

    /// A panic elsewhere cannot leave the tables half changed.
    fn lock(&self) -> MutexGuard<'_, Tables> {
        self.tables.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

//! What the stored runs of an engine and of its clones have in common.

use super::warm::WarmRuns;
use crate::run::handle::lock;
use flowgraph::{Scope, Text};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) type RunKey = (Scope, Text);

#[derive(Default)]
pub(crate) struct Commons {
    /// By run: how many of its calls wait for the store to work again.
    outages: Mutex<HashMap<RunKey, usize>>,
    has_trial: AtomicBool,
    inbox_readers: AtomicU32,
    pub(super) warm: Mutex<WarmRuns>,
    /// Held by who has all of a large journal in memory only to read it.
    pub(crate) large_journal: futures::lock::Mutex<()>,
    /// Held by who replays a run to find the call that a completion is for.
    pub(crate) completing: futures::lock::Mutex<()>,
}

impl Commons {
    pub(crate) fn has_outage(&self) -> bool {
        !lock(&self.outages).is_empty()
    }

    /// Whether this process has results of the run that the store lacks. Its lease may have expired.
    pub(crate) fn is_waiting_for_store(&self, scope: &Scope, run: &str) -> bool {
        lock(&self.outages).contains_key(&(scope.clone(), run.into()))
    }
}

/// While it lives, its run counts as waiting for the store.
pub(super) struct Outage(Arc<Commons>, RunKey);

impl Outage {
    pub(super) fn new(commons: Arc<Commons>, run: RunKey) -> Self {
        *lock(&commons.outages).entry(run.clone()).or_default() += 1;
        Self(commons, run)
    }
}

impl Drop for Outage {
    fn drop(&mut self) {
        let mut outages = lock(&self.0.outages);
        if let Some(calls) = outages.remove(&self.1).filter(|calls| *calls > 1) {
            outages.insert(self.1.clone(), calls - 1);
        }
    }
}

/// The right to resume a run that may be killing its processes. There is one at a time, so that
/// the next crash counts against the right run.
pub(super) struct Trial(Arc<Commons>);

impl Trial {
    pub(super) fn begin(commons: &Arc<Commons>) -> Option<Self> {
        (!commons.has_trial.swap(true, Ordering::Relaxed)).then(|| Self(commons.clone()))
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.0.has_trial.store(false, Ordering::Relaxed);
    }
}

/// A run that lasts, and so looks for answers and cancels from elsewhere. That also renews its lease.
pub(super) struct InboxReader(Arc<Commons>);

impl InboxReader {
    pub(super) const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
    /// Well within a lease.
    const LONGEST_PAUSE: Duration = Duration::from_secs(8);
    /// All readers together read once in this time, so that many do not crowd out the commits.
    const PAUSE_OF_ALL: Duration = Duration::from_millis(5);

    pub(super) fn new(commons: Arc<Commons>) -> Self {
        commons.inbox_readers.fetch_add(1, Ordering::Relaxed);
        Self(commons)
    }

    pub(super) fn pause(&self) -> Duration {
        let readers = self.0.inbox_readers.load(Ordering::Relaxed);
        (Self::PAUSE_OF_ALL * readers).clamp(Self::SHORTEST_PAUSE, Self::LONGEST_PAUSE)
    }
}

impl Drop for InboxReader {
    fn drop(&mut self) {
        self.0.inbox_readers.fetch_sub(1, Ordering::Relaxed);
    }
}

//! The list of the runs that this process drives.

use super::activity::{Activity, Counts, FlowActivity};
use flowgraph::{Scope, Text};
use flowgraph_exec::{Outcome, RunHandle};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Shared, join_all, select};
use futures_timer::Delay;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    runs: HashMap<(Scope, Text), DrivenRun>,
    launches: u64,
    suspended: bool,
    /// Runs that have been admitted and are not launched yet.
    reserved: usize,
    counts: Counts,
}

impl Table {
    fn taken(&self) -> usize {
        self.runs.len() + self.reserved
    }
}

#[derive(Clone)]
struct DrivenRun {
    launch: u64,
    handle: RunHandle,
    /// Ready once its registration is dropped.
    stopped: Shared<oneshot::Receiver<()>>,
}

impl DrivenRun {
    async fn cancel(self) {
        self.handle.cancel();
        select(self.stopped, Delay::new(Duration::from_secs(1))).await;
    }
}

/// A place among the runs in flight, for a run that is about to be launched.
pub(crate) struct Reservation(InFlight);

impl Drop for Reservation {
    fn drop(&mut self) {
        self.0.lock().reserved -= 1;
    }
}

/// Lists a run for as long as it is driven.
pub(super) struct Registration {
    in_flight: InFlight,
    run: (Scope, Text),
    launch: u64,
    _stopping: oneshot::Sender<()>,
}

impl Registration {
    pub(super) fn count(&self, flow: &str, outcome: &Outcome) {
        self.in_flight.count(&self.run.0, flow, outcome);
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let runs = &mut self.in_flight.lock().runs;
        // The run may have been launched again since it gave its lease up.
        if runs.get(&self.run).is_some_and(|driven| driven.launch == self.launch) {
            runs.remove(&self.run);
        }
    }
}

impl InFlight {
    /// A panic elsewhere cannot leave the table half changed.
    fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn activity(&self) -> Activity {
        let table = self.lock();
        Activity { in_flight: table.runs.len(), outcomes: table.counts.outcomes.clone() }
    }

    pub(super) fn flow_activity(&self, scope: &Scope) -> BTreeMap<Text, FlowActivity> {
        self.lock().counts.of_scope(scope)
    }

    pub(super) fn count(&self, scope: &Scope, flow: &str, outcome: &Outcome) {
        self.lock().counts.add(scope, flow, outcome);
    }

    pub(super) fn forget_counts(&self, scope: &Scope) {
        self.lock().counts.forget(scope);
    }

    pub(super) fn is_suspended(&self) -> bool {
        self.lock().suspended
    }

    /// How many places are taken.
    pub(super) fn taken(&self) -> usize {
        self.lock().taken()
    }

    /// `None` if the `most` places are all taken.
    pub(super) fn reserve(&self, most: usize) -> Option<Reservation> {
        let mut table = self.lock();
        if table.taken() >= most {
            return None;
        }
        table.reserved += 1;
        Some(Reservation(self.clone()))
    }

    pub(super) fn register(&self, scope: &Scope, handle: RunHandle) -> Registration {
        let mut table = self.lock();
        if table.suspended {
            handle.suspend();
        }
        table.launches += 1;
        let launch = table.launches;
        let run = (scope.clone(), Text::from(handle.run_id()));
        let (stopping, stopped) = oneshot::channel();
        table.runs.insert(run.clone(), DrivenRun { launch, handle, stopped: stopped.shared() });
        Registration { in_flight: self.clone(), run, launch, _stopping: stopping }
    }

    /// Tells whether the run is driven here, and then gives it a moment to end.
    pub(super) async fn cancel(&self, scope: &Scope, run: &str) -> bool {
        let key = (scope.clone(), run.into());
        let Some(driven) = self.lock().runs.get(&key).cloned() else { return false };
        driven.cancel().await;
        true
    }

    pub(super) async fn cancel_all(&self, scope: &Scope) {
        let of_scope = |((own, _), driven): (&(Scope, Text), &DrivenRun)| {
            (own == scope).then(|| driven.clone().cancel())
        };
        let all: Vec<_> = self.lock().runs.iter().filter_map(of_scope).collect();
        join_all(all).await;
    }

    pub(super) async fn suspend(&self) {
        self.lock().suspended = true;
        loop {
            let all: Vec<_> = self.lock().runs.values().cloned().collect();
            if all.is_empty() {
                return;
            }
            for driven in &all {
                driven.handle.suspend();
            }
            join_all(all.into_iter().map(|driven| driven.stopped)).await;
        }
    }
}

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

/// So many runs stay in memory for a short wait, which is quicker than to be resumed. Each costs a
/// look at the store now and then, so further ones wait there.
const MOST_WAITING: usize = 8;

type RunKey = (Scope, Text);

/// Whoever wants a run's outcome holds this. The run then gives none in the middle of a short wait.
pub(super) struct Awaiter {
    in_flight: InFlight,
    run: RunKey,
    launch: u64,
}

/// The run may have begun its wait before this is dropped.
impl Drop for Awaiter {
    fn drop(&mut self) {
        let mut table = self.in_flight.lock();
        if let Some(driven) = table.launched(&self.run, self.launch) {
            driven.is_awaited = false;
            table.rest_if_too_many(&self.run);
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<Table>>);

#[derive(Default)]
struct Table {
    runs: HashMap<RunKey, DrivenRun>,
    launches: u64,
    suspended: bool,
    /// Whether this process resumes the runs that are due.
    is_served: bool,
    /// How many of the runs only wait.
    waiting: usize,
    /// Runs that have been admitted and are not launched yet.
    reserved: usize,
    counts: Counts,
}

impl Table {
    fn taken(&self) -> usize {
        self.working() + self.reserved
    }

    fn working(&self) -> usize {
        self.runs.len() - self.waiting
    }

    fn remove(&mut self, run: &RunKey) {
        if self.runs.remove(run).is_some_and(|driven| driven.is_waiting) {
            self.waiting -= 1;
        }
    }

    /// The run may have been launched again since it gave its lease up.
    fn launched(&mut self, run: &RunKey, launch: u64) -> Option<&mut DrivenRun> {
        self.runs.get_mut(run).filter(|driven| driven.launch == launch)
    }

    fn set_waiting(&mut self, run: &RunKey, launch: u64, is_waiting: bool) {
        let Some(driven) = self.launched(run, launch).filter(|it| it.is_waiting != is_waiting)
        else {
            return;
        };
        driven.is_waiting = is_waiting;
        self.waiting = if is_waiting { self.waiting + 1 } else { self.waiting - 1 };
        self.rest_if_too_many(run);
    }

    fn rest_if_too_many(&self, run: &RunKey) {
        let Some(driven) = self.runs.get(run).filter(|it| it.is_waiting && !it.is_awaited) else {
            return;
        };
        if self.is_served && self.waiting > MOST_WAITING {
            driven.handle.rest_when_waiting();
        }
    }
}

#[derive(Clone)]
struct DrivenRun {
    launch: u64,
    handle: RunHandle,
    is_awaited: bool,
    is_waiting: bool,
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
    run: RunKey,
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
        let mut table = self.in_flight.lock();
        if table.launched(&self.run, self.launch).is_some() {
            table.remove(&self.run);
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
        Activity { in_flight: table.working(), outcomes: table.counts.outcomes.clone() }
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

    pub(super) fn note_served(&self) {
        self.lock().is_served = true;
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

    pub(super) fn register(&self, scope: &Scope, handle: RunHandle) -> (Registration, Awaiter) {
        let mut table = self.lock();
        if table.suspended {
            handle.suspend();
        }
        table.launches += 1;
        let launch = table.launches;
        let run = (scope.clone(), Text::from(handle.run_id()));
        let (stopping, stopped) = oneshot::channel();
        // The table holds the run's handle, so the handle must not hold the table.
        let (weak_table, key) = (Arc::downgrade(&self.0), run.clone());
        handle.on_waiting(move |is_waiting| {
            if let Some(table) = weak_table.upgrade() {
                Self(table).lock().set_waiting(&key, launch, is_waiting);
            }
        });
        let stopped = stopped.shared();
        table.remove(&run);
        table.runs.insert(
            run.clone(),
            DrivenRun { launch, handle, is_awaited: true, is_waiting: false, stopped },
        );
        let awaiter = Awaiter { in_flight: self.clone(), run: run.clone(), launch };
        (Registration { in_flight: self.clone(), run, launch, _stopping: stopping }, awaiter)
    }

    /// Tells whether the run is driven here, and then gives it a moment to end.
    pub(super) async fn cancel(&self, scope: &Scope, run: &str) -> bool {
        let key = (scope.clone(), run.into());
        let Some(driven) = self.lock().runs.get(&key).cloned() else { return false };
        driven.cancel().await;
        true
    }

    pub(super) async fn cancel_all(&self, scope: &Scope) {
        let of_scope = |((own, _), driven): (&RunKey, &DrivenRun)| {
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

//! The memory of the runs that a worker keeps. The SDK bounds only their number.
//!
//! It has no call that drops one either, but it drops a workflow for which it cannot decode a payload.
//! So the worker sends a run a query that its own codec refuses.

use crate::Temporal;
use crate::wire::{Json, Label};
use crate::workflow::FlowRun;
use flowgraph::Value;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// A run of fewer bytes does not count.
const SMALL: u64 = 16 << 10;
const LEAVING: Duration = Duration::from_secs(2);

thread_local! {
    /// Set on a worker's thread. The SDK gives a workflow nothing of its worker.
    static OF_THREAD: OnceCell<Arc<Residents>> = const { OnceCell::new() };
}

#[derive(Debug, Default)]
pub(crate) struct Residents {
    table: Mutex<Table>,
    changed: Notify,
}

#[derive(Debug, Default)]
struct Table {
    /// By Temporal's id of the workflow's run.
    all: HashMap<String, Resident>,
    bytes: u64,
}

#[derive(Debug)]
struct Resident {
    run: String,
    bytes: u64,
    /// When it last worked; `None` once it has been told to leave.
    used: Option<Instant>,
}

/// A workflow's entry, which goes when this is dropped.
pub(crate) struct Residence {
    residents: Option<Arc<Residents>>,
    execution: String,
}

impl Residence {
    pub(crate) fn new(execution: &str) -> Self {
        Self { residents: OF_THREAD.with(|it| it.get().cloned()), execution: execution.into() }
    }

    pub(crate) fn note(&self, run: &str, bytes: u64) {
        let Some(residents) = self.residents.as_ref().filter(|_| bytes >= SMALL) else { return };
        let resident = Resident { run: run.into(), bytes, used: Some(Instant::now()) };
        let mut table = residents.table();
        let before = table.all.insert(self.execution.clone(), resident).map_or(0, |it| it.bytes);
        table.bytes = table.bytes - before + bytes;
        residents.changed.notify_one();
    }
}

impl Drop for Residence {
    fn drop(&mut self) {
        if let Some(mut table) = self.residents.as_deref().map(Residents::table) {
            table.bytes -= table.all.remove(&self.execution).map_or(0, |it| it.bytes);
        }
    }
}

impl Residents {
    fn table(&self) -> MutexGuard<'_, Table> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Has the workflows of this thread count here.
    pub(crate) fn adopt_thread(self: &Arc<Self>) {
        OF_THREAD.with(|it| _ = it.get_or_init(|| self.clone()));
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.table().bytes
    }

    pub(crate) async fn keep_within(&self, limit: u64, temporal: &Temporal) -> ! {
        loop {
            while let Some(run) = self.next_to_leave(limit) {
                let (workflow, input) = (temporal.workflow(&run), Json::new(Value::Null));
                let query = workflow.query(
                    FlowRun::status,
                    input.with(Label::Leave, true),
                    Default::default(),
                );
                _ = tokio::time::timeout(LEAVING, query).await;
            }
            self.changed.notified().await;
        }
    }

    /// The run that has been idle longest, while there is too much. One run can always stay.
    fn next_to_leave(&self, limit: u64) -> Option<String> {
        let mut table = self.table();
        if table.bytes <= limit {
            return None;
        }
        let staying = Vec::from_iter(table.all.values_mut().filter(|it| it.used.is_some()));
        let is_too_much =
            staying.len() > 1 && staying.iter().map(|it| it.bytes).sum::<u64>() > limit;
        let oldest = staying.into_iter().min_by_key(|it| it.used).filter(|_| is_too_much)?;
        oldest.used = None;
        Some(oldest.run.clone())
    }
}

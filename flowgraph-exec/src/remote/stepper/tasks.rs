//! Handing tasks out, and taking their results.

use super::Stepper;
use crate::remote::StoreCopy;
use crate::remote::task::{self, FORMAT, Task, TaskInfo};
use crate::store::error_code;
use data_encoding::BASE64;
use flowgraph::capability::{CallContext, RunContext};
use flowgraph::{Failure, Object, Text, Value, object};
use flowgraph_machine::machine::{Attempt, Ticket, Timer};
use flowgraph_session::session::CallMode;
use flowgraph_store::RunStatus;
use std::collections::BTreeMap;

/// A call that is safe to repeat fails once it has been lost so often, since it may be the cause.
const LOSSES: u32 = 10;

#[derive(Default)]
pub(super) struct Calls {
    queued: BTreeMap<u64, Pending>,
    out: BTreeMap<u64, Pending>,
    aborted: Vec<u64>,
    losses: BTreeMap<Text, u32>,
}

pub(super) struct Pending {
    task: Task,
    ticket: Ticket,
    pub(super) address: Text,
    repeatable: bool,
    pub(super) timeout: Option<(Ticket, Timer)>,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.out.is_empty()
    }

    pub(super) fn any_out(&self) -> bool {
        !self.out.is_empty()
    }

    /// The call that was queued last, until it is handed out.
    pub(super) fn newest(&mut self) -> Option<&mut Pending> {
        self.queued.values_mut().next_back()
    }

    pub(super) fn timeout_of(&self, task: u64) -> Option<(Ticket, Timer)> {
        self.out.get(&task)?.timeout.clone()
    }

    pub(super) fn abort(&mut self, task: Option<u64>) {
        let Some(id) = task else { return };
        self.queued.remove(&id);
        self.aborted.extend(self.out.remove(&id).map(|_| id));
    }

    pub(super) fn unsent(&self) -> Vec<Text> {
        self.queued.values().map(|call| call.address.clone()).collect()
    }
}

impl Stepper {
    pub(super) fn task(&mut self, label: Text, data: Object) -> Task {
        let (run, flow) = (&self.machine().setup().run_id, self.machine().flow_id());
        let mut all = object! {"format" => FORMAT, "run" => run, "flow" => flow};
        let context = &self.machine().setup().context;
        if *context != RunContext::default() {
            all.insert("scope", context.scope().as_str());
            all.insert("started_by", context.started_by());
            all.insert("metadata", context.metadata());
        }
        if let (Some(name), Some(_)) = (&self.store_name, &self.store_copy) {
            all.insert("store", name);
        }
        all.extend(data.iter());
        self.last_number += 1;
        Task { id: self.last_number, label, data: all.into() }
    }

    pub(super) fn queue_call(
        &mut self,
        ticket: Ticket,
        attempt: Attempt,
        context: &CallContext,
        mode: CallMode,
    ) {
        let mut data = match mode {
            CallMode::Real => task::call(&attempt, context),
            CallMode::Simulated(reply) => {
                task::call(&attempt, context).with("scripted", task::result_of(&reply))
            }
            CallMode::Hangs => return,
        };
        // A mocked run's deadline is on its own clock.
        let deadline = self.machine().deadline().filter(|_| !self.is_mocked());
        data.extend(deadline.map(|at| ("deadline", at.as_micros())));
        data.extend(self.is_undoing().then_some(("undoing", true)));
        let task = self.task(attempt.address.clone(), data);
        self.session.attach(ticket, task.id);
        let Attempt { address, repeatable, .. } = attempt;
        self.calls
            .queued
            .insert(task.id, Pending { task, ticket, address, repeatable, timeout: None });
    }

    /// The next call, which counts as sent from here on. It must be performed at most once, and only
    /// when no crash can undo this state.
    pub fn next_call(&mut self) -> Option<Task> {
        let (id, call) = self.calls.queued.pop_first()?;
        let task = call.task.clone();
        self.calls.out.insert(id, call);
        Some(task)
    }

    /// Takes back a call that is known not to have started, so that it counts as unsent again.
    pub fn take_back(&mut self, task: u64) {
        let is_earlier = |call: &Pending| !TaskInfo::of(&call.task.data).is_of_undo();
        if self.is_undoing() && self.calls.out.get(&task).is_some_and(is_earlier) {
            let failure = Failure::new("not_sent", "the run ended before the call went out");
            return self.fail(task, failure);
        }
        self.calls.queued.extend(self.calls.out.remove_entry(&task));
    }

    /// The next chore, if none is out. It is to be performed only when no crash can undo this state,
    /// and then until it succeeds.
    pub fn next_chore(&mut self) -> Option<Task> {
        if self.chore.is_some() {
            return None;
        }
        self.chore = self.chores.pop_front().or_else(|| self.update_of_store());
        self.chore.clone()
    }

    fn update_of_store(&mut self) -> Option<Task> {
        self.store_copy_due().filter(|at| *at <= self.now)?;
        let status = self.status();
        // It tells who follows the run that the run only waits.
        let wake_at = self.session.wake_at().filter(|_| self.is_waiting()).map(|at| at.as_micros());
        let mut update = object! {
            "type" => "store", "started" => self.machine().started().as_micros(),
            "at" => self.machine().now().as_micros(), "wake_at" => wake_at,
            "flow_version" => self.machine().setup().flow_version, "error_code" => error_code(self.machine()),
        };
        let lacking = self.records.get(self.records_in_store()..).unwrap_or_default();
        update.extend(self.store_copy.as_mut()?.take(lacking, status, self.now).iter());
        let snapshot = self.session.snapshot_if_due(status != RunStatus::Running);
        update.extend(snapshot.map(|bytes| ("snapshot", BASE64.encode(&bytes))));
        Some(self.task("update the store".into(), update))
    }

    /// How many of its own records the store has, or is being given.
    pub(super) fn records_in_store(&self) -> usize {
        let stored = self.store_copy.as_ref().map_or(0, StoreCopy::stored);
        stored.saturating_sub(self.first_record)
    }

    /// The ids of the calls that are out and are no longer wanted.
    pub fn take_aborted(&mut self) -> Vec<u64> {
        std::mem::take(&mut self.calls.aborted)
    }

    /// Takes what [`Engine::perform`](crate::Engine::perform) gave for a task.
    pub fn finish(&mut self, task: u64, result: &Value) {
        self.chore.take_if(|chore| chore.id == task);
        self.settle(task, task::reply_of(result));
    }

    /// Fails a call that the system could not carry. Say whether it may have
    /// [taken effect](Failure::doubtful). A chore is left undone.
    pub fn fail(&mut self, task: u64, failure: Failure) {
        self.chore.take_if(|chore| chore.id == task);
        self.settle(task, Err(failure));
    }

    /// Takes note that no one knows what became of a task, as when its worker has died. A chore, a
    /// read or an idempotent call is handed out again; any other call waits as `outcome_unknown`.
    pub fn lose(&mut self, task: u64) {
        if let Some(chore) = self.chore.take_if(|chore| chore.id == task) {
            return self.chores.push_front(chore);
        }
        let Some(call) = self.calls.out.get(&task) else { return };
        let (ticket, doubtful) = (call.ticket, !call.repeatable);
        let losses = self.calls.losses.entry(call.address.clone()).or_default();
        *losses += u32::from(!doubtful);
        if *losses >= LOSSES {
            let message =
                format!("{LOSSES} workers in a row were lost with this call; see their logs");
            return self.fail(task, Failure::new("worker_lost", message));
        }
        self.calls.out.remove(&task);
        self.session.arrive_loss(ticket, doubtful);
    }

    fn settle(&mut self, task: u64, reply: Result<Value, Failure>) {
        let Some(Pending { ticket, address, .. }) = self.calls.out.remove(&task) else { return };
        self.calls.losses.remove(&address);
        self.session.arrive_reply(ticket, reply);
    }
}

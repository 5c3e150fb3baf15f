//! Handing tasks out, and taking their results.

use super::{Live, Stepper};
use crate::machine::{Attempt, Input, Ticket};
use crate::remote::handover::FORMAT;
use crate::remote::{Task, task};
use flowgraph::{Failure, Object, Text, Value, object};
use std::collections::BTreeMap;

/// A call that is safe to repeat fails once it has been lost so often, since it may be the cause.
const LOSSES: u32 = 10;

#[derive(Default)]
pub(super) struct Calls {
    queued: BTreeMap<u64, (Task, Pending)>,
    out: BTreeMap<u64, Pending>,
    aborted: Vec<u64>,
    losses: BTreeMap<Text, u32>,
}

struct Pending {
    ticket: Ticket,
    address: Text,
    repeatable: bool,
}

impl Calls {
    pub(super) fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.out.is_empty()
    }

    pub(super) fn any_out(&self) -> bool {
        !self.out.is_empty()
    }

    pub(super) fn abort(&mut self, id: u64) {
        self.queued.remove(&id);
        self.aborted.extend(self.out.remove(&id).map(|_| id));
    }

    pub(super) fn unsent(&self) -> Vec<Text> {
        self.queued.values().map(|(_, call)| call.address.clone()).collect()
    }
}

impl Stepper {
    pub(super) fn task(&mut self, label: Text, data: Object) -> Task {
        let (run, flow) = (&self.machine.setup().run_id, self.machine.flow_id());
        let mut all = object! {"format" => FORMAT, "run" => run, "flow" => flow};
        all.extend(data.iter());
        self.numbered += 1;
        Task { id: self.numbered, label, data: all.into() }
    }

    pub(super) fn call(&mut self, ticket: Ticket, attempt: Attempt) {
        self.has_claims |= attempt.is_claim();
        let context = self.machine.context_of(&attempt);
        let data = task::call(&attempt, &context);
        self.live.insert(ticket, Live::default());
        #[cfg(feature = "mock")]
        let Some(data) = self.script(ticket, &attempt, &context, data) else { return };
        let task = self.task(attempt.address.clone(), data);
        self.live[ticket].call = Some(task.id);
        let call = Pending { ticket, address: attempt.address, repeatable: attempt.repeatable };
        self.calls.queued.insert(task.id, (task, call));
    }

    /// The next call, which counts as sent from here on. It must be performed at most once, and only
    /// when no crash can undo this state.
    pub fn next_call(&mut self) -> Option<Task> {
        let (id, (task, call)) = self.calls.queued.pop_first()?;
        self.calls.out.insert(id, call);
        Some(task)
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
        self.mirror_due().filter(|at| *at <= self.now)?;
        let (status, wake_at) = (self.status(), self.agenda.first().map(|(at, _)| at.as_micros()));
        let mut update = object! {
            "type" => "store", "started" => self.started.as_micros(),
            "at" => self.machine.now().as_micros(), "wake_at" => wake_at,
        };
        update.extend(self.mirror.as_mut()?.take(&self.records, status, self.now).iter());
        Some(self.task("update the store".into(), update))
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
    /// [taken effect](Failure::doubtful).
    pub fn fail(&mut self, task: u64, failure: Failure) {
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
        // A scripted reply is on the agenda already.
        if self.live.get(ticket).is_some_and(|live| live.entries[0].is_none()) {
            self.arrived.push_back(Input::Interrupted(ticket, doubtful));
        }
    }

    fn settle(&mut self, task: u64, reply: Result<Value, Failure>) {
        let Some(Pending { ticket, address, .. }) = self.calls.out.remove(&task) else { return };
        self.calls.losses.remove(&address);
        let input = Input::Finished(ticket, reply);
        match self.live.get(ticket).and_then(|live| live.entries[0]) {
            Some(scripted) => self.agenda.replace(scripted, input),
            None => self.arrived.push_back(input),
        }
    }
}

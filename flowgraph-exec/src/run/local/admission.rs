//! Calls that wait for a [`Slot`], such as a socket or their turn under a layer's limit.
//!
//! Such a call has no `Sent` record yet, and its timeout has not begun. So whatever ends the wait, be
//! it a cancel, a suspension or a crash, leaves it in no doubt.

use super::Driver;
use flowgraph::capability::{Slot, SlotWait};
use flowgraph_machine::machine::{Attempt, Command, Input, Ticket, Timer};
use flowgraph_machine::plan::address::is_within;
use futures::FutureExt;
use futures::future::{AbortHandle, abortable};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Default)]
pub(super) struct Admissions {
    waiting: BTreeMap<Ticket, Waiting>,
    /// The call that began to wait last. The machine issues a call's timeout right after it.
    newest: Option<Ticket>,
    /// Where the waits leave their slots. Most runs never need it.
    granted: Option<Arc<Mutex<Granted>>>,
    /// Those of the calls that wait only for their commit.
    slots: BTreeMap<Ticket, Slot>,
    /// The timers of rates that came due while calls waited.
    due_rates: Vec<Input>,
}

type Granted = Vec<(Ticket, Slot)>;

struct Waiting {
    attempt: Attempt,
    timeout: Option<(Ticket, Timer)>,
    _wait: AbortOnDrop,
}

struct AbortOnDrop(AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Admissions {
    pub(super) fn take_slot(&mut self, ticket: Ticket) -> Option<Slot> {
        self.slots.remove(&ticket)
    }

    fn take_granted(&self) -> Granted {
        let Some(granted) = &self.granted else { return Vec::new() };
        std::mem::take(&mut granted.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn call_limited_by(&mut self, timer: &Timer) -> Option<&mut Waiting> {
        self.waiting.get_mut(&self.newest?).filter(|call| timer.is_limit_of(&call.attempt.address))
    }
}

impl Driver {
    pub(super) fn start_once_admitted(&mut self, command: Command) {
        if let Command::Ask(ticket, open) = &command {
            self.note_for_layers(*ticket, open);
        }
        match command {
            Command::Call(ticket, attempt) => match self.slot_for(&attempt) {
                None => self.admit(ticket, attempt, None),
                Some(mut wait) => match (&mut wait).now_or_never() {
                    Some(slot) => self.admit(ticket, attempt, Some(slot)),
                    None => self.await_slot(ticket, attempt, wait),
                },
            },
            Command::Timer(ticket, timer) => match self.admissions.call_limited_by(&timer) {
                Some(call) => call.timeout = Some((ticket, timer)),
                None => self.start_once_stored(Command::Timer(ticket, timer)),
            },
            Command::Abort(ticket) => {
                self.admissions.waiting.remove(&ticket);
                self.admissions.slots.remove(&ticket);
                self.start_once_stored(command);
            }
            other => self.start_once_stored(other),
        }
    }

    fn slot_for(&self, attempt: &Attempt) -> Option<SlotWait> {
        let context = || self.capabilities.equip_for(attempt, self.machine().context_of(attempt));
        self.capabilities.slot(&attempt.call, context)
    }

    fn await_slot(&mut self, ticket: Ticket, attempt: Attempt, wait: SlotWait) {
        let granted = self.admissions.granted.get_or_insert_default().clone();
        let (wait, handle) = abortable(wait.map(move |slot| {
            granted.lock().unwrap_or_else(PoisonError::into_inner).push((ticket, slot));
        }));
        self.pending.push(wait.map(|_| None).boxed());
        let call = Waiting { attempt, timeout: None, _wait: AbortOnDrop(handle) };
        self.admissions.waiting.insert(ticket, call);
        self.admissions.newest = Some(ticket);
    }

    fn admit(&mut self, ticket: Ticket, attempt: Attempt, slot: Option<Slot>) {
        self.admissions.slots.extend(slot.map(|slot| (ticket, slot)));
        let command = Command::Call(ticket, attempt);
        self.session.record_issue(&command);
        self.start_once_stored(command);
    }

    /// A rate lets no more calls through while some of its own wait, or they would gather and go out
    /// together.
    pub(super) fn unless_held_for_slots(&mut self, timer: Input) -> Option<Input> {
        let node = timer.ticket().and_then(|it| self.machine().node_of_rate(it));
        let waiting = || self.admissions.waiting.values();
        if node.is_some_and(|node| waiting().any(|call| is_within(&call.attempt.address, node))) {
            self.admissions.due_rates.push(timer);
            return None;
        }
        Some(timer)
    }

    /// Goes on with the calls whose slots have come.
    pub(super) fn start_admitted(&mut self) {
        if self.machine().end().is_some() {
            self.admissions = Admissions::default();
        } else if self.handle.0.is_suspended() {
            self.admissions.waiting.clear();
        }
        for (ticket, slot) in self.admissions.take_granted() {
            let Some(call) = self.admissions.waiting.remove(&ticket) else { continue };
            self.admit(ticket, call.attempt, Some(slot));
            if let Some((ticket, timer)) = call.timeout {
                self.start_once_stored(Command::Timer(ticket, timer));
            }
        }
        for timer in std::mem::take(&mut self.admissions.due_rates) {
            if let Some(timer) = self.unless_held_for_slots(timer) {
                self.session.arrive(timer);
            }
        }
    }
}

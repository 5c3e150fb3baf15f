//! The timeouts of calls, which do not run while a worker waits for a slot.

use super::Stepper;
use flowgraph::Timestamp;
use flowgraph_machine::machine::{Command, Ticket, Timer};

impl Stepper {
    /// Keeps a timer with its call, if it is the timeout of one. The machine issues it right after that.
    pub(super) fn note_timeout(&mut self, ticket: Ticket, timer: &Timer) {
        if !self.is_mocked()
            && let Some(call) = self.calls.newest()
            && timer.is_limit_of(&call.address)
        {
            call.timeout = Some((ticket, timer.clone()));
        }
    }

    /// Stops the timeout of a call that is out, because its worker [waits](crate::Engine::slot_for)
    /// for a slot.
    pub fn stop_timeout(&mut self, task: u64) {
        if let Some((ticket, _)) = self.calls.timeout_of(task) {
            self.session.retire(ticket);
        }
    }

    /// Starts the timeout of a call that is out anew, at the time `now`.
    pub fn restart_timeout(&mut self, task: u64, now: Timestamp) {
        self.stop_timeout(task);
        if let Some((ticket, timer)) = self.calls.timeout_of(task)
            && let Some(limit) = timer.limit_of_call
            && self.machine().awaits(ticket)
        {
            self.session.start(Command::Timer(ticket, Timer { at: now.after(limit), ..timer }));
        }
    }
}

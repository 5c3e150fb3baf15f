//! The stepper under mocks. A scripted reply goes to a worker and back like a real one, and virtual
//! time stands still until all have come.

use super::Stepper;
use crate::machine::{Attempt, Input, Ticket};
use crate::remote::task::result_of;
use flowgraph::Object;
use flowgraph::capability::CallContext;

impl Stepper {
    /// The task of a call with its scripted reply, if it has one; `None` if it hangs.
    pub(super) fn script(
        &mut self,
        ticket: Ticket,
        attempt: &Attempt,
        context: &CallContext,
        task: Object,
    ) -> Option<Object> {
        let Some(player) = self.player.as_mut() else { return Some(task) };
        if player.is_real(&attempt.call) {
            return Some(task);
        }
        let (at, reply) = player.result(&self.machine, &attempt.node, &attempt.call, context)?;
        let task = task.with("scripted", result_of(&reply));
        self.live[ticket].entries[0] =
            Some(self.agenda.add(at, Input::Finished(ticket, reply), true));
        Some(task)
    }

    pub(super) fn jump(&mut self) -> Option<Input> {
        let player = self.player.as_mut().filter(|_| self.calls.is_empty())?;
        let Some(entry) = self.agenda.first() else {
            self.machine.abandon_calls();
            return None;
        };
        player.now = player.now.max(entry.0);
        self.agenda.remove(entry)
    }
}

//! The driver under mocks: a scripted reply is an entry on the agenda, and time jumps to the next.

use super::{Driver, Live};
use crate::machine::{Input, OpenRequest, Ticket};
use flowgraph::Timestamp;
use flowgraph::capability::CallContext;
use flowgraph::node::Call;

impl Driver {
    /// Tells whether the mocks took the call.
    pub(super) fn mock_call(
        &mut self,
        ticket: Ticket,
        node: &str,
        call: &Call,
        context: &CallContext,
    ) -> bool {
        let Some(player) = self.player.as_mut() else { return false };
        if player.is_real(call) {
            return false;
        }
        let entry = player.result(&self.machine, node, call, context);
        let entry =
            entry.map(|(at, reply)| self.agenda.add(at, Input::Finished(ticket, reply), true));
        self.live.insert(ticket, Live { entries: [entry, None], ..Live::default() });
        true
    }

    /// Tells whether the mocks took the request. Its deadline passes only if it is scripted.
    pub(super) fn mock_ask(&mut self, ticket: Ticket, open: &OpenRequest) -> bool {
        let Some(player) = &mut self.player else { return false };
        self.live[ticket].entries = player
            .settlements(ticket, open, self.machine.now())
            .map(|due| due.map(|(at, input)| self.agenda.add(at, input, true)));
        true
    }

    /// Jumps to the next entry, unless a real tool is at work. Tells whether anything happened.
    pub(super) fn jump(&mut self) -> bool {
        let Some(player) = self.player.as_mut().filter(|_| self.pending.is_empty()) else {
            return false;
        };
        match self.agenda.first() {
            Some((at, _)) => player.now = player.now.max(at),
            // Only calls that hang are left, and a run that has failed would wait for them forever.
            None => self.machine.abandon_calls(),
        }
        self.agenda.first().is_some() || self.machine.end().is_some()
    }

    pub(super) fn virtual_now(&self) -> Option<Timestamp> {
        self.player.as_ref().map(|player| player.now)
    }
}

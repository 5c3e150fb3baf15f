//! The driver under mocks: a scripted reply is an entry on the agenda, and time jumps to the next.

use super::{Driver, Live};
use crate::machine::{Input, Open, Ticket};
use flowgraph::Timestamp;
use flowgraph::capability::CallContext;
use flowgraph::internal::Call;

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
        let contract = call.request["tool"]
            .as_str()
            .and_then(|tool| self.machine.flow().0.contracts.get(tool));
        let entry = player.reply(node, call, contract.map(|tool| &tool.contract), context).map(
            |(delay, reply)| {
                self.agenda.add(
                    self.machine.now().after(delay),
                    Input::Finished(ticket, reply),
                    true,
                )
            },
        );
        self.live.insert(ticket, Live { entries: [entry, None], ..Live::default() });
        true
    }

    /// Tells whether the mocks took the request. Its deadline passes only if it is scripted.
    pub(super) fn mock_ask(&mut self, ticket: Ticket, open: &Open) -> bool {
        let Some(player) = &mut self.player else { return false };
        if let Some(scripted) = player.answer(open) {
            let now = self.machine.now();
            let answer =
                scripted.map(|(delay, answer)| (now.after(delay), Input::Answered(ticket, answer)));
            let deadline = open.request.deadline().map(|at| (at, Input::Fired(ticket)));
            self.live[ticket].entries = [answer, deadline]
                .map(|due| due.map(|(at, input)| self.agenda.add(at, input, true)));
        }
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

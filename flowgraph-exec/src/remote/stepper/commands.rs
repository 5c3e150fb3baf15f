//! Between the machine and the stepper: commands, inputs and the end.

use super::{Live, Stepper};
use crate::Status;
use crate::journal::Recalled;
use crate::machine::{Command, End, Input, OpenRequest, Ticket};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::object;

impl Stepper {
    pub(super) fn issue(&mut self, command: Command) {
        self.ledger.expect(&command);
        if let Some(recalled) = self.memo.recall(&command) {
            self.recalled.insert(recalled.order(), recalled);
            return;
        }
        self.ledger.issue(self.machine.now(), &command);
        self.carry_out(command);
    }

    pub(super) fn carry_out(&mut self, command: Command) {
        match command {
            Command::Call(ticket, attempt) => self.call(ticket, attempt),
            Command::Timer(ticket, timer) => {
                let entry = self.agenda.add(timer.at, Input::Fired(ticket), !timer.is_timeout);
                self.live.insert(ticket, Live { entries: [Some(entry), None], ..Live::default() });
            }
            Command::Ask(ticket, open) => self.ask(ticket, open),
            Command::Abort(ticket) => self.retire(ticket),
            Command::Notify(_) | Command::Resolved(..) => {}
        }
    }

    fn ask(&mut self, ticket: Ticket, open: OpenRequest) {
        let request = open.request.clone();
        self.numbered += 1;
        self.requests.insert(request.id().into(), (self.numbered, ticket, open.clone()));
        self.live.insert(ticket, Live { request: Some(request.id().into()), ..Live::default() });
        let kept = self.events.iter().position(|(name, _)| name == request.message());
        let kept = kept.filter(|_| request.kind() == RequestKind::Event);
        if let Some((_, payload)) = kept.and_then(|place| self.events.remove(place)) {
            return self.accept(ticket, request.id().into(), Answer::value(payload));
        }
        #[cfg(feature = "mock")]
        if let Some(player) = &mut self.player {
            self.live[ticket].entries = player
                .settlements(ticket, &open, self.machine.now())
                .map(|due| due.map(|(at, input)| self.agenda.add(at, input, true)));
            return;
        }
        self.live[ticket].entries[0] =
            request.deadline().map(|at| self.agenda.add(at, Input::Fired(ticket), false));
    }

    pub(super) fn retire(&mut self, ticket: Ticket) {
        let Some(live) = self.live.remove(ticket) else { return };
        live.entries.into_iter().flatten().for_each(|entry| _ = self.agenda.remove(entry));
        live.request.iter().for_each(|request| _ = self.requests.remove(request));
        live.call.into_iter().for_each(|id| self.calls.abort(id));
    }

    pub(super) fn feed(&mut self, input: Input, recalled: Option<&Recalled>) {
        input.ticket().into_iter().for_each(|ticket| self.retire(ticket));
        if input.ticket().is_none_or(|ticket| self.machine.awaits(ticket)) {
            let input = input.within(&self.machine.flow().0.limits);
            self.ledger.input(self.time(), &input, recalled);
            if let (Input::Answered(_, answer), Some(mirror), None) =
                (&input, &mut self.mirror, recalled)
            {
                let request = self.ledger.commit.closed.last().cloned();
                mirror.answers.extend(request.map(|request| (request, answer.clone().into())));
            }
            self.machine.handle(self.time(), input);
        }
    }

    pub(super) fn close(&mut self, end: &End) {
        // A message that was taken is kept, for a retry or for the warning that no one read it.
        for input in std::mem::take(&mut self.arrived) {
            if matches!(input, Input::Message(_)) {
                self.feed(input, None);
            }
        }
        self.ledger.end(self.machine.now(), end, self.calls.unsent());
        Vec::from_iter(self.live.keys()).into_iter().for_each(|ticket| self.retire(ticket));
        if self.has_claims && end.status != Status::Completed && self.mocks.is_null() {
            let release = self.task("release dedup keys".into(), object! {"type" => "release"});
            self.chores.push_back(release);
        }
        self.ended = true;
    }
}

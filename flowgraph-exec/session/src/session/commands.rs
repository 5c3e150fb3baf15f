//! From the machine's commands to what a driver does.

use super::{Asked, InFlight, Retired, Session, Simulated};
use crate::journal::Issued;
use flowgraph::Text;
use flowgraph::capability::CallContext;
use flowgraph::node::Reply;
use flowgraph_machine::machine::{Attempt, Command, Input, OpenRequest, Ticket};
use flowgraph_machine::report::Event;

/// The part of a command that only a driver can carry out.
pub enum Directive<Work> {
    /// A call starts.
    Call {
        /// What its result is to be fed with.
        ticket: Ticket,
        /// What is called.
        attempt: Attempt,
        /// What the capability is told.
        context: CallContext,
        /// Whether it is to be made.
        mode: CallMode,
    },
    /// A request has opened.
    Ask(Ticket, OpenRequest),
    /// What was under way for a ticket is no longer wanted.
    Withdraw(Retired<Work>),
    /// Something has happened in a run that is watched.
    Notify(Event),
}

/// Whether a call is to be made.
pub enum CallMode {
    /// It is.
    Real,
    /// The simulation will feed this reply when its time has come.
    Simulated(Reply),
    /// It is simulated, and never ends.
    Hangs,
}

impl<Work> Default for InFlight<Work> {
    fn default() -> Self {
        Self { timers: [None, None], request: None, shown_timer: None, work: None }
    }
}

impl<Work> Session<Work> {
    /// The next command to [start](Self::start). The journal has it, if it needs a record.
    pub fn next_command(&mut self) -> Option<Command> {
        loop {
            let Some(command) = self.machine.next_command() else { return self.next_precaution() };
            if let Some(command) = self.issue(command) {
                return Some(command);
            }
        }
    }

    /// Gives the command back, unless a fork reuses its input or the run is suspended.
    pub(super) fn issue(&mut self, command: Command) -> Option<Command> {
        if let Command::Call(ticket, _) = &command {
            self.machine.set_started(*ticket, false);
        }
        if self.is_suspended && matches!(command, Command::Call(..) | Command::Timer(..)) {
            return None;
        }
        if let Command::Abort(ticket) = command {
            self.wake(ticket);
        }
        if let Some(journal) = &mut self.journal {
            journal.expect(&command, false);
        }
        if !self.machine.is_undoing()
            && let Some(reused) = self.reuse.reuse(&command, &self.machine)
        {
            if let Command::Call(ticket, _) = &command {
                self.machine.set_started(*ticket, true);
            }
            self.reused.insert(reused.order(), reused);
            return None;
        }
        if matches!(&command, Command::Ask(_, open) if open.is_precaution) {
            self.precautions.get_or_insert_default().undecided.push(command);
            return None;
        }
        self.reuse.note_new(&command, &self.machine);
        if !(self.defers_sent && matches!(command, Command::Call(..))) {
            self.record_issue(&command);
        }
        Some(command)
    }

    /// Leaves it to the driver to [record](Self::record_issue) each call, once nothing but the store
    /// holds it up. Until then a resume takes it for one that never went out.
    pub fn defer_sent(&mut self) {
        self.defers_sent = true;
    }

    /// Writes the record that a command needs before it is started, if it needs one.
    pub fn record_issue(&mut self, command: &Command) {
        if let Some(journal) = &mut self.journal {
            journal.issue(self.machine.now(), command);
            if let Command::Call(ticket, _) = command {
                journal.count_write(&self.machine, *ticket);
            }
        }
    }

    /// Carries a command out as far as a session can, and gives what is left for the driver.
    pub fn start(&mut self, command: Command) -> Option<Directive<Work>> {
        match command {
            Command::Call(ticket, attempt) => Some(self.start_call(ticket, attempt)),
            Command::Timer(ticket, ref timer) => {
                let key = self.timers.add(timer.at, Input::Fired(ticket), !timer.is_timeout);
                let shown = self.journal.as_ref().and_then(|_| command.waiting());
                let shown_timer = shown.map(Box::new);
                let in_flight =
                    InFlight { timers: [Some(key), None], shown_timer, ..Default::default() };
                self.in_flight.insert(ticket, in_flight);
                None
            }
            Command::Ask(ticket, open) => {
                self.open_request(ticket, &open);
                Some(Directive::Ask(ticket, open))
            }
            Command::Abort(ticket) => Some(Directive::Withdraw(self.retire(ticket))),
            Command::Notify(event) => Some(Directive::Notify(event)),
            Command::Resolved(..) => None,
        }
    }

    /// Takes note of which calls that the last session left open never went out.
    pub(super) fn note_unsent(&mut self, open: &[Issued]) {
        for issued in open {
            if let Command::Call(ticket, _) = &issued.command {
                self.machine.set_started(*ticket, issued.recorded);
            }
        }
    }

    /// Keeps the driver's handle on what it does for a call or a request that has started.
    pub fn attach(&mut self, ticket: Ticket, work: Work) {
        if let Some(in_flight) = self.in_flight.get_mut(ticket) {
            in_flight.work = Some(work);
        }
    }

    fn start_call(&mut self, ticket: Ticket, attempt: Attempt) -> Directive<Work> {
        self.has_claims |= attempt.is_claim();
        self.machine.set_started(ticket, true);
        let context = self.machine.context_of(&attempt);
        let simulator = self.simulation.as_mut().map(|simulation| &mut simulation.simulator);
        let mut in_flight = InFlight::default();
        let mode = match simulator.and_then(|it| it.call(self.machine.flow(), &attempt, &context)) {
            None => CallMode::Real,
            Some(Simulated::Hangs) => CallMode::Hangs,
            Some(Simulated::After(delay, reply)) => {
                let input = Input::Finished(ticket, reply.clone());
                let key = self.timers.add(self.machine.now().after(delay), input, true);
                in_flight.timers[0] = Some(key);
                CallMode::Simulated(reply)
            }
        };
        self.in_flight.insert(ticket, in_flight);
        Directive::Call { ticket, attempt, context, mode }
    }

    pub(super) fn open_request(&mut self, ticket: Ticket, open: &OpenRequest) {
        let id = Text::from(open.request.id());
        self.requests_opened += 1;
        let asked = Asked { number: self.requests_opened, ticket, open: open.clone() };
        self.requests.insert(id.clone(), asked);

        let mut in_flight = InFlight { request: Some(id), ..Default::default() };
        let mut deadline = open.request.deadline();
        if let Some(simulation) = &mut self.simulation {
            match simulation.simulator.answer(open) {
                Some(Simulated::After(delay, answer)) => {
                    let at = self.machine.now().after(delay);
                    let key = self.timers.add(at, Input::Answered(ticket, answer), true);
                    in_flight.timers[0] = Some(key);
                }
                Some(Simulated::Hangs) => {}
                None => deadline = None,
            }
        }
        let keeps_alive = self.simulation.is_some();
        in_flight.timers[1] =
            deadline.map(|at| self.timers.add(at, Input::Fired(ticket), keeps_alive));
        self.in_flight.insert(ticket, in_flight);
    }
}

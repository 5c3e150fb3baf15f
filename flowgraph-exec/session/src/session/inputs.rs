//! What the machine is fed. Apart from a cancel, feed it only when it has no work left, so that no
//! result depends on how the work was sliced.

use super::{Retired, Session};
use crate::journal::ReuseMark;
use flowgraph::node::Reply;
use flowgraph::{Text, Timestamp};
use flowgraph_machine::machine::{Input, Ticket};

impl<Work> Session<Work> {
    /// Records an input and gives it to the machine, unless that no longer waits for it.
    pub fn feed(&mut self, now: Timestamp, input: Input) -> Retired<Work> {
        let Some(ticket) = input.ticket() else {
            self.record(now, input, None);
            return Retired { request: None, work: None };
        };
        let retired = self.retire(ticket);
        if self.machine.awaits(ticket) {
            self.record(now, input, None);
        }
        retired
    }

    /// Ends the run, unless it has ended.
    pub fn cancel(&mut self, now: Timestamp) {
        self.machine.handle(self.simulated_now().unwrap_or(now), Input::Cancelled);
    }

    /// Whether a fork has an input from the run that it came from. Those come before any other.
    pub fn has_reused(&self) -> bool {
        !self.reused.is_empty()
    }

    /// Feeds the next such input. If that is a result or an answer, it gives its address or id.
    pub fn feed_reused(&mut self, now: Timestamp) -> Option<Text> {
        let (_, reused) = self.reused.pop_first()?;
        let ticket = reused.input.ticket().filter(|ticket| self.machine.awaits(*ticket))?;
        if let Some(journal) = &mut self.journal {
            journal.count_write(&self.machine, ticket);
        }
        self.machine.note_reuse(ticket);
        self.record(now, reused.input, Some(reused.mark));
        reused.id
    }

    fn record(&mut self, now: Timestamp, input: Input, reused: Option<ReuseMark>) {
        let at = self.simulated_now().unwrap_or(now);
        let input = input.within(&self.machine.flow().tables().limits);
        if let Some(journal) = &mut self.journal {
            journal.input(at, &input, reused);
        }
        self.machine.handle(at, input);
        self.update_zones();
        self.record_for_salvage();
    }

    #[inline]
    pub(super) fn record_for_salvage(&mut self) {
        self.record_undo_notes();
        for write in self.machine.take_voided_writes() {
            if let Some(journal) = &mut self.journal {
                journal.void_write(self.machine.now(), write);
            }
        }
    }

    /// Keeps an input until the machine can be fed.
    pub fn arrive(&mut self, input: Input) {
        self.arrived.push_back(input);
    }

    /// Keeps the reply to a call. That of a simulated call takes the place of the one that was
    /// planned, and comes at its time.
    pub fn arrive_reply(&mut self, ticket: Ticket, reply: Reply) {
        let input = Input::Finished(ticket, reply);
        match self.in_flight.get(ticket).and_then(|call| call.timers[0]) {
            Some(planned) => self.timers.replace(planned, input),
            None => self.arrive(input),
        }
    }

    /// Keeps the news that no one knows what became of a call. A simulated one still gets its reply.
    pub fn arrive_loss(&mut self, ticket: Ticket, doubtful: bool) {
        if self.in_flight.get(ticket).is_some_and(|call| call.timers[0].is_none()) {
            self.arrive(Input::Interrupted(ticket, doubtful));
        }
    }

    /// Whether an input is being kept.
    pub fn has_arrived(&self) -> bool {
        !self.arrived.is_empty()
    }

    /// The input that has been kept longest.
    pub fn take_arrived(&mut self) -> Option<Input> {
        self.arrived.pop_front()
    }

    /// The input of the first timer, if that is due.
    pub fn take_due(&mut self, now: Timestamp) -> Option<Input> {
        let now = self.simulated_now().unwrap_or(now);
        let key =
            self.wake_due(now).or_else(|| self.timers.first().filter(|(at, _)| *at <= now))?;
        self.timers.remove(key)
    }

    /// Moves a simulation's clock to the next timer. Call it only while no real call is at work. It
    /// tells whether that has led to anything: a timer that is due, or the run's end.
    pub fn jump(&mut self) -> bool {
        let Some(simulation) = &mut self.simulation else { return false };
        // A request that stays open gives the outcome `waiting`, however near the deadline is.
        let deadline = self.machine.deadline();
        let first = self.timers.first().map(|(at, _)| at.min(deadline.unwrap_or(at)));
        let Some(at) = first.or(deadline.filter(|_| self.requests.is_empty())) else {
            // Only calls that hang are left, and a run that has failed would wait for them forever.
            self.machine.abandon_calls();
            return self.machine.end().is_some();
        };
        simulation.now = simulation.now.max(at);
        true
    }
}

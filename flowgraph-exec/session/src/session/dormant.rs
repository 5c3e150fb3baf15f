//! Waking the [dormant](crate::journal::dormant) requests of a session.

use super::Session;
use super::timers::TimerKey;
use crate::journal::dormant::Dormant;
use flowgraph::Timestamp;
use flowgraph_machine::machine::{Command, OpenRequests, Ticket};

impl<Work> Session<Work> {
    /// The open requests that it has [lazily](crate::journal::Replay::lazily_before) from a
    /// snapshot. No driver starts them, and [`Self::request`] and the lists of requests lack them.
    pub fn dormant_requests(&self) -> Option<&OpenRequests> {
        self.dormant.as_deref().map(Dormant::requests)
    }

    #[inline]
    pub(super) fn dormant_count(&self) -> usize {
        self.dormant.as_deref().map_or(0, Dormant::count)
    }

    #[inline]
    pub(super) fn first_dormant_deadline(&self) -> Option<Timestamp> {
        self.dormant.as_ref()?.first_deadline().map(|((at, _), _)| at)
    }

    /// If this is the ticket of a dormant request, makes that like one that was taken over and started.
    #[inline]
    pub(super) fn wake(&mut self, ticket: Ticket) {
        let Some((number, open)) = self.dormant.as_mut().and_then(|it| it.take(ticket)) else {
            return;
        };
        self.open_request(ticket, &open);
        if let Some(journal) = &mut self.journal {
            journal.expect(&Command::Ask(ticket, open), true);
            journal.renumber(ticket, number);
        }
    }

    /// Wakes the request whose deadline is due before all timers, and gives the timer of that
    /// deadline. At equal times, what was issued first is due first.
    #[inline]
    pub(super) fn wake_due(&mut self, now: Timestamp) -> Option<TimerKey> {
        let (order, ticket) = self.dormant.as_ref()?.first_deadline()?;
        let first_timer = self.timers.first_ticket();
        let rival = first_timer.and_then(|(at, it)| Some((at, self.journal()?.number_of(it)?)));
        if order.0 > now || rival.is_some_and(|rival| rival < order) {
            return None;
        }
        self.wake(ticket);
        self.in_flight.get(ticket)?.timers[1]
    }
}

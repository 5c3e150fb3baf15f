//! The requests of a snapshot that nothing has named since it was loaded.
//!
//! A replay, a session and its journal each keep a table of the open commands. To enter thousands
//! of requests there would cost more than the one answer for which a run is resumed. So a request
//! is *woken*, and entered, only when it is answered, withdrawn or past its deadline.

use flowgraph::{Text, Timestamp};
use flowgraph_machine::machine::{OpenRequest, OpenRequests, Ticket};
use flowgraph_machine::saved::LazyMap;

/// With fewer requests, a snapshot is read at once.
const MANY: usize = 64;

/// The journal has each as asked. A request's number is its place in the order of issue.
#[derive(Clone, Default)]
pub(crate) struct Dormant {
    requests: OpenRequests,
    ids: LazyMap<Ticket, Text>,
    /// With the number and the ticket of their requests.
    deadlines: LazyMap<(Timestamp, u64), Ticket>,
}

flowgraph_machine::saved!(struct Dormant { requests, ids, deadlines });

pub(crate) fn are_many(requests: usize) -> bool {
    requests >= MANY
}

impl Dormant {
    pub(crate) fn count(&self) -> usize {
        self.ids.len()
    }

    pub(crate) fn requests(&self) -> &OpenRequests {
        &self.requests
    }

    pub(super) fn tickets(&self) -> impl Iterator<Item = Ticket> {
        self.ids.keys().copied()
    }

    /// The deadline that comes first, with the number and the ticket of its request.
    pub(crate) fn first_deadline(&self) -> Option<((Timestamp, u64), Ticket)> {
        Some((*self.deadlines.keys().next()?, *self.deadlines.values().next()?))
    }

    pub(super) fn insert(&mut self, number: u64, ticket: Ticket, open: OpenRequest) {
        if let Some(deadline) = open.request.deadline() {
            self.deadlines.insert((deadline, number), ticket);
        }
        self.ids.insert(ticket, open.request.id().into());
        self.requests.insert(number, ticket, open);
    }

    /// The request with this ticket, and its number.
    pub(crate) fn take(&mut self, ticket: Ticket) -> Option<(u64, OpenRequest)> {
        let (number, _, open) = self.requests.remove(&self.ids.remove(&ticket)?)?;
        if let Some(deadline) = open.request.deadline() {
            self.deadlines.remove(&(deadline, number));
        }
        Some((number, open))
    }
}

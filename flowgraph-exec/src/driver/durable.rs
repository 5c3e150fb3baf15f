//! The driver of a stored run. A command is carried out only once all that led to it is committed,
//! so nothing goes out that the store does not know of.

use super::Driver;
use crate::Status;
use crate::journal::Ledger;
use crate::machine::{Command, Message};
use flowgraph::{Text, Value};
use flowgraph_store::{Commit, Inbox, Lease, RunStatus, RunStore, StoreError};
use futures::FutureExt;
use futures::future::BoxFuture;
use futures_timer::Delay;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll};
use std::time::Duration;

pub(crate) const LEASE: Duration = Duration::from_secs(30);
/// How often a driver looks for answers and cancels from elsewhere, which also renews its lease.
const INBOX_EVERY: Duration = Duration::from_millis(250);

/// One exchange with the store. It brings the lease back, unless it gave that up.
type Trip = BoxFuture<'static, Result<(Option<Lease>, Inbox), StoreError>>;

pub(crate) struct Durable {
    pub(super) store: Arc<dyn RunStore>,
    /// `None` while a trip has it, and while the run rests.
    lease: Option<Lease>,
    pub(super) ledger: Ledger,
    /// Commands that wait for the next commit, and those that wait for the one under way.
    queued: Vec<Command>,
    riding: Vec<Command>,
    trip: Option<Trip>,
    tick: Option<Delay>,
    /// Whether the inbox has been read since the run last gave an outcome or had an input.
    pub(super) informed: bool,
    /// Whether the store knows that the run waits or has ended, and the lease is given up.
    pub(super) resting: bool,
    pub(super) ended: bool,
}

impl Durable {
    pub(crate) fn new(store: Arc<dyn RunStore>, lease: Option<Lease>, ledger: Ledger) -> Self {
        let (queued, riding) = Default::default();
        Self {
            store,
            lease,
            ledger,
            queued,
            riding,
            trip: None,
            tick: None,
            informed: false,
            resting: false,
            ended: false,
        }
    }

    pub(super) fn is_travelling(&self) -> bool {
        self.trip.is_some()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.trip.is_some() || self.ledger.is_dirty()
    }

    /// Commits, or with no commit reads the inbox. A commit that is not `running` gives the lease up.
    fn set_out(&mut self, run: &Text, commit: Option<(u64, Commit)>) {
        let (store, lease, run) = (self.store.clone(), self.lease.take(), run.clone());
        self.resting =
            commit.as_ref().is_some_and(|(_, commit)| commit.status != RunStatus::Running);
        let keeps_lease = !self.resting;
        self.trip = Some(Box::pin(async move {
            let lease = match lease {
                Some(lease) => lease,
                None => store.acquire(&run, LEASE).await?,
            };
            let inbox = match commit {
                Some((expected, commit)) => {
                    store.append(&lease, expected, commit).await.map(|()| Inbox::default())?
                }
                None => store.inbox(&lease).await?,
            };
            if keeps_lease {
                return Ok((Some(lease), inbox));
            }
            // The commit stands, and a lease that is not released expires.
            store.release(lease).await.unwrap_or_default();
            Ok((None, inbox))
        }));
    }
}

pub(super) fn messages(letters: &[(u64, Value)]) -> impl Iterator<Item = Message> {
    letters.iter().filter_map(|(number, letter)| Message::from_value(letter, Some(*number)))
}

impl Driver {
    /// Gives the command back if it may be carried out now.
    pub(super) fn hold(&mut self, command: Command) -> Option<Command> {
        let Some(durable) = self.durable.as_mut() else { return Some(command) };
        match (durable.ledger.is_dirty(), durable.trip.is_some()) {
            (true, _) => durable.queued.push(command),
            (false, true) => durable.riding.push(command),
            (false, false) => return Some(command),
        }
        None
    }

    pub(super) fn commit(&mut self, status: RunStatus) {
        let Some(durable) = self.durable.as_mut() else { return };
        let (expected, mut commit) =
            (durable.ledger.committed(), std::mem::take(&mut durable.ledger.commit));
        (commit.flow, commit.status) = (self.machine.flow_id(), status);
        commit.at = if expected == 0 && status == RunStatus::Running {
            self.started
        } else {
            self.machine.now()
        };
        let suspended = self.handle.0.suspended.load(Ordering::Relaxed);
        commit.wake_at =
            if suspended { Some(commit.at) } else { self.agenda.first().map(|(at, _)| at) };
        durable.riding.append(&mut durable.queued);
        durable.set_out(&self.machine.setup().run_id, Some((expected, commit)));
    }

    /// Moves the traffic with the store along as far as it goes without waiting.
    pub(super) fn pump(&mut self, context: &mut Context<'_>) -> Result<(), StoreError> {
        while let Some(durable) = self.durable.as_mut() {
            if let Some(trip) = &mut durable.trip {
                let Poll::Ready(result) = trip.poll_unpin(context) else { break };
                durable.trip = None;
                let (lease, inbox) = result?;
                durable.lease = lease;
                for command in std::mem::take(&mut durable.riding) {
                    self.carry_out(command);
                }
                self.take_in(inbox);
            } else if self.machine.end().is_some() || durable.resting && !durable.ledger.is_dirty()
            {
                break;
            } else if durable
                .tick
                .get_or_insert_with(|| Delay::new(INBOX_EVERY))
                .poll_unpin(context)
                .is_ready()
            {
                durable.tick = None;
                if durable.ledger.committed() > 0 {
                    durable.set_out(&self.machine.setup().run_id, None);
                }
            } else if durable.ledger.is_dirty() {
                self.commit(RunStatus::Running);
            } else {
                break;
            }
        }
        self.handle.0.take_store_error().map_or(Ok(()), Err)
    }

    /// Commits the first record, before the machine has done anything.
    pub(super) fn poll_stored(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), StoreError>> {
        if self.durable.as_ref().is_some_and(|it| it.ledger.committed() == 0 && it.trip.is_none()) {
            self.commit(RunStatus::Running);
        }
        if let Err(error) = self.pump(context) {
            self.abandon(&error);
            return Poll::Ready(Err(error));
        }
        let travels = self.durable.as_ref().is_some_and(|it| it.is_travelling());
        if travels { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    /// Messages come first, so that a retry that was asked for after one has it.
    pub(super) fn take_in(&mut self, inbox: Inbox) {
        messages(&inbox.letters).for_each(|message| self.handle.0.deliver_message(message));
        inbox
            .answers
            .into_iter()
            .for_each(|(request, answer)| self.handle.0.deliver(&request, answer));
        self.handle.0.cancelled.fetch_or(inbox.cancel, Ordering::Relaxed);
    }

    /// Takes a run that has nothing to do one step towards rest, and tells whether it is there.
    pub(super) fn rest(&mut self) -> bool {
        let Some(durable) = self.durable.as_mut() else { return true };
        match self.machine.end() {
            Some(end) if !durable.ended => {
                let unsent =
                    durable.queued.iter().filter(|command| matches!(command, Command::Call(..)));
                let unsent =
                    unsent.filter_map(Command::awaits).map(|(_, address)| address.into()).collect();
                durable.ledger.end(self.machine.now(), end, unsent);
                durable.ended = true;
                self.commit(end.status.into());
            }
            None if !std::mem::replace(&mut durable.informed, true) => {
                durable.set_out(&self.machine.setup().run_id, None)
            }
            None if !durable.resting => self.commit(RunStatus::Waiting),
            _ => return true,
        }
        false
    }

    /// Once the run has ended, calls that ride on a commit wait for the record that they never went out.
    pub(super) fn recall_riders(&mut self) {
        if let Some(durable) = self.durable.as_mut().filter(|durable| !durable.ended) {
            durable.queued.splice(..0, durable.riding.drain(..));
        }
    }
}

impl From<Status> for RunStatus {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Completed,
            Status::Waiting => Self::Waiting,
            Status::Failed => Self::Failed,
            Status::Rejected => Self::Rejected,
            Status::Cancelled => Self::Cancelled,
        }
    }
}

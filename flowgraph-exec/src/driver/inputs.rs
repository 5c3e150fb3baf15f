//! What the machine is fed next.

use super::{Driver, agenda};
use crate::journal::Recalled;
use crate::machine::Input;
use flowgraph::{Timestamp, Value};
use flowgraph_store::Settled;
use futures::{FutureExt, StreamExt};
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// A stored run whose next timer is further off than this rests until then.
pub(crate) const LINGER: Duration = Duration::from_secs(60);

impl Driver {
    /// Feeds the machine its next input. `false` means that the run can only wait. With `more`, the
    /// machine still has work, which happens only to a run that is being suspended.
    pub(super) fn poll_input(&mut self, context: &mut Context<'_>, more: bool) -> Poll<bool> {
        let (suspended, busy) = (
            self.handle.0.suspended.load(Ordering::Relaxed),
            self.durable.as_ref().is_some_and(|d| d.is_busy()),
        );
        if suspended {
            // Only the timeouts of calls in flight, and deadlines, still pass.
            self.agenda.drop_compelling();
            self.live
                .values_mut()
                .filter(|live| live.request.is_some())
                .for_each(|live| live.canceller = None);
        }
        if more {
            return Poll::Ready(busy || !self.pending.is_empty() || !self.arrived.is_empty());
        }
        // What arrived while no one drove the run comes before any timer that has come due since.
        if self.inbox.is_some() && busy {
            return Poll::Pending;
        }
        self.inbox.take().into_iter().for_each(|inbox| self.take_in(inbox));
        if let Some((_, recalled)) = self.recalled.pop_first() {
            self.feed(recalled.input.clone(), Some(&recalled));
        } else if let Some(input) = self.arrived.pop_front().or_else(|| self.handle.0.next_answer())
        {
            self.feed(input, None);
        } else if let Poll::Ready(Some(input)) = self.pending.poll_next_unpin(context) {
            input.into_iter().for_each(|input| self.feed(input, None));
        } else if let Some(entry) = self.agenda.first().filter(|(at, _)| *at <= self.now()) {
            self.fire(entry);
        } else if self.handle.0.cancelled.load(Ordering::Relaxed) {
            // The caller acts on it.
        } else if suspended && !busy && self.pending.is_empty() {
            return Poll::Ready(false);
        } else {
            return self.poll_time(context, busy);
        }
        Poll::Ready(true)
    }

    fn poll_time(&mut self, context: &mut Context<'_>, busy: bool) -> Poll<bool> {
        #[cfg(feature = "mock")]
        if !busy && self.jump() {
            return Poll::Ready(true);
        }
        let worth_it = |at: Timestamp| self.durable.is_none() || at <= self.now().after(LINGER);
        if !busy
            && self.pending.is_empty()
            && !self.keep_waiting
            && !self.agenda.next_compelling().is_some_and(worth_it)
        {
            return Poll::Ready(false);
        }
        let Some((at, _)) = self.agenda.first().filter(|_| self.virtual_now().is_none()) else {
            return Poll::Pending;
        };
        let sleep = match &mut self.sleep {
            Some((until, sleep)) if *until <= at => sleep,
            other => &mut other.insert((at, self.capabilities.clone().sleep_until(at).boxed())).1,
        };
        ready!(sleep.poll_unpin(context));
        self.sleep = None;
        Poll::Ready(true)
    }

    fn fire(&mut self, entry: agenda::Entry) {
        let Some(input) = self.agenda.remove(entry) else { return };
        let Some(request) =
            input.ticket().and_then(|ticket| self.live.get(ticket)?.request.clone())
        else {
            return self.feed(input, None);
        };
        let Some(store) = self
            .durable
            .as_ref()
            .filter(|_| matches!(input, Input::Fired(_)))
            .map(|d| d.store.clone())
        else {
            if self.handle.0.close(&request) {
                self.feed(input, None);
            }
            return;
        };
        // A deadline competes with answers from elsewhere, as the answer null.
        let handle = self.handle.clone();
        self.pending.push(Box::pin(async move {
            match store.settle(handle.run_id(), &request, Value::Null).await {
                Ok(Settled::Lost(answer)) => handle.0.deliver(&request, answer),
                Ok(_) => handle.0.deliver(&request, Value::Null),
                Err(error) => handle.0.fail(error),
            }
            None
        }));
    }

    fn feed(&mut self, input: Input, recalled: Option<&Recalled>) {
        let Some(ticket) = input.ticket() else { return self.record(self.now(), input, None) };
        if let (Some(canceller), Input::Finished(..)) = (self.retire(ticket), &input) {
            canceller.finish();
        }
        if self.machine.awaits(ticket) {
            self.record(self.now(), input.within(&self.machine.flow().0.limits), recalled);
        }
    }

    pub(super) fn record(&mut self, at: Timestamp, input: Input, recalled: Option<&Recalled>) {
        if let Some(durable) = &mut self.durable {
            durable.ledger.input(at, &input, recalled);
            durable.informed = false;
        }
        self.machine.handle(at, input);
    }
}

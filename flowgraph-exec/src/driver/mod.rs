//! Drives the machine with the host's capabilities and clock. It spawns nothing: all of a run's
//! work happens while its future is polled.

mod agenda;
mod capabilities;
mod commands;
mod handle;
#[cfg(feature = "mock")]
mod mocked;
mod observer;
mod run;

pub(crate) use capabilities::Capabilities;
pub use handle::RunHandle;
pub use run::Run;

use crate::machine::{Input, Machine, Ticket};
use crate::{Event, Outcome, Status};
use flowgraph::capability::Canceller;
use flowgraph::{Text, Timestamp};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use slotmap::SecondaryMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Units of the machine's work, and inputs, before a run lets other tasks have the thread.
const WORK_SLICE: usize = 4096;
const INPUT_SLICE: usize = 256;

struct Driver {
    machine: Machine,
    capabilities: Arc<Capabilities>,
    handle: RunHandle,
    flow_id: Text,
    started: Timestamp,
    /// Calls and approvers at work.
    pending: FuturesUnordered<BoxFuture<'static, Option<Input>>>,
    agenda: agenda::Agenda,
    sleep: Option<(Timestamp, BoxFuture<'static, ()>)>,
    live: SecondaryMap<Ticket, Live>,
    observer: observer::Observer,
    watched: bool,
    keep_waiting: bool,
    has_claims: bool,
    closing: Option<BoxFuture<'static, ()>>,
    #[cfg(feature = "mock")]
    player: Option<Box<crate::mock::Player>>,
}

/// What is under way for one ticket.
#[derive(Default)]
struct Live {
    entries: [Option<agenda::Entry>; 2],
    request: Option<Text>,
    canceller: Option<Canceller>,
}

impl Driver {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Outcome> {
        let _entered = self.observer.span.clone().entered();
        self.handle.0.waker.register(context.waker());
        for _ in 0..INPUT_SLICE {
            if self.handle.0.cancelled.load(Ordering::Relaxed) {
                self.machine.handle(self.now(), Input::Cancelled);
            }
            let more = self.machine.work(WORK_SLICE);
            while let Some(command) = self.machine.next_command() {
                self.carry_out(command);
            }
            if more {
                break;
            } else if self.machine.end().is_some() {
                ready!(self.poll_close(context));
                return Poll::Ready(self.outcome());
            } else if !ready!(self.poll_input(context)) {
                return Poll::Ready(self.outcome());
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    /// Feeds the machine its next input. `false` means that only an answer can bring another.
    fn poll_input(&mut self, context: &mut Context<'_>) -> Poll<bool> {
        if let Some(answer) = self.handle.0.next_answer() {
            self.feed(answer);
            return Poll::Ready(true);
        }
        if let Poll::Ready(Some(input)) = self.pending.poll_next_unpin(context) {
            input.into_iter().for_each(|input| self.feed(input));
            return Poll::Ready(true);
        }
        if let Some(entry) = self.agenda.first().filter(|(at, _)| *at <= self.now()) {
            self.fire(entry);
            return Poll::Ready(true);
        }
        #[cfg(feature = "mock")]
        if self.jump() {
            return Poll::Ready(true);
        }
        if self.pending.is_empty() && !self.agenda.is_compelling() && !self.keep_waiting {
            return Poll::Ready(false);
        }
        self.poll_sleep(context).map(|()| true)
    }

    fn poll_sleep(&mut self, context: &mut Context<'_>) -> Poll<()> {
        let Some((at, _)) = self.agenda.first().filter(|_| self.virtual_now().is_none()) else {
            return Poll::Pending;
        };
        let sleep = match &mut self.sleep {
            Some((until, sleep)) if *until <= at => sleep,
            other => &mut other.insert((at, self.capabilities.clone().sleep_until(at).boxed())).1,
        };
        ready!(sleep.poll_unpin(context));
        self.sleep = None;
        Poll::Ready(())
    }

    fn fire(&mut self, entry: agenda::Entry) {
        let Some(input) = self.agenda.remove(entry) else { return };
        let request = input.ticket().and_then(|ticket| self.live.get(ticket)?.request.as_ref());
        if request.is_none_or(|request| self.handle.0.close(request)) {
            self.feed(input);
        }
    }

    fn feed(&mut self, input: Input) {
        let canceller = input.ticket().and_then(|ticket| self.retire(ticket));
        if let (Input::Finished(..), Some(canceller)) = (&input, canceller) {
            canceller.finish();
        }
        self.machine.handle(self.now(), input);
    }

    fn now(&self) -> Timestamp {
        self.virtual_now().unwrap_or_else(|| self.capabilities.now())
    }

    #[cfg(not(feature = "mock"))]
    fn virtual_now(&self) -> Option<Timestamp> {
        None
    }

    fn elapsed(&self) -> Duration {
        self.machine.now().since(self.started)
    }

    /// Aborts all that is under way, and gives back the dedup keys of a run that did not complete.
    fn poll_close(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.handle.0.close_all();
        self.live.clear();
        self.pending.clear();
        self.agenda = agenda::Agenda::default();
        let completed = self.machine.end().is_some_and(|end| end.status == Status::Completed);
        let real = self.capabilities.claims.clone().filter(|_| self.virtual_now().is_none());
        if let Some(claims) = real.filter(|_| std::mem::take(&mut self.has_claims) && !completed) {
            let run = self.machine.setup().run_id.clone();
            self.closing = Some(Box::pin(async move {
                let release = std::panic::AssertUnwindSafe(claims.release(&run)).catch_unwind();
                if !matches!(release.await, Ok(Ok(()))) {
                    tracing::warn!("the run's dedup keys could not be released");
                }
            }));
        }
        ready!(
            self.closing.as_mut().map_or(Poll::Ready(()), |closing| closing.poll_unpin(context))
        );
        self.closing = None;
        Poll::Ready(())
    }

    fn outcome(&mut self) -> Outcome {
        let (machine, end) = (&self.machine, self.machine.end());
        let (status, error) =
            (end.map_or(Status::Waiting, |end| end.status), end.and_then(|end| end.error.clone()));
        let failed = error.as_ref().map(|error| error.node());
        let trace = self
            .observer
            .recorder
            .as_ref()
            .map(|all| all.trace(machine.flow().root(), status, failed));
        let outcome = Outcome {
            run_id: machine.setup().run_id.clone(),
            status,
            output: end.map_or_else(|| machine.output(), |end| end.output.clone()),
            waiting: self.handle.waiting(),
            warnings: machine.warnings().to_vec(),
            response: machine.response().cloned().map(Into::into),
            elapsed: self.elapsed(),
            trace: trace.unwrap_or_default(),
            error,
        };
        self.observer.observe(&self.handle.0, &Event::Finished { status });
        self.handle.0.end_streams();
        outcome
    }
}

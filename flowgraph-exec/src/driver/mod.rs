//! Drives the machine with the host's capabilities, clock and store. It spawns nothing: all of a
//! run's work happens while its future is polled.

mod agenda;
mod capabilities;
mod commands;
mod durable;
mod follower;
mod handle;
mod inputs;
#[cfg(feature = "mock")]
mod mocked;
mod observer;
mod restore;
mod run;

pub(crate) use agenda::{Agenda, Entry};
pub(crate) use capabilities::Capabilities;
pub(crate) use durable::{Durable, LEASE};
pub(crate) use follower::Follower;
pub use handle::RunHandle;
pub(crate) use inputs::LINGER;
pub(crate) use restore::tracer;
pub use run::Run;

use crate::journal::{Memo, Recalled};
use crate::machine::{Attempt, Command, End, Input, Machine, Ticket};
use crate::options::DriveOptions;
use crate::{Event, Outcome, RunError, Status};
use flowgraph::capability::{Canceller, Request};
use flowgraph::{Failure, Text, Timestamp, Value};
use flowgraph_store::{Inbox, StoreError};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use slotmap::SecondaryMap;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

/// Units of the machine's work, and inputs, before a run lets other tasks have the thread.
const WORK_SLICE: usize = 4096;
const INPUT_SLICE: usize = 256;

pub(crate) struct Driver {
    machine: Machine,
    capabilities: Arc<Capabilities>,
    handle: RunHandle,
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
    durable: Option<Box<Durable>>,
    /// What the last driver left open, each with whether it was recorded, and what came since.
    backlog: Vec<(Command, bool)>,
    inbox: Option<Inbox>,
    /// The claims of dedup keys that were replayed, each with what it was granted.
    claims: Vec<(Attempt, Value)>,
    /// Inputs that wait for the machine to finish the work that is due.
    arrived: VecDeque<Input>,
    memo: Memo,
    /// In the order in which the forked run had them.
    recalled: BTreeMap<(Timestamp, Option<usize>, Option<Ticket>), Recalled>,
    #[cfg(feature = "mock")]
    player: Option<Box<crate::mock::Player>>,
}

/// What is under way for one ticket.
#[derive(Default)]
struct Live {
    entries: [Option<agenda::Entry>; 2],
    request: Option<Text>,
    /// A timer, as an outcome lists it.
    timer: Option<Box<Request>>,
    canceller: Option<Canceller>,
}

impl Driver {
    fn new(
        mut machine: Machine,
        started: Timestamp,
        capabilities: Arc<Capabilities>,
        drive: DriveOptions,
        durable: Option<Durable>,
    ) -> Self {
        let (setup, flow_id) = (machine.setup(), machine.flow_id());
        let observer = observer::Observer::new(&setup.run_id, &flow_id, drive);
        let store = durable.as_ref().map(|durable| durable.store.clone());
        let handle = RunHandle::new(setup.run_id.clone(), machine.flow().clone(), store);
        if observer.is_curious() {
            machine.watch();
        }
        Self {
            machine,
            capabilities,
            handle,
            started,
            pending: Default::default(),
            agenda: Default::default(),
            sleep: None,
            live: SecondaryMap::with_capacity(1),
            watched: observer.is_curious(),
            observer,
            keep_waiting: drive.keep_waiting,
            has_claims: false,
            closing: None,
            durable: durable.map(Box::new),
            backlog: Vec::new(),
            inbox: None,
            claims: Vec::new(),
            arrived: VecDeque::new(),
            memo: Memo::default(),
            recalled: BTreeMap::new(),
            #[cfg(feature = "mock")]
            player: None,
        }
    }

    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Outcome> {
        let _entered = self.observer.span.clone().entered();
        self.handle.0.waker.register(context.waker());
        if let Err(error) = ready!(self.poll_until_idle(context)) {
            self.abandon(&error);
        }
        Poll::Ready(self.outcome())
    }

    fn poll_until_idle(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StoreError>> {
        self.inbox.iter().filter(|inbox| inbox.cancel).for_each(|_| self.handle.cancel());
        self.take_over();
        for _ in 0..INPUT_SLICE {
            if self.handle.0.cancelled.load(Ordering::Relaxed) {
                self.machine.handle(self.now(), Input::Cancelled);
            }
            let more = self.machine.work(WORK_SLICE);
            while let Some(command) = self.machine.next_command() {
                self.issue(command);
            }
            let ended = self.machine.end().is_some();
            if ended {
                self.recall_riders();
                ready!(self.poll_close(context));
            }
            self.pump(context)?;
            // Calls go on while the machine is busy, as in a long loop.
            while more && let Poll::Ready(Some(input)) = self.pending.poll_next_unpin(context) {
                self.arrived.extend(input);
            }
            if more && !self.handle.0.suspended.load(Ordering::Relaxed) {
                break;
            } else if ended && self.durable.as_ref().is_some_and(|durable| durable.is_travelling())
            {
                return Poll::Pending;
            } else if (ended || !ready!(self.poll_input(context, more))) && self.rest() {
                return Poll::Ready(Ok(()));
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    /// Stops a run whose store has failed. What the store has can be resumed.
    fn abandon(&mut self, error: &StoreError) {
        let error = Some(RunError::new(&Text::default(), &store_failure(error)));
        self.machine.impose(End { status: Status::Failed, output: Default::default(), error });
        (self.durable, self.has_claims) = (None, false);
        self.abort_all();
    }

    fn abort_all(&mut self) {
        self.handle.0.close_all();
        self.live.clear();
        self.pending.clear();
        self.agenda = agenda::Agenda::default();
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
        self.abort_all();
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
        let mut timers: Vec<_> =
            self.live.values().filter_map(|live| live.timer.as_deref()).cloned().collect();
        timers.sort_by_key(Request::deadline);
        let waiting = self.handle.waiting().into_iter().chain(timers).collect();
        let outcome =
            Outcome::of(&self.machine, self.started, waiting, self.observer.recorder.as_deref());
        self.durable.iter_mut().for_each(|durable| durable.informed = false);
        self.observer.observe(&self.handle.0, &Event::Finished { status: outcome.status() });
        self.handle.0.end_streams();
        outcome
    }
}

fn store_failure(error: &StoreError) -> Failure {
    match error {
        StoreError::Sequence(_) | StoreError::Leased | StoreError::LeaseLost => Failure::new(
            "run_taken",
            "another run or process has this run id; resume that run, or choose another id",
        ),
        other => Failure::new(
            "store_failed",
            format!("{other}; resume the run when the store works again"),
        ),
    }
}

//! Drives a session with the host's capabilities, clock and store. It spawns nothing: all of a
//! run's work happens while its future is polled.

mod admission;
mod commit;
mod commons;
mod completions;
mod directives;
mod inputs;
mod restore;
mod start_marks;
mod store_link;
mod warm;

pub(crate) use commit::Committer;
pub(crate) use commons::{Commons, RunKey};
pub(crate) use start_marks::StartMarks;
pub(crate) use store_link::StoreLink;

use super::events::Events;
use super::handle::{Completing, RunHandle};
use super::observer::Observer;
use crate::calls::Capabilities;
use crate::memory::{Holding, runs_too_large};
use crate::options::DriveOptions;
use crate::store::store_failure;
use flowgraph::Timestamp;
use flowgraph::capability::Canceller;
use flowgraph_machine::machine::{End, Input, Machine};
use flowgraph_machine::report::{Outcome, Spending, Waiting};
use flowgraph_session::session::Session;
use flowgraph_store::{Inbox, StoreError};
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

/// The machine's fuel, and inputs, before a run lets other tasks have the thread.
const WORK_SLICE: usize = 4096;
const INPUT_SLICE: usize = 256;

pub(crate) struct Driver {
    /// Dropping its work for a call or a request cancels that.
    session: Session<Canceller>,
    capabilities: Arc<Capabilities>,
    pub(super) handle: RunHandle,
    /// Calls and approvers at work.
    pending: FuturesUnordered<BoxFuture<'static, Option<Input>>>,
    sleep: Option<(Timestamp, BoxFuture<'static, ()>)>,
    admissions: admission::Admissions,
    observer: Observer,
    is_watched: bool,
    keep_waiting: bool,
    /// Gives the run's dedup keys back.
    releasing: Option<BoxFuture<'static, ()>>,
    /// Only a stored run has one.
    committer: Option<Box<Committer>>,
    /// What the replay has left for the first poll, and what has come to the store since the last driver.
    replayed: Option<Box<restore::Replayed>>,
    inbox: Option<Inbox>,
    /// Whether subscribers are yet to be told of the requests that were open before.
    has_unannounced_requests: bool,
    holding: Holding,
    calls_of_requests: completions::CallsOfRequests,
    /// That of a run which had ended, and was not replayed.
    known_outcome: Option<Box<Outcome>>,
}

impl Driver {
    /// The session has a journal exactly if there is a committer.
    pub(crate) fn new(
        mut session: Session<Canceller>,
        capabilities: Arc<Capabilities>,
        drive: DriveOptions,
        committer: Option<Committer>,
    ) -> Self {
        let machine = session.machine();
        let run_id = &machine.setup().run_id;
        let is_resumed = session.journal().is_some_and(|journal| journal.taken() > 0);
        let observer = Observer::new(machine, is_resumed, drive);
        let store = committer.as_ref().map(|committer| committer.link.store.clone());
        let scope = machine.setup().context.scope().clone();
        let completing = Completing::new(scope, capabilities.clone());
        let handle = RunHandle::new(run_id.clone(), machine.flow().clone(), store, completing);
        if machine.is_undoing() {
            handle.0.set_undoing();
        }
        let is_watched = observer.is_curious();
        if is_watched {
            session.watch();
        }
        session.defer_sent();
        Self {
            session,
            capabilities,
            handle,
            pending: FuturesUnordered::new(),
            sleep: None,
            admissions: Default::default(),
            observer,
            is_watched,
            keep_waiting: drive.keep_waiting,
            releasing: None,
            committer: committer.map(Box::new),
            replayed: None,
            inbox: None,
            has_unannounced_requests: false,
            holding: Holding::default(),
            calls_of_requests: Default::default(),
            known_outcome: None,
        }
    }

    pub(crate) fn machine(&self) -> &Machine {
        self.session.machine()
    }

    pub(super) fn spent(&self) -> Spending {
        self.known_outcome.as_ref().map_or_else(|| self.machine().spent(), |it| it.usage().total())
    }

    pub(super) fn events(&mut self) -> Events {
        self.is_watched = true;
        self.session.watch();
        self.handle.0.subscribe()
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<Outcome> {
        let _entered = self.observer.span.clone().entered();
        self.handle.0.waker.register(context.waker());
        if let Err(error) = ready!(self.poll_until_idle(context)) {
            self.abandon(&error);
        }
        Poll::Ready(self.outcome())
    }

    fn poll_until_idle(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StoreError>> {
        self.take_over();
        let turn_ends = self.machine().effort() + WORK_SLICE as u64;
        for _ in 0..INPUT_SLICE {
            let has_more_work = self.work();
            let has_ended = self.machine().end().is_some();
            if has_ended {
                self.hold_back_unsent();
                ready!(self.poll_close(context));
            }
            self.poll_store(context)?;
            if has_more_work {
                self.collect_replies(context);
                if self.is_far_ahead_of_store() {
                    return Poll::Pending;
                }
                if !self.handle.0.is_suspended() {
                    break;
                }
            }
            if has_ended && self.is_calling_store() {
                return Poll::Pending;
            }
            let is_idle = has_ended || !ready!(self.poll_input(context, has_more_work));
            if is_idle && self.go_idle() {
                return Poll::Ready(Ok(()));
            }
            if self.machine().effort() >= turn_ends {
                break;
            }
        }
        context.waker().wake_by_ref();
        Poll::Pending
    }

    /// Does one slice of work, and tells whether there is more.
    fn work(&mut self) -> bool {
        if self.handle.0.is_cancelled() {
            self.session.cancel(self.now());
        }
        if self.machine().deadline().is_some() {
            self.session.heed_deadline(self.now());
        }
        let fuel = if self.is_far_ahead_of_store() { 0 } else { WORK_SLICE };
        let has_more_work = self.session.work_beside(fuel, self.observer.recorder.as_deref());
        self.heed_memory();
        self.heed_suspension();
        while let Some(command) = self.session.next_command() {
            self.start_once_admitted(command);
        }
        if self.machine().end().is_some() && self.session.begin_undo(&[]) {
            self.handle.0.set_undoing();
            return self.work();
        }
        self.start_admitted();
        has_more_work && self.machine().end().is_none()
    }

    fn memory_limit(&self) -> u64 {
        self.capabilities.memory_pool.limit(self.machine().flow().tables().limits.run_size())
    }

    /// Fails a large run that grows while all runs together hold too much.
    #[inline]
    fn heed_memory(&mut self) {
        let (pool, size) = (&self.capabilities.memory_pool, self.machine().size());
        let has_grown = self.holding.set(pool, size) && self.machine().end().is_none();
        if has_grown
            && !self.machine().is_undoing()
            && pool.is_overdrawn_by(size, self.memory_limit())
        {
            let size = self.session.count_size(self.observer.recorder.as_deref());
            self.holding.set(pool, size);
            if pool.is_overdrawn_by(size, self.memory_limit()) {
                self.session.impose(End::abandoned(&runs_too_large(self.memory_limit())));
            }
        }
    }

    /// Tells whether the run is being suspended, and if so stops asking the approver.
    fn heed_suspension(&mut self) -> bool {
        let is_suspended = self.handle.0.is_suspended();
        if is_suspended {
            self.session.suspend().for_each(drop);
        }
        is_suspended
    }

    /// Lets calls go on while the machine is busy, as in a long loop.
    fn collect_replies(&mut self, context: &mut Context<'_>) {
        while let Poll::Ready(Some(reply)) = self.pending.poll_next_unpin(context) {
            if let Some(input) = reply {
                self.session.arrive(input);
            }
        }
    }

    /// Stops a run whose store has failed. What the store has can be resumed.
    fn abandon(&mut self, error: &StoreError) {
        self.give_up(&store_failure(error));
    }

    /// Ends the run here, and stores nothing more of it.
    pub(super) fn give_up(&mut self, failure: &flowgraph::Failure) {
        self.session.impose(End::abandoned(failure));
        self.session.detach();
        self.committer = None;
        self.abort_all();
    }

    fn abort_all(&mut self) {
        self.handle.0.close_all();
        self.session.retire_all().for_each(drop);
        self.pending.clear();
    }

    fn now(&self) -> Timestamp {
        self.session.simulated_now().unwrap_or_else(|| self.capabilities.now())
    }

    /// Aborts all that is under way, and gives back the dedup keys of a run that did not complete.
    fn poll_close(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.abort_all();
        if self.session.take_claims_to_release() {
            let capabilities = self.capabilities.clone();
            let run = self.handle.clone();
            let run_context = self.machine().setup().context.clone();
            let kept = self.machine().kept_keys(&[]);
            let link = self.committer.as_ref().map(|committer| committer.link.clone());
            self.releasing = Some(Box::pin(async move {
                let release = || capabilities.release_claims(run.run_id(), &run_context, &kept);
                let release = match &link {
                    Some(link) => link.outlast(&run, release).boxed(),
                    None => release().boxed(),
                };
                if !matches!(AssertUnwindSafe(release).catch_unwind().await, Ok(Ok(()))) {
                    tracing::warn!("the run's dedup keys could not be released");
                }
            }));
        }
        if let Some(releasing) = &mut self.releasing {
            ready!(releasing.poll_unpin(context));
        }
        self.releasing = None;
        Poll::Ready(())
    }

    fn outcome(&mut self) -> Outcome {
        let waiting = Waiting::new(self.handle.0.requests_by_age(), self.session.shown_timers());
        let mut outcome = match &self.known_outcome {
            Some(known) => Outcome::clone(known),
            None => self.machine().outcome(waiting, self.observer.recorder.as_deref()),
        };
        self.capabilities.add_test_facts(&mut outcome, self.machine(), self.session.simulation());
        self.distrust_inbox();
        self.observer.finish(&self.handle.0, &outcome);
        self.handle.0.end_streams();
        outcome
    }
}

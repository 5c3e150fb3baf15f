//! A run that an executor drives. Its records are replayed here as they come, for its events and
//! its outcome.

use super::approver::consult;
use super::events::Events;
use super::handle::RunHandle;
use super::observer::Observer;
use crate::calls::Capabilities;
use crate::error::StoredRunError;
use crate::memory::Holding;
use crate::options::DriveOptions;
use crate::remote::{Client, FIRST_PAUSE, LONGEST_PAUSE, Progress, Submission, longer};
use crate::store::store_failure;
use flowgraph::capability::Canceller;
use flowgraph::{Failure, Text};
use flowgraph_machine::machine::{Command, End, Machine};
use flowgraph_machine::report::{Event, Outcome, Status};
use flowgraph_session::journal::{
    Header, Journal, JournalError, JournalWriter, Record, Replay, Seen,
};
use flowgraph_session::session::Simulation;
use flowgraph_store::StoreError;
use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::{Context, Poll, ready};
use std::time::Duration;

pub(crate) struct Follower {
    client: Client,
    capabilities: Arc<Capabilities>,
    pub(super) handle: RunHandle,
    observer: Observer,
    keep_waiting: bool,
    replay: Replay,
    /// Tells a test how a run that was started here has used its mocks.
    simulation: Option<Simulation>,
    journal: Journal,
    /// The first of the journal's records that the replay has not had.
    next_record: usize,
    /// How many of them it had before it started over, and so gives no events for.
    told: usize,
    /// The addresses of the calls that a fork has reused.
    reused: HashSet<Text>,
    /// What a look has found, while its records are being replayed.
    found: Option<Progress>,
    is_waiting: bool,
    submission: Option<Submission>,
    submitting: Option<BoxFuture<'static, Result<(), StoreError>>>,
    look: Option<BoxFuture<'static, Result<Progress, StoreError>>>,
    pause: Duration,
    cancel_seen: bool,
    /// The open requests, each with what stops its approver.
    asked: HashMap<Text, Option<Canceller>>,
    approvers: FuturesUnordered<BoxFuture<'static, ()>>,
    holding: Holding,
    /// What the machine held when that was last counted.
    counted: u64,
    /// Whether it has grown while the engine's runs hold too much, and is one of the largest.
    is_too_large: bool,
    done: bool,
}

impl Follower {
    pub(crate) fn new(
        capabilities: Arc<Capabilities>,
        client: Client,
        mut replay: Replay,
        drive: DriveOptions,
    ) -> Self {
        let (run, flow) = (replay.machine.setup().run_id.clone(), replay.machine.flow().clone());
        let handle = RunHandle::remote(run, flow, client.clone());
        let observer = Observer::following(drive);
        if observer.is_curious() {
            replay.machine.watch();
        }
        let mut follower = Self {
            simulation: capabilities.simulation(),
            client,
            capabilities,
            handle,
            observer,
            keep_waiting: drive.keep_waiting,
            replay,
            journal: Journal::default(),
            next_record: 0,
            told: 0,
            reused: HashSet::new(),
            found: None,
            is_waiting: false,
            submission: None,
            submitting: None,
            look: None,
            pause: FIRST_PAUSE,
            cancel_seen: false,
            asked: HashMap::new(),
            approvers: FuturesUnordered::new(),
            holding: Holding::default(),
            counted: 0,
            is_too_large: false,
            done: false,
        };
        follower.count_memory();
        follower
    }

    /// One that has replayed this journal.
    pub(crate) async fn after(
        capabilities: Arc<Capabilities>,
        client: Client,
        journal: Journal,
        drive: DriveOptions,
    ) -> Result<Self, JournalError> {
        let journal = journal.with_vocabulary(&capabilities.vocabulary);
        let (replay, from) = Replay::shortest(&journal)?;
        let mut follower = Self::new(capabilities, client, replay, drive);
        (follower.journal, follower.next_record) = (journal, from);
        follower.simulation = None;
        follower.note_reused(0);
        std::future::poll_fn(|context| follower.poll_replay(context)).await?;
        Ok(follower)
    }

    /// Has the run submitted before it is first looked at.
    pub(crate) fn submit(&mut self, submission: Submission) {
        if self.journal.records().is_empty() {
            // It was written just now, so it reads.
            self.journal.extend(&submission.run.records).unwrap_or_default();
        }
        self.observer.open_span(&self.replay.machine, submission.first.is_none());
        self.handle.0.unsubmitted.store(true, Ordering::Relaxed);
        self.submission = Some(submission);
    }

    pub(crate) fn machine(&self) -> &Machine {
        &self.replay.machine
    }

    pub(crate) fn header(&self) -> Header {
        self.journal.header()
    }

    pub(crate) fn end(&self) -> Option<Status> {
        self.replay.end.as_ref().map(|end| end.status)
    }

    pub(crate) async fn claim_again(&mut self) -> Result<(), StoredRunError> {
        let kept = self.machine().kept_keys(&self.replay.unsent());
        self.capabilities.claim_again(self.replay.claims(), kept).await
    }

    pub(super) fn events(&mut self) -> Events {
        self.replay.machine.watch();
        self.handle.0.subscribe()
    }

    /// For a run whose end is known, so that there is nothing to look for.
    pub(crate) fn settled(self) -> Self {
        Self { done: true, ..self }
    }

    /// Adds the records that follow those that it has, and tells whether it could. If not, it starts
    /// over with all of them. One may refer to a record before its snapshot, or its last ones may be
    /// of a step that the executor has lost and done again.
    fn add(&mut self, records: &[Vec<u8>]) -> Result<bool, JournalError> {
        let (from, length) = (self.journal.records().len(), self.journal.length());
        match self.journal.extend(records) {
            Err(_) if from > 0 => {
                self.journal = Journal::default().with_vocabulary(&self.capabilities.vocabulary);
                self.told = usize::try_from(length).unwrap_or(usize::MAX);
                return Ok(false);
            }
            extended => extended?,
        }
        if from == 0 && self.told > 0 {
            (self.replay, self.next_record) = Replay::shortest(&self.journal)?;
            self.replay.machine.watch();
        }
        self.note_reused(from);
        Ok(true)
    }

    fn note_reused(&mut self, from: usize) {
        let reused = self.journal.records()[from..].iter().filter(|it| it.reused().is_some());
        self.reused.extend(reused.filter_map(Record::subject).map(Text::from));
    }

    /// Replays the records that it has not yet, and lets other tasks have the thread between turns.
    fn poll_replay(&mut self, context: &mut Context<'_>) -> Poll<Result<(), JournalError>> {
        let (observer, shared, reused) = (&mut self.observer, &self.handle.0, &self.reused);
        let is_news = self.next_record >= self.told;
        let simulation = &mut self.simulation;
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            let Seen::Command(command) = seen else { return };
            match command {
                _ if !is_news => return,
                Command::Notify(event) => observer.observe(shared, event),
                Command::Call(_, call) if reused.contains(&call.address) => return,
                Command::Call(_, call) => {
                    let record = call.record(&machine.key_prefix(), machine.elapsed());
                    observer.observe(shared, &Event::CallStarted(record));
                }
                _ => {}
            }
            if let Some(simulation) = simulation.as_mut() {
                simulation.follow(machine, command);
            }
        };
        let fed = self.replay.feed_turn(&self.journal, &mut self.next_record, watcher);
        self.count_memory();
        if self.replay.machine.has_begun_undo() {
            self.handle.0.set_undoing();
        }
        if fed.is_pending() {
            context.waker().wake_by_ref();
        }
        fed
    }

    /// Has its machine and its journal count as memory of the engine.
    fn count_memory(&mut self) {
        let (machine, pool) = (&mut self.replay.machine, &self.capabilities.memory_pool);
        // Between two counts, a machine's size only grows.
        if machine.size() >= 2 * self.counted {
            self.counted = machine.count_size(self.observer.recorder.as_deref());
        }
        let size = machine.size().saturating_add(self.journal.size());
        let limit = pool.limit(machine.flow().tables().limits.run_size());
        self.is_too_large = self.holding.set(pool, size) && pool.is_overdrawn_by(size, limit);
    }

    /// What the next look finds, once its records have been replayed.
    fn poll_progress(&mut self, context: &mut Context<'_>) -> Poll<Result<Progress, Failure>> {
        let unreadable = |error| {
            let error = StoredRunError::from(error);
            Failure::new(error.code(), error.to_string())
        };
        while self.found.is_none() {
            let mut found = ready!(self.poll_look(context)).map_err(|error| failure_of(&error))?;
            if self.add(&std::mem::take(&mut found.records)).map_err(unreadable)? {
                self.found = Some(found);
            }
        }
        let found = self.found.as_mut().filter(|_| self.journal.end().is_none());
        if let Some(end) = found.and_then(|found| found.end.take()) {
            let at = self.capabilities.now();
            let ended = JournalWriter::ended_unreplayed(&self.journal, at, end);
            self.add(&ended.records).map_err(unreadable)?;
        }
        // A cancel does not wait for the replay.
        if self.handle.0.is_cancelled() && !self.cancel_seen {
            self.found = None;
            return self.poll_progress(context);
        }
        let replayed = self.poll_replay(context);
        if self.is_too_large && self.journal.end().is_none() && !self.cancel_seen {
            return Poll::Ready(Err(too_large_to_follow()));
        }
        ready!(replayed).map_err(unreadable)?;
        Poll::Ready(Ok(self.found.take().unwrap_or_default()))
    }

    /// Opens and closes requests as the replay has, and asks the approver about the new ones.
    fn update_requests(&mut self) {
        let open = self.replay.open().filter(|it| it.recorded && self.replay.end.is_none());
        let mut before = std::mem::take(&mut self.asked);
        for issued in open {
            let Command::Ask(ticket, open) = &issued.command else { continue };
            let (id, request) = (Text::from(open.request.id()), &open.request);
            let canceller = before.remove(&id).unwrap_or_else(|| {
                self.handle.0.open(*ticket, open.clone());
                self.observer.observe(&self.handle.0, &Event::Waiting(request.clone()));
                let approver = self.capabilities.approver_of_real_runs()?;
                let (context, canceller) =
                    self.replay.machine.context(&id, request.node()).cancellable();
                self.approvers
                    .push(consult(approver, request.clone(), context, self.handle.clone()).boxed());
                Some(canceller)
            });
            self.asked.insert(id, canceller);
        }
        for id in before.keys() {
            self.handle.0.close(id);
        }
    }

    pub(super) fn poll_stored(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), StoreError>> {
        if let Some(mut submission) = self.submission.take() {
            let shared = &self.handle.0;
            submission.run.cancel |= shared.is_cancelled();
            submission.run.early = shared.take_messages();
            let client = self.client.clone();
            self.submitting = Some(async move { client.submit(submission).await }.boxed());
        }
        let Some(submitting) = &mut self.submitting else { return Poll::Ready(Ok(())) };
        let result = ready!(submitting.poll_unpin(context));
        self.submitting = None;
        self.handle.0.unsubmitted.store(false, Ordering::Relaxed);
        Poll::Ready(result.inspect_err(|error| self.give_up(failure_of(error))))
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<Outcome> {
        let _entered = self.observer.span.clone().entered();
        self.handle.0.waker.register(context.waker());
        ready!(self.poll_stored(context)).unwrap_or_default();
        while !self.done && !self.handle.0.is_suspended() {
            while let Poll::Ready(Some(())) = self.approvers.poll_next_unpin(context) {}
            let progress = match ready!(self.poll_progress(context)) {
                Ok(progress) => progress,
                Err(failure) => {
                    self.give_up(failure);
                    break;
                }
            };
            self.update_requests();
            if progress.closed && self.end().is_none() {
                let error = StoredRunError::Terminated;
                self.give_up(Failure::new(error.code(), error.to_string()));
                break;
            }
            self.done = self.end().is_some() && progress.at_rest;
            let waits = self.keep_waiting || self.cancel_seen || !self.approvers.is_empty();
            self.is_waiting = progress.is_waiting;
            self.handle.0.set_waiting(progress.is_waiting);
            let may_rest = self.client.store.is_some() && self.handle.0.is_told_to_rest();
            if (progress.at_rest || progress.is_waiting && may_rest) && !waits {
                break;
            }
        }
        Poll::Ready(self.outcome())
    }

    fn poll_look(&mut self, context: &mut Context<'_>) -> Poll<Result<Progress, StoreError>> {
        let shared = &self.handle.0;
        let cancel = shared.is_cancelled();
        // A look from before an answer or a cancel might say that the run rests.
        if shared.has_news.swap(false, Ordering::Relaxed) || cancel != self.cancel_seen {
            self.look = None;
            self.pause = FIRST_PAUSE;
            self.cancel_seen = cancel;
        }
        let look = self.look.get_or_insert_with(|| {
            let (client, handle) = (self.client.clone(), self.handle.clone());
            let from = usize::try_from(self.journal.length()).unwrap_or(usize::MAX);
            let pause = self.pause;
            self.pause = longer(pause);
            look(client, handle, from, pause, cancel, self.is_waiting).boxed()
        });
        let found = ready!(look.poll_unpin(context));
        self.look = None;
        Poll::Ready(found)
    }

    pub(super) fn give_up(&mut self, failure: Failure) {
        self.submission = None;
        self.replay.end = Some(End::abandoned(&failure));
        self.done = true;
    }

    fn outcome(&mut self) -> Outcome {
        if let Some(end) = self.replay.end.clone().filter(|_| self.done) {
            self.replay.machine.impose(end);
            self.handle.0.close_all();
            self.asked.clear();
        }
        let waiting = self.replay.waiting();
        let recorder = self.observer.recorder.as_deref();
        let mut outcome = self.replay.machine.outcome(waiting, recorder);
        self.capabilities.add_test_facts(&mut outcome, self.machine(), self.simulation.as_ref());
        self.observer.finish(&self.handle.0, &outcome);
        self.handle.0.end_streams();
        self.pause = FIRST_PAUSE;
        outcome
    }
}

/// The run goes on while the executor is out of reach, so this waits for it.
async fn look(
    client: Client,
    handle: RunHandle,
    from: usize,
    pause: Duration,
    cancel: bool,
    was_waiting: bool,
) -> Result<Progress, StoreError> {
    let (run, mut warned) = (handle.run_id(), false);
    loop {
        let found = async {
            for message in handle.0.take_messages() {
                if let Err(error) = client.message(run, &message).await {
                    tracing::warn!("a message was not delivered: {error}");
                }
            }
            if cancel {
                client.executor.cancel(run).await?;
            }
            // A request that closes elsewhere leaves nothing to act on in the store.
            let lazy = || {
                let is_idle = !handle.0.is_watched() && handle.waiting().is_empty();
                let is_to_rest = was_waiting && handle.0.is_told_to_rest();
                (is_idle && !is_to_rest).then_some(was_waiting)
            };
            client.look(run, from, pause, lazy).await
        };
        match found.await {
            Err(error) if error.is_outage() => {
                if !std::mem::replace(&mut warned, true) {
                    tracing::warn!("waiting, because {error}");
                }
            }
            found => return found,
        }
        futures_timer::Delay::new(LONGEST_PAUSE).await;
    }
}

fn too_large_to_follow() -> Failure {
    let message = "the run goes on, but this process holds too much to follow it; resume it later to follow it again, or raise the host's memory limit";
    Failure::new("memory_limit", message).retryable(true)
}

fn failure_of(error: &StoreError) -> Failure {
    match error {
        StoreError::Invalid(refusal) => Failure::new("refused", refusal),
        StoreError::Unavailable(reason) => Failure::new("unavailable", reason),
        other => store_failure(other),
    }
}

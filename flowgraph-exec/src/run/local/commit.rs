//! How a stored run keeps in step with its store. A command starts only once all that led to it is
//! committed, so nothing goes out that the store does not know of. One store call is made at a time.
//!
//! | When a command is issued | It starts |
//! |---|---|
//! | the journal has records that the store lacks | after the next commit, which has them |
//! | else, a store call is under way | after that call |
//! | else | at once |
//!
//! A run with nothing to do takes these steps before it gives an outcome:
//!
//! | Phase | It then | Next phase |
//! |---|---|---|
//! | `Working` or `Reported` | reads the inbox, where an answer may wait | `InboxRead` |
//! | `InboxRead` | commits `waiting` and gives the lease up | `Resting` |
//! | `Resting` | gives the outcome | `Reported` |
//! | any, once the machine has ended | commits the end and gives the lease up | `Ended` |
//!
//! An input takes `InboxRead` back to `Working`, and `Resting` to `Reported`. A store call that
//! takes the lease again turns `Reported` into `Working`, and `Resting` into `InboxRead`.

use super::commons::InboxReader;
use super::store_link::Errand;
use super::{Driver, StartMarks, StoreLink};
use crate::run::RunHandle;
use crate::store::{commit_of, describe, messages, run_status};
use flowgraph::Text;
use flowgraph_machine::machine::{Command, Machine};
use flowgraph_session::journal::JournalWriter;
use flowgraph_store::{Inbox, Lease, RunStatus, StoreError};
use futures::FutureExt;
use futures::future::BoxFuture;
use futures_timer::Delay;
use std::task::{Context, Poll};

/// The fuel that a run may use during one store call while commands wait for that. Events are among
/// them, and hold the items that the machine has let go.
const LEAD: u64 = 1 << 16;

/// One exchange with the store. It brings the lease back, unless it gave that up.
type StoreCall = BoxFuture<'static, Result<(Option<Lease>, Inbox), StoreError>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Working,
    InboxRead,
    Resting,
    Reported,
    Ended,
}

pub(crate) struct Committer {
    pub(super) link: StoreLink,
    pub(super) marks: StartMarks,
    /// `None` while a store call has it, and while the run rests.
    lease: Option<Lease>,
    for_next_commit: Vec<Command>,
    for_this_commit: Vec<Command>,
    store_call: Option<StoreCall>,
    /// The machine's effort when that call began.
    effort_at_call: u64,
    inbox_timer: Option<Delay>,
    /// Set from its first reading on, until it rests.
    reader: Option<InboxReader>,
    phase: Phase,
}

impl Committer {
    pub(crate) fn new(link: StoreLink) -> Self {
        Self {
            link,
            marks: StartMarks::default(),
            lease: None,
            for_next_commit: Vec::new(),
            for_this_commit: Vec::new(),
            store_call: None,
            effort_at_call: 0,
            inbox_timer: None,
            reader: None,
            phase: Phase::Working,
        }
    }

    /// For a run whose end is in the store.
    pub(super) fn set_ended(&mut self) {
        self.phase = Phase::Ended;
    }

    pub(super) fn is_at_rest(&self) -> bool {
        self.phase == Phase::Reported && self.lease.is_none()
    }

    pub(super) fn holds_commands(&self) -> bool {
        !self.for_next_commit.is_empty() || !self.for_this_commit.is_empty()
    }

    fn start_store_call(&mut self, run: &RunHandle, machine: &Machine, errand: Errand) {
        self.effort_at_call = machine.effort();
        let keeps_lease = errand.keeps_lease();
        self.reader.take_if(|_| !keeps_lease);
        self.phase = match self.phase {
            Phase::Reported if keeps_lease => Phase::Working,
            Phase::Resting if keeps_lease => Phase::InboxRead,
            phase => phase,
        };
        let (link, lease, run) = (self.link.clone(), self.lease.take(), run.clone());
        self.store_call = Some(Box::pin(async move { link.run(&run, lease, errand).await }));
    }

    fn is_inbox_due(&mut self, context: &mut Context<'_>) -> bool {
        let pause = || self.reader.as_ref().map_or(InboxReader::SHORTEST_PAUSE, InboxReader::pause);
        let timer = self.inbox_timer.get_or_insert_with(|| Delay::new(pause()));
        let is_due = timer.poll_unpin(context).is_ready();
        if is_due {
            self.inbox_timer = None;
            self.reader.get_or_insert_with(|| InboxReader::new(self.link.commons.clone()));
        }
        is_due
    }
}

impl Driver {
    /// Gives a run that was restored the lease and the marks under which that was done.
    pub(crate) fn hold(&mut self, lease: Lease, marks: StartMarks) {
        if let Some(committer) = &mut self.committer {
            (committer.lease, committer.marks) = (Some(lease), marks);
        }
        // What it comes with is no growth.
        self.holding.set(&self.capabilities.memory_pool, self.session.machine().size());
    }

    pub(super) fn is_calling_store(&self) -> bool {
        self.committer.as_ref().is_some_and(|committer| committer.store_call.is_some())
    }

    /// Whether the machine is to wait for the store call that is under way.
    pub(super) fn is_far_ahead_of_store(&self) -> bool {
        self.committer.as_ref().is_some_and(|it| {
            it.store_call.is_some()
                && it.holds_commands()
                && self.machine().effort() - it.effort_at_call > LEAD
        })
    }

    /// Whether a store call is under way or has yet to be made.
    pub(super) fn is_storing(&self) -> bool {
        self.is_calling_store() || self.has_batch()
    }

    pub(super) fn has_batch(&self) -> bool {
        self.session.journal().is_some_and(JournalWriter::has_batch)
    }

    fn records_committed(&self) -> u64 {
        self.session.journal().map_or(0, JournalWriter::taken)
    }

    /// The inbox is to be read again before the run next rests.
    pub(super) fn distrust_inbox(&mut self) {
        let Some(committer) = &mut self.committer else { return };
        committer.phase = match committer.phase {
            Phase::InboxRead => Phase::Working,
            Phase::Resting => Phase::Reported,
            phase => phase,
        };
    }

    pub(super) fn start_once_stored(&mut self, command: Command) {
        let has_batch = self.has_batch();
        match &mut self.committer {
            None => self.start(command),
            Some(committer) if has_batch => committer.for_next_commit.push(command),
            Some(committer) if committer.store_call.is_some() => {
                committer.for_this_commit.push(command)
            }
            Some(_) => self.start_unless_withdrawn(command),
        }
    }

    fn start_unless_withdrawn(&mut self, command: Command) {
        if command.awaits().is_none_or(|(ticket, _)| self.machine().awaits(ticket)) {
            self.start(command);
        }
    }

    fn commit(&mut self, status: RunStatus) {
        let snapshot = self.session.snapshot_if_due(status == RunStatus::Waiting);
        self.commit_with(status, snapshot);
    }

    pub(super) fn commit_with(&mut self, status: RunStatus, snapshot: Option<Vec<u8>>) {
        let (Some(committer), Some(journal)) = (&mut self.committer, self.session.journal_mut())
        else {
            return;
        };
        let expected = journal.taken();
        let mut commit = commit_of(journal.take_batch());
        let machine = self.session.machine();
        let is_first = expected == 0 && status == RunStatus::Running;
        describe(&mut commit, machine, expected == 0);
        super::completions::put_calls_in(&mut commit, &mut self.calls_of_requests);
        commit.status = status;
        commit.snapshot = snapshot;
        commit.cancel_read = machine.is_undoing();
        commit.letters_read.extend(committer.marks.take_if_survived(status != RunStatus::Running));
        commit.at = if is_first { machine.started() } else { machine.now() };
        commit.wake_at =
            if self.handle.0.is_suspended() { Some(commit.at) } else { self.session.wake_at() };
        committer.for_this_commit.append(&mut committer.for_next_commit);
        committer.start_store_call(&self.handle, machine, Errand::Append(expected, commit.into()));
    }

    fn read_inbox(&mut self) {
        if let Some(committer) = &mut self.committer {
            committer.start_store_call(&self.handle, self.session.machine(), Errand::ReadInbox);
        }
    }

    /// Moves the traffic with the store along as far as it goes without waiting.
    pub(super) fn poll_store(&mut self, context: &mut Context<'_>) -> Result<(), StoreError> {
        while self.step_store(context)? {}
        self.handle.0.take_store_error().map_or(Ok(()), Err)
    }

    /// Tells whether there may be another step.
    fn step_store(&mut self, context: &mut Context<'_>) -> Result<bool, StoreError> {
        let has_batch = self.has_batch();
        let Some(committer) = &mut self.committer else { return Ok(false) };
        if let Some(store_call) = &mut committer.store_call {
            let Poll::Ready(result) = store_call.poll_unpin(context) else { return Ok(false) };
            committer.store_call = None;
            let (lease, inbox) = result?;
            committer.lease = lease;
            for command in std::mem::take(&mut committer.for_this_commit) {
                self.start_unless_withdrawn(command);
            }
            self.take_in(inbox);
            return Ok(true);
        }
        let is_resting = matches!(committer.phase, Phase::Resting | Phase::Reported) && !has_batch;
        if is_resting || self.session.machine().end().is_some() {
            return Ok(false);
        }
        if committer.is_inbox_due(context) {
            let is_quiet = !self.session.machine().has_work() && self.pending.is_empty();
            if committer.marks.note_reading(is_quiet) {
                self.commit(RunStatus::Running);
            } else if self.records_committed() > 0 {
                self.read_inbox();
            }
            return Ok(true);
        }
        if has_batch {
            self.commit(RunStatus::Running);
        }
        Ok(has_batch)
    }

    /// Commits the first record, before the machine has done anything.
    pub(in crate::run) fn poll_stored(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<Result<(), StoreError>> {
        if self.records_committed() == 0 && !self.is_calling_store() {
            self.commit(RunStatus::Running);
        }
        if let Err(error) = self.poll_store(context) {
            self.abandon(&error);
            return Poll::Ready(Err(error));
        }
        if self.is_calling_store() { Poll::Pending } else { Poll::Ready(Ok(())) }
    }

    /// Messages come first, so that a retry that was asked for after one has it.
    pub(super) fn take_in(&mut self, inbox: Inbox) {
        for message in messages(&inbox.letters) {
            self.handle.0.deliver_message(message);
        }
        for (request, answer) in inbox.answers {
            self.handle.0.deliver(&request, answer);
        }
        if inbox.cancel {
            self.handle.cancel();
            // The store takes no answer until a commit has told it to forget the cancel.
            if self.machine().is_undoing() && !self.is_calling_store() {
                self.commit(RunStatus::Running);
            }
        }
    }

    /// Takes a run that has nothing to do one step on, and tells whether it can give its outcome.
    pub(super) fn go_idle(&mut self) -> bool {
        let Some(committer) = &mut self.committer else { return true };
        match (self.session.machine().end().map(|end| end.status), committer.phase) {
            (_, Phase::Ended) | (None, Phase::Resting) => return true,
            (Some(status), _) => {
                committer.phase = Phase::Ended;
                self.session.record_end(addresses_of_calls(&committer.for_next_commit));
                self.commit(run_status(status));
            }
            (None, Phase::Working | Phase::Reported) => {
                committer.phase = Phase::InboxRead;
                self.read_inbox();
            }
            (None, Phase::InboxRead) => {
                committer.phase = Phase::Resting;
                self.commit(RunStatus::Waiting);
            }
        }
        false
    }

    /// Once the machine has ended, the calls that wait for a commit must not start after it. They
    /// wait for the record that they never went out.
    pub(super) fn hold_back_unsent(&mut self) {
        if let Some(committer) = self.committer.as_mut().filter(|it| it.phase != Phase::Ended) {
            committer.for_next_commit.splice(..0, committer.for_this_commit.drain(..));
        }
    }
}

fn addresses_of_calls(commands: &[Command]) -> Vec<Text> {
    let address = |command: &Command| match command {
        Command::Call(_, attempt) => Some(attempt.address.clone()),
        _ => None,
    };
    commands.iter().filter_map(address).collect()
}

//! Taking a stored run up: to go on with it, to cancel it, or to [set it aside](super::set_aside).

use super::Engine;
use super::set_aside::{Aftermath, may_be_unreplayed};
use crate::error::StoredRunError;
use crate::memory::Holding;
use crate::options::{DriveOptions, ResumeOptions};
use crate::run::{Committer, Driver, Run, StartMarks};
use crate::store::{LEASE, append_and_release};
use flowgraph::Array;
use flowgraph::node::Change;
use flowgraph_machine::machine::End;
use flowgraph_machine::report::{Outcome, Status};
use flowgraph_session::journal::{Journal, JournalError};
use flowgraph_store::{Commit, Inbox, Lease, RunStatus, RunSummary, StoreError};
use std::ops::ControlFlow::{self, Break, Continue};

enum Reopened {
    Driven(Box<Driver>),
    /// It has ended, and was not replayed.
    Ended(Box<Journal>, Box<Outcome>),
}

/// The lease comes back if the run has begun an undo without a replay, and is to be read again.
type TakenUp = ControlFlow<Reopened, Lease>;

/// A run whose lease is held, as the store has it.
struct Held {
    lease: Lease,
    summary: RunSummary,
    journal: Journal,
    inbox: Inbox,
    marks: StartMarks,
}

impl Engine {
    /// Goes on with a stored run, on the graphs and contracts that it started with: after a pause or
    /// a crash, after a cancel, or after a failure by trying what failed again. A run that has
    /// completed or was rejected only gives its outcome again. One that an executor is driving is
    /// followed.
    pub async fn resume(&self, run: &str, options: ResumeOptions) -> Result<Run, StoredRunError> {
        // Whoever resumes unattended has other runs to see to, and tries again.
        if !options.unattended {
            self.find_tools_of_run(run).await;
        }
        if let Some(client) = self.client_of(run).await? {
            return self.resume_remote(client, run, &options, false).await;
        }
        match self.reopen(self.acquire(run).await?, options).await? {
            Reopened::Driven(driver) => Ok((*driver).into()),
            Reopened::Ended(journal, outcome) => {
                Ok(Driver::ended(&journal, *outcome, self.capabilities.clone())?.into())
            }
        }
    }

    /// Cancels a stored run. It gives the outcome if it could end the run itself, and `None` if the
    /// run had ended or another process drives it, which then ends it within moments.
    ///
    /// It first undoes the writes that have an `undo`, so the outcome is `waiting` if one of those
    /// waits. If this engine lacks what the flow needs, it gives `None` and leaves the run due.
    ///
    /// A run that has ended with `not_undone`, since its undo could not begin, tries that again.
    pub async fn cancel(&self, run: &str) -> Result<Option<Outcome>, StoredRunError> {
        if let Some(client) = self.client_of(run).await? {
            return self.cancel_remote(client, run).await;
        }
        let store = self.store()?;
        store.request_cancel(run).await?;
        let lease = match self.acquire(run).await {
            Err(StoredRunError::Store(StoreError::Leased)) => return Ok(None),
            lease => lease?,
        };
        let reopened = match store.inbox(&lease).await?.cancel {
            true => self.reopen(lease, ResumeOptions::new()).await.map(Some),
            false => self.retry_undo(lease).await,
        };
        match reopened {
            Ok(Some(Reopened::Driven(driver))) => Ok(Some(Run::from(*driver).await)),
            Ok(Some(Reopened::Ended(_, outcome))) => Ok(Some(*outcome)),
            Ok(None) => Ok(None),
            // It stays due for an engine that can make its undo calls.
            Err(
                StoredRunError::Start(_)
                | StoredRunError::MocksDiffer
                | StoredRunError::Store(StoreError::Leased)
                | StoredRunError::Journal(JournalError::Plugin(_)),
            ) => Ok(None),
            Err(error) => Err(error),
        }
    }

    async fn acquire(&self, run: &str) -> Result<Lease, StoredRunError> {
        if self.commons.is_waiting_for_store(&self.scope, run) {
            return Err(StoreError::Leased.into());
        }
        Ok(self.store()?.acquire(run, LEASE).await?)
    }

    async fn reopen(
        &self,
        mut lease: Lease,
        mut options: ResumeOptions,
    ) -> Result<Reopened, StoredRunError> {
        loop {
            lease = match self.read_and_take_up(lease, options.clone()).await? {
                Break(reopened) => return Ok(reopened),
                Continue(lease) => lease,
            };
            // An undo call can kill the process too, and must not go to mocks.
            options = options.unattended(true);
        }
    }

    async fn read_and_take_up(
        &self,
        lease: Lease,
        options: ResumeOptions,
    ) -> Result<TakenUp, StoredRunError> {
        let (link, drive) = (self.store_link()?, options.drive);
        if let Some(warm) = link.take_warm(lease.run(), &self.capabilities, drive)
            && warm.is_current(&link.store.run(lease.run()).await?)
        {
            let inbox = link.store.inbox(&lease).await?;
            let (goes_on, marks) = (!inbox.cancel, StartMarks::found_in(&inbox));
            let mut driver =
                warm.into_driver(self.capabilities.clone(), drive, Committer::new(link), inbox);
            self.prepare(&mut driver, goes_on, RunStatus::Waiting).await?;
            driver.hold(lease, marks);
            return Ok(Break(Reopened::Driven(driver.into())));
        }
        let (summary, journal) = self.load_to_drive(lease.run(), drive).await?;
        let inbox = link.store.inbox(&lease).await?;
        let marks = StartMarks::found_in(&inbox);
        self.take_up(Held { lease, summary, journal, inbox, marks }, options).await
    }

    async fn take_up(
        &self,
        mut held: Held,
        options: ResumeOptions,
    ) -> Result<TakenUp, StoredRunError> {
        let (status, is_cancelled) = (held.summary.status, held.inbox.cancel);
        let goes_on = !is_cancelled && !status.is_final();
        let is_plain = !options.drive.trace && !self.is_mocked();
        if options.unattended && status.has_ended() {
            return Err(StoredRunError::Ended);
        } else if status.is_final()
            && is_plain
            && let Some(outcome) = held.journal.outcome()
        {
            self.store()?.release(held.lease).await?;
            return Ok(Break(Reopened::Ended(held.journal.into(), outcome.into())));
        } else if is_cancelled && !is_replay_worthwhile(&held) {
            return self.end_unreplayed(held, cancelled()).await;
        } else if goes_on {
            self.refuse_replaced(&held.journal).await?;
            refuse_undone(&held.journal)?;
            held.journal.check_plugins()?;
            self.check_mocks(&held.journal.header(), options.unattended)?;
        }
        if options.unattended
            && let Some(failure) = held.marks.verdict()
        {
            return self.end_unreplayed(held, End::abandoned(&failure)).await;
        }
        let _room = self.room_to_restore(&held.journal, options.unattended && goes_on)?;
        let is_marked = options.unattended || is_cancelled;
        if is_marked {
            held.marks.await_turn(&self.commons)?;
            held.marks.add(&**self.store()?, held.lease.run()).await?;
        }
        match self.restore(&held, options.drive, goes_on).await {
            Ok(mut driver) => {
                driver.hold(held.lease, held.marks);
                Ok(Break(Reopened::Driven(driver.into())))
            }
            Err(StoredRunError::Journal(error))
                if is_cancelled && !leaves_undo_due(&error, &held) =>
            {
                self.end_unreplayed(held, cancelled()).await
            }
            Err(error) => {
                if is_marked {
                    self.take_marks_back(held, 0).await.unwrap_or_default();
                }
                Err(error)
            }
        }
    }

    /// A journal counts as memory of the engine while it is replayed. Who `can_wait` gets `Leased`
    /// if other runs leave no room for it.
    fn room_to_restore(&self, journal: &Journal, can_wait: bool) -> Result<Holding, StoreError> {
        let (pool, mut room) = (&self.capabilities.memory_pool, Holding::default());
        let (size, limit) = (journal.size().saturating_mul(2), pool.limit(self.limits.run_size()));
        let is_crowded = pool.held() > limit / 16 && pool.held().saturating_add(size) > limit;
        if room.set(pool, size) && is_crowded && can_wait {
            return Err(StoreError::Leased);
        }
        Ok(room)
    }

    async fn restore(
        &self,
        held: &Held,
        drive: DriveOptions,
        goes_on: bool,
    ) -> Result<Driver, StoredRunError> {
        let mut whole = None;
        let mut driver = loop {
            let journal = whole.as_ref().unwrap_or(&held.journal);
            let (capabilities, committer) =
                (self.capabilities.clone(), Committer::new(self.store_link()?));
            let restored =
                Driver::restore(journal, capabilities, drive, committer, held.inbox.clone());
            match restored.await {
                Err(_) if journal.has_snapshot() => {}
                restored => break restored?,
            }
            whole = Some(self.journal(held.lease.run()).await?);
        };
        if !goes_on && driver.machine().has_writes_to_undo() {
            self.check_mocks(&held.journal.header(), true)?;
        }
        self.prepare(&mut driver, goes_on, held.summary.status).await?;
        Ok(driver)
    }

    async fn prepare(
        &self,
        driver: &mut Driver,
        goes_on: bool,
        status: RunStatus,
    ) -> Result<(), StoredRunError> {
        if goes_on || driver.machine().has_writes_to_undo() {
            self.check_needs(driver.machine().flow(), driver.machine().setup())?;
        }
        // A run that has come to rest has given no key back.
        if goes_on && status != RunStatus::Waiting {
            let (claims, kept) = (driver.claims(), driver.machine().kept_keys(&[]));
            self.capabilities.claim_again(claims, kept).await?;
        }
        Ok(())
    }

    /// For what has failed and was no crash. The first `kept` marks stay. If the store fails too, the
    /// others count as crashes after all.
    async fn take_marks_back(&self, held: Held, kept: usize) -> Result<(), StoredRunError> {
        let mut commit = Commit::default();
        commit.status = held.summary.status;
        commit.at = held.summary.updated;
        commit.wake_at = held.summary.wake_at;
        commit.letters_read = held.marks.letters().iter().skip(kept).copied().collect();
        Ok(append_and_release(&**self.store()?, held.lease, held.summary.records, commit).await?)
    }

    /// Ends a run with no replay of its last work, or begins to undo its writes so.
    async fn end_unreplayed(&self, mut held: Held, end: End) -> Result<TakenUp, StoredRunError> {
        let earlier_marks = held.marks.letters().len();
        match self.store_aftermath(&mut held, end).await {
            Ok(None) => Ok(Continue(held.lease)),
            Ok(Some(outcome)) => {
                self.store()?.release(held.lease).await?;
                Ok(Break(Reopened::Ended(held.journal.into(), outcome.into())))
            }
            Err(error) => {
                self.take_marks_back(held, earlier_marks).await.unwrap_or_default();
                Err(error)
            }
        }
    }

    /// Gives the run's outcome, unless it has begun an undo.
    async fn store_aftermath(
        &self,
        held: &mut Held,
        end: End,
    ) -> Result<Option<Outcome>, StoredRunError> {
        let (store, run) = (self.store()?, held.summary.id.clone());
        let salvage = self.salvage_with_care(&run, &held.journal, &mut held.marks).await?;
        let Aftermath { mut commit, ending } =
            self.aftermath(&run, &held.journal, salvage, end).await?;
        commit.letters_read = held.marks.letters().into();
        if ending.is_none() {
            let open = store.open_requests(Some(&run)).await?;
            let answered = store.inbox(&held.lease).await?.answers;
            commit.closed = open.iter().map(|open| open.request.id().into()).collect();
            commit.closed.extend(answered.into_iter().map(|(request, _)| request));
            commit.cancel_read = true;
        }
        let elapsed = commit.at.since(held.summary.started);
        store.append(&held.lease, held.summary.records, commit).await?;
        Ok(ending.map(|(end, report)| end.outcome(run, report, elapsed)))
    }

    /// For a run that has ended: begins the undo that could not be made then, if there is one.
    async fn retry_undo(&self, lease: Lease) -> Result<Option<Reopened>, StoredRunError> {
        let store = self.store()?;
        if may_be_unreplayed(&store.run(lease.run()).await?)
            && let Ok((summary, journal)) = self.load(lease.run(), true).await
            && let Some(end) = journal.end_that_lacks_undo().cloned()
        {
            let inbox = store.inbox(&lease).await?;
            let marks = StartMarks::found_in(&inbox);
            let held = Held { lease, summary, journal, inbox, marks };
            return match self.end_unreplayed(held, end).await? {
                Continue(lease) => {
                    self.reopen(lease, ResumeOptions::new().unattended(true)).await.map(Some)
                }
                Break(_) => Ok(None),
            };
        }
        store.release(lease).await?;
        Ok(None)
    }
}

/// An engine that has the plugin can still undo the run's writes.
fn leaves_undo_due(error: &JournalError, held: &Held) -> bool {
    matches!(error, JournalError::Plugin(_)) && held.journal.has_undo()
}

pub(super) fn refuse_undone(journal: &Journal) -> Result<(), StoredRunError> {
    if journal.is_undone() { Err(StoredRunError::Undone) } else { Ok(()) }
}

fn cancelled() -> End {
    End { status: Status::Cancelled, output: Array::new(), error: None }
}

/// A cancel needs no replay. But one gives the output and usage so far, finds the written dedup keys
/// that the records at hand do not list, and lets an undo settle more writes unasked. It is made if
/// one of these may be so, and the run has done no harm.
fn is_replay_worthwhile(held: &Held) -> bool {
    let journal = &held.journal;
    if journal.last_salvaged().is_some() {
        return held.marks.verdict().is_none();
    }
    let lists_keys =
        journal.header().semantics.has(Change::WrittenKeysStay) && !journal.has_snapshot();
    let is_at_rest = held.summary.status == RunStatus::Waiting;
    held.marks.is_empty() && (is_at_rest || !lists_keys && journal.has_keys() || journal.has_undo())
}

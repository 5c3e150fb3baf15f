//! Starting, resuming and cancelling a run that an executor drives.

use super::Engine;
use crate::error::StoredRunError;
use crate::options::{DriveOptions, ResumeOptions};
use crate::remote::{
    CLOSING, Client, Executor, Handover, StoreCopy, Submission, name_of_store, perform,
};
use crate::run::{Driver, Follower, Run};
use crate::store::{LEASE, commit_of, describe, run_status, wait_for_lease};
use flowgraph::{Text, Value};
use flowgraph_machine::report::{Outcome, Status};
use flowgraph_session::journal::{Journal, JournalError, JournalWriter, Marks, Replay, Start};
use flowgraph_store::{Commit, RunStatus, Snapshot, StoreError};
use std::sync::Arc;
use std::time::Duration;

/// The lease that is taken to see whether a store can write.
const READINESS: &str = "flowgraph:ready";

impl Engine {
    /// Fails while the store takes no write, or the [executor](Self::with_executor) is out of reach.
    pub async fn check_ready(&self) -> Result<(), StoreError> {
        if self.is_waiting_for_store() {
            return Err(StoreError::Unavailable("runs are waiting for the store".into()));
        }
        if let Some(store) = &self.store {
            match store.acquire(READINESS, LEASE).await {
                // Another check has just written it.
                Err(StoreError::Leased) => {}
                lease => store.release(lease?).await?,
            }
        }
        match &self.executor {
            Some(executor) => executor.check_ready().await,
            None => Ok(()),
        }
    }

    /// A word that is the same for all engines with this store, or for all with none. An executor
    /// gives a worker only the runs [that have the same](Handover::store_name).
    pub async fn store_name(&self) -> Result<Text, StoreError> {
        name_of_store(self.store.as_deref()).await
    }

    /// Does what the [data](crate::remote::Task::data) of a task asks for, on this engine's
    /// capabilities and store, and gives the result for
    /// [`Stepper::finish`](crate::remote::Stepper::finish). A call that fails has a result too.
    /// Dropping the future cancels the call. A task of another scope is refused, and so is one of a
    /// run that is kept in another store.
    pub async fn perform(&self, task: &Value) -> Result<Value, StoreError> {
        self.perform_with(task, None).await
    }

    /// Waits for what the call of a task needs, such as a socket. A worker does so before it asks
    /// whether the call is still wanted.
    pub async fn slot_for(&self, task: &Value) -> Option<flowgraph::capability::Slot> {
        Some(crate::remote::slot_for(task, &self.capabilities)?.await)
    }

    /// As [`Self::perform`], with what [`Self::slot_for`] gave.
    pub async fn perform_with(
        &self,
        task: &Value,
        slot: Option<flowgraph::capability::Slot>,
    ) -> Result<Value, StoreError> {
        self.check_task(task)?;
        perform(task, slot, &self.scope, &self.capabilities, self.store.as_deref()).await
    }

    /// The bytes that its runs [may hold together](Self::with_memory_limit). A worker keeps no more
    /// of its [steppers](crate::remote::Stepper::size) in memory.
    pub fn memory_limit(&self) -> u64 {
        self.capabilities.memory_pool.limit(self.limits.run_size())
    }

    /// Adds from the store the records that a [compact](Handover::is_compact) handover lacks, if
    /// this release cannot go on from its snapshot. It tells whether it has.
    pub async fn complete_handover(&self, run: &mut Handover) -> Result<bool, StoredRunError> {
        if !run.is_compact() || run.journal_after_snapshot().is_some() {
            return Ok(false);
        }
        let mut earlier = self.store()?.load(&run.run).await?.1;
        if earlier.len() < run.first_record {
            return Err(JournalError::Damaged(earlier.len() as u64).into());
        }
        earlier.truncate(std::mem::take(&mut run.first_record));
        run.records.splice(..0, earlier);
        Ok(true)
    }

    pub(super) fn client(&self) -> Option<Client> {
        Some(self.client_to(self.executor.clone()?))
    }

    pub(super) fn client_to(&self, executor: Arc<dyn Executor>) -> Client {
        Client {
            executor,
            store: self.store.clone(),
            vocabulary: self.vocabulary().clone(),
            capabilities: self.capabilities.clone(),
        }
    }

    /// The way to a run, unless it began in the store and so stays there.
    pub(super) async fn client_of(&self, run: &str) -> Result<Option<Client>, StoredRunError> {
        self.check_executor()?;
        let Some(store) = &self.store else { return Ok(self.client()) };
        match store.run(run).await {
            Ok(summary) if summary.remote => self.client().map(Some).ok_or(StoredRunError::Remote),
            Ok(_) | Err(StoreError::NotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn packed_mocks(&self) -> Value {
        self.capabilities.packed_mocks()
    }

    pub(super) fn start_remote(
        &self,
        client: Client,
        mut start: Start,
        drive: DriveOptions,
    ) -> Run {
        start.settle_zones();
        let marks = Marks {
            is_mocked: self.is_mocked(),
            is_stored: self.store.is_some(),
            has_layers: false,
        };
        let mut first = commit_of(JournalWriter::new(&start, marks).take_batch());
        let store_copy =
            self.store.as_ref().map(|_| StoreCopy::new(0, Some(RunStatus::Running)).to_object());
        let run = Handover {
            run: start.setup.run_id.clone(),
            records: first.records.clone(),
            at: start.at,
            store_copy: store_copy.into(),
            mocks: self.packed_mocks(),
            ..Handover::default()
        };
        let mut follower =
            Follower::new(self.capabilities.clone(), client, Replay::new(start), drive);
        describe(&mut first, follower.machine(), true);
        first.at = run.at;
        first.remote = true;
        follower.submit(Submission { run, first: Some(first), lease: None });
        follower.into()
    }

    /// Follows a run that is being driven, and submits one that has stopped.
    pub(super) async fn resume_remote(
        &self,
        client: Client,
        id: &str,
        options: &ResumeOptions,
        cancel: bool,
    ) -> Result<Run, StoredRunError> {
        let follow = async |journal| {
            Follower::after(self.capabilities.clone(), client.clone(), journal, options.drive).await
        };
        let is_plain = !options.drive.trace && !self.is_mocked();
        let journal =
            if is_plain { self.recent_journal(id).await? } else { self.journal(id).await? };
        if !cancel {
            self.refuse_replaced(&journal).await?;
        }
        // The store says `running` from when a run is resumed, before its journal does.
        let status = match &self.store {
            Some(store) => store.run(id).await?.status,
            None => journal.end().map_or(RunStatus::Running, |end| run_status(end.status)),
        };
        let ended = status.has_ended() && journal.end().is_some();
        if ended && options.unattended {
            return Err(StoredRunError::Ended);
        } else if ended && status.is_final() {
            return Ok(match journal.outcome().filter(|_| is_plain) {
                Some(outcome) => {
                    Driver::ended(&journal, outcome, self.capabilities.clone())?.into()
                }
                None => follow(self.journal(id).await?).await?.settled().into(),
            });
        }
        if ended && !cancel {
            super::resume::refuse_undone(&journal)?;
        }
        let patience = if ended { CLOSING } else { Duration::ZERO };
        if options.unattended || !client.executor.wait_until_stopped(id, patience).await? {
            return if ended {
                Err(StoreError::Leased.into())
            } else {
                Ok(follow(journal).await?.into())
            };
        } else if self.store.is_none() && journal.header().is_stored {
            return Err(StoredRunError::NoStore);
        }

        let known = self.stored_records(id).await?;
        // Else another resume has come between, and this one is not to try its end again.
        let is_as_seen = known.len() as u64 <= journal.length();
        let held = match &self.store {
            Some(store) => Some((store, wait_for_lease(&**store, id).await?)),
            None => None,
        };
        // The store lacks the last calls of a run that was stopped from outside, until it has the
        // record of that end. Only a resume since then gives the executor as many records.
        let has_stored_end = journal.has_ended_unreplayed()
            && journal.replaced_by().is_none()
            && known.len() as u64 == journal.length();
        let records = match client.read(id, 0).await {
            Ok(read) if !read.closed => return Ok(follow(Journal::read(&known)?).await?.into()),
            Ok(read) if has_stored_end && read.records.len() < known.len() => known.clone(),
            Err(StoreError::NotFound(_) | StoreError::Damaged { .. }) if has_stored_end => {
                self.stored_records(id).await?
            }
            Err(StoreError::NotFound(_))
                if cancel || status != RunStatus::Running && !journal.has_ended_unreplayed() =>
            {
                self.stored_records(id).await?
            }
            Err(StoreError::NotFound(_)) => return Err(StoredRunError::Lost),
            // The history may need large values that have been deleted, and the store has the end.
            Err(StoreError::Damaged { .. }) if ended && !journal.has_ended_unreplayed() => {
                self.stored_records(id).await?
            }
            read => read?.records,
        };
        let records = Journal::joined(&known, &records)?;
        let records = records.ok_or_else(|| StoreError::Exists(format!("another run `{id}`")))?;
        let grown = records.len() > known.len() || !is_as_seen;
        // The lease would expire during a long replay, so that starts at the snapshot.
        let snapshot = self.usable_snapshot(id, &records).await?;
        let whole = || Journal::read(&records);
        let (snapshot, recent) = snapshot.unzip();
        let mut follower = follow(recent.filter(|_| is_plain).map_or_else(whole, Ok)?).await?;
        let mut run = Handover {
            run: id.into(),
            at: self.now(),
            resumed: true,
            cancel,
            zones: follower.machine().zone_updates(),
            ..Handover::default()
        };
        if let Some((store, lease)) = &held {
            let stored = store.run(id).await?.records;
            let from = usize::try_from(stored).unwrap_or(usize::MAX);
            let mut update = Commit::default();
            update.records = records.get(from..).unwrap_or_default().into();
            describe(&mut update, follower.machine(), false);
            update.at = follower.machine().now();
            update.status = follower.end().map_or(RunStatus::Running, run_status);
            store.append(lease, stored, update).await?;
            run.store_copy = StoreCopy::new(records.len(), None).to_object().into();
            run.letters = store.inbox(lease).await?.letters;
        }
        // No one has seen this end yet, so it is not tried again.
        if follower.end().is_some_and(|end| grown || cancel || end.is_final()) {
            return Ok(follower.settled().into());
        } else if !cancel {
            self.check_mocks(&follower.header(), false)?;
            self.check_needs(follower.machine().flow(), follower.machine().setup())?;
            follower.claim_again().await?;
        }
        run.mocks = match (self.packed_mocks(), follower.header().is_mocked) {
            (Value::Null, true) => flowgraph::Object::new().into(),
            (mocks, _) => mocks,
        };
        run.first_record = snapshot.as_ref().map_or(0, |(length, _)| *length);
        run.records = records.into_iter().skip(run.first_record).collect();
        run.snapshot = snapshot;
        follower.submit(Submission { run, first: None, lease: held.map(|(_, lease)| lease) });
        Ok(follower.into())
    }

    /// The store's snapshot of a run that has these records, and the journal from there on.
    async fn usable_snapshot(
        &self,
        run: &str,
        records: &[Vec<u8>],
    ) -> Result<Option<((usize, Vec<u8>), Journal)>, StoreError> {
        let Some(store) = &self.store else { return Ok(None) };
        let usable = |snapshot: Snapshot| {
            let length = usize::try_from(snapshot.records).ok()?;
            let journal = Journal::after_snapshot(&*snapshot.bytes, records.get(length..)?)?;
            let journal = journal.with_vocabulary(self.vocabulary());
            let loads = Replay::shortest(&journal).is_ok();
            loads.then_some(((length, snapshot.bytes), journal))
        };
        Ok(store.load_from_snapshot(run).await?.1.and_then(usable))
    }

    pub(super) async fn cancel_remote(
        &self,
        client: Client,
        run: &str,
    ) -> Result<Option<Outcome>, StoredRunError> {
        let mut was_driven = !client.executor.wait_until_stopped(run, Duration::ZERO).await?;
        if was_driven {
            client.executor.cancel(run).await?;
        } else {
            was_driven = self.retry_remote_undo(&client, run).await?;
        }
        if was_driven && !client.wait_until_stopped_for_good(run, CLOSING).await? {
            return Ok(None);
        }
        let outcome = self.outcome(run).await?;
        let knows = match &self.store {
            Some(store) => store.run(run).await?.status.has_ended(),
            None => outcome.status() != Status::Waiting,
        };
        // Else it was stopped from outside, and its end is yet to be recorded.
        let outcome = if knows {
            outcome
        } else {
            self.resume_remote(client, run, &ResumeOptions::new(), true).await?.await
        };
        Ok(((was_driven || !knows) && outcome.status() == Status::Cancelled).then_some(outcome))
    }
}

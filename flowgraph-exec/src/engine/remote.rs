//! Starting, resuming and cancelling a run that an executor drives.

use super::Engine;
use crate::error::StoredRunError;
use crate::options::{DriveOptions, ResumeOptions};
use crate::remote::{CLOSING, Client, Handover, StoreCopy, Submission, name_of_store, perform};
use crate::run::{Follower, Run};
use crate::store::{LEASE, commit_of, describe, run_status, wait_for_lease};
use flowgraph::{Text, Value};
use flowgraph_machine::report::{Outcome, Status};
use flowgraph_session::journal::{Journal, JournalWriter, Marks, Start};
use flowgraph_store::{Commit, RunStatus, StoreError};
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
        perform(task, slot, &self.scope, &self.capabilities, self.store.as_deref()).await
    }

    pub(super) fn client(&self) -> Option<Client> {
        Some(Client { executor: self.executor.clone()?, store: self.store.clone() })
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
        self.capabilities.mocks.as_ref().map(|mocks| mocks.pack()).unwrap_or_default()
    }

    pub(super) fn start_remote(
        &self,
        client: Client,
        mut start: Start,
        drive: DriveOptions,
    ) -> Run {
        start.settle_zones();
        let marks = Marks { is_mocked: self.is_mocked(), is_stored: self.store.is_some() };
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
        let mut follower = Follower::new(self.capabilities.clone(), client, start, drive);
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
        let follow = |records: &[Vec<u8>]| {
            let start = Journal::read(records.get(..1).unwrap_or_default())?.start()?;
            let mut follower =
                Follower::new(self.capabilities.clone(), client.clone(), start, options.drive);
            follower.catch_up(records)?;
            Ok::<_, StoredRunError>(follower)
        };
        let known = self.stored_records(id).await?;
        let mut follower = follow(&known)?;
        if !cancel {
            self.refuse_replaced(follower.journal()).await?;
        }
        // The store says `running` from when a run is resumed, before its journal does.
        let status = match &self.store {
            Some(store) => store.run(id).await?.status,
            None => follower.end().map_or(RunStatus::Running, run_status),
        };
        let ended = status.has_ended() && follower.end().is_some();
        if ended && options.unattended {
            return Err(StoredRunError::Ended);
        } else if ended && status.is_final() {
            return Ok(follower.settled().into());
        }
        let patience = if ended { CLOSING } else { Duration::ZERO };
        if options.unattended || !client.executor.wait_until_stopped(id, patience).await? {
            return if ended { Err(StoreError::Leased.into()) } else { Ok(follower.into()) };
        } else if self.store.is_none() && follower.header().is_stored {
            return Err(StoredRunError::NoStore);
        }

        let held = match &self.store {
            Some(store) => Some((store, wait_for_lease(&**store, id).await?)),
            None => None,
        };
        // The store lacks the last calls of a run that was stopped from outside.
        let records = match client.executor.read(id, 0).await {
            Ok(read) if !read.closed => return Ok(follower.into()),
            Err(StoreError::NotFound(_)) if cancel || status != RunStatus::Running => {
                self.stored_records(id).await?
            }
            Err(StoreError::NotFound(_)) => return Err(StoredRunError::Lost),
            // The history may need large values that have been deleted, and the store has the end.
            Err(StoreError::Damaged { .. }) if ended => self.stored_records(id).await?,
            read => read?.records,
        };
        let records = Journal::joined(&known, &records)?;
        let records = records.ok_or_else(|| StoreError::Exists(format!("another run `{id}`")))?;
        let grown = records.len() > known.len();
        if grown {
            follower = follow(&records)?;
        }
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
        run.records = records;
        follower.submit(Submission { run, first: None, lease: held.map(|(_, lease)| lease) });
        Ok(follower.into())
    }

    pub(super) async fn cancel_remote(
        &self,
        client: Client,
        run: &str,
    ) -> Result<Option<Outcome>, StoredRunError> {
        let was_driven = !client.executor.wait_until_stopped(run, Duration::ZERO).await?;
        if was_driven {
            client.executor.cancel(run).await?;
            if !client.executor.wait_until_stopped(run, CLOSING).await? {
                return Ok(None);
            }
        }
        let outcome = self.history(run).await?.outcome().clone();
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

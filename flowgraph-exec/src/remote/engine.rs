//! Starting, resuming and cancelling a run that an executor drives.

use super::client::CLOSING;
use super::mirror::{Mirror, lease};
use super::{Client, Handover, Submission};
use crate::driver::Follower;
use crate::journal::{Ledger, Start, decode};
use crate::options::DriveOptions;
use crate::{Engine, Outcome, ResumeOptions, Run, Status, StoredRunError};
use flowgraph::Value;
use flowgraph_store::{Commit, RunStatus, StoreError};
use std::time::Duration;

impl Engine {
    pub(crate) fn client(&self) -> Option<Client> {
        Some(Client { executor: self.executor.clone()?, store: self.store.clone() })
    }

    /// The way to a run, unless it began in the store and so stays there.
    pub(crate) async fn client_of(&self, run: &str) -> Result<Option<Client>, StoredRunError> {
        let Some(store) = &self.store else { return Ok(self.client()) };
        match store.run(run).await {
            Ok(summary) if summary.remote => self.client().map(Some).ok_or(StoredRunError::Remote),
            Ok(_) | Err(StoreError::NotFound(_)) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn packed_mocks(&self) -> Value {
        #[cfg(feature = "mock")]
        return self.mocks().map(crate::mock::Mocks::pack).unwrap_or_default();
        #[cfg(not(feature = "mock"))]
        Value::Null
    }

    pub(crate) fn start_remote(&self, client: Client, start: Start, drive: DriveOptions) -> Run {
        let marks = [("mocked", self.is_mocked()), ("stored", self.store.is_some())];
        let mut first = Ledger::new(&start, marks).commit;
        let mirror =
            self.store.as_ref().map(|_| Mirror::new(0, Some(RunStatus::Running)).to_object());
        let run = Handover {
            run: start.setup.run_id.clone(),
            records: first.records.clone(),
            at: start.at,
            mirror: mirror.into(),
            mocks: self.packed_mocks(),
            ..Handover::default()
        };
        let mut follower = Follower::new(self, client, start, drive);
        (first.flow, first.at, first.remote) = (follower.machine().flow_id(), run.at, true);
        follower.submit(Submission { run, first: Some(first), lease: None });
        follower.into()
    }

    /// Follows a run that is being driven, and submits one that has stopped.
    pub(crate) async fn resume_remote(
        &self,
        client: Client,
        id: &str,
        options: &ResumeOptions,
        cancel: bool,
    ) -> Result<Run, StoredRunError> {
        let follow = |records: &[Vec<u8>]| {
            let start = Start::first_of(&decode(records.get(..1).unwrap_or_default(), 1)?.0)?;
            let mut follower = Follower::new(self, client.clone(), start, options.drive);
            follower.catch_up(records)?;
            Ok::<_, StoredRunError>(follower)
        };
        let known = self.journal(id).await?;
        let mut follower = follow(&known)?;
        // The store says `running` from when a run is resumed, before its journal does.
        let status = match &self.store {
            Some(store) => store.run(id).await?.status,
            None => follower.end().map_or(RunStatus::Running, Into::into),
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
        } else if self.store.is_none() && follower.first()[0]["stored"] == true {
            return Err(StoredRunError::NoStore);
        }

        let held = match &self.store {
            Some(store) => Some((store, lease(&**store, id).await?)),
            None => None,
        };
        // The store lacks the last calls of a run that was stopped from outside.
        let records = match client.executor.read(id, 0).await {
            Ok(read) if !read.closed => return Ok(follower.into()),
            Err(StoreError::NotFound(_)) if cancel || status != RunStatus::Running => {
                self.journal(id).await?
            }
            Err(StoreError::NotFound(_)) => return Err(StoredRunError::Lost),
            read => read?.records,
        };
        if !records.starts_with(&known) {
            return Err(StoreError::Exists(format!("another run `{id}`")).into());
        }
        let grown = records.len() > known.len();
        if grown {
            follower = follow(&records)?;
        }
        let mut run = Handover {
            run: id.into(),
            at: self.now(),
            resumed: true,
            cancel,
            ..Handover::default()
        };
        if let Some((store, lease)) = &held {
            let stored = store.run(id).await?.records;
            let from = usize::try_from(stored).unwrap_or(usize::MAX);
            let mut update = Commit::default();
            (update.records, update.at) =
                (records.get(from..).unwrap_or_default().into(), follower.machine().now());
            update.status = follower.end().map_or(RunStatus::Running, Into::into);
            store.append(lease, stored, update).await?;
            run.mirror = Mirror::new(records.len(), None).to_object().into();
            run.letters = store.inbox(lease).await?.letters;
        }
        // No one has seen this end yet, so it is not tried again.
        if follower.end().is_some_and(|end| grown || cancel || end.is_final()) {
            return Ok(follower.settled().into());
        } else if !cancel {
            self.check_mocks(follower.first(), false)?;
            self.check_needs(follower.machine().flow(), follower.machine().setup())?;
            follower.claim_again().await?;
        }
        run.mocks = match (self.packed_mocks(), follower.first()[0]["mocked"] == true) {
            (Value::Null, true) => flowgraph::Object::new().into(),
            (mocks, _) => mocks,
        };
        run.records = records;
        follower.submit(Submission { run, first: None, lease: held.map(|(_, lease)| lease) });
        Ok(follower.into())
    }

    pub(crate) async fn cancel_remote(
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

//! What an engine does with a run that its executor drives.

use super::mirror::{Mirror, lease};
use super::{Executor, Handover, Progress};
use crate::driver::Follower;
use crate::journal::{Ledger, Start, decode};
use crate::machine::Message;
use crate::options::Manner;
use crate::{
    AnswerError, Engine, MessageError, Outcome, ResumeOptions, Run, Status, StoredRunError,
};
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_store::{Commit, Lease, RunStatus, RunStore, StoreError};
use std::sync::Arc;
use std::time::Duration;

/// How long a run that has ended, or is cancelled, may take to leave the executor.
const CLOSING: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub(crate) struct Client {
    pub(crate) executor: Arc<dyn Executor>,
    store: Option<Arc<dyn RunStore>>,
}

/// A run that is yet to be given to the executor.
pub(crate) struct Submission {
    pub(crate) run: Handover,
    /// For a new run.
    first: Option<Commit>,
    /// For a resumed run. While it is held, no other resume can get as far as to end the run, so
    /// the journal that is submitted is the latest.
    lease: Option<Lease>,
}

impl Client {
    pub(crate) async fn submit(
        &self,
        Submission { run, first, lease }: Submission,
    ) -> Result<(), StoreError> {
        let id = run.run.clone();
        let Some(store) = &self.store else { return self.executor.submit(run).await };
        let lease = match lease {
            Some(lease) => lease,
            None => store.acquire(&id, crate::driver::LEASE).await?,
        };
        match store.run(&id).await {
            Ok(taken) if first.is_some() => return Err(StoreError::Sequence(taken.records)),
            Ok(_) | Err(StoreError::NotFound(_)) => {}
            Err(error) => return Err(error),
        }
        self.executor.submit(run).await?;
        // The run is safe now, and its workers would store it too.
        if let Some(first) = first {
            store.append(&lease, 0, first).await.unwrap_or_default();
        }
        store.release(lease).await.or(Ok(()))
    }

    /// What has happened since the record `from`, and whether the executor has let the run go.
    /// A `lazy` look leaves the workers alone if the store shows nothing to act on.
    pub(crate) async fn look(
        &self,
        run: &str,
        from: usize,
        patience: Duration,
        lazy: bool,
    ) -> Result<(Progress, bool), StoreError> {
        let closed = self.executor.wait(run, patience).await?;
        if !closed && lazy && self.is_plainly_running(run).await {
            return Ok((Progress::default(), false));
        }
        if closed
            && let Some(store) = &self.store
            && let Ok((summary, mut all)) = store.load(run).await
            && summary.status.has_ended()
            && all.len() >= from
        {
            return Ok((Progress::new(all.split_off(from), true), true));
        }
        Ok((self.executor.read(run, from).await?, closed))
    }

    async fn is_plainly_running(&self, run: &str) -> bool {
        let Some(store) = &self.store else { return false };
        store.run(run).await.is_ok_and(|summary| summary.status == RunStatus::Running)
            && store.open_requests(Some(run)).await.is_ok_and(|open| open.is_empty())
    }

    pub(crate) async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let result = self.executor.answer(run, request, answer).await;
        // A run that has ended no longer tells which answer stood.
        if let (Err(AnswerError::NotOpen(_)), Some(store)) = (&result, &self.store)
            && let Ok(Some(Value::Object(stood))) =
                store.request(run, request).await.map(|it| it.answer)
        {
            return Err(AnswerError::Answered(stood.into()));
        }
        result
    }

    pub(crate) async fn message(&self, run: &str, message: &Message) -> Result<(), MessageError> {
        match (self.executor.message(run, &message.to, &message.text).await, &self.store) {
            (Err(MessageError::Ended), Some(store)) => {
                // Only once the end is stored does the store know whether the run can go on.
                self.executor.wait(run, CLOSING).await.map_err(StoredRunError::from)?;
                let posted = store.post(run, message.to_object().into()).await;
                posted.map_err(StoredRunError::from)?.map(drop).ok_or(MessageError::Ended)
            }
            (result, _) => result,
        }
    }
}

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

    pub(crate) fn start_remote(&self, client: Client, start: Start, manner: Manner) -> Run {
        let mut first = Ledger::new(&start, self.is_mocked()).commit;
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
        let mut follower = Follower::new(self, client, start, manner);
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
            let mut follower = Follower::new(self, client.clone(), start, options.manner);
            follower.catch_up(records)?;
            Ok::<_, StoredRunError>(follower)
        };
        let known = self.journal(id).await?;
        let follower = follow(&known)?;
        let ended = follower.end();
        if options.unattended && ended.is_some() {
            return Err(StoredRunError::Ended);
        }
        let patience = if ended.is_some() { CLOSING } else { Duration::ZERO };
        if ended.is_some_and(Status::is_final) || options.unattended {
            return Ok(follower.into());
        } else if !client.executor.wait(id, patience).await? {
            return if ended.is_some() {
                Err(StoreError::Leased.into())
            } else {
                Ok(follower.into())
            };
        }

        let (mut stored, mut letters, mut held) = (None, Vec::new(), None);
        if let Some(store) = &self.store {
            let lease = lease(&**store, id).await?;
            stored = usize::try_from(store.run(id).await?.records).ok();
            (letters, held) = (store.inbox(&lease).await?.letters, Some(lease));
        }
        // The store lacks the last calls of a run that was stopped from outside.
        let records = match client.executor.read(id, 0).await {
            Err(StoreError::NotFound(_)) if ended.is_some() => self.journal(id).await?,
            read => read?.records,
        };
        let grown = records.len() != known.len();
        let mut follower = if grown { follow(&records)? } else { follower };
        if grown && follower.end().is_some() {
            return Ok(follower.into());
        }
        if !cancel {
            self.check_mocks(follower.first(), false)?;
            self.check_needs(follower.machine().flow(), follower.machine().setup())?;
            follower.claim_again().await?;
        }
        let mocks = match (self.packed_mocks(), follower.first()[0]["mocked"] == true) {
            (Value::Null, true) => flowgraph::Object::new().into(),
            (mocks, _) => mocks,
        };
        let mirror = stored.map(|stored| Mirror::new(stored, None).to_object()).into();
        let (run, at) = (id.into(), self.now());
        let run = Handover {
            run,
            records,
            at,
            resumed: true,
            cancel,
            mirror,
            letters,
            mocks,
            ..Handover::default()
        };
        follower.submit(Submission { run, first: None, lease: held });
        Ok(follower.into())
    }

    pub(crate) async fn cancel_remote(
        &self,
        client: Client,
        run: &str,
    ) -> Result<Option<Outcome>, StoredRunError> {
        let was_driven = !client.executor.wait(run, Duration::ZERO).await?;
        client.executor.cancel(run).await?;
        if !client.executor.wait(run, CLOSING).await? {
            return Ok(None);
        }
        let outcome = self.history(run).await?.outcome().clone();
        if outcome.status() != Status::Waiting {
            return Ok((was_driven && outcome.status() == Status::Cancelled).then_some(outcome));
        }
        // It was stopped from outside, and never recorded an end.
        Ok(Some(self.resume_remote(client, run, &ResumeOptions::new(), true).await?.await))
    }
}

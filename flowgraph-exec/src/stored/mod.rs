//! What an engine does with the runs in its store.

mod fork;
mod history;
mod requests;

pub use fork::{Forecast, Fork};
pub use history::{History, ResolvedBinding, Step};
pub use requests::{RequestRecord, RequestStatus};

use crate::driver::{Driver, Durable, LEASE};
use crate::journal::{JournalError, Ledger, Start, decode};
use crate::machine::{Message, OpenRequest};
use crate::remote::Progress;
use crate::{AnswerError, Engine, Flow, MessageError, Outcome, ResumeOptions, Run, StartError};
use flowgraph::capability::Answer;
use flowgraph::{Timestamp, Value};
use flowgraph_store::{Lease, RunStore, Settled, StoreError};
use std::sync::Arc;

/// Why a stored run could not be resumed, read or forked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoredRunError {
    /// The engine has no store.
    #[error("the run is kept in a store; give the engine that one, by `with_store` or `--db`")]
    NoStore,
    /// The run does not exist, another process drives it, or the store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Its journal cannot be read, or replays differently.
    #[error(transparent)]
    Journal(#[from] JournalError),
    /// It gave back the keys of this `dedup` node when it ended, and another run has claimed one.
    #[error(
        "another run has since claimed an item that `{0}` let through; fork this run to go on without it"
    )]
    KeysTaken(String),
    /// It cannot be a test case, because mocks would take it further than it got.
    #[error(
        "the run was cancelled, or waits for a call or a timer; take it to its end or to a request first"
    )]
    Unfinished,
    /// It cannot be a test case, because mocks cannot write to an agent.
    #[error("a person wrote to an agent of the run, which a test cannot do; record another run")]
    Messaged,
    /// It began with mocks and this engine has none, or the other way round.
    #[error("a run cannot change between mocks and real calls; go on with it as it began")]
    MocksDiffer,
    /// It has ended, and the resume was [unattended](ResumeOptions::unattended).
    #[error("the run has ended; a person can resume it")]
    Ended,
    /// An [executor](Engine::with_executor) drives it, and this engine has none.
    #[error("another system, such as Temporal, drives the run; connect to that to go on with it")]
    Remote,
    /// Its executor was told to stop driving it, and it has not ended.
    #[error("the run was stopped from outside before it ended; resume it, or cancel it")]
    Terminated,
    /// Its executor no longer has it, and the store's copy may lack its last calls.
    #[error(
        "the run's history is gone, and the store may lack its last calls; see to those, and cancel the run"
    )]
    Lost,
    /// It needs what this engine does not have.
    #[error(transparent)]
    Start(#[from] StartError),
}

impl StoredRunError {
    /// A stable code, such as `diverged`.
    pub fn code(&self) -> &str {
        match self {
            Self::Store(StoreError::NotFound(_)) => "unknown_run",
            Self::Store(StoreError::Leased) => "run_taken",
            Self::Store(StoreError::Unavailable(_)) => "unavailable",
            Self::Store(StoreError::NewerFormat { .. }) => "newer_format",
            Self::NoStore | Self::Store(_) => "store_failed",
            Self::Journal(JournalError::Diverged { .. }) => "diverged",
            Self::Journal(JournalError::NewerFormat(_)) => "newer_format",
            Self::Journal(_) => "damaged_journal",
            Self::KeysTaken(_) => "keys_taken",
            Self::MocksDiffer => "mocks_differ",
            Self::Terminated => "run_terminated",
            Self::Lost => "run_lost",
            Self::Remote => "remote_run",
            Self::Ended => "run_ended",
            Self::Unfinished => "unfinished",
            Self::Messaged => "messaged",
            Self::Start(error) => error.code(),
        }
    }
}

/// Answers a request in the store. The first answer stands.
pub(crate) async fn settle(
    store: &dyn RunStore,
    run: &str,
    request: &str,
    answer: &Answer,
    now: Option<Timestamp>,
) -> Result<(), AnswerError> {
    let failed = |error| match error {
        StoreError::NotFound(_) => AnswerError::NotOpen(request.into()),
        other => other.into(),
    };
    let stored = store.request(run, request).await.map_err(failed)?;
    // Past the deadline, an answer only finds out whether an earlier one stands.
    let late = stored.request.deadline().zip(now).is_some_and(|(deadline, now)| deadline < now);
    if let Some(found) = stored.form["format"].as_u64().filter(|found| *found > OpenRequest::FORMAT)
    {
        return Err(StoreError::newer_format("the request", found, OpenRequest::FORMAT).into());
    }
    OpenRequest::from_form(stored.request, &stored.form).check(answer)?;
    match store
        .settle(run, request, if late { Value::Null } else { answer.clone().into() })
        .await
        .map_err(failed)?
    {
        Settled::Won if !late => Ok(()),
        Settled::Lost(Value::Object(stood)) => Err(AnswerError::Answered(stood.into())),
        _ => Err(AnswerError::NotOpen(request.into())),
    }
}

pub(crate) fn message(flow: &Flow, agent: &str, text: &str) -> Result<Message, MessageError> {
    match (flow.has_agent(agent), text.trim().is_empty()) {
        (false, _) => Err(MessageError::NotAnAgent(agent.into())),
        (_, true) => Err(MessageError::Empty),
        _ => Ok(Message { to: agent.into(), text: text.into(), letter: None }),
    }
}

impl Engine {
    fn store(&self) -> Result<&Arc<dyn RunStore>, StoredRunError> {
        self.store.as_ref().ok_or(StoredRunError::NoStore)
    }

    pub(crate) async fn records(&self, run: &str) -> Result<Vec<Value>, StoredRunError> {
        let stored = self.journal(run).await?;
        Ok(decode(&stored, stored.len() as u64)?.0)
    }

    /// While a run is driven, a call of it may be going out that its records lack.
    async fn records_at_rest(&self, run: &str) -> Result<Vec<Value>, StoredRunError> {
        match self.client_of(run).await {
            Ok(Some(client)) => match client.look(run, 0, Default::default(), || false).await? {
                Progress { at_rest: false, .. } => Err(StoreError::Leased.into()),
                Progress { records, .. } if records.is_empty() => self.records(run).await,
                Progress { records, .. } => Ok(decode(&records, records.len() as u64)?.0),
            },
            Ok(None) => {
                let lease = self.store()?.acquire(run, LEASE).await?;
                let records = self.records(run).await?;
                Ok(self.store()?.release(lease).await.map(|()| records)?)
            }
            Err(error) => Err(error),
        }
    }

    pub(crate) async fn journal(&self, run: &str) -> Result<Vec<Vec<u8>>, StoredRunError> {
        if let (None, Some(executor)) = (&self.store, &self.executor) {
            return Ok(executor.read(run, 0).await?.records);
        }
        let (summary, stored) = self.store()?.load(run).await?;
        if stored.len() as u64 != summary.records {
            decode(&stored, summary.records)?;
        }
        Ok(stored)
    }

    /// Goes on with a stored run, on the graphs and contracts that it started with: after a pause or
    /// a crash, after a cancel, or after a failure by trying what failed again. A run that has
    /// completed or was rejected only gives its outcome again. One that an executor is driving is
    /// followed.
    pub async fn resume(&self, run: &str, options: ResumeOptions) -> Result<Run, StoredRunError> {
        if let Some(client) = self.client_of(run).await? {
            return self.resume_remote(client, run, &options, false).await;
        }
        let lease = self.store()?.acquire(run, LEASE).await?;
        self.reopen(lease, options).await
    }

    /// Made-up results never lead to real calls. Mocks take over a real run only when asked to.
    pub(crate) fn check_mocks(
        &self,
        records: &[Value],
        both_ways: bool,
    ) -> Result<(), StoredRunError> {
        let was = records.first().is_some_and(|start| start["mocked"] == true);
        let differs = was != self.is_mocked() && (was || both_ways);
        if differs { Err(StoredRunError::MocksDiffer) } else { Ok(()) }
    }

    async fn reopen(&self, lease: Lease, options: ResumeOptions) -> Result<Run, StoredRunError> {
        let store = self.store()?;
        let (summary, stored) = store.load(lease.run()).await?;
        let (records, chain) = decode(&stored, summary.records)?;
        let inbox = store.inbox(&lease).await?;
        let goes_on = !inbox.cancel && !summary.status.is_final();
        if options.unattended && summary.status.has_ended() {
            return Err(StoredRunError::Ended);
        } else if goes_on {
            self.check_mocks(&records, options.unattended)?;
        }
        let durable = Durable::new(store.clone(), Some(lease), Ledger::reopen(chain, &records[0]));
        let mut run =
            Driver::restore(&records, self.capabilities.clone(), options.drive, (durable, inbox))?;
        if goes_on {
            self.check_needs(run.machine().flow(), run.machine().setup())?;
            run.claim_again().await?;
        }
        Ok(run.into())
    }

    /// Answers a request of a stored run, whether or not a process is driving it. If none is, the
    /// answer takes effect when the run is [resumed](Self::resume).
    pub async fn answer(
        &self,
        run: &str,
        request: &str,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        if let Some(client) = self.client_of(run).await? {
            return client.answer(run, request, answer).await;
        }
        let store = self.store()?;
        // A mocked run has a time of its own, in which an open request never expires.
        let now = (!self.is_mocked()).then(|| self.now());
        settle(&**store, run, request, &answer, now).await
    }

    /// Writes to an agent of a stored run, as [`RunHandle::message`](crate::RunHandle::message)
    /// does, whether or not a process is driving it. A run that has failed gets it when resumed.
    pub async fn message(&self, run: &str, agent: &str, text: &str) -> Result<(), MessageError> {
        let message = message(&self.flow_of(run).await?, agent, text)?;
        if let Some(client) = self.client_of(run).await? {
            return client.message(run, &message).await;
        }
        let posted = self
            .store()?
            .post(run, message.to_object().into())
            .await
            .map_err(StoredRunError::from)?;
        posted.map(drop).ok_or(MessageError::Ended)
    }

    async fn flow_of(&self, run: &str) -> Result<Flow, StoredRunError> {
        Ok(Start::first_of(&self.records(run).await?)?.flow)
    }

    /// Cancels a stored run. It gives the outcome if it could end the run itself, and `None` if the
    /// run had ended or another process drives it, which then ends it within moments.
    pub async fn cancel(&self, run: &str) -> Result<Option<Outcome>, StoredRunError> {
        if let Some(client) = self.client_of(run).await? {
            return self.cancel_remote(client, run).await;
        }
        let store = self.store()?;
        store.request_cancel(run).await?;
        let lease = match store.acquire(run, LEASE).await {
            Err(StoreError::Leased) => return Ok(None),
            lease => lease?,
        };
        if !store.inbox(&lease).await?.cancel {
            store.release(lease).await?;
            return Ok(None);
        }
        Ok(Some(self.reopen(lease, ResumeOptions::new()).await?.await))
    }

    /// What a stored run was given as [`RunOptions::metadata`](crate::RunOptions::metadata).
    pub async fn metadata(&self, run: &str) -> Result<Value, StoredRunError> {
        Ok(self.records(run).await?[0]["metadata"].clone())
    }
}

//! What an engine does with the runs in its store.

use super::Engine;
use crate::error::{AnswerError, MessageError, StoredRunError};
use crate::remote::{Progress, with_outside_end};
use crate::run::StoreLink;
use crate::store::{LEASE, checked_message, load_journal, settle};
use flowgraph::Value;
use flowgraph::capability::Answer;
use flowgraph_machine::report::Outcome;
use flowgraph_session::journal::{Header, Journal, JournalError, Replay};
use flowgraph_store::{RunStore, RunSummary, StoreError};
use futures::future::OptionFuture;
use futures::lock::MutexGuard;
use std::sync::Arc;
use std::time::Duration;

const STORE_PATIENCE: Duration = Duration::from_secs(15 * 60);
/// Of the `journal_size` limit.
const PART_THAT_IS_LARGE: u64 = 16;

impl Engine {
    pub(super) fn store(&self) -> Result<&Arc<dyn RunStore>, StoredRunError> {
        self.store.as_ref().ok_or(StoredRunError::NoStore)
    }

    pub(crate) async fn journal(&self, run: &str) -> Result<Journal, StoredRunError> {
        match self.store {
            Some(_) => Ok(self.load(run, false).await?.1),
            None => Ok(self.read_journal(&self.stored_records(run).await?)?),
        }
    }

    /// Waits until no one else reads all of a large journal, if this run has one. Its snapshot tells.
    pub(super) async fn turn_to_read(&self, recent: Journal) -> Option<MutexGuard<'_, ()>> {
        let is_large = recent.whole_size() > self.limits.journal_size() / PART_THAT_IS_LARGE;
        drop(recent);
        OptionFuture::from(is_large.then(|| self.commons.large_journal.lock())).await
    }

    /// The whole journal, and the turn that is to be kept for as long as that is.
    pub(super) async fn journal_in_turn(
        &self,
        run: &str,
    ) -> Result<(Journal, Option<MutexGuard<'_, ()>>), StoredRunError> {
        let recent = self.recent_journal(run).await?;
        if !recent.has_snapshot() {
            return Ok((recent, None));
        }
        let turn = self.turn_to_read(recent).await;
        Ok((self.journal(run).await?, turn))
    }

    pub(super) fn read_journal(&self, records: &[Vec<u8>]) -> Result<Journal, JournalError> {
        Ok(Journal::read(records)?.with_vocabulary(self.vocabulary()))
    }

    pub(super) fn store_link(&self) -> Result<StoreLink, StoredRunError> {
        Ok(StoreLink {
            store: self.store()?.clone(),
            scope: self.scope.clone(),
            commons: self.commons.clone(),
            patience: self.store_patience.unwrap_or(STORE_PATIENCE),
        })
    }

    /// The journal from its last snapshot on, if it has one that is of use.
    pub(super) async fn recent_journal(&self, run: &str) -> Result<Journal, StoredRunError> {
        match self.store {
            Some(_) => Ok(self.load(run, true).await?.1),
            None => self.journal(run).await,
        }
    }

    pub(super) async fn load(
        &self,
        run: &str,
        from_snapshot: bool,
    ) -> Result<(RunSummary, Journal), StoredRunError> {
        let (summary, journal) = load_journal(&**self.store()?, run, from_snapshot).await?;
        let journal = with_outside_end(journal, &summary)?;
        Ok((summary, journal.with_vocabulary(self.vocabulary())))
    }

    /// While a run is driven, a call of it may be going out that its journal lacks.
    pub(super) async fn journal_at_rest(&self, run: &str) -> Result<Journal, StoredRunError> {
        let Some(client) = self.client_of(run).await? else {
            let lease = self.store()?.acquire(run, LEASE).await?;
            let journal = self.journal(run).await?;
            self.store()?.release(lease).await?;
            return Ok(journal);
        };
        match client.look(run, 0, Default::default(), || None).await? {
            Progress { at_rest: false, .. } => Err(StoreError::Leased.into()),
            // The store may lack the last calls of a run that was ended from outside.
            Progress { end: Some(_), .. } => match client.read(run, 0).await {
                Ok(read) if self.store()?.run(run).await?.records > read.records.len() as u64 => {
                    self.journal(run).await
                }
                Ok(read) => Ok(self.read_journal(&read.records)?),
                Err(StoreError::NotFound(_) | StoreError::Damaged { .. }) => {
                    self.journal(run).await
                }
                Err(error) => Err(error.into()),
            },
            Progress { records, .. } if records.is_empty() => self.journal(run).await,
            Progress { records, .. } => Ok(self.read_journal(&records)?),
        }
    }

    pub(super) async fn stored_records(&self, run: &str) -> Result<Vec<Vec<u8>>, StoredRunError> {
        if let (None, Some(client)) = (&self.store, self.client()) {
            self.check_executor()?;
            return Ok(client.read(run, 0).await?.records);
        }
        let (summary, stored) = self.store()?.load(run).await?;
        if stored.len() as u64 != summary.records {
            Journal::read_exactly(&stored, summary.records)?;
        }
        Ok(stored)
    }

    /// Made-up results never lead to real calls. Mocks take over a real run only when asked to.
    pub(super) fn check_mocks(
        &self,
        header: &Header,
        both_ways: bool,
    ) -> Result<(), StoredRunError> {
        let was = header.is_mocked;
        let differs = was != self.is_mocked() && (was || both_ways);
        if differs { Err(StoredRunError::MocksDiffer) } else { Ok(()) }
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
        let start = self.recent_journal(run).await?.start().map_err(StoredRunError::from)?;
        let message = checked_message(&start.flow, agent, text)?;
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

    /// How a stored run has ended, or how it stands, with no trace. For one that has ended, nothing
    /// is replayed. Of any other, only what came after its last snapshot is.
    pub async fn outcome(&self, run: &str) -> Result<Outcome, StoredRunError> {
        let journal = self.recent_journal(run).await?;
        match outcome_of(&journal).await {
            Err(_) if journal.has_snapshot() => Ok(outcome_of(&self.journal(run).await?).await?),
            outcome => Ok(outcome?),
        }
    }

    /// What a stored run was given as [`RunOptions::metadata`](crate::RunOptions::metadata).
    pub async fn metadata(&self, run: &str) -> Result<Value, StoredRunError> {
        if let Ok(link) = self.store_link()
            && let Some(metadata) = link.warm_metadata(run).await
        {
            return Ok(metadata);
        }
        Ok(self.header(run).await?.metadata)
    }
}

async fn outcome_of(journal: &Journal) -> Result<Outcome, JournalError> {
    if let Some(outcome) = journal.outcome() {
        return Ok(outcome);
    }
    let mut replay = Replay::to_present(journal).await?;
    if let Some(end) = replay.end.take() {
        replay.machine.impose(end);
    }
    Ok(replay.machine.outcome(replay.waiting(), None))
}

//! Completing a call of a run in a store, with no lease.

use crate::completion::{CompletionError, CompletionStatus, likely_requests};
use crate::error::StoredRunError;
use crate::store::load_journal;
use flowgraph::capability::{Answer, Request};
use flowgraph::{Text, Timestamp, Value, Vocabulary};
use flowgraph_machine::machine::{OpenRequest, ResultLimits};
use flowgraph_session::journal::Replay;
use flowgraph_store::{RunStore, Settled, StoreError, StoredRequest};
use futures::future::OptionFuture;
use futures::lock::Mutex;

/// A call of a stored run.
pub(crate) struct StoredCall<'a> {
    pub(crate) store: &'a dyn RunStore,
    pub(crate) run: &'a str,
    pub(crate) address: &'a str,
}

/// What a completion has done, and the id of the request that it has settled.
type Done = (CompletionStatus, Option<Text>);

fn is_completion(answer: &Value) -> bool {
    answer.as_object().is_some_and(|answer| Answer::from(answer.clone()).is_completion())
}

impl StoredCall<'_> {
    /// Deadlines count only if it is given the time. Who must replay the run holds `turns` meanwhile,
    /// so that a burst of completions has only one run in memory.
    pub(crate) async fn complete(
        &self,
        answer: &Answer,
        now: Option<Timestamp>,
        vocabulary: &Vocabulary,
        turns: Option<&Mutex<()>>,
    ) -> Result<Done, CompletionError> {
        let mut has_result = false;
        for id in likely_requests(self.address) {
            let Some(stored) = self.request(&id).await? else { continue };
            if let Some(earlier) = &stored.answer {
                has_result |= earlier.get("result").is_some();
                continue;
            }
            let open = OpenRequest::from_form(stored.request, &stored.form);
            if let Some(limits) = open.result_limits
                && let Some(done) = self.settle(&open.request, limits, answer, now).await?
            {
                return Ok(done);
            }
        }
        let turn = OptionFuture::from(turns.map(Mutex::lock)).await;
        let found = self.find_by_replay(vocabulary).await;
        drop(turn);
        let found = match found {
            // This process may lack the run's plugins.
            Err(CompletionError::Stored(StoredRunError::Journal(_))) if has_result => None,
            found => found?,
        };
        if let Some((request, limits, has_undo)) = found {
            // Only a request that has opened has its deadline.
            let request = self.request(request.id()).await?.map_or(request, |it| it.request);
            if let Some(done) = self.settle(&request, limits, answer, now).await? {
                return Ok(done);
            } else if has_undo && !self.store.run(self.run).await?.status.has_ended() {
                // The store takes nothing between a cancel and the undo, which will wait for this.
                let advice = "the run is being cancelled; send the completion again shortly";
                return Err(StoreError::Unavailable(advice.into()).into());
            }
        }
        Ok((self.why_unchanged().await?, None))
    }

    /// For a call that awaits no completion.
    pub(crate) async fn why_unchanged(&self) -> Result<CompletionStatus, StoreError> {
        for id in likely_requests(self.address) {
            if self
                .request(&id)
                .await?
                .and_then(|it| it.answer)
                .is_some_and(|it| is_completion(&it))
            {
                return Ok(CompletionStatus::AlreadyCompleted);
            }
        }
        Ok(CompletionStatus::NotAwaited)
    }

    async fn request(&self, id: &str) -> Result<Option<StoredRequest>, StoreError> {
        match self.store.request(self.run, id).await {
            Err(StoreError::NotFound(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// A call starts only once all that led to it is committed, so a replay comes to it. This also
    /// tells whether the run has writes to undo.
    async fn find_by_replay(
        &self,
        vocabulary: &Vocabulary,
    ) -> Result<Option<(Request, ResultLimits, bool)>, CompletionError> {
        if self.store.run(self.run).await?.status.has_ended() {
            return Ok(None);
        }
        let recent = load_journal(self.store, self.run, true).await?.1.with_vocabulary(vocabulary);
        let replayed = Replay::to_present(&recent).await;
        let Replay { machine, .. } = match replayed {
            Err(_) if recent.has_snapshot() => {
                let whole =
                    load_journal(self.store, self.run, false).await?.1.with_vocabulary(vocabulary);
                Replay::to_present(&whole).await?
            }
            replayed => replayed?,
        };
        let request = machine.request_for_completion(self.address);
        if request.is_none() && machine.end().is_none() && machine.has_work() {
            let advice = "the run is computing; send the completion again shortly";
            return Err(StoreError::Unavailable(advice.into()).into());
        }
        let limits = ResultLimits::from(&machine.flow().tables().limits);
        Ok(request.map(|request| (request, limits, machine.has_writes_to_undo())))
    }

    /// `None` if the request has closed with no answer.
    async fn settle(
        &self,
        request: &Request,
        limits: ResultLimits,
        answer: &Answer,
        now: Option<Timestamp>,
    ) -> Result<Option<Done>, CompletionError> {
        limits.check(answer)?;
        // Past the deadline, it only finds out whether an earlier one stands.
        let is_late = request.deadline().zip(now).is_some_and(|(deadline, now)| deadline < now);
        let given = if is_late { Value::Null } else { answer.clone().into() };
        Ok(match self.store.settle_ahead(self.run, request, given).await? {
            Settled::Won if !is_late => Some((CompletionStatus::Taken, Some(request.id().into()))),
            Settled::Lost(earlier) if is_completion(&earlier) => {
                Some((CompletionStatus::AlreadyCompleted, None))
            }
            Settled::Closed => None,
            _ => Some((CompletionStatus::NotAwaited, None)),
        })
    }
}

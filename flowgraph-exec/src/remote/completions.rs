//! Completing a call of a run that an executor drives.
//!
//! The executor's history keeps whatever it is sent. So a completion passes through the client's
//! layers, and a worker that has layers refuses one that has passed through none.

use super::client::Client;
use crate::calls::SentCall;
use crate::completion::{CompletionError, CompletionStatus, LACKS_LAYERS};
use crate::error::{AnswerError, StoredRunError};
use crate::store::load_journal;
use crate::stored_completion::{StoredCall, call_under_way};
use flowgraph::Limits;
use flowgraph::capability::Answer;
use flowgraph_machine::machine::{Input, Machine, ResultLimits, call_of_outcome_request};
use flowgraph_session::journal::{Journal, Replay, Seen};
use flowgraph_store::StoreError;
use futures::future::OptionFuture;

/// Beside a completion's `result` or `failure`, it says that layers have seen that.
pub(super) const LAYERED: &str = "layered";

/// Tells which answers a worker may take. See [`Engine::completion_check`](crate::Engine::completion_check).
#[derive(Clone, Copy, Debug, Default)]
pub struct CompletionCheck {
    pub(crate) needs_layers: bool,
}

impl CompletionCheck {
    /// Refuses a completion that has passed through no layers, if the worker has some that must see it.
    pub fn check(self, answer: &Answer) -> Result<(), AnswerError> {
        if self.needs_layers && answer.is_completion() && answer.as_object()[LAYERED] != true {
            return Err(AnswerError::Invalid(LACKS_LAYERS.into()));
        }
        Ok(())
    }
}

impl Client {
    /// An executor carries a completion as the answer to its key.
    pub(crate) async fn complete(
        &self,
        run: &str,
        key: &str,
        address: &str,
        mut answer: Answer,
    ) -> Result<CompletionStatus, CompletionError> {
        let has_layers = self.capabilities.sees_completions();
        if has_layers {
            match self.sent_call(run, address).await? {
                Ok(sent) => answer = self.capabilities.complete_in_layers(&sent, &answer).await?,
                Err(unchanged) => return Ok(unchanged),
            }
        }
        // What nests too deep would not survive the way there.
        ResultLimits::from(&Limits::default().with_value_size(u64::MAX)).check(&answer)?;
        if has_layers {
            answer = answer.as_object().clone().with(LAYERED, true).into();
        }
        match self.send(run, key, answer).await {
            Ok(()) => Ok(CompletionStatus::Taken),
            Err(AnswerError::Answered(_)) => Ok(CompletionStatus::AlreadyCompleted),
            Err(AnswerError::NotOpen(_)) => Ok(self.why_unchanged(run, address).await?),
            Err(AnswerError::Invalid(fault)) => Err(CompletionError::Invalid(fault)),
            Err(error) => Err(CompletionError::Executor(error)),
        }
    }

    /// The call at this address if it can take a completion, and else why it cannot.
    async fn sent_call(
        &self,
        run: &str,
        address: &str,
    ) -> Result<Result<SentCall, CompletionStatus>, CompletionError> {
        let replayed = match self.replay(run, address, true).await {
            // This release may be unable to load the snapshot.
            Err(CompletionError::Stored(StoredRunError::Journal(_))) => {
                self.replay(run, address, false).await
            }
            replayed => replayed,
        };
        match replayed {
            Ok(Err(CompletionStatus::NotAwaited))
            | Err(CompletionError::Stored(StoredRunError::Store(StoreError::NotFound(_)))) => {
                Ok(Err(self.why_unchanged(run, address).await?))
            }
            replayed => replayed,
        }
    }

    /// The store's copy of the journal, with the records that only the executor has.
    async fn journal(&self, run: &str, from_snapshot: bool) -> Result<Journal, CompletionError> {
        let stored = self.store.as_deref().filter(|_| from_snapshot);
        let journal = match OptionFuture::from(stored.map(|it| load_journal(it, run, true))).await {
            Some(Ok((_, mut journal))) if journal.has_snapshot() => {
                let from = usize::try_from(journal.length()).unwrap_or(usize::MAX);
                journal.extend(&self.read(run, from).await?.records)?;
                journal
            }
            _ => Journal::read(&self.read(run, 0).await?.records)?,
        };
        Ok(journal.with_vocabulary(&self.vocabulary))
    }

    async fn replay(
        &self,
        run: &str,
        address: &str,
        from_snapshot: bool,
    ) -> Result<Result<SentCall, CompletionStatus>, CompletionError> {
        let journal = self.journal(run, from_snapshot).await?;
        let mut unchanged = CompletionStatus::NotAwaited;
        let mut watch = |_: &Machine, seen: Seen<'_>| {
            if let Seen::Settled(issued, Some(Input::Answered(_, answer))) = seen
                && answer.is_completion()
                && let Some((_, request)) = issued.command.awaits()
                && call_of_outcome_request(request) == Some(address)
            {
                unchanged = CompletionStatus::AlreadyCompleted;
            }
        };
        let Replay { machine, end, .. } = Replay::run(&journal, |_| {}, &mut watch).await?;
        let found = if end.is_some() { None } else { call_under_way(&machine, address)? };
        let sent = found.map(|(_, attempt)| self.capabilities.sent_call(&machine, &attempt));
        Ok(sent.ok_or(unchanged))
    }

    async fn why_unchanged(
        &self,
        run: &str,
        address: &str,
    ) -> Result<CompletionStatus, StoreError> {
        match self.store.as_deref() {
            Some(store) => StoredCall { store, run, address }.why_unchanged().await,
            None => Ok(CompletionStatus::NotAwaited),
        }
    }
}

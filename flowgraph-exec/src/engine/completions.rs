//! From the key of a pending call to its run.

use super::Engine;
use crate::completion::{Completion, CompletionError, address_in, key_in};
use crate::error::StoredRunError;
use crate::remote::CompletionCheck;
use crate::stored_completion::StoredCall;
use flowgraph::{Failure, Text, Value};
use flowgraph_machine::machine::completion_answer;
use flowgraph_store::{RunSummary, StoreError};

/// So many of a key's colons are tried as the end of its run's id.
const MOST_LEVELS: usize = 512;

fn if_found<T>(result: Result<T, StoreError>) -> Result<Option<T>, StoreError> {
    match result {
        Err(StoreError::NotFound(_)) => Ok(None),
        found => found.map(Some),
    }
}

impl Engine {
    /// Gives a [pending](flowgraph::capability::Pending) call its result or its failure, by its
    /// idempotency key. The call's wait need not have begun, and no process need be driving its run.
    /// If none is, the completion takes effect when the run is [resumed](Self::resume).
    ///
    /// It passes through this engine's [layers](Self::with_layer) before anything keeps it.
    ///
    /// A run with no store and no executor is completed [through its handle](crate::RunHandle::complete).
    pub async fn complete(
        &self,
        key: &str,
        reply: Result<Value, Failure>,
    ) -> Result<Completion, CompletionError> {
        let (run_id, summary) = self.find_run(key).await?;
        let address = address_in(&self.scope, &run_id, key)?;
        let answer = completion_answer(&reply);
        let client = match &summary {
            Some(summary) if !summary.remote => None,
            _ => Some(self.client().ok_or(StoredRunError::Remote)?),
        };
        let has_ended = summary.is_some_and(|it| it.status.has_ended());
        let status = match client {
            Some(client) => client.complete(&run_id, key, address, answer).await?,
            None => {
                let call = StoredCall { store: &**self.store()?, run: &run_id, address };
                // A mocked run has a time of its own.
                let now = (!self.is_mocked()).then(|| self.now());
                if has_ended {
                    call.why_unchanged().await?
                } else {
                    let host = (&*self.capabilities, self.vocabulary());
                    call.complete(&answer, now, host, Some(&self.commons.completing)).await?.0
                }
            }
        };
        Ok(Completion { run_id, status })
    }

    /// What an executor's worker with this engine must check an answer with, before it keeps that.
    pub fn completion_check(&self) -> CompletionCheck {
        CompletionCheck { needs_layers: self.capabilities.sees_completions() }
    }

    /// The id of the stored run that a call's idempotency key is of.
    pub async fn run_of_key(&self, key: &str) -> Result<Text, CompletionError> {
        Ok(self.find_run(key).await?.0)
    }

    /// Also gives its summary, if the store has it. A run's id and an address can both have colons.
    async fn find_run(&self, key: &str) -> Result<(Text, Option<RunSummary>), CompletionError> {
        let key = key_in(&self.scope, key)?;
        let colons = key.rmatch_indices(':').take(MOST_LEVELS);
        let ids: Vec<_> = colons.map(|(colon, _)| &key[..colon]).collect();
        self.check_executor()?;
        if let Some(store) = &self.store {
            for &run in &ids {
                if let Some(summary) = if_found(store.run(run).await)? {
                    return Ok((run.into(), Some(summary)));
                }
            }
        }
        // An executor can start a run's first call before the store has its copy.
        if let Some(executor) = &self.executor {
            for &run in &ids {
                if if_found(executor.read_with(run, 0, self.vocabulary()).await)?.is_some() {
                    return Ok((run.into(), None));
                }
            }
        } else if self.store.is_none() {
            return Err(StoredRunError::NoStore.into());
        }
        Err(CompletionError::UnknownKey)
    }
}

//! A person's word on the dedup keys that a run has kept.

use super::Engine;
use super::set_aside::is_damage;
use crate::error::StoredRunError;
use crate::store::wait_for_lease;
use flowgraph::Value;
use flowgraph::capability::{KeptKeys, RunContext};
use flowgraph_machine::plan::StartError;
use flowgraph_store::{RunStatus, RunSummary, StoreError};

/// Which of a run's dedup keys [`Engine::release_keys`] gives back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeysToRelease {
    /// Those of the items for which no write has a result.
    Unconfirmed,
    /// All, also those of the items that it has written. This reads as little of the journal as it
    /// can, and works on one that is damaged.
    All,
}

impl Engine {
    /// Lets later runs have items whose dedup keys a run has kept, as its warning `keys_kept` tells.
    /// The run must have failed, or be rejected or cancelled.
    ///
    /// A later run writes those items again. So first check that their writes have had no effect.
    pub async fn release_keys(
        &self,
        run: &str,
        which: KeysToRelease,
    ) -> Result<(), StoredRunError> {
        if self.capabilities.claims.is_none() {
            let advice = "the engine has no place for dedup keys; give it one by `with_claims`";
            return Err(StartError::MissingCapabilities(vec![advice.into()]).into());
        }
        let store = self.store()?;
        let summary = store.run(run).await?;
        let (context, kept) = match self.keys_to_keep(&summary, which).await {
            // It cannot go on, whatever its status says.
            Err(error) if is_damage(&error) && which == KeysToRelease::All => {
                (RunContext::new(self.scope.clone(), None, Value::Null), Vec::new())
            }
            found => found?,
        };
        // It keeps a resume from claiming the keys again in between.
        let lease = wait_for_lease(&**store, run).await?;
        let now = store.run(run).await?;
        if (now.status, now.records) != (summary.status, summary.records) {
            return Err(StoreError::Leased.into());
        }
        let released = self.capabilities.release_claims(run, &context, &kept).await;
        released.map_err(StoreError::backend)?;
        Ok(store.release(lease).await?)
    }

    async fn keys_to_keep(
        &self,
        summary: &RunSummary,
        which: KeysToRelease,
    ) -> Result<(RunContext, Vec<KeptKeys>), StoredRunError> {
        let run = &summary.id;
        if summary.status == RunStatus::Completed {
            return Err(StoredRunError::KeysInUse);
        }
        let mut journal = self.recent_journal(run).await?;
        if !summary.status.has_ended() {
            return Err(StoredRunError::KeysInUse);
        }
        // Its fork has the items.
        self.refuse_replaced(&journal).await?;
        let context = journal.run_context().ok_or(StoredRunError::KeysUnknown)?;
        if which == KeysToRelease::All {
            return Ok((context, Vec::new()));
        }
        // The store has only the end, and may lack the last calls.
        if summary.records < journal.length() {
            journal = self.journal_at_rest(run).await?;
        }
        let salvage = self.salvage(run, &journal).await?.ok_or(StoredRunError::KeysUnknown)?;
        let kept = salvage.written_keys(run, &context);
        Ok((context, kept))
    }
}

//! Retention, the list of scopes, and new keys.

use super::{Database, sealing};
use crate::backend::{Header, RunSelection, Stored};
use crate::{Codec, Deleted, Page, Paging, Retention, StoreError};
use flowgraph::{Scope, Text, Timestamp};
use std::ops::Bound;
use std::sync::Arc;

/// So many runs are deleted in one transaction, and other writers go between.
const RUNS_AT_ONCE: usize = 1000;

impl Database {
    /// The scopes that have any data, by name, of those that [`Self::scoped`] gives.
    pub async fn scopes(&self, paging: &Paging) -> Result<Page<Scope>, StoreError> {
        let after = paging.after.clone().map(Scope::try_from).transpose();
        let after = after.map_err(|error| StoreError::Invalid(error.to_string()))?;
        let mut from = match after {
            Some(after) if after >= self.scope => Bound::Excluded(after),
            _ => Bound::Included(self.scope.clone()),
        };
        let mut found = Vec::new();
        while found.len() < paging.with_lookahead()
            && let Some(scope) = self.backend().first_scope(from.as_ref()).await?
            && self.reaches(&scope)
        {
            found.push((Text::from(scope.clone()), scope.clone()));
            from = Bound::Excluded(scope);
        }
        Ok(paging.cut(found))
    }

    /// Encrypts with the current key all that has another, and tells how many values that were. It
    /// covers every scope that [`Self::scoped`] gives. The store stays in use meanwhile, and after an
    /// interruption it can be called again.
    pub async fn reseal(&self) -> Result<u64, StoreError> {
        let count = self.reseal_payloads().await?;
        if self.scope.is_default() {
            self.seal_header(true).await?;
        }
        self.backend().scrub().await.map(|()| count)
    }

    pub(super) async fn reseal_payloads(&self) -> Stored<u64> {
        let codec = self.codec()?.clone();
        let reseal = move |scope: &Scope, stored: &[u8]| sealing::reseal(&*codec, scope, stored);
        let only = Some(&self.scope).filter(|scope| !scope.is_default());
        self.backend().rewrite(only, Arc::new(reseal)).await
    }

    fn codec(&self) -> Stored<&Arc<dyn Codec>> {
        let advice =
            "the store has no key; give one in `FLOWGRAPH_STORE_KEY` or `OpenOptions::codec`";
        self.shared.codec.as_ref().ok_or_else(|| StoreError::Encryption(advice.into()))
    }

    pub(super) async fn seal_header(&self, is_sealed: bool) -> Stored<()> {
        let salt = sealing::seal(&**self.codec()?, &Scope::default(), &self.shared.salt.0)?;
        self.backend().set_header(Header { salt, is_sealed }).await
    }

    pub(super) async fn apply_retention(&self, retention: &Retention) -> Stored<Deleted> {
        let mut runs = 0;
        if let Some(time) = retention.runs {
            loop {
                let some = RunSelection::EndedBefore(time, RUNS_AT_ONCE);
                let count = self.backend().delete_runs(&self.scope, some).await?;
                runs += count;
                if count < RUNS_AT_ONCE as u64 {
                    break;
                }
            }
        }
        let swept = self.backend().sweep(&self.scope, retention, Timestamp::now()).await?;
        Ok(Deleted { runs, ..swept })
    }

    pub(super) async fn prune_runs(&self, ended_before: Timestamp) -> Stored<u64> {
        let retention = Retention { runs: Some(ended_before), ..Retention::new() };
        let deleted = self.apply_retention(&retention).await?;
        self.backend().scrub().await.map(|()| deleted.runs)
    }

    pub(super) async fn delete_named_runs(&self, runs: &[&str]) -> Stored<u64> {
        let mut named: Vec<_> = runs.iter().copied().map(Text::from).collect();
        named.sort();
        named.dedup();
        let count = self.backend().delete_runs(&self.scope, RunSelection::Named(named)).await?;
        self.apply_retention(&Retention::new()).await?;
        // No scrub: any tenant can ask for this, and all others would wait.
        self.backend().empty_log().await.map(|()| count)
    }
}

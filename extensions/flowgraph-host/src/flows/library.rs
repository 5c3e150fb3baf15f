//! The flows and drafts of a store.

use crate::base::{Entries, FlowsError, Store};
use flowgraph::Timestamp;
use flowgraph_exec::Engine;
use flowgraph_store::{Change, Draft, DraftList, DraftStore, SavedFlow, StoreError};
use std::sync::Arc;

/// The flows and drafts of a store, with the engine that checks them.
#[derive(Clone)]
pub(crate) struct Library {
    pub(crate) engine: Engine,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) drafts: Arc<dyn DraftStore>,
    pub(crate) entries: Entries,
}

impl Library {
    pub(crate) fn new(engine: Engine, store: impl Store + Clone + 'static) -> Self {
        let engine = engine.with_store(store.clone());
        let store = Arc::new(store);
        Self { engine, drafts: store.clone(), entries: Entries::new(store.clone()), store }
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.engine.now()
    }

    pub(crate) async fn flows(&self) -> Result<Vec<SavedFlow>, FlowsError> {
        Ok(self.store.flows().await?)
    }

    pub(crate) async fn flow(&self, id: &str) -> Result<SavedFlow, FlowsError> {
        Ok(self.store.flow(id).await?)
    }

    /// The write that follows names the same version, so what is decided on this flow still holds.
    pub(super) async fn flow_at(&self, id: &str, expected: u64) -> Result<SavedFlow, FlowsError> {
        let flow = self.flow(id).await?;
        if flow.version != expected {
            return Err(StoreError::FlowConflict(flow.into()).into());
        }
        Ok(flow)
    }

    pub(crate) async fn changes(
        &self,
        after: u64,
        limit: usize,
    ) -> Result<Vec<Change>, FlowsError> {
        Ok(self.store.changes(after, limit).await?)
    }

    pub(crate) async fn drafts(&self) -> Result<DraftList, FlowsError> {
        Ok(self.drafts.drafts().await?)
    }

    pub(crate) async fn draft(&self, id: &str) -> Result<Draft, FlowsError> {
        self.drafts.draft(id).await.map_err(|error| match error.into() {
            FlowsError::NotFound(what) => {
                FlowsError::NotFound(format!("{what}; a draft is removed once it is saved"))
            }
            other => other,
        })
    }
}

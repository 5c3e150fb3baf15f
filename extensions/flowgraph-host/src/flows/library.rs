//! The flows and drafts of a store.

use crate::base::{Entries, FlowsError, Store};
use flowgraph::trigger::Trigger;
use flowgraph::{Graph, Scope, Timestamp};
use flowgraph_exec::Engine;
use flowgraph_ops::Ops;
use flowgraph_store::{
    Change, Draft, DraftList, DraftStore, FlowStore, Refusing, RunStore, SavedFlow, StoreError,
};
use std::sync::Arc;

/// The flows and drafts of one scope of a store, with the engine that checks them.
#[derive(Clone)]
pub(crate) struct Library {
    pub(crate) engine: Engine,
    pub(crate) scope: Scope,
    pub(crate) runs: Arc<dyn RunStore>,
    pub(crate) saved: Arc<dyn FlowStore>,
    pub(crate) drafts: Arc<dyn DraftStore>,
    pub(crate) entries: Entries,
}

impl Library {
    /// Its scope is the engine's, or else the store's. If the two do not fit, every call fails.
    pub(crate) fn new(engine: Engine, store: impl Store + Clone + 'static) -> Self {
        let engine = engine.with_store(store.clone()).sharing_mocks();
        let scope = engine.scope().clone();
        Self::over(engine.clone(), store)
            .scoped(&scope)
            .unwrap_or_else(|error| Self::over(engine, Refusing::new(error)))
    }

    fn over(engine: Engine, store: impl Store + 'static) -> Self {
        let store = Arc::new(store);
        Self {
            scope: engine.scope().clone(),
            engine,
            runs: store.clone(),
            saved: store.clone(),
            drafts: store.clone(),
            entries: Entries::new(store),
        }
    }

    pub(crate) fn scoped(&self, scope: &Scope) -> Result<Self, StoreError> {
        let entries = self.entries.store.entries_in(scope)?;
        Ok(Self {
            engine: self.engine.scoped(scope)?,
            scope: scope.clone(),
            runs: self.runs.runs_in(scope)?.unwrap_or_else(|| self.runs.clone()),
            saved: self.saved.flows_in(scope)?.unwrap_or_else(|| self.saved.clone()),
            drafts: self.drafts.drafts_in(scope)?.unwrap_or_else(|| self.drafts.clone()),
            entries: entries.map_or_else(|| self.entries.clone(), Entries::new),
        })
    }

    pub(crate) fn with_drafts(self, drafts: Arc<dyn DraftStore>) -> Self {
        let drafts = match drafts.drafts_in(&self.scope) {
            Ok(own) => own.unwrap_or(drafts),
            Err(error) => Arc::new(Refusing::new(error)),
        };
        Self { drafts, ..self }
    }

    /// An engine of another scope is refused by the store, so it reaches the runs of neither.
    pub(crate) fn with_engine(self, engine: Engine) -> Self {
        let engine = engine.sharing_mocks();
        let engine = engine.with_store(self.runs.clone()).sharing_memory_limit_with(&self.engine);
        let engine = match engine.scoped(&self.scope) {
            Ok(scoped) => scoped,
            Err(error) => engine.with_store(Refusing::new(error)),
        };
        Self { engine, ..self }
    }

    pub(crate) fn ops(&self) -> Ops {
        Ops::new(self.engine.vocabulary())
    }

    pub(crate) fn triggers_of(&self, graph: &Graph) -> impl Iterator<Item = Trigger> + use<> {
        Vec::from_iter(graph.triggers_with(self.engine.vocabulary())).into_iter()
    }

    pub(crate) fn now(&self) -> Timestamp {
        self.engine.now()
    }

    pub(crate) async fn flows(&self) -> Result<Vec<SavedFlow>, FlowsError> {
        Ok(self.saved.flows().await?)
    }

    pub(crate) async fn flow(&self, id: &str) -> Result<SavedFlow, FlowsError> {
        Ok(self.saved.flow(id).await?)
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
        Ok(self.saved.changes(after, limit).await?)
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

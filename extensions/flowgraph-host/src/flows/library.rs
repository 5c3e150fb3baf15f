//! The service, and what anyone may read of it.

use crate::author::AGENT_PREFIX;
use crate::running::{InFlight, Spawner};
use crate::triggers::TriggerCache;
use crate::{Author, FlowsError, Person};
use flowgraph::capability::Connection;
use flowgraph::trigger::WEBHOOK_TOOLKIT;
use flowgraph::{Text, Value};
use flowgraph_exec::{Engine, History};
use flowgraph_store::{
    Change, Draft, DraftList, DraftStore, EntryStore, FlowStore, RunFilter, RunStore, RunSummary,
    SavedFlow,
};
use futures::future::BoxFuture;
use std::collections::HashMap;
use std::sync::Arc;

/// All that the service keeps. Each type that has the four traits has this one.
pub trait Store: RunStore + FlowStore + DraftStore + EntryStore {}

impl<T: RunStore + FlowStore + DraftStore + EntryStore> Store for T {}

/// The one write path to flows, drafts and runs. Clones are cheap, and processes can share a store.
///
/// It reads by itself. To change something, act as an [agent](Self::agent) or a
/// [person](Self::person).
#[derive(Clone)]
pub struct Flows {
    pub(crate) engine: Engine,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) drafts: Arc<dyn DraftStore>,
    pub(crate) spawner: Option<Spawner>,
    pub(crate) metadata: Value,
    pub(crate) running: Arc<InFlight>,
    pub(crate) max_runs: usize,
    pub(crate) secrets: Arc<HashMap<Text, Text>>,
    pub(crate) served: Arc<TriggerCache>,
}

impl Flows {
    /// A service that runs flows on `engine`. The engine's runs and sub-flows are those of `store`.
    pub fn new(engine: Engine, store: impl Store + Clone + 'static) -> Self {
        let (engine, store) = (engine.with_store(store.clone()), Arc::new(store));
        let (spawner, metadata, running, secrets, served) = Default::default();
        Self {
            engine,
            drafts: store.clone(),
            store,
            spawner,
            metadata,
            running,
            max_runs: 1000,
            secrets,
            served,
        }
    }

    /// Keeps the drafts elsewhere, such as in files.
    #[must_use]
    pub fn with_drafts(self, drafts: impl DraftStore + 'static) -> Self {
        Self { drafts: Arc::new(drafts), ..self }
    }

    /// Drives each run in a task of the host's executor. Without this, a run makes progress only
    /// while its [`Launched`](crate::Launched) is awaited.
    #[must_use]
    pub fn with_spawner(
        self,
        spawn: impl Fn(BoxFuture<'static, ()>) + Send + Sync + 'static,
    ) -> Self {
        Self { spawner: Some(Arc::new(spawn)), ..self }
    }

    /// Stores something of the host's own with each run.
    #[must_use]
    pub fn with_metadata(self, metadata: impl Into<Value>) -> Self {
        Self { metadata: metadata.into(), ..self }
    }

    /// Refuses to start a run while this process drives so many. The default is 1,000.
    #[must_use]
    pub fn with_max_runs(self, runs: usize) -> Self {
        Self { max_runs: runs.max(1), ..self }
    }

    /// Sets up the connection that a webhook trigger with `auth` names.
    #[must_use]
    pub fn with_webhook_secret(mut self, connection: &str, secret: &str) -> Self {
        Arc::make_mut(&mut self.secrets).insert(connection.into(), secret.into());
        let connection = Connection::new(connection).with_toolkit(WEBHOOK_TOOLKIT);
        Self { engine: self.engine.with_connection(connection), ..self }
    }

    /// The time on the engine's clock.
    pub fn now(&self) -> flowgraph::Timestamp {
        self.engine.now()
    }

    /// Acts as an agent. Histories name it `agent:NAME`.
    pub fn agent(&self, name: &str) -> Author {
        Author::new(self, format!("{AGENT_PREFIX}{name}").into(), false)
    }

    /// Acts as a person. Never give this, or the service itself, to a model.
    pub fn person(&self, name: impl Into<Text>) -> Person {
        Person(Author::new(self, name.into(), true))
    }

    /// All flows, by id.
    pub async fn flows(&self) -> Result<Vec<SavedFlow>, FlowsError> {
        Ok(self.store.flows().await?)
    }

    /// One flow.
    pub async fn flow(&self, id: &str) -> Result<SavedFlow, FlowsError> {
        Ok(self.store.flow(id).await?)
    }

    /// The changes of all flows after a [cursor](Change::cursor), oldest first.
    pub async fn changes(&self, after: u64, limit: usize) -> Result<Vec<Change>, FlowsError> {
        Ok(self.store.changes(after, limit).await?)
    }

    /// All drafts, by id.
    pub async fn drafts(&self) -> Result<DraftList, FlowsError> {
        Ok(self.drafts.drafts().await?)
    }

    /// One draft.
    pub async fn draft(&self, id: &str) -> Result<Draft, FlowsError> {
        self.drafts.draft(id).await.map_err(|error| match error.into() {
            FlowsError::NotFound(what) => {
                FlowsError::NotFound(format!("{what}; a draft is removed once it is saved"))
            }
            other => other,
        })
    }

    /// The runs that pass the filter, newest first.
    pub async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, FlowsError> {
        Ok(self.store.runs(filter).await?)
    }

    /// How one run stands.
    pub async fn run_summary(&self, id: &str) -> Result<RunSummary, FlowsError> {
        Ok(self.store.run(id).await?)
    }

    /// All that a run has done.
    pub async fn history(&self, run: &str) -> Result<History, FlowsError> {
        Ok(self.engine.history(run).await?)
    }
}

impl std::fmt::Debug for Flows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Flows").finish_non_exhaustive()
    }
}

//! The service, and what anyone may read of it.

use super::retention::Keeping;
use crate::base::{FlowsError, Store};
use crate::flows::{
    CatalogHit, Conversation, DraftReview, Library, NewFindings, Proposal, SaveOptions, Source,
    Validation,
};
use crate::runs::{
    Activity, FlowActivity, Messenger, OpenRequest, RunAction, Runner, StartOptions,
};
use crate::triggers::{Delivered, Delivery, Dispatcher};
use flowgraph::capability::{Connection, ToolContract};
use flowgraph::{Profile, Text, Value};
use flowgraph_exec::mock::DryRun;
use flowgraph_exec::{Engine, History, Outcome, RequestRecord, RunError};
use flowgraph_store::{
    Change, Draft, DraftList, DraftStore, Page, Paging, Revision, RunFilter, RunStatus, RunSummary,
    SavedFlow,
};
use futures::future::BoxFuture;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The one write path to flows, drafts and runs. Clones are cheap, and processes can share a store.
///
/// It reads by itself. To change something, act as an [agent](Self::agent) or a
/// [person](Self::person).
#[derive(Clone)]
pub struct Flows {
    pub(super) dispatcher: Dispatcher,
    pub(super) keeping: Option<Keeping>,
}

impl Flows {
    /// A service that runs flows on `engine`. The engine's runs and sub-flows are those of `store`.
    /// Its [scope](Self::scoped) is the default one, unless the engine or the store has another.
    pub fn new(engine: Engine, store: impl Store + Clone + 'static) -> Self {
        let library = Library::new(engine, store);
        Self::over(Dispatcher::new(Runner::new(library)))
    }

    pub(super) fn over(dispatcher: Dispatcher) -> Self {
        Self { dispatcher, keeping: None }
    }

    /// Keeps the drafts elsewhere, such as in files.
    #[must_use]
    pub fn with_drafts(mut self, drafts: impl DraftStore + 'static) -> Self {
        let runner = &mut self.dispatcher.runner;
        runner.library = runner.library.clone().with_drafts(Arc::new(drafts));
        self
    }

    /// Runs flows on another engine, such as one with a tenant's own connections. The runs stay in
    /// this service's store and scope, and within its bound on memory. It keeps its layers, and the
    /// sources and verifiers whose names the new engine does not have.
    #[must_use]
    pub fn with_engine(self, engine: Engine) -> Self {
        Self { dispatcher: self.dispatcher.with_engine(engine), ..self }
    }

    /// Drives each run in a task of the host's executor. Without this, a run makes progress only
    /// while its [`Launched`](crate::Launched) is awaited.
    #[must_use]
    pub fn with_spawner(
        mut self,
        spawn: impl Fn(BoxFuture<'static, ()>) + Send + Sync + 'static,
    ) -> Self {
        self.dispatcher.runner.spawner = Some(Arc::new(spawn));
        self
    }

    /// Stores something of the host's own with each run.
    #[must_use]
    pub fn with_metadata(mut self, metadata: impl Into<Value>) -> Self {
        self.dispatcher.runner.metadata = metadata.into();
        self
    }

    /// Refuses to start a run while this process drives so many. Those that only wait do not count.
    /// The default is 1,000.
    #[must_use]
    pub fn with_max_runs(mut self, runs: usize) -> Self {
        self.dispatcher.runner.max_runs = runs.max(1);
        self
    }

    /// Refuses a webhook's delivery while so many runs of its flow wait under a trigger's `control`.
    /// A source waits while a tenth as many do. The default is 10,000.
    #[must_use]
    pub fn with_max_waiting(mut self, runs: usize) -> Self {
        self.dispatcher.runner.max_waiting = runs.max(1);
        self
    }

    /// Bounds the bytes that the runs of all scopes hold together, as [`Engine::with_memory_limit`]
    /// does. While they hold more than half of that, no run starts or resumes.
    #[must_use]
    pub fn with_max_memory(mut self, bytes: u64) -> Self {
        let library = &mut self.dispatcher.runner.library;
        library.engine = library.engine.clone().with_memory_limit(bytes);
        self
    }

    /// Sets up the connection that a webhook trigger with `auth` names.
    #[must_use]
    pub fn with_webhook_secret(mut self, connection: &str, secret: &str) -> Self {
        self.dispatcher = self.dispatcher.with_webhook_secret(connection, secret);
        self
    }

    pub(crate) fn library(&self) -> &Library {
        self.dispatcher.library()
    }

    pub(crate) fn runner(&self) -> &Runner {
        &self.dispatcher.runner
    }
}

/// Flows and drafts.
impl Flows {
    /// The time on the engine's clock.
    pub fn now(&self) -> flowgraph::Timestamp {
        self.library().now()
    }

    /// All flows, by id.
    pub async fn flows(&self) -> Result<Vec<SavedFlow>, FlowsError> {
        self.library().flows().await
    }

    /// One page of [`Self::flows`].
    pub async fn flows_page(&self, paging: &Paging) -> Result<Page<SavedFlow>, FlowsError> {
        Ok(self.library().saved.flows_page(paging).await?)
    }

    /// One flow.
    pub async fn flow(&self, id: &str) -> Result<SavedFlow, FlowsError> {
        self.library().flow(id).await
    }

    /// What a flow's memory and dedup keys are stored under, for
    /// [`RunOptions::identity`](flowgraph_exec::RunOptions::identity).
    pub async fn identity(&self, id: &str) -> Result<Text, FlowsError> {
        self.library().identity(&self.flow(id).await?).await
    }

    /// The changes of all flows after a [cursor](Change::cursor), oldest first.
    pub async fn changes(&self, after: u64, limit: usize) -> Result<Vec<Change>, FlowsError> {
        self.library().changes(after, limit).await
    }

    /// All drafts, by id.
    pub async fn drafts(&self) -> Result<DraftList, FlowsError> {
        self.library().drafts().await
    }

    /// One page of [`Self::drafts`].
    pub async fn drafts_page(&self, paging: &Paging) -> Result<DraftList, FlowsError> {
        Ok(self.library().drafts.drafts_page(paging).await?)
    }

    /// One draft.
    pub async fn draft(&self, id: &str) -> Result<Draft, FlowsError> {
        self.library().draft(id).await
    }

    /// The last revisions of a flow, newest first. The last one by a person is always among them.
    pub async fn revisions(&self, id: &str) -> Result<Vec<Revision>, FlowsError> {
        self.library().revisions(id).await
    }

    /// Whether the flow is enabled, or an enabled flow runs it as a sub-flow, at any depth. Only a
    /// person changes such a flow.
    pub async fn is_live(&self, id: &str) -> Result<bool, FlowsError> {
        self.library().is_live(id).await
    }

    /// Whether a run of this flow asks a person before each call that is not a read. It does if the
    /// flow can have side effects, unless a person has
    /// [lowered](crate::Person::set_require_approval) `require_approval` since it or one of its
    /// sub-flows last got an agent's work that no person had reviewed.
    pub async fn has_approval_floor(&self, id: &str) -> Result<bool, FlowsError> {
        self.library().has_approval_floor(id).await
    }

    /// Checks a graph as a save with these options does.
    pub async fn validate(
        &self,
        source: &Source,
        options: &SaveOptions,
    ) -> Result<Validation, FlowsError> {
        self.library().validate(source, !options.lenient).await
    }

    /// Validates every saved flow again, and gives those that have got errors since they were
    /// saved. They go on running.
    pub async fn recheck(&self) -> Result<Vec<NewFindings>, FlowsError> {
        self.library().recheck().await
    }

    /// What a person should see before they [promote](crate::Author::promote) a draft.
    pub async fn review(&self, draft: &str) -> Result<DraftReview, FlowsError> {
        self.library().review(draft).await
    }

    /// The proposals that wait for a person, by the id of their draft.
    pub async fn proposals(&self) -> Result<Vec<Proposal>, FlowsError> {
        self.library().proposals().await
    }

    /// One page of [`Self::proposals`].
    pub async fn proposals_page(&self, paging: &Paging) -> Result<Page<Proposal>, FlowsError> {
        self.library().proposals_page(paging).await
    }

    /// The tools whose name, toolkit or description has a word of the query or a related one, or with
    /// no words all. First come those that have all its words, and within that the connected ones.
    pub fn search_catalog(&self, query: &str, limit: usize) -> Vec<CatalogHit> {
        self.library().search_catalog(query, limit)
    }

    /// The contract of one tool.
    pub fn tool_contract(&self, name: &str) -> Result<ToolContract, FlowsError> {
        self.library().tool_contract(name)
    }

    /// The connections that the host has.
    pub fn connections(&self) -> Vec<Connection> {
        self.library().connections()
    }

    /// The profiles that agents can name.
    pub fn profiles(&self) -> Vec<(Text, Profile)> {
        self.library().profiles()
    }

    /// Records a conversation, or adds its flows, drafts and title to what is recorded of it. The
    /// first kind stands.
    pub async fn record_conversation(&self, new: Conversation) -> Result<Conversation, FlowsError> {
        self.library().record_conversation(new).await
    }

    /// The conversation with this id, if it is a builder's and so no part of general chat.
    pub async fn conversation(&self, id: &str) -> Result<Option<Conversation>, FlowsError> {
        self.library().conversation(id).await
    }

    /// The conversations about a flow, or about a draft that became it, newest first.
    pub async fn flow_conversations(&self, id: &str) -> Result<Vec<Conversation>, FlowsError> {
        self.library().flow_conversations(id).await
    }

    /// The conversations about a draft, newest first.
    pub async fn draft_conversations(&self, id: &str) -> Result<Vec<Conversation>, FlowsError> {
        self.library().draft_conversations(id).await
    }
}

/// Runs.
impl Flows {
    /// The runs that pass the filter, newest first.
    pub async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, FlowsError> {
        self.runner().runs(filter).await
    }

    /// The runs that pass the filter and that an [action](crate::Person::act_on_runs) can take,
    /// newest first: all of them, unless the filter has a limit. It leaves out those whose place a
    /// fork has taken, and refuses a filter that says nothing.
    pub async fn runs_for(
        &self,
        action: RunAction,
        filter: &RunFilter,
    ) -> Result<Vec<RunSummary>, FlowsError> {
        self.runner().runs_for(action, filter).await
    }

    /// How one run stands.
    pub async fn run_summary(&self, id: &str) -> Result<RunSummary, FlowsError> {
        self.runner().run_summary(id).await
    }

    /// How a run has ended, or how it stands, with no trace. One that has ended is not replayed.
    pub async fn outcome(&self, run: &str) -> Result<Outcome, FlowsError> {
        self.runner().outcome(run).await
    }

    /// The error of a run that has failed. It is `None` also if the run's journal cannot be read, so
    /// that a listing can go on.
    pub async fn error_of(&self, run: &RunSummary) -> Option<RunError> {
        if run.status != RunStatus::Failed {
            return None;
        }
        self.outcome(&run.id).await.ok()?.error().cloned()
    }

    /// [Every request](Engine::requests) that a run has put to a person, with its answer.
    pub async fn request_records(&self, run: &str) -> Result<Vec<RequestRecord>, FlowsError> {
        Ok(self.library().engine.requests(run).await?)
    }

    /// All that a run has done, from a replay of its whole journal.
    pub async fn history(&self, run: &str) -> Result<History, FlowsError> {
        self.runner().history(run).await
    }

    /// What the models of a run stream from now on, while this process drives it.
    pub fn watch_pieces(&self, run: &str) -> flowgraph_exec::Pieces {
        self.library().engine.watch_pieces(run)
    }

    /// The requests that are open and unanswered, of one run or of all: confirmations first.
    pub async fn requests(&self, run: Option<&str>) -> Result<Vec<OpenRequest>, FlowsError> {
        self.runner().requests(run).await
    }

    /// The confirmation that a run waits for, if it does.
    pub async fn confirmation(&self, run: &str) -> Result<Option<OpenRequest>, FlowsError> {
        Ok(self.runner().confirmations(Some(run)).await?.pop())
    }

    /// One page of [`Self::requests`].
    pub async fn requests_page(
        &self,
        run: Option<&str>,
        paging: &Paging,
    ) -> Result<Page<OpenRequest>, FlowsError> {
        self.runner().requests_page(run, paging).await
    }

    /// The [metadata](Self::with_metadata) of a run, also of one that waits to be confirmed.
    pub async fn metadata(&self, run: &str) -> Result<Value, FlowsError> {
        self.runner().metadata(run).await
    }

    /// What this process drives and has driven, in all scopes of the service.
    pub fn activity(&self) -> Activity {
        self.runner().activity()
    }

    /// What this process has driven of each flow of this scope. All drafts count as `draft:`, and
    /// the flows after the first 10,000 as `other:`.
    pub fn flow_activity(&self) -> BTreeMap<Text, FlowActivity> {
        self.runner().flow_activity()
    }

    /// Fails while no run could be stored: while the store takes no write, or the engine's
    /// executor does not answer.
    pub async fn check_ready(&self) -> Result<(), FlowsError> {
        Ok(self.library().engine.check_ready().await?)
    }

    /// Starts no more calls in any run of this service, in any scope, and waits for those in flight.
    /// The runs can then be resumed, by another process, with no call in doubt.
    pub async fn suspend(&self) {
        self.runner().suspend().await
    }

    /// A [dry run](Engine::dry_run). It calls nothing, so it needs no connection.
    pub async fn dry_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<DryRun, FlowsError> {
        self.runner().dry_run(source, start).await
    }

    /// A [test run](Engine::test_run): real reads, and no write. It is cancelled after 45 seconds.
    /// For an agent, use [`Author::test_run`](crate::Author::test_run).
    pub async fn test_run(
        &self,
        source: &Source,
        start: StartOptions,
    ) -> Result<Outcome, FlowsError> {
        self.runner().test_run(source, start).await
    }

    /// Keeps a messenger's messages in step with the open requests, until the service is
    /// [suspended](Self::suspend). A scope has one messenger, in any number of processes.
    pub async fn serve_messenger(&self, messenger: &dyn Messenger) {
        self.runner().serve_messenger(messenger).await
    }

    /// One pass of [`Self::serve_messenger`].
    pub async fn tick_messenger(&self, messenger: &dyn Messenger) -> Result<(), FlowsError> {
        self.runner().tick_messenger(messenger).await
    }
}

/// Triggers.
impl Flows {
    /// Fires schedules, runs [sources](Self::with_source), resumes runs that were interrupted or whose
    /// timers are due, and hands kept events to the runs that wait for them,
    /// until the service is [suspended](Self::suspend). It
    /// needs a [spawner](Self::with_spawner). Any number of processes can serve one store.
    ///
    /// At its start it logs the flows that have [new findings](Self::recheck).
    pub async fn serve(&self) {
        self.runner().note_served();
        futures::join!(self.dispatcher.serve(), self.serve_retention());
    }

    /// One pass of [`Self::serve`], for a host that has its own timer. It runs no source.
    pub async fn tick(&self) -> Result<(), FlowsError> {
        self.dispatcher.tick().await?;
        self.retain_if_due().await
    }

    /// Starts a run of an enabled flow from its webhook, unless a delivery with the same key has.
    /// If the flow has a `respond` node and the run fails first, the error is
    /// [`FlowsError::RunFailed`].
    pub async fn deliver(&self, flow: &str, delivery: &Delivery) -> Result<Delivered, FlowsError> {
        self.dispatcher.deliver(flow, delivery).await
    }

    /// The most bytes that the body may have, of a request whose headers have arrived, if its
    /// sender has such a limit. GitHub has, and a lower one would lose its large events for good.
    pub async fn largest_body(&self, flow: &str, head: &Delivery) -> Option<usize> {
        self.dispatcher.largest_body(flow, head).await
    }
}

impl std::fmt::Debug for Flows {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Flows").finish_non_exhaustive()
    }
}

//! The engine's executor. A run is the workflow whose id is the run's, qualified by its scope.

use crate::codec::Codec;
use crate::error::words;
use crate::options::Settings;
use crate::standing::one_try;
use crate::vocabulary::LACKS_PLUGIN;
use crate::wire::{self, Json};
use crate::workflow::{AHEAD, FlowRun, Unreadable, journal_of};
use crate::{TemporalError, TemporalOptions};
use flowgraph::capability::Answer;
use flowgraph::{Scope, Timestamp, Vocabulary, object};
use flowgraph_exec::remote::{Executor, Handover, Progress};
use flowgraph_exec::{AnswerError, MessageError};
use flowgraph_store::StoreError;
use std::time::Duration;
use temporalio_client::errors::{
    WorkflowGetResultError, WorkflowInteractionError, WorkflowQueryError, WorkflowStartError,
};
use temporalio_client::{
    Client, ClientOptions, Connection, ConnectionOptions, QueryRejectCondition,
    WorkflowDescribeOptions, WorkflowExecutionStatus, WorkflowHandle, WorkflowIdReusePolicy,
    WorkflowQueryOptions, WorkflowStartOptions,
};
use temporalio_common::data_converters::{DataConverter, DefaultFailureConverter};
use temporalio_common::envconfig::load_client_config_profile;

const CONNECTING: Duration = Duration::from_secs(10);
/// How long the server, or a worker behind it, may take to reply.
pub(crate) const REPLYING: Duration = Duration::from_secs(8);
/// How long a server may take to reply and still count as ready.
const READY: Duration = Duration::from_secs(2);
/// How often a query is sent again that came too early, and after how long.
const EARLY: (u32, Duration) = (50, Duration::from_millis(100));

/// A connection to a Temporal server, and an engine's [executor](flowgraph_exec::Engine::with_executor).
/// Clones are cheap. It needs a tokio runtime.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) codec: Codec,
    task_queue: String,
    scope: Scope,
    pub(crate) settings: Settings,
}

impl Temporal {
    /// Connects to `HOST:PORT`. TLS and an API key are set as for Temporal's own tools, by
    /// `TEMPORAL_API_KEY`, `TEMPORAL_TLS_*` or a profile.
    pub async fn connect(address: &str, options: TemporalOptions) -> Result<Self, TemporalError> {
        let unfit = |error: &dyn std::error::Error| TemporalError::Settings(words(error));
        let scope = options.scope;
        let artifacts = match options.artifacts {
            Some(all) => {
                let own = all.artifacts_for(&scope.clone().into()).map_err(|it| unfit(&it))?;
                own.or(Some(all))
            }
            None => None,
        };
        let mut profile =
            load_client_config_profile(Default::default(), None).map_err(|it| unfit(&it))?;
        profile.address = Some(address.into());
        let namespace =
            options.namespace.or(profile.namespace.take()).unwrap_or_else(|| "default".into());
        let target = ConnectionOptions::try_from(profile).map_err(|it| unfit(&it))?;
        let connection = tokio::time::timeout(CONNECTING, Connection::connect(target)).await;
        let connection =
            connection.map_err(|_| TemporalError::Connect("it does not answer".into()))?;
        let connection = connection.map_err(|error| TemporalError::Connect(words(&error)))?;
        let codec = Codec(artifacts);
        let converter = DataConverter::new(
            Default::default(),
            DefaultFailureConverter::default(),
            codec.clone(),
        );
        let client = Client::new(
            connection,
            ClientOptions::new(namespace).data_converter(converter).build(),
        );
        Ok(Self {
            client: client.map_err(|it| unfit(&it))?,
            codec,
            task_queue: scope.qualify(&options.task_queue.into()).to_string(),
            scope,
            settings: options.settings,
        })
    }

    pub(crate) fn workflow(&self, run: &str) -> WorkflowHandle<Client, FlowRun> {
        self.client.get_workflow_handle(self.workflow_id(run))
    }

    fn workflow_id(&self, run: &str) -> String {
        self.scope.qualify(&run.into()).to_string()
    }

    /// Temporal's id of the workflow's last run, unless that goes on.
    async fn closed_run(&self, run: &str) -> Result<Option<String>, StoreError> {
        use WorkflowExecutionStatus::{ContinuedAsNew, Paused, Running};
        match self.workflow(run).describe(Default::default()).await {
            Ok(found) if found.workflow_type() != "flowgraph" => Err(missing(run)),
            Ok(found) if matches!(found.status(), Running | ContinuedAsNew | Paused) => Ok(None),
            Ok(found) => Ok(Some(found.run_id().into())),
            Err(WorkflowInteractionError::NotFound(_)) => Err(missing(run)),
            Err(error) => Err(failed(&error)),
        }
    }

    /// The number of the first record that a closed workflow has, and the records from there on.
    async fn archived(
        &self,
        run: &str,
        vocabulary: &Vocabulary,
    ) -> Result<Option<(usize, Vec<Vec<u8>>)>, StoreError> {
        let Some(closed) = self.closed_run(run).await? else { return Ok(None) };
        let mut info = self.workflow(run).info().clone();
        info.run_id = Some(closed);
        let history = info.bind_untyped(self.client.clone()).fetch_history(Default::default());
        let events = history.into_events().await.map_err(|error| match error {
            WorkflowInteractionError::NotFound(_) => missing(run),
            error => failed(&error),
        })?;
        let unreadable = |why| match why {
            Unreadable::Plugin(mismatch) => mismatch.into(),
            Unreadable::Damaged(fault) => {
                StoreError::damaged(format!("the workflow `{run}`"), fault)
            }
        };
        journal_of(events, self.client.options().data_converter.clone(), vocabulary.clone())
            .await
            .map(Some)
            .map_err(unreadable)
    }

    pub(crate) fn no_worker(&self) -> StoreError {
        StoreError::Unavailable(format!(
            "no worker of the task queue `{}` answers; start one with the same store as this, or see its log",
            self.task_queue
        ))
    }

    /// The runs of each store have a task queue of their own, so that no other store's worker sees
    /// them. Those that release 0.1.0 started name no store.
    pub(crate) fn queue_of(&self, store_name: Option<&str>) -> String {
        match store_name {
            Some(name) => format!("{}/{name}", self.task_queue),
            None => self.task_queue.clone(),
        }
    }
}

fn missing(run: &str) -> StoreError {
    StoreError::NotFound(format!("run `{run}`"))
}

pub(crate) fn failed(error: &dyn std::error::Error) -> StoreError {
    StoreError::Unavailable(format!("Temporal failed: {}", words(error)))
}

#[async_trait::async_trait]
impl Executor for Temporal {
    async fn submit(&self, run: Handover) -> Result<(), StoreError> {
        if run.is_stored() && !self.settings.by_reference {
            let advice = "an engine with a store needs `TemporalOptions::artifacts`; give that the same store";
            return Err(StoreError::Invalid(advice.into()));
        }
        let input = wire::input(&run, &self.settings, Timestamp::now());
        let what = if run.is_resumed() { "the run's journal" } else { "the flow with its input" };
        input.check(what, &self.settings).map_err(|it| StoreError::Invalid(it.message().into()))?;
        let reuse = if run.is_resumed() {
            WorkflowIdReusePolicy::AllowDuplicate
        } else {
            WorkflowIdReusePolicy::RejectDuplicate
        };
        let id = self.workflow_id(run.run_id());
        let options = WorkflowStartOptions::new(self.queue_of(run.store_name()), id)
            .id_reuse_policy(reuse)
            .task_timeout(Duration::from_millis(self.settings.task_ms));
        match self.client.start_workflow(FlowRun::run, input, options.build()).await {
            Ok(_) => Ok(()),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Err(StoreError::Leased),
            Err(error) => Err(failed(&error)),
        }
    }

    async fn wait_until_stopped(&self, run: &str, patience: Duration) -> Result<bool, StoreError> {
        let workflow = self.workflow(run);
        if !patience.is_zero() {
            return match tokio::time::timeout(patience, workflow.get_result(Default::default()))
                .await
            {
                Ok(Err(
                    error @ (WorkflowGetResultError::Rpc(_) | WorkflowGetResultError::Other(_)),
                )) => Err(failed(&error)),
                ended => Ok(ended.is_ok()),
            };
        }
        match self.closed_run(run).await {
            Err(StoreError::NotFound(_)) => Ok(true),
            closed => Ok(closed?.is_some()),
        }
    }

    async fn read(&self, run: &str, from: usize) -> Result<Progress, StoreError> {
        self.read_with(run, from, &Vocabulary::default()).await
    }

    async fn read_with(
        &self,
        run: &str,
        from: usize,
        vocabulary: &Vocabulary,
    ) -> Result<Progress, StoreError> {
        // Another type of workflow would never answer.
        if from == 0 {
            self.closed_run(run).await?;
        }
        let (workflow, mut bytes, mut early) = (self.workflow(run), Vec::new(), 0..EARLY.0);
        let mut first_record = None;
        loop {
            let place = Json::new(object! {"from" => from, "skip" => bytes.len()});
            let options =
                WorkflowQueryOptions::builder().reject_condition(QueryRejectCondition::NotOpen);
            let page = workflow.query(FlowRun::journal, place, options.build());
            let page =
                match tokio::time::timeout(REPLYING, page).await.map_err(|_| self.no_worker())? {
                    Ok(page) => page,
                    Err(WorkflowQueryError::NotFound(_)) => return Err(missing(run)),
                    Err(WorkflowQueryError::Rejected { .. }) => {
                        match self.archived(run, vocabulary).await? {
                            Some((first, records)) => {
                                let wanted = records.into_iter().skip(from.saturating_sub(first));
                                return Ok(Progress::last(wanted.collect()).starting_at(first));
                            }
                            None => continue,
                        }
                    }
                    Err(error) if words(&error).contains(AHEAD) && early.next().is_some() => {
                        tokio::time::sleep(EARLY.1).await;
                        continue;
                    }
                    // The next query may go to another worker.
                    Err(error) if words(&error).contains(LACKS_PLUGIN) => {
                        return Err(StoreError::Unavailable(words(&error)));
                    }
                    Err(error) => return Err(failed(&error)),
                };
            // The run has continued as new between two pages.
            if first_record.replace(page.first_record).is_some_and(|it| it != page.first_record) {
                (bytes, first_record) = (Vec::new(), None);
                continue;
            }
            bytes.extend(page.bytes);
            if !page.more {
                let records =
                    bytes.split(|byte| *byte == b'\n').filter(|record| !record.is_empty());
                let progress = Progress::new(records.map(Vec::from).collect());
                let progress = progress.starting_at(page.first_record).at_rest(page.at_rest);
                return Ok(progress.waiting(page.is_waiting));
            }
        }
    }

    async fn answer(&self, run: &str, request: &str, answer: Answer) -> Result<(), AnswerError> {
        let (workflow, input) =
            (self.workflow(run), Json::new(object! {"request" => request, "answer" => answer}));
        let sent = self.update(run, input, |input| {
            workflow.execute_update(FlowRun::answer, input, Default::default())
        });
        match sent.await {
            Ok(verdict) => wire::answer_result(&verdict.unwrap_or_default().value(), request),
            Err(StoreError::Invalid(fault)) => Err(AnswerError::Invalid(fault)),
            Err(error) => Err(error.into()),
        }
    }

    async fn message(&self, run: &str, agent: &str, text: &str) -> Result<(), MessageError> {
        let (workflow, input) =
            (self.workflow(run), Json::new(object! {"agent" => agent, "text" => text}));
        let sent = self.update(run, input, |input| {
            workflow.execute_update(FlowRun::message, input, Default::default())
        });
        let verdict = sent.await.map_err(|error| MessageError::Stored(error.into()))?;
        wire::message_result(&verdict.unwrap_or_default().value(), agent)
    }

    async fn cancel(&self, run: &str) -> Result<(), StoreError> {
        if self.wait_until_stopped(run, Duration::ZERO).await? {
            return Ok(());
        }
        match self.workflow(run).cancel(Default::default()).await {
            Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => Ok(()),
            Err(error) => Err(failed(&error)),
        }
    }

    async fn check_ready(&self) -> Result<(), StoreError> {
        // Whether it finds the workflow or not, the server has read its database.
        let workflow = self.workflow("flowgraph:ready");
        let options = WorkflowDescribeOptions::builder().rpc_options(one_try()).build();
        match tokio::time::timeout(READY, workflow.describe(options)).await {
            Ok(Ok(_) | Err(WorkflowInteractionError::NotFound(_))) => Ok(()),
            Ok(Err(error)) => Err(failed(&error)),
            Err(elapsed) => Err(failed(&elapsed)),
        }
    }

    fn scope(&self) -> Scope {
        self.scope.clone()
    }
}

impl std::fmt::Debug for Temporal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Temporal").field("task_queue", &self.task_queue).finish_non_exhaustive()
    }
}

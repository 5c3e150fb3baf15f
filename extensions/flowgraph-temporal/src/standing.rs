//! What the server knows of a workflow, and its activities do not.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::{Duration, Instant};
use temporalio_client::errors::WorkflowInteractionError;
use temporalio_client::{
    Client, RetryOptions, RpcOptions, UntypedWorkflow, WorkflowDescribeOptions,
    WorkflowExecutionDescription,
};
use temporalio_common::protos::temporal::api::enums::v1::PendingActivityState;

/// How long one try of a request may take, and the pause before the next.
const TRY: Duration = Duration::from_secs(10);
pub(crate) const PAUSE: Duration = Duration::from_millis(250);

/// For a request that its caller repeats.
pub(crate) fn one_try() -> RpcOptions {
    RpcOptions::builder().timeout(TRY).retry_options(RetryOptions::no_retries()).build()
}

#[derive(Default)]
pub(crate) struct Standing {
    /// A cancel has been asked for, whether or not the workflow has taken it in.
    pub(crate) is_cancelled: bool,
    /// The ids of the activities whose results the workflow waits for.
    pub(crate) awaited: HashSet<String>,
}

impl Standing {
    fn of(described: &WorkflowExecutionDescription) -> Self {
        if described.close_time().is_some() {
            return Self::default();
        }
        let raw = described.raw();
        let pending = raw.pending_activities.iter();
        let awaited = pending.filter(|it| it.state() != PendingActivityState::CancelRequested);
        Self {
            is_cancelled: raw.workflow_extended_info.as_ref().is_some_and(|it| it.cancel_requested),
            awaited: awaited.map(|it| it.activity_id.clone()).collect(),
        }
    }
}

/// The last standing of one workflow, with when the server was asked for it.
type Latest = tokio::sync::Mutex<Option<(Instant, Arc<Standing>)>>;

/// Asks the server once for all activities of a workflow that want to know at the same time.
pub(crate) struct Standings {
    client: Client,
    /// By Temporal's id of the workflow's run.
    latest: Mutex<HashMap<String, Weak<Latest>>>,
}

impl Standings {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, latest: Mutex::default() }
    }

    /// How a workflow has stood at some moment during this call. It waits while the server is away.
    pub(crate) async fn of(&self, workflow: &str, run: &str) -> Arc<Standing> {
        let called = Instant::now();
        let latest = self.latest_of(run);
        let mut latest = latest.lock().await;
        if let Some((asked, standing)) = &*latest
            && *asked > called
        {
            return standing.clone();
        }
        let mut info = self.client.get_workflow_handle::<UntypedWorkflow>(workflow).info().clone();
        info.run_id = Some(run.into());
        let workflow = info.bind_untyped(self.client.clone());
        loop {
            let asked = Instant::now();
            let options = WorkflowDescribeOptions::builder().rpc_options(one_try()).build();
            let standing = match workflow.describe(options).await {
                Ok(described) => Standing::of(&described),
                Err(WorkflowInteractionError::NotFound(_)) => Standing::default(),
                Err(error) => {
                    tracing::debug!("a call waits for Temporal: {error}");
                    tokio::time::sleep(PAUSE).await;
                    continue;
                }
            };
            return latest.insert((asked, Arc::new(standing))).1.clone();
        }
    }

    fn latest_of(&self, run: &str) -> Arc<Latest> {
        let mut all = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(run).and_then(Weak::upgrade).unwrap_or_else(|| {
            let latest = Arc::default();
            all.retain(|_, it| it.strong_count() > 0);
            all.insert(run.into(), Arc::downgrade(&latest));
            latest
        })
    }
}

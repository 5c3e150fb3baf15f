//! An activity's heartbeats and its result, which outlast an outage of the server.
//!
//! A server that comes back times out each attempt whose heartbeats it has missed. So a call has a
//! second attempt, which does nothing and stays open. The worker that makes the call reports by the
//! activity's id, which stands for whichever attempt is the current one. Only if that worker is gone
//! does the second attempt time out too.

use crate::standing::{PAUSE, Standing, Standings, one_try};
use crate::wire::Json;
use crate::workflow::FlowRun;
use flowgraph::object;
use std::sync::Arc;
use std::time::Duration;
use temporalio_client::errors::{AsyncActivityError, WorkflowInteractionError};
use temporalio_client::tonic::Code;
use temporalio_client::{
    ActivityIdentifier, AsyncActivityHandle, Client, WorkflowHandle, WorkflowSignalOptions,
};
use temporalio_sdk::activities::{ActivityContext, ActivityError};

/// The attempts of a call. They share its heartbeat timeout.
pub(crate) const ATTEMPTS: u32 = 2;
/// A heartbeat's reply is also how a cancel arrives.
const HEARTBEAT: Duration = Duration::from_secs(1);

pub(crate) struct Delivery<'a> {
    workflow: &'a str,
    run: &'a str,
    activity: &'a str,
    context: &'a ActivityContext,
    handle: AsyncActivityHandle<Client>,
    standings: &'a Standings,
    heartbeat: Duration,
}

impl<'a> Delivery<'a> {
    pub(crate) fn new(context: &'a ActivityContext, standings: &'a Standings) -> Self {
        let info = context.info();
        let workflow = info.workflow_id.as_deref().unwrap_or_default();
        let run = info.workflow_run_id.as_deref().unwrap_or_default();
        let id = ActivityIdentifier::by_id_workflow(workflow, run, &info.activity_id);
        Self {
            workflow,
            run,
            activity: &info.activity_id,
            context,
            handle: context.client().get_async_activity_handle(id),
            standings,
            heartbeat: info.heartbeat_timeout.map_or(HEARTBEAT, |limit| HEARTBEAT.min(limit / 4)),
        }
    }

    /// How the workflow stands, if it still waits for this activity.
    pub(crate) async fn awaited_by(&self) -> Option<Arc<Standing>> {
        let standing = self.standings.of(self.workflow, self.run).await;
        standing.awaited.contains(self.activity).then_some(standing)
    }

    /// Tells the workflow that the call of this activity waits for a slot, or that it begins. It
    /// returns once the server has the signal, or the workflow has closed.
    pub(crate) async fn signal_slot(&self, activity: u64, begins: bool) {
        let client = self.context.client();
        let mut info = client.get_workflow_handle::<FlowRun>(self.workflow).info().clone();
        info.run_id = Some(self.run.into());
        let workflow = WorkflowHandle::<Client, FlowRun>::new(client, info);
        loop {
            let input = Json::new(object! {"activity" => activity, "begins" => begins});
            let options = WorkflowSignalOptions::builder().rpc_options(one_try()).build();
            match workflow.signal(FlowRun::slot, input, options).await {
                Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => return,
                Err(error) => tracing::warn!("a call cannot signal its workflow: {error}"),
            }
            tokio::time::sleep(HEARTBEAT).await;
        }
    }

    /// Sends heartbeats for as long as the workflow waits for the activity.
    pub(crate) async fn keep_alive(&self) {
        loop {
            tokio::time::sleep(self.heartbeat).await;
            match self.handle.heartbeat(None::<Json>, one_try()).await {
                Ok(reply) if reply.cancel_requested => return,
                // The server says the same between two attempts.
                Err(AsyncActivityError::NotFound(_)) if self.awaited_by().await.is_none() => return,
                _ => {}
            }
        }
    }

    /// Gives the server the result once it takes that, and gives what the SDK is to be told.
    pub(crate) async fn complete(&self, result: Json) -> Result<Json, ActivityError> {
        loop {
            match self.handle.complete(Some(result.clone()), one_try()).await {
                Ok(()) => return Err(ActivityError::WillCompleteAsync),
                Err(AsyncActivityError::NotFound(_)) if self.awaited_by().await.is_none() => {
                    return Err(ActivityError::cancelled());
                }
                Err(AsyncActivityError::Rpc(status)) if is_refusal(status.code()) => {
                    return Ok(result);
                }
                Err(_) => tokio::time::sleep(PAUSE).await,
            }
        }
    }
}

/// Whether the server would say the same again.
fn is_refusal(code: Code) -> bool {
    matches!(code, Code::InvalidArgument | Code::PermissionDenied | Code::Unimplemented)
}

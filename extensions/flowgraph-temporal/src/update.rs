//! Sending an answer or a message, so that one which is reported as failed never takes effect.
//!
//! A server keeps an update until a worker comes, also when its sender has left. So each update
//! expires. The sender gives up only after that, and only when no workflow task that may have taken
//! it in time is still at work.
//!
//! A task whose worker has died seems to be at work until it times out. So no update is sent before
//! a worker has answered a query, which can be given up at any time.

use crate::Temporal;
use crate::client::{REPLYING, failed};
use crate::error::words;
use crate::standing::PAUSE;
use crate::wire::{Json, Label};
use crate::workflow::{AHEAD, FlowRun};
use flowgraph::{Timestamp, object};
use flowgraph_store::StoreError;
use std::pin::pin;
use std::time::Duration;
use temporalio_client::errors::{WorkflowQueryError, WorkflowUpdateError};
use temporalio_client::{QueryRejectCondition, WorkflowQueryOptions};
use tokio::time::{sleep, timeout};

/// For how long an update is valid. One that a worker was too slow for is sent again, with the next.
const LIFETIMES: [Duration; 3] =
    [Duration::from_secs(5), Duration::from_secs(15), Duration::from_secs(60)];
/// By how much a worker's clock may be behind the sender's.
const SKEW: Duration = Duration::from_secs(2);
/// How long the server may take to tell of a workflow task.
const LOOKING: Duration = Duration::from_secs(2);
/// How long a reply may take from the end of its workflow task.
const AFTER_TASK: Duration = Duration::from_millis(500);
const EXPIRED: &str = "the update has expired";

/// An update's validator. No replay runs it, so it can read the clock.
pub(crate) fn check_not_expired(
    input: &Json,
) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    if Label::Expires.has_passed(&input.0) { Err(EXPIRED.into()) } else { Ok(()) }
}

impl Temporal {
    /// `None` if the workflow has ended or does not exist.
    pub(crate) async fn update<F>(
        &self,
        run: &str,
        input: Json,
        send: impl Fn(Json) -> F,
    ) -> Result<Option<Json>, StoreError>
    where
        F: Future<Output = Result<Json, WorkflowUpdateError>>,
    {
        input.check("it", &self.settings).map_err(|it| StoreError::Invalid(it.message().into()))?;
        self.await_worker(run).await?;
        let stored = self.codec.clone().store(input.with(Label::Run, run).0).await;
        let input = Json(stored.map_err(|it| StoreError::Unavailable(it.message().into()))?);
        for lifetime in LIFETIMES {
            let expires = Timestamp::now().after(lifetime).as_micros();
            let mut reply = pin!(send(input.clone().with(Label::Expires, expires)));
            let past_hope = async {
                sleep(lifetime + SKEW).await;
                self.outwait_workflow_task(run).await
            };
            let reply = tokio::select! {
                biased;
                reply = &mut reply => reply,
                error = past_hope => timeout(AFTER_TASK, reply).await.map_err(|_| error)?,
            };
            match reply {
                Ok(verdict) => return Ok(Some(verdict)),
                Err(WorkflowUpdateError::NotFound(_)) => return Ok(None),
                Err(WorkflowUpdateError::Failed(refusal)) if refusal.message.contains(EXPIRED) => {}
                Err(WorkflowUpdateError::Failed(ref refusal))
                    if let Some(why) = crate::completions::reason_in(&refusal.message) =>
                {
                    return Err(StoreError::Invalid(why.into()));
                }
                Err(error) => return Err(failed(&error)),
            }
        }
        let advice =
            "the worker took it too late; see that it keeps up, and that its clock is right";
        Err(StoreError::Unavailable(advice.into()))
    }

    /// Waits until a worker shows that it can take an update, or the workflow needs none to refuse it.
    async fn await_worker(&self, run: &str) -> Result<(), StoreError> {
        use WorkflowQueryError::{NotFound, Rejected};
        let (workflow, mut why_not) = (self.workflow(run), self.no_worker());
        let ask = async {
            loop {
                let no_records = Json::new(object! {"from" => u32::MAX});
                let options =
                    WorkflowQueryOptions::builder().reject_condition(QueryRejectCondition::NotOpen);
                match workflow.query(FlowRun::journal, no_records, options.build()).await {
                    Ok(_) | Err(NotFound(_) | Rejected { .. }) => return,
                    Err(error) if words(&error).contains(AHEAD) => return,
                    Err(error) => why_not = failed(&error),
                }
                sleep(PAUSE).await;
            }
        };
        let asked = timeout(REPLYING, ask).await;
        asked.map_err(|_| why_not)
    }

    /// Waits for the workflow task that is at work, if one is, and gives why there is no reply.
    async fn outwait_workflow_task(&self, run: &str) -> StoreError {
        let mut first_seen = None;
        loop {
            let started = match timeout(LOOKING, self.workflow(run).describe(Default::default()))
                .await
            {
                Ok(Ok(found)) => found.raw().pending_workflow_task.and_then(|it| it.started_time),
                Ok(Err(error)) => return failed(&error),
                Err(elapsed) => return failed(&elapsed),
            };
            if started.is_none_or(|started| *first_seen.get_or_insert(started) != started) {
                return self.no_worker();
            }
            sleep(AFTER_TASK).await;
        }
    }
}

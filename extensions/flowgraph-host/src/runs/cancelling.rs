//! Who may cancel a run: a person, or the agent that asked for it.

use crate::{Author, Flows, FlowsError};
use flowgraph::Text;
use flowgraph_store::RunStatus;

/// What a cancel has done.
pub(crate) enum Cancelled {
    /// It has reached the run, which has this status now.
    Run(RunStatus),
    /// It has withdrawn the agent's request to resume another's run, which keeps this status.
    RequestOnly(RunStatus),
}

fn key(run: &str) -> String {
    format!("agent-run/{run}")
}

impl Flows {
    pub(crate) async fn record_starter(&self, run: &str, agent: &Text) -> Result<(), FlowsError> {
        self.put(&key(run), 0, agent).await.map(drop)
    }
}

impl Author {
    /// Cancels a run, or withdraws its confirmation, and tells how it stands. A run that is being
    /// driven ends within moments. An agent can cancel only what it has asked for itself.
    pub async fn cancel(&self, run: &str) -> Result<RunStatus, FlowsError> {
        let (Cancelled::Run(status) | Cancelled::RequestOnly(status)) =
            self.try_cancel(run).await?;
        Ok(status)
    }

    pub(crate) async fn try_cancel(&self, run: &str) -> Result<Cancelled, FlowsError> {
        let flows = &self.flows;
        let withdrawn = self.withdraw(run).await?;
        let may_cancel = self.is_person || self.has_started(run).await?;
        let is_here = may_cancel && flows.running.cancel(run).await;
        let refusal = || FlowsError::NeedsPerson("cancel a run that you did not start".into());
        let status = match flows.run_summary(run).await {
            Ok(summary) => summary.status,
            Err(FlowsError::NotFound(_)) if withdrawn || is_here => {
                return Ok(Cancelled::Run(RunStatus::Cancelled));
            }
            Err(FlowsError::NotFound(_)) if !flows.requests(Some(run)).await?.is_empty() => {
                return Err(refusal());
            }
            Err(error) => return Err(error),
        };
        if !may_cancel {
            return if withdrawn { Ok(Cancelled::RequestOnly(status)) } else { Err(refusal()) };
        } else if status.has_ended() {
            return Ok(Cancelled::Run(status));
        }
        flows.engine.cancel(run).await?;
        Ok(Cancelled::Run(flows.run_summary(run).await?.status))
    }

    async fn has_started(&self, run: &str) -> Result<bool, FlowsError> {
        let starter = self.flows.get::<Text>(&key(run)).await?;
        Ok(starter.is_some_and(|kept| kept.data == self.name))
    }
}

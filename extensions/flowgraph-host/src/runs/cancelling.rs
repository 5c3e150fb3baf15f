//! Who may cancel a run: a person, or the agent that asked for it.

use super::runner::Runner;
use crate::base::{Actor, FlowsError};
use flowgraph_store::{RunStatus, RunSummary};

/// What a cancel has done.
pub(crate) enum Cancelled {
    /// It has reached the run, which has this status now.
    Run(RunStatus),
    /// It has withdrawn the agent's request to resume another's run, which keeps this status.
    RequestOnly(RunStatus),
}

impl Cancelled {
    pub(crate) fn status(self) -> RunStatus {
        match self {
            Self::Run(status) | Self::RequestOnly(status) => status,
        }
    }
}

impl Runner {
    pub(crate) async fn cancel(&self, actor: &Actor, run: &str) -> Result<Cancelled, FlowsError> {
        let withdrawn = self.withdraw(actor, run).await?;
        let may_cancel = actor.is_person || self.has_started(actor, run).await?;
        let is_here = may_cancel && self.in_flight.cancel(&self.library.scope, run).await;
        let refusal = || FlowsError::NeedsPerson("cancel a run that you did not start".into());
        let RunSummary { status, flow, .. } = match self.run_summary(run).await {
            Ok(summary) => summary,
            Err(FlowsError::NotFound(_)) if withdrawn || is_here => {
                return Ok(Cancelled::Run(RunStatus::Cancelled));
            }
            Err(FlowsError::NotFound(_)) if !self.requests(Some(run)).await?.is_empty() => {
                return Err(refusal());
            }
            Err(error) => return Err(error),
        };
        if !may_cancel {
            return if withdrawn { Ok(Cancelled::RequestOnly(status)) } else { Err(refusal()) };
        }
        if status.has_ended() && !(actor.is_person && self.lacks_undo(run).await) {
            return Ok(Cancelled::Run(status));
        }
        if let Some(outcome) = self.library.engine.cancel(run).await? {
            self.in_flight.count(&self.library.scope, &flow, &outcome);
        }
        Ok(Cancelled::Run(self.run_summary(run).await?.status))
    }

    /// Whether a run has ended without its undo, which a cancel tries again.
    async fn lacks_undo(&self, run: &str) -> bool {
        let Ok(outcome) = self.library.engine.outcome(run).await else { return false };
        outcome.warnings().iter().any(|it| it.code() == "not_undone" && it.node().is_empty())
    }
}

//! Storing and launching a run that a person has asked for.

use super::pending::{Action, PendingRun};
use super::runner::{Launched, Runner};
use super::start_keys::taken;
use crate::base::FlowsError;
use flowgraph::Text;
use flowgraph_exec::Outcome;
use flowgraph_store::{RunStatus, StoreError};
use futures::FutureExt;
use futures_timer::Delay;
use std::time::Duration;

/// Another start of the same run may take so many pauses to be stored.
pub(crate) const START_TRIES: u32 = 500;
pub(crate) const START_PAUSE: Duration = Duration::from_millis(10);
/// How often a duplicate looks at the run that it follows.
const WATCH_PAUSE: Duration = Duration::from_millis(100);

impl Runner {
    pub(crate) async fn start(&self, pending: PendingRun) -> Result<Launched, FlowsError> {
        let options = match &pending.action {
            Action::Run { start, .. } => Some(start),
            _ => None,
        };
        let has_key = options.is_some_and(|it| it.key.is_some());
        let may_exist = has_key || options.is_some_and(|it| it.run_id.is_some());
        for _ in 0..START_TRIES {
            if may_exist && self.has_run(&pending.run).await? {
                return if has_key {
                    Ok(self.duplicate(pending.run))
                } else {
                    Err(taken(&pending.run))
                };
            }
            let _reservation = self.reserve()?;
            let mut run = self.prepare(&pending).await?;
            let events = options.is_some_and(|it| it.has_events).then(|| run.events());
            match run.stored().await {
                Ok(()) => return Ok(Launched { events, ..self.launch(run) }),
                Err(StoreError::Leased | StoreError::Sequence(_)) if may_exist => drop(run),
                Err(error) => return Err(error.into()),
            }
            Delay::new(START_PAUSE).await;
        }
        Err(FlowsError::Busy("the same run is being started elsewhere; try again shortly".into()))
    }

    fn duplicate(&self, run: Text) -> Launched {
        let outcome = self.clone().outcome_at_rest(run.clone()).boxed();
        Launched { run, outcome, events: None, is_duplicate: true }
    }

    /// It goes on with a run that was interrupted, since no one else may.
    async fn outcome_at_rest(self, run: Text) -> Result<Outcome, FlowsError> {
        while self.run_summary(&run).await?.status == RunStatus::Running {
            if self.is_suspended() {
                return Err(FlowsError::Interrupted);
            } else if let Some(launched) = self.wake(&run).await? {
                return launched.await;
            }
            Delay::new(WATCH_PAUSE).await;
        }
        self.outcome(&run).await
    }
}

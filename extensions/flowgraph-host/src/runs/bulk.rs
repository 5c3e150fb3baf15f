//! Resuming, forking and cancelling all runs that pass a filter.

use super::runner::Runner;
use crate::base::{Actor, FlowsError};
use crate::flows::Source;
use flowgraph::{Text, value};
use flowgraph_exec::{RunError, Status, StoredRunError, run_status};
use flowgraph_store::{RunFilter, RunStatus, RunSummary};
use futures::{StreamExt, stream};
use futures_timer::Delay;
use std::time::Duration;

const PAGE: usize = 500;
const SIDE_BY_SIDE: usize = 8;
/// A start waits so many pauses for the runs before it to make room.
const ROOM_TRIES: u32 = 500;
const ROOM_PAUSE: Duration = Duration::from_millis(20);

/// What to do with each run that passes a filter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunAction {
    /// [Resumes](crate::Person::resume) it. A filter with no status takes the failed runs.
    Resume,
    /// [Forks](crate::Person::fork) it onto its saved flow as that is now. A filter with no status
    /// takes the failed runs.
    Fork,
    /// [Cancels](crate::Author::cancel) it. A filter with no status takes the runs that have not
    /// ended.
    Cancel,
}

impl RunAction {
    /// The statuses of the runs that it takes.
    fn statuses(self, given: Option<RunStatus>) -> Result<Vec<RunStatus>, FlowsError> {
        let refusal = |status: RunStatus, verb: &str| {
            let status = value!(status);
            FlowsError::Invalid(format!("a filter cannot {verb} runs that are {status}"))
        };
        match (self, given) {
            (Self::Cancel, None) => Ok(vec![RunStatus::Running, RunStatus::Waiting]),
            (_, None) => Ok(vec![RunStatus::Failed]),
            (Self::Cancel, Some(status)) if status.has_ended() => Err(refusal(status, "cancel")),
            (Self::Resume, Some(status)) if status.is_final() => Err(refusal(status, "resume")),
            // No fork takes the place of such a run, so a second try would repeat the new writes.
            (Self::Fork, Some(status)) if status.is_final() => Err(refusal(status, "fork")),
            (_, Some(status)) => Ok(vec![status]),
        }
    }
}

/// What has come of a [`RunAction`] for one run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Handled {
    /// The run that passed the filter.
    pub run: Text,
    /// The new run, if a fork has started.
    pub fork: Option<Text>,
    /// How the run or its fork stands, or why nothing was done. With a
    /// [spawner](crate::Flows::with_spawner), one that has been started is `running`. Without one,
    /// it has been driven until it ended or could only wait.
    pub result: Result<RunStatus, FlowsError>,
    /// The error of the run or its fork, if that has been driven until it failed.
    pub failure: Option<RunError>,
}

fn is_open(filter: &RunFilter) -> bool {
    let RunFilter { flow, flow_version, error_code, since, before, status, .. } = filter;
    let names_nothing = flow.is_none() && flow_version.is_none() && error_code.is_none();
    names_nothing && since.is_none() && before.is_none() && status.is_none()
}

impl Runner {
    /// Newest first.
    pub(crate) async fn runs_for(
        &self,
        action: RunAction,
        filter: &RunFilter,
    ) -> Result<Vec<RunSummary>, FlowsError> {
        if is_open(filter) {
            let advice = "say which runs are meant: by their flow, status, error or time";
            return Err(FlowsError::Invalid(advice.into()));
        }
        let mut all = Vec::new();
        for status in action.statuses(filter.status)? {
            all.extend(self.unreplaced(&filter.clone().with_status(status)).await?);
        }
        all.sort_by(|one, other| (other.started, &other.id).cmp(&(one.started, &one.id)));
        // A run may have changed its status between two listings.
        all.dedup_by(|one, other| one.id == other.id);
        all.truncate(filter.limit.unwrap_or(usize::MAX));
        Ok(all)
    }

    /// The runs that pass, and whose place no fork has taken: at least as many as the limit.
    async fn unreplaced(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, FlowsError> {
        let mut all = Vec::new();
        let mut page_filter = filter.clone().with_limit(PAGE);
        loop {
            let page = self.runs(&page_filter).await?;
            let Some(last) = page.last() else { return Ok(all) };
            page_filter = page_filter.with_after(last);
            for run in page {
                if filter.limit.is_some_and(|limit| all.len() >= limit) {
                    return Ok(all);
                } else if !self.is_replaced(&run).await {
                    all.push(run);
                }
            }
        }
    }

    /// A run that cannot be read counts as not replaced, so that the action reports its error.
    async fn is_replaced(&self, run: &RunSummary) -> bool {
        run.status.has_ended()
            && matches!(self.library.engine.replaced_by(&run.id).await, Ok(Some(_)))
    }

    /// The oldest run goes first, and so does its result.
    pub(crate) async fn act_on_runs(
        &self,
        actor: &Actor,
        action: RunAction,
        mut runs: Vec<RunSummary>,
    ) -> Vec<Handled> {
        runs.sort_by(|one, other| (one.started, &one.id).cmp(&(other.started, &other.id)));
        let handle = |run: RunSummary| async move {
            let mut fork = None;
            let result = self.act_on(actor, action, &run, &mut fork).await;
            let (result, failure) = match result {
                Ok((status, failure)) => (Ok(status), failure),
                Err(error) => (Err(error), None),
            };
            Handled { run: run.id, fork, result, failure }
        };
        let at_once = SIDE_BY_SIDE.min(self.max_runs.div_ceil(2));
        stream::iter(runs).map(handle).buffered(at_once).collect().await
    }

    async fn act_on(
        &self,
        actor: &Actor,
        action: RunAction,
        run: &RunSummary,
        fork: &mut Option<Text>,
    ) -> Result<(RunStatus, Option<RunError>), FlowsError> {
        if action == RunAction::Cancel {
            return Ok((self.cancel(actor, &run.id).await?.status(), None));
        }
        self.wait_for_room().await;
        if self.is_suspended() {
            return Err(FlowsError::Busy("the service is stopping; try again".into()));
        }
        self.check_unchanged(run).await?;
        let launched = if action == RunAction::Fork {
            let saved = Source::Flow(run.flow.clone());
            let launched = self.start(self.pending_fork(actor, &run.id, &saved).await?).await?;
            *fork = Some(launched.run_id().into());
            launched
        } else {
            self.start(self.pending_resume(&run.id).await?).await?
        };
        if self.spawner.is_some() {
            return Ok((RunStatus::Running, None));
        }
        let outcome = launched.await?;
        let failure = outcome.error().filter(|_| outcome.status() == Status::Failed);
        Ok((run_status(outcome.status()), failure.cloned()))
    }

    /// The list may be minutes old, and someone else may have mended the run since.
    async fn check_unchanged(&self, listed: &RunSummary) -> Result<(), FlowsError> {
        if let Some(fork) = self.library.engine.replaced_by(&listed.id).await? {
            return Err(StoredRunError::Replaced(fork.to_string()).into());
        } else if self.run_summary(&listed.id).await?.status != listed.status {
            return Err(StoredRunError::WentOn(listed.id.to_string()).into());
        }
        Ok(())
    }

    /// Leaves half of the places to deliveries, as long as the runs in flight make way in time.
    async fn wait_for_room(&self) {
        for _ in 0..ROOM_TRIES {
            if self.in_flight.taken() < self.max_runs.div_ceil(2) || self.is_suspended() {
                return;
            }
            Delay::new(ROOM_PAUSE).await;
        }
    }
}

//! What an operator does to many runs at once.

use super::operation::Call;
use super::parameters::reword;
use super::routes::Api;
use crate::reply::Refusal;
use flowgraph::Value;
use flowgraph_host::requests::{AnyObject, ListRuns, listed_error};
use flowgraph_host::{Handled, RunAction};
use flowgraph_store::{Deleted, Retention, RunStatus, RunSummary};
use schemars::Schema;
use serde_json::json;

const DEFAULT_LIMIT: usize = 1000;

pub(super) fn add(api: Api) -> Api {
    api.add::<ResumeRuns>().add::<ForkRuns>().add::<CancelRuns>().add::<Retain>()
}

fn reword_selection() -> impl FnMut(&mut Schema) {
    reword(json!({
        "status": {"enum": ["running", "waiting", "failed", "cancelled"]},
        "limit": {"description": "Only the newest so many; 1,000 by default.", "maximum": 1000},
        "after": {"description": "To go on: the `next` of the last reply."},
        "preview": {"description": "Only lists the runs, and does nothing to them."},
    }))
}

reply! {
    struct HandledRun {
        run_id: String,
        /// The new run of a fork.
        fork_id: Option<String>,
        /// How the run or its fork stands just now, unless there is an error.
        #[schemars(with = "Option<String>")]
        status: Option<RunStatus>,
        /// `{code, message}`, if nothing was done to this run or it has failed again.
        #[schemars(with = "Option<AnyObject>")]
        error: Option<Value>,
    }
}

impl From<Handled> for HandledRun {
    fn from(handled: Handled) -> Self {
        let failure = handled.failure.as_ref().map(listed_error);
        Self {
            run_id: handled.run.to_string(),
            fork_id: handled.fork.as_deref().map(String::from),
            status: handled.result.as_ref().ok().copied(),
            error: handled.result.err().map(|error| Refusal::from(error).error()).or(failure),
        }
    }
}

impl From<RunSummary> for HandledRun {
    fn from(run: RunSummary) -> Self {
        Self { run_id: run.id.to_string(), fork_id: None, status: Some(run.status), error: None }
    }
}

reply! {
    struct HandledRuns {
        /// Oldest first.
        runs: Vec<HandledRun>,
        /// The `after` with which to go on, if the limit was reached.
        next: Option<String>,
    }
}

async fn act(
    call: &Call,
    action: RunAction,
    filter: ListRuns,
    preview: Option<bool>,
) -> Result<HandledRuns, Refusal> {
    let filter = filter.filter(&call.flows, DEFAULT_LIMIT).await?;
    let runs = call.flows.runs_for(action, &filter).await?;
    let next = runs.last().filter(|_| Some(runs.len()) == filter.limit).map(|it| it.id.to_string());
    let runs = if preview == Some(true) {
        runs.into_iter().rev().map(HandledRun::from).collect()
    } else {
        call.person()?.act_on_runs(action, runs).await.into_iter().map(HandledRun::from).collect()
    };
    Ok(HandledRuns { runs, next })
}

operation! {
    /// Resumes the runs that pass a filter; with no `status`, the failed ones.
    #[schemars(transform = reword_selection())]
    POST "/api/bulk/resume" for Person
    struct ResumeRuns { #[serde(flatten)] filter: ListRuns, preview: Option<bool> }
    OK HandledRuns = |it, call| act(call, RunAction::Resume, it.filter, it.preview).await?
}

operation! {
    /// Forks the runs that pass a filter onto their saved flows; with no `status`, the failed ones.
    #[schemars(transform = reword_selection())]
    POST "/api/bulk/fork" for Person
    struct ForkRuns { #[serde(flatten)] filter: ListRuns, preview: Option<bool> }
    OK HandledRuns = |it, call| act(call, RunAction::Fork, it.filter, it.preview).await?
}

operation! {
    /// Cancels the runs that pass a filter and have not ended.
    #[schemars(transform = reword_selection())]
    POST "/api/bulk/cancel" for Person
    struct CancelRuns { #[serde(flatten)] filter: ListRuns, preview: Option<bool> }
    OK HandledRuns = |it, call| act(call, RunAction::Cancel, it.filter, it.preview).await?
}

reply! {
    /// How much was deleted.
    struct Retained { runs: u64, artifacts: u64, events: u64, changes: u64, expired: u64 }
}

operation! {
    /// Deletes old runs, artifacts, events and changes, and the memory that has expired.
    POST "/api/retain" for Person
    struct Retain {
        /// What is younger than this stays, such as `30d`.
        age: String,
    }
    OK Retained = |it, call| {
        let age = flowgraph::parse_duration(&it.age);
        let age = age.ok_or_else(|| Refusal::parameter("age", "must be a duration such as `30d`"))?;
        let Deleted { runs, artifacts, events, changes, expired, .. } =
            call.flows.retain(&Retention::since(call.flows.now().before(age))).await?;
        Retained { runs, artifacts, events, changes, expired }
    }
}

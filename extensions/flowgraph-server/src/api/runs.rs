//! Runs, their requests, and events.

use super::flows::Deleted;
use super::operation::Call;
use super::parameters::{PageFields, SourceFields, reword, reword_start};
use super::routes::Api;
use crate::reply::Refusal;
use flowgraph::{Object, Text, Value, value};
use flowgraph_exec::KeysToRelease;
use flowgraph_host::requests::{self, AnyObject};
use flowgraph_host::{EventOptions, FlowsError, Launched, OpenRequest, StartOptions};
use flowgraph_store::{RunStatus, RunSummary};
use serde_json::json;

pub(super) fn add(api: Api) -> Api {
    let api = api.add::<ListRuns>().add::<StartRun>().add::<GetRun>().add::<CancelRun>();
    let api = api.add::<ResumeRun>().add::<ForkRun>().add::<MessageAgent>().add::<DeleteRun>();
    api.add::<ReleaseKeys>().add::<ListRequests>().add::<AnswerRequest>().add::<SendEvent>()
}

reply! {
    struct RunRow {
        run_id: String,
        /// The flow, or `draft:` and the id of a draft.
        flow_id: String,
        /// The version of a saved flow.
        flow_version: Option<u64>,
        #[schemars(with = "String")]
        status: RunStatus,
        /// The code of its error, while it has failed.
        error_code: Option<String>,
        started: String,
        updated: String,
        /// When its next timer or deadline is due.
        wake_at: Option<String>,
    }
}

impl From<RunSummary> for RunRow {
    fn from(run: RunSummary) -> Self {
        Self {
            run_id: run.id.to_string(),
            flow_id: run.flow.to_string(),
            flow_version: run.flow_version,
            status: run.status,
            error_code: run.error_code.as_deref().map(String::from),
            started: run.started.to_string(),
            updated: run.updated.to_string(),
            wake_at: run.wake_at.map(|at| at.to_string()),
        }
    }
}

reply! {
    struct ListedRun {
        #[serde(flatten)]
        row: RunRow,
        /// `{code, node, message}`, while it has failed.
        #[schemars(with = "Option<AnyObject>")]
        error: Option<Value>,
    }
}

reply! { struct RunList { runs: Vec<ListedRun> } }

operation! {
    /// Lists runs, newest first.
    #[schemars(transform = reword(json!({
        "flow_id": {"description": null},
        "status": {
            "description": null,
            "enum": ["running", "waiting", "completed", "failed", "rejected", "cancelled"],
        },
        "limit": {"description": "100 by default.", "maximum": 1000},
        "after": {},
    })))]
    GET "/api/runs" for Read
    struct ListRuns { #[serde(flatten)] request: requests::ListRuns }
    OK RunList = |it, call| {
        let mut runs = Vec::new();
        for run in it.request.list(&call.flows, 100).await? {
            let error = call.flows.error_of(&run).await.map(|error| requests::listed_error(&error));
            runs.push(ListedRun { row: run.into(), error });
        }
        RunList { runs }
    }
}

reply! {
    struct Accepted {
        run_id: String,
        /// For an agent: the request that a person has to answer before anything runs.
        confirmation: Option<String>,
    }
}

impl From<Launched> for Accepted {
    fn from(run: Launched) -> Self {
        Self { run_id: run.run_id().into(), confirmation: None }
    }
}

impl From<OpenRequest> for Accepted {
    fn from(open: OpenRequest) -> Self {
        Self { run_id: open.run.to_string(), confirmation: Some(open.request.id().into()) }
    }
}

operation! {
    /// Starts a run of one of a saved flow, a draft and a graph. It is stored before the reply.
    #[schemars(transform = reword_start())]
    POST "/api/runs" for Execute
    struct StartRun {
        #[serde(flatten)]
        source: SourceFields,
        #[serde(flatten)]
        start: requests::Start,
        /// Starts of one flow with the same key give the same run, so a request can be sent again.
        key: Option<String>,
    }
    ACCEPTED Accepted = |it, call| {
        let source = it.source.into_source()?;
        let options = it.key.into_iter().fold(StartOptions::from(it.start), StartOptions::key);
        match call.person() {
            Ok(person) => person.run(&source, options).await?.into(),
            Err(_) => match call.author().request_run(&source, options).await {
                Err(FlowsError::AlreadyStarted(run)) => Accepted { run_id: run.to_string(), confirmation: None },
                asked => asked?.into(),
            },
        }
    }
}

reply! {
    struct RunDetails {
        #[serde(flatten)]
        row: RunRow,
        /// Its `output`, `error`, `waiting`, `warnings`, `usage` and `requests`, and with `trace` its `graph`,
        /// `nodes`, `calls` and `steps`.
        #[serde(flatten)]
        #[schemars(with = "AnyObject")]
        history: Object,
    }
}

operation! {
    /// Deletes a run that has ended, with the artifacts that only it made.
    DELETE "/api/runs/{run_id}" for Person
    struct DeleteRun { run_id: String }
    OK Deleted = |it, call| {
        call.flows.run_summary(&it.run_id).await?;
        call.person()?.delete_runs(&[&it.run_id]).await?;
        Deleted { deleted: it.run_id }
    }
}

operation! {
    /// Tells what a run has done.
    GET "/api/runs/{run_id}" for Read
    struct GetRun {
        run_id: String,
        /// Adds the input, bindings, calls and output of each node.
        trace: Option<bool>,
    }
    OK RunDetails = |it, call| {
        // In this order, a run that is said to have ended has its output.
        let row = call.flows.run_summary(&it.run_id).await?.into();
        let members = if it.trace == Some(true) {
            let history = call.flows.history(&it.run_id).await?;
            without(value!(history), &["run_id", "status", "started"]).with("graph", history.graph().clone())
        } else {
            let outcome = call.flows.outcome(&it.run_id).await?;
            let requests = call.flows.request_records(&it.run_id).await?;
            without(value!(outcome), &["run_id", "status", "nodes", "calls"]).with("requests", value!(requests))
        };
        RunDetails { row, history: members }
    }
}

fn without(all: Value, keys: &[&str]) -> Object {
    all.members().filter(|(key, _)| !keys.contains(&key.as_str())).collect()
}

reply! {
    #[schemars(rename = "Standing")]
    struct RunState {
        run_id: String,
        /// How it stands just now.
        #[schemars(with = "String")]
        status: RunStatus,
    }
}

operation! {
    /// Cancels a run, or withdraws the request to start it. An agent can cancel only its own.
    POST "/api/runs/{run_id}/cancel" for Write
    struct CancelRun { run_id: String }
    OK RunState = |it, call| {
        let status = call.author().cancel(&it.run_id).await?;
        RunState { run_id: it.run_id, status }
    }
}

operation! {
    /// Goes on with a run that failed or was cancelled, by trying again what was left.
    POST "/api/runs/{run_id}/resume" for Execute
    struct ResumeRun { run_id: String }
    ACCEPTED Accepted = |it, call| match call.person() {
        Ok(person) => person.resume(&it.run_id).await?.into(),
        Err(_) => call.author().request_resume(&it.run_id).await?.into(),
    }
}

operation! {
    /// Repeats a run on one of a saved flow, a draft and a graph, and reuses the unchanged calls.
    POST "/api/runs/{run_id}/fork" for Execute
    struct ForkRun {
        run_id: String,
        #[serde(flatten)]
        source: SourceFields,
    }
    ACCEPTED Accepted = |it, call| {
        let source = it.source.into_source()?;
        match call.person() {
            Ok(person) => person.fork(&it.run_id, &source).await?.into(),
            Err(_) => call.author().request_fork(&it.run_id, &source).await?.into(),
        }
    }
}

/// A run that a person has declined to start is not stored.
async fn run_state(call: &Call, run_id: String) -> Result<RunState, Refusal> {
    match call.flows.run_summary(&run_id).await {
        Err(flowgraph_host::FlowsError::NotFound(_)) => {
            Ok(RunState { run_id, status: RunStatus::Rejected })
        }
        run => Ok(RunState { run_id, status: run?.status }),
    }
}

operation! {
    /// Lets later runs have the items of a failed or cancelled run for which no write has a result.
    /// With `all`, they get the written ones too.
    POST "/api/runs/{run_id}/release-keys" for Person
    struct ReleaseKeys { run_id: String, all: Option<bool> }
    OK RunState = |it, call| {
        let which = if it.all == Some(true) { KeysToRelease::All } else { KeysToRelease::Unconfirmed };
        call.person()?.release_keys(&it.run_id, which).await?;
        run_state(call, it.run_id).await?
    }
}

operation! {
    /// Writes to an agent of a run.
    POST "/api/runs/{run_id}/messages" for Person
    struct MessageAgent { run_id: String, agent: String, text: String }
    OK RunState = |it, call| {
        call.person()?.message(&it.run_id, &it.agent, &it.text).await?;
        run_state(call, it.run_id).await?
    }
}

reply! {
    struct Requests {
        /// Each is `{run_id, id, node, type, message, subject, deadline}`.
        #[schemars(with = "Vec<AnyObject>")]
        requests: Value,
        /// The `after` of the next page, if there is one.
        next: Option<String>,
    }
}

operation! {
    /// Lists what waits for an answer: the runs to confirm, and then the requests of runs.
    GET "/api/requests" for Read
    struct ListRequests { run_id: Option<String>, #[serde(flatten)] page: PageFields }
    OK Requests = |it, call| {
        let page = call.flows.requests_page(it.run_id.as_deref(), &it.page.into()).await?;
        Requests { requests: value!(page.items), next: page.next.as_deref().map(String::from) }
    }
}

operation! {
    /// Answers a request, and goes on with its run. The first answer stands.
    POST "/api/runs/{run_id}/answers" for Person
    struct AnswerRequest {
        run_id: String,
        request_id: String,
        /// Such as `{"approve": true}`, `{"retry": true}` or `{"value": 1}`.
        #[schemars(with = "AnyObject")]
        answer: Object,
    }
    OK RunState = |it, call| {
        call.person()?.answer(&it.run_id, &it.request_id, call.signed(it.answer.into())).await?;
        run_state(call, it.run_id).await?
    }
}

reply! {
    struct Emitted {
        /// The runs that it has started.
        started: Vec<String>,
        /// The runs that it has woken so far.
        woken: Vec<String>,
        /// The flows that it will start when fewer runs are in flight.
        deferred: Vec<String>,
        /// By flow, why it could not start.
        #[schemars(with = "AnyObject")]
        refused: Object,
    }
}

operation! {
    /// Sends a named event, which starts flows and wakes `wait` nodes.
    POST "/api/events" for Person
    struct SendEvent {
        name: String,
        /// The default is `{}`.
        payload: Option<Value>,
        /// Events with one name and key count once.
        key: Option<String>,
    }
    ACCEPTED Emitted = |it, call| {
        let mut options = EventOptions::new();
        if let Some(key) = it.key {
            options = options.key(key);
        }
        let payload = it.payload.unwrap_or_else(|| value!({}));
        let done = call.person()?.emit(&it.name, payload, options).await?;
        let strings = |ids: &[Text]| ids.iter().map(Text::to_string).collect();
        Emitted {
            started: strings(&done.started),
            woken: strings(&done.woken),
            deferred: strings(&done.deferred),
            refused: done.refused.iter().map(|(flow, why)| (flow, why.to_value())).collect(),
        }
    }
}

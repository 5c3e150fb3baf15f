//! Runs, their requests, and events.

use super::operation::{Api, Call};
use super::trials::Start;
use super::{AnyObject, source};
use crate::reply::Refusal;
use flowgraph::{Object, Text, Value, value};
use flowgraph_host::{EventOptions, Launched, OpenRequest};
use flowgraph_store::{RunFilter, RunStatus, RunSummary};

pub(super) fn add(api: Api) -> Api {
    let api = api.add::<ListRuns>().add::<StartRun>().add::<GetRun>().add::<CancelRun>();
    let api = api.add::<ResumeRun>().add::<ForkRun>().add::<MessageAgent>();
    api.add::<ListRequests>().add::<AnswerRequest>().add::<SendEvent>()
}

reply! {
    struct RunRow {
        run_id: String,
        /// The flow, or `draft:` and the id of a draft.
        flow_id: String,
        #[schemars(with = "String")]
        status: RunStatus,
        started: String,
        updated: String,
        /// When its next timer or deadline is due.
        wake_at: Option<String>,
    }
}

impl From<RunSummary> for RunRow {
    fn from(RunSummary { id, flow, status, started, updated, wake_at, .. }: RunSummary) -> Self {
        let (started, updated, wake_at) =
            (started.to_string(), updated.to_string(), wake_at.map(|at| at.to_string()));
        Self {
            run_id: id.to_string(),
            flow_id: flow.to_string(),
            status,
            started,
            updated,
            wake_at,
        }
    }
}

reply! { struct RunList { runs: Vec<RunRow> } }

operation! {
    /// Lists runs, newest first.
    GET "/api/runs" for Read
    struct ListRuns {
        flow_id: Option<String>,
        #[schemars(with = "Option<String>", extend("enum" = ["running", "waiting", "completed", "failed", "rejected", "cancelled"]))]
        status: Option<RunStatus>,
        /// 100 by default.
        #[schemars(range(min = 1, max = 1000))]
        limit: Option<usize>,
        /// For the next page: the last id of this one.
        after: Option<String>,
    }
    OK RunList = |it, call| {
        let mut filter = RunFilter::default();
        (filter.flow, filter.status, filter.limit) = (it.flow_id.map(Text::from), it.status, it.limit);
        if let Some(run) = it.after {
            filter.after = Some((call.flows.run_summary(&run).await?.started, run.into()));
        }
        RunList { runs: call.flows.runs(&filter).await?.into_iter().map(RunRow::from).collect() }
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
    POST "/api/runs" for Execute
    struct StartRun { #[serde(flatten)] start: Start }
    ACCEPTED Accepted = |it, call| {
        let (source, options) = it.start.split()?;
        match call.person() {
            Ok(person) => person.run(&source, options).await?.into(),
            Err(_) => call.author().request_run(&source, options).await?.into(),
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
    /// Tells what a run has done.
    GET "/api/runs/{run_id}" for Read
    struct GetRun {
        run_id: String,
        /// Adds the input, bindings, calls and output of each node.
        trace: Option<bool>,
    }
    OK RunDetails = |it, call| {
        // In this order, a run that is said to have ended has its output.
        let (row, history) = (call.flows.run_summary(&it.run_id).await?.into(), call.flows.history(&it.run_id).await?);
        let all = if it.trace == Some(true) { value!(history) } else { value!(history.outcome()) };
        let is_wanted = |key: &str| match key {
            "run_id" | "status" | "started" => false,
            "nodes" | "calls" => it.trace == Some(true),
            _ => true,
        };
        let mut members: Object = all.members().filter(|(key, _)| is_wanted(key)).collect();
        members.insert("requests", value!(history.requests()));
        members.extend(it.trace.filter(|it| *it).map(|_| ("graph", history.graph().clone())));
        RunDetails { row, history: members }
    }
}

reply! {
    struct Standing {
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
    OK Standing = |it, call| Standing { status: call.author().cancel(&it.run_id).await?, run_id: it.run_id }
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
        flow_id: Option<String>,
        draft_id: Option<String>,
        #[schemars(with = "Option<AnyObject>")]
        graph: Option<Object>,
    }
    ACCEPTED Accepted = |it, call| {
        let source = source(it.flow_id, it.draft_id, it.graph)?;
        match call.person() {
            Ok(person) => person.fork(&it.run_id, &source).await?.into(),
            Err(_) => call.author().request_fork(&it.run_id, &source).await?.into(),
        }
    }
}

/// A run that a person has declined to start is not stored.
async fn standing(call: &Call, run_id: String) -> Result<Standing, Refusal> {
    match call.flows.run_summary(&run_id).await {
        Err(flowgraph_host::FlowsError::NotFound(_)) => {
            Ok(Standing { run_id, status: RunStatus::Rejected })
        }
        run => Ok(Standing { run_id, status: run?.status }),
    }
}

operation! {
    /// Writes to an agent of a run.
    POST "/api/runs/{run_id}/messages" for Person
    struct MessageAgent { run_id: String, agent: String, text: String }
    OK Standing = |it, call| {
        call.person()?.message(&it.run_id, &it.agent, &it.text).await?;
        standing(call, it.run_id).await?
    }
}

reply! {
    struct Requests {
        /// Each is `{run_id, id, node, type, message, subject, deadline}`.
        #[schemars(with = "Vec<AnyObject>")]
        requests: Value,
    }
}

operation! {
    /// Lists what waits for an answer: the runs to confirm, and then the requests of runs.
    GET "/api/requests" for Read
    struct ListRequests { run_id: Option<String> }
    OK Requests = |it, call| Requests { requests: value!(call.flows.requests(it.run_id.as_deref()).await?) }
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
    OK Standing = |it, call| {
        call.person()?.answer(&it.run_id, &it.request_id, call.signed(it.answer.into())).await?;
        standing(call, it.run_id).await?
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
        let options = it.key.into_iter().fold(EventOptions::new(), EventOptions::key);
        let done = call.person()?.emit(&it.name, it.payload.unwrap_or_else(|| value!({})), options).await?;
        let [started, woken, deferred] = [&done.started, &done.woken, &done.deferred].map(|all| all.iter().map(Text::to_string).collect());
        Emitted { started, woken, deferred, refused: done.refused.iter().map(|(flow, why)| (flow, why.to_value())).collect() }
    }
}

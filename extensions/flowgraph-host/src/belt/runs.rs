//! Looking at runs, and ending them.

use super::clip::{self, clip};
use super::parameters::lean;
use super::reading::no_node;
use super::tool::{Call, Reach, Reply, Tool};
use crate::runs::Cancelled;
use crate::{Flows, FlowsError, requests};
use flowgraph::capability::{Request, RequestKind};
use flowgraph::{Failure, Object, Text, Value, value};
use flowgraph_exec::{CallRecord, NodeTrace, Outcome, RequestRecord, ResolvedBinding, Step};
use flowgraph_store::RunSummary;

/// The most passes of a node, attempts of a pass and requests of a run in one reply.
const SHOWN: usize = 3;
/// The line for each node takes a replay, so a run with a longer journal is outlined without.
const MOST_REPLAYED: u64 = 1000;

fn last<T>(all: &[T]) -> &[T] {
    &all[all.len().saturating_sub(SHOWN)..]
}

fn failure(failure: &Failure) -> Object {
    let message = clip::text(failure.message(), 1000);
    let details = clip(failure.details());
    lean(&value!({"code": failure.code(), "message": message, "details": details}))
}

fn run_row(run: &RunSummary) -> Object {
    let (flow, draft) = match run.flow.strip_prefix("draft:") {
        Some(draft) => (None, Some(draft)),
        None => (Some(&run.flow), None),
    };
    lean(&value!({
        "run_id": run.id, "flow_id": flow, "draft_id": draft, "status": run.status,
        "flow_version": run.flow_version, "error_code": run.error_code,
        "started": run.started.to_string(),
    }))
}

fn waiting(requests: &[Request]) -> Object {
    let row = |request: &Request| {
        let node = Some(request.node()).filter(|node| !node.is_empty());
        let message = clip::text(request.message(), 300);
        lean(
            &value!({"id": request.id(), "type": request.kind(), "node": node, "message": message}),
        )
    };
    let note = match requests.iter().all(|request| request.kind() == RequestKind::Completion) {
        true => "A tool's result is yet to come. Look again later with `get_run`.",
        false => "Only a person can answer. Tell them, and look again later with `get_run`.",
    };
    lean(&value!({
        "waiting": requests.iter().take(SHOWN).map(row).collect::<Value>(),
        "more_waiting": requests.len().checked_sub(SHOWN).filter(|more| *more > 0),
        "note": requests.first().map(|_| note),
    }))
}

/// The last requests that people have answered.
fn answered(requests: &[RequestRecord]) -> Object {
    let row = |record: &RequestRecord| {
        let answer = record.answer().filter(|answer| !answer.is_completion())?;
        let answer = clip(answer.as_object().clone());
        Some(value!({"id": record.request().id(), "answer": answer}))
    };
    let rows: Vec<_> = requests.iter().filter_map(row).collect();
    lean(&value!({"answered": last(&rows)}))
}

/// A line for each node, the error, the warnings and the beginning of the output.
pub(super) fn outline(outcome: &Outcome) -> Object {
    let line = |node: &NodeTrace| {
        let ports =
            node.ports().iter().map(|(port, all)| format!(", {port}: {}", all.elements().len()));
        (Text::from(node.id()), node.status().as_str().to_owned() + &ports.collect::<String>())
    };
    lean(&value!({
        "error": outcome.error().map(run_error),
        "nodes": outcome.trace().nodes().iter().map(line).collect::<Object>(),
        "warnings": outcome.warnings().iter().take(10).collect::<Vec<_>>(),
        "undo": outcome.undo().iter().take(10).collect::<Vec<_>>(),
        "output": clip(outcome.output().to_vec()),
    }))
}

async fn details(flows: &Flows, run: &RunSummary) -> Result<Object, FlowsError> {
    let mut details = run_row(run);
    if run.records <= MOST_REPLAYED {
        let history = flows.history(&run.id).await?;
        details.extend(outline(history.outcome()).iter());
        details.extend(answered(history.requests()).iter());
    } else {
        details.extend(outline(&flows.outcome(&run.id).await?).iter());
        details.extend(answered(&flows.request_records(&run.id).await?).iter());
    }
    Ok(details)
}

/// How a run stands, which may be that it waits to be confirmed.
pub(super) async fn status(flows: &Flows, run: &str) -> Reply {
    let open: Vec<_> = flows.requests(Some(run)).await?.into_iter().map(|it| it.request).collect();
    let mut reply = match flows.run_summary(run).await {
        Ok(summary) => details(flows, &summary).await?,
        Err(FlowsError::NotFound(what)) if open.is_empty() => {
            let why = "one that a person declines, or that is cancelled before, never starts";
            return Err(FlowsError::NotFound(format!("{what}; {why}")));
        }
        Err(FlowsError::NotFound(_)) => Object::new().with("run_id", run),
        Err(error) => return Err(error),
    };
    if open.iter().any(|request| request.node().is_empty()) {
        reply.insert("status", "waiting");
    }
    reply.extend(waiting(&open).iter());
    Ok(reply.into())
}

parameters! {
    /// Lists runs, newest first.
    struct ListRuns [] {
        #[serde(flatten)]
        request: requests::ListRuns,
    }
}

impl Tool for ListRuns {
    const NAME: &str = "list_runs";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let runs = self.request.list(call.flows, 20).await?;
        Ok(value!({"runs": runs.iter().map(run_row).collect::<Value>()}))
    }
}

parameters! {
    /// Gives the outline of a run: its status, error and the items of each port. For one node it
    /// gives the input, what each binding gave, the calls and the output. Long data is cut.
    struct GetRun [] {
        /// A run.
        run_id: String,
        /// The id of a node to give in full.
        node: Option<String>,
    }
}

fn pass(step: &&Step) -> Object {
    let attempt = |call: &CallRecord| {
        let error = call.result().and_then(Result::err).map(failure);
        lean(&value!({"request": clip(call.request().clone()), "error": error}))
    };
    // The last item that was worked on is the one that failed, if any did.
    let item = step.config().last().map(ResolvedBinding::item);
    let config = step.config().iter().filter(|binding| Some(binding.item()) == item);
    let config: Object = config.map(|binding| (binding.field(), binding.value())).collect();
    lean(&value!({
        "address": step.place().address(), "status": step.status(),
        "input": clip(step.input().to_vec()), "item": item.filter(|at| *at > 0),
        "config": clip(config),
        "calls": last(step.attempts()).iter().map(attempt).collect::<Value>(),
        "ports": clip(step.ports().clone()), "error": step.error().map(failure),
    }))
}

impl Tool for GetRun {
    const NAME: &str = "get_run";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let Some(node) = self.node else { return status(call.flows, &self.run_id).await };
        let history = call.flows.history(&self.run_id).await?;
        let steps: Vec<_> = history.steps().iter().filter(|it| it.place().node() == node).collect();
        if steps.is_empty() && history.graph().node(&node).is_none() {
            return Err(no_node(&node, history.graph()));
        }
        let shown: Value = last(&steps).iter().map(pass).collect();
        Ok(value!({"node": node, "passes": steps.len(), "last_passes": shown}))
    }
}

parameters! {
    /// Cancels a run that you have asked for, or withdraws your request.
    struct CancelRun [] {
        /// A run.
        run_id: String,
    }
}

impl Tool for CancelRun {
    const NAME: &str = "cancel_run";
    const REACH: Reach = Reach::Writes;

    async fn call(self, call: &Call<'_>) -> Reply {
        let status = match call.flows.runner().cancel(&call.agent.actor, &self.run_id).await? {
            Cancelled::Run(status) if !status.has_ended() => "cancelling".into(),
            Cancelled::Run(status) | Cancelled::RequestOnly(status) => value!(status),
        };
        Ok(value!({"run_id": self.run_id, "status": status}))
    }
}

/// The position is left out where it is the first item outside any loop.
fn run_error(error: &flowgraph_exec::RunError) -> flowgraph::Object {
    let shown = failure(error.failure()).with("node", error.node());
    match (error.item(), error.pass()) {
        (None | Some(0), None) => shown,
        (item, pass) => shown.with("item", item).with("pass", pass),
    }
}

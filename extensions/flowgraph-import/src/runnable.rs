//! Whether an imported flow can run with nothing but connections and a model.

use crate::draft::{MOCKED_RUN, SECRET, UNSUPPORTED, UNTRANSLATED};
use crate::{Format, Imported};
use flowgraph::{Diagnostic, Graph, Limits, Node};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Flow, Outcome, RunOptions, Status};
use std::collections::HashSet;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

/// The items of one mocked run, beyond two for each node. A loop that polls a mock ends here.
const SPARE_ITEMS: u64 = 2_000;
const EXPRESSION_STEPS: u64 = 200_000;
const VALUE_SIZE: u64 = 16 << 20;
/// For the runs of all triggers together. The bounds above end an ordinary flow long before.
const PATIENCE: Duration = Duration::from_secs(10);

/// Settles `runnable`. What a host must supply and what is not translated have been reported
/// before, so only a mocked run that does not complete adds a warning.
pub(crate) fn judge(imported: &mut Imported) {
    // The tools of an AgentSpec are Slack's and Gmail's, which come with their connections.
    let has_tools = imported.format == Format::AgentSpec;
    if needs_host(&imported.graph, has_tools) || has_gaps(imported) {
        imported.runnable = false;
    }
    if imported.runnable
        && let Err(warning) = try_with_mocks(&imported.graph)
    {
        imported.diagnostics.push(*warning);
        imported.runnable = false;
    }
}

fn is_disabled(node: &Node) -> bool {
    node.as_object()["disabled"] == true
}

fn needs_host(graph: &Graph, has_tools: bool) -> bool {
    graph.nodes().filter(|node| !is_disabled(node)).any(|node| {
        let config = node.config();
        match node.kind() {
            "tool_call" => !has_tools,
            "agent" => !config["tools"].is_null() || !config["profile"].is_null(),
            "trigger" | "wait" => !config["event"].is_null(),
            "code" => config["language"].as_str().is_some_and(|language| language != "javascript"),
            "sub_workflow" => match config["graph"].as_object() {
                Some(inline) => needs_host(&inline.clone().into(), has_tools),
                None => true,
            },
            _ => false,
        }
    })
}

/// Whether a part of the flow was not carried over. A mocked run may not get there.
fn has_gaps(imported: &Imported) -> bool {
    let disabled: HashSet<_> =
        imported.graph.nodes().filter(is_disabled).map(|node| node.id().to_owned()).collect();
    imported.diagnostics.iter().any(|warning| {
        [UNSUPPORTED, UNTRANSLATED, SECRET].contains(&warning.code())
            && warning.field() != Some("notes")
            && warning.node().is_some_and(|node| !disabled.contains(node))
    })
}

/// Runs the flow from each trigger on one empty item. The engine has no capability to call.
fn try_with_mocks(graph: &Graph) -> Result<(), Box<Diagnostic>> {
    let limits = Limits::default()
        .with_run_items(SPARE_ITEMS + 2 * graph.nodes().count() as u64)
        .with_expression_steps(EXPRESSION_STEPS)
        .with_value_size(VALUE_SIZE);
    let engine = Engine::new().with_limits(limits).with_mocks(Mocks::new());
    let flow = engine.compile(graph).map_err(|invalid| {
        let first = invalid.diagnostics().iter().find(|finding| finding.is_error());
        let reason = first.map_or("", Diagnostic::message);
        warning(first.and_then(Diagnostic::node), format!("the flow is not valid: {reason}"))
    })?;
    let deadline = Instant::now() + PATIENCE;
    for trigger in graph.triggers() {
        check(&run(&engine, &flow, trigger.id(), deadline)?)?;
    }
    Ok(())
}

fn run(
    engine: &Engine,
    flow: &Flow,
    trigger: &str,
    deadline: Instant,
) -> Result<Outcome, Box<Diagnostic>> {
    let run = engine.run(flow, RunOptions::new().trigger(trigger)).map_err(|error| {
        warning(Some(trigger), format!("a mocked run on an empty item does not start: {error}"))
    })?;
    // Under mocks a run waits for nothing outside itself, so it needs no executor.
    let mut run = std::pin::pin!(run.into_future());
    let mut context = Context::from_waker(Waker::noop());
    while Instant::now() < deadline {
        if let Poll::Ready(outcome) = run.as_mut().poll(&mut context) {
            return Ok(outcome);
        }
    }
    Err(warning(Some(trigger), format!("a mocked run has not ended after {PATIENCE:?}")))
}

fn check(outcome: &Outcome) -> Result<(), Box<Diagnostic>> {
    if outcome.status() == Status::Completed {
        return Ok(());
    }
    let advice = "try it on your own data with `flowgraph run --input FILE --mocks FILE`";
    let (node, fate) = match (outcome.error(), outcome.waiting().first()) {
        (Some(error), _) if error.message().contains("run_items") => {
            (Some(error.node()), "does not end, as when a loop waits for a real reply".to_owned())
        }
        (Some(error), _) => (Some(error.node()), format!("fails here: {}", error.message())),
        (None, Some(request)) => (Some(request.node()), "waits here for a person".to_owned()),
        (None, None) => (None, format!("ends as {}", outcome.status().as_str())),
    };
    Err(warning(node, format!("a mocked run on an empty item {fate}; {advice}")))
}

fn warning(node: Option<&str>, message: String) -> Box<Diagnostic> {
    let warning = Diagnostic::warning(MOCKED_RUN, message);
    Box::new(match node {
        Some(node) => warning.with_node(node),
        None => warning,
    })
}

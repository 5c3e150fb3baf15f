//! Reading a test case as a flow and a run of it, with a bound on the work.

use crate::limits;
use flowgraph::{
    ApprovalMode, Edge, Graph, Object, Profile, Schedule, Timestamp, Value, object, value,
};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Outcome, Run, RunOptions};
use futures::FutureExt;
use std::collections::HashMap;

/// The id of every run.
pub const RUN: &str = "fuzzed";
const MOST_PASSES: u64 = 6;
/// A run gives its thread back after a fixed amount of work, so polls measure work.
const MOST_POLLS: usize = 8;

/// The `flow` of a case, or else the document itself. As in the tests' tables, `edges` may be
/// absent for a chain or be paths such as `a b, b.true c`, and the trigger may be left out.
pub fn graph(case: &Value) -> Graph {
    let mut flow = match case["flow"].as_object() {
        Some(flow) => flow.clone(),
        None => {
            let own = ["name", "inputs", "settings", "nodes", "edges"];
            case.members().filter(|(key, _)| own.contains(&key.as_str())).collect()
        }
    };
    if flow["edges"].as_array().is_none() {
        let mut nodes = flow["nodes"].elements().to_vec();
        if nodes.iter().all(|node| node["kind"] != "trigger") {
            nodes.insert(0, value!({"id": "start", "kind": "trigger"}));
        }
        let chain: Vec<_> = nodes.iter().filter_map(|node| node["id"].as_str()).collect();
        let edges = edges(flow["edges"].as_str().unwrap_or(&chain.join(" ")));
        flow = flow.with("nodes", nodes).with("edges", edges);
    }
    flow.into()
}

fn edges(paths: &str) -> Vec<Edge> {
    let is_inlet = |port: &&str| ["after", "left", "right"].contains(port);
    let mut edges = Vec::new();
    for path in paths.split(',') {
        let ends = path.split_whitespace().map(|end| end.split_once('.').unwrap_or((end, "main")));
        for ((from, outlet), (to, inlet)) in ends.clone().zip(ends.skip(1)) {
            let outlet = Some(outlet).filter(|port| !is_inlet(port)).unwrap_or("main");
            let inlet = Some(inlet).filter(is_inlet).unwrap_or("main");
            edges.push(Edge::new(from, to).with_source_port(outlet).with_target_port(inlet));
        }
    }
    edges
}

/// The value with few passes in each loop. A replay cannot be interrupted, and takes as long as the
/// flow asks for.
pub fn with_short_loops(value: &Value) -> Value {
    match value {
        Value::Array(elements) => elements.iter().map(with_short_loops).collect(),
        Value::Object(members) => {
            let mut members: Object =
                members.iter().map(|(key, inner)| (key, with_short_loops(inner))).collect();
            if members["kind"] == "loop" {
                let config = members["config"].as_object().cloned().unwrap_or_default();
                let passes = config["max_passes"].as_u64().unwrap_or(u64::MAX).min(MOST_PASSES);
                members.insert("config", config.with("max_passes", passes));
            }
            members.into()
        }
        scalar => scalar.clone(),
    }
}

/// An engine with the mocks, sub-flows and profiles of a case.
pub fn engine(case: &Value) -> Engine {
    let mocks = Mocks::try_from(&case["mocks"]).unwrap_or_default().shared();
    let mocks = match case["mocks"].get("now") {
        Some(_) => mocks,
        None => mocks.starting_at(Timestamp::from_micros(0)),
    };
    let flows: HashMap<_, _> =
        case["flows"].members().map(|(id, flow)| (id.to_string(), graph(flow))).collect();
    let engine = Engine::new().with_limits(limits()).with_mocks(mocks).with_resolver(flows);
    case["profiles"].members().fold(engine, |engine, (name, profile)| {
        Profile::try_from(profile).into_iter().fold(engine, |e, p| e.with_profile(name, p))
    })
}

/// The options of a case, which may also have `schedule`, `start_at` and `end_at`.
pub fn options(case: &Value) -> RunOptions {
    let text = |key: &str| case[key].as_str().into_iter();
    let mut options = match case.get("input") {
        Some(Value::Array(items)) => RunOptions::new().items(items),
        item => RunOptions::new().input(item.cloned().unwrap_or(object! {}.into())),
    };
    options =
        case["inputs"].members().fold(options, |all, (name, value)| all.set_input(name, value));
    options = case["budget"].to_serde().into_iter().fold(options, RunOptions::budget);
    options = text("schedule").filter_map(Schedule::parse).fold(options, RunOptions::schedule);
    options = text("approval_floor")
        .filter_map(ApprovalMode::parse)
        .fold(options, RunOptions::approval_floor);
    options = text("trigger").fold(options, RunOptions::trigger);
    options = text("start_at").fold(options, RunOptions::start_at);
    options = text("end_at").fold(options, RunOptions::end_at);
    options.request(&case["request"]).run_id(RUN).trace(case["trace"] != false)
}

/// The outcome, unless it takes too much work.
pub fn finish(run: &mut Run) -> Option<Outcome> {
    (0..MOST_POLLS).find_map(|_| run.outcome().now_or_never())
}

//! A run that computes lets other tasks have the thread. Turns are counted, never timed.

use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::{Graph, Value, value};
use flowgraph_exec::{Engine, Outcome, ResumeOptions, RunOptions, Status};
use futures::FutureExt;
use futures::executor::block_on;
use std::pin::pin;
use std::sync::{Arc, Mutex};

/// More steps than one turn has.
const HEAVY: &str = "([range(40000)] | length)";

fn turns<T>(future: impl Future<Output = T>) -> (usize, T) {
    let mut future = pin!(future);
    (1..).find_map(|turns| Some((turns, future.as_mut().now_or_never()?))).unwrap()
}

fn run_on(count: u64, graph: &Graph) -> (usize, Outcome) {
    turns(start(&Engine::new(), graph, RunOptions::new().items(0..count)))
}

#[test]
fn a_node_pauses_between_its_items_and_so_does_each_kind_that_takes_a_list() {
    for (kind, config, items) in [
        ("transform", format!("{{value: '={HEAVY} + item'}}"), 12),
        ("sort", format!("{{by: [{{key: '={HEAVY} - item'}}]}}"), 12),
        ("dedup", format!("{{key: '=({HEAVY} + item) % 3'}}"), 3),
        ("aggregate", format!("{{value: '={HEAVY} + item'}}"), 1),
    ] {
        let node = format!("{{id: it, kind: {kind}, config: {config}}}");
        let (turns, outcome) = run_on(12, &graph(&node, "start it"));
        assert!(turns >= 12, "{kind} took {turns} turns");
        assert_eq!(outcome.output().len(), items, "{kind}");
    }
}

#[test]
fn a_node_pauses_between_the_evaluations_for_one_item() {
    let heavy = |n| format!("'={HEAVY} + item + {n}'");
    let list = Vec::from_iter((0..12).map(heavy)).join(", ");
    let cases = (0..12).map(|n| format!("{{port: p{n}, test: '={HEAVY} > {n}'}}"));
    let cases = Vec::from_iter(cases).join(", ");
    let template = format!("{{{{ {HEAVY} }}}}").repeat(12);
    for (kind, config, output) in [
        ("transform", format!("{{value: [{list}]}}"), vec![Value::from_iter(40000..40012)]),
        ("transform", format!("{{value: '{template}'}}"), vec!["40000".repeat(12).into()]),
        ("switch", format!("{{match: all, cases: [{cases}]}}"), vec![0.into(); 12]),
    ] {
        let node = format!("{{id: it, kind: {kind}, config: {config}}}");
        let (turns, outcome) = run_on(1, &graph(&node, "start it"));
        assert!((12..=14).contains(&turns), "{config} took {turns} turns");
        assert_eq!(outcome.output(), output);
    }
}

#[test]
fn light_work_takes_few_turns() {
    let node = "{id: it, kind: transform, config: {value: =item + 1}}";
    assert_eq!(run_on(1000, &graph(node, "start it")).0, 1);
}

#[test]
fn a_list_that_pauses_keeps_the_failures_of_its_items() {
    let sort = |on_error: &str| {
        let key = format!("'={HEAVY} / (item % 2)'");
        let node = format!(
            "{{id: it, kind: sort, on_error: {on_error}, config: {{by: [{{key: {key}}}]}}}}"
        );
        turns(start(
            &Engine::new(),
            &graph(&node, "start it"),
            RunOptions::new().items([1, 2, 3, 4]),
        ))
        .1
    };
    let shown = |it: &Value| it.get("item").map_or(it.to_string(), |item| format!("!{item}"));
    assert_eq!(Vec::from_iter(sort("continue").output().iter().map(shown)), ["!2", "!4", "1", "3"]);
    assert_eq!(sort("fail").error().unwrap().item(), Some(1));
}

#[test]
fn results_that_come_at_once_do_not_keep_the_thread() {
    let nodes = format!(
        "{{id: each, kind: for_each}}, {{id: look, kind: tool_call, config: {{tool: look, args: {{n: '={HEAVY}'}}}}}}"
    );
    let engine = Bench::default().engine().detached();
    let flow = graph(&nodes, "start each.body look each");
    assert!(turns(start(&engine, &flow, RunOptions::new().items(0..12))).0 >= 12);
}

#[test]
fn a_cancel_stops_a_node_in_the_middle_and_its_history_computes_no_more() {
    let bench = Bench::default();
    let node = format!("{{id: it, kind: transform, config: {{value: '={HEAVY} + item'}}}}");
    let options = RunOptions::new().items(0..20).run_id("r");
    let mut run = start(&bench.engine(), &graph(&node, "start it"), options);
    (0..3).for_each(|_| assert!(run.outcome().now_or_never().is_none()));
    run.handle().cancel();
    assert_eq!(block_on(run).status(), Status::Cancelled);

    let history = block_on(bench.engine().history("r")).unwrap();
    assert!((1..=3).contains(&history.steps()[1].config().len()));
    assert_eq!(bench.resume("r").output(), Vec::from_iter((40000..40020).map(Value::from)));
}

#[test]
fn a_replay_takes_turns_too() {
    let bench = Bench::default();
    let nodes = format!(
        "{{id: it, kind: transform, config: {{value: '={HEAVY}'}}}}, {{id: ok, kind: approval, config: {{message: Go}}}}"
    );
    bench.start(&graph(&nodes, "start it ok"), RunOptions::new().items(0..12));
    let engine = bench.engine();
    assert!(turns(engine.history("r")).0 >= 12);
    assert!(turns(engine.resume("r", ResumeOptions::new().trace(true))).0 >= 12);
}

#[test]
fn a_run_says_when_it_only_waits_and_rests_when_told_to() {
    let bench = Bench::default();
    let nodes =
        "{id: nap, kind: wait, config: {for: 5s}}, {id: nap2, kind: wait, config: {for: 5s}}";
    let options = RunOptions::new().input(value!({})).run_id("r");
    let mut run = start(&bench.engine(), &graph(nodes, "start nap nap2"), options);
    let told = Arc::new(Mutex::new(Vec::new()));
    let listener = told.clone();
    run.handle().on_waiting(move |is_waiting| listener.lock().unwrap().push(is_waiting));
    assert!(run.outcome().now_or_never().is_none());
    bench.pass(5);
    assert!(run.outcome().now_or_never().is_none());
    assert_eq!(*told.lock().unwrap(), [true, false, true]);

    run.handle().rest_when_waiting();
    assert_eq!(block_on(run).status(), Status::Waiting);
    bench.pass(5);
    assert_eq!(bench.resume("r").status(), Status::Completed);
}

#[test]
fn a_node_pauses_between_long_checks_of_a_schema() {
    let config = "{text: '=\"a\" * 600 | tojson', schema: {pattern: '^((?=.*$).)*$'}}";
    let node = format!("{{id: it, kind: output_parser, config: {config}}}");
    let (turns, outcome) = run_on(12, &graph(&node, "start it"));
    assert!(turns >= 12, "it took {turns} turns");
    assert_eq!(outcome.output().len(), 12);
}

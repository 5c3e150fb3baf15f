//! The cost of a stored run follows its state, and not its past. Cost is counted in allocations.

use crate::durable::Bench;
use crate::forged::store_of;
use crate::support::{graph, start};
use allocation_counter::measure;
use flowgraph::capability::Answer;
use flowgraph::{Graph, Value, value};
use flowgraph_exec::{Engine, Event, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::{Commit, MemoryStore, RunStatus, RunStore};
use futures::StreamExt;
use futures::executor::block_on;
use std::time::Duration;

fn calls_then_approval(calls: usize) -> Graph {
    let nodes = format!(
        "{{id: again, kind: loop, config: {{while: =item.n < {calls}, max_passes: {calls}}}}},
         {{id: look, kind: tool_call, config: {{tool: look, args: {{n: =item.n + 1}}}}}},
         {{id: ok, kind: approval, config: {{message: Go}}}},
         {{id: pay, kind: tool_call, config: {{tool: pay, args: {{n: =item.subject.n, first: =trigger, none: =trigger.x}}}}}},
         {{id: say, kind: respond, config: {{body: =item.n}}}}"
    );
    graph(&nodes, "start again.body look again.done ok.approved pay say")
}

fn waiting_after(calls: usize) -> Bench {
    let bench = Bench::default();
    let waiting =
        bench.start(&calls_then_approval(calls), RunOptions::new().input(value!({"n": 0})));
    assert_eq!(waiting.status(), Status::Waiting);
    bench.calls();
    bench
}

fn approve(engine: &Engine, run: &str, request: &str) -> Outcome {
    block_on(engine.answer(run, request, Answer::approve())).unwrap();
    block_on(block_on(engine.resume(run, ResumeOptions::new().unattended(true))).unwrap())
}

fn json(outcome: &Outcome) -> Value {
    Value::from_serde(outcome).unwrap()
}

#[test]
fn an_answer_and_an_outcome_cost_no_more_after_many_calls() {
    let cost = |calls| {
        let engine = waiting_after(calls).engine();
        let mut live = None;
        let answer = measure(|| live = Some(approve(&engine, "r", "ok.0")));
        let mut stored = None;
        let reading = measure(|| stored = block_on(engine.outcome("r")).ok());
        let live = live.unwrap();
        assert_eq!(live.response().unwrap()["body"], calls as i64);
        assert_eq!(
            (live.usage().total().tool_calls(), live.warnings().len()),
            (calls as u64 + 1, 1)
        );
        assert_eq!(json(&stored.unwrap()), json(&live));
        assert_eq!(
            json(&block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap())),
            json(&live)
        );
        [answer.bytes_total, reading.bytes_total]
    };
    let (few, many) = (cost(100), cost(5000));
    assert!(many[0] < 2 * few[0] && many[1] < 2 * few[1], "{few:?} {many:?}");
}

#[test]
fn a_run_that_has_crashed_replays_only_what_came_after_a_snapshot() {
    let bench = Bench::default();
    let options = RunOptions::new().input(value!({"n": 0})).run_id("r");
    let mut run = start(&bench.engine(), &calls_then_approval(100_000), options);
    while block_on(bench.store.run("r")).map_or(0, |it| it.records) < 5000 {
        assert!(futures::FutureExt::now_or_never(run.outcome()).is_none());
    }
    drop(run);
    let (_, snapshot, later) = block_on(bench.store.load_from_snapshot("r")).unwrap();
    assert!(snapshot.is_some() && later.len() < 2100);
}

#[test]
fn the_outcome_of_a_finished_run_needs_no_replay() {
    let bench = Bench::default();
    let node = "{id: it, kind: transform, config: {value: '=[range(100000)] | length'}}";
    bench.start(&graph(node, "start it"), RunOptions::new());
    let engine = bench.engine();
    let used = measure(|| assert_eq!(block_on(engine.outcome("r")).unwrap().output(), [100_000]));
    assert!(used.bytes_total < 100_000, "{used:?}");
}

#[test]
fn a_snapshot_is_only_a_cache() {
    let bench = waiting_after(100);
    let (summary, records) = block_on(bench.store.load("r")).unwrap();
    let snapshot = block_on(bench.store.load_from_snapshot("r")).unwrap().1.unwrap().bytes;
    let expected = approve(&bench.engine(), "r", "ok.0");
    let mut altered = snapshot.clone();
    *altered.last_mut().unwrap() ^= 1;
    for damaged in [altered, snapshot[..snapshot.len() / 2].into(), Vec::new()] {
        let copy = Bench::with_store(store_of("r", records.clone()));
        let mut commit = Commit::default();
        (commit.status, commit.snapshot) = (RunStatus::Waiting, Some(damaged));
        let lease = block_on(copy.store.acquire("r", Duration::ZERO)).unwrap();
        block_on(copy.store.append(&lease, summary.records, commit)).unwrap();
        drop(lease);
        assert_eq!(block_on(copy.engine().outcome("r")).unwrap().waiting().len(), 1);
        block_on(block_on(copy.engine().resume("r", ResumeOptions::new())).unwrap());
        assert_eq!(json(&approve(&copy.engine(), "r", "ok.0")), json(&expected));
        assert_eq!(copy.calls(), "pay100");
    }
}

#[test]
fn a_run_that_fails_after_a_snapshot_asks_again_what_was_open() {
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("pay");
    let nodes = "{id: all, kind: approval, config: {message: =item}}, {id: one, kind: approval, execution: once, config: {message: Pay}},
                 {id: pay, kind: tool_call, execution: once, config: {tool: pay}}";
    bench.start(&graph(nodes, "start all, start one.approved pay"), RunOptions::new().items(0..40));
    assert!(block_on(bench.store.load_from_snapshot("r")).unwrap().1.is_some());
    assert_eq!(approve(&bench.engine(), "r", "one.0").status(), Status::Failed);
    bench.broken.lock().unwrap().clear();
    block_on(block_on(bench.engine().resume("r", ResumeOptions::new())).unwrap());
    assert_eq!(block_on(bench.store.open_requests(Some("r"))).unwrap().len(), 40);
}

#[test]
fn a_fork_goes_on_from_a_snapshot_with_what_it_may_reuse() {
    let bench = Bench::default();
    let flow = |message: &str| {
        let nodes = format!(
            "{{id: look, kind: tool_call, config: {{tool: look, args: {{n: =item}}}}}}, {{id: ok, kind: approval, execution: once, config: {{message: {message}}}}},
             {{id: pay, kind: tool_call, execution: once, config: {{tool: pay}}}}"
        );
        graph(&nodes, "start look ok.approved pay")
    };
    let engine = bench.engine();
    bench.start(&flow("Go"), RunOptions::new().items(0..100));
    approve(&engine, "r", "ok.0");
    bench.calls();
    let fork = block_on(engine.fork("r", &engine.compile(&flow("Now")).unwrap())).unwrap();
    block_on(fork.run_id("f").start(ResumeOptions::new()));
    assert!(block_on(bench.store.load_from_snapshot("f")).unwrap().1.is_some());
    assert_eq!(approve(&engine, "f", "ok.0").status(), Status::Completed);
    assert_eq!(bench.calls(), "");
}

fn many_approvals(count: u64) -> (Bench, Engine) {
    let bench = Bench::default();
    let engine = bench.engine();
    let flow = graph("{id: ok, kind: approval, config: {message: =item}}", "start ok");
    block_on(start(&engine, &flow, RunOptions::new().items(0..count).run_id("r")));
    (bench, engine)
}

#[test]
fn an_answer_costs_no_more_among_many_open_approvals() {
    let cost = |count| {
        let (_, engine) = many_approvals(count);
        let used =
            measure(|| (0..10).for_each(|n| drop(approve(&engine, "r", &format!("ok.{n}")))));
        assert_eq!(approve(&engine, "r", "ok.10").waiting().len() as u64, count - 11);
        used.bytes_total
    };
    let (few, many) = (cost(100), cost(5000));
    assert!(many < 2 * few, "{few} {many}");
}

#[test]
fn a_run_that_another_engine_has_driven_is_not_taken_from_memory() {
    let (bench, engine) = many_approvals(100);
    let other = bench.engine();
    for n in 0..99 {
        let outcome = approve(if n % 3 == 0 { &other } else { &engine }, "r", &format!("ok.{n}"));
        assert_eq!(outcome.waiting()[0].id(), format!("ok.{}", n + 1));
    }
    assert_eq!(approve(&engine, "r", "ok.99").output().len(), 100);
}

#[test]
fn a_run_from_memory_tells_its_open_requests_and_can_be_cancelled() {
    let (_, engine) = many_approvals(100);
    let mut run = block_on(engine.resume("r", ResumeOptions::new())).unwrap();
    let events = run.events();
    block_on(run);
    let events: Vec<_> = block_on(events.collect());
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Waiting(_))).count(), 100);
    assert_eq!(block_on(engine.cancel("r")).unwrap().unwrap().status(), Status::Cancelled);
}

#[test]
fn a_run_that_has_rested_does_not_claim_its_keys_again() {
    let bench = Bench::default();
    let nodes = "{id: new, kind: dedup, config: {key: =item, scope: flow}}, {id: ok, kind: approval, config: {message: Go}}";
    bench.start(&graph(nodes, "start new ok"), RunOptions::new().input(1).flow_id("f"));
    let (taken, other) = (MemoryStore::new(), Bench::default());
    let flow = graph(nodes, "start new ok");
    block_on(start(
        &other.engine().with_claims(taken.clone()),
        &flow,
        RunOptions::new().input(1).flow_id("f"),
    ));
    assert_eq!(
        approve(&bench.engine().with_claims(taken), "r", "ok.0").status(),
        Status::Completed
    );
}

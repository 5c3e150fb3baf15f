//! A run with many open requests, of which each is answered by a new engine, as on the command line.
//! Work is counted in allocations.

use crate::durable::Bench;
use crate::support::graph;
use allocation_counter::measure;
use flowgraph::capability::Answer;
use flowgraph::{Graph, Value, value};
use flowgraph_exec::{Event, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::{Commit, RunStore};
use futures::StreamExt;
use futures::executor::block_on;
use std::time::Duration;

const APPROVAL: &str = "{id: ok, kind: approval, config: {message: 'Pay {{ item.n }} of {{ items | length }}', deadline: 1d}}";
const PAY: &str = "{id: pay, kind: tool_call, config: {tool: pay, args: {n: =nodes.list.item.n}}}";

/// A flow that asks about each of so many items and then pays it, and the id of each request.
struct Shape {
    flow: Graph,
    request: fn(usize) -> String,
}

fn shapes(count: usize) -> [Shape; 3] {
    let shape = |nodes: String, paths: &str, request| {
        let list = format!(
            "{{id: list, kind: split_out, config: {{from: '=[range({count}) | {{n: ., tags: [.]}}]'}}}}"
        );
        Shape { flow: graph(&format!("{list}, {nodes}"), paths), request }
    };
    let dedup = "{id: new, kind: dedup, config: {key: =item.n, scope: flow}}";
    let each = format!("{{id: each, kind: for_each, concurrency: {count}}}");
    let asking_pay = PAY.replace(
        "kind:",
        &format!("approval: ask, concurrency: {count}, on_error: continue, kind:"),
    );
    [
        shape(format!("{dedup}, {APPROVAL}, {PAY}"), "start list new ok.approved pay", |n| {
            format!("ok.{n}")
        }),
        shape(
            format!("{each}, {APPROVAL}, {PAY}"),
            "start list each.body ok.approved pay each",
            |n| format!("each.{n}:ok.0"),
        ),
        shape(asking_pay, "start list pay", |n| format!("pay.{n}~ask1")),
    ]
}

fn started(flow: &Graph) -> Bench {
    let bench = Bench::default();
    let outcome = bench.start(flow, RunOptions::new().flow_id("f"));
    assert_eq!(outcome.status(), Status::Waiting, "{:?}", outcome.error());
    bench
}

fn resume(bench: &Bench, has_trace: bool) -> Outcome {
    block_on(block_on(bench.engine().resume("r", ResumeOptions::new().trace(has_trace))).unwrap())
}

/// Every third item is rejected.
fn give_answer(bench: &Bench, shape: &Shape, item: usize) {
    let answer = if item.is_multiple_of(3) { Answer::reject() } else { Answer::approve() };
    block_on(bench.engine().answer("r", &(shape.request)(item), answer)).unwrap();
}

fn answer(bench: &Bench, shape: &Shape, item: usize, has_trace: bool) -> Outcome {
    give_answer(bench, shape, item);
    resume(bench, has_trace)
}

fn records_after_snapshot(bench: &Bench) -> usize {
    block_on(bench.store.load_from_snapshot("r")).unwrap().2.len()
}

fn spoil_snapshot(bench: &Bench) {
    let summary = block_on(bench.store.run("r")).unwrap();
    let mut commit = Commit::default();
    (commit.status, commit.at, commit.wake_at) = (summary.status, summary.updated, summary.wake_at);
    commit.snapshot = Some(Vec::new());
    let lease = block_on(bench.store.acquire("r", Duration::ZERO)).unwrap();
    block_on(bench.store.append(&lease, summary.records, commit)).unwrap();
}

fn json(outcome: &Outcome) -> Value {
    Value::from_serde(outcome).unwrap()
}

#[test]
fn an_answer_by_a_new_engine_is_no_more_work_among_many() {
    const ANSWERS: usize = 40;
    let work = |count| {
        shapes(count).map(|shape| {
            let bench = started(&shape.flow);
            let used = measure(|| {
                for turn in 0..ANSWERS {
                    let outcome = answer(&bench, &shape, turn * 37 % count, false);
                    assert_eq!(outcome.waiting_count(), count - turn - 1);
                    assert_eq!(outcome.iter_waiting().take(20).count(), 20);
                }
            });
            assert!(records_after_snapshot(&bench) < ANSWERS);
            used.count_total
        })
    };
    let (few, many) = (work(100), work(2000));
    assert!(few.iter().zip(many).all(|(few, many)| many < 2 * few), "{few:?} {many:?}");
}

#[test]
fn a_trace_comes_from_the_snapshot_too() {
    let [shape, ..] = shapes(600);
    let bench = started(&shape.flow);
    let replayed = measure(|| drop(answer(&bench, &shape, 0, true)));
    let loaded = measure(|| drop(answer(&bench, &shape, 1, true)));
    assert!(loaded.count_total < replayed.count_total / 4, "{replayed:?} {loaded:?}");
}

#[test]
fn no_result_depends_on_the_snapshot() {
    const COUNT: usize = 150;
    for shape in shapes(COUNT) {
        let (loading, replaying) = (started(&shape.flow), started(&shape.flow));
        // Each turn has a few answers, and the last has all that are left.
        let mut items = (0..COUNT).map(|number| number * 37 % COUNT);
        for turn in 0..9 {
            let items = Vec::from_iter(items.by_ref().take(if turn < 8 { 9 } else { COUNT }));
            spoil_snapshot(&replaying);
            let [loaded, replayed] = [&loading, &replaying].map(|bench| {
                items.iter().for_each(|item| give_answer(bench, &shape, *item));
                resume(bench, (5..8).contains(&turn))
            });
            assert_eq!(json(&loaded), json(&replayed));
            assert_eq!(
                block_on(loading.engine().outcome("r")).unwrap().waiting(),
                replayed.waiting()
            );
        }
        assert_eq!(block_on(loading.engine().outcome("r")).unwrap().status(), Status::Completed);
        let paid = loading.calls();
        assert_eq!((paid.split(' ').count(), &paid), (COUNT * 2 / 3, &replaying.calls()));
        let records = |bench: &Bench| block_on(bench.store.load("r")).unwrap().1;
        assert!(records(&loading) == records(&replaying));
    }
}

#[test]
fn deadlines_and_timers_pass_in_the_order_of_their_issue() {
    let nodes =
        "{id: each, kind: for_each, concurrency: 100}, {id: nap, kind: wait, config: {for: 1d}},
                 {id: ok, kind: approval, config: {message: Go, deadline: 1d}}";
    let flow = graph(nodes, "start each.body ok, each.body nap each");
    let records = [false, true].map(|is_spoilt| {
        let bench = Bench::default();
        let waiting = bench.start(&flow, RunOptions::new().items(0..100));
        assert_eq!((waiting.waiting_count(), records_after_snapshot(&bench)), (200, 0));
        if is_spoilt {
            spoil_snapshot(&bench);
        }
        resume(&bench, false);
        let due = waiting.waiting()[0].deadline();
        assert_eq!(block_on(bench.store.run("r")).unwrap().wake_at, due);
        *bench.now.lock().unwrap() = due.unwrap();
        if is_spoilt {
            spoil_snapshot(&bench);
        }
        assert_eq!(resume(&bench, false).waiting(), []);
        block_on(bench.store.load("r")).unwrap().1
    });
    assert!(records[0] == records[1]);
}

#[test]
fn requests_from_a_snapshot_are_told_and_withdrawn() {
    let nodes = "{id: all, kind: approval, config: {message: =item}}, {id: one, kind: approval, execution: once, config: {message: Skip}},
                 {id: first, kind: merge, config: {wait: 1}}, {id: last, kind: approval, execution: once, config: {message: End}}";
    let flow = graph(nodes, "start all.approved first last, start one.approved first");
    let bench = Bench::default();
    bench.start(&flow, RunOptions::new().items((0..100).map(|n| value!({"n": n}).to_string())));
    let mut run = block_on(bench.engine().resume("r", ResumeOptions::new())).unwrap();
    let events = run.events();
    block_on(run.outcome());
    let events: Vec<_> = block_on(events.collect());
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Waiting(_))).count(), 101);

    block_on(run.handle().answer("one.0", Answer::approve())).unwrap();
    assert_eq!(block_on(run).waiting_count(), 1);
    assert_eq!(block_on(bench.store.open_requests(Some("r"))).unwrap().len(), 1);
    assert_eq!(resume(&bench, false).waiting()[0].id(), "last.0");
}

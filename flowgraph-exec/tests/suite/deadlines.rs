//! The deadlines of runs and of approvals, and the jitter of retries.

use crate::durable::Bench;
use crate::support::{graph, run, start, yaml};
use flowgraph::capability::{Answer, Clock};
use flowgraph::{Graph, Timestamp, Value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Outcome, RunOptions, Status};
use flowgraph_store::RunStore;
use futures::FutureExt;
use futures::executor::block_on;
use std::collections::BTreeSet;
use std::time::Duration;

const OK: &str = "{id: ok, kind: approval, config: {message: Go}}";
const PAY: &str = "{id: pay, kind: tool_call, config: {tool: pay}}";

fn within_an_hour(nodes: &str, paths: &str) -> Graph {
    let flow: Value = graph(nodes, paths).to_json().parse().unwrap();
    Value::from(flow.as_object().unwrap().clone().with("settings", yaml("deadline: 1h")))
        .try_into()
        .unwrap()
}

fn code(outcome: &Outcome) -> &str {
    outcome.error().map_or("", |error| error.code())
}

fn wake_at(bench: &Bench, run: &str) -> Duration {
    block_on(bench.store.run(run)).unwrap().wake_at.unwrap().since(Timestamp::default())
}

#[test]
fn a_waiting_run_fails_at_its_deadline_and_a_resume_gives_it_as_long_again() {
    let bench = Bench::default();
    bench.start(
        &within_an_hour(&format!("{OK}, {PAY}"), "start ok.approved pay"),
        RunOptions::new(),
    );
    assert_eq!(wake_at(&bench, "r").as_secs(), 3600);
    bench.pass(3599);
    assert_eq!(bench.resume("r").status(), Status::Waiting);
    bench.pass(1);
    assert_eq!(code(&bench.resume("r")), "deadline_exceeded");
    assert!(block_on(bench.store.open_requests(None)).unwrap().is_empty());

    let waiting = bench.resume("r");
    assert_eq!(wake_at(&bench, "r").as_secs(), 7200);
    assert_eq!(bench.answer(&waiting, Answer::approve()).status(), Status::Completed);
}

#[test]
fn no_call_starts_after_the_deadline() {
    let bench = Bench::default();
    let flow = within_an_hour(&format!("{OK}, {PAY}"), "start ok.approved pay");
    let waiting = bench.start(&flow, RunOptions::new());
    bench.pass(3600);
    assert_eq!(code(&bench.answer(&waiting, Answer::approve())), "deadline_exceeded");
    assert_eq!(bench.calls(), "");
}

#[test]
fn the_deadline_stops_a_call_and_a_run_that_computes() {
    let endless =
        "{id: again, kind: loop, config: {max_passes: 10000000}}, {id: it, kind: transform}";
    for flow in
        [within_an_hour(PAY, "start pay"), within_an_hour(endless, "start again.body it again")]
    {
        let bench = Bench::default();
        bench.stuck.lock().unwrap().push("pay");
        let mut run = start(&bench.engine(), &flow, RunOptions::new());
        assert!(run.outcome().now_or_never().is_none());
        bench.pass(3600);
        assert_eq!(code(&block_on(run)), "deadline_exceeded");
    }
}

#[test]
fn mocks_meet_the_deadline_on_their_own_clock() {
    let mocked = |delay: &str, flow: &Graph| {
        let mocks = yaml(&format!("tools: {{pay: [{{delay: {delay}, value: 1}}]}}"));
        run(&Engine::new().with_mocks(Mocks::try_from(&mocks).unwrap()), flow, RunOptions::new())
    };
    let flow = within_an_hour(PAY, "start pay");
    assert_eq!(mocked("59m", &flow).status(), Status::Completed);
    let late = mocked("2h", &flow);
    assert_eq!((code(&late), late.elapsed().as_secs()), ("deadline_exceeded", 3600));

    let caller = format!("{{id: sub, kind: sub_workflow, config: {{graph: {}}}}}", flow.to_json());
    assert_eq!(code(&mocked("2h", &graph(&caller, "start sub"))), "timeout");
}

#[test]
fn a_call_that_no_one_approves_in_time_is_denied() {
    let own =
        "{id: pay, kind: tool_call, approval: ask, approval_deadline: 1h, config: {tool: pay}}";
    let around =
        format!("{{id: each, kind: for_each, approval: ask, approval_deadline: 1h}}, {PAY}");
    for flow in [graph(own, "start pay"), graph(&around, "start each.body pay each")] {
        let bench = Bench::default();
        let waiting = bench.start(&flow, RunOptions::new());
        assert_eq!(
            waiting.waiting()[0].deadline(),
            Some(bench.now().after(Duration::from_secs(3600)))
        );
        bench.pass(3601);
        let denied = bench.resume("r");
        assert_eq!((code(&denied), bench.calls().as_str()), ("denied", ""));
        assert!(denied.error().unwrap().message().contains("approval_deadline"));

        let asked_again = bench.resume("r");
        assert_eq!(bench.answer(&asked_again, Answer::approve()).status(), Status::Completed);
    }
}

/// The first wait of each of 20 runs, in milliseconds.
fn waits(retry: &str) -> BTreeSet<u128> {
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("look");
    let node = format!(
        "{{id: look, kind: tool_call, retry: {{errors: all, {retry}}}, config: {{tool: look}}}}"
    );
    let wait = |n| {
        let id = format!("r{n}");
        let live = block_on(start(
            &bench.engine(),
            &graph(&node, "start look"),
            RunOptions::new().run_id(&*id),
        ));
        assert_eq!(bench.resume(&id).waiting(), live.waiting(), "a replay has the same jitter");
        wake_at(&bench, &id).as_millis()
    };
    (0..20).map(wait).collect()
}

#[test]
fn runs_that_fail_together_retry_apart() {
    let spread = waits("delay: 100s");
    assert!(
        spread.len() > 15 && spread.iter().all(|wait| (100_000..125_000).contains(wait)),
        "{spread:?}"
    );
    assert_eq!(waits("delay: 100s, max_delay: 110s").last(), Some(&110_000));
    assert_eq!(waits("delay: 100s, jitter: false"), [100_000].into());
}

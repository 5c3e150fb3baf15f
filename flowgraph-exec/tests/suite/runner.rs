use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::capability::{Answer, Clock, async_trait};
use flowgraph::{Graph, Scope, Timestamp};
use flowgraph_exec::{Engine, RunOptions, RunnerEvent, StoredRunError};
use flowgraph_store::{RunStatus, RunStore};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::executor::block_on;
use std::cell::RefCell;
use std::pin::pin;
use std::task::Poll;

const HOUR: &str = "{id: pause, kind: wait, config: {for: 1h}}";

fn after_an_hour(tool: &str) -> Graph {
    graph(&format!("{HOUR}, {{id: t, kind: tool_call, config: {{tool: {tool}}}}}"), "start pause t")
}

fn begin(engine: &Engine, flow: &Graph, id: &str) {
    assert_eq!(block_on(start(engine, flow, RunOptions::new().run_id(id))).waiting().len(), 1);
}

/// It lacks the tools of the bench.
fn toolless(bench: &Bench) -> Engine {
    Engine::new().with_store(bench.store.clone()).with_clock(bench.clone())
}

fn told(event: &RunnerEvent) -> String {
    match event {
        RunnerEvent::Resumed { scope, outcome, .. } => {
            format!("{}{} {}", scope.as_str(), outcome.run_id(), outcome.status())
        }
        RunnerEvent::Stuck { run, error, .. } => format!("{run} {}", error.code()),
        other => format!("{other:?}"),
    }
}

fn sorted(events: Result<Vec<RunnerEvent>, StoredRunError>) -> Vec<String> {
    let mut all: Vec<_> = events.unwrap().iter().map(told).collect();
    all.sort();
    all
}

#[test]
fn a_run_that_cannot_resume_stops_no_other_and_is_tried_ever_more_rarely() {
    let bench = Bench::default();
    begin(&bench.engine(), &after_an_hour("pay"), "a");
    for id in ["b", "c", "d"] {
        begin(&bench.engine(), &graph(HOUR, "start pause"), id);
    }
    let mut runner = toolless(&bench).runner().max_runs(1);
    let mut after = |seconds| {
        bench.pass(seconds);
        sorted(block_on(runner.run_due()))
    };
    assert!(after(3599).is_empty());
    assert_eq!(after(1), ["a missing_capability", "b completed", "c completed", "d completed"]);
    let tries = [0, 4, 1, 9, 1, 19, 1].map(|seconds| after(seconds).len());
    assert_eq!(tries, [0, 0, 1, 0, 1, 0, 1]);

    assert_eq!(sorted(block_on(bench.engine().runner().run_due())), ["a completed"]);
    assert_eq!(bench.calls(), "pay");
    assert!(matches!(block_on(Engine::new().runner().run_due()), Err(StoredRunError::NoStore)));
}

#[test]
fn the_runner_of_a_scope_keeps_to_it_and_the_default_one_serves_all() {
    let bench = Bench::default();
    let of = |scope| bench.engine().scoped(&Scope::new(scope).unwrap()).unwrap();
    for engine in [of("x"), of("y"), bench.engine()] {
        begin(&engine, &after_an_hour("look"), "r");
    }
    bench.pass(3600);
    assert_eq!(sorted(block_on(of("x").runner().run_due())), ["xr completed"]);
    assert_eq!(
        sorted(block_on(bench.engine().runner().run_due())),
        ["r completed", "yr completed"]
    );
}

/// The bench's time, with sleeps that end once it has passed them and they are polled.
struct Polled(Bench);

#[async_trait]
impl Clock for Polled {
    fn now(&self) -> Timestamp {
        self.0.now()
    }

    async fn sleep_until(&self, time: Timestamp) {
        std::future::poll_fn(|_| if self.now() < time { Poll::Pending } else { Poll::Ready(()) })
            .await
    }
}

#[test]
fn it_goes_on_beside_a_call_that_hangs_until_it_is_stopped() {
    let bench = Bench::default();
    let engine = bench.engine().with_clock(Polled(bench.clone()));
    begin(&engine, &after_an_hour("look"), "slow");
    begin(&engine, &graph("{id: ok, kind: approval, config: {message: Go}}", "start ok"), "asked");
    bench.stuck.lock().unwrap().push("look");

    let (stop, stopped) = oneshot::channel::<()>();
    let (mut runner, events) = (engine.runner(), RefCell::new(Vec::new()));
    let mut running =
        pin!(runner.run_until(stopped.map(drop), |event| events.borrow_mut().push(told(&event))));
    let mut after = |seconds| {
        bench.pass(seconds);
        (0..20).for_each(|_| assert!((&mut running).now_or_never().is_none()));
        events.take()
    };
    assert!(after(0).is_empty() && after(3600).is_empty());
    assert_eq!(bench.calls(), "look");

    let request = block_on(bench.store.open_requests(Some("asked"))).unwrap().remove(0).request;
    block_on(engine.answer("asked", request.id(), Answer::approve())).unwrap();
    assert!(after(0).is_empty());
    assert_eq!(after(1), ["asked completed"]);

    // A stop waits for the call, so only a cancel ends this one.
    drop(stop);
    assert!(after(0).is_empty() && bench.calls().is_empty());
    block_on(engine.cancel("slow")).unwrap();
    block_on(running).unwrap();
    assert_eq!(block_on(bench.store.run("slow")).unwrap().status, RunStatus::Cancelled);
}

//! The store fails for a while, and the process lives on.

use super::site::{Site, State};
use crate::support::{graph, start};
use flowgraph::capability::{CallContext, Claims, Clock, async_trait};
use flowgraph::{Failure, Graph, Text};
use flowgraph_exec::{Engine, ResumeOptions, Run, RunOptions, Status};
use flowgraph_store::{MemoryStore, RunStore, StoreError};
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

fn two_payments() -> Graph {
    let pay = |id| {
        format!("{{id: {id}, kind: tool_call, timeout: 1m, config: {{tool: pay, args: {{n: 1}}}}}}")
    };
    graph(&format!("{}, {}", pay("one"), pay("two")), "start one two")
}

fn site_failing_at(doomed: impl IntoIterator<Item = usize>) -> Site {
    let state =
        State { doomed: doomed.into_iter().collect(), is_immortal: true, ..State::default() };
    Site { state: Arc::new(Mutex::new(state)), ..Site::default() }
}

fn payments(site: &Site) -> Vec<usize> {
    site.state.lock().unwrap().arrived.values().map(Vec::len).collect()
}

fn begin(engine: &Engine) -> Run {
    start(engine, &two_payments(), RunOptions::new().run_id("r"))
}

/// A run whose first payment has been answered, and whose store is away until it is told otherwise.
fn in_outage(engine: impl FnOnce(Engine) -> Engine) -> (Site, Engine, Run) {
    let site = site_failing_at(3..10_000);
    let engine = engine(site.engine().with_store(site.clone()));
    let mut run = begin(&engine);
    while !engine.is_waiting_for_store() {
        assert!(run.outcome().now_or_never().is_none());
    }
    assert_eq!(payments(&site), [1]);
    (site, engine, run)
}

#[test]
fn a_commit_that_fails_before_or_after_it_is_applied_loses_and_repeats_nothing() {
    // The first two points are those of the first commit.
    for (first, length) in (3..=6).flat_map(|first| [(first, 1), (first, 3)]) {
        let site = site_failing_at(first..first + length);
        let engine = site.engine().with_store(site.clone());
        assert_eq!(block_on(begin(&engine)).status(), Status::Completed, "from point {first}");
        assert_eq!(payments(&site), [1, 1]);
        assert!(site.state.lock().unwrap().points >= first + length);
        assert_eq!(block_on(engine.history("r")).unwrap().outcome().trace().calls().len(), 2);
    }
}

#[test]
fn the_first_commit_fails_at_once() {
    let site = site_failing_at([1]);
    let outcome = block_on(begin(&site.engine().with_store(site.clone())));
    assert_eq!((outcome.error().unwrap().code(), payments(&site)), ("store_failed", vec![]));
}

#[test]
fn a_run_that_waits_for_its_store_is_not_taken_over_and_its_next_call_has_all_its_time() {
    let clock = crate::durable::Bench::default();
    let (site, engine, run) = in_outage(|engine| engine.with_clock(clock.clone()));
    let taking_over = engine.resume("r", ResumeOptions::new().unattended(true));
    assert_eq!(block_on(taking_over).unwrap_err().code(), "run_taken");
    clock.pass(600);
    site.state.lock().unwrap().doomed.clear();
    assert_eq!((block_on(run).status(), payments(&site)), (Status::Completed, vec![1, 1]));
    assert!(!engine.is_waiting_for_store());
    assert_eq!(block_on(site.store.run("r")).unwrap().updated, clock.now());
}

#[test]
fn a_run_gives_up_when_its_patience_is_over() {
    let site = site_failing_at(3..10_000);
    let engine =
        site.engine().with_store(site.clone()).with_store_patience(Duration::from_millis(30));
    assert_eq!(block_on(begin(&engine)).error().unwrap().code(), "store_failed");
    assert_eq!(payments(&site), [1]);
}

/// Is away for the first of each two calls.
#[derive(Clone, Default)]
struct Flaky(Arc<AtomicBool>, MemoryStore);

impl Flaky {
    fn reach(&self) -> Result<&MemoryStore, Failure> {
        let is_back = self.0.fetch_not(Ordering::Relaxed);
        if is_back { Ok(&self.1) } else { Err(StoreError::backend("it restarts").into()) }
    }
}

#[async_trait]
impl Claims for Flaky {
    async fn claim(&self, keys: &[Text], context: &CallContext) -> Result<Vec<bool>, Failure> {
        self.reach()?.claim(keys, context).await
    }

    async fn release(&self, run: &str) -> Result<(), Failure> {
        Claims::release(self.reach()?, run).await
    }
}

#[test]
fn dedup_keys_are_claimed_and_given_back_once_the_store_is_back() {
    let engine = Engine::new().with_store(MemoryStore::new()).with_claims(Flaky::default());
    let nodes = "{id: new, kind: dedup, config: {key: =item, scope: flow}}, {id: end, kind: stop, config: {status: failed}}";
    for _ in 0..2 {
        let options = RunOptions::new().input(1).flow_id("f");
        let outcome = block_on(start(&engine, &graph(nodes, "start new end"), options));
        assert_eq!(outcome.error().unwrap().node(), "end");
    }
}

#[test]
fn a_watched_run_does_not_compute_far_ahead_of_its_store() {
    let site = site_failing_at(3..10_000);
    let nodes = "{id: pay, kind: tool_call, config: {tool: pay, args: {n: 1}}},
                 {id: again, kind: loop, config: {max_passes: 10000000}}, {id: it, kind: transform}";
    let engine = site.engine().with_store(site.clone());
    let mut run = start(&engine, &graph(nodes, "start pay again.body it again"), RunOptions::new());
    let _events = run.events();
    let mut poll = |times| (0..times).for_each(|_| assert!(run.outcome().now_or_never().is_none()));
    poll(100);
    assert!(allocation_counter::measure(|| poll(100)).bytes_current < 100_000);
}

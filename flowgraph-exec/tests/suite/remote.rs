//! Runs on an executor, with the smallest one that hands over as often as it can.

use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::capability::Answer;
use flowgraph::{Timestamp, Value, value};
use flowgraph_exec::remote::{Executor, Handover, Progress, Stepper};
use flowgraph_exec::{AnswerError, Engine, MessageError, ResumeOptions, RunOptions, Status};
use flowgraph_store::{MemoryStore, RunStatus, RunStore, StoreError};
use futures::executor::block_on;
use futures::lock::Mutex;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub(crate) struct Relay {
    worker: Engine,
    runs: Mutex<HashMap<String, Stepper>>,
    /// How long a wait must last before the run is driven.
    delay: Duration,
    waits: AtomicUsize,
    /// The runs that it has been told to stop driving.
    stopped: Mutex<HashSet<String>>,
}

impl Relay {
    pub(crate) fn new(worker: Engine) -> Self {
        let (runs, stopped) = Default::default();
        Self { worker, runs, delay: Duration::ZERO, waits: 0.into(), stopped }
    }

    /// Has this worker set the run `r` aside.
    pub(crate) fn set_aside(self: &Arc<Self>, worker: &Engine, is_cancelled: bool) {
        let stop = async {
            self.stop("r").await;
            Ok(false)
        };
        block_on(worker.set_aside(self.clone(), "r", is_cancelled, stop)).unwrap();
    }

    pub(crate) async fn stop(&self, run: &str) {
        self.stopped.lock().await.insert(run.into());
    }
}

fn through_json(run: &Handover) -> Stepper {
    let sent: Value = serde_json::to_string(&run.to_object()).unwrap().parse().unwrap();
    Stepper::new(&Handover::try_from(&sent).unwrap()).unwrap()
}

/// Each chore is done twice, as after a crash.
async fn drive(stepper: &mut Stepper, worker: &Engine, now: impl Fn() -> Timestamp) {
    for round in 0.. {
        stepper.advance(now());
        if round < 12 && stepper.can_hand_over() {
            *stepper = through_json(&stepper.handover());
            stepper.advance(now());
        }
        if let Some(chore) = stepper.next_chore() {
            worker.perform(chore.data()).await.unwrap();
            stepper.finish(chore.id(), &worker.perform(chore.data()).await.unwrap());
        } else if let Some(call) = stepper.next_call() {
            stepper.finish(call.id(), &worker.perform(call.data()).await.unwrap());
        } else if stepper.is_at_rest() {
            return;
        }
    }
}

#[async_trait::async_trait]
impl Executor for Relay {
    async fn submit(&self, run: Handover) -> Result<(), StoreError> {
        self.stopped.lock().await.remove(run.run_id());
        self.runs.lock().await.insert(run.run_id().into(), through_json(&run));
        Ok(())
    }

    async fn wait_until_stopped(&self, run: &str, patience: Duration) -> Result<bool, StoreError> {
        self.waits.fetch_add(1, Ordering::Relaxed);
        if !self.delay.is_zero() {
            futures_timer::Delay::new(patience.min(self.delay)).await;
            if patience < self.delay {
                return Ok(false);
            }
        }
        if self.stopped.lock().await.contains(run) {
            return Ok(true);
        }
        let mut runs = self.runs.lock().await;
        let Some(stepper) = runs.get_mut(run) else { return Ok(true) };
        drive(stepper, &self.worker, Timestamp::now).await;
        Ok(stepper.outcome().is_some())
    }

    async fn read(&self, run: &str, from: usize) -> Result<Progress, StoreError> {
        let stepper = &self.runs.lock().await[run];
        let records = stepper.records()[from..].into();
        if self.stopped.lock().await.contains(run) {
            return Ok(Progress::last(records));
        }
        Ok(match stepper.outcome() {
            Some(_) => Progress::last(records),
            None => {
                Progress::new(records).at_rest(stepper.is_at_rest()).waiting(stepper.is_waiting())
            }
        })
    }

    async fn answer(&self, run: &str, request: &str, answer: Answer) -> Result<(), AnswerError> {
        self.runs.lock().await.get_mut(run).unwrap().answer(Timestamp::now(), request, answer)
    }

    async fn message(&self, run: &str, agent: &str, text: &str) -> Result<(), MessageError> {
        self.runs.lock().await.get_mut(run).unwrap().message(agent, text)
    }

    async fn cancel(&self, run: &str) -> Result<(), StoreError> {
        self.runs.lock().await.get_mut(run).into_iter().for_each(Stepper::cancel);
        Ok(())
    }
}

const NODES: &str = "{id: rows, kind: split_out, config: {from: =item.rows}},
    {id: pay, kind: tool_call, concurrency: 2, config: {tool: pay, args: {n: =item, note: =trigger.note}}},
    {id: ok, kind: approval, execution: once, config: {message: Go, subject: =items | map(.n)}}";

fn options() -> RunOptions {
    RunOptions::new().run_id("r").input(value!({"rows": [1, 2, 3], "note": "n".repeat(2500)}))
}

#[test]
fn the_store_has_a_copy_and_never_calls_the_run_due() {
    let bench = Bench::default();
    let engine = bench.engine().with_executor(Relay::new(bench.engine()));
    let mut run = start(&engine, &graph(NODES, "start rows pay ok"), options());
    block_on(async {
        run.stored().await.unwrap();
        assert_eq!(bench.store.due(Timestamp::now(), 9).await.unwrap().len(), 0);
        let waiting = run.outcome().await;
        assert_eq!(bench.store.open_requests(None).await.unwrap()[0].request, waiting.waiting()[0]);
        assert_eq!(engine.cancel("r").await.unwrap().unwrap().status(), Status::Cancelled);

        let mut run = engine.resume("r", ResumeOptions::new()).await.unwrap();
        assert_eq!(run.outcome().await.waiting(), waiting.waiting());
        run.handle().answer("ok.0", Answer::approve()).await.unwrap();
        assert_eq!(run.await.output()[0]["subject"], value!([1, 2, 3]));
        assert_eq!(bench.store.run("r").await.unwrap().status, RunStatus::Completed);
        assert_eq!(
            bench.store.request("r", "ok.0").await.unwrap().answer,
            Some(Answer::approve().into())
        );
    });
    assert_eq!(bench.calls(), "pay1 pay2 pay3");
}

#[test]
fn a_run_that_no_one_watches_is_followed_with_one_wait() {
    let bench = Bench::default();
    let relay = Arc::new(Relay { delay: Duration::from_millis(300), ..Relay::new(bench.engine()) });
    let engine = bench.engine().with_executor(relay.clone());
    let flow = graph("{id: a, kind: tool_call, config: {tool: pay}}", "start a");
    assert_eq!(block_on(start(&engine, &flow, options())).status(), Status::Completed);
    assert_eq!(relay.waits.load(Ordering::Relaxed), 1);
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/{name}", crate::fixtures::FOLDER)).unwrap()
}

fn first_stepper() -> Stepper {
    Stepper::new(&Handover::try_from(&fixture("handover.json").parse().unwrap()).unwrap()).unwrap()
}

/// A worker of a later version replays a run's history, and adds to the copy in the store. Each
/// checksum covers the record before it, so it has to write the same bytes.
#[test]
fn a_handover_of_format_1_gives_the_same_journal() {
    let (worker, new) = (Bench::default().engine(), std::env::var("FLOWGRAPH_NEW_FIXTURES").ok());
    let mut stepper = first_stepper();
    block_on(drive(&mut stepper, &worker, Timestamp::default));
    stepper.answer(Timestamp::default(), "ok.0", Answer::approve()).unwrap();
    block_on(drive(&mut stepper, &worker, Timestamp::default));
    let journal = String::from_utf8(stepper.records().join(&b'\n')).unwrap();
    new.iter()
        .for_each(|folder| std::fs::write(format!("{folder}/stepped.journal"), &journal).unwrap());
    assert_eq!(journal, fixture("stepped.journal"));
}

#[test]
fn a_lost_write_is_in_doubt_and_a_read_is_tried_ten_times() {
    let (bench, now) = (Bench::default(), Timestamp::now());
    for (tool, tries, status) in [("pay", 1, Status::Waiting), ("look", 10, Status::Failed)] {
        let mut stepper = submitted(
            &bench,
            &format!("{{id: a, kind: tool_call, config: {{tool: {tool}}}}}"),
            "start a",
        );
        let lose = || {
            stepper.advance(now);
            stepper.next_call().map(|call| stepper.lose(call.id()))
        };
        assert_eq!(
            (std::iter::from_fn(lose).count(), stepper.outcome_so_far().status()),
            (tries, status)
        );
    }
}

#[test]
fn a_handover_keeps_events_and_timers() {
    let nodes =
        "{id: nap, kind: wait, config: {for: 1h}}, {id: e, kind: wait, config: {event: paid}}";
    let bench = Bench::default();
    let (mut stepper, now) = (submitted(&bench, nodes, "start nap e"), bench.engine().now());
    stepper.advance(now);
    stepper.event(now, "paid", 5.into());
    let (due, mut stepper) = (stepper.wake_at().unwrap(), through_json(&stepper.handover()));
    stepper.advance(now);
    assert_eq!((stepper.wake_at(), stepper.is_at_rest()), (Some(due), true));
    stepper.advance(due);
    assert_eq!(stepper.outcome().unwrap().output(), [5]);
}

/// A run with no store, as it reaches the executor.
fn submitted(bench: &Bench, nodes: &str, paths: &str) -> Stepper {
    let relay = Arc::new(Relay::new(Engine::new()));
    let engine = bench.engine().detached().with_executor(relay.clone());
    block_on(start(&engine, &graph(nodes, paths), options()).stored()).unwrap();
    block_on(relay.runs.lock()).remove("r").unwrap()
}

#[test]
fn a_kept_event_uses_up_no_scripted_answer() {
    let answer = |value: i64| flowgraph_exec::mock::Reply::from(Answer::value(value));
    let mocks = flowgraph_exec::mock::Mocks::new().answer("e", answer(1)).answer("e", answer(2));
    let relay = Arc::new(Relay::new(Engine::new()));
    let engine = Engine::new().with_mocks(mocks).with_executor(relay.clone());
    let nodes = "{id: nap, kind: wait, config: {for: 1s}},
        {id: twice, kind: loop, config: {while: =pass < 2}},
        {id: e, kind: wait, config: {event: paid}}";
    let flow = graph(nodes, "start nap twice, twice.body e twice");
    block_on(start(&engine, &flow, options()).stored()).unwrap();
    let mut stepper = block_on(relay.runs.lock()).remove("r").unwrap();

    stepper.event(Timestamp::now(), "paid", 5.into());
    stepper.advance(Timestamp::now());
    assert_eq!(stepper.outcome().unwrap().output(), [1]);
}

#[test]
fn a_task_is_performed_only_with_the_store_of_its_run() {
    let (bench, relay) = (Bench::default(), Arc::new(Relay::new(Engine::new())));
    let engine = bench.engine().with_executor(relay.clone());
    let flow = graph("{id: a, kind: tool_call, config: {tool: pay}}", "start a");
    block_on(start(&engine, &flow, options()).stored()).unwrap();
    let mut stepper = block_on(relay.runs.lock()).remove("r").unwrap();
    stepper.advance(Timestamp::now());
    let call = stepper.next_call().unwrap();
    for other in [bench.engine().with_store(MemoryStore::new()), bench.engine().detached()] {
        let refusal = block_on(other.perform(call.data())).unwrap_err();
        assert!(refusal.to_string().contains("different stores"), "{refusal}");
    }
    block_on(bench.engine().perform(call.data())).unwrap();
    assert_eq!(bench.calls(), "pay");
}

#[test]
fn a_write_that_was_taken_back_is_not_in_doubt_after_a_cancel() {
    let (bench, now) = (Bench::default(), Timestamp::now());
    let mut stepper = submitted(&bench, "{id: a, kind: tool_call, config: {tool: pay}}", "start a");
    stepper.advance(now);
    let call = stepper.next_call().unwrap();
    stepper.take_back(call.id());
    stepper.cancel();
    stepper.advance(now);

    let resumed = Value::from(stepper.handover().to_object().with("resumed", true));
    let mut stepper = Stepper::new(&Handover::try_from(&resumed).unwrap()).unwrap();
    stepper.advance(now);
    assert_eq!(stepper.next_call().unwrap().label(), call.label());
}

#[test]
fn an_engine_is_not_ready_while_its_store_fails() {
    block_on(Bench::default().engine().check_ready()).unwrap();
    let failing = flowgraph_store::Refusing::new(StoreError::backend("the disk is full"));
    block_on(Engine::new().with_store(failing).check_ready()).unwrap_err();
}

/// A stored run that has made so many writes and now waits, and the bench with its store.
fn after_writes(count: u32) -> (Bench, Stepper) {
    let (bench, relay) = (Bench::default(), Arc::new(Relay::new(Engine::new())));
    let nodes = format!(
        "{{id: again, kind: loop, config: {{while: =pass < {count}, max_passes: 9000}}}},
         {{id: pay, kind: tool_call, config: {{tool: pay}}}}, {{id: ok, kind: approval, config: {{message: Go}}}}"
    );
    let flow = graph(&nodes, "start again.body pay again.done ok");
    let engine = bench.engine().with_executor(relay.clone());
    block_on(start(&engine, &flow, RunOptions::new().run_id("r")).stored()).unwrap();
    let mut stepper = block_on(relay.runs.lock()).remove("r").unwrap();
    block_on(drive(&mut stepper, &bench.engine(), Timestamp::default));
    (bench, stepper)
}

fn approve_and_end(bench: &Bench, mut stepper: Stepper) {
    stepper.advance(Timestamp::default());
    stepper.answer(Timestamp::default(), "ok.0", Answer::approve()).unwrap();
    block_on(drive(&mut stepper, &bench.engine(), Timestamp::default));
    let history = block_on(bench.engine().history("r")).unwrap();
    assert_eq!(history.outcome().status(), Status::Completed);
}

#[test]
fn a_compact_handover_does_not_grow_with_the_past() {
    let sizes = [100, 2000].map(|count| {
        let (bench, mut stepper) = after_writes(count);
        assert!(block_on(bench.store.load_from_snapshot("r")).unwrap().1.is_some());
        let run = stepper.compact_handover();
        approve_and_end(&bench, through_json(&run));
        assert_eq!(bench.calls().matches("pay").count(), count as usize);
        Value::from(run.to_object()).to_string().len()
    });
    assert!(sizes[1] < sizes[0] + 100, "{sizes:?}");
}

#[test]
fn a_snapshot_of_another_release_gives_way_to_the_journal() {
    let (bench, mut stepper) = after_writes(100);
    let sent = stepper.compact_handover().to_object();
    let foreign = sent["snapshot"].as_object().unwrap().clone().with("bytes", "AAAA");
    let mut run = Handover::try_from(&sent.with("snapshot", foreign).into()).unwrap();
    Stepper::new(&run).unwrap_err();
    assert!(block_on(bench.engine().complete_handover(&mut run)).unwrap());
    approve_and_end(&bench, through_json(&run));
}

#[test]
fn a_follower_tells_of_a_short_wait_and_can_rest_in_it() {
    let (bench, relay) =
        (Bench::default(), Arc::new(Relay { delay: Duration::MAX, ..Relay::new(Engine::new()) }));
    let flow = graph("{id: nap, kind: wait, config: {for: 30s}}", "start nap");
    let mut run = start(&bench.engine().with_executor(relay.clone()), &flow, options());
    block_on(run.stored()).unwrap();
    let mut runs = block_on(relay.runs.lock());
    let stepper = runs.get_mut("r").unwrap();
    for seconds in [0, 2] {
        stepper.advance(Timestamp::default().after(Duration::from_secs(seconds)));
    }
    block_on(bench.engine().perform(stepper.next_chore().unwrap().data())).unwrap();
    drop(runs);

    let handle = run.handle();
    run.handle().on_waiting(move |is_waiting| {
        if is_waiting {
            handle.rest_when_waiting()
        }
    });
    assert_eq!(block_on(run).status(), Status::Waiting);
    assert_eq!(block_on(bench.store.run("r")).unwrap().status, RunStatus::Running);
}

#[test]
fn a_run_that_is_followed_counts_as_memory_and_goes_on_past_the_limit() {
    let bench = Bench::default();
    let engine = bench.engine().with_executor(Relay::new(bench.engine()));
    let engine = engine.with_memory_limit(3 << 20);
    let nodes = r#"{id: t, kind: transform, config: {value: '="x" * 2000000'}},
        {id: ok, kind: approval, config: {message: Go, subject: 1}},
        {id: size, kind: transform, config: {value: =nodes.t.item | length}}"#;
    let flow = graph(nodes, "start t ok, ok.approved size");
    let follow = |id: &str| start(&engine, &flow, RunOptions::new().run_id(id));
    block_on(async {
        let mut first = follow("first");
        assert_eq!(first.outcome().await.status(), Status::Waiting);
        assert!((1 << 20..3 << 20).contains(&engine.memory_held()), "{}", engine.memory_held());
        assert!(engine.is_short_of_memory());

        assert_eq!(follow("other").await.error().unwrap().code(), "memory_limit");
        drop(first);
        assert_eq!(engine.memory_held(), 0);
        engine.answer("other", "ok.0", Answer::approve()).await.unwrap();
        let resumed = engine.resume("other", ResumeOptions::new()).await.unwrap();
        assert_eq!(resumed.await.output(), [2_000_000]);
    });
}

#[test]
fn a_follower_that_has_read_a_lost_step_starts_over() {
    let relay = Arc::new(Relay::new(Engine::new()));
    let engine = Engine::new().with_executor(relay.clone());
    let nodes = "{id: e, kind: wait, config: {event: paid}},
        {id: ok, kind: approval, config: {message: Go}}";
    let mut run = start(&engine, &graph(nodes, "start e ok"), options());
    block_on(async {
        let event = run.outcome().await.waiting()[0].id().to_owned();
        let mut again = through_json(&relay.runs.lock().await["r"].handover());
        run.handle().answer(&event, Answer::value("lost")).await.unwrap();
        assert_eq!(run.outcome().await.waiting()[0].subject(), "lost");

        again.answer(Timestamp::now(), &event, Answer::value("kept")).unwrap();
        again.advance(Timestamp::now());
        relay.runs.lock().await.insert("r".into(), again);
        run.handle().answer("ok.0", Answer::approve()).await.unwrap();
        assert_eq!(run.await.output()[0]["subject"], "kept");
    });
}

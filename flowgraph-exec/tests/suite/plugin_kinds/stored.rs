//! Runs with a plugin's kinds across a crash, a fork, a handover and an upgrade.

use super::{Desk, engine_of, numbers, scale};
use crate::support::{graph, start};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Graph, Timestamp, Value, value};
use flowgraph_exec::remote::{Executor, Handover, Progress, Stepper};
use flowgraph_exec::{
    AnswerError, Engine, MessageError, Outcome, ResumeOptions, RunOptions, Status,
};
use flowgraph_store::{MemoryStore, RunStatus, RunStore, StoreError};
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::{Arc, Mutex};
use std::time::Duration;

fn flow(title: &str, by: i32) -> Graph {
    let nodes = format!(
        "{{id: a, kind: scale, config: {{by: 2}}}}, {{id: b, kind: ticket, config: {{queue: q, title: {title}}}}},
         {{id: ok, kind: approval, config: {{message: Go}}}},
         {{id: c, kind: sub_workflow, config: {{graph: {{
           nodes: [{{id: s, kind: trigger}}, {{id: sign, kind: scale, config: {{by: {by}}}}}], edges: [{{from: s, to: sign}}]}}}}}},
         {{id: n, kind: transform, config: {{value: {{n: =nodes.a.item.n + nodes.b.item.id}}}}}}"
    );
    graph(&nodes, "start a b ok.approved n c")
}

fn options() -> RunOptions {
    RunOptions::new().items(numbers([5])).run_id("r")
}

fn waiting(desk: &Desk) -> MemoryStore {
    let store = MemoryStore::new();
    let outcome =
        block_on(start(&desk.engine().with_store(store.clone()), &flow("a", 3), options()));
    assert_eq!(outcome.status(), Status::Waiting);
    store
}

fn resume(engine: &Engine) -> Outcome {
    block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap())
}

#[test]
fn recorded_work_is_not_done_again_in_a_resume_a_history_or_a_fork() {
    let desk = Desk::default();
    let store = waiting(&desk);
    let engine = desk.engine().with_store(store);
    block_on(engine.answer("r", "ok.0", Answer::approve())).unwrap();
    assert_eq!(resume(&engine).output(), numbers([33]));
    assert_eq!(block_on(engine.history("r")).unwrap().outcome().output(), numbers([33]));
    let fork = block_on(engine.fork("r", &engine.compile(&flow("a", 4)).unwrap())).unwrap();
    assert_eq!(block_on(fork.start(ResumeOptions::new())).output(), numbers([44]));
    assert_eq!(desk.calls(), ["q/a/10"]);
}

#[test]
fn a_run_goes_on_from_its_snapshot() {
    let (desk, store) = (Desk::default(), MemoryStore::new());
    let many = options().items(numbers(0..300));
    let waiting = block_on(start(&desk.engine().with_store(store.clone()), &flow("a", 1), many));
    assert!(block_on(store.load_from_snapshot("r")).unwrap().1.is_some());
    let other = engine_of([scale(2), desk.ticket(1)]).with_store(store.clone());
    assert_eq!(block_on(other.outcome("r")).unwrap_err().code(), "plugin_version");
    let engine = desk.engine().with_store(store);
    for request in waiting.waiting() {
        block_on(engine.answer("r", request.id(), Answer::approve())).unwrap();
    }
    assert_eq!(resume(&engine).output(), numbers((0..300).map(|n| 3 * n + 1)));
    assert_eq!(desk.calls().len(), 300);
}

#[test]
fn a_write_that_a_crash_left_in_doubt_is_repeated_only_if_it_is_idempotent() {
    for is_idempotent in [false, true] {
        let (desk, store) = (Desk::default(), MemoryStore::new());
        let ticket = if is_idempotent { desk.ticket(1).idempotent() } else { desk.ticket(1) };
        let engine = || engine_of([scale(1), ticket.clone()]).with_store(store.clone());
        assert!(start(&engine(), &flow("hang", 1), options()).now_or_never().is_none());
        let request = resume(&engine()).waiting()[0].clone();
        let expected = if is_idempotent {
            (RequestKind::Approval, 2)
        } else {
            (RequestKind::OutcomeUnknown, 1)
        };
        assert_eq!((request.kind(), desk.calls().len()), expected);
        if !is_idempotent {
            let give =
                |result: Value| block_on(engine().answer("r", request.id(), Answer::value(result)));
            assert_eq!(give(value!({"id": "x"})).unwrap_err().code(), "invalid_answer");
            give(value!({"id": 9})).unwrap();
            assert_eq!(resume(&engine()).waiting()[0].subject(), &value!({"id": 9}));
        }
    }
}

#[test]
fn only_the_plugins_that_a_flow_uses_are_in_its_first_record() {
    let first_record = |graph: &Graph| {
        let store = MemoryStore::new();
        block_on(start(&Desk::default().engine().with_store(store.clone()), graph, options()));
        String::from_utf8(block_on(store.load("r")).unwrap().1.remove(0)).unwrap()
    };
    assert!(first_record(&flow("a", 1)).contains(r#""kinds":{"scale":1,"ticket":1}"#));
    assert!(!first_record(&graph("{id: a, kind: transform}", "start a")).contains("kinds"));
}

#[test]
fn a_run_whose_kind_is_missing_or_has_another_version_says_so_and_stays_resumable() {
    let desk = Desk::default();
    let store = waiting(&desk);
    let lacking = engine_of([scale(1)]).with_store(store.clone());
    let newer = engine_of([scale(1), desk.ticket(2)]).with_store(store.clone());
    let request = block_on(lacking.requests("r")).unwrap().remove(0);
    block_on(lacking.answer("r", request.request().id(), Answer::approve())).unwrap();
    let cases =
        [(&lacking, "missing_plugin", "lacks it"), (&newer, "plugin_version", "has version 2")];
    // More often than a run that kills its process is tried.
    for (engine, code, words) in cases.repeat(4) {
        let error =
            block_on(engine.resume("r", ResumeOptions::new().unattended(true))).unwrap_err();
        let message = format!("version 1 of the node kind `ticket`, and this engine {words}");
        assert!(error.code() == code && error.to_string().contains(&message), "{error}");
    }
    assert_eq!(block_on(store.run("r")).unwrap().status, RunStatus::Waiting);
    let engine = desk.engine().with_store(store);
    let run = block_on(engine.resume("r", ResumeOptions::new().unattended(true))).unwrap();
    assert_eq!(block_on(run).output(), numbers([33]));
    assert_eq!(block_on(lacking.outcome("r")).unwrap().output(), numbers([33]));
}

#[test]
fn a_run_can_be_cancelled_without_its_kind_and_resumed_with_it() {
    let desk = Desk::default();
    let store = waiting(&desk);
    let cancelled = block_on(Engine::new().with_store(store.clone()).cancel("r")).unwrap();
    assert_eq!(cancelled.unwrap().status(), Status::Cancelled);
    assert_eq!(resume(&desk.engine().with_store(store)).waiting().len(), 1);
    assert_eq!(desk.calls().len(), 1);
}

#[test]
fn a_partial_run_has_the_kinds_and_an_engine_without_them_starts_no_run() {
    let engine = Desk::default().engine();
    let flow = engine.compile(&flow("a", 1)).unwrap();
    assert_eq!(block_on(engine.run(&flow, options().only("a")).unwrap()).output(), numbers([10]));
    assert_eq!(Engine::new().run(&flow, options()).unwrap_err().code(), "missing_plugin");
}

/// Keeps the run that it is given, and drives none.
#[derive(Clone, Default)]
pub(crate) struct Keeper(pub(crate) Arc<Mutex<Option<Handover>>>);

#[async_trait::async_trait]
impl Executor for Keeper {
    async fn submit(&self, run: Handover) -> Result<(), StoreError> {
        *self.0.lock().unwrap() = Some(run);
        std::future::pending().await
    }

    async fn wait_until_stopped(&self, _: &str, _: Duration) -> Result<bool, StoreError> {
        std::future::pending().await
    }

    async fn read(&self, _: &str, _: usize) -> Result<Progress, StoreError> {
        std::future::pending().await
    }

    async fn answer(&self, _: &str, _: &str, _: Answer) -> Result<(), AnswerError> {
        std::future::pending().await
    }

    async fn message(&self, _: &str, _: &str, _: &str) -> Result<(), MessageError> {
        std::future::pending().await
    }

    async fn cancel(&self, _: &str) -> Result<(), StoreError> {
        std::future::pending().await
    }
}

#[test]
fn a_stepper_needs_the_kinds_and_a_worker_without_one_refuses_its_task() {
    let (desk, keeper) = (Desk::default(), Keeper::default());
    let (engine, now) = (desk.engine(), Timestamp::now());
    start(&engine.clone().with_executor(keeper.clone()), &flow("a", 3), options()).now_or_never();
    let run = keeper.0.lock().unwrap().take().unwrap();
    assert!(Stepper::new(&run).unwrap_err().to_string().contains("node kind `scale`"));

    let mut stepper = Stepper::with_vocabulary(&run, engine.vocabulary()).unwrap();
    stepper.advance(now);
    let task = stepper.next_call().unwrap();
    let newer = engine_of([desk.ticket(2)]);
    assert_eq!(newer.check_task(task.data()).unwrap_err().code(), "plugin_version");
    block_on(newer.perform(task.data())).unwrap_err();
    stepper.finish(task.id(), &block_on(engine.perform(task.data())).unwrap());
    stepper.advance(now);

    let mut next =
        Stepper::with_vocabulary(&stepper.compact_handover(), engine.vocabulary()).unwrap();
    next.advance(now);
    next.answer(now, "ok.0", Answer::approve()).unwrap();
    next.advance(now);
    assert_eq!((next.outcome().unwrap().output(), desk.calls().len()), (&numbers([33])[..], 1));
}

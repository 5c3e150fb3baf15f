//! Cancels, resumes and forks of runs that have writes to undo. `mail` undoes `pay`.

use super::{FAIL, two_items, undone, write};
use crate::durable::Bench;
use crate::remote::Relay;
use crate::support::{graph, start};
use flowgraph::capability::{Answer, Effect, Pending, Tool};
use flowgraph::{Failure, Graph, Timestamp, Value};
use flowgraph_exec::{Engine, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use futures::FutureExt;
use futures::executor::block_on;
use std::time::Duration;

const WAIT: &str = "{id: end, kind: approval, execution: once, config: {message: Go}}";

fn paying(more: &str, end: &str) -> Graph {
    graph(&format!("{}, {end}", write("pay", "mail", more)), "start pay end")
}

fn approve(engine: &Engine, outcome: &Outcome) -> Outcome {
    block_on(engine.answer("r", outcome.waiting()[0].id(), Answer::approve())).unwrap();
    block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap())
}

fn fork(bench: &Bench, graph: &Graph) -> Outcome {
    let engine = bench.engine();
    let fork = block_on(engine.fork("r", &engine.compile(graph).unwrap())).unwrap();
    block_on(fork.run_id("f").start(ResumeOptions::new().trace(true)))
}

#[test]
fn a_cancelled_run_takes_answers_while_it_undoes_and_heeds_no_second_cancel() {
    for is_remote in [false, true] {
        let bench = Bench::default();
        let engine = match is_remote {
            true => bench.engine().with_executor(Relay::new(bench.engine())),
            false => bench.engine(),
        };
        let flow = paying("approval: ask_once,", WAIT);
        let asked = block_on(start(&engine, &flow, two_items().run_id("r")));
        approve(&engine, &asked);
        assert_eq!(bench.calls(), "pay1 pay2");
        for _ in 0..2 {
            block_on(engine.cancel("r")).unwrap();
            assert_eq!(block_on(bench.store.run("r")).unwrap().status, RunStatus::Waiting);
            assert_eq!(block_on(bench.store.due(Timestamp::default(), 9)).unwrap().len(), 0);
        }
        let undoing = block_on(engine.outcome("r")).unwrap();
        assert_eq!(undone(&undoing), "pay.1 due, pay.0 due");
        assert_eq!(Vec::from_iter(undoing.waiting().iter().map(|it| it.id())), ["pay.1.undo~ask1"]);

        let ended = approve(&engine, &undoing);
        assert_eq!((ended.status(), bench.calls().as_str()), (Status::Cancelled, "mail20 mail10"));
        assert_eq!(block_on(engine.outcome("r")).unwrap().undo(), ended.undo());
        let history = block_on(engine.history("r")).unwrap();
        assert_eq!(
            (history.outcome().undo(), history.steps()[1].attempts().len()),
            (ended.undo(), 4)
        );
        let refusal = block_on(engine.resume("r", ResumeOptions::new())).unwrap_err();
        assert_eq!(refusal.code(), "run_undone");
    }
}

#[test]
fn the_handle_of_a_cancelled_run_takes_the_answers_for_its_undo() {
    let bench = Bench::default();
    let mut run = start(&bench.engine(), &paying("approval: ask_once,", WAIT), two_items());
    let handle = run.handle();
    block_on(async {
        let asked = run.outcome().await;
        handle.answer(asked.waiting()[0].id(), Answer::approve()).await.unwrap();
        run.outcome().await;
        handle.cancel();
        let asked = run.outcome().await;
        handle.answer(asked.waiting()[0].id(), Answer::approve()).await.unwrap();
        assert_eq!(run.await.status(), Status::Cancelled);
    });
    assert_eq!(bench.calls(), "pay1 pay2 mail20 mail10");
}

#[test]
fn a_crashed_run_that_is_cancelled_stays_due_for_an_engine_that_can_undo() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("look");
    let flow = paying("", "{id: end, kind: tool_call, config: {tool: look}}");
    assert!(start(&bench.engine(), &flow, two_items().run_id("r")).now_or_never().is_none());
    let bare = Engine::new().with_store(bench.store.clone());
    assert!(block_on(bare.cancel("r")).unwrap().is_none());
    assert_eq!(bench.calls(), "pay1 pay2 look");

    block_on(bench.engine().runner().run_due()).unwrap();
    assert_eq!(bench.calls(), "mail20 mail10");
    assert_eq!(block_on(bench.store.run("r")).unwrap().status, RunStatus::Cancelled);
}

#[test]
fn a_run_that_had_nothing_to_undo_can_be_resumed() {
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("pay");
    assert_eq!(bench.start(&paying("", WAIT), two_items()).status(), Status::Failed);
    bench.broken.lock().unwrap().clear();
    assert_eq!(bench.resume("r").status(), Status::Waiting);
    assert_eq!(bench.calls(), "pay1 pay1 pay2");
}

#[test]
fn a_fork_makes_undone_writes_anew_and_reuses_those_that_stand() {
    let look = |id: &str| {
        format!(
            "{{id: {id}, kind: tool_call, config: {{tool: look, args: {{n: =item.n, at: {id}}}}}}}"
        )
    };
    let nodes = format!("{}, {}, {}", look("before"), write("pay", "mail", ""), look("after"));
    let failing = graph(&format!("{nodes}, {FAIL}"), "start before pay after end");
    let bench = Bench::default();
    bench.start(&failing, two_items());
    assert_eq!(bench.calls(), "look1 look2 pay1 pay2 look1 look2 mail20 mail10");
    let forked = fork(&bench, &graph(&nodes, "start before pay after"));
    assert_eq!(
        (forked.status(), bench.calls().as_str()),
        (Status::Completed, "pay1 pay2 look1 look2")
    );
    assert_eq!(forked.trace().calls()[0].key(), "f:pay.0");

    // The writes whose undo has failed become the fork's own.
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("mail");
    assert_eq!(undone(&bench.start(&failing, two_items())), "pay.1 failed, pay.0 failed");
    bench.broken.lock().unwrap().clear();
    bench.calls();
    assert_eq!(undone(&fork(&bench, &failing)), "pay.1 undone, pay.0 undone");
    assert_eq!(bench.calls(), "mail20 mail10");
}

#[test]
fn a_fork_of_a_completed_run_undoes_only_the_writes_that_it_has_made() {
    let bench = Bench::default();
    let pay = write("pay", "mail", "");
    bench.start(&graph(&pay, "start pay"), two_items());
    bench.calls();
    let longer =
        graph(&format!("{pay}, {}, {FAIL}", write("mail", "look", "")), "start pay mail end");
    assert_eq!(undone(&fork(&bench, &longer)), "mail.1 undone, mail.0 undone");
    assert_eq!(bench.calls(), "mail1 mail2 look20 look10");

    let engine = bench.engine();
    assert_eq!(block_on(engine.history("f")).unwrap().outcome().undo().len(), 2);
    let again = block_on(engine.fork("f", &engine.compile(&longer).unwrap())).unwrap();
    block_on(again.start(ResumeOptions::new()));
    assert_eq!(bench.calls(), "mail1 mail2 look20 look10");
}

#[test]
fn a_completion_is_not_lost_between_a_cancel_and_the_undo() {
    let bench = Bench::default();
    let render = Tool::new("render", Effect::Write, |_: Value, _| async {
        Err::<Value, Failure>(Pending::within(Duration::from_secs(3600)).into())
    });
    let engine = bench.engine().with_tools(render);
    block_on(async {
        start(
            &engine,
            &graph(&write("render", "mail", ""), "start render"),
            two_items().run_id("r"),
        )
        .await;
        let complete = || engine.complete("r:render.0", Ok(flowgraph::value!({"n": 4})));
        bench.store.request_cancel("r").await.unwrap();
        assert_eq!(complete().await.unwrap_err().code(), "unavailable");
        assert_eq!(undone(&engine.cancel("r").await.unwrap().unwrap()), "render.0 due");
        assert!(complete().await.unwrap().is_taken());
        let ended = engine.resume("r", ResumeOptions::new()).await.unwrap().await;
        assert_eq!((ended.status(), bench.calls().as_str()), (Status::Cancelled, "mail40"));
    });
}

#[test]
fn an_undo_in_doubt_counts_as_done_and_a_run_that_would_still_undo_is_not_forked() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("mail");
    let (engine, flow) = (bench.engine(), paying("", FAIL));
    assert!(start(&engine, &flow, two_items().run_id("r")).now_or_never().is_none());
    bench.stuck.lock().unwrap().clear();
    let refusal = block_on(engine.fork("r", &engine.compile(&flow).unwrap())).unwrap_err();
    assert_eq!(refusal.code(), "undo_due");

    let ended = bench.answer(&bench.resume("r"), Answer::fail());
    assert_eq!(undone(&ended), "pay.1 unknown, pay.0 undone");
    assert_eq!(bench.calls(), "pay1 pay2 mail20 mail10");
    fork(&bench, &graph(&write("pay", "mail", ""), "start pay"));
    assert_eq!(bench.calls(), "pay1 pay2");
}

#[test]
fn the_dedup_keys_of_undone_writes_are_given_back() {
    let new = "{id: new, kind: dedup, config: {key: =item.n, scope: flow}}";
    let flow = graph(&format!("{new}, {}, {FAIL}", write("pay", "mail", "")), "start new pay end");
    let bench = Bench::default();
    let calls = || {
        block_on(start(&bench.engine(), &flow, two_items().flow_id("poller")));
        bench.calls()
    };
    assert_eq!(calls(), "pay1 pay2 mail20 mail10");
    bench.broken.lock().unwrap().push("mail");
    assert_eq!(calls(), "pay1 pay2 mail20 mail10");
    assert_eq!(calls(), "");
}

#[test]
fn a_snapshot_has_the_writes_to_undo_and_the_steps_of_an_undo() {
    let bench = Bench::default();
    let nodes = format!(
        "{}, {}, {WAIT}",
        write("pay", "mail", "approval: ask_once,"),
        write("mail", "pay", "")
    );
    let items = (1..=100).map(|n| Value::from(flowgraph::object! {"n" => n}));
    let engine = bench.engine();
    approve(
        &engine,
        &bench.start(&graph(&nodes, "start pay mail end"), RunOptions::new().items(items)),
    );
    let snapshot = || block_on(bench.store.load_from_snapshot("r")).unwrap().1.unwrap().records;
    let before = snapshot();
    let undoing = block_on(engine.cancel("r")).unwrap().unwrap();
    assert!(snapshot() > before);
    bench.calls();
    let ended = approve(&engine, &undoing);
    let refunds: Vec<_> = (1..=100).rev().map(|n| format!("mail{n}0")).collect();
    assert_eq!((ended.undo().len(), bench.calls()), (200, refunds.join(" ")));
}

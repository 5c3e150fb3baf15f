//! The undo of runs that are set aside, or cancelled with no replay. `mail` undoes `pay`.

use super::{two_items, undone, write};
use crate::durable::Bench;
use crate::forged::{sealed, store_of, unsealed};
use crate::remote::Relay;
use crate::set_aside::{die, set_aside, warning_codes};
use crate::support::{graph, start};
use flowgraph::capability::{Answer, Effect, Pending, RequestKind, Tool};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::{Failure, Graph, Timestamp, Value, value};
use flowgraph_exec::{Engine, Outcome, ResumeOptions, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const LOOK: &str = "{id: end, kind: tool_call, execution: once, config: {tool: look}}";
const WAIT: &str = "{id: end, kind: approval, execution: once, config: {message: Go}}";
const NEW: &str = "{id: new, kind: dedup, config: {key: =item.n, scope: flow}}";

fn paying(end: &str) -> Graph {
    graph(&format!("{}, {end}", write("pay", "mail", "")), "start pay end")
}

/// Leaves the run `r` as a process does that has died while `tool` was at work.
fn crash(bench: &Bench, engine: &Engine, flow: &Graph, tool: &'static str) {
    bench.stuck.lock().unwrap().push(tool);
    let mut run = start(engine, flow, two_items().run_id("r").flow_id("shop"));
    (0..100).for_each(|_| assert!(run.outcome().now_or_never().is_none()));
    bench.stuck.lock().unwrap().clear();
}

fn answer(engine: &Engine, outcome: &Outcome, answer: Answer) -> Outcome {
    block_on(engine.answer("r", outcome.waiting()[0].id(), answer)).unwrap();
    block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap())
}

fn open_requests(bench: &Bench) -> Vec<String> {
    let open = block_on(bench.store.open_requests(Some("r"))).unwrap();
    open.iter().map(|it| it.request.id().into()).collect()
}

#[test]
fn a_run_that_is_set_aside_undoes_its_writes_and_computes_nothing_again() {
    let (bench, computed) = (Bench::default(), Arc::new(AtomicUsize::new(0)));
    let counter = computed.clone();
    let heavy = PluginKind::pure("heavy", 1, move |_: &Unused, item: Value| {
        counter.fetch_add(1, Ordering::Relaxed);
        Ok(item)
    });
    let engine = bench.engine().with_kind(heavy).unwrap();
    let child = graph(&write("pay", "mail", ""), "start pay").to_json();
    let nodes = format!(
        "{{id: heavy, kind: heavy}}, {{id: each, kind: for_each, approval: ask_once}},
         {{id: sub, kind: sub_workflow, config: {{graph: {child}}}}}, {WAIT}"
    );
    let flow = graph(&nodes, "start heavy each.body sub each.done end");
    let asked = block_on(start(&engine, &flow, two_items().run_id("r")));
    answer(&engine, &asked, Answer::approve());
    assert_eq!(
        (bench.calls().as_str(), open_requests(&bench)),
        ("pay1 pay2", vec!["end.0".into()])
    );

    computed.store(0, Ordering::Relaxed);
    let undoing = set_aside(&engine, &bench.store, 0);
    assert_eq!(open_requests(&bench), ["each.1:sub.0:pay.0.undo~ask1"]);
    assert_eq!(block_on(engine.outcome("r")).unwrap().undo(), undoing.undo());
    let ended = answer(&engine, &undoing, Answer::approve());
    assert_eq!(undone(&ended), "each.1:sub.0:pay.0 undone, each.0:sub.0:pay.0 undone");
    assert_eq!((bench.calls().as_str(), computed.load(Ordering::Relaxed)), ("mail20 mail10", 0));
    assert_eq!(
        (ended.error().unwrap().code(), &*warning_codes(&ended)),
        ("set_aside", "not_replayed")
    );
    assert_eq!(block_on(bench.store.run("r")).unwrap().error_code.as_deref(), Some("set_aside"));

    assert_eq!(block_on(engine.history("r")).unwrap().outcome().undo(), ended.undo());
    assert_eq!(
        block_on(engine.resume("r", ResumeOptions::new())).unwrap_err().code(),
        "run_undone"
    );
}

#[test]
fn a_fork_of_it_makes_the_undone_writes_anew() {
    let bench = Bench::default();
    let (engine, flow) = (bench.engine(), paying(LOOK));
    crash(&bench, &engine, &flow, "look");
    set_aside(&engine, &bench.store, 0);
    let fork = block_on(engine.fork("r", &engine.compile(&flow).unwrap())).unwrap();
    assert_eq!(block_on(fork.start(ResumeOptions::new())).status(), Status::Completed);
    assert_eq!(bench.calls(), "pay1 pay2 look mail20 mail10 pay1 pay2 look");
}

#[test]
fn a_run_that_has_diverged_undoes_its_writes_when_it_is_cancelled() {
    let first = Bench::default();
    crash(&first, &first.engine(), &paying(LOOK), "look");
    let mut records = unsealed(&block_on(first.store.load("r")).unwrap().1);
    records[0] = records[0].replace(r#"{"n":1}"#, r#"{"n":7}"#);
    let bench = Bench::with_store(store_of("r", sealed(&records)));
    let refusal = block_on(bench.engine().resume("r", ResumeOptions::new())).unwrap_err();
    assert_eq!(refusal.code(), "diverged");

    let ended = block_on(bench.engine().cancel("r")).unwrap().unwrap();
    assert_eq!((ended.status(), bench.calls().as_str()), (Status::Cancelled, "mail20 mail10"));
}

#[test]
fn an_engine_that_lacks_the_tools_leaves_that_undo_due() {
    let bench = Bench::default();
    crash(&bench, &bench.engine(), &paying(LOOK), "look");
    die(&bench.store, 1);
    assert!(block_on(Engine::new().with_store(bench.store.clone()).cancel("r")).unwrap().is_none());
    bench.pass(3600);
    block_on(bench.engine().runner().run_due()).unwrap();
    assert_eq!(
        undone(&block_on(bench.engine().outcome("r")).unwrap()),
        "pay.1 undone, pay.0 undone"
    );
    assert_eq!(bench.calls(), "pay1 pay2 look mail20 mail10");
    assert_eq!(block_on(bench.store.run("r")).unwrap().status, RunStatus::Cancelled);
}

#[test]
fn a_write_in_doubt_may_be_the_killer_so_a_person_is_asked_even_if_it_is_idempotent() {
    let pay =
        "{id: pay, kind: tool_call, idempotent: true, config: {tool: pay, args: {n: =item.n}},
        undo: {tool: mail, args: {n: =result.n + item.n * 10 + (items | length) * 100}}}";
    for (given, calls, list) in [
        (Answer::value(value!({"n": 5})), "mail215", "pay.0 undone"),
        (Answer::retry(), "", ""),
        (Answer::fail(), "", "pay.0 unsettled"),
    ] {
        let bench = Bench::default();
        crash(&bench, &bench.engine(), &graph(pay, "start pay"), "pay");
        let asked = set_aside(&bench.engine(), &bench.store, 0);
        assert_eq!((bench.calls().as_str(), asked.waiting()[0].id()), ("pay1", "pay.0~unknown1"));
        let ended = answer(&bench.engine(), &asked, given);
        assert_eq!(
            (ended.status(), &*bench.calls(), &*undone(&ended)),
            (Status::Failed, calls, list)
        );
    }
}

#[test]
fn a_pending_write_takes_its_completion_before_or_after_or_else_the_word_of_a_person() {
    for way in ["before", "after", "person", "expired"] {
        let bench = Bench::default();
        let render = Tool::new("render", Effect::Write, |_: Value, _| async {
            Err::<Value, Failure>(Pending::within(Duration::from_secs(3600)).into())
        });
        let engine = bench.engine().with_tools(render);
        let flow = graph(&write("render", "mail", ""), "start render");
        block_on(start(&engine, &flow, two_items().run_id("r")));
        let complete = || block_on(engine.complete("r:render.0", Ok(value!({"n": 4})))).unwrap();
        assert!(way != "before" || complete().is_taken());
        if way == "expired" {
            block_on(bench.store.settle("r", "render.0~unknown1", Value::Null)).unwrap();
        }
        let mut outcome = set_aside(&engine, &bench.store, 0);
        if way == "after" {
            assert!(complete().is_taken());
            outcome = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
        } else if way != "before" {
            outcome = answer(&engine, &outcome, Answer::value(value!({"n": 4})));
        }
        assert_eq!((outcome.status(), bench.calls().as_str()), (Status::Failed, "mail40"), "{way}");
    }
}

#[test]
fn an_undo_call_that_kills_the_process_is_not_sent_again_and_the_first_end_stands() {
    let bench = Bench::default();
    crash(&bench, &bench.engine(), &paying(super::FAIL), "mail");
    let asked = set_aside(&bench.engine(), &bench.store, 0);
    assert_eq!(asked.waiting()[0].kind(), RequestKind::OutcomeUnknown);
    let ended = answer(&bench.engine(), &asked, Answer::fail());
    assert_eq!(undone(&ended), "pay.1 unknown, pay.0 undone");
    assert_eq!(
        (ended.error().unwrap().node(), &*bench.calls()),
        ("end", "pay1 pay2 mail20 mail10")
    );
}

#[test]
fn an_undo_that_gets_nowhere_is_given_up_and_a_cancel_tries_it_again() {
    let bench = Bench::default();
    let engine = bench.engine();
    crash(&bench, &engine, &paying(LOOK), "look");
    die(&bench.store, 3);
    drop(block_on(engine.resume("r", ResumeOptions::new().unattended(true))).unwrap());
    let given_up = set_aside(&engine, &bench.store, 0);
    assert_eq!(
        (given_up.status(), &*warning_codes(&given_up)),
        (Status::Failed, "not_replayed not_undone")
    );
    assert_eq!(block_on(bench.store.due(Timestamp::now(), 9)).unwrap().len(), 0);

    let ended = block_on(engine.cancel("r")).unwrap().unwrap();
    assert_eq!(
        (ended.error().unwrap().code(), &*warning_codes(&ended)),
        ("set_aside", "not_replayed")
    );
    assert!(block_on(engine.cancel("r")).unwrap().is_none());
    assert_eq!(bench.calls(), "pay1 pay2 look mail20 mail10");
}

#[test]
fn a_long_journal_gives_the_writes_by_its_records_by_its_snapshot_or_at_a_later_cancel() {
    let refunds = Vec::from_iter((1..=60).rev().map(|n| format!("mail{n}0"))).join(" ");
    for deaths in 0..3 {
        let bench = Bench::default();
        let items = (1..=60).map(|n| Value::from(flowgraph::object! {"n" => n}));
        bench.start(&paying(WAIT), RunOptions::new().items(items));
        assert!(block_on(bench.store.load_from_snapshot("r")).unwrap().1.is_some());
        bench.calls();
        let ended = set_aside(&bench.engine(), &bench.store, deaths);
        if deaths == 2 {
            assert_eq!((&*warning_codes(&ended), &*bench.calls()), ("not_replayed not_undone", ""));
            block_on(bench.engine().cancel("r")).unwrap();
        }
        assert_eq!(bench.calls(), refunds);
    }
}

#[test]
fn only_the_items_whose_writes_stand_keep_their_dedup_keys() {
    let pay = write("pay", "mail", "approval: ask,");
    let flow = graph(&format!("{NEW}, {pay}, {WAIT}"), "start new pay end");
    for is_remote in [false, true] {
        let bench = Bench::default();
        let relay = Arc::new(Relay::new(bench.engine()));
        let engine =
            if is_remote { bench.engine().with_executor(relay.clone()) } else { bench.engine() };
        let three = || RunOptions::new().items([1, 2, 3].map(|n| value!({"n": n}))).flow_id("shop");
        let mut outcome = block_on(start(&engine, &flow, three().run_id("r")));
        for _ in 0..2 {
            outcome = answer(&engine, &outcome, Answer::approve());
        }
        if is_remote {
            relay.set_aside(&bench.engine(), false);
            outcome = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
        } else {
            outcome = set_aside(&engine, &bench.store, 0);
        }
        outcome = answer(&engine, &outcome, Answer::reject());
        outcome = answer(&engine, &outcome, Answer::approve());
        assert_eq!(undone(&outcome), "pay.1 denied, pay.0 undone");
        assert_eq!(bench.calls(), "pay1 pay2 mail10");
        let next = block_on(start(&bench.engine(), &graph(NEW, "start new"), three()));
        assert_eq!(next.output(), [value!({"n": 1}), value!({"n": 3})]);
    }
}

#[test]
fn a_remote_run_whose_worker_has_died_in_setting_it_aside_is_undone_by_a_cancel() {
    let bench = Bench::default();
    let relay = Arc::new(Relay::new(bench.engine()));
    let engine = bench.engine().with_executor(relay.clone());
    block_on(start(&engine, &paying(WAIT), two_items().run_id("r")));
    let stop = async {
        relay.stop("r").await;
        std::future::pending().await
    };
    assert!(bench.engine().set_aside(relay.clone(), "r", true, stop).now_or_never().is_none());
    assert_eq!(warning_codes(&block_on(engine.outcome("r")).unwrap()), "not_replayed not_undone");

    let ended = block_on(engine.cancel("r")).unwrap().unwrap();
    assert_eq!((ended.status(), &*bench.calls()), (Status::Cancelled, "pay1 pay2 mail20 mail10"));
    assert_eq!(warning_codes(&ended), "not_replayed");
}

#[test]
fn a_flow_with_no_undo_has_no_notes_in_its_journal() {
    let notes = |flow: &Graph| {
        let bench = Bench::default();
        bench.start(flow, two_items());
        bench.resume("r");
        let records = unsealed(&block_on(bench.store.load("r")).unwrap().1);
        records.iter().filter(|it| it.starts_with(r#"{"type":"undoable""#)).count()
    };
    let plain = format!("{{id: pay, kind: tool_call, config: {{tool: pay}}}}, {WAIT}");
    assert_eq!((notes(&graph(&plain, "start pay end")), notes(&paying(WAIT))), (0, 4));
}

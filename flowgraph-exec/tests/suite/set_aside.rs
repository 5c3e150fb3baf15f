//! Runs that kill their process. A process dies here by dropping its run.

use crate::durable::Bench;
use crate::forged::{sealed, store_of, unsealed};
use crate::support::{graph, start};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Graph, Timestamp};
use flowgraph_exec::{Engine, Outcome, ResumeOptions, Run, RunOptions, Status, StoredRunError};
use flowgraph_store::{RunStatus, RunStore};
use futures::FutureExt;
use futures::executor::block_on;

fn pay_and_look() -> Graph {
    let nodes = "{id: pay, kind: tool_call, config: {tool: pay, args: {n: =item}}},
                 {id: look, kind: tool_call, config: {tool: look, args: {n: =item.n}}}";
    graph(nodes, "start pay look")
}

/// A bench whose runs have each died while `tool` was at work.
fn crashed(tool: &'static str, runs: &[&str]) -> Bench {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push(tool);
    for id in runs {
        let run = start(&bench.engine(), &pay_and_look(), RunOptions::new().input(1).run_id(*id));
        assert!(run.now_or_never().is_none());
    }
    bench.calls();
    bench
}

fn unattended(engine: &Engine, run: &str) -> Result<Run, StoredRunError> {
    block_on(engine.resume(run, ResumeOptions::new().unattended(true)))
}

/// Leaves the marks of so many processes that have died in resuming the run `r`.
pub(crate) fn die(store: &dyn RunStore, times: usize) {
    for _ in 0..times {
        block_on(store.post("r", flowgraph::value!({"type": "start"}))).unwrap();
    }
}

/// Has `r` set aside, after `more` processes have died in trying that.
pub(crate) fn set_aside(engine: &Engine, store: &dyn RunStore, more: usize) -> Outcome {
    die(store, 3 + more);
    block_on(unattended(engine, "r").unwrap())
}

pub(crate) fn warning_codes(outcome: &Outcome) -> String {
    Vec::from_iter(outcome.warnings().iter().map(|it| it.code())).join(" ")
}

/// `None` if the process dies again.
fn restart(bench: &Bench, run: &str) -> Option<Outcome> {
    unattended(&bench.engine(), run).unwrap().now_or_never()
}

#[test]
fn a_run_is_set_aside_after_three_starts_and_a_person_can_resume_it() {
    let bench = crashed("look", &["r"]);
    (0..3).for_each(|_| assert!(restart(&bench, "r").is_none()));
    assert_eq!(restart(&bench, "r").unwrap().error().unwrap().code(), "set_aside");
    assert_eq!(bench.calls(), "look1 look1 look1");
    let stored = block_on(bench.store.run("r")).unwrap();
    assert_eq!(
        (stored.status, stored.error_code.as_deref()),
        (RunStatus::Failed, Some("set_aside"))
    );
    assert!(block_on(bench.store.due(Timestamp::now(), 9)).unwrap().is_empty());
    assert_eq!(block_on(bench.engine().history("r")).unwrap().outcome().status(), Status::Failed);

    bench.stuck.lock().unwrap().clear();
    assert_eq!((bench.resume("r").status(), bench.calls().as_str()), (Status::Completed, "look1"));
    assert_eq!(block_on(bench.engine().history("r")).unwrap().outcome().output().len(), 1);
}

#[test]
fn a_run_that_gets_further_with_each_start_is_not() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("look");
    let nodes = "{id: ok, kind: approval, config: {message: =item}}, {id: look, kind: tool_call, config: {tool: look}}";
    let options = RunOptions::new().items(0..9).run_id("r");
    assert!(
        start(&bench.engine(), &graph(nodes, "start ok, start look"), options)
            .now_or_never()
            .is_none()
    );
    for n in 0..8 {
        block_on(bench.engine().answer("r", &format!("ok.{n}"), Answer::approve())).unwrap();
        assert!(restart(&bench, "r").is_none());
    }
}

#[test]
fn nor_is_one_that_is_refused_or_suspended() {
    let bench = crashed("look", &["r"]);
    let without_tools = Engine::new().with_store(bench.store.clone());
    for _ in 0..5 {
        assert_eq!(unattended(&without_tools, "r").unwrap_err().code(), "missing_capability");
        let run = unattended(&bench.engine(), "r").unwrap();
        run.handle().suspend();
        assert_eq!(block_on(run).status(), Status::Waiting);
    }
}

#[test]
fn suspects_are_resumed_one_at_a_time_so_that_only_the_culprit_is_blamed() {
    let bench = crashed("look", &["culprit", "bystander"]);
    for _ in 0..2 {
        assert!(restart(&bench, "culprit").is_none() && restart(&bench, "bystander").is_none());
    }
    let engine = bench.engine();
    let on_trial = unattended(&engine, "culprit").unwrap();
    assert_eq!(unattended(&engine, "bystander").unwrap_err().code(), "run_taken");
    drop(on_trial);

    bench.stuck.lock().unwrap().clear();
    assert_eq!(restart(&bench, "culprit").unwrap().status(), Status::Failed);
    assert_eq!(restart(&bench, "bystander").unwrap().status(), Status::Completed);
}

#[test]
fn a_cancel_needs_no_replay_and_a_resume_still_knows_what_is_in_doubt() {
    let bench = crashed("pay", &["r"]);
    let cancelled = block_on(bench.engine().cancel("r")).unwrap().unwrap();
    assert_eq!(
        (cancelled.status(), cancelled.warnings()[0].code()),
        (Status::Cancelled, "not_replayed")
    );
    assert_eq!(block_on(bench.engine().outcome("r")).unwrap().status(), Status::Cancelled);
    assert_eq!(bench.resume("r").waiting()[0].kind(), RequestKind::OutcomeUnknown);
    assert_eq!(bench.calls(), "");
}

#[test]
fn a_run_that_has_diverged_can_be_cancelled() {
    let records = block_on(crashed("look", &["r"]).store.load("r")).unwrap().1;
    let mut records = unsealed(&records);
    records[0] = records[0].replace(r#""items":[1]"#, r#""items":[2]"#);
    let engine = Bench::with_store(store_of("r", sealed(&records))).engine();
    assert_eq!(unattended(&engine, "r").unwrap_err().code(), "diverged");
    assert_eq!(block_on(engine.cancel("r")).unwrap().unwrap().status(), Status::Cancelled);
}

#[test]
fn a_message_to_a_run_that_was_ended_without_a_replay_is_read_once() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("look");
    let nodes = "{id: look, kind: tool_call, config: {tool: look}}, {id: help, kind: agent, config: {prompt: Hi}}";
    let run =
        start(&bench.engine(), &graph(nodes, "start look help"), RunOptions::new().run_id("r"));
    assert!(run.now_or_never().is_none());
    block_on(bench.engine().cancel("r")).unwrap();
    block_on(bench.engine().message("r", "help", "Be brief")).unwrap();
    bench.stuck.lock().unwrap().clear();
    assert_eq!(bench.resume("r").status(), Status::Completed);
    let records = unsealed(&block_on(bench.store.load("r")).unwrap().1);
    assert_eq!(records.iter().filter(|it| it.contains(r#""type":"message""#)).count(), 1);
}

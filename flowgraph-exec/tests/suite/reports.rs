//! What reports say of requests, and of failures that a run gets past.

use crate::durable::Bench;
use crate::fixtures::{FOLDER, load_journal};
use crate::support::{graph, run, start};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Value, value};
use flowgraph_exec::{
    Engine, Event, History, NodeStatus, RequestStatus, ResumeOptions, RunOptions, Status,
};
use futures::executor::block_on;
use futures::{FutureExt, StreamExt};

fn history(bench: &Bench, run: &str) -> History {
    block_on(bench.engine().history(run)).unwrap()
}

fn statuses(bench: &Bench) -> Vec<RequestStatus> {
    history(bench, "r").requests().iter().map(|record| record.status()).collect()
}

#[test]
fn a_history_has_each_answer_with_its_giver_and_comment() {
    let nodes = "{id: pay, kind: tool_call, approval: ask, on_error: park, config: {tool: pay, args: {n: 9}}},
        {id: ok, kind: approval, config: {message: Done}}";
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("pay");
    let asked = bench.start(&graph(nodes, "start pay ok"), RunOptions::new());
    bench.pass(5);
    let edit = value!({"tool": "pay", "args": {"n": 4}});
    let approval = Answer::approve().with_subject(&edit).by("treasury").with_comment("less");
    let parked = bench.answer(&asked, approval.clone());
    let last = bench.answer(&parked, Answer::value(1).by("support"));
    bench.answer(&last, Answer::reject());

    let history = history(&bench, "r");
    let [call, retry, node] = history.requests() else { panic!("{history:?}") };
    assert_eq!(call.request().subject()["args"]["n"], 9);
    assert_eq!(call.answer(), Some(&approval));
    assert_eq!((call.by(), call.comment()), (Some("treasury"), Some("less")));
    assert_eq!((call.asked().as_secs(), call.closed().unwrap().as_secs()), (0, 5));
    assert_eq!((retry.request().kind(), retry.by()), (RequestKind::Retry, Some("support")));
    assert_eq!((node.answer(), node.by()), (Some(&Answer::reject()), None));
    let json = Value::from_serde(&history).unwrap()["requests"][0].clone();
    assert_eq!(
        value!([json["id"], json["type"], json["status"], json["by"], json["answer"]["subject"]]),
        value!(["pay.0~ask1", "approval", "answered", "treasury", edit])
    );
}

#[test]
fn a_request_is_open_until_it_expires_or_its_run_ends() {
    use RequestStatus::{Expired, Open, Withdrawn};
    let nodes = "{id: soon, kind: approval, config: {message: A, deadline: 1h}},
        {id: late, kind: approval, config: {message: B}}, {id: nap, kind: wait, config: {for: 9h}}";
    let bench = Bench::default();
    bench.start(&graph(nodes, "start soon, start late, start nap"), RunOptions::new());
    assert_eq!(statuses(&bench), [Open, Open]);
    bench.pass(7200);
    bench.resume("r");
    assert_eq!(statuses(&bench), [Expired, Open]);
    block_on(bench.engine().cancel("r")).unwrap();
    assert_eq!(statuses(&bench), [Expired, Withdrawn]);
    bench.resume("r");
    assert_eq!(statuses(&bench), [Expired, Open]);
}

#[test]
fn an_answer_shows_before_the_run_has_taken_it_in() {
    let bench = Bench::default();
    let flow = graph("{id: ok, kind: approval, config: {message: Go}}", "start ok");
    bench.start(&flow, RunOptions::new().items([1, 2]));
    block_on(bench.engine().answer("r", "ok.1", Answer::approve().by("night shift"))).unwrap();
    assert_eq!(statuses(&bench), [RequestStatus::Open, RequestStatus::Answered]);
    let record = history(&bench, "r").requests()[1].clone();
    assert_eq!((record.by(), record.closed()), (Some("night shift"), None));
}

#[test]
fn the_settling_of_an_unknown_outcome_is_in_the_history() {
    let bench = Bench::default();
    bench.stuck.lock().unwrap().push("pay");
    let flow = graph("{id: pay, kind: tool_call, config: {tool: pay}}", "start pay");
    let crashed = start(&bench.engine(), &flow, RunOptions::new().run_id("r")).now_or_never();
    assert!(crashed.is_none());
    bench.answer(&bench.resume("r"), Answer::fail().by("ops").with_comment("it never arrived"));
    let history = history(&bench, "r");
    let [record] = history.requests() else { panic!("{history:?}") };
    assert_eq!(record.request().kind(), RequestKind::OutcomeUnknown);
    assert_eq!((record.by(), record.comment()), (Some("ops"), Some("it never arrived")));
}

#[test]
fn a_released_journal_gives_its_question_and_its_plan() {
    let bench = Bench::default();
    load_journal(&bench.store, "r", format!("{FOLDER}/agents.journal").as_ref());
    let history = history(&bench, "r");
    let [question, plan, ..] = history.requests() else { panic!("{history:?}") };
    assert_eq!(question.request().kind(), RequestKind::Question);
    assert_eq!(question.answer(), Some(&Answer::value("Me").with_comment("Alone")));
    assert_eq!((plan.request().node(), plan.answer()), ("plan", Some(&Answer::approve())));
}

#[test]
fn a_fork_says_which_answers_no_one_gave_in_it() {
    let bench = Bench::default();
    let flow = graph("{id: ok, kind: approval, config: {message: Go}}", "start ok");
    bench.answer(&bench.start(&flow, RunOptions::new()), Answer::approve().by("lead"));
    let engine = bench.engine();
    let fork = block_on(engine.fork("r", &engine.compile(&flow).unwrap())).unwrap();
    block_on(fork.run_id("again").start(ResumeOptions::new()));
    for (run, reused) in [("r", false), ("again", true)] {
        let record = history(&bench, run).requests()[0].clone();
        assert_eq!((record.by(), record.is_reused()), (Some("lead"), reused));
    }
}

#[test]
fn a_node_is_failed_if_any_item_failed_whatever_became_of_the_item() {
    let kinds = [
        "kind: transform, config: {value: '=1 / item'}",
        "kind: sort, config: {by: [{key: '=1 / item'}]}",
    ];
    for kind in kinds {
        for (on_error, paths) in [("route", "start it.error next"), ("continue", "start it next")] {
            let nodes = format!(
                "{{id: it, on_error: {on_error}, {kind}}}, {{id: next, kind: transform, config: {{value: 1}}}}"
            );
            for (items, failures) in [([1, 2, 4], 0), ([1, 0, 4], 1), ([0, 0, 0], 3)] {
                let options = RunOptions::new().items(items);
                let outcome = run(&Engine::new(), &graph(&nodes, paths), options);
                let node = outcome.trace().node("it").unwrap();
                assert_eq!(outcome.status(), Status::Completed);
                assert_eq!(node.status() == NodeStatus::Failed, failures > 0, "{nodes}");
                assert_eq!(node.failed().map_or(0, |failed| failed.count()), failures);
                assert_ne!(outcome.trace().node("next").unwrap().status(), NodeStatus::Failed);
            }
        }
    }
}

#[test]
fn events_and_steps_tell_in_which_pass_a_node_failed() {
    use NodeStatus::{Completed, Failed};
    let nodes = "{id: each, kind: for_each},
        {id: it, kind: transform, on_error: continue, config: {value: '=1 / item'}}";
    let bench = Bench::default();
    let options = RunOptions::new().items([1, 0, 2]).run_id("r").trace(true);
    let mut run = start(&bench.engine(), &graph(nodes, "start each.body it each"), options);
    let events = run.events();
    let outcome = block_on(run);
    let mut live = Vec::new();
    for event in block_on(events.collect::<Vec<_>>()) {
        if let Event::NodeFinished { place, status, .. } = event
            && place.node() == "it"
        {
            live.push(status);
        }
    }
    assert_eq!(live, [Completed, Failed, Completed]);
    assert_eq!(outcome.trace().node("it").unwrap().status(), Failed);
    assert_eq!(outcome.trace().node("each").unwrap().status(), Completed);

    let history = history(&bench, "r");
    let steps = history.steps().iter().filter(|step| step.place().node() == "it");
    let steps = steps.map(|step| (step.status(), step.failed_items(), step.error().is_some()));
    assert_eq!(
        Vec::from_iter(steps),
        [(Completed, 0, false), (Failed, 1, true), (Completed, 0, false)]
    );
}

#[test]
fn a_failure_that_a_retry_has_mended_is_none() {
    let bench = Bench::default();
    bench.broken.lock().unwrap().push("look");
    let flow = graph("{id: it, kind: tool_call, on_error: park, config: {tool: look}}", "start it");
    let parked = bench.start(&flow, RunOptions::new());
    bench.broken.lock().unwrap().clear();
    let outcome = bench.answer(&parked, Answer::retry());
    assert_eq!(outcome.trace().node("it").unwrap().status(), NodeStatus::Completed);
}

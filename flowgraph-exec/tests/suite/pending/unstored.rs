//! Runs with no store, which are completed through their handle.

use super::{Farm, HOUR, KEY, begin, busy, code, done, job, results};
use crate::support::{graph, run, start};
use flowgraph::capability::{Answer, Effect, Request, RequestKind, Tool};
use flowgraph::{Failure, Limits, Value, value};
use flowgraph_exec::CompletionStatus::{AlreadyCompleted, NotAwaited, Taken};
use flowgraph_exec::{CompletionStatus, Engine, RunHandle, RunOptions, Status};
use futures::executor::block_on;

fn complete(handle: &RunHandle, reply: Result<Value, Failure>) -> CompletionStatus {
    block_on(handle.complete(KEY, reply)).unwrap().status()
}

fn refusal(handle: &RunHandle, key: &str, reply: Result<Value, Failure>) -> String {
    block_on(handle.complete(key, reply)).unwrap_err().code().into()
}

#[test]
fn a_call_waits_past_its_timeout_and_no_person_is_asked() {
    let farm = Farm::default();
    let asked = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let log = asked.clone();
    let engine = farm.engine().with_approver(move |request: Request| {
        log.lock().unwrap().push(request.kind());
        async { Some(Answer::approve()) }
    });
    let mut run = begin(&engine, &job("render", "timeout: 1s, approval: ask"));
    let (paused, handle) = (block_on(run.outcome()), run.handle());
    let request = &paused.waiting()[0];
    assert_eq!((request.kind(), request.message()), (RequestKind::Completion, KEY));
    assert_eq!(*asked.lock().unwrap(), [RequestKind::Approval]);
    let answered = block_on(handle.answer(request.id(), Answer::value(1)));
    assert_eq!(answered.unwrap_err().code(), "invalid_answer");

    farm.pass(HOUR / 2);
    assert_eq!(block_on(run.outcome()).status(), Status::Waiting);
    assert_eq!(
        [complete(&handle, done()), complete(&handle, Ok(2.into()))],
        [Taken, AlreadyCompleted]
    );
    let ended = block_on(run);
    assert_eq!((ended.output(), results(&ended)), (&["done".into()][..], vec!["done".into()]));
    assert_eq!(complete(&handle, done()), AlreadyCompleted);
}

#[test]
fn a_completion_is_kept_until_the_tool_has_returned() {
    let farm = Farm::default();
    let mut run = begin(&farm.engine(), &job("render", ""));
    farm.drive_into_call(&mut run, 1);
    let handle = run.handle();
    assert_eq!(
        [complete(&handle, done()), complete(&handle, Ok(2.into()))],
        [Taken, AlreadyCompleted]
    );
    farm.hold(false);
    assert_eq!(block_on(run).output(), ["done"]);
}

#[test]
fn a_call_that_waits_leaves_room_for_others() {
    let farm = Farm::default();
    let flow = crate::support::yaml(
        "{settings: {concurrency: 1}, edges: start job,
          nodes: [{id: start, kind: trigger}, {id: job, kind: tool_call, concurrency: 3, config: {tool: render}}]}",
    );
    let flow = crate::support::with_paths(flow).try_into().unwrap();
    let mut run = start(&farm.engine(), &flow, RunOptions::new().items([1, 2, 3]));
    assert_eq!(block_on(run.outcome()).waiting().len(), 3);
    for (place, key) in farm.keys().iter().enumerate().rev() {
        assert!(block_on(run.handle().complete(key, Ok(place.into()))).unwrap().is_taken());
    }
    assert_eq!(block_on(run).output(), [0, 1, 2]);
}

#[test]
fn at_the_deadline_only_a_call_that_is_safe_to_repeat_is_retried() {
    for (tool, attempts) in [("render", 1), ("put", 2), ("look", 2)] {
        let farm = Farm::default();
        let mut run =
            begin(&farm.engine(), &job(tool, "retry: {attempts: 2, delay: 0s, errors: all}"));
        let mut outcome = block_on(run.outcome());
        while outcome.status() == Status::Waiting {
            farm.pass(HOUR * 2);
            assert_eq!(complete(&run.handle(), done()), NotAwaited);
            outcome = block_on(run.outcome());
        }
        assert_eq!((code(&outcome), farm.keys()), ("not_completed", vec![KEY.into(); attempts]));
        assert_eq!(complete(&run.handle(), done()), NotAwaited);
    }
}

#[test]
fn each_attempt_takes_a_completion_of_its_own() {
    let farm = Farm::default();
    let mut run = begin(&farm.engine(), &job("render", "retry: {attempts: 2, delay: 0s}"));
    block_on(run.outcome());
    assert_eq!(
        [complete(&run.handle(), busy()), complete(&run.handle(), busy())],
        [Taken, AlreadyCompleted]
    );
    farm.drive_into_call(&mut run, 2);
    assert_eq!(complete(&run.handle(), done()), Taken);
    farm.hold(false);
    assert_eq!(results(&block_on(run)), ["busy", "done"]);
}

#[test]
fn what_no_call_can_end_with_is_refused_and_what_is_kept_is_bounded() {
    let farm = Farm::default();
    let engine = farm.engine().with_limits(Limits::default().with_value_size(1000));
    let mut run = begin(&engine, &job("render", ""));
    block_on(run.outcome());
    let (handle, large) = (run.handle(), Value::from("x".repeat(2000)));
    let pending = Err(flowgraph::capability::Pending::within(HOUR).into());
    for reply in [Ok(large.clone()), Err(Failure::new("no", "no").with_details(large)), pending] {
        assert_eq!(refusal(&handle, KEY, reply), "invalid_completion");
    }
    assert_eq!(refusal(&handle, "q:job.0", done()), "unknown_key");
    assert_eq!(refusal(&handle, "flowgraph-scope/s/r:job.0", done()), "other_scope");
    let is_kept = |n: &usize| block_on(handle.complete(&format!("r:none.{n}"), done())).is_ok();
    assert_eq!((0..2000).filter(is_kept).count(), 1000);
    assert_eq!(complete(&handle, done()), Taken);
}

#[test]
fn no_result_and_no_failure_is_taken_for_pending() {
    let lookalike = value!({"pending": 1, "code": "pending", "message": "later"});
    let tool = Tool::new("echo", Effect::Read, |args: Value, _| async move {
        match args["fails"] == true {
            true => Err(Failure::new("pending", "later").with_details(args)),
            false => Ok(args),
        }
    });
    let engine = Engine::new().with_tools(tool);
    let echo = graph("{id: job, kind: tool_call, config: {tool: echo, args: =item}}", "start job");
    assert_eq!(
        run(&engine, &echo, RunOptions::new().input(lookalike.clone())).output(),
        [lookalike]
    );
    let failed =
        run(&engine, &echo, RunOptions::new().input(value!({"fails": true, "pending": 1})));
    assert_eq!((failed.status(), code(&failed)), (Status::Failed, "pending"));
}

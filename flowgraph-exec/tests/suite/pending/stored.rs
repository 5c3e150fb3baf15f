//! Stored runs, which a process with no tools completes.

use super::{Farm, HOUR, KEY, begin, busy, code, done, job, results};
use crate::support::{graph, start};
use flowgraph::capability::{
    Answer, CallContext, Effect, Model, ModelReply, ModelRequest, Request, RequestKind, Tool,
    ToolCall, async_trait,
};
use flowgraph::{Failure, Graph, Limits, Value, value};
use flowgraph_exec::CompletionStatus::{AlreadyCompleted, NotAwaited, Taken};
use flowgraph_exec::mock::Case;
use flowgraph_exec::{
    CompletionStatus, Engine, Outcome, ResumeOptions, RunHandle, RunOptions, Status,
};
use flowgraph_store::{MemoryStore, RunStatus, RunStore};
use futures::executor::block_on;
use std::sync::{Arc, OnceLock};

#[derive(Default)]
struct Site {
    farm: Farm,
    store: MemoryStore,
}

impl Site {
    fn engine(&self) -> Engine {
        self.farm.engine().with_store(self.store.clone())
    }

    fn other_process(&self) -> Engine {
        Engine::new().with_clock(self.farm.clone()).with_store(self.store.clone())
    }

    fn run(&self, graph: &Graph) -> Outcome {
        block_on(begin(&self.engine(), graph))
    }

    /// The process dies before the tool has returned.
    fn crash(&self, graph: &Graph) {
        self.farm.drive_into_call(&mut begin(&self.engine(), graph), 1);
        self.farm.hold(false);
    }

    fn complete(&self, reply: Result<Value, Failure>) -> CompletionStatus {
        block_on(self.other_process().complete(KEY, reply)).unwrap().status()
    }

    fn resume(&self) -> Outcome {
        block_on(block_on(self.engine().resume("r", ResumeOptions::new().trace(true))).unwrap())
    }

    fn fork(&self, graph: &Graph) -> Outcome {
        let engine = self.engine();
        let fork = block_on(engine.fork("r", &engine.compile(graph).unwrap())).unwrap();
        block_on(fork.run_id("f").start(ResumeOptions::new()))
    }

    fn check_recorded_case(&self) {
        let case = Case::try_from(&block_on(self.engine().record_case("r")).unwrap()).unwrap();
        block_on(case.check(&Engine::new())).unwrap();
    }
}

#[test]
fn a_run_rests_and_is_due_once_its_call_is_completed() {
    let site = Site::default();
    assert_eq!(site.run(&job("render", "")).waiting()[0].subject()["tool"], "render");
    assert_eq!(block_on(site.store.run("r")).unwrap().status, RunStatus::Waiting);
    site.check_recorded_case();
    let due = || block_on(site.store.due(Default::default(), 9)).unwrap();
    assert!(due().is_empty());
    assert_eq!([site.complete(done()), site.complete(Ok(2.into()))], [Taken, AlreadyCompleted]);
    assert_eq!(due(), ["r"]);

    // It came in time, however late the run goes on.
    site.farm.pass(HOUR * 2);
    assert_eq!(results(&site.resume()), ["done"]);
    assert_eq!(site.complete(done()), AlreadyCompleted);
    let history = block_on(site.other_process().history("r")).unwrap();
    assert_eq!(results(history.outcome()), ["done"]);
    site.check_recorded_case();
}

#[test]
fn a_completion_is_kept_until_the_tool_has_returned() {
    for tool in ["render", "look"] {
        let site = Site::default();
        let mut run = begin(&site.engine(), &job(tool, ""));
        site.farm.drive_into_call(&mut run, 1);
        assert_eq!(block_on(run.handle().complete(KEY, done())).unwrap().status(), Taken);
        assert_eq!(site.complete(Ok(2.into())), AlreadyCompleted);
        site.farm.hold(false);
        assert_eq!(block_on(run).output(), ["done"]);
    }
}

#[test]
fn a_failure_that_was_kept_for_one_attempt_does_not_end_the_next() {
    let site = Site::default();
    let other_farm = Farm::default();
    for (farm, engine) in [(&site.farm, site.engine()), (&other_farm, other_farm.engine())] {
        let mut run = begin(&engine, &job("render", "retry: {attempts: 3, delay: 0s}"));
        farm.drive_into_call(&mut run, 1);
        assert!(block_on(run.handle().complete(KEY, busy())).unwrap().is_taken());
        farm.0.lock().unwrap().is_busy = true;
        farm.hold(false);
        assert_eq!((block_on(run.outcome()).status(), farm.keys().len()), (Status::Waiting, 2));
        assert!(block_on(run.handle().complete(KEY, done())).unwrap().is_taken());
        assert_eq!(results(&block_on(run)), ["busy", "done"]);
    }
}

#[test]
fn a_completion_settles_the_write_that_a_crash_left_in_doubt() {
    let site = Site::default();
    site.crash(&job("render", ""));
    assert_eq!(site.complete(done()), Taken);
    let engine = site.engine().with_approver(|_: Request| async { Some(Answer::retry()) });
    let ended = block_on(block_on(engine.resume("r", ResumeOptions::new().trace(true))).unwrap());
    assert_eq!((results(&ended), site.farm.keys().len()), (vec!["done".into()], 1));
    assert_eq!(site.fork(&job("render", "")).output(), ["done"]);
    site.check_recorded_case();

    let site = Site::default();
    site.crash(&job("render", ""));
    assert_eq!(site.resume().waiting()[0].kind(), RequestKind::OutcomeUnknown);
    assert_eq!(site.complete(Err(Failure::new("refused", "no"))), Taken);
    assert_eq!((code(&site.resume()), site.farm.keys().len()), ("refused", 1));
}

#[test]
fn a_write_is_in_doubt_after_its_deadline_until_it_is_completed() {
    let site = Site::default();
    site.run(&job("render", "retry: {attempts: 3}"));
    site.farm.pass(HOUR * 2);
    assert_eq!(site.complete(done()), NotAwaited);
    assert_eq!(code(&site.resume()), "not_completed");
    assert_eq!(site.complete(done()), NotAwaited);
    site.check_recorded_case();

    assert_eq!(site.resume().waiting()[0].kind(), RequestKind::OutcomeUnknown);
    assert_eq!(site.complete(done()), Taken);
    assert_eq!((site.resume().output(), site.farm.keys().len()), (&["done".into()][..], 1));
}

#[test]
fn a_cancelled_run_takes_no_completion_until_it_is_resumed() {
    let site = Site::default();
    site.run(&job("render", ""));
    block_on(site.engine().cancel("r")).unwrap();
    assert_eq!(site.complete(done()), NotAwaited);
    assert_eq!(site.resume().waiting()[0].kind(), RequestKind::Completion);
    assert_eq!(site.complete(done()), Taken);
    assert_eq!((site.resume().status(), site.farm.keys().len()), (Status::Completed, 1));
}

#[test]
fn a_fork_reuses_a_result_and_asks_about_a_write_that_is_pending() {
    for tool in ["render", "look"] {
        let site = Site::default();
        site.run(&job(tool, ""));
        site.complete(done());
        site.resume();
        assert_eq!(site.fork(&job(tool, "")).output(), ["done"]);
        assert_eq!(site.farm.keys(), [KEY]);
    }
    let site = Site::default();
    site.run(&job("render", ""));
    assert_eq!(site.fork(&job("render", "")).waiting()[0].kind(), RequestKind::OutcomeUnknown);
    assert_eq!(site.farm.keys(), [KEY]);

    let site = Site::default();
    site.run(&job("render", ""));
    site.complete(Err(Failure::new("refused", "no")));
    site.resume();
    assert_eq!(site.fork(&job("render", "")).waiting()[0].message(), "f:job.0");
}

#[test]
fn a_key_reaches_only_a_call_under_way_in_its_own_scope() {
    let (site, scope) = (Site::default(), "acme".parse().unwrap());
    let limits = Limits::default().with_value_size(1000);
    let own = site.engine().with_limits(limits).scoped(&scope).unwrap();
    let each = "{id: each, kind: for_each}, {id: job, kind: tool_call, config: {tool: render}}";
    let options = || RunOptions::new().run_id("order:7");
    block_on(start(&own, &graph(each, "start each.body job each"), options()));
    let key = &site.farm.keys()[0];
    let other = site.other_process().scoped(&scope).unwrap();
    let refusal = |engine: &Engine, key: &str, result: Value| {
        block_on(engine.complete(key, Ok(result))).unwrap_err().code().to_owned()
    };
    assert_eq!(refusal(&site.other_process(), key, Value::Null), "other_scope");
    assert_eq!(refusal(&other, "order:7:each.0:job.0", Value::Null), "other_scope");
    assert_eq!(refusal(&other, &key.replace(":7", ":8"), Value::Null), "unknown_key");
    assert_eq!(refusal(&other, key, "x".repeat(2000).into()), "invalid_completion");
    assert_eq!(block_on(other.complete(&format!("{key}1"), done())).unwrap().status(), NotAwaited);

    let completion = block_on(other.complete(key, done())).unwrap();
    assert_eq!((completion.run_id(), completion.status()), ("order:7", Taken));
    block_on(block_on(own.resume("order:7", ResumeOptions::new())).unwrap());
    assert_eq!(results(block_on(own.history("order:7")).unwrap().outcome()), ["done"]);
}

/// Calls `look` twice, and then answers with all that it has been told.
struct Caller;

#[async_trait]
impl Model for Caller {
    async fn complete(
        &self,
        request: ModelRequest,
        _: &CallContext,
    ) -> Result<ModelReply, Failure> {
        let told: Vec<_> = request.messages().skip(2).map(|it| it.text().to_owned()).collect();
        let calls =
            (0..2).filter(|_| told.is_empty()).map(|n| ToolCall::new("look", value!({"n": n})));
        Ok(ModelReply::new(told.join("|")).with_tool_calls(calls))
    }
}

#[test]
fn an_agent_is_given_the_final_result_or_failure() {
    let site = Site::default();
    let engine = site.engine().with_model(Caller);
    let agent = graph("{id: ask, kind: agent, config: {prompt: Go, tools: [look]}}", "start ask");
    assert_eq!(block_on(begin(&engine, &agent)).waiting().len(), 2);
    for (key, reply) in
        site.farm.keys().iter().zip([done(), Err(Failure::new("refused", "no film"))])
    {
        assert!(block_on(site.other_process().complete(key, reply)).unwrap().is_taken());
    }
    let ended = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    let text = ended.output()[0]["text"].as_str().unwrap();
    assert!(
        text.contains("done") && text.contains("no film") && !text.contains("pending"),
        "{text}"
    );
}

#[test]
fn an_early_completion_ends_a_call_that_then_times_out_or_fails_in_doubt() {
    for (is_stored, times_out) in [(true, true), (true, false), (false, true), (false, false)] {
        let site = Site::default();
        let engine = if is_stored { site.engine() } else { site.farm.engine() };
        let mut run = begin(&engine, &job("render", "timeout: 1s"));
        site.farm.drive_into_call(&mut run, 1);
        assert!(block_on(run.handle().complete(KEY, done())).unwrap().is_taken());
        if times_out {
            site.farm.pass(HOUR);
        } else {
            site.farm.0.lock().unwrap().is_cut_off = true;
            site.farm.hold(false);
        }
        assert_eq!(results(&block_on(run)), ["done"]);
        if is_stored {
            assert_eq!(results(block_on(engine.history("r")).unwrap().outcome()), ["done"]);
        }
    }
}

/// Cancels a run at the moment at which its call is dropped.
struct CancelOnDrop(Arc<OnceLock<RunHandle>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.get().unwrap().cancel();
    }
}

#[test]
fn a_write_stays_in_doubt_if_a_cancel_comes_while_its_timeout_is_looked_into() {
    let (site, handle) = (Site::default(), Arc::new(OnceLock::new()));
    let (farm, shared) = (site.farm.clone(), handle.clone());
    let hang = Tool::new("hang", Effect::Write, move |_: Value, _| {
        let guard = CancelOnDrop(shared.clone());
        farm.pass(HOUR);
        async move {
            let _guard = guard;
            std::future::pending::<Result<Value, Failure>>().await
        }
    });
    let run =
        begin(&site.engine().with_tools(hang), &job("hang", "timeout: 1s, undo: {tool: put}"));
    assert!(handle.set(run.handle()).is_ok());
    let outcome = block_on(run);
    let kinds: Vec<_> = outcome.waiting().iter().map(Request::kind).collect();
    assert_eq!(kinds, [RequestKind::OutcomeUnknown]);
}

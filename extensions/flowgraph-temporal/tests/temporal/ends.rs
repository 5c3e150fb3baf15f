//! Cancels, failures, resumes and forks, with a store and without.

use crate::support::{Bench, graph, temporal, unique, until};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::value;
use flowgraph_exec::{Engine, ResumeOptions, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use flowgraph_temporal::{TemporalOptions, WorkerOptions};

const PAY: &str = "{id: a, kind: tool_call, config: {tool: pay}}";
const HANG: &str = "{id: h, kind: tool_call, config: {tool: pay, args: {hang: true}}}";

fn standing(run: &str) -> String {
    let described = temporal(&["workflow", "describe", "-w", run]);
    described["workflowExecutionInfo"]["status"]
        .as_str()
        .unwrap()
        .replace("WORKFLOW_EXECUTION_STATUS_", "")
}

with_server! {
    async fn a_cancel_reaches_the_call_and_a_resume_asks_about_it() {
        for stored in [true, false] {
            let bench = Bench::new(stored, TemporalOptions::new()).await;
            let mut run = bench.start(&graph(&format!("{PAY}, {HANG}"), "start a h"), RunOptions::new());
            run.stored().await.unwrap();
            bench.called(":h.0").await;
            run.handle().cancel();
            assert_eq!(run.outcome().await.status(), Status::Cancelled);
            bench.called("cancelled :h.0").await;
            assert_eq!(standing(run.id()), "CANCELED");

            let doubt = bench.resume(run.id()).await.waiting()[0].clone();
            assert_eq!(doubt.kind(), RequestKind::OutcomeUnknown);
            bench.engine.answer(run.id(), doubt.id(), Answer::value(7)).await.unwrap();
            assert_eq!(bench.resume(run.id()).await.output(), [7]);
            assert_eq!(bench.calls.all(), [":a.0", ":h.0", "cancelled :h.0"]);
        }
    }

    async fn a_failed_run_is_resumed_once_and_forked() {
        for stored in [true, false] {
            let bench = Bench::new(stored, TemporalOptions::new()).await;
            let flaky = "{id: b, kind: tool_call, config: {tool: pay, args: {fail: 1}}}";
            let failed = bench.start(&graph(&format!("{PAY}, {flaky}"), "start a b"), RunOptions::new()).await;
            let id = failed.run_id();
            assert_eq!(failed.error().unwrap().code(), "busy");
            let unattended = bench.engine.resume(id, ResumeOptions::new().unattended(true)).await;
            assert_eq!(unattended.unwrap_err().code(), "run_ended");

            let resume = async || Some(bench.engine.resume(id, ResumeOptions::new()).await.ok()?.await.status());
            let both = tokio::join!(resume(), resume());
            assert!(both.0 == Some(Status::Completed) || both.1 == Some(Status::Completed));
            assert_eq!(bench.resume(id).await.output(), [value!({"fail": 1})]);

            let edited = graph(&format!("{PAY}, {{id: c, kind: tool_call, config: {{tool: look}}}}"), "start a c");
            let fork = bench.engine.fork(id, &bench.engine.compile(&edited).unwrap()).await.unwrap();
            assert_eq!(fork.start(ResumeOptions::new()).await.status(), Status::Completed);
            assert_eq!(bench.calls.all(), [":a.0", ":b.0", ":b.0", ":c.0"]);
        }
    }

    async fn a_failed_run_gives_its_dedup_keys_back() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let nodes = "{id: d, kind: dedup, config: {key: k, scope: flow}}, {id: b, kind: tool_call, config: {tool: pay, args: {fail: 1}}}";
        let run = async || bench.start(&graph(nodes, "start d b"), RunOptions::new().flow_id("f")).await;
        let first = run().await;
        assert_eq!((run().await.output().len(), run().await.output().len()), (1, 0));
        let refused = bench.engine.resume(first.run_id(), ResumeOptions::new()).await;
        assert_eq!(refused.unwrap_err().code(), "keys_taken");
        assert_eq!(standing(first.run_id()), "FAILED");
    }

    async fn a_terminated_workflow_loses_no_call() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let mut run = bench.start(&graph(&format!("{PAY}, {HANG}"), "start a h"), RunOptions::new());
        run.stored().await.unwrap();
        bench.called(":h.0").await;
        temporal(&["workflow", "terminate", "-w", run.id()]);
        assert_eq!(run.outcome().await.error().unwrap().code(), "run_terminated");
        assert_eq!(bench.resume(run.id()).await.waiting()[0].kind(), RequestKind::OutcomeUnknown);

        temporal(&["workflow", "terminate", "-w", run.id()]);
        assert_eq!(bench.engine.cancel(run.id()).await.unwrap().unwrap().status(), Status::Cancelled);
        assert_eq!(bench.store.run(run.id()).await.unwrap().status, RunStatus::Cancelled);
        assert_eq!(bench.calls.all()[..2], [":a.0", ":h.0"]);
    }

    /// Its history ends with a timer that no workflow task has taken in.
    async fn a_workflow_that_was_terminated_while_no_worker_ran_is_read_and_resumed() {
        let mut bench = Bench::new(false, TemporalOptions::new()).await;
        let nodes = format!("{PAY}, {{id: w, kind: wait, config: {{for: 40s}}}}, {{id: b, kind: tool_call, config: {{tool: pay}}}}");
        let mut run = bench.start(&graph(&nodes, "start a w b"), RunOptions::new());
        run.stored().await.unwrap();
        let has = async |event: &str| temporal(&["workflow", "show", "-w", run.id()]).to_string().contains(event);
        until("the timer", async || has("TIMER_STARTED").await).await;
        bench.stop_worker().await;
        until("its end", async || has("TIMER_FIRED").await).await;
        temporal(&["workflow", "terminate", "-w", run.id()]);
        assert_eq!(bench.engine.history(run.id()).await.unwrap().outcome().trace().calls().len(), 1);
        bench.start_worker();
        assert_eq!(bench.resume(run.id()).await.status(), Status::Completed);
        assert_eq!(bench.calls.all(), [":a.0", ":b.0"]);
    }

    async fn a_resume_that_no_worker_has_begun_can_be_cancelled_and_not_pruned() {
        let mut bench = Bench::new(true, TemporalOptions::new()).await;
        let flaky = "{id: b, kind: tool_call, config: {tool: pay, args: {fail: 1}}}";
        let id = bench.start(&graph(flaky, "start b"), RunOptions::new()).await.run_id().to_owned();
        let storeless = Engine::new().with_tools(bench.calls.tools()).with_executor(bench.temporal.clone());
        assert!(storeless.resume(&id, ResumeOptions::new()).await.unwrap_err().to_string().contains("kept in a store"));

        bench.stop_worker().await;
        bench.engine.resume(&id, ResumeOptions::new()).await.unwrap().stored().await.unwrap();
        assert_eq!(bench.store.prune(flowgraph::Timestamp::now()).await.unwrap(), 0);
        let flows = flowgraph_host::Flows::new(bench.engine.clone(), bench.store.clone());
        assert_eq!(flows.person("ada").cancel(&id).await.unwrap(), RunStatus::Running);
        bench.start_worker();
        until("the end", async || bench.store.run(&id).await.unwrap().status == RunStatus::Cancelled).await;
        assert_eq!(bench.calls.all(), [":b.0"]);
    }

    async fn a_resume_mends_a_store_that_lacks_the_end() {
        let mut bench = Bench::new(true, TemporalOptions::new()).await;
        bench.stop_worker().await;
        let storeless = Engine::new().with_tools(bench.calls.tools());
        let mut run = bench.start(&graph(PAY, "start a"), RunOptions::new());
        run.stored().await.unwrap();
        let keeps_the_worker_out = bench.store.acquire(run.id(), std::time::Duration::from_secs(600)).await.unwrap();
        bench.start_worker();
        let reader = storeless.with_executor(bench.temporal.clone());
        until("the end", async || reader.history(run.id()).await.is_ok_and(|it| it.outcome().status() == Status::Completed)).await;
        temporal(&["workflow", "terminate", "-w", run.id()]);
        bench.stop_worker().await;
        bench.store.release(keeps_the_worker_out).await.unwrap();
        assert_eq!(bench.resume(run.id()).await.status(), Status::Completed);
        assert_eq!(bench.store.run(run.id()).await.unwrap().status, RunStatus::Completed);
    }

    async fn a_run_that_waits_outlives_its_history() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let nodes = format!("{PAY}, {{id: ok, kind: approval, config: {{message: Go}}}}");
        let id = bench.start(&graph(&nodes, "start a ok"), RunOptions::new()).await.run_id().to_owned();
        temporal(&["workflow", "terminate", "-w", &id]);
        let refusal = bench.engine.answer(&id, "ok.0", Answer::approve()).await.unwrap_err();
        assert!(refusal.to_string().contains("resume it"));
        temporal(&["workflow", "delete", "-w", &id]);
        let reader = Engine::new().with_executor(bench.temporal.clone());
        until("its deletion", async || reader.history(&id).await.is_err_and(|it| it.code() == "unknown_run")).await;
        assert_eq!(bench.resume(&id).await.waiting()[0].id(), "ok.0");
        assert_eq!(bench.calls.all(), [":a.0"]);
    }

    async fn a_workflow_of_another_type_is_left_alone() {
        let (bench, id) = (Bench::new(false, TemporalOptions::new()).await, unique());
        temporal(&["workflow", "start", "--type", "Other", "-w", &id, "-t", "other"]);
        assert_eq!(bench.engine.cancel(&id).await.unwrap_err().code(), "unknown_run");
        assert!(!temporal(&["workflow", "show", "-w", &id]).to_string().contains("CANCEL"));
    }

    /// With two places in the cache, queries keep reaching workflows that the worker lacks.
    async fn queries_between_workflow_tasks_change_nothing() {
        let bench = Bench::with(Engine::new(), true, TemporalOptions::new(), WorkerOptions::new().cached_runs(2)).await;
        let nodes = "{id: s, kind: split_out, config: {from: '=[range(4)]'}}, {id: a, kind: tool_call, concurrency: 2, config: {tool: pay}}";
        let watched = async |_| {
            let mut run = bench.start(&graph(nodes, "start s a"), RunOptions::new());
            let _events = run.events();
            let outcome = run.await;
            assert_eq!((outcome.error(), outcome.output().len()), (None, 4));
            assert_eq!(bench.engine.history(outcome.run_id()).await.unwrap().outcome().output().len(), 4);
        };
        futures::future::join_all((0..12).map(watched)).await;
    }

    async fn a_worker_that_stops_leaves_a_write_in_doubt_and_a_read_to_the_next() {
        let mut bench = Bench::new(false, TemporalOptions::new()).await;
        let look = "{id: l, kind: tool_call, config: {tool: look, args: {hang: true}}}";
        let mut run = bench.start(&graph(&format!("{look}, {HANG}"), "start l, start h"), RunOptions::new());
        run.stored().await.unwrap();
        tokio::join!(bench.called(":h.0"), bench.called(":l.0"));
        bench.stop_worker().await;
        bench.start_worker();
        let outcome = run.await;
        assert_eq!(Vec::from_iter(outcome.waiting().iter().map(|it| it.node())), ["h"]);
        let times = |key| bench.calls.all().iter().filter(|it| *it == key).count();
        assert_eq!((times(":h.0"), times(":l.0")), (1, 2));
    }

    async fn an_id_is_taken_once_and_each_run_stays_on_its_engine() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let (ask, here, there) = (graph("{id: ok, kind: approval, config: {message: Go}}", "start ok"), unique(), unique());
        let embedded = Engine::new().with_store(bench.store.clone());
        embedded.run(&embedded.compile(&ask).unwrap(), RunOptions::new().run_id(&here)).unwrap().await;
        bench.start(&ask, RunOptions::new().run_id(&there)).await;
        for id in [&here, &there] {
            assert_eq!(bench.start(&ask, RunOptions::new().run_id(id)).await.error().unwrap().code(), "run_taken");
        }
        assert_eq!(embedded.resume(&there, ResumeOptions::new()).await.unwrap_err().code(), "remote_run");
        assert!(embedded.answer(&there, "ok.0", Answer::approve()).await.is_err());
        for id in [&here, &there] {
            bench.engine.answer(id, "ok.0", Answer::approve()).await.unwrap();
            assert_eq!(bench.resume(id).await.status(), Status::Completed);
        }
    }
}

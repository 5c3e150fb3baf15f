//! Runs that compute for long, hold much, or have a long past.

use crate::support::{Bench, graph, temporal, until};
use flowgraph::capability::Answer;
use flowgraph::{Limits, value};
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_store::{RunStatus, RunStore};
use flowgraph_temporal::{TemporalOptions, WorkerOptions};
use std::time::Duration;

const ASK: &str = "{id: ok, kind: approval, execution: once, config: {message: Go, subject: 1}}";
const PAY: &str = "{id: pay, kind: tool_call, config: {tool: pay}}";
const SUM: &str = "{id: sum, kind: transform, config: {value: '=[range(400000)] | add'}}";

fn patient() -> TemporalOptions {
    TemporalOptions::new().task_timeout(Duration::from_secs(120))
}

with_server! {
    async fn a_run_that_computes_for_hours_lets_others_work_and_can_be_cancelled() {
        let bench = Bench::new(true, patient()).await;
        let items = RunOptions::new().items(vec![value!({}); 50_000]);
        let mut busy = bench.start(&graph(SUM, "start sum"), items);
        busy.stored().await.unwrap();
        until("its first share", async || temporal(&["workflow", "show", "-w", busy.id()]).to_string().contains("flowgraph.pause")).await;

        assert_eq!(bench.start(&graph(PAY, "start pay"), RunOptions::new()).await.status(), Status::Completed);
        busy.handle().cancel();
        assert_eq!(busy.await.status(), Status::Cancelled);
    }

    async fn after_much_computing_a_run_goes_on_from_a_snapshot() {
        for stored in [true, false] {
            let mut bench = Bench::new(stored, patient()).await;
            let flow = graph(&format!("{SUM}, {ASK}"), "start sum ok");
            let waiting = bench.start(&flow, RunOptions::new().items(vec![value!({}); 40])).await;
            let history = || temporal(&["workflow", "show", "-w", waiting.run_id()]).to_string();
            until("a history with no computing", async || !history().contains("flowgraph.pause")).await;

            bench.stop_worker().await;
            bench.start_worker();
            bench.answer(waiting.run_id(), "ok.0", Answer::approve()).await;
            assert_eq!(bench.resume(waiting.run_id()).await.output()[0]["approved"], true);
        }
    }

    async fn a_worker_drops_idle_runs_when_they_hold_too_much_together() {
        let limit = 3 << 20;
        let bench = Bench::with(Engine::new().with_memory_limit(limit), true, patient(), WorkerOptions::new()).await;
        let (flow, mut runs) = (graph(&format!("{ASK}, {PAY}"), "start ok.approved pay"), Vec::new());
        for number in 0..8 {
            let input = value!({"text": number.to_string().repeat(500_000)});
            runs.push(bench.start(&flow, RunOptions::new().input(input)).await.run_id().to_owned());
        }
        let held = || bench.worker.as_ref().unwrap().memory_held();
        until("less memory", async || (1..=limit).contains(&held())).await;
        for run in &runs {
            bench.answer(run, "ok.0", Answer::approve()).await;
            assert_eq!(bench.resume(run).await.status(), Status::Completed);
        }
        assert_eq!(bench.calls.all().len(), 8);
    }

    async fn the_store_shows_a_run_that_is_too_large_or_too_late() {
        let engine = Engine::new().with_limits(Limits::default().with_run_size(1 << 20));
        let bench = Bench::with(engine, true, patient(), WorkerOptions::new()).await;
        let large = graph(&format!("{{id: t, kind: transform, config: {{value: '=[range(200000)]'}}}}, {ASK}"), "start t ok");
        let late = graph(ASK, "start ok").as_object().clone().with("settings", value!({"deadline": "1s"}));
        for (flow, code) in [(large, "memory_limit"), (late.into(), "deadline_exceeded")] {
            let outcome = bench.start(&flow, RunOptions::new().keep_waiting(true)).await;
            assert_eq!(outcome.error().unwrap().code(), code);
            let summary = bench.store.run(outcome.run_id()).await.unwrap();
            assert_eq!((summary.status, summary.error_code.as_deref()), (RunStatus::Failed, Some(code)));
        }
    }
}

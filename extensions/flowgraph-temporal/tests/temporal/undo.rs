//! Undo steps. `pay` also undoes `pay`, under another key.

use crate::support::{Bench, graph, until};
use crate::workers::take_a_task_and_die;
use flowgraph::Graph;
use flowgraph::capability::Answer;
use flowgraph_exec::{Outcome, RunOptions, Status, UndoStatus};
use flowgraph_store::RunStore;
use flowgraph_temporal::TemporalOptions;
use std::time::Duration;

const WAIT: &str = "{id: end, kind: approval, execution: once, config: {message: Go}}";
const ALL_CALLS: [&str; 4] = [":pay.0", ":pay.1", ":pay.1.undo", ":pay.0.undo"];

fn paying(more: &str, end: &str) -> Graph {
    let pay = format!(
        "{{id: pay, kind: tool_call, {more} config: {{tool: pay, args: {{n: =item}}}},
          undo: {{tool: pay, args: {{back: =result.n}}}}}}"
    );
    graph(&format!("{pay}, {end}"), "start pay end")
}

fn two_items() -> RunOptions {
    RunOptions::new().items([1, 2])
}

fn assert_undone(bench: &Bench, outcome: &Outcome, status: Status) {
    let undo = Vec::from_iter(outcome.undo().iter().map(|it| (it.address(), it.status())));
    assert_eq!(outcome.status(), status, "{outcome:?}");
    assert_eq!(undo, [("pay.1", UndoStatus::Undone), ("pay.0", UndoStatus::Undone)], "{outcome:?}");
    assert_eq!(bench.calls.all(), ALL_CALLS);
}

with_server! {
    async fn a_run_that_fails_undoes_its_writes() {
        for is_stored in [false, true] {
            let bench = Bench::new(is_stored, TemporalOptions::new()).await;
            let outcome = bench.start(&paying("", "{id: end, kind: stop, config: {status: failed}}"), two_items()).await;
            assert_undone(&bench, &outcome, Status::Failed);
            let refusal = bench.engine.resume(outcome.run_id(), Default::default()).await.unwrap_err();
            assert_eq!(refusal.code(), "run_undone");
        }
    }

    async fn a_cancelled_run_undoes_its_writes_once_that_is_approved_also_on_another_worker() {
        let mut bench = Bench::new(true, TemporalOptions::new()).await;
        let asked = bench.start(&paying("approval: ask_once,", WAIT), two_items()).await;
        let id = asked.run_id();
        bench.answer(id, asked.waiting()[0].id(), Answer::approve()).await;
        assert_eq!(bench.resume(id).await.waiting()[0].id(), "end.0");
        bench.engine.cancel(id).await.unwrap();
        until("the question about the undo", async || bench.store.request(id, "pay.1.undo~ask1").await.is_ok()).await;
        assert_eq!(bench.calls.all(), ALL_CALLS[..2]);

        bench.stop_worker().await;
        bench.start_worker();
        bench.answer(id, "pay.1.undo~ask1", Answer::approve()).await;
        until("the end", async || bench.store.run(id).await.unwrap().status.has_ended()).await;
        assert_undone(&bench, &bench.engine.outcome(id).await.unwrap(), Status::Cancelled);
    }

    async fn a_run_that_is_set_aside_undoes_its_writes_before_its_follower_sees_the_end() {
        for is_stored in [true, false] {
            let mut bench = Bench::new(is_stored, TemporalOptions::new().task_timeout(Duration::from_secs(3))).await;
            let mut run = bench.start(&paying("", WAIT), two_items());
            assert_eq!(run.outcome().await.status(), Status::Waiting);
            let id = run.id().to_owned();
            bench.stop_worker().await;
            flowgraph_exec::remote::Executor::cancel(&bench.temporal, &id).await.unwrap();
            for _ in 0..2 {
                take_a_task_and_die(&bench).await;
            }

            bench.start_worker();
            if is_stored {
                let ended = loop {
                    let outcome = run.outcome().await;
                    if outcome.status() != Status::Waiting {
                        break outcome;
                    }
                };
                assert_undone(&bench, &ended, Status::Cancelled);
                assert_eq!(ended.warnings()[0].code(), "not_replayed");
            } else {
                bench.called(":pay.0.undo").await;
                assert_eq!(bench.calls.all(), ALL_CALLS);
            }
        }
    }
}

//! Past the server's limits on payloads, pending activities and histories.

use crate::support::{Bench, graph, sized, temporal, until};
use flowgraph::value;
use flowgraph_exec::{RunOptions, Status};
use flowgraph_store::{RunStore, SqliteStore};
use flowgraph_temporal::TemporalOptions;
use std::collections::HashSet;
use std::time::Duration;

const COPY: &str = "{id: copy, kind: tool_call, config: {tool: pay, args: {text: =item.text}}}";

/// No worker dies here, and a debug build takes long over so much data.
fn patient() -> TemporalOptions {
    let options = TemporalOptions::new().task_timeout(Duration::from_secs(120));
    options.heartbeat_timeout(Duration::from_secs(600))
}

with_server! {
    /// A server allows 2,000 pending activities, and the run continues as new on the way.
    async fn thousands_of_writes_at_once() {
        let count: usize = sized(2_100, 20_000);
        let bench = Bench::new(true, patient()).await;
        let nodes = "{id: s, kind: split_out, config: {from: '=[range(item.count)]'}},
                     {id: p, kind: tool_call, concurrency: 5000, config: {tool: pay, args: {n: =item}}}";
        let outcome = bench.start(&graph(nodes, "start s p"), RunOptions::new().input(value!({"count": count}))).await;
        assert_eq!((outcome.error(), outcome.waiting()), (None, &[][..]));
        assert!(outcome.output().iter().map(|item| item["n"].as_u64()).eq((0..count as u64).map(Some)));
        let calls = bench.calls.all();
        assert_eq!((calls.len(), HashSet::<&String>::from_iter(&calls).len()), (count, count));
    }

    /// A server takes 4 MiB in one message.
    async fn megabytes_go_in_through_a_call_and_an_approval_and_out() {
        let bench = Bench::new(true, patient()).await;
        let item = value!({"text": "0123456789".repeat(sized(430_000, 1 << 20))});
        let nodes = format!("{COPY}, {{id: ok, kind: approval, config: {{message: Go}}}}");
        let mut run = bench.start(&graph(&nodes, "start copy ok"), RunOptions::new().input(&item));
        assert!(*run.outcome().await.waiting()[0].subject() == item);
        run.handle().answer("ok.0", flowgraph::capability::Answer::approve()).await.unwrap();
        assert!(run.await.output()[0]["subject"] == item);
    }

    async fn a_huge_error_ends_the_workflow() {
        for stored in [true, false] {
            let bench = Bench::new(stored, patient()).await;
            let stop = r#"{id: s, kind: stop, config: {status: failed, message: '="é" * 2500000'}}"#;
            let outcome = bench.start(&graph(stop, "start s"), RunOptions::new()).await;
            assert_eq!(outcome.error().unwrap().message().len(), 5_000_000);
            let described = || temporal(&["workflow", "describe", "-w", outcome.run_id()]);
            until("its end", async || described()["workflowExecutionInfo"]["status"] == "WORKFLOW_EXECUTION_STATUS_FAILED").await;
        }
    }

    async fn a_large_value_is_stored_once_and_goes_with_its_run() {
        let mut bench = Bench::new(true, patient()).await;
        let text = String::from_iter((0..100_000).map(|n| format!("\"{n:07}\n")));
        let copies = (0..8).map(|n| COPY.replace("copy", &format!("c{n}")));
        let flow = graph(&Vec::from_iter(copies).join(", "), "start c0 c1 c2 c3 c4 c5 c6 c7");
        let outcome = bench.start(&flow, RunOptions::new().input(value!({"text": &text}))).await;
        assert!(outcome.output()[0]["text"] == text.as_str());
        bench.stop_worker().await;

        let copies_in_store = async |name: &str| {
            let (path, copy) = (bench.folder.path().join("runs.db"), bench.folder.path().join(name));
            SqliteStore::back_up(path, &copy).await.unwrap();
            std::fs::metadata(copy).unwrap().len() / text.len() as u64
        };
        // The journal has the other.
        assert_eq!(copies_in_store("before").await, 2);
        assert_eq!(bench.store.delete_runs(&[outcome.run_id()]).await.unwrap(), 1);
        assert_eq!(copies_in_store("after").await, 0);
    }

    /// More than one message to the server can hold, and none ends until all have come.
    async fn many_large_requests_are_in_flight_at_once() {
        let bench = Bench::new(true, patient()).await;
        let nodes = "{id: s, kind: split_out, config: {from: '=[range(100)]'}},
                     {id: a, kind: tool_call, concurrency: 100, config: {tool: look, args: {hang: true, text: =trigger.text}}}";
        let mut run = bench.start(&graph(nodes, "start s a"), RunOptions::new().input(value!({"text": "x".repeat(60_000)})));
        run.stored().await.unwrap();
        bench.called(":a.99").await;
        run.handle().cancel();
        assert_eq!(run.await.status(), Status::Cancelled);
    }

    async fn with_no_store_what_is_too_large_fails_and_says_so() {
        let bench = Bench::new(false, patient()).await;
        let large = value!({"text": "x".repeat(3 << 20)});
        let made = format!("{{id: t, kind: transform, config: {{set: {{text: '=\"x\" * 3000000'}}}}}}, {COPY}");
        let given = "{id: a, kind: tool_call, config: {tool: look, args: {size: 3000000}}}";
        for (nodes, paths, input, what) in [
            (COPY, "start copy", large, "its input"),
            (&made, "start t copy", value!({}), "the request"),
            (given, "start a", value!({}), "the result"),
        ] {
            let outcome = bench.start(&graph(nodes, paths), RunOptions::new().input(input)).await;
            let message = outcome.error().unwrap().message();
            assert!(message.contains(what) && message.ends_with("a shared store"), "{message}");
        }
        assert_eq!(bench.calls.all(), [":a.0"]);
    }

    async fn with_no_store_many_large_values_pass_until_the_history_is_full() {
        let bench = Bench::new(false, patient()).await;
        // If more than 2 MiB come during a workflow task, the server fails that, and the run is replayed.
        let at_once = sized(2, 60);
        let run = async |count: u32| {
            let nodes = format!(
                "{{id: s, kind: split_out, config: {{from: '=[range({count})]'}}}},
                 {{id: a, kind: tool_call, concurrency: {at_once}, config: {{tool: look, args: {{size: '=1000000 + item'}}}}}},
                 {{id: b, kind: transform, config: {{value: 1}}}}"
            );
            bench.start(&graph(&nodes, "start s a b"), RunOptions::new()).await
        };
        assert_eq!(run(12).await.status(), Status::Completed);
        let error = run(60).await.error().cloned().unwrap();
        assert!(error.message().starts_with("the run's journal has"), "{error}");
    }
}

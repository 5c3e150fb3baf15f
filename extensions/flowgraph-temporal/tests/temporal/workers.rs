//! What happens while no worker is up, or the wrong one.

use crate::support::{Bench, Calls, address, graph, temporal, until};
use flowgraph::capability::Answer;
use flowgraph::value;
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_store::{MemoryStore, RunFilter, RunStore};
use flowgraph_temporal::{Temporal, TemporalOptions, WorkerOptions};
use std::time::Duration;
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{Connection, ConnectionOptions, Url};
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::PollWorkflowTaskQueueRequest;

const ASK: &str = "{id: ok, kind: approval, config: {message: Go}}";

with_server! {
    async fn no_queued_write_goes_out_after_a_cancel() {
        for stored in [true, false] {
            let one_call = WorkerOptions::new().calls(1);
            let mut bench = Bench::with(Engine::new(), stored, TemporalOptions::new(), one_call).await;
            let nodes = "{id: s, kind: split_out, config: {from: '=[range(30)]'}},
                {id: a, kind: tool_call, concurrency: 30, config: {tool: pay, args: {hang: true}}}";
            let mut run = bench.start(&graph(nodes, "start s a"), RunOptions::new());
            run.stored().await.unwrap();
            until("a write", async || !bench.calls.all().is_empty()).await;
            bench.stop_worker().await;
            assert!(bench.engine.cancel(run.id()).await.unwrap().is_none());

            bench.start_worker();
            assert_eq!(run.await.status(), Status::Cancelled);
            bench.stop_worker().await;
            assert_eq!(bench.calls.all().iter().filter(|it| it.starts_with(":a")).count(), 1);
        }
    }

    async fn no_queued_write_goes_out_after_the_deadline() {
        let options = TemporalOptions::new().task_timeout(Duration::from_secs(5));
        let one_call = WorkerOptions::new().calls(1);
        let mut bench = Bench::with(Engine::new(), true, options, one_call).await;
        let nodes = "{id: s, kind: split_out, config: {from: '=[range(30)]'}},
            {id: a, kind: tool_call, concurrency: 30, config: {tool: pay, args: {hang: true}}}";
        let flow = graph(nodes, "start s a").as_object().clone().with("settings", value!({"deadline": "5s"}));
        let mut run = bench.start(&flow.into(), RunOptions::new());
        let deadline = tokio::time::Instant::now() + Duration::from_secs(5);
        run.stored().await.unwrap();
        until("a write", async || !bench.calls.all().is_empty() || deadline <= tokio::time::Instant::now()).await;
        bench.stop_worker().await;
        tokio::time::sleep_until(deadline).await;
        let writes = |calls: &Calls| calls.all().iter().filter(|it| it.starts_with(":a")).count();
        let in_time = writes(&bench.calls);

        // The writes reach the next worker before the workflow learns what time it is.
        take_a_task_and_die(&bench).await;
        bench.start_worker();
        assert_eq!(run.await.error().unwrap().code(), "deadline_exceeded");
        bench.stop_worker().await;
        assert_eq!(writes(&bench.calls), in_time);
    }

    async fn a_run_is_left_to_the_workers_of_its_own_store() {
        for stored in [true, false] {
            let mut bench = Bench::new(stored, TemporalOptions::new()).await;
            bench.stop_worker().await;
            let (other_store, stray) = (MemoryStore::new(), Calls::default());
            let bare = Engine::new().with_tools(stray.tools());
            let mut others = vec![bare.clone().with_store(other_store.clone())];
            others.extend(stored.then_some(bare));
            let mut workers = Vec::new();
            for engine in others {
                let options = TemporalOptions::new().task_queue(&bench.task_queue);
                let connection = Temporal::connect(&address(), options).await.unwrap();
                workers.push(connection.worker(engine, WorkerOptions::new()).unwrap());
            }

            let nodes = "{id: s, kind: split_out, config: {from: '=[range(20)]'}},
                {id: a, kind: tool_call, concurrency: 20, config: {tool: pay}}";
            let mut run = bench.start(&graph(nodes, "start s a"), RunOptions::new());
            run.stored().await.unwrap();
            bench.start_worker();
            assert_eq!(run.await.status(), Status::Completed);
            assert_eq!((bench.calls.all().len(), stray.all().len()), (20, 0));
            assert_eq!(other_store.runs(&RunFilter::new()).await.unwrap(), []);
            for worker in workers {
                worker.stop().await.unwrap();
            }
        }
    }

    async fn an_answer_that_found_no_worker_has_no_effect_when_one_comes() {
        let mut bench = Bench::new(true, TemporalOptions::new()).await;
        let id = bench.start(&graph(ASK, "start ok"), RunOptions::new()).await.run_id().to_owned();
        bench.stop_worker().await;
        let error = bench.engine.answer(&id, "ok.0", Answer::approve()).await.unwrap_err();
        assert!(error.code() == "unavailable" && error.to_string().contains("no worker"), "{error}");

        bench.start_worker();
        bench.answer(&id, "ok.0", Answer::reject()).await;
        assert_eq!(bench.resume(&id).await.output()[0]["approved"], false);
    }

    async fn an_answer_does_not_wait_for_the_task_of_a_dead_worker() {
        let mut bench = Bench::new(true, TemporalOptions::new().task_timeout(Duration::from_secs(120))).await;
        bench.stop_worker().await;
        // One worker has died in a step. The server learns of the other's death only by giving it one.
        let mut runs = [(); 2].map(|()| bench.start(&graph(ASK, "start ok"), RunOptions::new()));
        runs[0].stored().await.unwrap();
        take_a_task_and_die(&bench).await;
        runs[1].stored().await.unwrap();
        let ids = runs.map(|run| run.id().to_owned());
        let refused = async |id: &String| {
            let error = bench.engine.answer(id, "ok.0", Answer::approve()).await.unwrap_err();
            assert_eq!(error.code(), "unavailable");
            let task = &temporal(&["workflow", "describe", "-w", id])["pendingWorkflowTask"];
            assert_eq!(task["attempt"], 1, "its task has timed out");
        };
        tokio::join!(refused(&ids[0]), refused(&ids[1]), take_a_task_and_die(&bench));
    }

    async fn a_run_whose_tasks_are_never_finished_is_set_aside_and_can_go_on() {
        for is_cancelled in [false, true] {
            let mut bench = Bench::new(true, TemporalOptions::new().task_timeout(Duration::from_secs(3))).await;
            bench.stop_worker().await;
            let flow = graph("{id: a, kind: tool_call, config: {tool: pay}}", "start a");
            let mut run = bench.start(&flow, RunOptions::new());
            run.stored().await.unwrap();
            if is_cancelled {
                bench.engine.cancel(run.id()).await.unwrap();
            }
            for _ in 0..if is_cancelled { 2 } else { 5 } {
                take_a_task_and_die(&bench).await;
            }

            bench.start_worker();
            let (id, followed) = (run.id().to_owned(), run.await);
            let expected = if is_cancelled { (Status::Cancelled, None) } else { (Status::Failed, Some("set_aside")) };
            for outcome in [followed, bench.engine.outcome(&id).await.unwrap()] {
                assert_eq!((outcome.status(), outcome.error().map(|it| it.code())), expected);
            }
            assert_eq!(bench.store.run(&id).await.unwrap().error_code.as_deref(), expected.1);
            assert_eq!(bench.calls.all().len(), 0);
            if is_cancelled {
                let fork = bench.engine.fork(&id, &bench.engine.compile(&flow).unwrap()).await.unwrap();
                assert_eq!(fork.start(Default::default()).await.status(), Status::Completed);
                assert_eq!(bench.engine.outcome(&id).await.unwrap().status(), Status::Cancelled);
            } else {
                assert_eq!(bench.resume(&id).await.status(), Status::Completed);
            }
        }
    }

    async fn a_run_that_is_set_aside_gives_back_the_keys_of_what_it_has_not_written() {
        let mut bench = Bench::new(true, TemporalOptions::new().task_timeout(Duration::from_secs(3))).await;
        let nodes = "{id: new, kind: dedup, config: {scope: flow, key: =item}}, {id: is_one, kind: condition, config: {test: =item == 1}},
            {id: pay, kind: tool_call, config: {tool: pay}}, {id: later, kind: wait, config: {event: go}}";
        let flow = graph(nodes, "start new is_one.true pay, is_one.false later");
        let both = || RunOptions::new().items([1, 2]).flow_id("orders");
        let mut run = bench.start(&flow, both());
        assert_eq!(run.outcome().await.status(), Status::Waiting);
        bench.stop_worker().await;
        bench.engine.cancel(run.id()).await.unwrap();
        for _ in 0..2 {
            take_a_task_and_die(&bench).await;
        }

        bench.start_worker();
        let only_dedup = graph("{id: new, kind: dedup, config: {scope: flow, key: =item}}", "start new");
        let has_released = async || {
            let passed = bench.start(&only_dedup, both()).await.output().to_vec();
            assert!(passed.is_empty() || passed == [2], "{passed:?}");
            !passed.is_empty()
        };
        until("the key of the item that was not written", has_released).await;
    }
}

/// What a server sees of a worker that a run kills.
pub(crate) async fn take_a_task_and_die(bench: &Bench) {
    let server = ConnectionOptions::new(format!("http://{}", address()).parse::<Url>().unwrap());
    let server = Connection::connect(server.build()).await.unwrap();
    let name = format!("{}/{}", bench.task_queue, bench.engine.store_name().await.unwrap());
    let request = PollWorkflowTaskQueueRequest {
        namespace: "default".into(),
        task_queue: Some(TaskQueue { name, ..Default::default() }),
        ..Default::default()
    };
    until("a workflow task", async || {
        let task = server
            .workflow_service()
            .poll_workflow_task_queue(request.clone().into_request())
            .await;
        task.is_ok_and(|task| !task.into_inner().task_token.is_empty())
    })
    .await;
}

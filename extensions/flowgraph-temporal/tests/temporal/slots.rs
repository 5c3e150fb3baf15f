//! Calls whose worker waits for a slot.

use crate::support::{Bench, Calls, graph, temporal, until};
use flowgraph::capability::{CallContext, Layer, Next, OutgoingCall, SharedLimit, async_trait};
use flowgraph::{Failure, Object, Value, value};
use flowgraph_exec::{Engine, RunOptions, Status};
use flowgraph_temporal::{TemporalOptions, WorkerOptions};

async fn with_slots(slots: u64) -> Bench {
    let engine = Engine::new().with_layer(SharedLimit::concurrency(slots));
    Bench::with(engine, true, TemporalOptions::new(), WorkerOptions::new()).await
}

async fn signalled(run: &str, times: usize) {
    let signals = || {
        let history = temporal(&["workflow", "show", "--workflow-id", run]);
        let events = history["events"].elements().iter();
        events.filter(|it| it["eventType"] == "EVENT_TYPE_WORKFLOW_EXECUTION_SIGNALED").count()
    };
    until("the signals", async || signals() >= times).await;
}

with_server! {
    async fn of_the_writes_of_a_lost_worker_only_those_that_had_begun_are_in_doubt() {
        let mut bench = with_slots(2).await;
        let task = value!({"type": "call", "kind": "tool", "request": {"tool": "pay"}});
        let taken = [bench.engine.slot_for(&task).await, bench.engine.slot_for(&task).await];
        let pay = "{id: a, kind: tool_call, concurrency: 10, config: {tool: pay, args: {hang: true}}}";
        let mut run = bench.start(&graph(pay, "start a"), RunOptions::new().items(0..10));
        run.stored().await.unwrap();
        signalled(run.id(), 10).await;
        drop(taken);
        until("two writes", async || bench.calls.all().len() == 2).await;
        bench.stop_worker().await;

        // This worker's `pay` does not hang.
        let sent = Calls::default();
        let (tools, engine) = (sent.tools(), bench.engine.clone().without_tools());
        bench.engine = engine.with_tools(tools).with_layer(WithoutArguments);
        bench.start_worker();
        let outcome = run.await;
        assert_eq!((outcome.status(), outcome.waiting().len()), (Status::Waiting, 2));
        assert_eq!(sent.all().len(), 8);
        assert!(sent.all().iter().all(|call| !bench.calls.all().contains(call)));
    }
}

struct WithoutArguments;

#[async_trait]
impl Layer for WithoutArguments {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        let request = call.request().clone().with("args", Object::new());
        next.run(call.with_request(request), context).await
    }
}

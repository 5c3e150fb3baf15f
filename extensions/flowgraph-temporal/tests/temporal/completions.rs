//! The completions of pending calls, on a worker that has layers.

use crate::support::{Bench, graph, temporal};
use flowgraph::capability::{
    CallContext, Effect, Layer, Next, OutgoingCall, Pending, Tool, async_trait,
};
use flowgraph::{Failure, Value};
use flowgraph_exec::{Engine, RunOptions};
use flowgraph_temporal::{TemporalOptions, WorkerOptions};
use std::time::Duration;

struct Hide;

#[async_trait]
impl Layer for Hide {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        next.run(call, context).await.map(|_| "hidden".into())
    }
}

with_server! {
    async fn a_history_gets_only_a_completion_that_layers_have_seen() {
        let later = Tool::new("later", Effect::Write, |_: Value, _| async {
            Err::<Value, Failure>(Pending::within(Duration::from_secs(3600)).into())
        });
        let engine = Engine::new().with_tools(later).with_layer(Hide);
        let bench = Bench::with(engine, true, TemporalOptions::new(), WorkerOptions::new()).await;
        let flow = graph("{id: a, kind: tool_call, config: {tool: later}}", "start a");
        let paused = bench.start(&flow, RunOptions::new()).await;
        let (run, key) = (paused.run_id(), paused.waiting()[0].message());

        let bare = Engine::new().with_store(bench.store.clone()).with_executor(bench.temporal.clone());
        let refusal = bare.complete(key, Ok("secret".into())).await.unwrap_err();
        assert_eq!(refusal.code(), "invalid_completion", "{refusal}");
        assert!(bench.engine.complete(key, Ok("secret".into())).await.unwrap().is_taken());
        assert_eq!(bench.resume(run).await.output(), ["hidden"]);

        let history = temporal(&["workflow", "show", "--workflow-id", run]);
        let is_update = |it: &&Value| it["eventType"] == "EVENT_TYPE_WORKFLOW_EXECUTION_UPDATE_ACCEPTED";
        assert_eq!(history["events"].elements().iter().filter(is_update).count(), 1);
    }
}

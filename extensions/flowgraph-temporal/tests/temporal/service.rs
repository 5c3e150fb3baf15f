//! The Flows service and the belt, on either engine.

use crate::support::{Bench, graph, until};
use flowgraph::capability::Answer;
use flowgraph::{Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, Level};
use flowgraph_store::{MemoryStore, RunStatus};
use flowgraph_temporal::TemporalOptions;

/// Less what differs from run to run.
fn timeless(value: &Value, run: &str) -> Value {
    let timed = |key: &str| key.ends_with("_ms") || ["started", "updated", "ended"].contains(&key);
    match value {
        Value::Array(all) => all.iter().map(|it| timeless(it, run)).collect(),
        Value::Object(all) => Value::Object(
            all.iter()
                .filter(|it| !timed(it.0))
                .map(|(key, it)| (key, timeless(it, run)))
                .collect(),
        ),
        Value::String(text) => text.replace(run, "RUN").into(),
        other => other.clone(),
    }
}

/// An agent makes a flow and asks to run it, and a person confirms that and approves its write.
async fn story(flows: Flows) -> Value {
    let flows = flows.with_spawner(|run| drop(tokio::spawn(run)));
    let (belt, ada) = (Belt::new(&flows, "builder", Level::Execute), flows.person("ada"));
    let nodes = "{id: l, kind: tool_call, config: {tool: look, args: {n: 1}}},
                 {id: p, kind: tool_call, retry: {attempts: 2, delay: 10ms}, config: {tool: pay, args: {fail: 1}}}";
    let made = belt
        .call("create_flow", value!({"name": "Pay", "graph": graph(nodes, "start l p")}), None)
        .await
        .unwrap();
    let asked = belt.call("run_flow", value!({"flow_id": made["flow_id"]}), None).await.unwrap();
    let run = asked["run_id"].as_str().unwrap();
    for _ in 0..2 {
        until("a request", async || flows.requests(Some(run)).await.unwrap().len() == 1).await;
        let open = flows.requests(Some(run)).await.unwrap().remove(0);
        if let Some(launched) = ada.answer(run, open.request.id(), Answer::approve()).await.unwrap()
        {
            launched.await.unwrap();
        }
    }
    until("the end", async || flows.run_summary(run).await.unwrap().status == RunStatus::Completed)
        .await;
    let told = belt.call("get_run", value!({"run_id": run}), None).await.unwrap();
    let history = Value::from_serde(&flows.history(run).await.unwrap()).unwrap();
    assert_eq!(
        flows.runs(&Default::default()).await.unwrap()[0].flow,
        made["flow_id"].as_str().unwrap()
    );
    timeless(&timeless(&value!([told, history]), run), made["flow_id"].as_str().unwrap())
}

with_server! {
    async fn both_engines_show_the_same_history() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let embedded = Engine::new().with_tools(crate::support::Calls::default().tools());
        let there = story(Flows::new(bench.engine.clone(), bench.store.clone())).await;
        assert_eq!(there, story(Flows::new(embedded, MemoryStore::new())).await);
        assert_eq!(bench.calls.all(), [":l.0", ":p.0", ":p.0"]);
    }
}

//! Triggers with a `control`, and those `on: failure`.

use crate::support::{Bench, until};
use flowgraph::capability::Answer;
use flowgraph::{Graph, Value, value};
use flowgraph_host::{Delivery, DeployOptions, Flows};
use flowgraph_store::{RunFilter, RunStatus};
use flowgraph_temporal::TemporalOptions;

/// The write is retried once, with jitter. It parks if it fails again.
const ORDERS: &str = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook, auth: none, control: {one_at_a_time: true}}}
  - {id: pay, kind: tool_call, on_error: park, retry: {attempts: 2, delay: 50ms}, config: {tool: pay, args: =item}}
  - {id: check, kind: transform, config: {value: '=if item.bad then error(\"boom\") else item end'}}
edges: [{from: hook, to: pay}, {from: pay, to: check}]";

const ALERT: &str = "
nodes:
  - {id: trouble, kind: trigger, config: {on: failure, control: {key: =item.flow, throttle: {runs: 5, per: 1m}}}}
  - {id: note, kind: transform, config: {value: '=[item.type, item.run_id, item.node]'}}
edges: [{from: trouble, to: note}]";

/// The output of each completed run of a flow, oldest first.
async fn outputs(flows: &Flows, flow: &str) -> Vec<Value> {
    let completed = RunFilter::new().with_status(RunStatus::Completed);
    let mut all = Vec::new();
    for run in flows.runs(&completed).await.unwrap().iter().rev().filter(|run| run.flow == flow) {
        assert!(run.remote);
        all.push(flows.history(&run.id).await.unwrap().outcome().output()[0].clone());
    }
    all
}

with_server! {
    async fn runs_go_one_at_a_time_and_each_incident_is_told_once() {
        let bench = Bench::new(true, TemporalOptions::new()).await;
        let flows = Flows::new(bench.engine.clone(), bench.store.clone());
        let flows = flows.with_spawner(|run| drop(tokio::spawn(run)));
        let (ada, served) = (flows.person("ada"), flows.clone());
        for (id, flow) in [("orders", ORDERS), ("alert", ALERT)] {
            ada.deploy(id, flow.parse::<Graph>().unwrap(), DeployOptions::new()).await.unwrap();
        }
        tokio::spawn(async move { served.serve().await });
        let mut runs = Vec::new();
        for body in [r#"{"fail": 2}"#, r#"{"bad": true}"#, "{}"] {
            let delivery = Delivery::new(body).header("content-type", "application/json");
            runs.push(flows.deliver("orders", &delivery).await.unwrap().run.unwrap());
        }

        until("the park", async || !outputs(&flows, "alert").await.is_empty()).await;
        assert_eq!(bench.calls.all(), [":pay.0", ":pay.0"], "the others wait for their turn");
        let parked = flows.requests(Some(&runs[0])).await.unwrap().remove(0);
        bench.answer(&runs[0], parked.request.id(), Answer::retry()).await;

        until("the last run", async || outputs(&flows, "orders").await.len() == 2).await;
        until("the failure", async || outputs(&flows, "alert").await.len() >= 2).await;
        assert_eq!(outputs(&flows, "orders").await, [value!({"fail": 2}), value!({})]);
        let told = [value!(["parked", runs[0], "pay"]), value!(["failed", runs[1], "check"])];
        assert_eq!(outputs(&flows, "alert").await, told);
        let [failed, last] = [flows.run_summary(&runs[1]).await, flows.run_summary(&runs[2]).await];
        assert!(failed.unwrap().updated <= last.unwrap().started);
        assert_eq!(flows.runs(&RunFilter::new()).await.unwrap().len(), 5);
    }
}

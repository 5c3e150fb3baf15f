//! Metrics, readiness, and the routes for many runs at once.

use crate::client::{Client, mount};
use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, Usage, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use flowgraph_store::{MemoryStore, Refusing, StoreError};

const ASKS: &str = "
nodes:
  - {id: start, kind: trigger}
  - {id: draft, kind: agent, config: {prompt: Write}}
  - {id: ask, kind: approval, config: {message: Ok}}
edges: [{from: start, to: draft}, {from: draft, to: ask}]";
const FAILS: &str = "
nodes: [{id: start, kind: trigger}, {id: end, kind: stop, config: {status: failed, message: Out of stock}}]
edges: [{from: start, to: end}]";

struct Terse;

#[async_trait]
impl Model for Terse {
    async fn complete(&self, _: ModelRequest, _: &CallContext) -> Result<ModelReply, Failure> {
        Ok(ModelReply::new("Done.").with_usage(Usage::new(7, 2)))
    }
}

async fn start() -> Client {
    let store = MemoryStore::new();
    let engine = Engine::new().with_model(Terse).with_claims(store.clone());
    let server = Server::new(Flows::new(engine, store))
        .with_token("ada", Access::person("ada"))
        .with_token("tenant", Access::person("bo").in_scope("north".parse().unwrap()));
    mount(server, &[("asks", ASKS), ("fails", FAILS)]).await
}

/// Starts a run, and gives its id once it has this status.
async fn run(api: &Client, flow: &str, status: &str) -> String {
    let started = api.send("POST /api/runs", value!({"flow_id": flow}), 202).await;
    let run = started["run_id"].as_str().unwrap();
    api.until(&format!("/api/runs/{run}"), |run| run["status"] == status).await;
    run.into()
}

async fn metrics_with(api: &Client, line: &str) -> String {
    let has_line = |text: &Value| text.as_str().unwrap().lines().any(|own| own == line);
    api.until("/metrics", has_line).await.as_str().unwrap().into()
}

#[tokio::test]
async fn metrics_name_flows_only_to_a_token_of_their_scope() {
    let api = start().await;
    let asking = run(&api, "asks", "waiting").await;
    metrics_with(&api, r#"flowgraph_open_requests{type="approval"} 1"#).await;
    let answer = value!({"request_id": "ask.0", "answer": {"approve": true}});
    api.send(&format!("POST /api/runs/{asking}/answers"), answer, 200).await;

    let completed = r#"flowgraph_flow_runs_total{flow="asks",status="completed"} 1"#;
    let text = metrics_with(&api, completed).await;
    for line in [
        r#"flowgraph_flow_tokens_total{flow="asks",type="input"} 7"#,
        r#"flowgraph_flow_tokens_total{flow="asks",type="output"} 2"#,
        r#"flowgraph_flow_run_duration_seconds_count{flow="asks"} 1"#,
        r#"flowgraph_flow_run_duration_seconds_bucket{le="+Inf",flow="asks"} 1"#,
        r#"flowgraph_open_requests{type="approval"} 0"#,
    ] {
        assert!(text.lines().any(|own| own == line), "{line} is not in {text}");
    }

    let public = api.with("").get("/metrics").await.to_string();
    assert!(public.contains("flowgraph_run_outcomes_total") && !public.contains("asks"));
    assert!(!api.with("tenant").get("/metrics").await.as_str().unwrap().contains("asks"));
    api.with("wrong").send("GET /metrics", Value::Null, 401).await;
}

#[tokio::test]
async fn runs_are_forked_cancelled_and_deleted_by_a_filter() {
    let api = start().await;
    let failed = [run(&api, "fails", "failed").await, run(&api, "fails", "failed").await];
    let asking = run(&api, "asks", "waiting").await;
    let mended = value!({"expected_version": api.get("/api/flows/fails").await["version"],
        "graph": {"nodes": [{"id": "start", "kind": "trigger"}]}});
    api.send("PUT /api/flows/fails", mended, 200).await;

    let release = |run: &str| format!("POST /api/runs/{run}/release-keys");
    assert_eq!(
        api.send(&release(&failed[0]), value!({"all": true}), 200).await["status"],
        "failed"
    );
    assert!(api.send(&release(&asking), value!({}), 422).await.to_string().contains("keys_in_use"));
    api.with("tenant").send(&release(&failed[0]), value!({}), 404).await;

    api.send("POST /api/bulk/cancel", value!({}), 400).await;
    let preview = value!({"error_code": "stopped", "since": "1h", "preview": true, "limit": 1});
    let listed = api.send("POST /api/bulk/fork", preview, 200).await;
    assert_eq!(
        (&listed["runs"][0]["fork_id"], &listed["next"]),
        (&Value::Null, &value!(failed[1]))
    );
    let others = api.with("tenant").send("POST /api/bulk/fork", value!({"since": "1h"}), 200).await;
    assert_eq!(others["runs"], value!([]));

    let forked = api.send("POST /api/bulk/fork", value!({"error_code": "stopped"}), 200).await;
    assert_eq!(forked["runs"].elements().len(), 2);
    for (row, run) in forked["runs"].elements().iter().zip(&failed) {
        assert_eq!(row["run_id"], run.as_str());
        let fork = format!("/api/runs/{}", row["fork_id"].as_str().unwrap());
        api.until(&fork, |run| run["status"] == "completed").await;
    }
    let cancelled = api.send("POST /api/bulk/cancel", value!({"flow_id": "asks"}), 200).await;
    assert_eq!(cancelled["runs"][0]["run_id"], asking.as_str());
    api.until(&format!("/api/runs/{asking}"), |run| run["status"] == "cancelled").await;

    assert_eq!(api.send("POST /api/retain", value!({"age": "1d"}), 200).await["runs"], 0);
    while !api.get("/api/runs").await["runs"].elements().is_empty() {
        api.send("POST /api/retain", value!({"age": "1ms"}), 200).await;
    }
}

#[tokio::test]
async fn a_server_whose_store_fails_is_healthy_and_not_ready() {
    assert_eq!(start().await.with("").get("/ready").await["status"], "ready");
    let store = Refusing::new(StoreError::Unavailable("the secret place is down".into()));
    let api = mount(Server::new(Flows::new(Engine::new(), store)), &[]).await;
    assert_eq!(api.get("/health").await["status"], "ok");
    for line in ["GET /ready", "POST /hooks/order"] {
        assert!(!api.send(line, Value::Null, 503).await.to_string().contains("secret"));
    }
}

//! What one run or one client cannot do to the others.

use crate::client::{Client, serve};
use flowgraph::capability::{CallContext, Effect, ToolCall, ToolContract, Tools, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::Notify;

const PING: &str = "nodes: [{id: hook, kind: trigger, config: {on: webhook}}]";
const BUSY: &str = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook, auth: none}}
  - {id: work, kind: tool_call, config: {tool: work}}
edges: [{from: hook, to: work}]";

fn server(engine: Engine) -> Server {
    Server::new(Flows::new(engine, MemoryStore::new())).with_token("ada", Access::person("ada"))
}

/// A tool that keeps its thread, as a run that computes does, until it is let go.
#[derive(Clone, Default)]
struct Busy {
    has_begun: Arc<Notify>,
    let_go: Arc<OnceLock<()>>,
}

#[async_trait]
impl Tools for Busy {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![ToolContract::new("work", Effect::Read)]
    }

    async fn invoke(&self, _: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        self.has_begun.notify_one();
        self.let_go.wait();
        Ok(value!({}))
    }
}

/// The test's runtime has one thread, so a run that was driven there would stop everything.
#[tokio::test]
async fn a_run_that_keeps_its_thread_stops_no_reply() {
    let busy = Busy::default();
    let engine = Engine::new().with_tools(busy.clone());
    let api = serve(server(engine), &[("busy", BUSY), ("ping", PING)]).await;
    let run = api.send("POST /hooks/busy", value!({}), 202).await["run_id"].clone();
    let path = format!("/api/runs/{}", run.as_str().unwrap());
    busy.has_begun.notified().await;

    assert_eq!(api.get("/health").await["status"], "ok");
    api.send("POST /hooks/ping", value!({}), 202).await;
    api.send(&format!("POST {path}/cancel"), Value::Null, 200).await;
    busy.let_go.set(()).unwrap();
    api.until(&path, |run| run["status"] == "cancelled").await;
}

#[tokio::test]
async fn a_delivery_is_refused_while_the_most_runs_are_at_work() {
    let busy = Busy::default();
    let flows = Flows::new(Engine::new().with_tools(busy.clone()), MemoryStore::new());
    let api = serve(Server::new(flows.with_max_runs(1)), &[("busy", BUSY)]).await;
    api.send("POST /hooks/busy", value!({}), 202).await;
    let refusal = api.send("POST /hooks/busy", value!({}), 429).await;
    busy.let_go.set(()).unwrap();
    assert_eq!(refusal["error"]["code"], "busy");
}

/// What the server sends until it closes the connection.
async fn reply_to(api: &Client, request: &str) -> String {
    let address = api.url.strip_prefix("http://").unwrap();
    let mut stream = tokio::net::TcpStream::connect(address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

#[tokio::test]
async fn half_a_request_is_timed_out() {
    let server = server(Engine::new()).with_request_timeout(Duration::from_millis(500));
    let api = serve(server, &[("ping", PING)]).await;
    for head in ["", "POST /hooks/ping HTTP/1.1\r\nhost: a"] {
        assert_eq!(reply_to(&api, head).await, "");
    }
    for path in ["/hooks/ping", "/api/runs", "/api/mcp"] {
        let headers = "host: a\r\nauthorization: Bearer ada\r\ncontent-length: 9";
        let reply = reply_to(&api, &format!("POST {path} HTTP/1.1\r\n{headers}\r\n\r\n{{")).await;
        assert!(reply.starts_with("HTTP/1.1 408"), "{path}: {reply}");
    }
}

#[tokio::test]
async fn a_stream_that_takes_several_batches_has_each_event_once_and_then_the_status() {
    let flow = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook}}
  - {id: again, kind: loop, config: {max_passes: 3000, on_limit: done}}
  - {id: step, kind: transform, config: {value: {}}}
edges: [{from: hook, to: again}, {from: again, from_port: body, to: step}, {from: step, to: again}]";
    let api = serve(server(Engine::new()), &[("long", flow)]).await;
    let run = api.send("POST /hooks/long", value!({}), 202).await["run_id"].clone();
    api.until("/api/runs", |all| all["runs"][0]["status"] == "completed").await;
    let text = api
        .events(&format!("/api/runs/{}/events", run.as_str().unwrap()), "0", "event: status")
        .await;
    assert_eq!(text.matches("event: pass_started").count(), 3000);
    assert!(text.ends_with("{\"status\":\"completed\"}\n\n"));
}

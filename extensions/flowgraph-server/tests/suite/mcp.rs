//! Who may call the belt, and what a cancel stops.

use crate::client::mount;
use flowgraph::capability::{CallContext, Effect, ToolCall, ToolContract, Tools, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, Level};
use flowgraph_server::{Access, McpServer, Server};
use flowgraph_store::MemoryStore;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::sync::{mpsc, oneshot};

pub(crate) fn hello() -> Value {
    let client = value!({"name": "test", "version": "1"});
    let params =
        value!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    value!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params})
}

#[tokio::test]
async fn only_local_and_named_origins_may_call() {
    let server = Server::new(Flows::new(Engine::new(), MemoryStore::new()))
        .with_token("ada", Access::person("ada"))
        .with_allowed_origin("https://App.example/");
    let client = mount(server, &[]).await;
    for (origin, status) in [
        (None, 200),
        (Some("http://localhost:6274"), 200),
        (Some("http://127.0.0.1:8080"), 200),
        (Some("http://[::1]"), 200),
        (Some("https://app.example"), 200),
        (Some("http://app.example"), 403),
        (Some("https://app.example:8443"), 403),
        (Some("http://localhost.stranger.example"), 403),
        (Some("null"), 403),
        (Some(""), 403),
    ] {
        let mut request = client
            .request("POST /api/mcp")
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        if let Some(origin) = origin {
            // As a page that has rebound its name would send it.
            let host = origin.split_once("://").map_or("a", |(_, host)| host);
            request = request.header("origin", origin).header("host", host);
        }
        let response = request.body(hello().to_string()).send().await.unwrap();
        assert_eq!(response.status(), status, "{origin:?}");
    }
}

/// A read that never ends. For each call it hands out a receiver, which closes when that is dropped.
struct Stuck(mpsc::UnboundedSender<oneshot::Receiver<()>>);

#[async_trait]
impl Tools for Stuck {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![ToolContract::new("look", Effect::Read)]
    }

    async fn invoke(&self, _: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        let (_running, dropped) = oneshot::channel();
        self.0.send(dropped).unwrap();
        std::future::pending().await
    }
}

async fn send(pipe: &mut BufReader<DuplexStream>, message: Value) {
    pipe.write_all(format!("{message}\n").as_bytes()).await.unwrap();
}

#[tokio::test]
async fn a_cancelled_test_run_stops_its_call() {
    let (sender, mut calls) = mpsc::unbounded_channel();
    let flows = Flows::new(Engine::new().with_tools(Stuck(sender)), MemoryStore::new());
    let (pipe, other_end) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(other_end);
    tokio::spawn(McpServer::new(Belt::new(&flows, "bot", Level::Read)).serve(input, output));
    let mut pipe = BufReader::new(pipe);
    send(&mut pipe, hello()).await;
    pipe.read_line(&mut String::new()).await.unwrap();
    send(&mut pipe, value!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;

    let graph = value!({
        "nodes": [{"id": "a", "kind": "trigger"}, {"id": "b", "kind": "tool_call", "config": {"tool": "look"}}],
        "edges": [{"from": "a", "to": "b"}],
    });
    let params = value!({"name": "test_run_flow", "arguments": {"graph": graph}});
    send(&mut pipe, value!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": params}))
        .await;
    let dropped = calls.recv().await.unwrap();
    let params = value!({"requestId": 2});
    send(
        &mut pipe,
        value!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
    )
    .await;
    // By itself, a test run gives up after 45 seconds.
    let waited = tokio::time::timeout(std::time::Duration::from_secs(40), dropped).await;
    assert!(waited.is_ok());
}

#[tokio::test]
async fn a_call_that_is_put_wrongly_is_told_the_right_way() {
    let flows = Flows::new(Engine::new(), MemoryStore::new());
    let (pipe, other_end) = tokio::io::duplex(1 << 16);
    let (input, output) = tokio::io::split(other_end);
    tokio::spawn(McpServer::new(Belt::new(&flows, "bot", Level::Read)).serve(input, output));
    let mut pipe = BufReader::new(pipe);
    send(&mut pipe, hello()).await;
    pipe.read_line(&mut String::new()).await.unwrap();
    send(&mut pipe, value!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;

    let mut call = async |name: &str, arguments: Value| {
        let params = value!({"name": name, "arguments": arguments});
        send(
            &mut pipe,
            value!({"jsonrpc": "2.0", "id": name, "method": "tools/call", "params": params}),
        )
        .await;
        let mut line = String::new();
        pipe.read_line(&mut line).await.unwrap();
        line.parse::<Value>().unwrap()
    };
    for (name, arguments, advice) in [
        ("add_node", value!({}), "it is an op, so call `edit_flow`"),
        ("switch", value!({}), "it is a node kind"),
    ] {
        let reply = call(name, arguments).await;
        assert!(reply["error"]["message"].as_str().unwrap().contains(advice), "{reply}");
    }
    let reply = call("list_flows", "{}".into()).await;
    assert!(reply["error"].to_string().contains("expected a map"), "{reply}");
    let reply = call("get_run", value!({})).await;
    assert_eq!(reply["result"]["structuredContent"]["error"]["parameters"][0]["path"], "run_id");
    let reply = call("propose_flow", value!({"graph": r#"{"nodes": []}"#})).await;
    assert!(reply["result"]["structuredContent"]["draft_id"].as_str().is_some(), "{reply}");
}

//! The MCP project's own test server. `.ci/mcp-server` installs it and sets the variables.

use crate::mcp::{CANARY, Shelf, call, watched};
use flowgraph::capability::{ArtifactRef, Effect, ToolCall, Tools};
use flowgraph::{Schema, value};
use flowgraph_connect::mcp::{HttpServer, McpClient, Server, StdioServer};
use futures::StreamExt;
use futures::future::select;
use std::sync::Arc;

async fn exercise(server: impl Into<Server>) -> McpClient {
    let shelf = Arc::new(Shelf::default());
    let builder = McpClient::builder("test", server).trust_hints(true).artifacts(shelf.clone());
    let client = builder.connect().await.unwrap();
    let tools = client.contracts();
    let contract = |name| tools.iter().find(|tool| tool.name() == name).unwrap();
    assert_eq!(contract("test__get-sum").effect(), Effect::Read);
    assert_eq!(contract("test__get-sum").input_schema().unwrap()["required"], value!(["a", "b"]));
    assert_eq!(contract("test__toggle-simulated-logging").effect(), Effect::Write);

    let echo = call(&client, "echo", value!({"message": "héllo"})).await;
    assert_eq!(echo, Ok(value!({"text": "Echo: héllo"})));
    let echo = call(&client, "echo", value!({"message": CANARY})).await.unwrap();
    assert!(!echo.to_string().contains(CANARY));
    assert_eq!(
        call(&client, "get-sum", value!({"a": "x"})).await.unwrap_err().code(),
        "tool_error"
    );

    let weather = call(&client, "get-structured-content", value!({"location": "Chicago"})).await;
    let schema = contract("test__get-structured-content").output_schema().unwrap();
    assert!(Schema::new(schema).unwrap().check(&weather.unwrap()).is_ok());

    let image = call(&client, "get-tiny-image", value!({})).await.unwrap();
    let image = ArtifactRef::from_value(&image["attachments"][0]["data"]).unwrap();
    assert_eq!(image.media_type(), "image/png");
    assert!(shelf.0.lock().unwrap()[0].starts_with(b"\x89PNG"));

    let (context, mut progress) = watched();
    let long =
        |args| client.invoke(ToolCall::new("test__trigger-long-running-operation", args), &context);
    long(value!({"duration": 0.1, "steps": 2})).await.unwrap();
    for step in [1.0, 2.0] {
        assert_eq!(
            progress.next().await.unwrap(),
            value!({"progress": step, "total": 2.0, "message": null})
        );
    }
    drop(select(long(value!({"duration": 100, "steps": 1000})), progress.next()).await);
    let sum = call(&client, "get-sum", value!({"a": 2, "b": 3})).await.unwrap();
    assert!(sum["text"].as_str().unwrap().contains("is 5"), "{sum}");
    client
}

#[tokio::test]
#[ignore = "needs the server that .ci/mcp-server installs"]
async fn over_stdio() {
    let script = std::env::var("MCP_EVERYTHING_SCRIPT").unwrap();
    let server = StdioServer::new("node").args([&script, "stdio"]).secret_env("TOKEN", CANARY);
    let variables = call(&exercise(server).await, "get-env", value!({})).await.unwrap().to_string();
    assert!(variables.contains("TOKEN") && !variables.contains(CANARY));
    assert!(!variables.contains("MCP_EVERYTHING"));
}

#[tokio::test]
#[ignore = "needs the server that .ci/mcp-server starts"]
async fn over_http() {
    exercise(HttpServer::new(std::env::var("MCP_EVERYTHING_URL").unwrap()).bearer_token(CANARY))
        .await;
}

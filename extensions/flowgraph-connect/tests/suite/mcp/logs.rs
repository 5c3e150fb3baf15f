//! What a host's subscriber gets to see.

use crate::log::Log;
use crate::mcp::servers::{Endpoint, clients};
use crate::mcp::{CANARY, call};
use flowgraph::value;
use serde_json::json;

#[tokio::test]
async fn no_log_quotes_the_server() {
    let log = Log::start();
    for client in clients().await {
        call(&client, "act", value!({"progress": [CANARY]})).await.unwrap();
    }
    let refusing = Endpoint::start(json!({})).await;
    refusing.seen.lock().unwrap().status = Some(401);
    refusing.builder().connect().await.unwrap_err();
    tracing::trace!("the host's own event");
    let text = log.text();
    assert!(text.contains("the host's own event") && !text.contains(CANARY));
}

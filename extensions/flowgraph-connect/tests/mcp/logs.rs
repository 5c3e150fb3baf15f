//! What a host's subscriber gets to see.

use crate::servers::{Endpoint, clients};
use crate::{CANARY, call};
use flowgraph::value;
use serde_json::json;

#[tokio::test]
async fn no_log_quotes_the_server() {
    let log = tempfile::NamedTempFile::new().unwrap();
    // Global, because the client's threads would not see one that is set for this thread.
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE);
    subscriber.with_writer(log.reopen().unwrap()).init();
    for client in clients().await {
        call(&client, "act", value!({"progress": [CANARY]})).await.unwrap();
    }
    let refusing = Endpoint::start(json!({})).await;
    refusing.seen.lock().unwrap().status = Some(401);
    refusing.builder().connect().await.unwrap_err();
    tracing::trace!("the host's own event");
    let text = std::fs::read_to_string(log.path()).unwrap();
    assert!(text.contains("the host's own event") && !text.contains(CANARY));
}

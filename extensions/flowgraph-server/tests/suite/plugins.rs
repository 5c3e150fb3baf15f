//! What the routes say of a host's own kinds and sources.

use crate::client::mount;
use flowgraph::capability::async_trait;
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::trigger::{Feed, TriggerSource};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;
use std::sync::Arc;
use std::time::Duration;

struct Down;

#[async_trait]
impl TriggerSource for Down {
    fn options_schema(&self) -> Value {
        value!({"type": "object"})
    }

    async fn run(&self, _: Arc<dyn Feed>) -> Result<(), Failure> {
        Err(Failure::new("down", "no broker").retry_after(Duration::from_secs(3600)))
    }
}

#[tokio::test]
async fn kinds_and_sources_are_listed_and_a_source_that_fails_is_seen() {
    let kind = PluginKind::pure("one", 1, |_: &Unused, _: Unused| Ok(1)).with_summary("Gives 1.");
    let flows = Flows::new(Engine::new().with_kind(kind).unwrap(), MemoryStore::new());
    let server = Server::new(flows.with_source("queue", Down).unwrap());
    let flow = "nodes: [{id: a, kind: trigger, config: {on: source, source: queue}}]";
    let api = mount(server.with_token("ada", Access::person("ada")), &[("f", flow)]).await;

    let contract = api.get("/api/kinds/one").await;
    assert_eq!(contract["summary"], "Gives 1.");
    assert_eq!(api.get("/api/kinds").await["kinds"].elements().last(), Some(&contract));

    let has_failed = |all: &Value| all["statuses"].elements().iter().any(|it| it["failures"] == 1);
    let all = api.until("/api/triggers", has_failed).await;
    assert_eq!(all["sources"], value!([{"name": "queue", "options_schema": {"type": "object"}}]));
    assert_eq!(all["statuses"].elements()[0]["last_failure"]["code"], "down");
    let metrics = api.get("/metrics").await;
    for line in [
        r#"flowgraph_source_up{flow="f",trigger="a"} 0"#,
        r#"flowgraph_source_failures_total{flow="f",trigger="a"} 1"#,
    ] {
        assert!(metrics.as_str().unwrap().lines().any(|own| own == line), "{metrics}");
    }
}

//! A model's text in a run's stream.

use crate::client::serve;
use flowgraph::capability::{CallContext, Model, ModelReply, ModelRequest, async_trait};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::Flows;
use flowgraph_server::{Access, Server};
use flowgraph_store::MemoryStore;
use std::sync::Arc;
use tokio::sync::Notify;

/// It begins when it is told to, and its first attempt breaks off.
struct Flaky(Arc<Notify>);

#[async_trait]
impl Model for Flaky {
    async fn complete(&self, _: ModelRequest, call: &CallContext) -> Result<ModelReply, Failure> {
        if call.attempt() == 1 {
            self.0.notified().await;
            call.stream_text("He");
            return Err(Failure::new("cut", "it broke off").retryable(true));
        }
        call.stream_thinking("Again");
        call.stream_text("Hello\n");
        Ok(ModelReply::new("Hello"))
    }
}

#[tokio::test]
async fn each_piece_names_its_attempt_and_the_stream_ends_with_the_run() {
    let flow = "
nodes:
  - {id: hook, kind: trigger, config: {on: webhook, auth: none}}
  - {id: greet, kind: agent, retry: {attempts: 2, delay: 0s}, config: {prompt: Greet}}
edges: [{from: hook, to: greet}]";
    let begin = Arc::new(Notify::new());
    let flows = Flows::new(Engine::new().with_model(Flaky(begin.clone())), MemoryStore::new());
    let api =
        serve(Server::new(flows).with_token("ada", Access::person("ada")), &[("f", flow)]).await;
    let run = api.send("POST /hooks/f", value!({}), 202).await["run_id"].clone();
    let request = api.request(&format!("GET /api/runs/{}/events", run.as_str().unwrap()));
    let stream = request.send().await.unwrap();
    begin.notify_one();

    let text = stream.text().await.unwrap();
    let data = text.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok());
    let pieces = data.filter(|it| it["node"] == "greet" && it["text"].as_str().is_some());
    let told: Value = pieces.map(|it| value!([it["event"], it["attempt"], it["text"]])).collect();
    assert_eq!(told, value!([["text", 1, "He"], ["thinking", 2, "Again"], ["text", 2, "Hello\n"]]));
    assert!(text.contains("\n\nevent: thinking\n") && text.contains(r#"{"status":"completed"}"#));
}

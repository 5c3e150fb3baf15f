//! A host adds its own parts to those of the file, as an exported service does.

use flowgraph::capability::{CallContext, Layer, Next, OutgoingCall, async_trait};
use flowgraph::kind::{PluginKind, Unused};
use flowgraph::trigger::{Feed, SourceMessage, TriggerSource, Verifier, WebhookRequest};
use flowgraph::{Failure, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Delivery, DeployOptions, Flows};
use flowgraph_store::MemoryStore;
use std::sync::Arc;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

const FLOW: &str = "
nodes:
  - {id: queue, kind: trigger, config: {on: source, source: once}}
  - {id: hook, kind: trigger, config: {on: webhook, auth: word, connection: shop}}
  - {id: twice, kind: double}
edges: [{from: queue, to: twice}, {from: hook, to: twice}]";

struct Once;

#[async_trait]
impl TriggerSource for Once {
    fn options_schema(&self) -> Value {
        value!({})
    }

    async fn run(&self, feed: Arc<dyn Feed>) -> Result<(), Failure> {
        feed.deliver(SourceMessage::new("only", 1)).await?;
        feed.stopped().await;
        Ok(())
    }
}

struct Word;

impl Verifier for Word {
    fn credential_headers(&self) -> &[&str] {
        &["x-word"]
    }

    fn verify(&self, request: &WebhookRequest<'_>, secret: &str) -> bool {
        request.header("x-word") == Some(secret)
    }
}

/// Passes on the result of each call.
struct Tap(UnboundedSender<Value>);

#[async_trait]
impl Layer for Tap {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        next.run(call, context).await.inspect(|result| self.0.send(result.clone()).unwrap())
    }
}

#[tokio::test]
async fn a_host_serves_its_kinds_sources_verifiers_and_layers_beside_the_file() {
    let setup = super::setup("connections.webhook.shop.secret = 'a-long-secret-word'");
    let (store, (tap, mut results)) = (MemoryStore::new(), unbounded_channel());
    let double = PluginKind::new("double", 1, async |_: Unused, n: i64, _| Ok(2 * n));
    let engine = Engine::new().with_kind(double).unwrap().with_layer(Tap(tap));
    let flows = Flows::new(setup.engine(engine, store.clone()).await.unwrap(), store);
    let flows = flows.with_source("once", Once).unwrap().with_verifier("word", Word).unwrap();
    let server = setup.server(flows).unwrap();
    let flows = server.flows();
    flows.person("ada").deploy("f", FLOW.parse().unwrap(), DeployOptions::new()).await.unwrap();

    tokio::join!(server.work(), async {
        assert_eq!(results.recv().await.unwrap(), 2);
        let with = |word| Delivery::new("5").header("x-word", word);
        assert_eq!(flows.deliver("f", &with("a guess")).await.unwrap_err().code(), "unauthorized");
        flows.deliver("f", &with("a-long-secret-word")).await.unwrap();
        assert_eq!(results.recv().await.unwrap(), 10);
        server.shut_down().await;
    });
}

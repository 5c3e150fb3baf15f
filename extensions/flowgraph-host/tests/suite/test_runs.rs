//! Which hosts an agent's test run reaches.

use crate::support::chain;
use flowgraph::capability::{CallContext, Http, HttpRequest, HttpResponse, async_trait};
use flowgraph::{Failure, Graph, Node, Object, Text, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{Belt, Flows, Level, SaveOptions, Source, StartOptions};
use flowgraph_store::MemoryStore;
use futures::executor::block_on;
use std::sync::Arc;

/// A client that sends nothing, and names the one host `named.example`.
#[derive(Default)]
struct Client {
    only: Option<Vec<Text>>,
}

#[async_trait]
impl Http for Client {
    async fn send(&self, request: HttpRequest, _: &CallContext) -> Result<HttpResponse, Failure> {
        let covers = |origin: &Text| request.url().starts_with(&format!("{origin}/"));
        match self.only.as_ref().is_none_or(|origins| origins.iter().any(covers)) {
            true => Ok(HttpResponse::new(200, Object::new(), "reached")),
            false => Err(Failure::new("host_not_named", "it is not named")),
        }
    }

    fn named_hosts_only(&self, origins: &[Text]) -> Option<Arc<dyn Http>> {
        let only = [origins, &["https://named.example".into()]].concat();
        Some(Arc::new(Self { only: Some(only) }))
    }
}

/// A host's own client, which knows nothing of named hosts.
struct Plain;

#[async_trait]
impl Http for Plain {
    async fn send(&self, _: HttpRequest, _: &CallContext) -> Result<HttpResponse, Failure> {
        Ok(HttpResponse::new(200, Object::new(), "reached"))
    }
}

fn getting(url: &str) -> Graph {
    chain([Node::new("get", "http_request").with_config("url", url)])
}

async fn reaches(flows: &Flows, arguments: Value) -> bool {
    let belt = Belt::new(flows, "bot", Level::Read);
    let reply = belt.call("test_run_flow", arguments, None).await.unwrap();
    assert!(
        reply["status"] == "completed" || reply["error"]["code"] == "host_not_named",
        "{reply}"
    );
    reply["status"] == "completed"
}

#[test]
fn a_graph_that_no_person_has_accepted_reaches_only_named_hosts() {
    let flows = Flows::new(Engine::new().with_http(Client::default()), MemoryStore::new());
    let graph = getting("https://other.example/");
    block_on(async {
        assert!(reaches(&flows, value!({"graph": getting("https://named.example/")})).await);
        assert!(!reaches(&flows, value!({"graph": graph})).await);
        let source = Source::Graph(graph.clone());
        let draft = flows.agent("bot").edit(&source, &[], Default::default()).await.unwrap().draft;
        assert!(!reaches(&flows, value!({"draft_id": draft.id})).await);
        let persons = flows.person("ada").test_run(&source, StartOptions::new()).await.unwrap();
        assert_eq!(persons.output()[0]["body"], "reached");

        flows.agent("bot").create(graph, SaveOptions::new().id("made")).await.unwrap();
        let parent = chain([crate::support::sub_flow("made")]);
        flows.person("ada").create(parent, SaveOptions::new().id("parent")).await.unwrap();
        for flow in ["made", "parent"] {
            assert!(!reaches(&flows, value!({"flow_id": flow})).await);
        }
        flows.person("ada").enable("parent", 1).await.unwrap();
        assert!(reaches(&flows, value!({"flow_id": "parent"})).await);
    });
}

#[test]
fn an_agents_items_do_not_choose_the_host_of_an_accepted_flow() {
    let flows = Flows::new(Engine::new().with_http(Client::default()), MemoryStore::new());
    let items = value!([{"host": "other.example", "url": "https://other.example/"}]);
    block_on(async {
        for (id, url, is_reached) in [
            ("written", "https://other.example/{{ item.host }}", true),
            ("template", "https://{{ item.host }}/", false),
            ("prefix", "https://other{{ item.host[5:] }}/", false),
            ("computed", "=item.url", false),
        ] {
            flows.person("ada").create(getting(url), SaveOptions::new().id(id)).await.unwrap();
            assert_eq!(reaches(&flows, value!({"flow_id": id, "items": items})).await, is_reached);
        }
    });
}

#[test]
fn a_client_that_cannot_keep_to_named_hosts_sends_nothing() {
    let flows = Flows::new(Engine::new().with_http(Plain), MemoryStore::new());
    assert!(!block_on(reaches(&flows, value!({"graph": getting("https://named.example/")}))));
}

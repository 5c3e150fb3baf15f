//! A finding that is new since a flow was saved blocks its next save, and never its runs.

use crate::support::{Desk, call, chain, sub_flow};
use flowgraph::capability::Answer;
use flowgraph::{Diagnostic, Graph, Node};
use flowgraph_exec::Engine;
use flowgraph_host::{Delivery, DeployOptions, Flows, SaveOptions, Source, StartOptions};
use flowgraph_store::MemoryStore;
use flowgraph_validate::{Context, Findings};
use futures::executor::block_on;

fn no_sending(context: &Context<'_>, findings: &mut Findings) {
    for node in context.graph().nodes().filter(|node| node.config()["tool"] == "send") {
        findings
            .report(Diagnostic::error("no_sending", "nothing may be sent").with_node(node.id()));
    }
}

fn hook(auth: Option<&str>, next: Node) -> Graph {
    let trigger =
        Node::new("hook", "trigger").with_config("on", "webhook").with_config("auth", auth);
    Graph::builder().node(trigger).then(next).build()
}

#[test]
fn a_new_rule_stops_no_run_and_no_restart() {
    let desk = Desk::default();
    let store = MemoryStore::new();
    let engine = Engine::new().with_tools(desk.clone());
    let before = Flows::new(engine.clone(), store.clone());
    let after = Flows::new(engine.with_rule(no_sending), store);
    let parent = hook(Some("none"), sub_flow("child"));
    let files =
        std::collections::HashMap::from([("child".to_owned(), chain([call("a", "send", "x")]))]);
    let options = DeployOptions::new().sub_flows(files);
    let source = Source::Flow("f".into());
    block_on(async {
        let deployed = before.person("ada").deploy("f", parent.clone(), options.clone()).await;
        let asked = before.agent("bot").request_run(&source, StartOptions::new()).await.unwrap();
        assert!(before.recheck().await.unwrap().is_empty());

        let ada = after.person("ada");
        let flow = ada.deploy("f", parent.clone(), options).await.unwrap();
        assert_eq!(flow, deployed.unwrap());
        ada.run(&source, StartOptions::new()).await.unwrap().await.unwrap();
        let confirmed = ada.answer(&asked.run, asked.request.id(), Answer::approve()).await;
        confirmed.unwrap().unwrap().await.unwrap();
        assert_eq!(desk.sent.lock().unwrap().len(), 2);
        assert!(after.deliver("f", &Delivery::new("{}")).await.unwrap().run.is_some());
        assert_eq!(after.dry_run(&source, StartOptions::new()).await.unwrap().writes.len(), 1);

        let found = after.recheck().await.unwrap();
        let found: Vec<_> = found.iter().map(|it| (&*it.flow, it.diagnostics[0].code())).collect();
        assert_eq!(found, [("child", "no_sending"), ("f", "invalid_sub_flow")]);
        let saved = ada.update("f", flow.version, parent, SaveOptions::new()).await;
        assert_eq!(saved.unwrap_err().code(), "invalid_graph");
        ada.rollback("f", flow.version, 1, SaveOptions::new()).await.unwrap();
        ada.run(&source, StartOptions::new()).await.unwrap().await.unwrap();
    });
}

#[test]
fn a_sub_flow_cannot_put_a_call_behind_a_webhook_that_states_no_auth() {
    let flows = Flows::new(Engine::new().with_tools(Desk::default()), MemoryStore::new());
    let ada = flows.person("ada");
    let calling = chain([call("a", "send", "x")]);
    block_on(async {
        ada.create(chain([]), SaveOptions::new().id("child")).await.unwrap();
        ada.deploy("f", hook(None, sub_flow("child")), DeployOptions::new()).await.unwrap();
        let refused = ada.update("child", 1, calling.clone(), SaveOptions::new()).await;
        assert!(refused.unwrap_err().to_string().contains("does not state `auth`"));

        let files = std::collections::HashMap::from([("child".to_owned(), calling.clone())]);
        let options = DeployOptions::new().sub_flows(files);
        let refused = ada.deploy("f", hook(None, sub_flow("child")), options.clone()).await;
        assert_eq!(refused.unwrap_err().code(), "invalid_graph");
        assert_eq!(flows.flow("child").await.unwrap().version, 1);
        ada.deploy("f", hook(Some("none"), sub_flow("child")), options).await.unwrap();
        assert_eq!(flows.flow("child").await.unwrap().graph, calling);
    });
}

#[test]
fn neither_an_agents_flow_nor_one_that_is_deployed_alongside_holds_a_sub_flow_up() {
    let flows = Flows::new(Engine::new().with_tools(Desk::default()), MemoryStore::new());
    let ada = flows.person("ada");
    let open = hook(None, sub_flow("child"));
    let stated = hook(Some("none"), sub_flow("child"));
    let files =
        std::collections::HashMap::from([("child".to_owned(), chain([call("a", "send", "x")]))]);
    let options = DeployOptions::new().sub_flows(files);
    block_on(async {
        ada.create(chain([]), SaveOptions::new().id("child")).await.unwrap();
        ada.deploy("other", open.clone(), DeployOptions::new()).await.unwrap();
        flows.agent("bot").create(open.clone(), SaveOptions::new()).await.unwrap();
        let deploy = |other: &Graph| {
            ada.deploy("f", stated.clone(), options.clone().alongside("other", other.clone()))
        };
        assert!(deploy(&open).await.unwrap_err().to_string().contains("of `other`, whose"));
        deploy(&stated).await.unwrap();
    });
}

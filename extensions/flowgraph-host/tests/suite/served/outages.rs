//! A toolkit that is down, and comes back.

use super::senders::{GITHUB, SLACK, URL, command, from_github, nothing_to_show};
use super::webhooks::SECRET;
use super::{Site, at_site};
use flowgraph::capability::{
    Answer, CallContext, Effect, Outage, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Graph, Value, value};
use flowgraph_exec::Engine;
use flowgraph_host::{
    Delivery, DeployOptions, EventOptions, Flows, SaveOptions, Source, StartOptions,
};
use flowgraph_store::EntryStore;
use std::sync::{Arc, Mutex};

/// Has the tool `shop__find`, with the last of these effects. With none it is down.
#[derive(Clone, Default)]
struct Shop(Arc<Mutex<Vec<Effect>>>, Search);

#[derive(Clone, Copy, Default, PartialEq)]
enum Search {
    #[default]
    Brief,
    Endless,
}

impl Shop {
    fn list(&self, effect: Effect) {
        self.0.lock().unwrap().push(effect);
    }

    fn served_at(&self, site: &Site) -> Flows {
        let engine = Engine::new().with_clock(site.dial.clone()).with_tools(self.clone());
        let engine = engine.with_http(site.outbox.clone());
        let (flows, tasks) = (Flows::new(engine, site.store.clone()), site.tasks.clone());
        let flows = flows.with_webhook_secret("hook", SECRET);
        flows.with_spawner(move |run| tasks.lock().unwrap().push(run))
    }
}

#[async_trait]
impl Tools for Shop {
    fn contracts(&self) -> Vec<ToolContract> {
        let tool = |effect: &Effect| ToolContract::new("shop__find", *effect).with_toolkit("shop");
        self.0.lock().unwrap().last().map(tool).into_iter().collect()
    }

    fn revision(&self) -> Option<u64> {
        Some(self.0.lock().unwrap().len() as u64)
    }

    fn outages(&self) -> Vec<Outage> {
        let outage = || Outage::new("shop", Failure::new("down", "the shop is closed"));
        self.contracts().is_empty().then(outage).into_iter().collect()
    }

    async fn look_for(&self, _: &str) {
        if self.1 == Search::Endless {
            std::future::pending().await
        }
    }

    async fn invoke(&self, _: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        Ok("found".into())
    }
}

fn finding(trigger: &str) -> Graph {
    let nodes = format!(
        "{{id: a, kind: trigger, config: {{{trigger}}}}},
         {{id: b, kind: tool_call, config: {{tool: shop__find}}}}"
    );
    format!("{{nodes: [{nodes}], edges: [{{from: a, to: b}}]}}").parse().unwrap()
}

#[test]
fn a_flow_is_deployed_while_its_toolkit_is_down_and_runs_when_it_is_back() {
    at_site(async |site| {
        let shop = Shop::default();
        let (flows, graph) = (shop.served_at(&site), finding("on: webhook, auth: none"));
        let ada = flows.person("ada");
        ada.deploy("f", graph.clone(), DeployOptions::new()).await.unwrap();
        let unsaved = ada.create(graph, SaveOptions::new().id("g")).await.unwrap_err();
        assert!(unsaved.to_string().contains("the shop is closed"), "{unsaved}");
        let error = ada.run(&Source::Flow("f".into()), StartOptions::new()).await.err().unwrap();
        assert_eq!(error.code(), "toolkit_unavailable");
        assert!(error.to_string().contains("the shop is closed"), "{error}");
        let refusal = flows.deliver("f", &Delivery::new("{}")).await.unwrap_err();
        assert_eq!(refusal.code(), "unavailable");

        shop.list(Effect::Read);
        flows.deliver("f", &Delivery::new("{}")).await.unwrap();
        assert_eq!(site.results("f").await, ["found"]);
    });
}

#[test]
fn an_event_waits_for_the_toolkit_and_holds_up_no_other() {
    at_site(async |site| {
        let shop = Shop::default();
        let flows = shop.served_at(&site).with_max_runs(1);
        let ada = flows.person("ada");
        ada.deploy("f", finding("on: event, event: paid"), DeployOptions::new()).await.unwrap();
        site.deploy("plain", "on: event, event: sent", &[]).await;
        for name in ["paid", "paid", "sent", "sent"] {
            let emitted = ada.emit(name, "x".into(), EventOptions::new()).await.unwrap();
            assert!(emitted.refused.is_empty());
        }
        let settle = async || {
            for _ in 0..3 {
                site.drive().await;
                flows.tick().await.unwrap();
            }
        };
        settle().await;
        assert_eq!(site.results("plain").await, ["x", "x"]);
        assert!(site.results("f").await.is_empty());

        shop.list(Effect::Read);
        settle().await;
        assert_eq!(site.results("f").await, ["found", "found"]);
    });
}

#[test]
fn the_next_run_asks_before_a_tool_that_has_become_a_write() {
    at_site(async |site| {
        let shop = Shop::default();
        shop.list(Effect::Read);
        let (flows, options) = (shop.served_at(&site), DeployOptions::new().require_approval(true));
        flows.person("ada").deploy("f", finding("on: webhook, auth: none"), options).await.unwrap();
        flows.deliver("f", &Delivery::new("{}")).await.unwrap();
        assert_eq!(site.results("f").await, ["found"]);
        shop.list(Effect::Write);
        let run = flows.deliver("f", &Delivery::new("{}")).await.unwrap().run.unwrap();
        site.drive().await;

        // The run that waits keeps the contract that it began with.
        shop.list(Effect::Read);
        let open = flows.requests(Some(&run)).await.unwrap();
        flows.person("ada").answer(&run, open[0].request.id(), Answer::approve()).await.unwrap();
        assert_eq!(site.results("f").await, ["found", "found"]);
    });
}

/// Calls the shop, and ends with this node.
async fn deploy_shopping(flows: &Flows, id: &str, trigger: &str, last: &str) {
    let graph = format!(
        "{{nodes: [{{id: a, kind: trigger, config: {{{trigger}}}}},
                   {{id: b, kind: tool_call, config: {{tool: shop__find}}}}, {{id: c, {last}}}],
          edges: [{{from: a, to: b}}, {{from: b, to: c}}]}}"
    );
    let graph: Graph = graph.parse().unwrap();
    flows.person("ada").deploy(id, graph, DeployOptions::new()).await.unwrap();
}

#[test]
fn a_delivery_of_github_outlasts_an_outage_and_a_restart_and_runs_once() {
    at_site(async |site| {
        let shop = Shop::default();
        let flows = shop.served_at(&site);
        let echo = r#"kind: transform,
            config: {value: '=[nodes.a.item.n, run.request.headers["x-github-event"]]'}"#;
        deploy_shopping(&flows, "f", &format!("{GITHUB}, schema: {{required: [n]}}"), echo).await;
        let body = r#"{"n": 89490200001234567891}"#;
        let push = from_github("push", body).header("X-GitHub-Delivery", "1");
        let run = flows.deliver("f", &push).await.unwrap().run.unwrap();
        site.pass("1s");
        assert_eq!(flows.deliver("f", &push).await.unwrap().run.unwrap(), run);
        let unfit = flows.deliver("f", &from_github("push", "{}")).await.unwrap_err();
        assert_eq!(unfit.code(), "invalid_input");
        flows.tick().await.unwrap();
        assert!(site.results("f").await.is_empty());

        site.pass("48h");
        shop.list(Effect::Read);
        let (one, other) = (shop.served_at(&site), shop.served_at(&site));
        futures::try_join!(one.tick(), other.tick()).unwrap();
        let number = body.parse::<Value>().unwrap()["n"].clone();
        assert_eq!(site.results("f").await, [value!([number, "push"])]);
        assert!(flows.history(&run).await.is_ok());
        assert!(site.store.entries("delivery/", "", 1).await.unwrap().is_empty());
    });
}

#[test]
fn slack_is_answered_while_a_toolkit_starts_and_the_command_gets_its_answer_later() {
    at_site(async |site| {
        let shop = Shop::default();
        let reply = "kind: respond, config: {body: =item}";
        deploy_shopping(&shop.served_at(&site), "f", SLACK, reply).await;
        let flows = Shop(shop.0.clone(), Search::Endless).served_at(&site);
        assert_eq!(flows.deliver("f", &command(&site)).await.unwrap().response, nothing_to_show());
        flows.tick().await.unwrap();

        shop.list(Effect::Read);
        flows.tick().await.unwrap();
        site.drive().await;
        assert_eq!(site.outbox.take(), [value!([URL, {"text": "found"}])]);
    });
}

#[test]
fn a_stored_delivery_whose_flow_is_disabled_becomes_a_failed_run() {
    at_site(async |site| {
        let flows = Shop::default().served_at(&site);
        deploy_shopping(&flows, "f", GITHUB, "kind: transform").await;
        let run = flows.deliver("f", &from_github("push", "{}")).await.unwrap().run.unwrap();
        let version = flows.flow("f").await.unwrap().version;
        flows.person("ada").disable("f", version).await.unwrap();
        flows.tick().await.unwrap();
        site.drive().await;
        let outcome = flows.outcome(&run).await.unwrap();
        assert!(outcome.error().unwrap().message().contains("its flow was disabled"));
        assert!(site.store.entries("delivery/", "", 1).await.unwrap().is_empty());
    });
}

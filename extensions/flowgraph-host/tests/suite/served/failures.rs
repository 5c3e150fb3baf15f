//! The trigger `on: failure`.

use super::watched_store::{WatchedStore, at_each_call};
use super::{Site, at_site};
use flowgraph::{Graph, Scope, Text, Value, value};
use flowgraph_host::{Delivery, DeployOptions, Source, StartOptions};
use flowgraph_store::RunFilter;

const FAILS: &str = "kind: transform, config: {value: '=error(\"boom\")'}";
const PARKS: &str = "kind: transform, on_error: park, config: {value: '=error(\"boom\")'}";

async fn start(site: &Site, flow: &str) -> Text {
    site.pass("1s");
    let run = site.ada().run(&Source::Flow(flow.into()), StartOptions::new()).await.unwrap();
    site.drive().await;
    run.run_id().into()
}

async fn told(site: &Site, flow: &str) -> Vec<Value> {
    site.settle().await;
    site.results(flow).await
}

#[test]
fn each_failure_and_each_park_is_told_once_to_those_that_ask_for_it() {
    at_site(async |site| {
        site.deploy("fails", "", &[FAILS]).await;
        site.deploy("parks", "", &[PARKS]).await;
        start(&site, "fails").await;
        site.pass("1s");
        site.deploy("all", "on: failure", &[]).await;
        site.deploy("by-type", "on: failure, when: [parked]", &[]).await;
        site.deploy("by-flow", "on: failure, flows: [fails]", &[]).await;
        assert!(told(&site, "all").await.is_empty(), "it was not enabled then");

        let failed = start(&site, "fails").await;
        let [failure] = &told(&site, "all").await[..] else { panic!("not one alert") };
        let history = site.flows().history(&failed).await.unwrap();
        let error = history.outcome().error().unwrap();
        let expected = value!({
            "type": "failed", "run_id": failed, "flow": "fails",
            "flow_version": site.flows().flow("fails").await.unwrap().version, "node": "n1",
            "error": {"code": error.code(), "message": error.message()}, "request_id": Value::Null,
            "at": site.flows().now().to_string(),
        });
        assert_eq!(*failure, expected);

        let parked = start(&site, "parks").await;
        let [park] = &told(&site, "by-type").await[..] else { panic!("not one alert") };
        let open = site.flows().requests(Some(&parked)).await.unwrap();
        assert!(park["type"] == "parked" && park["request_id"] == open[0].request.id());
        assert_eq!(park["error"], failure["error"]);

        site.ada().resume(&failed).await.unwrap();
        assert_eq!(told(&site, "by-flow").await.len(), 2, "it has failed again");
        assert_eq!(told(&site, "all").await.len(), 3);
    });
}

#[test]
fn alerts_that_go_wrong_set_off_neither_themselves_nor_each_other() {
    at_site(async |site| {
        site.deploy("one", "on: failure", &[FAILS]).await;
        site.deploy("other", "on: failure", &[PARKS]).await;
        let both = format!(
            "{{nodes: [{{id: a, kind: trigger, config: {{on: webhook}}}},
                       {{id: b, kind: trigger, config: {{on: failure, control: {{debounce: 0s}}}}}},
                       {{id: c, {FAILS}}}],
              edges: [{{from: a, to: c}}, {{from: b, to: c}}]}}"
        );
        site.ada().deploy("both", both.parse().unwrap(), DeployOptions::new()).await.unwrap();
        site.flows().deliver("both", &Delivery::new("{}")).await.unwrap();
        assert_eq!(told(&site, "one").await, ["failed"]);
        start(&site, "one").await;
        assert_eq!(told(&site, "one").await, ["failed", "failed"]);
        assert_eq!(told(&site, "other").await, ["waiting"]);
        assert_eq!(told(&site, "both").await, ["failed", "failed"]);
    });
}

#[test]
fn a_failure_is_told_only_in_its_own_scope() {
    at_site(async |site| {
        let view = |name: &str| site.flows().scoped(&name.parse::<Scope>().unwrap()).unwrap();
        let alert: Graph =
            "nodes: [{id: a, kind: trigger, config: {on: failure}}]".parse().unwrap();
        for flows in [site.flows(), view("north"), view("south")] {
            flows.person("ada").deploy("alert", alert.clone(), DeployOptions::new()).await.unwrap();
        }
        let fails = format!(
            "{{nodes: [{{id: a, kind: trigger}}, {{id: b, {FAILS}}}], edges: [{{from: a, to: b}}]}}"
        );
        let ada = view("north").person("ada");
        ada.run(&Source::Graph(fails.parse().unwrap()), StartOptions::new()).await.unwrap();
        site.drive().await;
        site.flows().with_scopes(Some).tick().await.unwrap();
        for (flows, alerts) in [(site.flows(), 0), (view("north"), 1), (view("south"), 0)] {
            assert_eq!(
                flows.runs(&RunFilter::new().with_flow("alert")).await.unwrap().len(),
                alerts
            );
        }
    });
}

#[test]
fn a_run_with_no_input_and_the_dry_run_get_a_sample() {
    at_site(async |site| {
        let line = "kind: transform, config: {value: '{{ item.type }} {{ item.request_id }}'}";
        site.deploy("f", "on: failure, when: [parked]", &[line]).await;
        start(&site, "f").await;
        assert_eq!(site.results("f").await, ["parked save~retry1"]);
        let page =
            "kind: http_request, config: {method: POST, url: 'https://a.example', body: =item}";
        site.deploy("f", "on: failure", &[page]).await;
        let dry =
            site.flows().dry_run(&Source::Flow("f".into()), StartOptions::new()).await.unwrap();
        assert!(value!(dry)["writes"].to_string().contains("sample-flow"), "{dry:?}");
    });
}

#[test]
fn wherever_a_process_loses_its_store_a_failure_is_told_once() {
    at_each_call(async |site, call| {
        site.deploy("plain", "on: failure", &[]).await;
        site.deploy("queued", "on: failure, control: {key: =item.flow, one_at_a_time: true}", &[])
            .await;
        site.deploy("fails", "", &[FAILS]).await;
        start(&site, "fails").await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        drop(store.flows(&site).tick().await);
        site.pass("1m");
        for flow in ["plain", "queued"] {
            let [alert] = &told(&site, flow).await[..] else { panic!("{flow}, at call {call}") };
            assert_eq!(alert["node"], "n1", "{flow}, at call {call}");
        }
        store.watch().calls.len() > call
    });
}

#[test]
fn an_incident_outlasts_an_edit_of_the_alert_and_a_retention() {
    at_site(async |site| {
        site.deploy("alert", "on: failure", &[]).await;
        site.deploy("fails", "", &[FAILS]).await;
        for _ in 0..1100 {
            start(&site, "fails").await;
        }
        site.pass("2h");
        site.deploy("alert", "on: failure, when: [failed]", &[]).await;
        let flows = site.flows().with_retention(std::time::Duration::from_secs(3600));
        flows.tick().await.unwrap();
        let count = async |flow| {
            flows.runs(&RunFilter::new().with_flow(flow).with_limit(2000)).await.unwrap().len()
        };
        assert_eq!((count("alert").await, count("fails").await), (1100, 0));
    });
}

#[test]
fn incidents_whose_key_is_null_are_throttled_together() {
    at_site(async |site| {
        let trigger = "on: failure, control: {key: =item.request_id, throttle: {runs: 1, per: 1h}}";
        site.deploy("alert", trigger, &[]).await;
        site.deploy("fails", "", &[FAILS]).await;
        start(&site, "fails").await;
        start(&site, "fails").await;
        assert_eq!(told(&site, "alert").await.len(), 1);
        site.pass("1h");
        assert_eq!(told(&site, "alert").await.len(), 2);
    });
}

#[test]
fn a_run_that_cannot_be_resumed_is_told_once_from_the_second_try_on() {
    at_site(async |site| {
        site.deploy("alert", "on: failure", &[]).await;
        let get = "kind: http_request, config: {url: 'https://a.example'}";
        site.deploy("naps", "", &["kind: wait, config: {for: 1h}", get]).await;
        let run = start(&site, "naps").await;
        let engine = flowgraph_exec::Engine::new().with_clock(site.dial.clone());
        let without_http = flowgraph_host::Flows::new(engine, site.store.clone());
        let tasks = site.tasks.clone();
        let without_http = without_http.with_spawner(move |run| tasks.lock().unwrap().push(run));
        for (pause, alerts) in [("1h", 0), ("31s", 1), ("61s", 1), ("121s", 1)] {
            site.pass(pause);
            without_http.tick().await.unwrap();
            assert_eq!(site.results("alert").await.len(), alerts, "after {pause}");
        }
        let alert = &site.results("alert").await[0];
        assert_eq!(
            value!([alert["type"], alert["run_id"], alert["error"]["code"]]),
            value!(["stuck", run, "missing_capability"])
        );
    });
}

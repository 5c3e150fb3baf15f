//! Runs that go one at a time, are debounced or are throttled. Each call has a process of its own.

use super::watched_store::{WatchedStore, at_each_call};
use super::{Site, at_site};
use flowgraph::capability::Answer;
use flowgraph::{Text, value};
use flowgraph_host::{Delivered, Delivery, EventOptions, Source};
use flowgraph_store::{EntryStore, Retention, RunFilter};

const NUMBER: &str = "kind: transform, config: {value: =trigger.n}";
const ASK: &str = "kind: approval, config: {message: '{{ item.n }}'}";

async fn deploy(site: &Site, rules: &str, nodes: &[&str]) {
    let trigger = format!("on: webhook, auth: none, control: {{key: =item.key, {rules}}}");
    site.deploy("f", &trigger, nodes).await;
}

fn delivery(key: &str, n: u64) -> Delivery {
    Delivery::new(value!({"key": key, "n": n}).to_string())
        .header("idempotency-key", &n.to_string())
}

async fn send(site: &Site, key: &str, n: u64) -> Delivered {
    site.pass("1ms");
    site.flows().deliver("f", &delivery(key, n)).await.unwrap()
}

/// The numbers of the runs that ask.
async fn asking(site: &Site) -> Vec<String> {
    site.settle().await;
    let open = site.flows().requests(None).await.unwrap();
    let mut numbers: Vec<_> = open.iter().map(|it| it.request.message().to_owned()).collect();
    numbers.sort();
    numbers
}

async fn approve(site: &Site, run: &Option<Text>) {
    let open = site.flows().requests(run.as_deref()).await.unwrap().remove(0);
    site.ada().answer(&open.run, open.request.id(), Answer::approve()).await.unwrap();
}

async fn after(site: &Site, span: &str) -> Vec<u64> {
    site.pass(span);
    site.settle().await;
    let mut all: Vec<_> = site.results("f").await.iter().map(|it| it.as_u64().unwrap()).collect();
    all.sort();
    all
}

#[test]
fn runs_with_one_key_go_in_order_however_each_ends_and_other_keys_go_beside_them() {
    at_site(async |site| {
        deploy(&site, "one_at_a_time: true", &[ASK]).await;
        let mut runs = Vec::new();
        for (n, key) in (0..).zip(["a", "a", "b", "a"]) {
            runs.push(send(&site, key, n).await.run);
        }
        let again = send(&site, "a", 1).await;
        assert_eq!((again.is_duplicate, &again.run), (true, &runs[1]));
        site.pass("72h");
        assert_eq!(asking(&site).await, ["0", "2"]);
        approve(&site, &runs[0]).await;
        assert_eq!(asking(&site).await, ["1", "2"]);
        site.ada().cancel(runs[1].as_ref().unwrap()).await.unwrap();
        site.ada().delete_runs(&[runs[1].as_ref().unwrap()]).await.unwrap();
        assert_eq!(asking(&site).await, ["2", "3"]);

        approve(&site, &runs[2]).await;
        approve(&site, &runs[3]).await;
        site.settle().await;
        site.pass("11m");
        assert_eq!(asking(&site).await.len(), 0);
        assert_eq!(site.store.entries("lane", "", 9).await.unwrap(), []);
    });
}

#[test]
fn a_burst_is_one_run_with_its_last_item() {
    at_site(async |site| {
        deploy(&site, "debounce: 10s", &[NUMBER]).await;
        let first = send(&site, "a", 1).await;
        send(&site, "b", 2).await;
        assert!(after(&site, "9s").await.is_empty());
        assert_eq!(send(&site, "a", 3).await.run, first.run);
        assert!(send(&site, "a", 1).await.is_duplicate);
        assert_eq!(after(&site, "9s").await, [2]);
        assert_eq!(after(&site, "1s").await, [2, 3]);
        assert!(site.flows().run_summary(first.run.as_ref().unwrap()).await.is_ok());

        assert_eq!(send(&site, "a", 3).await.run, first.run);
        assert_ne!(send(&site, "a", 4).await.run, first.run);
        assert_eq!(after(&site, "10s").await, [2, 3, 4]);
    });
}

#[test]
fn a_steady_stream_is_put_off_no_longer_than_the_max_delay() {
    at_site(async |site| {
        deploy(&site, "debounce: 10s, max_delay: 20s", &[NUMBER]).await;
        for n in 1..=6 {
            send(&site, "a", n).await;
            after(&site, "8s").await;
        }
        assert_eq!(after(&site, "0s").await, [3, 6]);
    });
}

#[test]
fn a_burst_goes_on_growing_while_the_run_before_it_lasts() {
    at_site(async |site| {
        deploy(&site, "debounce: 1s, one_at_a_time: true", &[ASK]).await;
        let first = send(&site, "a", 1).await;
        for n in [2, 3] {
            site.pass("1m");
            assert_eq!(asking(&site).await, ["1"]);
            send(&site, "a", n).await;
        }
        site.pass("1m");
        approve(&site, &first.run).await;
        assert_eq!(asking(&site).await, ["3"]);
    });
}

#[test]
fn a_throttle_spreads_runs_out_in_order_and_drops_none() {
    at_site(async |site| {
        deploy(&site, "throttle: {runs: 2, per: 1h}", &[NUMBER]).await;
        send(&site, "a", 1).await;
        site.pass("40m");
        for n in 2..=5 {
            send(&site, "a", n).await;
        }
        send(&site, "b", 9).await;
        assert_eq!(after(&site, "19m").await, [1, 2, 9]);
        assert_eq!(after(&site, "1m").await, [1, 2, 3, 9]);
        assert_eq!(after(&site, "40m").await, [1, 2, 3, 4, 9]);
        assert_eq!(after(&site, "20m").await, [1, 2, 3, 4, 5, 9]);
    });
}

#[test]
fn a_throttle_remembers_its_starts_while_no_run_waits() {
    at_site(async |site| {
        deploy(&site, "throttle: {runs: 1, per: 1h}, one_at_a_time: true", &[NUMBER]).await;
        send(&site, "a", 1).await;
        after(&site, "50m").await;
        send(&site, "a", 2).await;
        assert_eq!(after(&site, "9m").await, [1]);
        assert_eq!(after(&site, "1m").await, [1, 2]);
    });
}

#[test]
fn what_can_never_start_is_refused_at_once() {
    at_site(async |site| {
        let trigger =
            "on: webhook, schema: {required: [n]}, control: {key: =item.key, debounce: 1s}";
        site.deploy("f", trigger, &[]).await;
        for body in [r#"{"n": 1}"#, r#"{"key": "a"}"#] {
            let refusal = site.flows().deliver("f", &Delivery::new(body)).await.unwrap_err();
            assert_eq!(refusal.code(), "invalid_input", "{body}");
        }
        assert_eq!(site.store.entries("lane", "", 9).await.unwrap(), []);
    });
}

#[test]
fn what_waits_outlasts_a_disabling() {
    at_site(async |site| {
        deploy(&site, "debounce: 1s", &[NUMBER]).await;
        send(&site, "a", 1).await;
        let version = site.flows().flow("f").await.unwrap().version;
        let disabled = site.ada().disable("f", version).await.unwrap();
        assert!(after(&site, "48h").await.is_empty());
        site.ada().enable("f", disabled.version).await.unwrap();
        assert_eq!(after(&site, "30s").await, [1]);
    });
}

#[test]
fn events_are_controlled_too() {
    at_site(async |site| {
        site.deploy("f", "on: event, event: paid, control: {debounce: 1m}", &[NUMBER]).await;
        for n in 1..=3 {
            site.ada().emit("paid", value!({"n": n}), EventOptions::new()).await.unwrap();
        }
        assert_eq!(after(&site, "1m").await, [3]);
    });
}

#[test]
fn wherever_a_process_loses_its_store_each_delivery_runs_once_and_in_its_turn() {
    at_each_call(async |site, call| {
        deploy(&site, "one_at_a_time: true", &["kind: wait, config: {for: 1h}", NUMBER]).await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        let failing = store.flows(&site);
        for n in 1..=2 {
            if failing.deliver("f", &delivery("a", n)).await.is_err() {
                send(&site, "a", n).await;
            }
        }
        for _ in 0..2 {
            site.drive().await;
            drop(failing.tick().await);
            site.pass("2h");
        }
        for _ in 0..4 {
            site.settle().await;
            site.pass("2h");
        }
        assert_eq!(site.results("f").await, [1, 2], "at call {call}");
        let runs = site.flows().runs(&RunFilter::new()).await.unwrap();
        assert!(runs[1].updated <= runs[0].started, "at call {call}");
        store.watch().calls.len() > call
    });
}

#[test]
fn wherever_a_process_loses_its_store_a_burst_runs_once() {
    at_each_call(async |site, call| {
        deploy(&site, "debounce: 1m", &[NUMBER]).await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        let failing = store.flows(&site);
        for n in 1..=2 {
            if failing.deliver("f", &delivery("a", n)).await.is_err() {
                send(&site, "a", n).await;
            }
        }
        site.pass("1m");
        drop(failing.tick().await);
        assert_eq!(after(&site, "1m").await, [2], "at call {call}");
        store.watch().calls.len() > call
    });
}

#[test]
fn a_process_whose_clock_is_behind_does_not_jump_the_queue() {
    at_site(async |site| {
        deploy(&site, "one_at_a_time: true", &[ASK]).await;
        let first = send(&site, "a", 1).await;
        send(&site, "a", 2).await;
        let behind = site.flows().now().before(std::time::Duration::from_secs(60));
        *site.dial.0.lock().unwrap() = behind;
        send(&site, "a", 3).await;
        site.drive().await;
        approve(&site, &first.run).await;
        assert_eq!(asking(&site).await, ["2"]);
    });
}

#[test]
fn the_run_of_another_trigger_does_not_reset_a_throttle() {
    at_site(async |site| {
        let graph = format!(
            "{{nodes: [{{id: a, kind: trigger, config: {{on: webhook, control: {{throttle: {{runs: 2, per: 1h}}}}}}}},
                       {{id: b, kind: trigger, config: {{on: webhook, control: {{one_at_a_time: true}}}}}},
                       {{id: c, {NUMBER}}}],
              edges: [{{from: a, to: c}}, {{from: b, to: c}}]}}"
        );
        site.ada().deploy("f", graph.parse().unwrap(), Default::default()).await.unwrap();
        for (n, trigger) in (1..).zip(["a", "a", "b", "a"]) {
            site.flows().deliver("f", &delivery("", n).trigger(trigger)).await.unwrap();
        }
        assert_eq!(after(&site, "0s").await, [1, 2, 3]);
        assert_eq!(after(&site, "1h").await, [1, 2, 3, 4]);
    });
}

#[test]
fn a_delivery_with_no_key_is_accepted_once_it_is_in_the_queue() {
    at_each_call(async |site, call| {
        deploy(&site, "one_at_a_time: true", &[NUMBER]).await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        let sent = store.flows(&site).deliver("f", &Delivery::new(r#"{"key": 1, "n": 1}"#)).await;
        let calls = std::mem::take(&mut *store.watch()).calls;
        // The write that fails takes effect, and no one can know that.
        if calls.last().is_none_or(|(method, _)| *method != "put_entry") {
            assert_eq!(after(&site, "5s").await.len(), usize::from(sent.is_ok()), "at call {call}");
        }
        calls.len() > call
    });
}

#[test]
fn a_repeat_starts_no_run_for_as_long_as_the_first_waits_or_is_stored() {
    for rules in ["debounce: 1s", "debounce: 100h", "throttle: {runs: 1, per: 100h}"] {
        at_site(async |site| {
            deploy(&site, rules, &[NUMBER]).await;
            send(&site, "a", 1).await;
            let run = send(&site, "a", 2).await.run;
            for _ in 0..4 {
                after(&site, "72h").await;
                let again = send(&site, "a", 2).await;
                assert_eq!((again.is_duplicate, &again.run), (true, &run), "{rules}");
            }
            let ran = after(&site, "200h").await;
            assert_eq!(ran.iter().filter(|n| **n == 2).count(), 1, "{rules}");

            site.ada().delete_runs(&[run.as_ref().unwrap()]).await.unwrap();
            assert!(!send(&site, "a", 2).await.is_duplicate, "{rules}");
            assert_eq!(after(&site, "200h").await, ran, "{rules}");

            after(&site, "200h").await;
            site.flows().retain(&Retention::since(site.flows().now())).await.unwrap();
            assert_eq!(site.store.entries("lane", "", 9).await.unwrap(), [], "{rules}");
        });
    }
}

#[test]
fn a_full_backlog_refuses_what_would_add_a_run_to_it() {
    at_site(async |site| {
        deploy(&site, "debounce: 1m", &[NUMBER]).await;
        let send =
            async |key, n| site.flows().with_max_waiting(2).deliver("f", &delivery(key, n)).await;
        send("a", 1).await.unwrap();
        send("b", 2).await.unwrap();
        assert_eq!(send("c", 3).await.unwrap_err().code(), "busy");
        assert!(send("a", 1).await.unwrap().is_duplicate);
        send("a", 4).await.unwrap();
        assert_eq!(after(&site, "1m").await, [2, 4]);
        send("c", 3).await.unwrap();
        assert_eq!(after(&site, "1m").await, [2, 3, 4]);
    });
}

#[test]
fn one_process_keeps_the_bound_exactly() {
    at_site(async |site| {
        deploy(&site, "throttle: {runs: 1, per: 1h}", &[NUMBER]).await;
        let (flows, mut taken) = (site.flows().with_max_waiting(40), 0);
        for n in 0..50 {
            taken += usize::from(flows.deliver("f", &delivery("a", n)).await.is_ok());
        }
        // The first has started.
        assert_eq!(taken, 41);
    });
}

#[test]
fn a_delivery_that_can_no_longer_start_is_a_failed_run_that_alerts_and_can_be_forked() {
    const HOOK: &str = "on: webhook, auth: none, control: {key: =item.key, debounce: 1m}";
    for new_trigger in
        [None, Some("on: manual".to_owned()), Some(format!("{HOOK}, schema: {{required: [id]}}"))]
    {
        at_site(async |site| {
            site.deploy(
                "alert",
                "on: failure",
                &["kind: transform, config: {value: =item.run_id}"],
            )
            .await;
            site.deploy("f", HOOK, &[NUMBER]).await;
            let run = send(&site, "a", 7).await.run.unwrap();
            let version = site.flows().flow("f").await.unwrap().version;
            match &new_trigger {
                // The trigger is known by its id.
                Some(trigger) if trigger == "on: manual" => {
                    let graph = "nodes: [{id: other, kind: trigger}]".parse().unwrap();
                    site.ada().update("f", version, graph, Default::default()).await.unwrap();
                }
                Some(trigger) => site.deploy("f", trigger, &[NUMBER]).await,
                None => site.ada().delete("f", version).await.unwrap(),
            }
            site.pass("1m");
            site.settle().await;
            let failed = site.flows().outcome(&run).await.unwrap();
            let error = failed.error().unwrap();
            assert!(error.node() == "not_started" && error.message().contains("fork"), "{error:?}");
            assert_eq!(site.results("alert").await, [run.as_str()]);

            let mended = format!(
                "{{nodes: [{{id: n0, kind: trigger}}, {{id: n1, {NUMBER}}}], edges: [{{from: n0, to: n1}}]}}"
            );
            let fork =
                site.ada().fork(&run, &Source::Graph(mended.parse().unwrap())).await.unwrap();
            site.drive().await;
            assert_eq!(fork.await.unwrap().output(), [7]);
        });
    }
}

//! What the passes cost, and what they outlast.

use super::messenger::Chat;
use super::senders::{GITHUB, from_github};
use super::watched_store::{WatchedStore, at_each_call};
use super::webhooks::SECRET;
use super::{Site, at_site};
use flowgraph::capability::Answer;
use flowgraph_host::{Delivery, EventOptions, Source, StartOptions};
use flowgraph_store::{Commit, RunStore};
use std::time::Duration;

const ASK: &str = "kind: approval, config: {message: Ok}";
const WAIT: &str = "kind: wait, config: {event: paid}";

async fn start(site: &Site, flow: &str) {
    site.pass("1s");
    site.ada().run(&Source::Flow(flow.into()), StartOptions::new()).await.unwrap();
    site.drive().await;
}

/// What one pass asks of the store, with so many runs of each sort.
async fn idle_calls(runs: usize) -> Vec<(&'static str, usize)> {
    let (site, chat) = (Site::new(), Chat::default());
    site.deploy("asks", "on: webhook, control: {key: =item.n, one_at_a_time: true}", &[ASK]).await;
    site.deploy("waits", "", &[WAIT]).await;
    site.deploy("fails", "", &["kind: transform, config: {value: =error(1)}"]).await;
    site.deploy("alert", "on: failure", &[]).await;
    for n in 0..runs {
        for _ in 0..2 {
            site.flows().deliver("asks", &Delivery::new(format!(r#"{{"n": {n}}}"#))).await.unwrap();
        }
        start(&site, "waits").await;
        start(&site, "fails").await;
        site.ada().emit("other", n.into(), EventOptions::new()).await.unwrap();
    }
    let store = WatchedStore::of(&site);
    let flows = store.flows(&site);
    for _ in 0..5 {
        store.watch().calls.clear();
        site.pass("1s");
        flows.tick().await.unwrap();
        flows.tick_messenger(&chat).await.unwrap();
        site.drive().await;
    }
    assert_eq!(chat.posted.lock().unwrap().len(), runs);
    std::mem::take(&mut store.watch().calls)
}

#[test]
fn an_idle_pass_costs_the_same_whatever_is_parked_finished_or_kept() {
    futures::executor::block_on(async { assert_eq!(idle_calls(30).await, idle_calls(0).await) });
}

#[test]
fn a_run_that_cannot_resume_holds_up_no_other_and_is_tried_ever_less_often() {
    at_site(async |site| {
        let lease = site.store.acquire("damaged", Duration::from_secs(60)).await.unwrap();
        let mut commit = Commit::default();
        commit.records = vec![b"not a record".to_vec()];
        site.store.append(&lease, 0, commit).await.unwrap();
        drop(lease);
        site.deploy("f", "", &["kind: wait, config: {for: 2h}"]).await;
        start(&site, "f").await;
        site.pass("2h");

        let store = WatchedStore::of(&site);
        let flows = store.flows(&site).with_max_runs(1);
        for _ in 0..600 {
            flows.tick().await.unwrap();
            site.drive().await;
            site.pass("1s");
        }
        assert!(site.results("f").await[0].as_object().is_some());
        let resumes = store.watch().calls.iter().filter(|(method, _)| *method == "acquire").count();
        // One is of the healthy run. The others come after 0, 30, 90, 210 and 450 seconds.
        assert_eq!(resumes, 6);
    });
}

#[test]
fn wherever_the_store_fails_the_same_process_catches_up_within_seconds() {
    at_each_call(async |site, call| {
        site.deploy("timer", "", &["kind: wait, config: {for: 2h}", WAIT]).await;
        start(&site, "timer").await;
        site.ada().emit("paid", "x".into(), EventOptions::new()).await.unwrap();
        site.pass("2h");
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        let flows = store.flows(&site);
        for _ in 0..2 {
            drop(flows.tick().await);
            site.drive().await;
        }
        let has_failed = store.watch().calls.len() > call;
        store.watch().fails_from = None;
        for _ in 0..3 {
            site.pass("1s");
            flows.tick().await.unwrap();
            site.drive().await;
        }
        assert_eq!(site.results("timer").await, ["x"], "at call {call}");
        has_failed
    });
}

#[test]
fn an_event_that_was_stored_is_handed_out_whatever_became_of_its_sender() {
    at_each_call(async |site, call| {
        site.deploy("starts", "on: event, event: paid", &[]).await;
        site.deploy("waits", "", &[WAIT]).await;
        start(&site, "waits").await;
        site.settle().await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(call);
        drop(store.flows(&site).person("ada").emit("paid", "x".into(), EventOptions::new()).await);
        site.pass("10s");
        site.settle().await;
        let is_stored = store.watch().calls.iter().any(|(method, _)| *method == "put_entry");
        assert_eq!(site.results("starts").await.len(), usize::from(is_stored), "at call {call}");
        assert_eq!(site.results("waits").await == ["x"], is_stored, "at call {call}");
        store.watch().calls.len() > call
    });
}

#[test]
fn a_store_without_reminders_has_events_and_posts_and_refuses_control() {
    at_site(async |site| {
        let (store, chat) = (WatchedStore::of(&site), Chat::default());
        store.watch().lacks_reminders = true;
        let flows = store.flows(&site);
        flows.person("ada").emit("paid", "x".into(), EventOptions::new()).await.unwrap();
        for (flow, node) in [("asks", ASK), ("f", WAIT)] {
            site.deploy(flow, "", &[node]).await;
            start(&site, flow).await;
        }
        flows.tick_messenger(&chat).await.unwrap();
        let id = chat.posted.lock().unwrap()[0].clone();
        flows.person("ada").answer_post(&id, 1.into(), Answer::approve()).await.unwrap();
        site.drive().await;
        flows.tick().await.unwrap();
        flows.tick_messenger(&chat).await.unwrap();
        assert_eq!(site.results("f").await, ["x"]);
        assert_eq!(*chat.closed.lock().unwrap(), ["ada"]);

        site.deploy("g", "on: webhook, control: {one_at_a_time: true}", &[]).await;
        let refusal = flows.deliver("g", &Delivery::new("{}")).await.unwrap_err();
        assert_eq!(refusal.code(), "unavailable");
    });
}

#[test]
fn a_delivery_of_github_waits_for_a_store_that_is_away_and_any_other_is_refused() {
    at_site(async |site| {
        site.deploy("f", GITHUB, &[]).await;
        let store = WatchedStore::of(&site);
        store.watch().fails_from = Some(0);
        let flows = store.flows(&site).with_webhook_secret("hook", SECRET);
        let refusal = flows.deliver("f", &Delivery::new("{}")).await.unwrap_err();
        assert_eq!(refusal.code(), "unavailable");

        let push = from_github("push", "{}").header("X-GitHub-Delivery", "1");
        let back = async { store.watch().fails_from = None };
        let (delivered, ()) = futures::join!(flows.deliver("f", &push), back);
        assert!(flows.run_summary(&delivered.unwrap().run.unwrap()).await.is_ok());
    });
}

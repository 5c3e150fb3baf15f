use super::{Site, at_site};
use flowgraph_host::{Emitted, EventOptions, Source, StartOptions};

const WAIT: &str = "kind: wait, config: {event: paid}";

async fn start(site: &Site, flow: &str) {
    site.pass("1s");
    site.ada().run(&Source::Flow(flow.into()), StartOptions::new()).await.unwrap();
    site.drive().await;
}

async fn emit(site: &Site, payload: &str) -> Emitted {
    site.pass("1s");
    site.ada().emit("paid", payload.into(), EventOptions::new().key(payload)).await.unwrap()
}

#[test]
fn an_event_starts_flows_and_wakes_every_wait_once() {
    at_site(async |site| {
        site.deploy("starts", "on: event, event: paid", &[]).await;
        site.deploy("waits", "", &[WAIT]).await;
        start(&site, "waits").await;
        start(&site, "waits").await;
        let sent = emit(&site, "a").await;
        assert_eq!((sent.started.len(), sent.woken.len()), (1, 2));
        start(&site, "waits").await;
        emit(&site, "a").await;
        site.tick().await;
        assert_eq!(site.results("starts").await, ["a"]);
        assert_eq!(site.results("waits").await, ["a", "a", "waiting"]);
    });
}

#[test]
fn an_event_that_comes_first_reaches_the_runs_under_way() {
    at_site(async |site| {
        site.deploy("late", "", &["kind: wait, config: {for: 2h}", WAIT]).await;
        start(&site, "late").await;
        start(&site, "late").await;
        emit(&site, "a").await;
        site.pass("2h");
        site.tick().await;
        site.tick().await;
        assert_eq!(site.results("late").await, ["a", "a"]);
    });
}

#[test]
fn an_event_that_nothing_took_waits_a_day_for_one_run() {
    at_site(async |site| {
        site.deploy("waits", "", &[WAIT]).await;
        emit(&site, "old").await;
        site.pass("24h");
        for payload in ["a", "b"] {
            emit(&site, payload).await;
        }
        for _ in 0..3 {
            start(&site, "waits").await;
            site.tick().await;
        }
        assert_eq!(site.results("waits").await, ["a", "b", "waiting"]);
    });
}

#[test]
fn a_key_counts_once_for_a_day_whatever_is_enabled_since() {
    at_site(async |site| {
        let send = async |payload: &str| {
            site.ada().emit("paid", payload.into(), EventOptions::new().key("k")).await
        };
        send("first").await.unwrap();
        site.deploy("f", "on: event, event: paid", &[]).await;
        for payload in ["again", "second day", "third day"] {
            send(payload).await.unwrap();
            site.drive().await;
            site.pass("24h");
        }
        assert_eq!(site.results("f").await, ["second day", "third day"]);
    });
}

#[test]
fn flows_that_find_no_room_start_later() {
    at_site(async |site| {
        for flow in ["a", "b"] {
            site.deploy(flow, "on: event, event: paid", &[]).await;
        }
        let ada = site.flows().with_max_runs(1).person("ada");
        let sent = ada.emit("paid", "x".into(), EventOptions::new()).await.unwrap();
        assert_eq!((sent.started.len(), sent.deferred.len()), (1, 1));
        site.drive().await;
        site.flows().tick().await.unwrap();
        assert_eq!([site.results("a").await, site.results("b").await], [["x"], ["x"]]);
    });
}

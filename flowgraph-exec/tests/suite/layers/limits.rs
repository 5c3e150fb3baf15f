//! Limits that runs share.

use super::Twice;
use super::site::Site;
use crate::support::{graph, run};
use flowgraph::capability::{CallField, SharedLimit};
use flowgraph::value;
use flowgraph_exec::{ResumeOptions, RunOptions, Status};
use flowgraph_store::MemoryStore;
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::Arc;
use std::time::Duration;

const SEND: &str = "kind: tool_call, config: {tool: send, args: {item: =item}}";
const ASK: &str = "kind: agent, config: {prompt: =item, max_tokens: 4000}";
const TEN_SECONDS: Duration = Duration::from_secs(10);

#[test]
fn a_crash_leaves_at_most_2_of_50_writes_in_doubt_behind_a_queue_of_2() {
    let items: Vec<_> = (0..50).map(|n| format!("{n} 1")).collect();
    let items: Vec<_> = items.iter().map(String::as_str).collect();
    for seconds in [0, 1, 12, 24] {
        let (mut site, store) = (Site::default(), MemoryStore::new());
        let engine =
            site.engine().with_store(store.clone()).with_layer(SharedLimit::concurrency(2));
        let id = site.start(&engine, SEND, &items).run_id().to_owned();
        let before = site.pass(seconds).split_whitespace().count();
        site.crash();
        assert_eq!(before as u64, 2 * seconds + 2);

        let mut run = block_on(engine.resume(&id, ResumeOptions::new())).unwrap();
        let mut sent = before;
        let outcome = loop {
            match run.outcome().now_or_never() {
                Some(outcome) => break outcome,
                None => sent += site.pass(1).split_whitespace().count(),
            }
        };
        assert_eq!((outcome.waiting().len(), sent), (2, 50));
    }
}

#[test]
fn runs_share_a_limit_in_the_order_in_which_their_calls_came() {
    let mut site = Site::default();
    let engine = site.engine().with_layer(SharedLimit::concurrency(2));
    site.start(&engine, SEND, &["a 2", "b 5", "c 2"]);
    site.start(&engine, SEND, &["d 2"]);
    site.start(&engine, SEND, &["e 2", "f 2"]);
    assert_eq!(site.pass(20), "a@0 b@0 c@2 d@4 e@5 f@6");
}

#[test]
fn a_rate_holds_in_any_span_and_its_wait_is_no_part_of_the_timeout() {
    let mut site = Site::default();
    let engine = site.engine().with_layer(SharedLimit::rate(2, TEN_SECONDS));
    site.start(&engine, SEND, &["a 30"]);
    assert_eq!(site.pass(7), "a@0");
    site.start(&engine, &format!("timeout: 2s, {SEND}"), &["b 1", "c 1", "d 1", "e 1"]);
    assert_eq!(site.pass(30), "b@7 c@10 d@17 e@20");
}

#[test]
fn calls_that_gather_at_a_later_limit_keep_the_rate_in_either_order() {
    for is_rate_first in [true, false] {
        let mut site = Site::default();
        let mut limits = [SharedLimit::rate(2, TEN_SECONDS), SharedLimit::concurrency(1)];
        limits.rotate_left(usize::from(!is_rate_first));
        let engine = limits.into_iter().fold(site.engine(), |all, it| all.with_layer(it));
        for item in ["a 50", "b 0", "c 0", "d 0", "e 0"] {
            site.start(&engine, SEND, &[item]);
        }
        assert_eq!(site.pass(80), "a@0 b@50 c@50 d@60 e@60");
    }
}

#[test]
fn a_call_that_is_cancelled_gives_its_place_back() {
    let mut site = Site::default();
    let engine = site.engine().with_layer(SharedLimit::rate(2, TEN_SECONDS));
    let engine = engine.with_layer(SharedLimit::concurrency(1));
    let [at_work, half_way, first, _] =
        ["a 99", "b 1", "c 1", "d 1"].map(|item| site.start(&engine, SEND, &[item]));
    for run in [first, half_way, at_work] {
        site.pass(1);
        run.cancel();
    }
    assert_eq!(site.pass(20), "d@3");
}

#[test]
fn a_limit_counts_apart_by_scope_and_connection() {
    let mut site = Site::default();
    let limit = SharedLimit::concurrency(1).per(CallField::Scope).per(CallField::Connection);
    let engine = site.engine().with_layer(limit);
    let other = engine.scoped(&"other".parse().unwrap()).unwrap();
    let post = |config| {
        format!("kind: tool_call, config: {{tool: post, args: {{item: =item}}, {config}}}")
    };
    site.start(&engine, &post("connection: team"), &["named 5"]);
    site.start(&engine, &post(""), &["default 5"]);
    site.start(&engine, &post("connection: shop"), &["shop 5"]);
    site.start(&other, &post(""), &["other 5"]);
    site.start(&engine, SEND, &["none 5", "none 5"]);
    assert_eq!(site.pass(9), "named@0 shop@0 other@0 none@0 none@0 default@5");
}

#[test]
fn tokens_count_as_estimated_until_the_reply_reports_them() {
    let mut site = Site::default();
    let limit = SharedLimit::tokens(10_000, TEN_SECONDS).only(CallField::Connection, "lab");
    let engine = site.engine().with_layer(limit);
    site.start(&engine, ASK, &["a 10", "b 10", "c 7000", "d 10", "e 10"]);
    site.start(&engine, "kind: agent, config: {prompt: =item, model: large}", &["large 99999"]);
    site.start(&engine, SEND, &["tool 0"]);
    assert_eq!(site.pass(20), "a@0 b@0 large@0 tool@0 c@1 d@1 e@12");

    site.start(&engine, "kind: agent, config: {prompt: =item, max_tokens: 20000}", &["huge 10"]);
    assert_eq!(site.pass(20), "huge@23");
}

#[test]
fn each_pass_of_a_call_counts() {
    let mut site = Site::default();
    let engine = site.engine().with_layer(Twice).with_layer(SharedLimit::concurrency(1));
    site.start(&engine.with_layer(SharedLimit::rate(1, TEN_SECONDS)), SEND, &["a 1", "b 1"]);
    assert_eq!(site.pass(40), "a@0 b@10 a@20 b@30");
}

#[test]
fn a_limit_of_0_refuses_and_leaves_memory_alone_unless_told() {
    let engine = Site::default().engine().with_memory(MemoryStore::new());
    let closed = || SharedLimit::concurrency(0);
    let status = |limit: SharedLimit, node: &str| {
        let flow = graph(&format!("{{id: n, {node}}}"), "start n");
        let options = RunOptions::new().flow_id("f").input("a 0");
        let outcome = run(&engine.clone().with_layer(limit), &flow, options);
        assert!(outcome.error().is_none_or(|error| error.code() == "call_limit"), "{outcome:?}");
        outcome.status()
    };
    let get = "kind: memory, config: {op: get, key: k}";
    assert_eq!(status(closed(), SEND), Status::Failed);
    assert_eq!(status(closed().only(CallField::Tool, "post"), SEND), Status::Completed);
    assert_eq!(status(closed(), get), Status::Completed);
    assert_eq!(status(closed().only(CallField::Kind, "memory"), get), Status::Failed);
}

#[test]
fn keys_that_are_no_longer_used_take_no_memory() {
    let mut site = Site::default();
    let engine =
        site.engine().with_layer(SharedLimit::rate(1, TEN_SECONDS).per(CallField::Connection));
    let mut kept_after = |keys: std::ops::Range<u32>| {
        let calls = allocation_counter::measure(|| {
            for key in keys {
                let request = value!({"tool": "send", "connection": key.to_string(), "args": {"item": "a 0"}});
                let task = value!({"type": "call", "kind": "tool", "request": request});
                assert!(engine.perform(&task).now_or_never().is_some());
                site.pass(1);
            }
        });
        calls.bytes_current
    };
    kept_after(0..100);
    assert!(kept_after(100..2100) < 100_000);
}

#[test]
fn a_limit_that_comes_twice_counts_once() {
    let mut site = Site::default();
    let limit = Arc::new(SharedLimit::concurrency(1));
    let service = site.engine().with_layer(limit.clone()).with_layer(limit.clone());
    site.start(&service, SEND, &["a 2"]);
    site.start(&site.engine().within_layers_of(&service), SEND, &["b 2"]);
    site.start(&site.engine().with_layer(limit).within_layers_of(&service), SEND, &["c 2"]);
    assert_eq!(site.pass(9), "a@0 b@2 c@4");
}

#[test]
fn a_waiting_call_holds_up_only_the_rates_that_it_has_passed() {
    let mut site = Site::default();
    let engine =
        site.engine().with_layer(SharedLimit::concurrency(1).only(CallField::Tool, "post"));
    let rated = "concurrency: 3, rate: {calls: 1, per: 5s}";
    let post = "kind: tool_call, config: {tool: post, args: {item: post 0}}";
    site.start(&engine, "kind: tool_call, config: {tool: post, args: {item: =item}}", &["slow 31"]);
    let nodes = format!("{{id: held, {rated}, {post}}}, {{id: free, {rated}, {SEND}}}");
    site.start_flow(&engine, &graph(&nodes, "start held, start free"), &["a 0", "b 0", "c 0"]);
    assert_eq!(site.pass(30), "slow@0 a@0 b@5 c@10");
    assert_eq!(site.pass(20).matches("post").count(), 3);
}

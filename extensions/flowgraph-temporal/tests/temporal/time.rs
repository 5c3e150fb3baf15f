//! Real tools and Temporal's timers give what the embedded engine gives.

use crate::support::{Bench, Calls, graph};
use flowgraph::{Value, value};
use flowgraph_exec::{Engine, Outcome, RunOptions};
use flowgraph_temporal::TemporalOptions;
use std::time::Duration;

fn gist(outcome: &Outcome) -> Value {
    let all = Value::from_serde(outcome).unwrap();
    let calls = outcome.trace().calls().iter().map(|call| value!([call.node(), call.attempt()]));
    value!([all["status"], all["output"], all["nodes"], all["error"], Vec::from_iter(calls)])
}

with_server! {
    async fn waits_retries_timeouts_rates_and_deadlines() {
        let flows = [
            ("{id: a, kind: wait, config: {for: 1500ms}}", "start a", 1500),
            ("{id: a, kind: tool_call, retry: {attempts: 3, delay: 700ms, backoff: fixed}, config: {tool: pay, args: {fail: 2}}}", "start a", 1400),
            ("{id: a, kind: tool_call, retry: {attempts: 2, delay: 1ms}, config: {tool: pay, args: {fail: 5}}}", "start a", 0),
            ("{id: a, kind: tool_call, timeout: 30s, retry: {attempts: 2, delay: 1ms}, config: {tool: look, args: {hang: true}}}", "start a", 30_000),
            ("{id: a, kind: tool_call, timeout: 30s, retry: {attempts: 2}, config: {tool: pay, args: {hang: true}}}", "start a", 30_000),
            ("{id: s, kind: split_out, config: {from: '=[1, 2, 3]'}},
              {id: a, kind: tool_call, concurrency: 3, rate: {calls: 1, per: 600ms}, config: {tool: pay, args: {n: =item}}}", "start s a", 1200),
            ("{id: a, kind: approval, config: {message: Go, deadline: 1s}}, {id: b, kind: transform}", "start a.timeout b", 1000),
        ];
        let compare = async |(nodes, paths, least): (&str, &str, u64)| {
            let (bench, calls) = (Bench::new(true, TemporalOptions::new()).await, Calls::default());
            let (graph, options) = (graph(nodes, paths), RunOptions::new().trace(true).keep_waiting(true));
            let here = Engine::new().with_tools(calls.tools());
            let here = here.run(&here.compile(&graph).unwrap(), options.clone()).unwrap();
            let (here, there) = tokio::join!(here, bench.start(&graph, options));
            assert_eq!(gist(&there), gist(&here), "{nodes}");
            assert!(there.elapsed() >= Duration::from_millis(least), "{nodes}");
            for call in calls.all() {
                bench.called(&call).await;
            }
        };
        futures::future::join_all(flows.map(compare)).await;
    }
}

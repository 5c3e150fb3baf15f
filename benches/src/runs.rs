//! Runs with no store.

use crate::Workload;
use crate::flows::{add_one, branches, chain, looped, set, sleep};
use crate::host::engine;
use flowgraph::{Graph, Object, Value, value};
use flowgraph_bench_harness::{
    MANY_SLEEP_MS, ROWS_1MB, SKEW, check_rows, many, payload_row, rows, seed, timed,
};
use flowgraph_exec::RunOptions;
use std::sync::Arc;

/// Each run gets an input of its own, which nothing else holds.
fn run(
    graph: &Graph,
    input: impl Fn() -> Value + 'static,
    check: impl Fn(&[Value]) + 'static,
) -> Workload {
    let engine = engine();
    let flow = engine.compile(graph).unwrap();
    Workload::of(async move || {
        let options = RunOptions::new().input(input());
        let (outcome, sample) = timed(async { engine.run(&flow, options).unwrap().await }).await;
        assert_eq!(outcome.error(), None);
        check(outcome.output());
        sample
    })
}

fn zero() -> Value {
    seed(0).into()
}

fn counting(graph: &Graph, to: usize) -> Workload {
    run(graph, zero, move |output| assert_eq!(output, [value!({"n": to})]))
}

fn filtering(graph: &Graph, size: usize) -> Workload {
    let input =
        move || Object::new().with("rows", rows(size).into_iter().collect::<Value>()).into();
    run(graph, input, move |output| {
        check_rows(output[0]["rows"].elements().iter().map(|row| row["y"].as_u64()), size);
    })
}

pub(crate) fn workload(name: &str, size: usize) -> Option<Workload> {
    Some(match name {
        "chain" => counting(&chain((0..size).map(|_| add_one())), size),
        "chain_nojq" => counting(&chain((1..=size).map(|n| set(value!({"n": n})))), size),
        "chain_jq" => {
            let program = "=reduce (range(4) | select(. % 3 == 1)) as $step (item.n; . + $step)";
            counting(&chain((0..size).map(|_| set(value!({"n": program})))), size)
        }
        "chain_closure" => counting(&chain((0..size).map(|_| ("add_one", value!({})))), size),
        "chain_traits" => {
            counting(&chain((0..size).map(|_| ("set_n", value!({"n": "=item.n + 1"})))), size)
        }
        "loop" => counting(&looped(size, add_one(), set(value!({}))), size),
        "fanout" => {
            let graph = branches((0..size).map(|_| vec![("transform", value!({}))]));
            run(&graph, zero, move |output| assert_eq!(output, vec![zero(); size]))
        }
        "payload" => {
            let graph = chain((0..size).map(|at| set(value!({format!("f{at}"): at}))));
            let payload = || (0..ROWS_1MB).map(payload_row).collect::<Value>();
            run(
                &graph,
                move || Object::new().with("n", 0).with("data", payload()).into(),
                move |output| {
                    assert!(output[0]["data"] == payload(), "the payload has changed");
                    (0..size)
                        .for_each(|at| assert_eq!(output[0][&*format!("f{at}")], Value::from(at)));
                },
            )
        }
        "items" => {
            let steps = [
                ("split_out", value!({"from": "=item.rows"})),
                set(value!({"y": "=item.x * 2"})),
                ("filter", value!({"test": "=item.y % 3 == 0"})),
                ("aggregate", value!({"into": "rows"})),
            ];
            filtering(&chain(steps), size)
        }
        "items_batch" => {
            let programs = ["=[item.rows[] | .y = .x * 2]", "=[item.rows[] | select(.y % 3 == 0)]"];
            filtering(&chain(programs.map(|program| set(value!({"rows": program})))), size)
        }
        "agent" => {
            let config =
                value!({"prompt": size.to_string(), "tools": ["add_one"], "max_turns": size});
            run(&chain([("agent", config)]), zero, move |output| {
                assert_eq!(output, [value!({"text": size.to_string()})]);
            })
        }
        "skew" => {
            let row = |sleeps: [u64; 4]| {
                sleeps.into_iter().flat_map(|ms| [sleep(ms), add_one()]).collect()
            };
            run(&branches(SKEW.map(row)), zero, |output| {
                assert_eq!(output, vec![value!({"n": 4}); 2])
            })
        }
        "many" => {
            let (engine, steps) =
                (engine(), [add_one(), add_one(), sleep(MANY_SLEEP_MS), add_one(), add_one()]);
            let shared = Arc::new((engine.compile(&chain(steps)).unwrap(), engine));
            let one = move || {
                let shared = shared.clone();
                async move {
                    let run = shared.1.run(&shared.0, RunOptions::new().input(zero())).unwrap();
                    run.await.output()[0]["n"].as_u64().unwrap()
                }
            };
            Workload::of(async move || many(size, 4, &one).await)
        }
        _ => return None,
    })
}

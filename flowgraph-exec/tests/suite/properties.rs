use crate::generate::{World, config, flows};
use crate::support::start;
use flowgraph::{Graph, Schedule, Value};
use flowgraph_exec::{Event, Outcome, RunOptions, Status};
use futures::StreamExt;
use proptest::prelude::*;
use std::collections::HashSet;

/// Runs a flow to its end, and checks on the way that no node starts or is skipped twice in a pass.
pub(crate) fn observe(graph: &Graph, options: RunOptions, order: &[u8]) -> Outcome {
    let world = World::default();
    let options = options.items([1, 2, 3]).run_id("r").trace(true);
    let mut run = start(&world.engine(), graph, options);
    let events = run.events();
    let outcome = world.drive(&mut run, order);
    let (mut decided, mut finished) = (HashSet::new(), HashSet::new());
    for event in futures::executor::block_on(events.collect::<Vec<_>>()) {
        if let Event::NodeStarted { place, .. } | Event::NodeSkipped { place, .. } = &event {
            assert!(decided.insert(place.address().to_owned()), "{} ran twice", place.address());
        }
        if let Event::NodeFinished { place, .. } | Event::NodeSkipped { place, .. } = &event {
            assert!(finished.insert(place.address().to_owned()), "{} ended twice", place.address());
        }
    }
    assert!(matches!(outcome.status(), Status::Completed | Status::Failed));
    assert!(outcome.status() == Status::Failed || decided == finished, "a node never ended");
    outcome
}

/// All of a completed run that may not depend on timing.
pub(crate) fn results(outcome: &Outcome) -> Option<Value> {
    let json = Value::from_serde(outcome).unwrap();
    let call = |call: &Value| vec![call["key"].clone(), call["request"].clone()].into();
    let mut calls: Vec<Value> = json["calls"].elements().iter().map(call).collect();
    calls.sort();
    (outcome.status() == Status::Completed)
        .then(|| vec![json["output"].clone(), json["nodes"].clone(), calls.into()].into())
}

proptest! {
    #![proptest_config(config(400))]

    /// A run that no one watches takes shortcuts.
    #[test]
    fn watching_a_run_changes_nothing(graph in flows(), items in 1..3_u64) {
        let [plain, watched] = [false, true].map(|trace| {
            let (world, options) = (World::default(), RunOptions::new().items(0..items).run_id("r"));
            let outcome = world.drive(&mut start(&world.engine(), &graph, options.trace(trace)), &[0]);
            (outcome.output().to_vec(), outcome.error().cloned(), world.received.lock().unwrap().clone())
        });
        prop_assert_eq!(plain, watched);
    }

    #[test]
    fn runs_end_alike_under_every_schedule_and_order(
        graph in flows(),
        order in prop::collection::vec(any::<u8>(), 1..20),
        limit in 1..4_usize,
    ) {
        let expected = results(&observe(&graph, RunOptions::new(), &[0]));
        for schedule in [Schedule::Eager, Schedule::Layered, Schedule::Sequential] {
            let outcome = observe(&graph, RunOptions::new().schedule(schedule), &order);
            prop_assert_eq!(&results(&outcome), &expected, "{:?}", schedule);
        }
        let limited = observe(&graph, RunOptions::new().concurrency(limit), &order);
        prop_assert_eq!(results(&limited), expected);
    }
}

proptest! {
    #![proptest_config(config(100))]

    /// Runs of one key, and short lists to unset, each take a shortcut.
    #[test]
    fn kinds_agree_with_plain_jq(keys in prop::collection::vec(0..4_u64, 1..12)) {
        let output = |node: &str| {
            let graph = crate::support::graph(&format!("{{id: n, {node}}}"), "start n");
            let item = |key: &u64| flowgraph::value!({"k": key, "0": 0, "1": 1, "2": 2});
            let options = RunOptions::new().items(keys.iter().map(item));
            Value::from_iter(crate::support::run(&World::default().engine(), &graph, options).output())
        };
        let groups = "=items as $all | reduce $all[].k as $k ([]; if any(. == $k) then . else . + [$k] end) \
                      | map(. as $key | {$key, items: $all | map(select(.k == $key))})";
        let plain = output(&format!("kind: transform, execution: once, config: {{value: '{groups}'}}"));
        prop_assert_eq!(&output("kind: aggregate, config: {group_by: =item.k}"), &plain[0]);
        let unset = Value::from_iter(keys.iter().map(u64::to_string));
        let plain = output(&format!("kind: transform, config: {{value: '=del(.[{unset}[]])'}}"));
        let own = output(&format!("kind: transform, config: {{unset: {unset}}}"));
        prop_assert_eq!(own.to_string(), plain.to_string());
    }
}

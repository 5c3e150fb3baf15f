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

//! A seeded simulation of both drivers. Each generated flow runs once for each point at which
//! something can go wrong.

mod local;
mod outages;
mod pending;
mod site;
mod stepper;
mod undo;

use crate::generate::{World, flow_from};
use flowgraph::capability::ToolCall;
use flowgraph::{ApprovalMode, Schedule, Value};
use flowgraph_exec::{Flow, Outcome, RunOptions, Status};
use site::{Site, State, roll};
use std::sync::{Arc, Mutex};

/// Resumes a run until it has ended. It gives `None` if the run is left waiting as
/// `outcome_unknown`, which happens where the call in doubt had failed.
type Finish = fn(&Site, &Flow, &RunOptions) -> Option<Outcome>;

/// Gives the number of crash points, of those that left a run waiting, and whether an agent looped.
fn simulate(seed: u64, finish: Finish) -> (usize, usize, bool) {
    let mut dice = seed;
    let bytes: Vec<_> = (0..20 + roll(&mut dice) % 60).map(|_| roll(&mut dice) as u8).collect();
    let graph = flow_from(&bytes, if seed.is_multiple_of(2) { "ask" } else { "ask_once" });
    let flow = World::default().engine().compile(&graph).unwrap();
    let schedule = [Schedule::Eager, Schedule::Eager, Schedule::Layered, Schedule::Sequential]
        [seed as usize % 4];
    let floor = if seed.is_multiple_of(5) { ApprovalMode::Ask } else { ApprovalMode::Auto };
    let options =
        RunOptions::new().items([1, 2, 3]).run_id("r").schedule(schedule).approval_floor(floor);
    let attempt = |doomed: Vec<usize>| {
        let site = Site {
            state: Arc::new(Mutex::new(State { doomed, dice: seed, ..State::default() })),
            ..Site::default()
        };
        (finish(&site, &flow, &options), std::mem::take(&mut *site.state.lock().unwrap()))
    };
    let results = |outcome: &Outcome| {
        let nodes = Value::from_serde(outcome).unwrap()["nodes"].clone();
        (outcome.status() == Status::Completed)
            .then(|| (outcome.output().to_vec(), nodes, outcome.usage().clone()))
    };
    let (whole, undisturbed) = attempt(Vec::new());
    let (expected, mut waiting) = (results(&whole.unwrap()), 0);
    // The work grows with the square of a run's length.
    if undisturbed.points > 300 {
        return (0, 0, false);
    }
    for point in 1..=undisturbed.points {
        // Every third time, the process that takes over dies too.
        let (outcome, state) = attempt(
            [point]
                .into_iter()
                .chain((point % 3 == 0).then(|| point + 1 + roll(&mut dice) as usize % 12))
                .collect(),
        );
        let at = format!("seed {seed}, point {point}");
        assert!(!state.arrived.contains_key("repeated"), "{at}: a finished call went out again");
        assert!(
            state.arrived.values().all(|calls| calls[0].tool() != "pay" || calls.len() == 1),
            "{at}: a write went out twice"
        );
        match outcome {
            Some(outcome) => assert_eq!(results(&outcome), expected, "{at}"),
            None => waiting += 1,
        }
    }
    let later_turn = |(key, calls): (&String, &Vec<ToolCall>)| {
        calls[0].tool() == "model" && key.ends_with(".2.0")
    };
    (undisturbed.points, waiting, undisturbed.arrived.iter().any(later_turn))
}

fn points_wanted() -> usize {
    std::env::var("CRASH_POINTS").map_or(1500, |count| count.parse().unwrap())
}

fn crash_at_every_point(finish: Finish) {
    crash_at_points(points_wanted(), finish);
}

fn crash_at_points(wanted: usize, finish: Finish) {
    let (mut points, mut waiting, mut flows, mut agents) = (0, 0, 0, 0);
    for (more, left, looped) in
        (0..).map(|seed| simulate(seed, finish)).filter(|(points, ..)| *points > 0)
    {
        (points, waiting, flows) = (points + more, waiting + left, flows + 1);
        agents += usize::from(looped);
        if points >= wanted {
            break;
        }
    }
    println!("{points} crash points in {flows} flows, {agents} of them with agent loops");
    println!("{waiting} left waiting as outcome_unknown");
    assert!(waiting < points / 10 && agents > 0);
}

#[test]
fn a_local_run_survives_a_crash_at_every_point() {
    crash_at_every_point(local::finish);
}

#[test]
fn a_stepped_run_survives_a_crash_at_every_point() {
    crash_at_every_point(stepper::finish);
}

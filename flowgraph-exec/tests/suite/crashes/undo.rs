//! Flows with undo steps. Each fails in the end, and is also cancelled at each point before that.

use super::site::{Site, State, roll};
use super::{Finish, local, stepper};
use crate::generate::World;
use crate::support::graph;
use flowgraph::{ApprovalMode, Graph};
use flowgraph_exec::{Outcome, RunError, RunOptions, Status, UndoStatus};
use std::sync::{Arc, Mutex};

/// `pay` is not idempotent, and `put` is.
fn write(id: &str, tool: &str, undo: &str, more: &str) -> String {
    format!(
        "{{id: {id}, kind: tool_call, {more} config: {{tool: {tool}, args: {{n: =item}}}},
          undo: {{tool: {undo}, args: {{n: =result, item: =item}}}}}}"
    )
}

fn flows() -> Vec<Graph> {
    let stop = "{id: end, kind: stop, config: {status: failed}}";
    let (a, b) = (write("a", "pay", "pay", ""), write("b", "put", "put", ""));
    let wide = write("wide", "pay", "put", "concurrency: 3, timeout: 1h,");
    let asked = write("asked", "put", "pay", "approval: ask_once, concurrency: 2,");
    let each = "{id: each, kind: for_each, approval: ask}";
    let child = format!(
        "{{id: child, kind: sub_workflow, config: {{graph: {{nodes: [{{id: start, kind: trigger}}, {a}],
          edges: [{{from: start, to: a}}]}}}}}}"
    );
    // The last of its items fails.
    let unlucky = "{id: unlucky, kind: tool_call, config: {tool: put, args: {n: =item + 2}},
        undo: {tool: put, args: {n: =result, item: =result}}}";
    vec![
        graph(&format!("{a}, {b}, {stop}"), "start a b end"),
        graph(&format!("{wide}, {asked}, {stop}"), "start wide asked end"),
        graph(&format!("{each}, {child}, {b}, {stop}"), "start each.body child b each.done end"),
        graph(&format!("{a}, {unlucky}"), "start a unlucky"),
    ]
}

/// The key without its item, since the items of one node may be written side by side.
fn place(key: &str) -> &str {
    if key.contains("wide") || key.contains("asked") { &key[..key.len() - 2] } else { key }
}

fn check(outcome: &Outcome, state: &State, at: &str) {
    assert!(!state.arrived.contains_key("repeated"), "{at}: a finished call went out again");
    for (key, calls) in &state.arrived {
        assert!(calls[0].tool() != "pay" || calls.len() == 1, "{at}: `{key}` went out twice");
    }
    let took_effect = |key: &&String| World::result(&state.arrived[*key][0]).is_ok();
    let (undos, writes): (Vec<_>, Vec<_>) =
        state.order.iter().filter(took_effect).partition(|key| key.ends_with(".undo"));
    let undone: Vec<_> = undos.iter().map(|key| key.trim_end_matches(".undo")).collect();
    let places: Vec<_> = writes.iter().rev().map(|key| place(key)).collect();
    assert_eq!(Vec::from_iter(undone.iter().map(|key| place(key))), places, "{at}: the order");
    for (undo, write) in undos.iter().zip(&undone) {
        let (args, result) =
            (state.arrived[*undo][0].args(), World::result(&state.arrived[*write][0]));
        assert_eq!(
            (&args["n"], &args["item"]),
            (result.as_ref().unwrap(), result.as_ref().unwrap()),
            "{at}"
        );
    }
    let last_write = state.order.iter().rposition(|key| !key.ends_with(".undo"));
    assert!(
        state.order[..last_write.unwrap_or(0)].iter().all(|key| !key.ends_with(".undo")),
        "{at}"
    );
    let reported = outcome.undo().iter().map(|it| (format!("r:{}", it.address()), it.status()));
    let expected = undone.iter().map(|key| (key.to_string(), UndoStatus::Undone));
    assert_eq!(Vec::from_iter(reported), Vec::from_iter(expected), "{at}");
    let was_cancelled = state.cancelled_at.is_some() && outcome.status() == Status::Cancelled;
    let is_expected =
        |it: &RunError| ["end", "unlucky"].contains(&it.node()) || it.code() == "set_aside";
    assert!(was_cancelled || outcome.error().is_some_and(is_expected), "{at}");
}

fn undo_at_every_point(finish: Finish) {
    // A quick run tries only some of the points.
    let wanted = std::env::var("CRASH_POINTS").ok().map(|count| count.parse::<usize>().unwrap());
    let (rounds, stride) = wanted.map_or((1, 5), |wanted| (wanted / 5000 + 1, 1));
    let (mut runs, mut undos, mut cancels) = (0, 0, 0);
    for (seed, (number, graph)) in
        (0..rounds).flat_map(|_| flows().into_iter().enumerate()).enumerate()
    {
        let flow = World::default().engine().compile(&graph).unwrap();
        let mut dice = seed as u64;
        let floor = if seed % 5 == 4 { ApprovalMode::Ask } else { ApprovalMode::Auto };
        let options = RunOptions::new().items([1, 2, 3]).run_id("r").approval_floor(floor);
        let mut attempt = |doomed: Vec<usize>, cancelled_at| {
            let at =
                format!("flow {number}, seed {seed}, crashes {doomed:?}, cancel {cancelled_at:?}");
            let state = State { doomed, cancelled_at, dice: seed as u64, ..State::default() };
            let site = Site { state: Arc::new(Mutex::new(state)), ..Site::default() };
            let outcome =
                finish(&site, &flow, &options).unwrap_or_else(|| panic!("{at}: it waits"));
            let state = std::mem::take(&mut *site.state.lock().unwrap());
            check(&outcome, &state, &at);
            runs += 1;
            undos += outcome.undo().len();
            cancels += usize::from(outcome.status() == Status::Cancelled);
            state.points
        };
        for point in (1 + number..=attempt(Vec::new(), None)).step_by(stride) {
            let later = point + 1 + roll(&mut dice) as usize % 12;
            attempt([point].into_iter().chain((point % 3 == 0).then_some(later)).collect(), None);
            // A cancel alone, one that finds the run crashed, and one that a crash follows.
            let crashes = [vec![], vec![point], vec![later]];
            attempt(crashes[roll(&mut dice) as usize % 3].clone(), Some(point));
        }
    }
    println!("{runs} runs with {undos} undo calls; {cancels} were cancelled");
    assert!(undos > 3 * runs && cancels > runs / 10);
}

#[test]
fn a_local_run_undoes_each_write_once_whatever_crashes() {
    undo_at_every_point(local::finish);
}

#[test]
fn a_stepped_run_undoes_each_write_once_whatever_crashes() {
    undo_at_every_point(stepper::finish);
}

#[test]
fn so_does_a_run_that_is_set_aside_at_each_crash() {
    undo_at_every_point(local::finish_setting_aside);
}

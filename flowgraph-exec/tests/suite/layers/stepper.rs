//! The timeout of a call whose worker waits for a slot.

use crate::durable::Bench;
use crate::plugin_kinds::stored::Keeper;
use crate::support::{graph, start};
use flowgraph::Timestamp;
use flowgraph_exec::RunOptions;
use flowgraph_exec::remote::Stepper;
use futures::FutureExt;
use std::time::Duration;

#[test]
fn a_timeout_stands_during_the_wait_and_then_runs_anew() {
    let keeper = Keeper::default();
    let engine = Bench::default().engine().detached().with_executor(keeper.clone());
    let pay = "{id: pay, kind: tool_call, timeout: 1m, concurrency: 2, on_error: continue, config: {tool: pay}}";
    start(&engine, &graph(pay, "start pay"), RunOptions::new().items([1, 2])).now_or_never();
    let handover = keeper.0.lock().unwrap().take().unwrap();
    let mut stepper = Stepper::new(&handover).unwrap();
    let at = |seconds| Timestamp::default().after(Duration::from_secs(seconds));
    let aborted_at = |stepper: &mut Stepper, seconds| {
        stepper.advance(at(seconds));
        stepper.take_aborted()
    };
    stepper.advance(at(0));
    let [waits, other] = [(); 2].map(|()| stepper.next_call().unwrap().id());

    stepper.stop_timeout(waits);
    assert_eq!(aborted_at(&mut stepper, 600), [other]);
    stepper.restart_timeout(waits, at(600));
    assert!(aborted_at(&mut stepper, 659).is_empty());
    assert_eq!(aborted_at(&mut stepper, 660), [waits]);
    assert!(stepper.has_ended());
}

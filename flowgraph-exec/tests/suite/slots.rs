//! Calls that wait for a slot.

use crate::durable::Bench;
use crate::support::{graph, start};
use flowgraph::capability::{
    CallContext, Effect, Slot, SlotWait, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Value};
use flowgraph_exec::{Engine, ResumeOptions, Run, RunOptions, Status};
use futures::FutureExt;
use futures::executor::block_on;
use futures::lock::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A write with one slot.
#[derive(Clone, Default)]
struct Narrow {
    slot: Arc<Mutex<()>>,
    sent: Arc<AtomicUsize>,
    hangs: bool,
}

#[async_trait]
impl Tools for Narrow {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![ToolContract::new("send", Effect::Write)]
    }

    fn slot(&self, _: &str) -> Option<SlotWait> {
        Some(self.slot.clone().lock_owned().map(Slot::new).boxed())
    }

    async fn invoke(&self, _: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        assert!(context.slot().is_some());
        self.sent.fetch_add(1, Ordering::Relaxed);
        if self.hangs { std::future::pending().await } else { Ok(Value::Null) }
    }
}

impl Narrow {
    fn sent(&self) -> usize {
        self.sent.load(Ordering::Relaxed)
    }
}

fn poll(run: &mut Run) {
    (0..10).for_each(|_| assert!(run.outcome().now_or_never().is_none()));
}

fn three_writes(engine: &Engine) -> Run {
    let send = "{id: send, kind: tool_call, timeout: 1m, concurrency: 3, config: {tool: send}}";
    let options = RunOptions::new().run_id("r").items([1, 2, 3]);
    let mut run = start(engine, &graph(send, "start send"), options);
    poll(&mut run);
    run
}

#[test]
fn writes_that_waited_are_in_no_doubt_after_a_crash_a_cancel_or_a_suspension() {
    let ends: [fn(Run); 3] = [
        drop,
        |run| {
            run.handle().cancel();
            assert_eq!(block_on(run).status(), Status::Cancelled);
        },
        |run| {
            run.handle().suspend();
            assert_eq!(block_on(run).status(), Status::Waiting);
        },
    ];
    for end in ends {
        let (bench, tool) = (Bench::default(), Narrow::default());
        let engine = bench.engine().with_tools(tool.clone());
        let taken = tool.slot.try_lock().unwrap();
        end(three_writes(&engine));
        drop(taken);
        assert_eq!(tool.sent(), 0);

        let outcome = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
        assert_eq!((outcome.status(), tool.sent()), (Status::Completed, 3));
        assert_eq!(block_on(engine.history("r")).unwrap().outcome().status(), Status::Completed);
    }
}

#[test]
fn only_the_write_that_had_its_slot_is_in_doubt() {
    let (bench, tool) = (Bench::default(), Narrow::default());
    drop(three_writes(&bench.engine().with_tools(Narrow { hangs: true, ..tool.clone() })));
    assert_eq!(tool.sent(), 1);
    let engine = bench.engine().with_tools(tool.clone());
    let outcome = block_on(block_on(engine.resume("r", ResumeOptions::new())).unwrap());
    assert_eq!((outcome.waiting().len(), tool.sent()), (1, 3));
}

#[test]
fn a_timeout_counts_from_the_end_of_the_wait() {
    let (bench, tool) = (Bench::default(), Narrow { hangs: true, ..Narrow::default() });
    let taken = tool.slot.try_lock().unwrap();
    let send = "{id: send, kind: tool_call, timeout: 1m, config: {tool: send}}";
    let engine = bench.engine().with_tools(tool.clone());
    let mut run = start(&engine, &graph(send, "start send"), RunOptions::new());
    poll(&mut run);
    bench.pass(600);
    poll(&mut run);
    drop(taken);
    poll(&mut run);
    bench.pass(59);
    poll(&mut run);
    assert_eq!(tool.sent(), 1);
    bench.pass(1);
    assert_eq!(block_on(run).error().unwrap().code(), "timeout");
    assert!(tool.slot.try_lock().is_some());
}

#[test]
fn a_worker_can_wait_for_the_slot_before_it_performs_a_task() {
    let tool = Narrow::default();
    let worker = Engine::new().with_tools(tool.clone());
    let task = flowgraph::value!({"type": "call", "kind": "tool", "request": {"tool": "send"}});
    let slot = block_on(worker.slot_for(&task));
    assert!(worker.slot_for(&task).now_or_never().is_none());
    let result = block_on(worker.perform_with(&task, slot)).unwrap();
    assert_eq!((result, tool.sent()), (flowgraph::value!({"value": null}), 1));
    assert!(tool.slot.try_lock().is_some());
}

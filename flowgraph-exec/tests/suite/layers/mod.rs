//! Layers, and the limits that are built on them.

mod limits;
mod site;
mod stepper;

use crate::durable::Bench;
use crate::remote::Relay;
use crate::support::{graph, run, start};
use flowgraph::capability::{
    CallContext, CallKind, Effect, Layer, Next, OutgoingCall, SharedLimit, SlotWait, ToolCall,
    ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Graph, Value, object, value};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, RunOptions};
use futures::FutureExt;
use futures::executor::block_on;
use std::sync::{Arc, Mutex};

/// Adds its name to a tool's argument `n` on the way in, and to the result's on the way out.
struct Stamp(&'static str);

#[async_trait]
impl Layer for Stamp {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        let stamped =
            |it: &Value| object! {"n" => format!("{}{}", it["n"].as_str().unwrap(), self.0)};
        let request = call.request().clone().with("args", stamped(&call.request()["args"]));
        Ok(stamped(&next.run(call.with_request(request), context).await?).into())
    }
}

/// Notes the kind of each call, and answers those of HTTP, code and plugins by itself.
#[derive(Default)]
struct Witness(Mutex<Vec<&'static str>>);

#[async_trait]
impl Layer for Witness {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        self.0.lock().unwrap().push(call.kind().as_str());
        match call.kind() {
            CallKind::Http => Ok(value!({"status": 200, "headers": {}, "body": "kept"})),
            CallKind::Code | CallKind::Plugin => Ok("kept".into()),
            _ => next.run(call, context).await,
        }
    }
}

fn look() -> Graph {
    graph("{id: look, kind: tool_call, config: {tool: look, args: {n: '-'}}}", "start look")
}

#[test]
fn the_first_layer_is_the_outermost_here_and_on_a_worker() {
    let worker = Bench::default().engine().detached().with_layer(Stamp("a")).with_layer(Stamp("b"));
    let client = Bench::default().engine().detached().with_executor(Relay::new(worker.clone()));
    for engine in [worker, client] {
        let outcome = block_on(start(&engine, &look(), RunOptions::new()));
        assert_eq!(outcome.output(), [value!({"n": "-abba"})]);
    }
}

#[test]
fn a_replay_has_what_the_layers_gave() {
    let bench = Bench::default();
    block_on(start(&bench.engine().with_layer(Stamp("a")), &look(), RunOptions::new().run_id("r")));
    let history = block_on(bench.engine().with_layer(Stamp("b")).history("r")).unwrap();
    assert_eq!(history.outcome().output(), [value!({"n": "-aa"})]);
}

#[test]
fn a_layer_sees_the_calls_of_every_capability_and_can_answer_them() {
    let (bench, witness) = (Bench::default(), Arc::new(Witness::default()));
    let engine =
        bench.engine().with_memory(bench.store.clone()).with_artifacts(bench.store.clone());
    let nodes = "{id: ask, kind: agent, config: {prompt: Go, tools: [pay, look], handoff: text}},
                 {id: get, kind: memory, config: {op: get, key: k}}";
    let engine = engine.with_layer(witness.clone());
    let outcome = run(&engine, &graph(nodes, "start ask get"), RunOptions::new().flow_id("f"));
    assert!(outcome.error().is_none(), "{outcome:?}");
    assert_eq!(
        *witness.0.lock().unwrap(),
        ["model", "tool", "tool", "model", "artifact", "memory"]
    );

    let perform = |kind| block_on(engine.perform(&value!({"type": "call", "kind": kind}))).unwrap();
    assert_eq!(perform("http")["value"]["body"], "kept");
    assert_eq!(perform("code")["value"], "kept");
    assert_eq!(perform("plugin")["value"], "kept");
}

#[test]
fn only_the_real_calls_of_a_mocked_run_pass_through_layers() {
    let witness = Arc::new(Witness::default());
    let engine = Bench::default().engine().detached().with_layer(witness.clone());
    engine.dry_run(&engine.compile(&look()).unwrap(), RunOptions::new()).unwrap();
    run(&engine.clone().with_mocks(Mocks::new()), &look(), RunOptions::new());
    assert!(witness.0.lock().unwrap().is_empty());
    run(&engine.with_mocks(Mocks::new().real_tool("look")), &look(), RunOptions::new());
    assert_eq!(*witness.0.lock().unwrap(), ["tool"]);
}

#[derive(Clone, Copy, PartialEq)]
enum Panics {
    WhenAsked,
    InTheWait,
    InTheCall,
}

#[async_trait]
impl Layer for Panics {
    fn slot(&self, _: &OutgoingCall, _: &CallContext) -> Option<SlotWait> {
        assert!(*self != Self::WhenAsked, "s3cret");
        (*self == Self::InTheWait).then(|| async { panic!("s3cret") }.boxed())
    }

    async fn call(&self, _: OutgoingCall, _: &CallContext, _: Next<'_>) -> Result<Value, Failure> {
        assert!(*self != Self::InTheCall, "s3cret");
        Ok(Value::Null)
    }
}

#[test]
fn a_layer_that_panics_fails_only_its_call_and_frees_the_slots() {
    let limit = Arc::new(SharedLimit::concurrency(1));
    for layer in [Panics::WhenAsked, Panics::InTheWait, Panics::InTheCall] {
        let engine = Bench::default().engine().with_layer(limit.clone()).with_layer(layer);
        let failure = run(&engine, &look(), RunOptions::new()).error().unwrap().failure().clone();
        assert_eq!((failure.code(), failure.is_doubtful()), ("panic", layer == Panics::InTheCall));
        assert!(!format!("{failure:?}").contains("s3cret"));
    }
}

/// Makes each call twice.
struct Twice;

#[async_trait]
impl Layer for Twice {
    async fn call(
        &self,
        call: OutgoingCall,
        context: &CallContext,
        next: Next<'_>,
    ) -> Result<Value, Failure> {
        next.run(call.clone(), context).await?;
        next.run(call, context).await
    }
}

#[test]
fn a_worker_waits_for_the_slots_of_layers_whether_or_not_it_asks_first() {
    let bench = Bench::default();
    let worker: Engine = bench.engine().with_layer(SharedLimit::concurrency(1));
    let task = value!({"type": "call", "kind": "tool", "request": {"tool": "pay"}});
    let slot = block_on(worker.slot_for(&task));
    assert!(worker.slot_for(&task).now_or_never().is_none());
    assert!(worker.perform(&task).now_or_never().is_none());
    assert_eq!(bench.calls(), "");
    block_on(worker.perform_with(&task, slot)).unwrap();
    assert!(worker.perform(&task).now_or_never().is_some());
    assert_eq!(bench.calls(), "pay pay");
}

/// Has the tool `nest`, which runs a flow on this engine.
struct Nest(Engine);

#[async_trait]
impl Tools for Nest {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![ToolContract::new("nest", Effect::Read)]
    }

    fn awaits_runs(&self, _: &str) -> bool {
        true
    }

    async fn invoke(&self, _: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        Ok(start(&self.0, &look(), RunOptions::new()).await.output()[0].clone())
    }
}

#[test]
fn a_tool_that_waits_for_a_run_leaves_the_only_slot_to_that() {
    let inner = Bench::default().engine().detached().with_layer(SharedLimit::concurrency(1));
    let engine = inner.clone().with_tools(Nest(inner));
    let flow = graph("{id: n, kind: tool_call, config: {tool: nest}}", "start n");
    let mut run = start(&engine, &flow, RunOptions::new());
    let outcome = (0..10).find_map(|_| run.outcome().now_or_never());
    assert_eq!(outcome.unwrap().output(), [value!({"n": "-"})]);
}

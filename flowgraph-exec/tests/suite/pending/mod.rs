//! Tools that finish later.

mod layered;
mod mocked;
mod stepped;
mod stored;
mod unstored;

use crate::support::{graph, start};
use flowgraph::capability::{
    CallContext, Clock, Effect, Pending, ToolCall, ToolContract, Tools, async_trait,
};
use flowgraph::{Failure, Graph, Timestamp, Value};
use flowgraph_exec::{Engine, Outcome, Run, RunOptions};
use futures::FutureExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

const HOUR: Duration = Duration::from_secs(3600);
const KEY: &str = "r:job.0";

/// The write `render`, the idempotent `put` and the read `look`, each pending for an hour, and a
/// clock that a test moves.
#[derive(Clone, Default)]
struct Farm(Arc<Mutex<FarmState>>);

#[derive(Default)]
struct FarmState {
    keys: Vec<String>,
    /// Whether its tools have yet to return.
    is_held: bool,
    /// Whether the next call that returns is turned down for now.
    is_busy: bool,
    /// Whether its calls fail in doubt.
    is_cut_off: bool,
    now: Timestamp,
}

impl Farm {
    fn engine(&self) -> Engine {
        Engine::new().with_tools(self.clone()).with_clock(self.clone())
    }

    fn keys(&self) -> Vec<String> {
        self.0.lock().unwrap().keys.clone()
    }

    fn hold(&self, is_held: bool) {
        self.0.lock().unwrap().is_held = is_held;
    }

    fn pass(&self, span: Duration) {
        let mut state = self.0.lock().unwrap();
        state.now = state.now.after(span);
    }

    async fn until(&self, holds: impl Fn(&FarmState) -> bool) {
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            if holds(&self.0.lock().unwrap()) { ().into() } else { std::task::Poll::Pending }
        })
        .await
    }

    /// Drives a run until its tools have had so many calls, and holds the last.
    fn drive_into_call(&self, run: &mut Run, calls: usize) {
        self.hold(true);
        while self.keys().len() < calls {
            assert!(run.outcome().now_or_never().is_none());
        }
    }
}

#[async_trait]
impl Tools for Farm {
    fn contracts(&self) -> Vec<ToolContract> {
        vec![
            ToolContract::new("render", Effect::Write),
            ToolContract::new("put", Effect::Write).with_idempotent(true),
            ToolContract::new("look", Effect::Read),
        ]
    }

    async fn invoke(&self, _: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        self.0.lock().unwrap().keys.push(context.idempotency_key().into());
        self.until(|state| !state.is_held).await;
        if self.0.lock().unwrap().is_cut_off {
            return Err(Failure::new("reset", "the connection broke").doubtful(true));
        }
        let is_busy = std::mem::take(&mut self.0.lock().unwrap().is_busy);
        if is_busy { busy() } else { Err(Pending::within(HOUR).into()) }
    }
}

#[async_trait]
impl Clock for Farm {
    fn now(&self) -> Timestamp {
        self.0.lock().unwrap().now
    }

    async fn sleep_until(&self, time: Timestamp) {
        self.until(|state| state.now >= time).await
    }
}

/// One call of a tool, by the node `job` with these fields.
fn job(tool: &str, fields: &str) -> Graph {
    graph(&format!("{{id: job, kind: tool_call, config: {{tool: {tool}}}, {fields}}}"), "start job")
}

fn begin(engine: &Engine, graph: &Graph) -> Run {
    start(engine, graph, RunOptions::new().run_id("r").trace(true))
}

fn done() -> Result<Value, Failure> {
    Ok("done".into())
}

fn busy() -> Result<Value, Failure> {
    Err(Failure::new("busy", "no room").retryable(true))
}

fn code(outcome: &Outcome) -> &str {
    outcome.error().map_or("", |error| error.code())
}

/// The result of each attempt, or the code of its failure.
fn results(outcome: &Outcome) -> Vec<Value> {
    let result = |call: &flowgraph_exec::CallRecord| match call.result() {
        Some(Ok(value)) => value.clone(),
        Some(Err(failure)) => failure.code().into(),
        None => Value::Null,
    };
    outcome.trace().calls().iter().map(result).collect()
}

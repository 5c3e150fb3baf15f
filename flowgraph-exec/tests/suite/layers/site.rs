//! A host whose calls take time on a clock that a test turns. A run is polled only when it is woken.

use crate::support::{graph, start};
use flowgraph::capability::{
    CallContext, Clock, Effect, Model, ModelReply, ModelRequest, ToolCall, ToolContract, Tools,
    Usage, async_trait,
};
use flowgraph::{Failure, Graph, Text, Timestamp, Value};
use flowgraph_exec::{Engine, RunHandle, RunOptions};
use futures::FutureExt;
use futures::executor::LocalPool;
use futures::task::LocalSpawnExt;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::time::Duration;

/// The clock, the tools `send` and `post`, and a model. An item is `"NAME NUMBER"`: a tool takes that
/// many seconds, and the model takes one and reports that many tokens.
#[derive(Clone, Default)]
pub(super) struct World(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    now: Timestamp,
    sleepers: Vec<Waker>,
    begun: Vec<String>,
}

impl World {
    fn begin(&self, item: &str) -> u64 {
        let (name, number) = item.split_once(' ').unwrap();
        let second = self.now().as_micros() / 1_000_000;
        self.0.lock().unwrap().begun.push(format!("{name}@{second}"));
        number.parse().unwrap()
    }

    async fn sleep(&self, seconds: u64) {
        self.sleep_until(self.now().after(Duration::from_secs(seconds))).await;
    }
}

#[async_trait]
impl Clock for World {
    fn now(&self) -> Timestamp {
        self.0.lock().unwrap().now
    }

    async fn sleep_until(&self, time: Timestamp) {
        std::future::poll_fn(|context| {
            let mut state = self.0.lock().unwrap();
            state.sleepers.push(context.waker().clone());
            if state.now < time { Poll::Pending } else { Poll::Ready(()) }
        })
        .await;
    }
}

#[async_trait]
impl Tools for World {
    fn contracts(&self) -> Vec<ToolContract> {
        ["send", "post"].map(|name| ToolContract::new(name, Effect::Write)).into()
    }

    fn default_connection(&self, tool: &str) -> Option<Text> {
        (tool == "post").then(|| "team".into())
    }

    async fn invoke(&self, call: ToolCall, _: &CallContext) -> Result<Value, Failure> {
        self.sleep(self.begin(call.args()["item"].as_str().unwrap())).await;
        Ok(Value::Null)
    }
}

#[async_trait]
impl Model for World {
    fn default_model(&self) -> Option<Text> {
        Some("lab/small".into())
    }

    async fn complete(&self, ask: ModelRequest, _: &CallContext) -> Result<ModelReply, Failure> {
        let tokens = self.begin(ask.messages().last().unwrap().text());
        self.sleep(1).await;
        Ok(ModelReply::new("done").with_usage(Usage::new(1, tokens - 1)))
    }
}

#[derive(Default)]
pub(super) struct Site {
    world: World,
    pool: LocalPool,
}

impl Site {
    pub(super) fn engine(&self) -> Engine {
        let world = || self.world.clone();
        Engine::new().with_clock(world()).with_tools(world()).with_model(world())
    }

    /// Starts a run of one node, which works on all items at once.
    pub(super) fn start(&mut self, engine: &Engine, node: &str, items: &[&str]) -> RunHandle {
        self.start_flow(
            engine,
            &graph(&format!("{{id: n, concurrency: 50, {node}}}"), "start n"),
            items,
        )
    }

    pub(super) fn start_flow(
        &mut self,
        engine: &Engine,
        flow: &Graph,
        items: &[&str],
    ) -> RunHandle {
        let options = RunOptions::new().concurrency(50).items(items.iter().copied());
        let run = start(engine, flow, options);
        let handle = run.handle();
        self.pool.spawner().spawn_local(run.map(drop)).unwrap();
        self.pool.run_until_stalled();
        handle
    }

    /// Lets time pass, and tells which calls have begun when since this was last asked.
    pub(super) fn pass(&mut self, seconds: u64) -> String {
        self.pool.run_until_stalled();
        for _ in 0..seconds {
            let mut state = self.world.0.lock().unwrap();
            state.now = state.now.after(Duration::from_secs(1));
            let sleepers = std::mem::take(&mut state.sleepers);
            drop(state);
            sleepers.into_iter().for_each(Waker::wake);
            self.pool.run_until_stalled();
        }
        std::mem::take(&mut self.world.0.lock().unwrap().begun).join(" ")
    }

    /// Drops all runs where they stand.
    pub(super) fn crash(&mut self) {
        self.pool = LocalPool::new();
    }
}

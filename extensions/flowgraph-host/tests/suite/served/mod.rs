//! Triggers and messengers, on a clock that the test moves.

mod bounds;
mod control;
mod deployments;
mod events;
mod failures;
mod messenger;
mod outages;
mod passes;
mod requests;
mod retention;
mod schedules;
mod scopes;
mod senders;
mod sources;
mod verifiers;
mod watched_store;
mod webhooks;

use flowgraph::capability::{Clock, async_trait};
use flowgraph::{Graph, Timestamp, Value};
use flowgraph_exec::Engine;
use flowgraph_host::{DeployOptions, Flows, Person};
use flowgraph_store::{MemoryStore, RunFilter};
use futures::future::BoxFuture;
use std::sync::{Arc, Mutex};

#[derive(Clone)]
struct Dial(Arc<Mutex<Timestamp>>);

#[async_trait]
impl Clock for Dial {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }

    async fn sleep_until(&self, _: Timestamp) {
        std::future::pending().await
    }
}

/// A store, and the runs that wait to be driven.
struct Site {
    store: MemoryStore,
    dial: Dial,
    outbox: senders::Outbox,
    tasks: Arc<Mutex<Vec<BoxFuture<'static, ()>>>>,
}

impl Site {
    fn new() -> Self {
        let dial = Dial(Arc::new(Timestamp::parse("2027-03-14T00:00:00Z").unwrap().into()));
        Self { store: MemoryStore::new(), dial, outbox: Default::default(), tasks: Arc::default() }
    }

    /// A process that has just started.
    fn flows(&self) -> Flows {
        let engine = Engine::new().with_clock(self.dial.clone()).with_http(self.outbox.clone());
        let tasks = self.tasks.clone();
        let flows =
            Flows::new(engine, self.store.clone()).with_webhook_secret("hook", webhooks::SECRET);
        flows.with_spawner(move |run| tasks.lock().unwrap().push(run))
    }

    fn ada(&self) -> Person {
        self.flows().person("ada")
    }

    /// A trigger, and then these nodes in a row.
    async fn deploy(&self, id: &str, trigger: &str, nodes: &[&str]) {
        let all = [format!("kind: trigger, config: {{{trigger}}}")]
            .into_iter()
            .chain(nodes.iter().map(|it| it.to_string()));
        let all: Vec<_> =
            all.enumerate().map(|(at, node)| format!("{{id: n{at}, {node}}}")).collect();
        let edges: Vec<_> =
            (1..all.len()).map(|to| format!("{{from: n{}, to: n{to}}}", to - 1)).collect();
        let graph: Graph = format!("{{nodes: [{}], edges: [{}]}}", all.join(","), edges.join(","))
            .parse()
            .unwrap();
        self.ada().deploy(id, graph, DeployOptions::new()).await.unwrap();
    }

    fn pass(&self, span: &str) {
        let now = self.dial.now().after(flowgraph::parse_duration(span).unwrap());
        *self.dial.0.lock().unwrap() = now;
    }

    async fn drive(&self) {
        let tasks = std::mem::take(&mut *self.tasks.lock().unwrap());
        futures::future::join_all(tasks).await;
    }

    /// Two processes look at once.
    async fn tick(&self) {
        let (one, other) = (self.flows(), self.flows());
        futures::try_join!(one.tick(), other.tick()).unwrap();
        self.drive().await;
    }

    /// Passes and runs, until what follows from them at once has happened.
    async fn settle(&self) {
        for _ in 0..5 {
            self.tick().await;
        }
    }

    /// Of each run of a flow, oldest first: its first output, or else its status.
    async fn results(&self, flow: &str) -> Vec<Value> {
        self.drive().await;
        let (flows, mut all) = (self.flows(), Vec::new());
        for run in flows
            .runs(&RunFilter::default())
            .await
            .unwrap()
            .iter()
            .rev()
            .filter(|run| run.flow == flow)
        {
            let history = flows.history(&run.id).await.unwrap();
            all.push(
                history
                    .outcome()
                    .output()
                    .first()
                    .cloned()
                    .unwrap_or(flowgraph::value!(run.status)),
            );
        }
        all
    }
}

fn at_site(test: impl AsyncFnOnce(Site)) {
    futures::executor::block_on(test(Site::new()));
}

//! A seeded simulation. For each generated flow, the process dies before and after each journal
//! write and each effect, and the store fails before and after each write.

use crate::generate::{World, flow_from};
use flowgraph::capability::{
    Answer, CallContext, Model, ModelReply, ModelRequest, Request, RequestKind, ToolCall,
    ToolContract, Tools, async_trait,
};
use flowgraph::{ApprovalMode, Failure, Schedule, Text, Timestamp, Value};
use flowgraph_exec::{Engine, Flow, Outcome, ResumeOptions, Run, RunOptions, Status};
use flowgraph_store::{
    Commit, Inbox, Lease, MemoryStore, RunFilter, RunStore, RunSummary, Settled, StoreError,
    StoredRequest,
};
use futures::FutureExt;
use futures::executor::block_on;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

/// The store and the outside world, which outlive a process.
#[derive(Clone, Default)]
struct Site {
    store: MemoryStore,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The numbers of the points at which something goes wrong, and how many have been passed.
    doomed: Vec<usize>,
    points: usize,
    dead: bool,
    dice: u64,
    /// By key, each call that arrived.
    arrived: HashMap<String, Vec<ToolCall>>,
    /// The keys of the calls whose results are in the store.
    finished: HashSet<String>,
}

fn roll(dice: &mut u64) -> u64 {
    *dice = dice.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    *dice >> 33
}

impl Site {
    fn is_doomed(&self) -> bool {
        let mut state = self.state.lock().unwrap();
        state.points += 1;
        state.doomed.contains(&state.points)
    }

    async fn may_die(&self) {
        if self.is_doomed() {
            self.state.lock().unwrap().dead = true;
        }
        if self.state.lock().unwrap().dead {
            std::future::pending::<()>().await;
        }
    }

    fn may_fail(&self) -> Result<(), StoreError> {
        if self.is_doomed() { Err(StoreError::backend("the disk is full")) } else { Ok(()) }
    }

    async fn arrive(&self, call: ToolCall, context: &CallContext) {
        self.may_die().await;
        {
            let (mut state, key) = (self.state.lock().unwrap(), context.idempotency_key());
            let key = if state.finished.contains(key) { "repeated" } else { key };
            state.arrived.entry(key.into()).or_default().push(call);
        }
        self.dawdle().await;
        self.may_die().await;
    }

    /// Lets other work overtake.
    async fn dawdle(&self) {
        let mut turns = roll(&mut self.state.lock().unwrap().dice) % 4;
        std::future::poll_fn(|context| {
            context.waker().wake_by_ref();
            turns = turns.wrapping_sub(1);
            if turns == u64::MAX { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

#[async_trait]
impl Tools for Site {
    fn contracts(&self) -> Vec<ToolContract> {
        World::default().contracts()
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        self.arrive(call.clone(), context).await;
        World::result(&call)
    }
}

#[async_trait]
impl Model for Site {
    async fn complete(
        &self,
        request: ModelRequest,
        context: &CallContext,
    ) -> Result<ModelReply, Failure> {
        self.arrive(ToolCall::new("model", Value::Null), context).await;
        Ok(World::reply(&request))
    }
}

#[async_trait]
impl RunStore for Site {
    async fn append(&self, lease: &Lease, expected: u64, commit: Commit) -> Result<(), StoreError> {
        self.may_fail()?;
        self.may_die().await;
        let json = |bytes: &Vec<u8>| {
            str::from_utf8(bytes).unwrap().splitn(3, ' ').last().unwrap().parse::<Value>().unwrap()
        };
        let results: Vec<_> = commit
            .records
            .iter()
            .map(json)
            .filter(|record| record.get("value").is_some())
            .collect();
        self.store.append(lease, expected, commit).await?;
        self.state.lock().unwrap().finished.extend(
            results.iter().map(|result| format!("r:{}", result["address"].as_str().unwrap())),
        );
        self.dawdle().await;
        self.may_die().await;
        self.may_fail()
    }

    async fn acquire(&self, run: &str, ttl: Duration) -> Result<Lease, StoreError> {
        self.store.acquire(run, ttl).await
    }

    async fn release(&self, lease: Lease) -> Result<(), StoreError> {
        self.store.release(lease).await
    }

    async fn inbox(&self, lease: &Lease) -> Result<Inbox, StoreError> {
        self.store.inbox(lease).await
    }

    async fn load(&self, run: &str) -> Result<(RunSummary, Vec<Vec<u8>>), StoreError> {
        self.store.load(run).await
    }

    async fn settle(&self, run: &str, request: &str, answer: Value) -> Result<Settled, StoreError> {
        self.store.settle(run, request, answer).await
    }

    async fn post(&self, run: &str, letter: Value) -> Result<Option<u64>, StoreError> {
        self.store.post(run, letter).await
    }

    async fn request_cancel(&self, run: &str) -> Result<(), StoreError> {
        self.store.request_cancel(run).await
    }

    async fn runs(&self, filter: &RunFilter) -> Result<Vec<RunSummary>, StoreError> {
        self.store.runs(filter).await
    }

    async fn request(&self, run: &str, request: &str) -> Result<StoredRequest, StoreError> {
        self.store.request(run, request).await
    }

    async fn open_requests(&self, run: Option<&str>) -> Result<Vec<StoredRequest>, StoreError> {
        self.store.open_requests(run).await
    }

    async fn due(&self, now: Timestamp, limit: usize) -> Result<Vec<Text>, StoreError> {
        self.store.due(now, limit).await
    }

    async fn prune(&self, before: Timestamp) -> Result<u64, StoreError> {
        self.store.prune(before).await
    }
}

impl Site {
    /// `None` if the process died or its store failed.
    fn drive(&self, mut run: Run) -> Option<Outcome> {
        for _ in 0..1_000_000 {
            let outcome = run.outcome().now_or_never();
            if std::mem::take(&mut self.state.lock().unwrap().dead) {
                return None;
            } else if let Some(outcome) = outcome {
                return Some(outcome).filter(|outcome| {
                    outcome.error().is_none_or(|error| error.code() != "store_failed")
                });
            }
        }
        panic!("the run hangs");
    }

    /// What a person answers who can look up whether a call arrived.
    fn answer(&self, request: &Request) -> Option<Answer> {
        if request.kind() == RequestKind::Approval {
            return Some(Answer::approve());
        }
        assert_eq!(
            (request.kind(), &request.subject()["tool"]),
            (RequestKind::OutcomeUnknown, &"pay".into())
        );
        let key = format!("r:{}", request.id().split('~').next().unwrap());
        match self.state.lock().unwrap().arrived.get(&key) {
            None => Some(Answer::retry()),
            Some(calls) => World::result(&calls[0]).ok().map(Answer::value),
        }
    }

    /// Starts processes until the run has ended. `None` if it is left waiting as `outcome_unknown`,
    /// which happens where the call in doubt had failed.
    fn finish(&self, flow: &Flow, options: &RunOptions) -> Option<Outcome> {
        let engine = Engine::new()
            .with_tools(self.clone())
            .with_model(self.clone())
            .with_store(self.clone());
        loop {
            let stored = block_on(self.store.load("r")).ok().map(|(summary, _)| summary.status);
            let run = match stored {
                Some(status) if status.has_ended() => {
                    return Some(block_on(engine.history("r")).unwrap().outcome().clone());
                }
                Some(_) => block_on(engine.resume("r", ResumeOptions::new())).unwrap(),
                None => engine.run(flow, options.clone()).unwrap(),
            };
            for request in self.drive(run).iter().flat_map(Outcome::waiting) {
                block_on(engine.answer("r", request.id(), self.answer(request)?)).unwrap();
            }
        }
    }
}

/// Gives the number of crash points, of those that left a run waiting, and whether an agent looped.
fn simulate(seed: u64) -> (usize, usize, bool) {
    let mut dice = seed;
    let bytes: Vec<_> = (0..20 + roll(&mut dice) % 60).map(|_| roll(&mut dice) as u8).collect();
    let flow = World::default().engine().compile(&flow_from(&bytes)).unwrap();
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
        (site.finish(&flow, &options), std::mem::take(&mut *site.state.lock().unwrap()))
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

#[test]
fn a_run_survives_a_crash_at_every_point() {
    let wanted = std::env::var("CRASH_POINTS").map_or(1500, |count| count.parse().unwrap());
    let (mut points, mut waiting, mut flows, mut agents) = (0, 0, 0, 0);
    for (more, left, looped) in (0..).map(simulate).filter(|(points, ..)| *points > 0) {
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

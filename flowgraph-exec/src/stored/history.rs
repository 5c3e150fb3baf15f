//! What a stored run did, from a replay that calls nothing.

use super::StoredRunError;
use super::requests::{RequestRecord, Requests, add_stored_answers};
use crate::driver::tracer;
use crate::journal::{Replay, Seen};
use crate::machine::{Command, Machine};
use crate::outcome::millis;
use crate::trace::Recorder;
use crate::{CallRecord, Engine, Event, FailedItems, NodeStatus, Outcome, Place};
use flowgraph::{Array, Failure, Graph, Object, Timestamp, Value};
use serde::Serialize;
use std::collections::HashMap;
use std::time::Duration;

/// All that a stored run has done. As JSON it is its [`Outcome`] with `started`, `steps` and
/// `requests`.
#[derive(Clone, Debug, Serialize)]
pub struct History {
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(skip)]
    graph: Graph,
    #[serde(serialize_with = "as_text")]
    started: Timestamp,
    steps: Vec<Step>,
    requests: Vec<RequestRecord>,
    #[serde(skip)]
    events: Vec<Event>,
}

fn as_text<S: serde::Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(time)
}

/// One node in one pass.
#[derive(Clone, Debug, Serialize)]
pub struct Step {
    #[serde(flatten)]
    place: Place,
    status: NodeStatus,
    started_ms: u64,
    ended_ms: Option<u64>,
    input: Array,
    config: Vec<ResolvedBinding>,
    attempts: Vec<CallRecord>,
    ports: Object,
    error: Option<Failure>,
    failed_items: usize,
    /// Of a loop: how many have started.
    #[serde(skip)]
    passes: usize,
}

/// What one binding gave for one item.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ResolvedBinding {
    pub(crate) item: usize,
    pub(crate) field: String,
    pub(crate) value: Value,
}

impl ResolvedBinding {
    /// The item's position in the node's input.
    pub fn item(&self) -> usize {
        self.item
    }

    /// The field, such as `config.args.to`.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// The value. Null is a null binding.
    pub fn value(&self) -> &Value {
        &self.value
    }
}

impl Step {
    /// The node and its pass.
    pub fn place(&self) -> &Place {
        &self.place
    }

    /// How far it got.
    pub fn status(&self) -> NodeStatus {
        self.status
    }

    /// When it started, since the run did.
    pub fn started(&self) -> Duration {
        Duration::from_millis(self.started_ms)
    }

    /// When it ended, since the run started.
    pub fn ended(&self) -> Option<Duration> {
        self.ended_ms.map(Duration::from_millis)
    }

    /// Its input items.
    pub fn input(&self) -> &[Value] {
        &self.input
    }

    /// What each program and template of its config gave.
    pub fn config(&self) -> &[ResolvedBinding] {
        &self.config
    }

    /// Each attempt of its calls.
    pub fn attempts(&self) -> &[CallRecord] {
        &self.attempts
    }

    /// The items of each port that delivered.
    pub fn ports(&self) -> &Object {
        &self.ports
    }

    /// The failure with which it ended the run, or else the first that `on_error` passed on.
    pub fn error(&self) -> Option<&Failure> {
        self.error.as_ref()
    }

    /// How many of its items failed and were passed on by `on_error: route` or `continue`.
    pub fn failed_items(&self) -> usize {
        self.failed_items
    }
}

impl History {
    /// How the run stands, with its trace. One that is running or was interrupted is `waiting`.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// The graph that the run started with.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// When it started.
    pub fn started(&self) -> Timestamp {
        self.started
    }

    /// What its nodes did and what it asked, in order. As the run goes on, the list only grows.
    pub fn events(&self) -> &[Event] {
        &self.events
    }

    /// Each node of each pass and sub-flow, in starting order.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Every request that it has put to a person, with its answer, oldest first.
    pub fn requests(&self) -> &[RequestRecord] {
        &self.requests
    }
}

#[derive(Default)]
struct Steps {
    all: Vec<Step>,
    by_address: HashMap<String, usize>,
}

impl Steps {
    fn at(&mut self, address: &str) -> Option<&mut Step> {
        self.all.get_mut(*self.by_address.get(address)?)
    }

    fn observe(&mut self, event: &Event, now: u64) {
        let mut open = |place: &Place, status, input: Array, ended_ms| {
            self.by_address.insert(place.address().into(), self.all.len());
            let (place, (config, attempts, ports, error)) = (place.clone(), Default::default());
            self.all.push(Step {
                place,
                status,
                started_ms: now,
                ended_ms,
                input,
                config,
                attempts,
                ports,
                error,
                failed_items: 0,
                passes: 0,
            });
        };
        match event {
            Event::NodeStarted { place, input } => {
                open(place, NodeStatus::Waiting, input.clone(), None)
            }
            Event::NodeSkipped { place } => {
                open(place, NodeStatus::Skipped, Array::new(), Some(now))
            }
            Event::NodeFinished { place, ports, status, failed } => {
                if let Some(step) = self.at(place.address()) {
                    step.status = *status;
                    step.ended_ms = Some(now);
                    step.ports = ports.clone();
                    step.error = failed.as_ref().map(|failed| failed.first().clone());
                    step.failed_items = failed.as_ref().map_or(0, FailedItems::count);
                }
            }
            Event::PassStarted { place, .. } => {
                self.at(place.address()).into_iter().for_each(|step| step.passes += 1)
            }
            Event::NodeFailed { place, failure } => {
                self.at(place.address()).into_iter().for_each(|step| {
                    (step.status, step.ended_ms, step.error) =
                        (NodeStatus::Failed, Some(now), Some(failure.clone()));
                })
            }
            _ => {}
        }
    }
}

impl Engine {
    /// Reads what a stored run has done. It calls nothing, writes nothing and needs no lease.
    pub async fn history(&self, run: &str) -> Result<History, StoredRunError> {
        let records = self.records(run).await?;
        let (trace, mut recorder, mut steps) =
            (tracer(&records), Recorder::default(), Steps::default());
        let started = Timestamp::from_micros(records[0]["at"].as_i64().unwrap_or_default());
        let mut events = Vec::new();
        let mut requests = Requests::default();
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            let now_ms = millis(machine.now().since(started));
            requests.observe(&seen, now_ms);
            events.extend(match &seen {
                Seen::Command(Command::Notify(event)) => Some(event.clone()),
                Seen::Command(command) => command.waiting().map(Event::Waiting),
                _ => None,
            });
            if let Some(event) = trace(machine, &seen) {
                recorder.observe(&event);
                steps.observe(&event, now_ms);
            } else if let Seen::Command(Command::Resolved(address, resolved)) = seen {
                steps
                    .at(address)
                    .into_iter()
                    .for_each(|step| step.config.extend_from_slice(resolved));
            }
        };
        let mut replay = Replay::run(&records, Machine::audit, watcher)?;
        replay.end.take().into_iter().for_each(|end| replay.machine.impose(end));
        let ended = replay.machine.end().is_some();
        let outcome = Outcome::of(&replay.machine, started, replay.waiting(), Some(&recorder));
        // The journal may have been copied to another id.
        let own_id = &replay.machine.setup().run_id;
        for call in outcome.trace().calls() {
            // A key is the run, the node's address, and numbers for the item and the call.
            let address = call
                .key()
                .get(own_id.len() + 1..)
                .unwrap_or_default()
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
            let prefix = address.rfind(':').map_or("", |colon| &address[..=colon]);
            steps
                .at(&format!("{prefix}{}", call.node()))
                .into_iter()
                .for_each(|step| step.attempts.push(call.clone()));
        }
        let cut_short =
            steps.all.iter_mut().filter(|step| ended && step.status == NodeStatus::Waiting);
        cut_short.for_each(|step| {
            step.status = if step.passes > 0 { NodeStatus::Completed } else { NodeStatus::NotRun }
        });
        let mut requests = requests.finish(&records, ended.then(|| millis(outcome.elapsed())));
        if let Some(store) = &self.store {
            add_stored_answers(&mut requests, &**store, run).await?;
        }
        Ok(History {
            outcome,
            graph: replay.machine.flow().graph().clone(),
            started,
            steps: steps.all,
            requests,
            events,
        })
    }
}

//! What a stored run did, from a replay that calls nothing.

use super::Engine;
use super::requests::{RequestRecord, Requests, add_stored_answers};
use crate::error::StoredRunError;
use flowgraph::{Array, Failure, Graph, Object, Timestamp, Value};
use flowgraph_machine::machine::{Command, EventRoom, Machine, Recorder};
use flowgraph_machine::report::{
    CallRecord, Event, FailedItems, NodeStatus, Outcome, Place, ResolvedBinding, millis,
};
use flowgraph_session::journal::{Replay, Seen, Tracer};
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

    fn open(&mut self, place: &Place, status: NodeStatus, input: Array, now_ms: u64) {
        self.by_address.insert(place.address().into(), self.all.len());
        self.all.push(Step {
            place: place.clone(),
            status,
            started_ms: now_ms,
            ended_ms: (status == NodeStatus::Skipped).then_some(now_ms),
            input,
            config: Vec::new(),
            attempts: Vec::new(),
            ports: Object::new(),
            error: None,
            failed_items: 0,
            passes: 0,
        });
    }

    fn observe(&mut self, event: &Event, now_ms: u64) {
        match event {
            Event::NodeStarted { place, input, .. } => {
                self.open(place, NodeStatus::Waiting, input.clone(), now_ms);
            }
            Event::NodeSkipped { place, .. } => {
                self.open(place, NodeStatus::Skipped, Array::new(), now_ms);
            }
            Event::NodeFinished { place, ports, status, failed, .. } => {
                let Some(step) = self.at(place.address()) else { return };
                step.status = *status;
                step.ended_ms = Some(now_ms);
                step.ports = ports.clone();
                step.error = failed.as_ref().map(|failed| failed.first().clone());
                step.failed_items = failed.as_ref().map_or(0, FailedItems::count);
            }
            Event::PassStarted { place, .. } => {
                let Some(step) = self.at(place.address()) else { return };
                step.passes += 1;
            }
            Event::NodeFailed { place, failure, .. } => {
                let Some(step) = self.at(place.address()) else { return };
                step.status = NodeStatus::Failed;
                step.ended_ms = Some(now_ms);
                step.error = Some(failure.clone());
            }
            _ => {}
        }
    }

    /// A call's key is the run's id, the node's address, and numbers for the item and the call.
    fn add_attempt(&mut self, key_prefix: &str, call: &CallRecord) {
        let address = call.key().get(key_prefix.len() + 1..).unwrap_or_default();
        let prefix = address.rfind(':').map_or("", |colon| &address[..=colon]);
        if let Some(step) = self.at(&format!("{prefix}{}", call.node())) {
            step.attempts.push(call.clone());
        }
    }

    /// For a run that has ended.
    fn close_unfinished(&mut self) {
        for step in self.all.iter_mut().filter(|step| step.status == NodeStatus::Waiting) {
            step.status = if step.passes > 0 { NodeStatus::Completed } else { NodeStatus::NotRun };
        }
    }
}

impl Engine {
    /// What the bindings of a [step](History::steps) could read for its input item number `item`,
    /// for an editor to [evaluate](flowgraph_validate::Inspection::evaluate) a draft on. `step` is
    /// the step's address. It is `None` if the step did no work on such an item.
    pub async fn sample_of(
        &self,
        run: &str,
        step: &str,
        item: usize,
    ) -> Result<Option<flowgraph::Sample>, StoredRunError> {
        let (journal, _turn) = self.journal_in_turn(run).await?;
        Ok(journal.sample(step, item).await?)
    }

    /// Reads what a stored run has done. It calls nothing, writes nothing and needs no lease.
    pub async fn history(&self, run: &str) -> Result<History, StoredRunError> {
        let (journal, _turn) = self.journal_in_turn(run).await?;
        let tracer = Tracer::new(&journal);
        let mut recorder = Recorder::default();
        let mut steps = Steps::default();
        let mut events = Vec::new();
        let mut requests = Requests::default();
        let mut room = EventRoom::default();
        let watcher = &mut |machine: &Machine, seen: Seen<'_>| {
            let now_ms = millis(machine.elapsed());
            requests.observe(&seen, now_ms);
            let event = tracer.event(machine, &seen);
            let limits = &machine.flow().tables().limits;
            if room.is_full() || event.as_ref().is_some_and(|it| !room.admits(it, limits)) {
                return;
            }
            events.extend(match &seen {
                Seen::Command(Command::Notify(event)) => Some(event.clone()),
                Seen::Command(command) => command.waiting().map(Event::Waiting),
                _ => None,
            });
            if let Some(event) = event {
                recorder.observe(&event);
                steps.observe(&event, now_ms);
            } else if let Seen::Command(Command::Resolved(address, resolved)) = seen
                && let Some(step) = steps.at(address)
            {
                step.config.extend_from_slice(resolved);
            }
        };
        let mut replay = Replay::run(&journal, Machine::audit, watcher).await?;
        if let Some(end) = replay.end.take() {
            replay.machine.impose(end);
        }
        let machine = &replay.machine;
        let mut outcome = machine.outcome(replay.waiting(), Some(&recorder));
        self.capabilities.add_test_facts(&mut outcome, machine, None);
        if room.is_full() {
            let message =
                "the history is larger than the `run_size` limit, so its later steps are left out";
            outcome = outcome.with_warning("history_cut", "", message);
        }
        for call in outcome.trace().calls() {
            // The journal may have been copied to another id than `run`.
            steps.add_attempt(&machine.key_prefix(), call);
        }
        let has_ended = machine.end().is_some();
        if has_ended {
            steps.close_unfinished();
        }
        let mut requests = requests.finish(&journal, has_ended.then(|| millis(outcome.elapsed())));
        if let Some(store) = &self.store {
            add_stored_answers(&mut requests, &**store, run).await?;
        }
        Ok(History {
            outcome,
            graph: machine.flow().graph().clone(),
            started: machine.started(),
            steps: steps.all,
            requests,
            events,
        })
    }
}

//! Named events. Each is kept for a day, for the `wait` nodes that come after it.
//!
//! Who takes an event is written before the answer is given, so a crash between the two is made
//! up for, and two processes agree.

use super::start::Start;
use crate::entries::{Versioned, decode};
use crate::{Flows, FlowsError, Person, names};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Text, Timestamp, Value, value};
use flowgraph_exec::AnswerError;
use flowgraph_store::StoredRequest;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

const PREFIX: &str = "event/";
/// Marks the events whose flows found no room.
const DEFERRED: &str = "deferred/";
const KEPT: Duration = Duration::from_secs(24 * 3600);
const SWEEP_EVERY: Duration = Duration::from_secs(600);
const LONGEST_NAME: usize = 500;

/// How an event is sent.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct EventOptions {
    key: Option<Text>,
}

impl EventOptions {
    /// An event that is new.
    pub fn new() -> Self {
        Self::default()
    }

    /// Events with one name and key count once, so that sending one can be tried again.
    pub fn key(self, key: impl Into<Text>) -> Self {
        Self { key: Some(key.into()) }
    }
}

/// What has come of an event so far.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Emitted {
    /// The runs that it has started.
    pub started: Vec<Text>,
    /// The runs that it has woken.
    pub woken: Vec<Text>,
    /// The flows that it will start when fewer runs are in flight.
    pub deferred: Vec<Text>,
    /// The flows that it could not start, each with why.
    pub refused: Vec<(Text, FlowsError)>,
}

#[derive(Default, Serialize, Deserialize)]
struct Event {
    id: String,
    name: String,
    /// Whether it has yet to start flows.
    is_new: bool,
    payload: Value,
    at: Timestamp,
    /// The runs that it has started.
    started: Vec<Text>,
    /// The run, node and request of each wait that has taken it.
    takers: Vec<(Text, Text, Text)>,
}

fn prefix(name: &str) -> String {
    format!("{PREFIX}{}/", names::digest(&name.into()))
}

impl Person {
    /// Starts each enabled flow whose trigger names the event, and wakes each `wait` for it. A run
    /// that is under way gets it when it comes to wait; and if nothing has, so does one later run.
    pub async fn emit(
        &self,
        name: &str,
        payload: Value,
        options: EventOptions,
    ) -> Result<Emitted, FlowsError> {
        let (flows, limits) = (&self.flows, flowgraph::Limits::default());
        if !(1..=LONGEST_NAME).contains(&name.len()) || payload.depth() >= limits.value_depth() {
            let rule = format!(
                "An event's name must have 1 to {LONGEST_NAME} bytes, and its payload fewer than 100 levels."
            );
            return Err(FlowsError::Invalid(rule));
        }
        let key = options.key.unwrap_or_else(|| names::random(26).into());
        let (id, at) = (names::digest(&value!([name, key])), flows.now());
        let key = prefix(name) + &id;
        let known = flows.get::<Event>(&key).await?;
        if known.as_ref().is_none_or(|known| at.since(known.data.at) >= KEPT) {
            let event =
                Event { id, name: name.into(), payload, at, is_new: true, ..Event::default() };
            flows.put(&key, known.map_or(0, |known| known.version), &event).await?;
        }
        let mut emitted = flows.start_flows(&key).await?;
        if !emitted.deferred.is_empty() {
            flows.put(&format!("{DEFERRED}{key}"), 0, &key).await?;
        }
        flows.hand_out_events(Some(name)).await?;
        let takers = flows.get::<Event>(&key).await?.into_iter().flat_map(|kept| kept.data.takers);
        emitted.woken = takers.map(|(run, ..)| run).collect();
        emitted.woken.dedup();
        Ok(emitted)
    }
}

impl Flows {
    /// Starts the flows of a stored event, unless that has been done.
    async fn start_flows(&self, key: &str) -> Result<Emitted, FlowsError> {
        let mut emitted = Emitted::default();
        let Some(Versioned { version, data: mut event }) = self.get::<Event>(key).await? else {
            return Ok(emitted);
        };
        if !event.is_new {
            return Ok(Emitted { started: event.started, ..emitted });
        }
        for enabled in self.enabled().await?.iter() {
            for trigger in enabled.triggers.iter().filter(|it| it.event() == Some(&event.name)) {
                let (flow, cause, item) =
                    (&enabled.flow, Some(value!([event.id, event.at])), event.payload.clone());
                let start = Start {
                    flow,
                    bundle: None,
                    trigger: trigger.id(),
                    cause,
                    item,
                    request: Value::Null,
                    watch: false,
                };
                match self.start_once(start).await {
                    Ok(started) => emitted.started.push(started.run),
                    Err(FlowsError::Busy(_)) => emitted.deferred.push(flow.id.clone()),
                    Err(error @ FlowsError::Store(_)) => return Err(error),
                    Err(error) => {
                        tracing::warn!(
                            flow = flow.id.as_str(),
                            "an event cannot start it: {error}"
                        );
                        emitted.refused.push((flow.id.clone(), error));
                    }
                }
            }
        }
        (event.started, event.is_new) = (emitted.started.clone(), !emitted.deferred.is_empty());
        self.put(key, version, &event).await?;
        Ok(emitted)
    }

    async fn start_deferred(&self) -> Result<(), FlowsError> {
        for entry in self.store.entries(DEFERRED, "", 100).await? {
            if !self.start_flows(&decode::<String>(&entry)?.data).await?.deferred.is_empty() {
                break;
            }
            self.store.delete_entry(&entry.key, entry.version).await?;
        }
        Ok(())
    }

    pub(super) async fn hand_out_events(&self, only: Option<&str>) -> Result<(), FlowsError> {
        if self.store.entries(PREFIX, "", 1).await?.is_empty() {
            return Ok(());
        } else if only.is_none() {
            self.start_deferred().await?;
        }
        let mut waits = BTreeMap::<String, Vec<_>>::new();
        for open in self.store.open_requests(None).await? {
            let name = open.request.message();
            if open.request.kind() == RequestKind::Event && only.is_none_or(|only| only == name) {
                waits.entry(name.into()).or_default().push(open);
            }
        }
        for (name, waits) in waits {
            self.hand_out(&name, waits).await?;
        }
        if only.is_none() { self.sweep_events().await } else { Ok(()) }
    }

    async fn hand_out(&self, name: &str, mut waits: Vec<StoredRequest>) -> Result<(), FlowsError> {
        let mut events = self.all::<Event>(&prefix(name)).await?;
        events.retain(|event| self.now().since(event.data.at) < KEPT);
        events.sort_by_key(|event| event.data.at);
        let mut starts = BTreeMap::new();
        for wait in waits.iter().filter(|_| !events.is_empty()) {
            starts.insert(wait.run.clone(), self.run_summary(&wait.run).await?.started);
        }
        for Versioned { version, data: mut event } in events {
            let known = event.takers.len();
            let taken: HashSet<_> = event.takers.iter().cloned().collect();
            let nodes: HashSet<_> =
                taken.iter().map(|(run, node, _)| (run.as_str(), node.as_str())).collect();
            let mut due = Vec::new();
            for wait in std::mem::take(&mut waits) {
                let taker = (
                    wait.run.clone(),
                    Text::from(wait.request.node()),
                    Text::from(wait.request.id()),
                );
                let was_under_way =
                    starts.get(&wait.run) <= Some(&event.at) && !event.started.contains(&wait.run);
                let is_unused =
                    !event.is_new && event.takers.is_empty() && event.started.is_empty();
                if taken.contains(&taker) {
                    due.push(wait);
                } else if is_unused || was_under_way && !nodes.contains(&(&*taker.0, &*taker.1)) {
                    event.takers.push(taker);
                    due.push(wait);
                } else {
                    waits.push(wait);
                }
            }
            if event.takers.len() > known
                && !self.put(&(prefix(name) + &event.id), version, &event).await?
            {
                return Ok(());
            }
            for wait in due {
                match self
                    .engine
                    .answer(&wait.run, wait.request.id(), Answer::value(&event.payload))
                    .await
                {
                    Err(error @ AnswerError::Failed { .. }) => return Err(error.into()),
                    // A run that cannot go on now is due, and is reported as such.
                    _ => drop(self.wake(&wait.run).await),
                }
            }
        }
        Ok(())
    }

    async fn sweep_events(&self) -> Result<(), FlowsError> {
        let (mut swept, mut after) = (self.served.swept.lock().await, Text::default());
        if self.now().since(*swept) < SWEEP_EVERY {
            return Ok(());
        }
        *swept = self.now();
        loop {
            let page = self.store.entries(PREFIX, &after, 100).await?;
            for entry in &page {
                if swept.since(decode::<Event>(entry)?.data.at) >= KEPT {
                    self.store.delete_entry(&entry.key, entry.version).await?;
                }
            }
            let Some(last) = page.last() else { return Ok(()) };
            after = last.key.clone();
        }
    }
}

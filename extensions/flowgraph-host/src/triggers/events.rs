//! Named events. Each is kept for a day, for the `wait` nodes that come after it.
//!
//! Who takes an event is written before the answer is given, so a crash between the two is made
//! up for, and two processes agree.

use super::dispatcher::Dispatcher;
use super::start::Start;
use crate::base::{FlowsError, Versioned, decode, names};
use crate::runs::{RETRY_AFTER, if_supported};
use flowgraph::capability::{Answer, RequestKind};
use flowgraph::{Scope, Text, Timestamp, Value, value};
use flowgraph_exec::AnswerError;
use flowgraph_store::{Reminder, StoredRequest, Topic};
use futures::lock::Mutex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::future::ready;
use std::time::{Duration, Instant};

const PREFIX: &str = "event/";
/// Marks the events whose flows found no room.
const DEFERRED: &str = "deferred/";
/// As [`DEFERRED`], for an event whose flow needs a toolkit that is down. It holds up no other.
const PARKED: &str = "parked/";
const LIFETIME: Duration = Duration::from_secs(24 * 3600);
const SWEEP_EVERY: Duration = Duration::from_secs(600);
/// After this a pass finishes the work of an event whose sender has failed midway.
const HANDING_TIME: Duration = Duration::from_secs(10);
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
    /// The flows that it will start when fewer runs are in flight, or a toolkit is back.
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

impl Event {
    /// Takes the waits that this event answers out of `waits`, and adds the new ones to its takers.
    /// `starts` says when each of their runs started.
    fn take_waits(
        &mut self,
        waits: &mut Vec<StoredRequest>,
        starts: &BTreeMap<Text, Timestamp>,
    ) -> Vec<StoredRequest> {
        let earlier: HashSet<_> = self.takers.iter().cloned().collect();
        let answered_nodes: HashSet<_> =
            earlier.iter().map(|(run, node, _)| (run.as_str(), node.as_str())).collect();
        let mut due = Vec::new();
        for wait in std::mem::take(waits) {
            let node = wait.request.node();
            let taker = (wait.run.clone(), Text::from(node), Text::from(wait.request.id()));
            let was_under_way =
                starts.get(&wait.run) <= Some(&self.at) && !self.started.contains(&wait.run);
            let is_new_to_node = !answered_nodes.contains(&(wait.run.as_str(), node));
            let is_unused = !self.is_new && self.takers.is_empty() && self.started.is_empty();
            if earlier.contains(&taker) {
                due.push(wait);
            } else if is_unused || (was_under_way && is_new_to_node) {
                self.takers.push(taker);
                due.push(wait);
            } else {
                waits.push(wait);
            }
        }
        due
    }
}

fn prefix(name: &str) -> String {
    format!("{PREFIX}{}/", names::digest(&name.into()))
}

impl Dispatcher {
    pub(crate) async fn emit(
        &self,
        name: &str,
        payload: Value,
        options: EventOptions,
    ) -> Result<Emitted, FlowsError> {
        let limits = flowgraph::Limits::default();
        if !(1..=LONGEST_NAME).contains(&name.len()) || payload.depth() >= limits.value_depth() {
            let rule = format!(
                "An event's name must have 1 to {LONGEST_NAME} bytes, and its payload fewer \
                 than 100 levels."
            );
            return Err(FlowsError::Invalid(rule));
        }
        let key = options.key.unwrap_or_else(|| names::random(26).into());
        let id = names::digest(&value!([name, key]));
        let at = self.library().now();
        let key = prefix(name) + &id;
        let unfinished = Reminder::new(Topic::Events, key.as_str()).due_at(at.after(HANDING_TIME));
        if_supported(self.library().runs.remind(unfinished.clone()).await)?;
        let known = self.library().entries.get::<Event>(&key).await?;
        if known.as_ref().is_none_or(|known| at.since(known.data.at) >= LIFETIME) {
            let event =
                Event { id, name: name.into(), payload, at, is_new: true, ..Event::default() };
            let version = known.map_or(0, |known| known.version);
            self.library().entries.put(&key, version, &event).await?;
        }
        let mut emitted = self.pass_on(&key, name).await?;
        if_supported(self.library().runs.dismiss(&unfinished).await)?;
        if let Some(event) = self.library().entries.get::<Event>(&key).await? {
            emitted.woken = event.data.takers.into_iter().map(|(run, ..)| run).collect();
        }
        emitted.woken.dedup();
        Ok(emitted)
    }

    /// Starts the flows of a stored event, and wakes the runs that wait for it.
    async fn pass_on(&self, key: &str, name: &str) -> Result<Emitted, FlowsError> {
        let emitted = self.start_flows(key).await?;
        if !emitted.deferred.is_empty() {
            self.library().entries.put(&format!("{DEFERRED}{key}"), 0, &key).await?;
        }
        self.hand_out(name, self.library().runs.open_waits(name).await?).await?;
        Ok(emitted)
    }

    /// Starts the flows of a stored event, unless that has been done.
    async fn start_flows(&self, key: &str) -> Result<Emitted, FlowsError> {
        let mut emitted = Emitted::default();
        let Some(Versioned { version, data: mut event }) =
            self.library().entries.get::<Event>(key).await?
        else {
            return Ok(emitted);
        };
        if !event.is_new {
            return Ok(Emitted { started: event.started, ..emitted });
        }
        for enabled in self.enabled().await?.iter() {
            for trigger in enabled.triggers.iter().filter(|it| it.event() == Some(&event.name)) {
                let flow = &enabled.flow;
                if !self.is_still_enabled(flow).await? {
                    continue;
                }
                let cause = value!([event.id, event.at]);
                let start = Start::unattended(flow, trigger, cause, event.payload.clone());
                match self.admit(self.run_id_of(&start), start, &Value::Null).await {
                    Ok(started) => emitted.started.push(started.run),
                    Err(FlowsError::Busy(_) | FlowsError::Outage(_)) => {
                        emitted.deferred.push(flow.id.clone())
                    }
                    Err(error) if error.is_store_outage() => return Err(error),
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
        event.started = emitted.started.clone();
        event.is_new = !emitted.deferred.is_empty();
        self.library().entries.put(key, version, &event).await?;
        Ok(emitted)
    }

    async fn start_deferred(&self) -> Result<(), FlowsError> {
        for entry in self.library().entries.store.entries(DEFERRED, "", 100).await? {
            if self.runner.reserve().is_err() {
                break;
            }
            let event_key = decode::<String>(&entry)?.data;
            if !self.start_flows(&event_key).await?.deferred.is_empty() {
                if self.runner.reserve().is_err() {
                    break;
                }
                self.library().entries.put(&format!("{PARKED}{event_key}"), 0, &event_key).await?;
            }
            self.library().entries.store.delete_entry(&entry.key, entry.version).await?;
        }
        Ok(())
    }

    /// Defers the parked events again, when the tools have changed or a while has passed.
    async fn unpark(&self) -> Result<(), FlowsError> {
        let (library, mut last) = (self.library(), self.cache.unparked.lock().await);
        let revision = library.engine.tools_revision();
        if last.is_some_and(|(at, then)| then == revision && at.elapsed() < RETRY_AFTER) {
            return Ok(());
        }
        for entry in library.entries.store.entries(PARKED, "", usize::MAX).await? {
            let event_key = decode::<String>(&entry)?.data;
            library.entries.put(&format!("{DEFERRED}{event_key}"), 0, &event_key).await?;
            library.entries.store.delete_entry(&entry.key, entry.version).await?;
        }
        *last = Some((Instant::now(), revision));
        Ok(())
    }

    pub(super) async fn serve_events(&self) -> Result<(), FlowsError> {
        let (runner, seen) = (&self.runner, &Mutex::default());
        if runner.see_to(Topic::Waits, 1, |reminder| self.see_to_wait(reminder, seen)).await? {
            runner.see_to(Topic::Events, 1, |reminder| self.see_to_event(reminder)).await?;
        } else {
            self.hand_out_to_all().await?;
        }
        self.unpark().await?;
        self.start_deferred().await?;
        self.sweep_events().await
    }

    pub(super) async fn scopes_with_events_to_serve(&self) -> Result<Vec<Scope>, FlowsError> {
        let (library, now) = (self.library(), self.library().now());
        let mut swept = self.cache.scopes_swept.lock().await;
        let is_sweep_due = now.since(*swept) >= SWEEP_EVERY;
        let mut scopes = BTreeSet::new();
        let mut prefixes = vec![DEFERRED, PARKED];
        for topic in [Topic::Waits, Topic::Events] {
            match if_supported(library.runs.scopes_with_reminders(topic, now).await)? {
                Some(reminded) => scopes.extend(reminded),
                None => prefixes = vec![PREFIX],
            }
        }
        for prefix in prefixes.into_iter().chain(is_sweep_due.then_some(PREFIX)) {
            scopes.extend(library.entries.store.scopes_with_entries(prefix).await?);
        }
        if is_sweep_due {
            *swept = now;
        }
        Ok(scopes.into_iter().collect())
    }

    /// A wait that has just opened may find its event kept. It goes with the other waits of its run,
    /// since a node gets an event for all its items; `seen` has those, by run and request.
    async fn see_to_wait(
        &self,
        reminder: Reminder,
        seen: &Mutex<HashSet<(Text, Text)>>,
    ) -> Result<Option<Reminder>, FlowsError> {
        let (library, mut seen) = (self.library(), seen.lock().await);
        let wait = library.runs.request(&reminder.run, &reminder.request).await?.request;
        let name = wait.message();
        if seen.contains(&(reminder.run.clone(), reminder.request))
            || library.entries.store.entries(&prefix(name), "", 1).await?.is_empty()
        {
            return Ok(None);
        }
        let mut waits = library.runs.open_requests(Some(&reminder.run)).await?;
        waits.retain(|it| it.request.kind() == RequestKind::Event && it.request.message() == name);
        let ids: Vec<_> = waits.iter().map(|it| (it.run.clone(), it.request.id().into())).collect();
        self.hand_out(name, waits).await?;
        seen.extend(ids);
        Ok(None)
    }

    async fn see_to_event(&self, reminder: Reminder) -> Result<Option<Reminder>, FlowsError> {
        if let Some(event) = self.library().entries.get::<Event>(&reminder.key).await? {
            self.pass_on(&reminder.key, &event.data.name).await?;
        }
        Ok(None)
    }

    /// For a store that keeps no reminders.
    async fn hand_out_to_all(&self) -> Result<(), FlowsError> {
        if self.library().entries.store.entries(PREFIX, "", 1).await?.is_empty() {
            return Ok(());
        }
        let mut waits = BTreeMap::<String, Vec<_>>::new();
        for open in self.library().runs.open_requests(None).await? {
            if open.request.kind() == RequestKind::Event {
                waits.entry(open.request.message().into()).or_default().push(open);
            }
        }
        for (name, waits) in waits {
            self.hand_out(&name, waits).await?;
        }
        Ok(())
    }

    async fn hand_out(&self, name: &str, mut waits: Vec<StoredRequest>) -> Result<(), FlowsError> {
        if waits.is_empty() {
            return Ok(());
        }
        // Those in this process who give out one name's events take turns.
        let _lock = self.cache.key_locks.lock(&prefix(name)).await;
        while !self.try_to_hand_out(name, &mut waits).await? {}
        Ok(())
    }

    /// Takes the waits that it answers out of `waits`. It tells whether no other process has come
    /// between.
    async fn try_to_hand_out(
        &self,
        name: &str,
        waits: &mut Vec<StoredRequest>,
    ) -> Result<bool, FlowsError> {
        let mut events = self.library().entries.all::<Event>(&prefix(name)).await?;
        events.retain(|event| self.library().now().since(event.data.at) < LIFETIME);
        if events.is_empty() {
            return Ok(true);
        }
        events.sort_by_key(|event| event.data.at);
        let mut starts = BTreeMap::new();
        for wait in waits.iter() {
            starts.insert(wait.run.clone(), self.runner.run_summary(&wait.run).await?.started);
        }
        for Versioned { version, data: mut event } in events {
            let known = event.takers.len();
            let due = event.take_waits(waits, &starts);
            if event.takers.len() > known
                && !self.library().entries.put(&(prefix(name) + &event.id), version, &event).await?
            {
                waits.splice(..0, due);
                return Ok(false);
            }
            for wait in due {
                let answer = Answer::value(&event.payload);
                match self.library().engine.answer(&wait.run, wait.request.id(), answer).await {
                    Err(error @ AnswerError::Failed { .. }) => return Err(error.into()),
                    // A run that cannot go on now is due, and is reported as such.
                    _ => drop(self.runner.wake(&wait.run).await),
                }
            }
        }
        Ok(true)
    }

    async fn sweep_events(&self) -> Result<(), FlowsError> {
        let mut swept = self.cache.swept.lock().await;
        if self.library().now().since(*swept) < SWEEP_EVERY {
            return Ok(());
        }
        *swept = self.library().now();
        let now = *swept;
        self.delete_events(|sent| now.since(sent) >= LIFETIME).await.map(drop)
    }

    /// Deletes the events whose time `is_old`, and tells how many.
    pub(super) async fn delete_events(
        &self,
        is_old: impl Fn(Timestamp) -> bool,
    ) -> Result<u64, FlowsError> {
        let is_old = |entry| ready(decode::<Event>(&entry).map(|event| is_old(event.data.at)));
        self.library().entries.sweep(PREFIX, is_old).await
    }
}

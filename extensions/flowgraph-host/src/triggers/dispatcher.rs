//! What all kinds of trigger work with.

use super::backoff::Backoffs;
use super::key_locks::KeyLocks;
use super::source_status::SourceStatuses;
use crate::base::{FlowsError, optional};
use crate::flows::{Bundle, Library};
use crate::runs::Runner;
use flowgraph::capability::Connection;
use flowgraph::trigger::{On, Trigger, WEBHOOK_TOOLKIT};
use flowgraph::{Scope, Text, Timestamp};
use flowgraph_exec::{Engine, Flow};
use flowgraph_store::SavedFlow;
use futures::FutureExt;
use futures::future::{Either, select};
use futures::lock::Mutex;
use futures_timer::Delay;
use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// After this a flow is compiled again, since what the host has may have changed.
const FRESH: Duration = Duration::from_secs(10);
/// After this the flows are read again. An erasure or a retention leaves no change to be read.
pub(super) const REREAD_AFTER: Duration = Duration::from_secs(60);

/// Starts and wakes the runs of enabled flows, when their triggers fire.
#[derive(Clone)]
pub(crate) struct Dispatcher {
    pub(crate) runner: Runner,
    /// Those of webhooks, by connection.
    pub(super) secrets: Arc<HashMap<Text, Text>>,
    pub(super) cache: Arc<Cache>,
    /// With this, it serves other scopes too.
    pub(crate) scope_setup: Option<ScopeSetup>,
    /// Those of its scoped views, each with its last use.
    pub(super) scope_caches: Arc<std::sync::Mutex<ScopeCaches>>,
}

/// Gives a scope's view what the host has for it, or `None` if the scope is not served.
pub(crate) type ScopeSetup = Arc<dyn Fn(Dispatcher) -> Option<Dispatcher> + Send + Sync>;

#[derive(Default)]
pub(super) struct ScopeCaches {
    pub(super) by_scope: HashMap<Scope, (Arc<Cache>, Instant)>,
    /// At this size, those that are not in use are dropped.
    pub(super) limit: usize,
}

/// The other scopes that have schedules or sources, so that a pass asks the store only what has changed.
#[derive(Default)]
pub(super) struct ScheduledScopes {
    /// The cursor of the changes, and when all scopes were last read.
    pub(super) read: Option<(u64, Instant)>,
    pub(super) by_scope: HashMap<Scope, (Arc<Cache>, Arc<[EnabledFlow]>)>,
}

/// What a process remembers to save work. Nothing in it is needed to be right.
#[derive(Default)]
pub(super) struct Cache {
    compiled: Mutex<HashMap<Text, CompiledFlow>>,
    enabled: Mutex<EnabledFlows>,
    pub(super) backoffs: Mutex<Backoffs>,
    pub(super) key_locks: KeyLocks,
    /// By the marks of a flow's backlog, and the bound on that.
    pub(super) rooms: Mutex<HashMap<(String, usize), Room>>,
    pub(super) sources: SourceStatuses,
    /// Whether an enabled flow has had a source, in this scope or in one that it serves.
    pub(super) has_seen_source: AtomicBool,
    /// By flow and trigger.
    pub(super) schedules: Mutex<HashMap<(Text, Text), ScheduleState>>,
    /// When the events that wait for a toolkit were last tried, and the revision of the tools then.
    pub(super) unparked: Mutex<Option<(Instant, Option<u64>)>>,
    /// The same for deliveries.
    pub(super) deliveries_tried: Mutex<Option<(Instant, Option<u64>)>>,
    pub(super) scheduled_scopes: Mutex<ScheduledScopes>,
    /// When old events were last deleted.
    pub(super) swept: Mutex<Timestamp>,
    /// When all scopes that have events were last visited, for that.
    pub(super) scopes_swept: Mutex<Timestamp>,
}

/// How many starts may enter a flow's backlog before that is counted again.
pub(super) struct Room {
    pub(super) starts: usize,
    pub(super) until: Instant,
}

/// How long a start waits for tools that are missing.
#[derive(Clone, Copy)]
pub(super) enum ToolWait {
    /// They are looked for in the background, since the caller has other flows to start.
    Never,
    /// If they are still being looked for then, that is an outage.
    Until(Instant),
    /// As long as their providers look.
    Fully,
}

struct CompiledFlow {
    bundle: Bundle,
    flow: Flow,
    tools_revision: Option<u64>,
    at: Instant,
}

#[derive(Default)]
struct EnabledFlows {
    /// The last change of a flow that has been read.
    cursor: u64,
    /// With the time of reading; `None` if they have not been read since that change.
    flows: Option<(Arc<[EnabledFlow]>, Instant)>,
}

pub(super) struct EnabledFlow {
    pub(super) flow: SavedFlow,
    pub(super) triggers: Vec<Trigger>,
}

pub(super) fn sources(flows: &[EnabledFlow]) -> impl Iterator<Item = (&SavedFlow, &Trigger)> {
    flows.iter().flat_map(|EnabledFlow { flow, triggers }| {
        triggers.iter().filter(|it| it.on() == On::Source).map(move |it| (flow, it))
    })
}

impl Cache {
    pub(super) fn note_sources(&self, flows: &[EnabledFlow]) {
        if sources(flows).next().is_some() {
            self.has_seen_source.store(true, Ordering::Relaxed);
        }
    }
}

/// What this process knows of a schedule.
#[derive(Default)]
pub(super) struct ScheduleState {
    /// The last time that has fired or was skipped.
    pub(super) settled: Timestamp,
    /// It could not start a run, and is left alone until then.
    pub(super) paused_until: Option<Instant>,
    /// The run that its next time waits for, and how many records that had.
    pub(super) held_by: Option<(Text, u64)>,
}

fn webhook_connection(name: &str) -> Connection {
    Connection::new(name).with_toolkit(WEBHOOK_TOOLKIT)
}

impl Dispatcher {
    pub(crate) fn new(runner: Runner) -> Self {
        let (secrets, cache, scope_caches) = Default::default();
        Self { runner, secrets, cache, scope_setup: None, scope_caches }
    }

    pub(crate) fn with_engine(mut self, engine: Engine) -> Self {
        let connections = self.secrets.keys().map(|name| webhook_connection(name));
        let engine = connections.fold(engine, Engine::with_connection);
        let triggers = engine.triggers().or(self.library().engine.triggers());
        let engine = engine.with_triggers(triggers).within_layers_of(&self.library().engine);
        self.runner.library = self.runner.library.with_engine(engine);
        self
    }

    pub(crate) fn with_webhook_secret(mut self, connection: &str, secret: &str) -> Self {
        Arc::make_mut(&mut self.secrets).insert(connection.into(), secret.into());
        let connection = webhook_connection(connection);
        self.runner.library.engine = self.runner.library.engine.with_connection(connection);
        self
    }

    pub(crate) fn webhook_secret(&self, connection: &str) -> Option<&str> {
        self.secrets.get(connection).map(Text::as_str)
    }

    pub(crate) fn library(&self) -> &Library {
        &self.runner.library
    }

    pub(super) async fn enabled(&self) -> Result<Arc<[EnabledFlow]>, FlowsError> {
        let mut known = self.cache.enabled.lock().await;
        while let Some(change) = self.library().changes(known.cursor, 1000).await?.pop() {
            *known = EnabledFlows { cursor: change.cursor, flows: None };
        }
        if let Some((all, read)) = &known.flows
            && read.elapsed() < REREAD_AFTER
        {
            return Ok(all.clone());
        }
        let all = self.library().flows().await?.into_iter().filter(|flow| flow.enabled);
        let all = all.map(|flow| EnabledFlow {
            triggers: self.library().triggers_of(&flow.graph).collect(),
            flow,
        });
        let all: Arc<[_]> = all.collect();
        self.cache.note_sources(&all);
        Ok(known.flows.insert((all, Instant::now())).0.clone())
    }

    pub(super) async fn enabled_as_last_read(&self) -> Option<Arc<[EnabledFlow]>> {
        Some(self.cache.enabled.lock().await.flows.as_ref()?.0.clone())
    }

    /// Asks the store before a start, since the flow's scope may have been erased.
    pub(super) async fn is_still_enabled(&self, flow: &SavedFlow) -> Result<bool, FlowsError> {
        let now = optional(self.library().saved.flow(&flow.id).await)?;
        let is_enabled = now.is_some_and(|now| now.enabled && now.created == flow.created);
        if !is_enabled {
            self.forget_flows().await;
        }
        Ok(is_enabled)
    }

    pub(super) async fn forget_flows(&self) {
        *self.cache.enabled.lock().await = EnabledFlows::default();
        self.cache.compiled.lock().await.clear();
    }

    pub(super) async fn compiled(
        &self,
        id: &Text,
        bundle: Bundle,
        wait: ToolWait,
    ) -> Result<Flow, FlowsError> {
        let library = self.library();
        if let Some(known) = self.cache.compiled.lock().await.get(id)
            && known.at.elapsed() < FRESH
            && known.tools_revision == library.engine.tools_revision()
            && known.bundle == bundle
        {
            return Ok(known.flow.clone());
        }
        match wait {
            ToolWait::Never => _ = library.find_tools(&bundle).now_or_never(),
            ToolWait::Fully => library.find_tools(&bundle).await,
            ToolWait::Until(deadline) => {
                let late = Delay::new(deadline.saturating_duration_since(Instant::now()));
                if let Either::Right(_) = select(pin!(library.find_tools(&bundle)), late).await {
                    return Err(FlowsError::Outage("its tools are still being looked for".into()));
                }
            }
        }

        let mut all = self.cache.compiled.lock().await;
        let tools_revision = library.engine.tools_revision();
        let flow = library.compile(&bundle)?;
        all.retain(|_, known| known.at.elapsed() < FRESH);
        let known = CompiledFlow { bundle, flow: flow.clone(), tools_revision, at: Instant::now() };
        all.insert(id.clone(), known);
        Ok(flow)
    }
}

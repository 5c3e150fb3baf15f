use flowgraph::Scope;
use flowgraph::capability::Artifacts;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

/// Where runs go, and how those that this client starts are driven.
#[derive(Clone)]
#[must_use]
pub struct TemporalOptions {
    pub(crate) namespace: Option<String>,
    pub(crate) task_queue: String,
    pub(crate) scope: Scope,
    pub(crate) artifacts: Option<Arc<dyn Artifacts>>,
    pub(crate) settings: Settings,
}

/// What a run keeps of the options, in its workflow's input.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    pub(crate) by_reference: bool,
    pub(crate) heartbeat_ms: u64,
    pub(crate) task_ms: u64,
    pub(crate) pending: usize,
    pub(crate) events: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            by_reference: false,
            heartbeat_ms: 20_000,
            task_ms: 20_000,
            pending: 200,
            events: 10_000,
        }
    }
}

impl Default for TemporalOptions {
    fn default() -> Self {
        let (namespace, scope, artifacts, settings) = Default::default();
        Self { namespace, task_queue: "flowgraph".into(), scope, artifacts, settings }
    }
}

fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

impl TemporalOptions {
    /// The task queue `flowgraph`, and no place for large values.
    pub fn new() -> Self {
        Self::default()
    }

    /// The default is `TEMPORAL_NAMESPACE`, or else `default`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// All workers of one task queue that have the same store must have the same capabilities.
    pub fn task_queue(self, name: impl Into<String>) -> Self {
        Self { task_queue: name.into(), ..self }
    }

    /// Drives the runs of this scope, for an engine of the same. The scope has a task queue, workflow
    /// ids and artifacts of its own, and so needs its own workers.
    pub fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// Keeps payloads of more than 64 KiB here, for all clients and workers to share. Without it,
    /// no value and no journal that continues as new can be larger than 1.5 MiB.
    pub fn artifacts(mut self, artifacts: impl Artifacts + 'static) -> Self {
        self.artifacts = Some(Arc::new(artifacts));
        self.settings.by_reference = true;
        self
    }

    /// A call counts as lost after so long with no sign of life from its worker: 20 seconds by
    /// default, and from 2 seconds to an hour.
    pub fn heartbeat_timeout(mut self, timeout: Duration) -> Self {
        self.settings.heartbeat_ms = millis(timeout).clamp(2_000, 3_600_000);
        self
    }

    /// How long a worker may take for one share of computing, or to replay a run, before the run is given
    /// to another: 20 seconds by default, and from 1 to 120.
    pub fn task_timeout(mut self, timeout: Duration) -> Self {
        self.settings.task_ms = millis(timeout).clamp(1_000, 120_000);
        self
    }

    /// The most calls of one run that are activities at once: 200 by default, and at most 1,000,
    /// since a server allows 2,000 and cancelled ones still count.
    pub fn pending_calls(mut self, calls: usize) -> Self {
        self.settings.pending = calls.clamp(1, 1000);
        self
    }

    /// A run continues as new when its history has about so many events: 10,000 by default, and from
    /// 20 to 30,000.
    pub fn history_events(mut self, events: u32) -> Self {
        self.settings.events = events.clamp(20, 30_000);
        self
    }
}

impl std::fmt::Debug for TemporalOptions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("TemporalOptions");
        fields
            .field("task_queue", &self.task_queue)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}

/// How much one worker takes on.
#[derive(Clone, Debug)]
#[must_use]
pub struct WorkerOptions {
    pub(crate) calls: usize,
    pub(crate) cached_runs: usize,
    pub(crate) grace: Duration,
}

impl Default for WorkerOptions {
    fn default() -> Self {
        Self { calls: 200, cached_runs: 1000, grace: Duration::from_secs(60) }
    }
}

impl WorkerOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The most calls at work at once; 200 by default.
    pub fn calls(self, calls: usize) -> Self {
        Self { calls: calls.max(1), ..self }
    }

    /// How many runs stay in memory; 1,000 by default. Any other is replayed when it goes on.
    pub fn cached_runs(self, runs: usize) -> Self {
        Self { cached_runs: runs, ..self }
    }

    /// How long calls may take to finish when the worker stops; a minute by default. The rest count
    /// as lost.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }
}

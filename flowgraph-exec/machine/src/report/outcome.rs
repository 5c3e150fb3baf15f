use super::{RunUsage, TestFacts, Trace, UndoRecord, Waiting};
use flowgraph::capability::Request;
use flowgraph::node::Path;
use flowgraph::{Array, Failure, Text, Value};
use serde::ser::{SerializeMap, Serializer};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How a run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Every node has ended, or a `stop` node has ended the run.
    Completed,
    /// Nothing can happen until a request is answered or a far timer is due, or it was suspended.
    Waiting,
    /// A node failed.
    Failed,
    /// A person said no at an approval with `on_reject: stop`.
    Rejected,
    /// The host cancelled it.
    Cancelled,
}

crate::saved!(
    enum Status {
        Completed,
        Waiting,
        Failed,
        Rejected,
        Cancelled,
    }
);

impl Status {
    /// Whether a run that has ended so can never go on.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Rejected)
    }

    /// The word for this in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
            Self::Rejected => "rejected",
            Self::Cancelled => "cancelled",
        }
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.as_str())
    }
}

/// The failure that ended a run, and the node that had it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
pub struct RunError {
    node: Text,
    #[serde(flatten)]
    failure: Failure,
    #[serde(flatten)]
    position: Option<Box<Position>>,
}

crate::saved!(struct RunError { node, failure, position });

/// Where in the work of its node a failure was.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Position {
    /// See [`RunError::item`].
    pub item: Option<usize>,
    /// See [`RunError::pass`].
    pub pass: Option<usize>,
    /// See [`RunError::address`].
    pub address: Text,
}

crate::saved!(struct Position { item, pass, address });

impl std::fmt::Display for RunError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.node() {
            "" => write!(f, "the run failed")?,
            node => write!(f, "`{node}` failed")?,
        }
        if let Some(item) = self.item() {
            write!(f, " on item {item}")?;
        }
        if let Some(pass) = self.pass() {
            write!(f, " in pass {pass}")?;
        }
        write!(f, " with {}", self.failure)
    }
}

impl RunError {
    /// The failure of a node as a whole.
    pub fn new(node: &Text, failure: &Failure) -> Self {
        Self { node: node.clone(), failure: failure.clone(), position: None }
    }

    /// The same, at a place in the node's work.
    pub fn at(self, position: Option<Position>) -> Self {
        Self { position: position.map(Box::new), ..self }
    }

    /// The place of the failed item in the node's input, from 0. `None` if several failed as one.
    pub fn item(&self) -> Option<usize> {
        self.position.as_ref()?.item
    }

    /// The pass of the innermost loop around the node, from 0.
    pub fn pass(&self) -> Option<usize> {
        self.position.as_ref()?.pass
    }

    /// The address of the work that failed, with all passes and sub-flows, such as `each.2:send.0`.
    pub fn address(&self) -> Option<&str> {
        Some(&self.position.as_ref()?.address)
    }

    /// The node's id. For a failure inside a sub-flow, the `sub_workflow` node's. Empty if the run
    /// has failed as a whole: by its deadline, its memory or its store.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The failure's stable code.
    pub fn code(&self) -> &str {
        self.failure.code()
    }

    /// The failure's message.
    pub fn message(&self) -> &str {
        self.failure.message()
    }

    /// The whole failure.
    pub fn failure(&self) -> &Failure {
        &self.failure
    }
}

/// Something suspect that did not stop a run. It is reported once for each field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    code: Text,
    node: Text,
    field: String,
    message: String,
}

crate::saved!(struct Warning { code, node, field, message });

impl Warning {
    pub(crate) fn null_binding(node: &Text, field: &Path) -> Self {
        let message = format!("`{field}` gave null");
        Self { code: "null_binding".into(), node: node.clone(), field: field.to_string(), message }
    }

    /// About a node as a whole.
    pub(crate) fn new(node: &Text, failure: &Failure) -> Self {
        let (code, message) = (failure.code().into(), failure.message().into());
        Self { code, node: node.clone(), field: String::new(), message }
    }

    /// The stable code.
    pub fn code(&self) -> &str {
        &self.code
    }

    /// The node's id.
    pub fn node(&self) -> &str {
        &self.node
    }

    /// The field of the node, such as `config.args.cc`; empty if it is about the node.
    pub fn field(&self) -> &str {
        &self.field
    }

    /// What happened.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// How a run ended, or how it stands while it waits. As JSON it is what `flowgraph run --json` prints.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) run_id: Text,
    pub(crate) status: Status,
    pub(crate) output: Array,
    pub(crate) error: Option<RunError>,
    pub(crate) waiting: Waiting,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) usage: RunUsage,
    pub(crate) response: Option<Value>,
    pub(crate) undo: Vec<UndoRecord>,
    pub(crate) elapsed: Duration,
    pub(crate) trace: Trace,
    pub(crate) test_facts: Option<Box<TestFacts>>,
}

impl Outcome {
    /// The run's id.
    pub fn run_id(&self) -> &str {
        &self.run_id
    }

    /// How the run stands.
    pub fn status(&self) -> Status {
        self.status
    }

    /// What the nodes with no outgoing edge have emitted, in file order; after a `stop`, its items.
    pub fn output(&self) -> &[Value] {
        &self.output
    }

    /// Why the run failed or was rejected.
    pub fn error(&self) -> Option<&RunError> {
        self.error.as_ref()
    }

    /// The open requests, oldest first, then the timers.
    pub fn waiting(&self) -> &[Request] {
        self.waiting.as_slice()
    }

    /// As [`Self::waiting`], one at a time. To take the first few of thousands costs nothing for the rest.
    pub fn iter_waiting(&self) -> impl Iterator<Item = &Request> {
        self.waiting.iter()
    }

    /// How many those are.
    pub fn waiting_count(&self) -> usize {
        self.waiting.count()
    }

    /// The warnings.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Adds a warning of the host's own about a node.
    #[must_use]
    pub fn with_warning(mut self, code: &str, node: &str, message: &str) -> Self {
        self.warnings.push(Warning::new(&node.into(), &Failure::new(code, message)));
        self
    }

    /// The tokens and calls that the run has spent, in all and by node.
    pub fn usage(&self) -> &RunUsage {
        &self.usage
    }

    /// What the first `respond` node answered: `{status, headers, body}`.
    pub fn response(&self) -> Option<&Value> {
        self.response.as_ref()
    }

    /// What became of each write that the run had to undo, in the order of the undo calls. It is empty
    /// until the run has failed, or was rejected or cancelled.
    pub fn undo(&self) -> &[UndoRecord] {
        &self.undo
    }

    /// The time since the run started, on its own clock.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// What each node emitted and each call. It is empty unless the run was asked to keep it.
    pub fn trace(&self) -> &Trace {
        &self.trace
    }

    #[doc(hidden)]
    pub fn test_facts(&self) -> Option<&TestFacts> {
        self.test_facts.as_deref()
    }

    #[doc(hidden)]
    pub fn set_test_facts(&mut self, facts: TestFacts) {
        self.test_facts = Some(Box::new(facts));
    }
}

/// A time span as reports give it in JSON.
pub fn millis(span: Duration) -> u64 {
    span.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("run_id", &self.run_id)?;
        map.serialize_entry("status", &self.status)?;
        map.serialize_entry("output", &self.output)?;
        map.serialize_entry("nodes", &self.trace.nodes_value())?;
        map.serialize_entry("calls", self.trace.calls())?;
        map.serialize_entry("waiting", &self.waiting)?;
        map.serialize_entry("warnings", &self.warnings)?;
        map.serialize_entry("usage", &self.usage)?;
        map.serialize_entry("error", &self.error)?;
        self.response.iter().try_for_each(|response| map.serialize_entry("response", response))?;
        if !self.undo.is_empty() {
            map.serialize_entry("undo", &self.undo)?;
        }
        map.serialize_entry("elapsed_ms", &millis(self.elapsed))?;
        map.end()
    }
}

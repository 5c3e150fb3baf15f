//! The typed form of everything in a flow's file but the configs of node kinds.

use super::FORMAT;
use crate::binding::{Bound, Prose};
use crate::config::{Count, Field, Map, Positive, Reader, choice, config};
use crate::expr::{Functions, Name};
use crate::kinds::Undo;
use crate::profile::ProfileFields;
use crate::{Object, Schema, Text, Value, object};
use std::time::Duration;

config! {
    /// A flow.
    pub struct GraphFields where check_format {
        /// The version of the file format.
        format: Positive = 1,
        /// What its memory and dedup keys belong to. Flows with the same `id` share them.
        id: Option<Text>,
        /// A name for people.
        name: Option<Text>,
        /// Values that a run is given, read as `inputs.name`.
        inputs: Map<Input>,
        /// What applies to a whole run.
        settings: Option<Settings>,
        /// The steps.
        nodes: Vec<Value>,
        /// The connections between nodes.
        edges: Option<Vec<Value>>,
    }
}

fn check_format(graph: &Object, reader: &mut Reader) {
    if graph["format"].as_u64().is_some_and(|format| format > FORMAT) {
        reader.reject("format", "is newer than this version reads; upgrade flowgraph");
    }
}

config! {
    /// A declared input. Without a default it is required.
    pub struct Input {
        /// The JSON Schema that its value must fit.
        schema: Option<Schema>,
        /// Its value when the run is given none.
        default: Option<Value>,
        /// What it is for.
        description: Option<Text>,
    }
}

/// The value that a run has for a declared input.
pub fn input_value(
    name: &str,
    given: Option<&Value>,
    default: Option<&Value>,
) -> Result<Value, crate::Failure> {
    let missing =
        || crate::Failure::new("missing_input", format!("the input `{name}` is required"));
    given.or(default).cloned().ok_or_else(missing)
}

config! {
    /// What applies to a whole run.
    pub struct Settings where check_context {
        /// When a node that is ready starts.
        schedule: Schedule = "eager",
        /// The most calls in flight at once, over the whole run.
        concurrency: Option<Positive>,
        /// The most that a run may spend, with its loops and sub-flows.
        budget: Option<BudgetFields>,
        /// The longest that a run may take, with all its waits. It then fails with `deadline_exceeded`.
        deadline: Option<Duration>,
        /// jq functions that every binding can call: each a `def`, which can call those before it.
        functions: Option<Functions>,
        /// What every agent is told, those of sub-flows too. It can read `inputs`.
        context: Option<Bound<Prose>>,
        /// Reusable agents, by name.
        profiles: Map<ProfileFields>,
        /// The id of the agent that plans. Until a person has sealed its plan the run may only
        /// read, and then only the nodes downstream of it may do more.
        planner: Option<Text>,
    }
}

fn check_context(_: &Object, reader: &mut Reader) {
    let read = reader.expressions.iter().flat_map(|expression| expression.references());
    if read.into_iter().any(|(_, reference)| reference.name != Name::Inputs) {
        reader
            .reject("context", "is the same for every node and item, so it can read only `inputs`");
    }
}

config! {
    /// The most that a run may spend. A call past it fails with `budget_exceeded`.
    pub struct BudgetFields {
        /// Tokens sent and received.
        tokens: Option<Count>,
        /// Attempts of model calls.
        model_calls: Option<Count>,
        /// Attempts of tool calls.
        tool_calls: Option<Count>,
    }
}

choice! {
    /// When a node that is ready starts. A completed run has the same results under each.
    #[non_exhaustive]
    pub enum Schedule {
        /// At once.
        Eager = "eager",
        /// When the topological layer before it has finished.
        Layered = "layered",
        /// When no other node runs; the first in file order goes first.
        Sequential = "sequential",
    }
}

config! {
    /// A step of a flow.
    pub struct NodeFields {
        /// Letters, digits and `_`, not starting with a digit.
        id: Id,
        /// The node kind.
        kind: Text,
        /// The kind's settings.
        config: Option<Object>,
        /// A name for people.
        name: Option<Text>,
        /// Notes for people.
        notes: Option<Text>,
        /// Where a canvas draws the node, such as `{x, y}`.
        position: Option<Value>,
        /// Anything that a host wants to keep here.
        metadata: Option<Value>,
        /// Passes the input to `main` and does nothing else.
        disabled: bool = false,
        /// `once` works on all items in one go, with `item` the first.
        execution: Execution = "per_item",
        /// Items in flight at once, or passes of a `for_each`. Output keeps input order.
        concurrency: Positive = 1,
        /// The most calls that start in a span of time. On a loop, those of its whole body.
        rate: Option<Rate>,
        /// Sends a call again after a retryable error. On a loop, each call of its body.
        retry: Option<Retry>,
        /// The longest that one attempt may take. On a loop, one of any call of its body.
        timeout: Option<Duration>,
        /// Declares the call safe to send again with the same key.
        idempotent: bool = false,
        /// `fail` ends the run, `route` sends `{error, item}` to port `error`, `continue` sends it
        /// to `main`, and `park` waits for a person to retry. On a loop, it holds for its body too.
        on_error: OnError = "fail",
        /// Whether a person is asked before each call that is not a read. On a loop, those of its body.
        approval: ApprovalMode = "auto",
        /// How long the approval of a call stays open. With no answer by then, the call is denied.
        /// On a loop, those of its body.
        approval_deadline: Option<Duration>,
        /// The tool call or HTTP request that undoes each of its writes if the run does not complete.
        /// Its bindings can also read the write's `result`.
        undo: Option<Undo>,
    }
}

choice! {
    pub enum Execution {
        PerItem = "per_item",
        Once = "once",
    }
}

choice! {
    pub enum OnError {
        Fail = "fail",
        Route = "route",
        Continue = "continue",
        Park = "park",
    }
}

choice! {
    /// Which calls need a person's yes.
    #[non_exhaustive]
    pub enum ApprovalMode {
        /// None.
        Auto = "auto",
        /// Each call that is not a read.
        Ask = "ask",
        /// The first call of a node that is not a read; the answer stands for the rest of the run.
        AskOnce = "ask_once",
        /// Each call, reads too.
        AskAll = "ask_all",
        /// No one is asked: a call that is not a read is refused.
        ReadOnly = "read_only",
    }
}

config! {
    /// At most `calls` calls start in any span of `per`.
    pub struct Rate {
        /// How many calls.
        calls: Positive,
        /// The span.
        per: Duration,
    }
}

config! {
    /// How a call is sent again.
    pub struct Retry {
        /// How often it is sent at most, the first time included.
        attempts: Positive = 3,
        /// The wait before the second attempt.
        delay: Duration = "1s",
        /// `exponential` doubles the wait each time.
        backoff: Backoff = "exponential",
        /// The longest wait, unless the error asks for more.
        max_delay: Option<Duration>,
        /// Adds up to a quarter to each wait, so that runs which failed together do not retry together.
        jitter: bool = true,
        /// `all` also covers errors that are not retryable, but no write that may have taken effect.
        errors: RetryErrors = "retryable",
    }
}

choice! {
    pub enum RetryErrors {
        Retryable = "retryable",
        All = "all",
    }
}

choice! {
    pub enum Backoff {
        Fixed = "fixed",
        Exponential = "exponential",
    }
}

config! {
    /// A connection between two nodes.
    pub struct EdgeFields {
        /// The id of the node that it leaves.
        from: Text,
        /// The output port; `main` if absent.
        from_port: Option<PortName>,
        /// The id of the node that it reaches.
        to: Text,
        /// The input port; `main` if absent. `after` carries no items and only gates the node.
        to_port: Option<PortName>,
    }
}

/// A node's id.
#[derive(Clone, Debug)]
pub struct Id(pub Text);

/// Whether `text` can be a node's id.
pub fn is_id(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

impl Field for Id {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let id = value.as_text().filter(|text| is_id(text)).cloned().map(Self);
        id.or_else(|| reader.invalid("must be letters, digits and `_`, not starting with a digit"))
    }

    fn schema() -> Object {
        object! {"type" => "string", "pattern" => "^[A-Za-z_][A-Za-z0-9_]*$"}
    }
}

#[derive(Clone, Debug)]
pub struct PortName(pub Text);

/// A port's name. YAML reads a bare `true` or `false` as a boolean.
pub fn port_name(value: &Value) -> Option<&str> {
    value.as_bool().map(|side| if side { "true" } else { "false" }).or_else(|| value.as_str())
}

impl Field for PortName {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        port_name(value)
            .map(|name| Self(name.into()))
            .or_else(|| reader.expected("a string", value))
    }

    fn schema() -> Object {
        object! {"type" => vec!["string", "boolean"], "title" => "port name"}
    }
}

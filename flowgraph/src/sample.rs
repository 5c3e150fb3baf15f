//! What a binding reads, outside a run.

use crate::expr::{Name, Scope};
use crate::{Array, Failure, Object, Text, Timestamp, Value, object};
use std::collections::HashMap;

/// One item of a node's input, with all else that a binding can read there. An editor evaluates a
/// binding on it. Make one up, or take one from a stored run.
///
/// ```
/// use flowgraph::{Sample, value};
///
/// let sample = Sample::new(value!({"total": 5})).with_node("customer", value!({"name": "Ada"}));
/// assert_eq!(sample.item()["total"], 5);
/// ```
#[derive(Clone, Debug)]
pub struct Sample {
    item: Value,
    names: HashMap<Name, Result<Value, Failure>>,
}

impl Sample {
    /// The only input item, which is also `trigger`. `now` is the time of this call.
    pub fn new(item: impl Into<Value>) -> Self {
        let item = item.into();
        Self { item: item.clone(), names: HashMap::new() }
            .with(Name::Items, Array::from_iter([item.clone()]))
            .with(Name::Index, 0)
            .with_inputs(Object::new())
            .with_trigger(item)
            .with_request(Value::Null)
            .with_pass(0)
            .with_now(Timestamp::now())
    }

    /// The item at `index` of these input items; `None` if there are too few.
    pub fn among(items: impl IntoIterator<Item = impl Into<Value>>, index: usize) -> Option<Self> {
        let items: Array = items.into_iter().map(Into::<Value>::into).collect();
        Some(Self::new(items.get(index)?).with(Name::Index, index).with(Name::Items, items))
    }

    /// What these names stand for in a run.
    #[doc(hidden)]
    pub fn of_run(scope: &dyn Scope, names: impl IntoIterator<Item = Name>) -> Self {
        let entry = |name: Name| {
            let value = scope.lookup(&name);
            (name, value)
        };
        Self { item: scope.item().clone(), names: names.into_iter().map(entry).collect() }
    }

    fn with(mut self, name: Name, value: impl Into<Value>) -> Self {
        self.names.insert(name, Ok(value.into()));
        self
    }

    /// Sets `nodes.ID.item`. Unless `nodes.ID.items` is set, that is this item alone.
    #[must_use]
    pub fn with_node(mut self, id: impl Into<Text>, item: impl Into<Value>) -> Self {
        let (id, item) = (id.into(), item.into());
        let alone = Array::from_iter([item.clone()]).into();
        self.names.entry(Name::NodeItems(id.clone())).or_insert(Ok(alone));
        self.with(Name::NodeItem(id), item)
    }

    /// Sets `nodes.ID.items`.
    #[must_use]
    pub fn with_node_items(
        self,
        id: impl Into<Text>,
        items: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let items: Array = items.into_iter().map(Into::<Value>::into).collect();
        self.with(Name::NodeItems(id.into()), items)
    }

    /// Sets `inputs`. An input that it lacks has the default that the flow declares.
    #[must_use]
    pub fn with_inputs(self, inputs: Object) -> Self {
        self.with(Name::Inputs, inputs)
    }

    /// Sets `trigger`.
    #[must_use]
    pub fn with_trigger(self, item: impl Into<Value>) -> Self {
        self.with(Name::Trigger, item)
    }

    /// Sets `run.request`. `run.id` and `run.flow` are `sample`.
    #[must_use]
    pub fn with_request(self, request: impl Into<Value>) -> Self {
        let run = object! {"id" => "sample", "flow" => "sample", "request" => request.into()};
        self.with(Name::Run, run)
    }

    /// Sets `args`, for the test of an agent's tool.
    #[must_use]
    pub fn with_args(self, args: impl Into<Value>) -> Self {
        self.with(Name::Args, args)
    }

    /// Sets `result`, for the `undo` of a node.
    #[must_use]
    pub fn with_result(self, result: impl Into<Value>) -> Self {
        self.with(Name::Result, result)
    }

    /// Sets `pass`.
    #[must_use]
    pub fn with_pass(self, pass: usize) -> Self {
        self.with(Name::Pass, pass)
    }

    /// Sets `now`.
    #[must_use]
    pub fn with_now(self, now: Timestamp) -> Self {
        self.with(Name::Now, now.as_micros() as f64 / 1e6)
    }

    /// The item.
    pub fn item(&self) -> &Value {
        &self.item
    }
}

impl Scope for Sample {
    fn item(&self) -> &Value {
        &self.item
    }

    fn lookup(&self, name: &Name) -> Result<Value, Failure> {
        let lacking = match (name, self.names.get(name)) {
            (_, Some(known)) => return known.clone(),
            (Name::Item, _) => return Ok(self.item.clone()),
            (Name::NodeItem(id), _) => format!("nodes.{id}.item"),
            (Name::NodeItems(id), _) => format!("nodes.{id}.items"),
            (Name::Result, _) => "result".into(),
            _ => "args".into(),
        };
        let message = format!("the sample has no `{lacking}`; add it, or read something upstream");
        Err(Failure::new("not_in_sample", message))
    }
}

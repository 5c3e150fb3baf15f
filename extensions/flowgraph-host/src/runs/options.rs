use flowgraph::{Object, Text, Value};
use flowgraph_exec::RunOptions;
use serde::{Deserialize, Serialize};

/// What a run starts with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[must_use]
pub struct StartOptions {
    pub(crate) items: Option<Vec<Value>>,
    pub(crate) inputs: Object,
    pub(crate) trigger: Option<Text>,
}

impl StartOptions {
    /// A run on the one item `{}`.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts with these items.
    pub fn items(self, items: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        Self { items: Some(items.into_iter().map(Into::into).collect()), ..self }
    }

    /// Gives one of the flow's declared inputs.
    pub fn set_input(self, name: impl Into<Text>, value: impl Into<Value>) -> Self {
        Self { inputs: self.inputs.with(name, value), ..self }
    }

    /// Starts at this trigger. The default is the first manual one, or else the first.
    pub fn trigger(self, node: impl Into<Text>) -> Self {
        Self { trigger: Some(node.into()), ..self }
    }
}

impl From<StartOptions> for RunOptions {
    fn from(start: StartOptions) -> Self {
        let mut options = Self::new();
        for (name, value) in start.inputs.iter() {
            options = options.set_input(name, value);
        }
        if let Some(items) = start.items {
            options = options.items(items);
        }
        if let Some(trigger) = start.trigger {
            options = options.trigger(trigger);
        }
        options
    }
}

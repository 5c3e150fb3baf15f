//! One tool: what a model is told of it, and the check of what it sends.

use crate::{Author, Flows, FlowsError, Level};
use flowgraph::capability::Approver;
use flowgraph::{Limits, Object, ParameterError, Schema, Value};
use futures::future::BoxFuture;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;

/// What one call of a tool works with.
pub(super) struct Call<'a> {
    pub(super) agent: &'a Author,
    pub(super) flows: &'a Flows,
    pub(super) person: Option<&'a dyn Approver>,
}

pub(super) type Reply = Result<Value, FlowsError>;

/// What a tool touches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Looks,
    Drafts,
    RealReads,
    Writes,
    Executes,
}

/// A tool is its parameters.
pub(super) trait Tool: DeserializeOwned + JsonSchema + Send {
    const NAME: &str;
    const REACH: Reach;

    /// What follows the doc comment in the description.
    fn more() -> String {
        String::new()
    }

    fn call(self, call: &Call<'_>) -> impl Future<Output = Reply> + Send;
}

/// One tool of a [`Belt`](super::Belt).
#[derive(Debug)]
pub struct BeltTool {
    name: &'static str,
    reach: Reach,
    description: String,
    input: Value,
    schema: Option<Schema>,
    run: for<'a> fn(&'a Call<'a>, Value) -> BoxFuture<'a, Reply>,
}

fn check_size(arguments: &Value) -> Result<(), FlowsError> {
    let limits = Limits::default();
    let (size, depth) = (limits.document_size(), limits.document_depth());
    if arguments.size() > size || arguments.depth() > depth {
        let bound = format!("The parameters must be within the size {size} and {depth} levels.");
        return Err(FlowsError::Invalid(bound));
    }
    Ok(())
}

/// Says which of the bad parameters are strings that were meant to hold JSON.
fn note_broken_json(error: ParameterError, arguments: &Value) -> ParameterError {
    let is_broken = |value: &Value| {
        let text = value.as_str().unwrap_or_default();
        text.trim_start().starts_with(['{', '[']) && text.parse::<Value>().is_err()
    };
    let rule = "is a string of JSON with a fault: send the value itself, not as a string";
    let all =
        arguments.members().map(|(key, value)| (key.as_str(), value)).chain([("", arguments)]);
    all.filter(|(_, value)| is_broken(value))
        .fold(error, |error, (key, _)| error.with_rule(key, rule))
}

impl BeltTool {
    pub(super) fn of<T: Tool>() -> Self {
        let settings = SchemaSettings::default().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let whole = Value::from(settings.into_generator().into_root_schema_for::<T>().to_value());
        let description = whole["description"].as_str().unwrap_or_default().replace('\n', " ");
        // Some providers refuse a tool whose schema has no `properties`.
        let mut input = Object::new().with("type", "object").with("properties", Object::new());
        let is_wording = |key: &str| matches!(key, "title" | "description");
        input.extend(whole.members().filter(|(key, _)| !is_wording(key)));
        Self {
            name: T::NAME,
            reach: T::REACH,
            description: description + &T::more(),
            schema: Schema::new(input.clone()).ok(),
            input: input.into(),
            run: |call, arguments| {
                Box::pin(async move {
                    // serde's own message would quote the value.
                    let range = |_| FlowsError::Invalid("A number is out of range.".into());
                    arguments.to_serde::<T>().map_err(range)?.call(call).await
                })
            },
        }
    }

    pub(super) async fn call(&self, call: &Call<'_>, arguments: Value) -> Reply {
        let arguments = if arguments.is_null() { Object::new().into() } else { arguments };
        check_size(&arguments)?;
        let Some(schema) = &self.schema else { return (self.run)(call, arguments).await };
        // Models often send an object or an array as a string of JSON.
        let fitted = schema.fit(&arguments, &arguments);
        let arguments = fitted.map_err(|error| note_broken_json(error, &arguments))?;
        check_size(&arguments)?;
        (self.run)(call, arguments).await
    }

    /// What it is called by.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it does, for a model.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its parameters.
    pub fn input_schema(&self) -> &Value {
        &self.input
    }

    /// The level that it needs.
    pub fn level(&self) -> Level {
        match self.reach {
            Reach::Looks | Reach::Drafts | Reach::RealReads => Level::Read,
            Reach::Writes => Level::Write,
            Reach::Executes => Level::Execute,
        }
    }

    /// Whether it changes nothing, not even a draft.
    pub fn is_read_only(&self) -> bool {
        matches!(self.reach, Reach::Looks | Reach::RealReads)
    }

    /// Whether it can reach the host's tools, models and network.
    pub fn makes_real_calls(&self) -> bool {
        matches!(self.reach, Reach::RealReads | Reach::Executes)
    }
}

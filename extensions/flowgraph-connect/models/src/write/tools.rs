//! Declares tools.

use crate::names::ToolNames;
use flowgraph::Value;
use flowgraph::capability::ModelRequest;
use genai::chat::Tool;
use serde_json::json;
use std::collections::BTreeSet;

/// OpenAI and Anthropic refuse these at the top of a tool's schema.
const REFUSED: &[&str] = &["anyOf", "oneOf", "allOf", "not", "enum"];

pub(super) fn granted(request: &ModelRequest, names: &ToolNames) -> Vec<Tool> {
    let tools = request.tools();
    tools.map(|t| declare(names.outward(t.name()), t.description(), t.input_schema())).collect()
}

/// The tools that the conversation has called, by name alone.
pub(super) fn called(request: &ModelRequest, names: &ToolNames) -> Vec<Tool> {
    let mut called = BTreeSet::new();
    for message in request.messages() {
        called.extend(message.tool_calls().map(|call| names.outward(call.tool()).to_owned()));
    }
    called.iter().map(|name| declare(name, "No longer available.", None)).collect()
}

fn declare(name: &str, description: &str, schema: Option<&Value>) -> Tool {
    let mut description = description.to_owned();
    let mut members = schema.and_then(Value::as_object).cloned().unwrap_or_default();
    if let Some(schema) = schema.filter(|_| REFUSED.iter().any(|key| members.contains_key(key))) {
        description = format!("{description}\nThe arguments must fit this JSON Schema: {schema}");
        members.retain(|key, _| !REFUSED.contains(&key.as_str()));
    }
    members.insert("type", "object");
    if !members.contains_key("properties") {
        members.insert("properties", json!({}));
    }
    Tool::new(name).with_description(description.trim()).with_schema(Value::from(members).into())
}

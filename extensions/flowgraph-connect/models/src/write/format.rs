//! Asks for an answer that fits a schema, in the strongest way that a provider has.

use crate::ProviderKind;
use flowgraph::Value;
use flowgraph::capability::ModelRequest;
use serde_json::{Map, Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// The provider is given the schema.
    Schema,
    /// The provider promises some JSON object.
    Object,
    /// Only the system prompt asks.
    Instruction,
}

impl Format {
    pub(crate) fn best(kind: ProviderKind, request: &ModelRequest) -> Self {
        let Some(schema) = request.output_schema().filter(|schema| schema.as_object().is_some())
        else {
            return Self::Instruction;
        };
        let object = schema["type"] == "object";
        match kind {
            ProviderKind::OpenAi if object => Self::Schema,
            ProviderKind::Anthropic if all_objects(schema, is_closed) => Self::Schema,
            ProviderKind::OpenAi | ProviderKind::Anthropic => Self::Instruction,
            // The others refuse a format with tools, or enforce it so that no tool can be called.
            _ if request.tools().next().is_some() => Self::Instruction,
            ProviderKind::DeepSeek | ProviderKind::Zai if object => Self::Object,
            ProviderKind::DeepSeek | ProviderKind::Zai => Self::Instruction,
            _ => Self::Schema,
        }
    }

    pub(super) fn members(self, kind: ProviderKind, request: &ModelRequest) -> Map<String, Json> {
        let Some(schema) = request.output_schema() else { return Map::new() };
        let members = match (self, kind) {
            (Self::Instruction, _) => vec![],
            (Self::Object, _) => vec![("response_format", json!({"type": "json_object"}))],
            (Self::Schema, ProviderKind::Anthropic) => {
                vec![(
                    "output_config",
                    json!({"format": {"type": "json_schema", "schema": schema}}),
                )]
            }
            (Self::Schema, ProviderKind::Gemini) => vec![
                ("responseMimeType", json!("application/json")),
                ("responseJsonSchema", json!(schema)),
            ],
            (Self::Schema, _) => {
                let strict = all_objects(schema, |each| is_closed(each) && requires_all(each));
                let spec = json!({"name": "answer", "strict": strict, "schema": schema});
                vec![("response_format", json!({"type": "json_schema", "json_schema": spec}))]
            }
        };
        members.into_iter().map(|(key, value)| (key.into(), value)).collect()
    }
}

/// It goes with every format: a server that enforces a schema need not show it to the model.
pub(super) fn instruction(request: &ModelRequest) -> Option<String> {
    let schema = request.output_schema()?;
    Some(format!("Give your final answer as JSON alone. It must fit this JSON Schema: {schema}"))
}

fn is_closed(schema: &Value) -> bool {
    schema["additionalProperties"] == false
}

fn requires_all(schema: &Value) -> bool {
    let required: std::collections::HashSet<_> =
        schema["required"].elements().iter().filter_map(Value::as_str).collect();
    schema["properties"].members().all(|(name, _)| required.contains(name.as_str()))
}

/// Whether `test` holds for each schema of an object within `schema`.
fn all_objects(schema: &Value, test: impl Fn(&Value) -> bool) -> bool {
    let mut pending = vec![schema];
    while let Some(schema) = pending.pop() {
        let types = &schema["type"];
        let object = *types == "object" || types.elements().iter().any(|name| *name == "object");
        if (object || schema.get("properties").is_some()) && !test(schema) {
            return false;
        }
        for key in ["properties", "$defs", "definitions"] {
            pending.extend(schema[key].members().map(|(_, inner)| inner));
        }
        for key in ["anyOf", "oneOf", "allOf", "prefixItems"] {
            pending.extend(schema[key].elements());
        }
        pending.extend(schema.get("items"));
    }
    true
}

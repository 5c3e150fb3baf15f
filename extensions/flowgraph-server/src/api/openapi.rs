//! The OpenAPI document, from the operations' types.

use super::operation::{Operation, Reply, has_body};
use super::{DraftView, FlowView};
use flowgraph::{Object, Value, object, value};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};

/// Why a request was not carried out.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it describes what `Refusal` sends")]
struct Refused {
    error: Fault,
    /// With a conflict: the flow as it is now.
    flow: Option<FlowView>,
    /// With a conflict: the draft as it is now.
    draft: Option<DraftView>,
}

/// It can also have `findings`, `conflicts`, `connections`, `version` or `answer`.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "it describes what `Refusal` sends")]
struct Fault {
    /// A stable code, such as `version_conflict`.
    code: String,
    /// What is wrong, and what to do.
    message: String,
}

pub(super) struct Document {
    paths: Object,
    replies: SchemaGenerator,
}

impl Default for Document {
    fn default() -> Self {
        let settings =
            SchemaSettings::default().with(|it| it.definitions_path = "/components/schemas".into());
        Self { paths: Object::new(), replies: settings.into_generator() }
    }
}

impl Document {
    /// Gives the schema of all the operation's parameters.
    pub(super) fn add<O: Operation>(&mut self) -> Value {
        let settings = SchemaSettings::default()
            .with(|it| (it.inline_subschemas, it.meta_schema) = (true, None));
        let all = Value::from(settings.into_generator().into_root_schema_for::<O>().to_value());
        let in_path = |name: &str| O::PATH.contains(&format!("{{{name}}}"));
        let (outside, inside): (Vec<_>, Vec<_>) = all["properties"]
            .members()
            .partition(|(name, _)| in_path(name) || !has_body(&O::METHOD));
        let parameter = |(name, schema): (&flowgraph::Text, &Value)| {
            let required = all["required"].elements().iter().any(|it| *it == name.as_str());
            value!({"name": name, "in": if in_path(name) { "path" } else { "query" }, "required": required, "schema": without_null(schema)})
        };
        let needs = O::LEVEL.map_or("Only for a person.".into(), |level| {
            format!("An agent needs the level `{level}`.")
        });
        let (reply, refused) = (
            self.replies.subschema_for::<<O::Reply as Reply>::Data>(),
            self.replies.subschema_for::<Refused>(),
        );
        let content = |media: &str, schema: Value| object! {media => value!({"schema": schema})};
        let mut operation = object! {
            "operationId" => &all["title"],
            "description" => format!("{} {needs}", all["description"].as_str().unwrap_or_default().replace('\n', " ")),
            "parameters" => outside.into_iter().map(parameter).collect::<Value>(),
            "responses" => object! {
                O::STATUS.as_str() => value!({"description": "Done.", "content": content(O::Reply::MEDIA, value!(reply))}),
                "4XX" => value!({"description": "Refused.", "content": content("application/json", value!(refused))}),
            },
        };
        if !inside.is_empty() {
            let required: Vec<_> = all["required"]
                .elements()
                .iter()
                .filter(|it| !it.as_str().is_some_and(in_path))
                .collect();
            let body = value!({"type": "object", "properties": Object::from_iter(inside), "required": required, "additionalProperties": false});
            operation.insert("requestBody", value!({"required": !required.is_empty(), "content": content("application/json", body)}));
        }
        let methods = self.paths[O::PATH].as_object().cloned().unwrap_or_default();
        self.paths.insert(O::PATH, methods.with(O::METHOD.as_str().to_lowercase(), operation));
        all
    }

    pub(super) fn finish(mut self) -> Value {
        value!({
            "openapi": "3.1.0",
            "info": {"title": "flowgraph", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
                "schemas": self.replies.take_definitions(true),
            },
        })
    }
}

/// A query cannot say null.
fn without_null(schema: &Value) -> Object {
    let some = |all: &Value| {
        all.elements().iter().filter(|it| !it.is_null() && **it != "null").collect::<Value>()
    };
    let member = |(key, value): (_, &Value)| {
        (key, if value.as_array().is_some() { some(value) } else { value.clone() })
    };
    schema.members().map(member).collect()
}

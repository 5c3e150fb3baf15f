//! The OpenAPI document, from the operations' types.

use super::operation::{Operation, Reply, has_body, is_in_path};
use crate::views::{DraftView, FlowView};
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
    /// With `invalid_parameters`: what is wrong with each.
    parameters: Option<Vec<BadParameter>>,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it describes what `Refusal` sends")]
struct BadParameter {
    /// Such as `failure.code`. It is empty for the parameters as a whole.
    path: String,
    /// `missing`, `unknown` or `invalid`.
    problem: String,
    /// What it must be, such as `must be an integer`.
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
        let settings = SchemaSettings::default().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let all = Value::from(settings.into_generator().into_root_schema_for::<O>().to_value());
        let required = all["required"].elements();
        let mut parameters = Vec::new();
        let mut in_body = Object::new();
        for (name, schema) in all["properties"].members() {
            if has_body(&O::METHOD) && !is_in_path::<O>(name) {
                in_body.insert(name, schema);
                continue;
            }
            parameters.push(object! {
                "name" => name,
                "in" => if is_in_path::<O>(name) { "path" } else { "query" },
                "required" => required.iter().any(|it| *it == name.as_str()),
                "schema" => without_null(schema),
            });
        }
        let summary = all["description"].as_str().unwrap_or_default().replace('\n', " ");
        let needs = match O::LEVEL {
            Some(level) => format!("An agent needs the level `{level}`."),
            None => "Only for a person.".into(),
        };
        let mut operation = object! {
            "operationId" => &all["title"],
            "description" => format!("{summary} {needs}"),
            "parameters" => parameters,
            "responses" => self.responses::<O>(),
        };
        if !in_body.is_empty() {
            operation.insert("requestBody", request_body(in_body, required));
        }
        let methods = self.paths[O::PATH].as_object().cloned().unwrap_or_default();
        self.paths.insert(O::PATH, methods.with(O::METHOD.as_str().to_lowercase(), operation));
        all
    }

    fn responses<O: Operation>(&mut self) -> Object {
        let reply = self.replies.subschema_for::<<O::Reply as Reply>::Data>();
        let done = content(O::Reply::MEDIA, value!(reply));
        let refused = content("application/json", value!(self.replies.subschema_for::<Refused>()));
        object! {
            O::STATUS.as_str() => value!({"description": "Done.", "content": done}),
            "4XX" => value!({"description": "Refused.", "content": refused}),
        }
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

fn content(media: &str, schema: Value) -> Object {
    object! {media => value!({"schema": schema})}
}

/// `required` may also name parameters that are not in the body.
fn request_body(properties: Object, required: &[Value]) -> Value {
    let is_in_body =
        |name: &&Value| name.as_str().is_some_and(|name| properties.contains_key(name));
    let required: Vec<_> = required.iter().filter(is_in_body).collect();
    let schema = value!({
        "type": "object", "properties": properties, "required": required,
        "additionalProperties": false,
    });
    value!({"required": !required.is_empty(), "content": content("application/json", schema)})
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

//! The contracts as text.

use super::NodeKind;
use crate::config::Field;
use crate::graph::fields::NodeFields;
use crate::node::Kinds;
use crate::wording::listing;
use crate::{Text, Value};

struct Parameter<'a> {
    key: &'a Text,
    schema: &'a Value,
    required: bool,
}

fn parameters(schema: &Value) -> impl Iterator<Item = Parameter<'_>> {
    let required =
        |key: &Text| schema["required"].elements().iter().any(|name| *name == key.as_str());
    schema["properties"].members().map(move |(key, schema)| Parameter {
        key,
        schema,
        required: required(key),
    })
}

fn takes_binding(schema: &Value) -> bool {
    schema["x-binding"] == true || schema["additionalProperties"]["x-binding"] == true
}

/// Where a field can also be a binding, or a name that a host has added, its first form says more.
fn first_form(schema: &Value) -> &Value {
    match schema["anyOf"].elements() {
        [first, text] if text["type"] == "string" => first,
        _ => schema,
    }
}

/// The words that a field can hold. An enum of Rust whose variants have docs is a `oneOf`.
fn choices(schema: &Value) -> Vec<&str> {
    let schema = first_form(schema);
    let forms = schema.get("oneOf").map_or(std::slice::from_ref(schema), Value::elements);
    let words = forms.iter().flat_map(|it| it["enum"].elements().iter().chain(it.get("const")));
    words.filter_map(Value::as_str).collect()
}

impl Parameter<'_> {
    /// The key with its marks, and what it holds where that is not plain.
    fn brief(&self) -> String {
        let nested =
            |schema| parameters(schema).map(|inner| inner.brief()).collect::<Vec<_>>().join(", ");
        let (choices, form) = (choices(self.schema), first_form(self.schema));
        let holds = match (form.get("properties"), form["items"].get("properties")) {
            _ if !choices.is_empty() => format!(": {}", choices.join("|")),
            (Some(_), _) => format!(": {{{}}}", nested(form)),
            (_, Some(_)) => format!(": [{{{}}}]", nested(&form["items"])),
            _ => String::new(),
        };
        let marks = [(self.required, "!"), (takes_binding(self.schema), "*")];
        format!(
            "{}{}{holds}",
            self.key,
            marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect::<String>()
        )
    }

    fn rows(&self, prefix: &str) -> String {
        let (schema, key) = (self.schema, format!("{prefix}{}", self.key));
        let holds = match choices(schema) {
            words if !words.is_empty() => listing(words),
            _ => schema["title"].as_str().or(schema["type"].as_str()).unwrap_or("any value").into(),
        };
        let binding = if takes_binding(schema) { ", binding" } else { "" };
        let default = match schema.get("default") {
            Some(default) => format!("`{default}`"),
            None => if self.required { "required" } else { "" }.into(),
        };
        let meaning = schema["description"].as_str().unwrap_or_default();
        let form = first_form(schema);
        let nested = parameters(&form["items"]).map(|inner| inner.rows(&format!("{key}[].")));
        let nested = nested.chain(parameters(form).map(|inner| inner.rows(&format!("{key}."))));
        format!("| `{key}` | {holds}{binding} | {default} | {meaning} |\n")
            + &nested.collect::<String>()
    }
}

/// A compact guide to writing flows, for a model's prompt.
pub fn authoring_guide() -> String {
    Kinds::builtin().authoring_guide()
}

impl Kinds {
    /// The [`authoring_guide`] with these kinds.
    pub fn authoring_guide(&self) -> String {
        let brief = |schema: &Value, from: usize| {
            parameters(schema).skip(from).map(|p| p.brief()).collect::<Vec<_>>().join(", ")
        };
        let kind = |kind: NodeKind| {
            let ports = if kind.outputs() == ["main"] {
                String::new()
            } else {
                format!(" Ports: {}.", listing(kind.outputs()))
            };
            format!(
                "- `{}` {{{}}}. {}{ports}\n",
                kind.name(),
                brief(&kind.config_schema(), 0),
                kind.summary()
            )
        };
        let beside_config =
            NodeFields::KEYS.iter().position(|key| *key == "config").map_or(0, |at| at + 1);
        format!(
            "{}\n## Node kinds\n\nConfig keys are in braces; `!` marks a required one.\n\n{}\n\
         ## Fields beside `config`\n\n{}.\n\n\
         With `\"on_error\": \"route\"`, a failed item leaves by the port `error` as `{{error: {{code, message}}, item}}`.\n",
            include_str!("guide.md"),
            self.contracts().map(kind).collect::<String>(),
            brief(&NodeFields::schema().into(), beside_config),
        )
    }
}

impl NodeKind {
    /// The contract as a section of Markdown.
    pub fn to_markdown(self) -> String {
        let rows: String =
            parameters(&self.config_schema()).map(|parameter| parameter.rows("")).collect();
        format!(
            "## {}\n\n{}\n\nInputs: {}. Outputs: {}. Emits {}.\n\n\
             | Key | Holds | Default | Meaning |\n|---|---|---|---|\n{rows}\n```json\n{}\n```\n",
            self.name(),
            self.summary(),
            listing(self.inputs()),
            listing(self.outputs()),
            self.emits(),
            Value::from(self.example()),
        )
    }
}

/// The reference page of all node kinds, as Markdown.
#[doc(hidden)]
pub fn reference_page() -> String {
    let sections: Vec<_> = NodeKind::all().map(NodeKind::to_markdown).collect();
    let opening = "With `on_error: route`, any kind but `trigger` also has the output `error`.";
    format!("# Node kinds\n\n{opening}\n\n{}", sections.join("\n"))
}

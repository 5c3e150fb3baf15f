//! What a kind's closure returns, and the ports that follow from its type.

use super::json::with_definitions;
use crate::node::{is_id, resolve};
use crate::{Object, Schema, Text, Value};
use schemars::JsonSchema;
use serde::Serialize;

/// What a kind's closure can return.
///
/// | Type | Emits |
/// |---|---|
/// | Any `T: Serialize + JsonSchema` | One item, on `main` |
/// | [`Route<E>`] | One item, on the port that the variant names |
/// | [`Many<T>`], `Many<Route<E>>` | Any number of those |
pub trait Output: 'static {
    #[doc(hidden)]
    type Item: Item;
    #[doc(hidden)]
    const IS_MANY: bool;

    #[doc(hidden)]
    fn items(&self) -> &[Self::Item];
}

/// One thing that a closure emits. No other crate can name it.
pub trait Item: 'static {
    /// What is written as JSON.
    type Json: Serialize + JsonSchema;
    /// Whether that names a port.
    const IS_ROUTED: bool;

    /// What is written as JSON.
    fn json(&self) -> &Self::Json;
}

/// Emits each element as an item, and nothing if there is none. A plain `Vec` would be one item.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Many<T>(pub Vec<T>);

/// Chooses a port by the variant of an enum.
///
/// Each variant is a port, with the name that serde gives it. A variant with data emits that data,
/// and one without passes the input item on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route<E>(pub E);

impl<T> FromIterator<T> for Many<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self(items.into_iter().collect())
    }
}

impl<T: Serialize + JsonSchema + 'static> Item for T {
    type Json = T;
    const IS_ROUTED: bool = false;

    fn json(&self) -> &T {
        self
    }
}

impl<E: Serialize + JsonSchema + 'static> Item for Route<E> {
    type Json = E;
    const IS_ROUTED: bool = true;

    fn json(&self) -> &E {
        &self.0
    }
}

impl<T: Item> Output for T {
    type Item = T;
    const IS_MANY: bool = false;

    fn items(&self) -> &[T] {
        std::slice::from_ref(self)
    }
}

impl<T: Item> Output for Many<T> {
    type Item = T;
    const IS_MANY: bool = true;

    fn items(&self) -> &[T] {
        &self.0
    }
}

pub(super) struct Port {
    pub(super) name: Text,
    /// Of its items. `None` if it passes the input on.
    pub(super) schema: Option<Schema>,
}

impl Port {
    pub(super) fn new(name: &str, schema: Option<&Value>) -> Result<Self, String> {
        let schema = schema.map(|schema| Schema::new(closed(schema))).transpose();
        let schema =
            schema.map_err(|error| format!("its output has a type whose schema is {error}"))?;
        Ok(Self { name: name.into(), schema })
    }
}

/// The variants of an enum with this schema, with `main` first.
pub(super) fn ports_of_enum(root: &Value) -> Result<Vec<Port>, String> {
    let not_an_enum = "`Route` needs an enum that serde tags in its default way";
    let schema = resolve(root, root);
    let forms = schema.get("oneOf").map_or(std::slice::from_ref(schema), Value::elements);
    let mut ports = Vec::new();
    for form in forms {
        let names: Vec<_> = form["enum"].elements().iter().chain(form.get("const")).collect();
        for name in &names {
            ports.push(Port::new(name.as_str().ok_or(not_an_enum)?, None)?);
        }
        match form["properties"].members().collect::<Vec<_>>()[..] {
            [] if !names.is_empty() => {}
            [(name, data)] if form["additionalProperties"] == false => {
                ports.push(Port::new(name, Some(&with_definitions(data, &root["$defs"])))?);
            }
            _ => return Err(not_an_enum.into()),
        }
    }
    ports.sort_by_key(|port| port.name != "main");
    Ok(ports)
}

pub(super) fn check_port_names(names: &[&str]) -> Result<(), String> {
    for (at, name) in names.iter().enumerate() {
        if *name == "error" {
            return Err("the port `error` is the engine's own; rename that port".into());
        } else if !is_id(name) || names[..at].contains(name) {
            return Err(format!(
                "the port `{name}` needs a name of its own, of letters, digits and `_`"
            ));
        }
    }
    Ok(())
}

/// A struct is written with no keys but its own, so a flow that reads another has a fault.
fn closed(schema: &Value) -> Value {
    let Some(mut members) = schema.as_object().cloned() else { return schema.clone() };
    members.update("items", |items| *items = closed(items));
    members.update("properties", |all| {
        *all = all.members().map(|(key, it)| (key, closed(it))).collect::<Object>().into();
    });
    if members.contains_key("properties") && lists_all_keys(schema) {
        members.insert("additionalProperties", false);
    }
    members.into()
}

/// Whether the type with this schema has no keys beside its `properties`.
pub(super) fn lists_all_keys(schema: &Value) -> bool {
    let others = ["oneOf", "anyOf", "allOf", "$ref", "patternProperties", "unevaluatedProperties"];
    schema.get("type").is_some()
        && schema.get("additionalProperties").is_none_or(|more| *more == false)
        && others.iter().all(|key| schema.get(key).is_none())
}

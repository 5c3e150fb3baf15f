//! From Rust types to schemas, and from values to Rust types.

use crate::{Failure, Schema, Value};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::{Deserialize, DeserializeOwned, Deserializer, IgnoredAny};
use std::any::Any;
use std::borrow::Cow;

/// The config of a kind that has none, or the input of one that does not read its item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Unused;

impl<'de> Deserialize<'de> for Unused {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        IgnoredAny::deserialize(deserializer).map(|_| Self)
    }
}

impl JsonSchema for Unused {
    fn schema_name() -> Cow<'static, str> {
        "Unused".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

pub(super) fn schema_to_read<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::default().for_deserialize())
}

pub(super) fn schema_to_write<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::default().for_serialize())
}

/// No `$ref` in it points to its root, so that a part of it can stand alone.
fn schema_of<T: JsonSchema>(settings: SchemaSettings) -> Value {
    let mut generator = settings.with(|it| it.inline_subschemas = true).into_generator();
    let schema = Value::from(generator.subschema_for::<T>().to_value());
    let definitions = serde_json::Value::Object(generator.take_definitions(true));
    with_definitions(&schema, &definitions.into())
}

pub(super) fn with_definitions(schema: &Value, definitions: &Value) -> Value {
    match schema.as_object().filter(|_| definitions.members().next().is_some()) {
        Some(members) => members.clone().with("$defs", definitions).into(),
        None => schema.clone(),
    }
}

pub(super) fn from_value<T: DeserializeOwned + 'static>(value: &Value) -> Option<T> {
    let mut shared: Option<T> = None;
    if let Some(place) = (&mut shared as &mut dyn Any).downcast_mut::<Option<Value>>() {
        *place = Some(value.clone());
        return shared;
    }
    // The first way copies nothing, and the second also reads map keys that are numbers.
    T::deserialize(value.deserializer()).ok().or_else(|| value.to_serde().ok())
}

/// A Rust type that values are read as.
pub(super) struct ReadType {
    pub(super) schema: Schema,
    /// Whether the schema states bounds that serde does not check.
    has_bounds: bool,
    /// What a failure calls the value.
    subject: String,
    pub(super) is_readable: fn(&Value) -> bool,
}

impl ReadType {
    pub(super) fn new(
        schema: &Value,
        is_readable: fn(&Value) -> bool,
        subject: String,
    ) -> Result<Self, String> {
        let compiled = Schema::new(schema)
            .map_err(|error| format!("{subject} has a type whose schema is {error}"))?;
        Ok(Self { schema: compiled, has_bounds: has_bounds(schema), subject, is_readable })
    }

    pub(super) fn read<T: DeserializeOwned + 'static>(&self, value: &Value) -> Result<T, Failure> {
        let typed = self.is_in_bounds(value).then(|| from_value(value)).flatten();
        typed.ok_or_else(|| self.mismatch(value))
    }

    pub(super) fn check(&self, value: &Value) -> Result<(), Failure> {
        let fits = self.is_in_bounds(value) && (self.is_readable)(value);
        if fits { Ok(()) } else { Err(self.mismatch(value)) }
    }

    fn is_in_bounds(&self, value: &Value) -> bool {
        !self.has_bounds || self.schema.check(value).is_ok()
    }

    /// serde's own message would quote the value, so the schema explains the fault instead.
    #[cold]
    fn mismatch(&self, value: &Value) -> Failure {
        let fault = match self.schema.check(value) {
            Err(fault) => fault.to_string(),
            Ok(()) => "A part has the right JSON type, but a value that the kind refuses.".into(),
        };
        Failure::new("type_mismatch", format!("{} does not fit. {fault}", self.subject))
    }
}

fn has_bounds(schema: &Value) -> bool {
    const BOUNDS: [&str; 10] = [
        "maximum",
        "exclusiveMinimum",
        "exclusiveMaximum",
        "multipleOf",
        "minLength",
        "maxLength",
        "pattern",
        "minItems",
        "maxItems",
        "uniqueItems",
    ];
    crate::schema::parts(schema).any(|part| {
        let is_unsigned = part["format"].as_str().is_some_and(|name| name.starts_with("uint"));
        let has_minimum = part["minimum"].as_f64().is_some_and(|it| it != 0.0 || !is_unsigned);
        let states = |key: &&str| part.get(key).is_some_and(|it| it.as_object().is_none());
        has_minimum || BOUNDS.iter().any(states)
    })
}

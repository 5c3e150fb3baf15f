//! From Rust types to schemas, and from values to Rust types.

use crate::{Failure, ParameterError, Schema, Value};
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

fn in_place<T: DeserializeOwned + 'static>(value: &Value) -> Option<T> {
    let mut shared: Option<T> = None;
    if let Some(place) = (&mut shared as &mut dyn Any).downcast_mut::<Option<Value>>() {
        *place = Some(value.clone());
        return shared;
    }
    T::deserialize(value.deserializer()).ok()
}

/// Reads a value as some type, and drops the result.
pub(super) type Check = fn(&ReadType, &Value) -> Result<(), Failure>;

/// A Rust type that values are read as.
pub(super) struct ReadType {
    pub(super) schema: Schema,
    /// Whether serde would take values that the schema refuses.
    is_lenient: bool,
    /// What a failure calls the value.
    subject: String,
    check: Check,
}

impl ReadType {
    pub(super) fn new(schema: &Value, check: Check, subject: String) -> Result<Self, String> {
        let compiled = Schema::new(schema)
            .map_err(|error| format!("{subject} has a type whose schema is {error}"))?;
        let is_lenient = has_bounds(schema) || has_struct_variants(schema);
        Ok(Self { schema: compiled, is_lenient, subject, check })
    }

    /// serde's own message would quote the value, so the schema explains a fault.
    pub(super) fn read<T: DeserializeOwned + 'static>(&self, value: &Value) -> Result<T, Failure> {
        if !self.is_lenient
            && let Some(typed) = in_place(value)
        {
            return Ok(typed);
        }
        self.schema.check(value).map_err(|fault| self.mismatch(fault))?;
        in_place(value).or_else(|| value.to_serde().ok()).ok_or_else(|| {
            self.failure("A part has the right JSON type, but a value that the kind refuses.")
        })
    }

    pub(super) fn check(&self, value: &Value) -> Result<(), Failure> {
        (self.check)(self, value)
    }

    pub(super) fn mismatch(&self, fault: ParameterError) -> Failure {
        // That leaves out the list of the keys that were sent, where there are faults in members.
        self.failure(fault.clone().about(|_| true).unwrap_or(fault))
    }

    fn failure(&self, fault: impl std::fmt::Display) -> Failure {
        Failure::new("type_mismatch", format!("{} does not fit. {fault}", self.subject))
    }
}

/// serde reads the struct in a tagged or untagged enum from an array too, by position.
fn has_struct_variants(schema: &Value) -> bool {
    crate::schema::parts(schema).any(|part| {
        let mut forms = part["oneOf"].elements().iter().chain(part["anyOf"].elements());
        forms.any(|form| form.get("properties").is_some())
    })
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

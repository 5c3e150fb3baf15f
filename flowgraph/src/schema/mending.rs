//! Two slips that models make with JSON, and whose meaning is plain: a null for a property that is
//! optional and cannot be null, and an object or array that is written as JSON text.

use super::meter;
use crate::{Limits, Object, Value};
use flowgraph_value::schema::follow;

/// The value without those slips. It may still miss the schema.
pub(super) fn mend(schema: &Value, value: &Value) -> Value {
    let mended = Place::of(schema).mend(value, Limits::default().value_depth());
    mended.unwrap_or_else(|| value.clone())
}

/// The value without the null members that the schema neither requires nor has a place for.
pub(super) fn without_stray_nulls(schema: &Value, value: &Value) -> Value {
    Place::of(schema).without_stray_nulls(value)
}

/// All schemas that may apply at one place of a value.
pub(super) struct Place<'a> {
    root: &'a Value,
    schemas: Vec<&'a Value>,
}

impl<'a> Place<'a> {
    pub(super) fn of(root: &'a Value) -> Self {
        Self::new(root, vec![root])
    }

    fn new(root: &'a Value, mut due: Vec<&'a Value>) -> Self {
        let mut seen = foldhash::HashSet::default();
        let mut schemas = Vec::new();
        while let Some(schema) = due.pop() {
            if !meter::spend(8) {
                break;
            }
            if schema.as_object().is_some() && seen.insert(std::ptr::from_ref(schema)) {
                let forms = ["allOf", "anyOf", "oneOf"].map(|key| schema[key].elements());
                due.extend(forms.into_iter().flatten().chain(follow(root, schema)));
                schemas.push(schema);
            }
        }
        Self { root, schemas }
    }

    fn inside(&self, step: impl Fn(&'a Value) -> &'a Value) -> Self {
        Self::new(self.root, self.schemas.iter().copied().map(step).collect())
    }

    pub(super) fn member(&self, key: &str) -> Self {
        self.inside(|schema| {
            schema["properties"].get(key).unwrap_or(&schema["additionalProperties"])
        })
    }

    pub(super) fn element(&self, index: usize) -> Self {
        self.inside(|schema| {
            schema["prefixItems"].elements().get(index).unwrap_or(&schema["items"])
        })
    }

    /// Whether the schemas name types, and not this one.
    pub(super) fn rules_out(&self, type_name: &str) -> bool {
        let types_of = |schema: &'a Value| {
            let named = schema["type"].elements().iter().chain([&schema["type"]]);
            let choices = schema["enum"].elements().iter().chain(schema.get("const"));
            named.filter_map(Value::as_str).chain(choices.map(|choice| choice.type_name()))
        };
        let mut types = self.schemas.iter().copied().flat_map(types_of).peekable();
        types.peek().is_some() && types.all(|named| meter::spend(1) && named != type_name)
    }

    fn is_optional(&self, key: &str) -> bool {
        let requires = |schema: &&Value| {
            schema["required"].elements().iter().any(|it| meter::spend(1) && *it == key)
        };
        let mut declaring = self.schemas.iter().filter(|it| it["properties"].get(key).is_some());
        !self.schemas.iter().any(requires) || declaring.any(|schema| !requires(schema))
    }

    fn without_stray_nulls(&self, value: &Value) -> Value {
        match value {
            _ if self.schemas.is_empty() => value.clone(),
            Value::Array(elements) => {
                let prune = |(index, element)| self.element(index).without_stray_nulls(element);
                elements.iter().enumerate().map(prune).collect()
            }
            Value::Object(members) => {
                let mut kept = Object::new();
                for (key, member) in members.iter() {
                    let place = self.member(key);
                    let has_no_place = || place.rules_out("null") || self.is_closed_to(key);
                    if !(member.is_null() && has_no_place() && self.is_optional(key)) {
                        kept.insert(key, place.without_stray_nulls(member));
                    }
                }
                kept.into()
            }
            _ => value.clone(),
        }
    }

    fn is_closed_to(&self, key: &str) -> bool {
        let may_declare = |schema: &&Value| {
            schema["properties"].get(key).or(schema.get("patternProperties")).is_some()
        };
        self.schemas.iter().any(|schema| schema["additionalProperties"] == false)
            && !self.schemas.iter().any(may_declare)
    }

    /// `None` if decoding would nest it more than `room` levels deep.
    fn mend(&self, value: &Value, room: u32) -> Option<Value> {
        match value {
            _ if self.schemas.is_empty() => (value.depth() <= room).then(|| value.clone()),
            Value::String(text) if self.rules_out("string") => match text.parse::<Value>() {
                Ok(inner @ (Value::Object(_) | Value::Array(_)))
                    if !self.rules_out(inner.type_name()) =>
                {
                    self.mend(&inner, room)
                }
                _ => Some(value.clone()),
            },
            Value::Array(elements) => {
                let room = room.checked_sub(1)?;
                let mend = |(index, element)| self.element(index).mend(element, room);
                elements.iter().enumerate().map(mend).collect()
            }
            Value::Object(members) => self.mend_members(members, room.checked_sub(1)?),
            _ => Some(value.clone()),
        }
    }

    fn mend_members(&self, members: &Object, room: u32) -> Option<Value> {
        let mut mended = Object::new();
        for (key, member) in members.iter() {
            let place = self.member(key);
            if !(member.is_null() && place.rules_out("null") && self.is_optional(key)) {
                mended.insert(key, place.mend(member, room)?);
            }
        }
        Some(mended.into())
    }
}

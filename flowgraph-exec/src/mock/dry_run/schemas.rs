//! What a dry run reads from a JSON Schema.

use super::facts::Grade;
use crate::script::{sample, types_of};
use flowgraph::node::{admits_null, resolve};
use flowgraph::{Object, Text, Value};

/// How far a schema is followed.
const STEPS: usize = 10_000;

pub(super) fn made_from(schema: Option<&Value>) -> Value {
    schema.map(sample).filter(|value| !value.is_null()).unwrap_or_else(|| Object::new().into())
}

/// What a schema says of its values other than null. `None` if these can have several forms.
pub(super) fn only_form<'a>(root: &'a Value, schema: &'a Value) -> Option<&'a Value> {
    let has_forms =
        |it: &Value| ["anyOf", "oneOf", "allOf"].iter().any(|key| it.get(key).is_some());
    let schema = resolve(root, schema);
    if !has_forms(schema) {
        return Some(schema);
    }
    let forms = ["anyOf", "oneOf", "allOf"].iter().flat_map(|key| schema[*key].elements());
    let mut forms = forms.map(|form| resolve(root, form)).filter(|form| form["type"] != "null");
    let has_own = ["type", "properties", "items"].iter().any(|key| schema.get(key).is_some());
    forms.next().filter(|form| forms.next().is_none() && !has_own && !has_forms(form))
}

pub(super) fn is_required(object: &Value, key: &str) -> bool {
    object["required"].elements().iter().any(|name| *name == key)
}

/// A place in the values of a schema.
#[derive(Clone, Copy)]
pub(super) struct Declared<'a> {
    pub(super) schema: &'a Value,
    /// Whether it, or something on the way to it, can be null or absent.
    pub(super) may_be_null: bool,
}

/// `None` if the schema does not name the keys.
pub(super) fn declared_at<'a, 'k>(
    root: &'a Value,
    keys: impl IntoIterator<Item = &'k Text>,
) -> Option<Declared<'a>> {
    let mut schema = only_form(root, root)?;
    let mut may_be_null = admits_null(resolve(root, root));
    for key in keys {
        let property = schema["properties"].get(key)?;
        may_be_null |= !is_required(schema, key) || admits_null(resolve(root, property));
        schema = only_form(root, property)?;
    }
    Some(Declared { schema, may_be_null })
}

/// The values that a schema lists, if it does.
pub(super) fn options(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(|it| &it[..]))
}

/// Of the values that are made from a schema.
pub(super) fn grade(schema: Option<&Value>) -> Grade {
    schema.map_or(Grade::Unknown, |root| grade_of_part(root, root))
}

pub(super) fn grade_of_part(root: &Value, part: &Value) -> Grade {
    let (mut open, mut grade) = (vec![part], Grade::Typed);
    for _ in 0..STEPS {
        let Some(schema) = open.pop() else { return grade };
        let Some(schema) = only_form(root, schema) else { break };
        let before = open.len();
        open.extend(schema["properties"].members().map(|(_, property)| property));
        open.extend(schema.get("items"));
        let listed = options(schema).unwrap_or_default().iter().map(|option| option.type_name());
        let named = types_of(schema).map(|name| if name == "integer" { "number" } else { name });
        let types: Vec<_> = named.chain(listed).filter(|name| *name != "null").collect();
        let is_scalar = types.iter().all(|name| !matches!(*name, "object" | "array"));
        let is_whole = options(schema).is_some() || is_scalar && schema.get("type").is_some();
        let has_map = schema["additionalProperties"].as_object().is_some();
        if has_map || open.len() == before && !is_whole {
            break;
        } else if types.iter().any(|name| *name != types[0]) {
            grade = Grade::Shaped;
        }
    }
    Grade::Partial
}

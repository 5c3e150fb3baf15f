//! Shapes from JSON Schemas, and back.

use super::values::End;
use super::{ALL, MOST_DEPTH, MOST_WEIGHT, NULL, NUMBER, OBJECT, STRING, bit, hint};
use super::{Format, Gap, Record, Rest, Shape, Unit};
use flowgraph_value::schema::resolve;
use flowgraph_value::{Object, Value};
use std::cmp::Ordering::{Equal, Greater, Less};

impl Shape {
    /// What the schema allows. Keywords that are not understood only make it allow more.
    pub fn of_schema(schema: &Value) -> Self {
        Self::read(schema, schema, 0, &mut { MOST_WEIGHT })
    }

    fn read(root: &Value, schema: &Value, depth: u32, budget: &mut u32) -> Self {
        let schema = resolve(root, schema);
        if depth >= MOST_DEPTH || *budget == 0 {
            return Self::unknown();
        }
        *budget -= 1;
        if let Some(values) = schema
            .get("const")
            .map(std::slice::from_ref)
            .or(schema.get("enum").map(Value::elements))
        {
            let (scalars, others): (Vec<_>, Vec<_>) = values.iter().partition(|it| it.depth() == 0);
            let null = (schema["nullable"] == true).then_some(Value::Null);
            let scalars = Self::one_of(scalars.into_iter().cloned().chain(null));
            return others.into_iter().map(Self::of_value).chain([scalars]).collect();
        }
        let mut inner = |schema: &Value| Self::read(root, schema, depth + 1, budget);
        let names =
            schema["type"].elements().iter().chain([&schema["type"]]).filter_map(Value::as_str);
        let types = names.map(bit).reduce(|all, one| all | one).unwrap_or(ALL)
            | u8::from(schema["nullable"] == true);
        let uniform = schema["items"].as_object().is_some() && schema.get("prefixItems").is_none();
        let element = uniform.then(|| inner(&schema["items"]).into());
        let (low, high) = ends(schema);
        let mut shape = Self::new(types, element, record(schema, &mut inner).map(Into::into))
            .with_ends(low, high)
            .with_format(format(schema))
            .hinted(if types == ALL { 0 } else { hints(schema) });
        for forms in ["anyOf", "oneOf"].into_iter().filter_map(|key| schema[key].as_array()) {
            shape = shape.and(&forms.iter().map(&mut inner).collect());
        }
        schema["allOf"].elements().iter().fold(shape, |shape, part| shape.and(&inner(part)))
    }

    /// At least the values that both have.
    fn and(&self, other: &Self) -> Self {
        let record = match (self.record(), other.record()) {
            (Some(ours), Some(theirs)) => {
                let mut fields = theirs.fields.clone();
                for (key, shape) in &ours.fields {
                    // A key is optional only if neither requires it.
                    let both = |other: &Self| {
                        shape.and(other).unhinted(hint::ABSENT & !(shape.hints & other.hints))
                    };
                    fields.insert(key.clone(), theirs.fields.get(key).map_or(shape.clone(), both));
                }
                let rests = [ours.rest, theirs.rest];
                let rest = if rests.contains(&Rest::Closed) {
                    Rest::Closed
                } else {
                    ours.rest.max(theirs.rest)
                };
                Some(Record { fields, rest }.into())
            }
            _ => self.record.clone().or(other.record.clone()),
        };
        let element = self.element.clone().or(other.element.clone());
        let narrower = if self.listed().is_some() || other.domain.is_none() { self } else { other };
        narrower
            .within(self.types & other.types)
            .with_parts(element, record)
            .with_format(self.format.or(other.format))
            .hinted(self.hints | other.hints)
    }

    /// The shape as a JSON Schema.
    pub fn to_schema(&self) -> Value {
        let names: Vec<_> = self.type_names().collect();
        let mut schema = match names[..] {
            [] => return false.into(),
            [name] => Object::new().with("type", name),
            _ if self.types == ALL => Object::new(),
            _ => Object::new().with("type", names),
        };
        let is_enum = self.types & !(NULL | NUMBER | STRING) == 0 && !self.is_constant();
        if let Some(values) = self.listed().filter(|_| is_enum) {
            let null = self.may_be("null").then_some(Value::Null);
            schema.insert("enum", values.iter().cloned().chain(null).collect::<Value>());
        }
        schema.extend(self.element.as_ref().map(|element| ("items", element.to_schema())));
        if let Some(Record { fields, rest }) = self.record().filter(|_| self.types & OBJECT != 0) {
            schema.insert(
                "properties",
                fields.iter().map(|(key, shape)| (key, shape.to_schema())).collect::<Object>(),
            );
            schema.extend((*rest == Rest::Closed).then_some(("additionalProperties", false)));
        }
        schema.into()
    }
}

fn record(schema: &Value, inner: &mut impl FnMut(&Value) -> Shape) -> Option<Record> {
    let required: Vec<_> =
        schema["required"].elements().iter().filter_map(Value::as_text).collect();
    let free =
        ["patternProperties", "if", "dependentSchemas"].iter().any(|key| schema.get(key).is_some());
    let rest = match schema.get("additionalProperties") {
        _ if free => Rest::Unknown,
        Some(Value::Bool(false)) => Rest::Closed,
        None if schema["properties"].members().next().is_some() => Rest::Open,
        _ => Rest::Unknown,
    };
    let mut record = Record {
        fields: required.iter().map(|key| ((*key).clone(), Shape::unknown())).collect(),
        rest,
    };
    for (key, property) in schema["properties"].members() {
        let shape = match inner(property).named(key) {
            shape if record.fields.contains_key(key) => shape,
            // A schema that has no `required` often just leaves that unsaid.
            shape if schema.get("required").is_none() => shape.or_null(),
            shape => shape.or_gap(Gap::Absent),
        };
        record.fields.insert(key.clone(), shape);
    }
    (rest != Rest::Unknown || !record.fields.is_empty()).then_some(record)
}

fn ends(schema: &Value) -> (End, End) {
    let end = |(key, side)| {
        let number = schema.get(key).filter(|it| it.as_number().is_some())?;
        Some(End::At(number.clone(), side))
    };
    let low = [("minimum", Equal), ("exclusiveMinimum", Greater)].into_iter().filter_map(end).max();
    let high = [("maximum", Equal), ("exclusiveMaximum", Less)].into_iter().filter_map(end).min();
    (low.unwrap_or(End::Lowest), high.unwrap_or(End::Highest))
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name || schema["type"].elements().iter().any(|own| *own == name)
}

/// Those that do not fit the schema's types are left off later.
fn hints(schema: &Value) -> u8 {
    let may_be_empty = schema["minItems"].as_u64().is_none_or(|least| least == 0)
        && schema.get("prefixItems").is_none();
    let has_fractions = has_type(schema, "number") && schema["multipleOf"].as_i64().is_none()
        || format(schema) == Some(Format::Numeric)
            && schema["pattern"].as_str().is_none_or(|pattern| pattern.contains('.'));
    let given = |holds: bool, hint: u8| if holds { hint } else { 0 };
    hint::NULL | given(may_be_empty, hint::EMPTY) | given(has_fractions, hint::FRACTION)
}

fn format(schema: &Value) -> Option<Format> {
    match schema["format"].as_str() {
        Some("date-time") => return Some(Format::DateTime),
        Some("date") => return Some(Format::Date),
        Some("unix-time") => return Some(Format::Time(Unit::Seconds)),
        Some("decimal" | "int64" | "uint64") if has_type(schema, "string") => {
            return Some(Format::Numeric);
        }
        _ => {}
    }
    if has_type(schema, "string") {
        return schema["pattern"].as_str().is_some_and(spells_number).then_some(Format::Numeric);
    }
    let about = schema["description"].as_str()?.to_ascii_lowercase();
    let words: Vec<_> = about.split(|letter: char| !letter.is_alphanumeric()).collect();
    let says = |any: &[&str]| words.iter().any(|word| any.contains(word));
    match (says(&["milliseconds", "millis", "ms"]), says(&["seconds"])) {
        (true, false) => Some(Format::Time(Unit::Milliseconds)),
        (false, true) => Some(Format::Time(Unit::Seconds)),
        _ => None,
    }
}

/// Whether a pattern allows only numbers, and those of several lengths.
fn spells_number(pattern: &str) -> bool {
    let parts = ["0-9", "1-9", "\\d", "\\.", "[.]", "-?", "?:"];
    let rest = parts.iter().fold(pattern.to_owned(), |rest, part| rest.replace(part, ""));
    rest.starts_with('^')
        && rest.ends_with('$')
        && rest.contains(['+', '*', ','])
        && pattern.matches('.').count() <= 1
        && rest.chars().all(|sign| sign.is_ascii_digit() || "^$[]+*?{},()|".contains(sign))
}

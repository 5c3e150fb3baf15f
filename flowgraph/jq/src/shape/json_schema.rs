//! Shapes from JSON Schemas, and back.

use super::{ALL, MOST_DEPTH, MOST_WEIGHT, OBJECT, Record, Rest, Shape, TYPES, bit};
use flowgraph_value::schema::resolve;
use flowgraph_value::{Object, Value};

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
            return values.iter().map(Self::of_value).collect();
        }
        let mut inner = |schema: &Value| Self::read(root, schema, depth + 1, budget);
        let names =
            schema["type"].elements().iter().chain([&schema["type"]]).filter_map(Value::as_str);
        let types = names.map(bit).reduce(|all, one| all | one).unwrap_or(ALL)
            | u8::from(schema["nullable"] == true);
        let uniform = schema["items"].as_object().is_some() && schema.get("prefixItems").is_none();
        let element = uniform.then(|| inner(&schema["items"]).into());
        let mut shape = Self::new(types, element, record(schema, &mut inner).map(Into::into));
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
                    fields.insert(
                        key.clone(),
                        theirs.fields.get(key).map_or(shape.clone(), |other| shape.and(other)),
                    );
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
        Self::new(self.types & other.types, self.element.clone().or(other.element.clone()), record)
    }

    /// The shape as a JSON Schema.
    pub fn to_schema(&self) -> Value {
        let names: Vec<_> = TYPES.into_iter().filter(|name| self.may_be(name)).collect();
        let mut schema = match names[..] {
            [] => return false.into(),
            [name] => Object::new().with("type", name),
            _ if self.types == ALL => Object::new(),
            _ => Object::new().with("type", names),
        };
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
        let (shape, needed) = (inner(property), record.fields.contains_key(key));
        record.fields.insert(key.clone(), if needed { shape } else { shape.or_null() });
    }
    (rest != Rest::Unknown || !record.fields.is_empty()).then_some(record)
}

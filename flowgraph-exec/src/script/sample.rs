//! A value made from a JSON Schema.

use flowgraph::node::resolve;
use flowgraph::{Object, Value};

mod pattern;

/// Below this depth only what is required is made, so that a schema that refers to itself ends.
const FULL_DEPTH: usize = 5;
const MOST_DEPTH: usize = 32;
/// The most values and characters of one sample.
const BUDGET: usize = 100_000;
/// A pattern has to be compiled.
const PATTERN_COST: u64 = 100;

pub(crate) fn sample(schema: &Value) -> Value {
    Sampler { root: schema, budget: BUDGET }.make(schema, 0, 0)
}

/// The names in a schema's own `type`.
pub(crate) fn types_of(schema: &Value) -> impl Iterator<Item = &str> {
    schema["type"].elements().iter().chain([&schema["type"]]).filter_map(Value::as_str)
}

struct Sampler<'a> {
    root: &'a Value,
    budget: usize,
}

fn count(bound: &Value) -> Option<usize> {
    bound.as_u64().map(|count| count.min(BUDGET as u64) as usize)
}

impl Sampler<'_> {
    /// Pays for what is copied from the schema, which may be large and come many times.
    fn spend(&mut self, cost: u64) {
        self.budget = self.budget.saturating_sub(cost.try_into().unwrap_or(usize::MAX));
    }

    /// Authors often give an example or a default of another type, such as `""` for a number.
    fn has_types(&mut self, schema: &Value, value: &Value, depth: usize) -> bool {
        let schema = resolve(self.root, schema);
        if schema.as_object().is_none() {
            return true;
        }
        self.spend(1);
        if self.budget == 0 || depth > MOST_DEPTH {
            return false;
        }
        let is_named =
            |name: &str| name == value.type_name() || name == "integer" && value.as_f64().is_some();
        let mut fits = |schema: &Value, value: &Value| self.has_types(schema, value, depth + 1);
        let forms = schema.get("anyOf").unwrap_or(&schema["oneOf"]).elements();
        (schema.get("type").is_none() || types_of(schema).any(is_named))
            && (forms.is_empty() || forms.iter().any(|form| fits(form, value)))
            && schema["allOf"].elements().iter().all(|part| fits(part, value))
            && value.elements().iter().all(|element| fits(&schema["items"], element))
            && value.members().all(|(key, it)| fits(&schema["properties"][key.as_str()], it))
    }

    /// `variant` tells the elements of one array apart.
    fn make(&mut self, schema: &Value, depth: usize, variant: usize) -> Value {
        let schema = resolve(self.root, schema);
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 || depth > MOST_DEPTH {
            return Value::Null;
        }
        let options = schema["enum"].elements();
        let stated = schema.get("const").or(options.get(variant % options.len().max(1)));
        let mut shown = schema["examples"].elements().iter().chain(schema.get("default"));
        if let Some(value) =
            stated.or_else(|| shown.find(|it| !it.is_null() && self.has_types(schema, it, 0)))
        {
            self.spend((value.size() / 16).saturating_sub(1));
            return value.clone();
        }
        let mut forms = schema["anyOf"].elements().iter().chain(schema["oneOf"].elements());
        let form = forms
            .find(|form| (form["type"] == "null") == (depth > FULL_DEPTH))
            .or(schema["anyOf"].elements().first());
        let parts: Vec<_> = schema["allOf"]
            .elements()
            .iter()
            .chain(form)
            .map(|part| self.make(part, depth + 1, variant))
            .collect();
        let own = self.typed(schema, depth, variant);
        parts.into_iter().fold(own, |all, part| match (all, part) {
            (Value::Object(mut all), Value::Object(part)) => {
                all.extend(part.iter().filter(|(_, value)| !value.is_null()));
                all.into()
            }
            (Value::Null, part) => part,
            (all, _) => all,
        })
    }

    fn typed(&mut self, schema: &Value, depth: usize, variant: usize) -> Value {
        let listed =
            schema["type"].elements().iter().filter_map(Value::as_str).find(|name| *name != "null");
        let implied = [("properties", "object"), ("required", "object"), ("items", "array")];
        let implied =
            implied.into_iter().find(|(key, _)| schema.get(key).is_some()).map(|(_, name)| name);
        match schema["type"].as_str().or(listed).or(implied) {
            Some("object") => self.object(schema, depth, variant).into(),
            Some("array") => {
                let (fixed, least) =
                    (schema["prefixItems"].elements(), count(&schema["minItems"]).unwrap_or(0));
                let usual = fixed
                    .len()
                    .max(usize::from(depth <= FULL_DEPTH && schema.get("items").is_some()));
                let length = usual
                    .max(least)
                    .min(count(&schema["maxItems"]).unwrap_or(usize::MAX))
                    .min(self.budget);
                (0..length)
                    .map(|at| self.make(fixed.get(at).unwrap_or(&schema["items"]), depth + 1, at))
                    .collect()
            }
            Some("string") => self.string(schema, variant).into(),
            Some(kind @ ("number" | "integer")) => {
                number(schema, kind == "integer", variant).into()
            }
            Some("boolean") => true.into(),
            _ => Value::Null,
        }
    }

    fn object(&mut self, schema: &Value, depth: usize, variant: usize) -> Object {
        let required = schema["required"].elements().iter().filter_map(Value::as_text);
        let optional =
            schema["properties"].members().map(|(key, _)| key).filter(|_| depth <= FULL_DEPTH);
        let mut object = Object::new();
        for key in optional.chain(required) {
            if !object.contains_key(key) && self.budget > 0 {
                let property =
                    schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
                self.spend(key.len() as u64 / 16);
                let open = property.as_object().is_none_or(Object::is_empty);
                object.insert(
                    key,
                    if open { "sample".into() } else { self.make(property, depth + 1, variant) },
                );
            }
        }
        object
    }

    fn string(&mut self, schema: &Value, variant: usize) -> String {
        let mut text = match schema["format"].as_str() {
            Some("date-time") => "2000-01-01T00:00:00Z".into(),
            Some("date") => "2000-01-01".into(),
            Some("time") => "00:00:00Z".into(),
            Some("duration") => "P1D".into(),
            Some("ipv4") => "192.0.2.1".into(),
            Some("ipv6") => "2001:db8::1".into(),
            Some("email") => "sample@example.com".into(),
            Some("uri" | "url") => "https://example.com/".into(),
            Some("uuid") => "00000000-0000-4000-8000-000000000000".into(),
            _ if variant > 0 => format!("{variant}sample"),
            _ => String::from("sample"),
        };
        let missing =
            count(&schema["minLength"]).unwrap_or(0).saturating_sub(text.len()).min(self.budget);
        self.budget -= missing;
        text.extend(std::iter::repeat_n('x', missing));
        text.truncate(count(&schema["maxLength"]).unwrap_or(usize::MAX));
        let Some(source) = schema["pattern"].as_str() else { return text };
        self.spend(PATTERN_COST);
        let matching = pattern::instead_of(&text, source, variant);
        self.spend(matching.as_ref().map_or(0, String::len) as u64);
        matching.unwrap_or(text)
    }
}

fn number(schema: &Value, whole: bool, variant: usize) -> f64 {
    let bound = |key: &str| schema[key].as_f64();
    let step = bound("multipleOf").unwrap_or(1.0);
    let fits = |n: &f64| {
        bound("minimum").is_none_or(|least| *n >= least)
            && bound("maximum").is_none_or(|most| *n <= most)
            && bound("exclusiveMinimum").is_none_or(|below| *n > below)
            && bound("exclusiveMaximum").is_none_or(|above| *n < above)
            && (!whole || n.fract() == 0.0)
    };
    let (low, high) = (
        bound("minimum").or(bound("exclusiveMinimum")),
        bound("maximum").or(bound("exclusiveMaximum")),
    );
    let near = |edge: f64| [0.0, 1.0, -1.0].map(|off| ((edge / step).floor() + off) * step);
    let middle = low.zip(high).map(|(low, high)| low.midpoint(high));
    let usual = [(variant + 1) as f64 * step];
    usual
        .into_iter()
        .chain(low.into_iter().chain(high).flat_map(near))
        .chain(middle)
        .find(fits)
        .unwrap_or(step)
}

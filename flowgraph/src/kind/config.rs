//! The config of a closure's kind: a Rust type, each of whose fields a flow may give by a binding.

use super::json::ReadType;
use super::output::lists_all_keys;
use crate::binding::{Binding, Bound, Expect, Expected, MemberRule};
use crate::config::{Field, Problem, Reader};
use crate::node::{Work, listing, resolve};
use crate::shape::Shape;
use crate::{Failure, Object, Text, Value, object};

/// The JSON types, in the order in which a dry run prefers them.
const TYPES: [&str; 6] = ["string", "number", "boolean", "array", "object", "null"];
/// The key that chooses credentials, which a run's data must not choose.
const CONNECTION: &str = "connection";

pub(super) struct ConfigType {
    pub(super) rust: ReadType,
    /// By key, its schema. The keys of an enum's variants are among them.
    properties: Object,
    keys: Vec<Key>,
    /// The names of `keys`, if there can be no others.
    only: Option<&'static [&'static str]>,
    /// The keys that cannot be bindings.
    pub(super) targets: &'static [&'static str],
}

struct Key {
    name: Text,
    is_required: bool,
    /// `None` if any value will do.
    expect: Option<&'static Expect>,
}

/// The config of one node.
#[derive(Debug)]
pub(super) enum Config {
    Literal(Value),
    Bound(Vec<(Text, Binding)>),
}

/// Only the JSON type of such a binding is checked when it is read. The Rust type checks the rest.
struct Unchecked;

impl Expected for Unchecked {
    const EXPECT: &'static Expect = &Expect::new(&TYPES, "any value");

    fn convert(_: &Value) -> Option<Self> {
        Some(Self)
    }
}

pub(super) fn leak(text: &str) -> &'static str {
    String::from(text).leak()
}

fn expect_of(shape: &Shape) -> Option<&'static Expect> {
    let types: Vec<_> = TYPES.into_iter().filter(|name| shape.may_be(name)).collect();
    let first = *types.first().filter(|first| **first != "null" && types.len() < TYPES.len())?;
    let expect = Expect::new(types.leak(), leak(&shape.describe()));
    Some(Box::leak(Box::new(if first == "number" { expect.such_as("1") } else { expect })))
}

/// A key that several variants have can be what it is in any of them.
fn properties_of(schema: &Value) -> Object {
    let mut all: Object = schema["properties"].members().collect();
    for form in ["oneOf", "anyOf", "allOf"].into_iter().flat_map(|key| schema[key].elements()) {
        for (key, own) in properties_of(form).iter() {
            let merged = match all.get(key) {
                Some(known) if known != own => object! {"anyOf" => vec![known, own]}.into(),
                _ => own.clone(),
            };
            all.insert(key, merged);
        }
    }
    all
}

impl Key {
    fn refuses_null(&self) -> bool {
        self.is_required && self.expect.is_some_and(|expect| !expect.types.contains(&"null"))
    }
}

impl ConfigType {
    pub(super) fn new(rust: ReadType, targets: &[Text]) -> Result<Self, String> {
        let root = rust.schema.as_value();
        let (schema, shape) = (resolve(root, root), Shape::of_schema(root));
        if !shape.may_be("object") {
            return Err("its config must be a struct with named fields, or `Unused`".into());
        }
        let key = |(name, _): (&Text, &Value)| Key {
            name: name.clone(),
            is_required: schema["required"].elements().iter().any(|it| *it == name.as_str()),
            expect: schema["properties"].get(name).and_then(|_| expect_of(&shape.field(name))),
        };
        let properties = properties_of(schema);
        let keys: Vec<_> = properties.iter().map(key).collect();
        let is_key = |name: &str| keys.iter().any(|key| key.name == name);
        if let Some(target) = targets.iter().find(|target| !is_key(target)) {
            return Err(format!("its config has no key `{target}` to be a target"));
        }
        let names: &[&str] = keys.iter().map(|key| leak(&key.name)).collect::<Vec<_>>().leak();
        let only = lists_all_keys(schema).then_some(names);
        let named = |name: &&str| *name != CONNECTION && targets.iter().any(|it| it == name);
        let connection = (is_key(CONNECTION) || only.is_none()).then_some(CONNECTION);
        let targets = names.iter().copied().filter(named).chain(connection).collect::<Vec<_>>();
        Ok(Self { rust, properties, keys, only, targets: targets.leak() })
    }

    fn key(&self, name: &str) -> Option<&Key> {
        self.keys.iter().find(|key| key.name == name)
    }

    /// As in a built-in kind, a key that is null and not required counts as absent.
    fn is_absent(&self, name: &str, value: &Value) -> bool {
        value.is_null() && self.key(name).is_some_and(|key| !key.is_required)
    }

    /// The JSON Schema of the config as a flow writes it.
    pub(super) fn written_schema(&self, summary: Option<&Text>) -> Object {
        let root = self.rust.schema.as_value();
        let schema = resolve(root, root);
        let property = |(name, own): (&Text, &Value)| match self.targets.contains(&name.as_str()) {
            true => (name.clone(), own.clone()),
            false => (name.clone(), or_binding(own).into()),
        };
        let mut written = object! {
            "description" => summary.map(Text::as_str).or(schema["description"].as_str()).unwrap_or_default(),
            "type" => "object",
            "properties" => self.properties.iter().map(property).collect::<Object>(),
            "required" => schema["required"].elements().iter().collect::<Value>(),
            "additionalProperties" => self.only.is_none(),
        };
        written.extend(root.get("$defs").map(|all| ("$defs", all)));
        written
    }

    pub(super) fn read(&'static self, config: &Value, reader: &mut Reader) -> Option<Config> {
        let Some(object) = config.as_object() else { return reader.expected("an object", config) };
        let faults_before = reader.faults.len();
        if let Some(known) = self.only {
            reader.only(object, known);
        }
        for key in self.keys.iter().filter(|key| key.is_required) {
            if object.get(&key.name).is_none_or(|value| value.is_null() && key.refuses_null()) {
                reader.within(&key.name, |reader| reader.fault::<()>(Problem::Missing));
            }
        }
        let mut members = Vec::new();
        for (name, value) in object.iter() {
            let is_reported = match self.key(name) {
                Some(key) => value.is_null() && key.refuses_null(),
                None => self.only.is_some(),
            };
            if !is_reported && !self.is_absent(name, value) {
                let binding = reader.within(name, |reader| self.read_member(name, value, reader));
                members.extend(binding.map(|binding| (name.clone(), binding)));
            }
        }
        let literals = members.iter().filter_map(|(key, it)| Some((key, it.as_literal()?)));
        let literals: Object = literals.collect();
        let is_whole = literals.len() == members.len() && reader.faults.len() == faults_before;
        let literals = Value::from(literals);
        self.check_literals(&literals, is_whole, reader);
        let config = if is_whole { Config::Literal(literals) } else { Config::Bound(members) };
        (reader.faults.len() == faults_before).then_some(config)
    }

    fn read_member(
        &'static self,
        name: &str,
        value: &Value,
        reader: &mut Reader,
    ) -> Option<Binding> {
        let binding = match self.key(name).and_then(|key| key.expect) {
            Some(expect) => Bound::<Unchecked>::read_as(expect, value, reader)?.binding,
            None => Binding::read(value, reader)?,
        };
        if binding.as_literal().is_none() && self.targets.contains(&name) {
            return reader.invalid("must be a literal, not a binding; use a `switch` to choose");
        }
        reader.rule_field(self, name);
        Some(binding)
    }

    /// `literals` has the members that hold no binding. If it `is_whole`, there are no others.
    fn check_literals(&self, literals: &Value, is_whole: bool, reader: &mut Reader) {
        let faults_before = reader.faults.len();
        if let Err(error) = self.rust.schema.check(literals) {
            for (key, path, rule) in
                error.by_member().filter(|(key, ..)| literals.get(key).is_some())
            {
                match *key == path {
                    true => reader.reject(key, rule),
                    false => reader.reject(key, format!("does not fit: `{path}` {rule}")),
                }
            }
        }
        if is_whole
            && reader.faults.len() == faults_before
            && let Err(failure) = self.rust.check(literals)
        {
            reader.invalid::<()>(format!("is refused: {}", failure.message()));
        }
    }

    /// The config for the first item of a unit.
    pub(super) fn eval(&self, config: &Config, work: &mut dyn Work) -> Result<Value, Failure> {
        let members = match config {
            Config::Literal(value) => return Ok(value.clone()),
            Config::Bound(members) => members,
        };
        let mut values = Object::new();
        for (name, binding) in members {
            let value = work.eval(0, binding)?;
            self.check_null(name, &value, || work.explain_null(0, binding))?;
            if !self.is_absent(name, &value) {
                values.insert(name, value);
            }
        }
        Ok(values.into())
    }

    fn check_null(
        &self,
        name: &str,
        value: &Value,
        explain: impl Fn() -> String,
    ) -> Result<(), Failure> {
        if value.is_null() && self.key(name).is_some_and(Key::refuses_null) {
            return Err(Failure::new(
                "null_binding",
                format!("`config.{name}` is null: {}", explain()),
            ));
        }
        Ok(())
    }
}

impl MemberRule for ConfigType {
    fn check(
        &self,
        name: &str,
        value: &Value,
        explain_null: &dyn Fn() -> String,
    ) -> Result<(), Failure> {
        self.check_null(name, value, explain_null)?;
        let fault = self.rust.schema.check(&object! {name => value}.into()).err();
        match fault.and_then(|fault| fault.about(|key| key == name)) {
            Some(fault) if !self.is_absent(name, value) => Err(self.rust.mismatch(fault)),
            _ => Ok(()),
        }
    }
}

impl std::fmt::Debug for ConfigType {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.rust.schema.fmt(f)
    }
}

/// A schema that also takes the string of a binding.
fn or_binding(own: &Value) -> Object {
    let is_note = |key: &Text| matches!(key.as_str(), "description" | "default");
    let mut schema: Object = own.members().filter(|(key, _)| is_note(key)).collect();
    let rules: Object = own.members().filter(|(key, _)| !is_note(key)).collect();
    let choices = own["enum"].as_array().map(|all| listing(all.iter().filter_map(Value::as_str)));
    let title = choices.unwrap_or_else(|| Shape::of_schema(own).describe());
    let binding = object! {"type" => "string", "pattern" => r"^=|\{\{"};
    if rules.is_empty() {
        schema.insert("title", "any value");
    } else {
        schema.insert("title", title);
        schema.insert("anyOf", vec![rules, binding]);
    }
    schema.with("x-binding", true)
}

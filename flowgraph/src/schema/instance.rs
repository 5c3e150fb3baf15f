//! Lets the validator read a [`Value`] in place.
//!
//! It then meets members in their own order. serde_json's depends on a feature that any crate of a
//! host can turn on, and the order of the faults in a message must not. Each read is charged to the
//! [meter].

use super::meter;
use crate::{Object, Value};
use jsonschema::JsonType;
use jsonschema::json::{self, Json, Node, NodeIdentity};
use jsonschema_value::LazyInstance;
use std::borrow::Cow;

pub(super) struct InPlace;

impl Json for InPlace {
    type Node<'a> = &'a Value;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = 2;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.into()
    }

    fn with_string_node<T>((): &mut (), text: &str, read: impl FnOnce(&Value) -> T) -> T {
        read(&text.into())
    }
}

/// The value, for one step.
#[inline]
fn read(value: &Value) -> &Value {
    static NOTHING: Value = Value::Null;
    if meter::spend(1) { value } else { &NOTHING }
}

/// The text, for as many steps as it takes to go through it.
fn read_text(value: &Value) -> Option<&str> {
    read(value).as_str().filter(|text| meter::spend(text.len() as u64 / 8))
}

/// It does no more work than `expected` is long, however large the value is.
fn equals(value: &Value, expected: &serde_json::Value) -> bool {
    match (read(value), expected) {
        (Value::Array(own), serde_json::Value::Array(other)) => {
            own.len() == other.len() && own.iter().zip(other).all(|(own, other)| equals(own, other))
        }
        (Value::Object(own), serde_json::Value::Object(other)) => {
            let has =
                |(key, other): (&String, _)| own.get(key).is_some_and(|own| equals(own, other));
            own.len() == other.len() && other.iter().all(has)
        }
        (Value::String(own), serde_json::Value::String(other)) => {
            own.len() == other.len() && read_text(value) == Some(other)
        }
        (Value::Number(_), serde_json::Value::Number(_)) => *value == Value::from(expected),
        (Value::Bool(own), serde_json::Value::Bool(other)) => own == other,
        (Value::Null, serde_json::Value::Null) => true,
        _ => false,
    }
}

impl<'a> Node<'a, InPlace> for &'a Value {
    type Object = &'a Object;
    type Array = &'a [Value];
    type Number = serde_json::Number;

    fn as_object(&self) -> Option<&'a Object> {
        read(self).as_object()
    }

    fn as_array(&self) -> Option<&'a [Value]> {
        read(self).as_array().map(|array| &array[..])
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        read_text(self).map(Cow::Borrowed)
    }

    fn as_number(&self) -> Option<serde_json::Number> {
        read(self).as_number()?;
        serde_json::Value::from(*self).as_number().cloned()
    }

    fn as_boolean(&self) -> Option<bool> {
        read(self).as_bool()
    }

    fn is_null(&self) -> bool {
        read(self).is_null()
    }

    fn json_type(&self) -> JsonType {
        match read(self) {
            Value::Null => JsonType::Null,
            Value::Bool(_) => JsonType::Boolean,
            Value::Number(_) => JsonType::Number,
            Value::String(_) => JsonType::String,
            Value::Array(_) => JsonType::Array,
            Value::Object(_) => JsonType::Object,
        }
    }

    fn equals_value(&self, expected: &serde_json::Value) -> bool {
        equals(self, expected)
    }

    fn to_value(&self) -> Cow<'a, serde_json::Value> {
        Cow::Owned(if meter::spend(self.size()) { (*self).into() } else { serde_json::Value::Null })
    }

    /// Each error asks for this. No message shows a value, so none is copied.
    fn lazy_value(&self) -> LazyInstance<'a> {
        meter::spend_on_fault();
        LazyInstance::Ready(Cow::Owned(serde_json::Value::Null))
    }

    fn identity(&self) -> Option<NodeIdentity> {
        meter::spend_on_reference();
        Some(NodeIdentity::new(std::ptr::from_ref::<Value>(self).addr()))
    }
}

impl<'a> json::Object<'a, InPlace> for &'a Object {
    type Node = &'a Value;
    type MemberName = &'a str;
    type MembersIter = Box<dyn Iterator<Item = (&'a str, &'a Value)> + 'a>;

    fn len(&self) -> usize {
        Object::len(self)
    }

    fn get(&self, key: &String) -> Option<&'a Value> {
        meter::spend(1).then(|| Object::get(self, key)).flatten()
    }

    fn members(&self) -> Self::MembersIter {
        let members = Object::iter(self).map(|(key, value)| (key.as_str(), value));
        Box::new(members.take_while(|(key, _)| meter::spend_on_key(key)))
    }
}

impl<'a> json::Array<'a, InPlace> for &'a [Value] {
    type Node = &'a Value;
    type ElementsIter = std::iter::TakeWhile<std::slice::Iter<'a, Value>, fn(&&Value) -> bool>;

    fn len(&self) -> usize {
        <[Value]>::len(self)
    }

    fn elements(&self) -> Self::ElementsIter {
        <[Value]>::iter(self).take_while(|_| meter::spend(1))
    }

    /// The validator's own hash gives all arrays of empty arrays one bucket, and so takes
    /// quadratic time.
    fn is_unique(&self) -> bool {
        let mut sorted: Vec<&Value> = json::Array::elements(self).collect();
        let rounds = u64::from(sorted.len().max(1).ilog2()) + 1;
        let size: u64 = sorted.iter().map(|element| element.size()).sum();
        if !meter::spend(size / 16 * rounds) {
            return true;
        }
        sorted.sort_unstable();
        sorted.windows(2).all(|pair| pair[0] != pair[1])
    }
}

#[cfg(test)]
#[test]
fn faults_come_in_the_order_of_the_members() {
    let text = crate::value!({"type": "string"});
    let schema =
        crate::Schema::new(crate::value!({"properties": {"a": text, "b": text, "c": text}}));
    let error = schema.unwrap().check(&crate::value!({"c": 1, "a": 1, "b": 1})).unwrap_err();
    assert!(error.parameters().eq(["c", "a", "b"]));
}

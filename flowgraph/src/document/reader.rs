//! Builds the value of a file, and stops as soon as it is past a limit.

use super::LoadError;
use crate::{Array, Limits, Object, Text, Value};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::cell::Cell;

/// What has been read of one file.
pub(super) struct Tally<'a> {
    limits: &'a Limits,
    size: Cell<u64>,
    /// The limit that was passed, which a parser's error could carry only as text.
    refusal: Cell<Option<LoadError>>,
}

impl<'a> Tally<'a> {
    pub(super) fn new(limits: &'a Limits) -> Self {
        Self { limits, size: Cell::new(0), refusal: Cell::new(None) }
    }

    pub(super) fn read<'de, D: Deserializer<'de>>(&self, parser: D) -> Result<Value, D::Error> {
        Reader { tally: self, depth: 0 }.deserialize(parser)
    }

    pub(super) fn refusal(&self) -> Option<LoadError> {
        self.refusal.take()
    }

    fn refuse<E: Error>(&self, refusal: LoadError) -> E {
        let error = E::custom(&refusal);
        self.refusal.set(Some(refusal));
        error
    }

    fn add<E: Error>(&self, value: impl Into<Value>) -> Result<Value, E> {
        let (value, limit) = (value.into(), self.limits.document_size());
        self.size.set(self.size.get().saturating_add(value.size()));
        if self.size.get() > limit {
            return Err(self.refuse(LoadError::TooMuchData { limit }));
        }
        Ok(value)
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    tally: &'a Tally<'a>,
    depth: u32,
}

impl Reader<'_> {
    fn nested<E: Error>(self) -> Result<Self, E> {
        let limit = self.tally.limits.document_depth();
        if self.depth >= limit {
            return Err(self.tally.refuse(LoadError::TooDeep { limit }));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }

    /// Counts a container in place of its contents, which began at the size `start`.
    fn close<E: Error>(self, container: Value, start: u64) -> Result<Value, E> {
        self.tally.size.set(start);
        self.tally.add(container)
    }
}

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E: Error>(self, value: $scalar) -> Result<Value, E> {
            self.tally.add(value)
        }
    )*};
}

impl<'de> Visitor<'de> for Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a JSON value")
    }

    visit_scalars!(
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        self.tally.add(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.deserialize(parser)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let (nested, start, mut elements) = (self.nested()?, self.tally.size.get(), Vec::new());
        while let Some(element) = seq.next_element_seed(nested)? {
            elements.push(element);
        }
        self.close(Array::from(elements).into(), start)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (nested, start, mut object) = (self.nested()?, self.tally.size.get(), Object::new());
        while let Some(key) = map.next_key::<Text>()? {
            if object.contains_key(&key) {
                return Err(Error::custom(format_args!("the key `{key}` appears twice")));
            }
            self.tally.add(&key)?;
            object.insert(key, map.next_value_seed(nested)?);
        }
        self.close(object.into(), start)
    }
}

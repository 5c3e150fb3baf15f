//! Builds a value from any serde format.

use super::{Array, Object, Text, Value};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::cell::Cell;

/// The deepest nesting that is read from any format.
pub const MOST_DEPTH: u32 = 127;

/// What may refuse a value while it is read.
pub trait Guard: Copy {
    /// A container begins inside `depth` others. Its result comes back with [`Self::close`].
    fn open<E: Error>(self, depth: u32) -> Result<u64, E>;

    /// A container is whole.
    fn close<E: Error>(self, container: Value, _opened: u64) -> Result<Value, E> {
        Ok(container)
    }

    /// A value that is no container has been read.
    fn scalar<E: Error>(self, value: Value) -> Result<Value, E> {
        Ok(value)
    }

    /// A key follows the `earlier` members of its object.
    fn key<E: Error>(self, _key: &Text, _earlier: &Object) -> Result<(), E> {
        Ok(())
    }
}

/// Refuses nesting past [`MOST_DEPTH`], and remembers that it did.
#[derive(Default)]
pub(crate) struct DepthGuard {
    pub(crate) has_refused: Cell<bool>,
}

impl Guard for &DepthGuard {
    fn open<E: Error>(self, depth: u32) -> Result<u64, E> {
        if depth >= MOST_DEPTH {
            self.has_refused.set(true);
            return Err(E::custom(format_args!("nested more than {MOST_DEPTH} levels deep")));
        }
        Ok(0)
    }
}

/// Reads JSON text. The guard is the only bound on nesting, so it must refuse at [`MOST_DEPTH`] or
/// before.
pub fn read_json(guard: impl Guard, text: &str) -> Result<Value, serde_json::Error> {
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    let value = read(guard, &mut parser)?;
    parser.end()?;
    Ok(value)
}

/// Reads one value, and tells the guard of each part.
pub fn read<'de, D: Deserializer<'de>>(guard: impl Guard, parser: D) -> Result<Value, D::Error> {
    Reader { guard, depth: 0 }.deserialize(parser)
}

#[derive(Clone, Copy)]
struct Reader<G> {
    guard: G,
    depth: u32,
}

impl<G: Guard> Reader<G> {
    fn nested<E: Error>(self) -> Result<(Self, u64), E> {
        Ok((Self { depth: self.depth + 1, ..self }, self.guard.open(self.depth)?))
    }
}

impl<'de, G: Guard> DeserializeSeed<'de> for Reader<G> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty)),*) => {$(
        fn $method<E: Error>(self, value: $scalar) -> Result<Value, E> {
            self.guard.scalar(value.into())
        }
    )*};
}

impl<'de, G: Guard> Visitor<'de> for Reader<G> {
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
        self.guard.scalar(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Result<Value, E> {
        self.visit_unit()
    }

    fn visit_some<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.deserialize(parser)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let (nested, opened) = self.nested()?;
        let mut elements = Vec::new();
        while let Some(element) = seq.next_element_seed(nested)? {
            elements.push(element);
        }
        self.guard.close(Array::from(elements).into(), opened)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let (nested, opened) = self.nested()?;
        let mut object = Object::new();
        while let Some(key) = map.next_key::<Text>()? {
            self.guard.key(&key, &object)?;
            object.insert(key, map.next_value_seed(nested)?);
        }
        self.guard.close(object.into(), opened)
    }
}

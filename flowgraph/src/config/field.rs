//! The plain types that config fields have.

use super::{Field, Reader};
use crate::time::parse_duration;
use crate::{Object, Schema, Text, Value, object};
use std::time::Duration;

impl Field for Value {
    const TAKES_NULL: bool = true;

    fn read(value: &Value, _: &mut Reader) -> Option<Self> {
        Some(value.clone())
    }

    fn schema() -> Object {
        Object::new()
    }
}

macro_rules! scalar {
    ($($type:ty, $json:literal, $wanted:literal, $get:expr;)*) => {$(
        impl Field for $type {
            fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
                let get: fn(&Value) -> Option<Self> = $get;
                get(value).or_else(|| reader.expected($wanted, value))
            }

            fn schema() -> Object {
                object! {"type" => $json}
            }
        }
    )*};
}

scalar! {
    bool, "boolean", "true or false", Value::as_bool;
    f64, "number", "a number", Value::as_f64;
    Text, "string", "a string", |value| value.as_text().cloned();
    Object, "object", "an object", |value| value.as_object().cloned();
}

/// A whole number from `LEAST`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count<const LEAST: usize = 0>(pub usize);

/// A whole number from 1.
pub type Positive = Count<1>;

impl<const LEAST: usize> Field for Count<LEAST> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let count = value.as_u64().map(|count| count.try_into().unwrap_or(usize::MAX));
        let count = count.filter(|count| *count >= LEAST).map(Self);
        count.or_else(|| reader.invalid(format!("must be a whole number from {LEAST}")))
    }

    fn schema() -> Object {
        object! {"type" => "integer", "minimum" => LEAST}
    }
}

impl Field for Duration {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let duration = value.as_str().and_then(parse_duration);
        duration.or_else(|| reader.invalid("must be a duration such as `250ms`, `90s` or `4h`"))
    }

    fn schema() -> Object {
        object! {"type" => "string", "title" => "duration"}
    }
}

impl Field for Schema {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        Self::new(value).map_or_else(|error| reader.invalid(format!("is {error}")), Some)
    }

    fn schema() -> Object {
        object! {"type" => vec!["object", "boolean"], "title" => "JSON Schema"}
    }
}

impl<T: Field> Field for Option<T> {
    const TAKES_NULL: bool = T::TAKES_NULL;

    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        T::read(value, reader).map(Some)
    }

    fn schema() -> Object {
        T::schema()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Field> Field for Vec<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let Some(elements) = value.as_array() else { return reader.expected("an array", value) };
        let read = |(index, element)| reader.within(index, |reader| T::read(element, reader));
        // The first fault must not hide the others.
        let mut all = Vec::with_capacity(elements.len());
        all.extend(elements.iter().enumerate().filter_map(read));
        (all.len() == elements.len()).then_some(all)
    }

    fn schema() -> Object {
        object! {"type" => "array", "items" => T::schema()}
    }
}

/// An object whose keys are free, in file order.
#[derive(Clone, Debug)]
pub struct Map<T>(pub Vec<(Text, T)>);

impl<T: Field> Field for Map<T> {
    fn read(value: &Value, reader: &mut Reader) -> Option<Self> {
        let Some(members) = value.as_object() else { return reader.expected("an object", value) };
        let read = |(key, member): (&Text, _)| {
            Some((key.clone(), reader.within(key, |reader| T::read(member, reader))?))
        };
        let mut all = Vec::with_capacity(members.len());
        all.extend(members.iter().filter_map(read));
        (all.len() == members.len()).then_some(Self(all))
    }

    fn schema() -> Object {
        object! {"type" => "object", "additionalProperties" => T::schema()}
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

//! From a serde type to a value, without the way through JSON text.

use crate::{Failure, Object, Text, Value, object};
use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::Error;

/// As [`Value::from_serde`], but a float that is not finite fails, and does not become null.
pub(super) fn to_value<T: Serialize + 'static>(value: &T) -> Result<Value, Failure> {
    if let Some(shared) = (value as &dyn std::any::Any).downcast_ref::<Value>() {
        return Ok(shared.clone());
    }
    value.serialize(Direct).map_err(|_| {
        let message = "the kind's result cannot be written as JSON, as a number that is not finite cannot; mend the kind";
        Failure::new("invalid_result", message)
    })
}

fn through_text(value: impl Serialize) -> Result<Value, Error> {
    Value::from_serde(&value).map_err(Error::custom)
}

fn not_finite() -> Result<Value, Error> {
    Err(Error::custom("not finite"))
}

fn tagged(variant: Option<&'static str>, value: Value) -> Value {
    match variant {
        Some(name) => object! {Text::of_static(name) => value}.into(),
        None => value,
    }
}

struct Direct;

struct Elements {
    variant: Option<&'static str>,
    all: Vec<Value>,
}

#[derive(Default)]
struct Members {
    variant: Option<&'static str>,
    all: Object,
    next_key: Text,
    /// serde_json writes raw text and long numbers as a struct whose one field has their JSON.
    is_raw: bool,
}

macro_rules! scalars {
    ($($method:ident($type:ty as $wide:ty),)*) => {$(
        fn $method(self, value: $type) -> Result<Value, Error> {
            Ok(<$wide>::from(value).into())
        }
    )*};
}

impl Serializer for Direct {
    type Ok = Value;
    type Error = Error;
    type SerializeSeq = Elements;
    type SerializeTuple = Elements;
    type SerializeTupleStruct = Elements;
    type SerializeTupleVariant = Elements;
    type SerializeMap = Members;
    type SerializeStruct = Members;
    type SerializeStructVariant = Members;

    scalars! {
        serialize_bool(bool as bool),
        serialize_i8(i8 as i64),
        serialize_i16(i16 as i64),
        serialize_i32(i32 as i64),
        serialize_i64(i64 as i64),
        serialize_u8(u8 as i64),
        serialize_u16(u16 as i64),
        serialize_u32(u32 as i64),
        serialize_u64(u64 as u64),
        serialize_char(char as String),
        serialize_str(&str as Text),
    }

    fn serialize_i128(self, value: i128) -> Result<Value, Error> {
        through_text(value)
    }

    fn serialize_u128(self, value: u128) -> Result<Value, Error> {
        through_text(value)
    }

    fn serialize_f32(self, value: f32) -> Result<Value, Error> {
        if value.is_finite() { through_text(value) } else { not_finite() }
    }

    fn serialize_f64(self, value: f64) -> Result<Value, Error> {
        match value.abs() {
            size if size < 1e15 => Ok(value.into()),
            size if size.is_finite() => through_text(value),
            _ => not_finite(),
        }
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result<Value, Error> {
        Ok(bytes.iter().copied().map(u32::from).collect())
    }

    fn serialize_none(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result<Value, Error> {
        Ok(Value::Null)
    }

    fn serialize_unit_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
    ) -> Result<Value, Error> {
        Ok(Text::of_static(variant).into())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        value: &T,
    ) -> Result<Value, Error> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Result<Value, Error> {
        Ok(tagged(Some(variant), value.serialize(self)?))
    }

    fn serialize_seq(self, length: Option<usize>) -> Result<Elements, Error> {
        Ok(Elements { variant: None, all: Vec::with_capacity(length.unwrap_or(0)) })
    }

    fn serialize_tuple(self, length: usize) -> Result<Elements, Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_struct(self, _: &'static str, length: usize) -> Result<Elements, Error> {
        self.serialize_seq(Some(length))
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        length: usize,
    ) -> Result<Elements, Error> {
        Ok(Elements { variant: Some(variant), all: Vec::with_capacity(length) })
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Members, Error> {
        Ok(Members::default())
    }

    fn serialize_struct(self, name: &'static str, _: usize) -> Result<Members, Error> {
        Ok(Members { is_raw: name.starts_with("$serde_json::"), ..Members::default() })
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Members, Error> {
        Ok(Members { variant: Some(variant), ..Members::default() })
    }
}

macro_rules! elements {
    ($($trait:ident::$method:ident,)*) => {$(
        impl ser::$trait for Elements {
            type Ok = Value;
            type Error = Error;

            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
                self.all.push(value.serialize(Direct)?);
                Ok(())
            }

            fn end(self) -> Result<Value, Error> {
                Ok(tagged(self.variant, Value::Array(self.all.into())))
            }
        }
    )*};
}

elements! {
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field,
}

macro_rules! fields {
    ($($trait:ident,)*) => {$(
        impl ser::$trait for Members {
            type Ok = Value;
            type Error = Error;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                key: &'static str,
                value: &T,
            ) -> Result<(), Error> {
                self.all.insert(Text::of_static(key), value.serialize(Direct)?);
                Ok(())
            }

            fn end(self) -> Result<Value, Error> {
                if self.is_raw {
                    let json = self.all.values().find_map(Value::as_str).unwrap_or_default();
                    return json.parse().map_err(Error::custom);
                }
                Ok(tagged(self.variant, self.all.into()))
            }
        }
    )*};
}

fields! {
    SerializeStruct,
    SerializeStructVariant,
}

impl ser::SerializeMap for Members {
    type Ok = Value;
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
        self.next_key = match key.serialize(Direct)? {
            Value::String(key) => key,
            key @ (Value::Number(_) | Value::Bool(_)) => key.to_string().into(),
            _ => return Err(Error::custom("not a key")),
        };
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
        self.all.insert(std::mem::take(&mut self.next_key), value.serialize(Direct)?);
        Ok(())
    }

    fn end(self) -> Result<Value, Error> {
        Ok(self.all.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeMap;

    #[derive(serde::Serialize)]
    enum Variant {
        Unit,
        One(u8),
        Two(i8, char),
        Named { text: Option<&'static str> },
    }

    fn assert_same(value: impl Serialize + 'static) {
        let expected = Value::from_serde(&value).unwrap();
        assert_eq!(to_value(&value).unwrap().to_string(), expected.to_string());
    }

    #[test]
    fn it_gives_what_the_way_through_text_gives() {
        assert_same([Variant::Unit, Variant::One(1), Variant::Two(-1, 'é')]);
        assert_same([Variant::Named { text: None }, Variant::Named { text: Some("\"") }]);
        assert_same((u64::MAX, i64::MIN, true, (), 0.1 + 0.2, 5.0, 1e-320));
        for float in [1e15, 1e21, -1e300] {
            assert_same(float);
        }
        assert_same(0.1_f32);
        assert_same(u128::MAX);
        assert_same(BTreeMap::from([("b", 1), ("a", 2)]));
        assert_same(BTreeMap::from([(1, 2)]));
        assert_same(["89490200001234567891.5".parse::<Value>().unwrap()]);
    }
}

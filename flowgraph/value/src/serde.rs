use super::reader::{Guard, read};
use super::{Array, Number, Object, Text, Value};
use serde::de;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The deepest nesting that is read from any format; it is also serde_json's own bound.
const READ_DEPTH: u32 = 127;

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(array) => array.serialize(serializer),
            Self::Object(object) => object.serialize(serializer),
        }
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.as_i64(), self.as_u64(), self.finite()) {
            (Some(value), ..) => serializer.serialize_i64(value),
            (_, Some(value), _) => serializer.serialize_u64(value),
            (.., Some(value)) => serializer.serialize_f64(value.as_f64()),
            _ => serializer.serialize_unit(),
        }
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl Serialize for Array {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        read(Depth, deserializer)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Object(object) => Ok(object),
            other => {
                Err(de::Error::invalid_type(de::Unexpected::Other(other.type_name()), &"an object"))
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Depth;

impl Guard for Depth {
    fn open<E: de::Error>(self, depth: u32) -> Result<u64, E> {
        if depth >= READ_DEPTH {
            return Err(E::custom(format_args!("nested more than {READ_DEPTH} levels deep")));
        }
        Ok(0)
    }
}

use super::reader::{DepthGuard, MOST_DEPTH, read_json};
use super::{Array, Number, Object, Text, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// A value does not fit the Rust type, or the text is not JSON.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct ConvertError(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error(transparent)]
    Serde(serde_json::Error),
    #[error("the JSON nests past the recursion limit of {MOST_DEPTH} levels; flatten it")]
    TooDeep,
}

impl ConvertError {
    /// Whether a text was refused because it nests more than 127 levels deep.
    pub fn is_too_deep(&self) -> bool {
        matches!(self.0, Cause::TooDeep)
    }

    fn of_serde(error: serde_json::Error) -> Self {
        Self(Cause::Serde(error))
    }
}

impl Value {
    /// Converts from any serde type.
    pub fn from_serde<T: Serialize + ?Sized>(value: &T) -> Result<Self, ConvertError> {
        serde_json::to_value(value).map(Self::from).map_err(ConvertError::of_serde)
    }

    /// Converts to any serde type.
    pub fn to_serde<T: DeserializeOwned>(&self) -> Result<T, ConvertError> {
        serde_json::from_value(self.into()).map_err(ConvertError::of_serde)
    }
}

/// Parses JSON text.
impl std::str::FromStr for Value {
    type Err = ConvertError;

    fn from_str(json: &str) -> Result<Self, ConvertError> {
        let guard = DepthGuard::default();
        read_json(&guard, json).map_err(|error| {
            if guard.has_refused.get() {
                ConvertError(Cause::TooDeep)
            } else {
                ConvertError::of_serde(error)
            }
        })
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(value), _) => value.into(),
                (_, Some(value)) => value.into(),
                _ => number.as_f64().into(),
            },
            Json::String(text) => text.into(),
            Json::Array(elements) => Self::Array(elements.iter().collect()),
            Json::Object(members) => Self::Object(members.iter().collect()),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        Self::from(&json)
    }
}

impl From<&Value> for Json {
    fn from(value: &Value) -> Self {
        // Only a key that is not a string can fail, and a `Value` has none.
        serde_json::to_value(value).unwrap_or_default()
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

macro_rules! wrap {
    ($variant:ident: $($source:ty),*) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}
wrap!(Bool: bool);
wrap!(Number: Number, f64, i32, i64, i128, u16, u32, u64, usize);
wrap!(String: Text, &Text, String, &String, &str);
wrap!(Array: Array);
wrap!(Object: Object);

impl From<&Self> for Value {
    #[inline]
    fn from(value: &Self) -> Self {
        value.clone()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(elements: Vec<T>) -> Self {
        elements.into_iter().collect()
    }
}

/// Collects into an array.
impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::Array(elements.into_iter().collect())
    }
}

impl schemars::JsonSchema for Value {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        true.into()
    }
}

//! The JSON value that the items, configs and results of a flow are made of.
//!
//! The crate `flowgraph` exports [`Value`], its parts, [`value!`] and [`object!`] too.
//!
//! ```
//! use flowgraph_value::{Value, object};
//!
//! let lines: Value = r#"[{"sku": "a", "count": 2}]"#.parse()?;
//! let order = object! {"id" => 7, "lines" => &lines};
//! assert_eq!(order["lines"][0]["count"], 2);
//! # Ok::<(), flowgraph_value::ConvertError>(())
//! ```

mod array;
mod convert;
mod decimal;
mod deserializer;
mod extent;
mod macros;
mod members;
mod number;
mod object;
mod order;
mod print;
pub mod reader;
mod record;
pub mod schema;
mod serde;
mod spelling;
mod text;
mod words;

pub use array::Array;
pub use convert::{ConvertError, from_json};
pub use number::Number;
pub use object::Object;
pub use record::records;
pub use text::Text;
pub use words::with_article;

/// A JSON value that clones in O(1), keeps key order and keeps the digits of every number.
///
/// Equality ignores key order. Values sort as in jq: null, false, true, numbers, strings, arrays,
/// objects. `{}` prints compact JSON and `{:#}` indented JSON.
///
/// ```
/// use flowgraph_value::{Value, value};
///
/// let order = value!({"id": 9007199254740993_u64, "tags": ["new"]});
/// assert_eq!(order["tags"][0], "new");
/// assert_eq!(order["absent"], Value::Null);
/// assert_eq!(order.to_string(), r#"{"id":9007199254740993,"tags":["new"]}"#);
/// ```
#[derive(Clone, Default)]
pub enum Value {
    /// `null`
    #[default]
    Null,
    /// `true` or `false`
    Bool(bool),
    /// A number.
    Number(Number),
    /// A string.
    String(Text),
    /// An array.
    Array(Array),
    /// An object.
    Object(Object),
}

/// A null to refer to, where a lookup finds nothing.
pub static NULL: Value = Value::Null;

impl Value {
    /// Whether this is `null`.
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The boolean, if this is one.
    #[inline]
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// The number, if this is one.
    #[inline]
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(value) = self { Some(value) } else { None }
    }

    /// The number, if it is an integer that fits.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.as_i64()
    }

    /// The number, if it is an integer that fits.
    #[inline]
    pub fn as_u64(&self) -> Option<u64> {
        self.as_number()?.as_u64()
    }

    /// The nearest float, if this is a number.
    #[inline]
    pub fn as_f64(&self) -> Option<f64> {
        self.as_number().map(Number::as_f64)
    }

    /// The string, if this is one.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.as_text().map(Text::as_str)
    }

    /// The string in its shared form, if this is one.
    #[inline]
    pub fn as_text(&self) -> Option<&Text> {
        if let Self::String(value) = self { Some(value) } else { None }
    }

    /// The array, if this is one.
    #[inline]
    pub fn as_array(&self) -> Option<&Array> {
        if let Self::Array(value) = self { Some(value) } else { None }
    }

    /// The object, if this is one.
    #[inline]
    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(value) = self { Some(value) } else { None }
    }

    /// The member `key`, if this is an object that has it.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_object()?.get(key)
    }

    /// The elements, or none if this is not an array.
    #[inline]
    pub fn elements(&self) -> &[Self] {
        self.as_array().map_or(&[], |array| array)
    }

    /// The members in order, or none if this is not an object.
    #[inline]
    pub fn members(&self) -> impl Iterator<Item = (&Text, &Self)> {
        self.as_object().into_iter().flat_map(Object::iter)
    }

    /// Whether a number anywhere in it [is long](Number::is_long).
    pub fn has_long_number(&self) -> bool {
        match self {
            Self::Number(number) => number.is_long(),
            Self::Array(elements) => elements.iter().any(Self::has_long_number),
            Self::Object(members) => members.values().any(Self::has_long_number),
            _ => false,
        }
    }

    /// `null`, `boolean`, `number`, `string`, `array` or `object`.
    #[inline]
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// Roughly the bytes that an unshared copy would take. O(1).
    #[inline]
    pub fn size(&self) -> u64 {
        match self {
            Self::String(text) => extent::text_size(text),
            Self::Array(array) => array.extent().size(),
            Self::Object(object) => object.extent().size(),
            Self::Number(number) => extent::SCALAR + number.extra_size(),
            _ => extent::SCALAR,
        }
    }

    /// For an array or an object that has clones: a number that only they have, while one is left.
    #[inline]
    pub fn shared_address(&self) -> Option<usize> {
        match self {
            Self::Array(array) if array.is_shared() => Some(array.address()),
            Self::Object(object) if object.is_shared() => Some(object.address()),
            _ => None,
        }
    }

    /// How many arrays and objects nest here: 0 for a scalar. O(1).
    #[inline]
    pub fn depth(&self) -> u32 {
        match self {
            Self::Array(array) => array.extent().depth(),
            Self::Object(object) => object.extent().depth(),
            _ => 0,
        }
    }
}

/// Gives null where there is no such member.
impl std::ops::Index<&str> for Value {
    type Output = Self;

    #[inline]
    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&NULL)
    }
}

/// Gives null where there is no such element.
impl std::ops::Index<usize> for Value {
    type Output = Self;

    #[inline]
    fn index(&self, index: usize) -> &Self {
        self.elements().get(index).unwrap_or(&NULL)
    }
}

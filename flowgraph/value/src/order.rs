//! Equality, order and hashing. None of them depends on key order.

use super::{Array, Object, Text, Value};
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

impl Value {
    /// The same value with the keys of every object sorted, so that equal values print alike.
    #[must_use]
    pub fn canonical(&self) -> Self {
        match self {
            Self::Array(elements) => elements.iter().map(Self::canonical).collect(),
            Self::Object(members) => Self::Object(
                members.sorted().into_iter().map(|(k, v)| (k, v.canonical())).collect(),
            ),
            scalar => scalar.clone(),
        }
    }

    #[inline]
    fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(value) => 1 + u8::from(*value),
            Self::Number(_) => 3,
            Self::String(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }
}

impl Object {
    /// The members in the order of their keys.
    pub fn sorted(&self) -> Vec<(&Text, &Value)> {
        let mut members: Vec<_> = self.iter().collect();
        members.sort_unstable_by_key(|(key, _)| *key);
        members
    }
}

impl PartialEq for Array {
    fn eq(&self, other: &Self) -> bool {
        self.shares(other) || **self == **other
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.shares(other)
            || self.len() == other.len()
                && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl PartialEq for Value {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::String(left), Self::String(right)) => left == right,
            (Self::Array(left), Self::Array(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => left == right,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Array {}
impl Eq for Object {}
impl Eq for Value {}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.cmp(right),
            (Self::String(left), Self::String(right)) => left.cmp(right),
            (Self::Array(left), Self::Array(right)) => left.iter().cmp(right.iter()),
            (Self::Object(left), Self::Object(right)) => {
                let (left, right) = (left.sorted(), right.sorted());
                let keys = left.iter().map(|member| member.0).cmp(right.iter().map(|m| m.0));
                keys.then_with(|| left.iter().map(|member| member.1).cmp(right.iter().map(|m| m.1)))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank().hash(state);
        match self {
            Self::Null | Self::Bool(_) => {}
            Self::Number(number) => number.hash(state),
            Self::String(text) => text.hash(state),
            Self::Array(array) => (**array).hash(state),
            Self::Object(object) => object.sorted().hash(state),
        }
    }
}

impl PartialEq<str> for Value {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<bool> for Value {
    #[inline]
    fn eq(&self, other: &bool) -> bool {
        self.as_bool() == Some(*other)
    }
}

impl PartialEq<i64> for Value {
    #[inline]
    fn eq(&self, other: &i64) -> bool {
        self.as_i64() == Some(*other)
    }
}

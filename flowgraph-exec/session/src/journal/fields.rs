//! The members of a stored object, read as the types that records have.

use flowgraph::node::Semantics;
use flowgraph::{Array, Object, Text, Timestamp, Value};
use serde::de::DeserializeOwned;

pub use flowgraph_machine::machine::{failure_of, failure_value};

/// Unlike serde, this copies no value, so what records share stays shared.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub(super) &'a Value);

impl<'a> Fields<'a> {
    /// Null if the member is absent.
    pub(super) fn value(self, key: &str) -> &'a Value {
        &self.0[key]
    }

    pub(super) fn inner(self, key: &str) -> Self {
        Self(self.value(key))
    }

    pub(super) fn text(self, key: &str) -> Option<Text> {
        self.value(key).as_text().cloned()
    }

    pub(super) fn flag(self, key: &str) -> bool {
        *self.value(key) == true
    }

    pub(super) fn count(self, key: &str) -> Option<usize> {
        self.value(key).as_u64()?.try_into().ok()
    }

    pub(super) fn time(self, key: &str) -> Option<Timestamp> {
        self.value(key).as_i64().map(Timestamp::from_micros)
    }

    pub(super) fn array(self, key: &str) -> Option<Array> {
        self.value(key).as_array().cloned()
    }

    pub(super) fn object(self, key: &str) -> Option<Object> {
        self.value(key).as_object().cloned()
    }

    pub(super) fn texts(self, key: &str) -> impl Iterator<Item = Text> + use<'a> {
        self.value(key).elements().iter().filter_map(Value::as_text).cloned()
    }

    /// The first release did not name its own.
    pub(super) fn semantics(self) -> Option<Semantics> {
        self.value("semantics").as_u64().map_or(Some(Semantics::FIRST), Semantics::recorded)
    }

    pub(super) fn parsed<T: DeserializeOwned>(self, key: &str) -> Option<T> {
        self.value(key).to_serde().ok()
    }
}

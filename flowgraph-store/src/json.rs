//! Stored JSON: whatever is written reads back.

use crate::StoreError;
use flowgraph::{Graph, Value};
use serde::de::DeserializeOwned;

/// The deepest [`Value`] that can be read.
const DEPTH: u32 = 127;

pub(crate) fn check_depth(value: &Value) -> Result<(), StoreError> {
    if value.depth() > DEPTH {
        let advice = format!("a value nested more than {DEPTH} deep cannot be stored; flatten it");
        return Err(StoreError::Invalid(advice));
    }
    Ok(())
}

pub(crate) fn check_graph(graph: &Graph) -> Result<(), StoreError> {
    check_depth(&graph.clone().into())
}

/// `T` may nest without bound only through [`Value`], which counts its own depth. serde_json's
/// limit would also count the record around it.
pub(crate) fn parse<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    let mut reader = serde_json::Deserializer::from_slice(bytes);
    reader.disable_recursion_limit();
    let parsed = T::deserialize(&mut reader)?;
    reader.end().map(|()| parsed)
}

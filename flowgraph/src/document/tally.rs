//! Stops the reading of a file as soon as it is past a limit.

use super::LoadError;
use crate::{Limits, Object, Text, Value};
use flowgraph_value::reader::Guard;
use serde::de::Error;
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

impl Guard for &Tally<'_> {
    fn open<E: Error>(self, depth: u32) -> Result<u64, E> {
        let limit = self.limits.document_depth();
        if depth >= limit {
            return Err(self.refuse(LoadError::TooDeep { limit }));
        }
        Ok(self.size.get())
    }

    /// Counts a container in place of its contents.
    fn close<E: Error>(self, container: Value, opened: u64) -> Result<Value, E> {
        self.size.set(opened);
        self.add(container)
    }

    fn scalar<E: Error>(self, value: Value) -> Result<Value, E> {
        self.add(value)
    }

    fn key<E: Error>(self, key: &Text, earlier: &Object) -> Result<(), E> {
        if earlier.contains_key(key) {
            return Err(E::custom(format_args!("the key `{key}` appears twice")));
        }
        self.add(key).map(drop)
    }
}

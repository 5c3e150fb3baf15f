//! What a run waits for.

use crate::saved::{Lazy, LazyMap};
use flowgraph::capability::Request;
use serde::ser::SerializeSeq;
use std::sync::{Arc, OnceLock};

/// Open requests, by their place in the order of age.
pub type RequestsByAge = Arc<LazyMap<u64, Lazy<Request>>>;

/// The requests of an outcome. They are listed only for who asks, since a run that has thousands
/// gives an outcome after each answer.
#[derive(Clone, Default)]
pub struct Waiting {
    by_age: Option<RequestsByAge>,
    last: Vec<Request>,
    all: OnceLock<Vec<Request>>,
}

impl Waiting {
    /// The requests in `by_age`, and then those in `last`.
    pub fn new(by_age: Option<RequestsByAge>, last: Vec<Request>) -> Self {
        Self { by_age, last, all: OnceLock::new() }
    }

    pub(super) fn count(&self) -> usize {
        self.by_age.as_ref().map_or(0, |by_age| by_age.len()) + self.last.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Request> {
        let by_age = self.by_age.iter().flat_map(|by_age| by_age.values());
        by_age.map(|request| &**request).chain(&self.last)
    }

    pub(super) fn as_slice(&self) -> &[Request] {
        match &self.by_age {
            Some(_) => self.all.get_or_init(|| self.iter().cloned().collect()),
            None => &self.last,
        }
    }
}

impl From<Vec<Request>> for Waiting {
    fn from(all: Vec<Request>) -> Self {
        Self::new(None, all)
    }
}

impl std::fmt::Debug for Waiting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl serde::Serialize for Waiting {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(Some(self.count()))?;
        self.iter().try_for_each(|request| list.serialize_element(request))?;
        list.end()
    }
}

//! What a run waits for.

use flowgraph::capability::Request;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

/// Open requests, by their place in the order of age.
pub type RequestsByAge = Arc<BTreeMap<u64, Request>>;

/// The requests of an outcome. They are listed only for who asks, since a run that has thousands
/// gives an outcome after each answer.
#[derive(Clone, Debug, Default)]
pub struct Waiting {
    by_age: Option<RequestsByAge>,
    last: Vec<Request>,
    all: OnceLock<Vec<Request>>,
}

impl Waiting {
    /// These requests, and then the timers.
    pub fn new(by_age: Option<RequestsByAge>, timers: Vec<Request>) -> Self {
        Self { by_age, last: timers, all: OnceLock::new() }
    }

    pub(super) fn as_slice(&self) -> &[Request] {
        match &self.by_age {
            Some(by_age) => {
                self.all.get_or_init(|| by_age.values().chain(&self.last).cloned().collect())
            }
            None => &self.last,
        }
    }
}

impl From<Vec<Request>> for Waiting {
    fn from(all: Vec<Request>) -> Self {
        Self::new(None, all)
    }
}

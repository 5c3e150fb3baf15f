//! The stores' traits, written once over any [back end](crate::backend).

mod artifacts;
mod claims;
mod documents;
mod drafts;
mod entries;
mod flows;
mod inheritance;
mod memory;
#[cfg(any(feature = "postgres", feature = "sqlite"))]
mod opening;
mod runs;
mod sealing;
mod upkeep;

use crate::backend::{Backend, Salt};
use crate::{Codec, StoreError};
use flowgraph::capability::CallContext;
use flowgraph::{Scope, Text};
use std::borrow::Cow;
use std::sync::Arc;

/// A built-in store, or one scope of it. It has all the traits of this crate, and is a flow's
/// `Memory`, `Claims` and `Artifacts`. Clones share it.
#[derive(Clone)]
pub struct Database {
    shared: Arc<Shared>,
    scope: Scope,
    pub(crate) revisions: usize,
}

struct Shared {
    backend: Arc<dyn Backend>,
    codec: Option<Arc<dyn Codec>>,
    salt: Salt,
    identity: Text,
    /// Those in this process who change one key of memory take turns, so that they do not race.
    turns: [futures::lock::Mutex<()>; 64],
}

impl Database {
    pub(crate) fn new(
        backend: Arc<dyn Backend>,
        codec: Option<Arc<dyn Codec>>,
        salt: Salt,
    ) -> Self {
        let turns = std::array::from_fn(|_| Default::default());
        let identity = salt.identity();
        Self {
            shared: Arc::new(Shared { backend, codec, salt, identity, turns }),
            scope: Scope::default(),
            revisions: crate::flow::REVISIONS,
        }
    }

    /// The part of the store that belongs to a scope. Only the store of the default scope gives
    /// others, so what this returns reaches nothing else.
    pub fn scoped(&self, scope: &Scope) -> Result<Self, StoreError> {
        if !self.reaches(scope) {
            return Err(StoreError::other_scope(&self.scope, scope));
        }
        Ok(Self { scope: scope.clone(), ..self.clone() })
    }

    /// The scope that it reads and writes.
    pub fn scope(&self) -> &Scope {
        &self.scope
    }

    fn reaches(&self, scope: &Scope) -> bool {
        self.scope.is_default() || self.scope == *scope
    }

    /// `None` if that is this one's scope.
    fn other_scope(&self, scope: &Scope) -> Result<Option<Arc<Self>>, StoreError> {
        (self.scope != *scope).then(|| self.scoped(scope).map(Arc::new)).transpose()
    }

    /// The store for a call: that of the call's scope, if it names one.
    fn of_call(&self, context: &CallContext) -> Result<Cow<'_, Self>, StoreError> {
        match context.scope() {
            scope if scope.is_default() || *scope == self.scope => Ok(Cow::Borrowed(self)),
            scope => self.scoped(scope).map(Cow::Owned),
        }
    }

    /// Those of `scopes` that this one gives.
    fn reachable(&self, scopes: impl IntoIterator<Item = Scope>) -> Vec<Scope> {
        scopes.into_iter().filter(|scope| self.reaches(scope)).collect()
    }

    fn backend(&self) -> &dyn Backend {
        &*self.shared.backend
    }
}

impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Database").field(&self.backend()).field(&self.scope).finish()
    }
}

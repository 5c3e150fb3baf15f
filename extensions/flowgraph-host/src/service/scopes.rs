//! One service for many tenants, and the deletion of their data.

use super::flows::Flows;
use super::person::Person;
use crate::base::FlowsError;
use flowgraph::Scope;
use std::sync::Arc;

/// Scopes.
impl Flows {
    /// The service of one scope, which reaches nothing of any other. It is cheap to make.
    ///
    /// It has this service's engine, spawner and metadata, and none of its webhook secrets, until
    /// [`Self::with_scopes`] gives it others. Only a service of the default scope gives other scopes.
    pub fn scoped(&self, scope: &Scope) -> Result<Self, FlowsError> {
        Ok(Self::over(self.dispatcher.scoped(scope)?))
    }

    /// The scope that it reads and writes.
    pub fn scope(&self) -> &Scope {
        &self.library().scope
    }

    /// Has [`Self::serve`] serve other scopes too. `set_up` gets each [scoped](Self::scoped) view,
    /// and gives it its own [engine](Self::with_engine) or secrets. With `None` the scope is not
    /// served, and is `not_found`. It is called for each use, so it must be quick.
    #[must_use]
    pub fn with_scopes(
        mut self,
        set_up: impl Fn(Self) -> Option<Self> + Send + Sync + 'static,
    ) -> Self {
        let set_up = move |dispatcher| set_up(Self::over(dispatcher)).map(|view| view.dispatcher);
        self.dispatcher.scope_setup = Some(Arc::new(set_up));
        self
    }

    /// Whether [`Self::with_scopes`] was called.
    pub fn has_scopes(&self) -> bool {
        self.dispatcher.scope_setup.is_some()
    }
}

impl Person {
    /// Deletes runs for good, and tells how many there were. It deletes none if one has not ended.
    pub async fn delete_runs(&self, runs: &[&str]) -> Result<u64, FlowsError> {
        self.flows.runner().delete_runs(runs).await
    }

    /// Cancels the runs of the service's scope, and deletes all that the store has of the scope.
    /// That cannot be undone.
    pub async fn erase(&self) -> Result<(), FlowsError> {
        self.flows.dispatcher.erase().await
    }
}

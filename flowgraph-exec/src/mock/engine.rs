//! Giving an engine its mocks.

use crate::engine::Engine;
use crate::script::Mocks;
use flowgraph_machine::plan::{Flow, StartError};
use std::any::Any;
use std::sync::Arc;

impl Engine {
    /// Replaces every capability and the clock by mocks. The contracts of real tools still count, and
    /// the engine's own [runner](Self::with_code) runs the JavaScript that has no reply.
    #[must_use]
    pub fn with_mocks(mut self, mocks: Mocks) -> Self {
        let capabilities = Arc::make_mut(&mut self.capabilities);
        capabilities.mocks = Some(Arc::new(mocks));
        // For the tools that are called for real.
        capabilities.artifacts.get_or_insert_with(|| Arc::new(flowgraph_store::MemoryStore::new()));
        self
    }

    /// Makes its mocks, if it has any, those of [several flows](Mocks::shared).
    #[must_use]
    pub fn sharing_mocks(self) -> Self {
        match self.mocks().cloned() {
            Some(mocks) => self.with_mocks(mocks.shared()),
            None => self,
        }
    }

    /// Checks the names and replies of its mocks against a flow, as a new run and a dry run do.
    pub fn validate_mocks(&self, flow: &Flow) -> Result<(), StartError> {
        self.capabilities.validate_mocks(flow)
    }

    /// The mocks that it has been given.
    pub fn mocks(&self) -> Option<&Mocks> {
        (self.capabilities.mocks.as_deref()? as &dyn Any).downcast_ref()
    }
}

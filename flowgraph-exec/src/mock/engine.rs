//! Giving an engine its mocks.

use crate::engine::Engine;
use crate::script::Mocks;
use std::any::Any;
use std::sync::Arc;

impl Engine {
    /// Replaces every capability and the clock by mocks. The contracts of real tools still count.
    #[must_use]
    pub fn with_mocks(mut self, mocks: Mocks) -> Self {
        let capabilities = Arc::make_mut(&mut self.capabilities);
        capabilities.mocks = Some(Arc::new(mocks));
        // For the tools that are called for real.
        capabilities.artifacts.get_or_insert_with(|| Arc::new(flowgraph_store::MemoryStore::new()));
        self
    }

    /// The mocks that it has been given.
    pub fn mocks(&self) -> Option<&Mocks> {
        (self.capabilities.mocks.as_deref()? as &dyn Any).downcast_ref()
    }
}

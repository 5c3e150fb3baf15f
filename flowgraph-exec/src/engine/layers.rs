//! Giving an engine its layers.

use super::Engine;
use flowgraph::capability::Layer;
use std::sync::Arc;

impl Engine {
    /// Wraps every real call in a layer, such as a [`SharedLimit`](flowgraph::capability::SharedLimit).
    /// The layer that is added first is the outermost: a call waits for its slot first, and it is the
    /// first to get the request and the last to get the reply.
    ///
    /// Engines that share layers must add them in the same order, and each only once.
    #[must_use]
    pub fn with_layer(mut self, layer: impl Layer + 'static) -> Self {
        Arc::make_mut(&mut self.capabilities).layers.push(Arc::new(layer));
        self
    }
}

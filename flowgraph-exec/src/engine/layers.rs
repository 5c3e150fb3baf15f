//! Giving an engine its layers.

use super::Engine;
use flowgraph::capability::Layer;
use std::sync::Arc;

impl Engine {
    /// Wraps every real call in a layer, such as a [`SharedLimit`](flowgraph::capability::SharedLimit).
    /// The layer that is added first is the outermost: a call waits for its slot first, and it is the
    /// first to get the request and the last to get the reply.
    ///
    /// Engines that share layers must add them in the same order. A layer in an `Arc` that the engine
    /// has already is not added again.
    #[must_use]
    pub fn with_layer(self, layer: impl Layer + 'static) -> Self {
        self.with_shared_layer(Arc::new(layer))
    }

    /// Puts the layers of another engine around its own, so that its calls keep the same limits.
    #[must_use]
    pub fn within_layers_of(mut self, other: &Self) -> Self {
        let outer = other.capabilities.layers.clone();
        let own = std::mem::replace(&mut Arc::make_mut(&mut self.capabilities).layers, outer);
        own.into_iter().fold(self, Self::with_shared_layer)
    }

    fn with_shared_layer(mut self, layer: Arc<dyn Layer>) -> Self {
        let layers = &mut Arc::make_mut(&mut self.capabilities).layers;
        if layers.iter().all(|own| own.address() != layer.address()) {
            layers.push(layer);
        }
        self
    }
}

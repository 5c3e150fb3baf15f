use crate::Graph;
use std::collections::HashMap;
use std::sync::Arc;

/// Finds the flows that `sub_workflow` nodes name. It is asked when a flow is checked, never
/// during a run, so a host with an async store loads the graphs first.
pub trait FlowResolver: Send + Sync {
    /// The flow with this id.
    fn resolve(&self, id: &str) -> Option<Graph>;
}

impl FlowResolver for HashMap<String, Graph> {
    fn resolve(&self, id: &str) -> Option<Graph> {
        self.get(id).cloned()
    }
}

impl<T: FlowResolver + ?Sized> FlowResolver for Arc<T> {
    fn resolve(&self, id: &str) -> Option<Graph> {
        (**self).resolve(id)
    }
}

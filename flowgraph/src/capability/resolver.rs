use crate::Graph;
use std::collections::HashMap;

/// Finds the flows that `sub_workflow` nodes name. It is asked when a flow is checked, never
/// during a run, so a host with an async store loads the graphs first.
#[auto_impl::auto_impl(Arc)]
pub trait FlowResolver: Send + Sync {
    /// The flow with this id.
    fn resolve(&self, id: &str) -> Option<Graph>;
}

impl FlowResolver for HashMap<String, Graph> {
    fn resolve(&self, id: &str) -> Option<Graph> {
        self.get(id).cloned()
    }
}

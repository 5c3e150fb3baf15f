//! Toolkits that a host could connect, and has not.

use crate::Validator;
use flowgraph::capability::ToolContract;

impl Validator {
    /// Names tools that the host gets by connecting their toolkits. A flow that uses one has a missing
    /// connection, and no unknown tool. Set the catalog and the outages first: a tool is left out if
    /// those have its name or its toolkit.
    #[must_use]
    pub fn with_connectable_tools(
        mut self,
        contracts: impl IntoIterator<Item = ToolContract>,
    ) -> Self {
        let is_lacking = |tool: &ToolContract| {
            let Some(toolkit) = tool.toolkit() else { return false };
            let is_had =
                |own: &ToolContract| own.name() == tool.name() || own.toolkit() == Some(toolkit);
            !self.contracts().any(is_had)
                && self.outage_of(tool.name()).or(self.outage_of(toolkit)).is_none()
        };
        let unconnected: Vec<_> = contracts.into_iter().filter(is_lacking).collect();
        // With no catalog nothing is known of other tools, and none must become unknown.
        if let Some(catalog) = &mut self.catalog {
            catalog.extend(unconnected.iter().map(|tool| (tool.name().into(), tool.clone())));
        }
        self.unconnected = unconnected;
        self
    }

    /// The [connectable tools](Self::with_connectable_tools) that the host lacks.
    pub fn unconnected_tools(&self) -> &[ToolContract] {
        &self.unconnected
    }

    /// The toolkit of such a tool.
    pub fn unconnected_toolkit_of(&self, tool: &str) -> Option<&str> {
        self.unconnected.iter().find(|it| it.name() == tool)?.toolkit()
    }
}

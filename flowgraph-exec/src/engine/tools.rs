//! Tools that come and go, as those of an MCP server do.

use super::Engine;
use flowgraph::Graph;
use flowgraph::capability::{Outage, ToolContract, Tools};
use futures::future::join_all;

impl Engine {
    /// Takes all tools away, so that others with the same names can be added.
    #[must_use]
    pub fn without_tools(mut self) -> Self {
        std::sync::Arc::make_mut(&mut self.capabilities).tools = None;
        self
    }

    /// Names tools that the host gets by connecting their toolkits. While it lacks one, a flow that
    /// uses it has a missing connection and no unknown tool, and the search of the catalog finds it.
    #[must_use]
    pub fn with_connectable_tools(
        mut self,
        contracts: impl IntoIterator<Item = ToolContract>,
    ) -> Self {
        let all = &mut std::sync::Arc::make_mut(&mut self.capabilities).connectable;
        for contract in contracts {
            all.retain(|earlier| earlier.name() != contract.name());
            all.push(contract);
        }
        self
    }

    /// Has the providers look for the tools and toolkits that a graph names and the catalog lacks.
    /// Await it before [`Self::compile`] if a provider may still be starting, or has been down.
    pub async fn find_tools(&self, graph: &Graph) {
        if self.tools_revision().is_some() {
            let missing = self.validator().missing_tools(graph);
            self.look_for(missing.iter().map(|name| name.as_str())).await;
        }
    }

    /// As [`Self::find_tools`], for every toolkit that has an outage.
    pub async fn find_all_tools(&self) {
        self.look_for(self.capabilities.outages().iter().map(Outage::toolkit)).await;
    }

    /// A number that changes when the catalog does, so that a cache of compiled flows can tell.
    /// `None` if the catalog never changes.
    pub fn tools_revision(&self) -> Option<u64> {
        self.capabilities.tools.as_ref()?.revision()
    }

    /// A journal that cannot be read is reported by whatever goes on with the run.
    pub(super) async fn find_tools_of_run(&self, run: &str) {
        let outages = self.capabilities.outages();
        if !outages.is_empty()
            && let Ok(journal) = self.recent_journal(run).await
            && let Ok(start) = journal.start()
        {
            let needs = &start.flow.tables().needs;
            let is_needed = |outage: &&Outage| {
                needs.iter().any(|(_, _, need)| crate::calls::is_out(outage, need))
            };
            let needed: Vec<_> = outages.iter().filter(is_needed).map(Outage::toolkit).collect();
            self.look_for(needed).await;
        }
    }

    async fn look_for<'a>(&self, names: impl IntoIterator<Item = &'a str>) {
        if let Some(tools) = &self.capabilities.tools {
            join_all(names.into_iter().map(|name| tools.look_for(name))).await;
        }
    }
}

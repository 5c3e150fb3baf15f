//! Several providers of tools as one.

use crate::names::{ambiguous_tool, nearest};
use crate::{CallContext, Connection, Failure, Outage, SlotWait, ToolCall, ToolContract, Tools};
use flowgraph_value::{Text, Value};
use futures_util::future::join_all;
use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

/// Several providers of tools as one.
///
/// A name that two tools have is *ambiguous*. Both stay among the [contracts](Tools::contracts), a
/// flow that uses the name does not compile, and a call of it fails with `ambiguous_tool`.
#[derive(Clone, Default)]
pub struct Toolbox {
    providers: Vec<Arc<dyn Tools>>,
    /// Those providers whose tools can change.
    changing: Vec<Arc<dyn Tools>>,
    index: Arc<RwLock<Option<Arc<Index>>>>,
}

/// The tools of all providers, as of one revision.
struct Index {
    revision: Option<u64>,
    contracts: Vec<ToolContract>,
    by_name: BTreeMap<Text, Entry>,
}

/// The first tool that has a name.
struct Entry {
    contract: ToolContract,
    provider: Arc<dyn Tools>,
    is_ambiguous: bool,
}

impl Index {
    fn only_provider_of(&self, tool: &str) -> Option<&Arc<dyn Tools>> {
        self.by_name.get(tool).filter(|entry| !entry.is_ambiguous).map(|entry| &entry.provider)
    }

    fn clash(&self, tool: &str) -> Option<Failure> {
        self.by_name.get(tool)?.is_ambiguous.then(|| ambiguous_tool(tool, &self.contracts))
    }
}

impl Toolbox {
    /// A box with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the tools of `provider`, and follows their [changes](Tools::revision).
    #[must_use]
    pub fn with(mut self, provider: impl Tools + 'static) -> Self {
        let provider: Arc<dyn Tools> = Arc::new(provider);
        if provider.revision().is_some() {
            self.changing.push(provider.clone());
        }
        self.providers.push(provider);
        Self { index: Arc::default(), ..self }
    }

    /// The contract of the tool with this name, if there is exactly one.
    pub fn contract(&self, name: &str) -> Option<ToolContract> {
        let index = self.index();
        let entry = index.by_name.get(name).filter(|entry| !entry.is_ambiguous)?;
        Some(entry.contract.clone())
    }

    /// The failure `ambiguous_tool`, if several tools have this name.
    pub fn clash(&self, name: &str) -> Option<Failure> {
        self.index().clash(name)
    }

    fn index(&self) -> Arc<Index> {
        // It is read before the contracts, so a change in between leaves the index out of date.
        let revision = self.revision();
        let known = self.index.read().unwrap_or_else(PoisonError::into_inner).clone();
        if let Some(index) = known.filter(|index| index.revision == revision) {
            return index;
        }
        let mut contracts = Vec::new();
        let mut by_name = BTreeMap::<Text, Entry>::new();
        for provider in &self.providers {
            for contract in provider.contracts() {
                contracts.push(contract.clone());
                by_name
                    .entry(contract.name().into())
                    .and_modify(|first| first.is_ambiguous = true)
                    .or_insert(Entry { contract, provider: provider.clone(), is_ambiguous: false });
            }
        }
        let index = Arc::new(Index { revision, contracts, by_name });
        *self.index.write().unwrap_or_else(PoisonError::into_inner) = Some(index.clone());
        index
    }

    fn lack_of(&self, tool: &str, index: &Index) -> Failure {
        if let Some(clash) = index.clash(tool) {
            return clash;
        }
        if let Some(outage) = self.outages().iter().find(|outage| outage.covers(tool)) {
            return outage.failure().clone();
        }
        let near = nearest(tool, index.contracts.iter().map(ToolContract::name));
        let hint = near.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
        Failure::new("unknown_tool", format!("there is no tool `{tool}`{hint}"))
    }
}

#[async_trait::async_trait]
impl Tools for Toolbox {
    fn contracts(&self) -> Vec<ToolContract> {
        self.index().contracts.clone()
    }

    fn connections(&self) -> Vec<Connection> {
        self.providers.iter().flat_map(|provider| provider.connections()).collect()
    }

    fn default_connection(&self, tool: &str) -> Option<Text> {
        self.index().only_provider_of(tool)?.default_connection(tool)
    }

    fn awaits_runs(&self, tool: &str) -> bool {
        self.index().only_provider_of(tool).is_some_and(|provider| provider.awaits_runs(tool))
    }

    fn revision(&self) -> Option<u64> {
        self.changing.iter().filter_map(|provider| provider.revision()).reduce(u64::wrapping_add)
    }

    fn outages(&self) -> Vec<Outage> {
        self.providers.iter().flat_map(|provider| provider.outages()).collect()
    }

    async fn look_for(&self, name: &str) {
        join_all(self.changing.iter().map(|provider| provider.look_for(name))).await;
    }

    fn slot(&self, tool: &str) -> Option<SlotWait> {
        self.index().only_provider_of(tool)?.slot(tool)
    }

    async fn invoke(&self, call: ToolCall, context: &CallContext) -> Result<Value, Failure> {
        let mut index = self.index();
        if !index.by_name.contains_key(call.tool()) {
            self.look_for(call.tool()).await;
            index = self.index();
        }
        match index.only_provider_of(call.tool()) {
            Some(provider) => provider.invoke(call, context).await,
            None => Err(self.lack_of(call.tool(), &index)),
        }
    }
}

impl std::fmt::Debug for Toolbox {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.index().by_name.keys()).finish()
    }
}

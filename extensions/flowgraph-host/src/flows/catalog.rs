//! What the host has for flows to use.

use super::library::Library;
use super::relevance::Query;
use crate::base::FlowsError;
use flowgraph::capability::{Connection, ToolContract};
use flowgraph::messages::nearest;
use flowgraph::{Profile, Text};
use flowgraph_validate::Validator;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

/// A tool that a search has found.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct CatalogHit {
    /// Its contract.
    #[serde(flatten)]
    pub contract: ToolContract,
    /// Whether its toolkit has a connection, or it belongs to none.
    pub connected: bool,
}

/// The tools of the catalog, and those that are only waiting to be connected.
fn all_tools(validator: &Validator) -> impl Iterator<Item = &ToolContract> {
    let connected = validator
        .contracts()
        .filter(|tool| validator.unconnected_toolkit_of(tool.name()).is_none());
    connected.chain(validator.unconnected_tools())
}

impl Library {
    pub(crate) fn search_catalog(&self, query: &str, limit: usize) -> Vec<CatalogHit> {
        let (validator, query) = (self.engine.validator(), Query::new(query));
        let toolkits: HashSet<_> = validator.connections().iter().map(|it| it.toolkit()).collect();
        let mut found = Vec::new();
        for tool in all_tools(&validator) {
            let connected = tool.toolkit().is_none() || toolkits.contains(&tool.toolkit());
            found.extend(query.relevance_of(tool).map(|relevance| (connected, relevance, tool)));
        }
        found.sort_by_key(|&(connected, relevance, _)| {
            Reverse((query.is_met_by(relevance), connected, relevance))
        });
        let best = found.into_iter().take(limit);
        best.map(|(connected, _, tool)| CatalogHit { contract: tool.clone(), connected }).collect()
    }

    pub(crate) fn toolkits(&self) -> BTreeSet<String> {
        all_tools(&self.engine.validator())
            .filter_map(|tool| tool.toolkit().map(String::from))
            .collect()
    }

    pub(crate) fn tool_contract(&self, name: &str) -> Result<ToolContract, FlowsError> {
        let validator = self.engine.validator();
        let found = all_tools(&validator).find(|tool| tool.name() == name).cloned();
        found.ok_or_else(|| {
            if let Some(outage) = validator.outage_of(name) {
                return FlowsError::Outage(outage.failure().message().into());
            }
            let near = nearest(name, all_tools(&validator).map(ToolContract::name));
            let advice = near.map_or("search it".into(), |near| format!("did you mean `{near}`?"));
            FlowsError::NotFound(format!("tool `{name}` in the catalog; {advice}"))
        })
    }

    pub(crate) fn connections(&self) -> Vec<Connection> {
        self.engine.validator().connections().into()
    }

    pub(crate) fn profiles(&self) -> Vec<(Text, Profile)> {
        self.engine.validator().profiles().map(|(name, it)| (name.into(), it)).collect()
    }
}

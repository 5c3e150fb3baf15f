//! What a flow can be made of.

use super::clip;
use super::misnamed::way_to_use;
use super::parameters::lean;
use super::tool::{Call, Reach, Reply, Tool};
use crate::{CatalogHit, FlowsError, requests};
use flowgraph::messages::listing;
use flowgraph::{Object, value};

parameters! {
    /// Lists the kinds of node, each with what it does.
    struct ListNodeKinds [] {}
}

impl Tool for ListNodeKinds {
    const NAME: &str = "list_node_kinds";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let kinds: Object =
            call.flows.kinds().contracts().map(|kind| (kind.name(), kind.summary())).collect();
        Ok(value!({"kinds": kinds}))
    }
}

parameters! {
    /// Gives a node kind's config schema, its ports, what it emits and an example.
    struct GetNodeKindContract [] {
        /// The kind, such as `switch`.
        kind: String,
    }
}

impl Tool for GetNodeKindContract {
    const NAME: &str = "get_node_kind_contract";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        call.flows.kinds().contract(&self.kind).map(|kind| value!(kind)).ok_or_else(|| {
            let all = || format!("the kinds are {}", listing(call.flows.kinds().names()));
            let advice = way_to_use(&self.kind, call.flows).unwrap_or_else(all);
            FlowsError::NotFound(format!("node kind `{}`; {advice}", self.kind))
        })
    }
}

parameters! {
    /// Finds tools for `tool_call` and `agent` nodes. The best matches come first. A flow can use one
    /// that is not `connected`, and runs once a person has connected its toolkit.
    struct SearchToolCatalog [] {
        #[serde(flatten)]
        request: requests::SearchCatalog,
    }
}

impl Tool for SearchToolCatalog {
    const NAME: &str = "search_tool_catalog";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        self.request.check(call.flows)?;
        let (hits, more) = self.request.search(call.flows, 10);
        let row = |CatalogHit { contract, connected }: &CatalogHit| {
            lean(&value!({
                "tool": contract.name(), "toolkit": contract.toolkit(), "effect": contract.effect(),
                "connected": connected, "description": clip::text(contract.description(), 160),
            }))
        };
        Ok(value!({"tools": hits.iter().map(row).collect::<Vec<_>>(), "more": more}))
    }
}

parameters! {
    /// Gives a tool's effect, and the schemas of its arguments and its result.
    struct GetToolContract [] {
        /// The tool's name.
        tool: String,
    }
}

impl Tool for GetToolContract {
    const NAME: &str = "get_tool_contract";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let explain = |error| match way_to_use(&self.tool, call.flows) {
            Some(way) => {
                FlowsError::NotFound(format!("tool `{}` in the catalog; {way}", self.tool))
            }
            None => error,
        };
        Ok(call.flows.tool_contract(&self.tool).map_err(explain)?.into())
    }
}

parameters! {
    /// Lists the connections that a node can name in `connection`. They hold no secrets.
    struct ListConnections [] {}
}

impl Tool for ListConnections {
    const NAME: &str = "list_connections";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        Ok(value!({"connections": call.flows.connections()}))
    }
}

parameters! {
    /// Lists the profiles that an `agent` node can name in `profile`, with what each grants.
    struct ListAgentProfiles [] {}
}

impl Tool for ListAgentProfiles {
    const NAME: &str = "list_agent_profiles";
    const REACH: Reach = Reach::Looks;

    async fn call(self, call: &Call<'_>) -> Reply {
        let brief = |(name, profile): (_, flowgraph::Profile)| {
            let grants = profile.as_object().iter().filter(|(key, _)| **key != "system");
            (name, grants.collect::<Object>())
        };
        Ok(value!({"profiles": call.flows.profiles().into_iter().map(brief).collect::<Object>()}))
    }
}

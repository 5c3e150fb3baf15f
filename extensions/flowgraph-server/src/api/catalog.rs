//! What a flow can be made of.

use super::parameters::reword;
use super::routes::Api;
use super::trials::Report;
use flowgraph::{Value, value};
use flowgraph_host::FlowsError;
use flowgraph_host::requests::{self, AnyObject};
use serde_json::json;

pub(super) fn add(api: Api) -> Api {
    let api = api.add::<ListNodeKinds>().add::<GetNodeKind>().add::<GetOpsSchema>();
    let api = api.add::<ListTriggers>();
    api.add::<SearchCatalog>().add::<GetToolContract>().add::<ListConnections>()
}

reply! { struct NodeKinds { #[schemars(with = "Vec<AnyObject>")] kinds: Value } }

operation! {
    /// Lists the contracts of all node kinds: each one's config schema, ports and example.
    GET "/api/kinds" for Read
    struct ListNodeKinds {}
    OK NodeKinds = |_it, call| {
        NodeKinds { kinds: call.flows.kinds().contracts().map(|kind| value!(kind)).collect() }
    }
}

operation! {
    /// Gives the contract of a node kind.
    GET "/api/kinds/{kind}" for Read
    struct GetNodeKind { kind: String }
    OK Report = |it, call| {
        let missing = FlowsError::NotFound("such node kind; see /api/kinds".into());
        Report { all: value!(call.flows.kinds().contract(&it.kind).ok_or(missing)?) }
    }
}

operation! {
    /// Gives the JSON Schema of an op.
    GET "/api/ops" for Read
    struct GetOpsSchema {}
    OK Report = |_it, _| Report { all: value!(flowgraph_ops::ops_schema()) }
}

reply! {
    struct Triggers {
        /// What a webhook's `auth` can be.
        auth: Vec<String>,
        /// Each is `{name, options_schema}`.
        #[schemars(with = "Vec<AnyObject>")]
        sources: Value,
        /// How the source of each enabled trigger fares in this process.
        #[schemars(with = "Vec<AnyObject>")]
        statuses: Value,
    }
}

operation! {
    /// Lists the host's webhook verifiers and trigger sources, and how the sources fare.
    GET "/api/triggers" for Read
    struct ListTriggers {}
    OK Triggers = |_it, call| {
        let all = call.flows.triggers();
        let sources = all
            .sources()
            .map(|(name, schema)| value!({"name": name, "options_schema": schema.as_value()}));
        Triggers {
            auth: all.auth_names().map(Into::into).collect(),
            sources: sources.collect(),
            statuses: value!(call.flows.source_statuses()),
        }
    }
}

reply! {
    struct Tools {
        /// Each is a tool's contract, with `connected`.
        #[schemars(with = "Vec<AnyObject>")]
        tools: Value,
    }
}

operation! {
    /// Finds tools, also those of toolkits that are not connected yet. The best matches come first.
    #[schemars(transform = reword(json!({
        "query": {"description": null},
        "toolkit": {},
        "limit": {"description": "50 by default.", "maximum": 1000},
    })))]
    GET "/api/catalog" for Read
    struct SearchCatalog { #[serde(flatten)] request: requests::SearchCatalog }
    OK Tools = |it, call| {
        it.request.check(&call.flows)?;
        let (hits, _more) = it.request.search(&call.flows, 50);
        Tools { tools: value!(hits) }
    }
}

operation! {
    /// Gives the contract of a tool.
    GET "/api/catalog/{tool}" for Read
    struct GetToolContract { tool: String }
    OK Report = |it, call| Report { all: call.flows.tool_contract(&it.tool)?.into() }
}

reply! { struct Connection { name: String, toolkit: Option<String> } }
reply! { struct Connections { connections: Vec<Connection> } }

operation! {
    /// Lists the host's connections, without their secrets.
    GET "/api/connections" for Read
    struct ListConnections {}
    OK Connections = |_it, call| {
        let all = call.flows.connections().into_iter();
        let all = all.map(|it| Connection {
            name: it.name().into(),
            toolkit: it.toolkit().map(Into::into),
        });
        Connections { connections: all.collect() }
    }
}

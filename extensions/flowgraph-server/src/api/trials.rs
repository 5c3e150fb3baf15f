//! Checking and trying a flow with no side effect.

use super::operation::Api;
use super::{AnyObject, source};
use crate::reply::Refusal;
use flowgraph::{Object, Value, value};
use flowgraph_host::{SaveOptions, Source, StartOptions, Validation};

pub(super) fn add(api: Api) -> Api {
    api.add::<Validate>().add::<GetRequiredConnections>().add::<DryRun>().add::<TestRun>()
}

reply! {
    struct RequiredConnection { name: String, toolkit: Option<String>, connected: bool }
}

reply! {
    pub(super) struct Findings {
        /// Whether the graph can be saved as a flow.
        valid: bool,
        /// Each is `{severity, code, node, field, message, help, fix}`, and `fix` is a list of ops.
        #[schemars(with = "Vec<AnyObject>")]
        diagnostics: Value,
        connections: Vec<RequiredConnection>,
        side_effects: bool,
    }
}

impl From<Validation> for Findings {
    fn from(found: Validation) -> Self {
        let connections = found.connections().iter().map(|it| RequiredConnection {
            name: it.connection().name().into(),
            toolkit: it.connection().toolkit().map(Into::into),
            connected: it.is_connected(),
        });
        let (valid, side_effects) = (found.is_valid(), found.has_side_effects());
        Self {
            valid,
            diagnostics: value!(found.diagnostics()),
            connections: connections.collect(),
            side_effects,
        }
    }
}

operation! {
    /// Finds every fault of one of a saved flow, a draft and a graph.
    POST "/api/validate" for Read
    struct Validate {
        flow_id: Option<String>,
        draft_id: Option<String>,
        #[schemars(with = "Option<AnyObject>")]
        graph: Option<Object>,
        /// With false, what only this host's tools bring about leaves it valid.
        strict: Option<bool>,
    }
    OK Findings = |it, call| {
        call.flows.validate(&source(it.flow_id, it.draft_id, it.graph)?, &SaveOptions::new().strict(it.strict != Some(false))).await?.into()
    }
}

reply! { struct RequiredConnections { connections: Vec<RequiredConnection> } }

operation! {
    /// Lists the connections that a saved flow and its sub-flows need.
    GET "/api/flows/{flow_id}/connections" for Read
    struct GetRequiredConnections { flow_id: String }
    OK RequiredConnections = |it, call| {
        let found = Findings::from(call.flows.validate(&Source::Flow(it.flow_id.into()), &SaveOptions::new().strict(false)).await?);
        RequiredConnections { connections: found.connections }
    }
}

/// What to run, and on what.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(super) struct Start {
    flow_id: Option<String>,
    draft_id: Option<String>,
    #[schemars(with = "Option<AnyObject>")]
    graph: Option<Object>,
    /// The default is the one item `{}`.
    items: Option<Vec<Value>>,
    #[schemars(with = "Option<AnyObject>")]
    inputs: Option<Object>,
    /// The id of the trigger to start at.
    trigger: Option<String>,
}

impl Start {
    pub(super) fn split(self) -> Result<(Source, StartOptions), Refusal> {
        let options = self.items.into_iter().fold(StartOptions::new(), StartOptions::items);
        let options = self.trigger.into_iter().fold(options, StartOptions::trigger);
        let inputs = self.inputs.unwrap_or_default();
        let options = inputs.iter().fold(options, |all, (name, value)| all.set_input(name, value));
        Ok((source(self.flow_id, self.draft_id, self.graph)?, options))
    }
}

reply! {
    /// What the same command prints with `--json`.
    #[serde(transparent)]
    pub(super) struct Report { #[schemars(with = "AnyObject")] pub(super) all: Value }
}

operation! {
    /// Tries every branch on made-up values, and gives `coverage`, `faults`, `null_bindings`,
    /// `unverifiable` and `writes`.
    POST "/api/dry-run" for Read
    struct DryRun { #[serde(flatten)] start: Start }
    OK Report = |it, call| {
        let (source, options) = it.start.split()?;
        Report { all: value!(call.flows.dry_run(&source, options).await?) }
    }
}

operation! {
    /// Runs a flow with real reads and mocked writes, and gives its outcome with a trace. For an
    /// agent, HTTP reaches only the hosts that a person has named.
    POST "/api/test-run" for Read
    struct TestRun { #[serde(flatten)] start: Start }
    OK Report = |it, call| {
        let (source, options) = it.start.split()?;
        Report { all: value!(call.author().test_run(&source, options).await?) }
    }
}

//! Checking and trying a flow with no side effect.

use super::parameters::{SourceFields, reword_start, save_options};
use super::routes::Api;
use flowgraph::{Value, value};
use flowgraph_host::requests::{self, AnyObject};
use flowgraph_host::{SaveOptions, Source, Validation};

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
        Self {
            valid: found.is_valid(),
            diagnostics: value!(found.diagnostics()),
            connections: connections.collect(),
            side_effects: found.has_side_effects(),
        }
    }
}

operation! {
    /// Finds every fault of one of a saved flow, a draft and a graph.
    POST "/api/validate" for Read
    struct Validate {
        #[serde(flatten)]
        source: SourceFields,
        /// With false, what only this host's tools bring about leaves it valid.
        strict: Option<bool>,
    }
    OK Findings = |it, call| {
        let source = it.source.into_source()?;
        call.flows.validate(&source, &save_options(None, it.strict)).await?.into()
    }
}

reply! { struct RequiredConnections { connections: Vec<RequiredConnection> } }

operation! {
    /// Lists the connections that a saved flow and its sub-flows need.
    GET "/api/flows/{flow_id}/connections" for Read
    struct GetRequiredConnections { flow_id: String }
    OK RequiredConnections = |it, call| {
        let source = Source::Flow(it.flow_id.into());
        let found = call.flows.validate(&source, &SaveOptions::new().strict(false)).await?;
        RequiredConnections { connections: Findings::from(found).connections }
    }
}

reply! {
    /// What the same command prints with `--json`.
    #[serde(transparent)]
    pub(super) struct Report { #[schemars(with = "AnyObject")] pub(super) all: Value }
}

operation! {
    /// Tries every branch on made-up values, and gives `coverage`, `faults`, `risks`,
    /// `null_bindings`, `unverifiable` and `writes`.
    #[schemars(transform = reword_start())]
    POST "/api/dry-run" for Read
    struct DryRun {
        #[serde(flatten)]
        source: SourceFields,
        #[serde(flatten)]
        start: requests::Start,
    }
    OK Report = |it, call| {
        let source = it.source.into_source()?;
        let options = it.start.into();
        Report { all: value!(call.flows.dry_run(&source, options).await?) }
    }
}

operation! {
    /// Runs a flow with real reads and mocked writes, and gives its outcome with a trace. For an
    /// agent, HTTP reaches only the hosts that a person has named.
    #[schemars(transform = reword_start())]
    POST "/api/test-run" for Read
    struct TestRun {
        #[serde(flatten)]
        source: SourceFields,
        #[serde(flatten)]
        start: requests::Start,
    }
    OK Report = |it, call| {
        let source = it.source.into_source()?;
        let options = it.start.into();
        Report { all: value!(call.author().test_run(&source, options).await?) }
    }
}

//! The real capabilities, from `--config`. No file is picked up unasked: it can start programs.

use crate::error::CliError;
use crate::files;
use flowgraph::capability::{Artifacts, Connection};
use flowgraph::{Graph, Profile, Value};
use flowgraph_connect::config::{Config, ConfigError};
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, StartError};
use std::path::Path;

/// Gives an engine its capabilities: the mocks, or else those of the file.
pub(crate) async fn equip(
    engine: Engine,
    file: Option<&Path>,
    hosts: &[String],
    mocks: Option<Mocks>,
    artifacts: impl Artifacts + Clone + 'static,
) -> Result<Engine, CliError> {
    let config = file.map(|path| read(path, mocks.is_some())).transpose()?.unwrap_or_default();
    let with =
        |engine: Engine, (name, profile): (_, &Profile)| engine.with_profile(name, profile.clone());
    let engine = config.profiles().fold(engine, with).with_artifacts(artifacts.clone());
    let webhook =
        |(name, _)| Connection::new(name).with_toolkit(flowgraph::trigger::WEBHOOK_TOOLKIT);
    let engine = config.webhooks().map(webhook).fold(engine, Engine::with_connection);
    let config = config.artifacts(artifacts);
    if let Some(mocks) = mocks {
        return Ok(engine.with_mocks(mocks));
    }
    let fault = |error: ConfigError| match file {
        Some(path) => CliError::file(path)(error),
        None => CliError::Usage(error.to_string()),
    };
    let real = hosts.iter().fold(config, Config::allow_host).connect().await.map_err(fault)?;
    let engine = real.http().into_iter().fold(engine, Engine::with_http);
    let engine = real.tools().into_iter().fold(engine, Engine::with_tools);
    let engine = real.model().into_iter().fold(engine, Engine::with_model);
    Ok(real.code().into_iter().fold(engine, Engine::with_code))
}

/// A mocked run needs no secrets, so there a missing variable stays as it is written.
pub(crate) fn read(path: &Path, mocked: bool) -> Result<Config, CliError> {
    if path == Path::new("-") {
        return Err(CliError::Usage("--config takes a file, and not standard input".into()));
    }
    let or_written = |name: &str| {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        value.or_else(|| Some(format!("${{{name}}}")))
    };
    let config =
        if mocked { Config::parse(&files::bytes(path)?, or_written) } else { Config::load(path) };
    config.map_err(CliError::file(path))
}

/// The path by which a stored run finds the file again, from any folder.
pub(crate) fn to_remember(path: &Path) -> Result<String, CliError> {
    let absolute = std::path::absolute(path).map_err(CliError::file(path))?;
    absolute.into_os_string().into_string().map_err(|_| {
        CliError::Usage("a stored run needs a --config whose path is Unicode: move the file".into())
    })
}

/// Refuses a flow that names a connection that is not set up.
pub(crate) fn check_connections(engine: &Engine, graph: &Graph) -> Result<(), StartError> {
    let may_name_one =
        |node: &Value| node["kind"] == "sub_workflow" || !node["config"]["connection"].is_null();
    // Most flows can do without a second validation.
    if !graph.as_object()["nodes"].elements().iter().any(may_name_one) {
        return Ok(());
    }
    let report = engine.validator().validate(graph);
    let missing = report.connections().filter(|required| required.blocks_runs()).map(|required| {
        let (toolkit, name) = (required.connection().toolkit(), required.connection().name());
        let of = toolkit.map(|toolkit| format!(" for `{toolkit}`")).unwrap_or_default();
        format!("the connection `{name}`{of} must be set up in a --config file")
    });
    let missing: Vec<_> = missing.collect();
    if missing.is_empty() { Ok(()) } else { Err(StartError::MissingCapabilities(missing)) }
}

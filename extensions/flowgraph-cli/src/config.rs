//! The real capabilities, from `--config`. No file is picked up unasked: it can start programs.

use crate::error::CliError;
use crate::files;
use flowgraph::{Graph, Value};
use flowgraph_exec::{Engine, StartError};
use flowgraph_setup::{ConfigError, Setup};
use std::path::Path;

/// The setup of the file, or with no file the default one.
pub(crate) fn read(file: Option<&Path>, is_mocked: bool) -> Result<Setup, CliError> {
    if file == Some(Path::new("-")) {
        return Err(CliError::Usage("--config takes a file, and not standard input".into()));
    }
    let setup = match file {
        Some(path) if is_mocked => Setup::for_mocks(&files::bytes(path)?),
        Some(path) => Setup::load(path),
        None if is_mocked => Setup::for_mocks(b""),
        None => Ok(Setup::default()),
    };
    setup.map(Setup::start_promptly).map_err(|error| fault(file, error))
}

/// With no file, the fault is in an option.
pub(crate) fn fault(file: Option<&Path>, error: ConfigError) -> CliError {
    match file {
        Some(path) => CliError::file(path)(error),
        None => CliError::Usage(error.to_string()),
    }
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
    let may_name_one = |node: &Value| {
        node["kind"] == "sub_workflow"
            || ["config", "undo"].iter().any(|key| !node[*key]["connection"].is_null())
    };
    // Most flows can do without a second validation.
    if !graph.as_object()["nodes"].elements().iter().any(may_name_one) {
        return Ok(());
    }
    let report = engine.validator().validate(graph);
    let missing = report.connections().filter(|required| required.blocks_runs()).map(|required| {
        let toolkit = required.connection().toolkit();
        let name = required.connection().name();
        let of = toolkit.map(|toolkit| format!(" for `{toolkit}`")).unwrap_or_default();
        format!("the connection `{name}`{of} must be set up in a --config file")
    });
    let missing: Vec<_> = missing.collect();
    if missing.is_empty() { Ok(()) } else { Err(StartError::MissingCapabilities(missing)) }
}

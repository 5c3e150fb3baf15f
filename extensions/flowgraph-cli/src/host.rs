//! What the command line supplies to a flow.

use crate::error::CliError;
use crate::files::{self, Neighbours};
use flowgraph_connect::http::HttpClient;
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, InMemory};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct MockArgs {
    /// Replace every capability by this script, and make the clock virtual
    #[arg(long, value_name = "FILE")]
    mocks: Option<PathBuf>,
}

impl MockArgs {
    /// An engine that can check the flow in the file `flow`, and run it if there are mocks.
    pub(crate) fn engine(&self, flow: &Path) -> Result<Engine, CliError> {
        let engine = Engine::new().with_resolver(Neighbours::of(flow));
        let Some(path) = &self.mocks else { return Ok(engine) };
        Ok(engine
            .with_mocks(Mocks::try_from(&files::document(path)?).map_err(CliError::file(path))?))
    }
}

#[derive(clap::Args)]
pub(crate) struct HostArgs {
    #[command(flatten)]
    mocks: MockArgs,
    /// Let HTTP requests reach this loopback or private host, given as HOST or HOST:PORT
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
}

impl HostArgs {
    pub(crate) fn engine(&self, flow: &Path) -> Result<Engine, CliError> {
        let engine = self.mocks.engine(flow)?;
        if self.mocks.mocks.is_some() {
            return Ok(engine);
        }
        let http =
            self.allow_host.iter().fold(HttpClient::builder(), |http, host| http.allow_host(host));
        let http = http.build().map_err(|error| CliError::Usage(error.to_string()))?;
        let memory = InMemory::new();
        Ok(engine.with_http(http).with_memory(memory.clone()).with_claims(memory))
    }
}

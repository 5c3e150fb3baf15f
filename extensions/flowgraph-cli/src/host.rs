//! What the command line supplies to a flow.

use crate::error::CliError;
use crate::files::{self, Neighbours};
use crate::output::Output;
use flowgraph::{Value, value};
use flowgraph_connect::http::HttpClient;
use flowgraph_connect::terminal::TerminalApprover;
use flowgraph_exec::Engine;
use flowgraph_exec::mock::Mocks;
use flowgraph_store::{MemoryStore, SqliteStore};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct MockArgs {
    /// Replace every capability by this script, and make the clock virtual
    #[arg(long, value_name = "FILE")]
    mocks: Option<PathBuf>,
}

impl MockArgs {
    fn read(&self) -> Result<Option<(Mocks, Value)>, CliError> {
        let Some(path) = &self.mocks else { return Ok(None) };
        let document = files::document(path)?;
        Ok(Some((Mocks::try_from(&document).map_err(CliError::file(path))?, document)))
    }

    /// An engine that can check the flow in the file `flow`.
    pub(crate) fn engine(&self, flow: &Path) -> Result<Engine, CliError> {
        let engine = Engine::new().with_resolver(Neighbours::of(flow));
        Ok(self.read()?.map(|(mocks, _)| mocks).into_iter().fold(engine, Engine::with_mocks))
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

pub(crate) struct Host {
    pub(crate) engine: Engine,
    /// The mocks and allowed hosts, to be stored with a run. A run that was mocked must never go on
    /// with real calls because a flag was forgotten.
    pub(crate) settings: Value,
}

impl HostArgs {
    /// `remembered` holds the settings that a stored run started with.
    pub(crate) fn host(
        &self,
        store: Option<&SqliteStore>,
        remembered: &Value,
        output: Output,
    ) -> Result<Host, CliError> {
        let stored_mocks = || {
            let document: Value = remembered["mocks"].as_str()?.parse().ok()?;
            Some((Mocks::try_from(&document).ok()?, document))
        };
        let mocks = self.mocks.read()?.or_else(stored_mocks);
        let mut hosts = self.allow_host.clone();
        hosts.extend(
            remembered["allow_host"].elements().iter().filter_map(Value::as_str).map(String::from),
        );
        let settings = value!({"mocks": mocks.as_ref().map(|(_, document)| document.to_string()), "allow_host": hosts});
        let mut engine = match store {
            Some(store) => Engine::new()
                .with_store(store.clone())
                .with_memory(store.clone())
                .with_claims(store.clone()),
            None => Engine::new().with_memory(MemoryStore::new()).with_claims(MemoryStore::new()),
        };
        if let Some((mocks, _)) = mocks {
            return Ok(Host { engine: engine.with_mocks(mocks), settings });
        }
        if !output.json && std::io::stdin().is_terminal() {
            engine = engine.with_approver(TerminalApprover::new());
        }
        let http = hosts.iter().fold(HttpClient::builder(), |http, host| http.allow_host(host));
        Ok(Host {
            engine: engine
                .with_http(http.build().map_err(|error| CliError::Usage(error.to_string()))?),
            settings,
        })
    }

    /// The host that goes on with a stored run.
    pub(crate) async fn host_of(
        &self,
        store: &SqliteStore,
        run: &str,
        output: Output,
    ) -> Result<Host, CliError> {
        self.host(
            Some(store),
            &Engine::new().with_store(store.clone()).metadata(run).await?,
            output,
        )
    }
}

#[derive(clap::Args)]
pub(crate) struct DbArgs {
    /// The SQLite file that has the runs
    #[arg(long, value_name = "FILE")]
    db: PathBuf,
}

impl DbArgs {
    pub(crate) async fn open(&self) -> Result<SqliteStore, CliError> {
        SqliteStore::open_existing(&self.db).await.map_err(CliError::file(&self.db))
    }
}

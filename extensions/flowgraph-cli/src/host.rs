//! What the command line supplies to a flow.

use crate::config;
use crate::error::CliError;
use crate::files::{self, Neighbours};
use crate::limits;
use crate::output::Output;
use crate::temporal::{self, TemporalArgs};
use flowgraph::{Value, value};
use flowgraph_connect::code::CodeRunner;
use flowgraph_connect::config::built_in_tools;
use flowgraph_connect::terminal::TerminalApprover;
use flowgraph_exec::mock::Mocks;
use flowgraph_exec::{Engine, Flow};
use flowgraph_host::Flows;
use flowgraph_setup::Setup;
use flowgraph_store::{Database, MemoryStore};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(crate) struct SupplyArgs {
    /// Replace every capability by this script, and make the clock virtual
    #[arg(long, value_name = "FILE")]
    mocks: Option<PathBuf>,
    /// Set up connections, models, MCP servers and code from this TOML file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl SupplyArgs {
    fn mocks(&self) -> Result<Option<(Mocks, Value)>, CliError> {
        let Some(path) = &self.mocks else { return Ok(None) };
        let document = files::document(path)?;
        Ok(Some((Mocks::try_from(&document).map_err(CliError::file(path))?, document)))
    }

    /// An engine that can check the flow in the file `flow`.
    pub(crate) async fn engine(&self, flow: &Path) -> Result<Engine, CliError> {
        let mut engine = limits::engine();
        // Standard input has no folder in which its sub-flows could be missing.
        if flow != Path::new("-") {
            engine = engine.with_resolver(Neighbours::of(flow));
        }
        let file = self.config.as_deref();
        match self.mocks()? {
            Some((mocks, _)) => engine = engine.with_mocks(mocks),
            None if file.is_none() => {
                return Ok(engine
                    .with_code(CodeRunner::new())
                    .with_connectable_tools(built_in_tools()));
            }
            None => {}
        }
        let setup = config::read(file, engine.is_mocked())?;
        setup.equip(engine, MemoryStore::new()).await.map_err(|error| config::fault(file, error))
    }
}

#[derive(clap::Args)]
pub(crate) struct HostArgs {
    #[command(flatten)]
    supply: SupplyArgs,
    /// Let HTTP requests reach this loopback or private host, given as HOST or HOST:PORT
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    #[command(flatten)]
    pub(crate) temporal: TemporalArgs,
}

/// The keys of [`Host::settings`].
pub(crate) const SETTINGS: [&str; 4] = ["mocks", "allow_host", "config", "temporal"];

#[derive(Clone)]
pub(crate) struct Host {
    pub(crate) engine: Engine,
    /// The mocks, the allowed hosts, the config's path and Temporal's address, to be stored with a
    /// run. A run that was mocked must never go on with real calls because a flag was forgotten.
    pub(crate) settings: Value,
}

impl HostArgs {
    /// `remembered` holds the settings that a stored run started with.
    pub(crate) async fn host(
        &self,
        store: Option<&Database>,
        remembered: &Value,
        output: Output,
    ) -> Result<Host, CliError> {
        Ok(self.host_and_setup(store, remembered, output).await?.0)
    }

    /// As [`Self::host`], for a command that also makes a server from the config file.
    pub(crate) async fn host_and_setup(
        &self,
        store: Option<&Database>,
        remembered: &Value,
        output: Output,
    ) -> Result<(Host, Setup), CliError> {
        let stored_mocks = || {
            let document: Value = remembered["mocks"].as_str()?.parse().ok()?;
            Some((Mocks::try_from(&document).ok()?, document))
        };
        let (mocks, document) = self.supply.mocks()?.or_else(stored_mocks).unzip();
        let file = self.supply.config.as_deref().or(remembered["config"].as_str().map(Path::new));
        let mut hosts = self.allow_host.clone();
        hosts.extend(
            remembered["allow_host"].elements().iter().filter_map(Value::as_str).map(String::from),
        );
        let place = self.temporal.settings(remembered);
        let lasts = store.is_some() || !place.is_null();
        let settings = value!({
            "mocks": document.map(|document| document.to_string()),
            "allow_host": hosts,
            "config": file.filter(|_| lasts).map(config::to_remember).transpose()?,
            "temporal": place,
        });
        let asks = mocks.is_none() && !output.json && std::io::stdin().is_terminal();
        let (setup, mut engine) = set_up(store, file, &hosts, mocks).await?;
        if asks {
            engine = engine.with_approver(TerminalApprover::new());
        }
        let engine = temporal::attach(engine, &place, store).await?;
        Ok((Host { engine, settings }, setup))
    }

    /// Checks the mocks of this command against a flow. Those that a run has stored are left alone.
    pub(crate) fn check_own_mocks(&self, engine: &Engine, flow: &Flow) -> Result<(), CliError> {
        if self.supply.mocks.is_some() {
            engine.validate_mocks(flow)?;
        }
        Ok(())
    }

    /// The host that goes on with a stored run.
    pub(crate) async fn host_of(
        &self,
        store: Option<&Database>,
        run: &str,
        output: Output,
    ) -> Result<Host, CliError> {
        self.host(store, &remembered(store, &self.temporal, run).await?, output).await
    }
}

/// The settings that a run started with.
pub(crate) async fn remembered(
    store: Option<&Database>,
    temporal: &TemporalArgs,
    run: &str,
) -> Result<Value, CliError> {
    match store {
        Some(store) => {
            Flows::new(Engine::new(), store.clone()).metadata(run).await.map_err(CliError::of_run)
        }
        None => Ok(temporal.engine(None, &Value::Null).await?.metadata(run).await?),
    }
}

/// An engine with the capabilities of a config file.
#[cfg(feature = "temporal")]
pub(crate) async fn equipped(
    store: Option<&Database>,
    file: Option<&Path>,
    hosts: &[String],
    mocks: Option<Mocks>,
) -> Result<Engine, CliError> {
    Ok(set_up(store, file, hosts, mocks).await?.1)
}

/// The setup of a config file, and its engine. With no store, that remembers only in memory.
async fn set_up(
    store: Option<&Database>,
    file: Option<&Path>,
    hosts: &[String],
    mocks: Option<Mocks>,
) -> Result<(Setup, Engine), CliError> {
    let mut setup = config::read(file, mocks.is_some())?;
    for host in hosts {
        setup = setup.allow_host(host);
    }
    let mut engine = limits::engine().scoped(&crate::storage::scope())?;
    if let Some(mocks) = mocks {
        engine = engine.with_mocks(mocks);
    }
    let engine = match store {
        Some(store) => setup.engine(engine.with_store(store.clone()), store.clone()).await,
        None => setup.engine(engine, MemoryStore::new()).await,
    };
    Ok((setup, engine.map_err(|error| config::fault(file, error))?))
}
